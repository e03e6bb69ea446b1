"""Scans a profile's source, and commits what it finds to the ledger as packets."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf
from typing import Any, Protocol

from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.engine.context import (
    BATCH,
    BATCH_BYTES,
    BATCH_MEMORY,
    SOURCE_OF,
    EngineContext,
    log_packets,
)
from dispatcher_gui.engine.intake.items import as_one_packet
from dispatcher_gui.engine.intake.source_notices import SourceNotices
from dispatcher_gui.engine.mended_setups import competing_pair
from dispatcher_gui.engine.neighbours import competitors
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.ledger import known_profiles, memos, spool
from dispatcher_gui.ledger.errors import EvictedError, LedgerError
from dispatcher_gui.ledger.queue import bounces, intake
from dispatcher_gui.ledger.queue.packet_plans import Unplanned
from dispatcher_gui.model.errors import explain
from dispatcher_gui.model.files import INLINE_LIMIT
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.packets import Item
from dispatcher_gui.model.units import format_size
from dispatcher_gui.sources.contract import Found, Look, Source, Taken
from dispatcher_gui.system.secrets import redact

_READERS = "source readers"
_DISK = "the home's disk"
LedgerWork = Callable[[Connection], None]


@dataclass
class Scan:
    """The request for one scan of a source, and then its results."""

    only: str | None = None
    tick: float | None = None
    wake: Callable[[], None] | None = None
    """For the source to call when something arrives."""
    patience: float = 0
    """The scan is not complete while an item will be ready within this many seconds."""
    on_completion: LedgerWork | None = None
    """Committed with the scan's last batch, so that a schedule's tick is never run twice."""
    only_looks: bool = False
    """The scan ends, with `has_found` set, as soon as there is anything to take."""
    has_found: bool = False
    accepted: int = 0
    left: list[Found] = field(default_factory=list)
    error: str | None = None
    scan_seconds: float = 0
    """The time that it took to find the first batch."""
    complete: bool = False

    @property
    def soonest(self) -> float:
        """The seconds until the first of the items that were left may be ready."""
        return min((found.wait for found in self.left), default=inf) + 0.005


@dataclass(frozen=True)
class SourceLocks:
    """The locks that all versions of one profile share, since an earlier one may still be finishing its batch."""

    use: threading.Lock = field(default_factory=threading.Lock)
    """Held around each use of the source."""
    scan: threading.Lock = field(default_factory=threading.Lock)
    """Held until all that a scan took is in the ledger, so that the next version's batches come after it."""


class NextStage(Protocol):
    """The planner, as the intake sees it."""

    def can_plan_at_once(self, items: Sequence[Item]) -> bool: ...

    def plan_at_once(self, batch: Sequence[Unplanned]) -> None: ...


class Intake:
    """The first stage for one version of a profile. It is replaced when the profile or the settings change."""

    def __init__(
        self,
        engine: EngineContext,
        profile: Profile,
        planner: NextStage,
        on_accepted: Callable[[], None],
        locks: SourceLocks,
    ) -> None:
        self.engine, self.profile, self._on_accepted = engine, profile, on_accepted
        self._planner, self._scratch = planner, engine.new_scratch()
        self.source: Source[Any] = profile.open_source(engine.context_with(self._scratch))
        self.lock, self._scan_lock = locks.use, locks.scan
        settings = self.source.settings.model_dump_json(exclude_unset=True, by_alias=True)
        described = profile.key, profile.source_type, self.source.address, settings
        self.origin = engine.commit(lambda connection: intake.register_origin(connection, *described))
        self._notices = SourceNotices(engine, profile.key, self.origin)
        self._outage_place = SOURCE_OF + profile.key
        self._memos: memos.ScopedMemos | None = None
        self._reader: str | None = None
        """The ledger's note of which instance last took from the source, as it was at the last `catch_up`."""
        self._last_tidy, self._has_scanned = -inf, False
        self._competitors_warned_of: set[str] = set()
        self._earlier_memos: dict[int, dict[str, str] | None] = {}
        """The memos of the profile's earlier sources. None for one of another type."""

    def scan(self, scan: Scan, is_wanted: Callable[[], bool]) -> None:
        engine, key = self.engine, self.profile.key
        try:
            with self._scan_lock:
                self._scan(scan, is_wanted)
            if not self._has_scanned:
                self._has_scanned = True
                self._warn_of_competitors(None)
            self._tidy()
            if slow := self.profile.pattern.report_slow_names():
                engine.notify(key, slow, Cause.SLOW_PATTERN.of(self.profile.pattern.pattern))
            engine.end_outage(self._outage_place, key, f"{self.source.address} can be read again.")
        except (LedgerError, EvictedError):
            self.close()
            raise
        except Exception as error:
            self.close()
            scan.error = redact(f"{self.profile.name}: {explain(error)}")
            engine.report_outage(self._outage_place, key, scan.error)

    def catch_up(self, address: str, always: bool) -> bool:
        """Forgets what is known of the source if another instance has taken from it since. Returns whether it did."""
        engine = self.engine
        with engine.ledger.db.read() as connection:
            reader = memos.recall(connection, _READERS, [address]).get(address, "")
        if not reader.startswith(f"{engine.membership.id} "):
            note = {address: (reader := f"{engine.membership.id} {secrets.token_hex(4)}")}
            engine.commit(
                lambda connection: memos.remember(connection, _READERS, note), scope=self.profile.key
            )
        if reader == self._reader and not always:
            return False
        with self._scan_lock, self.lock:
            self.source.close()
            self._memos, self._reader = None, reader
            self._notices = SourceNotices(engine, self.profile.key, self.origin)
        return True

    def _scan(self, scan: Scan, is_wanted: Callable[[], bool]) -> None:
        engine, started, is_one_packet = self.engine, time.monotonic(), self.profile.settings.batch
        with self.lock:
            if not is_wanted():
                return
            if self._memos is None:
                self._inherit_memos()
                self._memos = memos.ScopedMemos(engine.ledger.db, f"source {self.origin}")
            look = Look(
                self.profile.pattern,
                self._memos.view(),
                cache(self._held_receipts),
                engine.ledger.id,
                scan.only,
                scan.tick,
            )
            if scan.wake:
                self.source.watch(scan.wake)
            findings = iter(self.source.scan(look))
        with _BackgroundCommit() as background:
            more = True
            while more:
                with self.lock:
                    if not is_wanted():
                        return
                    batch, more = _next_batch(findings, scan.left, inf if is_one_packet else BATCH)
                    scan.scan_seconds = scan.scan_seconds or time.monotonic() - started
                    last = not more and scan.soonest > scan.patience
                    if batch and scan.only_looks:
                        scan.has_found = True
                        return
                    if (is_one_packet and not last) or (batch and not self._has_room(batch, scan)):
                        return
                    if batch:
                        engine.ledger.db.confirm_fence()
                    taken = self.source.take(batch, look) if batch else Taken()
                    taken = self._spill_to_disk(taken) if is_one_packet else taken
                    engine.ledger.spool.adopt([file for item in taken.items for file in item.files])
                    spool.clear(self._scratch)
                    accept = partial(self._accept, taken, self._memos, scan, last)
                    if not (takes_ahead := more and self.source.takes_ahead):
                        background.finish()
                        accept()
                if takes_ahead:  # without the lock, so that originals can be put away meanwhile
                    background.finish()
                    background.start(accept)
        with self.lock:
            if is_wanted():
                self._notices.resolve_ended(self.source, look)

    def _inherit_memos(self) -> None:
        """Passes on the memos of the profile's previous source, which may be this one under another address."""
        key = self.profile.key
        with self.engine.ledger.db.read() as connection:
            known = known_profiles.load(connection, key).get(key)
        if known is None or known.origin == self.origin:
            return
        earlier = known.origin

        def work(connection: Connection) -> None:
            if earlier and intake.find_origin(connection, earlier)[0] == self.profile.source_type:
                theirs, own = (memos.recall(connection, f"source {id}") for id in (earlier, self.origin))
                memos.remember(connection, f"source {self.origin}", self.source.inherit(theirs, own))
            known_profiles.record_origin(connection, key, self.origin)

        self.engine.commit(work, synced=earlier is not None)

    def owns(self, origin: int, receipt: str) -> bool:
        """Whether the original that an earlier source gave this receipt for is here."""
        if origin not in self._earlier_memos:
            with self.engine.ledger.db.read() as connection:
                is_alike = intake.find_origin(connection, origin)[0] == self.profile.source_type
                self._earlier_memos[origin] = (
                    memos.recall(connection, f"source {origin}") if is_alike else None
                )
        if (remembered := self._earlier_memos[origin]) is None:
            return False
        with self.lock:
            try:
                return self.source.owns(receipt, remembered)
            except Exception:  # the earlier source is asked instead, and the next scan reports any outage
                self.source.close()
                return False

    def _spill_to_disk(self, taken: Taken) -> Taken:
        """A `batch` profile's packet has no bound on its size, so only some of its small files stay in memory."""
        ration = self._scratch.rationing()
        return replace(
            taken, items=[replace(item, files=tuple(map(ration, item.files))) for item in taken.items]
        )

    def _held_receipts(self) -> frozenset[str]:
        with self.engine.ledger.db.read() as connection:
            return intake.held_receipts(connection, self.profile.source_type)

    def _has_room(self, batch: Sequence[Found], scan: Scan) -> bool:
        engine, limits = self.engine, self.engine.settings.limits
        needed = sum([found.size for found in batch if found.size and found.size <= limits.file])
        if engine.ledger.spool.free_space() - needed >= limits.free_space:
            engine.end_outage(_DISK, None, "There is room on the disk again.")
            return True
        scan.error = (
            f"The disk that holds {engine.ledger.spool.path} is too full to take {batch[0].name} and keep "
            f"{format_size(limits.free_space)} free. Nothing new is taken until there is room."
        )
        engine.report_outage(_DISK, None, scan.error)
        return False

    def _accept(self, taken: Taken, memory: memos.ScopedMemos, scan: Scan, last: bool) -> None:
        engine, key = self.engine, self.profile.key
        on_completion = scan.on_completion if last else None
        items = [
            replace(item, problem=redact(item.problem)) if item.problem else item for item in taken.items
        ]
        if self.profile.settings.batch:
            items = as_one_packet(items, self.profile)

        is_planned_at_once = bool(items) and self._planner.can_plan_at_once(items)

        def work(connection: Connection) -> tuple[Sequence[int], list[Unplanned]]:
            memos.remember(connection, memory.scope, taken.memos)
            bounces.record(connection, taken.bounces, time.time())
            if on_completion:
                on_completion(connection)
            if not is_planned_at_once:
                return intake.accept(connection, key, items, time.time(), origin=self.origin), []
            claimed = intake.accept_for_planning(
                connection, engine.ledger.spool, key, items, time.time(), self.origin, engine.membership.id
            )
            return [queued.packet.id for queued in claimed], claimed

        if items or taken.memos or taken.bounces or on_completion:
            ids, claimed = engine.commit(work, scope=None if taken.bounces else key)
            memory.committed(taken.memos)
            log_packets(key, "Took", [(id, item.name) for id, item in zip(ids, items, strict=True)])
            if claimed:
                self._planner.plan_at_once(claimed)
            self._on_accepted()
            engine.checkpoint_after([file for item in items for file in item.files])
        self.source.accepted(taken.items)
        if taken.bounces:  # their packets may be any profile's
            engine.wake_all()
            engine.on_notification()
        if taken.notices:
            self._notices.announce(taken.notices)
        if taken.items:
            self._warn_of_competitors([item.name for item in taken.items])
        scan.accepted += len(taken.items)
        scan.left += taken.left
        scan.complete = last

    def _warn_of_competitors(self, names: Sequence[str] | None) -> None:
        """Warns once of each other profile that wants the same files, until one of the two patterns is edited."""
        engine, profile = self.engine, self.profile
        for other in engine.profiles.competitors.of(profile):
            if other.key not in self._competitors_warned_of and (
                warning := competitors.warning(profile, other, names)
            ):
                self._competitors_warned_of.add(other.key)
                pair = competing_pair(profile, other)
                if engine.commit(partial(memos.is_news, scope="competitors", key=pair)):
                    engine.notify(profile.key, [warning], Cause.COMPETITORS.of(pair))

    def _tidy(self) -> None:
        if time.monotonic() > self._last_tidy + 3600:
            self._last_tidy = time.monotonic()
            with self.lock:
                if isinstance(self.source, FileSource) and self.source.settings.archive_days:
                    profiles = self.engine.profiles
                    kept = competitors.kept_by_others(
                        self.profile, profiles.good.values(), profiles.kept_by_broken
                    )
                    self.source.kept_by_others = [*kept]
                self.source.tidy()

    def close(self) -> None:
        with self.lock:
            self.source.close()


class _BackgroundCommit:
    """A thread that commits one batch while the next is being taken from the source."""

    def __enter__(self) -> "_BackgroundCommit":
        self._thread = ThreadPoolExecutor(1, "intake")
        self._pending: Future[None] | None = None
        return self

    def start(self, record: Callable[[], None]) -> None:
        self._pending = self._thread.submit(record)

    def finish(self) -> None:
        pending, self._pending = self._pending, None
        if pending:
            pending.result()

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self.finish()


def _next_batch(findings: Iterator[Found], left: list[Found], limit: float) -> tuple[list[Found], bool]:
    """The next batch, and whether more may follow. It never waits to be filled, so a lone file goes at once."""
    batch: list[Found] = []
    disk, memory = BATCH_BYTES * limit / BATCH, BATCH_MEMORY * limit / BATCH
    for found in findings:
        if found.wait > 0:
            left.append(found)
        elif found.wanted:
            batch.append(found)
            size = found.size or 0
            disk, memory = disk - size, memory - (size if size <= INLINE_LIMIT else 0)
            if len(batch) >= limit or disk <= 0 or memory <= 0:
                return batch, True
    return batch, False
