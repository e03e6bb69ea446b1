"""The [mail] table of settings.toml."""

from typing import Annotated, Literal

from pydantic import Field

from dispatcher_gui.model.forms import RARE, Duration, Secret, Section


class MailSettings(Section):
    host: str = Field("", title="Mail server", description="Its name, such as smtp.example.com.")
    port: int | None = Field(None, ge=1, le=65535, title="Port", description="Blank: the usual one.")
    security: Literal["starttls", "tls", "none"] = Field(
        "starttls", title="Encryption", description="Mail is never sent in clear text unless this is none."
    )
    sender: str = Field("", title="Send as", description="The address that mail comes from.")
    username: str = Field("", title="User name")
    password: Secret = Field("", title="Password")
    connections: Annotated[int, RARE] = Field(
        8, ge=1, le=64, title="Connections", description="At most. Fewer are used if the server pushes back."
    )
    timeout: Annotated[Duration, RARE] = Field(60, title="Time-out")
    allowed_senders: Annotated[list[str], RARE] = Field(
        [], title="Allowed senders", description="If set, task packets may send only as these: *@example.com."
    )
    allowed_recipients: Annotated[list[str], RARE] = Field(
        [], title="Allowed recipients", description="If set, task packets may mail only these: *@example.org."
    )
