"""A process for work on a sample, which would otherwise hold Python's lock and pause the window."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent import futures
from typing import TYPE_CHECKING, Any, TypeVar

from dispatcher_gui.app.window.samples import trials
from dispatcher_gui.engine.workers.worker_pool import explain_failure
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.settings import Limits

if TYPE_CHECKING:
    from pebble import ProcessPool

R = TypeVar("R")
_GRACE = 1.0
"""Seconds for which a call that is not wanted any more may go on. Ending it costs the start of a new process."""


class SampleProcess:
    """One process that makes one call at a time. A new call takes the place of the one before with its topic."""

    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._pool: ProcessPool | None = None
        self._calls: dict[object, futures.Future[Any]] = {}
        self._progress: Any = (0, 0)
        self._is_closed = False

    @property
    def progress(self) -> tuple[int, int]:
        """How many parts the running step has done, and of how many. Both are 0 if it can't be told."""
        return self._progress[0], self._progress[1]

    def call(self, topic: object, limits: Limits, function: Callable[..., R], *arguments: Any) -> R:
        """Waits for the result, so it is for a background thread."""
        with self._lock:
            if self._is_closed:
                raise DispatcherError("The window is closing.")
            self._calls = {each: call for each, call in self._calls.items() if not call.done()}
            before = self._calls.get(topic)
            future = self._calls[topic] = self._started(limits).schedule(
                function, [*arguments], timeout=limits.conversion_time
            )
        if before and futures.wait([before], _GRACE).not_done:
            before.cancel()
        try:
            result: R = future.result()
        except futures.CancelledError:
            raise DispatcherError("It was cancelled.") from None
        except Exception as error:
            if isinstance(error, TimeoutError) or hasattr(error, "exitcode"):
                raise explain_failure("the sample", error, limits) from None
            raise
        return result

    def _started(self, limits: Limits) -> "ProcessPool":
        from pebble import ProcessPool

        if self._pool is None or not self._pool.active:
            spawn: Any = multiprocessing.get_context("spawn")
            self._progress = spawn.RawArray("q", 2)
            arguments = [limits.conversion_memory, self._folder, self._progress]
            self._pool = ProcessPool(1, initializer=trials.start, initargs=arguments, context=spawn)
        return self._pool

    def cancel(self) -> None:
        for call in [*self._calls.values()]:
            call.cancel()

    def end_if_idle(self) -> None:
        """Frees its memory. The next call starts another."""
        with self._lock:
            if self._pool and all(call.done() for call in self._calls.values()):
                self._pool.stop()  # type: ignore[no-untyped-call]
                self._pool.join()
                self._pool, self._calls = None, {}

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self.cancel()
        self.end_if_idle()
