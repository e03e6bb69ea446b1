"""The editor of a list of records, such as a step's rules. Each is one line, which opens into its form."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame

from dispatcher_gui.app.window.step_summaries import as_records
from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.validation import Problem, Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import FieldEditor
from dispatcher_gui.ui.steps.forms.card_form import CardForm, FormLayout
from dispatcher_gui.ui.widgets.basic import button, icon_button, label, styled
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, row
from dispatcher_gui.ui.widgets.theme import icon

Describe = Callable[[Mapping[str, Any]], str]


class RecordBox(QFrame):
    """One record: its line of words, and below that its form once it has been opened."""

    edited = Signal()
    removed = Signal()

    def __init__(self, title: str, make_form: Callable[[], CardForm], describe: Describe) -> None:
        super().__init__()
        self.record: dict[str, Any] = {}
        self.form: CardForm | None = None
        self._make_form, self._describe = make_form, describe
        self._words = label(wrap=True)
        self._fold = icon_button(f"Open one of {title}", self._toggle, "right")
        remove = icon_button(f"Remove from {title}", self.removed.emit, "close")
        self._column = column(row(self._fold, self._words, remove, gap=2, grow=self._words), margin=2, gap=2)
        styled(self, "card").setLayout(self._column)

    def load(self, record: dict[str, Any]) -> None:
        if self.form and record != self.record:
            self.form.load(record)
        self.record = record
        self._words.setText(self._describe(record) or "New")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self.form or event.position().y() < self.form.y():
            self._toggle()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        event.accept()

    def _toggle(self) -> None:
        self.set_open(not self.form or self.form.isHidden())

    def set_open(self, is_open: bool) -> None:
        if self.form is None:
            self.form = self._make_form()
            self.form.setContentsMargins(8, 0, 8, 8)
            self.form.edited.connect(self._on_edit)
            self._column.addWidget(self.form)
            self.form.load(self.record)
            fix_tab_order(self)
        self.form.setVisible(is_open)
        self._fold.setIcon(icon("down" if is_open else "right"))

    def _on_edit(self) -> None:
        assert self.form
        self.record = self.form.data
        self.load(self.record)
        self.edited.emit()


class RecordsEditor(FieldEditor):
    """An editor with a `RecordBox` for each record, and a button that adds one."""

    def __init__(
        self, field: FormField, context: WindowContext, noun: str, layout: FormLayout, describe: Describe
    ) -> None:
        super().__init__(field, context)
        self._model, self._layout, self._describe = field.shape.parts[0].model, layout, describe
        self.boxes: list[RecordBox] = []
        self._list = column(gap=4)
        add = button(f"Add {noun}", self._add_blank, "new")
        self.set_input(add, column(self._list, row(add, None), gap=4))

    def _add_blank(self) -> None:
        box = self._add()
        box.load({})
        box.set_open(True)
        fix_tab_order(self)
        assert box.form
        box.form.form.focus()

    def _add(self) -> RecordBox:
        box = RecordBox(
            self.field.title, lambda: CardForm(self._model, self._layout, self.context), self._describe
        )
        box.edited.connect(self.edited)
        box.removed.connect(lambda: self._remove(box))
        self.boxes.append(box)
        self._list.addWidget(box)
        return box

    def _remove(self, box: RecordBox) -> None:
        self.boxes.remove(box)
        delete_widget(box)
        self.edited.emit()

    def set(self, value: Any) -> None:
        assert self._model
        records = as_records(value, fields_of(self._model)[0].key)
        while len(self.boxes) > len(records):
            delete_widget(self.boxes.pop())
        for position, record in enumerate(records):
            (self.boxes[position] if position < len(self.boxes) else self._add()).load(record)

    def get(self) -> Any:
        return [box.record for box in self.boxes if box.record] or None

    def show_problem(self, where: Where, message: str) -> bool:
        filled = [box for box in self.boxes if box.record]
        if not (where and isinstance(where[0], int) and where[0] < len(filled)):
            return False
        (box := filled[where[0]]).set_open(True)
        return bool(box.form and not box.form.show_problems([Problem(where[1:], message)]))

    def clear_problems(self) -> None:
        for box in self.boxes:
            if box.form:
                box.form.show_problems(())
