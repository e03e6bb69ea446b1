"""Finds the table in rows as people lay them out: a title on top, empty rows, and rows of uneven length."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat

from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.model.errors import DispatcherError

HEAD = 12
"""How far down a header is looked for."""
_MOST_KEPT = 50_000
"""Cells. A larger table is read again whenever its rows are wanted."""
_FREE_CELLS, _SPARSEST = 10_000_000, 256
"""With its short rows filled, a table may have the first, and the second for each cell in its file."""
_FIGURE = r"[-+(]?[$€£¥]? ?[-+]?(?:\d+(?:[,.' \xa0\u202f]\d+)*|\.\d+)(?: ?[%$€£)-]|CR)?"
is_figure = re.compile(rf" *{_FIGURE} *").fullmatch
_STAND_IN = r"[-–—?]|(?i:n/?a|null|none|nil|tb[acd]|totals?:?|#[a-z/0]+[!?]?)"
_AMONG_FIGURES = rf" *(?:{_FIGURE} *|{_STAND_IN})?\n"
_IS_VALUE = re.compile(r"\d\D?\d|\w@\w|://").search
_are_figures = re.compile(rf"(?:(?>\d+\n|\d+\.\d+\n|{_AMONG_FIGURES}))*+").fullmatch


class Blank(list[str]):
    """A row of empty cells that its file marks as data, where most are only spacing."""


def sheet_from(
    name: str,
    grid: Callable[[], Iterable[Row]],
    *,
    decimal_comma: bool = False,
    width: int = 0,
    none_wider: Callable[[int], bool] = lambda width: False,
    filtered: int = -1,
    headed: bool = False,
) -> Sheet:
    """`grid` gives the raw rows at each call. They are all read once here, unless `none_wider` vouches for them.

    `filtered` is the position of the row that has a workbook's filter buttons. `headed` says that the first
    row is the header, whatever it looks like.
    """
    rows = iter(grid())
    head = list(islice(rows, HEAD))
    skipped = 0
    while head and not headed and not any(map(str.strip, head[0])):
        head, skipped = [*head[1:], *islice(rows, 1)], skipped + 1
    if not head:
        return Sheet(name, (), tuple)
    position = 0 if headed else filtered - skipped
    if not 0 <= position < len(head) or any(len(_filled(row)) > 1 for row in head[:position]):
        position = header_position(head)
    header, title = head[position], _title(head[:position]) if position else ""
    width = max(width, len(header) if headed else _used(header))
    kept: list[list[Row]] = []
    cells = count = given = 0
    for batch in batched(chain(head[position + 1 :], rows)):
        lengths = list(map(len, batch))
        count, given = count + len(batch) - lengths.count(0), given + sum(lengths)
        if (longest := max(lengths)) > width:
            width = max(width, *map(_used, batch))
        if cells <= _MOST_KEPT:
            kept.append(batch)
            cells += len(batch) * max(longest, width)
            if cells > _MOST_KEPT and width <= _SPARSEST and none_wider(width):
                break
    require_dense(name, count, width, given)
    columns = [*header[:width], *[""] * (width - len(header))]
    if cells <= _MOST_KEPT:
        kept = [batch for raw in kept if (batch := _squared(raw, width))]
        return Sheet(name, columns, lambda: kept, title, decimal_comma)

    def batches() -> Iterator[list[Row]]:
        body = batched(islice(grid(), skipped + position + 1, None))
        return filter(None, (_squared(batch, width) for batch in body))

    return Sheet(name, columns, batches, title, decimal_comma)


def require_dense(name: str, rows: int, width: int, given: int) -> None:
    """One very wide row among many short ones would make an enormous table of a small file."""
    if rows * width > _FREE_CELLS + _SPARSEST * given:
        raise DispatcherError(
            f'The table "{name}" has {width:,} columns, and its {rows:,} rows fill almost none of them. '
            "Look for a row that is far wider than the rest, or for names that differ from row to row."
        )


def as_written(name: str, grid: Callable[[], Iterable[Row]], top: int, last: int, width: int) -> Sheet:
    """A sheet of ours, in which the header is row `top`, and every row down to `last` is data."""

    def rows() -> Iterator[Row]:
        endless = chain(grid(), repeat(()))
        return ([*row, *[""] * (width - len(row))] for row in islice(endless, last + 1))

    *above, header = islice(rows(), top + 1)
    return Sheet(name, header, lambda: batched(islice(rows(), top + 1, None)), _title(above))


def _title(rows: Sequence[Row]) -> str:
    return "\n".join(
        (", " if _is_sentence(row) else " ").join(filled) for row in rows if (filled := _filled(row))
    )


def header_position(head: Sequence[Row]) -> int:
    """How many rows stand above the header. The first is not empty."""
    if all(head[0]) and len(head[0]) == max(map(len, head)) > 1:
        return 0
    counts = [len(_filled(row)) for row in head]
    below = next((n for n, count in enumerate(counts) if n and count), 0)
    if _is_sentence(head[0]) and counts[below] > len(head[0]) and may_be_header(head[below]):
        return below
    # Lines such as "Account:,1234" are told from a header by the empty row and the wider table below them.
    for n in range(2, len(head) - 1):
        narrower = max(counts[:n]) < min(counts[n], len(head[n + 1])) and counts[n + 1]
        if not counts[n - 1] and narrower and counts[n] == _used(head[n]) and may_be_header(head[n]):
            return n
    position = next((n for n, count in enumerate(counts) if count > 1), 0)
    if not position:
        return 0
    first, header = head[0], head[position]
    apart = 0 in counts[:position]
    if len(first) == 1:
        return position
    # Padded to the table's width, a title looks like a header that has only one name.
    is_wordy = counts[position] > 2 or " " in first[0].strip()
    telling = apart or (first[0] and (is_wordy or _heads(header, head[position + 1 :])))
    return position if telling and may_be_header(header) else 0


def _heads(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is unlike the rows below it: it has no date, code or address, and none of their values."""
    repeated = any(cell == other for each in below for cell, other in zip(row, each, strict=False) if cell)
    return any(map(any, below)) and not repeated and not any(map(_IS_VALUE, row))


def _is_sentence(row: Row) -> bool:
    """One that was cut at its commas, as "Sales, March" is."""
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def may_be_header(row: Row) -> bool:
    """It holds no figures but years."""
    return all(len(cell) == 4 and cell[:2] in ("19", "20") for cell in row if is_figure(cell))


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _used(row: Row) -> int:
    width = len(row)
    while width and not row[width - 1]:
        width -= 1
    return width


def _squared(batch: list[Row], width: int) -> list[Row]:
    if set(map(len, batch)) == {width} and all(map(any, batch)):
        return batch
    return [
        [*row[:width], *[""] * (width - len(row))]
        for row in batch
        if (any(row) and (len(row) > 1 or width == 1 or row[0].strip()))
        or (type(row) is Blank and len(row) == width)
    ]


def figure_columns(batch: Sequence[Row]) -> list[bool]:
    return list(map(holds_figures, zip(*batch, strict=True)))


def holds_figures(column: Sequence[str]) -> bool:
    """Whether it holds only amounts, or what stands in for one, and so is aligned to the right."""
    if not _are_figures(column[0] + "\n"):
        return False
    digits = "".join(column).replace(".", "")
    if digits.isascii() and digits.encode().isdigit():
        return True
    return bool(_are_figures("\n".join(column) + "\n")) and any(map(is_figure, column))
