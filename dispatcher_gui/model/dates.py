"""Dates in file names."""

import re
from datetime import datetime
from functools import lru_cache

from dispatcher_gui.model.files import split_name

BUILT_IN = ("YYYYMMDD_HH_NN", "YYYYMMDD_HH", "YYYYMMDD")
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_BUILT_IN = re.compile(
    r"(?P<YYYY>\d{4})(?P<MM>\d\d)(?P<DD>\d\d)(?:_(?P<HH>\d\d)(?:_(?P<NN>\d\d))?)?", re.ASCII
)
_TOKEN = re.compile(r"YYYY|YY|MMM|MM|DD|HH|NN|SS|.", re.DOTALL)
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
        start = (
            match.start() + len(name[match.start() :]) - len(name[match.start() :].lstrip("0123456789")) + 1
        )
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
    runs = [""]
    for token in tokens:
        if token == "*":
            runs.append("")
        else:
            runs[-1] += (
                f"(?P<{token}>{_DIGITS[token]})"
                if token in _DIGITS
                else "."
                if token == "?"
                else re.escape(token)
            )
    # Each run takes its first place and is never moved, so many stars can't make matching slow.
    return re.compile(runs[0] + "".join(f"(?>.*?{run})" for run in runs[1:]), re.IGNORECASE | re.DOTALL)


def _time(match: re.Match[str]) -> float | None:
    parts = {token: text for token, text in match.groupdict().items() if text}
    try:
        month = _MONTHS.index(parts["MMM"].lower()) + 1 if "MMM" in parts else int(parts.get("MM", 1))
        year = int(parts["YYYY"]) if "YYYY" in parts else datetime.strptime(parts["YY"], "%y").year
        hour, minute, second = (int(parts.get(token, 0)) for token in ("HH", "NN", "SS"))
        return datetime(year, month, int(parts.get("DD", 1)), hour, minute, second).timestamp()
    except (ValueError, OverflowError, OSError):
        return None
