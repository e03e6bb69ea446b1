"""The view of a PDF, a scan or a text report, in which pointing sets up the steps `fields` and `split`."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QStackedLayout

from dispatcher_gui.app.window.samples.results import Sample
from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import listed
from dispatcher_gui.ui.pages.picker import PagePicker
from dispatcher_gui.ui.steps.step_list import StepList
from dispatcher_gui.ui.steps.views.base import FileSampleView, SampleView
from dispatcher_gui.ui.widgets.basic import button

_LEAVE_PAGES_ALONE = "fields", "approve", "lookup"


class PagesView(SampleView):
    """The page picker, on the file that reaches the step `fields`. A part of a split file is only shown."""

    def __init__(self, steps: StepList) -> None:
        super().__init__(steps)
        self._picker, self._part = PagePicker(self.context, can_split=True), FileSampleView(steps)
        self._shown: tuple[File, int | None] | None = None
        self._is_writing = False
        self._recognise = button("Recognise the text", self._add_recognition, role="primary")
        self._tabulate = button(
            "Make a table of it", lambda: steps.add({"type": "table"}, self._free_position())
        )
        self._picker.offers.addWidget(self._recognise)
        self._picker.offers.addWidget(self._tabulate)
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self._picker)
        self._stack.addWidget(self._part)
        self._picker.changed.connect(self._write_steps)
        self._picker.browser.turned.connect(self._show_offers)
        steps.changed.connect(self._read_steps)
        self._read_steps()

    def show_sample(self, sample: Sample, file: File) -> None:
        step_type = self.steps.type_at(sample.position)
        is_part_chosen = file != sample.file
        if sample.is_split and step_type != "fields" and (step_type != "split" or is_part_chosen):
            self._stack.setCurrentWidget(self._part)
            self._part.show_sample(sample, file)
            return
        self._stack.setCurrentWidget(self._picker)
        pages = file if is_part_chosen else self._unchanged_file(sample) or file
        tables, positions = self.steps.tables, (self._fields_position(), self._split_position())
        lengths = [tables[n].get("lines_per_page") for n in positions if n is not None]
        lines = next((each for each in lengths if type(each) is int and each > 0), None)
        if self._shown != (pages, lines):
            self._shown = pages, lines
            self._picker.show_file(lambda: pages, lines)

    def _unchanged_file(self, sample: Sample) -> File | None:
        """The file before the steps that only read or split it, so that editing those doesn't reopen it."""
        position = sample.position - (self.steps.type_at(sample.position) == "split")
        while self.steps.type_at(position) in _LEAVE_PAGES_ALONE:
            position -= 1
        earlier = self.context.sample.after(position)
        return earlier.file if earlier else None

    def _fields_position(self) -> int | None:
        """That of the step `fields` that reads the pages in sight."""
        position = self.steps.selected
        position -= self.steps.type_at(position) == "split"
        while self.steps.type_at(position) in ("approve", "lookup"):
            position -= 1
        if self.steps.type_at(position) != "fields":
            position += 1
            while self.steps.type_at(position) in ("ocr", "approve", "lookup"):
                position += 1
        return position if self.steps.type_at(position) == "fields" else None

    def _free_position(self) -> int:
        """Where a new step that reads the pages in sight goes."""
        position = self.steps.selected + (self.steps.type_at(self.steps.selected) != "split")
        return position + (self.steps.type_at(position) == "ocr")

    def _split_position(self) -> int | None:
        fields = self._fields_position()
        position = self._free_position() if fields is None else fields
        while self.steps.type_at(position) in _LEAVE_PAGES_ALONE:
            position += 1
        return position if self.steps.type_at(position) == "split" else None

    def _read_steps(self) -> None:
        if self._is_writing:
            return
        tables, fields, split = self.steps.tables, self._fields_position(), self._split_position()
        rules = [] if fields is None else listed(tables[fields].get("read", []))
        self._picker.set_rules(
            [rule for rule in rules if isinstance(rule, dict)] if isinstance(rules, list) else []
        )
        self._picker.set_split(None if split is None else _without_type(tables[split]))
        self._show_offers()

    def _write_steps(self) -> None:
        steps, picker, self._is_writing = self.steps, self._picker, True
        fields = self._fields_position()
        if fields is not None and picker.rules:
            steps.change(fields, {**steps.tables[fields], "read": picker.rules})
        elif fields is not None:
            steps.remove(fields)
        elif picker.rules:
            steps.add({"type": "fields", "read": picker.rules}, self._free_position())
        fields, split, selected = self._fields_position(), self._split_position(), steps.selected
        if split is not None and picker.split is not None:
            steps.change(split, {"type": "split", **picker.split})
        elif split is not None:
            steps.remove(split)
        elif picker.split is not None:
            position = self._free_position() if fields is None else fields + 1
            steps.add({"type": "split", **picker.split}, position)
            steps.select(min(selected, position - 1))  # The pages stay in sight, with their parts marked.
        self._is_writing = False
        self._read_steps()

    def _show_offers(self) -> None:
        page = self._picker.browser.canvas.page
        is_picture = bool(page and page.pixels and not page.words)
        is_recognised = any(self.steps.type_at(n) == "ocr" for n in range(self.steps.selected + 1))
        self._recognise.setVisible(is_picture and not is_recognised)
        is_unused = not (self._picker.rules or self._picker.split) and self.steps.find("table") is None
        self._tabulate.setVisible(bool(page and page.words) and is_unused)

    def _add_recognition(self) -> None:
        if (position := self.steps.find("ocr")) is not None:
            self.steps.select(position)
            return
        fields = self._fields_position()
        self.steps.add({"type": "ocr"}, self._free_position() if fields is None else fields)


def _without_type(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key != "type"}
