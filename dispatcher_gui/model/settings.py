"""settings.toml."""

from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dispatcher_gui.model.account_settings import GMAIL_SMTP, AccountSettings
from dispatcher_gui.model.forms import (
    RARE,
    DataTypeName,
    Duration,
    Encoding,
    FolderPath,
    Hint,
    IfExists,
    Secret,
    Section,
    Size,
    Url,
    listed,
)
from dispatcher_gui.model.job_settings import ApiSettings, SiteSettings
from dispatcher_gui.model.mail_settings import MailSettings
from dispatcher_gui.model.outcomes import RetryPolicy
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.model.toml_texts import secret_files


class Share(Section):
    """A folder that task packets may use."""

    path: FolderPath = Field(min_length=1, title="Folder", description="Where the share is on this computer.")
    read_only: bool = Field(
        False, title="Read only", description="Task packets may not write or delete files here."
    )
    if_exists: IfExists | None = Field(None, title="If the file exists")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str) else value


class RetrySettings(Section):
    """The [retry] table."""

    attempts: int = Field(
        3,
        ge=1,
        title="Tries",
        description="How many times a delivery is tried if the destination refuses it temporarily.",
    )
    wait: Duration = Field(180, title="Wait", description="How long to wait before the second try.")
    backoff: float = Field(
        2,
        ge=1,
        le=1000,
        title="Multiply the wait by",
        description="Each later wait is this many times as long as the one before.",
    )
    outage: Duration = Field(
        4 * 86400,
        title="Outage limit",
        description="How long deliveries wait for a destination that can't be reached. This uses none of "
        "their tries.",
    )

    def policy(self, own: "RetrySettings | None" = None) -> RetryPolicy:
        """These settings, but for the keys that a profile's `own` table sets."""
        return RetryPolicy(**self.model_dump() | (own.model_dump(exclude_unset=True) if own else {}))


def _listener(text: str) -> str:
    if "://" in text:  # it isn't quoted, since such an address holds a token
        raise ValueError('store this address with `dispatcher secret set NAME`, and write "keyring:NAME"')
    return text


class NotificationSettings(Section):
    """The [notifications] table: who is told of errors and outages."""

    to: Annotated[
        list[Annotated[str, AfterValidator(_listener)]], BeforeValidator(listed), Hint(offers="secrets")
    ] = Field(
        [],
        title="Who is told",
        description="Give mail addresses. For SMS, Teams or Slack, give a secret (keyring:NAME) that holds "
        "its Apprise address.",
    )


class Limits(Section):
    """The [limits] table."""

    file: Size = Field(10 * 1000**3, title="Largest file")
    packet: Size = Field(
        16 * 1000**2,
        title="Largest task packet",
        description="This limits the packet's XML, and not the files that it names.",
    )
    conversion_time: Duration = Field(600, gt=0, title="Time for one conversion")
    conversion_memory: Size = Field(2 * 1000**3, title="Memory for one conversion")
    archive_members: int = Field(100_000, ge=1, title="Files in an archive")
    archive_depth: int = Field(10, ge=1, title="Levels of archives within archives")
    archive_size: Size = Field(20 * 1000**3, title="Unpacked size of an archive")
    free_space: Size = Field(
        200 * 1000**2,
        title="Free disk space",
        description="While the disk has less room than this, no new files are taken.",
    )


class Settings(Section):
    """The whole of settings.toml."""

    workers: int = Field(8, ge=1, le=256, title="Workers", description="How many things are done at once.")
    keep_days: float = Field(
        100,
        ge=0,
        title="Days to keep files",
        description="How long finished packets can be opened and sent again. Packets in error are always kept.",
    )
    record_days: float = Field(
        2557,
        ge=0,
        title="Days to keep the record",
        description="How long the record of who got what, and when, is kept. 2557 days are seven years.",
    )
    spool: Annotated[FolderPath, RARE] = Field(
        "spool",
        min_length=1,
        title="Spool folder",
        description="Where Dispatcher keeps its own copies of large files.",
    )
    ledger: Annotated[Url | None, RARE] = Field(
        None,
        title="Ledger",
        description="The database of the queue and the history. Give a PostgreSQL address, or leave it "
        "blank for a file in the home folder.",
    )
    ledger_password: Annotated[Secret, RARE] = Field("", title="Ledger password")
    lease: Annotated[Duration, RARE] = Field(
        15,
        ge=1,
        title="Take over after",
        description="If several computers share the database, the others take over from one that is silent "
        "for this long.",
    )
    encodings: Annotated[list[Encoding], RARE] = Field(
        list(Rules().encodings),
        min_length=1,
        title="Text encodings",
        description="The encodings that text files may arrive in.",
    )
    shares: dict[str, Share] = Field(
        {}, title="Shares", description="Task packets may read, write and delete files only in these folders."
    )
    account: AccountSettings = Field(
        default_factory=AccountSettings,
        title="Account",
        description="One sign-in is used for sending mail and reading mailboxes, and with Microsoft also "
        "for SharePoint and OneDrive.",
    )
    mail: MailSettings = Field(default_factory=MailSettings, title="Mail")
    printers: dict[str, str] = Field(
        {},
        title="Printers",
        description="Give a printer a name here to use it besides this computer's own printers.",
    )
    retry: RetrySettings = Field(default_factory=RetrySettings, title="Retries")
    notifications: NotificationSettings = Field(default_factory=NotificationSettings, title="Notifications")
    conversions: dict[DataTypeName, list[DataTypeName]] = Field(
        {}, title="Conversions", description="Limits the types that each type of file may be converted to."
    )
    limits: Limits = Field(default_factory=Limits, title="Limits")
    api: ApiSettings = Field(
        default_factory=ApiSettings,
        title="Job service",
        description="Lets other programs hand in jobs and report on them.",
    )
    sites: dict[str, SiteSettings] = Field(
        {},
        title="Other sites",
        description="Other Dispatchers, which are sent whatever is added to this one's catalog.",
    )

    @property
    def smtp(self) -> MailSettings:
        """[mail], with Gmail's server and login if it names no server and Google is signed in."""
        return self.account.at_gmail(self.mail, GMAIL_SMTP)

    @property
    def sends_by_graph(self) -> bool:
        return not self.mail.host and self.account.uses_graph

    @property
    def sends_mail(self) -> bool:
        return bool(self.mail.host or self.account.is_signed_in)

    @property
    def usual_sender(self) -> str:
        return (self.mail.sender or self.account.address) if self.sends_by_graph else self.smtp.usual_sender

    @cached_property
    def secret_files(self) -> tuple[str, ...]:
        return tuple(secret_files(self.model_dump()))

    @cached_property
    def rules(self) -> Rules:
        limits = self.limits
        return Rules(
            tuple(self.encodings),
            self.conversions,
            limits.archive_members,
            limits.archive_depth,
            limits.archive_size,
            limits.conversion_memory,
        )
