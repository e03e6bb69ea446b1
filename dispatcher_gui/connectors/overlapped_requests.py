"""Keeps several requests under way, so that a backlog doesn't wait for a round trip with each item."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_QUICK = 0.0015
"""Seconds for a request. Below this, nearly all of the time is our own, and threads can't share that."""
_SPARE_REQUESTS = 8
"""So many requests' time may be lost to something other than the server, such as another thread."""


def overlapped(request: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[R]:
    """Like `map`, on threads. No more than `at_once` items are begun ahead of the reader, so a failure soon ends it."""
    if at_once == 1:
        yield from map(request, items)
        return
    with ThreadPoolExecutor(at_once, "request") as pool:
        begun: deque[Future[R]] = deque()
        for item in items:
            if len(begun) == at_once:
                yield begun.popleft().result()
            begun.append(pool.submit(request, item))
        while begun:
            yield begun.popleft().result()


class RequestGroups:
    """Groups of requests to one server, which overlap unless that server answers at once.

    Threads then only compete for Python's global lock, and an `http` source takes 1.5 times the processor time.
    """

    def __init__(self, pool: Executor, clock: Callable[[], float] = time.perf_counter) -> None:
        self._pool, self._clock = pool, clock
        self._was_quick = False

    def run(self, request: Callable[[T], R], items: Sequence[T]) -> list[R]:
        started, results = self._clock(), list[R]()

        def is_quick() -> bool:
            return self._clock() - started < (len(results) + _SPARE_REQUESTS) * _QUICK

        while self._was_quick and len(results) < len(items) and is_quick():
            results.append(request(items[len(results)]))
        results += self._pool.map(request, items[len(results) :])
        self._was_quick = is_quick()
        return results
