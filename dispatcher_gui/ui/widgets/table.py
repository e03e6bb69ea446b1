"""The one kind of table. Its cells live in Qt, so painting and scrolling never wait for Python."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QItemSelection, QItemSelectionModel, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from dispatcher_gui.ui.widgets.basic import clipped, label, tool_tip
from dispatcher_gui.ui.widgets.layouts import column
from dispatcher_gui.ui.widgets.model_table import style_as_list
from dispatcher_gui.ui.widgets.row_menu import FULL_TEXT, RowMenu
from dispatcher_gui.ui.widgets.theme import icon

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class TableCell(NamedTuple):
    """The text of one cell, and how it looks."""

    text: str
    icon: str = ""
    colour: QColor | None = None
    bold: bool = False
    right: bool = False
    whole: str = ""
    """What its tool tip and Copy give, if `text` is a short form."""


class TableWidget(QTableWidget):
    """A read-only table whose rows have keys.

    Each column is a title with a width in characters, or 0 to share what is left.
    """

    chosen = Signal()
    """Emitted when the user selects other rows."""

    def __init__(self, name: str, columns: Sequence[tuple[str, int]], many: bool = False) -> None:
        super().__init__()
        self.keys: list[Any] = []
        self._rows: list[Sequence[TableCell | str]] = []
        self._filling = False
        style_as_list(self, name, padding=12)
        if many:
            self.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.set_columns(columns)
        self.empty = label("", "muted", wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.viewport().setLayout(column(self.empty, margin=12))
        self.row_menu = RowMenu(self)
        self.itemSelectionChanged.connect(lambda: None if self._filling else self.chosen.emit())

    def set_columns(self, columns: Sequence[tuple[str, int]]) -> None:
        self.setRowCount(0)
        self._rows = []
        self.setColumnCount(len(columns))
        self.setHorizontalHeaderLabels([title for title, _ in columns])
        for position, (_, characters) in enumerate(columns):
            modes = QHeaderView.ResizeMode
            self.horizontalHeader().setSectionResizeMode(
                position, modes.Interactive if characters else modes.Stretch
            )
            self.setColumnWidth(position, self.fontMetrics().horizontalAdvance("0") * characters + 18)

    def fill(
        self, rows: Sequence[Sequence[TableCell | str]], keys: Sequence[Hashable] = (), empty: str = ""
    ) -> None:
        """Replaces the rows. Only cells that differ are touched, and the selection follows its keys."""
        selected, before, moved = set(self.selected), self._rows, [*keys] != self.keys
        self._filling, self._rows, self.keys = True, [*rows], [*keys]
        self.setRowCount(len(rows))
        for number, cells in enumerate(rows):
            for position, cell in enumerate(cells):
                if number >= len(before) or before[number][position] != cell:
                    self.setItem(number, position, _item(TableCell(cell) if isinstance(cell, str) else cell))
        if moved and selected:
            self._select(selected)
        self._filling = False
        self.empty.setText(empty)
        self.empty.setVisible(not rows)

    def show_message(self, message: str) -> None:
        self.fill([], empty=message)

    @property
    def selected(self) -> list[Any]:
        rows = sorted(index.row() for index in self.selectionModel().selectedRows())
        return [self.keys[number] for number in rows if number < len(self.keys)]

    def select(self, key: Hashable) -> None:
        self._select({key})
        self.scrollTo(self.currentIndex())

    def _select(self, keys: set[Any]) -> None:
        selection, flags = QItemSelection(), QItemSelectionModel.SelectionFlag
        indexes = [self.model().index(number, 0) for number, key in enumerate(self.keys) if key in keys]
        for index in indexes:
            selection.select(index, index)
        self.setAutoScroll(False)
        if indexes:
            self.selectionModel().setCurrentIndex(indexes[0], flags.NoUpdate)
        self.selectionModel().select(selection, flags.ClearAndSelect | flags.Rows)
        self.setAutoScroll(True)


def _item(cell: TableCell) -> QTableWidgetItem:
    item = QTableWidgetItem(" ".join(clipped(cell.text, 300).splitlines()))
    if len(whole := cell.whole or cell.text) > 16:
        item.setToolTip(tool_tip(whole))
        item.setData(FULL_TEXT, whole)
    if cell.icon:
        item.setIcon(icon(cell.icon))
    if cell.colour:
        item.setForeground(cell.colour)
    if cell.right:
        item.setTextAlignment(_RIGHT)
    if cell.bold:
        font = item.font()
        font.setBold(True)
        item.setFont(font)
    return item
