"""What all the lanes to one server or folder share: connections, a throttle, and outages."""

import threading
import time
from math import inf
from typing import Protocol

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.send.attempts import AttemptReport
from dispatcher_gui.engine.send.connection_pool import ConnectionPool, TargetConnection
from dispatcher_gui.engine.send.throttle import Throttle

_MAX_SECONDS_BETWEEN_PROBES = 30


class WaitingLane(Protocol):
    """A lane, as its destination sees it."""

    is_parked: bool

    def wake(self) -> None: ...


class Destination:
    """A server or folder that deliveries go to. While it is down, one delivery at a time probes it."""

    def __init__(self, engine: EngineContext, name: str) -> None:
        self._engine, self.name = engine, name
        self.lanes: list[WaitingLane] = []
        self.error = ""
        """The cause of the current outage."""
        self.throttle = Throttle()
        self.pool = ConnectionPool(engine, self.throttle)
        self._probe_lock = threading.Lock()
        self._next_probe = self._pause = 0.0
        self._is_probing = False

    @property
    def is_down(self) -> bool:
        return self.name in self._engine.outages

    def may_keep(self, connection: TargetConnection) -> bool:
        """Whether a lane may use this connection for another message without giving it back first."""
        is_slowed = self.is_down or self.throttle.max_connections is not None
        return not self.pool.waiting_threads and not is_slowed and connection.context is self._engine.context

    def adjust_throttle(self, report: AttemptReport) -> None:
        """To be called while the connection that made the report is still borrowed."""
        if report.throttled:
            self.throttle.pushed_back(report.throttled.after, others=self.pool.borrowed - 1)
        elif report.ended and not report.unreachable:
            self.throttle.answered(claim.id for message, _, _ in report.ended for claim in message.claims)

    def report_outage(self, reason: str, profile: str, announce: bool) -> None:
        self.error = reason
        self._pause = min(max(self._pause * 2, 1), _MAX_SECONDS_BETWEEN_PROBES)
        wait = max(self._pause, self.throttle.pause_left)
        self._next_probe = time.monotonic() + wait if self._engine.monitoring else inf
        self._engine.report_outage(self.name, profile, reason, announce)
        if self._engine.monitoring:
            self._engine.scheduler.run(self._wake_lanes, wait + 0.001)

    def end_outage(self, profile: str) -> None:
        self._pause = 0
        self._engine.end_outage(self.name, profile, f"{self.name} can be reached again.")
        self._wake_lanes()

    def probe_soon(self) -> None:
        self._next_probe = 0

    def begin_probe(self) -> bool:
        """Whether the caller may probe now. If so, it must call `end_probe` afterwards."""
        with self._probe_lock:
            is_allowed = not self._is_probing and time.monotonic() >= self._next_probe
            self._is_probing |= is_allowed
            return is_allowed

    def end_probe(self, tried: bool) -> None:
        self._is_probing = False
        if not tried:  # that lane had nothing to send, and may have kept another from probing
            for lane in self.lanes:
                if lane.is_parked:
                    lane.wake()

    def _wake_lanes(self) -> None:
        for lane in self.lanes:
            lane.wake()
        wait = self._next_probe - time.monotonic()
        if self.is_down and 0 < wait < inf:
            self._engine.scheduler.run(self._wake_lanes, wait + 0.001)
