"""Starts and stops the engine, and starts it afresh after an eviction."""

import logging
import threading
from collections.abc import Collection
from concurrent.futures import Future

from dispatcher_gui.engine import heap
from dispatcher_gui.engine.lock import HomeLock
from dispatcher_gui.engine.run import EngineRun
from dispatcher_gui.engine.scheduler.thread_pool import log_error
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.ledger.errors import EvictedError
from dispatcher_gui.model.errors import explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.settings import Settings

log = logging.getLogger(__name__)
_TICK_SECONDS = 0.1


class Engine:
    """The engine of one home, which runs on background threads between `start` and `stop`.

    `only` limits it to the profiles with these keys. None means all that are switched on. Without `monitoring`,
    it polls a source only on request, and probes a destination that is down only once.
    """

    def __init__(
        self,
        home: Home,
        settings: Settings,
        only: Collection[str] | None = None,
        monitoring: bool = True,
        workers: WorkerPool | None = None,
    ) -> None:
        self._workers = workers or WorkerPool()
        self._packets_ended = threading.Event()
        self._home, self._settings, self._only, self._monitoring = home, settings, only, monitoring
        self._lock = None if settings.ledger else HomeLock(home)
        self._run: EngineRun | None = None
        self._woken, self._stopping = threading.Event(), threading.Event()
        self._started: Future[None] = Future()
        # A thread of its own, so that the engine answers even when the pool is all busy.
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def start(self) -> None:
        """Raises `BusyError` if another engine holds the home, and its ledger is SQLite."""
        if self._lock:
            self._lock.acquire()
        heap.share_one_heap()
        self._thread.start()
        try:
            self._started.result()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Waits for the deliveries that are being sent."""
        self._stopping.set()
        if run := self._run:
            run.engine.stopping.set()
        self._woken.set()
        self._thread.join()
        try:
            self._end_run()
        finally:
            if self._lock:
                self._lock.release()

    def __enter__(self) -> "Engine":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wake(self) -> None:
        """Makes the engine look for requests in the ledger at once."""
        self._woken.set()

    def wait_for_progress(self, seconds: float) -> None:
        """Returns early if a packet has ended since the last call."""
        if self._packets_ended.wait(seconds):
            self._packets_ended.clear()

    def next_polls(self) -> dict[str, float]:
        run = self._run
        runners = [*run.supervisor.runners.values()] if run else []
        polls = {runner.key: runner.poller.next_poll for runner in runners if runner.poller}
        return {key: due for key, due in polls.items() if due}

    def _begin_run(self) -> EngineRun:
        return EngineRun(
            self._home,
            self._settings,
            self._only,
            self._monitoring,
            self._workers,
            self._woken,
            self._packets_ended,
        )

    def _end_run(self) -> None:
        run, self._run = self._run, None
        if run:
            self._settings = run.engine.settings
            run.end()

    def _supervise(self) -> None:
        # The run is begun on this thread, where no Ctrl-C can leave it half made.
        try:
            self._run = self._begin_run()
        except BaseException as error:
            self._started.set_exception(error)
            return
        self._started.set_result(None)
        last_error = ""
        while True:
            woken = self._woken.wait(_TICK_SECONDS)
            if woken:  # Clearing after a time-out would lose a call that came just after it.
                self._woken.clear()
            if self._stopping.is_set():
                return
            try:
                self._tick(woken)
                last_error = ""
            except Exception as error:
                if explain(error) != last_error and not self._stopping.is_set():
                    log_error(error)
                last_error = explain(error)
                self._woken.set()
                self._stopping.wait(1)
            if woken:
                self._stopping.wait(0.01)

    def _tick(self, woken: bool) -> None:
        if self._run is None:
            self._run = self._begin_run()
            log.info("This Dispatcher is connected to the shared database again.")
        try:
            self._run.tick(woken)
        except EvictedError as error:
            log.warning("%s", error)
            self._end_run()
