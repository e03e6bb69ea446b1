"""Start, Stop and Run now, and the status line that says what they have led to."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QLabel

from dispatcher_gui.app.window import first_runs
from dispatcher_gui.app.window.snapshot import HomeSnapshot
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.main_window.actions import WindowActions
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.display_text import duration_text


class RunControls(QObject):
    """The Start, Stop and Run now commands, and the status line that shows their effect."""

    def __init__(self, drafts: ProfileDrafts, actions: WindowActions, status: QLabel) -> None:
        super().__init__(drafts)
        self._drafts, self._context, self._actions, self._status = drafts, drafts.context, actions, status
        self._controller = self._context.controller
        self._activity = ""
        self._ended: tuple[float, str] | None = None
        actions.start.triggered.connect(lambda: self._start(None))
        actions.start_one.triggered.connect(lambda: self._start(drafts.key))
        actions.stop.triggered.connect(lambda: self._stop(None))
        actions.stop_one.triggered.connect(lambda: self._stop(drafts.key))
        actions.run.triggered.connect(self._run_now)
        self._context.changed.connect(self._show)
        drafts.loaded.connect(self._show)

    def _show(self) -> None:
        snapshot, actions, is_idle = self._context.snapshot, self._actions, not self._activity
        if snapshot.ended and snapshot.ended != self._ended:
            self._ended = snapshot.ended
            _, reason = snapshot.ended
            self._context.window.show()
            dialogs.inform(self._context.window, "Dispatcher is no longer monitoring", reason)
        valid = [state for state in snapshot.profiles.values() if state.profile]
        chosen = next((state for state in valid if state.key == self._drafts.key), None)
        stopped = [state for state in valid if not state.running]
        # With only switched-off profiles left, Start starts the selected one.
        startable = any(
            state.profile and (state.profile.settings.enabled or state is chosen) for state in stopped
        )
        actions.start.setEnabled(is_idle and startable)
        actions.stop.setEnabled(
            is_idle and (len(stopped) < len(valid) or snapshot.mode in ("monitoring", "on_demand"))
        )
        actions.start_one.setEnabled(is_idle and bool(chosen and not chosen.running))
        actions.stop_one.setEnabled(is_idle and bool(chosen and chosen.running))
        actions.run.setEnabled(is_idle and bool(chosen and chosen.profile and chosen.profile.source.polls))
        self._status.setText(
            self._activity or self._context.refresh_error.split("\n")[0][:160] or status_of(snapshot)
        )

    def _set_activity(self, activity: str) -> None:
        self._activity = activity
        self._show()

    def _start(self, key: str | None) -> None:
        states = self._context.snapshot.profiles.values()
        if not any(
            state.profile and state.profile.settings.enabled and not state.running for state in states
        ):
            key = key or self._drafts.key

        def start() -> None:
            self._set_activity("Starting…")
            self._context.run_action(
                "It didn't start", lambda: self._controller.start(key), lambda: self._set_activity("")
            )

        self._confirm_first_run(lambda: self._controller.startable(key), "Start", start)

    def _run_now(self) -> None:
        if key := self._drafts.key:
            home_service = self._context.home_service

            def run() -> None:
                self._context.announced.emit("Looking…")
                self._context.run_action("It couldn't run", lambda: self._controller.run_now(key))

            self._confirm_first_run(lambda: [home_service.profiles.require(key)], "Run now", run)

    def _confirm_first_run(
        self, profiles: Callable[[], list[Profile]], verb: str, proceed: Callable[[], None]
    ) -> None:
        """Calls `proceed`, after saying what any profile that has never run would take and deliver."""

        def confirm(backlogs: list[first_runs.Backlog]) -> None:
            self._set_activity("")
            if not backlogs:
                return proceed()
            question = first_runs.headline(backlogs)
            details = "\n".join(
                ["This is the first run, and these files are already waiting.", "", *map(str, backlogs)]
            )
            dialogs.ask(self._context.window, question, details, {verb: proceed})
            return None

        self._set_activity("Counting what is waiting…")
        background.run(
            self,
            lambda: first_runs.backlogs(self._context.home_service, profiles()),
            confirm,
            lambda _: confirm([]),
        )

    def _stop(self, key: str | None) -> None:
        self._set_activity("Stopping, once the deliveries in progress have finished…")
        self._context.run_action(
            "It didn't stop", lambda: self._controller.stop(key), lambda: self._set_activity("")
        )


def status_of(snapshot: HomeSnapshot) -> str:
    running = sum(state.running for state in snapshot.profiles.values())
    share = f"{running} of {counted(len(snapshot.profiles), 'profile')}"
    parts = [
        {
            "stopped": "Not monitoring",
            "on_demand": "Dispatching",
            "monitoring": f"Monitoring {share}",
            "service": f"The service is monitoring {share}",
        }[snapshot.mode]
    ]
    if queued := snapshot.counts[State.QUEUED] + snapshot.counts[State.RUNNING]:
        parts.append(f"{queued:,} queued")
    if waiting := snapshot.counts[State.WAITING]:
        parts.append(f"{waiting:,} waiting")
    if runs := snapshot.waiting_runs:
        parts.append(f"{counted(len(runs), 'run')} held for approval")
    if snapshot.next_poll:
        parts.append(f"next check in {duration_text(snapshot.next_poll - time.time())}")
    return " · ".join(parts)
