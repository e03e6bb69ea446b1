"""A form for any settings model, with the editor that each of its keys calls for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QAbstractButton, QCheckBox, QComboBox, QGridLayout, QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.forms import Section
from dispatcher_gui.model.validation import Problem, Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.conditions import ConditionEditor, FormulaConditionEditor
from dispatcher_gui.ui.forms.editors import (
    INNER_LABEL_WIDTH,
    LABEL_WIDTH,
    ChoiceEditor,
    EditorFor,
    FieldEditor,
    FlagEditor,
    LineEditor,
    LinesEditor,
)
from dispatcher_gui.ui.forms.field_note import FieldNote
from dispatcher_gui.ui.forms.patterns import PatternEditor
from dispatcher_gui.ui.forms.rows import RowsEditor
from dispatcher_gui.ui.forms.schedule import ScheduleEditor
from dispatcher_gui.ui.forms.secret import ReferencesEditor, SecretEditor
from dispatcher_gui.ui.forms.suggestions import DatabaseEditor, PrinterEditor
from dispatcher_gui.ui.forms.template_file import TemplateFileEditor
from dispatcher_gui.ui.forms.templates import TemplateLineEditor, TemplateLinesEditor
from dispatcher_gui.ui.forms.union_editor import UnionEditor
from dispatcher_gui.ui.widgets.basic import fold_button, label
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, fix_tab_order, framed, row
from dispatcher_gui.ui.widgets.theme import icon

_OFTEN_SOUGHT = {"protect": "a password for the file", "encrypt_for": "PGP encryption"}
"""Rare keys that are named beside "More options", since people look for them."""


def editor_for(field: FormField, context: WindowContext) -> FieldEditor:
    shape = field.shape
    if shape.kind == "either":
        return UnionEditor(field, context, editor_for)
    if shape.kind == "map" or (shape.kind == "list" and not shape.parts[0].fits_a_line):
        return RowsEditor(field, context, editor_for)
    is_long = shape.kind == "list" or shape.widget == "multiline"
    if is_long and (shape.parts[0] if shape.parts else shape).offers == "fields":
        return TemplateLinesEditor(field, context)
    kind = _BY_OFFER.get(shape.offers) or _BY_KIND.get(shape.kind) or _BY_WIDGET.get(shape.widget, LineEditor)
    return kind(field, context)


IdleKeys = Callable[[Mapping[str, Any]], Collection[str]]
"""Given a form's data, it returns the keys that would have no effect."""
_TYPING_PAUSE = 1500
"""Milliseconds after the last key for which a form keeps its layout."""


@dataclass(frozen=True)
class _FormRow:
    """A field's editor, with the note under it, and all the widgets of its row."""

    editor: FieldEditor
    note: FieldNote
    widgets: Sequence[QWidget]


class SettingsForm(QWidget):
    """A form made from fields. It shows those that apply, and nothing in it moves while the user types.

    Keys that the user doesn't touch, and unknown ones, stay as they were written.
    """

    edited = Signal()

    def __init__(
        self,
        fields: Sequence[FormField],
        context: WindowContext,
        label_width: int = LABEL_WIDTH,
        idle_keys: IdleKeys = lambda _: (),
        make_editor: EditorFor = editor_for,
        titles_above: bool = False,
    ) -> None:
        super().__init__()
        self._context, self._label_width = context, 0 if titles_above else label_width
        self._titles_above = titles_above
        self._idle_keys, self._make_editor = idle_keys, make_editor
        self.data: dict[str, Any] = {}
        self.titles = {field.key: field.title for field in fields}
        self._rows: dict[str, _FormRow] = {}
        self._rare = {field.key: field for field in fields if field.shape.rare}
        self._more: QWidget | None = None
        self._keys_with_problems: set[str] = set()
        self._typing = QTimer(self, singleShot=True, interval=_TYPING_PAUSE)
        self._typing.timeout.connect(self._update_layout)
        self._column = column(self._grid([field for field in fields if not field.shape.rare]), gap=0)
        self._more_button = fold_button("More options", self._show_more)
        self._more_button.setIcon(icon("right"))
        self._more_hint = label("", "muted")
        if self._rare:
            self._column.addLayout(row(self._more_button, self._more_hint, None))
        self.setLayout(self._column)

    def _grid(self, fields: Collection[FormField]) -> QWidget:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(12 if self._label_width else 0)
        grid.setVerticalSpacing(0)
        grid.setColumnMinimumWidth(0, self._label_width)
        grid.setColumnStretch(1, 1)
        for number, field in enumerate(fields):
            field = replace(field, help=reworded(field.help, self.titles))
            editor = self._make_editor(field, self._context)
            editor.set(self.data.get(field.key))
            editor.edited.connect(lambda key=field.key: self._on_edit(key))
            note = FieldNote(editor.help, keeps_a_line=_is_typed_in(editor))
            stack = column(editor, note, gap=2)
            if self._titles_above and field.shape.kind != "flag":
                stack.insertWidget(0, heading := label(field.title, wrap=True))
                heading.setContentsMargins(0, 4, 0, 1)
            stack.setContentsMargins(0, 0, 0, 8 if field.help or not _is_typed_in(editor) else 0)
            widgets: list[QWidget] = [framed(stack)]
            grid.addWidget(widgets[0], number, 1)
            if field.shape.kind != "flag" and self._label_width:
                title = label(field.title, wrap=True)
                title.setFixedWidth(self._label_width)
                title.setContentsMargins(0, 0 if isinstance(editor, SectionEditor) else 6, 0, 0)
                grid.addWidget(title, number, 0, Qt.AlignmentFlag.AlignTop)
                widgets.append(title)
            stack.setAlignment(Qt.AlignmentFlag.AlignTop)
            self._rows[field.key] = _FormRow(editor, note, widgets)
        box = framed(grid)
        for field in fields:
            self._rows[field.key].editor.update_help()
        return box

    def _make_more(self) -> QWidget:
        """These editors are made only when wanted, which keeps a form quick to show."""
        if self._more is None:
            self._more = self._grid(self._rare.values())
            self._more.setContentsMargins(0, 6, 0, 0)
            self._more.hide()
            self._column.addWidget(self._more)
            self._hide_idle_rows()
            fix_tab_order(self)
        return self._more

    def _show_more(self, shown: bool) -> None:
        self._make_more().setVisible(shown)
        self._more_button.setIcon(icon("down" if shown else "right"))

    def load(self, data: Mapping[str, Any]) -> None:
        self.data = dict(data)
        self._typing.stop()
        for key, form_row in self._rows.items():
            form_row.editor.set(data.get(key))
            form_row.note.shrink()
        used = [field.title for key, field in self._rare.items() if key in data]
        listed = ", ".join(used) if len(used) < 3 else f"{len(used)} in use"
        self._more_button.setText(f"More options ({listed})" if used else "More options")
        self._hide_idle_rows()

    def editor(self, key: str) -> FieldEditor | None:
        """A rare key has none until "More options" has been opened."""
        return self._rows[key].editor if key in self._rows else None

    def put(self, key: str, value: Any) -> None:
        """Sets a value without emitting `edited`. None leaves the key out."""
        self._change(key, value)
        if key in self._rows:
            self._rows[key].editor.set(value)
        if not self._typing.isActive():
            self._hide_idle_rows()

    def focus(self) -> None:
        next(iter(self._rows.values())).editor.input.setFocus()

    def _change(self, key: str, value: Any) -> None:
        self.data = {name: item for name, item in {**self.data, key: value}.items() if item is not None}

    def _on_edit(self, key: str) -> None:
        editor = self._rows[key].editor
        self._change(key, editor.get())
        if _is_typed_in(editor):
            self._typing.start()
            for form_row in self._rows.values():
                form_row.note.hold()
        else:
            self._typing.stop()
            self._hide_idle_rows()
            for form_row in self._rows.values():
                form_row.note.let_grow()
        self.edited.emit()

    def _update_layout(self) -> None:
        for form_row in self._rows.values():
            form_row.note.let_grow()
        self._hide_idle_rows()
        if self._keys_with_problems & self._rare.keys():
            self._more_button.setChecked(True)

    def _hide_idle_rows(self) -> None:
        """A key that is set, or has a problem, is always shown, or it could never be corrected."""
        hidden = {*self._idle_keys(self.data)} - {*self.data, *self._keys_with_problems}
        for key, form_row in self._rows.items():
            for widget in form_row.widgets:
                widget.setHidden(key in hidden)
        sought = [words for key, words in _OFTEN_SOUGHT.items() if key in self._rare and key not in hidden]
        self._more_hint.setText(f"such as {' or '.join(sought)}" if sought else "")

    def show_problems(self, problems: Iterable[Problem]) -> list[Problem]:
        """Shows each problem at its field, and returns those that belong to none."""
        self._keys_with_problems.clear()
        for form_row in self._rows.values():
            form_row.note.show_problem("")
            form_row.editor.clear_problems()
        return [problem for problem in problems if not self.show_problem(problem.where, problem.message)]

    def show_problem(self, where: Where, message: str) -> bool:
        if not where or (key := str(where[0])) not in self.titles:
            return False
        if key in self._rare:
            self._make_more()
        form_row = self._rows[key]
        if not form_row.editor.show_problem(where[1:], message) and not form_row.note.problem:
            form_row.editor.mark_invalid(True)
            form_row.note.show_problem(capitalised(reworded(message, self.titles)))
        self._keys_with_problems.add(key)
        if not self._typing.isActive():
            self._update_layout()
        return True


def _is_typed_in(editor: FieldEditor) -> bool:
    return not isinstance(editor.input, QAbstractButton | QComboBox)


def form_of(model: Any, context: WindowContext, label_width: int = LABEL_WIDTH) -> SettingsForm:
    idle_keys = model.idle_keys if issubclass(model, Section) else Section.idle_keys
    return SettingsForm(fields_of(model), context, label_width, idle_keys)


class SectionEditor(FieldEditor):
    """An editor of a nested table, as a form inside the form."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.form, self._used = (
            form_of(field.shape.model, context, label_width=INNER_LABEL_WIDTH),
            QCheckBox("Use"),
        )
        self.form.edited.connect(self.edited)
        self._used.toggled.connect(self.form.setVisible)
        self._used.clicked.connect(lambda: self.edited.emit())
        self.set_input(self._used, column(self._used, self.form))
        self._used.setVisible(field.shape.optional)

    def set(self, value: Any) -> None:
        data = value or {}
        if not isinstance(data, dict):  # A single value is short for the table's first key.
            data = {next(iter(self.form.titles)): value}
        self.form.load(data)
        self._used.setChecked(value is not None or not self.field.shape.optional)
        self.form.setVisible(self._used.isChecked())

    def get(self) -> Any:
        if self.field.shape.optional:
            return self.form.data if self._used.isChecked() else None
        return self.form.data or None

    def show_problem(self, where: Where, message: str) -> bool:
        return self.form.show_problem(where, message)

    def clear_problems(self) -> None:
        self.form.show_problems(())


_BY_OFFER: dict[str | None, type[FieldEditor]] = {
    "patterns": PatternEditor,
    "printers": PrinterEditor,
    "databases": DatabaseEditor,
    "fields": TemplateLineEditor,
    "conditions": ConditionEditor,
    "formula_conditions": FormulaConditionEditor,
    "secrets": ReferencesEditor,
}
_BY_KIND: dict[str, type[FieldEditor]] = {
    "flag": FlagEditor,
    "choice": ChoiceEditor,
    "list": LinesEditor,
    "section": SectionEditor,
}
_BY_WIDGET: dict[str | None, type[FieldEditor]] = {
    "secret": SecretEditor,
    "template": TemplateFileEditor,
    "cron": ScheduleEditor,
    "multiline": LinesEditor,
    "data_type": ChoiceEditor,
    "profile": ChoiceEditor,
}
