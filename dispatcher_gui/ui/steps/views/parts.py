"""The list of a split sample's parts, with their fields."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Signal

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples.results import Sample, SamplePart
from dispatcher_gui.ui.widgets.model_table import ROLES, ModelIndex, ModelTable, TextRowsModel
from dispatcher_gui.ui.widgets.theme import RED, icon


class _PartsModel(TextRowsModel):
    """A row for each part. Only the rows in sight are ever asked for."""

    def __init__(self, sample: Sample, titles: Mapping[str, str]) -> None:
        super().__init__()
        self._key_titles = titles
        self.parts, self._has_problems = sample.parts, sample.failed_parts > 0
        fields = sample.fields.fields[: len(self.parts[0].values)]
        self.titles = ["Part", *["Problem"] * self._has_problems, *(field.name for field in fields)]

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.parts)

    def texts(self, row: int) -> list[str]:
        part = self.parts[row]
        problem = part.problem and reworded(part.problem, self._key_titles)
        return [part.name, *[problem] * self._has_problems, *part.values]

    def look(self, index: ModelIndex, role: int) -> Any:
        if self._has_problems and self.parts[index.row()].problem:
            if role == ROLES.DecorationRole and index.column() == 0:
                return icon("error")
            if role == ROLES.ForegroundRole and index.column() == 1:
                return RED
        return None


class PartsTable(ModelTable):
    """The table of a sample's parts, the failed ones first."""

    chosen = Signal()

    def __init__(self) -> None:
        super().__init__("Parts of the sample")
        self._model: _PartsModel | None = None

    @property
    def part(self) -> SamplePart | None:
        """The one that is selected."""
        rows = self.selectionModel().selectedRows() if self._model else []
        return self._model.parts[rows[0].row()] if self._model and rows else None

    def show_sample(self, sample: Sample, titles: Mapping[str, str]) -> None:
        """`titles` are those of the keys that problems name."""
        model = _PartsModel(sample, titles)
        self.setModel(model)
        self._model = model
        self.selectionModel().selectionChanged.connect(lambda: self.chosen.emit())
        first_rows = [model.texts(row) for row in range(min(len(model.parts), 20))]
        for position, title in enumerate(model.titles):
            texts = [title, *(row[position] for row in first_rows)]
            width = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.setColumnWidth(position, min(width, 300) + (40 if position == 0 else 22))
