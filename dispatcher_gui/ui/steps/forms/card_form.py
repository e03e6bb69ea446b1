"""A form that is narrow enough for a card, and shows the keys of only one of several ways to do a thing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.forms import Section
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import EditorFor, FieldEditor
from dispatcher_gui.ui.forms.form import SettingsForm, editor_for
from dispatcher_gui.ui.steps.forms.names import SampleEditor
from dispatcher_gui.ui.widgets.basic import ComboBox
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order

_REQUIRED = "this is required."


@dataclass(frozen=True)
class Way:
    """One of the ways to do a thing, with the keys that only some ways have."""

    title: str
    keys: Sequence[str]
    """They are shown in this order, before the others."""
    rare: Sequence[str] = ()
    sets: Mapping[str, Any] = field(default_factory=dict)
    """What choosing it sets, in keys that have no field."""

    @property
    def all_keys(self) -> list[str]:
        return [*self.sets, *self.keys, *self.rare]


@dataclass(frozen=True)
class FormLayout:
    """How a settings model's form differs from the one that the model alone would give."""

    ways: Sequence[Way] = ()
    editors: Mapping[str, EditorFor] = field(default_factory=dict)
    words: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The title and help of keys whose own are written for the profile's file."""
    first: Sequence[str] = ()
    """Keys that come before those of the way."""

    def fields_of(self, model: Any) -> list[FormField]:
        def reworded(each: FormField) -> FormField:
            title, help = self.words.get(each.key, (each.title, each.help))
            return replace(each, title=title, help=help)

        return [*map(reworded, fields_of(model))]


class CardForm(QWidget):
    """The form of a step, or of one entry of a step's list."""

    edited = Signal()

    def __init__(self, model: Any, layout: FormLayout, context: WindowContext) -> None:
        super().__init__()
        self._layout, self._context = layout, context
        self._fields = {each.key: each for each in layout.fields_of(model)}
        self._idle_keys = model.idle_keys if issubclass(model, Section) else Section.idle_keys
        self._form: SettingsForm | None = None
        self.way = ComboBox("How", [(way.title, way) for way in layout.ways])
        self.way.activated.connect(self._change_way)
        self._column = column(*[self.way] * bool(layout.ways), gap=10)
        self.setLayout(self._column)
        self._shown_way: Way | None = None

    @property
    def form(self) -> SettingsForm:
        assert self._form, "it is made by load"
        return self._form

    @property
    def data(self) -> dict[str, Any]:
        return self.form.data

    def load(self, data: Mapping[str, Any]) -> None:
        ways = [way for way in (self._shown_way, *self._layout.ways) if way]
        # Of the ways that have the most of the keys that are set, the one that is shown stays.
        self._show(max(ways, key=lambda way: sum(map(data.__contains__, way.all_keys)), default=None), data)

    def put(self, values: Mapping[str, Any]) -> None:
        """Sets keys as if the user had entered them."""
        self.load({**self.data, **values})
        self.edited.emit()

    def show_problems(self, problems: Iterable[Problem]) -> list[Problem]:
        """A model that misses all its ways lists their keys, so that is shown at the chosen way's first field."""
        way = self._shown_way
        if way and way.keys and not any(key in self.data for key in way.all_keys):
            problems = [each if each.where else Problem((way.keys[0],), _REQUIRED) for each in problems]
        return self.form.show_problems(problems)

    def _change_way(self) -> None:
        if (way := self.way.value) is not self._shown_way:
            dropped = {key for other in self._layout.ways for key in other.all_keys} - {*way.all_keys}
            self._show(way, {key: value for key, value in self.data.items() if key not in dropped} | way.sets)
            self.edited.emit()

    def _show(self, way: Way | None, data: Mapping[str, Any]) -> None:
        if self._form is None or way is not self._shown_way:
            if self._form:
                delete_widget(self._form)
            self._shown_way = way
            self.way.choose(way)
            fields = self._fields_of(way, data)
            self._form = SettingsForm(
                fields,
                self._context,
                idle_keys=self._idle_keys,
                make_editor=self._editor_for,
                titles_above=True,
            )
            self._form.edited.connect(self.edited)
            self._column.addWidget(self._form)
            fix_tab_order(self)
        self._form.load(data)
        for editor in self._form.findChildren(SampleEditor):
            editor.follow_sample()  # Before they are shown, so that the card has its full height at once.

    def _fields_of(self, way: Way | None, data: Mapping[str, Any]) -> list[FormField]:
        """A key of another way is shown if the file sets it, so that the clash can be mended."""
        if way is None:
            return [*self._fields.values()]
        hidden = {key for other in self._layout.ways for key in other.all_keys if key not in data}
        keys = dict.fromkeys([*self._layout.first, *way.keys, *self._fields])
        fields = [
            self._fields[key] for key in keys if key not in {*way.sets, *hidden} - {*way.keys, *way.rare}
        ]
        return [
            replace(each, shape=replace(each.shape, rare=each.key in way.rare))
            if each.key in way.all_keys
            else each
            for each in fields
        ]

    def _editor_for(self, field: FormField, context: WindowContext) -> FieldEditor:
        return self._layout.editors.get(field.key, editor_for)(field, context)


def form_around(editor: QWidget) -> CardForm | None:
    """The nearest form that holds an editor, once the editor has been placed."""
    ancestor = editor.parentWidget()
    while ancestor is not None and not isinstance(ancestor, CardForm):
        ancestor = ancestor.parentWidget()
    return ancestor
