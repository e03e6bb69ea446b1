"""A small process that makes long runs of system calls for us.

A thread can't do that beside others that are busy: after each call it must wait for Python's lock again.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

T = TypeVar("T")
_WORTH_A_TRIP = 100
_MOST = 2
_lock = threading.Lock()
_free: list[Any] = []
_hired = 0


class ClerkGoneError(OSError):
    """How far it got isn't known."""


def run(function: Callable[[Sequence[Any]], T], items: Sequence[Any]) -> T:
    """`function(items)`, in a clerk if there are many and one is free, and otherwise here."""
    pipe = _engage(len(items))
    if pipe is None:
        return function(items)
    try:
        pipe.send((function, items))
        result: T = pipe.recv()
    except (OSError, EOFError) as error:
        _dismiss(pipe)
        raise ClerkGoneError("A process that was moving files ended unexpectedly") from error
    with _lock:
        _free.append(pipe)
    return result


def expect(count: int) -> None:
    """Has clerks start up, if so many items will need them. Nobody waits for that."""
    global _hired
    if count >= _WORTH_A_TRIP and not multiprocessing.current_process().daemon:
        with _lock:
            for _ in range(_hired, min(_MOST, os.cpu_count() or 1)):
                _hired += 1
                threading.Thread(target=_hire, daemon=True).start()


def _engage(count: int) -> Any:
    expect(count)
    with _lock:
        return _free.pop() if _free and count >= _WORTH_A_TRIP else None


def _hire() -> None:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    try:
        context.Process(target=_serve, args=(theirs,), daemon=True).start()
        theirs.close()
        ours.recv()
    except (OSError, EOFError):
        return  # its place stays taken, so that this isn't tried for each batch
    with _lock:
        _free.append(ours)


def _dismiss(pipe: Any) -> None:
    global _hired
    pipe.close()
    with _lock:
        _hired -= 1


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    try:
        pipe.send(None)
        while True:
            function, items = pipe.recv()
            pipe.send(function(items))
    except (OSError, EOFError):
        pass


def _leave_with_parent() -> None:
    """At once, even in the middle of a run: the next engine must find things as they were left."""
    parent = multiprocessing.parent_process()
    assert parent
    wait([parent.sentinel])
    os._exit(0)
