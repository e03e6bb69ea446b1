"""The Packet Builder's tree. Rows are made as they are opened, so that a file of any size opens at once."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from dispatcher_gui.app.window.packet_draft import PacketNode
from dispatcher_gui.ui.packet_builder.fields import title_of

_PAGE_SIZE = 200


class PartsTree(QTreeWidget):
    """The tree of a task packet's parts, which shows long lists of them a page at a time."""

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Parts")
        self.setHeaderHidden(True)
        self.setUniformRowHeights(True)
        self.setIndentation(14)
        self.path: list[PacketNode] = []
        """From the file down to the selected part."""
        self._paths: dict[QTreeWidgetItem, list[PacketNode]] = {}
        self._items: dict[PacketNode, QTreeWidgetItem] = {}
        self._paging_rows: dict[QTreeWidgetItem, tuple[list[PacketNode], int]] = {}
        """The rows that stand for parts left out, each with the part that it leads to."""
        self.itemExpanded.connect(lambda item: self._fill(self._paths[item]))
        self.currentItemChanged.connect(self._on_current_changed)
        self.itemClicked.connect(self._turn_page)
        self.itemActivated.connect(self._turn_page)

    def show_parts(self, path: Sequence[PacketNode], expand_all: bool) -> None:
        """Selects the last node of `path`. Without `expand_all`, only the nodes on `path` are expanded."""
        self.blockSignals(True)
        self.clear()
        self._paths, self._paging_rows, self._items = {}, {}, {}
        self.setItemsExpandable(not expand_all)
        self.setRootIsDecorated(not expand_all)
        if expand_all:
            self._fill([path[0]], expand_all=True)
            self.expandAll()
        for depth, node in enumerate(path[1:], 1):
            self._fill([*path[:depth]], path[depth - 1].children.index(node))
        self.blockSignals(False)
        if item := self._items.get(path[-1]):
            self.setCurrentItem(item)

    def retitle(self, node: PacketNode) -> None:
        for part in node, *node.children[:_PAGE_SIZE]:
            if part in self._items:
                self._items[part].setText(0, title_of(part))

    def _fill(self, path: list[PacketNode], around: int = 0, expand_all: bool = False) -> None:
        # The file has no row. A wrapper of `invisibleRootItem` would outlive the tree, and can crash the process.
        parent_item = self._items[path[-1]] if len(path) > 1 else self
        parts = path[-1].children
        if parent_item.childCount() if isinstance(parent_item, QTreeWidgetItem) else self.topLevelItemCount():
            return
        first = around - around % _PAGE_SIZE
        end = len(parts) if expand_all else first + _PAGE_SIZE
        if first:
            self._paging_rows[QTreeWidgetItem(parent_item, [f"Show earlier ({first:,})…"])] = path, first - 1
        for node in parts[first:end]:
            item = self._items[node] = QTreeWidgetItem(parent_item, [title_of(node)])
            self._paths[item] = [*path, node]
            if expand_all:
                self._fill([*path, node], expand_all=True)
            elif node.children:
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        if end < len(parts):
            self._paging_rows[QTreeWidgetItem(parent_item, [f"Show later ({len(parts) - end:,})…"])] = (
                path,
                end,
            )

    def _on_current_changed(self, item: QTreeWidgetItem | None) -> None:
        if item in self._paths:
            self.path = self._paths[item]
            self.chosen.emit()

    def _turn_page(self, item: QTreeWidgetItem) -> None:
        if item in self._paging_rows:
            path, position = self._paging_rows[item]
            self.show_parts([*path, path[-1].children[position]], expand_all=False)
