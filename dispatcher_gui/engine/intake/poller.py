"""Decides when a source is scanned: at its poll rate, at its schedule's ticks, when a file arrives, or on request."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf

from dispatcher_gui.engine.intake.intake import Intake, Scan
from dispatcher_gui.engine.intake.schedules import Expectation, Ticks
from dispatcher_gui.engine.scheduler.contract import TaskKind
from dispatcher_gui.ledger import control, memos
from dispatcher_gui.ledger.control import Answer, Request
from dispatcher_gui.sources.contract import Found, Source

_LAST_POLLS = "last polls"
_MAX_NAMES = 50
_RETRY_SECONDS = 30
_STEP = 1
"""Idle profiles poll together, on whole seconds, since waking costs more than an empty scan does."""
_CLOCK_CHECK = 30
"""Timers go by elapsed time and schedules by the clock, which may be set, so no wait is longer."""


@dataclass(eq=False)
class _Trigger:
    """A tick or request that is being served. It lasts one quiet time, so that it also gets files that just came."""

    request: Request | None
    until: float | None = None
    """Set by the first scan, since that is when a file's quiet time starts."""
    accepted: int = 0

    @property
    def only(self) -> str | None:
        return self.request.only if self.request else None


class Poller:
    """The timer of one `Intake`."""

    def __init__(self, intake: Intake, address: str) -> None:
        self.intake, self._engine, self._address = intake, intake.engine, address
        profile = intake.profile
        settings = profile.settings
        self._rate = profile.poll or inf
        self._ticks = Ticks(intake.engine, profile, "cron", settings.cron) if settings.cron else None
        self._expectation = Expectation(intake.engine, profile) if settings.expect else None
        self._is_scheduled = bool(settings.cron or settings.batch)
        """Whether the source is scanned only at set times, and not when something arrives."""
        self._triggers: list[_Trigger] = []
        self._monitoring = self._retired = False
        self._must_catch_up = True
        """Another instance may have had the source since the last poll."""
        self._due = self._rest_until = 0.0

    @property
    def next_poll(self) -> float | None:
        due = self._due - time.monotonic() + time.time()
        due = max(due, self._ticks.next or inf) if self._ticks else due
        return due if self._monitoring and due < inf else None

    def monitor(self, on: bool) -> None:
        if on != self._monitoring:
            self._monitoring, self._due, self._must_catch_up = on, 0, True
            self._engine.scheduler.run(self._poll)
            if self._expectation:
                self._engine.scheduler.run(self._check_arrivals)

    def recheck(self) -> None:
        self._must_catch_up = True
        if self._monitoring and self.intake.source.scan_only_lists:
            self._engine.scheduler.run(self._poll)

    def add_request(self, request: Request) -> None:
        self._triggers.append(_Trigger(request))
        self._engine.scheduler.run(self._poll)

    def retire(self) -> list[Request]:
        """Stops for good, and returns the requests that are still unanswered."""
        self._retired, triggers, self._triggers = True, self._triggers, []
        self._engine.scheduler.run(self._poll)
        return [trigger.request for trigger in triggers if trigger.request]

    def _wake(self) -> None:
        # Resting for as long as a scan takes keeps a stream of events from using a whole core.
        self._engine.scheduler.run(self._poll, self._rest_until - time.monotonic())

    def _is_wanted(self) -> bool:
        is_requested = any(trigger.request for trigger in self._triggers)
        return (self._monitoring or is_requested) and not self._retired and not self._engine.stopping.is_set()

    def _poll(self) -> None:
        if not self._is_wanted():
            self._drop_ticks()
            self.intake.close()
            return
        wait = self._until_due()
        if self._is_scheduled and self._monitoring and wait <= 0 and not self._triggers:
            self._triggers.append(_Trigger(None))
        if self._triggers or not self._is_scheduled:
            wait = self._scan_in_turn() if self._engine.membership.shared else self._scan()
        if wait == self._rate and _STEP * 4 <= wait < inf and not self._is_scheduled:
            wait -= (time.monotonic() + wait) % _STEP
        self._engine.scheduler.run(
            self._poll, min(wait, _CLOCK_CHECK) if self._is_scheduled else min(wait, 86400)
        )

    def _until_due(self) -> float:
        wait = self._due - time.monotonic()
        return max(wait, (self._ticks.next or inf) - time.time()) if self._ticks else wait

    def _scan_in_turn(self) -> float:
        """Taking is a task with the source's lock. Listing needs none, so an idle poll costs the ledger nothing."""
        if self.intake.source.scan_only_lists and not self._triggers and not self._must_catch_up:
            look = Scan(only_looks=True)
            wait = self._scan(look)
            if not look.has_found:
                return wait
        with self._engine.scheduler.exclusive(TaskKind.POLL, self._address or self.intake.profile.key):
            always, self._must_catch_up = self._must_catch_up, False
            if self.intake.catch_up(self._address, always) and self._ticks:
                self._ticks.reload()
                if self._until_due() > 0:
                    self._drop_ticks()
                if not self._triggers:
                    return self._until_due()
            if (wait := self._wait_after_peer()) > 0:
                self._drop_ticks()
                self._due = time.monotonic() + wait
                return wait
            return self._scan()

    def _wait_after_peer(self) -> float:
        """Where each poll makes a packet, a source that has moved here keeps its pace. Notes the poll if it is due."""
        engine, key, source = self._engine, self.intake.profile.key, self.intake.source
        is_paced = self._is_scheduled or not (
            source.scan_only_lists or type(source).watch is not Source.watch
        )
        if self._ticks or not is_paced or any(trigger.request for trigger in self._triggers):
            return 0
        with engine.ledger.db.read() as connection:
            instance, at = memos.recall(connection, _LAST_POLLS, [key]).get(key, "0 0").split()
        wait = self._rate - abs(time.time() - float(at))
        if wait > 0 and any(peer.id == int(instance) for peer in engine.membership.peers):
            return wait
        note = {key: f"{engine.membership.id} {time.time()}"}
        engine.commit(lambda connection: memos.remember(connection, _LAST_POLLS, note), False, scope=key)
        return 0

    def _drop_ticks(self) -> None:
        for trigger in [trigger for trigger in self._triggers if not trigger.request]:
            self._triggers.remove(trigger)

    def _scan(self, scan: Scan | None = None) -> float:
        """Returns the seconds until the next scan."""
        triggers = [trigger for trigger in self._triggers if trigger.only == self._triggers[0].only]
        scan, started = scan or Scan(), time.time()
        scan.only = triggers[0].only if triggers else None
        quiet = self.intake.source.quiet + 0.1
        waits = [quiet if trigger.until is None else trigger.until - time.monotonic() for trigger in triggers]
        scan.patience = max(waits, default=0)
        scan.wake = self._wake if self._monitoring and not self._is_scheduled else None
        if self._ticks and not scan.only:
            scan.on_completion = self._ticks.recorder(started)
            scan.tick = self._ticks.latest(started)
        self.intake.scan(scan, self._is_wanted)
        now = time.monotonic()
        self._rest_until = now + scan.scan_seconds
        if self._ticks and scan.complete and not scan.only:
            self._ticks.served(started)
        for trigger in triggers:
            trigger.accepted += scan.accepted
            trigger.until = trigger.until or now + quiet
            if (scan.complete or scan.error) and not self._retired:
                self._answer(trigger, scan)
        if self._ticks:
            self._due = (
                now + min(_RETRY_SECONDS, self._ticks.following(started) - time.time()) if scan.error else 0
            )
        else:
            self._due = now + self._rate
        if self._triggers:
            return scan.soonest if self._triggers[0] in triggers and scan.left else 0
        return (
            self._until_due() if self._is_scheduled else min(self._rate, max(scan.soonest, scan.scan_seconds))
        )

    def _answer(self, trigger: _Trigger, scan: Scan) -> None:
        if request := trigger.request:
            if self._expectation:
                self._expectation.check()
            # An item that will never be ready is a failure of this request, though not an outage of the source.
            failed = _describe([found for found in scan.left if found.wait == inf])
            left = _describe([found for found in scan.left if found.wait < inf])
            reply = Answer(trigger.accepted, left, scan.error or "\n".join(failed) or None)
            self._engine.commit(
                lambda connection: control.answer(connection, request.id, reply),
                scope=self.intake.profile.key,
            )
        if trigger in self._triggers:
            self._triggers.remove(trigger)

    def _check_arrivals(self) -> None:
        if self._expectation and self._monitoring and not self._retired:
            self._engine.scheduler.run(self._check_arrivals, min(self._expectation.check(), _CLOCK_CHECK))


def _describe(findings: Sequence[Found]) -> list[str]:
    more = [f"…and {len(findings) - _MAX_NAMES:,} more"] if len(findings) > _MAX_NAMES else []
    return [*(f"{found.name}: {found.why}" for found in findings[:_MAX_NAMES]), *more]
