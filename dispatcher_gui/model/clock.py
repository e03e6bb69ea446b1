"""The computer's clock may be set at any moment. What has grown old goes by the time that really passed."""

import sys
import threading
import time
from collections.abc import Iterable

_A_JUMP = 10
Jump = tuple[float, float]
"""What the clock showed just after it was set, and by how many seconds it was put forward."""


class Clock:
    """It sees the jumps that happen while it exists, and is told of earlier ones."""

    def __init__(self, earlier: Iterable[Jump] = ()) -> None:
        self._jumps, self._lead, self._lock = [*earlier], _lead(), threading.Lock()
        while self._jumps and self._jumps[-1][0] > time.time():  # undone while nobody was looking
            self._jumps.pop()

    def jumps(self) -> list[Jump]:
        """Oldest first."""
        with self._lock:
            before, self._lead = self._lead, _lead()
            if abs(self._lead - before) > _A_JUMP:
                self._jumps.append((time.time(), self._lead - before))
            return [*self._jumps]

    def ago(self, seconds: float) -> float:
        """Whatever was stamped before this time is truly so old."""
        earliest = then = time.time() - seconds
        for shown, forward in reversed(self.jumps()):
            if then >= shown:
                break
            then -= forward
            earliest = min(earliest, then)
        return earliest


def _lead() -> float:
    """Of the clock over one that can't be set. On Linux, the usual one of those stands still during sleep."""
    if sys.platform == "linux":
        return time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.time() - time.monotonic()
