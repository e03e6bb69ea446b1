"""The context menu of a table's rows, and Copy."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, Qt
from PySide6.QtGui import QAction, QGuiApplication, QKeySequence
from PySide6.QtWidgets import QAbstractItemView, QMenu

from dispatcher_gui.ui.widgets.basic import named

RowActions = Mapping[str, Callable[[], object]]
FULL_TEXT = Qt.ItemDataRole.UserRole
"""The role of what Copy takes from a cell that shows less than that."""


class RowMenu:
    """Gives a view Ctrl+C, and a menu of Copy and whatever `actions` offers for the selected rows."""

    def __init__(self, view: QAbstractItemView) -> None:
        self._view = view
        self._menu: QMenu | None = None
        self._cell = QPersistentModelIndex()
        self._offered: list[str] = []
        self.actions: Callable[[], RowActions] = dict
        self._copy = QAction("Copy", view)
        self._copy.setShortcut(QKeySequence.StandardKey.Copy)
        self._copy.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self._copy.triggered.connect(lambda: self._copy_rows())
        view.addAction(self._copy)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        view.customContextMenuRequested.connect(lambda position: self._open(position))

    def _open(self, position: QPoint) -> None:
        if self._view.selectionModel().hasSelection():
            self._cell = QPersistentModelIndex(self._view.indexAt(position))
            self._menu = self._menu or named(QMenu(self._view), "Row menu")
            self._fill(self._menu)
            self._menu.popup(self._view.viewport().mapToGlobal(position))

    def renew(self) -> None:
        """For an open menu, when more has been read about its row."""
        if self._menu and self._menu.isVisible() and [*self.actions()] != self._offered:
            self._fill(self._menu)

    def _fill(self, menu: QMenu) -> None:
        menu.clear()
        actions = self.actions()
        self._offered = [*actions]
        menu.addAction(self._copy)
        if self._cell.isValid() and (text := _text(self._cell)):
            title = self._view.model().headerData(self._cell.column(), Qt.Orientation.Horizontal)
            copy_cell = menu.addAction(f"Copy “{str(title).replace('&', '&&')}” only")
            copy_cell.triggered.connect(lambda: _to_clipboard([[text]]))
        menu.addSeparator()
        for label, call in actions.items():
            menu.addAction(label.replace("&", "&&")).triggered.connect(lambda _=False, call=call: call())

    def _copy_rows(self) -> None:
        columns = range(self._view.model().columnCount())
        rows = sorted(self._view.selectionModel().selectedRows(), key=_place)
        if rows:
            _to_clipboard([[_text(index.siblingAtColumn(column)) for column in columns] for index in rows])


def _text(index: QModelIndex | QPersistentModelIndex) -> str:
    return str(index.data(FULL_TEXT) or index.data() or "")


def _place(index: QModelIndex) -> tuple[int, ...]:
    return (*_place(index.parent()), index.row()) if index.isValid() else ()


def _to_clipboard(rows: list[list[str]]) -> None:
    """As tab-separated lines, which a spreadsheet takes as cells. None of them becomes a formula there."""
    from dispatcher_gui.formats.csv.writer import as_lines

    QGuiApplication.clipboard().setText(as_lines(rows, "\t", True, "\n").removesuffix("\n"))
