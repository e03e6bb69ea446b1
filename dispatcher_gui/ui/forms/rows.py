"""The editor of a table of names and values, or of a list of things too large for a line."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtWidgets import QWidget

from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.validation import Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import INNER_LABEL_WIDTH, EditorFor, FieldEditor, LineEditor
from dispatcher_gui.ui.widgets.basic import button, icon_button, label, named
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, framed, row

_ROW_HINTS = {
    "shares": ("As packets write it, such as //server/exchange", ""),
    "printers": ("Name", "ipp://printer.example.com/ipp/print"),
}


@dataclass
class _EntryRow:
    """One item of a list, or one name and value of a table, with its editors."""

    box: QWidget
    name: FieldEditor | None
    editor: FieldEditor
    value: Any


class RowsEditor(FieldEditor):
    """An editor with a row for each entry of a table or list, and buttons to add and remove rows."""

    def __init__(self, field: FormField, context: WindowContext, editor_for: EditorFor) -> None:
        super().__init__(field, context)
        self._editor_for = editor_for
        self.rows: list[_EntryRow] = []
        self._list = column(gap=6)
        add = named(button("Add", self._add_blank, "new"), f"Add to {field.title}")
        self.set_input(add, column(self._list, row(add, None), gap=6))

    def _add_blank(self) -> None:
        added = self._add(None, None)
        fix_tab_order(self)
        (added.name or added.editor).input.setFocus()

    def _add(self, key: str | None, value: Any) -> _EntryRow:
        field, parts = self.field, self.field.shape.parts
        editor = self._editor_for(FormField(field.key, f"{field.title}: value", parts[-1]), self.context)
        name = None
        if field.shape.kind == "map":
            name = self._editor_for(FormField("", f"{field.title}: name", parts[0]), self.context)
        for part, hint in zip((name, editor), _ROW_HINTS.get(field.key, ("Name", "Value")), strict=True):
            if isinstance(part, LineEditor):
                part.line.setPlaceholderText(hint)
        remove = icon_button(f"Remove from {field.title}", lambda: self._remove(entry), "close")
        if parts[-1].kind != "section":
            box = framed(row(*filter(None, (name, editor)), remove, gap=6))
        elif name:
            caption = label("Name", "strong")
            caption.setFixedWidth(INNER_LABEL_WIDTH)
            box = framed(column(row(caption, name, remove, gap=12), editor, margin=10), "card")
        else:
            box = framed(row(editor, column(remove, None), margin=10, grow=editor), "card")
        entry = _EntryRow(box, name, editor, value)
        editor.set(value)
        editor.edited.connect(lambda: self._on_edit(entry))
        if name:
            name.set(key)
            name.edited.connect(self.edited)
        self.rows.append(entry)
        self._list.addWidget(box)
        return entry

    def _on_edit(self, edited: _EntryRow) -> None:
        edited.value = edited.editor.get()
        self.edited.emit()

    def _remove(self, entry: _EntryRow) -> None:
        self.rows.remove(entry)
        delete_widget(entry.box)
        self.edited.emit()

    def set(self, value: Any) -> None:
        while self.rows:
            delete_widget(self.rows.pop().box)
        if isinstance(value, dict):
            for key, item in value.items():
                self._add(key, item)
        elif value:
            for item in value if isinstance(value, list) else [value]:
                self._add(None, item)

    def get(self) -> Any:
        if self.field.shape.kind == "list":
            return [entry.value for entry in self.rows if entry.value is not None] or None
        kind = self.field.shape.parts[1].kind
        blanks: dict[str, Any] = {"section": {}, "list": []}
        blank = blanks.get(kind, "")
        pairs = [(entry.name.get(), entry.value) for entry in self.rows if entry.name]
        filled = [(key, value) for key, value in pairs if key or value is not None]
        return {str(key or ""): blank if value is None else value for key, value in filled} or None

    def show_problem(self, where: Where, message: str) -> bool:
        for position, entry in enumerate(self.rows):
            if where and where[0] == (entry.name.get() if entry.name else position):
                return entry.editor.show_problem(where[1:], message)
        return False

    def clear_problems(self) -> None:
        for entry in self.rows:
            entry.editor.clear_problems()
