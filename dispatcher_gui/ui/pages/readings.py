"""Keeps a sample's values and parts up to date with the rules that find them."""

import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError
from PySide6.QtCore import QObject, Signal

from dispatcher_gui.app.window.pages.field_rules import Rule
from dispatcher_gui.app.window.pages.page_values import PageValues, PartStarts, part_starts, values_on_pages
from dispatcher_gui.app.window.pages.sample_reader import PagedSample, SampleReader
from dispatcher_gui.steps.fields.settings import FieldRule
from dispatcher_gui.steps.split.settings import SplitSettings
from dispatcher_gui.ui.widgets import background


class _Progress:
    """Shared with the thread that reads: how far it is, and whether to go on."""

    def __init__(self) -> None:
        self.pages, self.stopped = 0, threading.Event()

    def goes_on(self, pages: int) -> bool:
        self.pages = pages
        return not self.stopped.is_set()


class PageReadings(QObject):
    """What the rules find on every page of a sample. They are read in the background, and again after a change."""

    changed = Signal()

    def __init__(self, parent: QObject, reader: SampleReader) -> None:
        super().__init__(parent)
        self._reader, self._progress = reader, _Progress()
        self._sample: PagedSample | None = None
        self._rules: dict[int, FieldRule] = {}
        """The valid ones by position, under names that a renaming doesn't change."""
        self._split: tuple[SplitSettings, int | None] | None = None
        self.values: dict[int, PageValues] = {}
        """By the rule's position."""
        self.parts: PartStarts | None = None
        self.problem = self.split_problem = ""
        self._read_soon = background.debounced(self, 150, self._read)

    @property
    def pages_read(self) -> int | None:
        """None unless it is reading."""
        return self._progress.pages if background.is_busy(self, "values") else None

    def follow(
        self, sample: PagedSample | None, rules: Sequence[Rule], split: Mapping[str, Any] | None
    ) -> None:
        valid, wanted_split = _valid_rules(rules), _valid_split(split, rules)
        is_same_reading = (sample, valid) == (self._sample, self._rules)
        if is_same_reading and wanted_split == self._split:
            return
        self._sample, self._rules, self._split = sample, valid, wanted_split
        self.parts, self.split_problem = None, ""
        background.ignore_results(self, "parts")
        if not is_same_reading:
            self.cancel()
            self.values, self.problem = {}, ""
        self._read_soon()

    def cancel(self) -> None:
        self._progress.stopped.set()
        background.ignore_results(self, "values")

    def _read(self) -> None:
        if self._sample is None or background.is_busy(self, "values"):
            return
        if self.values or not self._rules:
            self._find_parts()
            return
        self._progress, rules = _Progress(), [*self._rules.values()]
        work = partial(values_on_pages, self._reader, self._sample, rules, self._progress.goes_on)
        background.run(self, work, self._on_values, self._on_failure, "values")
        self.changed.emit()

    def _on_values(self, values: Sequence[PageValues]) -> None:
        self.values = dict(zip(self._rules, values, strict=True))
        self.changed.emit()
        self._find_parts()

    def _on_failure(self, reason: str) -> None:
        self.problem = reason
        self.changed.emit()

    def _find_parts(self) -> None:
        def found(parts: PartStarts | None, problem: str = "") -> None:
            self.parts, self.split_problem = parts, problem
            self.changed.emit()

        if self._sample and self._split:
            settings, position = self._split
            field = self.values[position].field if position in self.values else None
            work = partial(
                self._reader.of_pages, part_starts, self._sample, self._sample.name, settings, field
            )
            background.run(self, work, found, partial(found, None), "parts")


def _valid_rules(rules: Sequence[Rule]) -> dict[int, FieldRule]:
    valid = {}
    for position, rule in enumerate(rules):
        with suppress(ValidationError):  # It is being typed, and its form says what is wrong.
            valid[position] = FieldRule.model_validate({**rule, "name": f"field{position}", "required": True})
    return valid


def _valid_split(
    split: Mapping[str, Any] | None, rules: Sequence[Rule]
) -> tuple[SplitSettings, int | None] | None:
    """With the position of the rule that it splits by."""
    try:
        settings = SplitSettings.model_validate(split)
    except ValidationError:
        return None
    names = [str(rule.get("name", "")).lower() for rule in rules]
    return settings, names.index(
        settings.by.lower()
    ) if settings.by and settings.by.lower() in names else None
