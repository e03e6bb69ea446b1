"""What all the parts of a running engine share."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from sqlalchemy import Connection

from dispatcher_gui.engine.loop_guard import LoopGuard
from dispatcher_gui.engine.membership import Membership
from dispatcher_gui.engine.profiles import Profiles, open_target
from dispatcher_gui.engine.scheduler.contract import Scheduler
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.ledger import spool
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.ledger.queue import deliveries
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.secrets import redact
from dispatcher_gui.targets.contract import Target

log = logging.getLogger(__name__)
T = TypeVar("T")
BATCH = 1024
BATCH_BYTES = 256 * 1000**2
BATCH_MEMORY = 4 * 1000**2
"""The most bytes in one batch of the files that are small enough to be held in memory."""
SOURCE_OF, SHARES_OF, ORIGINALS_OF, RECORDS_OF = "source of ", "shares of ", "originals of ", "records of "
"""Followed by a profile's key, these name the places of the outages that concern that profile alone."""
_OUTAGES = "outages/"
_MAX_PACKETS_LOGGED = 20
_CHECKPOINT_BYTES = 6 * 1000**2


@dataclass
class EngineContext:
    """The ledger, threads, worker processes and settings that every profile's stages use."""

    ledger: Ledger
    membership: Membership
    context: Context
    """Replaced when the settings change."""
    scheduler: Scheduler
    workers: WorkerPool
    monitoring: bool
    """False for an engine that polls no source unless it is asked to."""
    wake_all: Callable[[], None]
    """Has every profile look for work, after a change that may concern any of them."""
    on_notification: Callable[[], None]
    """To be called after a notification has been added to the ledger."""
    on_packets_ended: Callable[[], None]
    stopping: threading.Event = field(default_factory=threading.Event)
    outages: set[str] = field(default_factory=set)
    """The places (sources, destinations and disks) that are down."""
    profiles: Profiles = field(default_factory=lambda: Profiles({}, {}))
    """Replaced when one of them changes."""
    _bytes_since_checkpoint: int = 0

    def __post_init__(self) -> None:
        self.loop_guard = LoopGuard(self.ledger.db)

    @property
    def settings(self) -> Settings:
        return self.context.settings

    def new_scratch(self) -> Spool:
        return self.ledger.spool.scratch(f"engine{self.membership.id}", self.settings.limits.file)

    def context_with(self, scratch: Spool) -> Context:
        return replace(self.context, spool=Spool(scratch.folder, self.settings.limits.file))

    @contextmanager
    def temporary_context(self) -> Iterator[Context]:
        """A context whose scratch folder is removed afterwards."""
        scratch = self.new_scratch()
        try:
            yield self.context_with(scratch)
        finally:
            spool.remove(scratch)

    @contextmanager
    def temporary_target(self, lane: int) -> Iterator[Target[Any]]:
        """A lane's target, for anything but sending."""
        with self.ledger.db.read() as connection:
            route = deliveries.find_lane(connection, lane).route
        with self.temporary_context() as context, closing(open_target(route, context)) as target:
            yield target

    def commit(self, work: Callable[[Connection], T], synced: bool = True, scope: str | None = None) -> T:
        return self.retry_write(lambda: self.ledger.db.write(work, synced, scope))

    def retry_write(self, write: Callable[[], T]) -> T:
        """Repeats `write` until it succeeds or the engine stops, so a full disk or a locked ledger loses nothing."""
        last_error = None
        while True:
            try:
                return write()
            except LedgerError as error:
                if str(error) != last_error:
                    log.error(
                        "%s Dispatcher keeps trying, and carries on by itself once that is put right.", error
                    )
                last_error = str(error)
                if self.stopping.wait(1):
                    raise

    def tell_others(self) -> None:
        self.retry_write(self.membership.tell_others)

    def checkpoint_after(self, committed: Sequence[File]) -> None:
        """Counts the bytes that these files added to SQLite's log, and has the log emptied when it is large."""
        self._bytes_since_checkpoint += sum(
            [len(file.data) for file in committed if file.data and not file.stored]
        )
        if self._bytes_since_checkpoint > _CHECKPOINT_BYTES:
            self._bytes_since_checkpoint = 0
            self.scheduler.run(self.ledger.db.checkpoint)

    def report_outage(self, place: str, profile: str | None, reason: str, announce: bool = True) -> None:
        reason = redact(reason)
        if is_new := place not in self.outages:
            log.warning("%s", reason, extra={"profile": profile})
        self.outages.add(place)
        self.commit(
            lambda connection: notifications.report_outage(
                connection, place, profile, reason, time.time(), announce
            ),
            scope=_OUTAGES,
        )
        if is_new:
            self.tell_others()
        self.on_notification()

    def end_outage(self, place: str, profile: str | None, message: str) -> None:
        """Does nothing unless the place is down."""
        if place in self.outages:
            self.outages.discard(place)
            self.commit(lambda connection: notifications.end_outage(connection, place), scope=_OUTAGES)
            self.tell_others()
            log.info("%s", message, extra={"profile": profile})

    def notify(self, profile: str | None, messages: Sequence[str], cause: str | None = None) -> None:
        alerts = [(None, redact(message)) for message in messages]
        for _, message in alerts:
            log.warning("%s", message, extra={"profile": profile})
        self.commit(lambda connection: notifications.add(connection, profile, alerts, time.time(), cause))
        self.on_notification()


def log_packets(profile: str, verb: str, packets: Sequence[tuple[int, str]]) -> None:
    """Logs a line for each packet's id and name, or one line for them all when there are too many to read."""
    extra = {"profile": profile}
    if len(packets) > _MAX_PACKETS_LOGGED:
        (_, first), (_, last) = packets[0], packets[-1]
        log.info("%s %d packets, %s to %s", verb, len(packets), first, last, extra=extra)
    else:
        for id, name in packets:
            log.info("%s %s (packet %d)", verb, name, id, extra=extra)
