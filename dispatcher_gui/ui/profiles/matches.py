"""The live table of a folder's files: which would be taken, in what order, and why the others wouldn't."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import trying
from dispatcher_gui.app.window.rewording import reworded
from dispatcher_gui.sources.contract import Found
from dispatcher_gui.ui.kit import background, words
from dispatcher_gui.ui.kit.parts import button, column, label, row
from dispatcher_gui.ui.kit.table import Cell, Table
from dispatcher_gui.ui.kit.theme import GREY
from dispatcher_gui.ui.profiles.connector import kinds
from dispatcher_gui.ui.station import Station


def source_kind(profile: Mapping[str, Any]) -> Any:
    source = profile.get("source")
    kind = kinds("sources").get(str(source.get("type")).lower()) if isinstance(source, dict) else None
    return kind if isinstance(kind, type) else None


def needs_timing(profile: Mapping[str, Any]) -> bool:
    """Whether its source has no poll rate of its own."""
    kind = source_kind(profile)
    return bool(kind and kind.polls and not kind.default_poll)


def lists_files(profile: Mapping[str, Any]) -> bool:
    kind = source_kind(profile)
    return kind is not None and trying.lists_files(kind)


class Matches(QWidget):
    def __init__(self, station: Station) -> None:
        super().__init__()
        self._office = station.office
        self._profile: dict[str, Any] = {}
        self._summary = label("", "muted", wrap=True)
        self.table = Table("Files in the folder", [("Order", 5), ("File", 0), ("Date", 14), ("Remark", 16)])
        title = label("Files there now", "strong")
        self._connect, head = button("Connect and list", self._approve), column(title, self._summary, gap=3)
        self._approved: object = None
        self.setLayout(column(row(head, self._connect, grow=head), self.table, grow=self.table))
        self._connect.hide()
        self._look_soon = background.debounced(self, 200, self._look)
        self._again = QTimer(self, singleShot=True)
        self._again.timeout.connect(self._look)

    def follow(self, profile: Mapping[str, Any]) -> None:
        wanted = {key: profile[key] for key in ("pattern", "source") if key in profile}
        if wanted != self._profile:
            self._profile = wanted
            background.forget(self, "look")
            self._again.stop()
            self._summary.setText("Looking…")
            self._look_soon()

    def showEvent(self, event: QShowEvent) -> None:
        if not background.is_busy(self, "look"):
            self._look_soon()

    def _look(self) -> None:
        profile = self._profile
        if not self.isVisible() or not lists_files(profile):
            return
        is_local = trying.is_local(source_kind(profile))
        self._connect.setVisible(not is_local)
        if not is_local and self._approved != self._server():
            # A half-typed address is some other server, which must never be offered the password.
            self._fail("Press Connect and list to see the files on the server.")
        elif {*profile["source"]} == {"type"}:
            self._fail("Choose a folder, and its files are listed here.")
        else:
            background.run(self, lambda: trying.survey(self._office, profile), self._show, self._fail, "look")

    def _server(self) -> object:
        return {key: value for key, value in self._profile["source"].items() if key != "date_format"}

    def _approve(self) -> None:
        self._approved = self._server()
        self._summary.setText("Looking…")
        self._look()

    def _fail(self, why: str) -> None:
        self._summary.setText("Listing them moves nothing.")
        self.table.fill([], empty=words.sentence(reworded(why)))

    def _show(self, survey: trying.Survey) -> None:
        total = survey.wanted + survey.others
        self._summary.setText(
            f"{survey.wanted:,} of {words.counted(total, 'file')} would be taken, oldest first."
            if total
            else ""
        )
        is_mail = self._profile["source"]["type"] == "mailbox"
        undecoded = "Its mail's date" if is_mail else "No date in name"
        rows = [_row(number + 1, found, undecoded) for number, found in enumerate(survey.shown)]
        self.table.fill(
            rows, empty="No recent mail has an attachment." if is_mail else "The folder is empty."
        )
        self.table.clearSpans()
        for number, found in enumerate(survey.shown):
            if not found.wanted:
                self.table.setSpan(number, 2, 1, 2)
        # A server or a crowded folder isn't listed over and over.
        if total < 2000 and self._connect.isHidden():
            self._again.start(2000)


def _row(number: int, found: Found, undecoded: str) -> list[Cell | str]:
    date = f"{datetime.fromtimestamp(found.date):%Y-%m-%d %H:%M}" if found.date else ""
    if not found.wanted:
        return [
            Cell("", "close"),
            *(Cell(text, colour=GREY) for text in (found.name, words.sentence(found.why), "")),
        ]
    remark = words.sentence(found.why) or ("Date in its name" if found.decoded else undecoded)
    return [Cell(str(number), "waiting" if found.wait else "done"), found.name, date, remark]
