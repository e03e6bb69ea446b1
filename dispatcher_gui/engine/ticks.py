"""Schedules that keep their place across restarts. Ticks that were missed count as one."""

import threading
import time
from collections.abc import Callable
from datetime import datetime
from math import inf

from sqlalchemy import Connection

from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.engine.site import Site
from dispatcher_gui.ledger import intake, memos


class Ticks:
    def __init__(self, site: Site, profile: Profile, purpose: str, expression: str) -> None:
        from dispatcher_gui.model.schedules import Schedule

        self._schedule = Schedule.parse(expression, profile.settings.timezone)
        self._scope, self._purpose = f"ticks {profile.key}", purpose
        self._version = f"{expression} {profile.settings.timezone}"
        with site.ledger.db.read() as connection:
            last, _, version = memos.recall(connection, self._scope).get(purpose, "").partition(" ")
        self.is_new = version != self._version
        """It has no ticks behind it, so none were missed."""
        # A last tick in the future means that the clock has been put back.
        self.served(time.time() if self.is_new else min(float(last), time.time() + 3600))
        if self.is_new:
            site.commit(self.recorder(self.last))

    def served(self, at: float) -> None:
        self.last = at
        self.next = self._schedule.next_after(at)

    def following(self, at: float) -> float:
        return self._schedule.next_after(at) or inf

    def latest(self, now: float) -> float | None:
        """The tick that is due, if one is. Of a great many that were missed, an early one stands for them all."""
        tick = self.next
        if tick is None or tick > now:
            return None
        for _ in range(1000):
            if (following := self.following(tick)) > now:
                break
            tick = following
        return tick

    def recorder(self, at: float) -> Callable[[Connection], None]:
        return lambda connection: memos.remember(
            connection, self._scope, {self._purpose: f"{at} {self._version}"}
        )


class Expectation:
    """`expect`: a notification at each tick if nothing has come since the one before."""

    def __init__(self, site: Site, profile: Profile) -> None:
        self._site, self._profile = site, profile
        self._ticks = Ticks(site, profile, "expect", profile.settings.expect)
        self._lock = threading.Lock()

    def check(self) -> float:
        """Gives the time until it is next due."""
        site, ticks, key, now = self._site, self._ticks, self._profile.key, time.time()
        with self._lock:
            if ticks.next and ticks.next <= now:
                with site.ledger.db.read() as connection:
                    latest = intake.last_arrival(connection, key)
                # After a stop, it is the latest tick that counts: what came before the one before it is too old.
                since, tick = ticks.last, ticks.next
                while (following := ticks.following(tick)) <= now and now - tick < 1000 * (following - tick):
                    since, tick = tick, following
                if ticks.is_new:
                    since = min(since, tick - (following - tick))
                if latest is None or latest < since:
                    last = "Nothing has ever come." if latest is None else f"The last came {_when(latest)}."
                    site.notify(key, [f"{self._profile.name}: nothing has come by {_when(tick)}. {last}"])
                site.commit(ticks.recorder(now))
                ticks.served(now)
                ticks.is_new = False
        return (ticks.next or inf) - now


def _when(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%Y-%m-%d %H:%M}"
