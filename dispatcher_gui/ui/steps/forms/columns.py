"""Editors of the columns that a step gives: a list to tick, rename and drag, and lists of formulas."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QModelIndex, Qt, QTimer
from PySide6.QtGui import QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem

from dispatcher_gui.app.window.column_choices import ColumnChoice, choices_in, choices_of
from dispatcher_gui.app.window.step_summaries import as_list
from dispatcher_gui.model.conditions import in_formula
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.steps.forms.formula_dialog import FormulaDialog
from dispatcher_gui.ui.steps.forms.names import SampleEditor
from dispatcher_gui.ui.widgets.basic import button, icon_button, named, pop_up_below, tool_tip
from dispatcher_gui.ui.widgets.layouts import column, row
from dispatcher_gui.ui.widgets.theme import GREY

_MOST_ROWS_IN_SIGHT = 9
_TOTALS = {"Total": "sum", "Average": "avg", "Smallest": "min", "Largest": "max", "First": "first"}


class _ColumnList(QTreeWidget):
    """A list of columns with where each comes from. It tells its editor of a drag, and moves nothing itself."""

    def __init__(self, editor: "ColumnsEditor") -> None:
        super().__init__()
        self._editor = editor
        self.setHeaderLabels(["Name", "Made from"])
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.setEditTriggers(QAbstractItemView.EditTrigger.EditKeyPressed)

    def dropEvent(self, event: QDropEvent) -> None:
        point, position = event.position().toPoint(), self.currentIndex().row()
        index = self.indexAt(point)
        gap = index.row() + (point.y() > self.visualRect(index).center().y())
        gap = gap if index.isValid() else self.topLevelItemCount()
        event.ignore()  # Otherwise Qt would remove the row that was dragged.
        self.dragLeaveEvent(QDragLeaveEvent())
        QTimer.singleShot(0, self, lambda: self._editor.move_column(position, gap - (gap > position)))


class ColumnsEditor(SampleEditor):
    """An editor of all the columns of the result: the table's own, ticked or not, and those with a formula."""

    lists_all = True
    """Whether the table's other columns are listed too, unticked."""
    add_text = "Add formula…"

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.choices: list[ColumnChoice] = []
        self._entries: Any = None
        self.list = named(_ColumnList(self), field.title)
        self.list.itemChanged.connect(lambda: QTimer.singleShot(0, self, self._read_items))
        self.list.doubleClicked.connect(self._edit)
        self.list.itemSelectionChanged.connect(self._enable_buttons)
        self.add = button(self.add_text, self._on_add, "new")
        self._buttons = [
            icon_button("Change this column", lambda: self._edit(self.list.currentIndex()), "edit"),
            icon_button("Move this column up", lambda: self._move_by(-1), "up"),
            icon_button("Move this column down", lambda: self._move_by(1), "down"),
        ]
        self.set_input(self.list, column(self.list, row(self.add, None, *self._buttons, gap=0), gap=4))

    def offer(self) -> None:
        self.set(self._entries)

    def set(self, value: Any) -> None:
        self._entries = value
        step = {"keep": value} if value else {"drop": self.columns}
        self._show(choices_of(step, self.columns) if self.lists_all else choices_in(value, self.columns))

    def get(self) -> Any:
        return self._entries

    def _show(self, choices: Sequence[ColumnChoice]) -> None:
        self.choices = [*choices]
        self.list.blockSignals(True)
        while self.list.topLevelItemCount() > len(choices):
            self.list.takeTopLevelItem(len(choices))
        for position, choice in enumerate(choices):
            item = self.list.topLevelItem(position) or QTreeWidgetItem(self.list)
            item.setFlags((item.flags() | Qt.ItemFlag.ItemIsEditable) & ~Qt.ItemFlag.ItemIsDropEnabled)
            item.setCheckState(0, Qt.CheckState.Checked if choice.is_kept else Qt.CheckState.Unchecked)
            item.setText(0, choice.name)
            item.setText(1, choice.formula or choice.source)
            item.setToolTip(1, tool_tip(choice.formula))
            item.setForeground(1, GREY)
        self.list.blockSignals(False)
        rows = min(len(choices), _MOST_ROWS_IN_SIGHT)
        self.list.setFixedHeight(
            self.list.header().sizeHint().height() + rows * self.list.sizeHintForRow(0) + 6
        )
        self.list.setVisible(bool(choices))
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        for each in self._buttons:
            each.setEnabled(bool(self.list.selectedItems()))

    def _change(self, choices: Sequence[ColumnChoice]) -> None:
        self._entries = [choice.entry for choice in choices if choice.is_kept] or None
        self._show(choices)
        self.edited.emit()

    def _read_items(self) -> None:
        def read(position: int, choice: ColumnChoice) -> ColumnChoice:
            item = self.list.topLevelItem(position)
            assert item
            name, is_ticked = item.text(0).strip() or choice.name, item.checkState(0) == Qt.CheckState.Checked
            return replace(choice, name=name, is_kept=is_ticked or name != choice.name)

        self._change([read(*numbered) for numbered in enumerate(self.choices)])

    def _move_by(self, rows: int) -> None:
        position = self.list.currentIndex().row()
        self.move_column(position, position + rows)

    def move_column(self, position: int, to: int) -> None:
        if 0 <= to < len(choices := [*self.choices]):
            choices.insert(to, choices.pop(position))
            self._change(choices)
            self.list.setCurrentIndex(self.list.model().index(to, 0))

    def _edit(self, index: QModelIndex) -> None:
        if self.choices[index.row()].formula or index.column():
            self._open_formula(index.row())
        else:
            self.list.edit(index)

    def _on_add(self) -> None:
        self._open_formula(len(self.choices))

    def _open_formula(self, position: int) -> None:
        before, after = self.choices[:position], self.choices[position + 1 :]
        FormulaDialog(
            self,
            self.context,
            self.context.sample.before(self),
            self.choices,
            position,
            lambda choice: self._change([*before, choice, *after]),
            self.groups,
        ).open()

    @property
    def groups(self) -> list[str] | None:
        """The columns that make a group, where formulas add up rows."""
        return None


class AddedColumnsEditor(ColumnsEditor):
    """An editor of the columns that are added to a table's own."""

    lists_all = False


class TotalsEditor(AddedColumnsEditor):
    """An editor of the totals of each group, which are chosen from a menu or written as formulas."""

    add_text = "Add total"

    @property
    def groups(self) -> list[str]:
        return [*map(str, as_list(self.sibling_value("by")))]

    def _on_add(self) -> None:
        def offer(menu: QMenu, text: str, name: str, formula: str) -> None:
            choice = ColumnChoice(name, formula=formula)
            action = menu.addAction(text.replace("&", "&&"))
            action.triggered.connect(lambda: self._change([*self.choices, choice]))

        menu = QMenu(self)
        menu.aboutToHide.connect(menu.deleteLater)
        for name in [each.name for each in self.sample.columns if each.kind == "number"]:
            offer(menu, f"Total {name}", f"Total {name}", f"sum({in_formula(name)})")
        offer(menu, "Number of rows", "Rows", "count(*)")
        for title, function in _TOTALS.items() if self.columns else ():
            columns = menu.addMenu(f"{title} of")
            for name in self.columns:
                offer(columns, name, f"{title} {name}", f"{function}({in_formula(name)})")
        menu.addAction("A formula…").triggered.connect(lambda: self._open_formula(len(self.choices)))
        pop_up_below(self.add, menu)
