"""Runs work to its end, with the engine that holds the home or else with a temporary one."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.job_service import job_service
from dispatcher_gui.engine.engine import Engine
from dispatcher_gui.engine.lock import BusyError
from dispatcher_gui.engine.profiles import load_settings
from dispatcher_gui.engine.switches import Switches
from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.ledger import control
from dispatcher_gui.ledger.control import Answer
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import held_runs, packet_history, search_index
from dispatcher_gui.ledger.queue import pending_work
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.held_runs import HeldRun
from dispatcher_gui.model.history import PacketFilter, PacketSummary
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import NOTICES, SUBMITTED, UNDER_WAY, State

log = logging.getLogger(__name__)
SOON_SECONDS = 5
"""A retry that is due within this time is waited for."""
Progress = Callable[[int, int], None]
"""A callback that is given how many packets have ended, and how many have not."""


@dataclass(frozen=True)
class RunResult:
    """How a run ended."""

    counts: Mapping[str, int]
    """The number of packets that ended in each state."""
    failed: Sequence[PacketSummary]
    waiting: Sequence[PacketSummary]
    left: Sequence[str]
    """What the sources hold that wasn't complete enough to take."""
    problems: Sequence[str]
    """Messages about sources that couldn't be read, and profiles that are stopped."""
    broken: Sequence[str] = ()
    """Messages about profiles that aren't valid."""
    held: Sequence[tuple[PacketSummary, HeldRun]] = ()
    """The runs that wait for approval, without their parts."""


@contextmanager
def monitoring(home: Home, names: Sequence[str] = (), workers: WorkerPool | None = None) -> Iterator[Engine]:
    """Runs an engine for the named profiles, or for all. Raises `BusyError` if another holds the home."""
    only = None
    if names:
        with HomeService(home) as home_service:
            only = [home_service.profiles.require(name).key for name in names]
    settings = load_settings(home)
    with Engine(home, settings, only, workers=workers) as engine, job_service(home, settings):
        log.info("Monitoring %s in %s.", ", ".join(only) if only else "the profiles", home.root)
        yield engine
        log.info("Stopping, once the deliveries in progress have finished.")
    log.info("Stopped.")


def run_once(
    home_service: HomeService,
    names: Sequence[str] = (),
    row: str | None = None,
    progress: Progress | None = None,
    workers: WorkerPool | None = None,
) -> RunResult:
    profiles = home_service.profiles
    named = [profiles.require(name) for name in names]
    if row is not None and (len(named) != 1 or not named[0].source.takes_ids):
        raise SetupError(
            "--id runs one row of a queue table, so name one profile that has an sql-queue source."
        )
    with home_service.read() as connection:
        switches = Switches(profiles, control.switched(connection))
        busy = control.profiles_with_work(connection)
    if named:
        polls = {profile.key: True for profile in named}
    else:
        polls = {key: False for key in (*busy, SUBMITTED) if key not in profiles.broken}
        polls |= {key: not profile.settings.cron for key, profile in profiles.good.items()}
        off = {key for key in profiles.good if not switches.is_on(key)}
        # A profile that was stopped with unsent packets is still asked, so that the result names them.
        held = {key for key in off if key in switches.overrides and key in busy}
        polls = {key: poll for key, poll in polls.items() if key not in off - held}
    result = _RunWaiter(
        home_service, polls, [profile.key for profile in named], progress, row, workers=workers
    ).run()
    return replace(result, broken=[] if named else [*profiles.broken.values()])


def run_submitted(
    home_service: HomeService, key: str, ids: Sequence[int], progress: Progress | None = None
) -> RunResult:
    """Waits for the end of packets that have just been submitted to this profile."""
    return _RunWaiter(home_service, {key: False}, [key], progress, ids=ids).run()


def switch(home_service: HomeService, key: str, running: bool) -> bool:
    """Waits for the engine to obey, so that a file dropped after a stop stays. False if none is running."""
    home_service.switch(key, running)
    if not home_service.has_engine():
        return False
    request, deadline = home_service.request_run(key, poll=False), time.monotonic() + SOON_SECONDS
    try:
        while time.monotonic() < deadline and not home_service.answers([request]):
            time.sleep(0.01)
    finally:
        home_service.withdraw([request])
    return True


class _RunWaiter:
    """One run that a command waits for. It starts an engine of its own if no other holds the home."""

    def __init__(
        self,
        home_service: HomeService,
        polls: Mapping[str, bool],
        named: Collection[str],
        progress: Progress | None,
        row: str | None = None,
        ids: Sequence[int] | None = None,
        workers: WorkerPool | None = None,
    ) -> None:
        """`polls` says, for each profile, whether to scan its source. `named` profiles run even if disabled."""
        self._home_service, self._polls, self._named = home_service, polls, named
        self._progress, self._row, self._ids = progress, row, ids
        self._workers, self._started = workers, time.time()
        self._engine: Engine | None = None

    def run(self) -> RunResult:
        try:
            answers = self._wait(self._polls, self._ids)
            self._wait({NOTICES: False}, None)
        finally:
            if self._engine:
                self._engine.stop()
        if self._engine:  # A home that only such runs serve has no other engine to do it.
            with suppress(LedgerError):
                search_index.limit_backlog(self._home_service.ledger.db)
        return self._result(answers)

    def _wait(self, polls: Mapping[str, bool], ids: Sequence[int] | None) -> list[Answer]:
        home_service = self._home_service
        requests = home_service.ledger.db.write(
            lambda connection: {
                control.ask(connection, key, poll, self._row if poll else None, time.time()): key
                for key, poll in polls.items()
            }
        )
        self._wake_own_engine()
        pause, costs = 0.005, [0.0]
        try:
            while True:
                if self._engine is None and not home_service.has_engine():
                    # An engine works only for open requests, and one that has ended may have answered ours.
                    answered = {requests[id] for id in home_service.answers([*requests])}
                    if self._try_to_start_engine():
                        requests |= {home_service.request_run(key, poll=False): key for key in answered}
                        self._wake_own_engine()
                started = time.thread_time()
                with home_service.read() as connection:
                    answers = control.answers(connection, [*requests])
                    idle = {requests[id] for id, answer in answers.items() if answer.idle}
                    if len(answers) == len(requests) and not self._has_pending_work(
                        connection, polls, idle, ids
                    ):
                        return [*answers.values()]
                    self._report_progress(connection)
                pause, costs = min(pause * 1.5, 0.1), [*costs[-2:], time.thread_time() - started]
                # Checking costs more as the backlog grows, so it is kept to a tenth of the processor's time.
                time.sleep(rest := min(costs) * 10)
                (self._engine.wait_for_progress if self._engine else time.sleep)(max(pause - rest, 0))
        finally:
            home_service.withdraw([*requests])

    def _has_pending_work(
        self, connection: Connection, polls: Collection[str], idle: set[str], ids: Sequence[int] | None
    ) -> bool:
        """For these profiles and any that they handed work to, without the stopped ones."""
        profiles = self._home_service.profiles
        switches = Switches(profiles, control.switched(connection), self._named)

        def active(keys: Collection[str]) -> set[str]:
            return {key for key in {*keys} - {*profiles.broken} if switches.is_on(key)}

        def will_move(keys: set[str]) -> bool:
            horizon = time.time() + SOON_SECONDS
            return pending_work.will_move(connection, [*keys - idle], ids, horizon, self._started)

        def given_work() -> set[str]:
            return active(control.profiles_with_sub_jobs(connection)) if {*polls} != {NOTICES} else set()

        # Looking for sub-jobs goes through the whole backlog, so it comes last.
        if will_move(own := active(polls)):
            return True
        keys = own | given_work()
        # Work may have been handed to yet another profile meanwhile.
        return will_move(keys) or bool(given_work() - keys)

    def _try_to_start_engine(self) -> bool:
        """False if another engine was first."""
        home_service = self._home_service
        engine = Engine(
            home_service.home, home_service.settings, self._named, monitoring=False, workers=self._workers
        )
        with suppress(BusyError):
            engine.start()
            self._engine = engine
        return self._engine is not None

    def _wake_own_engine(self) -> None:
        if self._engine:
            self._engine.wake()

    def _filter(self, *states: State) -> PacketFilter:
        return PacketFilter(states, [*self._polls], ids=self._ids)

    def _report_progress(self, connection: Connection) -> None:
        if self._progress:
            unfinished = packet_history.count(connection, self._filter(*UNDER_WAY))
            self._progress(sum(self._counts(connection).values()), unfinished)

    def _counts(self, connection: Connection) -> Counter[str]:
        if self._ids is not None:
            return Counter(
                packet.state for packet in packet_history.each(connection, self._filter()) if packet.finished
            )
        recent = packet_history.finished_since(connection, self._started)
        return sum((recent[key] for key in self._polls), Counter())

    def _result(self, answers: Sequence[Answer]) -> RunResult:
        with self._home_service.read() as connection:
            errors = packet_history.each(connection, self._filter(State.ERROR))
            since = self._started if self._ids is None else 0
            return RunResult(
                counts=self._counts(connection),
                failed=[packet for packet in errors if (packet.finished or 0) >= since],
                waiting=[*packet_history.each(connection, self._filter(*UNDER_WAY))],
                left=[text for answer in answers for text in answer.left],
                problems=[answer.error for answer in answers if answer.error],
                held=[*self._held_runs(connection)],
            )

    def _held_runs(self, connection: Connection) -> Iterator[tuple[PacketSummary, HeldRun]]:
        held = {packet.id: packet for packet in packet_history.each(connection, self._filter(State.HELD))}
        for packet in held.values():
            if packet.parent not in held and (run := held_runs.summary(connection, packet.id)):
                yield packet, run
