"""Keeps several requests under way, so that a backlog doesn't wait for a round trip with each item."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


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
