"""The Jinja environment that every template runs in."""

import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from jinja2 import Environment, StrictUndefined, Undefined, pass_environment
from jinja2.filters import do_float, do_int, do_round
from jinja2.sandbox import ImmutableSandboxedEnvironment

_POINT = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+(?=\.|$))?(?:\.\d+)?").fullmatch
_COMMA = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+").fullmatch
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}").fullmatch
_HAS_DIGIT = re.compile(r"\d").search
_EXACT = Context(prec=100, rounding=ROUND_HALF_UP)
_MOST_BITS = 100_000
_MOST_REPEATED = 10_000_000


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(("*", "**"))

    def __init__(self, **options: Any) -> None:
        super().__init__(undefined=StrictUndefined, keep_trailing_newline=True, **options)
        self.filters.update(
            number=number, money=money, percent=percent, date=dated, decimal=decimal, sum=total
        )
        self.filters.update(int=_reading(do_int), float=_reading(do_float), round=rounded)

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        """A value from a packet may be an operand, and nothing can interrupt one long operation."""
        if _is_too_large(operator, left, right):
            raise ValueError(f"the result of `{operator}` would be too large")
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A column may well be called "items" or "values", which are also methods of a dict.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return _or_in_any_case(super().getattr(obj, attribute), obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if isinstance(obj, Mapping) and isinstance(argument, str) and argument not in obj:
            argument = in_any_case(argument, obj)
        return _or_in_any_case(super().getitem(obj, argument), obj, argument)


def _is_too_large(operator: str, left: object, right: object) -> bool:
    match left, right:
        case int(), int() if operator == "**":
            return (left.bit_length() - 1) * right > _MOST_BITS
        case int(), int():
            return left.bit_length() + right.bit_length() > _MOST_BITS
        case (str() | list() | tuple() as items, int(count)) | (
            int(count),
            str() | list() | tuple() as items,
        ):
            return len(items) * count > _MOST_REPEATED
    return False


def in_any_case(name: str, keys: Iterable[object]) -> str:
    """The one key that differs only in letter case, or else `name`. Databases fold the names of columns."""
    alike = [key for key in keys if isinstance(key, str) and key.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def _or_in_any_case(found: Any, obj: Any, name: object) -> Any:
    if isinstance(found, Undefined) and isinstance(obj, Mapping) and isinstance(name, str):
        if (key := in_any_case(name, obj)) in obj:
            return obj[key]
        others = ", ".join(map(str, obj))
        return StrictUndefined(
            f'there is no "{name}"' + (f", only {others}" if others else ", nor any other")
        )
    return found


def decimal(value: object) -> Decimal:
    """An exact number to calculate with, from a number or its text. A blank counts as 0."""
    value = getattr(value, "value", value) if isinstance(value, str) else value  # a workbook's cell has one
    if isinstance(value, int | float | Decimal):
        return Decimal(str(+value))
    text = "" if value is None else re.sub(r"[\s'$€£¥]", "", str(value))
    if _EITHER(text):
        raise ValueError(
            f'"{value}" has either a decimal comma or a thousands comma; remove it with `replace`'
        )
    if _POINT(text) and text not in ("-", "+"):
        return Decimal(text.replace(",", "") or 0)
    if _COMMA(text):
        return Decimal(text.replace(".", "").replace(",", "."))
    raise ValueError(f'"{value}" is not a number')


def _reading(convert: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja's `int` and `float` make 0 of an amount such as 1,234.50, and say nothing."""

    def read(value: object, *given: Any, **named: Any) -> Any:
        if (
            isinstance(value, str)
            and not (given or named)
            and convert(value, None) is None
            and _HAS_DIGIT(value)
        ):
            value = decimal(value)
        return convert(value, *given, **named)

    return read


def rounded(value: Any, precision: int = 0, method: Any = "common") -> Any:
    """Jinja's `round`, able to take a cell."""
    if isinstance(value, str | Decimal) and method == "common":
        return Decimal(number(decimal(value), precision, thousands=""))
    amount: Any = decimal(value) if isinstance(value, str) else value
    return do_round(amount, precision, method)


def _is_blank(value: object) -> bool:
    return value is None or not str(value).strip()


def number(value: object, decimals: int | None = None, thousands: str = ",", point: str = ".") -> str:
    if _is_blank(value):
        return ""
    amount = decimal(value)
    if decimals is not None:
        amount = _EXACT.quantize(amount, Decimal(1).scaleb(-decimals))
    return f"{amount:z,f}".translate({ord(","): thousands, ord("."): point})


def money(value: object, symbol: str = "", decimals: int = 2, thousands: str = ",", point: str = ".") -> str:
    shown = number(value, decimals, thousands, point)
    return shown and "-" * shown.startswith("-") + symbol + shown.removeprefix("-")


def percent(value: object, decimals: int = 0) -> str:
    return "" if _is_blank(value) else number(decimal(value) * 100, decimals) + "%"


def dated(value: object, layout: str = "%Y-%m-%d", read_as: str = "") -> str:
    if _is_blank(value):
        return ""
    if not isinstance(value, date):
        text = str(value).strip()
        try:
            value = datetime.strptime(text, read_as) if read_as else datetime.fromisoformat(text)
        except ValueError:
            hint = f"as {read_as}" if read_as else 'as YYYY-MM-DD; say how with date(read_as="%d/%m/%Y")'
            raise ValueError(f'"{text}" is not a date written {hint}') from None
    return value.strftime(layout)


@pass_environment
def total(
    environment: Environment, items: Iterable[Any], attribute: str | int | None = None, start: object = 0
) -> Decimal:
    """Jinja's `sum`, exact, and able to add cells."""
    values = items if attribute is None else (environment.getitem(item, attribute) for item in items)
    return sum(map(decimal, values), decimal(start))
