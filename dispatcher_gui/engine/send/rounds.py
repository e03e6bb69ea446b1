"""One thread sends on all of a lane's connections in turn, for as long as the destination answers at once.

A thread for each connection only helps while there is waiting to share. Without any, the threads compete for Python's
global lock, and the `mail` benchmark takes 1.4 times the processor time.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf

from dispatcher_gui.engine.send.attempts import AttemptReport
from dispatcher_gui.engine.send.connection_pool import TargetConnection
from dispatcher_gui.ledger.queue.deliveries import ClaimedMessage

QUICK = 0.0005
"""Seconds within which a message counts as answered at once."""
PATIENCE = 0.03
"""Seconds by which the rounds may fall behind that speed. Each connection then goes back to its own thread."""
_PAUSE = 10 * PATIENCE
"""Seconds without rounds after that, so that a destination which is only sometimes quick loses little by them."""


@dataclass(eq=False)
class BusyConnection:
    """A borrowed connection, between two of its messages."""

    connection: TargetConnection
    next_batch: list[ClaimedMessage]
    unrecorded: AttemptReport = field(default_factory=AttemptReport)
    """What it sent last. This must be committed before it sends anything else."""
    seconds: float = inf
    """How long that took."""


class Rounds:
    """The connections whose threads have handed them over. The first of those threads sends for them all.

    A round commits all their results together, and then sends one message on each. `send_next` returns whether the
    message was delivered and another follows. Anything else ends the rounds, and is left to the connection's thread.
    """

    def __init__(
        self, send_next: Callable[[BusyConnection], bool], record: Callable[[AttemptReport], None]
    ) -> None:
        self._send_next, self._record = send_next, record
        self._changed = threading.Condition()
        self._members: list[BusyConnection] = []
        self._sending: BusyConnection | None = None
        self._overdue_at = inf
        self._paused_until = 0.0

    def hand_over(self, busy: BusyConnection) -> None:
        """Returns when the calling thread is to go on with the connection, which may have sent more by then."""
        if busy.seconds > QUICK:
            return
        with self._changed:
            if not self._overdue_at > time.monotonic() > self._paused_until:
                return
            self._members.append(busy)
            if len(self._members) > 1:
                self._wait_for_return(busy)
                return
        try:
            self._send_rounds()
        finally:
            with self._changed:
                self._members, self._sending, self._overdue_at = [], None, inf
                self._changed.notify_all()

    def _wait_for_return(self, busy: BusyConnection) -> None:
        """A message that hangs must not hold up the other connections, so their threads take them back."""
        while not self._changed.wait_for(lambda: busy not in self._members, PATIENCE):
            if time.monotonic() > self._overdue_at and busy is not self._sending:
                self._members.remove(busy)

    def _send_rounds(self) -> None:
        behind = 0.0
        while True:
            for busy in self._record_all():
                with self._changed:
                    # It may have been taken back since the commit, and even have been used and handed over again.
                    if busy not in self._members or busy.unrecorded.ended:
                        continue
                    self._sending, self._overdue_at = busy, time.monotonic() + PATIENCE
                if not self._send_next(busy):
                    return
                if (behind := max(behind + busy.seconds - QUICK, 0)) > PATIENCE:
                    self._paused_until = time.monotonic() + _PAUSE
                    return

    def _record_all(self) -> list[BusyConnection]:
        with self._changed:
            members, self._overdue_at = [*self._members], inf  # none is taken back during the commit
        together = AttemptReport()
        for busy in members:
            together.ended += busy.unrecorded.ended
        self._record(together)
        for busy in members:
            busy.unrecorded = AttemptReport()
        return members
