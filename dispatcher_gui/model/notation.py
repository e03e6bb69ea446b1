"""How a column's numbers and dates are written, and the values that follow from that.

Most texts have one reading. The rest, such as `1.250`, `01/02/2027` and `5.00 CR`, take their meaning from
their column. `formats.column_notations` decides each column's notation, and every output goes by it.
"""

import re
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from dispatcher_gui.model.written_dates import WrittenDate, date_readings, is_iso_day
from dispatcher_gui.model.written_numbers import WrittenNumber, is_plain_number, number_readings

_is_scientific = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][-+]?[0-9]{1,3}").fullmatch


class UnreadableValueError(ValueError):
    """A text isn't the number or date that was wanted. The message ends a sentence that starts with it."""


class AmbiguousValueError(UnreadableValueError):
    """A text could be either of two values, and nothing says which."""

    def __init__(self, choices: str, setting: str) -> None:
        super().__init__(f"could be {choices}. To say which it is, set {setting} on the source")
        self.choices = choices


class Notation(Struct, frozen=True, omit_defaults=True):
    """The decision for one column."""

    kind: Literal["text", "number", "date"] = "text"
    """With "number" or "date", each cell that has a digit is one, beyond doubt. Identifiers are "text"."""
    decimal: Literal["", ".", ","] = ""
    """The decimal mark of a text such as `1.250`. Blank if it isn't known."""
    date_order: Literal["", "dmy", "mdy", "ymd"] = ""
    negative_side: Literal["CR", "DR"] = "CR"

    def written_number(self, text: str) -> WrittenNumber:
        readings = number_readings(text)
        if not readings:
            raise UnreadableValueError("is not a number")
        if self.decimal and self.decimal in readings:
            return readings[self.decimal]
        first, *others = readings.values()
        if others and others[0] != first:
            choices = " or ".join(f"{each.value().normalize():f}" for each in (first, others[0]))
            raise AmbiguousValueError(choices, '`decimal` to "." or ","')
        return first

    def number(self, text: str) -> Decimal:
        if is_plain_number(text) or _is_scientific(text.strip()):
            return Decimal(text)
        return self.written_number(text).value(self.negative_side)

    def written_date(self, text: str) -> WrittenDate:
        readings = date_readings(text)
        if not readings:
            raise UnreadableValueError("is not a date")
        if self.date_order:
            if self.date_order not in readings:
                raise UnreadableValueError(f'is not a date in the order "{self.date_order}"')
            return readings[self.date_order]
        values = dict.fromkeys(each.value for each in readings.values())
        if len(values) > 1:
            choices = " or ".join(f"{each.day} {each:%B %Y}" for each in values)
            raise AmbiguousValueError(choices, "`date_order` to " + " or ".join(f'"{o}"' for o in readings))
        return next(iter(readings.values()))

    def moment(self, text: str) -> date:
        """A `datetime` if the text has a time of day."""
        if is_iso_day(text) or not date_readings(text):
            with suppress(ValueError):
                return datetime.fromisoformat(text.strip())  # with its rarer forms, such as 20270304
        return self.written_date(text).value

    def unambiguous(self, text: str) -> str:
        """A text that has the same value in any column. It is `text` itself if that will do, or is in doubt."""
        if is_plain_number(text) or is_iso_day(text):
            return text
        for read in Notation.number, Notation.moment:
            try:
                value = read(self, text)
            except UnreadableValueError:
                continue
            with suppress(UnreadableValueError):
                if value == read(UNDECIDED, text) and not text.upper().rstrip(". ").endswith(("CR", "DR")):
                    return text
            return unambiguous_text(value)
        return text


UNDECIDED = Notation()


def unambiguous_text(value: Decimal | date) -> str:
    if isinstance(value, date):
        return str(value)
    text = f"{value:f}"
    if len(text.partition(".")[2]) != 3:
        return text
    return text[:-1] if text.endswith("0") else text + "0"  # three decimals would look like thousands
