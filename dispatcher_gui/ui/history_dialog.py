"""The History window of a profile or a template."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from dispatcher_gui.app.window import file_history
from dispatcher_gui.app.window.file_history import HistoryEntry
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import time_text
from dispatcher_gui.ui.widgets.layouts import split
from dispatcher_gui.ui.widgets.table import TableCell, TableWidget

_COLUMNS = [("When", 15), ("Of", 16), ("Who", 24), ("What changed", 0)]


class HistoryDialog(Dialog):
    """A list of the versions of some files, from which one can be restored."""

    def __init__(
        self,
        parent: QWidget,
        context: WindowContext,
        name: str,
        files: Callable[[], Iterable[Path]],
        restored: Callable[[], object],
    ) -> None:
        super().__init__(parent, f"History of {name}", 1040, 600)
        self._context, self._restored = context, restored
        self._entries: Sequence[HistoryEntry] = ()
        self._table, self._message = TableWidget("Versions", _COLUMNS), MessageLabel("alarm")
        self._details = named(QPlainTextEdit(readOnly=True), "Changes")
        self._restore = self.add_button("Restore this version", self._restore_chosen, primary=True)
        self._restore.setEnabled(False)
        self.add_button("Close", self.reject)
        body = split("", (self._table, 300), (self._details, 200), down=True, gap=10)
        self.lay_out(body, self._message, grow=body)
        self._table.chosen.connect(self._describe)
        self._table.show_message("Reading…")
        background.run(
            self, lambda: file_history.entries(context.home, files()), self._list, self._table.show_message
        )

    def _list(self, entries: Sequence[HistoryEntry]) -> None:
        self._entries = entries
        self._table.fill([*map(self._row, entries)], range(len(entries)), "It hasn't been saved yet.")
        self._table.selectRow(0)

    def _row(self, entry: HistoryEntry) -> list[TableCell | str]:
        path = entry.version.path
        return [
            TableCell(time_text(entry.version.authorship.time), "done" if entry.is_current else "stopped"),
            "The profile" if path.parent == self._context.home.profiles else path.name,
            entry.person,
            " ".join(entry.changes[:3]),
        ]

    def _describe(self) -> None:
        self._restore.setEnabled(False)
        self._message.show_text("")
        for position in self._table.selected:
            entry = self._entries[position]
            work = partial(file_history.effect_of_restoring, self._context.home, entry.version)
            background.run(self, work, partial(self._show_details, entry), self._message.show_text, "effect")

    def _show_details(self, entry: HistoryEntry, effect: Sequence[str]) -> None:
        lines = ["What changed with this version:", *_listed(entry.changes), ""]
        if effect:
            lines += ["If you restore it, the history will say:", *_listed(effect)]
        else:
            lines.append(
                "This is the version in use."
                if entry.is_current
                else "This version is the same as the one in use."
            )
        self._details.setPlainText("\n".join(lines))
        self._restore.setEnabled(bool(effect))

    def _restore_chosen(self) -> None:
        def done(message: str) -> None:
            self._context.announced.emit(message)
            self._context.refresh(self._restored)
            self.accept()

        version = self._entries[self._table.selected[0]].version
        work = partial(file_history.restore, self._context.home_service, version)
        background.run(self, work, done, lambda reason: self._message.show_text(reworded(reason)), "restore")


def _listed(changes: Sequence[str], most: int = 200) -> list[str]:
    rest = [f"… and {len(changes) - most:,} more."] if len(changes) > most else []
    return [f"•  {change}" for change in (*changes[:most], *rest)]
