"""The picker of Windows and macOS."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from dispatcher_gui.system import mapped_drives
from dispatcher_gui.ui.widgets import picker


def test_a_folder_on_a_mapped_drive_is_given_by_its_share(qtbot, monkeypatch):
    monkeypatch.setattr(mapped_drives, "_share_of", {"Q": r"\\server\accounts"}.get)
    qtbot.addWidget(window := QWidget())
    chosen = []
    dialog = picker._native(window, "Folder", chosen.append, None, "folder")
    for path in "Q:/in/new", "C:/in":
        dialog.fileSelected.emit(path)
    assert chosen == [Path(r"\\server\accounts\in\new"), Path("C:/in")]
