"""What xls and xlsx share: reading whatever goes by their names, and deciding what each column becomes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Row, Sheet, Table, Typed, chosen
from dispatcher_gui.formats.plain.aligned import is_narrow, width_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.recipes import Options

AUTHOR = "Dispatcher"
"""It marks a table that is ours, and so is read exactly, with any blank names and empty rows."""
LONGEST_CELL = 32_767
"""In UTF-16, where an emoji counts twice."""
_TALLEST = 27
"""Lines of 15 points, in a row of at most 409."""
DATE, MINUTES, SECONDS = "yyyy-mm-dd", "yyyy-mm-dd hh:mm", "yyyy-mm-dd hh:mm:ss"
PAPERS = {"letter": 1, "tabloid": 3, "legal": 5, "a3": 8, "a4": 9, "a5": 11}
_DAY_ZERO = datetime(1899, 12, 30)
ColumnKind = Literal["whole", "point", "comma", "date", "text"]


def _all(cell: str) -> Callable[[str], object]:
    return re.compile(rf"(?:(?:{cell})?\0)*+", re.ASCII).fullmatch


# At most 15 digits, which is what a spreadsheet keeps, and no minus zero.
_NUMBER = r"(?!-0[.,]?0*\0)-?(?=[\d.,]{{1,16}}\0)(?:0|[1-9]\d{{0,14}})(?:{}\d+)?"
_FITS: dict[ColumnKind, Callable[[str], object]] = {
    "whole": _all(r"0|-?[1-9]\d{0,14}"),
    "point": _all(_NUMBER.format(r"\.")),
    "comma": _all(_NUMBER.format(",")),
    "date": _all(
        r"(?!1900-0[12])(?:19|[2-9]\d)\d\d-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d)?)?"
    ),
}
_THOUSANDS = re.compile(r"\.\d{3}\0").search
_IS_HTML = re.compile(rb"\A[\xef\xbb\xbf\xff\xfe\s]*<|(?:^|>)[ \t]*<table[\s>]", re.I | re.M).search
_DEFAULT_NAME = re.compile(r"(Sheet|Tabelle|Feuil|Hoja|Blad|Foglio) ?1?", re.I).fullmatch


class Workbook(Format):
    reads = writes = (Table,)
    changed_by = ("sheet",)

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Document:
        """Goes by the content: programs give a workbook's extension to anything that Excel will open."""
        with file.open() as stream:
            start = stream.read(4096)
        if start.startswith(b"PK"):
            from dispatcher_gui.formats.excel.xlsx_reading import sheets_of
        elif start.startswith((b"\xd0\xcf\x11\xe0", b"\x09\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08")):
            from dispatcher_gui.formats.excel.xls_reading import sheets_of
        elif b"urn:schemas-microsoft-com:office:spreadsheet" in start and b"<html" not in start.lower():
            from dispatcher_gui.formats.excel.spreadsheetml import sheets_of
        else:
            from dispatcher_gui.formats.registry import format_of

            is_html = _IS_HTML(start.replace(b"\0", b""))
            return format_of("htm" if is_html else "tab").read(file, (Table,), conversion)
        return Table(file.name, _chosen(sheets_of(file, conversion), conversion.options.sheet, file.name))

    def require_rewritable(self, file: File) -> None:
        from dispatcher_gui.formats.excel.xls_carrying import require_only_values

        require_only_values(file)


def _chosen(sheets: dict[str, Callable[[], Sheet]], choice: str | int | None, name: str) -> list[Sheet]:
    found = [sheet for each in chosen(list(sheets), choice, name) if (sheet := sheets[each]()).columns]
    if not found:
        raise DispatcherError(f"{name} is empty: a table needs at least a header row.")
    return [replace(found[0], name=telling_name(found[0].name, name))] if len(found) == 1 else found


def telling_name(only_sheet: str, file: str) -> str:
    return split_name(file)[0] if _DEFAULT_NAME(only_sheet) else only_sheet


class Column(Struct, frozen=True):
    kind: ColumnKind
    width: int
    """In characters."""
    wraps: bool
    typed: bool
    """Some of its cells bring their own values."""
    characters: int
    """In all its cells."""

    @property
    def is_figures(self) -> bool:
        return self.kind != "text" and self.characters > 0


def survey(sheet: Sheet, name: str) -> tuple[list[Column], int]:
    """What each column becomes, and the number of rows."""
    size = len(sheet.columns)
    kinds = [[kind for kind in _FITS if kind != "comma" or sheet.decimal_comma] for _ in range(size)]
    widths, wraps, typed, count = [0] * size, [False] * size, [False] * size, 0
    characters = [0] * size
    for batch in sheet.batches():
        count += len(batch)
        for n, cells in enumerate(zip(*batch, strict=True)):
            text = "\0".join(cells) + "\0"
            characters[n] += len(text) - len(cells)
            widths[n] = max(widths[n], max(map(len if is_narrow(text) else _breadth, cells)))
            wraps[n] = wraps[n] or "\n" in text
            typed[n] = typed[n] or Typed in set(map(type, cells))
            kinds[n] = _still_fitting(kinds[n], text, cells, sheet.decimal_comma)
    for column, width in zip(["A", *sheet.columns], [_breadth(sheet.title), *widths], strict=True):
        if (longest := max(width, _breadth(column))) > LONGEST_CELL:
            raise DispatcherError(
                f'{name} has a cell of {longest:,} characters in the column "{column[:50]}", and a workbook '
                f"holds {LONGEST_CELL:,} at most. Shorten it, or convert to csv."
            )
    return [
        Column(
            kinds[n][0] if kinds[n] else "text",
            min(60, max(widths[n] + (4 if kinds[n] else 2), _breadth(column) + 4)),
            wraps[n] or widths[n] > 58,
            typed[n],
            characters[n],
        )
        for n, column in enumerate(sheet.columns)
    ], count


def heights(batch: Sequence[Row], columns: Sequence[Column]) -> list[int]:
    """The lines that each row takes. Not every spreadsheet fits a row to its wrapped cells when it opens."""
    most = [1] * len(batch)
    for n, column in enumerate(columns):
        for at, row in enumerate(batch if column.wraps else ()):
            if len(row[n]) * 2 > column.width or "\n" in row[n]:
                lines = sum(width_of(line) // (column.width - 1) + 1 for line in row[n].split("\n"))
                most[at] = min(max(most[at], lines), _TALLEST)
    return most


def _breadth(cell: str) -> int:
    """Wide characters count twice, in any cell that is short enough for it to matter."""
    return len(cell.encode("utf-16-le", "surrogatepass")) // 2 if len(cell) > 60 else width_of(cell)


def _still_fitting(kinds: list[ColumnKind], text: str, cells: Sequence[str], comma: bool) -> list[ColumnKind]:
    if "whole" in kinds and _FITS["whole"](text):
        return [kind for kind in kinds if kind != "date" or not any(cells)]
    return [
        kind
        for kind in kinds
        if kind != "whole"
        and _FITS[kind](text)
        and not (kind == "point" and comma and _THOUSANDS(text))  # where 1.234 may well mean 1234
        and (kind != "date" or _are_real_days(cells))
    ]


def _are_real_days(cells: Iterable[str]) -> bool:
    try:
        return all(map(datetime.fromisoformat, filter(None, set(cells))))
    except ValueError:
        return False


def stored(cell: str, kind: ColumnKind) -> tuple[str | float | bool, str]:
    """What a workbook holds for a cell that isn't empty, and the number format that shows it as it was."""
    if kind == "date":
        return serial(datetime.fromisoformat(cell)), {10: DATE, 16: MINUTES}.get(len(cell), SECONDS)
    if kind != "text":
        whole, _, fraction = cell.partition("," if kind == "comma" else ".")
        return float(f"{whole}.{fraction}"), f"0.{'0' * len(fraction)}" if fraction else "0"
    value = cell.value if isinstance(cell, Typed) else None
    if isinstance(value, bool):
        return value, "General"
    if isinstance(value, date) and _FITS["date"](cell + "\0"):
        return stored(cell, "date")
    if isinstance(value, time) and value.tzinfo is None:
        return serial(datetime.combine(_DAY_ZERO, value)), "hh:mm:ss"
    if isinstance(value, Decimal) and len(value.as_tuple().digits) <= 15 and abs(value.adjusted()) < 300:
        value = float(value)
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 1e15):
        if shape := re.fullmatch(r"-?([^\d\"(-]*)(\d[\d,]*)(\.\d+)?(%?)([^\d\"-]*)", cell):
            before, whole, fraction, percent, after = shape.groups("")
            digits = "#,##0" if "," in whole else "0" * len(whole) if whole[0] == "0" else "0"
            decimals = "." + "0" * min(len(fraction) - 1, 20) if fraction else ""
            return value, f'"{before}"{digits}{decimals}{percent}"{after}"'.replace('""', "")
        if cell.startswith("("):
            return value, "#,##0.00;(#,##0.00)"
    return str(cell), "@"


def serial(moment: datetime) -> float:
    return (moment - _DAY_ZERO).total_seconds() / 86_400


def sheets_in(documents: Iterable[Document]) -> Iterator[tuple[Sheet, str]]:
    """Each with the name of its file. A sheet's filter needs at least one column."""
    for each in documents:
        for sheet in each.sheets if isinstance(each, Table) else ():
            yield sheet if sheet.columns else replace(sheet, columns=("",)), each.name


class SheetNames:
    """Hands out names that a workbook accepts: short, distinct, and free of the characters it reserves."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {"history", *(name.casefold() for name in taken)}
        self._numbers: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        base = re.sub(r"[\[\]:*?/\\\x00-\x1f\ud800-\udfff\ufffe-\U0010ffff]", "_", wanted)
        name = base = base[:31].strip("' ") or "Sheet"
        while name.casefold() in self._taken:
            number = self._numbers[base] = self._numbers.get(base, 1) + 1
            name = f"{base[: 28 - len(str(number))]} ({number})"
        self._taken.add(name.casefold())
        return name


def is_landscape(columns: Sequence[Column], options: Options) -> bool:
    wide = sum(column.width for column in columns) > 95
    return options.orientation.lower() == "landscape" if options.orientation else wide
