"""The functions that make one value of many rows. All of them pass over blanks."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from dispatcher_gui.steps.formulas import numbers
from dispatcher_gui.steps.formulas.database import ROW, failure, quoted
from dispatcher_gui.steps.formulas.numbers import Number
from dispatcher_gui.steps.formulas.values import (
    SPACES,
    CellValue,
    Choice,
    Conversions,
    Moment,
    TextValue,
    Value,
    kind_of,
)

_COMMA = TextValue("', '", ", ")


def key_of(text: str) -> str:
    """SQL for what tells groups and duplicates apart: the text, whatever its letter case and outer spaces."""
    return f"lower(nfc_normalize(trim({text}, {SPACES})))"


def alphabetical(text: str) -> str:
    return f"strip_accents({key_of(text)})"


def _sum(convert: Conversions, distinct: str, value: Value) -> Number:
    number = numbers.without_divisor(convert.number(value))
    sql = f"sum({distinct}{number.sql})"
    cell = value.results[0] if isinstance(value, Choice) else value
    if isinstance(cell, CellValue) and cell.column.currency:
        currency = f"CASE WHEN {number.sql} IS NOT NULL THEN {cell.column.currency} END"
        where = quoted(f'from here on, the column "{cell.column.name}" has both ')
        advice = "'. Add up each currency by itself, or write sum(… + 0) to add them anyway.'"
        mixed = failure(f"min({ROW})", where, f"min({currency})", "' and '", f"max({currency})", advice)
        sql = f"(CASE WHEN min({currency}) <> max({currency}) THEN {mixed} ELSE {sql} END)"
    return replace(number, sql=sql, constant=None, bound=None)


def _average(convert: Conversions, distinct: str, value: Value) -> Value:
    counted = numbers.without_divisor(convert.number(value)).sql
    return replace(_sum(convert, distinct, value), divisor=f"nullif(count({distinct}{counted}), 0)::HUGEINT")


def _count(convert: Conversions, distinct: str, value: Value) -> Value:
    counted = key_of(convert.text(value)) if distinct else "1"
    return Number(f"count({distinct}CASE WHEN NOT {convert.is_blank(value)} THEN {counted} END)::HUGEINT")


def _extreme(name: str, convert: Conversions, distinct: str, value: Value) -> Value:
    if (kind := kind_of(value)) == "number" and kind_of(value, only_if_sure=True) == "text":  # such as 0041
        order = numbers.without_divisor(convert.number(value)).sql
        return _picked(f"arg_{name}({{}}, {_escaped(order)})", convert, value, "text")
    if kind in ("number", "date", "blank"):
        return _picked(f"{name}({{}})", convert, value, kind)
    return _picked(f"arg_{name}({{}}, {_escaped(alphabetical(convert.text(value)))})", convert, value, "text")


def _end(name: str, convert: Conversions, distinct: str, value: Value) -> Value:
    return _picked(f"arg_{name}({{}}, {ROW})", convert, value, kind_of(value, only_if_sure=True))


def _picked(template: str, convert: Conversions, value: Value, kind: str) -> Value:
    if kind == "blank":
        return None
    if kind == "number":
        number = numbers.without_divisor(convert.number(value))
        return replace(number, sql=template.format(number.sql), constant=None)
    if kind == "date":
        moment = convert.moment(value)
        return Moment(template.format(moment.sql), moment.has_time)
    return TextValue(f"coalesce({template.format(_unless_blank(convert, value))}, '')")


def _joined(convert: Conversions, distinct: str, value: Value, separator: Value = _COMMA) -> Value:
    text = _unless_blank(convert, value)
    order = text if distinct else ROW
    return TextValue(
        f"coalesce(string_agg({distinct}{text}, {convert.text(separator)} ORDER BY {order}), '')"
    )


def _unless_blank(convert: Conversions, value: Value) -> str:
    return f"CASE WHEN NOT {convert.is_blank(value)} THEN {convert.text(value)} END"


def _escaped(sql: str) -> str:
    return sql.replace("{", "{{").replace("}", "}}")


AGGREGATES: dict[str, Callable[..., Value]] = {
    "sum": _sum,
    "avg": _average,
    "count": _count,
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "first": partial(_end, "min"),
    "last": partial(_end, "max"),
    "string_agg": _joined,
}
