"""The process in which files are read for the viewer, so that a reader that hangs or crashes spares the window."""

import gc
import multiprocessing
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from dispatcher_gui.model.job_objects import end_children_with_this_process

if TYPE_CHECKING:
    from pebble import ProcessPool

R = TypeVar("R")
_TIMEOUT = 30


class ViewerProcess:
    """It is kept for a while after each file, since starting it takes several times as long as drawing a page.

    A call that finds it busy starts another, and so never waits for a slow file.
    """

    def __init__(self, idle_seconds: float = 60) -> None:
        self._idle_seconds, self._lock = idle_seconds, threading.Lock()
        self._idle: tuple[ProcessPool, threading.Timer] | None = None

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        """Waits for the result. Raises Pebble's errors if the process takes too long, or dies."""
        pool = self._take()
        try:
            result: R = pool.schedule(_call, [function, *arguments], timeout=_TIMEOUT).result()
        except BaseException:
            _stop(pool)
            raise
        self._keep(pool)
        return result

    def _take(self) -> "ProcessPool":
        from pebble import ProcessPool

        with self._lock:
            idle, self._idle = self._idle, None
        if idle:
            pool, timer = idle
            timer.cancel()
            if pool.active:
                return pool
            _stop(pool)
        spawn: Any = multiprocessing.get_context("spawn")
        return ProcessPool(1, initializer=end_children_with_this_process, context=spawn)

    def _keep(self, pool: "ProcessPool") -> None:
        timer = threading.Timer(self._idle_seconds, self._stop_if_idle, [pool])
        timer.daemon = True
        with self._lock:
            other, self._idle = self._idle, (pool, timer)
            timer.start()
        if other:
            other[1].cancel()
            _stop(other[0])

    def _stop_if_idle(self, pool: "ProcessPool") -> None:
        with self._lock:
            if not (self._idle and self._idle[0] is pool):
                return
            self._idle = None
        _stop(pool)


def _stop(pool: "ProcessPool") -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()


def _call(function: Callable[..., R], *arguments: Any) -> R:
    try:
        return function(*arguments)
    finally:
        gc.collect()  # Windows can't delete a file that a library still has open
