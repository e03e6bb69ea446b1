"""The sample as a table, whose columns are ticked, renamed and dragged by their headings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QHeaderView, QLineEdit

from dispatcher_gui.app.window.column_choices import ColumnChoice, choices_of, with_choices
from dispatcher_gui.app.window.connector_info import source_kind
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples import questions
from dispatcher_gui.app.window.samples.results import ARRIVAL, Sample, SampleTable
from dispatcher_gui.formats import registry
from dispatcher_gui.model.files import File
from dispatcher_gui.model.table_settings import FileSourceSettings
from dispatcher_gui.ui.steps.forms.formula_dialog import FormulaDialog
from dispatcher_gui.ui.steps.step_list import StepList
from dispatcher_gui.ui.steps.views.base import SampleView
from dispatcher_gui.ui.steps.views.cells_table import CellsTable, ShownColumn
from dispatcher_gui.ui.steps.views.reading_dialogs import EncodingDialog, HeaderRowDialog, SheetDialog
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import button, label, named
from dispatcher_gui.ui.widgets.layouts import column, row

_TICK_WIDTH = 28
_WORKBOOK_TYPES = "xlsx", "xls", "ods"
_LEAVE_COLUMNS_ALONE = "rows", "check", "approve"


class _Headings(QHeaderView):
    """The headings of a table, each of which starts with a check box."""

    ticked = Signal(int)
    opened = Signal(int)

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setSectionsMovable(True)

    def _tick_at(self, point: QPoint) -> int | None:
        section = self.logicalIndexAt(point)
        is_on_tick = section >= 0 and 4 < point.x() - self.sectionViewportPosition(section) < _TICK_WIDTH
        return section if is_on_tick else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (section := self._tick_at(event.position().toPoint())) is None:
            super().mousePressEvent(event)
        else:
            self.ticked.emit(section)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._tick_at(point) is not None:
            self.mousePressEvent(event)
        elif (section := self.logicalIndexAt(point)) >= 0:
            self.opened.emit(section)


class TableSampleView(SampleView):
    """A view of a table's first rows. A change to its columns edits a `columns` step, or adds one."""

    def __init__(self, steps: StepList) -> None:
        super().__init__(steps)
        self.choices: list[ColumnChoice] = []
        self._part: SampleTable | None = None
        self._file: File | None = None
        self.headings = _Headings()
        self.table = CellsTable("Sample table", self.headings)
        self.headings.ticked.connect(self._tick)
        self.headings.opened.connect(self._open)
        self.headings.sectionMoved.connect(self._move)
        self._name = named(QLineEdit(self.headings), "New name")
        self._name.hide()
        self._name.editingFinished.connect(self._rename)
        self._renamed: int | None = None
        self._add = button("Add formula…", lambda: self._open(len(self.choices)), "new")
        self._sheet = button("Sheet…", self._choose_sheet)
        self._header = button("Header row…", self._choose_header)
        self._encoding = button("Encoding…", self._choose_encoding)
        self._hint = label("Untick, drag or double-click a heading.", "muted", wrap=True)
        tools = row(self._add, self._sheet, self._header, self._encoding, self._hint, gap=6, grow=self._hint)
        self.setLayout(column(tools, self.table))
        steps.changed.connect(self._show)
        self.context.sample.changed.connect(self._show)

    def show_sample(self, sample: Sample, file: File) -> None:
        def found(table: SampleTable) -> None:
            self._part = table
            self._show()

        self._file, self._part = file, None
        background.ignore_results(self, "sample")
        if file != sample.file:
            work = partial(questions.table_of, file, sample.options)
            self.context.sample.ask(self, work, found, lambda reason: found(SampleTable(problem=reason)))
        self._show()

    @property
    def _is_on_columns_step(self) -> bool:
        return self.steps.type_at(self.steps.selected) == "columns"

    @property
    def _given(self) -> Sample | None:
        """The sample as it reaches the `columns` step that the headings edit."""
        return self.context.sample.latest(self.steps.selected - self._is_on_columns_step)

    def _show(self) -> None:
        """The table's own columns follow an edit at once. Formulas are filled in when the step has run."""
        session, given = self.context.sample, self._given
        table = self._part or (given and given.table)
        self.setEnabled(given is not None)
        if self._file is None or not given or not table:
            return
        self.choices = [ColumnChoice(each.name, each.name) for each in table.columns]
        result = None
        if self._is_on_columns_step and not self._part:
            self.choices = choices_of(self.steps.tables[self.steps.selected], _names(table))
            after = session.after(self.steps.selected)
            result = after.table if after and not after.problem else None
        shown = [_shown_column(choice, table, result) for choice in self.choices]
        self.table.show_columns(shown, len(table.rows), reworded(table.problem) or "It has no rows.")
        is_current = given.position == self.steps.selected - self._is_on_columns_step or not session.is_busy
        for widget in self.headings, self._add:
            widget.setEnabled(bool(self.choices) and not self._part and is_current)
        original, source = self._original, source_kind(self.steps.data)
        is_tunable = bool(original and source and issubclass(source.settings_model, FileSourceSettings))
        data_type = registry.type_of(original) if original else ""
        self._header.setVisible(is_tunable and data_type in ("csv", "tab", *_WORKBOOK_TYPES))
        self._sheet.setVisible(is_tunable and data_type in _WORKBOOK_TYPES)
        self._encoding.setVisible(is_tunable and data_type in ("csv", "tab"))

    @property
    def _original(self) -> File | None:
        sample = self._first_table
        return sample.file if sample else None

    @property
    def _first_table(self) -> Sample | None:
        """The table as it first appears, which is after any step that opens an archive or decrypts."""
        samples = map(self.context.sample.after, range(ARRIVAL, self.steps.selected + 1))
        first = next((sample for sample in samples if sample and sample.kind != "other"), None)
        return first if first and first.kind == "table" else None

    def _choose_sheet(self) -> None:
        if original := self._original:
            SheetDialog(self, self.steps, original).open()

    def _choose_header(self) -> None:
        if (original := self._original) and (given := self._given):
            first = self._first_table
            columns = _names(first.table) if first and first.table else []
            HeaderRowDialog(self, self.steps, original, given.options, columns).open()

    def _choose_encoding(self) -> None:
        if original := self._original:
            EncodingDialog(self, self.steps, original).open()

    def _change(self, choices: Sequence[ColumnChoice]) -> None:
        given, steps = self._given, self.steps
        if not (given and given.table and any(choice.is_kept for choice in choices)):
            return
        if self._is_on_columns_step:
            steps.change(
                steps.selected, with_choices(steps.tables[steps.selected], choices, _names(given.table))
            )
        else:
            steps.add(with_choices({"type": "columns"}, choices, _names(given.table)))

    def _put(self, position: int, choice: ColumnChoice) -> None:
        self._change([*self.choices[:position], choice, *self.choices[position + 1 :]])

    def _go_to_columns_step(self, *positions: int) -> list[int]:
        """Selects the later step that chooses among these same columns, since a new one before it would break it.

        Returns where the headings at `positions` then stand.
        """
        later = self.steps.selected + 1
        while self.steps.type_at(later) in _LEAVE_COLUMNS_ALONE:
            later += 1
        if self._is_on_columns_step or self.steps.type_at(later) != "columns":
            return [*positions]
        names = {position: choice.source for position, choice in enumerate(self.choices)}
        self.steps.select(later)
        sources = [choice.source for choice in self.choices]
        return [sources.index(names[n]) if names.get(n) in sources else len(sources) for n in positions]

    def _tick(self, position: int) -> None:
        is_kept = not self.choices[position].is_kept
        [position] = self._go_to_columns_step(position)
        self._put(position, replace(self.choices[position], is_kept=is_kept))

    def _move(self, _: int, position: int, to: int) -> None:
        if not self.headings.signalsBlocked():
            with QSignalBlocker(self.headings):
                self.headings.moveSection(to, position)
            position, to = self._go_to_columns_step(position, to)
            choices = [*self.choices]
            choices.insert(to, choices.pop(position))
            self._change(choices)

    def _open(self, position: int) -> None:
        [position] = self._go_to_columns_step(position)
        if position == len(self.choices) or self.choices[position].formula:
            keep = partial(self._put, position)
            FormulaDialog(self, self.context, self._given, self.choices, position, keep).open()
            return
        self._renamed, left = position, self.headings.sectionViewportPosition(position)
        self._name.setGeometry(left, 0, max(self.headings.sectionSize(position), 140), self.headings.height())
        self._name.setText(self.choices[position].name)
        self._name.show()
        self._name.selectAll()
        self._name.setFocus()

    def _rename(self) -> None:
        position, self._renamed, name = self._renamed, None, self._name.text().strip()
        self._name.hide()
        if (
            position is not None
            and position < len(self.choices)
            and name not in ("", self.choices[position].name)
        ):
            self._put(position, replace(self.choices[position], name=name, is_kept=True))


def _names(table: SampleTable) -> list[str]:
    return [each.name for each in table.columns]


def _shown_column(choice: ColumnChoice, given: SampleTable, result: SampleTable | None) -> ShownColumn:
    table, name = (result, choice.name) if choice.formula else (given, choice.source)
    if table is None or name not in (names := _names(table)):
        return ShownColumn(choice.name, choice.is_kept)
    position = names.index(name)
    cells = tuple(cells[position] for cells in table.rows)
    return ShownColumn(choice.name, choice.is_kept, cells, table.columns[position].kind == "number")
