"""The notification queue."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.history import Notification
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, clipped, icon_button, label
from dispatcher_gui.ui.widgets.display_text import time_text
from dispatcher_gui.ui.widgets.layouts import column, row
from dispatcher_gui.ui.widgets.table import TableCell, TableWidget
from dispatcher_gui.ui.widgets.theme import GREY

_PAGE_SIZE = 100


class NotificationsTab(QWidget):
    """The tab that lists notifications, a page at a time."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._home_service = context, context.home_service
        self._items: dict[int, Notification] = {}
        self._page_starts: list[int] = []
        """For each page after the first, the id below which it starts."""
        self._shown_state: object = None
        self._table = TableWidget("Notifications", [("When", 17), ("Profile", 16), ("Message", 0)])
        self._full_message, self._summary = MessageLabel("note"), label("", "muted")
        self._open = button("Show its packet", self._show_packet)
        self._mark_all = button("Mark all as read", lambda: self._mark_read(None))
        self._newer = icon_button(
            "Newer notifications", lambda: self._load_page(self._page_starts[:-1]), "left"
        )
        self._older = icon_button(
            "Older notifications", lambda: self._load_page([*self._page_starts, min(self._items)]), "right"
        )
        footer = row(self._open, self._mark_all, None, self._summary, self._newer, self._older, gap=6)
        self.setLayout(column(self._table, self._full_message, footer, margin=12, grow=self._table))
        self._table.chosen.connect(self._on_selection)
        self._table.activated.connect(lambda: self._show_packet())
        context.changed.connect(self._refresh)
        self._show(())
        self._table.empty.clear()  # The text for an empty table waits until the first page has been read.

    def showEvent(self, event: QShowEvent) -> None:
        self._shown_state = None
        self._refresh()

    def _refresh(self) -> None:
        snapshot = self._context.snapshot
        state = snapshot.latest, snapshot.unread, snapshot.change_token, [*snapshot.outages]
        if self.isVisible() and state != self._shown_state and not background.is_busy(self, "page"):
            self._shown_state = state
            self._load_page(self._page_starts)

    def _load_page(self, page_starts: list[int]) -> None:
        def read() -> list[Notification]:
            return self._home_service.notifications(_PAGE_SIZE + 1, page_starts[-1] if page_starts else None)[
                ::-1
            ]

        self._page_starts = page_starts
        background.run(self, read, self._show, self._table.show_message, "page")

    def _show(self, found: Sequence[Notification]) -> None:
        snapshot, self._items = self._context.snapshot, {item.id: item for item in found[:_PAGE_SIZE]}
        rows = [_row(item, snapshot.name_of(item.profile)) for item in self._items.values()]
        self._table.fill(
            rows, [*self._items], "Nothing needs your attention. Errors and outages are announced here."
        )
        self._summary.setText(f"{snapshot.unread:,} unread" if rows else "")
        self._mark_all.setEnabled(snapshot.unread > 0)
        for arrow, usable in (self._newer, bool(self._page_starts)), (self._older, len(found) > _PAGE_SIZE):
            arrow.setVisible(bool(self._page_starts) or len(found) > _PAGE_SIZE)
            arrow.setEnabled(usable)
        self._show_selected()

    @property
    def _selected(self) -> Notification | None:
        return next((self._items[id] for id in self._table.selected), None)

    def _show_selected(self) -> None:
        item = self._selected
        self._full_message.show_text(
            clipped("\n".join(reworded(item.message).splitlines()[:5]), 600) if item else ""
        )
        self._open.setEnabled(bool(item and item.packet))

    def _on_selection(self) -> None:
        self._show_selected()
        item = self._selected
        if item and not item.read:
            self._mark_read([item.id])

    def _mark_read(self, ids: Sequence[int] | None) -> None:
        self._context.run_action(
            "They weren't marked as read", lambda: self._home_service.mark_notifications_read(ids)
        )

    def _show_packet(self) -> None:
        item = self._selected
        if item and item.packet:
            self._context.packet_wanted.emit(item.packet)


def _row(item: Notification, profile: str) -> list[TableCell]:
    when, message = time_text(item.at), reworded(item.message)
    if item.resolved:
        return [
            TableCell(when, "done", GREY),
            *(TableCell(text, "", GREY) for text in (profile, f"Resolved: {message}")),
        ]
    is_new = not item.read
    return [
        TableCell(when, "busy" if is_new else "stopped", bold=is_new),
        *(TableCell(text, bold=is_new) for text in (profile, message)),
    ]
