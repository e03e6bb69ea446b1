"""The operators and functions that work within one row. A formula can use no others."""

import re
from collections.abc import Callable
from datetime import date
from functools import cache, partial, reduce
from inspect import signature

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.steps.formulas import numbers
from dispatcher_gui.steps.formulas.comparisons import common_kind, compared
from dispatcher_gui.steps.formulas.database import quoted
from dispatcher_gui.steps.formulas.numbers import Number
from dispatcher_gui.steps.formulas.syntax import FormulaError
from dispatcher_gui.steps.formulas.values import (
    Choice,
    Conversions,
    Interval,
    Moment,
    TextValue,
    Truth,
    Value,
    kind_of,
)

_TIME_UNITS = ("hour", "minute", "second")
_UNITS = ("year", "quarter", "month", "week", "day", *_TIME_UNITS)
_DATE_PARTS = (*_UNITS, "isodow", "isoyear", "dayofweek", "dayofyear")
_HIGHEST_POWER = 12
_ZERO = Number("0::HUGEINT")


class Scope(Struct, frozen=True):
    """What a function is given besides its arguments."""

    convert: Conversions
    formula: str
    today: date
    decided: Callable[[Value], str]
    """Gives the SQL of a condition that must be true or false, and so fails its row if it depends on a blank."""

    def failure(self, complaint: str) -> str:
        return self.convert.failure(quoted(f"{self.formula} {complaint}."))


def called(name: str, scope: Scope, arguments: list[Value]) -> Value:
    if not _takes(name, len(arguments)):
        raise wrong_count(name, len(arguments))
    return FUNCTIONS[name](scope, *arguments)


def wrong_count(name: str, count: int) -> FormulaError:
    return FormulaError(f"{name}() doesn't take {count} value{'s' * (count != 1)}.")


@cache
def _takes(name: str, count: int) -> bool:
    try:
        signature(FUNCTIONS[name]).bind(None, *[None] * count)
    except TypeError:
        return False
    return True


# Numbers


def _plus_or_minus(sign: str, scope: Scope, left: Value, *others: Value) -> Value:
    convert = scope.convert
    if not others:
        return numbers.combined(sign + "{}", convert.number(left))
    right = others[0]
    kinds = kind_of(left), kind_of(right)
    if isinstance(right, Interval):
        start = convert.moment(left)
        return Moment(f"({start.sql} {sign} {right.sql})", start.has_time or right.has_time)
    if sign == "+" and kinds[0] != "date" and (kinds[1] == "date" or isinstance(left, Interval)):
        return _plus_or_minus(sign, scope, right, left)
    if "blank" in kinds and "text" not in kinds:  # an empty column may be one of dates or of numbers
        return None
    if sign == "-" and (kinds[1] == "date" or (kinds[0] == "date" and isinstance(right, TextValue))):
        return _date_diff(scope, TextValue("", "day"), right, left)
    if kinds[0] == "date":
        return _plus_or_minus(sign, scope, left, _interval("day", scope, right))
    return numbers.combined(f"{{}} {sign} {{}}", convert.number(left), convert.number(right))


def _multiply(scope: Scope, left: Value, right: Value) -> Value:
    return numbers.multiplied(scope.convert.number(left), scope.convert.number(right))


def _divide(scope: Scope, left: Value, right: Value) -> Number:
    number = scope.convert.number
    return numbers.divided(number(left), number(right), scope.failure("divides by zero"))


def _remainder(scope: Scope, left: Value, right: Value) -> Value:
    divisor = numbers.unless_zero(scope.convert.number(right), scope.failure("divides by zero"))
    return numbers.combined("{} % {}", scope.convert.number(left), divisor)


def _power(scope: Scope, base: Value, exponent: Value) -> Value:
    times = _written_out(exponent, "the power", range(1, _HIGHEST_POWER + 1))
    return reduce(numbers.multiplied, [scope.convert.number(base)] * times)


def _round(
    how: Callable[[Number, int], Number], scope: Scope, value: Value, decimals: Value = _ZERO
) -> Value:
    count = 0 if decimals is _ZERO else _written_out(decimals, "the number of decimals", range(-18, 19))
    return how(scope.convert.number(value), count)


def _ceiling(scope: Scope, value: Value) -> Value:
    return numbers.combined("-{}", numbers.floored(numbers.combined("-{}", scope.convert.number(value))))


def _written_out(value: Value, what: str, allowed: range) -> int:
    if isinstance(value, Number) and value.constant is not None and value.constant in allowed:
        return int(value.constant)
    raise FormulaError(f"{what} must be a whole number from {allowed[0]} to {allowed[-1]}.")


def _integer(scope: Scope, value: Value) -> str:
    """For a count of characters or days."""
    number = scope.convert.number(value)
    whole = numbers.truncated(number)
    if number.unit == 1 and not number.divisor:
        return f"{whole.sql}::INTEGER"
    has_fraction = compared("<>", number, whole, scope.convert)
    failure = scope.failure("needs a whole number")
    return f"(CASE WHEN {has_fraction} THEN {failure} ELSE {whole.sql} END)::INTEGER"


# Conditions and choices


def _compare(operator: str, scope: Scope, left: Value, right: Value) -> Value:
    return Truth(compared(operator, left, right, scope.convert))


def _is_same(scope: Scope, left: Value, right: Value) -> Truth:
    convert = scope.convert
    both_blank = f"{convert.is_blank(left)} AND {convert.is_blank(right)}"
    return Truth(f"coalesce({compared('=', left, right, convert)}, {both_blank})")


def _is_in(scope: Scope, value: Value, *choices: Value) -> Value:
    return Truth(f"({' OR '.join(compared('=', value, each, scope.convert) for each in choices)})")


def _connect(word: str, scope: Scope, *conditions: Value) -> Value:
    """From left to right, so that `qty <> 0 and total / qty > 5` never divides by zero."""
    parts = list(map(scope.convert.truth, conditions))
    test, settled = ("NOT ", "false") if word == "AND" else ("", "true")
    early = "".join(f"WHEN {test}{part} THEN {settled} " for part in parts[:-1])
    return Truth(f"(CASE {early}ELSE {f' {word} '.join(parts)} END)")


def _case(scope: Scope, *parts: Value) -> Value:
    return Choice([scope.decided(each) for each in parts[:-1:2]], [*parts[1::2], parts[-1]])


def _coalesce(scope: Scope, first: Value, *others: Value) -> Value:
    values = [first, *others]
    return (
        Choice([f"NOT {scope.convert.is_blank(each)}" for each in values[:-1]], values) if others else first
    )


def _extreme(name: str, scope: Scope, first: Value, *others: Value) -> Value:
    """DuckDB's own passes over a blank, which would hide a missing amount."""
    values, convert = [first, *others], scope.convert
    kind = common_kind(values, is_ordered=True)
    if kind == "number":
        best: Value = numbers.combined(
            f"{name}({', '.join(['{}'] * len(values))})", *map(convert.number, values)
        )
    elif kind == "date":
        moments = list(map(convert.moment, values))
        best = Moment(f"{name}({', '.join(m.sql for m in moments)})", any(m.has_time for m in moments))
    else:
        best = TextValue(f"{name}({', '.join(map(convert.text, values))})")
    if all(kind_of(each) == "blank" for each in values):
        return None
    return Choice([" OR ".join(map(convert.is_blank, values))], [None, best])


def _cast(scope: Scope, value: Value, type_name: TextValue, *sizes: Value) -> Value:
    convert = scope.convert
    match type_name.constant:
        case "varchar" | "text" | "string" | "char":
            return TextValue(convert.text(value))
        case "integer" | "int" | "bigint" | "smallint" | "hugeint":
            is_condition = isinstance(value, Truth)
            return (
                Number(f"{scope.decided(value)}::HUGEINT")
                if is_condition
                else _round(numbers.rounded, scope, value)
            )
        case "decimal" | "numeric" | "double" | "float" | "real":
            return _round(numbers.rounded, scope, value, *sizes[1:2]) if sizes else convert.number(value)
        case "date":
            return Moment(f"{convert.moment(value).sql}::DATE::TIMESTAMP")
        case "timestamp" | "datetime":
            return replace(convert.moment(value), has_time=True)
        case "boolean" | "bool":
            return Truth(convert.truth(value))
        case "interval" if isinstance(value, TextValue) and value.constant:
            has_time = bool(re.search(f":|{'|'.join(_TIME_UNITS)}", value.constant.lower()))
            return Interval(f"{value.sql}::INTERVAL", has_time)
    raise FormulaError(f"it can't make {type_name.constant} of a value. Use text, integer, decimal or date.")


# Dates


def _unit(value: Value, allowed: tuple[str, ...]) -> str:
    unit = (value.constant or "").lower().removesuffix("s") if isinstance(value, TextValue) else ""
    if unit not in allowed:
        raise FormulaError(f"the part of a date must be one of {', '.join(map(quoted, allowed))}.")
    return unit


def _interval(unit: str, scope: Scope, count: Value) -> Interval:
    return Interval(f"to_{unit}s({_integer(scope, count)})", unit in _TIME_UNITS)


def _date_part(scope: Scope, part: Value, value: Value) -> Value:
    return Number(f"date_part('{_unit(part, _DATE_PARTS)}', {scope.convert.moment(value).sql})::HUGEINT")


def _named_date_part(part: str, scope: Scope, value: Value) -> Value:
    return _date_part(scope, TextValue("", part), value)


def _date_diff(scope: Scope, part: Value, start: Value, end: Value) -> Value:
    moment = scope.convert.moment
    return Number(f"date_diff('{_unit(part, _UNITS)}', {moment(start).sql}, {moment(end).sql})::HUGEINT")


def _date_trunc(scope: Scope, part: Value, value: Value) -> Value:
    unit = _unit(part, _UNITS)
    return Moment(f"date_trunc('{unit}', {scope.convert.moment(value).sql})::TIMESTAMP", unit in _TIME_UNITS)


def _strptime(scope: Scope, value: Value, layout: Value) -> Value:
    text, pattern = scope.convert.text(value), scope.convert.text(layout)
    read = f"try_strptime({text}, {pattern})::TIMESTAMP"
    return Moment(scope.convert.read_or_fail(text, read, f"is not a date like {pattern}"), "%M" in pattern)


# Text


def _of_texts(name: str, takes: str, gives: str, scope: Scope, *values: Value) -> Value:
    """One of DuckDB's own. `takes` has a letter for each value: t, n or d, in lower case if it is optional."""
    if not sum(map(str.isupper, takes)) <= len(values) <= len(takes):
        raise wrong_count(name, len(values))
    convert: dict[str, Callable[[Value], str]] = {
        "t": scope.convert.text,
        "n": partial(_integer, scope),
        "d": lambda value: scope.convert.moment(value).sql,
    }
    arguments = [convert[letter](value) for letter, value in zip(takes.lower(), values, strict=False)]
    sql = f'"{name}"({", ".join(arguments)})'
    if gives == "text":
        return TextValue(f"coalesce({sql}, '')")
    return Truth(sql) if gives == "condition" else Number(f"{sql}::HUGEINT")


def _pad(name: str, scope: Scope, value: Value, width: Value, filler: Value) -> Value:
    """DuckDB's own cuts a longer text short, which would make another account number of it."""
    text, count = scope.convert.text(value), _written_out(width, "the width", range(1, 1001))
    fill = scope.convert.text(filler)

    def padded(text: str, count: int) -> str:
        return f"{name}({text}, greatest({count}, length({text}))::INTEGER, {fill})"

    if name == "rpad":
        return TextValue(padded(text, count))
    is_signed = f"{fill} = '0' AND regexp_matches({text}, '^[-+][0-9]')"
    after_sign = f"left({text}, 1) || {padded(f'substr({text}, 2)', count - 1)}"
    return TextValue(f"CASE WHEN {is_signed} THEN {after_sign} ELSE {padded(text, count)} END")


def _concat(scope: Scope, first: Value, *others: Value) -> Value:
    return TextValue(f"({' || '.join(map(scope.convert.text, [first, *others]))})")


def _concat_with(scope: Scope, separator: Value, first: Value, *others: Value) -> Value:
    parts = [f"nullif({scope.convert.text(each)}, '')" for each in [first, *others]]
    return TextValue(f"concat_ws({scope.convert.text(separator)}, {', '.join(parts)})")


def _null_if(scope: Scope, value: Value, unwanted: Value) -> Value:
    return Choice([compared("=", value, unwanted, scope.convert)], [None, value])


_DUCKDB_FUNCTIONS = {
    "text": {
        "T": "upper lower strip_accents reverse",
        "Tt": "trim ltrim rtrim",
        "TN": "left right",
        "TNn": "substring substr",
        "TTT": "replace translate",
        "TTN": "split_part",
        "TTn": "regexp_extract",
        "TTTt": "regexp_replace",
        "DT": "strftime",
        "D": "monthname dayname",
    },
    "condition": {
        "TT": "~~ !~~ ~~* !~~* contains starts_with ends_with",
        "TTt": "regexp_matches regexp_full_match",
        "TTT": "like_escape not_like_escape ilike_escape not_ilike_escape",
    },
    "number": {"T": "length len", "TT": "position strpos instr"},
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{
        name: partial(_of_texts, name, takes, gives)
        for gives, signatures in _DUCKDB_FUNCTIONS.items()
        for takes, names in signatures.items()
        for name in names.split()
    },
    **{sign: partial(_plus_or_minus, sign) for sign in "+-"},
    **{operator: partial(_compare, operator) for operator in ("=", "<>", "<", "<=", ">", ">=")},
    **{part: partial(_named_date_part, part) for part in _DATE_PARTS},
    **{f"to_{unit}s": partial(_interval, unit) for unit in _UNITS},
    **{name: partial(_extreme, name) for name in ("greatest", "least")},
    **{name: partial(_pad, name) for name in ("lpad", "rpad")},
    **dict.fromkeys(("%", "mod"), _remainder),
    **dict.fromkeys(("^", "**", "pow", "power"), _power),
    **dict.fromkeys(("ceil", "ceiling"), _ceiling),
    **dict.fromkeys(("||", "concat"), _concat),
    **dict.fromkeys(("date_diff", "datediff"), _date_diff),
    **dict.fromkeys(("today", "current_date"), lambda scope: Moment(f"TIMESTAMP '{scope.today}'")),
    "*": _multiply,
    "/": _divide,
    "//": lambda scope, left, right: numbers.truncated(_divide(scope, left, right)),
    "round": partial(_round, numbers.rounded),
    "trunc": partial(_round, numbers.truncated),
    "floor": lambda scope, value: numbers.floored(scope.convert.number(value)),
    "abs": lambda scope, value: numbers.combined("abs({})", scope.convert.number(value)),
    "sign": lambda scope, value: Number(f"sign({scope.convert.number(value).sql})::HUGEINT"),
    "and": partial(_connect, "AND"),
    "or": partial(_connect, "OR"),
    "not": lambda scope, value: Truth(f"(NOT {scope.convert.truth(value)})"),
    "in": _is_in,
    "is null": lambda scope, value: Truth(scope.convert.is_blank(value)),
    "is not distinct from": _is_same,
    "is distinct from": lambda scope, left, right: Truth(f"(NOT {_is_same(scope, left, right).sql})"),
    "case": _case,
    "if": lambda scope, condition, then, otherwise: _case(scope, condition, then, otherwise),
    "coalesce": _coalesce,
    "nullif": _null_if,
    "cast": _cast,
    "concat_ws": _concat_with,
    "date_part": _date_part,
    "date_trunc": _date_trunc,
    "last_day": lambda scope, value: Moment(f"last_day({scope.convert.moment(value).sql})::TIMESTAMP"),
    "strptime": _strptime,
}
