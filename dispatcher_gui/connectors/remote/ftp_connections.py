"""FTP carries one file at a time, so a large batch is shared with a few more connections, which last as long as it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from dispatcher_gui.connectors.overlapped_requests import overlapped
from dispatcher_gui.connectors.remote.client import RemoteClient
from dispatcher_gui.model.errors import DispatcherError

C = TypeVar("C", bound=RemoteClient)
_CONNECTIONS = 4
_FILES_PER_LOGIN = 16
"""A login takes as long as several files do."""
_PAUSE_AFTER_FAILURE = 3600


@dataclass
class _ExtraLogins:
    """An account's logins beyond the first. Many servers allow none, and some refuse them as a wrong password.

    So they are made one at a time, and for an hour after a failure not at all. Otherwise they would block the account.
    """

    lock: threading.Lock = field(default_factory=threading.Lock)
    paused_until: float = 0

    @property
    def is_paused(self) -> bool:
        return time.monotonic() < self.paused_until

    def pause(self) -> None:
        self.paused_until = time.monotonic() + _PAUSE_AFTER_FAILURE

    def connect(self, client: RemoteClient) -> bool:
        with self.lock:
            if not self.is_paused:
                with suppress(OSError, EOFError, DispatcherError, *client.connection_errors):
                    client.connect()
                    return True
                self.pause()
        return False


_logins: dict[tuple[str, str], _ExtraLogins] = {}


def share_out(first: C, paths: Sequence[str], work: Callable[[C, str], None]) -> None:
    """Calls `work` for each path. `first` starts at once, and the other connections join in as they are made."""
    logins = _logins.setdefault((first.location.server, first.username), _ExtraLogins())
    waiting = deque(paths)

    def take() -> Iterator[str]:
        with suppress(IndexError):
            while True:
                yield waiting.popleft()

    def work_on(client: C) -> None:
        try:
            for path in take():
                work(client, path)
        except BaseException:
            waiting.clear()
            if count > 1:  # it may be a limit on transfers, which the next try must keep to
                logins.pause()
            raise

    def run(number: int) -> None:
        if number == 0:
            return work_on(first)
        with closing(type(first)(first.location, first.settings, first.context)) as extra:
            return work_on(extra) if waiting and logins.connect(extra) else None

    count = 1 if logins.is_paused else min(_CONNECTIONS, 1 + len(paths) // _FILES_PER_LOGIN)
    list(overlapped(run, range(count), count))
