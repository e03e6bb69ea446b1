"""A form for any settings model, with the editor that each of its keys calls for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QToolButton, QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.validation import Problem, Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import (
    INNER_LABEL_WIDTH,
    LABEL_WIDTH,
    ChoiceEditor,
    FieldEditor,
    FlagEditor,
    LineEditor,
    LinesEditor,
)
from dispatcher_gui.ui.forms.rows import RowsEditor
from dispatcher_gui.ui.forms.schedule import ScheduleEditor
from dispatcher_gui.ui.forms.secret import ReferencesEditor, SecretEditor
from dispatcher_gui.ui.forms.suggestions import DatabaseEditor, PatternEditor, PrinterEditor, WordingEditor
from dispatcher_gui.ui.forms.union_editor import UnionEditor
from dispatcher_gui.ui.widgets.basic import MessageLabel, label, named, styled
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, fix_tab_order, framed, row
from dispatcher_gui.ui.widgets.theme import icon


def editor_for(field: FormField, context: WindowContext) -> FieldEditor:
    shape = field.shape
    if shape.kind == "either":
        return UnionEditor(field, context, editor_for)
    if shape.kind == "map" or (shape.kind == "list" and not shape.parts[0].fits_a_line):
        return RowsEditor(field, context, editor_for)
    kind = _BY_OFFER.get(shape.offers) or _BY_KIND.get(shape.kind) or _BY_WIDGET.get(shape.widget, LineEditor)
    return kind(field, context)


@dataclass(frozen=True)
class _FormRow:
    """A field's editor, with the label that shows its problem."""

    editor: FieldEditor
    problem: MessageLabel


class SettingsForm(QWidget):
    """A form made from fields.

    Keys that the user doesn't touch, and unknown ones, stay as they were written.
    """

    edited = Signal()

    def __init__(
        self, fields: Sequence[FormField], context: WindowContext, label_width: int = LABEL_WIDTH
    ) -> None:
        super().__init__()
        self._context, self._label_width = context, label_width
        self.data: dict[str, Any] = {}
        self.titles = {field.key: field.title for field in fields}
        self._rows: dict[str, _FormRow] = {}
        self._rare = {field.key: field for field in fields if field.shape.rare}
        self._more: QWidget | None = None
        self._column = column(self._grid([field for field in fields if not field.shape.rare]), gap=6)
        self._more_button = named(styled(QToolButton(), "fold"), "More options")
        self._more_button.setCheckable(True)
        self._more_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._more_button.setIcon(icon("right"))
        self._more_button.toggled.connect(self._show_more)
        if self._rare:
            self._column.addLayout(row(self._more_button, None))
        self.setLayout(self._column)

    def _grid(self, fields: Collection[FormField]) -> QWidget:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(12 if self._label_width else 0)
        grid.setVerticalSpacing(10)
        grid.setColumnMinimumWidth(0, self._label_width)
        grid.setColumnStretch(1, 1)
        for number, field in enumerate(fields):
            field = replace(field, help=reworded(field.help, self.titles))
            form_row = self._rows[field.key] = _FormRow(editor_for(field, self._context), MessageLabel("bad"))
            form_row.editor.set(self.data.get(field.key))
            form_row.editor.edited.connect(lambda key=field.key: self._on_edit(key))
            if field.shape.kind != "flag" and self._label_width:
                title = label(field.title, wrap=True)
                title.setFixedWidth(self._label_width)
                title.setContentsMargins(0, 0 if isinstance(form_row.editor, SectionEditor) else 6, 0, 0)
                grid.addWidget(title, number, 0, Qt.AlignmentFlag.AlignTop)
            stack = column(form_row.editor, form_row.problem, form_row.editor.help, gap=3)
            grid.addLayout(stack, number, 1, Qt.AlignmentFlag.AlignTop)
        box = framed(grid)
        for field in fields:
            self._rows[field.key].editor.update_help()
        return box

    def _show_more(self, shown: bool) -> None:
        # These editors are made only when wanted, which keeps a page of many targets quick.
        if self._more is None:
            self._more = self._grid(self._rare.values())
            self._column.addWidget(self._more)
            fix_tab_order(self)
        self._more.setVisible(shown)
        self._more_button.setIcon(icon("down" if shown else "right"))

    def load(self, data: Mapping[str, Any]) -> None:
        self.data = dict(data)
        for key, form_row in self._rows.items():
            form_row.editor.set(data.get(key))
        used = [field.title for key, field in self._rare.items() if key in data]
        listed = ", ".join(used) if len(used) < 3 else f"{len(used)} in use"
        self._more_button.setText(f"More options ({listed})" if used else "More options")

    def editor(self, key: str) -> FieldEditor | None:
        """A rare key has none until "More options" has been opened."""
        return self._rows[key].editor if key in self._rows else None

    def put(self, key: str, value: Any) -> None:
        self.data = {**self.data, key: value}
        self._rows[key].editor.set(value)

    def focus(self) -> None:
        next(iter(self._rows.values())).editor.input.setFocus()

    def _on_edit(self, key: str) -> None:
        value = self._rows[key].editor.get()
        self.data = {name: item for name, item in {**self.data, key: value}.items() if item is not None}
        self.edited.emit()

    def show_problems(self, problems: Iterable[Problem]) -> list[Problem]:
        """Shows each problem at its field, and returns those that belong to none."""
        for form_row in self._rows.values():
            form_row.problem.show_text("")
            form_row.editor.clear_problems()
        return [problem for problem in problems if not self.show_problem(problem.where, problem.message)]

    def show_problem(self, where: Where, message: str) -> bool:
        if where and where[0] in self._rare:
            self._more_button.setChecked(True)
        form_row = self._rows.get(str(where[0])) if where else None
        if form_row and not form_row.editor.show_problem(where[1:], message) and not form_row.problem.text():
            form_row.editor.mark_invalid(True)
            form_row.problem.show_text(capitalised(reworded(message, self.titles)))
        return form_row is not None


def form_of(model: Any, context: WindowContext, label_width: int = LABEL_WIDTH) -> SettingsForm:
    return SettingsForm(fields_of(model), context, label_width)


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
    "fields": WordingEditor,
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
    "cron": ScheduleEditor,
    "multiline": LinesEditor,
    "data_type": ChoiceEditor,
    "profile": ChoiceEditor,
}
