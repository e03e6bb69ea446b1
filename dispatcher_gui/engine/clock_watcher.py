"""Notices when the system clock is set, during a run or between runs, so that nothing expires too early."""

import logging
import time
from contextlib import suppress

from sqlalchemy import Connection

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.maintenance import deadlines
from dispatcher_gui.model.clock import ClockRecord
from dispatcher_gui.model.units import format_duration

log = logging.getLogger(__name__)
_RECORD_EVERY = 600


class ClockWatcher:
    """The keeper of the ledger's record of the clock. It moves the ledger's deadlines when the clock is set."""

    def __init__(self, engine: EngineContext) -> None:
        self._engine, clock, now = engine, engine.context.clock, time.time()
        with engine.ledger.db.read() as connection:
            last = deadlines.recall_clock(connection, engine.ledger.places, now)
        if made_up := last.made_up(now):
            clock.note_jump(made_up)
        self._jumps_handled = len(clock.jumps())
        self._save(last.at_start(now, engine.monitoring))
        if clock.gaps:
            log.warning(
                "Dispatcher hasn't run for %d days, or the computer's clock is wrong. To be safe, it "
                "deletes nothing old and gives up on no delivery until it has run for a day.",
                (clock.gaps[-1].end - clock.gaps[-1].start) // 86400,
            )
        self._reset_distant_deadlines()

    def _save(self, record: ClockRecord) -> None:
        ledger, clock = self._engine.ledger, self._engine.context.clock
        self._record, self._recorded, clock.gaps = record, time.monotonic(), record.gaps

        def work(connection: Connection) -> None:
            deadlines.remember_clock(connection, ledger.places, record)
            if jumps := clock.jumps():
                deadlines.remember_jumps(connection, ledger.places, jumps)

        with suppress(LedgerError):  # an older record only makes the next start more careful
            ledger.db.write(work, synced=False)

    def _record_running(self) -> None:
        """Adds the running time since the last record. After a day of running, a gap between runs is believed."""
        self._save(self._record.after_running(time.monotonic() - self._recorded, time.time()))

    def _reset_distant_deadlines(self) -> None:
        engine = self._engine
        with engine.ledger.db.read() as connection:
            stranded = any(deadlines.stranded(connection, time.time()))
        if stranded:
            engine.commit(lambda connection: deadlines.bring_forward(connection, time.time()))
            engine.wake_all()

    def follow(self) -> bool:
        """Handles any jump of the clock since the last call, and returns whether there was one."""
        engine, jumps = self._engine, self._engine.context.clock.jumps()
        if len(jumps) == self._jumps_handled:
            if time.monotonic() > self._recorded + _RECORD_EVERY:
                self._record_running()
            return False
        seconds, now = sum(forward for _, forward in jumps[self._jumps_handled :]), time.time()
        wrong_since = min((gap.end for gap in self._record.gaps if gap.end > now), default=0)

        def work(connection: Connection) -> None:
            deadlines.remember_jumps(connection, engine.ledger.places, jumps)
            # Deadlines that other machines share stay, since their clocks were not set.
            if not engine.membership.peers:
                deadlines.move(connection, seconds, wrong_since)

        engine.commit(work)
        self._jumps_handled = len(jumps)
        self._record_running()
        # A deadline may have been on its way to the ledger.
        engine.scheduler.run(self._reset_distant_deadlines, 5)
        log.warning(
            "The clock was put %s by %s.",
            "forward" if seconds > 0 else "back",
            format_duration(round(abs(seconds))),
        )
        return True
