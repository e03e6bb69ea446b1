"""Goes through a report's lines, and tells its rows from all that is printed around them.

A line is left out only if it is plainly no row. One that may be a row and doesn't fit is an error.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import inf

from msgspec import Struct

from dispatcher_gui.model.notes import note
from dispatcher_gui.steps.reports.group_headings import GroupHeadings
from dispatcher_gui.steps.reports.headers import ReportHeader
from dispatcher_gui.steps.reports.layouts import ReportLayout
from dispatcher_gui.steps.reports.lines import LineError, ReportLine
from dispatcher_gui.steps.reports.row_shapes import RowShape
from dispatcher_gui.steps.reports.wrapped_lines import Wrapped, WrappedLines

_MOST_LISTED = 3
_SKIP_IT = "put some of its words in `skip` if it is not a row."


class ReportRow(Struct):
    """A line that is a row of the table, or a total."""

    line: ReportLine
    cells: list[str]
    is_total: bool = False
    is_apart: bool = False
    """An empty line, a rule or a heading is above it."""
    headings: Sequence[str] = ()


class RowFinder:
    """Finds the rows of one report."""

    def __init__(
        self,
        layout: ReportLayout,
        header: ReportHeader | None,
        sample: Sequence[ReportLine],
        headings: GroupHeadings,
        wrapped: Wrapped,
    ) -> None:
        self._header, self._headings, self._never_wraps = header, headings, wrapped == "never"
        self._header_texts = {line.text for line in header.lines} if header else set()
        below = sample[header.end if header else 0 :]
        body = [line for line in below if line.text not in self._header_texts and not line.is_rule]
        self.shape = RowShape(layout, body)
        has_rules = any(line.is_rule for line in sample)
        self._wrapping = WrappedLines(self.shape, body, wrapped, bool(headings.unlabelled), has_rules)
        top = header.start if header else self._first_row(sample)
        self._page_wordings = {line.wording for line in sample[:top]} | _footers(sample)
        self._last: ReportRow | None = None
        """It is held back, since the lines below may be more of it."""
        self._texts: list[ReportLine] = []
        """The lines of text since that row, or since the last interruption."""
        self._unplaced: list[ReportLine] = []
        """Those since that row which are part of none."""
        self._is_interrupted, self._has_header_above = True, False
        self._left_out: list[str] = []
        self._left_out_count = 0

    def _first_row(self, sample: Sequence[ReportLine]) -> int:
        """Where there is no header, the title ends at the first line that is at all like a row."""
        for position, line in enumerate(sample):
            if line.is_rule or line.names_page:
                continue
            if not self.shape.kinds.typed or self.shape.may_be_row(line, may_be_heading=False):
                return position
        return 0

    def rows(self, lines: Iterable[ReportLine]) -> Iterator[ReportRow]:
        for line in lines:
            if line.text in self._header_texts:
                self._interrupt()
                self._has_header_above = True
            elif line.is_rule:
                self._interrupt()
            elif row := self._row_of(line):
                self._require_own_row(row)
                self._place_texts(row)
                row.is_apart = not self._has_header_above and (
                    self._is_interrupted or self._wrapping.is_apart(line)
                )
                self._add_headings(row)
                if self._last:
                    yield self._last
                self._last, self._is_interrupted, self._has_header_above = row, False, False
        self._interrupt()
        self._leave_out(self._unplaced)
        if self._last:
            yield self._last

    def note_left_out(self, name: str) -> None:
        if self._left_out:
            more = self._left_out_count - len(self._left_out)
            listed = "; ".join([*self._left_out, *[f"and {more:,} more"] * (more > 0)])
            note(f"Headings and remarks in {name} are left out of its table: {listed}.")

    def _row_of(self, line: ReportLine) -> ReportRow | None:
        shape, cells = self.shape, self.shape.cells(line)
        is_complete = cells is not None and shape.is_complete(cells)
        if cells and is_complete and shape.kinds.typed:
            if self._header and line.number < self._header.lines[0].number:
                raise LineError(
                    line,
                    "this looks like a row, but is above the header",
                    f"Give `columns`, or {_SKIP_IT}",
                )
            if shape.has_identity(cells) or not line.is_carried_amount:
                return ReportRow(line, cells)
        has_identity = cells is not None and shape.has_identity(cells)
        if (
            not line.is_labelled_total and self._headings.take_labelled(line)
        ) or line.wording in self._page_wordings:
            self._interrupt()
            self._has_header_above = False
        elif (line.is_carried_amount and not has_identity) or (not is_complete and line.is_page_number):
            self._interrupt()
            self._leave_out([line])
        elif line.is_labelled_total and not has_identity and (total := shape.as_total(line)):
            return ReportRow(line, cells if cells and cells[0] else total, is_total=True)
        elif self._last and self._last.is_total and not is_complete and line.is_added_to_total:
            self._interrupt()
            self._leave_out([line])
        elif cells and (is_complete or self._is_partial_row(line, cells)):
            return ReportRow(line, cells)
        elif shape.may_be_row(line, may_be_heading=bool(self._headings.unlabelled)):
            raise LineError(
                line, "this may be a row, but doesn't fit the columns", f"Set `columns`, or {_SKIP_IT}"
            )
        else:
            self._texts.append(line)
        return None

    def _is_partial_row(self, line: ReportLine, cells: Sequence[str]) -> bool:
        starts_group = line.is_apart or self._is_interrupted or (self._last and self._last.is_total)
        if self._headings.unlabelled and starts_group and self.shape.lacks_figures(cells):
            return False
        if self._never_wraps and not starts_group and self.shape.wrapped_cells(line):
            return True
        return self.shape.is_partial_row(cells)

    def _require_own_row(self, row: ReportRow) -> None:
        is_below_row = not (self._texts or self._is_interrupted or row.is_total)
        if is_below_row and self._wrapping.is_within_a_row(row.line, self.shape.is_complete(row.cells)):
            why = "a number, date or code seems to be broken over two lines"
            raise LineError(row.line, why, "Have the report printed with wider columns.")

    def _interrupt(self) -> None:
        """Something has come that no row goes on across."""
        self._place_texts(None)
        self._is_interrupted = True

    def _place_texts(self, following: ReportRow | None) -> None:
        """Gives the lines that are more of a row's text to that row."""
        lines, last, self._texts = self._texts, self._last, []
        if not lines:
            return
        is_open = last is not None and not last.is_total
        step = following.line.step if following and not following.is_total else inf
        shares = self._wrapping.shares(
            lines, is_open and not self._is_interrupted, step, is_open and self._has_header_above
        )
        if shares is None:
            advice = (
                "If it is a row or part of one, set `wrapped`. If it is a heading, set `carry`. To leave "
                "it out, set `skip`."
            )
            raise LineError(lines[0], "this could be a heading, or part of the row above or below it", advice)
        down, up = shares
        for line in lines[:down]:
            assert last
            last.cells = _joined(last.cells, self.shape.wrapped_cells(line) or ())
        for line in reversed(lines[up:]):
            assert following
            following.cells = _joined(self.shape.wrapped_cells(line) or (), following.cells)
        self._unplaced += lines[down:up]

    def _add_headings(self, row: ReportRow) -> None:
        headings, lines, self._unplaced = self._headings, self._unplaced, []
        if row.is_total or not headings.unlabelled:
            self._leave_out(lines)
        elif len(lines) > len(headings.unlabelled):
            advice = "Give the label with `after`, or put words of the other lines in `skip`."
            raise LineError(
                lines[0], "there are several lines above a row, and any of them could be its heading", advice
            )
        else:
            headings.take_unlabelled(lines)
        if row.is_total:
            row.headings = [""] * len(headings.names)
            return
        if None in headings.values:
            name = headings.names[headings.values.index(None)]
            raise LineError(row.line, f'there is no heading for "{name}" above this row', "Correct `carry`.")
        row.headings = [value or "" for value in headings.values]
        headings.fill_down(row.cells)

    def _leave_out(self, lines: Sequence[ReportLine]) -> None:
        for line in lines:
            if len(self._left_out) < _MOST_LISTED:
                self._left_out.append(f'"{line.text[:50]}"')
            self._left_out_count += 1


def _joined(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    return [f"{first} {second}".strip() for first, second in zip(upper, lower, strict=True)]


def _footers(sample: Sequence[ReportLine]) -> set[str]:
    """The wording of the lines that stand apart at the foot of several pages, and nowhere else."""
    wordings = Counter[str]()
    for position, (line, following) in enumerate(pairwise([*sample, None])):
        if line and (following is None or following.page > line.page):
            foot = sample[max(0, position - 2) : position + 1]
            start = max((n for n, each in enumerate(foot) if each.is_apart), default=len(foot))
            wordings.update({each.wording for each in foot[start:] if not each.has_amount})
    everywhere = Counter(line.wording for line in sample)
    return {wording for wording, count in wordings.items() if 1 < count == everywhere[wording]}
