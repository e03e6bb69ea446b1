"""The engine: starts, follows the home's files and other processes' requests, and stops cleanly."""

import logging
import shutil
import threading
import time
from collections.abc import Collection

from sqlalchemy import Connection

from dispatcher_gui.connections.context import Context
from dispatcher_gui.engine import items, notices
from dispatcher_gui.engine.desk import Desk
from dispatcher_gui.engine.destinations import Destination
from dispatcher_gui.engine.lock import HomeLock
from dispatcher_gui.engine.pool import Pool
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.engine.records import CompletedLog
from dispatcher_gui.engine.reloading import Reloader
from dispatcher_gui.engine.site import Site
from dispatcher_gui.engine.workers import Workers
from dispatcher_gui.ledger import control, memos, notifications, recovery, resubmitting, retention, sending
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.control import Answer, Request
from dispatcher_gui.ledger.store import Ledger, counter
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import NOTICES, SUBMITTED
from dispatcher_gui.model.settings import Settings

log = logging.getLogger(__name__)
_LISTEN = 0.1
_GATHER = 3
"""Notifications wait until none has come for this long, or for a minute, so that they go out together."""


class Engine:
    """`only` names the profiles to run, by key; None is all that are switched on.

    Without `monitoring`, it polls no source but on request, and probes a destination that is down only once.
    """

    def __init__(
        self, home: Home, settings: Settings, only: Collection[str] | None = None, monitoring: bool = True
    ) -> None:
        self._home, self._settings, self._monitoring = home, settings, monitoring
        self._only = None if only is None else set(only)
        self._asked_for: set[str] = {SUBMITTED, NOTICES}
        self._lock = HomeLock(home)
        self._desks: dict[str, Desk] = {}
        self._destinations: dict[str, Destination] = {}
        self._completed = CompletedLog(home)
        self._stirred = threading.Event()
        self._steward = threading.Thread(target=self._attend, name="steward", daemon=True)
        self._signal = self._last_request = -1
        self._first_alert = self._last_alert = 0.0
        self._started = time.time()

    def start(self) -> None:
        """Raises `BusyError` if another engine holds the home."""
        self._lock.acquire()
        try:
            self._open()
        except BaseException:
            self._lock.release()
            raise
        self._steward.start()

    def _open(self) -> None:
        ledger, workers = Ledger.open(self._home, self._settings), Workers()
        for folder in ledger.spool.scratch_folders("engine"):
            shutil.rmtree(folder, ignore_errors=True)
        scratch, places = (
            ledger.spool.scratch("engine", self._settings.limits.file),
            memos.Memory(ledger.db, "places"),
        )
        context = Context(self._home, self._settings, scratch, places, builder=workers.build)
        pool = Pool(self._settings.workers)
        site = self.site = Site(
            ledger, context, pool, workers, self._monitoring, self._stirred.set, self._notified
        )
        with ledger.db.read() as connection:
            outages = notifications.current_outages(connection)
            self._signal = counter(connection, "signal")
        site.down.update(outages)
        self._reloader = Reloader(site)
        self._reload()
        for place, outage in outages.items():
            self._destination(place).error = outage.error
        self._open_lanes()
        site.commit(self._recover)
        self._look()
        self._notified()
        pool.run(self._housekeep, 1 if self._monitoring else 0)

    def _recover(self, connection: Connection) -> None:
        recovery.recover_packets(connection)
        for desk in self._desks.values():
            for lane in desk.lanes.values():
                recovery.recover_lane(connection, lane.id, lane.in_doubt, lane.sample.repeatable, time.time())

    def stop(self) -> None:
        """Lets what is in flight finish."""
        site = self.site
        site.stopping.set()
        self._stirred.set()
        self._steward.join()
        try:
            site.pool.stop()
            for desk in self._desks.values():
                for lane in desk.lanes.values():
                    lane.join()
            for desk in [*self._desks.values()]:
                desk.close_now()
        finally:
            for destination in self._destinations.values():
                destination.hang_up()
            site.workers.close()
            for folder in site.ledger.spool.scratch_folders("engine"):
                shutil.rmtree(folder, ignore_errors=True)
            site.ledger.close()
            self._lock.release()

    def __enter__(self) -> "Engine":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def next_polls(self) -> dict[str, float]:
        polls = {key: desk.poller.next_poll for key, desk in [*self._desks.items()] if desk.poller}
        return {key: due for key, due in polls.items() if due}

    def _attend(self) -> None:
        """On a thread of its own, so that the engine answers even when the pool is all busy."""
        reloaded, said = time.monotonic(), ""
        while not self.site.stopping.is_set():
            stirred = self._stirred.wait(_LISTEN)
            self._stirred.clear()
            try:
                with self.site.ledger.db.read() as connection:
                    signal = counter(connection, "signal")
                stirred |= signal != self._signal
                if signal != self._signal or time.monotonic() > reloaded + 0.75:
                    stirred |= self._reload()
                    reloaded = time.monotonic()
                if stirred and not self.site.stopping.is_set():
                    self._look(probe=signal != self._signal)
                    self.site.stopping.wait(0.01)
                self._signal, said = signal, ""
            except Exception as error:
                if said != (said := explain(error)):
                    log.error("%s", said, exc_info=not isinstance(error, DispatcherError | OSError))
                self.site.stopping.wait(1)

    def _reload(self) -> bool:
        changes = self._reloader.changes()
        if changes is None:
            return False
        site, profiles = self.site, self._reloader.profiles
        site.context = items.among(site.context, profiles)
        site.pool.size = site.settings.workers
        for key in {*changes, *profiles.broken}:
            self._desk(key).is_broken = key in profiles.broken and key not in profiles.good
        for key, desk in [*self._desks.items()]:
            if key in changes or self._reloader.settings_changed:
                desk.assign(profiles.good.get(key))
                if desk.profile:
                    self._note_edits(desk.profile)
        for destination in self._destinations.values():
            destination.probe_soon()
        return True

    def _note_edits(self, profile: Profile) -> None:
        """Compares it with the version that last ran, in this engine or an earlier one."""
        scope = f"profile {profile.key}"
        now = {"enabled": str(profile.settings.enabled), "targets": to_json(profile.data.get("targets"))}

        def work(connection: Connection) -> None:
            before = memos.recall(connection, scope)
            if before.get("enabled", now["enabled"]) != now["enabled"]:
                control.forget_switch(connection, profile.key)
            if before.get("targets", now["targets"]) != now["targets"]:
                waiting = resubmitting.waiting_ids(connection, profile.key)
                resubmitting.requeue(
                    connection, waiting, False, time.time(), "Planned again for its edited targets."
                )
            if any(before.get(key) != value for key, value in now.items()):
                memos.remember(connection, scope, now)

        self.site.commit(work)

    def _look(self, probe: bool = False) -> None:
        """Brings every desk in line with the ledger's switches and requests, and has it look for work."""
        with self.site.ledger.db.read() as connection:
            switches = control.switched(connection)
            requests = [r for r in control.unanswered(connection) if r.id > self._last_request]
            for key in control.profiles_with_work(connection):
                self._desk(key)
            self._asked_for.update(control.profiles_with_sub_jobs(connection))
        self._open_lanes()
        self._asked_for.update(request.profile for request in requests)
        for request in requests:
            self._desk(request.profile)
        probe = any(r.profile != NOTICES for r in requests) if requests else probe and self._monitoring
        for destination in self._destinations.values() if probe else ():
            destination.probe_soon()
        for key, desk in self._desks.items():
            named = self._only is not None and key in self._only
            watched = self._only is None or named or switches.get(key, False)
            desk.switch(
                switches.get(key, desk.is_enabled or named) and (watched or key in self._asked_for),
                watched and self._monitoring,
            )
        for request in requests:
            self._last_request = request.id
            self._take_up(request)
        for desk in self._desks.values():
            desk.wake()

    def _take_up(self, request: Request) -> None:
        desk = self._desk(request.profile)
        if request.profile == NOTICES:
            self._send_notices()
        if request.poll and desk.is_working and desk.poller:
            return desk.ask(request)
        stopped = f'{desk.name} is stopped. Start it with: dispatcher start "{desk.key}"'
        why = (
            self._reloader.profiles.broken[desk.key]
            if desk.is_broken
            else None
            if desk.is_working
            else stopped
        )
        return self.site.commit(
            lambda connection: control.answer(connection, request.id, Answer(error=why, idle=why is not None))
        )

    def _open_lanes(self) -> None:
        with self.site.ledger.db.read() as connection:
            records = sending.open_lanes(connection)
        for record in records:
            try:
                self._desk(record.profile).open_lane(record)
            except (DispatcherError, ValueError) as error:  # its plug-in has been removed
                self.site.went_down(
                    record.destination, record.profile, f"{record.route.name}: {explain(error)}"
                )

    def _desk(self, key: str) -> Desk:
        if key not in self._desks:
            self._desks[key] = Desk(self.site, key, self._completed, self._destination)
        return self._desks[key]

    def _destination(self, name: str) -> Destination:
        return self._destinations.setdefault(name, Destination(self.site, name))

    def _notified(self) -> None:
        self._last_alert = time.monotonic()
        self._first_alert = self._first_alert or self._last_alert
        self.site.pool.run(self._gather_notices, _GATHER)

    def _gather_notices(self) -> None:
        wait = min(self._last_alert + _GATHER, self._first_alert + 60) - time.monotonic()
        if wait > 0:
            self.site.pool.run(self._gather_notices, wait)
        else:
            self._send_notices()

    def _send_notices(self) -> None:
        self._first_alert = 0
        anyone_listens = bool(self.site.settings.notifications.to)
        if self.site.commit(lambda connection: notices.forward(connection, anyone_listens)):
            self._stirred.set()

    def _housekeep(self) -> None:
        site, now = self.site, time.time()
        before = now - site.settings.keep_days * 86400
        # A command that is waiting for its packets must still find them.
        while retention.purge_some(
            site.ledger, min(before, self._started if not self._monitoring else now - 5)
        ):
            if site.stopping.is_set():
                return
        retention.sweep(site.ledger, before, now)
        site.pool.run(self._housekeep, min(3600, max(5, site.settings.keep_days * 86400 / 2)))
