"""Cron schedules, in Quartz's dialect or Unix's, and the moments at which they tick."""

import math
from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta, tzinfo

from dispatcher_gui.model import cron_fields
from dispatcher_gui.model.cron_fields import HOUR, MINUTE, MONTH, SECOND, YEAR, DayRule
from dispatcher_gui.model.local_times import EPOCH

_DAY = 86400
_EARLIEST = datetime(YEAR.low - 1, 12, 30, tzinfo=UTC).timestamp()
_EARLIEST_LOCAL = 3 * _DAY
"""Windows can't tell the computer's local time before 1970, and a day on each side of a moment is looked at."""
_LATEST = datetime(YEAR.high + 1, 1, 3, tzinfo=UTC).timestamp()


@dataclass(frozen=True)
class Schedule:
    """A parsed cron expression in a time zone."""

    expression: str
    zone: tzinfo | None
    """None stands for the computer's time zone."""
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    months: tuple[int, ...]
    years: tuple[int, ...]
    days: DayRule = field(compare=False, repr=False)

    @classmethod
    def parse(cls, expression: str, zone: str = "") -> "Schedule":
        """Raises `ValueError`, with a message for users."""
        parsed_zone, words = time_zone(zone), expression.upper().split()
        try:
            if not 5 <= len(words) <= 7:
                raise ValueError(
                    "it needs six fields (second, minute, hour, day of the month, month, day of the week), "
                    'as in "0 30 9 ? * MON-FRI". A year may follow, and five fields are read as Unix cron'
                )
            unix = len(words) == 5
            second, minute, hour, day, month, weekday, year = [*(["0"] if unix else []), *words, "*"][:7]
            return cls(
                " ".join(words),
                parsed_zone,
                SECOND.values(second),
                MINUTE.values(minute),
                HOUR.values(hour),
                MONTH.values(month),
                YEAR.values(year),
                (cron_fields.unix_days if unix else cron_fields.quartz_days)(day, weekday),
            )
        except ValueError as error:
            raise ValueError(f'"{expression}" is not a schedule: {error}.') from None

    @property
    def description(self) -> str:
        from dispatcher_gui.model.cron_words import describe

        return describe(self.expression)

    def next_after(self, timestamp: float) -> float | None:
        """The first tick that is later, or None when the schedule has run out."""
        now = math.floor(min(max(timestamp, _EARLIEST if self.zone else _EARLIEST_LOCAL), _LATEST))
        # When daylight saving starts or ends, local times repeat or are skipped. So start at the earliest
        # local time that could still lie ahead, and go on until one is neither repeated nor skipped.
        offset = min(self._offset(now + shift) for shift in (-_DAY, 0, _DAY))
        ticks = []
        for local in self._local_times(datetime(1970, 1, 1) + offset + timedelta(seconds=now + 1)):
            first, second = local.timestamp(), local.replace(fold=1).timestamp()
            if first < second and second > now and len(self.hours) == 24:
                ticks.append(second)
            if first > now:
                ticks.append(first)
                if first <= second:  # otherwise the clock skips it, and `first` is shifted by the gap
                    break
        return min(ticks, default=None)

    def upcoming(self, after: datetime, count: int) -> list[datetime]:
        """The next ticks, in the schedule's zone. A naive `after` is taken to be in that zone too."""
        times: list[datetime] = []
        tick: float | None = (after if after.tzinfo else after.replace(tzinfo=self.zone)).timestamp()
        while tick is not None and len(times) < count:
            if (tick := self.next_after(tick)) is not None:
                times.append(self._local(tick))
        return times

    def _local(self, timestamp: float) -> datetime:
        return (EPOCH + timedelta(seconds=timestamp)).astimezone(self.zone)

    def _offset(self, timestamp: float) -> timedelta:
        return self._local(timestamp).utcoffset() or timedelta()

    def _local_times(self, start: datetime) -> Iterator[datetime]:
        """The local times that match, from `start` on."""
        for day in self._dates(start.date()):
            least = (start.hour, start.minute, start.second) if day == start.date() else (0, 0, 0)
            for hour in _from(self.hours, least[0]):
                for minute in _from(self.minutes, least[1] if hour == least[0] else 0):
                    for second in _from(self.seconds, least[2] if (hour, minute) == least[:2] else 0):
                        yield datetime(day.year, day.month, day.day, hour, minute, second, tzinfo=self.zone)

    def _dates(self, start: date) -> Iterator[date]:
        for year in _from(self.years, start.year):
            for month in _from(self.months, start.month if year == start.year else 1):
                weekday, length = monthrange(year, month)
                days = (date(year, month, day) for day in sorted(self.days((weekday + 1) % 7, length)))
                yield from (day for day in days if day >= start)


def _from(values: tuple[int, ...], least: int) -> tuple[int, ...]:
    return values[bisect_left(values, least) :]


def time_zone(name: str) -> tzinfo | None:
    """None for a blank name, which `datetime` takes as the computer's zone. Raises `ValueError`."""
    if not name:
        return None
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        from difflib import get_close_matches

        known = sorted(zoneinfo.available_timezones())
        spellings = {word.lower(): zone for zone in known for word in (zone.rpartition("/")[2], zone)}
        close = get_close_matches(name.lower(), spellings, 1, 0.8)
        advice = f'Did you mean "{spellings[close[0]]}"?' if close else 'Use a name such as "Europe/Paris".'
        raise ValueError(f'"{name}" is not a time zone. {advice}') from None
