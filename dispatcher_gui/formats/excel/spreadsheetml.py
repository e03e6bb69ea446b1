"""Reads Excel 2003's XML, which report writers often save under the name of a workbook."""

from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet
from dispatcher_gui.formats.excel.numbers import cell_of
from dispatcher_gui.formats.grids import sheet_from
from dispatcher_gui.formats.markup.xml_parsing import Element, parse
from dispatcher_gui.model.files import File

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_WIDEST = 16_384
_VALUES: dict[str, Callable[[str], object]] = {
    "Number": float,
    "DateTime": datetime.fromisoformat,
    "Boolean": "1".__eq__,
}


def sheets_of(file: File, conversion: Conversion) -> dict[str, Callable[[], Sheet]]:
    root = parse(file)
    formats = {
        style.get(f"{_SS}ID"): shown.get(f"{_SS}Format", "")
        for style in root.iter(f"{_SS}Style")
        for shown in style.iter(f"{_SS}NumberFormat")
    }
    pages = {
        page.get(f"{_SS}Name", f"Sheet{n}"): page for n, page in enumerate(root.iter(f"{_SS}Worksheet"), 1)
    }
    return {name: partial(sheet_from, name, partial(_rows, page, formats)) for name, page in pages.items()}


def _rows(page: Element, formats: dict[str | None, str]) -> Iterator[Row]:
    for element in page.iter(f"{_SS}Row"):
        row: list[str] = []
        for cell in element.iter(f"{_SS}Cell"):
            row += [""] * (min(int(cell.get(f"{_SS}Index", 0)), _WIDEST) - 1 - len(row))
            data = cell.find(f"{_SS}Data")
            text = "" if data is None else "".join(data.itertext())
            value = _VALUES.get(data.get(f"{_SS}Type", ""), str)(text) if data is not None and text else ""
            row.append(cell_of(value, formats.get(cell.get(f"{_SS}StyleID"), "")))
            row += [""] * min(int(cell.get(f"{_SS}MergeAcross", 0)), _WIDEST)
        yield row
