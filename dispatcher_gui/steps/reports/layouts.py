"""Where a report's columns are, as found from its lines or as the user gave them."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from itertools import islice, pairwise

from dispatcher_gui.formats.aligned_text import is_narrow, width_of
from dispatcher_gui.formats.structure.cells import VALUES, kind_of
from dispatcher_gui.steps.reports.headers import ReportHeader
from dispatcher_gui.steps.reports.lines import WIDE_GAP, ReportLine, TextSpan, phrases_of

_is_unit = re.compile(r"(?i:CR|DR)|[-*%$£€]|[A-Z]{3}").fullmatch
"""What may stand a little apart from an amount, and belong to it."""
_JUDGED = 60
"""The rows by which it is judged what a stretch holds."""
_OVERPRINTED = 0.6
"""Words that overlap by this much are of different rows, as where a spreadsheet's row is too low for its text."""


class ReportLayout(ABC):
    """The columns of a report. Each is a span whose text is its name."""

    def __init__(self, columns: Sequence[TextSpan]) -> None:
        self.columns = columns

    @abstractmethod
    def cells(self, line: ReportLine) -> list[str] | None:
        """None if some word can't be given to one column for certain."""


class FoundLayout(ReportLayout):
    """Columns that are parted by strips in which no row has anything."""

    def __init__(self, header: ReportHeader, lines: Sequence[ReportLine]) -> None:
        rows = _likely_rows(lines)
        names = _names(header, rows)
        rows = _without_bridges(rows, names)
        super().__init__(_columns(names, _covered([word for row in rows for word in row.words]), rows))
        self._rights = [column.right for column in self.columns]
        self._starts = [_usual_start(column, rows) for column in self.columns]

    def cells(self, line: ReportLine) -> list[str] | None:
        columns, cells = self.columns, [""] * len(self.columns)
        last, end = -1, float("-inf")
        for left, right, text in line.words:
            n, is_beside = bisect_right(self._rights, left), left - end < WIDE_GAP
            if left < end - _OVERPRINTED or (n + 1 < len(columns) and right > columns[n + 1].left):
                return None
            if (
                n == len(columns) or right <= columns[n].left
            ):  # between columns, as the end of a long text may be
                n = last if is_beside else self._column_of_phrase(line, left)
                if n < 0:
                    return None
            elif is_beside and n != last and not self._starts_cell(n, left, text):
                return None
            cells[n] = f"{cells[n]} {text}" if cells[n] else text
            last, end = n, right
        return cells

    def _column_of_phrase(self, line: ReportLine, left: float) -> int:
        """-1 unless the phrase that starts there reaches into just one."""
        phrase = next(each for each in line.phrases if each.left == left)
        reached = [n for n, column in enumerate(self.columns) if column.overlap(phrase) > 0]
        return reached[0] if len(reached) == 1 else -1

    def _starts_cell(self, column: int, left: float, text: str) -> bool:
        """For a word close behind one in the column before, from which a long text may have run over."""
        start = self._starts[column]
        return abs(left - start) < 0.3 if start is not None else kind_of(text) != "text"


class GivenLayout(ReportLayout):
    """Columns at the positions that the user has given. What stands outside them is not wanted."""

    def __init__(self, columns: Sequence[TextSpan], lines: Sequence[ReportLine]) -> None:
        super().__init__(columns)
        rows = [_characters(line) for line in _likely_rows(lines)] or [_characters(line) for line in lines]
        edges = {int(edge) for column in columns for edge in (column.left, column.right)} - {0}
        shared = {int(column.left) for column in columns} & {int(column.right) for column in columns}

        def is_mostly_filled(position: int) -> bool:
            return sum(position < len(row) and row[position] != " " for row in rows) * 2 > len(rows)

        self._loose_edges = [
            edge
            for edge in edges
            if not (is_mostly_filled(edge) and (edge in shared or is_mostly_filled(edge - 1)))
        ]
        """Those at which one value doesn't follow straight on another, so that a word across one has run over."""

    def cells(self, line: ReportLine) -> list[str] | None:
        if line.source == "typeset":
            return self._whole_words(line)
        characters = _characters(line)
        if any(e < len(characters) and characters[e - 1] != " " != characters[e] for e in self._loose_edges):
            return None
        return [
            " ".join("".join(characters[int(left) : int(right)]).split()) for left, right, _ in self.columns
        ]

    def _whole_words(self, line: ReportLine) -> list[str] | None:
        cells: list[list[str]] = [[] for _ in self.columns]
        if any(second.left < first.right - _OVERPRINTED for first, second in pairwise(line.words)):
            return None
        for word in line.words:
            touched = [
                n
                for n, column in enumerate(self.columns)
                if column.overlap(word) > 0.5 * min(1, word.right - word.left)
            ]
            if len(touched) > 1:
                return None
            if touched:
                cells[touched[0]].append(word.text)
        return list(map(" ".join, cells))


def _characters(line: ReportLine) -> Sequence[str]:
    """One for each position. A wide character is followed by an empty one, and an accent goes with its letter."""
    characters: list[str] = []
    for word in line.words:
        characters += " " * (round(word.left) - len(characters))
        if is_narrow(word.text):
            characters += word.text
            continue
        for each in word.text:
            if (width := width_of(each)) or not characters:
                characters += [each, ""][: max(1, width)]
            else:
                characters[-1] += each
    return characters


def _likely_rows(lines: Sequence[ReportLine]) -> list[ReportLine]:
    """Those that may say where the columns are. Headings, totals and footers stand where they like."""
    margin = min((line.words[0].left for line in lines), default=0) + WIDE_GAP
    several = [
        line
        for line in lines
        if len(line.phrases) > 1
        and not line.is_rule
        and not line.words[0].text.endswith(":")
        and not (line.is_labelled_total or line.is_carried_amount or line.is_page_number)
        and not (line.is_added_to_total and line.words[0].left > margin)
    ]
    with_figures = [
        line
        for line in several
        if any(kind_of(word.text) == "figure" for word in line.words[1:] if word.left > line.phrases[0].right)
    ]
    return with_figures if len(with_figures) * 2 >= len(several) else several


def _covered(spans: Sequence[TextSpan]) -> list[TextSpan]:
    """The stretches that the spans cover. Those that all but touch are one."""
    stretches: list[TextSpan] = []
    for left, right in sorted({(span.left, span.right) for span in spans}):
        if stretches and left - stretches[-1].right < 0.05:
            stretches[-1] = TextSpan(stretches[-1].left, max(right, stretches[-1].right))
        else:
            stretches.append(TextSpan(left, right))
    return stretches


def _names(header: ReportHeader, rows: Sequence[ReportLine]) -> list[TextSpan]:
    """Words with one space between them are two names if the rows have two columns there."""
    places = list(header.rule)
    if not places:
        stretches = _covered([word for row in rows for word in row.words])
        for word in _covered(header.words):
            if (
                places
                and word.left - places[-1].right < WIDE_GAP
                and not _are_two(places[-1], word, stretches, rows)
            ):
                places[-1] = TextSpan(places[-1].left, word.right)
            else:
                places.append(word)
    return [
        TextSpan(
            place.left, place.right, " ".join(word.text for word in header.words if word.overlap(place) > 0)
        )
        for place in places
    ]


def _are_two(
    first: TextSpan, second: TextSpan, stretches: Sequence[TextSpan], rows: Sequence[ReportLine]
) -> bool:
    left = [each for each in stretches if each.overlap(first) > 0]
    right = [each for each in stretches if each.overlap(second) > 0]
    if not left or not right or left[-1].left >= right[0].left:
        return False
    for stretch in left[-1], right[0]:
        if not _holds_values(stretch, rows) and len(_texts_in(stretch, rows)) * 3 < min(len(rows), _JUDGED):
            return False
    return (
        right[0].left - left[-1].right >= WIDE_GAP
        or _holds_values(left[-1], rows)
        or _holds_values(right[0], rows)
    )


def _texts_in(stretch: TextSpan, rows: Sequence[ReportLine]) -> list[str]:
    texts = (" ".join(word.text for word in row.words if word.overlap(stretch) > 0) for row in rows)
    return list(islice(filter(None, texts), _JUDGED))


def _holds_values(stretch: TextSpan, rows: Sequence[ReportLine], kinds: Sequence[str] = VALUES) -> bool:
    texts = _texts_in(stretch, rows)
    return sum(kind_of(text) in kinds for text in texts) * 2 > len(texts)


def _without_bridges(rows: list[ReportLine], names: Sequence[TextSpan]) -> list[ReportLine]:
    """Drops the few that would join two columns. They are judged later, like any line that doesn't fit."""
    for first, second in pairwise(names):
        stretches = _covered([word for row in rows for word in row.words])
        if any(each.overlap(first) > 0 and each.overlap(second) > 0 for each in stretches):
            quarters = range(int(first.right * 4) - 4, int(second.left * 4) + 5)
            crossing = min(
                (
                    {row for row in rows if any(w.left - 0.1 < x / 4 < w.right + 0.1 for w in row.words)}
                    for x in quarters
                ),
                key=len,
            )
            rows = [row for row in rows if row not in crossing]
    return rows


def _columns(
    names: Sequence[TextSpan], stretches: Sequence[TextSpan], rows: Sequence[ReportLine]
) -> list[TextSpan]:
    """Gives each covered stretch to a name. One that belongs to none is a column without a name."""
    owned: dict[TextSpan, list[TextSpan]] = {name: [] for name in names}
    strays = []
    for stretch in _with_words_joined(stretches, names, rows):
        above = max(names, key=stretch.overlap)
        owned[above].append(stretch) if above.overlap(stretch) > 0 else strays.append(stretch)
    for stray in strays:
        before = max((name for name in owned if name.left < stray.left), default=None)
        after = min((name for name in owned if name.left > stray.left), default=None)
        owned.setdefault(_owner(stray, before, after, owned, rows) or stray, []).append(stray)
    columns = sorted(
        TextSpan(min(each.left for each in [name, *own]), max(each.right for each in [name, *own]), name.text)
        for name, own in owned.items()
    )
    # A long name may reach over its neighbour's cells, which then decide.
    for n, (first, second) in enumerate(pairwise(list(columns))):
        if first.right > second.left:
            is_filled = any(each.left == second.left for each in stretches)
            edge = second.left if is_filled else first.right
            columns[n], columns[n + 1] = columns[n]._replace(right=edge), second._replace(left=edge)
    return columns


def _with_words_joined(
    stretches: Sequence[TextSpan], names: Sequence[TextSpan], rows: Sequence[ReportLine]
) -> list[TextSpan]:
    """The spaces between the words of a column may happen to lie one below another."""
    joined: list[TextSpan] = []
    for stretch in stretches:
        if joined and stretch.left - joined[-1].right < WIDE_GAP:
            both = TextSpan(joined[-1].left, stretch.right)
            is_text = not (_holds_values(joined[-1], rows) or _holds_values(stretch, rows))
            if sum(name.overlap(both) > 0 for name in names) < 2 and (
                is_text or _holds_values(both, rows, ("figure", "date"))
            ):
                joined[-1] = both
                continue
        joined.append(stretch)
    return joined


def _owner(
    stray: TextSpan,
    before: TextSpan | None,
    after: TextSpan | None,
    owned: dict[TextSpan, list[TextSpan]],
    rows: Sequence[ReportLine],
) -> TextSpan | None:
    """A name needn't stand right above its cells: figures are set to the right of it, and text to the left."""
    texts, is_figures = _texts_in(stray, rows), _holds_values(stray, rows)
    if before and owned[before]:
        gap, follows_values = stray.left - owned[before][-1].right, _holds_values(owned[before][-1], rows)
        if (gap < WIDE_GAP + 1 and all(map(_is_unit, texts))) or (gap < WIDE_GAP and not follows_values):
            return before
    if after and owned[after] and all(text in "$£€" for text in texts):
        return after
    vacant = [
        name for name in ((before, after) if is_figures else (after, before)) if name and not owned[name]
    ]
    return vacant[0] if vacant else None


def _usual_start(column: TextSpan, rows: Sequence[ReportLine]) -> float | None:
    """Where its cells start, if they are set flush left."""
    cells = (phrases_of([word for word in row.words if word.overlap(column) > 0]) for row in rows[:200])
    starts = sorted(cell[0].left for cell in cells if cell)
    middle = starts[len(starts) // 2] if starts else column.left
    is_flush = sum(abs(start - middle) < 0.3 for start in starts) * 10 >= len(starts) * 7
    return middle if is_flush and not _holds_values(column, rows) else None
