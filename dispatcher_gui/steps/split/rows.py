"""Splits a table into a part for each value of a column."""

from collections.abc import Iterator

from msgspec.structs import replace

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.column_notations import in_one_notation
from dispatcher_gui.formats.documents import Row, Sheet, held
from dispatcher_gui.formats.structure.outer_amounts import without_shared_amounts
from dispatcher_gui.formats.structure.titles import neutral_title
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.steps.contract import StepContext, StepPacket
from dispatcher_gui.steps.row_fields import key_of, row_fields, shortened_key_problem
from dispatcher_gui.steps.table_files import column_position, write_like


def split_rows(packet: StepPacket, column: str, context: StepContext) -> Iterator[StepPacket]:
    """The tables of a batch are split as one."""
    sheets = _sheets(packet, context)
    if not sheets:
        return
    sheet, files = sheets[0], packet.packet.files
    position, columns = column_position(column, sheet, packet.name, "to split by"), sheet.keys
    all_rows = [row for source in sheets for row in source.rows()]
    keys = [key_of(row[position]) for row in all_rows]
    if any(registry.type_of(file) in ("xml", "json") for file in files):
        all_rows = without_shared_amounts(all_rows, keys)
    groups: dict[str, list[Row]] = {}
    for key, row in zip(keys, all_rows, strict=True):
        groups.setdefault(key, []).append(row)
    title = neutral_title(sheet.title, (cell for row in all_rows for cell in row))
    stem = packet.fields["stem"]
    is_password = any(context.is_password(field, columns[position]) for field in ("row", "rows"))
    for number, (key, rows) in enumerate(groups.items(), 1):
        value = rows[0][position].strip()
        own_rows = replace(sheet, batches=held(rows), title=title, shown=None, totals=tuple)
        ending = str(number).zfill(len(str(len(groups)))) if is_password else value or "blank"
        file = write_like(files[0], own_rows, f"{stem}-{ending}", context)
        problem = shortened_key_problem(value)
        if not value:
            problem = (
                f'In {packet.name}, "{columns[position]}" is blank in {len(rows):,} of the rows. '
                "Correct the original."
            )
        yield packet.part(file.name, file, key, row_fields(columns, rows, sheet.reading.notations), problem)


def _sheets(packet: StepPacket, context: StepContext) -> list[Sheet]:
    read = ((file, read_table(file, context.options, context.rules)) for file in packet.packet.files)
    tables = [(file, sheet) for file, sheet in read if sheet.columns]  # an API's empty list has no columns
    if not tables:
        return []
    first_file, first_sheet = tables[0]
    for file, sheet in tables:
        if sheet.columns != first_sheet.columns:
            raise DispatcherError(
                f"{file.name} doesn't have the same columns as {first_file.name}, so they can't be split as one."
            )
    return in_one_notation([sheet for _, sheet in tables])
