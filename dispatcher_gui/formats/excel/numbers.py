"""A workbook's cell as it was shown, but with all its digits."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache

from dispatcher_gui.formats.documents import NULL, Typed

_TOKENS = re.compile(r'"([^"]*)"|\\(.)|\[\$([^-\]]*)[^\]]*\]|\[[^\]]*\]|[_*].|(.)', re.S)


def cell_of(value: object, number_format: str = "") -> str:
    """The cell for any value that a workbook or a database holds."""
    if isinstance(value, str):
        return value
    if value is None:
        return NULL
    if isinstance(value, bool):
        return Typed.of("TRUE" if value else "FALSE", value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        value = int(value)
    if isinstance(value, int | float | Decimal):
        return Typed.of(_shower(number_format)(_digits(value)), value)
    if isinstance(value, datetime):
        if value.time() == time() and value.tzinfo is None:
            return Typed.of(value.date().isoformat(), value.date())
        return Typed.of(value.isoformat(" "), value)
    if isinstance(value, date | time):
        return Typed.of(value.isoformat(), value)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value.hex() if isinstance(value, bytes | bytearray | memoryview) else str(value)


def _digits(value: float | Decimal) -> str:
    text = str(value)
    if isinstance(value, float) and len(text) > 16 and len(rounded := f"{value:.15g}") < 13:
        text = rounded  # 0.30000000000000004 is the arithmetic's doing, and nobody's data
    return f"{Decimal(text):f}" if "e" in text or "E" in text else text


def changes_looks(number_format: str) -> bool:
    return _shower(number_format) is not str


@lru_cache(maxsize=512)
def _shower(number_format: str) -> Callable[[str], str]:
    sections: list[list[tuple[str, bool]]] = [[]]
    for quoted, escaped, currency, code in _TOKENS.findall(number_format):
        if code == ";":
            sections.append([])
        elif code or quoted or escaped or currency:
            sections[-1].append((code or quoted or escaped or currency, bool(code)))
    codes = "".join(text for text, is_code in sections[0] if is_code)
    if codes == number_format == "0" or not re.search("[0#]", codes) or re.search("[A-Za-z/@]|,$", codes):
        return str
    if re.search(r"\[[<>=]", number_format):  # sections chosen by size, as in telephone numbers
        return str
    positive = _section(sections[0])
    marked = len(sections) > 1 and any(text in "-()" or "CR" in text for text, _ in sections[1])
    negative = _section(sections[1]) if marked else None

    def show(digits: str) -> str:
        if not digits[-1].isdigit():
            return digits
        if digits[0] != "-":
            return positive(digits)
        return negative(digits[1:]) if negative else "-" + positive(digits[1:])

    return show


def _section(tokens: list[tuple[str, bool]]) -> Callable[[str], str]:
    places = [n for n, (text, is_code) in enumerate(tokens) if is_code and text in "0#?."]
    if not places:
        return lambda digits: "-" + digits
    before = "".join(text for text, _ in tokens[: places[0]]).lstrip()
    after = "".join(text for text, _ in tokens[places[-1] + 1 :]).rstrip()
    whole, _, fraction = "".join(text for text, _ in tokens[places[0] : places[-1] + 1]).partition(".")
    percent, grouped = ("%", True) in tokens, "," in whole
    mask = whole.replace(",", "")
    least, decimals = mask.count("0"), fraction.count("0")
    has_literals = bool(re.search("[^0#?]", mask))

    def show(digits: str) -> str:
        left, _, right = (f"{Decimal(digits).scaleb(2):f}" if percent else digits).partition(".")
        left, right = left.zfill(least), right.ljust(decimals, "0")
        if has_literals:
            left = _masked(left, mask)
        elif grouped:
            left = f"{int(left):,}"
        return f"{before}{left}{'.' if right else ''}{right}{after}"

    return show


def _masked(digits: str, mask: str) -> str:
    remaining, shown = list(digits), []
    for place in reversed(mask):
        shown.append(place if place not in "0#?" else remaining.pop() if remaining else "")
    return "".join(remaining) + "".join(reversed(shown))
