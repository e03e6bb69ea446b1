"""Finds the lines of a report that name its columns."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from dispatcher_gui.formats.structure.cells import VALUES, is_period, kind_of
from dispatcher_gui.formats.structure.vocabulary import count_column_names
from dispatcher_gui.steps.reports.lines import APART, INTERLEAVED, WIDE_GAP, LineError, ReportLine, TextSpan

_SEARCHED = 80
"""Lines in which the header may stand."""
JUDGED = 140
"""Lines by which it is judged."""


class ReportHeader(Struct, frozen=True):
    """The lines that name a report's columns."""

    start: int
    """The position of the first among the report's lines."""
    lines: Sequence[ReportLine]
    rule: Sequence[TextSpan] = ()
    """The dashes below it, if each column has its own."""

    @property
    def end(self) -> int:
        return self.start + len(self.lines)

    @property
    def words(self) -> list[TextSpan]:
        return [word for line in self.lines for word in line.words]


def find_report_header(lines: Sequence[ReportLine]) -> ReportHeader | None:
    """It is the line of words that most of the later lines are lined up with."""
    scores = {n: _score(lines, n) for n, line in enumerate(lines[:_SEARCHED]) if _may_be_header(line)}
    best = max(scores, key=scores.__getitem__, default=None)
    if best is None or scores[best] <= 0:
        return None
    start, end, main = best, best + 1, lines[best]
    has_values = any(map(has_value, lines[end : end + 5]))
    while start > max(0, best - 2) and _are_one_header(main, lines[start - 1], lines[start].step):
        start -= 1
    for line in lines[end : end + 2]:
        if not _are_one_header(main, line, line.step):
            break
        is_ruled = any(each.is_rule for each in lines[end + 1 : best + 4])
        if not (is_ruled or line.step < INTERLEAVED or (has_values and _is_above_values(line, lines))):
            break
        end += 1
    rule = lines[end].words if end < len(lines) and lines[end].is_rule else ()
    header = ReportHeader(start, lines[start:end])
    is_by_column = len(rule) > 1 and all(
        sum(w.overlap(dashes) > 0 for dashes in rule) == 1 for w in header.words
    )
    return ReportHeader(start, header.lines, rule if is_by_column else ())


def in_line_with(header: ReportHeader, lines: Iterable[ReportLine]) -> Iterator[ReportLine]:
    """Moves each page's lines by as much as its header is moved, as it is in a PDF with mirrored margins."""
    originals, shift = {line.text: line for line in header.lines}, 0.0
    for line in lines:
        if first := originals.get(line.text):
            shifts = [one.left - other.left for one, other in zip(first.words, line.words, strict=True)]
            if max(shifts) - min(shifts) > 0.9:
                raise LineError(
                    line,
                    "the columns are not in the same places as on the first page",
                    "Split the file first.",
                )
            shift = shifts[0] if abs(shifts[0]) > 0.2 else 0.0
        yield line.moved(shift) if shift else line


def has_value(line: ReportLine) -> bool:
    return any(kind_of(phrase.text) in VALUES for phrase in line.phrases)


def _is_only_names(line: ReportLine) -> bool:
    return not line.is_rule and all(
        (kind_of(phrase.text) not in VALUES or is_period(phrase.text) or _is_age(phrase.text))
        for phrase in line.phrases
    )


def _is_age(text: str) -> bool:
    """Such as 31-60 or 90+, which head the columns of an aged debt report."""
    first, _, last = text.replace(" ", "").rstrip("+").partition("-")
    return (
        first.isdecimal() and len(first) < 4 and (text.endswith("+") or (last.isdecimal() and len(last) < 4))
    )


def _may_be_header(line: ReportLine) -> bool:
    return len(line.words) > 1 and _is_only_names(line) and (len(line.phrases) > 1 or _has_known_names(line))


def _has_known_names(line: ReportLine) -> bool:
    return count_column_names([word.text for word in line.words]) * 2 > len(line.words)


def _score(lines: Sequence[ReportLine], position: int) -> float:
    header, score = lines[position], 0.0
    for line in lines[position + 1 : JUDGED]:
        if len(line.words) > 1 and not line.is_rule and line.wording != header.wording:
            above = [name for name in header.words if any(name.overlap(word) > 0 for word in line.words)]
            flush = [name for name in header.words if any(_is_flush(name, word) for word in line.phrases)]
            score += min(len(above), len(line.phrases) + 1) + len(flush)
    is_ruled = any(line.is_rule for line in lines[position + 1 : position + 2])
    names = count_column_names([phrase.text for phrase in header.phrases])
    is_title = any(":" in word.text or word.text.lower() == "page" for word in header.words)
    return (score + is_ruled) * (1 + 0.2 * is_ruled + 0.2 * min(names, 3)) * (0.3 if is_title else 1)


def _is_flush(one: TextSpan, other: TextSpan) -> bool:
    return abs(one.left - other.left) < 0.5 or abs(one.right - other.right) < 0.5


def _are_one_header(main: ReportLine, line: ReportLine, step: float) -> bool:
    """Whether it is another line of the header, as "Unit" above "price" is, and not a title or a heading."""
    if step >= APART or not _is_only_names(line) or ":" in line.text or line.text == main.text:
        return False
    if step < INTERLEAVED:
        return True
    if len(line.phrases) == 1 and line.words[0].left < main.phrases[0].right:
        return False
    for phrase in line.phrases:
        below = [name for name in main.phrases if name.overlap(phrase) > 0]
        is_centred = below and abs(below[0].left + below[0].right - phrase.left - phrase.right) < WIDE_GAP
        if len(below) > 1 or (below and not (is_centred or _is_flush(below[0], phrase))):
            return False
        if not below and len(line.phrases) == 1:
            return False
    return True


def _is_above_values(line: ReportLine, lines: Sequence[ReportLine]) -> bool:
    following = lines[lines.index(line) + 1 :][:5]
    values = [phrase for each in following for phrase in each.phrases if kind_of(phrase.text) in VALUES]
    return any(value.overlap(phrase) > 0 for value in values for phrase in line.phrases)
