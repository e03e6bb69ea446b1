"""Opens the window."""

import ctypes
import gc
import os
import sys
from contextlib import ExitStack

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home

_INSTEAD = "`dispatcher run` monitors without a window."


def show(home: Home) -> int:
    """Returns when the user has quit."""
    _check_display()
    from PySide6.QtWidgets import QApplication

    from dispatcher_gui.app.window.log_tail import adding_to
    from dispatcher_gui.ui.frame import safeguards
    from dispatcher_gui.ui.frame.instance import Instance
    from dispatcher_gui.ui.frame.window import MainWindow

    app = QApplication(["dispatcher"])
    app.setApplicationName("Dispatcher")
    app.setDesktopFileName("dispatcher")
    app.setQuitOnLastWindowClosed(False)
    instance = Instance(home)
    if not instance.claim():
        return 0
    window = MainWindow(home)
    instance.on_second_start(window.come_forward)
    window.opened.connect(gc.freeze)  # or each full collection would go through every library's objects
    window.ended.connect(lambda: app.exit(0))
    with ExitStack() as stack:
        stack.callback(instance.release)
        stack.enter_context(adding_to(home.log))
        stack.enter_context(safeguards.collecting_here())
        stack.enter_context(safeguards.sharing_the_interpreter())
        stack.enter_context(safeguards.reporting_faults(window))
        stack.enter_context(safeguards.ending_on_signals(window))
        window.show()
        status = app.exec()
        if window.workspace:  # the desktop may have ended the loop, at a log-out
            window.workspace.station.console.stop_engine()
        return status


def _check_display() -> None:
    """Qt aborts the process, with a misleading message, where it can't reach the screen."""
    wayland = os.environ.get("WAYLAND_DISPLAY")
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if wayland else "xcb")
    if sys.platform != "linux" or platform != "xcb":
        return
    if not os.environ.get("DISPLAY"):
        raise SetupError(f"There is no display to open the window on. {_INSTEAD}")
    for library, package in _X_LIBRARIES.items():
        try:
            ctypes.CDLL(library)
        except OSError:
            raise SetupError(
                f"The window needs {library}. On Debian, run: sudo apt install {package}. {_INSTEAD}"
            ) from None
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    if xcb.xcb_connection_has_error(connection):
        raise SetupError(f"The display {os.environ['DISPLAY']} can't be reached. {_INSTEAD}")
    # It stays open, since an X server with no other client restarts when one leaves.


_X_LIBRARIES = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
