"""Reads each of the step's values from one page."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from dispatcher_gui.formats.pages.page_view import Area, PageView
from dispatcher_gui.formats.pages.words import in_lines
from dispatcher_gui.model.patterns import TextPattern
from dispatcher_gui.steps.fields.labels import Label, Sighting, joined, sightings
from dispatcher_gui.steps.fields.settings import FieldRule
from dispatcher_gui.steps.fields.values import CutNumber, DoubtfulText

POINTS_PER_MM = 72 / 25.4
_NUMBERS = re.compile(r"\d+(?:[.,]\d+)*").finditer


class PageReader:
    """Called with a page, it gives for each rule all that the rule finds there."""

    def __init__(self, rules: Sequence[FieldRule]) -> None:
        self._rules = rules
        self._labels = {rule.after: Label(rule.after) for rule in rules if rule.after}
        self._patterns = {rule.pattern: TextPattern(rule.pattern) for rule in rules if rule.pattern}

    def __call__(self, page: PageView) -> list[list[Sighting]]:
        labels = [*self._labels.values()]
        found = [
            sightings(self._labels[rule.after], page, labels)
            if rule.after
            else [Sighting(_closed_up(text)) for text in self._texts(rule, page)]
            for rule in self._rules
        ]
        return [
            values if rule.barcode else [_with_doubts(value, page) for value in values]
            for rule, values in zip(self._rules, found, strict=True)
        ]

    def _texts(self, rule: FieldRule, page: PageView) -> list[str]:
        area = Area(*(side * POINTS_PER_MM for side in rule.area)) if rule.area else None
        pattern = self._patterns.get(rule.pattern)
        if rule.barcode:
            codes = page.barcodes(area)
            return [text for code in codes for text in pattern.values_in(code)] if pattern else codes
        if pattern:
            # People write one space in a pattern where a page has a gap.
            closed_up = (" ".join(line.split()) for line in page.text.split("\n"))
            return pattern.values_in(page.text) + pattern.values_in("\n".join(closed_up))
        if area:
            lines = in_lines(page.words_in(area))
            return [" ".join(map(joined, lines))] if lines else []
        return _on_line(rule, page) if rule.line else []


def _closed_up(text: str) -> str:
    return text if isinstance(text, CutNumber) else " ".join(text.split())


def _with_doubts(value: Sighting, page: PageView) -> Sighting:
    if value.alternative:
        value = replace(value, alternative=_with_doubts(value.alternative, page))
    return replace(value, text=DoubtfulText(value.text)) if page.is_in_doubt(value.text) else value


def _on_line(rule: FieldRule, page: PageView) -> list[str]:
    assert rule.line
    line = "".join(page.text.split("\n", rule.line)[rule.line - 1 : rule.line])
    start = (rule.column or 1) - 1
    end = start + rule.width if rule.width else len(line)
    text = line[start:end].strip()
    cuts_a_word = any(at and len(line[at - 1 : at + 1].strip()) == 2 for at in (start, end))
    if cuts_a_word and not page.has_exact_columns:
        return [""]
    numbers = [found.span() for found in _NUMBERS(line)] if cuts_a_word else []
    sides = ("start", start), ("end", end)
    if edges := frozenset(edge for edge, at in sides if any(first < at < last for first, last in numbers)):
        cut = CutNumber(_closed_up(text))
        cut.edges = edges
        return [cut]
    return [text] if text else []
