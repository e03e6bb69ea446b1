"""What a running engine does now and then: forwarding notifications, timing out modules, and purging."""

import time
from functools import partial

from dispatcher_gui.engine import heap, notifications
from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.openpgp_keys import key_findings
from dispatcher_gui.engine.profiles import Profiles
from dispatcher_gui.engine.record_keeper import RecordKeeper
from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.history import notifications as stored_notifications
from dispatcher_gui.ledger.maintenance import retention
from dispatcher_gui.ledger.queue import deliveries
from dispatcher_gui.model.notification_causes import Cause

_MODULE_GRACE_SECONDS = 10
"""After a start, modules that could not reach the job service have this long to report."""
_FREE_MEMORY_SECONDS = 30
_KEY_CHECK_SECONDS = 3600
_NOTICE_DELAY = 3
"""Notifications wait until none has come for this long, or for a minute, so that they go out together."""


class Maintenance:
    """The engine's background tasks that belong to no profile."""

    def __init__(self, engine: EngineContext) -> None:
        self._engine, self._started = engine, time.time()
        self._first_alert = self._last_alert = 0.0
        with engine.ledger.db.read() as connection:
            self._overdue_at_start = deliveries.any_overdue(connection, self._started)

    def begin(self) -> None:
        self.on_notification()
        self._engine.scheduler.run(self._free_memory, _FREE_MEMORY_SECONDS)
        self._engine.scheduler.run(self._check_keys, _KEY_CHECK_SECONDS)
        if self._engine.monitoring:
            RecordKeeper(self._engine).begin()
        self._engine.scheduler.run(self._purge, 1 if self._engine.monitoring else 0)

    def _check_keys(self) -> None:
        self.announce_key_trouble(self._engine.profiles)
        self._engine.scheduler.run(self._check_keys, _KEY_CHECK_SECONDS)

    def announce_key_trouble(self, profiles: Profiles) -> None:
        """Says once that an OpenPGP key will expire, and once that it can't be used."""
        engine = self._engine
        with engine.ledger.db.read() as connection:
            standing = stored_notifications.standing(connection, Cause.KEY)
        for key, profile in profiles.good.items():
            scope, messages = (
                f"keys of {key}",
                [each.message for each in key_findings(profile, engine.context.home)],
            )
            for message in messages:
                if engine.commit(partial(memos.is_news, scope=scope, key=message)):
                    engine.notify(key, [message], Cause.KEY.of(message))
            for mended in {Cause.KEY.detail_in(cause) for owner, cause in standing if owner == key} - {
                *messages
            }:
                pairs = [(key, Cause.KEY.of(mended))]
                engine.commit(partial(memos.remember, scope=scope, changes={mended: None}))
                engine.commit(
                    partial(stored_notifications.resolve_each, profiles_and_causes=pairs, now=time.time())
                )

    def _free_memory(self) -> None:
        heap.sweep()
        self._engine.scheduler.run(self._free_memory, _FREE_MEMORY_SECONDS)

    def on_notification(self) -> None:
        self._last_alert = time.monotonic()
        self._first_alert = self._first_alert or self._last_alert
        self._engine.scheduler.run(self._gather_notices, _NOTICE_DELAY)

    def _gather_notices(self) -> None:
        wait = min(self._last_alert + _NOTICE_DELAY, self._first_alert + 60) - time.monotonic()
        if wait > 0:
            self._engine.scheduler.run(self._gather_notices, wait)
        else:
            self.send_notices()

    def send_notices(self) -> None:
        self._first_alert = 0
        has_recipients = bool(self._engine.settings.notifications.to)
        if self._engine.commit(lambda connection: notifications.forward(connection, has_recipients)):
            self._engine.wake_all()

    def fail_silent_modules(self) -> bool:
        """Fails the deliveries whose module has not been heard from in time. Returns whether there were any."""
        db, now = self._engine.ledger.db, time.time()
        has_just_started = self._started <= now < self._started + _MODULE_GRACE_SECONDS
        if has_just_started and self._engine.monitoring and self._overdue_at_start:
            return False
        trusted = self._engine.context.clock.trusted_now()
        with db.read() as connection:
            overdue = deliveries.any_overdue(connection, trusted)
        if overdue:
            db.write(lambda connection: deliveries.fail_overdue(connection, trusted, now))
        return overdue

    def _purge(self) -> None:
        engine, now = self._engine, time.time()
        before = engine.context.clock.ago(engine.settings.keep_days * 86400)
        # A command that is waiting for its packets must still find them.
        latest = now - 5 if engine.monitoring else self._started
        record_before = engine.context.clock.ago(engine.settings.record_days * 86400)
        for step, until in (retention.expire_some, before), (retention.purge_some, record_before):
            while step(engine.ledger, min(until, latest)):
                if engine.stopping.is_set():
                    return
        retention.sweep(engine.ledger, before, engine.context.clock.ago(86400) + 86400)
        engine.scheduler.run(self._purge, min(3600, max(5, engine.settings.keep_days * 86400 / 2)))
