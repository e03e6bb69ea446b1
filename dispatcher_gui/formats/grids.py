"""Finds the table in rows as people lay them out: a title on top, empty rows, and rows of uneven length."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from dispatcher_gui.formats.documents import Row, Sheet, batched

HEAD = 12
"""How far down a header is looked for."""
_FIGURE = r"[-+(]?[$€£¥]? ?[-+]?(?:\d+(?:[,.' \xa0\u202f]\d+)*|\.\d+)(?: ?[%$€£)-]|CR)?"
is_figure = re.compile(rf" *{_FIGURE} *").fullmatch
_STAND_IN = r"[-–—?]|(?i:n/?a|null|none|nil|tb[acd]|totals?:?|#[a-z/0]+[!?]?)"
_AMONG_FIGURES = rf" *(?:{_FIGURE} *|{_STAND_IN})?\n"
_are_figures = re.compile(rf"(?:(?>\d+\n|\d+\.\d+\n|{_AMONG_FIGURES}))*+").fullmatch


def sheet_from(
    name: str,
    grid: Callable[[], Iterable[Row]],
    decimal_comma: bool = False,
    width: int = 0,
    filtered: int = -1,
) -> Sheet:
    """`grid` gives the raw rows at each call. Unless `width` is known, they are all read once here.

    `filtered` is the position of the row that has a workbook's filter buttons.
    """
    rows = iter(grid())
    head = list(islice(rows, HEAD))
    skipped = 0
    while head and not _filled(head[0]):
        head, skipped = [*head[1:], *islice(rows, 1)], skipped + 1
    if not head:
        return Sheet(name, (), tuple)
    position = filtered - skipped
    if not 0 <= position < len(head) or any(len(_filled(row)) > 1 for row in head[:position]):
        position = header_position(head)
    header = head[position]
    title = "\n".join(
        (", " if _is_sentence(row) else " ").join(filled)
        for row in head[:position]
        if (filled := _filled(row))
    )
    is_known, width, count = bool(width), width or _used(header), 0
    first: list[Row] = []
    for count, batch in enumerate(batched(chain(head[position + 1 :], rows)), 1):
        if max(map(len, batch)) > width:
            width = max(width, *map(_used, batch))
        if count == 1:
            first = batch
        elif is_known:
            break
    columns = [*header[:width], *[""] * (width - len(header))]
    if count <= 1:
        only = [first] if (first := _squared(first, width)) else []
        return Sheet(name, columns, lambda: only, title, decimal_comma)

    def batches() -> Iterator[list[Row]]:
        body = batched(islice(grid(), skipped + position + 1, None))
        return filter(None, (_squared(batch, width) for batch in body))

    return Sheet(name, columns, batches, title, decimal_comma)


def header_position(head: Sequence[Row]) -> int:
    """How many rows stand above the header. The first is not empty."""
    if all(head[0]) and len(head[0]) == max(map(len, head)) > 1:
        return 0
    counts = [len(_filled(row)) for row in head]
    below = next((n for n, count in enumerate(counts) if n and count), 0)
    if _is_sentence(head[0]) and counts[below] > len(head[0]) and _may_be_header(head[below]):
        return below
    # Lines such as "Account:,1234" are told from a header by the empty row and the wider table below them.
    for n in range(2, len(head) - 1):
        narrower = max(counts[:n]) < min(counts[n], len(head[n + 1])) and counts[n + 1]
        if not counts[n - 1] and narrower and counts[n] == _used(head[n]) and _may_be_header(head[n]):
            return n
    position = next((n for n, count in enumerate(counts) if count > 1), 0)
    if not position:
        return 0
    first, header = head[0], head[position]
    apart = 0 in counts[:position]
    if len(first) == 1:
        return position
    # Padded to the table's width, a title looks like a header that has only one name.
    telling = apart or (first[0] and (counts[position] > 2 or " " in first[0].strip()))
    return position if telling and _may_be_header(header) else 0


def _is_sentence(row: Row) -> bool:
    """One that was cut at its commas, as "Sales, March" is."""
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _may_be_header(row: Row) -> bool:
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
        if any(row) and (len(row) > 1 or width == 1 or row[0].strip())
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
