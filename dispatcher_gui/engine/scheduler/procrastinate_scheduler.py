"""The scheduler for a PostgreSQL ledger: Procrastinate hands each task to one of the instances that may take it.

Each task has a queue of its own, and its `queueing_lock` keeps at most one job waiting there. An exclusive task
also has a `lock`. A job carries no data, since the task finds its batch in the ledger.
"""

import asyncio
import hashlib
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from itertools import count
from math import inf

from procrastinate import JobContext

from dispatcher_gui.engine.scheduler import procrastinate_schema
from dispatcher_gui.engine.scheduler.contract import Scheduler, Task, TaskKind
from dispatcher_gui.engine.scheduler.procrastinate_jobs import TASK_PREFIX
from dispatcher_gui.engine.scheduler.procrastinate_worker import InstanceWorker
from dispatcher_gui.engine.scheduler.thread_pool import RETRY_SECONDS, log_error
from dispatcher_gui.ledger.database import Database


class ProcrastinateScheduler(Scheduler):
    """Turns tasks into Procrastinate's jobs, and runs the jobs that this instance is given."""

    task_seconds = 2

    def __init__(self, size: int, db: Database, instance: int, lease: float) -> None:
        super().__init__(size)
        self._instance, self._lease = instance, lease
        self._tasks: dict[str, Task] = {}
        """By their queues."""
        self._timers: dict[str, Callable[[], None]] = {}
        self._to_defer: set[str] = set()
        self._blocks: dict[int, tuple[threading.Event, Future[None]]] = {}
        """For each `exclusive` block: that it may begin, and that it has ended."""
        self._block_numbers = count()
        self._changed = threading.Condition()
        self._running: set[Task] = set()
        self._stopped_at = inf
        procrastinate_schema.install(db)
        self._worker = InstanceWorker(db, instance, lease, self._queues)
        self._job_types = {
            kind: self._worker.app.task(name=TASK_PREFIX + kind, pass_context=True)(self._run_job)
            for kind in TaskKind
        }
        self._worker.start()

    def register(self, task: Task) -> Task:
        self._tasks[_queue(task.kind, task.subject)] = task
        self.refresh()
        return task

    def submit(self, task: Task, after: float = 0) -> None:
        queue = _queue(task.kind, task.subject)
        if after > 0:  # a job that was scheduled for later would hold back every other with its lock
            self.pool.run(self._timers.setdefault(queue, partial(self._submit_now, queue)), after)
        else:
            self._submit_now(queue)

    def _submit_now(self, queue: str) -> None:
        if queue not in self._to_defer:
            self._to_defer.add(queue)
            self._worker.begin(self._defer(queue))

    async def _defer(self, queue: str) -> None:
        self._to_defer.discard(queue)
        task = self._tasks[queue]
        deferrer = self._job_types[task.kind].configure(
            queue=queue,
            queueing_lock=queue,
            lock=queue if task.is_exclusive() else None,
            task_kwargs={"subject": _label(task.subject)},
        )
        await self._worker.jobs.defer_unless_waiting(deferrer)

    def _queues(self) -> list[str]:
        """Without those that this instance is busy with, so that their next jobs go to the others."""
        if self._stopped_at < inf:
            return []
        busy = {*self._worker.jobs.running.values()}
        return [queue for queue, task in [*self._tasks.items()] if queue not in busy and task.runs_here()]

    async def _run_job(
        self, context: JobContext, subject: str, instance: int | None = None, block: int | None = None
    ) -> None:
        if block is not None:
            may_begin, ended = self._blocks.pop(block)
            may_begin.set()
        else:
            ended = self._start(self._tasks[context.job.queue])
        await asyncio.wrap_future(ended)

    def _start(self, task: Task) -> Future[None]:
        ended = _uncancellable_future()

        def run() -> None:
            try:
                task.run()
                if task.wait:
                    task.wait()
                if not task.runs_here():  # it may have done nothing, so another instance must look
                    self.submit(task)
            except Exception as error:
                log_error(error)
                self.submit(task, RETRY_SECONDS)
            finally:
                ended.set_result(None)
                with self._changed:
                    self._running.discard(task)
                    self._changed.notify_all()

        with self._changed:
            if self._stopped_at < inf:
                self.submit(task)
                ended.set_result(None)
                return ended
            self._running.add(task)
        if task.wait:
            threading.Thread(target=run, name="task", daemon=True).start()
        else:
            self.pool.run(run)
        return ended

    def is_running(self, task: Task) -> bool:
        return task in self._running

    @contextmanager
    def exclusive(self, kind: TaskKind, subject: str) -> Iterator[None]:
        """The block's job is in this instance's own queue, and goes ahead of waiting jobs that have its lock."""
        worker, number = self._worker, next(self._block_numbers)
        may_begin, ended = self._blocks[number] = threading.Event(), _uncancellable_future()
        deferrer = self._job_types[kind].configure(
            queue=worker.own_queue, lock=_queue(kind, subject), priority=1
        )
        try:
            with worker.jobs.awaiting():
                worker.begin(
                    deferrer.defer_async(subject=_label(subject), instance=self._instance, block=number)
                )
                # An instance that is stopping doesn't evict one that has stalled with the lock.
                worker.wait_for(may_begin, give_up=lambda: time.monotonic() > self._stopped_at + self._lease)
            yield
        finally:
            ended.set_result(None)

    def refresh(self) -> None:
        self._worker.soon(self._worker.jobs.wake)

    def stalled_instances(self) -> Collection[int]:
        return self._worker.stalled

    def release(self, instances: Collection[int]) -> None:
        self._worker.call(self._worker.jobs.sweep(instances))
        self._worker.stalled = self._worker.stalled - {*instances}
        self.refresh()

    def stop(self) -> None:
        with self._changed:
            self._stopped_at = time.monotonic()
            self._changed.wait_for(lambda: not self._running)
        self.pool.stop()
        self._stopped_at = time.monotonic()

    def close(self) -> None:
        self._worker.close()


def _uncancellable_future() -> Future[None]:
    future: Future[None] = Future()
    future.set_running_or_notify_cancel()
    return future


def _queue(kind: TaskKind, subject: str) -> str:
    """A queue's name is part of a channel's, which PostgreSQL limits to 63 bytes."""
    return f"{kind} {hashlib.sha256(subject.encode(errors='replace')).hexdigest()[:24]}"


def _label(subject: str) -> str:
    """Only for people who look at the table of jobs."""
    return subject.encode(errors="replace").decode()
