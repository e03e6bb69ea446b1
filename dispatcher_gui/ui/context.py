"""What every part of the window shares."""

import time
from collections.abc import Callable

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.engine_controller import EngineController
from dispatcher_gui.app.window.snapshot import HomeSnapshot
from dispatcher_gui.ui.sample_session import SampleSession
from dispatcher_gui.ui.widgets import background, dialogs


class WindowContext(QObject):
    """The open home, its engine controller, and a snapshot that is refreshed twice a second."""

    changed = Signal()
    """There is a new `snapshot`."""
    announced = Signal(str)
    """Carries a message for the status bar."""
    packet_wanted = Signal(object)

    def __init__(self, window: QWidget, controller: EngineController, snapshot: HomeSnapshot) -> None:
        super().__init__(window)
        self.window, self.controller, self.snapshot = window, controller, snapshot
        self.home_service, self.home = controller.home_service, controller.home_service.home
        self.sample = SampleSession(self, self.home_service)
        self.refresh_error = ""
        """Why the last snapshot couldn't be taken."""
        self._closed, self._snapshot_started = False, 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self.refresh)
        self._timer.start(500)

    def refresh(self, then: Callable[[], object] | None = None) -> None:
        started = time.monotonic()

        def apply(snapshot: HomeSnapshot, refresh_error: str = "") -> None:
            if self._closed:
                return
            if started >= self._snapshot_started:
                self.snapshot, self.refresh_error, self._snapshot_started = snapshot, refresh_error, started
                self._timer.start(int(min(max(0.5, 3 * (time.monotonic() - started)), 5) * 1000))
                self.changed.emit()
            if then:
                then()

        if not self._closed:
            self._timer.stop()
            background.run(
                self, self.controller.take_snapshot, apply, lambda reason: apply(self.snapshot, reason)
            )

    def run_action(
        self, failure: str, work: Callable[[], str | None], then: Callable[[], object] | None = None
    ) -> None:
        """Runs `work` in the background. Its result goes to the status bar, or its error under `failure`."""

        def done(message: str | None) -> None:
            if message:
                self.announced.emit(message)
            self.refresh(then)

        def failed(reason: str) -> None:
            dialogs.inform(self.window, failure, reason)
            self.refresh(then)

        background.run(self, work, done, failed)

    def close(self) -> None:
        self._closed = True
        self.sample.close()
        self._timer.stop()
