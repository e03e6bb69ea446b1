"""The live table of a folder's files: which would be taken, in what order, and why the others wouldn't."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import connection_tests
from dispatcher_gui.app.window.connector_info import is_local, lists_files
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.local_times import local_time
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.sources.contract import Found
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import button, label
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, row
from dispatcher_gui.ui.widgets.table import TableCell, TableWidget
from dispatcher_gui.ui.widgets.theme import GREY


class SourceFilesPanel(QWidget):
    """The panel that lists a source's files, and says which the profile would take."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._home_service = context.home_service
        self._profile: dict[str, Any] = {}
        self._summary = label("", "muted", wrap=True)
        self.table = TableWidget(
            "Files in the folder", [("Order", 5), ("File", 0), ("Date", 14), ("Remark", 16)]
        )
        title = label("Files there now", "strong")
        self._connect, header = button("Connect and list", self._approve), column(title, self._summary, gap=3)
        self._approved: object = None
        self.setLayout(column(row(header, self._connect, grow=header), self.table, grow=self.table))
        self._connect.hide()
        self._list_soon = background.debounced(self, 200, self._list_files)
        self._refresh_timer = QTimer(self, singleShot=True)
        self._refresh_timer.timeout.connect(self._list_files)

    def follow(self, profile: Mapping[str, Any]) -> None:
        wanted = {key: profile[key] for key in ("pattern", "source") if key in profile}
        if wanted != self._profile:
            self._profile = wanted
            background.ignore_results(self, "list")
            self._refresh_timer.stop()
            self._summary.setText("Looking…")
            self._list_soon()

    def showEvent(self, event: QShowEvent) -> None:
        if not background.is_busy(self, "list"):
            self._list_soon()

    def _list_files(self) -> None:
        profile = self._profile
        if not self.isVisible() or not lists_files(profile):
            return
        self._connect.setVisible(not is_local(profile))
        if not is_local(profile) and self._approved != self._server():
            # A half-typed address is some other server, which must never be offered the password.
            self._show_message("Press Connect and list to see the files on the server.")
        elif {*profile["source"]} == {"type"}:
            self._show_message("Choose a folder, and its files are listed here.")
        else:
            survey = partial(connection_tests.survey, self._home_service, profile)
            background.run(self, survey, self._show, self._show_message, "list")

    def _server(self) -> object:
        return {key: value for key, value in self._profile["source"].items() if key != "date_format"}

    def _approve(self) -> None:
        self._approved = self._server()
        self._summary.setText("Looking…")
        self._list_files()

    def _show_message(self, message: str) -> None:
        self._summary.setText("Listing them moves nothing.")
        self.table.fill([], empty=capitalised(reworded(message)))

    def _show(self, survey: connection_tests.SourceMatches) -> None:
        total = survey.wanted + survey.others
        summary = f"{survey.wanted:,} of {counted(total, 'file')} would be taken, oldest first."
        self._summary.setText(summary if total else "")
        rows = [_row(number + 1, found) for number, found in enumerate(survey.shown)]
        self.table.fill(rows, empty="No file is there now.")
        self.table.clearSpans()
        for number, found in enumerate(survey.shown):
            if not found.wanted:
                self.table.setSpan(number, 2, 1, 2)
        # A server or a crowded folder isn't listed over and over.
        if total < 2000 and self._connect.isHidden():
            self._refresh_timer.start(2000)


def _row(number: int, found: Found) -> list[TableCell | str]:
    date = f"{local_time(found.date):%Y-%m-%d %H:%M}" if found.date else ""
    if not found.wanted:
        texts = found.name, capitalised(found.why), ""
        return [TableCell("", "close"), *(TableCell(text, colour=GREY) for text in texts)]
    remark = capitalised(found.why) or ("Date in its name" if found.decoded else "No date in name")
    return [TableCell(str(number), "waiting" if found.wait else "done"), found.name, date, remark]
