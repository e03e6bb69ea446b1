"""What a lane does while its destination is down."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.send.destination import Destination
from dispatcher_gui.engine.send.lane_threads import LaneThreads
from dispatcher_gui.engine.send.recorder import LaneCallbacks, storable
from dispatcher_gui.ledger.queue import deliveries
from dispatcher_gui.model.packets import NOTICES


@dataclass(eq=False)
class LaneOutage:
    """One lane's part in its destination's outages: it reports them, probes, and parks its deliveries."""

    state: ProfileState
    lane: int
    destination: Destination
    threads: LaneThreads
    callbacks: LaneCallbacks
    is_parked: bool = False
    """Whether the lane has deliveries that wait for the destination."""

    def wake(self) -> None:
        self.threads.wake()

    def report(self, reason: str) -> None:
        # A notification that notifications can't be mailed would only add to them.
        self.destination.report_outage(storable(reason), self.state.key, announce=self.state.key != NOTICES)

    def probe_or_park(self, send_probe: Callable[[], bool]) -> bool:
        """Tries one delivery if it is time to, and otherwise parks them all. Returns whether there is more to do."""
        if self.destination.begin_probe():
            tried = False
            try:
                tried = send_probe()
            finally:
                self.is_parked &= tried
                self.destination.end_probe(tried)
            if tried:
                return True
        self._park()
        return not self.destination.is_down

    def _park(self) -> None:
        """Marks the lane's deliveries as waiting, and fails those that have waited for too long."""
        engine, now, reason = self.state.engine, time.time(), self.destination.error
        oldest = engine.context.clock.ago(self.state.policy.outage)
        self.is_parked = engine.commit(
            lambda connection: deliveries.park(connection, self.lane, reason, now, oldest),
            scope=self.state.key,
        )
        self.callbacks.finish_soon(False)
        with engine.ledger.db.read() as connection:
            due = deliveries.next_retry(connection, self.lane)
        if due is not None:
            self.threads.wake_after(due - now)
