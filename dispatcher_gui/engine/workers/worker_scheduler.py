"""Shares the worker processes fairly, so that one profile's slow conversions don't hold up another's."""

import multiprocessing
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future, wait
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, NamedTuple

from dispatcher_gui.engine.workers import worker
from dispatcher_gui.formats.pages import parallel_map
from dispatcher_gui.model.settings import Limits

if TYPE_CHECKING:
    from pebble import ProcessPool

_STUCK_AFTER = 2.0
"""When no job has started or ended for this long, an owner with nothing running gets a spare process."""
_MAX_SPARES = 16
_SPARE_IDLE_SECONDS = 30.0
_ASSIST_SECONDS = 0.015
"""While one process works and another is idle, this is the time between looks for work that they can share."""
_job_numbers = count(1)


class _PoolKey(NamedTuple):
    """What tells one process pool from another."""

    memory: int
    spare: int = 0
    """The number of a spare process, which is a pool by itself. 0 is the usual pool."""


@dataclass
class _WorkerJob:
    """One call in a worker process."""

    owner: str
    function: Callable[..., Any]
    arguments: Sequence[Any]
    limits: Limits
    future: "Future[Any]" = field(default_factory=Future)
    spare: int = 0
    name: str = field(default_factory=lambda: f"job{next(_job_numbers)}")
    assists: "_WorkerJob | None" = None
    """The job whose work it shares."""


class WorkerScheduler:
    """A fair queue: a free process goes to the owner with the fewest running jobs, and to equals in turn.

    A running job can't be paused, so when slow ones fill every process, spare processes serve the other owners.
    A process that nobody needs assists a job that has work to share.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock, self._changed = threading.Lock(), threading.Event()
        self._waiting: dict[str, deque[_WorkerJob]] = {}
        self._running: list[_WorkerJob] = []
        self._warm_ups: list[Future[Any]] = []
        self._pools: dict[_PoolKey, ProcessPool] = {}
        self._spares: dict[int, float] = {}
        """When each spare process was last seen at work."""
        self._last_progress = time.monotonic()
        self._may_be_restarting = False
        """Whether a process has ever failed, after which its pool starts another."""
        self._folder: TemporaryDirectory[str] | None = None
        self._thread: threading.Thread | None = None

    def warm_up(self, function: Callable[..., Any], arguments: Sequence[Any], limits: Limits) -> None:
        """Starts the usual processes, and gives each something quick to do."""
        with self._lock:
            pool = self._pool(_PoolKey(limits.conversion_memory))
            self._warm_ups = [pool.schedule(function, [*arguments]) for _ in range(self._size)]

    def submit(
        self, owner: str, function: Callable[..., Any], arguments: Sequence[Any], limits: Limits
    ) -> "Future[Any]":
        job = _WorkerJob(owner, function, arguments, limits)
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._monitor, name="workers", daemon=True)
                self._thread.start()
            self._waiting.setdefault(owner, deque()).append(job)
            self._start_jobs()
            if self._waiting or self._has_idle_process:
                self._changed.set()
        return job.future

    def wait_for(self, future: "Future[Any]") -> None:
        """Waits for a job, and then for its assistants, which have its files open until they notice its end."""
        wait([future])
        with self._lock:
            assistants = [job.future for job in self._running if job.assists and job.assists.future is future]
        wait(assistants)

    @property
    def _has_idle_process(self) -> bool:
        """While another is at work."""
        return 0 < len(self._running) < self._size

    def _monitor(self) -> None:
        while True:
            usual = _STUCK_AFTER / 8 if self._waiting or self._spares else None
            has_changed = self._changed.wait(_ASSIST_SECONDS if self._has_idle_process else usual)
            self._changed.clear()
            with self._lock:
                if self._thread is not threading.current_thread():
                    return
                self._start_jobs()
                self._end_idle_spares()
                if not has_changed:
                    self._start_assistants()

    def _start_assistants(self) -> None:
        for job in [job for job in self._running if not job.assists]:
            assistants = sum(other.assists is job for other in self._running)
            if self._has_idle_process and assistants < parallel_map.MOST_ASSISTANTS:
                for folder in self._shared_work(job)[:1]:
                    assistant = _WorkerJob(job.owner, parallel_map.assist, [folder], job.limits, assists=job)
                    if not job.future.done():
                        self._start(assistant, 0)

    def _shared_work(self, job: _WorkerJob) -> list[Path]:
        folder = self._folder
        return parallel_map.shared_work(folder.name, job.name) if folder else []

    def _start_jobs(self) -> None:
        self._running = [job for job in self._running if not job.future.done()]
        while self._waiting:
            load = Counter(job.owner for job in self._running)
            owner = min(self._waiting, key=load.__getitem__)
            if self._has_room_for(owner):
                spare = 0
            elif load[owner] or not (spare := self._find_spare()):
                return
            jobs = self._waiting.pop(owner)
            self._start(jobs.popleft(), spare)
            if jobs:
                self._waiting[owner] = jobs  # at the back of the line

    def _has_room_for(self, owner: str) -> bool:
        owners = [job.owner for job in self._running if not job.spare]
        # An owner that is alone keeps a second job ready for each process, so that none stands idle.
        is_alone = {*owners, *self._waiting} == {owner}
        return len(owners) < self._size * (2 if is_alone else 1)

    def _find_spare(self) -> int:
        """The number of a spare process, or 0 if the job must wait."""
        if idle := self._spares.keys() - {job.spare for job in self._running}:
            return min(idle)
        if time.monotonic() < self._last_progress + _STUCK_AFTER:
            return 0
        return min({*range(1, _MAX_SPARES + 1)} - self._spares.keys(), default=0)

    def _start(self, job: _WorkerJob, spare: int) -> None:
        job.spare, self._last_progress = spare, time.monotonic()
        if spare:
            self._spares[spare] = time.monotonic()
        try:
            pool = self._pool(_PoolKey(job.limits.conversion_memory, spare))
            arguments = [job.function, job.arguments, job.name, self._temporary_folder()]
            started = pool.schedule(worker.call, arguments, timeout=job.limits.conversion_time)
        except (OSError, RuntimeError) as error:
            job.future.set_exception(BrokenExecutor(str(error)))
        else:
            self._running.append(job)
            started.add_done_callback(partial(self._finished, job))

    def _finished(self, job: _WorkerJob, started: "Future[Any]") -> None:
        """Takes no lock, since it runs on a pool's thread, which the lock's holder may be waiting to end."""
        self._last_progress = time.monotonic()
        if error := started.exception():
            self._may_be_restarting = True
            for folder in self._shared_work(job):
                parallel_map.withdraw(folder)
            job.future.set_exception(error)
        else:
            job.future.set_result(started.result())
        self._changed.set()

    def _end_idle_spares(self) -> None:
        now = time.monotonic()
        self._spares |= {job.spare: now for job in self._running if job.spare}
        self._spares = {
            spare: used for spare, used in self._spares.items() if now < used + _SPARE_IDLE_SECONDS
        }
        for key in [key for key in self._pools if key.spare and key.spare not in self._spares]:
            _stop_pool(self._pools.pop(key))

    def _pool(self, key: _PoolKey) -> "ProcessPool":
        # Pebble gives up for good if a worker is killed while it has nothing to do.
        if key in self._pools and not self._pools[key].active:
            _stop_pool(self._pools.pop(key))
        if key not in self._pools:
            from pebble import ProcessPool

            # Forking a process that has threads copies their locks in whatever state they are.
            spawn: Any = multiprocessing.get_context("spawn")
            size, arguments = 1 if key.spare else self._size, [key.memory, self._temporary_folder()]
            self._pools[key] = ProcessPool(size, initializer=worker.start, initargs=arguments, context=spawn)
        return self._pools[key]

    def _temporary_folder(self) -> str:
        """The system clears away a temporary folder that has been unused for some days, as between two month ends."""
        if not (self._folder and Path(self._folder.name).is_dir()):
            self._folder = TemporaryDirectory(prefix="dispatcher-", ignore_cleanup_errors=True)
        return self._folder.name

    def close(self) -> None:
        """A pool takes a tenth of a second to notice that it is stopped, so an idle one isn't waited for.

        One that is still starting is, since its processes would print an error if this one ended first.
        """
        with self._lock:
            futures = *self._warm_ups, *(job.future for job in self._running)
            is_at_work = self._may_be_restarting or not all(future.done() for future in futures)
            self._thread, self._waiting, self._running, self._spares = None, {}, [], {}
            self._changed.set()
            while self._pools:
                stopping = threading.Thread(target=_stop_pool, args=[self._pools.popitem()[1]], daemon=True)
                stopping.start()
                stopping.join(None if is_at_work else 0)
            if folder := self._folder:
                self._folder = None
                folder.cleanup()


def _stop_pool(pool: "ProcessPool") -> None:
    pool.stop()  # type: ignore[no-untyped-call]
    pool.join()
