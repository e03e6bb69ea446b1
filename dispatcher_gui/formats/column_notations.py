"""Decides how each column of a table writes its numbers and dates.

In this order: what the user has said, the column's own cells, the table's other columns, and what is usual
in its kind of file. Where none of them settles it, the notation is left undecided.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from datetime import date
from functools import lru_cache, partial
from typing import Any, Literal

from msgspec.structs import replace

from dispatcher_gui.formats.documents import Document, Row, Sheet, Table, Typed
from dispatcher_gui.model.notation import UNDECIDED, AmbiguousValueError, Notation, UnreadableValueError
from dispatcher_gui.model.written_dates import ORDERS, date_readings
from dispatcher_gui.model.written_numbers import (
    WrittenNumber,
    is_stand_in,
    number_readings,
    scientific_format,
)

Shape = Literal["whole", ".", ",", "iso", ""]
"""Of cells that are all plain: whole numbers, numbers with this decimal mark, or dates as YYYY-MM-DD."""


def _every_cell(pattern: str) -> Callable[[str], object]:
    """Tests a column's cells at once, each with a NUL after it. Cell by cell, csv to xlsx takes 11 times as long."""
    return re.compile(rf"(?:(?:{pattern})?\0)*+", re.ASCII).fullmatch


# At most 15 digits, which is what a spreadsheet keeps, and no minus zero.
_PLAIN = r"(?!-0[.,]?0*\0)-?(?=[\d.,]{{1,16}}\0)(?:0|[1-9]\d{{0,14}})(?:{}\d+)?"
_SHAPES: dict[Shape, Callable[[str], object]] = {
    "whole": _every_cell(r"0|-?[1-9]\d{0,14}"),
    ".": _every_cell(_PLAIN.format(r"\.")),
    ",": _every_cell(_PLAIN.format(",")),
    "iso": _every_cell(r"(?!1900-0[12])(?:19|[2-9]\d)\d\d-\d\d-\d\d"),
}
_has_two_decimals = re.compile(r"[.,]\d\d\0").search
_ALL_ONES = str.maketrans("23456789", "1" * 8)
_has_digit = re.compile("[0-9０-９]").search
_may_need_notation = re.compile(r"[0-9][-.,/] ?[0-9]|(?i:dr)\.? *\0").search
_is_remark = re.compile(
    r"[a-zà-ÿ]{2}\.? \D{0,2}\d|\d \(?[a-zà-ÿ]{2}|^ *[~≈<>≤≥] *\d|^[^\d.]*[\d.,]*\d[.,]\d\d *[*?†¹²³⁴-⁹]+ *$"
).search
_names_identifiers = re.compile(
    r"\s*(?:\w+[ _])?(?:version|firmware|(?:tele)?phone|telefon|tel\.?|fax|ip)(?:[ _]?(?:no\.?|number|address))?\s*",
    re.IGNORECASE,
).fullmatch
_POINT_CURRENCIES = {"$", "US$", "£", "¥", "₹", "USD", "GBP"}
_ALL_ORDERS = frozenset[str](ORDERS)
_ASPECTS = "decimal", "date_order", "negative_side"


class ColumnEvidence:
    """What the cells of one column have shown so far. Cells that bring their own values show nothing."""

    def __init__(self, is_thorough: bool = True) -> None:
        self._is_thorough = is_thorough
        """Whether to go on with a column of text, in case the value of one of its cells is wanted."""
        self.has_numbers = self.has_dates = self.has_other_digits = False
        self.has_remarks = False
        """Whether a cell has a figure among words or marks, as "about 12" and "9.50*" have."""
        self.surplus_of_words = 0
        """How many more of its cells are words than are numbers or dates."""
        self.marks: set[str] = set()
        """The decimal marks of the numbers that can be read in only one way."""
        self.amount_marks: set[str] = set()
        """Those of them that were seen in an unmistakable amount. `1.2` may be a version, and `1,2` a list."""
        self.lone_marks: set[str] = set()
        """The marks in numbers such as `1.250`, which can be read in two ways."""
        self.currencies: set[str] = set()
        self.has_hundreds = self.has_debits = self.has_points_in_dates = False
        self.only_grouped_codes = True
        """All its numbers are like `192.168.100.200` or `612 345 678`."""
        self.orders = _ALL_ORDERS
        """Those in which every one of its dates is real."""
        self.has_ambiguous_dates = False

    @property
    def is_text(self) -> bool:
        """Whether no further cell could make it a column of numbers or of dates."""
        return self.has_other_digits or (self.has_numbers and self.has_dates)

    @property
    def holds_values(self) -> bool:
        """Whether it is a column of numbers or dates, and not of words or codes."""
        are_codes = self.has_numbers and self.only_grouped_codes
        return self.surplus_of_words < 0 and not self.is_text and not are_codes

    def leaves_doubt(self, notation: Notation) -> bool:
        """Whether it would be a column of numbers or dates, if only a setting said how they are written."""
        is_open = (self.lone_marks and not notation.decimal) or (
            self.has_ambiguous_dates and not notation.date_order
        )
        return bool(is_open) and self.holds_values

    def add(self, cells: Sequence[str], joined: str) -> Shape:
        """`joined` is the cells, each followed by a NUL."""
        if self.is_text and not (self._is_thorough and _may_need_notation(joined)):
            return ""
        if _is_mostly_text_with_digits(cells) or (self.has_remarks and self.surplus_of_words > 0):
            self.has_other_digits = True
            if not (self._is_thorough and _may_need_notation(joined)):
                return ""
        filled = len(cells) - cells.count("")
        if not _has_digit(joined):
            self.surplus_of_words += 0 if all(map(is_stand_in, cells)) else filled
            return "" if filled else "whole"
        self.surplus_of_words -= filled
        shape = shape_of(cells, joined)
        if shape == "iso":
            self.has_dates = True
        elif shape:
            self._add_plain_numbers(shape, cells, joined)
        else:
            for cell, count in Counter(cells).items():
                if cell and (not _has_digit(cell) or is_stand_in(cell)):
                    self.surplus_of_words += count if is_stand_in(cell) else 2 * count
                elif cell:
                    self._add_cell(cell, count)
                    if self.is_text and not self._is_thorough:
                        break
        return shape

    def _add_plain_numbers(self, shape: Shape, cells: Sequence[str], joined: str) -> None:
        self.has_numbers, self.only_grouped_codes = True, False
        if shape == "whole":
            self.has_hundreds = self.has_hundreds or 3 in map(len, cells)
        elif shape in self.amount_marks or _has_two_decimals(joined):
            self.marks.add(shape)
            self.amount_marks.add(shape)
        else:
            for cell in set(joined.translate(_ALL_ONES).split("\0")) - {""}:
                self._add_number(number_readings(cell))

    def _add_cell(self, cell: str, count: int) -> None:
        if self.has_other_digits and _is_text_with_digits(cell.translate(_ALL_ONES)):
            self._add_text(cell, count)  # which saves a third of splitting a table that has invoice numbers
        elif numbers := number_readings(cell):
            self._add_number(numbers)
        elif dates := date_readings(cell):
            self.has_dates = True
            self.orders = self.orders.intersection(dates)
            if len({reading.value for reading in dates.values()}) > 1:
                self.has_ambiguous_dates = True
                self.has_points_in_dates |= "." in cell[:5]
        elif scientific_format(cell):
            self.has_numbers, self.only_grouped_codes = True, False
        else:
            self._add_text(cell, count)

    def _add_text(self, cell: str, count: int) -> None:
        if _is_remark(cell):
            self.has_remarks = True
            self.surplus_of_words += 2 * count
        else:
            self.has_other_digits = True

    def _add_number(self, readings: dict[Any, WrittenNumber]) -> None:
        (mark, number), *_ = readings.items()
        self.has_numbers = True
        self.has_other_digits |= number.is_identifier
        self.has_debits |= number.side == "DR"
        self.currencies.add(number.currency)
        is_bare = not (number.before or number.after)
        if not (is_bare and _is_grouped_code(number)):
            self.only_grouped_codes = False
        if len(readings) == 1:
            self.marks.add(mark)
            if number.separator or len(number.fraction) > 1 or number.currency or number.is_percentage:
                self.amount_marks.add(mark)
        elif any(other != number for other in readings.values()):
            self.lone_marks.add("." if number.fraction else ",")
        elif len(number.whole) == 3:
            self.has_hundreds = True


def _is_mostly_text_with_digits(cells: Sequence[str]) -> bool:
    """By three of its cells, which spares reading all of a column such as "Order 1234"."""
    places = {0, len(cells) // 2, len(cells) - 1} if cells else ()
    text_count = sum(_is_text_with_digits(cells[position].translate(_ALL_ONES)) for position in places)
    return text_count * 2 > len(places)


@lru_cache(maxsize=4096)
def _is_text_with_digits(shape: str) -> bool:
    """`shape` is a cell with ones for its digits. Cells such as "Order 1234" have few shapes between them."""
    return "1" in shape and not (
        number_readings(shape) or date_readings(shape) or is_stand_in(shape) or scientific_format(shape)
    )


def _is_grouped_code(number: WrittenNumber) -> bool:
    if number.fraction:
        return False
    if number.separator == ".":
        return len(number.whole) > 9 and all(int(number.whole[:end][-3:]) < 256 for end in (None, -3, -6, -9))
    return number.separator == " " and len(number.whole) >= 9


def shape_of(cells: Sequence[str], joined: str) -> Shape:
    for shape, fits in _SHAPES.items():
        if fits(joined):
            return shape if shape != "iso" or _are_real_days(cells) else ""
    return ""


def _are_real_days(cells: Sequence[str]) -> bool:
    try:
        return all(map(date.fromisoformat, filter(None, set(cells))))
    except ValueError:
        return False


def untyped(cells: Sequence[str]) -> Sequence[str]:
    """The cells that are only text. It is `cells` itself if they all are."""
    if set(map(type, cells)) == {str}:
        return cells
    return [cell for cell in cells if not isinstance(cell, Typed)]


def notations_of(sheet: Sheet) -> Sequence[Notation]:
    """One for each column. It reads all the rows, unless they were decided for the file that they came from."""
    if inherited := _inherited(sheet):
        return inherited
    return decide(sheet, evidence_of(sheet))


def evidence_of(sheet: Sheet) -> list[ColumnEvidence]:
    columns = [ColumnEvidence() for _ in sheet.columns]
    for batch in sheet.batches():
        for evidence, cells in zip(columns, map(untyped, zip(*batch, strict=True)), strict=True):
            evidence.add(cells, "\0".join(cells) + "\0")
    return columns


def first_doubt(sheet: Sheet, position: int, notation: Notation) -> str:
    """A sentence, without its full stop, on the first cell of a column that could be read in two ways."""
    for number, row in enumerate(sheet.rows(), 1):
        cell = row[position]
        try:
            if not isinstance(cell, Typed):
                notation.number(cell) if number_readings(cell) else notation.moment(cell)
        except AmbiguousValueError as error:
            return f"{_cell_at(sheet, cell, position, number)} {error}"
        except UnreadableValueError:
            continue
    return ""


def first_remark(sheet: Sheet, position: int) -> str:
    """A sentence, without its full stop, on the first cell of a column that has a figure, and yet is no number."""
    for number, row in enumerate(sheet.rows(), 1):
        cell = row[position]
        if not isinstance(cell, Typed) and _is_remark(cell) and not number_readings(cell):
            return f"{_cell_at(sheet, cell, position, number)} is not a number, so a sum would leave it out"
    return ""


def _cell_at(sheet: Sheet, cell: str, position: int, number: int) -> str:
    return f'"{cell}" in the column "{sheet.keys[position]}", {sheet.place_of(number)},'


def _inherited(sheet: Sheet) -> list[Notation]:
    """The notations of the table that this sheet is a part of, with any setting that has been made since."""
    reading = sheet.reading
    return [
        replace(
            notation,
            decimal=reading.decimal or notation.decimal,
            date_order=reading.date_order or notation.date_order,
        )
        for notation in (reading.notations if len(reading.notations) == len(sheet.columns) else ())
    ]


def decide(sheet: Sheet, columns: Sequence[ColumnEvidence]) -> Sequence[Notation]:
    """Gives each column's notation, for a caller that has gathered the evidence while going through the rows."""
    if inherited := _inherited(sheet):
        return inherited
    holds_values = [
        column.holds_values and not _is_code_name(name)
        for name, column in zip(sheet.columns, columns, strict=True)
    ]
    value_columns = [column for column, holds in zip(columns, holds_values, strict=True) if holds]
    marks = {mark for column in value_columns for mark in column.marks}
    amount_marks = {mark for column in value_columns for mark in column.amount_marks}
    orders = _ALL_ORDERS.intersection(*[column.orders for column in value_columns if column.has_dates])
    notations = []
    for column, holds in zip(columns, holds_values, strict=True):
        mark: Any = sheet.reading.decimal
        order: Any = sheet.reading.date_order
        if (column.has_numbers or column.has_other_digits or column.has_remarks) and not mark:
            mark = _decimal_mark(column, marks, amount_marks, sheet.usual_decimal)
        if column.has_dates and not order:
            order = _date_order(column, orders)
        kind: Any = _kind(column, mark, order, sheet) if holds else "text"
        notations.append(Notation(kind, mark, order, "DR" if column.has_debits else "CR"))
    return notations


@lru_cache(maxsize=1024)
def _is_code_name(name: str) -> bool:
    return bool(_names_identifiers(name))


def _decimal_mark(column: ColumnEvidence, marks: set[str], amount_marks: set[str], usual: str) -> str:
    if column.marks:
        return _only(column.marks)
    if marks:
        mark = _only(amount_marks or marks)
        is_convincing = amount_marks or usual in ("", mark)
        return mark if is_convincing else ""
    if not column.lone_marks:
        # A template may cut a number out of a cell such as "1.250 kg".
        return "." if usual == "." and (column.has_other_digits or column.has_remarks) else ""
    if column.currencies & _POINT_CURRENCIES and usual != "," and column.lone_marks == {","}:
        return "."
    if column.lone_marks == {usual}:
        # Money seldom has three decimals, so "1.250 €" is in doubt even where points are usual.
        return "" if usual == "." and column.currencies - _POINT_CURRENCIES - {""} else usual
    # Beside 980, a mark that isn't the usual decimal mark separates thousands.
    return usual if column.has_hundreds and len(column.lone_marks) == 1 else ""


def _date_order(column: ColumnEvidence, orders_of_table: Set[str]) -> str:
    if len(column.orders) <= 1:
        return _only(column.orders)
    if order := _only(column.orders & orders_of_table):
        return order
    return "dmy" if column.has_points_in_dates and "dmy" in column.orders else ""


def _kind(column: ColumnEvidence, mark: str, order: str, sheet: Sheet) -> Any:
    if column.has_dates:
        is_sure = order in column.orders if order else column.orders and not column.has_ambiguous_dates
        return "date" if is_sure else "text"
    if not column.has_numbers or (column.lone_marks and not mark):
        return "text"
    may_be_list = "," in column.marks - column.amount_marks and not sheet.reading.decimal
    return "text" if may_be_list and (sheet.usual_decimal == "." or "." in column.marks) else "number"


def _only(choices: Set[str]) -> str:
    return next(iter(choices)) if len(choices) == 1 else ""


def in_one_notation(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Tables with the same columns, made fit to be mixed: they all carry the same notations.

    In a column that they write differently, a cell that depends on its notation is rewritten so that it doesn't.
    """
    decided = [notations_of(sheet) for sheet in sheets]
    are_alike = _are_alike(sheets)
    common = [_common_notation(notations, are_alike) for notations in zip(*decided, strict=True)]
    notations = tuple(notation for notation, _ in common)
    results = []
    for sheet, own in zip(sheets, decided, strict=True):
        differing = {position: own[position] for position, (_, agree) in enumerate(common) if not agree}
        if differing:
            sheet = replace(sheet, batches=partial(_unambiguous_batches, sheet, differing))
        reading = replace(sheet.reading, decimal="", date_order="", notations=notations)
        results.append(replace(sheet, reading=reading))
    return results


def fit_to_join(documents: Sequence[Document]) -> Sequence[Document]:
    """Tables from unlike files are put in one notation, since the file that joins them can't tell them apart."""
    tables = [document for document in documents if isinstance(document, Table) and len(document.sheets) == 1]
    sheets = [table.sheets[0] for table in tables]
    if (
        len(tables) < len(documents)
        or _are_alike(sheets)
        or len({tuple(sheet.columns) for sheet in sheets}) > 1
    ):
        return documents
    return [Table(table.name, (sheet,)) for table, sheet in zip(tables, in_one_notation(sheets), strict=True)]


def _are_alike(sheets: Sequence[Sheet]) -> bool:
    return (
        len({(sheet.usual_decimal, sheet.reading.decimal, sheet.reading.date_order) for sheet in sheets}) <= 1
    )


def _common_notation(notations: Sequence[Notation], are_alike: bool) -> tuple[Notation, bool]:
    """The notation for them all, and whether they agree. Files that are alike settle each other's doubts."""
    common, agree = notations[0], True
    for aspect in _ASPECTS:
        choices = {getattr(notation, aspect) for notation in notations}
        if len(choices) > 1:
            choice = _only(choices - {""}) if are_alike else ""
            agree = agree and bool(choice)
            common = replace(common, **{aspect: choice or getattr(UNDECIDED, aspect)})
    kind: Any = _only({notation.kind for notation in notations}) or "text"
    return replace(common, kind=kind), agree


def _unambiguous_batches(sheet: Sheet, notations: dict[int, Notation]) -> Iterator[list[Row]]:
    for batch in sheet.batches():
        yield [
            [
                notations[position].unambiguous(cell)
                if position in notations and not isinstance(cell, Typed)
                else cell
                for position, cell in enumerate(row)
            ]
            for row in batch
        ]
