"""The editor of a condition: comparisons of a field with a value, or else text."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QLineEdit, QToolButton, QWidget

from dispatcher_gui.app.window import field_choices
from dispatcher_gui.app.window.field_choices import FieldChoice
from dispatcher_gui.model.conditions import (
    COMPARATORS,
    IS,
    Comparison,
    Comparisons,
    Language,
    read_condition,
    write_condition,
)
from dispatcher_gui.model.field_markers import title_of
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.validation import Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import FieldEditor
from dispatcher_gui.ui.forms.insert_button import sample_fields_at
from dispatcher_gui.ui.widgets.basic import ComboBox, button, icon_button, named, styled
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, framed, row

_ONE_LINE = 470
"""Pixels from which a comparison fits on one line."""


class ComparisonRow(QWidget):
    """One comparison: a field, how it is compared, and a value that can be typed or chosen from the sample's."""

    edited = Signal()
    removed = Signal()

    def __init__(self, comparison: Comparison, title_of: Callable[[str], str]) -> None:
        super().__init__()
        self.comparison, self._title_of = comparison, title_of
        self._choices: Sequence[FieldChoice] = ()
        self.field = ComboBox("Field to compare", min_characters=8)
        self._typed_field = named(QLineEdit(comparison.field, placeholderText="Column"), "Column to compare")
        """It takes the place of `field` while there is no sample to choose a column from."""
        self._typed_field.textEdited.connect(self._on_edit)
        self._comparator = ComboBox("Comparison", [(each.words, each) for each in COMPARATORS], 11)
        self._values, self.value = ComboBox("Values in the sample", min_characters=4), QLineEdit()
        self._values.setLineEdit(named(self.value, "Value to compare with"))
        self._values.setInsertPolicy(ComboBox.InsertPolicy.NoInsert)
        self._values.setCompleter(None)  # type: ignore[arg-type]
        policy = self._values.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._values.setSizePolicy(policy)
        self._comparator.choose(comparison.comparator)
        for combo in self.field, self._comparator, self._values:
            combo.activated.connect(self._on_edit)
        self.value.textEdited.connect(self._on_edit)
        self._case = named(QToolButton(), "Capitals must match")
        self._case.setText("Aa")
        self._case.setCheckable(True)
        styled(self._case, "toggle")
        self._case.setToolTip("Capitals must match")
        self._case.setChecked(comparison.matches_case)
        self._case.clicked.connect(self._on_edit)
        remove = icon_button("Remove the comparison", self.removed.emit, "close")
        rest = row(self._comparator, self._values, self._case, remove, gap=4, grow=self._values)
        self.line = row(row(self.field, self._typed_field), rest, gap=4)
        self.setLayout(self.line)

    def offer(self, choices: Sequence[FieldChoice]) -> None:
        self._choices, name = choices, self.comparison.field
        listed = [(choice.title, choice.expression) for choice in choices]
        is_listed = any(choice.expression == name for choice in choices)
        self.field.set_choices(listed if is_listed else [(self._title_of(name) or "Choose…", name), *listed])
        self.field.choose(name)
        self.field.setVisible(bool(choices))
        self._typed_field.setVisible(not choices)
        if self._typed_field.text().strip() != name:
            self._typed_field.setText(name)
        self._offer_values()

    def _offer_values(self) -> None:
        values = next((each.values for each in self._choices if each.expression == self.comparison.field), ())
        with QSignalBlocker(self._values):
            self._values.set_choices([(value, value) for value in values])
        if self.value.text().strip() != self.comparison.value.strip():
            self.value.setText(self.comparison.value)
        self._values.setVisible(self.comparison.comparator.takes_value)
        self._case.setEnabled(self.comparison.has_case)

    def arrange(self, is_one_line: bool) -> None:
        ways = QBoxLayout.Direction
        self.line.setDirection(ways.LeftToRight if is_one_line else ways.TopToBottom)
        for position, stretch in enumerate((2, 4)):
            self.line.setStretch(position, stretch * is_one_line)

    def _on_edit(self) -> None:
        name = self.field.value if self._choices else self._typed_field.text().strip()
        edited = Comparison(name, self._comparator.value, self.value.text().strip(), self._case.isChecked())
        if edited != self.comparison:
            self.comparison = edited
            self._offer_values()
            self.edited.emit()


class ConditionEditor(FieldEditor):
    """An editor of a condition on a packet's fields. One that is more than comparisons is edited as text."""

    language: ClassVar[Language] = "template"

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.rows: list[ComparisonRow] = []
        self._text, self._list = QLineEdit(), column(gap=6)
        """`_text` always holds the condition, even while it is hidden."""
        self._is_text = self._is_refused = False
        self._join = ComboBox(
            "How the comparisons are joined", [("All of these", "and"), ("Any of these", "or")]
        )
        self._join.activated.connect(self._on_edit)
        self._add = named(button("Add a condition", self._add_blank, "new"), f"Add to {field.title}")
        self._switch = styled(button("", self._toggle), "quiet")
        self._builder = framed(column(row(self._join, None), self._list, gap=6))
        self._text.textEdited.connect(self._on_typed)
        self.set_input(
            self._text,
            column(self._builder, row(self._text, self._add, None, self._switch, grow=self._text), gap=6),
        )
        context.sample.watch(self)
        context.sample.changed.connect(self._offer_fields)

    def _choices(self) -> list[FieldChoice]:
        sample = sample_fields_at(self, self.context)
        choices = [*field_choices.own_fields(sample), *field_choices.built_in_fields(sample)]
        return [each for each in choices if read_condition(each.expression)]

    def _title_of(self, name: str) -> str:
        return title_of(name)

    def set(self, value: Any) -> None:
        text = "" if value is None else str(value)
        if not (self.rows and text == self._text.text()):  # An unfinished comparison can't be read back.
            self._text.setText(text)
            self._text.setCursorPosition(0)
            self._show(read_condition(text, self.language))

    def get(self) -> Any:
        return self._text.text() if self._text.text().strip() else None

    def _show(self, condition: Comparisons | None) -> None:
        """None shows the text."""
        while self.rows:
            delete_widget(self.rows.pop())
        self._is_text = condition is None
        if condition:
            self._join.choose(condition.joined_by)
            for comparison in condition.each:
                self._add_row(comparison)
        self._update()

    def _add_row(self, comparison: Comparison) -> ComparisonRow:
        added = ComparisonRow(comparison, self._title_of)
        added.edited.connect(self._on_edit)
        added.removed.connect(partial(self._remove, added))
        self.rows.append(added)
        self._list.addWidget(added)
        added.arrange(self.width() >= _ONE_LINE)
        added.offer(self._choices())
        return added

    def _add_blank(self) -> None:
        added = self._add_row(Comparison("", IS))
        fix_tab_order(self)
        added.field.setFocus()
        self._on_edit()

    def _remove(self, removed: ComparisonRow) -> None:
        self.rows.remove(removed)
        delete_widget(removed)
        self._on_edit()

    def _offer_fields(self) -> None:
        for each in self.rows:
            each.offer(self._choices())
        if self.rows and self.help.parent():
            self.update_help()

    def showEvent(self, event: QShowEvent) -> None:
        self._offer_fields()

    def resizeEvent(self, event: QResizeEvent) -> None:
        for each in self.rows:
            each.arrange(self.width() >= _ONE_LINE)

    def _on_edit(self) -> None:
        condition = Comparisons([each.comparison for each in self.rows], self._join.value)
        self._is_refused = False
        numbers = [choice.expression for choice in self._choices() if choice.is_number]
        self._text.setText(write_condition(condition, self.language, numbers))
        self._update()
        self.edited.emit()

    def _on_typed(self) -> None:
        self._is_text = True
        self._update()
        self.edited.emit()

    def _toggle(self) -> None:
        self._show(read_condition(self._text.text(), self.language) if self._is_text else None)
        (self._text if self._is_text else self._add).setFocus()

    @property
    def _unfinished(self) -> str:
        return next((each.comparison.problem for each in self.rows if each.comparison.problem), "")

    def _update(self) -> None:
        self._text.setVisible(self._is_text)
        self._add.setVisible(not self._is_text)
        self._add.setText(" Add" if self.rows else " Add a condition")
        self._builder.setVisible(bool(self.rows))
        self._join.setVisible(len(self.rows) > 1)
        way = "As choices" if self._is_text else "As text"
        named(self._switch, f"{self.field.title} {way.lower()}").setText(way)
        self._switch.setEnabled(
            not self._is_text or read_condition(self._text.text(), self.language) is not None
        )
        if self.help.parent():
            self.update_help()

    def update_help(self) -> None:
        if self._is_text:
            super().update_help()
        else:
            self.help.show_text(self._unfinished, "bad" if self._is_refused else "")

    def show_problem(self, where: Where, message: str) -> bool:
        self._is_refused = True
        self.update_help()
        return bool(self._unfinished)


class FormulaConditionEditor(ConditionEditor):
    """An editor of a condition on a table's columns."""

    language = "formula"

    def _choices(self) -> list[FieldChoice]:
        return field_choices.table_columns(sample_fields_at(self, self.context))

    def _title_of(self, name: str) -> str:
        return name
