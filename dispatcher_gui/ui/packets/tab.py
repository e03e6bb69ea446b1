"""Packets: a page of the ledger at a time, beside the selected packet."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import packet_list, packet_rows
from dispatcher_gui.app.window.packet_list import PacketListQuery
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import RESUBMITTABLE, UNFINISHED, State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.packets import changed_parts
from dispatcher_gui.ui.packets.detail import PacketDetailPane
from dispatcher_gui.ui.packets.filters import PacketFilterBar
from dispatcher_gui.ui.packets.packet_tree import PacketPage, PacketTree, packet_page
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import button, icon_button, label
from dispatcher_gui.ui.widgets.layouts import column, framed, row, split
from dispatcher_gui.ui.widgets.row_menu import RowActions

PAGE = 100


class PacketsTab(QWidget):
    """The tab that lists packets a page at a time, with buttons to resubmit and discard them."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._home_service = context, context.home_service
        self._offset = 0
        self._change_token: object = None
        self._shown_query: PacketListQuery | None = None
        self._to_reveal: int | None = None
        self.filters, self.detail = PacketFilterBar(context), PacketDetailPane(context)
        self.table = PacketTree()
        self._resubmit = button(
            "Resubmit", lambda: self._resubmit_ids(self._resubmittable_ids()), role="primary"
        )
        self._discard = button("Discard", lambda: self._confirm_discard(self._unsent_ids()))
        self._all = button("All errors…", self._ask_about_all)
        self._range_label = label("", "muted")
        self._earlier = icon_button("Previous page", lambda: self._go_to(self._offset - PAGE), "left")
        self._later = icon_button("Next page", lambda: self._go_to(self._offset + PAGE), "right")
        paging = self._range_label, self._earlier, self._later
        footer = row(self._resubmit, self._discard, self._all, None, *paging, gap=6)
        left = framed(column(self.filters, self.table, footer, margin=12))
        self.setLayout(column(split("packets", (left, 670), (self.detail, 400))))
        self.filters.changed.connect(lambda: self._go_to(0))
        self.table.chosen.connect(self._on_selection)
        self.table.sorted.connect(lambda: self._go_to(0))
        self.table.wants_reading.connect(self._read)
        self.table.filled.connect(self._on_filled)
        self.table.row_menu.actions = self._row_actions
        self.detail.shown.connect(lambda: self.table.row_menu.renew())
        context.changed.connect(self._refresh)
        self._update_buttons()
        self._show_total(0)
        self._range_label.clear()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def reveal(self, id: int) -> None:
        """Shows one packet, whether or not it is on this page."""
        self._cancel_reveal()
        self.table.clearSelection()
        self.detail.show_packet(id)
        if self.table.select(id):
            return

        def open_rows(openings: dict[int, int]) -> None:
            self._to_reveal = id
            self.table.opened |= openings
            self._read()

        work = partial(packet_rows.openings_for, self._home_service, id, self.filters.wanted)
        background.run(self, work, open_rows, self._show_error, "reveal")

    def _cancel_reveal(self) -> None:
        self._to_reveal = None
        background.ignore_results(self, "reveal")

    def _refresh(self) -> None:
        busy = background.is_busy(self, "page") or background.is_busy(self, "count")
        if self.isVisible() and self._change_token != self._context.snapshot.change_token and not busy:
            self._read()

    def _go_to(self, offset: int) -> None:
        self._offset = max(offset, 0)
        self.table.scrollToTop()
        self._read()

    def _read(self) -> None:
        snapshot, wanted, opened = self._context.snapshot, self.filters.wanted, dict(self.table.opened)
        self._change_token = snapshot.change_token
        # A search lists every match, so that a part is found although its file doesn't match.
        is_folded = not wanted.search
        listed = replace(wanted, folded_under=wanted) if is_folded else wanted
        query = PacketListQuery(listed, self.filters.errors_first, *self.table.order, self._offset, PAGE)
        background.ignore_results(self, "count")

        def read() -> PacketPage:
            return packet_page(packet_rows.page(self._home_service, query, opened), snapshot, is_folded)

        background.run(self, read, partial(self._show, query), self._show_error, "page")

    def _show_error(self, reason: str) -> None:
        self._change_token = None
        self.table.show_message(reason)

    def _show(self, query: PacketListQuery, page: PacketPage) -> None:
        if self._offset and not page.rows:
            return self._go_to(0)
        was_refiltered = self._shown_query is not None and query.wanted != self._shown_query.wanted
        has_emptied = bool(self.table.page.rows and not page.rows)
        is_still_listed = bool(page.packets.keys() & self.table.selected)
        if (was_refiltered or has_emptied) and not is_still_listed and self._to_reveal is None:
            self.detail.show_packet(None)
        self._shown_query = query
        if_empty = "No packet matches these filters."
        if self.filters.wanted == PacketFilter():
            if_empty = "Packets appear here as profiles take files."
        profiles = {packet.profile for packet in page.packets.values()} | {*self._context.snapshot.profiles}
        has_parts = bool(page.with_parts) or any(packet.parent for packet in page.packets.values())
        has_profiles = len(profiles) > 1 and not query.wanted.profiles
        self.table.choose_columns(has_parts or bool(query.wanted.search), has_profiles)
        self.table.show_page(page, if_empty)
        if len(page.rows) < PAGE:
            return self._show_total(self._offset + len(page.rows))
        # Counting may take as long again as finding, so the rows don't wait for it.
        count = partial(packet_list.count, self._home_service, query.wanted)
        return background.run(self, count, self._show_total, self._show_error, "count")

    def _on_filled(self) -> None:
        if self._to_reveal is not None:
            self.table.select(self._to_reveal)
            self._to_reveal = None
        self._update_buttons()

    def _show_total(self, total: int) -> None:
        last = self._offset + len(self.table.page.rows)
        paged = total > PAGE
        self._range_label.setText(
            f"{self._offset + 1:,}–{last:,} of {total:,}" if paged else counted(total, "packet")
        )
        for arrow, usable in (self._earlier, self._offset > 0), (self._later, last < total):
            arrow.setVisible(paged)
            arrow.setEnabled(usable)

    def _on_selection(self) -> None:
        self._cancel_reveal()
        selected = self.table.selected
        self.detail.show_packet(selected[0] if len(selected) == 1 else None, len(selected))
        self._update_buttons()

    def _row_actions(self) -> RowActions:
        actions: dict[str, Callable[[], object]] = {}
        selected, shown = self.table.selected, self.detail.detail
        if len(selected) == 1 and (id := selected[0]) in self.table.page.with_parts:
            is_open = id in self.table.opened
            actions["Hide its parts" if is_open else "Show its parts"] = partial(
                self.table.set_open, id, not is_open
            )
        if shown and selected == [shown.summary.id]:
            actions |= self.detail.packet_actions()
        if ids := self._resubmittable_ids():
            actions["Resubmit"] = partial(self._resubmit_ids, ids)
        if ids := self._unsent_ids():
            actions["Discard…"] = partial(self._confirm_discard, ids)
        return actions

    def _resubmittable_ids(self) -> list[int]:
        return [packet.id for packet in self.table.selected_packets if packet.state in RESUBMITTABLE]

    def _unsent_ids(self) -> list[int]:
        return [each.id for each in self.table.selected_packets if each.state in (State.ERROR, *UNFINISHED)]

    def _update_buttons(self) -> None:
        self._resubmit.setEnabled(bool(self._resubmittable_ids()))
        self._discard.setEnabled(bool(self._unsent_ids()))
        states = self._states_of_all()
        self._all.setText("All errors…" if states == (State.ERROR,) else "All of these…")
        self._all.setAccessibleName(self._all.text().removesuffix("…"))
        self._all.setEnabled(any(self._context.snapshot.counts[state] for state in states))

    def _states_of_all(self) -> tuple[State, ...]:
        """Returns the states that the All button acts on: error, unless only unsent packets are shown."""
        shown = tuple(self.filters.wanted.states)
        return shown if shown and {*shown} <= {*UNFINISHED} else (State.ERROR,)

    def _resubmit_ids(self, ids: Sequence[int]) -> None:
        self.table.setFocus()  # Otherwise the focus would jump to the log when the button is disabled.
        changed_parts.resubmit(self, self._context, ids)

    def _discard_ids(self, ids: Sequence[int]) -> None:
        self._context.run_action("Nothing was discarded", lambda: self._context.controller.discard(ids))

    def _confirm_discard(self, ids: Sequence[int]) -> None:
        question = f"Discard {counted(len(ids), 'packet')}?"
        details = (
            "Whatever hasn't been delivered yet won't be sent. The history keeps the record, and the "
            "originals stay."
        )
        dialogs.ask(self, question, details, {"Discard": lambda: self._discard_ids(ids)})

    def _ask_about_all(self) -> None:
        states = self._states_of_all()
        wanted = replace(self.filters.wanted, states=states)

        def ask(found: tuple[list[int], list[int]]) -> None:
            all_ids, certain = found
            details = "These are all that match the filters, on every page."
            if uncertain := len(all_ids) - len(certain):
                details += f" Resubmitting leaves out {uncertain:,} that may already have printed or run."
            answers: dict[str, Callable[[], object]] = {
                "Resubmit all": lambda: self._resubmit_ids(certain),
                "Discard all": lambda: self._confirm_discard(all_ids),
            }
            if not {*states} & {*RESUBMITTABLE}:
                del answers["Resubmit all"]
            condition = "in error" if states == (State.ERROR,) else "not sent"
            title = f"{counted(len(all_ids), 'packet')} {condition}"
            dialogs.ask(self, title, details, answers if all_ids else {})

        ids_of = partial(packet_list.ids, self._home_service)
        background.run(self, lambda: (ids_of(wanted), ids_of(replace(wanted, certain=True))), ask)
