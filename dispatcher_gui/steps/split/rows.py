"""Splits a table into a part for each value of a column."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

from msgspec.structs import replace

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.column_notations import in_one_notation
from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.formats.structure.outer_amounts import without_shared_amounts
from dispatcher_gui.formats.structure.titles import neutral_title
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.steps.contract import StepContext, StepPacket
from dispatcher_gui.steps.row_fields import key_of, row_fields, shortened_key_problem
from dispatcher_gui.steps.split.row_groups import RowGroups
from dispatcher_gui.steps.table_files import column_position, write_like


def split_rows(packet: StepPacket, column: str, context: StepContext) -> Iterator[StepPacket]:
    """The tables of a batch are split as one."""
    sheets = _sheets(packet, context)
    if not sheets:
        return
    sheet, files = sheets[0], packet.packet.files
    position, columns = column_position(column, sheet, packet.name, "to split by"), sheet.keys
    all_rows: Iterable[Row] = chain.from_iterable(source.rows() for source in sheets)
    if any(registry.type_of(file) in ("xml", "json") for file in files):
        all_rows = list(all_rows)
        all_rows = without_shared_amounts(all_rows, [key_of(row[position]) for row in all_rows])
    stem, ration = packet.fields["stem"], context.spool.rationing()
    is_password = any(context.is_password(field, columns[position]) for field in ("row", "rows"))
    with closing(RowGroups()) as groups:
        for batch in batched(all_rows):
            groups.add([key_of(row[position]) for row in batch], batch)
        title = neutral_title(
            sheet.title, (cell for key in groups.sizes for row in groups.rows(key) for cell in row)
        )
        for number, (key, size) in enumerate(groups.sizes.items(), 1):
            own = replace(sheet, batches=partial(groups.batches, key), title=title, shown=None, totals=tuple)
            value = next(groups.rows(key))[position].strip()
            ending = str(number).zfill(len(str(len(groups.sizes)))) if is_password else value or "blank"
            file = ration(write_like(files[0], own, f"{stem}-{ending}", context))
            problem = shortened_key_problem(value)
            if not value:
                problem = (
                    f'In {packet.name}, "{columns[position]}" is blank in {size:,} of the rows. '
                    "Correct the original."
                )
            fields = row_fields(columns, groups.rows(key), sheet.reading.notations)
            yield packet.part(file.name, file, key, fields, problem)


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
