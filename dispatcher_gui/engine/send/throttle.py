"""How fast one destination is sent to: at its `rate`, and slower while it pushes back (says that it is busy)."""

import threading
import time
from collections.abc import Callable, Iterable

_FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30
"""Seconds. A destination that needs a longer pause than this has an outage."""
_LONGEST_REQUESTED_PAUSE = 3600
"""Seconds. If a destination asks for a longer pause, one message tries it again after this long."""
_SUCCESSES_PER_CONNECTION = 50
_FORGOTTEN_AFTER = 600


class Throttle:
    """One destination's speed limit. Each push-back pauses it and lowers its connections, and successes raise them."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._next_turn = self._paused_until = self._pushed_back_at = 0.0
        self._pause = 0.0
        self._max_connections: int | None = None
        self._successes = 0
        self._refused: dict[int, tuple[float, float]] = {}
        """For each delivery that is being refused: when that began, and its last wait."""

    @property
    def max_connections(self) -> int | None:
        """How many messages may be under way at once. None unless the destination has pushed back lately."""
        return self._max_connections if self._clock() < self._pushed_back_at + _FORGOTTEN_AFTER else None

    @property
    def pause_left(self) -> float:
        return max(self._paused_until - self._clock(), 0)

    @property
    def is_refusing_all(self) -> bool:
        """Whether the destination has accepted nothing despite ever longer pauses, or has asked for a long one."""
        return self._pause >= LONGEST_PAUSE or self.pause_left > LONGEST_PAUSE

    @property
    def wait(self) -> float:
        """Seconds until the next message may start."""
        return max(self._next_turn - self._clock(), self.pause_left)

    def take_turn(self, interval: float) -> bool:
        """Whether a message may start now. If so, the next may start in `interval` seconds."""
        with self._lock:
            if self.wait > 0:
                return False
            self._next_turn = self._clock() + interval
            return True

    def pushed_back(self, after: float | None, others: int) -> None:
        """`after` is the wait that the destination asked for. `others` counts the other messages under way."""
        with self._lock:
            now = self._clock()
            if now >= self._paused_until:  # messages that were refused together count once
                self._pause = min(max(self._pause * 2, _FIRST_PAUSE), LONGEST_PAUSE)
                self._paused_until = now + self._pause
            self._paused_until = max(self._paused_until, now + min(after or 0, _LONGEST_REQUESTED_PAUSE))
            self._max_connections = max(min(others, self.max_connections or others), 1)
            self._pushed_back_at, self._successes = now, 0

    def delay(self, delivery: int) -> tuple[float, float]:
        """How long a refused delivery is to wait, and for how long it has been refused.

        Its wait outgrows the destination's pause, so that a delivery which is always refused lets others pass.
        """
        with self._lock:
            now = self._clock()
            since, wait = self._refused.get(delivery, (now, 0))
            wait = min(max(wait * 2, _FIRST_PAUSE), LONGEST_PAUSE * 4)
            self._refused[delivery] = since, wait
            return max(wait, self.pause_left), now - since

    def answered(self, deliveries: Iterable[int]) -> None:
        """Notes that these deliveries got an answer other than a push-back."""
        with self._lock:
            for delivery in deliveries if self._refused else ():
                self._refused.pop(delivery, None)
            self._pause = 0
            self._successes += 1
            if self._max_connections and self._successes % _SUCCESSES_PER_CONNECTION == 0:
                self._max_connections += 1
