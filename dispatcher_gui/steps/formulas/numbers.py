"""Exact arithmetic in SQL.

DuckDB divides in floating point, and rounds without a word where decimals of different lengths meet. So a
number here is a fraction of 128-bit whole numbers, which DuckDB either works out exactly or refuses. It is
rounded only where a formula says so, and when it is written.
"""

from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from math import gcd, lcm, prod

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.steps.formulas.syntax import FormulaError

QUOTIENT_DECIMALS = 10
"""Those to which a quotient is written, unless its formula rounds it."""
_SUMMED_DECIMALS = 16
"""Those which each row's quotient keeps when rows are added up, since they have no divisor in common."""
MOST_DIGITS = 38
_SHORT_DIGITS = 18
"""DuckDB keeps a decimal of up to this many digits in 64 bits."""


class Number(Struct, frozen=True):
    """The value `sql / (unit * divisor)`. It is NULL where it is blank."""

    sql: str
    unit: int = 1
    """100 for a column with two decimals."""
    divisor: str = ""
    """SQL for a positive whole number, where something was divided by a value that depends on the row."""
    decimals: int = 0
    """The fewest with which it is written, so that 10.50 * 2 is 21.00."""
    constant: Fraction | None = None
    """Its value, if that is the same in every row."""
    bound: int | None = None
    """What `abs(sql)` never exceeds, if that is known."""


BLANK_NUMBER = Number("NULL::HUGEINT")


def constant(value: Decimal) -> Number:
    if abs(exponent := int(value.as_tuple().exponent)) > MOST_DIGITS:
        raise FormulaError(f"{value} has too many digits.")
    decimals, exact = max(0, -exponent), Fraction(value)
    digits = int(exact * 10**decimals)
    return Number(_whole(digits), 10**decimals, decimals=decimals, constant=exact, bound=abs(digits))


def _whole(value: int) -> str:
    if abs(value) >= 10**MOST_DIGITS:
        raise FormulaError(f"it needs more than {MOST_DIGITS} digits. Use round() on its parts.")
    return f"({value})::HUGEINT"


def _product(*factors: str | int) -> str:
    kept = [_whole(each) if isinstance(each, int) else each for each in factors if each not in ("", 1)]
    return f"({' * '.join(kept)})" if len(kept) > 1 else "".join(kept)


def _bound_of(*factors: int | None) -> int | None:
    """The bound of a product, from those of its factors."""
    known = [abs(each) for each in factors if each is not None]
    return prod(known) if len(known) == len(factors) else None


def _as_decimal(sql: str, bound: int | None) -> str:
    """A short decimal is rounded and written in a quarter of the time."""
    is_short = bound is not None and bound < 10**_SHORT_DIGITS
    return f"{sql}::BIGINT::DECIMAL({_SHORT_DIGITS}, 0)" if is_short else f"{sql}::DECIMAL({MOST_DIGITS}, 0)"


def in_common(numbers: Sequence[Number]) -> tuple[list[str], Number]:
    """Their numerators over one denominator, and a number with that denominator whose `sql` is left to fill."""
    unit = lcm(*[each.unit for each in numbers])
    divisors = list(dict.fromkeys(each.divisor for each in numbers if each.divisor))
    numerators = [
        _product(each.sql, unit // each.unit, *[d for d in divisors if d != each.divisor]) for each in numbers
    ]
    return numerators, Number("", unit, _product(*divisors), max(each.decimals for each in numbers))


def combined(template: str, *numbers: Number) -> Number:
    """For what can be done to numerators alone, and gives no more than their sum, as `{} - {}` and `abs({})` do."""
    numerators, common = in_common(numbers)
    bounds = [each.bound * common.unit // each.unit for each in numbers if each.bound is not None]
    bound = sum(bounds) if len(bounds) == len(numbers) and not common.divisor else None
    return replace(common, sql=f"({template.format(*numerators)})", bound=bound)


def chosen(template: str, numbers: Sequence[Number]) -> Number:
    """For a CASE with a `{}` for each number. A divisor is worked out only in the rows that take its branch."""
    numerators, common = in_common([replace(each, divisor="") for each in numbers])
    divisors = [each.divisor or _whole(1) for each in numbers]
    divisor = template.format(*divisors) if any(each.divisor for each in numbers) else ""
    return replace(common, sql=template.format(*numerators), divisor=divisor)


def multiplied(left: Number, right: Number) -> Number:
    divisor, decimals = _product(left.divisor, right.divisor), left.decimals + right.decimals
    bound = _bound_of(left.bound, right.bound)
    return Number(_product(left.sql, right.sql), left.unit * right.unit, divisor, decimals, bound=bound)


def unless_zero(number: Number, failure: str) -> Number:
    if number.constant == 0:
        raise FormulaError("it divides by zero.")
    if number.constant is not None:
        return number
    return replace(number, sql=f"(CASE WHEN {number.sql} = 0 THEN {failure} ELSE {number.sql} END)")


def divided(left: Number, right: Number, failure: str) -> Number:
    """`failure` is the SQL for a row in which `right` is zero."""
    checked, decimals = unless_zero(right, failure), max(0, left.decimals - right.decimals)
    if right.constant is not None:
        inverse = 1 / right.constant
        sql, bound = _product(left.sql, inverse.numerator), _bound_of(left.bound, inverse.numerator)
        return Number(sql, left.unit * inverse.denominator, left.divisor, decimals, bound=bound)
    shared = gcd(left.unit, right.unit)
    numerator = _product(left.sql, f"sign({checked.sql})", right.unit // shared, right.divisor)
    return Number(numerator, left.unit // shared, _product(left.divisor, f"abs({checked.sql})"), decimals)


def truncated(number: Number, decimals: int = 0) -> Number:
    """Towards zero. Here and in `rounded`, -2 decimals means whole hundreds."""
    return _with_decimals(*_quotient(number, decimals), decimals)


def rounded(number: Number, decimals: int = 0) -> Number:
    """A half goes away from zero, as in a spreadsheet."""
    if not number.divisor and decimals >= 0 and 10**decimals % number.unit == 0:
        return truncated(number, decimals)
    tenfold, bound = _quotient(number, decimals + 1)
    return _with_decimals(f"({_as_decimal(tenfold, bound)} * 0.1)::HUGEINT", bound, decimals)


def floored(number: Number) -> Number:
    denominator = _product(number.unit, number.divisor) or _whole(1)
    return Number(f"({number.sql} // {denominator} - ({number.sql} % {denominator} < 0)::INTEGER)")


def _quotient(number: Number, decimals: int) -> tuple[str, int | None]:
    """SQL for its digits down to that many decimals, and their bound."""
    factor = Fraction(10) ** decimals / number.unit
    numerator, denominator = (
        _product(number.sql, factor.numerator),
        _product(factor.denominator, number.divisor),
    )
    sql = f"({numerator} // {denominator})" if denominator else numerator
    return sql, _bound_of(number.bound, factor.numerator)


def _with_decimals(sql: str, bound: int | None, decimals: int) -> Number:
    if decimals < 0:
        return Number(_product(sql, 10**-decimals))
    return Number(sql, 10**decimals, decimals=decimals, bound=bound)


def without_divisor(number: Number) -> Number:
    """For adding up rows. The unit is tripled to keep it a quotient, which is written with fewer decimals."""
    if not number.divisor:
        return number
    close = rounded(number, _SUMMED_DECIMALS)
    return Number(_product(close.sql, 3), close.unit * 3, decimals=number.decimals)


def written(number: Number) -> str:
    """SQL for its text, with a decimal point."""
    exact = None if number.divisor else _decimals_of(number.unit)
    most = max(QUOTIENT_DECIMALS, number.decimals) if exact is None else exact
    fewest = min(number.decimals, most)
    digits = rounded(number, most)
    if most == 0:
        return f"{digits.sql}::VARCHAR"
    if most >= MOST_DIGITS:
        raise FormulaError(f"its result has {most} decimals, which is too many. Use round() on its parts.")
    text = f"({_as_decimal(digits.sql, digits.bound)} * {Decimal(1).scaleb(-most):f})::VARCHAR"
    if fewest == most:
        return text
    spare_zeros = f"0{{1,{most - fewest}}}$"
    return f"rtrim(regexp_replace({text}, '{spare_zeros}', ''), '.')"


def _decimals_of(unit: int) -> int | None:
    """How many it takes to write any multiple of 1/unit exactly. None if some never end."""
    return next((n for n in range(2 * MOST_DIGITS) if 10**n % unit == 0), None)
