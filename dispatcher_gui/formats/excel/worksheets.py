"""A sheet as the readers of every kind of workbook give it, and the table that its author sees in it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import count

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Sheet, Table, chosen, empty_table_error
from dispatcher_gui.formats.excel.formula_results import SheetFormulas, require_calculated
from dispatcher_gui.formats.excel.workbooks import descriptive_name
from dispatcher_gui.formats.hidden_cells import Hidden, VisibleGrid, report_hidden, report_hidden_sheets
from dispatcher_gui.formats.structure.finder import Grid, as_written, sheet_from
from dispatcher_gui.formats.structure.merges import Merge
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

MOST_ROWS, MOST_COLUMNS = 1_048_576, 16_384
_SHOWS_NOTHING = re.compile(r'(?:\s|""|"\s+"|\\ |_.|\[[A-Za-z]{3,}\d*\])*').fullmatch


class Worksheet(Struct, frozen=True):
    """One sheet's cells and layout. Positions count from A1, and from 0."""

    grid: Grid
    """Its rows from row 1, each from the column `left`."""
    left: int = 0
    width: int = 0
    """The width of all the grid's rows, or 0 if they differ."""
    merges: Sequence[Merge] = ()
    hidden: Hidden = Hidden()
    formulas: SheetFormulas | None = None
    filter_row: int = -1
    """The row that has filter buttons, or -1."""
    written_size: tuple[int, int] | None = None
    """The last row and the width of a table that Dispatcher wrote, which is read back exactly."""
    numbers: Callable[[], Iterable[int]] = partial(count, 1)
    """The number by which people know each row. In delimited text it is that of its first line."""


class SheetTab(Struct, frozen=True):
    """A sheet that has not been read yet."""

    name: str
    is_hidden: bool
    load: Callable[[], Worksheet]


def read_workbook(tabs: Sequence[SheetTab], file: File, conversion: Conversion) -> Table:
    """Reads the sheets that are wanted, and leaves out the empty ones."""
    wanted = shown_names({tab.name: tab.is_hidden for tab in tabs}, file, conversion)
    sheets = [_find_table(tab, file, conversion) for tab in tabs if tab.name in wanted]
    sheets = [replace(sheet, has_formats=True) for sheet in sheets if sheet.columns]
    if not sheets:
        raise empty_table_error(file.name)
    if len(sheets) == 1:
        sheets = [replace(sheets[0], name=descriptive_name(sheets[0].name, file.name))]
    return Table(file.name, sheets)


def shown_names(is_hidden: Mapping[str, bool], file: File, conversion: Conversion) -> list[str]:
    """The chosen sheet, or else all but the hidden ones. Hidden sheets count in the numbering."""
    wanted = chosen([*is_hidden], conversion.options.sheet or file.reading.sheet, file.name)
    hidden = [name for name in wanted if is_hidden[name] and file.reading.hidden != "include"]
    if hidden and hidden == wanted:
        raise DispatcherError(
            f'In {file.name}, the sheet "{hidden[0]}" is hidden. To read it, set `hidden` to "include".'
        )
    report_hidden_sheets(hidden, file)
    return [name for name in wanted if name not in hidden]


def hides_content(tabs: Sequence[SheetTab]) -> bool:
    """Whether a sheet is hidden, or a hidden row, column or cell has something in it."""
    if any(tab.is_hidden for tab in tabs):
        return True
    sheets = (tab.load() for tab in tabs)
    return any(VisibleGrid(sheet.grid, sheet.merges, sheet.hidden, sheet.left).left_out() for sheet in sheets)


def calculated(tab: SheetTab, file_name: str) -> Worksheet:
    """Loads a sheet, and refuses one whose formulas have no results."""
    worksheet = tab.load()
    require_calculated(worksheet.formulas, worksheet.grid, worksheet.left, f'{file_name}, sheet "{tab.name}"')
    return worksheet


def _find_table(tab: SheetTab, file: File, conversion: Conversion) -> Sheet:
    worksheet = calculated(tab, file.name)
    hidden = Hidden() if file.reading.hidden == "include" else worksheet.hidden
    if worksheet.written_size and not hidden:
        return as_written(tab.name, worksheet.grid, worksheet.filter_row, *worksheet.written_size, file=file)
    visible = VisibleGrid(worksheet.grid, worksheet.merges, hidden, worksheet.left)
    report_hidden(visible.left_out(), file, tab.name, conversion, worksheet.filter_row)
    return sheet_from(
        tab.name,
        visible.rows,
        file=file,
        hides_rows=bool(worksheet.hidden.rows),
        merges=visible.merges(),
        numbers=visible.numbers,
        width=visible.width(worksheet.width),
        filtered=-1 if worksheet.filter_row in hidden.rows else visible.position(worksheet.filter_row),
    )


def hides_value(number_format: str, is_text: bool) -> bool:
    """Whether a cell of this format shows nothing, as with `;;;`. The fourth section is that for text."""
    sections = number_format.split(";")
    if len(sections) == 1 or not all(map(_SHOWS_NOTHING, sections[:3])):
        return False
    return not is_text or (len(sections) > 3 and bool(_SHOWS_NOTHING(sections[3])))
