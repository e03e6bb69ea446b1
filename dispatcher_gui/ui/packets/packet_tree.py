"""The list of packets. A split file's parts are read when its row is opened, and more of them as the user scrolls."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal

from dispatcher_gui.app.window.form_messages import reworded_briefly
from dispatcher_gui.app.window.packet_rows import PARTS_AT_ONCE, PacketRow
from dispatcher_gui.app.window.snapshot import HomeSnapshot
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.history import PacketSummary, SortColumn
from dispatcher_gui.model.packets import Kind, State
from dispatcher_gui.model.run_totals import part_key
from dispatcher_gui.ui.widgets.display_text import state_cell, time_text
from dispatcher_gui.ui.widgets.table import TableCell
from dispatcher_gui.ui.widgets.theme import GREY, RED
from dispatcher_gui.ui.widgets.tree import TreeRow, TreeWidget

_COLUMNS: dict[tuple[str, int], SortColumn | None] = {
    ("State", 16): "state",
    ("Name", 0): "name",
    ("Goes to", 0): None,
    ("Profile", 12): "profile",
    ("Received", 13): "id",
}
_GOES_TO, _PROFILE, _RECEIVED = 2, 3, 4


class PacketPage(NamedTuple):
    """A page of packets, ready to be shown."""

    rows: list[TreeRow]
    packets: dict[int, PacketSummary]
    """Every one that has a row, parts included."""
    with_parts: set[int]
    with_more_parts: list[int]


def packet_page(found: Sequence[PacketRow], snapshot: HomeSnapshot, is_folded: bool) -> PacketPage:
    """Touches no widget, so thousands of rows are worded off the window's thread."""
    page = PacketPage([], {}, set(), [])

    def tree_row(row: PacketRow, whole: PacketSummary | None) -> TreeRow:
        packet = page.packets[row.packet.id] = row.packet
        name = part_key(packet.name, whole.name) if whole and packet.kind == Kind.PART else packet.name
        cells: list[TableCell | str] = [
            state_cell(packet.state, row.percent),
            TableCell(name, whole=packet.name),
        ]
        # A part's profile and time are its file's, which leaves the room to its recipients or its error.
        if whole is None or whole.profile != packet.profile:
            cells += [_destination_cell(row), snapshot.name_of(packet.profile), time_text(packet.accepted)]
        elif packet.state == State.ERROR and not (row.places or row.part_states):
            cells.append(TableCell(reworded_briefly(packet.error or ""), colour=RED))
        else:
            cells.append(_destination_cell(row))
        if not (row.part_states and is_folded):
            return TreeRow(packet.id, cells)
        page.with_parts.add(packet.id)
        parts = [tree_row(part, packet) for part in row.parts]
        if row.parts_to_come:
            page.with_more_parts.append(packet.id)
            more = "", TableCell(f"{row.parts_to_come:,} more…", colour=GREY)
            parts.append(TreeRow(-packet.id, more, is_selectable=False))
        return TreeRow(packet.id, cells, parts)

    page.rows.extend(tree_row(row, None) for row in found)
    return page


def _destination_cell(row: PacketRow) -> TableCell:
    if row.part_states:
        return TableCell(row.progress, colour=RED if row.part_states[State.ERROR] else None)
    return TableCell(with_markers(", ".join(row.places)))


class PacketTree(TreeWidget):
    """The rows of one page of packets. It keeps which of them are open, and how they are sorted."""

    wants_reading = Signal()
    """Emitted when it needs parts that it hasn't been given."""
    sorted = Signal()

    def __init__(self) -> None:
        super().__init__("Packets", [*_COLUMNS], many=True)
        self.page = PacketPage([], {}, set(), [])
        self.opened: dict[int, int] = {}
        """For each open row, how many of its parts are wanted."""
        self._sorting = _RECEIVED, Qt.SortOrder.DescendingOrder
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header = self.header()
        header.setSectionsClickable(True)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(*self._sorting)
        header.sortIndicatorChanged.connect(self._on_sort)
        self.toggled.connect(self._on_toggle)
        self.verticalScrollBar().valueChanged.connect(self._want_more)

    @property
    def order(self) -> tuple[SortColumn, bool]:
        """The column that it is sorted by, and whether downwards."""
        section, direction = self._sorting
        return [*_COLUMNS.values()][section] or "id", direction == Qt.SortOrder.DescendingOrder

    def _on_sort(self, section: int, direction: Qt.SortOrder) -> None:
        if [*_COLUMNS.values()][section] is None:
            self.header().setSortIndicator(*self._sorting)
        elif (section, direction) != self._sorting:
            self._sorting = section, direction
            self.sorted.emit()

    def show_page(self, page: PacketPage, empty: str) -> None:
        self.page = page
        self.fill(page.rows, empty)

    def choose_columns(self, has_recipients: bool, has_profiles: bool) -> None:
        """Columns that would say little give their room to the names."""
        self.setColumnHidden(_GOES_TO, not has_recipients)
        self.setColumnHidden(_PROFILE, not has_profiles)

    @property
    def selected_packets(self) -> list[PacketSummary]:
        return [self.page.packets[id] for id in self.selected if id in self.page.packets]

    def _on_toggle(self, id: int, is_open: bool) -> None:
        if is_open:
            self.opened.setdefault(id, PARTS_AT_ONCE)
        else:
            self.opened.pop(id, None)
        self.wants_reading.emit()

    def _want_more(self) -> None:
        """The number doubles, so that scrolling through thousands takes few readings."""
        for id in [id for id in self.page.with_more_parts if id in self.opened and self.is_in_sight(-id)]:
            self.page.with_more_parts.remove(id)
            self.opened[id] *= 2
            self.wants_reading.emit()
