"""A table's cell in a template: text to show, which knows its value when one is wanted."""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NoReturn, TypeVar

from msgspec import Struct

from dispatcher_gui.model.currencies import written_currency
from dispatcher_gui.model.local_times import local_time
from dispatcher_gui.model.notation import UNDECIDED, AmbiguousValueError, Notation, UnreadableValueError
from dispatcher_gui.model.packets import FIELD_KINDS, OTHER_VALUES
from dispatcher_gui.model.written_dates import is_date, is_iso_day
from dispatcher_gui.model.written_numbers import is_plain_number, number_readings, scientific_format

_Value = TypeVar("_Value")
ROW_VALUES = "row_values"
"""The field beside a part's `row`. For each cell whose text alone doesn't give its value, it holds that text
and one that does."""
LOOKUP_VALUES = "lookup_values"
"""The field that holds the same for each row that was looked up, by that row's name."""


class CellColumn(Struct, frozen=True):
    """The column that a cell stands in."""

    name: str
    notation: Callable[[], Notation]
    """Deciding takes a pass through the table, so it is only asked for when a cell's value depends on it."""
    place_of: Callable[[int], str] | None = None
    """Where its file has a row, for messages."""


class Cell(str):
    """As a string it is what people are shown. It compares by its value where both sides have one."""

    __slots__ = ("column", "row", "source", "stated_currency")
    source: str
    """The text that its value is read from. If that has a `value`, as a workbook's cell has, it is that."""
    column: CellColumn
    row: int
    """Counted from 1 below the header, or 0 if that isn't known."""
    stated_currency: str
    """Set only where another cell of its row gives it."""

    @classmethod
    def of(cls, shown: str, source: str, column: CellColumn, row: int = 0) -> "Cell":
        cell = cls(shown)
        cell.source, cell.column, cell.row = source, column, row
        return cell

    @property
    def value(self) -> Any:
        """What its file knew it to be, or else its text."""
        return getattr(self.source, "value", self.source)

    @property
    def is_number(self) -> bool:
        """Whether it is a quantity, which an identifier such as 0041 is not."""
        if not isinstance(self.value, str):
            return isinstance(self.value, int | float | Decimal) and not isinstance(self.value, bool)
        readings = number_readings(self.source).values()
        return any(not each.is_identifier for each in readings) or bool(scientific_format(self.source))

    @property
    def is_date(self) -> bool:
        return isinstance(self.value, date) or is_date(self.source)

    @property
    def currency(self) -> str:
        written = "" if is_plain_number(self.source) else written_currency(self.source)
        return written or getattr(self, "stated_currency", "")

    def number(self) -> Decimal:
        if type(self.source) is str and is_plain_number(self.source):
            return Decimal(self.source)
        if isinstance(self.value, int | float | Decimal):
            return Decimal(str(+self.value))
        if not self.source.strip(" \xa0$£€-–—"):  # accounts write a dash for nothing
            return Decimal(0)
        has_side = any(each.side for each in number_readings(self.source).values())
        return self._read(Notation.number, needs_column=has_side)

    def moment(self) -> date:
        if isinstance(self.value, date):
            return self.value
        return self._read(Notation.moment, needs_column=not is_iso_day(self.source))

    def _read(self, read: Callable[[Notation, str], _Value], needs_column: bool) -> _Value:
        try:
            if not needs_column:
                with suppress(AmbiguousValueError):
                    return read(UNDECIDED, self.source)
            return read(self.column.notation(), self.source)
        except UnreadableValueError as error:
            self._refuse(str(error))

    def _refuse(self, why: str) -> NoReturn:
        row = f", {self.column.place_of(self.row)}," if self.column.place_of else ""
        raise ValueError(f'"{self}" in the column "{self.column.name}"{row} {why}') from None

    def strip(self, characters: str | None = None, /) -> "Cell":
        return self.edited(lambda text: str.strip(text, characters))

    def replace(self, old: str, new: str, count: Any = -1, /) -> "Cell":
        return self.edited(lambda text: str.replace(text, old, new, count))

    def split(self, sep: str | None = None, maxsplit: Any = -1) -> list[str]:
        if not self._is_as_typed:
            return str.split(self, sep, maxsplit)
        return [Cell.of(part, part, self.column, self.row) for part in str.split(self, sep, maxsplit)]

    def __getitem__(self, key: Any) -> str:
        return self.edited(lambda text: str.__getitem__(text, key)) if self._is_as_typed else str(self)[key]

    @property
    def _is_as_typed(self) -> bool:
        return type(self.source) is str and str.__eq__(self, self.source)

    def edited(self, edit: Callable[[str], str]) -> "Cell":
        """It keeps its column's notation, unless its points and commas are the edit's or a workbook's."""
        source, column = edit(self.source), self.column
        has_other_marks = any(source.count(mark) != self.source.count(mark) for mark in ".,")
        if has_other_marks or not isinstance(self.value, str):
            column = CellColumn(column.name, lambda: Notation(decimal="."), column.place_of)
        return Cell.of(edit(self), self.source if source == self.source else source, column, self.row)

    def _compare(self, other: object, compare: Callable[[Any, Any], Any]) -> Any:
        if isinstance(other, int | float | Decimal):
            return compare(self.number(), Decimal(str(+other)))
        if isinstance(other, date) and self.is_date:
            return compare(_without_zone(self.moment()), _without_zone(other))
        if not isinstance(other, str):
            return NotImplemented
        other_cell = other if isinstance(other, Cell) else Cell.of(other, other, _LITERAL)
        if self.is_number and other_cell.is_number:
            return compare(self.number(), other_cell.number())
        if self.is_date and other_cell.is_date:
            return compare(_without_zone(self.moment()), _without_zone(other_cell.moment()))
        return compare(str(self.source), str(other_cell.source))

    def __lt__(self, other: object) -> Any:
        return self._compare(other, operator.lt)

    def __le__(self, other: object) -> Any:
        return self._compare(other, operator.le)

    def __gt__(self, other: object) -> Any:
        return self._compare(other, operator.gt)

    def __ge__(self, other: object) -> Any:
        return self._compare(other, operator.ge)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, str):
            return str.__eq__(self, other) or str.__eq__(self.source, other)
        if isinstance(other, bool) and not self.is_number:
            return str.strip(self).lower() == str(other).lower()
        is_comparable = self.is_date if isinstance(other, date) else self.is_number
        return is_comparable and self._compare(other, operator.eq)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __bool__(self) -> bool:
        """In a condition, a cell that looks blank or says FALSE is not true."""
        return str.strip(self).lower() not in ("", "false")

    def __neg__(self) -> Decimal:
        return -self.number()

    def __abs__(self) -> Decimal:
        return abs(self.number())

    def __float__(self) -> float:
        return float(self.number())

    def sort_key(self) -> Decimal | datetime:
        return self.number() if self.is_number else _without_zone(self.moment())


_LITERAL = CellColumn("", lambda: Notation(decimal="."))


def _without_zone(moment: date) -> datetime:
    """Python refuses to compare a date with a time, or a time that has an offset with one that hasn't."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    return local_time(moment.timestamp()) if moment.tzinfo else moment


class DateField(Cell):
    """A date that a step read. Unlike a plain date, it can be compared with `now` and with '2027-03-04'."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("year", "month", "day", "weekday", "strftime", "isoformat"):
            raise AttributeError(name)
        return getattr(self.moment(), name)


def with_cells(fields: Mapping[str, Any], for_condition: bool = False) -> Mapping[str, Any]:
    """The fields of a packet, in which the cells of its own row and of looked-up rows know their values.

    A figure on which a part's pages disagree can't be shown. A condition is tried with each of its values.
    """
    for name in fields.get(FIELD_KINDS, ()):
        if isinstance(value := fields.get(name), date):
            fields = {**fields, name: DateField.of(str(value), str(value), CellColumn(name, Notation))}
        elif not for_condition and any(fields.get(OTHER_VALUES, {}).get(name, ())):
            fields = {**fields, name: _disputed_figure(name)}
    values_by_row = fields.get(LOOKUP_VALUES, {})
    if ROW_VALUES in fields and "row" in fields:
        values_by_row = {**values_by_row, "row": fields[ROW_VALUES]}
    if not values_by_row:
        return fields
    rows = {name: values for name, values in values_by_row.items() if isinstance(fields.get(name), dict)}
    return {**fields, **{name: _cells(fields[name], values) for name, values in rows.items()}}


def _disputed_figure(name: str) -> object:
    """Any use of it is an error. The values aren't quoted, since they may be passwords."""
    from jinja2 import StrictUndefined

    return StrictUndefined(hint=f'the pages of this part give different figures for "{name}"')


def _cells(row: Mapping[str, str], values: Mapping[str, list[str]]) -> dict[str, Cell]:
    cells = {}
    for column, text in row.items():
        shown, source = values.get(column, (text, text))
        cells[column] = Cell.of(text, source if shown == text else text, CellColumn(column, Notation))
    return cells
