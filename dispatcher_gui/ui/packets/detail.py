"""One packet: its cause, deliveries, files, timeline and parts."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget

from dispatcher_gui.app.window import packet_list
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.output_passwords import passwords_of
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import DeliveryDetail, PacketDetail
from dispatcher_gui.model.packets import RESUBMITTABLE, Kind, State
from dispatcher_gui.model.resends import obstacle
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.outputs.viewer import open_file, save_file
from dispatcher_gui.ui.packets import changed_parts
from dispatcher_gui.ui.packets.approval import ApprovalDialog
from dispatcher_gui.ui.packets.delivery_rows import delivery_row, mail_card
from dispatcher_gui.ui.packets.resend_dialog import ResendDialog
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import button, clipped, label, named
from dispatcher_gui.ui.widgets.dialogs import TextDialog
from dispatcher_gui.ui.widgets.display_text import size_text, state_cell, time_text
from dispatcher_gui.ui.widgets.layouts import LayoutPart, column, framed, row, scrolling
from dispatcher_gui.ui.widgets.picker import pick
from dispatcher_gui.ui.widgets.table import TableWidget

_INTERNAL_KINDS = Kind.NOTICE, Kind.FEED, Kind.OPENED, Kind.RESEND
"""The kinds of packet that hold no original of the user's."""
_APPROVE = "Approve…"
_EXPIRED = (
    "Its files have been deleted, so it can't be sent again. Only this record is left. Settings says how "
    "long files are kept."
)
_MAX_RESENDS_IN_MENU = 4
_MAX_LINES = 30
"""The limit for each list, since every line is a widget. Parts have a table instead."""


class PacketDetailPane(QStackedWidget):
    """The pane that shows the selected packet, with the buttons that act on it."""

    shown = Signal()
    """Emitted when it has read a packet, or a change to it."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._home_service = context, context.home_service
        self._id: int | None = None
        self.detail: PacketDetail | None = None
        self._change_token: object = None
        self._hint, self._area = label("", "muted", wrap=True), scrolling(column())
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._hint.setMargin(24)
        self.addWidget(self._hint)
        self.addWidget(self._area)
        self.setMinimumWidth(300)
        self.show_packet(None)
        context.changed.connect(self._refresh)

    def show_packet(self, id: int | None, selected: int = 0) -> None:
        self._id = id
        if id is None:
            background.ignore_results(self, "detail")
            hint = "Select a packet to see what became of it."
            self._show_message(f"{selected} packets are selected." if selected else hint)
        else:
            self._change_token = self._context.snapshot.change_token
            work = partial(self._home_service.detail, id)
            background.run(self, work, self._show, self._show_message, "detail")

    def _show_message(self, text: str) -> None:
        self.detail = None
        self._hint.setText(text)
        self.setCurrentWidget(self._hint)

    def _refresh(self) -> None:
        changed = self._change_token != self._context.snapshot.change_token
        if self._id and changed and self.isVisible() and not background.is_busy(self, "detail"):
            self.show_packet(self._id)

    def _show(self, detail: PacketDetail) -> None:
        if detail != self.detail:
            is_same_packet = self.detail is not None and self.detail.summary.id == detail.summary.id
            self.detail, top = detail, self._area.verticalScrollBar().value()
            self._area.takeWidget().deleteLater()
            self._area.setWidget(framed(column(*self._content(detail), None, margin=14, gap=6), "clear"))
            self._area.verticalScrollBar().setValue(top if is_same_packet else 0)
            self.setCurrentWidget(self._area)
            self.shown.emit()

    def _content(self, detail: PacketDetail) -> Iterator[LayoutPart]:
        packet = detail.summary
        yield label(packet.name, "title", wrap=True)
        profile = self._context.snapshot.name_of(packet.profile)
        yield label(f"{packet.state.capitalize()} · {profile} · packet {packet.id}", "muted", wrap=True)
        if detail.held:
            yield named(label(f"Held for approval: {detail.held}.", "note", wrap=True), "Held")
        if packet.error:
            role = "alarm" if packet.state == State.ERROR else "note"
            cause = named(label(clipped(reworded(packet.error)), role, wrap=True), "Cause")
            cause.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            yield cause
        if detail.expired:
            yield named(label(_EXPIRED, "note", wrap=True), "Files gone")
        actions = self._button_actions(detail).items()
        buttons = [button(text, call, role="primary" if text == _APPROVE else "") for text, call in actions]
        yield row(*buttons, None, gap=6)
        deliveries = [*self._delivery_rows(detail)]
        yield from _section("Deliveries", deliveries, len(detail.deliveries) - _MAX_LINES)
        files = [(file, "Source") for file in detail.files]
        sources = {(file.stored, file.name) for file in detail.files}
        outputs = {(file.stored, file.name): file for sent in detail.deliveries for file in sent.files}
        files += [(file, "Output") for key, file in outputs.items() if key not in sources]
        yield from _section(
            "Files",
            [self._file_row(file, kind) for file, kind in files[:_MAX_LINES]],
            len(files) - _MAX_LINES,
        )
        if detail.children:
            yield from _section("Parts", [self._parts_table(detail)])
        events = [_event_row(time_text(event.at), event.message) for event in detail.events[-_MAX_LINES:]]
        yield from _section("Timeline", events, len(detail.events) - _MAX_LINES)

    def _delivery_rows(self, detail: PacketDetail) -> Iterator[LayoutPart]:
        """A mail is shown once, below all its recipients."""
        resends = self._resends(detail)
        for _, of_message in groupby(detail.deliveries[:_MAX_LINES], attrgetter("message")):
            for delivery in of_message:
                buttons = [button("Send again…", resends[delivery.id])] if delivery.id in resends else []
                yield delivery_row(delivery, *buttons)
            if delivery.is_mail:
                yield mail_card(delivery)

    def _resends(self, detail: PacketDetail) -> dict[int, Callable[[], object]]:
        def ask(delivery: DeliveryDetail) -> None:
            ResendDialog(self, self._context, detail.summary, delivery).open()

        shown = () if detail.expired else detail.deliveries[:_MAX_LINES]
        return {delivery.id: partial(ask, delivery) for delivery in shown if not obstacle(delivery)}

    def packet_actions(self) -> dict[str, Callable[[], object]]:
        """What can be done with the packet that is shown, for its row's menu."""
        if self.detail is None:
            return {}
        resends = self._resends(self.detail)
        offered = [each for each in self.detail.deliveries if each.id in resends][:_MAX_RESENDS_IN_MENU]
        return {
            f"Send again to {clipped(each.recipient or with_markers(each.target), 50)}…": resends[each.id]
            for each in offered
        } | self._button_actions(self.detail)

    def _button_actions(self, detail: PacketDetail) -> dict[str, Callable[[], object]]:
        packet, actions = detail.summary, dict[str, Callable[[], object]]()
        if detail.held:
            actions[_APPROVE] = lambda: ApprovalDialog(self, self._context, packet.id, packet.name).open()
        if detail.changed:
            actions["Changed parts…"] = lambda: changed_parts.resubmit(self, self._context, [packet.id])
        if packet.state in RESUBMITTABLE and packet.kind not in _INTERNAL_KINDS:
            if packet.kind == Kind.TASK and detail.files:
                actions["Edit XML…"] = lambda: self._edit_xml(detail)
            if len(detail.files) < 2:
                actions["Replace file…"] = lambda: self._replace(packet.id, 0)
        elif (
            packet.finished
            and not (detail.changed or detail.expired)
            and packet.kind not in (*_INTERNAL_KINDS, Kind.IMPORT)
        ):
            actions["Run through again…"] = lambda: self._run_again(detail)
        if packet.parent:
            actions["Show its parent"] = lambda: self._context.packet_wanted.emit(packet.parent)
        return actions

    def _file_row(self, file: File, kind: str) -> LayoutPart:
        detail, load = self.detail, partial(packet_list.loaded, self._home_service, file)
        about = column(label(file.name, wrap=True), label(f"{kind} · {size_text(file.size)}", "muted"), gap=0)
        if detail and detail.expired:
            return about
        passwords = partial(passwords_of, self._home_service, detail.summary.id) if detail else tuple
        buttons = [
            button("Open", lambda: open_file(self, self._context, file.name, load, passwords)),
            button("Save…", lambda: save_file(self, file.name, load)),
        ]
        if detail and len(detail.files) > 1 and kind == "Source" and detail.summary.state == State.ERROR:
            buttons.append(
                button("Replace…", partial(self._replace, detail.summary.id, detail.files.index(file)))
            )
        for file_button in buttons:
            file_button.setAccessibleName(f"{file_button.accessibleName()} {file.name}")
        return row(about, *buttons, gap=6, grow=about)

    def _parts_table(self, detail: PacketDetail) -> TableWidget:
        table, shown = TableWidget("Parts", [("State", 12), ("Name", 0)]), detail.children
        shown = sorted(shown, key=lambda child: child.state != State.ERROR)[:500]
        table.fill([[state_cell(child.state), child.name] for child in shown], [child.id for child in shown])
        table.horizontalHeader().hide()
        table.setFixedHeight(min(len(shown), 6) * table.verticalHeader().defaultSectionSize() + 4)
        for signal in table.clicked, table.activated:
            signal.connect(lambda index: self._context.packet_wanted.emit(table.keys[index.row()]))
        return table

    def _replace(self, id: int, position: int) -> None:
        def chosen(path: Path) -> None:
            def work() -> str:
                packet_list.replace_file(self._home_service, id, position, path)
                return "The file was replaced. Resubmit the packet to send it."

            self._context.run_action("The file wasn't replaced", work)

        pick(self, "Choose the corrected file", chosen)

    def _edit_xml(self, detail: PacketDetail) -> None:
        id, context = detail.summary.id, self._context

        def save(text: str, dialog: TextDialog) -> None:
            def resubmit_saved(_: object) -> None:
                dialog.accept()
                context.run_action("Nothing was resubmitted", lambda: context.controller.resubmit([id]))

            work = partial(packet_list.replace_xml, self._home_service, id, text)
            background.run(dialog, work, resubmit_saved, dialog.message_label.show_text)

        work = partial(packet_list.xml_text, self._home_service, detail.files[0])
        background.run(
            self,
            work,
            lambda text: TextDialog(self, detail.summary.name, text, "Save and resubmit", save).open(),
            dialogs.on_error(self, "It can't be edited"),
        )

    def _run_again(self, detail: PacketDetail) -> None:
        def work() -> str:
            new, key = packet_list.send_again(self._home_service, detail.summary.id)
            return self._context.controller.dispatch([key], f"It is being sent again, as packet {new}.")

        details = (
            "A new packet is made from its stored files, and is sent to all the targets that the profile "
            "has today."
        )
        answers = {"Run again": lambda: self._context.run_action("It wasn't sent again", work)}
        dialogs.ask(self, f"Run {detail.summary.name} through its profile again?", details, answers)


def _section(title: str, lines: list[LayoutPart], left_out: int = 0) -> Iterator[LayoutPart]:
    if lines:
        heading = label(title, "strong")
        heading.setContentsMargins(0, 8, 0, 0)
        yield heading
        yield from lines
    if left_out > 0:
        yield label(f"…and {left_out:,} more", "muted")


def _event_row(when: str, message: str) -> LayoutPart:
    stamp, text = label(when, "muted"), label(clipped(with_markers(reworded(message)), 600), wrap=True)
    stamp.setMinimumWidth(stamp.fontMetrics().horizontalAdvance("Today 00:00:00") + 4)
    stamp.setAlignment(Qt.AlignmentFlag.AlignTop)
    return row(stamp, text, gap=10, grow=text)
