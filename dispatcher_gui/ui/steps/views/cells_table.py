"""A table of a sample's cells, with a check box in each heading. Only the cells in sight cost anything."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableView

from dispatcher_gui.ui.widgets.basic import label, tool_tip
from dispatcher_gui.ui.widgets.layouts import column
from dispatcher_gui.ui.widgets.model_table import ROLES, ModelIndex
from dispatcher_gui.ui.widgets.theme import GREY, icon

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_WIDEST, _MOST_MEASURED = 240, 60


class ShownColumn(NamedTuple):
    """A column with its first cells."""

    name: str
    is_ticked: bool
    cells: Sequence[str] = ()
    is_number: bool = False


class _CellsModel(QAbstractTableModel):
    """The model of a `CellsTable`."""

    columns: Sequence[ShownColumn] = ()
    rows = 0

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return self.rows

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLES.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        if role == ROLES.DecorationRole:
            return icon("ticked" if self.columns[section].is_ticked else "unticked")
        return self.columns[section].name if role == ROLES.DisplayRole else None

    def data(self, index: ModelIndex, role: int = ROLES.DisplayRole) -> Any:
        shown, number = self.columns[index.column()], index.row()
        if role in (ROLES.DisplayRole, ROLES.ToolTipRole):
            text = shown.cells[number] if number < len(shown.cells) else ""
            return text if role == ROLES.DisplayRole else tool_tip(text)
        if role == ROLES.ForegroundRole and not shown.is_ticked:
            return GREY
        return _RIGHT if role == ROLES.TextAlignmentRole and shown.is_number else None


class CellsTable(QTableView):
    """A read-only table of columns, of which the unticked ones are grey."""

    def __init__(self, name: str, headings: QHeaderView) -> None:
        super().__init__()
        self._model = _CellsModel(self)
        self.setAccessibleName(name)
        self.setHorizontalHeader(headings)
        self.setModel(self._model)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        headings.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self._empty = label("", "muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.viewport().setLayout(column(self._empty, margin=12))

    @property
    def columns(self) -> Sequence[ShownColumn]:
        return self._model.columns

    def show_columns(self, columns: Sequence[ShownColumn], rows: int, if_empty: str) -> None:
        self._empty.setText(if_empty)
        self._empty.setVisible(not rows)
        if (columns, rows) == (self.columns, self._model.rows):
            return
        has_one_more = len(columns) == len(self.columns) + 1 and len(self.columns) > 0
        self._model.beginResetModel()
        self._model.columns, self._model.rows = columns, rows
        self._model.endResetModel()
        width_of = self.fontMetrics().horizontalAdvance
        for position, shown in enumerate(columns[:_MOST_MEASURED]):
            longest = max(shown.cells, key=len, default="")
            self.setColumnWidth(
                position, min(max(width_of(shown.name) + 44, width_of(longest) + 24), _WIDEST)
            )
        if has_one_more:  # It is usually a new formula, whose results should be in sight.
            self.updateGeometries()
            self.horizontalScrollBar().setValue(self.horizontalScrollBar().maximum())
