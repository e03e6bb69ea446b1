"""The scheduler for a SQLite ledger."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from math import inf

from dispatcher_gui.engine.scheduler.contract import Scheduler, Task, TaskKind


class EmbeddedScheduler(Scheduler):
    """Runs every task in the thread pool. There is no other instance to share them with, or to keep out."""

    task_seconds = inf

    def register(self, task: Task) -> Task:
        return task

    def submit(self, task: Task, after: float = 0) -> None:
        if task.wait and after <= 0:  # it has threads of its own, and so needn't wait for one of the pool's
            task.run()
        else:
            self.pool.run(task.run, after)

    def is_running(self, task: Task) -> bool:
        return self.pool.is_running(task.run)

    def exclusive(self, kind: TaskKind, subject: str) -> AbstractContextManager[object]:
        return nullcontext()

    def refresh(self) -> None:
        pass

    def stalled_instances(self) -> Collection[int]:
        return ()

    def release(self, instances: Collection[int]) -> None:
        pass

    def stop(self) -> None:
        self.pool.stop()

    def close(self) -> None:
        pass
