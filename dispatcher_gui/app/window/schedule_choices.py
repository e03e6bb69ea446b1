"""Plain choices about when to run, to a Quartz expression and back."""

import re
from dataclasses import dataclass
from typing import Any, Literal

DAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
Often = Literal["once", "minutes", "hours"]
Days = Literal["daily", "weekly", "date", "nth", "last", "first working", "last working"]
_FIXED: dict[Days, str] = {"last": "L", "first working": "1W", "last working": "LW"}


@dataclass(frozen=True)
class Choices:
    often: Often = "once"
    hour: int = 9
    minute: int = 0
    """Of the one time, or past each hour."""
    every: int = 1
    first_hour: int = 0
    last_hour: int = 23
    days: Days = "daily"
    weekdays: tuple[int, ...] = (0, 1, 2, 3, 4)
    """Monday is 0."""
    date: int = 1
    nth: int = 1
    """-1 is the last."""
    weekday: int = 0


def expression_of(choices: Choices) -> str:
    c = choices
    hours = "*" if (c.first_hour, c.last_hour) == (0, 23) else f"{c.first_hour}-{c.last_hour}"
    time = {
        "once": f"{c.minute} {c.hour}",
        "minutes": f"{'*' if c.every == 1 else f'0/{c.every}'} {hours}",
        "hours": f"{c.minute} {hours if c.every == 1 else hours.replace('*', '0') + f'/{c.every}'}",
    }[c.often]
    days = {
        "daily": "* * ?",
        "weekly": f"? * {_weekdays(c.weekdays)}",
        "date": f"{c.date} * ?",
        "nth": f"? * {_number(c.weekday)}{'L' if c.nth < 0 else f'#{c.nth}'}",
    }.get(c.days) or f"{_FIXED[c.days]} * ?"
    return f"0 {time} {days}"


def _number(weekday: int) -> int:
    return (weekday + 1) % 7 + 1  # Quartz's Sunday is 1


def _weekdays(days: tuple[int, ...]) -> str:
    if len(days) > 2 and days == tuple(range(days[0], days[-1] + 1)) and days[-1] < 6:
        return f"{DAYS[days[0]]}-{DAYS[days[-1]]}"
    return ",".join(DAYS[day] for day in days)


def choices_of(expression: str) -> Choices | None:
    """For a valid expression. None if it says more than the choices can."""
    fields = expression.upper().split()
    unix = len(fields) == 5
    fields = ["0", *fields] if unix else fields
    if len(fields) < 6 or fields[0].strip("0") or fields[4] != "*" or fields[6:] not in ([], ["*"]):
        return None
    time, days = _time(fields[1], fields[2]), _days(fields[3], fields[5], unix)
    return None if time is None or days is None else Choices(**time, **days)


def _time(minutes: str, hours: str) -> dict[str, Any] | None:
    if minutes.isdecimal() and hours.isdecimal():
        return {"often": "once", "minute": int(minutes), "hour": int(hours)}
    span = re.fullmatch(r"(?:(\*)|(\d+)(?:-(\d+))?)(?:/(\d+))?", hours)
    if not span:
        return None
    first = int(span[2] or 0)
    bounds = {"first_hour": first, "last_hour": int(span[3] or (23 if span[1] or span[4] else first))}
    if minutes.isdecimal():
        return {"often": "hours", "minute": int(minutes), "every": int(span[4] or 1), **bounds}
    step = re.fullmatch(r"\*|[0*]/(\d+)", minutes)
    return {"often": "minutes", "every": int(step[1] or 1), **bounds} if step and not span[4] else None


def _days(dates: str, weekdays: str, unix: bool) -> dict[str, Any] | None:
    if weekdays in ("*", "?"):
        if dates.isdecimal():
            return {"days": "date", "date": int(dates)}
        kind = {"*": "daily", "?": "daily", **{text: days for days, text in _FIXED.items()}}.get(dates)
        return {"days": kind} if kind else None
    if dates not in ("*", "?"):
        return None
    day = rf"(\d|{'|'.join(DAYS)})"
    if nth := re.fullmatch(rf"{day}(?:L|#(\d))", weekdays):
        return {"days": "nth", "weekday": _day(nth[1], unix), "nth": int(nth[2] or -1)}
    chosen: set[int] = set()
    for part in weekdays.split(","):
        if not (run := re.fullmatch(rf"{day}(?:-{day})?", part)):
            return None
        first, last = _day(run[1], unix), _day(run[2] or run[1], unix)
        chosen |= {(first + step) % 7 for step in range(7 if part == "0-7" else (last - first) % 7 + 1)}
    return {"days": "weekly", "weekdays": tuple(sorted(chosen))}


def _day(text: str, unix: bool) -> int:
    return DAYS.index(text) if text in DAYS else (int(text) - (1 if unix else 2)) % 7
