"""What the stages know of a scheduler, whichever ledger is behind it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import StrEnum

from dispatcher_gui.engine.scheduler.thread_pool import Function, ThreadPool


class TaskKind(StrEnum):
    """What a task does."""

    POLL = "poll"
    PLAN = "plan"
    SEND = "send"
    APPEND = "append"
    CLOSE = "close"
    SETTLE = "settle"


@dataclass(frozen=True, eq=False)
class Task:
    """One stage of one profile or lane. It finds its work in the ledger, so running it too often does no harm."""

    kind: TaskKind
    subject: str
    """The profile's key, or the lane's id."""
    run: Function
    runs_here: Callable[[], bool]
    """Whether this instance may take it."""
    is_exclusive: Callable[[], bool] = lambda: True
    """Whether only one instance may run it at a time. No instance runs it twice at once."""
    wait: Callable[[], None] | None = None
    """If `run` only starts threads of the task's own: waits until they have no more to do."""


class Scheduler(ABC):
    """Runs tasks, which any instance may take, and plain functions, which stay in this process."""

    task_seconds: float
    """After this long a task takes no further batch, and submits itself again."""

    def __init__(self, size: int) -> None:
        self.pool = ThreadPool(size)

    def run(self, function: Function, after: float = 0) -> None:
        """Calls the function in this process within `after` seconds, and never twice at once."""
        self.pool.run(function, after)

    @abstractmethod
    def register(self, task: Task) -> Task:
        """Lets this instance take the task when another submits it."""

    @abstractmethod
    def submit(self, task: Task, after: float = 0) -> None:
        """Has the task started within `after` seconds. If it is running at that time, it runs once more."""

    @abstractmethod
    def is_running(self, task: Task) -> bool:
        """Whether it is running in this process."""

    @abstractmethod
    def exclusive(self, kind: TaskKind, subject: str) -> AbstractContextManager[object]:
        """Makes a task of the block, which runs here, once no instance is running one of this kind and subject."""

    @abstractmethod
    def refresh(self) -> None:
        """To be called when `runs_here` may have changed for any task."""

    @abstractmethod
    def stalled_instances(self) -> Collection[int]:
        """The instances whose last heartbeat is older than the lease."""

    @abstractmethod
    def release(self, instances: Collection[int]) -> None:
        """Frees the tasks and locks of instances that have been removed from the ledger."""

    @abstractmethod
    def stop(self) -> None:
        """Starts nothing more, and waits for what is running. `exclusive` still works."""

    @abstractmethod
    def close(self) -> None: ...
