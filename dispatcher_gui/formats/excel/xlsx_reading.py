"""Reads xlsx with calamine, and looks up how each number was shown, which calamine doesn't tell."""

import re
import zipfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet
from dispatcher_gui.formats.excel.numbers import cell_of, changes_looks
from dispatcher_gui.formats.excel.workbooks import AUTHOR
from dispatcher_gui.formats.excel.xlsx_package import BOOK, opened, sheet_paths
from dispatcher_gui.formats.grids import as_written, sheet_from
from dispatcher_gui.formats.markup.xml_parsing import parse_bytes
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File

_BUILT_IN = {"2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}
_BUILT_IN |= dict.fromkeys(("37", "38"), "#,##0;(#,##0)") | dict.fromkeys(("39", "40"), "#,##0.00;(#,##0.00)")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def sheets_of(file: File, conversion: Conversion) -> dict[str, Callable[[], Sheet]]:
    with opened(file, conversion.rules) as package:
        if not any(name.startswith(("xl/", "content.xml")) for name in package.NameToInfo):
            raise DispatcherError(
                f"{file.name} is a zip archive or another kind of Office file, not a workbook. "
                "Correct its extension or data type."
            )
        formats, paths = _number_formats(package), sheet_paths(package)
        filters = _filters(package) if paths else {}
    with file.open() as stream:
        book = CalamineWorkbook.from_filelike(stream)

    def sheet(name: str) -> Sheet:
        page, path = book.get_sheet_by_name(name, load_merged_cells=False), paths.get(name)
        if path:
            _require_calculated(file, name, path)
        top, last, width = filters.get(name, (-1, -2, 0))
        bottom, right = page.end or (-1, -1)

        def rows(wanted: int) -> Iterator[Row]:
            return _rows(page, wanted, _formatted(file, path, formats)) if page.start else iter(())

        if bottom <= last and right < width:
            return as_written(name, partial(rows, right + 1), top, last, width)
        return sheet_from(name, partial(rows, page.width), width=page.width, none_wider=bool, filtered=top)

    return {s.name: partial(sheet, s.name) for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet}


def _rows(page: Any, width: int, formatted: Iterator[tuple[int, dict[int, str]]]) -> Iterator[Row]:
    """The last `width` columns."""
    left = page.end[1] + 1 - width
    at, formats = next(formatted, (None, {}))
    for number, values in enumerate(page.iter_rows(preserve_errors=True)):
        while at is not None and at < number:
            at, formats = next(formatted, (None, {}))
        shown = formats if at == number else {}
        cells = values[-width:] if len(values) >= width else [""] * (width - len(values)) + values
        yield [
            v if type(v) is str else v.value if type(v) is CellError else cell_of(v, shown.get(n, ""))
            for n, v in enumerate(cells, left)
        ]


def _number_formats(package: zipfile.ZipFile) -> dict[bytes, str]:
    """By style number, those formats that show a number as other than its bare digits."""
    if "xl/styles.xml" not in package.NameToInfo:
        return {}
    styles = parse_bytes(package.read("xl/styles.xml"))
    codes = _BUILT_IN | {
        f.get("numFmtId", ""): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")
    }
    used = (codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number: code for number, code in enumerate(used) if changes_looks(code)}


def _filters(package: zipfile.ZipFile) -> dict[str, tuple[int, int, int]]:
    """For each sheet that has one, its first row, and if it is ours its last row and its width."""
    found, is_resaved = {}, "docProps/app.xml" in package.NameToInfo  # we write no such part
    for name in parse_bytes(package.read(BOOK)).iterfind("{*}definedNames/*[@name='_xlnm._FilterDatabase']"):
        if area := re.match(r"'?(.*?)'?!\$([A-Z]+)\$(\d+)(?::\$([A-Z]{1,3})\$(\d{1,7}))?", name.text or ""):
            is_ours = name.get("comment") == AUTHOR and not is_resaved and area[2] == "A" and area[4]
            size = (int(area[5]) - 1, _position(area[4].encode()) + 1) if is_ours else (-2, 0)
            found[area[1].replace("''", "'")] = int(area[3]) - 1, *size
    return found


def _whole_rows(file: File, path: str) -> Iterator[bytes]:
    """A sheet's XML, in pieces that end with a row."""
    with file.open() as stream, zipfile.ZipFile(stream) as package, package.open(path) as part:
        rest = b""
        while block := part.read(CHUNK):
            whole, _, rest = (rest + block).rpartition(b"row>")
            yield whole


def _require_calculated(file: File, name: str, path: str) -> None:
    for xml in _whole_rows(file, path):
        for found in _UNCALCULATED.finditer(xml):
            start = xml[xml.rfind(b"<c ", 0, found.start()) : found.start()].partition(b">")[0]
            if b't="str"' not in start:
                place = re.search(rb' r="(\w+)"', start)
                raise DispatcherError(
                    f'{file.name}, sheet "{name}", cell {place[1].decode() if place else "?"}: the formula '
                    "was never calculated, so it has no value. Open it in a spreadsheet and save it."
                )


def _formatted(
    file: File, path: str | None, formats: dict[bytes, str]
) -> Iterator[tuple[int, dict[int, str]]]:
    """For each row that has any, the number formats by column."""
    if not formats or not path:
        return
    cells = re.compile(rb'[<:]c(?=[^>]* s="(%s)")[^>]*? r="([A-Z]+)(\d+)"' % b"|".join(formats))
    for xml in _whole_rows(file, path):
        for row, found in groupby(cells.findall(xml), lambda cell: cell[2]):
            yield int(row) - 1, {_position(letters): formats[style] for style, letters, _ in found}


@cache
def _position(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - 64
    return number - 1
