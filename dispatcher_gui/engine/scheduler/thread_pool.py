"""The engine's thread pool. A task is any callable, and asking for it again never runs it twice at once."""

import heapq
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from itertools import count

from dispatcher_gui.ledger.errors import EvictedError
from dispatcher_gui.model.errors import DispatcherError, explain

log = logging.getLogger(__name__)
Function = Callable[[], object]
RETRY_SECONDS = 5
_SLOW_SECONDS = 2


def log_error(error: Exception, profile: str | None = None) -> None:
    """Logs what a task raised, except an eviction, which the engine logs once."""
    if not isinstance(error, EvictedError):
        unexpected = not isinstance(error, DispatcherError | OSError)
        log.error("%s", explain(error), exc_info=unexpected, extra={"profile": profile})


class ThreadPool:
    """A thread pool with timers. It runs `size` tasks at once, not counting slow ones, which must not block others."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._changed = threading.Condition(threading.Lock())
        self._ready: deque[Function] = deque()
        self._requested: set[Function] = set()
        self._running: dict[Function, float] = {}
        """When each running task began."""
        self._slow: set[Function] = set()
        self._timers: list[tuple[float, int, Function]] = []
        self._due: dict[Function, float] = {}
        self._order = count()
        self._threads: list[threading.Thread] = []
        self._idle = 0
        self._stopping = False

    def run(self, task: Function, after: float = 0) -> None:
        """Starts `task` within `after` seconds. If it is running at that time, it runs once more afterwards."""
        with self._changed:
            if after <= 0:
                self._enqueue(task)
            elif (when := time.monotonic() + after) < self._due.get(task, float("inf")):
                self._due[task] = when
                heapq.heappush(self._timers, (when, next(self._order), task))
                if self._timers[0][0] == when:
                    self._wake_or_add_thread()

    def replace_slow_threads(self) -> None:
        """Adds threads in place of those that a slow task holds. To be called often, from outside the pool."""
        with self._changed:
            now = time.monotonic()
            slow = {task for task, began in self._running.items() if now > began + _SLOW_SECONDS} - self._slow
            self._slow |= slow
            for _ in slow:
                self._wake_or_add_thread()

    @property
    def _max_threads(self) -> int:
        return self.size + len(self._slow)

    def is_running(self, task: Function) -> bool:
        with self._changed:
            return task in self._running

    def _enqueue(self, task: Function) -> None:
        if task not in self._requested:
            self._requested.add(task)
            if task not in self._running:
                self._ready.append(task)
                self._wake_or_add_thread()

    def _wake_or_add_thread(self) -> None:
        self._changed.notify()
        # One thread more than there is work for, so that one is free to watch the timers.
        if self._idle <= len(self._ready) and len(self._threads) < self._max_threads and not self._stopping:
            self._idle += 1
            self._threads.append(threading.Thread(target=self._work, name="pool", daemon=True))
            self._threads[-1].start()

    def _work(self) -> None:
        while task := self._next_task():
            try:
                task()
            except Exception as error:
                log_error(error)
                self.run(task, RETRY_SECONDS)
            with self._changed:
                del self._running[task]
                self._slow.discard(task)
                self._idle += 1
                if task in self._requested:
                    self._ready.append(task)

    def _next_task(self) -> Function | None:
        with self._changed:
            while not self._stopping:
                if len(self._threads) > self._max_threads:
                    self._threads.remove(threading.current_thread())
                    self._idle -= 1
                    self._changed.notify()  # another thread must take the task that this one was woken for
                    break
                now = time.monotonic()
                while self._timers and self._timers[0][0] <= now:
                    when, _, task = heapq.heappop(self._timers)
                    if self._due.get(task) == when:
                        del self._due[task]
                        self._enqueue(task)
                if self._ready:
                    task = self._ready.popleft()
                    self._requested.discard(task)
                    self._running[task] = now
                    self._idle -= 1
                    return task
                self._changed.wait(min(self._timers[0][0] - now, 1) if self._timers else 1)
            return None

    def stop(self) -> None:
        """Starts nothing more, and waits for what is running."""
        with self._changed:
            self._stopping = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()
