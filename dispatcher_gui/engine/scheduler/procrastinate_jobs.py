"""How one instance fetches Procrastinate's jobs, defers them, and clears away those of dead instances."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from procrastinate import BaseConnector
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException, UniqueViolation
from procrastinate.jobs import Job, JobDeferrer, Status
from procrastinate.manager import JobManager

TASK_PREFIX = "dispatcher."
PRESENCE = TASK_PREFIX + "instance"
"""Each instance runs a job of this task for as long as it lives. It ties the instance to its worker's heartbeat."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
"""Procrastinate announces a new job, but not a freed lock. So fetching is tried again, ever less often."""


class InstanceJobs(JobManager):
    """The job manager of one instance's worker.

    A plain worker has fixed queues, sleeps when one of its jobs frees a lock, and misses a job that is announced
    during a fetch. So here the fetch does the waiting, and asks each time which queues the instance takes.
    """

    def __init__(
        self, connector: BaseConnector, queues: Callable[[], list[str]], on_failure: Callable[[], None]
    ) -> None:
        super().__init__(connector)
        self._queues, self._on_failure = queues, on_failure
        self.running: dict[int | None, str] = {}
        """The queue of each job that has been fetched and not finished."""
        self._awaited: list[None] = []
        self._may_have_work = asyncio.Event()
        self._pause = _FIRST_PAUSE

    def wake(self) -> None:
        self._pause = _FIRST_PAUSE
        self._may_have_work.set()

    @contextmanager
    def awaiting(self) -> Iterator[None]:
        """For any thread that waits for a job's lock. Fetching is tried often meanwhile."""
        self._awaited.append(None)
        try:
            yield
        finally:
            self._awaited.pop()

    async def listen_for_jobs(self, *, on_notification: Any, queues: Iterable[str] | None = None) -> None:
        async def wake(**_: object) -> None:
            self.wake()

        await super().listen_for_jobs(on_notification=wake)

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_PAUSE if self._awaited else self._pause):
                await self._may_have_work.wait()
        self._may_have_work.clear()
        self._pause = min(self._pause * 3, _LONGEST_PAUSE)
        try:
            job = await super().fetch_job(self._queues(), worker_id)
        except UniqueViolation:  # another instance took the same lock at the same moment
            return None
        if job:
            self.running[job.id] = job.queue
            self.wake()
        return job

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        try:
            await super().finish_job(job, status, delete_job)
        except (
            ConnectorException
        ):  # the job would keep its lock for as long as this instance is in the ledger
            self._on_failure()
        del self.running[job.id]
        self.wake()

    async def defer_unless_waiting(self, deferrer: JobDeferrer) -> None:
        """Looking first keeps the server's log free of an error for each job that is waiting already."""
        if not await self.list_jobs_async(status="todo", queueing_lock=deferrer.job.queueing_lock):
            # Procrastinate's reading of that error fails an assertion if the server doesn't speak English.
            with suppress(AlreadyEnqueued, AssertionError):
                await deferrer.defer_async()

    async def stalled_instances(self, lease: float) -> set[int]:
        jobs = await self.get_stalled_jobs(task_name=PRESENCE, seconds_since_heartbeat=lease)
        return {_instance_of(job) for job in jobs}

    async def sweep(self, removed: Collection[int] = ()) -> None:
        """Deletes the jobs of instances that have been removed from the ledger, which frees their locks.

        They are not retried, since that would collide with a waiting job of the same `queueing_lock`. The instances
        submit again whatever the ledger shows to have work.
        """
        jobs = [job for job in await self.list_jobs_async() if job.task_name.startswith(TASK_PREFIX)]
        workers = {_instance_of(job): job.worker_id for job in jobs if job.task_name == PRESENCE}
        gone = {worker for instance in removed if (worker := workers.get(instance))}
        for worker in gone:
            await self.unregister_worker(worker)  # so that it can fetch nothing more, should it wake
        for job in jobs:
            instance = _instance_of(job)
            if job.status == Status.DOING.value:
                is_abandoned = job.worker_id is None or job.worker_id in gone
            else:  # a job for one instance would keep later ones with its lock waiting for ever
                is_abandoned = instance in removed or (bool(instance) and instance not in workers)
            if is_abandoned:
                with suppress(ConnectorException):  # another instance was first, or the next sweep does it
                    await super().finish_job(job, Status.ABORTED, delete_job=True)


def _instance_of(job: Job) -> int:
    """0 for a job that any instance may take."""
    instance = job.task_kwargs.get("instance")
    return instance if isinstance(instance, int) else 0
