"""The [mail] table of settings.toml."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from dispatcher_gui.model.addresses import parse_mailbox
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.forms import RARE, Duration, FilePath, Secret, Section

NO_HOST = "No mail server is set. Name it in Settings, or as host under [mail] in settings.toml."
NO_SENDER = "The mail has no sender. Set one in Settings, or as sender under [mail] in settings.toml."

Security = Literal["starttls", "tls", "none"]
CaFile = Annotated[
    FilePath,
    RARE,
    Field(title="Certificate authority", description="A PEM file to trust beside this computer's own."),
]


def _address(text: str) -> str:
    try:
        return text and parse_mailbox(text) and text
    except DispatcherError as error:
        raise ValueError(str(error).rstrip(".")) from None


class MailSettings(Section):
    host: str = Field("", title="Mail server", description="Its name, such as smtp.example.com.")
    port: int | None = Field(None, ge=1, le=65535, title="Port", description="Blank: the usual one.")
    security: Security = Field(
        "starttls", title="Encryption", description="Mail is never sent in clear text unless this is none."
    )
    sender: Annotated[str, AfterValidator(_address)] = Field(
        "", title="Send as", description="The address that mail comes from."
    )
    username: str = Field("", title="User name")
    password: Secret = Field("", title="Password")
    connections: Annotated[int, RARE] = Field(
        8, ge=1, le=64, title="Connections", description="At most. Fewer are used if the server pushes back."
    )
    timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out")
    ca_file: CaFile = ""
    allowed_senders: Annotated[list[str], RARE] = Field(
        [], title="Allowed senders", description="If set, task packets may send only as these: *@example.com."
    )
    allowed_recipients: Annotated[list[str], RARE] = Field(
        [], title="Allowed recipients", description="If set, task packets may mail only these: *@example.org."
    )

    @property
    def usual_port(self) -> int:
        return self.port or {"starttls": 587, "tls": 465, "none": 25}[self.security]

    @property
    def usual_sender(self) -> str:
        return self.sender or (self.username if "@" in self.username else "")
