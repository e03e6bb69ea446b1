"""A report's first lines, and the cuts on a ruler over them that make a table's columns."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, islice, pairwise
from math import ceil, floor
from typing import Any

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.steps.reports.headers import find_report_header
from dispatcher_gui.steps.reports.lines import APART, ReportLine, TextSpan, report_lines
from dispatcher_gui.steps.reports.table_file import found_columns

Cuts = dict[int, str]
"""For each character at which a column starts, counted from 0, its name. A stretch with no name is left out."""
_MOST_LINES = 120
_ROOM_TO_GROW = 3
LAST_CHARACTER = 1000
"""Where the last column ends, so that a later file's longer lines lose nothing."""


@dataclass(frozen=True)
class ReportTop:
    """The start of a report, measured in characters as the step `table` measures it."""

    lines: Sequence[Sequence[TextSpan]]
    headings: Sequence[TextSpan]
    """The words that seem to name its columns."""
    found: Cuts
    """The columns that the step finds by itself. There may be none."""

    @property
    def width(self) -> int:
        return min(ceil(max((line[-1].right for line in self.lines if line), default=0)), LAST_CHARACTER - 20)

    def heading_between(self, start: int, end: int) -> str:
        return " ".join(word.text for word in self.headings if start <= (word.left + word.right) / 2 < end)


def report_top(file: File, rules: Rules) -> ReportTop:
    lines = [*islice(report_lines(file, rules), _MOST_LINES)]
    header, shown = find_report_header(lines), list[Sequence[TextSpan]]()
    for line in lines:
        shown += [(), line.words] if shown and line.step >= APART else [line.words]
    found: Cuts = {}
    with suppress(DispatcherError):  # The step says why, beside the ruler.
        found = _cuts_between(found_columns(file, rules), lines[header.end :] if header else lines)
    return ReportTop(shown, header.words if header else (), found)


def _cuts_between(columns: Sequence[TextSpan], lines: Sequence[ReportLine]) -> Cuts:
    """A gap goes to the column before it, but for some room if the next is aligned at its right."""
    cuts = {0: columns[0].text} if columns else {}
    for before, column in pairwise(columns):
        lefts = [
            each.left for line in lines for each in line.phrases if column.left <= each.left < column.right
        ]
        is_left_aligned = 2 * sum(left - column.left < 0.5 for left in lefts) > len(lefts)
        room = 0 if is_left_aligned else min((column.left - before.right) / 2, _ROOM_TO_GROW)
        cuts[floor(column.left - room + 0.1)] = column.text
    return cuts


def cuts_of(columns: Sequence[Mapping[str, Any]]) -> Cuts:
    """From the step's `columns`. One that is unfinished is passed over."""
    whole = [each for each in columns if type(each.get("start")) is type(each.get("width")) is int]
    ends = {each["start"] - 1 + each["width"]: "" for each in whole}
    cuts = {0: "", **ends, **{each["start"] - 1: str(each.get("name", "")) for each in whole}}
    return {start: name for start, name in sorted(cuts.items()) if 0 <= start < LAST_CHARACTER}


def stretches(cuts: Cuts) -> list[tuple[int, int]]:
    return [*pairwise([*sorted(cuts), LAST_CHARACTER])]


def columns_of(cuts: Cuts) -> list[dict[str, Any]]:
    return [
        {"name": name, "start": start + 1, "width": end - start}
        for start, end in stretches(cuts)
        if (name := cuts[start].strip())
    ]


def with_cut(cuts: Cuts, at: int, top: ReportTop) -> Cuts:
    """Both halves are named by their headings, unless the column had a name of the user's own."""
    cuts = cuts or {0: top.heading_between(0, LAST_CHARACTER) or "Column 1"}
    start, end = next(each for each in stretches(cuts) if each[0] <= at < each[1])
    unused = next(name for n in count(1) if (name := f"Column {n}") not in cuts.values())
    left, right = top.heading_between(start, at), top.heading_between(at, end)
    if cuts[start] != top.heading_between(start, end) or not cuts[start]:
        return cuts | {at: right if right and right not in cuts.values() else unused}
    return cuts | {start: left or unused, at: right or unused}


def without_cut(cuts: Cuts, at: int) -> Cuts:
    start = max(each for each in cuts if each < at)
    kept = {each: name for each, name in cuts.items() if each != at}
    names = [name for name in (cuts[start], cuts[at]) if name]
    return kept | {start: " ".join([name for name in names if not name.startswith("Column ")] or names[:1])}
