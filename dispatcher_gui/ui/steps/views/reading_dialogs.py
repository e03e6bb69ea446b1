"""The dialogs that say how the source's files are read, by a click on a preview."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples import questions
from dispatcher_gui.app.window.samples.questions import EncodingPreview, NumberedRow
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.ui.steps.step_list import StepList
from dispatcher_gui.ui.widgets.basic import label
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.table import TableCell, TableWidget
from dispatcher_gui.ui.widgets.theme import GREY


class _ReadingDialog(Dialog):
    """A dialog with a table, each of whose rows stands for a value of one of the source's keys."""

    def __init__(
        self, parent: QWidget, steps: StepList, key: str, title: str, prompt: str, *others: tuple[str, Any]
    ) -> None:
        super().__init__(parent, title, 860, 520)
        self._steps, self._key = steps, key
        self.current = steps.data["source"].get(key)
        self.table = TableWidget(title, [])
        self.table.show_message("Reading the sample…")
        self.table.cellClicked.connect(lambda number, _: self._use(self.table.keys[number]))
        self.table.cellActivated.connect(lambda number, _: self._use(self.table.keys[number]))
        for text, value in others:
            self.add_button(text, partial(self._use, value))
        self.add_button("Cancel", self.reject)
        note = label("This applies to every file of the profile's source.", "muted")
        self.lay_out(label(prompt, "title", wrap=True), self.table, grow=self.table, beside=(note,))

    def ask(self, work: Callable[..., Any], done: Callable[[Any], None]) -> None:
        self._steps.context.sample.ask(
            self, work, done, lambda reason: self.table.show_message(reworded(reason))
        )

    def _use(self, value: Any) -> None:
        self.accept()
        self._steps.change_source(**{self._key: value})


class HeaderRowDialog(_ReadingDialog):
    """Shows the top of the file as it is, for a click on the row with the columns' names."""

    def __init__(
        self, parent: QWidget, steps: StepList, file: File, options: Options, columns: Sequence[str]
    ) -> None:
        """`columns` are the names that the table has as it is read now."""
        others = ("Find it in each file", None), ("There is none", False)
        super().__init__(
            parent, steps, "header", "Header row", "Click the row that names the columns", *others
        )
        self._columns = {*columns}
        self.ask(partial(questions.top_rows, file, options), self._show)

    def _show(self, rows: Sequence[NumberedRow]) -> None:
        width = max((len(row.cells) for row in rows), default=0)
        self.table.set_columns([("Row", 4), *[("", 0 if width <= 6 else 14)] * width])
        self.table.horizontalHeader().hide()
        self.table.setShowGrid(True)
        self.table.fill(
            [
                [
                    TableCell(str(row.number), colour=GREY, right=True),
                    *row.cells,
                    *[""] * (width - len(row.cells)),
                ]
                for row in rows
            ],
            [row.number for row in rows],
            "It is empty.",
        )
        self.table.select(self._found_in(rows) if self.current is None else self.current or None)

    def _found_in(self, rows: Sequence[NumberedRow]) -> int | None:
        """The number of the first row with the most of the columns' names."""
        counts = {row.number: len(self._columns & {*map(str.strip, row.cells)}) for row in rows}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None


class SheetDialog(_ReadingDialog):
    """Shows how each sheet of a workbook starts, for a click on the one to read."""

    def __init__(self, parent: QWidget, steps: StepList, file: File) -> None:
        prompt = "Click the sheet that holds the table"
        super().__init__(parent, steps, "sheet", "Sheet", prompt, ("Find it in each file", None))
        self.ask(partial(questions.sheet_previews, file), self._show)

    def _show(self, previews: Mapping[str, str]) -> None:
        self.table.set_columns([("Sheet", 24), ("Starts with", 0)])
        rows: list[list[str | TableCell]] = [
            [name, TableCell(words, colour=GREY)] for name, words in previews.items()
        ]
        self.table.fill(rows, [*previews], "It has no sheet that isn't hidden.")
        self.table.select(self.current)


class EncodingDialog(_ReadingDialog):
    """Shows the file's accented words in each encoding, for a click on the line that reads right."""

    def __init__(self, parent: QWidget, steps: StepList, file: File) -> None:
        prompt = "Click the line whose words are spelled right"
        super().__init__(parent, steps, "encoding", "Encoding", prompt, ("Work it out for each file", None))
        self.ask(partial(questions.encoding_previews, file), self._show)

    def _show(self, previews: Sequence[EncodingPreview]) -> None:
        self.table.set_columns([("Its words", 0), ("Encoding", 26)])
        self.table.fill(
            [[each.words, TableCell(each.title, colour=GREY)] for each in previews],
            [each.encoding for each in previews],
            "This sample has no accents or special signs, so it reads the same in any encoding.",
        )
        self.table.select(self.current)
