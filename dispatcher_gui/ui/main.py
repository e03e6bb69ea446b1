"""Opens the window."""

import gc
from contextlib import ExitStack

from PySide6.QtWidgets import QApplication

from dispatcher_gui.app.window.log_tail import append_to_log
from dispatcher_gui.model.home import Home
from dispatcher_gui.ui.main_window import safeguards, saved_layout
from dispatcher_gui.ui.main_window.single_instance import SingleInstance
from dispatcher_gui.ui.main_window.window import MainWindow


def show(home: Home) -> int:
    """Returns when the user has quit."""
    app = QApplication(["dispatcher"])
    app.setApplicationName("Dispatcher")
    app.setDesktopFileName("dispatcher")
    app.setQuitOnLastWindowClosed(False)
    instance = SingleInstance(home)
    if not instance.claim():
        return 0
    window = MainWindow(home)
    instance.on_second_start(window.come_forward)
    # Freezing spares each full collection a scan of every library's objects.
    window.opened.connect(gc.freeze)
    window.ended.connect(lambda: app.exit(0))
    with ExitStack() as stack:
        stack.enter_context(append_to_log(home.log))
        stack.enter_context(safeguards.crash_reports(saved_layout.crash_log(home)))
        stack.enter_context(safeguards.gui_thread_gc())
        stack.enter_context(safeguards.short_switch_interval())
        stack.enter_context(safeguards.exception_dialogs(window))
        stack.enter_context(safeguards.quit_on_signals(window))
        stack.callback(safeguards.end_background_work, window)
        stack.callback(
            instance.release
        )  # This comes before that wait, so that a new window can open at once.
        window.show()
        status = app.exec()
        if window.workspace:  # The desktop may have ended the event loop, at a log-out.
            window.workspace.context.controller.stop_engine()
        return status
