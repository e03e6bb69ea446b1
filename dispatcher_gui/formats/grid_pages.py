"""The sheets of a workbook or delimited file as pages, with every cell where it stands and no table looked for."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.cells.addresses import Place
from dispatcher_gui.formats.cells.values import displayed
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.csv.delimited import Delimited
from dispatcher_gui.formats.csv.reader import grid_of
from dispatcher_gui.formats.documents import Row, Typed
from dispatcher_gui.formats.excel.workbook_format import WorkbookFormat
from dispatcher_gui.formats.excel.worksheets import SheetTab, Worksheet, calculated
from dispatcher_gui.formats.pages.page_view import PageView
from dispatcher_gui.formats.pages.words import Word
from dispatcher_gui.formats.text_streams import blocks_of
from dispatcher_gui.model.files import File, split_name

_COLUMN, _CELL, _ROW = 30, 20, 12
"""Points. Each cell is one word, with a wide gap before the next."""


def tabs_in(file: File, conversion: Conversion) -> Sequence[SheetTab]:
    """There are none unless it is a workbook or delimited text."""
    data_type = registry.type_of(file)
    match registry.format_of(data_type) if data_type else None:
        case WorkbookFormat() as workbook:
            return workbook.tabs(file, conversion) or ()
        case Delimited(delimiter=usual):
            grid, numbers = grid_of(blocks_of(file, conversion.rules), usual, file)
            return [SheetTab(split_name(file.name)[0], False, lambda: Worksheet(grid, numbers=numbers))]
    return ()


class GridPage(PageView):
    """One sheet. A hidden cell can be read by its address, and is otherwise no part of it."""

    def __init__(self, tab: SheetTab, file_name: str) -> None:
        self._tab, self._file_name = tab, file_name

    @cached_property
    def _sheet(self) -> Worksheet:
        return calculated(self._tab, self._file_name)

    def cell(self, place: Place) -> str:
        row, column = place
        column -= self._sheet.left
        cells: Row = next((cells for number, cells in enumerate(self._sheet.grid()) if number == row), ())
        return _shown(cells[column]) if 0 <= column < len(cells) else ""

    def _rows(self) -> Iterator[list[tuple[int, str]]]:
        """For each row, the columns and texts of the cells that show something."""
        covers = self._sheet.hidden.covers
        for row, cells in enumerate(self._sheet.grid()):
            numbered = enumerate(cells, self._sheet.left)
            yield [
                (column, _shown(cell))
                for column, cell in numbered
                if cell.strip() and not covers(row, column)
            ]

    def words_with(self, pattern: re.Pattern[str]) -> list[Word]:
        return [word for word in self._words() if pattern.search(word.text)]

    def words_near(self, word: Word, left: float, depth: float) -> list[Word]:
        above = takewhile(lambda other: other.baseline >= word.baseline - depth, self._words())
        return [other for other in above if other.baseline <= word.baseline]

    @property
    def words(self) -> list[Word]:
        return [*self._words()]

    def _words(self) -> Iterator[Word]:
        """They aren't kept, since a sheet may have a million rows."""
        for row, cells in enumerate(self._rows()):
            for column, cell in cells:
                yield Word(column * _COLUMN, column * _COLUMN + _CELL, -row * _ROW, _ROW, cell)

    @cached_property
    def text(self) -> str:
        return "\n".join(["  ".join([cell for _, cell in cells]) for cells in self._rows()])


def _shown(cell: str) -> str:
    """As people see it. A number or date still knows its value."""
    return (
        Typed.of(displayed(cell).strip(), cell.value) if isinstance(cell, Typed) else " ".join(cell.split())
    )
