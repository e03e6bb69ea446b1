"""The outputs of some messages, and the selected one with who gets it. Preview and the approval share them."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.preview import PreviewMessage
from dispatcher_gui.app.window.file_view import FileView
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.files import File
from dispatcher_gui.model.run_totals import MAIL
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.outputs.viewer import FileViewer, open_outside, save_file
from dispatcher_gui.ui.widgets.basic import MessageLabel, button
from dispatcher_gui.ui.widgets.display_text import relative_to_home
from dispatcher_gui.ui.widgets.layouts import column, framed
from dispatcher_gui.ui.widgets.table import TableWidget

_MAX_MESSAGES = 300
_ROWS_BELOW_PARTS = 3


class MessageOutputs(QObject):
    """A table of outputs and a pane for the selected one, with buttons for that file. A dialog places them."""

    def __init__(self, dialog: QWidget, context: WindowContext) -> None:
        super().__init__(dialog)
        self._context = context
        self._entries: list[tuple[PreviewMessage, File | None]] = []
        self._view: Callable[[File], FileView] | None = None
        self._file: File | None = None
        self._details, self.viewer = MessageLabel("note"), FileViewer(context)
        self.pane = framed(column(self._details, self.viewer, grow=self.viewer))
        self.table = TableWidget("Outputs", [("Output", 0), ("Goes to", 0)])
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.chosen.connect(self._show_selected)
        self.file_buttons = [
            button("Open in its program", partial(open_outside, dialog, context, self._load)),
            button("Save…", lambda: save_file(dialog, self._load().name, self._load)),
        ]
        self._show_selected()

    def _load(self) -> File:
        assert self._file
        return self._file

    def set_short(self, is_short: bool) -> None:
        """Leaves most of the height to a list of parts above the table."""
        rows = self.table.verticalHeader().defaultSectionSize() * (_ROWS_BELOW_PARTS + 1)
        self.table.setMaximumHeight(rows + 6 if is_short else self.pane.maximumHeight())

    def show(
        self,
        messages: Sequence[PreviewMessage],
        empty: str = "",
        view: Callable[[File], FileView] | None = None,
        pages_first: bool = False,
    ) -> None:
        """`view` reads a file in place of the usual reader. `pages_first` selects a document before its mail."""
        self.table.clearSelection()
        self._details.show_text("")
        self._entries, self._view, rows = [], view, []
        for message in messages[:_MAX_MESSAGES]:
            mail = [file for file in message.copies if file not in message.outputs]
            for file in (*mail, *message.outputs) or (None,):
                name = file.name if file else "A message"
                if file in mail and message.type == MAIL:
                    name = "The mail"
                self._entries.append((message, file))
                to = ", ".join(message.recipients) or with_markers(message.target)
                rows.append([f"↳ {name}" if mail and file not in mail else name, to])
        self.table.fill(rows, range(len(rows)), empty)
        paged = [number for number, (_, file) in enumerate(self._entries) if file and file.pages]
        if rows:
            self.table.select(paged[0] if paged and pages_first else 0)

    def show_problem(self, text: str) -> None:
        self.show([], "Nothing will be sent.")
        self._details.show_error(reworded(text))

    def _show_selected(self) -> None:
        chosen = [self._entries[number] for number in self.table.selected]
        message, file = chosen[0] if chosen else (None, None)
        self._file = file
        details = message.lines.items() if message else ()
        lines = [f"{name}: {relative_to_home(text, self._context.home)[:300]}" for name, text in details]
        self._details.show_text("\n".join(lines))
        if message and file:
            mask = message.mask if message.type == MAIL else str
            if self._view:
                self.viewer.show_view(partial(self._view, file), mask)
            else:
                self.viewer.show_file(lambda: file, lambda: message.passwords, mask)
        else:
            self.viewer.show_file(None)
        for file_button in self.file_buttons:
            file_button.setEnabled(file is not None)
