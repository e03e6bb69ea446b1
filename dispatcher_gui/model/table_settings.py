"""The keys by which a user says once where a file's table is, and how it is written."""

from functools import cached_property
from typing import Annotated, Any, Literal

from msgspec.structs import asdict, replace
from pydantic import BeforeValidator, Field

from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import RARE, DataTypeName, Encoding, Hint, Section, listed
from dispatcher_gui.model.profiles import SourceSettings
from dispatcher_gui.model.table_options import TableOptions


def _header(value: Any) -> Any:
    """The command line and the window give it as text."""
    text = str(value).strip().lower()
    if value is None or not text:
        return None
    if text in ("false", "no", "none"):
        return False
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ValueError("this must be the number of a row, counted from 1, or false if there is no header")


def _delimiter(value: Any) -> Any:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value).lower(), value)
    if isinstance(value, str) and (len(value) > 1 or value in ('"', "\r", "\n")):
        raise ValueError('this must be one character, such as ; or |, or the word "tab" or "space"')
    return value


class TableSettings(Section):
    """How a file is read. What is left blank is worked out from each file."""

    encoding: Annotated[Encoding, RARE] = Field(
        "",
        title="Text encoding",
        description="Such as utf-8 or cp1250. If blank, files are read as Unicode, or in this computer's "
        "own encoding.",
    )
    header: Annotated[int | Literal[False] | None, BeforeValidator(_header), Hint("row", rare=True)] = Field(
        None,
        title="Header row",
        description="The number of the row with the column names, or false if there is none. If blank, "
        "Dispatcher finds it.",
    )
    column_names: Annotated[list[str], BeforeValidator(listed), RARE] = Field(
        [],
        title="Column names",
        description="List them in order. They replace the names in the header row, if the file has one.",
    )
    footer: Annotated[int | None, RARE] = Field(
        None,
        ge=0,
        title="Footer rows",
        description="How many rows at the end are not data. If blank, only a row of totals is left out.",
    )
    delimiter: Annotated[str, BeforeValidator(_delimiter), RARE] = Field(
        "",
        title="Delimiter",
        description='The character between the cells of a text file, such as ; or "tab". If blank, '
        "Dispatcher finds it.",
    )
    quoting: Annotated[
        Literal["", "double", "backslash", "none"],
        Hint(rare=True, names=("", 'Doubled: ""', 'After a backslash: \\"', "Cells are not quoted")),
    ] = Field("", title="Quotes in cells", description="How a text file writes a quote inside a quoted cell.")
    decimal: Annotated[
        Literal["", ".", ","], Hint(rare=True, names=("", "Point: 1,234.50", "Comma: 1.234,50"))
    ] = Field("", title="Decimal mark", description="If blank, it is worked out from each column's numbers.")
    date_order: Annotated[
        Literal["", "dmy", "mdy", "ymd"],
        Hint(rare=True, names=("", "Day, month, year", "Month, day, year", "Year, month, day")),
    ] = Field(
        "",
        title="Date order",
        description="How to read a date such as 03/04/27. If blank, it is worked out from each column's dates.",
    )
    hidden: Annotated[Literal["", "include", "omit"], Hint(rare=True, names=("", "Include", "Omit"))] = Field(
        "",
        title="Hidden cells",
        description="What to do with a workbook's hidden rows, columns and sheets. If blank, they are left "
        "out, but hidden rows are an error when the file is split, loaded into a database or "
        "written as a data file.",
    )

    @cached_property
    def reading(self) -> TableOptions:
        return TableOptions(
            header=None if self.header is None else int(self.header),
            column_names=tuple(self.column_names),
            footer=self.footer,
            delimiter=self.delimiter,
            quoting=self.quoting,
            decimal=self.decimal,
            date_order=self.date_order,
            hidden=self.hidden,
        )

    def describe(self, file: File) -> File:
        """The file, to be read as these keys say. What it already carries stands where a key is blank."""
        if file.generated:
            return file
        if self.encoding:
            file = replace(file, encoding=self.encoding)
        if self.reading == _NOTHING_SAID:
            return file
        said = {key: value for key, value in asdict(self.reading).items() if value not in (None, "", ())}
        return replace(file, reading=replace(file.reading, **said))


_NOTHING_SAID = TableOptions()


class FileSourceSettings(SourceSettings, TableSettings):
    """The base of the settings of a source that yields files. They are applied each time a packet is planned."""

    sheet: Annotated[str | int | None, RARE] = Field(
        None,
        title="Sheet",
        description="The name or number of the sheet to read in each workbook, or of the list in XML or JSON. "
        "If blank, all are read.",
    )
    data_type: Annotated[DataTypeName, RARE] = Field(
        "", title="Data type", description="If blank, each file's extension says what type it is."
    )

    @cached_property
    def reading(self) -> TableOptions:
        return replace(super().reading, sheet=self.sheet or None)

    @cached_property
    def describes_files(self) -> bool:
        """Whether any key says how files are to be read."""
        return bool(self.data_type or self.encoding) or self.reading != _NOTHING_SAID

    def describe_original(self, file: File) -> File:
        """As `describe`, for a file as it arrived. The data type is not that of an archive's members."""
        typed = replace(file, data_type=self.data_type) if self.data_type and not file.generated else file
        return self.describe(typed)
