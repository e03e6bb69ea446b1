"""The keys of the `printer` target."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from dispatcher_gui.connectors.printer.addresses import (
    check_address,
)
from dispatcher_gui.connectors.printer.client import ANY_BYTES, Duplex
from dispatcher_gui.connectors.printer.documents import MEDIA_TYPES
from dispatcher_gui.model.forms import RARE, Duration, FilePath, Hint, Secret
from dispatcher_gui.model.profiles import SEALING_KEYS, OutputSettings


def _duplex(value: object) -> object:
    if isinstance(value, bool):
        return "long-edge" if value else "off"
    if isinstance(value, str):
        return value.lower().removeprefix("two-sided-").replace("one-sided", "off")
    return value


def _format(value: object) -> object:
    names = {media_type: name for name, media_type in MEDIA_TYPES.items()} | {ANY_BYTES: "raw", "": None}
    return names.get(value.lower(), value.lower()) if isinstance(value, str) else value


class PrinterSettings(OutputSettings):
    """The keys of a `printer` target."""

    printer: Annotated[str, AfterValidator(check_address), Hint(offers="printers")] = Field(
        min_length=1,
        title="Printer",
        description="A name from Settings, one of this computer's printers, or an address: "
        "ipp://HOST/ipp/print, ipps://… or socket://HOST:9100.",
    )
    copies: int = Field(1, ge=1, le=999, title="Copies")
    duplex: Annotated[Duplex | None, BeforeValidator(_duplex)] = Field(
        None,
        title="Both sides",
        description="With the long edge, pages turn like a book's. If blank, the printer's own setting is used.",
    )
    tray: str = Field(
        "",
        max_length=100,
        title="Tray",
        description="Press Test to list the trays. If blank, the printer chooses.",
    )
    format: Annotated[Literal["pdf", "ps", "tif", "asc", "raw"] | None, BeforeValidator(_format), RARE] = (
        Field(
            None,
            title="Send as",
            description="If blank, a type that the printer accepts is sent. Raw sends the file unchanged.",
        )
    )
    username: Annotated[str, RARE] = Field(
        "", title="User name", description="The name that the print job is sent under."
    )
    password: Annotated[Secret, RARE] = Field(
        "", title="Password", description="It is used only with an ipps:// address."
    )
    ca_file: Annotated[FilePath, RARE] = Field(
        "",
        title="Certificate to trust",
        description="A PEM file with the certificate of the printer, or of its authority.",
    )
    timeout: Annotated[Duration, RARE] = Field(
        60, gt=0, le=86400, title="Time-out", description="How long the printer may be silent or busy."
    )

    @classmethod
    def idle_keys(cls, written: Mapping[str, Any]) -> set[str]:
        idle = super().idle_keys(written) | {
            *SEALING_KEYS,
            "delimiter",
            "decimal",
            "escape_formulas",
            "widths",
        }
        return idle if written.get("format") in ("asc", "raw") else idle | {"encoding"}
