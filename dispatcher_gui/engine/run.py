"""Builds an engine's parts, drives them, and closes them in the right order."""

import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress

from dispatcher_gui.engine.clock_watcher import ClockWatcher
from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.maintenance import Maintenance
from dispatcher_gui.engine.membership import Membership
from dispatcher_gui.engine.scheduler.contract import Scheduler
from dispatcher_gui.engine.scheduler.embedded import EmbeddedScheduler
from dispatcher_gui.engine.supervisor import Supervisor
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.ledger import memos, shared_spool
from dispatcher_gui.ledger.errors import EvictedError, LedgerError
from dispatcher_gui.ledger.maintenance import deadlines
from dispatcher_gui.ledger.maintenance.file_guard import LedgerFileGuard
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.clock import Clock
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.plugins import missing_extra
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system.context import Context

_CHECK_SECONDS = 0.75
"""The time between checks of the home's files, the other instances, and modules that are overdue."""
_SHARED_MODULE_CHECK_SECONDS = 2
_SHARED_REVIEW_SECONDS = 30
"""Instances tell each other of all work. This often, each looks for itself all the same."""


class EngineRun:
    """One run of an engine, from joining the ledger to leaving it or being evicted."""

    def __init__(
        self,
        home: Home,
        settings: Settings,
        only: Collection[str] | None,
        monitoring: bool,
        workers: WorkerPool,
        woken: threading.Event,
        packets_ended: threading.Event,
    ) -> None:
        with ExitStack() as cleanup:
            ledger = Ledger.open(home, settings)
            cleanup.callback(ledger.close)
            shared_spool.require(ledger)
            membership = Membership(ledger, settings.lease)
            cleanup.callback(membership.leave)
            cleanup.callback(ledger.spool.remove_scratch, f"engine{membership.id}")
            self._file_guard = LedgerFileGuard(home, ledger, f"engine{membership.id}")
            cleanup.callback(self._file_guard.close)
            cleanup.callback(workers.close)
            places = memos.ScopedMemos(ledger.db, ledger.places)
            scratch = ledger.spool.scratch(f"engine{membership.id}", settings.limits.file)
            with ledger.db.read() as connection:
                clock = Clock(deadlines.recall_jumps(connection, ledger.places))
            context = Context(home, settings, scratch, places, isolated=workers.call, clock=clock)
            scheduler = _new_scheduler(ledger, membership, settings)
            cleanup.callback(scheduler.close)
            cleanup.callback(scheduler.stop)
            self.engine = EngineContext(
                ledger,
                membership,
                context,
                scheduler,
                workers,
                monitoring,
                woken.set,
                self._on_notification,
                packets_ended.set,
            )
            self._clock_watcher, self._maintenance = ClockWatcher(self.engine), Maintenance(self.engine)
            self.supervisor = Supervisor(self.engine, self._maintenance, only)
            cleanup.callback(self.engine.loop_guard.save)
            cleanup.callback(self._stop_work)
            self._signals, self._news, self._peers = -1, 0, membership.peers
            self._next_check = self._next_module_check = self._next_review = 0.0
            self.supervisor.read_outages()
            self.tick(woken=True)
            self._maintenance.begin()
            self._cleanup = cleanup.pop_all()

    def _on_notification(self) -> None:
        self._maintenance.on_notification()

    def tick(self, woken: bool) -> None:
        """Called several times a second. Raises `EvictedError` if the others have taken this instance for dead."""
        engine, supervisor = self.engine, self.supervisor
        if messages := self._file_guard.restore():
            engine.notify(None, messages)
        engine.scheduler.pool.replace_slow_threads()
        engine.ledger.db.fence.check()
        membership, now = engine.membership, time.monotonic()
        signals, news = membership.signals(), membership.news()
        signalled, has_news = signals != self._signals, news != self._news
        woken |= self._clock_watcher.follow()
        if now > self._next_check or has_news:
            woken |= self._check(now)
        elif signalled:
            supervisor.reload()
        if membership.shared and (has_news or membership.peers != self._peers or now > self._next_review):
            has_news, self._next_review = True, now + _SHARED_REVIEW_SECONDS
            supervisor.read_outages()
        peers = membership.peers
        if {peer.id for peer in peers} != {peer.id for peer in self._peers}:
            supervisor.recheck_sources()
        if woken or signalled or has_news:
            supervisor.sync_with_ledger(signalled, is_known_to_all=not woken)
        self._signals, self._news, self._peers = signals, news, peers

    def _check(self, now: float) -> bool:
        """Returns whether that has changed anything."""
        engine, supervisor = self.engine, self.supervisor
        has_changed = supervisor.reload()
        if dead := {*engine.membership.survey(), *engine.scheduler.stalled_instances()}:
            supervisor.recover(dead)
        supervisor.end_idle_outages()
        if now > self._next_module_check:
            has_changed |= self._maintenance.fail_silent_modules()
            self._next_module_check = now + (_SHARED_MODULE_CHECK_SECONDS if engine.membership.shared else 0)
        self._next_check = time.monotonic() + _CHECK_SECONDS
        return has_changed or bool(dead)

    def end(self) -> None:
        """Waits for the deliveries that are being sent."""
        self._cleanup.close()

    def _stop_work(self) -> None:
        self.engine.stopping.set()
        with suppress(EvictedError, LedgerError):
            self.engine.membership.withdraw()
        self.engine.scheduler.stop()
        runners = [*self.supervisor.runners.values()]
        with ExitStack() as steps, suppress(EvictedError):
            for destination in self.supervisor.destinations.values():
                steps.callback(destination.pool.close_idle)
            for runner in runners:
                steps.callback(runner.close_source)
                for lane in runner.lanes:
                    lane.threads.join()
                runner.lanes.release_claims()
            for runner in runners:
                runner.finish_now()


def _new_scheduler(ledger: Ledger, membership: Membership, settings: Settings) -> Scheduler:
    if not membership.shared:
        return EmbeddedScheduler(settings.workers)
    try:
        from dispatcher_gui.engine.scheduler.procrastinate_scheduler import ProcrastinateScheduler
    except ImportError:
        raise missing_extra("postgres", "A ledger on PostgreSQL") from None
    return ProcrastinateScheduler(settings.workers, ledger.db, membership.id, settings.lease)
