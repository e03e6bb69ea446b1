"""Reads BIFF workbooks with xlrd, which unlike calamine tells how each number was shown."""

import io
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any

import xlrd

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet
from dispatcher_gui.formats.excel.numbers import cell_of
from dispatcher_gui.formats.excel.workbooks import AUTHOR
from dispatcher_gui.formats.grids import as_written, sheet_from
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

# A workbook's strings run on from record to record, and an emoji may be cut in two there. xlrd decodes each
# piece by itself, and would call the file damaged. `_rows` joins the halves.
xlrd.book.unicode = lambda data, encoding: data.decode(encoding, "surrogatepass")


def opened(data: bytes) -> Any:
    return xlrd.open_workbook(file_contents=data, formatting_info=True, logfile=io.StringIO())


def sheets_of(file: File, conversion: Conversion) -> dict[str, Callable[[], Sheet]]:
    data = file.read()
    try:
        book = opened(data)
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or "EncryptedPackage".encode("utf-16-le") in data:
            raise DispatcherError(
                f"{file.name} is encrypted with a password. Save a copy without one, and send that."
            ) from None
        raise
    formats = [getattr(book.format_map.get(xf.format_key), "format_str", "") or "" for xf in book.xf_list]

    def sheet(page: Any) -> Sheet:
        rows = list(_rows(page, formats, book.datemode))
        top, end, width = _filter(book, page)
        if book.user_name.strip() == AUTHOR and top >= 0 and page.nrows <= end and page.ncols <= width:
            return as_written(page.name, lambda: rows, top, end - 1, width)
        left = next((n for n in range(page.ncols) if any(row[n] for row in rows)), 0)
        return sheet_from(page.name, lambda: (row[left:] for row in rows), filtered=top)

    return {page.name: partial(sheet, page) for page in book.sheets()}


def _filter(book: Any, page: Any) -> tuple[int, int, int]:
    """Its first row, and the row and column that follow it."""
    try:
        _, top, end, _, width = book.name_and_scope_map["_filterdatabase", page.number].area2d(clipped=False)
    except (KeyError, xlrd.XLRDError):
        return -1, 0, 0
    return top, end, width


def _rows(page: Any, formats: list[str], datemode: int) -> Iterator[Row]:
    for number in range(page.nrows):
        row = page.row_values(number)
        for n, kind in enumerate(page.row_types(number)):
            if kind in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
                shown = formats[page.cell_xf_index(number, n)]
                value = _moment(row[n], shown, datemode) if kind == xlrd.XL_CELL_DATE else row[n]
                row[n] = cell_of(value, shown)
            elif kind == xlrd.XL_CELL_TEXT and not row[n].isascii():
                row[n] = row[n].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            elif kind == xlrd.XL_CELL_BOOLEAN:
                row[n] = cell_of(bool(row[n]))
            elif kind == xlrd.XL_CELL_ERROR:
                row[n] = xlrd.error_text_from_code.get(row[n], "#N/A")
        yield row


def _moment(days: float, number_format: str, datemode: int) -> object:
    if "[h" in number_format.lower() or "[m]" in number_format or "[mm]" in number_format:
        return timedelta(days)
    if not 0 <= days < 2_957_003:
        return days
    moment = xlrd.xldate_as_datetime(days, datemode)
    return moment.time() if days < 1 and "y" not in number_format.lower() else moment
