"""Editors that offer the sample's columns and fields, so that nobody has to type their names."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit

from dispatcher_gui.app.window.samples.results import SampleFields
from dispatcher_gui.app.window.step_summaries import as_list
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.steps.ocr.languages import installed_languages
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import FieldEditor
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, named
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, row

_MOST_BOXES, _LONGEST_LABEL = 40, 22
_LANGUAGES = {
    "eng": "English",
    "deu": "German",
    "fra": "French",
    "spa": "Spanish",
    "ita": "Italian",
    "nld": "Dutch",
    "por": "Portuguese",
    "pol": "Polish",
}


class SampleEditor(FieldEditor):
    """The base of the editors that offer what the sample has where it reaches their step."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.sample = SampleFields()
        context.sample.changed.connect(self.follow_sample)

    @property
    def columns(self) -> list[str]:
        return [each.name for each in self.sample.columns]

    @property
    def fields(self) -> list[str]:
        """As the steps name them, such as "customer.Region"."""
        return [".".join(each.path) for each in self.sample.fields if each.path[0] != "row"]

    def showEvent(self, event: QShowEvent) -> None:
        self.follow_sample()

    def follow_sample(self) -> None:
        session = self.context.sample
        sample = session.fields_for(self)
        if sample != self.sample and (sample.file_name or not session.is_busy):
            self.sample = sample
            self.offer()

    def offer(self) -> None:
        """Called when `sample` has changed."""
        raise NotImplementedError


class NameBox(ComboBox):
    """A drop-down of names. While it has none to offer, a name is typed."""

    def __init__(self, name: str, prompt: str) -> None:
        super().__init__(name, min_characters=6)
        self.setPlaceholderText(prompt)
        self._prompt, self._names = prompt, ["none offered yet"]
        self.offer([])

    @property
    def name(self) -> str:
        return self.currentText().strip() if self.isEditable() else self.value or ""

    def offer(self, names: Sequence[str]) -> None:
        if [*names] != self._names:
            before, self._names = self.name, [*names]
            self.setEditable(not names)
            if line := self.lineEdit():
                line.setPlaceholderText(self._prompt)
                line.textEdited.connect(lambda: self.activated.emit(-1))
                self.setInsertPolicy(ComboBox.InsertPolicy.NoInsert)
            self.set_name(before)

    def set_name(self, name: str) -> None:
        """One that isn't offered is still shown, since other files may have it."""
        offered = find_name(name, self._names)
        self.set_choices([(each, each) for each in [*self._names, *[name] * bool(name and not offered)]])
        self.setCurrentIndex(self.values.index(offered or name) if name else -1)


class NameEditor(SampleEditor):
    """An editor of the name of one field or column."""

    def __init__(
        self, field: FormField, context: WindowContext, columns: bool = True, fields: bool = True
    ) -> None:
        super().__init__(field, context)
        self._offers_columns, self._offers_fields = columns, fields
        self.box = NameBox(field.title, "Choose…")
        self.box.activated.connect(lambda: self.edited.emit())
        self.set_input(self.box)

    def offer(self) -> None:
        self.box.offer([*self.fields * self._offers_fields, *self.columns * self._offers_columns])

    def set(self, value: Any) -> None:
        self.box.set_name(str(next(iter(as_list(value)), "")))

    def get(self) -> Any:
        return self.box.name or None


class TicksEditor(SampleEditor):
    """An editor of a list of columns, with a check box for each. Without a sample, their names are typed."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.boxes: dict[str, QCheckBox] = {}
        self._ticked: list[str] = []
        self._grid = QGridLayout()
        self._grid.setVerticalSpacing(5)
        self.line = QLineEdit(placeholderText="Type a name, and press Enter")
        self.line.editingFinished.connect(self._add_typed)
        self.set_input(self.line, column(self._grid, self.line, gap=5))

    @property
    def offered(self) -> list[str]:
        return self.columns

    def label_of(self, name: str) -> str:
        return name

    def offer(self) -> None:
        offered = self.offered[:_MOST_BOXES]
        names = [*offered, *(name for name in self._ticked if not find_name(name, offered))]
        if names != [*self.boxes]:
            for box in self.boxes.values():
                delete_widget(box)
            self.boxes = {name: self._box_for(name) for name in names}
            across = 3 if all(len(self.label_of(name)) <= 12 for name in names) else 2
            for number, box in enumerate(self.boxes.values()):
                self._grid.addWidget(box, *divmod(number, across), Qt.AlignmentFlag.AlignLeft)
            for position in range(3):
                self._grid.setColumnStretch(position, position < across)
        ticked = {find_name(name, names) for name in self._ticked}
        for name, box in self.boxes.items():
            box.setChecked(name in ticked)
        self.line.setVisible(not 0 < len(self.offered) <= _MOST_BOXES)

    def _box_for(self, name: str) -> QCheckBox:
        text = self.label_of(name)
        text = text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"
        box = named(QCheckBox(text.replace("&", "&&")), f"{self.field.title}: {self.label_of(name)}")
        box.clicked.connect(lambda is_ticked: self._tick(name, is_ticked))
        return box

    def _tick(self, name: str, is_ticked: bool) -> None:
        others = [each for each in self._ticked if find_name(each, self.boxes) != name]
        self._ticked = [*others, *[name] * is_ticked]
        self.edited.emit()

    def _add_typed(self) -> None:
        if name := self.line.text().strip():
            self.line.clear()
            self._tick(find_name(name, self.boxes) or name, True)
            self.offer()

    def set(self, value: Any) -> None:
        self._ticked = [*map(str, as_list(self.field.default if value is None else value))]
        self.offer()

    def get(self) -> Any:
        return self._ticked or None


class LanguagesEditor(TicksEditor):
    """An editor of the languages of scans, with a check box for each that is installed."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._installed: list[str] = []
        background.run(self, partial(installed_languages, context.home), self._on_found)

    def _on_found(self, languages: list[str]) -> None:
        self._installed = languages
        self.offer()

    @property
    def offered(self) -> list[str]:
        return self._installed

    def label_of(self, name: str) -> str:
        return _LANGUAGES.get(name, name)


class RepeatsEditor(FieldEditor):
    """An editor of which rows count as repeats: none, whole rows, or those with the same value in some columns."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        choices: list[tuple[str, Any]] = [
            ("Keep them", None),
            ("Drop rows that are just the same", True),
            ("Keep one row for each…", []),
        ]
        self.combo, self.ticks = ComboBox(field.title, choices), TicksEditor(field, context)
        self.combo.activated.connect(self._on_choice)
        self.ticks.edited.connect(self.edited)
        self.set_input(self.combo, column(row(self.combo), self.ticks))

    def _on_choice(self) -> None:
        self.ticks.setVisible(self.combo.value == [])
        self.edited.emit()

    def set(self, value: Any) -> None:
        is_list = bool(value) and value is not True
        self.combo.choose([] if is_list else value or None)
        self.ticks.set(value if is_list else [])
        self.ticks.setVisible(is_list)

    def get(self) -> Any:
        return self.ticks.get() if self.combo.value == [] else self.combo.value
