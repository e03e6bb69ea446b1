"""Tables for code that works with rows and not with files: SQL connectors, steps, `split_by` and previews."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile, gettempdir

from msgspec.structs import replace

from dispatcher_gui.formats import document_io, registry
from dispatcher_gui.formats.cells.values import cell_of
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet, Table, batched
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File, Spool, split_name
from dispatcher_gui.model.recipes import Options, Rules


def read_table(file: File, options: Options, rules: Rules) -> Sheet:
    """The file's one table. Its cells are strings, and `documents.value_of` gives a typed cell's value."""
    source = registry.type_of(file)
    if not source or Table not in registry.format_of(source).reads:
        tabular = [name for name in registry.names() if Table in registry.format_of(name).reads]
        raise DispatcherError(
            f"{file.name} is not a table. The types that can be read as tables are: {', '.join(tabular)}."
        )
    table = document_io.read_sheets(file, Conversion(file.name, options, rules, Spool(gettempdir())))
    sheet = document_io.one_sheet(table, "this step").sheets[0]
    # Reading a row raises the error for a missing header, before a caller misses some column.
    if not any(sheet.columns):
        next(sheet.rows(), None)
    return sheet


def write_table(
    name: str,
    data_type: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    spool: Spool,
    title: str = "",
) -> File:
    """Writes rows of any values. Writers go through the rows twice, so a large table is buffered on disk."""
    with SpooledTemporaryFile(8 * CHUNK, dir=spool.folder) as buffer:
        offsets = [0]
        for batch in batched([cell_of(value) for value in row] for row in rows):
            pickle.dump(batch, buffer)
            offsets.append(buffer.tell())

        def batches() -> Iterator[Sequence[Row]]:
            for start in offsets[:-1]:
                buffer.seek(start)
                yield pickle.load(buffer)

        table = Table(name, (Sheet(split_name(name)[0], list(columns), batches, title),))
        file = document_io.write(
            (table,), registry.canonical(data_type), Conversion(name, Options(), Rules(), spool)
        )
    return with_every_row_as_data(file)


def with_every_row_as_data(file: File) -> File:
    """For a table that we wrote from data, so that no row of it is later taken for a title or a total."""
    header = 1 if file.data_type in ("csv", "tab") else None
    return replace(file, reading=replace(file.reading, header=header, footer=0))
