"""Spans of whole days, by the local calendar."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta


def start_of_day(day: date) -> float:
    """Windows has no timestamps near 1970 or before it, and no packet is that old."""
    return datetime.combine(max(day, date(1971, 1, 1)), time()).timestamp()


def _last_month(today: date) -> tuple[date, date]:
    last = today.replace(day=1) - timedelta(1)
    return last.replace(day=1), last


NAMED_RANGES: dict[str, Callable[[date], tuple[date, date]]] = {
    "Today": lambda today: (today, today),
    "Last 7 days": lambda today: (today - timedelta(6), today),
    "Last 30 days": lambda today: (today - timedelta(29), today),
    "This month": lambda today: (today.replace(day=1), today),
    "Last month": _last_month,
    "This year": lambda today: (date(today.year, 1, 1), today),
    "Last year": lambda today: (date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
}
"""Each gives its first and its last day, as seen from today."""
