"""Tables for those who work with rows and not with files: SQL connectors, `split_by` and previews."""

import pickle
from collections.abc import Iterable, Iterator, Sequence
from tempfile import SpooledTemporaryFile, gettempdir

from dispatcher_gui.formats import building, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet, Table, batched
from dispatcher_gui.formats.excel.numbers import cell_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File, Spool, split_name
from dispatcher_gui.model.recipes import Options, Rules


def read_table(file: File, options: Options, rules: Rules) -> Sheet:
    """The file's one table. Its cells are strings, and `documents.value_of` gives a typed cell's value."""
    source = registry.type_of(file)
    if not source or Table not in registry.format_of(source).reads:
        tabular = [name for name in registry.names() if Table in registry.format_of(name).reads]
        raise DispatcherError(f"{file.name} is not a table. These types are: {', '.join(tabular)}.")
    table = building.read(file, (Table,), Conversion(file.name, options, rules, Spool(gettempdir())))
    building.require_one_sheet(table, "this step")
    assert isinstance(table, Table)
    return table.sheets[0]


def write_table(
    name: str,
    data_type: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    spool: Spool,
    options: Options = Options(),  # noqa: B008 - frozen
    title: str = "",
) -> File:
    """A file of these rows of any values. Writers go through rows twice, so many of them wait on disk."""
    with SpooledTemporaryFile(8 * CHUNK, dir=spool.folder) as waiting:
        ends = [0]
        for batch in batched([cell_of(value) for value in row] for row in rows):
            pickle.dump(batch, waiting)
            ends.append(waiting.tell())

        def batches() -> Iterator[Sequence[Row]]:
            for start in ends[:-1]:
                waiting.seek(start)
                yield pickle.load(waiting)

        table = Table(name, (Sheet(split_name(name)[0], list(columns), batches, title),))
        return building.write(
            (table,), registry.canonical(data_type), Conversion(name, options, Rules(), spool)
        )
