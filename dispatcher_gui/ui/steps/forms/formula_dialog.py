"""The dialog in which a formula is put together by clicking, with its results beside it."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from dispatcher_gui.app.window.column_choices import ColumnChoice, choice_of
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples import questions
from dispatcher_gui.app.window.samples.results import Sample, SampleTable
from dispatcher_gui.model.conditions import in_formula
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, framed, row, split
from dispatcher_gui.ui.widgets.table import TableCell, TableWidget

_SIGNS = {"+": " + ", "−": " - ", "×": " * ", "÷": " / ", "( )": "(…)"}
# What is selected goes in the place of …, and otherwise the cursor does.
_FUNCTIONS = {
    "Round to 2 decimals": "round(…, 2)",
    "Round to a whole number": "round(…)",
    "Count a blank as 0": "coalesce(…, 0)",
    "Without its minus": "abs(…)",
    "If, then, otherwise": "if(… > 0, 'yes', 'no')",
    "Join texts": "concat_ws(' ', …, '')",
    "In capitals": "upper(…)",
    "In small letters": "lower(…)",
    "Without outer spaces": "trim(…)",
    "First 3 characters": "left(…, 3)",
    "Last 3 characters": "right(…, 3)",
    "Replace a text": "replace(…, 'old', 'new')",
    "Fill to 8 with zeros": "lpad(…, 8, '0')",
    "A fixed text": "'…'",
    "Today's date": "current_date",
    "Year of a date": "year(…)",
    "Month of a date": "month(…)",
    "Date as 31/03/2027": "strftime(…, '%d/%m/%Y')",
}
_GROUP_FUNCTIONS = {
    "Total": "sum(…)",
    "Average": "avg(…)",
    "Smallest": "min(…)",
    "Largest": "max(…)",
    "Number of rows": "count(*)",
    "Number of different values": "count(distinct …)",
}
_MOST_COLUMNS_SHOWN, _MOST_ROWS_SHOWN = 3, 100
_QUOTED_NAME = re.compile(r'"(?:[^"]|"")+"')
_RESULT = "The result"


class FormulaDialog(Dialog):
    """A dialog for the column at `position` among `choices`, which is new if that is past their end.

    With `groups`, the formula adds up the rows of each group.
    """

    def __init__(
        self,
        parent: QWidget,
        context: WindowContext,
        sample: Sample | None,
        choices: Sequence[ColumnChoice],
        position: int,
        keep: Callable[[ColumnChoice], object],
        groups: Sequence[str] | None = None,
    ) -> None:
        super().__init__(parent, "Formula", 1000, 580)
        self._context, self._keep, self._groups = context, keep, groups
        self._sample = sample if sample and sample.fields.columns else None
        self._earlier = [choice for choice in choices[:position] if choice.is_kept and choice.formula]
        self._taken = [choice.name for n, choice in enumerate(choices) if choice.is_kept and n != position]
        old = choices[position] if position < len(choices) else ColumnChoice("")
        self._name = named(QLineEdit(old.name, placeholderText="Such as Net price"), "Column name")
        self._formula = named(QPlainTextEdit(tabChangesFocus=True), "Formula")
        self._formula.setPlaceholderText("Click the columns, signs and functions below, or type.")
        self._formula.setFixedHeight(4 * self.fontMetrics().lineSpacing())
        self._formula.insertPlainText(old.formula or (old.source and in_formula(old.source)))
        self._initial = self._choice
        self._results, self._problem = TableWidget("Results", []), MessageLabel("alarm")
        self._formula.textChanged.connect(background.debounced(self, 300, self._try))
        signs = [named(button(sign, partial(self._insert, text)), sign) for sign, text in _SIGNS.items()]
        left = column(
            row(label("Column name"), self._name),
            self._formula,
            row(*signs, None, gap=4),
            row(self._column_list(), self._function_list()),
        )
        right = column(self._problem, self._results, grow=self._results)
        body = split("", (framed(left), 540), (framed(right), 420), gap=14)
        self.add_button("Keep", self._accept, primary=True)
        self.add_button("Cancel", self.reject)
        self.lay_out(body, grow=body)
        self._try()

    @property
    def _choice(self) -> ColumnChoice:
        return choice_of(self._name.text().strip(), self._formula.toPlainText())

    def is_edited(self) -> bool:
        return self._choice != self._initial

    def _column_list(self) -> TableWidget:
        own = self._sample.fields.columns if self._sample else ()
        names = [*dict.fromkeys([*(each.name for each in own), *(each.name for each in self._earlier)])]
        table = TableWidget("Columns", [("Columns", 0)])
        table.fill([[name] for name in names], empty="With a sample, its columns are listed here.")
        table.cellClicked.connect(lambda number, _: self._insert(in_formula(names[number])))
        return table

    def _function_list(self) -> TableWidget:
        functions = _FUNCTIONS if self._groups is None else _GROUP_FUNCTIONS | _FUNCTIONS
        table = TableWidget("Functions", [("Functions", 0)])
        table.fill([[title] for title in functions])
        table.cellClicked.connect(lambda number, _: self._insert([*functions.values()][number]))
        return table

    def _insert(self, text: str) -> None:
        """A function goes around what is selected, or else around the column that the cursor follows.

        Brackets and rounding go around the whole formula, if the cursor is at its end.
        """
        before, gap, after = text.partition("…")
        cursor = self._formula.textCursor()
        if gap and not cursor.hasSelection() and not before.endswith("'"):
            cursor.movePosition(cursor.MoveOperation.Start, cursor.MoveMode.KeepAnchor)
            written, cursor = cursor.selectedText(), self._formula.textCursor()
            if (
                text.startswith(("(", "round("))
                and cursor.atEnd()
                and re.search(r"""[\w"')]\s*\Z""", written)
            ):
                cursor.select(cursor.SelectionType.Document)
            elif written.endswith('"') and (names := _QUOTED_NAME.findall(written)):
                cursor.movePosition(cursor.MoveOperation.Left, cursor.MoveMode.KeepAnchor, len(names[-1]))
        inside = cursor.selectedText() if gap else ""
        cursor.insertText(before + inside + after)
        if not inside:
            cursor.movePosition(cursor.MoveOperation.Left, n=len(after))
        self._formula.setTextCursor(cursor)
        self._formula.setFocus()

    def _try(self) -> None:
        sample, formula = self._sample, self._formula.toPlainText()
        if not (sample and sample.file and formula.strip()):
            background.ignore_results(self, "sample")
            self._problem.show_text("")
            self._results.set_columns([])
            self._results.show_message(
                "The results appear here." if sample else "Choose a sample to see results."
            )
            return
        names = [each.name for each in sample.fields.columns]
        used = [name for name in names if name.casefold() in formula.casefold()] or names[:1]
        # The earlier formulas come too, since this one may use their results.
        entries = [each.entry for each in (*self._earlier, choice_of(_RESULT, formula))]
        if self._groups is None:
            replaced = [each.name for each in self._earlier]
            shown = [name for name in used if name not in replaced][:_MOST_COLUMNS_SHOWN]
            step = {"type": "columns", "keep": [*shown, *entries]}
        else:
            shown, step = [*self._groups], {"type": "totals", "by": [*self._groups], "keep": entries}
        work = partial(questions.tried_on_first_rows, step, sample.file, sample.options, self._context.home)
        self._context.sample.ask(self, work, partial(self._show, len(shown)), self._fail)

    def _show(self, inputs: int, table: SampleTable) -> None:
        self._problem.show_text("")
        self._results.set_columns([*((each.name, 0) for each in table.columns[:inputs]), (_RESULT, 0)])
        rows = table.rows[:_MOST_ROWS_SHOWN]
        self._results.fill([[*cells[:inputs], TableCell(cells[-1], bold=True)] for cells in rows])

    def _fail(self, reason: str) -> None:
        self._results.show_message("")
        self._problem.show_text(reworded(reason))

    def _accept(self) -> None:
        choice = self._choice
        if not choice.name or find_name(choice.name, self._taken):
            words = f"another column is called “{choice.name}”." if choice.name else "give the column a name."
            self._problem.show_text(capitalised(words))
            self._name.setFocus()
        elif not (choice.formula or choice.source):
            self._problem.show_text("Click a column to start the formula.")
        else:
            self.accept()
            self._keep(choice)
