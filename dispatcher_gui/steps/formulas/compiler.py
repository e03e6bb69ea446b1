"""Turns formulas into SQL over one table's columns."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from difflib import get_close_matches
from functools import partial

from msgspec import Struct

from dispatcher_gui.steps.formulas import numbers
from dispatcher_gui.steps.formulas.aggregates import AGGREGATES
from dispatcher_gui.steps.formulas.database import ROW, quoted
from dispatcher_gui.steps.formulas.functions import FUNCTIONS, Scope, called, wrong_count
from dispatcher_gui.steps.formulas.syntax import Call, Constant, FormulaError, Name, Node, parse
from dispatcher_gui.steps.formulas.values import (
    CellValue,
    Choice,
    Conversions,
    FormulaColumn,
    TextValue,
    Truth,
    Value,
    ValueKind,
    kind_of,
    require_short,
)

FIRST_ROW = f"arg_min({{}}, {ROW})"
"""Picks a group's first cell of a column."""
_LONGEST_QUOTED = 200
_OTHER_NAMES = {"average": "avg", "mean": "avg", "count_star": "count", "listagg": "string_agg"}


class MissingColumnError(FormulaError):
    """A table has no column of some name."""


class FormulaResult(Struct, frozen=True):
    """A column that a formula makes."""

    sql: str
    """For its text, which is NULL where it is blank."""
    kind: ValueKind


class Compiler:
    """Compiles the formulas of one step. With `grouped_by`, each gives one value for a group of rows."""

    def __init__(
        self,
        find_column: Callable[[str], FormulaColumn],
        decimal_mark: str,
        today: date,
        grouped_by: Collection[FormulaColumn] | None = None,
    ) -> None:
        self._find_column, self._today, self._grouped_by = find_column, today, grouped_by
        self._in_row, self._in_group = (
            Conversions(ROW, decimal_mark),
            Conversions(f"min({ROW})", decimal_mark),
        )
        self._earlier: dict[str, Value] = {}
        """What the step's formulas so far have made, by name in lower case."""
        self._formula = ""
        self._cells: list[CellValue] = []
        """Those that the formula in hand has named so far."""

    def condition(self, formula: str) -> str:
        with self._compiling(formula):
            is_group = self._grouped_by is not None
            return self._decided(is_group, 0, self._value(parse(formula), is_group))

    def result(self, name: str, formula: str) -> FormulaResult | FormulaColumn:
        """A formula that only names a column gives that column. Later formulas can use `name`."""
        with self._compiling(formula):
            is_group = self._grouped_by is not None
            value = self._earlier[name.casefold()] = self._value(parse(formula), is_group)
            if isinstance(value, CellValue):
                return value.column
            convert, kind = self._convert(is_group), kind_of(value, only_if_sure=True)
            if kind == "condition":
                value = Truth(self._decided(is_group, 0, value))
            return FormulaResult(convert.text_or_null(convert.as_kind(value, kind)), kind)

    @contextmanager
    def _compiling(self, formula: str) -> Iterator[None]:
        text = " ".join(formula.split())
        self._formula, self._cells = f"`{text[:_LONGEST_QUOTED]}{'…' * (len(text) > _LONGEST_QUOTED)}`", []
        try:
            yield
        except FormulaError as error:
            raise type(error)(f"the formula {self._formula} can't be used: {error}") from None
        except RecursionError:
            raise FormulaError(f"the formula {self._formula} has too many levels. Split it.") from None

    def _convert(self, is_group: bool) -> Conversions:
        return self._in_group if is_group else self._in_row

    def _value(self, node: Node, is_group: bool) -> Value:
        match node:
            case Constant(bool(truth)):
                return Truth(str(truth))
            case Constant(Decimal() as number):
                return numbers.constant(number)
            case Constant(str(text)):
                return TextValue(quoted(text), text)
            case Name(name) if name.lower() == "current_date":
                return self._call(Call("today", ()), is_group)
            case Name(name):
                return self._named(name, is_group)
            case Call():
                value = self._call(node, is_group)
                require_short(getattr(value, "sql", ""))
                return value
        return None

    def _named(self, name: str, is_group: bool) -> Value:
        """The table's own column comes before an earlier result of the same name."""
        is_earlier = name.casefold() in self._earlier and is_group == (self._grouped_by is not None)
        try:
            column = self._find_column(name)
        except MissingColumnError:
            if is_earlier:
                return self._earlier[name.casefold()]
            raise
        if is_group and column not in (self._grouped_by or ()):
            if is_earlier:
                return self._earlier[name.casefold()]
            raise FormulaError(
                f'"{name}" differs from row to row. Put it in a function such as sum() or first().'
            )
        self._cells.append(cell := CellValue(column, FIRST_ROW if is_group else "{}"))
        return cell

    def _call(self, call: Call, is_group: bool) -> Value:
        name = _OTHER_NAMES.get(call.function, call.function)
        if name in AGGREGATES:
            return self._aggregate(name, call, is_group)
        if name == "&":
            raise FormulaError("to join texts, write concat(a, b) or a || b. To join conditions, write and.")
        if name not in FUNCTIONS:
            known = [each for each in (*FUNCTIONS, *AGGREGATES) if each.isidentifier()]
            similar = "".join(f" There is {each}()." for each in get_close_matches(name, known, 1, 0.7))
            raise FormulaError(f"there is no function {name}().{similar}")
        if call.is_distinct or call.only_where:
            raise FormulaError(f"DISTINCT and FILTER are for functions such as sum(), and not for {name}().")
        decided = partial(self._decided, is_group, len(self._cells))
        arguments = [self._value(each, is_group) for each in call.arguments]
        return called(name, Scope(self._convert(is_group), self._formula, self._today, decided), arguments)

    def _aggregate(self, name: str, call: Call, is_group: bool) -> Value:
        if not is_group:
            hint = {
                "min": " For the smaller of two values, use least().",
                "max": " For the larger of two values, use greatest().",
            }
            raise FormulaError(
                f"{name}() works on many rows, so it belongs in a `totals` step, and not within another such "
                f"function.{hint.get(name, '')}"
            )
        before = len(self._cells)
        arguments = [self._value(each, is_group=False) for each in call.arguments]
        if name == "count" and not arguments:
            arguments = [Truth("true")]
        if not 1 <= len(arguments) <= 1 + (name == "string_agg"):
            raise wrong_count(name, len(arguments))
        if call.only_where:
            start = len(self._cells)
            wanted = self._decided(False, start, self._value(call.only_where, is_group=False))
            arguments[0] = Choice([wanted], [arguments[0], None])
        del self._cells[before:]
        return AGGREGATES[name](self._in_row, "DISTINCT " * call.is_distinct, *arguments)

    def _decided(self, is_group: bool, first_cell: int, value: Value) -> str:
        """A condition that is neither true nor false fails its row, and names the cell that is blank."""
        convert, truth = self._convert(is_group), self._convert(is_group).truth(value)
        # A blank text never leaves a condition open, so a column that is used as a number or date comes first.
        cells = sorted(dict.fromkeys(self._cells[first_cell:]), key=lambda cell: not cell.column.was_read)
        branches = [f"WHEN {convert.is_blank(cell)} THEN {quoted(_blank_in(cell))} " for cell in cells]
        blank = f"CASE {''.join(branches)}ELSE 'a value' END" if cells else "'a value'"
        advice = (
            f" is blank, so {self._formula} is neither true nor false. Say what a blank means, with "
            "coalesce(…, 0) or `… is null`."
        )
        return f"coalesce({truth}, {convert.failure(blank, quoted(advice))})"


def _blank_in(cell: CellValue) -> str:
    return f'the column "{cell.column.name}"'


def is_about_all_rows(formula: str) -> bool:
    """Whether it has a function such as sum(). A formula that can't be read has none."""

    def has_aggregate(node: Node) -> bool:
        if not isinstance(node, Call):
            return False
        name = _OTHER_NAMES.get(node.function, node.function)
        return name in AGGREGATES or any(map(has_aggregate, node.arguments))

    try:
        return has_aggregate(parse(formula))
    except FormulaError:
        return False
