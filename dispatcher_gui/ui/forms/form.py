"""A form for any settings model, and the editors that are made of other editors."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QToolButton, QWidget

from dispatcher_gui.app.window.rewording import reworded
from dispatcher_gui.model.validation import Problem, Where
from dispatcher_gui.ui.forms.editors import ChoiceEditor, Editor, FlagEditor, LineEditor, LinesEditor
from dispatcher_gui.ui.forms.schedule import ScheduleEditor
from dispatcher_gui.ui.forms.secret import ReferencesEditor, SecretEditor
from dispatcher_gui.ui.forms.shapes import Field, Shape, fields_of
from dispatcher_gui.ui.forms.suggestions import BY_LABEL
from dispatcher_gui.ui.kit import words
from dispatcher_gui.ui.kit.parts import (
    Combo,
    Remark,
    boxed,
    button,
    column,
    discard,
    icon_button,
    label,
    named,
    retab,
    row,
    styled,
)
from dispatcher_gui.ui.kit.theme import icon
from dispatcher_gui.ui.station import Station

LABELS = 140
"""The width of every form's labels, so that the fields of neighbouring forms line up."""
_INNER_LABELS = 110


def editor_for(field: Field, station: Station) -> Editor:
    shape = field.shape
    kind: type[Editor] = LineEditor
    if shape.kind == "list" and "keyring:" in field.help:
        kind = ReferencesEditor
    elif shape.kind == "list":
        kind = LinesEditor if shape.parts[0].is_plain and shape.parts[0].widget != "secret" else RowsEditor
    elif shape.kind in _BY_KIND:
        kind = _BY_KIND[shape.kind]
    elif shape.widget in _BY_WIDGET:
        kind = _BY_WIDGET[shape.widget]
    elif (field.key, field.title) in BY_LABEL:
        kind = BY_LABEL[field.key, field.title]
    return kind(field, station)


@dataclass(frozen=True)
class _Line:
    editor: Editor
    problem: Remark


class Form(QWidget):
    """Keys that the user doesn't touch stay exactly as they were written, and so do unknown ones."""

    edited = Signal()

    def __init__(self, fields: Sequence[Field], station: Station, labels: int = LABELS) -> None:
        super().__init__()
        self._station, self._labels = station, labels
        self.data: dict[str, Any] = {}
        self.titles = {field.key: field.title for field in fields}
        self._lines: dict[str, _Line] = {}
        self._rare = {field.key: field for field in fields if field.shape.rare}
        self._more: QWidget | None = None
        self._column = column(self._grid([field for field in fields if not field.shape.rare]), gap=6)
        self._fold = named(styled(QToolButton(), "fold"), "More options")
        self._fold.setCheckable(True)
        self._fold.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._fold.setIcon(icon("right"))
        self._fold.toggled.connect(self._unfold)
        if self._rare:
            self._column.addLayout(row(self._fold, None))
        self.setLayout(self._column)

    def _grid(self, fields: Collection[Field]) -> QWidget:
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(12 if self._labels else 0)
        grid.setVerticalSpacing(10)
        grid.setColumnMinimumWidth(0, self._labels)
        grid.setColumnStretch(1, 1)
        for number, field in enumerate(fields):
            field = replace(field, help=reworded(field.help, self.titles))
            line = self._lines[field.key] = _Line(editor_for(field, self._station), Remark("bad"))
            line.editor.set(self.data.get(field.key))
            line.editor.edited.connect(lambda key=field.key: self._take(key))
            if field.shape.kind != "flag" and self._labels:
                title = label(field.title, wrap=True)
                title.setFixedWidth(self._labels)
                title.setContentsMargins(0, 0 if isinstance(line.editor, SectionEditor) else 6, 0, 0)
                grid.addWidget(title, number, 0, Qt.AlignmentFlag.AlignTop)
            grid.addLayout(
                column(line.editor, line.problem, line.editor.help, gap=3),
                number,
                1,
                Qt.AlignmentFlag.AlignTop,
            )
        box = boxed(grid)
        for field in fields:
            self._lines[field.key].editor.explain()
        return box

    def _unfold(self, shown: bool) -> None:
        if self._more is None:  # made only when wanted, which keeps a page of many targets quick
            self._more = self._grid(self._rare.values())
            self._column.addWidget(self._more)
            retab(self)
        self._more.setVisible(shown)
        self._fold.setIcon(icon("down" if shown else "right"))

    def load(self, data: Mapping[str, Any]) -> None:
        self.data = dict(data)
        for key, line in self._lines.items():
            line.editor.set(data.get(key))
        used = [field.title for key, field in self._rare.items() if key in data]
        listed = ", ".join(used) if len(used) < 3 else f"{len(used)} in use"
        self._fold.setText(f"More options ({listed})" if used else "More options")

    def editor(self, key: str) -> Editor | None:
        """A rare key has none until "More options" has been opened."""
        return self._lines[key].editor if key in self._lines else None

    def put(self, key: str, value: Any) -> None:
        self.data = {**self.data, key: value}
        self._lines[key].editor.set(value)

    def focus(self) -> None:
        next(iter(self._lines.values())).editor.input.setFocus()

    def _take(self, key: str) -> None:
        value = self._lines[key].editor.get()
        self.data = {k: v for k, v in {**self.data, key: value}.items() if v is not None}
        self.edited.emit()

    def show_problems(self, problems: Iterable[Problem]) -> list[Problem]:
        """Gives back those that belong to no field."""
        for line in self._lines.values():
            line.problem.say("")
            line.editor.clear_problems()
        return [problem for problem in problems if not self.place(problem.where, problem.message)]

    def place(self, where: Where, message: str) -> bool:
        if not where and ": " in message:  # a connector's own rules name their key in the text
            key, message = message.split(": ", 1)
            where = (key,)
        if where and where[0] in self._rare:
            self._fold.setChecked(True)
        line = self._lines.get(str(where[0])) if where else None
        if line and not line.editor.place(where[1:], message) and not line.problem.text():
            line.editor.mark(True)
            line.problem.say(words.sentence(reworded(message, self.titles)))
        return line is not None


def form_of(model: Any, station: Station, without: Collection[str] = (), labels: int = LABELS) -> Form:
    return Form([field for field in fields_of(model) if field.key not in without], station, labels)


class SectionEditor(Editor):
    def __init__(self, field: Field, station: Station) -> None:
        super().__init__(field, station)
        self.form, self._used = form_of(field.shape.model, station, labels=_INNER_LABELS), QCheckBox("Use")
        self.form.edited.connect(self.edited)
        self._used.toggled.connect(self.form.setVisible)
        self._used.clicked.connect(lambda: self.edited.emit())
        self.hold(self._used, column(self._used, self.form))
        self._used.setVisible(field.shape.optional)

    def set(self, value: Any) -> None:
        first = fields_of(self.field.shape.model)[0].key if self.field.shape.model and value else ""
        self.form.load(value if isinstance(value, dict) else {first: value} if value else {})  # the short way
        self._used.setChecked(value is not None or not self.field.shape.optional)
        self.form.setVisible(self._used.isChecked())

    def get(self) -> Any:
        if self.field.shape.optional:
            return self.form.data if self._used.isChecked() else None
        return self.form.data or None

    def place(self, where: Where, message: str) -> bool:
        return self.form.place(where, message)

    def clear_problems(self) -> None:
        self.form.show_problems(())


@dataclass
class _Row:
    box: QWidget
    name: Editor | None
    editor: Editor
    value: Any


class RowsEditor(Editor):
    """A table of names and values, or a list of things too large for a line."""

    def __init__(self, field: Field, station: Station) -> None:
        super().__init__(field, station)
        self.rows: list[_Row] = []
        self._list = column(gap=6)
        add = named(button("Add", self._add_blank, "new"), f"Add to {field.title}")
        self.hold(add, column(self._list, row(add, None), gap=6))

    def _add_blank(self) -> None:
        added = self._add(None, None)
        retab(self)
        (added.name or added.editor).input.setFocus()

    def _add(self, key: str | None, value: Any) -> _Row:
        field, parts = self.field, self.field.shape.parts
        editor = editor_for(Field(field.key, f"{field.title}: value", parts[-1]), self.station)
        name = editor_for(Field("", f"{field.title}: name", parts[0]), self.station) if parts[1:] else None
        for each, hint in zip((name, editor), _ROW_HINTS.get(field.key, ("Name", "Value")), strict=True):
            if isinstance(each, LineEditor):
                each.line.setPlaceholderText(hint)
        remove = icon_button(f"Remove from {field.title}", lambda: self._remove(made), "close")
        if parts[-1].kind != "section":
            box = boxed(row(*filter(None, (name, editor)), remove, gap=6))
        elif name:
            caption = label("Name", "strong")
            caption.setFixedWidth(_INNER_LABELS)
            box = boxed(column(row(caption, name, remove, gap=12), editor, margin=10), "card")
        else:
            box = boxed(row(editor, column(remove, None), margin=10, grow=editor), "card")
        made = _Row(box, name, editor, value)
        editor.set(value)
        editor.edited.connect(lambda: self._take(made))
        if name:
            name.set(key)
            name.edited.connect(self.edited)
        self.rows.append(made)
        self._list.addWidget(box)
        return made

    def _take(self, edited: _Row) -> None:
        edited.value = edited.editor.get()
        self.edited.emit()

    def _remove(self, gone: _Row) -> None:
        self.rows.remove(gone)
        discard(gone.box)
        self.edited.emit()

    def set(self, value: Any) -> None:
        while self.rows:
            discard(self.rows.pop().box)
        if isinstance(value, dict):
            for key, each in value.items():
                self._add(key, each)
        elif value:
            for each in value if isinstance(value, list) else [value]:
                self._add(None, each)

    def get(self) -> Any:
        if self.field.shape.kind == "list":
            return [each.value for each in self.rows if each.value is not None] or None
        kind = self.field.shape.parts[1].kind
        blank: Any = {} if kind == "section" else [] if kind == "list" else ""
        pairs = [(each.name and each.name.get(), each.value) for each in self.rows]
        return {str(k or ""): blank if v is None else v for k, v in pairs if k or v is not None} or None

    def place(self, where: Where, message: str) -> bool:
        for position, each in enumerate(self.rows):
            if where and where[0] == (each.name.get() if each.name else position):
                return each.editor.place(where[1:], message)
        return False

    def clear_problems(self) -> None:
        for each in self.rows:
            each.editor.clear_problems()


class EitherEditor(Editor):
    def __init__(self, field: Field, station: Station) -> None:
        super().__init__(field, station)
        parts = field.shape.parts
        self.editors = [editor_for(replace(field, shape=part, default=None), station) for part in parts]
        self._kind = Combo(f"{field.title}: kind", [(_in_words(part), n) for n, part in enumerate(parts)], 18)
        self._kind.currentIndexChanged.connect(self._show)
        self._kind.activated.connect(lambda: self.edited.emit())
        for editor in self.editors:
            editor.edited.connect(self.edited)
        self.hold(self._kind, column(row(self._kind, None), *self.editors, gap=6))

    def _show(self, chosen: int) -> None:
        for number, editor in enumerate(self.editors):
            editor.setVisible(number == chosen)

    def set(self, value: Any) -> None:
        fitting = [fits(part, value) for part in self.field.shape.parts]
        chosen = fitting.index(True) if any(fitting) else 0
        for number, editor in enumerate(self.editors):
            editor.set(value if number == chosen else None)
        self._kind.choose(chosen)
        self._show(chosen)

    def get(self) -> Any:
        return self.editors[self._kind.value].get()

    def place(self, where: Where, message: str) -> bool:
        """Each alternative complains, under its own name. Only the chosen one is heard."""
        chosen = self.editors[self._kind.value]
        if len(where) > 1 and chosen.place(where[1:], message):
            return True
        return (
            bool(where) and isinstance(chosen, SectionEditor) and message.startswith("this must be a valid")
        )

    def clear_problems(self) -> None:
        for editor in self.editors:
            editor.clear_problems()


def fits(shape: Shape, value: Any) -> bool:
    if shape.model:
        return isinstance(value, dict) and {*value} <= {field.key for field in fields_of(shape.model)}
    if shape.kind == "list" and isinstance(value, list):
        return all(fits(shape.parts[0], each) for each in value)
    return (
        isinstance(value, dict)
        if shape.kind == "map"
        else shape.is_plain and not isinstance(value, list | dict)
    )


def _in_words(shape: Shape) -> str:
    if shape.model:
        return shape.model.model_config.get("title") or " and ".join(
            f.title for f in fields_of(shape.model)[:2]
        )
    if shape.kind == "list":
        return "A list" if shape.parts[0].is_plain else "A list of records"
    return "Names and values" if shape.kind == "map" else "One value"


_BY_KIND: dict[str, type[Editor]] = {
    "flag": FlagEditor,
    "choice": ChoiceEditor,
    "map": RowsEditor,
    "section": SectionEditor,
    "either": EitherEditor,
}
_BY_WIDGET: dict[str | None, type[Editor]] = {
    "secret": SecretEditor,
    "cron": ScheduleEditor,
    "multiline": LinesEditor,
    "data_type": ChoiceEditor,
    "profile": ChoiceEditor,
}
_ROW_HINTS = {
    "shares": ("As packets write it, such as //server/exchange", ""),
    "printers": ("Name", "ipp://printer.example.com/ipp/print"),
}
