"""Dates in file names."""

import re
from datetime import datetime
from functools import lru_cache

from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.local_times import timestamp_of

BUILT_IN = ("YYYYMMDD_HH_NN", "YYYYMMDD_HH", "YYYYMMDD")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_BUILT_IN = re.compile(
    r"(?P<YYYY>\d{4})(?P<MM>\d\d)(?P<DD>\d\d)(?:_(?P<HH>\d\d)(?:_(?P<NN>\d\d))?)?", re.ASCII
)
_TOKEN = re.compile(r"YYYY|YY|MMM|MM|DD|HH|NN|SS|.", re.DOTALL)
_STAR = "(?#star)"
_DIGITS = {
    "YYYY": "[12][0-9]{3}",
    "YY": "[0-9]{2}",
    "MMM": "|".join(_MONTHS),
    "MM": "[0-9]{2}",
    "DD": "[0-9]{2}",
    "HH": "[0-9]{2}",
    "NN": "[0-9]{2}",
    "SS": "[0-9]{2}",
}


def decode(name: str, date_format: str = "") -> float | None:
    """The local time that `name` holds, or None if it holds none or an impossible one."""
    if not date_format:
        match = name[:1].isdigit() and _BUILT_IN.fullmatch(split_name(name)[0])
        return _time(match) if match else None
    pattern, start = compile_format(date_format), 0
    while match := pattern.search(name, start):
        if (time := _time(match)) is not None:
            return time
        # The next try must not begin inside the digits that were just refused.
        after_digits = name[match.start() :].lstrip("0123456789")
        start = len(name) - len(after_digits) + 1
    return None


@lru_cache(maxsize=256)
def compile_format(date_format: str) -> re.Pattern[str]:
    tokens = _TOKEN.findall(date_format.strip("*"))
    named = [token for token in tokens if token in _DIGITS]
    if not {"YYYY", "YY"} & set(named):
        raise ValueError(f'"{date_format}" has no year. The tokens are {" ".join(_DIGITS)}, in capitals')
    if len({token[0] for token in named}) < len(named):
        raise ValueError(
            f'"{date_format}" has one part of the date twice. MM is the month and NN the minutes'
        )
    first, *later = "".join(map(_token_pattern, tokens)).split(_STAR)
    # The text after each star takes its first match and never backtracks, so many stars can't make matching slow.
    return re.compile(first + "".join(f"(?>.*?{part})" for part in later), re.IGNORECASE | re.DOTALL)


def _token_pattern(token: str) -> str:
    if token in _DIGITS:
        return f"(?P<{token}>{_DIGITS[token]})"
    return {"?": ".", "*": _STAR}.get(token) or re.escape(token)


def _time(match: re.Match[str]) -> float | None:
    parts = {token: text for token, text in match.groupdict().items() if text}
    try:
        month = _MONTHS.index(parts["MMM"].lower()) + 1 if "MMM" in parts else int(parts.get("MM", 1))
        year = int(parts["YYYY"]) if "YYYY" in parts else datetime.strptime(parts["YY"], "%y").year
        hour, minute, second = (int(parts.get(token, 0)) for token in ("HH", "NN", "SS"))
        return timestamp_of(datetime(year, month, int(parts.get("DD", 1)), hour, minute, second))
    except (ValueError, OverflowError, OSError):
        return None
