"""Schedules that keep their place across restarts. Ticks that were missed count as one."""

import threading
import time
from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime
from math import inf

from sqlalchemy import Connection

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.queue import intake
from dispatcher_gui.model.notification_causes import Cause

_PUT_BACK = 3600
"""A clock that is put back by fewer seconds than this repeats no tick. A larger step starts the schedule afresh."""


class Ticks:
    """The ticks (due times) of one schedule, and the last time that it was served."""

    def __init__(self, engine: EngineContext, profile: Profile, purpose: str, expression: str) -> None:
        from dispatcher_gui.model.schedules import Schedule

        self._schedule = Schedule.parse(expression, profile.settings.timezone)
        self._engine, self._scope, self._purpose = engine, f"ticks {profile.key}", purpose
        self._version = f"{expression} {profile.settings.timezone}"
        self.reload()

    def reload(self) -> None:
        """Reads when the schedule was last served, which another instance may have done."""
        engine = self._engine
        with engine.ledger.db.read() as connection:
            last, _, version = memos.recall(connection, self._scope).get(self._purpose, "").partition(" ")
        now = time.time()
        self.is_new = version != self._version or float(last) > now + _PUT_BACK
        """The schedule has only just been set up, so no tick was missed."""
        self.served(now if self.is_new else float(last))
        if self.is_new:
            engine.commit(self.recorder(self.last))

    def served(self, at: float) -> None:
        self.last, self._next = at, self._schedule.next_after(at)

    @property
    def next(self) -> float | None:
        if self.last > (now := time.time()) + _PUT_BACK:
            self.served(now)
        return self._next

    def following(self, at: float) -> float:
        return self._schedule.next_after(at) or inf

    def latest(self, now: float) -> float | None:
        """The last tick up to `now`, unless it has been served. A binary search, as millions may have been missed."""
        first = self.next
        if first is None or first > now:
            return None
        seconds = range(int(first), int(now) + 1)
        return seconds[bisect_left(seconds, True, key=lambda at: self.following(at) > now)]

    def recorder(self, at: float) -> Callable[[Connection], None]:
        return lambda connection: memos.remember(
            connection, self._scope, {self._purpose: f"{at} {self._version}"}
        )


class Expectation:
    """The check behind `expect`: a notification at each tick if nothing has come since the tick before."""

    def __init__(self, engine: EngineContext, profile: Profile) -> None:
        self._engine, self._profile = engine, profile
        self._ticks = Ticks(engine, profile, "expect", profile.settings.expect)
        self._lock = threading.Lock()

    def check(self) -> float:
        """Returns the seconds until the next tick."""
        engine, ticks, key, now = self._engine, self._ticks, self._profile.key, time.time()
        with self._lock:
            if engine.membership.shared and ticks.latest(now):
                was_new, served = ticks.is_new, ticks.last
                ticks.reload()
                ticks.is_new = was_new and ticks.last == served
            if tick := ticks.latest(now):
                with engine.ledger.db.read() as connection:
                    latest = intake.last_arrival(connection, key)
                # After downtime only the latest tick counts, so what arrived before the previous tick is too old.
                since = ticks.latest(tick - 1) or ticks.last
                if ticks.is_new:
                    since = min(since, tick - (ticks.following(tick) - tick))
                if latest is None or not since <= latest <= now + _PUT_BACK:
                    last = (
                        "Nothing has ever arrived."
                        if latest is None
                        else (f"The last one arrived {_when(latest)}.")
                    )
                    message = f"{self._profile.name}: nothing has come by {_when(tick)}. {last}"
                    engine.notify(key, [message], Cause.NOTHING_CAME)
                engine.commit(ticks.recorder(now))
                ticks.served(now)
                ticks.is_new = False
        return (ticks.next or inf) - now


def _when(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"
