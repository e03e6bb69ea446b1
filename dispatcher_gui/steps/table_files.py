"""Reading and writing the table that a step works on."""

from msgspec.structs import replace

from dispatcher_gui.formats import document_io, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Sheet, Table
from dispatcher_gui.formats.tables import with_every_row_as_data
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.steps.contract import StepContext

_WRITTEN_AS_CSV = "asc", "htm"
"""A table of these types wouldn't read back as it was written."""


def write_like(original: File, sheet: Sheet, stem: str, context: StepContext) -> File:
    """Writes `sheet` as a file of the original's type, in which every row reads back as data."""
    data_type = registry.type_of(original)
    if data_type in _WRITTEN_AS_CSV:
        data_type = "csv"
    name = f"{stem}.{registry.extension(data_type)}"
    options = Options(delimiter=";" if sheet.delimiter == ";" and data_type == "csv" else "")
    return _write(sheet, name, data_type, options, context)


def write_in_place_of(original: File, sheet: Sheet, context: StepContext) -> File:
    """As `write_like`, for the whole table after a change. It keeps the original's name and delimiter."""
    data_type = registry.type_of(original)
    if data_type in _WRITTEN_AS_CSV:
        return write_like(original, sheet, split_name(original.name)[0], context)
    delimiter = sheet.delimiter.strip("\0") if data_type in ("csv", "tab") else ""
    return _write(sheet, original.name, data_type, Options(delimiter=delimiter), context)


def _write(sheet: Sheet, name: str, data_type: str, options: Options, context: StepContext) -> File:
    conversion = Conversion(name, options, context.rules, context.spool)
    file = with_every_row_as_data(document_io.write((Table(name, (sheet,)),), data_type, conversion))
    file = replace(file, reading=replace(file.reading, picked=context.options.sheet or context.options.table))
    if data_type not in ("csv", "tab"):
        return replace(file, reading=replace(file.reading, is_title_noted=bool(sheet.title)))
    delimiter = options.delimiter or ("," if data_type == "csv" else "\t")
    return replace(
        file, reading=replace(file.reading, delimiter=delimiter, quoting="double", is_disarmed=True)
    )


def column_position(column: str, sheet: Sheet, file_name: str, purpose: str) -> int:
    """`purpose` completes the message for a missing column, such as "to split by"."""
    keys = sheet.keys
    found = find_name(column, keys)
    if found is None:
        raise DispatcherError(
            f'{file_name} has no column "{column}" {purpose}. Its columns are: {", ".join(keys)}.'
        )
    return keys.index(found)
