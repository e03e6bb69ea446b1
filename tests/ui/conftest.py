import sys

import pytest
from PySide6.QtCore import QStandardPaths

from dispatcher_gui.app.window.log_tail import append_to_log
from dispatcher_gui.ui.main_window.safeguards import gui_thread_gc
from dispatcher_gui.ui.widgets import picker
from tests.ui.driver import Driver


@pytest.fixture
def open_window(qtbot, home, tmp_path, monkeypatch):
    """Opens the window on `home`. Through `qtbot`, an exception in any slot fails the test."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if sys.platform != "linux":
        monkeypatch.setattr(QStandardPaths, "writableLocation", lambda place: str(tmp_path / place.name))
        monkeypatch.setattr(picker, "_native", picker.FilePicker)  # Qt's tests can't click the system's own
    drivers = []

    def opening(wait=True):
        drivers.append(Driver(home.model))
        return drivers[-1].opened() if wait else drivers[-1]

    with gui_thread_gc(), append_to_log(home.model.log):
        yield opening
        for driver in drivers:
            driver.quit()
