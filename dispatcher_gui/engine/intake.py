"""Polls one profile's source, and accepts what it finds."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.connections.secrets import blank
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.engine.site import BATCH, BATCH_BYTES, Site, tell
from dispatcher_gui.ledger import control, intake, memos, spool
from dispatcher_gui.ledger.control import Answer, Request
from dispatcher_gui.ledger.database import LedgerError
from dispatcher_gui.model.errors import explain
from dispatcher_gui.model.units import format_size
from dispatcher_gui.sources.contract import Found, Look, Source, Taken

_DISK = "the home's disk"
_NAMED = 50


@dataclass
class _Sweep:
    """What one poll came to."""

    accepted: int = 0
    left: list[Found] = field(default_factory=list)
    error: str | None = None
    looking: float = 0
    """The seconds that it took to find the first batch."""


@dataclass
class _Asked:
    request: Request
    until: float
    accepted: int = 0


class Intake:
    """Lives as long as its profile and the settings stay as they are."""

    def __init__(
        self, site: Site, profile: Profile, accepted: Callable[[], None], earlier: "Intake | None"
    ) -> None:
        self.site, self.profile, self._on_accepted = site, profile, accepted
        self._scratch = site.scratch()
        self.source: Source[Any] = profile.open_source(site.context_with(self._scratch))
        self.lock: threading.Lock = earlier.lock if earlier else threading.Lock()
        """Held around each use of the source. An earlier version may still be finishing its batch."""
        described = (
            profile.source_type,
            self.source.address,
            self.source.settings.model_dump_json(exclude_unset=True),
        )
        self.origin = site.commit(
            lambda connection: intake.register_origin(connection, profile.key, *described)
        )
        self._place = f"source of {profile.key}"
        self._memos: memos.Memory | None = None
        self._asked: list[_Asked] = []
        self._monitoring = self._retired = False
        self._rest_until = self._tidied = 0.0
        self.next_poll: float | None = None

    def monitor(self, on: bool) -> None:
        if on != self._monitoring:
            self._monitoring, self.next_poll = on and self.source.polls, None
            self.site.pool.run(self._poll)

    def ask(self, request: Request) -> None:
        self._asked.append(_Asked(request, time.monotonic() + self.source.quiet + 0.1))
        self.site.pool.run(self._poll)

    def retire(self) -> list[Request]:
        """Gives back the requests that it hasn't answered."""
        self._retired, asked, self._asked = True, self._asked, []
        self.site.pool.run(self._poll)
        return [each.request for each in asked]

    def _wake(self) -> None:
        # Resting for as long as a scan takes keeps a stream of events from using a whole core.
        self.site.pool.run(self._poll, self._rest_until - time.monotonic())

    def _poll(self) -> None:
        if self._retired or not (self._monitoring or self._asked):
            return self.close()
        asked = [each for each in self._asked if each.request.only == self._asked[0].request.only]
        sweep = self._sweep(asked[0].request.only if asked else None)
        self._rest_until = time.monotonic() + sweep.looking
        soonest = min((found.wait for found in sweep.left), default=float("inf")) + 0.005
        for each in asked:
            self._answer(each, sweep, soonest)
        if self._asked:
            self.site.pool.run(self._poll, soonest if self._asked[0] in asked else 0)
        if self._monitoring:
            wait = min(self.profile.poll or 3600, max(soonest, sweep.looking))
            self.next_poll = time.time() + wait
            self.site.pool.run(self._poll, wait)
        return None

    def _answer(self, asked: _Asked, sweep: _Sweep, soonest: float) -> None:
        asked.accepted += sweep.accepted
        interrupted = self._retired or self.site.stopping.is_set()
        if not interrupted and time.monotonic() + soonest > asked.until:
            left = [f"{found.name}: {found.why}" for found in sweep.left[:_NAMED]]
            left += [f"…and {len(sweep.left) - _NAMED:,} more"] if len(sweep.left) > _NAMED else []
            reply = Answer(asked.accepted, left, sweep.error)
            self.site.commit(lambda connection: control.answer(connection, asked.request.id, reply))
            self._asked = [each for each in self._asked if each is not asked]

    def _sweep(self, only: str | None) -> _Sweep:
        sweep, started, site = _Sweep(), time.monotonic(), self.site
        try:
            with self.lock:
                if self._memos is None:
                    self._memos = memos.Memory(site.ledger.db, f"source {self.origin}")
                look = Look(self.profile.pattern, self._memos.view(), cache(self._held), site.ledger.id, only)
                if self._monitoring:
                    self.source.watch(self._wake)
                findings = iter(self.source.scan(look))
            while self._is_wanted():
                with self.lock:
                    batch = [] if self._retired else _draw(findings, sweep.left)
                    sweep.looking = sweep.looking or time.monotonic() - started
                    if not batch or not self._has_room(batch, sweep):
                        break
                    taken = self.source.take(batch, look)
                    self._accept(taken, self._memos)
                sweep.accepted += len(taken.items)
            self._tidy()
            site.came_back(self._place, self.profile.key, f"{self.source.address} can be read again.")
        except LedgerError:
            self.close()
            raise
        except Exception as error:
            self.close()
            sweep.error = blank(f"{self.profile.name}: {explain(error)}")
            site.went_down(self._place, self.profile.key, sweep.error)
        return sweep

    def _is_wanted(self) -> bool:
        return bool(self._monitoring or self._asked) and not self._retired and not self.site.stopping.is_set()

    def _held(self) -> frozenset[str]:
        with self.site.ledger.db.read() as connection:
            return intake.held_receipts(connection, self.profile.source_type)

    def _has_room(self, batch: Sequence[Found], sweep: _Sweep) -> bool:
        site, limits = self.site, self.site.settings.limits
        needed = sum([found.size for found in batch if found.size and found.size <= limits.file])
        if site.ledger.spool.free_space() - needed >= limits.free_space:
            site.came_back(_DISK, None, "There is room on the disk again.")
            return True
        sweep.error = (
            f"The disk that holds {site.ledger.spool.path} is too full to take {batch[0].name} and keep "
            f"{format_size(limits.free_space)} free. Nothing new is taken until there is room."
        )
        site.went_down(_DISK, None, sweep.error)
        return False

    def _accept(self, taken: Taken, memory: memos.Memory) -> None:
        site, key = self.site, self.profile.key
        items = [replace(item, problem=blank(item.problem)) if item.problem else item for item in taken.items]

        def work(connection: Connection) -> range:
            memos.remember(connection, memory.scope, taken.memos)
            return intake.accept(connection, key, items, time.time(), origin=self.origin)

        if items or taken.memos:
            site.ledger.spool.adopt([file for item in items for file in item.files])
            ids = site.commit(work)
            memory.committed(taken.memos)
            self._on_accepted()
            tell(key, "Took", [(id, item.name) for id, item in zip(ids, items, strict=True)])
        self.source.accepted(taken.items)
        spool.clear(self._scratch)
        if taken.notices:
            site.notify(key, taken.notices)

    def _tidy(self) -> None:
        if not self._tidied or time.monotonic() > self._tidied + 3600:
            self._tidied = time.monotonic()
            with self.lock:
                self.source.tidy()

    def close(self) -> None:
        with self.lock:
            self.source.close()


def _draw(findings: Iterator[Found], left: list[Found]) -> list[Found]:
    """The next batch. It closes as soon as there is nothing more to add, so a lone file never waits."""
    batch: list[Found] = []
    load = 0
    for found in findings:
        if found.wait > 0:
            left.append(found)
        elif found.wanted:
            batch.append(found)
            load += found.size or 0
            if len(batch) >= BATCH or load >= BATCH_BYTES:
                break
    return batch
