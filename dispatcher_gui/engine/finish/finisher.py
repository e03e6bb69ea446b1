"""Ends one profile's packets: tells their source, keeps what must be kept, and gives each its final state."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from sqlalchemy import Connection

from dispatcher_gui.engine.context import BATCH, ORIGINALS_OF, RECORDS_OF, SOURCE_OF, log_packets
from dispatcher_gui.engine.finish.records import CompletedLog, RecordsError, archive
from dispatcher_gui.engine.intake.origins import Origins
from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.scheduler.contract import Task, TaskKind
from dispatcher_gui.ledger import contents, control
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.queue import finish, packet_plans
from dispatcher_gui.ledger.queue.finish import FinishedPacket
from dispatcher_gui.ledger.queue.intake import receipts_of
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.errors import explain
from dispatcher_gui.model.packets import Kind, State
from dispatcher_gui.sources.contract import Ending
from dispatcher_gui.system.secrets import redact

log = logging.getLogger(__name__)
_RETRY_SECONDS = 5
_BACKLOG_SECONDS = 1


class Finisher:
    """The last stage for one profile. To settle a packet is to have its source put the original away."""

    def __init__(
        self,
        state: ProfileState,
        origins: Origins,
        completed_log: CompletedLog,
        plan_soon: Callable[[], None],
        halt_profile: Callable[[], None],
    ) -> None:
        self._engine, self._state, self._key = state.engine, state, state.key
        self._origins, self._completed_log = origins, completed_log
        self._plan_soon, self._halt_profile = plan_soon, halt_profile
        register = state.engine.scheduler.register
        self.task = register(Task(TaskKind.CLOSE, state.key, self._close, lambda: state.has_source))
        self.settling_task = register(
            Task(TaskKind.SETTLE, state.key, self._settle_late, lambda: state.has_source)
        )

    def finish_soon(self, more_follow: bool = False) -> None:
        """While a backlog is being sent, its packets are finished in groups, which leaves more time for sending."""
        self._engine.scheduler.submit(self.task, _BACKLOG_SECONDS if more_follow else 0)

    def finish_now(self) -> None:
        """For an engine whose scheduler has stopped."""
        if any(self._next_to_close()):
            with self._engine.scheduler.exclusive(self.task.kind, self.task.subject):
                self._close()

    def _close(self) -> None:
        engine, scheduler = self._engine, self._engine.scheduler
        deadline = time.monotonic() + scheduler.task_seconds
        while time.monotonic() < deadline or engine.stopping.is_set():
            batch, out_of_date = self._next_to_close()
            if out_of_date:
                engine.commit(partial(roll_up, ids=out_of_date), synced=False, scope=self._key)
                # All that is left of a packet may be held, which blocks no other.
                if self._state.stops_on_error:
                    self._plan_soon()
            try:
                if batch:
                    self._finish(batch, first_time=True)
            except RecordsError as error:
                engine.report_outage(RECORDS_OF + self._key, self._key, str(error))
                scheduler.submit(self.task, _RETRY_SECONDS)
                return
            if not out_of_date and len(batch) < BATCH and not any(packet.parent for packet in batch):
                return
        scheduler.submit(self.task)

    def _next_to_close(self) -> tuple[list[FinishedPacket], list[int]]:
        if not self._state.has_source:
            return [], []
        with self._engine.ledger.db.read() as connection:
            return finish.next_to_close(connection, self._key, time.time(), BATCH)

    def _settle_late(self) -> None:
        """Settles packets that were discarded, or that ended while their source couldn't be reached."""
        while not self._engine.stopping.is_set() and (batch := self._next_to_settle()):
            self._finish(batch, first_time=False)
        if self._state.has_source:
            with self._engine.ledger.db.read() as connection:
                due = packet_plans.next_due(connection, self._key, Stage.SETTLING)
            if due:
                self._engine.scheduler.submit(self.settling_task, max(due - time.time(), 0.001))

    def _next_to_settle(self) -> list[FinishedPacket]:
        if not self._state.has_source:
            return []
        with self._engine.ledger.db.read() as connection:
            return finish.next_batch(connection, self._key, Stage.SETTLING, time.time(), BATCH)

    def _finish(self, batch: Sequence[FinishedPacket], first_time: bool) -> None:
        engine, key = self._engine, self._key
        newly_ended = batch if first_time else ()
        done, failed, skipped = (
            [packet for packet in newly_ended if packet.verdict == verdict]
            for verdict in ("done", "error", "skipped")
        )
        engine.ledger.db.confirm_fence()
        receipts = self._settle(batch)
        notes = self._record_done(done) if done else []
        must_stop = bool(failed) and self._state.stops_on_error

        def work(connection: Connection) -> None:
            now = time.time()
            note(connection, now, notes)
            finish.finish(connection, key, batch, receipts, first_time, now + _RETRY_SECONDS, now)
            if must_stop:
                control.stop_after_error(connection, key)

        engine.commit(work, scope=key)
        engine.on_packets_ended()
        log_packets(key, "Delivered", [(packet.id, packet.name) for packet in done])
        log_packets(key, "Skipped", [(packet.id, packet.name) for packet in skipped])
        for packet in failed:
            log.error(
                "%s failed (packet %d): %s", packet.name, packet.id, packet.error, extra={"profile": key}
            )
        if must_stop:
            self._halt_profile()
            log.warning("Stopped, because a packet failed.", extra={"profile": key})
        if failed:
            engine.on_notification()
        if any(packet.receipts and packet.id not in receipts for packet in batch):
            engine.scheduler.submit(self.settling_task, _RETRY_SECONDS)
        if any(packet.parent for packet in batch):
            engine.wake_all()
        elif self._state.stops_on_error:  # such a profile plans a packet only when the one before has ended
            self._plan_soon()

    def _settle(self, batch: Sequence[FinishedPacket]) -> dict[int, str | None]:
        """Returns the receipts that each settled packet keeps. Packets whose source is down are left out."""
        engine, key = self._engine, self._key
        by_origin: dict[int, list[tuple[int, Ending]]] = defaultdict(list)
        states = {verdict: State(verdict) for verdict in {packet.verdict for packet in batch}}
        for packet in batch:
            state = states[packet.verdict]
            error = packet.error if state in (State.ERROR, State.DISCARDED) else None
            for receipt in receipts_of(packet.receipts):
                origin = self._origins.locate(packet.origin or 0, receipt)
                by_origin[origin].append((packet.id, Ending(receipt, state, error)))
        kept: dict[int, list[str]] = defaultdict(list)
        for origin, endings in by_origin.items():
            try:
                with self._origins.open(origin) as source:
                    new_receipts = source.settle([ending for _, ending in endings])
            except Exception as error:
                reason = (
                    f"{self._state.name}: the originals of finished packets can't be moved, deleted or "
                    f"marked yet: {explain(error)}"
                )
                engine.report_outage(
                    ORIGINALS_OF + key, key, reason, announce=SOURCE_OF + key not in engine.outages
                )
                continue
            engine.end_outage(
                ORIGINALS_OF + key,
                key,
                "The originals of finished packets can be moved, deleted or marked again.",
            )
            for (id, _), new_receipt in zip(endings, new_receipts, strict=True):
                kept[id] += [new_receipt] if new_receipt else []
        return {id: to_json(receipts) if receipts else None for id, receipts in kept.items()}

    def _record_done(self, done: Sequence[FinishedPacket]) -> list[tuple[int, str]]:
        """Archives and logs delivered packets, which is safe to repeat. Returns notes for their timelines."""
        engine = self._engine
        with engine.ledger.db.read() as connection:
            to_archive = finish.to_archive(connection, engine.ledger.spool, [packet.id for packet in done])
        for lane, shipment in to_archive:
            with engine.temporary_target(lane) as target:
                archive(engine.context.home, shipment, target.copies(shipment))
        notes = self._discard_sources([packet for packet in done if packet.kind == Kind.TASK])
        self._completed_log.add(self._state.name, done)
        engine.end_outage(
            RECORDS_OF + self._key, self._key, "Delivered packets can be archived and logged again."
        )
        return notes

    def _discard_sources(self, tasks: Sequence[FinishedPacket]) -> list[tuple[int, str]]:
        if not tasks:
            return []
        from dispatcher_gui.engine.task_packets.discardable_sources import discard_sources

        files = {packet.id: contents.describe(packet.files) for packet in tasks}
        return [(id, redact(text)) for id, text in discard_sources(self._engine, files)]
