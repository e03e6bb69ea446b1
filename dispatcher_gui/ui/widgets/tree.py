"""A list whose rows may open into others. It takes thousands of rows a few at a time, so the window never pauses."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from PySide6.QtCore import QItemSelectionModel, QModelIndex, QPersistentModelIndex, QRect, Qt, QTimer, Signal
from PySide6.QtGui import QIcon, QPainter
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidget,
    QTreeWidgetItem,
)

from dispatcher_gui.ui.widgets.basic import clipped, label, tool_tip
from dispatcher_gui.ui.widgets.layouts import column
from dispatcher_gui.ui.widgets.row_menu import FULL_TEXT, RowMenu
from dispatcher_gui.ui.widgets.table import TableCell
from dispatcher_gui.ui.widgets.theme import icon

_SECONDS_PER_TURN = 0.02
_CHECK_STATES = {True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}
_KEY = Qt.ItemDataRole.UserRole + 1
_ONLY_THIS_ROW = QItemSelectionModel.SelectionFlag.ClearAndSelect | QItemSelectionModel.SelectionFlag.Rows


class TreeRow(NamedTuple):
    """One row, with a key that no other row of its tree has."""

    key: int
    cells: Sequence[TableCell | str]
    """If there are fewer than columns, the last takes the rest of the row."""
    children: Sequence["TreeRow"] | None = None
    """None if it can't be opened. It is empty for a row whose children are yet to be read."""
    is_ticked: bool | None = None
    """How its tick box starts, if it has one."""
    is_selectable: bool = True


@dataclass
class _Node:
    """A row as it is shown at present."""

    key: int
    item: QTreeWidgetItem
    cells: Sequence[TableCell | str] = ()
    can_open: bool = False
    children: list["_Node"] = field(default_factory=list)


class _SpanningDelegate(QStyledItemDelegate):
    """Paints a row's last cell across the columns that the row has no cells for. A tree can't span them itself."""

    def __init__(self, tree: QTreeWidget) -> None:
        super().__init__(tree)
        self._tree = tree

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        last = self._tree.itemFromIndex(index).columnCount() - 1
        if index.column() < last or last == self._tree.columnCount() - 1:
            return super().paint(painter, option, index)
        wide, header = QStyleOptionViewItem(option), self._tree.header()
        left = header.sectionViewportPosition(last)
        wide.rect = QRect(
            left, option.rect.top(), header.length() - header.sectionPosition(last), option.rect.height()
        )
        wide.textElideMode = Qt.TextElideMode.ElideRight
        painter.save()
        painter.setClipRect(option.rect)
        super().paint(painter, wide, index.sibling(index.row(), last))
        return painter.restore()


class TreeWidget(QTreeWidget):
    """A read-only tree whose rows have keys.

    Each column is a title with a width in characters, or 0 to share what is left.
    """

    chosen = Signal()
    """Emitted when other rows are selected."""
    toggled = Signal(object, bool)
    """Carries the key of a row that the user has opened or closed."""
    ticked = Signal(object, bool)
    filled = Signal()
    """Emitted when the last of the rows given to `fill` is in place."""

    def __init__(self, name: str, columns: Sequence[tuple[str, int]], many: bool = False) -> None:
        super().__init__()
        self._top_nodes: list[_Node] = []
        """`invisibleRootItem` must not hold them. Its wrapper outlives the tree, which can crash the process."""
        self._nodes: dict[int, _Node] = {}
        self._work: Iterator[None] = iter(())
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._continue)
        self.setAccessibleName(name)
        modes = QAbstractItemView.SelectionMode
        self.setSelectionMode(modes.ExtendedSelection if many else modes.SingleSelection)
        self.setUniformRowHeights(True)
        self.setItemDelegate(_SpanningDelegate(self))
        self.setIndentation(16)
        self.setHeaderLabels([title for title, _ in columns])
        self.header().setStretchLastSection(False)
        self.header().setSectionsMovable(False)
        for position, (_, characters) in enumerate(columns):
            resizing = QHeaderView.ResizeMode.Interactive if characters else QHeaderView.ResizeMode.Stretch
            self.header().setSectionResizeMode(position, resizing)
            self.setColumnWidth(position, self.fontMetrics().horizontalAdvance("0") * characters + 18)
        self.empty = label("", "muted", wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.viewport().setLayout(column(self.empty, margin=12))
        self.row_menu = RowMenu(self)
        self.itemSelectionChanged.connect(self.chosen)
        self.itemExpanded.connect(lambda item: self.toggled.emit(item.data(0, _KEY), True))
        self.itemCollapsed.connect(lambda item: self.toggled.emit(item.data(0, _KEY), False))
        self.itemChanged.connect(self._on_change)

    def _on_change(self, item: QTreeWidgetItem) -> None:
        self.ticked.emit(item.data(0, _KEY), item.checkState(0) == Qt.CheckState.Checked)

    def fill(self, rows: Sequence[TreeRow], empty: str = "") -> None:
        """Replaces the rows. Only those that differ are touched, and the selection follows its keys."""
        self.empty.setText(empty)
        self.empty.setVisible(not rows)
        self._work = self._update(None, rows)
        self._continue()

    def _continue(self) -> None:
        deadline, selected = time.monotonic() + _SECONDS_PER_TURN, self.selected
        self.blockSignals(True)
        is_done = all(time.monotonic() < deadline for _ in self._work)
        for key in {*selected} - {*self.selected} & self._nodes.keys():
            self._nodes[key].item.setSelected(True)
        self.blockSignals(False)
        if is_done:
            self._timer.stop()
            self.filled.emit()
        else:
            self._timer.start()

    def _children_of(self, parent: _Node | None) -> list[_Node]:
        return parent.children if parent else self._top_nodes

    def _update(self, parent: _Node | None, rows: Sequence[TreeRow]) -> Iterator[None]:
        """Yields wherever it may be interrupted, or dropped for a later `fill`."""
        nodes, wanted = self._children_of(parent), {row.key for row in rows}
        for position in reversed(range(len(nodes))):
            if nodes[position].key not in wanted:
                self._remove(parent, position)
                yield
        for position, row in enumerate(rows):
            # A row that has moved down is taken out here, and made again when its turn comes.
            if position + 1 < len(nodes) and nodes[position + 1].key == row.key:
                self._remove(parent, position)
            is_there = position < len(nodes) and nodes[position].key == row.key
            if not is_there or len(nodes[position].cells) != len(row.cells):
                self._insert(parent, position, row)
            node = nodes[position]
            _show(node, row)
            if row.children or node.children:
                yield from self._update(node, row.children or ())
            yield

    def _insert(self, parent: _Node | None, position: int, row: TreeRow) -> None:
        if earlier := self._nodes.get(row.key):
            if above := earlier.item.parent():
                self._remove(self._nodes[above.data(0, _KEY)], above.indexOfChild(earlier.item))
            else:
                self._remove(None, self.indexOfTopLevelItem(earlier.item))
        node = self._nodes[row.key] = _Node(row.key, QTreeWidgetItem())
        node.item.setData(0, _KEY, row.key)
        if row.is_ticked is not None:
            node.item.setCheckState(0, _CHECK_STATES[row.is_ticked])
        if not row.is_selectable:
            node.item.setFlags(Qt.ItemFlag.ItemIsEnabled)
        _show(node, row)
        self._children_of(parent).insert(position, node)
        if parent:
            parent.item.insertChild(position, node.item)
        else:
            self.insertTopLevelItem(position, node.item)
        if row.children:
            node.item.setExpanded(True)

    def _remove(self, parent: _Node | None, position: int) -> None:
        gone = [self._children_of(parent).pop(position)]
        if parent:
            parent.item.takeChild(position)
        else:
            self.takeTopLevelItem(position)
        for node in gone:
            del self._nodes[node.key]
            gone += node.children

    def show_message(self, message: str) -> None:
        self.fill([], empty=message)

    @property
    def selected(self) -> list[Any]:
        return [item.data(0, _KEY) for item in self.selectedItems()]

    def select(self, key: int) -> bool:
        """Returns whether there is such a row."""
        if node := self._nodes.get(key):
            self.setCurrentItem(node.item, 0, _ONLY_THIS_ROW)
            self.scrollToItem(node.item)
        return node is not None

    def set_open(self, key: int, is_open: bool) -> None:
        self._nodes[key].item.setExpanded(is_open)

    def set_ticked(self, key: int, is_ticked: bool) -> None:
        self._nodes[key].item.setCheckState(0, _CHECK_STATES[is_ticked])

    def is_in_sight(self, key: int) -> bool:
        node = self._nodes.get(key)
        return bool(node and self.visualItemRect(node.item).intersects(self.viewport().rect()))


def _show(node: _Node, row: TreeRow) -> None:
    item, can_open = node.item, row.children is not None
    if can_open != node.can_open:
        policies = QTreeWidgetItem.ChildIndicatorPolicy
        item.setChildIndicatorPolicy(policies.ShowIndicator if can_open else policies.DontShowIndicator)
    for position, cell in enumerate(row.cells) if row.cells != node.cells else ():
        if not node.cells or cell != node.cells[position]:
            _show_cell(item, position, TableCell(cell) if isinstance(cell, str) else cell, bool(node.cells))
    node.cells, node.can_open = row.cells, can_open


def _show_cell(item: QTreeWidgetItem, position: int, cell: TableCell, replaces: bool) -> None:
    shown = " ".join(clipped(cell.text, 300).splitlines())
    item.setText(position, shown)
    whole = cell.whole or cell.text
    if replaces or whole != shown:
        item.setData(position, FULL_TEXT, whole)
    if replaces or len(whole) > 16:
        item.setToolTip(position, tool_tip(whole) if len(whole) > 16 else "")
    if replaces or cell.icon:
        item.setIcon(position, icon(cell.icon) if cell.icon else QIcon())
    if replaces or cell.colour:
        item.setData(position, Qt.ItemDataRole.ForegroundRole, cell.colour)
    if cell.right:
        item.setTextAlignment(position, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
