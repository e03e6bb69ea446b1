"""A profile: where work comes from, when to look, and where it goes."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from dispatcher_gui.model.forms import (
    RARE,
    Condition,
    DataTypeName,
    Duration,
    Encoding,
    FilePath,
    FilePaths,
    Hint,
    Secret,
    Section,
    Wording,
)
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.model.settings import RetrySettings


def _pattern(pattern: str) -> str:
    NamePattern(pattern)
    return pattern


def _schedule(expression: str) -> str:
    if expression:
        from dispatcher_gui.model.schedules import Schedule

        Schedule.parse(expression)
    return expression


def _zone(name: str) -> str:
    if name:
        from dispatcher_gui.model.schedules import time_zone

        time_zone(name)
    return name


Cron = Annotated[str, AfterValidator(_schedule), Hint("cron")]


class ProfileSettings(Section):
    """The keys of a profile's file outside [source] and [[targets]]."""

    name: str = Field("", title="Name")
    description: str = Field("", title="Description")
    enabled: bool = Field(
        True, title="Switched on", description="The profile runs whenever Dispatcher is monitoring."
    )
    pattern: Annotated[str, AfterValidator(_pattern), Hint(offers="patterns")] = Field(
        "",
        title="File pattern",
        description="Which files to take, such as .*\\.csv (a regular expression). If blank, every file is taken.",
    )
    poll: Duration | None = Field(None, gt=0, title="Check every", description="Such as 5s, 10m or 1h.")
    cron: Cron = Field(
        "", title="Schedule", description="Check at set times instead, such as each weekday at 8."
    )
    timezone: Annotated[str, AfterValidator(_zone), RARE] = Field(
        "",
        title="Time zone",
        description="The schedules' time zone, such as Europe/Paris. If blank, this computer's is used.",
    )
    batch: Annotated[bool, RARE] = Field(
        False,
        title="Send together",
        description="The files that are found together become one mail, or one joined file.",
    )
    unpack: Annotated[bool, RARE] = Field(
        False,
        title="Unpack archives",
        description="The files inside an archive are delivered, and not the archive itself.",
    )
    split_by: Annotated[str, RARE] = Field(
        "",
        title="Split by column",
        description="The rows are grouped by this column, and each group is delivered separately.",
    )
    skip_duplicates: Annotated[Duration | None, RARE] = Field(
        None,
        gt=0,
        title="Skip duplicates for",
        description="A file is skipped if one with the same content came within this time, such as 30d.",
    )
    expect: Annotated[Cron, RARE] = Field(
        "",
        title="Expect something by",
        description="At each of these times, you are told if nothing has come since the previous one.",
    )
    ordered: Annotated[bool, RARE] = Field(
        True,
        title="Keep order",
        description="Each target gets the oldest packet first. If that one has to wait, so do the later ones.",
    )
    on_error: Annotated[Literal["continue", "stop"], RARE] = Field(
        "continue",
        title="When a packet fails",
        description="The profile can go on with the next packet, or stop.",
    )
    retry: Annotated[RetrySettings | None, RARE] = Field(None, title="Its own retries")


class SourceSettings(Section):
    """The base of every source's settings model. The `type` key is not part of it."""


class TargetSettings(Section):
    """The base of every target's settings model. The `type` key is not part of it."""

    name: Annotated[str, RARE] = Field(
        "",
        title="Name",
        description="What this target is called in the history. If blank, its type and address are shown.",
    )
    convert: DataTypeName = Field(
        "", title="Convert to", description="If blank, the file is passed on unchanged."
    )
    template: Annotated[str, Hint("template")] = Field(
        "",
        title="Template",
        description="Your own layout, as a .docx, .tml, .xsl or .xlsx file. If blank, the standard layout is used.",
    )
    filename: Wording = Field(
        "", title="File name", description="If blank, the file keeps its name, with the new type's ending."
    )
    when: Condition = Field(
        "", title="Only when", description="A condition on the packet's fields, such as size > 0."
    )

    @cached_property
    def options(self) -> Options:
        return Options()


def _not_blank(password: str) -> str:
    if not password.strip():
        raise ValueError("a password can't be blank. To send files without one, remove this key")
    return password


FINISHING_KEYS = "letterhead", "stamp", "protect", "encrypt_for", "sign_with", "sign_password", "widths"
"""The keys that say what is done to an output once it is converted."""
SEALING_KEYS = "protect", "encrypt_for", "sign_with"
"""Those after which an output can be neither printed nor added to."""
_PAGE_TYPES = "pdf", "ps", "tif"
_LAID_OUT_TYPES = *_PAGE_TYPES, "rtf", "docx", "htm", "xls", "xlsx", "dsa"
_TEXT_TYPES = "asc", "csv", "tab", "xml", "json", "ador", "htm"
_OUTPUT_TYPES = {*_LAID_OUT_TYPES, *_TEXT_TYPES}
"""Those whose keys are known. A zip archive or a plug-in's type may use any."""
_TYPES_THAT_USE = {
    "letterhead": _PAGE_TYPES,
    "stamp": _PAGE_TYPES,
    "protect": ("pdf",),
    "widths": ("asc",),
    "delimiter": ("csv",),
    "decimal": ("csv", "tab"),
    "escape_formulas": ("csv", "tab"),
    "encoding": _TEXT_TYPES,
    "paper": _LAID_OUT_TYPES,
    "orientation": _LAID_OUT_TYPES,
    "lines_per_page": (*_LAID_OUT_TYPES, "asc"),
}


class OutputSettings(TargetSettings):
    """For targets that deliver a document, whose reading and writing can be tuned."""

    letterhead: Annotated[str, Hint("letterhead", rare=True)] = Field(
        "",
        title="Letterhead",
        description="A PDF to put under each page. Its second page, if it has one, goes under the later pages.",
    )
    stamp: Annotated[Wording, RARE] = Field(
        "",
        title="Stamp",
        description="A few words for the top of each page, such as COPY. They may include fields.",
    )
    protect: Annotated[Wording, AfterValidator(_not_blank), RARE] = Field(
        "",
        title="Protect with password",
        description="It locks a PDF or zip. Give a field such as {{ customer.Password }}, or a secret such "
        "as keyring:NAME.",
    )
    encrypt_for: Annotated[FilePaths, RARE] = Field(
        [],
        title="Encrypt for",
        description="The files of the receivers' public PGP keys. The output gets .pgp added to its name.",
    )
    sign_with: Annotated[FilePath, RARE] = Field(
        "",
        title="Sign with",
        description="The file of your own secret PGP key. The output gets .pgp added to its name.",
    )
    sign_password: Annotated[Secret, RARE] = Field(
        "",
        title="Signing key's password",
        description="Set this if your secret key is locked with a password.",
    )
    widths: Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], RARE] = Field(
        [],
        title="Write fixed widths",
        description="To write fixed-width text, give each column's width in characters.",
    )
    delimiter: Annotated[str, RARE] = Field(
        "",
        max_length=1,
        title="Delimiter",
        description="The character between the cells of a CSV output. If blank, a CSV file keeps its own, "
        "and others get a comma.",
    )
    decimal: Annotated[
        Literal["", ".", ","], Hint(rare=True, names=("", "Point: 1234.50", "Comma: 1234,50"))
    ] = Field(
        "",
        title="Output decimal mark",
        description="The mark before the decimals of a CSV output's numbers. If blank, each keeps its own.",
    )
    encoding: Annotated[Encoding, RARE] = Field(
        "",
        title="Output encoding",
        description="The encoding that a text output is written in. If blank, it is UTF-8.",
    )
    escape_formulas: Annotated[bool, RARE] = Field(
        True,
        title="Disarm formulas",
        description="Puts ' before CSV cells that a spreadsheet would run as formulas. Switch it off if a "
        "program reads the file.",
    )
    sheet: Annotated[str | int | None, RARE] = Field(
        None, title="Sheet", description="The name or number of the workbook's sheet to take."
    )
    table: Annotated[int | None, RARE] = Field(
        None, ge=1, title="Table", description="Which of a web page's tables to take. The first is 1."
    )
    columns: Annotated[list[Annotated[int, Field(ge=1)]], RARE] = Field(
        [],
        title="Column widths",
        description="To read fixed-width text as a table, give each column's width in characters.",
    )
    paper: Annotated[Literal["a3", "a4", "a5", "letter", "legal"] | None, RARE] = Field(None, title="Paper")
    orientation: Annotated[Literal["portrait", "landscape"] | None, RARE] = Field(None, title="Orientation")
    lines_per_page: Annotated[int | None, RARE] = Field(None, ge=1, title="Lines per page")

    @classmethod
    def idle_keys(cls, written: Mapping[str, Any]) -> set[str]:
        idle = super().idle_keys(written) | (set() if written.get("sign_with") else {"sign_password"})
        if (output := str(written.get("convert", "")).lower()) in _OUTPUT_TYPES:
            idle |= {key for key, types in _TYPES_THAT_USE.items() if output not in types}
        if written.get("widths"):
            idle |= {"template", *_TYPES_THAT_USE} - {"encoding"}
        if written.get("if_exists") == "append":
            idle |= {*SEALING_KEYS}
        return idle

    @model_validator(mode="before")
    @classmethod
    def _paper_in_any_case(cls, values: object) -> object:
        if isinstance(values, dict) and isinstance(values.get("paper"), str):
            return {**values, "paper": values["paper"].lower()}
        return values

    @model_validator(mode="after")
    def _finishing_is_possible(self) -> Self:
        if self.sign_password and not self.sign_with:
            raise ValueError("`sign_password` is the password of `sign_with`, which isn't set")
        if self.widths and self.convert not in ("", "asc", "txt"):
            raise ValueError("`widths` writes plain text, so leave `convert` blank")
        for key in ("template", "letterhead", "stamp", "protect") if self.widths else ():
            if getattr(self, key):
                raise ValueError(f"`widths` writes plain text, so it can't be used together with `{key}`")
        for key in SEALING_KEYS if getattr(self, "if_exists", "") == "append" else ():
            if getattr(self, key):
                raise ValueError(f"a file made with `{key}` can't be added to. Choose another `if_exists`")
        return self

    @cached_property
    def finishing_keys(self) -> tuple[str, ...]:
        """Those that are set."""
        return tuple(key for key in FINISHING_KEYS if getattr(self, key))

    @cached_property
    def options(self) -> Options:
        return Options(
            self.delimiter,
            self.encoding,
            self.escape_formulas,
            self.sheet,
            self.table,
            tuple(self.columns),
            self.paper or "",
            self.orientation or "",
            self.lines_per_page,
            self.decimal,
        )
