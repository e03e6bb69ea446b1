"""The keys of the `mailbox` source and the mail targets. Those of [mail] are in model/mail_settings.py."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatcher_gui.model.forms import (
    RARE,
    DataTypeName,
    Duration,
    LongText,
    Secret,
    Section,
    Size,
    Text,
    TextList,
    Wording,
    listed,
)
from dispatcher_gui.model.mail_settings import CaFile, OAuth, Security, check_login
from dispatcher_gui.model.profiles import OutputSettings
from dispatcher_gui.model.table_settings import FileSourceSettings


class MailFolderLogin(Section):
    """The keys that say which mail folder is meant, and how to log in."""

    host: str = Field(
        "", title="Mail server", description="Such as imap.example.com. Blank: the account that is signed in."
    )
    port: int | None = Field(None, ge=1, le=65535, title="Port", description="Blank: the usual one.")
    security: Security = Field(
        "tls", title="Encryption", description="Nothing travels in clear text unless this is none."
    )
    username: str = Field(
        "",
        title="User name",
        description="With no mail server: a shared mailbox's address, or blank for the account's own.",
    )
    password: Secret = Field("", title="Password")
    oauth: OAuth = None
    token: Annotated[Secret, RARE] = Field(
        "", title="Access token", description="An OAuth2 access token that another program keeps fresh."
    )
    folder: str = Field("INBOX", min_length=1, title="Mail folder")
    timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out")
    ca_file: CaFile = ""

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if not self.host:
            if self.password or self.oauth or self.token:
                raise ValueError("set host, or leave out the login to use the account that is signed in")
            return self
        if not self.username:
            raise ValueError(f"username is needed to log in to {self.host}")
        check_login(self.username, self.password, self.oauth)
        if self.token and (self.password or self.oauth):
            raise ValueError("token is a login by itself, so leave out password and oauth")
        if not (self.password or self.oauth or self.token):
            raise ValueError('set password = "keyring:NAME", or oauth')
        return self


class MailboxSettings(MailFolderLogin, FileSourceSettings):
    """The keys of a `mailbox` source."""

    sender: Annotated[list[str], BeforeValidator(listed)] = Field(
        [], title="Only from", description="Addresses, or patterns such as *@example.com. Blank: anyone."
    )
    subject: str = Field(
        "",
        title="Subject contains",
        description="In any letter case, with * for any run. Blank: any subject.",
    )
    after: Literal["keep", "mark_read", "archive", "delete"] = Field(
        "keep",
        title="When a mail is done",
        description="keep: leave it untouched. mark_read: mark it as read. archive: move it. delete: remove it.",
    )
    archive_to: Annotated[str, RARE] = Field(
        "Processed", min_length=1, title="Archive folder", description="A mail folder. It is made if missing."
    )
    inline_pictures: Annotated[bool, RARE] = Field(
        False, title="Take pictures in the text", description="These are mostly logos in signatures."
    )
    largest: Annotated[Size, RARE] = Field(
        150 * 1000**2, title="Largest mail", description="A larger one is left, with a notification."
    )
    data_type: Annotated[DataTypeName, RARE] = Field(
        "", title="Data type", description="Blank: each attachment's extension decides."
    )

    @classmethod
    def idle_keys(cls, written: Mapping[str, Any]) -> set[str]:
        return super().idle_keys(written) | (set() if written.get("after") == "archive" else {"archive_to"})


IMPORTANCE = ("low", "normal", "high")


def _importance_in_words(value: object) -> object:
    return IMPORTANCE[int(str(value))] if str(value) in ("0", "1", "2") else value


class EmailSettings(OutputSettings):
    """The keys of an `email` target."""

    to: TextList = Field([], title="To", description="Addresses, or fields such as {{ row.email }}.")
    cc: TextList = Field([], title="Cc")
    bcc: Annotated[TextList, RARE] = Field([], title="Bcc", description="The others don't see these.")
    sender: Annotated[Text, RARE] = Field(
        "", title="From", description="An address, or just a name to show. Blank: the one in Settings."
    )
    subject: Wording = Field("", title="Subject", description="Blank: the packet's name.")
    body: LongText = Field("", title="Message", description="Plain text, which may hold fields.")
    makeup: Literal["attachment", "body"] = Field(
        "attachment", title="Send the file as", description="Only text and HTML can be the body."
    )
    delivery_receipt: Annotated[bool, RARE] = Field(False, title="Ask for a delivery receipt")
    read_receipt: Annotated[bool, RARE] = Field(False, title="Ask for a read receipt")
    importance: Annotated[Literal["low", "normal", "high"], BeforeValidator(_importance_in_words), RARE] = (
        Field("normal", title="Importance")
    )
    topic: Annotated[Text, RARE] = Field("", title="Conversation topic", description="Outlook groups by it.")
    archive: Annotated[bool, RARE] = Field(
        False, title="Keep a copy", description="Saves each mail in the archive folder, for good."
    )


class MailFolderSettings(MailFolderLogin, OutputSettings):
    """The keys of a `mail-folder` target."""

    folder: str = Field(
        min_length=1,
        title="Mail folder",
        description="Such as Invoices or INBOX/Invoices. It is made if missing.",
    )
    subject: Wording = Field("", title="Subject", description="Blank: the packet's name.")
    body: LongText = Field("", title="Message", description="Plain text, which may hold fields.")
    makeup: Literal["attachment", "body"] = Field(
        "attachment", title="Put the file in as", description="Only text and HTML can be the body."
    )
