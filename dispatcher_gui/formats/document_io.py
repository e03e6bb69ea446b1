"""Reads a file as a document, and writes documents as a file, through the `Format` of its data type."""

import errno
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import BinaryIO

from msgspec.structs import replace

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Document, Kind, Sheet, Table, Text, as_shown
from dispatcher_gui.formats.registry import format_of, type_of
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.table_options import TableOptions
from dispatcher_gui.model.units import format_size

_DECIMAL_BY_DELIMITER = {",": ".", ";": ","}
"""Where the comma is the decimal mark, spreadsheets separate cells with semicolons."""
_DECIMAL_POINT_TYPES = "json", "xml", "ador", "dsa"
"""Types whose numbers have a decimal point in every country."""
_HELD_TYPES = "json", "xml", "ador", "htm"
_MEMORY_PER_BYTE = 10
"""Less than an ordinary table of those types takes, which is 15 to 25 times its file's size."""
_NOTES_SHEET_NAME = re.compile(r"read ?me|notes?|info(rmation)?|about|cover|instructions|help", re.I)


def read(file: File, wanted: Sequence[Kind], conversion: Conversion) -> Document:
    source, options = type_of(file), conversion.options
    if file.reading.picked and file.reading.picked == (options.sheet or options.table):
        options = replace(options, sheet=None, table=None)
        conversion = replace(conversion, options=options)
    reader = format_of(source)
    picks_table = any(getattr(options, key) and key in reader.changed_by for key in ("columns", "table"))
    wanted = (Table,) if picks_table and Table in wanted else wanted
    if source in _HELD_TYPES and wanted[0] is Table:
        _require_room_for(file, conversion.rules.conversion_memory)
    with explained_read_errors(file, source):
        document = reader.read(file, wanted, conversion)
    if not isinstance(document, Table):
        return document
    decimal = "." if source in _DECIMAL_POINT_TYPES else ""
    sheets = [
        replace(
            sheet, reading=file.reading, usual_decimal=_DECIMAL_BY_DELIMITER.get(sheet.delimiter, decimal)
        )
        for sheet in document.sheets
    ]
    return Table(document.name, sheets)


def _require_room_for(file: File, memory: int) -> None:
    if file.size > (largest := memory // _MEMORY_PER_BYTE):
        raise DispatcherError(
            f"{file.name} is too large to read as a table. A file of its type is held in memory, and may have up "
            f"to {format_size(largest)}. Have it exported as CSV, or raise conversion_memory under [limits] to "
            f"{2 * _MEMORY_PER_BYTE} times its size."
        )


def read_sheets(file: File, conversion: Conversion) -> Table:
    table = read(file, (Table,), conversion)
    assert isinstance(table, Table)
    return table


def write(documents: Sequence[Document], data_type: str, conversion: Conversion) -> File:
    writer = format_of(data_type)
    documents = [document for document in documents if not _has_no_columns(document)] or documents[:1]
    if writer.for_people:
        documents = list(map(as_shown, documents))
    if Text in writer.writes:
        documents = list(map(_with_number_formats_applied, documents))
    if writer.one_sheet:
        documents = [one_sheet(part, data_type) if isinstance(part, Table) else part for part in documents]
    with explained_errors(f"{documents[0].name} can't be written as {data_type}"):
        if conversion.options.decimal and "decimal" in writer.changed_by:
            from dispatcher_gui.formats.decimal_marks import with_decimal_mark

            documents = with_decimal_mark(documents, conversion.options.decimal)
        file = create(
            conversion.name, data_type, lambda out: writer.write(documents, out, conversion), conversion
        )
    return _with_notations(file, documents)


def create(name: str, data_type: str, fill: Callable[[BinaryIO], None], conversion: Conversion) -> File:
    """Makes a file that knows its encoding, so that no later step has to guess it."""
    file, writer = conversion.spool.create(name, fill, data_type), format_of(data_type)
    return replace(
        file, encoding=writer.encoding(conversion.options) if writer.textual else "", generated=True
    )


def one_sheet(table: Table, consumer: str) -> Table:
    """Drops sheets of notes, and refuses a table that still has several. `consumer` is named in the error."""
    if len(table.sheets) <= 1:
        return table
    tables = [sheet for sheet in table.sheets if not _is_notes(sheet)]
    if len(tables) != 1 or len(tables[0].columns) < 2:
        listed = ", ".join(f'"{sheet.name}"' for sheet in table.sheets[:20])
        raise DispatcherError(
            f"{table.name} holds {len(table.sheets)} sheets or tables ({listed}), and {consumer} takes "
            "one. Choose it with `sheet`, or for a web page by number with `table`."
        )
    note(f'Of {table.name}, the sheet "{tables[0].name}" was taken. The rest holds only notes.')
    return replace(table, sheets=tables)


@contextmanager
def explained_errors(prefix: str) -> Iterator[None]:
    """Libraries raise exceptions of every kind for a damaged file, and none of them names the file."""
    try:
        yield
    except (DispatcherError, MemoryError):
        raise
    except Exception as error:
        is_disk_error = isinstance(error, OSError) and error.errno not in (None, errno.EINVAL)
        if is_disk_error:
            raise
        raise DispatcherError(f"{prefix}: {explain(error)}") from error


def explained_read_errors(file: File, source: str) -> AbstractContextManager[None]:
    return explained_errors(f"{file.name} can't be read as {source}, and may be damaged or of another type")


def _is_notes(sheet: Sheet) -> bool:
    return (
        sheet.has_formats
        and len(sheet.columns) == 1
        and bool(_NOTES_SHEET_NAME.fullmatch(sheet.name.strip()))
    )


def _has_no_columns(document: Document) -> bool:
    """True for a table such as JSON's `[]`."""
    return isinstance(document, Table) and not any(sheet.columns for sheet in document.sheets)


def _with_number_formats_applied(document: Document) -> Document:
    if not (isinstance(document, Table) and any(sheet.has_formats for sheet in document.sheets)):
        return document
    from dispatcher_gui.formats.cells.values import as_displayed

    return replace(document, sheets=list(map(as_displayed, document.sheets)))


def _with_notations(file: File, documents: Sequence[Document]) -> File:
    """A file that is written from one table inherits how that table writes its numbers and dates."""
    match documents:
        case [Table(sheets=[Sheet(reading=known)])] if known.decimal or known.date_order or known.notations:
            kept = TableOptions(decimal=known.decimal, date_order=known.date_order, notations=known.notations)
            return replace(file, reading=kept)
    return file
