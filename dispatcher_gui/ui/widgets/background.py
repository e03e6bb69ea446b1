"""The one way to do slow work: on a plain thread, with its result handed back by a timer."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import count
from queue import SimpleQueue
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QTimer
from shiboken6 import isValid

from dispatcher_gui.model.errors import DispatcherError, explain

log = logging.getLogger(__name__)
T = TypeVar("T")
_THREAD_NAME = "window job"


@dataclass
class _BackgroundTask:
    """A function to run off the GUI thread, with the callbacks for its result and its error."""

    owner: QObject
    work: Callable[[], Any]
    done: Callable[[Any], object] | None
    failed: Callable[[str], object] | None
    topic: str | None
    wanted: bool = True


class _TaskRunner:
    """The set of running tasks.

    Each has its own thread, so one that waits on a dead share blocks no other.
    """

    def __init__(self) -> None:
        self.jobs: dict[int, _BackgroundTask] = {}
        """Only the GUI thread adds or removes one, so a widget's last reference never dies on another."""
        self._numbers = count()
        self._results: SimpleQueue[tuple[int, Any, Exception | None]] = SimpleQueue()
        self._timer = QTimer()
        self._timer.setInterval(10)
        self._timer.timeout.connect(self._drain)

    def start(self, job: _BackgroundTask) -> None:
        self.jobs[number := next(self._numbers)] = job
        threading.Thread(target=self._work, args=(number,), name=_THREAD_NAME, daemon=True).start()
        if not self._timer.isActive():
            self._timer.start()

    def _work(self, number: int) -> None:
        try:
            self._results.put((number, self.jobs[number].work(), None))
        except Exception as error:
            self._results.put((number, None, error))

    def _drain(self) -> None:
        while not self._results.empty():
            number, result, error = self._results.get()
            job = self.jobs.pop(number)
            if job.wanted and isValid(job.owner):
                _finish(job, result, error)
        if not self.jobs:
            self._timer.stop()


def _finish(job: _BackgroundTask, result: Any, error: Exception | None) -> None:
    from dispatcher_gui.system.secrets import redact

    if error is None:
        if job.done:
            job.done(result)
    elif job.failed:
        if not isinstance(error, DispatcherError | OSError):
            log.error("%s", explain(error), exc_info=error)
        job.failed(redact(explain(error)))
    else:
        raise error


@cache
def _runner() -> _TaskRunner:
    return _TaskRunner()


def run(
    owner: QObject,
    work: Callable[[], T],
    done: Callable[[T], object] | None = None,
    failed: Callable[[str], object] | None = None,
    topic: str | None = None,
) -> None:
    """`work` must touch no widget.

    Neither callback is made once `owner` is gone or a newer task has `topic`.
    """
    if topic:
        ignore_results(owner, topic)
    _runner().start(_BackgroundTask(owner, work, done, failed, topic))


def _tasks_of(owner: QObject, topic: str) -> list[_BackgroundTask]:
    return [
        job for job in _runner().jobs.values() if job.owner is owner and job.topic == topic and job.wanted
    ]


def ignore_results(owner: QObject, topic: str) -> None:
    for job in _tasks_of(owner, topic):
        job.wanted = False


def is_busy(owner: QObject, topic: str) -> bool:
    return bool(_tasks_of(owner, topic))


def wait_for_tasks(seconds: float) -> None:
    """Blocks until no task is running, or for `seconds` at most. It makes no callbacks."""
    deadline = time.monotonic() + seconds
    for thread in threading.enumerate():
        if thread.name == _THREAD_NAME:
            thread.join(max(0, deadline - time.monotonic()))


class _Debouncer(QTimer):
    """A timer whose slot is a method, so that Qt disconnects it when the timer's owner is deleted."""

    def restart(self, *_: object) -> None:
        self.start()


def debounced(owner: QObject, milliseconds: int, call: Callable[[], object]) -> Callable[..., None]:
    """Returns a slot that makes `call` once it has not been triggered for `milliseconds`."""
    timer = _Debouncer(owner, singleShot=True, interval=milliseconds)
    timer.timeout.connect(call)
    return timer.restart
