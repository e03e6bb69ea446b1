"""Keeps all of this process's requests to one mailbox, or one SharePoint server, within Graph's limits."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dispatcher_gui.model.errors import ThrottledError

AT_ONCE = 4
"""Outlook's limit for one application and one mailbox."""
_LONGEST_PAUSE = 3600
_TOO_MANY = "Microsoft 365 allows 10,000 requests to a mailbox in ten minutes, so the rest wait."
_TOO_MUCH = "Microsoft 365 takes 150 MB for a mailbox in five minutes, so the rest waits."


class Allowance:
    """So much of something in any period of so many seconds."""

    def __init__(self, most: int, seconds: float, reason: str) -> None:
        self._most, self._seconds, self._reason = most, seconds, reason
        self._lock, self._used = threading.Lock(), 0
        self._uses: deque[tuple[float, int]] = deque()
        """When each use stops counting, and its amount."""

    def use(self, amount: int) -> tuple[float, int]:
        """Raises `ThrottledError` if it doesn't fit yet. More than the whole allowance fits once nothing is used."""
        with self._lock:
            now = time.monotonic()
            while self._uses and self._uses[0][0] <= now:
                self._used -= self._uses.popleft()[1]
            excess = min(self._used + amount - self._most, self._used)
            if excess > 0:
                for ends, used in self._uses:
                    if (excess := excess - used) <= 0:
                        raise ThrottledError(self._reason, ends - now)
            self._uses.append(use := (now + self._seconds, amount))
            self._used += amount
            return use

    @contextmanager
    def reserved(self, amount: int) -> Iterator[None]:
        """Uses the amount, and gives it back if the block fails, so that an outage doesn't use everything up."""
        use = self.use(amount)
        try:
            yield
        except Exception:
            with self._lock, suppress(ValueError):
                self._uses.remove(use)
                self._used -= amount
            raise


class RequestLimits:
    """The requests that are under way to one place, and the pause that it has asked for."""

    def __init__(self, is_mailbox: bool) -> None:
        self._requests = Allowance(10_000, 600, _TOO_MANY) if is_mailbox else None
        self.uploads = Allowance(150_000_000, 300, _TOO_MUCH)
        """The bytes that a mailbox takes."""
        self._slots = threading.Semaphore(AT_ONCE)
        self._paused_until, self._reason = 0.0, ""

    def pause(self, seconds: float, reason: str) -> None:
        until = time.monotonic() + min(seconds, _LONGEST_PAUSE)
        self._paused_until, self._reason = max(self._paused_until, until), reason

    @contextmanager
    def turn(self, deadline: float) -> Iterator[None]:
        """Waits for a free slot and for the pause's end. Raises `ThrottledError` if that is after `deadline`.

        Graph counts the requests that it turns away, so none is made during a pause.
        """
        with self._slots:
            while (wait := self._seconds_to_wait()) > 0:
                if self._paused_until > deadline:
                    raise ThrottledError(self._reason, wait)
                time.sleep(wait)
            yield

    def _seconds_to_wait(self) -> float:
        """If there are none, the request is counted."""
        if self._requests and self._paused_until <= time.monotonic():
            try:
                self._requests.use(1)
            except ThrottledError as error:
                self.pause(error.after or 0, str(error))
        return self._paused_until - time.monotonic()


_limits: dict[tuple[str, str], RequestLimits] = {}


def limits_of(graph_url: str, place: str) -> RequestLimits:
    """`place` is a mailbox's address, or a SharePoint server's name."""
    return _limits.setdefault((graph_url, place.lower()), RequestLimits(is_mailbox="@" in place))
