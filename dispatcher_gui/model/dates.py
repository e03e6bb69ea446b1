"""Dates in file names."""

import re
from datetime import datetime
from functools import lru_cache

from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.local_times import local_time, timestamp_of
from dispatcher_gui.model.written_dates import MONTHS

BUILT_IN = ("YYYYMMDD_HH_NN", "YYYYMMDD_HH", "YYYYMMDD")
ANY_MONTH = "MONTH"
"""The format that reads a month, however the name writes it."""
_MONTH_NAMES = MONTHS["409"].split()
"""In English."""
_MONTHS = [name[:3] for name in _MONTH_NAMES]
_MONTH_IN_DIGITS = (
    re.compile(r"(?<!\d)(?P<YYYY>20\d\d)[-_.]?(?P<MM>0[1-9]|1[0-2])(?:[0-3]\d)?(?!\d)", re.ASCII),
    re.compile(r"(?<![\d.-])(?P<MM>0[1-9]|1[0-2])[-_.](?P<YYYY>20\d\d)(?!\d)", re.ASCII),
)
_MONTH_IN_WORDS = re.compile(rf"(?<![^\W\d_])({'|'.join((*_MONTH_NAMES, 'sept', *_MONTHS))})(?![^\W\d_])")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)", re.ASCII)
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


def decode(name: str, date_format: str = "", modified: float | None = None) -> float | None:
    """The local time that `name` holds, or None if it holds none or an impossible one.

    `modified` is when the file was saved, which gives the year of a month that is named without one.
    """
    if date_format == ANY_MONTH:
        return _month_in_digits(name) or _month_in_words(name, modified)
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


def _month_in_digits(name: str) -> float | None:
    return next((_time(match) for pattern in _MONTH_IN_DIGITS if (match := pattern.search(name))), None)


def _month_in_words(name: str, modified: float | None) -> float | None:
    months = {_MONTHS.index(word[:3]) + 1 for word in _MONTH_IN_WORDS.findall(name.lower())}
    if len(months) != 1:
        return None
    month = months.pop()
    if written := _YEAR.search(name):
        year = int(written[0])
    elif modified is None:
        return None
    else:
        # Bills may go out a month ahead. Any other month is the latest one that has begun.
        saved = local_time(modified)
        year = (saved.year * 12 + saved.month + 1 - month) // 12
    return timestamp_of(datetime(year, month, 1))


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
