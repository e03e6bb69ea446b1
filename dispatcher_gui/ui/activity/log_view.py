"""The live log."""

from collections import deque
from collections.abc import Iterable
from itertools import groupby

from PySide6.QtCore import QTimer
from PySide6.QtGui import QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.log_tail import LogLine, LogTail
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, code_box, fold_button, search_box, styled
from dispatcher_gui.ui.widgets.layouts import column, row
from dispatcher_gui.ui.widgets.theme import AMBER, RED, icon

MAX_LINES = 5000
_LINES_PER_UPDATE = 300
_LEAST_OPEN_HEIGHT = 130


class LogView(QWidget):
    """The panel that follows the log file, with filters for level, profile and text. It starts folded away."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context, self._tail = context, LogTail(context.home.log)
        self._lines: deque[LogLine] = deque(maxlen=MAX_LINES)
        self._pending: deque[LogLine] = deque(maxlen=MAX_LINES)
        self._level = ComboBox(
            "Log level", [("Everything", 0), ("Warnings and errors", 1), ("Errors", 2)], 14
        )
        self._profile = ComboBox("Log profile", [("All profiles", "")])
        self._search = search_box("Search the log", "Search")
        self._search.setMaximumWidth(240)
        self.text = styled(code_box("Log", read_only=True), "log")
        self.text.setPlaceholderText("What Dispatcher does appears here.")
        self.text.setUndoRedoEnabled(False)
        self.text.setViewportMargins(8, 0, 0, 0)
        self.fold_button = fold_button("Show the log", self._unfold)
        self.fold_button.setText("Log")
        header = row(self.fold_button, None, self._level, self._profile, self._search)
        header.setContentsMargins(12, 2, 8, 2)
        self.setLayout(column(header, self.text, gap=0))
        self._unfold(False)
        self._level.activated.connect(self._refilter)
        self._profile.activated.connect(self._refilter)
        self._search.textChanged.connect(background.debounced(self, 200, self._refilter))
        context.changed.connect(self._update_profiles)
        self._update_timer = QTimer(self, singleShot=True, interval=15)
        self._update_timer.timeout.connect(self._show_pending)
        self._read()

    def _unfold(self, is_open: bool) -> None:
        for widget in self._level, self._profile, self._search, self.text:
            widget.setVisible(is_open)
        self.fold_button.setIcon(icon("down" if is_open else "right"))
        folded = self.fold_button.sizeHint().height() + 4
        self.setMinimumHeight(_LEAST_OPEN_HEIGHT if is_open else folded)
        self.setMaximumHeight(self.screen().size().height() if is_open else folded)

    def _update_profiles(self) -> None:
        profiles = self._context.snapshot.profiles.values()
        self._profile.set_choices(
            [("All profiles", ""), *((profile.name, profile.key) for profile in profiles)]
        )

    def _read(self) -> None:
        background.run(self, self._tail.read, self._add_lines)

    def _add_lines(self, lines: list[LogLine]) -> None:
        QTimer.singleShot(250, self, self._read)
        self._lines.extend(lines)
        self._queue(lines[-MAX_LINES:])

    def _refilter(self) -> None:
        self.text.clear()
        self._pending.clear()
        self._queue(self._lines)

    def _queue(self, lines: Iterable[LogLine]) -> None:
        level, profile, search = self._level.value, self._profile.value, self._search.text().casefold()
        self._pending.extend(
            line
            for line in lines
            if line.level >= level and profile in ("", line.profile) and search in line.text.casefold()
        )
        if self._pending and not self._update_timer.isActive():
            self._update_timer.start()

    def _show_pending(self) -> None:
        lines = [self._pending.popleft() for _ in range(min(len(self._pending), _LINES_PER_UPDATE))]
        bar, document = self.text.verticalScrollBar(), self.text.document()
        is_at_end, top = bar.value() >= bar.maximum() - 1, bar.value()
        cursor = QTextCursor(document)
        cursor.beginEditBlock()
        cursor.movePosition(QTextCursor.MoveOperation.End)
        for level, run in groupby(lines, lambda line: line.level):
            style = QTextCharFormat()
            if level:
                style.setForeground(AMBER if level == 1 else RED)
            cursor.insertText(
                ("\n" if cursor.position() else "") + "\n".join(map(self._format_line, run)), style
            )
        cursor.endEditBlock()
        # Trimmed here, and not by Qt, so that the lines which someone is reading stay where they are.
        surplus = max(document.blockCount() - MAX_LINES, 0)
        cursor.setPosition(0)
        cursor.setPosition(document.findBlockByNumber(surplus).position(), QTextCursor.MoveMode.KeepAnchor)
        cursor.removeSelectedText()
        bar.setValue(bar.maximum() if is_at_end else top - surplus)
        if self._pending:
            self._update_timer.start()

    def _format_line(self, line: LogLine) -> str:
        text = reworded(line.text) if line.level else line.text
        if not line.time:
            return f"{'':21}{text}"
        name = self._context.snapshot.name_of(line.profile)
        prefix = f"{name}: " if name and not line.text.startswith(name) else ""
        return f"{line.time}  {('', 'Warning  ', 'Error  ')[line.level]}{prefix}{text}"
