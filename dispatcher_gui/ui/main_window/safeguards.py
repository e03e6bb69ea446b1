"""Process-wide settings that keep the window alive and responsive."""

import faulthandler
import gc
import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from shiboken6 import isValid

from dispatcher_gui.model.errors import explain
from dispatcher_gui.ui.main_window.window import MainWindow
from dispatcher_gui.ui.widgets import background, dialogs

log = logging.getLogger(__name__)
_SECONDS_FOR_LAST_TASKS = 10
"""A task that waits on a dead share must not keep the process alive."""


@contextmanager
def gui_thread_gc() -> Iterator[None]:
    """A `QObject` that is collected on another thread crashes the process, so only a timer collects."""

    def collect() -> None:
        counts, limits = gc.get_count(), gc.get_threshold()
        due = [generation for generation in range(3) if counts[generation] > limits[generation]]
        if 0 in due:
            gc.collect(max(due))

    timer = QTimer(interval=200)
    timer.timeout.connect(collect)
    timer.start()
    gc.disable()
    try:
        yield
    finally:
        timer.stop()
        gc.enable()


@contextmanager
def crash_reports(path: Path) -> Iterator[None]:
    """A crash inside Qt ends the process with no exception, so what each thread was doing is added to `path`."""
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            faulthandler.enable(stack.enter_context(path.open("a")))
            stack.callback(faulthandler.disable)
        yield


@contextmanager
def short_switch_interval() -> Iterator[None]:
    """Each call from Qt into Python waits for the GIL, so background threads must release it often."""
    previous = sys.getswitchinterval()
    sys.setswitchinterval(0.0002)
    try:
        yield
    finally:
        sys.setswitchinterval(previous)


@contextmanager
def exception_dialogs(window: MainWindow) -> Iterator[None]:
    shown: list[dialogs.Dialog] = []

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        from dispatcher_gui.system.secrets import redact

        log.error("The window met a fault of its own: %s", explain(error), exc_info=(kind, error, trace))
        if not any(isValid(dialog) and dialog.isVisible() for dialog in shown):
            details = (
                f"{redact(explain(error))}\n\nYour deliveries are not affected. The details are in "
                f"{window.home.log}"
            )
            shown[:] = [dialogs.inform(window, "Something went wrong in the window", details)]

    previous, sys.excepthook = sys.excepthook, report
    try:
        yield
    finally:
        sys.excepthook = previous


def end_background_work(window: MainWindow) -> None:
    """Closes the dialogs, which stops their work, and waits for the tasks that are left.

    A task that ran on while Python shuts down would start new worker processes in place of those being stopped.
    """
    for dialog in reversed(window.findChildren(dialogs.Dialog)):
        if dialog.isVisible():
            dialog.done(0)
    background.wait_for_tasks(_SECONDS_FOR_LAST_TASKS)


@contextmanager
def quit_on_signals(window: MainWindow) -> Iterator[None]:
    signals = signal.SIGINT, signal.SIGTERM
    previous = [
        signal.signal(number, lambda *_: QTimer.singleShot(0, window, window.end)) for number in signals
    ]
    try:
        yield
    finally:
        for number, handler in zip(signals, previous, strict=True):
            signal.signal(number, handler)
