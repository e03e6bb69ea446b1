"""Asks for a file or a folder.

Windows and macOS have pickers of their own. On Linux, Qt's and the desktops' run on the GUI thread, where a
dead share freezes the window, and they look inside files, which drops SQLite's locks on the ledger.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from dispatcher_gui.app.window import folders
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.system.mapped_drives import by_share_name
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, icon_button, label, named
from dispatcher_gui.ui.widgets.display_text import size_text, time_text
from dispatcher_gui.ui.widgets.layouts import column, row
from dispatcher_gui.ui.widgets.table import TableCell, TableWidget
from dispatcher_gui.ui.widgets.theme import GREY

Mode = Literal["file", "folder", "save", "name"]
""""name" asks for a file that needn't exist yet."""
OnChosen = Callable[[Path], object]
_HINTS: dict[Mode, str] = {
    "file": "Type to narrow the list",
    "folder": "Leave it blank to choose this folder",
}


def pick(
    parent: QWidget, title: str, chosen: OnChosen, start: Path | None = None, mode: Mode = "file"
) -> None:
    """`start` is a folder, or for saving the file to suggest. By default it is the folder last used."""

    def picked(path: Path) -> None:
        if path.name.startswith("ledger.db"):
            details = "Opening it could damage it. Choose another file."
            dialogs.inform(parent, "That is one of Dispatcher's own files", details)
        else:
            chosen(path)

    (FilePicker if sys.platform == "linux" else _native)(parent, title, picked, start, mode).open()


def _native(parent: QWidget, title: str, chosen: OnChosen, start: Path | None, mode: Mode) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title, str(start or ""))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if mode in ("save", "name"):
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, mode == "name")
    else:
        modes = QFileDialog.FileMode
        dialog.setFileMode(modes.Directory if mode == "folder" else modes.ExistingFile)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly, mode == "folder")
    dialog.fileSelected.connect(lambda path: chosen(Path(by_share_name(path) or path)))  # as a service needs
    return dialog


class FilePicker(dialogs.Dialog):
    """The file picker for Linux, which lists folders off the GUI thread and opens no file."""

    last_folder: ClassVar[Path | None] = None
    """Where a picker opens that is given no start: the folder of what was chosen last."""

    def __init__(self, parent: QWidget, title: str, chosen: OnChosen, start: Path | None, mode: Mode) -> None:
        super().__init__(parent, title, 800, 500)
        start = start or FilePicker.last_folder or Path.home()
        self._chosen, self._mode = chosen, mode
        self._folder = start.parent if mode == "save" else start
        self._places = TableWidget("Places", [("", 0)])
        self._places.horizontalHeader().hide()
        self._places.setFixedWidth(170)
        self._places.chosen.connect(lambda: [*map(self._enter, self._places.selected)])
        self._table = TableWidget("Files", [("Name", 0), ("Size", 9), ("Changed", 16)])
        self._table.chosen.connect(self._on_selection)
        self._table.activated.connect(lambda index: self._open(self._table.keys[index.row()]))
        self._folder_label, self._message_label = label(role="strong", wrap=True), MessageLabel()
        self._name = named(QLineEdit(placeholderText=_HINTS.get(mode, "")), "Name")
        self._name.setText(start.name if mode == "save" else "")
        self._name.textEdited.connect(background.debounced(self, 200, self._filter_by_name))
        up = icon_button("Up one folder", lambda: self._enter(self._folder.parent), "up")
        header = row(up, self._folder_label, grow=self._folder_label)
        right = column(
            header, self._table, row(label("Name"), self._name), self._message_label, grow=self._table
        )
        body = row(self._places, right, gap=12, grow=right)
        self.add_button("Save" if mode == "save" else "Choose", self._choose, primary=True)
        self.add_button("Cancel", self.reject)
        new_folder = () if mode == "file" else (button("New folder…", self._ask_for_folder),)
        self.lay_out(body, grow=body, beside=new_folder)
        self._name.setFocus()
        background.run(self, folders.places, self._show_places)
        self._enter(self._folder)

    def _show_places(self, places: dict[Path, str]) -> None:
        self._places.fill([[TableCell(title, "folder")] for title in places.values()], [*places])

    def _enter(self, folder: Path) -> None:
        self._folder = folder
        self._folder_label.setText(printable(str(folder)))
        self._table.fill([], empty="Looking…")
        if self._places.selected != [folder]:
            self._places.clearSelection()
        if self._mode != "save" or os.sep in self._name.text():
            self._name.clear()
        self._list("")

    def _filter_by_name(self) -> None:
        if os.sep not in self._name.text():
            self._list(self._name.text())

    def _list(self, search: str) -> None:
        folder = self._folder
        self._message_label.show_text("")
        work = partial(folders.contents, folder, search)
        background.run(self, work, self._show, self._table.show_message, "list")

    def _show(self, found: folders.FolderContents) -> None:
        rows: list[list[TableCell | str]] = [
            [
                TableCell(
                    printable(entry.name), "folder" if entry.is_folder else "file", self._colour_of(entry)
                ),
                size_text(entry.size),
                time_text(entry.changed),
            ]
            for entry in found.entries
        ]
        self._table.fill(rows, found.entries, "Nothing is listed here.")
        if found.left_out:
            self._message_label.show_text(
                f"There are {found.left_out:,} more. Type a part of the name to find one."
            )

    def _colour_of(self, entry: folders.PickerEntry) -> QColor | None:
        return GREY if self._mode == "folder" and not entry.is_folder else None

    def _on_selection(self) -> None:
        for entry in self._table.selected:
            if self._mode == "file" or entry.is_folder == (self._mode == "folder"):
                self._name.setText(printable(entry.name))
            elif self._mode == "folder":
                self._name.clear()

    def _open(self, entry: folders.PickerEntry) -> None:
        if entry.is_folder:
            self._enter(self._folder / entry.name)
        elif self._mode != "folder":
            self._check_and_finish(self._folder / entry.name)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in the table opens its row, and must not press the default button as well."""
        if not (self.focusWidget() is self._table and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    def _choose(self) -> None:
        typed = self._name.text()
        # A name that isn't valid UTF-8 can be selected, though not typed.
        name = next((entry.name for entry in self._table.selected if printable(entry.name) == typed), typed)
        self._check_and_finish(Path(os.path.normpath(self._folder / os.path.expanduser(name))))

    def _check_and_finish(self, path: Path) -> None:
        mode = self._mode

        def examine() -> tuple[bool, bool]:
            is_folder, exists = path.is_dir(), path.exists()
            if mode == "folder" and not is_folder:
                raise DispatcherError(f"There is no folder {path}. Press New folder to make one.")
            if not (exists or (mode != "file" and path.parent.is_dir())):
                raise DispatcherError(f"{path if mode == 'file' else path.parent} isn't there.")
            return is_folder, exists

        def examined(found: tuple[bool, bool]) -> None:
            is_folder, exists = found
            if is_folder and mode != "folder":
                self._name.clear()
                self._enter(path)
            elif exists and mode == "save":
                answers = {"Replace": lambda: self._finish(path)}
                dialogs.ask(self, f"Replace {printable(path.name)}?", "It is already there.", answers)
            else:
                self._finish(path)

        background.run(
            self,
            examine,
            examined,
            lambda reason: self._message_label.show_error(printable(reason)),
            "choose",
        )

    def _finish(self, path: Path) -> None:
        if self.isVisible():  # The dialog may have been cancelled while a slow share was checked.
            FilePicker.last_folder = path.parent
            self.accept()
            self._chosen(path)

    def _ask_for_folder(self) -> None:
        dialog, line = dialogs.Dialog(self, "New folder", 420), named(QLineEdit(), "Folder name")

        def make() -> None:
            path = self._folder / line.text().strip()
            dialog.accept()
            background.run(
                self,
                lambda: path.mkdir(exist_ok=True),
                lambda _: self._enter(path),
                self._message_label.show_error,
            )

        dialog.add_button("Create", make, primary=True)
        dialog.add_button("Cancel", dialog.reject)
        dialog.lay_out(label("Folder name"), line)
        dialog.open()
