"""Ctrl-C and SIGTERM ask for a clean stop."""

import os
import queue
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dispatcher_gui.cli.output import FAILED
from dispatcher_gui.model.errors import DispatcherError

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, name)]


def _on_stop(act: Callable[[], None]) -> None:
    """Acts once. A later Ctrl-C ends the process there and then, which loses nothing, as no crash does."""
    first: list[float] = []

    def handle(number: int, _: object) -> None:
        if not first:
            first.append(time.monotonic())
            act()
        elif number == signal.SIGINT and time.monotonic() > first[0] + 1:  # wrappers pass one signal on twice
            os._exit(FAILED)

    for number in _SIGNALS:
        signal.signal(number, handle)


def listen_for_stop() -> Callable[[], None]:
    """Gives the function that returns once a stop has been asked for."""
    asked: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike an Event, it is safe in a signal handler
    _on_stop(lambda: asked.put(None))

    def wait() -> None:
        while True:
            with suppress(queue.Empty):
                return asked.get(timeout=0.5)  # Windows runs no handler during an endless wait

    return wait


@contextmanager
def interruptible(consequence: str) -> Iterator[None]:
    def interrupt() -> None:
        raise KeyboardInterrupt

    _on_stop(interrupt)
    try:
        yield
    except KeyboardInterrupt:
        raise DispatcherError(f"Stopped before the end. {consequence}") from None
