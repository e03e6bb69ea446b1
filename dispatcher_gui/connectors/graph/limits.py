"""Keeps all of this process's requests to one mailbox, or one SharePoint server, within Graph's limits."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from dispatcher_gui.model.errors import ThrottledError

AT_ONCE = 4
"""Outlook's limit for one application and one mailbox."""
_LONGEST_PAUSE = 3600


class RequestLimits:
    """The requests that are under way to one place, and the pause that it has asked for."""

    def __init__(self) -> None:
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
            while (wait := self._paused_until - time.monotonic()) > 0:
                if self._paused_until > deadline:
                    raise ThrottledError(self._reason, wait)
                time.sleep(wait)
            yield


_limits: dict[tuple[str, str], RequestLimits] = {}


def limits_of(graph_url: str, place: str) -> RequestLimits:
    return _limits.setdefault((graph_url, place.lower()), RequestLimits())
