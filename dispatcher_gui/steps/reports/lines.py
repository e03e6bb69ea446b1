"""The lines of a text report or a PDF, with the place of each word, measured in characters."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import median
from typing import Any, Literal, NamedTuple

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.aligned_text import is_narrow, width_of
from dispatcher_gui.formats.structure.vocabulary import is_carried_amount, may_mention_total, total_subject
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Rules

LineSource = Literal["text", "fixed pitch", "typeset"]
"""A text file, or a PDF whose letters all have one width, or any other PDF."""
WIDE_GAP = 1.5
"""Words that are this far apart are not one phrase."""
APART = 2
"""Lines that are this far apart have an empty one between them."""
INTERLEAVED = 0.7
"""Lines this close are of one row, whose cells are centred on different numbers of lines."""
_WORDS = re.compile(r"[^\s|│┃║]+")
"""A bar is a line between columns."""
_is_rule = re.compile(r"(?=.*?([-=_*~.─━═])\1\1)[-=_*~.+: \u2500-\u257f]+").fullmatch
_names_page = re.compile(
    r"(?i)\b(?:page|seite|p[aá]gina|blad)(?: no\.?)?:? ?\d|^[-– ]*\d+(?: ?(?:/|of) ?\d+)?[-– ]*$|^\W*continued\b"
).search
_is_added_to_total = re.compile(
    r"(?i)(?:vat|gst|(?:sales )?tax|mwst|ust|tva|iva|btw|discount|shipping|freight|amount due)\b[\W\d]*$"
).match
_has_amount = re.compile(r"(?<![\d.,/-])\d[\d.,' ]*[.,]\d\d(?![.,/-]?\d)").search


class TextSpan(NamedTuple):
    """A word or a phrase, and where it stands."""

    left: float
    right: float
    text: str = ""

    def overlap(self, other: "TextSpan") -> float:
        return min(self.right, other.right) - max(self.left, other.left)


class ReportLine:
    """A line that isn't empty."""

    def __init__(
        self, words: Sequence[TextSpan], page: int, number: int, step: float, source: LineSource = "text"
    ) -> None:
        self.words, self.page, self.number = words, page, number
        self.step = step
        """How far below the line before it, in lines. It is infinite at the top of a page."""
        self.source = source
        self.text = " ".join([word.text for word in words])

    @cached_property
    def phrases(self) -> list[TextSpan]:
        return phrases_of(self.words)

    @property
    def is_rule(self) -> bool:
        return bool(_is_rule(self.text))

    @property
    def is_apart(self) -> bool:
        """Whether an empty line, or the top of a page, is above it."""
        return self.step >= APART

    @property
    def has_amount(self) -> bool:
        return bool(_has_amount(self.text))

    @property
    def names_page(self) -> bool:
        return bool(_names_page(self.text))

    @property
    def is_page_number(self) -> bool:
        return self.is_apart and self.names_page and not self.has_amount

    @property
    def is_labelled_total(self) -> bool:
        return may_mention_total(self.text) and any(
            total_subject(each.text) is not None for each in self.phrases
        )

    @property
    def is_added_to_total(self) -> bool:
        """Whether it is what an invoice has between its subtotal and its total."""
        return bool(_is_added_to_total(self.text))

    @property
    def is_carried_amount(self) -> bool:
        return any(is_carried_amount(phrase.text) for phrase in self.phrases)

    @property
    def wording(self) -> str:
        """The same for headings and footers that differ only in their page number or date."""
        return re.sub(r"\d+", "0", self.text)

    def moved(self, by: float) -> "ReportLine":
        words = [TextSpan(left + by, right + by, text) for left, right, text in self.words]
        return ReportLine(words, self.page, self.number, self.step, self.source)


class LineError(DispatcherError):
    """A line of a report can't be placed for certain. The message goes after the file's name."""

    def __init__(self, line: ReportLine, why: str, advice: str) -> None:
        super().__init__(f'page {line.page}, line {line.number}: {why}: "{line.text[:120]}". {advice}')


def phrases_of(words: Sequence[TextSpan]) -> list[TextSpan]:
    phrases: list[TextSpan] = []
    for word in words:
        if phrases and word.left - phrases[-1].right < WIDE_GAP:
            phrases[-1] = TextSpan(phrases[-1].left, word.right, f"{phrases[-1].text} {word.text}")
        else:
            phrases.append(word)
    return phrases


def report_lines(file: File, rules: Rules) -> Iterator[ReportLine]:
    match registry.type_of(file):
        case "pdf":
            return _lines_of_pdf(file)
        case "asc" | "":
            return _lines_of_text(file, rules)
    raise DispatcherError(f"{file.name} is not a text report or a PDF, so the step `table` can't read it.")


def _lines_of_text(file: File, rules: Rules) -> Iterator[ReportLine]:
    from dispatcher_gui.formats.text.print_files import printed_lines

    page, step = 1, float("inf")
    for number, line in enumerate(printed_lines(file, rules, indent=" ")(), 1):
        for position, text in enumerate(line.split("\f")):
            if position:
                page, step = page + 1, float("inf")
            if words := _words_in(text.expandtabs()):
                yield ReportLine(words, page, number, step)
                step = 0
        step += 1


def _words_in(text: str) -> list[TextSpan]:
    if is_narrow(text):
        return [TextSpan(found.start(), found.end(), found[0]) for found in _WORDS.finditer(text)]
    return [
        TextSpan(width_of(text[: f.start()]), width_of(text[: f.end()]), f[0]) for f in _WORDS.finditer(text)
    ]


def _lines_of_pdf(file: File) -> Iterator[ReportLine]:
    """The first page with words gives the margin and the width of a character for all of them."""
    from dispatcher_gui.formats.pdf.text_reader import lines_of_pages

    margin = pitch = 0.0
    number, is_typeset = 0, False
    for page, lines in enumerate(lines_of_pages(file), 1):
        if lines and not pitch:
            words = [word for line in lines for word in line]
            widths = [(word.right - word.left) / max(1, width_of(word.text)) for word in words]
            margin, pitch = min(word.left for word in words), max(1.0, median(widths))
            is_typeset = sum(abs(width / pitch - 1) < 0.02 for width in widths) < 0.9 * len(widths)
        above: Any = None
        for line in lines:
            number += 1
            step = (above.baseline - line[0].baseline) / max(1.0, line[0].height) if above else float("inf")
            spans = [TextSpan((w.left - margin) / pitch, (w.right - margin) / pitch, w.text) for w in line]
            if spans := [span for span in spans if _WORDS.search(span.text)]:
                # Rows of a typeset table are padded, so more room between them is not yet an empty line.
                yield ReportLine(
                    spans,
                    page,
                    number,
                    step * (0.8 if is_typeset else 1.1),
                    "typeset" if is_typeset else "fixed pitch",
                )
                above = line[0]
