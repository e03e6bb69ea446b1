"""Runs Procrastinate's worker for one instance, on a thread with an event loop of its own."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from procrastinate import App, PsycopgConnector
from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool

from dispatcher_gui.engine.scheduler.procrastinate_jobs import PRESENCE, InstanceJobs
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.errors import EvictedError

log = logging.getLogger(__name__)
T = TypeVar("T")
_NEVER = 1e9
"""Seconds. Procrastinate would delete stalled workers without removing their instances from the ledger first."""
_MAX_JOBS = 10_000
_LONGEST_CHECK_SECONDS = 3
_POOL_TIMEOUT = 10


class InstanceWorker:
    """One instance's Procrastinate worker. Any failure of it evicts the instance, which then joins afresh."""

    def __init__(self, db: Database, instance: int, lease: float, queues: Callable[[], list[str]]) -> None:
        """`queues` gives those that the instance takes at the moment, besides its own."""
        for name in (
            "procrastinate",
            "psycopg",
        ):  # they log every job, and each failure that the engine logs too
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._db, self._instance, self._lease = db, instance, lease
        self.own_queue = f"instance {instance}"
        self.stalled: set[int] = set()
        self.app = App(connector=PsycopgConnector())
        self.jobs = self.app.job_manager = InstanceJobs(
            self.app.connector,
            lambda: [self.own_queue, *(queues() if self._is_present.is_set() else ())],
            self._fail,
        )
        self._presence = self.app.task(name=PRESENCE, queue=self.own_queue)(self._be_present)
        self._is_present, self._leaving, self._ended = threading.Event(), asyncio.Event(), threading.Event()
        # psycopg can't use the kind of loop that Windows has by default.
        self._runner = asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)
        self._loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._run, name="procrastinate", daemon=True)

    def start(self) -> None:
        self._thread.start()
        try:
            self.wait_for(self._is_present)
        except BaseException:
            self.close()
            raise

    def wait_for(self, event: threading.Event, give_up: Callable[[], bool] = lambda: False) -> None:
        """Raises `EvictedError` if the instance is evicted meanwhile, or if it gives up, which evicts it."""
        while not event.wait(0.05):
            if self._ended.is_set() or give_up():
                self._db.fence.evict()
            self._db.fence.check()

    def soon(self, function: Callable[[], object]) -> None:
        """Calls the function on the event loop, unless that has ended."""
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function)

    def begin(self, coroutine: Coroutine[Any, Any, T]) -> "Future[T]":
        future: Future[T]
        try:
            future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        except RuntimeError:  # the loop has ended
            coroutine.close()
            future = Future()
            future.cancel()
        future.add_done_callback(lambda _: self._fail() if future.cancelled() or future.exception() else None)
        return future

    def call(self, coroutine: Coroutine[Any, Any, object]) -> None:
        done = threading.Event()
        self.begin(coroutine).add_done_callback(lambda _: done.set())
        self.wait_for(done)
        self._db.fence.check()

    def close(self) -> None:
        self.soon(self._leaving.set)
        self._thread.join()

    def _fail(self) -> None:
        if not self._leaving.is_set():
            self._db.fence.evict()

    def _run(self) -> None:
        try:
            with self._runner:
                self._runner.run(self._serve())
        except Exception as error:
            log.debug("Procrastinate's worker failed.", exc_info=error)
        finally:
            self._fail()
            self._ended.set()

    async def _serve(self) -> None:
        pool: AsyncConnectionPool[Any] = AsyncConnectionPool(
            kwargs=self._db.connection_options,
            configure=_configure,
            min_size=1,
            max_size=1,
            timeout=_POOL_TIMEOUT,
            open=False,
        )
        async with pool, self.app.open_async(pool):
            await self._presence.defer_async(instance=self._instance)
            parts = self._work(), self._watch_others(), self._leaving.wait()
            tasks = [asyncio.create_task(part) for part in parts]
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            self._fail()
            try:
                self._db.fence.check()
            except EvictedError:  # its jobs keep their locks until its claims have been recovered
                await pool.close(0)
            for task in tasks:
                task.cancel()
            self.jobs.wake()
            await asyncio.gather(*tasks, return_exceptions=True)
            done.pop().result()

    async def _work(self) -> None:
        self.jobs.wake()
        await self.app.run_worker_async(
            concurrency=_MAX_JOBS,
            delete_jobs="always",
            fetch_job_polling_interval=0,
            abort_job_polling_interval=_NEVER,
            update_heartbeat_interval=self._lease / 5,
            stalled_worker_timeout=_NEVER,
            shutdown_graceful_timeout=0,
            install_signal_handlers=False,
        )

    async def _be_present(self, instance: int) -> None:
        self._is_present.set()
        self.jobs.wake()
        await self._leaving.wait()

    async def _watch_others(self) -> None:
        while True:
            await asyncio.sleep(min(self._lease / 5, _LONGEST_CHECK_SECONDS))
            self.stalled = await self.jobs.stalled_instances(self._lease) - {self._instance}
            await self.jobs.sweep()


async def _configure(connection: AsyncConnection[Any]) -> None:
    """A paused instance must hold no transaction open. No job need survive a crash, since the ledger has the work."""
    await connection.set_autocommit(True)
    await connection.execute("SET synchronous_commit = off")
