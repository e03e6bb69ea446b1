"""The one way from the commands to Qt."""

import os
import sys

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home


def has_display() -> bool:
    names = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
    return sys.platform in ("win32", "darwin") or any(os.environ.get(name) for name in names)


def open_window(home: Home) -> int:
    if not has_display():
        raise SetupError(
            "There is no display to open the window on. `dispatcher run` monitors without one, "
            "and `dispatcher --help` lists the other commands."
        )
    try:
        from dispatcher_gui.ui.main import show
    except ImportError as error:
        raise SetupError(
            f"The window can't be opened: {error}. Install that library, or use `dispatcher run`."
        ) from None
    return show(home)
