"""The editor of a key that may be written in several ways."""

from dataclasses import replace
from typing import Any

from dispatcher_gui.model.field_shapes import FieldShape, FormField, fields_of
from dispatcher_gui.model.validation import Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import EditorFor, FieldEditor
from dispatcher_gui.ui.widgets.basic import ComboBox
from dispatcher_gui.ui.widgets.layouts import column, row


class UnionEditor(FieldEditor):
    """An editor for a union type: a combo box of the alternatives, and the editor of the chosen one."""

    def __init__(self, field: FormField, context: WindowContext, editor_for: EditorFor) -> None:
        super().__init__(field, context)
        parts = field.shape.parts
        self.editors = [editor_for(replace(field, shape=part, default=None), context) for part in parts]
        self._kind = ComboBox(
            f"{field.title}: kind", [(_title_of(part), index) for index, part in enumerate(parts)], 18
        )
        self._kind.currentIndexChanged.connect(self._show)
        self._kind.activated.connect(lambda: self.edited.emit())
        for editor in self.editors:
            editor.edited.connect(self.edited)
        self.set_input(self._kind, column(row(self._kind, None), *self.editors, gap=6))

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

    def show_problem(self, where: Where, message: str) -> bool:
        """Validation reports a problem for each alternative. Only that of the chosen one is shown."""
        chosen = self.editors[self._kind.value]
        if len(where) > 1 and chosen.show_problem(where[1:], message):
            return True
        model = chosen.field.shape.model
        return bool(where and model and model.__name__ not in str(where[0]))

    def clear_problems(self) -> None:
        for editor in self.editors:
            editor.clear_problems()


def fits(shape: FieldShape, value: Any) -> bool:
    if shape.model:
        return isinstance(value, dict) and {*value} <= {field.key for field in fields_of(shape.model)}
    if shape.kind == "list" and isinstance(value, list):
        return all(fits(shape.parts[0], item) for item in value)
    if shape.kind == "map":
        return isinstance(value, dict)
    return shape.is_plain and not isinstance(value, list | dict)


def _title_of(shape: FieldShape) -> str:
    if shape.model:
        first_titles = [field.title for field in fields_of(shape.model)[:2]]
        return shape.model.model_config.get("title") or " and ".join(first_titles)
    if shape.kind == "list":
        return "A list" if shape.parts[0].is_plain else "A list of records"
    return "Names and values" if shape.kind == "map" else "One value"
