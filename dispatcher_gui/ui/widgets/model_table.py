"""The look that tables share, and a table whose rows are asked for only as they come into sight."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from dispatcher_gui.ui.widgets.basic import tool_tip

ModelIndex = QModelIndex | QPersistentModelIndex
ROLES = Qt.ItemDataRole


def style_as_list(table: QTableView, name: str, padding: int) -> None:
    """Gives it whole rows to select, each one line high, and no grid."""
    table.setAccessibleName(name)
    table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
    table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
    table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setTabKeyNavigation(False)
    table.verticalHeader().hide()
    table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + padding)
    table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    table.horizontalHeader().setHighlightSections(False)


class TextRowsModel(QAbstractTableModel):
    """Rows of text under `titles`. Each cell has its whole text as its tool tip."""

    titles: Sequence[str] = ()

    def texts(self, row: int) -> Sequence[str]:
        raise NotImplementedError

    def look(self, index: ModelIndex, role: int) -> Any:
        """A cell's icon or colour, if it has one."""
        return None

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLES.DisplayRole) -> Any:
        is_title = role == ROLES.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.titles[section] if is_title else None

    def data(self, index: ModelIndex, role: int = ROLES.DisplayRole) -> Any:
        if role not in (ROLES.DisplayRole, ROLES.ToolTipRole):
            return self.look(index, role)
        text = self.texts(index.row())[index.column()]
        return text if role == ROLES.DisplayRole else tool_tip(text)


class ModelTable(QTableView):
    """A read-only view of a model, in which one row can be selected."""

    def __init__(self, name: str) -> None:
        super().__init__()
        style_as_list(self, name, padding=10)
        self.horizontalHeader().setStretchLastSection(True)
