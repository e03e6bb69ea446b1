"""What the parts of a formula stand for, and how each is taken as a number, a date, a text or a condition."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime, time
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.model.notation import UNDECIDED, Notation, UnreadableValueError
from dispatcher_gui.model.written_numbers import is_number
from dispatcher_gui.steps.formulas import numbers
from dispatcher_gui.steps.formulas.database import failure, quoted
from dispatcher_gui.steps.formulas.numbers import BLANK_NUMBER, Number
from dispatcher_gui.steps.formulas.syntax import FormulaError

ValueKind = Literal["number", "date", "text", "condition", "interval", "blank"]
SPACES = quoted(" \t\r\n\xa0")
_LONGEST_SQL = 500_000
_TEXT_DECIMALS = 9
"""The most in a text that a formula has made, and then takes as a number."""


class TextValue(Struct, frozen=True):
    """A text in a formula. It is never NULL."""

    sql: str
    constant: str | None = None


class Moment(Struct, frozen=True):
    """A date in a formula, as a TIMESTAMP."""

    sql: str
    has_time: bool = False


class Truth(Struct, frozen=True):
    """A condition in a formula. It is NULL where it depends on a blank."""

    sql: str


class Interval(Struct, frozen=True):
    """A length of time, to add to a date."""

    sql: str
    has_time: bool = False


class ColumnValues(Struct, frozen=True):
    """A column's cells as numbers or as dates."""

    sql: str
    """NULL for a blank cell, and for one that has a flaw."""
    flaw: str = ""
    """SQL for words such as "is not a number", or NULL. Blank if no cell has a flaw."""
    decimals: int = 0
    has_time: bool = False
    may_have_currencies: bool = False
    bound: int | None = None
    """As that of a `Number`."""


class FormulaColumn(ABC):
    """A table's column, as formulas need it. Each of its readings is worked out when it is first asked for."""

    name: str
    notation: Notation
    was_read = False
    """Whether a formula has taken it as numbers or dates."""

    @property
    @abstractmethod
    def text(self) -> str:
        """SQL for the cell as it was typed."""

    @property
    @abstractmethod
    def kind(self) -> ValueKind:
        """What most of its cells look like: "number", "date" or "text". It is "blank" if all of them are."""

    @property
    @abstractmethod
    def is_surely_of_kind(self) -> bool:
        """Whether its numbers are amounts, and not codes that look like them."""

    @property
    @abstractmethod
    def currency(self) -> str:
        """SQL for each amount's currency, or NULL. It is blank unless the column has different ones."""

    @abstractmethod
    def values(self, kind: ValueKind) -> ColumnValues: ...


class CellValue(Struct, frozen=True):
    """A column's name in a formula. What is done with it decides whether it is a number, a date or a text."""

    column: FormulaColumn
    template: str = "{}"
    """Goes round the column's SQL. In a group, it picks the first row."""

    @property
    def text(self) -> str:
        return self.template.format(self.column.text)

    def values(self, kind: ValueKind) -> ColumnValues:
        found, self.column.was_read = self.column.values(kind), True
        flaw = found.flaw and self.template.format(found.flaw)
        return replace(found, sql=self.template.format(found.sql), flaw=flaw)


class Choice(Struct, frozen=True):
    """A CASE. Like a cell, it becomes a number, a date or a text when something is done with it."""

    conditions: Sequence[str]
    results: Sequence["Value"]
    """One more than there are conditions."""

    @property
    def template(self) -> str:
        """With a `{}` for each result."""
        require_short(*self.conditions)
        escaped = [each.replace("{", "{{").replace("}", "}}") for each in self.conditions]
        return f"(CASE {''.join(f'WHEN {each} THEN {{}} ' for each in escaped)}ELSE {{}} END)"


Value = Number | TextValue | Moment | Truth | Interval | CellValue | Choice | None
"""None is a blank in every row."""
_KINDS: dict[type, ValueKind] = {Number: "number", Moment: "date", Truth: "condition", Interval: "interval"}
_WORDS = {"number": "a number", "date": "a date", "condition": "a condition", "interval": "an interval"}


def require_short(*sql: str) -> None:
    """SQL repeats some parts of a formula, so each level of it can double its length."""
    if sum(map(len, sql)) > _LONGEST_SQL:
        raise FormulaError("it has too many levels. Split it over two steps.")


def kind_of(value: Value, only_if_sure: bool = False) -> ValueKind:
    """With `only_if_sure`, cells that may be codes count as text."""
    match value:
        case None | TextValue(constant=""):
            return "blank"
        case CellValue(column):
            is_doubtful = only_if_sure and column.kind != "blank" and not column.is_surely_of_kind
            return "text" if is_doubtful else column.kind
        case Choice(_, results):
            kinds = {kind_of(each, only_if_sure) for each in results} - {"blank"}
            return "text" if len(kinds) > 1 else next(iter(kinds), "blank")
    return _KINDS.get(type(value), "text")


def is_flexible(value: Value) -> bool:
    """Whether it is made of cells, and so takes its kind from what it is compared with."""
    return isinstance(value, CellValue) or (
        isinstance(value, Choice) and any(map(is_flexible, value.results))
    )


class Conversions(Struct, frozen=True):
    """Takes a value as one of some kind. A cell that isn't is an error in its row."""

    row: str
    """SQL for the row that an error names."""
    decimal_mark: str

    def failure(self, *message: str) -> str:
        return failure(self.row, *message)

    def number(self, value: Value) -> Number:
        match value:
            case Number():
                return value
            case None | TextValue(constant=""):
                return BLANK_NUMBER
            case CellValue():
                found = value.values("number")
                # A workbook's third of a pound has 15 decimals, which other results needn't be padded to.
                fewest = found.decimals if found.decimals <= 6 else 0
                sql = self._unless_flawed(value, found)
                return Number(sql, 10**found.decimals, decimals=fewest, bound=found.bound)
            case Choice(_, results):
                return numbers.chosen(value.template, list(map(self.number, results)))
            case TextValue(constant=str(text)):
                return numbers.constant(_number_in_quotes(text))
            case TextValue(sql):
                return self._number_in_text(sql)
        raise _misuse(value, "a number")

    def moment(self, value: Value) -> Moment:
        match value:
            case Moment():
                return value
            case None | TextValue(constant=""):
                return Moment("NULL::TIMESTAMP")
            case CellValue():
                found = value.values("date")
                return Moment(self._unless_flawed(value, found), found.has_time)
            case Choice(_, results):
                moments = list(map(self.moment, results))
                sql = value.template.format(*[each.sql for each in moments])
                return Moment(sql, any(each.has_time for each in moments))
            case TextValue(constant=str(text)):
                return _date_in_quotes(text)
            case TextValue(sql):
                is_iso = rf"regexp_full_match({sql}, '\d{{4}}-\d\d?-\d\d?')"
                read = f"CASE WHEN {is_iso} THEN try_cast({sql} AS TIMESTAMP) END"
                return Moment(self.read_or_fail(sql, read, "is not a date such as 2027-03-31"))
        raise _misuse(value, "a date")

    def text(self, value: Value) -> str:
        match value:
            case None:
                return "''"
            case TextValue(sql):
                return sql
            case CellValue():
                return value.text
            case Choice(_, results):
                return value.template.format(*map(self.text, results))
            case Interval():
                raise _misuse(value, "a text")
        return f"coalesce({self.text_or_null(value)}, '')"

    def text_or_null(self, value: Number | Moment | Truth | TextValue) -> str:
        match value:
            case Number():
                sql = numbers.written(value)
                return sql if self.decimal_mark == "." else f"replace({sql}, '.', ',')"
            case Moment(sql, has_time):
                return f"{sql}::VARCHAR" if has_time else f"{sql}::DATE::VARCHAR"
            case Truth(sql):
                return f"upper({sql}::VARCHAR)"
        return f"nullif({value.sql}, '')"

    def truth(self, value: Value) -> str:
        match value:
            case Truth(sql):
                return sql
            case None:
                return "NULL::BOOLEAN"
            case Choice(_, results):
                return value.template.format(*map(self.truth, results))
            case CellValue():
                read = f"try_cast(trim({value.text}) AS BOOLEAN)"
                return self.read_or_fail(
                    value.text, read, f'in the column "{value.column.name}" is not TRUE or FALSE'
                )
        raise FormulaError(f"it has {_described(value)} where a condition belongs, such as amount > 0.")

    def is_blank(self, value: Value) -> str:
        match value:
            case None:
                return "true"
            case TextValue(sql):
                return _is_blank_text(sql)
            case CellValue():
                return _is_blank_text(value.text)
            case Choice(_, results):
                return value.template.format(*map(self.is_blank, results))
            case Number(sql, _, divisor) if divisor:
                return f"({sql} IS NULL OR {divisor} IS NULL)"
        return f"({value.sql} IS NULL)"

    def as_kind(self, value: Value, kind: ValueKind) -> Number | Moment | Truth | TextValue:
        convert: dict[str, Callable[[], Number | Moment | Truth]] = {
            "number": lambda: self.number(value),
            "date": lambda: self.moment(value),
            "condition": lambda: Truth(self.truth(value)),
        }
        return convert[kind]() if kind in convert else TextValue(self.text(value))

    def read_or_fail(self, text: str, read: str, complaint: str) -> str:
        """`read` is SQL for what the text means, or NULL if it can't be read."""
        failed = self.failure("'\"'", f"left({text}, 60)", quoted(f'" {complaint}.'))
        return f"(CASE WHEN NOT {_is_blank_text(text)} THEN coalesce({read}, {failed}) END)"

    def _unless_flawed(self, cell: CellValue, found: ColumnValues) -> str:
        if not found.flaw:
            return found.sql
        return f"(CASE WHEN {found.flaw} IS NULL THEN {found.sql} ELSE {self.flaw_in(cell, found)} END)"

    def flaw_in(self, cell: CellValue, found: ColumnValues) -> str:
        where = quoted(f'" in the column "{cell.column.name}" ')
        return self.failure("'\"'", f"left({cell.text}, 60)", where, found.flaw, "'.'")

    def _number_in_text(self, sql: str) -> Number:
        mark, bare = self.decimal_mark, f"trim({sql}, {SPACES})"
        is_plain = rf"regexp_full_match({bare}, '[-+]?\d{{1,18}}([{mark}]\d{{1,{_TEXT_DECIMALS}}})?')"
        exact = f"replace({bare}, ',', '.')::DECIMAL(38, {_TEXT_DECIMALS})"
        read = f"CASE WHEN {is_plain} THEN ({exact} * {10**_TEXT_DECIMALS})::HUGEINT END"
        return Number(
            self.read_or_fail(sql, read, f"is not a number such as 1234{mark}50"), 10**_TEXT_DECIMALS
        )


def _is_blank_text(sql: str) -> str:
    return f"(ltrim({sql}, {SPACES}) = '')"


def _number_in_quotes(text: str) -> Decimal:
    try:
        return UNDECIDED.number(text)
    except UnreadableValueError:
        advice = (
            "Write it without quotes, as in 1234.5."
            if is_number(text)
            else "A column's name goes in double quotes."
        )
        raise FormulaError(f"'{text}' is a text, but a number is needed there. {advice}") from None


def _date_in_quotes(text: str) -> Moment:
    try:
        day = UNDECIDED.moment(text)
    except UnreadableValueError:
        raise FormulaError(
            f"'{text}' is not a date, or could mean two different dates. Write a date as '2027-03-31'."
        ) from None
    moment = day.replace(tzinfo=None) if isinstance(day, datetime) else datetime.combine(day, time())
    return Moment(f"TIMESTAMP '{moment}'", has_time=":" in text)


def _described(value: Value) -> str:
    return _WORDS.get(kind_of(value), "a text")


def _misuse(value: Value, wanted: str) -> FormulaError:
    return FormulaError(f"it has {_described(value)} where {wanted} belongs.")
