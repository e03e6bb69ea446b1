"""The list of one field's value on every page."""

from typing import Any

from PySide6.QtCore import Signal

from dispatcher_gui.app.window.pages.page_values import PageValues, PartStarts
from dispatcher_gui.ui.widgets.model_table import ROLES, ModelIndex, ModelTable, TextRowsModel
from dispatcher_gui.ui.widgets.theme import AMBER, RED


class _PageValuesModel(TextRowsModel):
    """A row for each page, the misses first. Without a field, it has a row for each part's first page."""

    def __init__(self, name: str, values: PageValues | None, parts: PartStarts | None) -> None:
        super().__init__()
        self._values, self._parts = values, parts
        self.titles = ["Page", *(["Part"] if parts else []), *([name] if values else [])]
        self.pages = [*parts.starts] if parts else []
        if values:
            found = (page for page in range(len(values.texts)) if page not in values.misses)
            self.pages = [*values.misses, *found]

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.pages)

    def texts(self, row: int) -> list[str]:
        page = self.pages[row]
        texts = [f"{page + 1:,}"]
        if self._parts:
            part = self._parts.part_of_page.get(page)
            is_start = part and self._parts.starts[part - 1] == page
            texts.append(f"{part:,} starts" if is_start else f"{part:,}" if part else "None")
        return [*texts, self._values.value_on(page)] if self._values else texts

    def look(self, index: ModelIndex, role: int) -> Any:
        page = self.pages[index.row()]
        if role == ROLES.ForegroundRole and self._values and page in self._values.misses:
            return RED if self._values.field.values[page] else AMBER
        return None


class PageValuesTable(ModelTable):
    """The table of a field's value on every page. Selecting a row asks for its page."""

    page_wanted = Signal(int)

    def __init__(self) -> None:
        super().__init__("Value on each page")
        self._model: _PageValuesModel | None = None

    def show_values(self, name: str, values: PageValues | None, parts: PartStarts | None) -> None:
        model = _PageValuesModel(name, values, parts)
        self.setModel(model)
        self._model = model
        self.selectionModel().selectionChanged.connect(self._ask_for_page)
        for position, longest in enumerate(("20,000", "9,000 starts")[: len(model.titles) - 1]):
            self.setColumnWidth(position, self.fontMetrics().horizontalAdvance(longest) + 18)

    def _ask_for_page(self) -> None:
        if self._model and (rows := self.selectionModel().selectedRows()):
            self.page_wanted.emit(self._model.pages[rows[0].row()])
