"""The view for the step `table`: the report under a ruler, and below it the table that is made of it."""

from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.app.window.samples.results import Sample
from dispatcher_gui.model.files import File
from dispatcher_gui.ui.pages.ruler import ReportRuler
from dispatcher_gui.ui.steps.step_list import StepList
from dispatcher_gui.ui.steps.views.base import SampleView
from dispatcher_gui.ui.widgets.layouts import column, split
from dispatcher_gui.ui.widgets.table import TableWidget

_MOST_ROWS = 50


class ReportView(SampleView):
    """The ruler that sets the selected step's columns, over the first rows that they give."""

    def __init__(self, steps: StepList) -> None:
        super().__init__(steps)
        self._ruler, self._table = ReportRuler(self.context), TableWidget("Rows of the report", [])
        self._report: File | None = None
        self._ruler.changed.connect(self._write_step)
        steps.changed.connect(self._read_step)
        self.setLayout(column(split("", (self._ruler, 320), (self._table, 180), down=True, gap=8)))

    def show_sample(self, sample: Sample, file: File) -> None:
        before = self.context.sample.after(sample.position - 1)
        if before and (report := before.file) and report != self._report:
            self._report = report
            self._ruler.show_file(lambda: report)
        self._read_step()
        table = None if sample.problem else sample.table
        names, rows = ([each.name for each in table.columns], table.rows[:_MOST_ROWS]) if table else ([], [])
        widths = [max(len(cells[n]) for cells in (names, *rows)) + 1 for n in range(len(names))]
        self._table.set_columns([(name, min(width, 40)) for name, width in zip(names, widths, strict=True)])
        self._table.fill(
            rows, empty="There are no rows yet." if table else "The step can't make a table yet."
        )

    def _read_step(self) -> None:
        if self.steps.type_at(self.steps.selected) == "table":
            self._ruler.set_columns(tables_of(self.steps.tables[self.steps.selected], "columns"))

    def _write_step(self) -> None:
        position = self.steps.selected
        if self.steps.type_at(position) == "table":
            step = {key: value for key, value in self.steps.tables[position].items() if key != "columns"}
            self.steps.change(
                position, step | ({"columns": self._ruler.columns} if self._ruler.columns else {})
            )
