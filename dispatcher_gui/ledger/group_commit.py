"""Group commit: threads that want to write at the same time share one transaction, and so one sync of the disk."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection

_QUICK_COMMIT = 0.002
"""Don't delay a commit to batch writers if the last one took under this many seconds."""
_LONGEST_DELAY = 0.005


@dataclass(slots=True)
class PendingWrite:
    """One thread's request to write, and then its result."""

    work: Callable[[Connection, list[Any]], Any]
    items: Sequence[Any]
    synced: bool
    atomic: bool
    scope: str | None = None
    wake_up: threading.Lock = field(default_factory=threading.Lock)
    """Released when the write is done, or when its thread is to commit the next group."""
    done: bool = False
    result: Any = None
    error: BaseException | None = None


class GroupCommit:
    """The queue of writes. The first thread to arrive commits for every thread that is waiting by then."""

    def __init__(self, commit: Callable[[list[PendingWrite]], None]) -> None:
        self._commit = commit
        self._lock = threading.Lock()
        self._waiting: list[PendingWrite] = []
        self._is_committing = False
        self._expected_writers, self._wait_until = 0, 0.0

    def run(self, write: PendingWrite) -> None:
        """Returns once the write has its result or its error."""
        write.wake_up.acquire()
        with self._lock:
            self._waiting.append(write)
            must_wait, self._is_committing = self._is_committing, True
        try:
            if must_wait:
                write.wake_up.acquire()
        except BaseException:
            # After Ctrl-C this thread may still be chosen to commit, and the others rely on it.
            write.wake_up.acquire()
            raise
        finally:
            if not write.done:
                self._commit_waiting()

    def _commit_waiting(self) -> None:
        # Lanes that commit between messages would otherwise settle into two groups that alternate.
        while len(self._waiting) < self._expected_writers and time.monotonic() < self._wait_until:
            time.sleep(0.0002)
        with self._lock:
            group, self._waiting = self._waiting, []
        started = time.monotonic()
        try:
            self._commit(group)
        finally:
            now = time.monotonic()
            # Only lanes make writes that are not atomic, and each lane soon comes back with another.
            self._expected_writers = sum([not write.atomic for write in (*group, *self._waiting)])
            self._wait_until = now + min((now - started - _QUICK_COMMIT) / 2, _LONGEST_DELAY)
            for write in group:
                write.done = True
                write.wake_up.release()
            with self._lock:
                self._is_committing = bool(self._waiting)
                if self._waiting:
                    self._waiting[0].wake_up.release()
