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
        "",
        title="Mail server",
        description="Such as imap.example.com. If blank, the account that is signed in is used.",
    )
    port: int | None = Field(
        None, ge=1, le=65535, title="Port", description="Leave it blank for the usual one."
    )
    security: Security = Field(
        "tls", title="Encryption", description="The connection is always encrypted, unless you choose none."
    )
    username: str = Field(
        "",
        title="User name",
        description="If no mail server is set, give a shared mailbox's address, or leave it blank for the "
        "account's own.",
    )
    password: Secret = Field("", title="Password")
    oauth: OAuth = None
    token: Annotated[Secret, RARE] = Field(
        "", title="Access token", description="An OAuth2 access token that another program renews."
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
        [],
        title="Only from",
        description="List addresses, or patterns such as *@example.com. If blank, mail from anyone is taken.",
    )
    subject: str = Field(
        "",
        title="Subject contains",
        description="Capitals don't matter, and * stands for any text. If blank, any subject is taken.",
    )
    after: Literal["keep", "mark_read", "archive", "delete"] = Field(
        "keep",
        title="When a mail is done",
        description="It can be left untouched, marked as read, moved to the archive folder, or deleted.",
    )
    archive_to: Annotated[str, RARE] = Field(
        "Processed",
        min_length=1,
        title="Archive folder",
        description="The mail folder that finished mails are moved to. It is made if it is missing.",
    )
    inline_pictures: Annotated[bool, RARE] = Field(
        False, title="Take pictures in the text", description="These are mostly logos in signatures."
    )
    largest: Annotated[Size, RARE] = Field(
        150 * 1000**2,
        title="Largest mail",
        description="A larger mail is left in the mailbox, and you are notified.",
    )
    data_type: Annotated[DataTypeName, RARE] = Field(
        "", title="Data type", description="If blank, each attachment's extension says what type it is."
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
    bcc: Annotated[TextList, RARE] = Field(
        [], title="Bcc", description="The other recipients don't see these addresses."
    )
    sender: Annotated[Text, RARE] = Field(
        "",
        title="From",
        description="An address, or just a name to show. If blank, the sender in Settings is used.",
    )
    subject: Wording = Field("", title="Subject", description="If blank, the packet's name is used.")
    body: LongText = Field("", title="Message", description="Plain text, which may include fields.")
    makeup: Literal["attachment", "body"] = Field(
        "attachment", title="Send the file as", description="Only text and HTML can be the body."
    )
    delivery_receipt: Annotated[bool, RARE] = Field(False, title="Ask for a delivery receipt")
    read_receipt: Annotated[bool, RARE] = Field(False, title="Ask for a read receipt")
    importance: Annotated[Literal["low", "normal", "high"], BeforeValidator(_importance_in_words), RARE] = (
        Field("normal", title="Importance")
    )
    topic: Annotated[Text, RARE] = Field(
        "", title="Conversation topic", description="Outlook groups the mails that have the same topic."
    )
    archive: Annotated[bool, RARE] = Field(
        False,
        title="Keep a copy",
        description="Saves each mail in the archive folder, where it is never deleted.",
    )


class MailFolderSettings(MailFolderLogin, OutputSettings):
    """The keys of a `mail-folder` target."""

    folder: str = Field(
        min_length=1,
        title="Mail folder",
        description="Such as Invoices or INBOX/Invoices. It is made if it is missing.",
    )
    subject: Wording = Field("", title="Subject", description="If blank, the packet's name is used.")
    body: LongText = Field("", title="Message", description="Plain text, which may include fields.")
    makeup: Literal["attachment", "body"] = Field(
        "attachment", title="Put the file in as", description="Only text and HTML can be the body."
    )
