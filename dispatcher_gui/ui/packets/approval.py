"""The approval of a held run: its totals, its exceptions, what has changed, and each part's outputs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from dispatcher_gui.app import trial_mails
from dispatcher_gui.app.held_outputs import held_messages
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.preview import PreviewMessage
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.held_file_view import view_held
from dispatcher_gui.model.held_runs import HeldPart, HeldRun, LeftOutPart
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.run_totals import RunTotals, part_key
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.outputs.messages import MessageOutputs
from dispatcher_gui.ui.outputs.parts import exception_row, named_few, parts_list, sending_row
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named, search_box
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import column, framed, row, split
from dispatcher_gui.ui.widgets.row_menu import RowActions
from dispatcher_gui.ui.widgets.tree import TreeRow

_NOT_SENT = {State.ERROR: "failed", State.SKIPPED: "matched no target", State.DISCARDED: "discarded"}


class _Review(NamedTuple):
    """A held run as the dialog shows it."""

    run: HeldRun
    parts: dict[int, HeldPart]
    exceptions: dict[int, LeftOutPart]
    remarks: dict[int, list[str]]
    """On the parts' new addresses."""
    rows: list[TreeRow]
    """The exceptions, then the parts with a new address, then the rest."""
    search_texts: list[str]
    """For each row."""


class ApprovalDialog(Dialog):
    """A dialog that shows all that a run would send, and approves it with or without some of its parts."""

    def __init__(self, parent: QWidget, context: WindowContext, id: int, name: str) -> None:
        super().__init__(parent, "Approval", 1180, 680)
        self._context, self._home_service, self._id, self._name = context, context.home_service, id, name
        self._review: _Review | None = None
        self._left_out: set[int] = set()
        self._totals = named(label("Reading the run…", "strong", wrap=True), "Totals")
        self._exceptions = named(MessageLabel("alarm"), "Exceptions")
        self._changes, self._result = named(MessageLabel("muted"), "Changes"), MessageLabel("muted")
        self._search, self._parts = (
            search_box("Find a part", "Find a part or an address"),
            parts_list(many=True),
        )
        self._new_addresses = named(MessageLabel("strong"), "New addresses")
        self._test = button("Send a test to me…", self._ask_for_test)
        self._outputs = MessageOutputs(self, context)
        self._outputs.set_short(True)
        self._approve = self.add_button("Approve", self._confirm, primary=True)
        self.add_button("Close", self.reject)
        left = framed(column(self._search, self._parts, self._outputs.table, grow=self._parts))
        right = framed(column(self._new_addresses, self._outputs.pane, grow=self._outputs.pane))
        body = split("", (left, 520), (right, 620), gap=12)
        heading = column(label(f"Approve {name}?", "title", wrap=True), self._totals, gap=2)
        remarks = column(self._changes, self._exceptions, self._result, gap=6)
        self.lay_out(heading, remarks, body, grow=body, beside=(self._test, *self._outputs.file_buttons))
        self._search.textChanged.connect(background.debounced(self, 150, self._fill))
        self._parts.chosen.connect(self._on_selection)
        self._parts.ticked.connect(self._on_tick)
        self._parts.filled.connect(self._on_filled)
        self._parts.row_menu.actions = self._row_actions
        self._show_part_soon = background.debounced(self, 80, self._show_part)
        self._show_totals_soon = background.debounced(self, 0, self._show_totals)
        self._read()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in the search box or the list must not send a run."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def _read(self) -> None:
        self._review = None
        self._update_buttons()
        work = partial(_read_review, self._home_service, self._id, self._name)
        background.run(self, work, self._show, self._totals.setText, "review")

    def _show(self, review: _Review) -> None:
        self._review = review
        self._left_out &= review.parts.keys()
        changes = review.run.changes
        if changes is None:
            self._changes.show_text("")
        else:
            missing = changes.missing_addresses
            text = f"{str(changes).removesuffix('.')} ({named_few(missing)})." if missing else str(changes)
            self._changes.show_text(text, "note" if changes.phrases else "muted")
        lines = [
            f"{counted(len(keys), 'part')} {words}, and won't go: {named_few(keys)}."
            for state, words in _NOT_SENT.items()
            if (
                keys := [
                    part_key(each.name, self._name) for each in review.run.left_out if each.state == state
                ]
            )
        ]
        has_failures = any(each.state == State.ERROR for each in review.run.left_out)
        self._exceptions.show_text("\n".join(lines), "alarm" if has_failures else "muted")
        self._parts.fill([])
        self._fill()
        self._show_totals()

    def _fill(self) -> None:
        if review := self._review:
            wanted = self._search.text().strip().casefold()
            rows = [
                each for each, text in zip(review.rows, review.search_texts, strict=True) if wanted in text
            ]
            ticked = [each._replace(is_ticked=False) if each.key in self._left_out else each for each in rows]
            self._parts.fill(ticked, "No part matches.")

    def _on_filled(self) -> None:
        if self._review and not self._parts.selected:
            if not any(
                map(
                    self._parts.select,
                    (each.key for each in self._review.rows if each.key in self._review.parts),
                )
            ):
                self._on_selection()
            self._parts.scrollToTop()

    def _show_totals(self) -> None:
        if review := self._review:
            going = [part.messages for id, part in review.parts.items() if id not in self._left_out]
            totals = RunTotals.of(going, bool(review.run.totals.parts))
            hint = "Untick a part to leave it out." if review.run.totals.parts > 1 else ""
            rest = f"{len(self._left_out):,} left out." if self._left_out else hint
            self._totals.setText(f"To send: {totals}. {rest}".strip())
        self._update_buttons()

    def _update_buttons(self) -> None:
        self._approve.setEnabled(bool(self._review and len(self._left_out) < len(self._review.parts)))
        self._test.setEnabled(self._selected_part is not None)

    @property
    def _selected_part(self) -> HeldPart | None:
        selected = self._parts.selected
        return self._review.parts.get(selected[0]) if self._review and len(selected) == 1 else None

    def _on_tick(self, id: int, is_ticked: bool) -> None:
        (self._left_out.discard if is_ticked else self._left_out.add)(id)
        self._show_totals_soon()

    def _row_actions(self) -> RowActions:
        review = self._review
        ids = [id for id in self._parts.selected if review and review.run.totals.parts and id in review.parts]

        def tick(is_ticked: bool) -> None:
            for id in ids:
                self._parts.set_ticked(id, is_ticked)

        actions: dict[str, Callable[[], object]] = {}
        if {*ids} - self._left_out:
            actions["Leave out"] = partial(tick, False)
        if {*ids} & self._left_out:
            actions["Put back in"] = partial(tick, True)
        if self._selected_part:
            actions["Send a test to me…"] = self._ask_for_test
        return actions

    def _on_selection(self) -> None:
        # The last part's pages must never stand beside this part's row.
        background.ignore_results(self, "part")
        self._outputs.show([])
        part = self._selected_part
        remarks = self._review.remarks.get(part.id, ()) if part and self._review else ()
        self._new_addresses.show_text("\n".join(f"{remark}." for remark in remarks))
        self._update_buttons()
        self._show_part_soon()

    def _show_part(self) -> None:
        home_service, selected = self._home_service, self._parts.selected
        if part := self._selected_part:

            def read() -> list[PreviewMessage]:
                return [message for id, message in held_messages(home_service, part.id) if id == part.id]

            def show(messages: Sequence[PreviewMessage]) -> None:
                view = partial(view_held, home_service, part.id)
                self._outputs.show(messages, "It is no longer held.", view, pages_first=True)

            background.run(self, read, show, self._outputs.show_problem, "part")
        elif self._review and len(selected) == 1:
            exception = self._review.exceptions[selected[0]]
            self._outputs.show_problem(f"{exception.name} won't go.\n{_why(exception)}")

    def _ask_for_test(self) -> None:
        if part := self._selected_part:
            _TestMailDialog(self, self._home_service, self._id, part, self._result.show_text).open()

    def _confirm(self) -> None:
        if not self._left_out:
            return self._send(discards=False)
        them = "it" if len(self._left_out) == 1 else "them"
        answers = {
            f"Approve, and keep {them} waiting": partial(self._send, discards=False),
            f"Approve, and discard {them}": partial(self._send, discards=True),
        }
        assert self._review
        keys = [part_key(self._review.parts[id].name, self._name) for id in sorted(self._left_out)]
        advice = "A part that waits can be corrected, and approved later. A discarded one is never sent."
        details = f"{named_few(keys)}\n\n{advice}"
        dialogs.ask(self, f"What about the {counted(len(keys), 'part')} left out?", details, answers)
        return None

    def _send(self, discards: bool) -> None:
        """If the run has changed since it was read, it is not approved, and is shown as it now is."""
        assert self._review
        context, version, without = self._context, self._review.run.version, sorted(self._left_out)

        def approved(message: str) -> None:
            context.announced.emit(message)
            context.refresh()
            self.accept()

        def refused(reason: str) -> None:
            self._result.show_text(reworded(reason), "alarm")
            self._read()

        self._review = None
        self._update_buttons()
        background.run(
            self, partial(context.controller.approve, self._id, version, without, discards), approved, refused
        )


def _read_review(home_service: HomeService, id: int, name: str) -> _Review:
    run, parts = home_service.held_run(id)
    remarks: dict[int, list[str]] = {}
    for new in run.changes.new_addresses if run.changes else ():
        remarks.setdefault(new.part, []).append(new.remark)
    exceptions = sorted(run.left_out, key=lambda part: part.state != State.ERROR)
    rows = [
        exception_row(part.id, part_key(part.name, name), _why(part), part.state == State.ERROR)
        for part in exceptions
    ]
    rows += [
        sending_row(
            part.id, part_key(part.name, name), part.messages, remarks.get(part.id, ()), part.id != id
        )
        for part in sorted(parts, key=lambda part: part.id not in remarks)
    ]
    texts = [
        "\n".join(cell if isinstance(cell, str) else cell.text for cell in each.cells[:2]).casefold()
        for each in rows
    ]
    return _Review(
        run, {part.id: part for part in parts}, {part.id: part for part in exceptions}, remarks, rows, texts
    )


def _why(part: LeftOutPart) -> str:
    if part.state == State.DISCARDED:
        return "It was discarded."
    return part.error or "No target applies to it."


class _TestMailDialog(Dialog):
    """A dialog that asks for the user's own address, and mails one held part there."""

    def __init__(
        self,
        parent: QWidget,
        home_service: HomeService,
        run: int,
        part: HeldPart,
        on_sent: Callable[[str], object],
    ) -> None:
        super().__init__(parent, "Dispatcher", 480)
        self._address, self._problem = named(QLineEdit(), "Your address"), MessageLabel("alarm")
        self._send_to, self._on_sent = partial(trial_mails.send_trial, home_service, run, part.id), on_sent
        self._button = self.add_button("Send the test", self._send, primary=True)
        self.add_button("Cancel", self.reject)
        details = (
            "It goes to this address alone, marked [Test]. Its real recipient gets nothing until you approve."
        )
        field = row(label("Your address"), self._address, grow=self._address)
        self.lay_out(
            label(f"Send a test of {part.name}", "title", wrap=True),
            label(details, wrap=True),
            field,
            self._problem,
            None,
        )
        background.run(self, partial(trial_mails.usual_address, home_service), self._suggest, self._fail)

    def _suggest(self, address: str) -> None:
        self._address.setText(self._address.text() or address)

    def _send(self) -> None:
        def sent(message: str) -> None:
            self.accept()
            self._on_sent(message)

        self._button.setEnabled(False)
        background.run(self, partial(self._send_to, self._address.text()), sent, self._fail)

    def _fail(self, reason: str) -> None:
        self._button.setEnabled(True)
        self._problem.show_text(reworded(reason))
        self.resize(self.width(), self.heightForWidth(self.width()))
