"""Finds the table in a grid of cells, for delimited text, workbooks and web pages alike."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count, islice, repeat

from msgspec.structs import replace

from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.formats.structure.body import GridOrigin, TableBody
from dispatcher_gui.formats.structure.cells import Blank, ColumnKinds, used_width
from dispatcher_gui.formats.structure.headers import (
    HEADER_SEARCH_ROWS,
    Header,
    find_header,
    names_of,
    title_of,
)
from dispatcher_gui.formats.structure.merges import Merge, with_labels_repeated
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note

_MOST_KEPT = 50_000
"""The most cells that are kept in memory. A larger table is read again whenever its rows are wanted."""
_FREE_CELLS, _SPARSEST = 10_000_000, 256
"""Once its short rows are padded, a table may have `_FREE_CELLS`, plus `_SPARSEST` for each cell in its file."""


Grid = Callable[[], Iterable[Row]]
"""Gives the raw rows from the start at each call, empty ones too."""


def sheet_from(
    name: str,
    grid: Grid,
    *,
    file: File | None = None,
    merges: Sequence[Merge] = (),
    numbers: Callable[[], Iterable[int]] = lambda: count(1),
    delimiter: str = "",
    width: int = 0,
    filtered: int = -1,
    header: Header | None = None,
    hides_rows: bool = False,
    is_only_data: bool = False,
) -> Sheet:
    """Finds the header, the title and the data. All the rows are read once, unless the grid's `width` is given.

    `file` has the user's settings. `numbers` gives each row's number as the user sees it. `filtered` is the
    position of the row that has a workbook's filter buttons, and `header` is for a file that declares its own.
    `hides_rows` says that the file hides some rows, which its totals may or may not count.
    `is_only_data` says that the caller drops totals and headings.
    """
    origin = replace(
        GridOrigin.of(name, file, numbers, delimiter), hides_rows=hides_rows, is_only_data=is_only_data
    )
    reading, rows, is_declared = origin.reading, iter(grid()), header is not None
    if reading.header:
        position = origin.position_of(reading.header)
        header = Header(position, position + 1)
    head = list(islice(rows, HEADER_SEARCH_ROWS + (header.end if header else 0)))
    first = 0
    while header is None and first < len(head) and not any(map(str.strip, head[first])):
        first += 1
        head += islice(rows, 1)
    if reading.header and header and not any(map(len, head[header.top : header.end])):
        raise DispatcherError(
            f"{origin.name} has nothing in {origin.unit} {reading.header}. Correct `header`."
        )
    if first == len(head):
        return Sheet(name, (), tuple)
    if header is None:
        header = _found_header(head, first, merges, filtered)
        if reading.header == 0 and header.end > header.top:
            header = Header(first, first)
    elif reading.header == 0:
        header = Header(header.top, header.top)
    top, start = header
    names = names_of(head, header, merges)
    title = title_of(head[:top]) if top else ""
    if title and not reading.is_title_noted:
        note(
            f"In {origin.name}, the text above {origin.place(top)} is taken as a title. It is shown in "
            "pages and workbooks, and left out of data."
        )

    def body_of(raw: Iterable[Row]) -> Iterable[Row]:
        if not merges:
            return raw
        return with_labels_repeated(raw, start, merges, names, ColumnKinds(head[start:], len(names)))

    named = max(len(reading.column_names), len(names) if is_declared else used_width(names))
    body = body_of(chain(head[start:], rows))
    kept, width = _measure(name, body, named, width)
    batches = (lambda: kept) if kept is not None else lambda: batched(body_of(islice(grid(), start, None)))
    return TableBody(origin, batches, start, names, width).sheet(name, title, is_held=kept is not None)


def _found_header(head: Sequence[Row], first: int, merges: Sequence[Merge], filtered: int) -> Header:
    """`first` is the position of the first row that isn't empty."""
    if not first:
        return find_header(head, merges, filtered)
    near = (merge for merge in merges if merge.top < len(head))
    moved = [merge._replace(top=merge.top - first, bottom=merge.bottom - first) for merge in near]
    top, end = find_header(head[first:], moved, filtered - first)
    return Header(top + first, end + first)


def _measure(
    name: str, rows: Iterable[Row], width: int, grid_width: int
) -> tuple[list[list[Row]] | None, int]:
    """The batches, unless they are too many to keep, and the table's width."""
    kept: list[list[Row]] = []
    cells_kept = filled_rows = cells_in_file = 0
    for batch in batched(rows):
        lengths = list(map(len, batch))
        filled_rows, cells_in_file = filled_rows + len(batch) - lengths.count(0), cells_in_file + sum(lengths)
        if (longest := max(lengths)) > width:
            width = max(width, *map(used_width, batch))
        if cells_kept <= _MOST_KEPT:
            kept.append(batch)
            cells_kept += len(batch) * max(longest, width)
            if cells_kept > _MOST_KEPT and grid_width and max(width, grid_width) <= _SPARSEST:
                width = max(width, grid_width)
                break
    require_dense(name, filled_rows, width, cells_in_file)
    return kept if cells_kept <= _MOST_KEPT else None, width


def require_dense(name: str, rows: int, width: int, cells_in_file: int) -> None:
    """One very wide row among many short ones would make an enormous table of a small file."""
    if rows * width > _FREE_CELLS + _SPARSEST * cells_in_file:
        raise DispatcherError(
            f'The table "{name}" has {width:,} columns, and its {rows:,} rows fill almost none of them. '
            "Look for a row that is far wider than the rest, or for names that differ from row to row."
        )


def as_written(name: str, grid: Grid, top: int, last: int, width: int, file: File | None = None) -> Sheet:
    """A sheet that Dispatcher wrote: the header is row `top`, and every row down to `last` belongs to the table."""

    def rows() -> Iterator[Row]:
        for row in islice(chain(grid(), repeat(())), last + 1):
            yield (list if any(row) else Blank)([*row, *[""] * (width - len(row))])

    return sheet_from(name, rows, file=file, width=width, header=Header(top, top + 1))
