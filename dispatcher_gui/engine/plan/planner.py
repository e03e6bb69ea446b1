"""Plans one profile's queued packets, builds their outputs, and stores both."""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.engine.context import BATCH, BATCH_MEMORY, SHARES_OF
from dispatcher_gui.engine.intake.origins import Origins
from dispatcher_gui.engine.plan.approval import message_version, with_approval_needs
from dispatcher_gui.engine.plan.corrected_originals import CorrectedOriginals
from dispatcher_gui.engine.plan.fresh_fields import with_fresh_fields
from dispatcher_gui.engine.plan.plan_builder import Built, PlanBuilder
from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.scheduler.contract import Task, TaskKind
from dispatcher_gui.engine.send.profile_lanes import ProfileLanes
from dispatcher_gui.ledger import control, spool
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.queue import approvals, packet_plans, parts, plan_storage, unsent
from dispatcher_gui.ledger.queue.new_deliveries import ClaimedByLane, FreeLanes
from dispatcher_gui.ledger.queue.packet_plans import Outgoing, Planned, Unplanned
from dispatcher_gui.ledger.schema import Stage
from dispatcher_gui.model.deliveries import Plan
from dispatcher_gui.model.errors import explain, printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Item, Kind, Packet
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.secrets import redact

_GRACE_STEP = 0.25
"""Seconds between attempts to plan a task packet whose files have not arrived yet."""
_OUTAGE_STEP = 15
"""Seconds between attempts to plan a packet that needs a share, disk or list that is down."""
_BATCH_SECONDS = 0.5
_suspect_lock = threading.Lock()
"""A packet that may have crashed the engine is planned alone, so that another crash is blamed on the right one."""


class Planner:
    """The second stage for one profile: it turns packets into messages or sub-jobs."""

    def __init__(
        self,
        state: ProfileState,
        origins: Origins,
        lanes: ProfileLanes,
        on_planned: Callable[[Sequence[Planned]], None],
    ) -> None:
        self._engine, self._state, self._origins = state.engine, state, origins
        self._lanes, self._on_planned = lanes, on_planned
        self._scratch = state.engine.new_scratch()
        self._is_probing = state.engine.membership.shared
        """Until it is known how slow the conversions are, a large batch might leave other instances with none."""
        self._batch_size = state.engine.workers.count if self._is_probing else BATCH // 8
        self._outage_place = SHARES_OF + state.key
        self.task = state.engine.scheduler.register(
            Task(TaskKind.PLAN, state.key, self._run, self._runs_here, self._is_exclusive)
        )

    def _runs_here(self) -> bool:
        state = self._state
        is_ours = not state.may_loop or self._engine.membership.is_chosen(state.key, "loops")
        return state.is_working and not state.is_broken and is_ours

    def _is_exclusive(self) -> bool:
        """Of two packets with the same content, it is the later one that must be skipped."""
        return self._state.stops_on_error or bool(self._duplicates_span)

    def can_plan_at_once(self, items: Sequence[Item]) -> bool:
        """Whether these items may be planned as they are accepted, since they need no worker and no turn."""
        profile = self._state.profile
        if not (profile and profile.only_files_originals and self._runs_here()) or self._is_exclusive():
            return False
        return all(item.kind is Kind.DATA and not (item.problem or item.profile) for item in items)

    def plan_at_once(self, batch: Sequence[Unplanned]) -> None:
        """For the intake's thread, with packets that were claimed as they were accepted."""
        with self._engine.temporary_context() as context:
            self._start_batch(batch, context)()

    def _run(self) -> None:
        """While the workers build one batch, the next is planned and handed to them."""
        engine = self._engine
        unfinished: list[Callable[[], None]] = []

        def finish_previous_batch() -> None:
            if unfinished:
                unfinished.pop()()

        deadline = time.monotonic() + engine.scheduler.task_seconds
        while time.monotonic() < deadline and (batch := engine.retry_write(self._claim_batch)):
            if engine.membership.peers and len(batch) == self._batch_size:
                engine.scheduler.submit(self.task)  # another instance takes the next batch meanwhile
            is_suspect = batch[0].suspect
            if is_suspect:
                finish_previous_batch()
            with _suspect_lock if is_suspect else nullcontext():
                started = time.monotonic()
                finish_batch = self._start_batch(batch, engine.context_with(self._scratch))
                finish_previous_batch()
                is_timed_alone = is_suspect or self._is_probing
                if is_timed_alone or len(batch) < self._batch_size or any(map(_is_replanned, batch)):
                    finish_batch()
                else:
                    unfinished.append(finish_batch)
            self._adjust_batch_size(batch, time.monotonic() - started)
        if unfinished or time.monotonic() >= deadline:
            finish_previous_batch()
            # That batch may have left sub-jobs, or packets to be planned again.
            engine.scheduler.submit(self.task)
        self._review_runs()
        spool.clear(self._scratch)
        if self._outage_place in engine.outages and self._next_due() is None:
            message = "No packet is waiting for a share, a disk or a list any longer."
            engine.end_outage(self._outage_place, self._state.key, message)

    def _adjust_batch_size(self, batch: Sequence[Unplanned], seconds: float) -> None:
        """Slow conversions go in small batches, so that their results flow and a stop is quick."""
        in_memory = sum([len(file.data or b"") for queued in batch for file in queued.packet.files])
        ideal = len(batch) * min(_BATCH_SECONDS / (seconds + 1e-6), BATCH_MEMORY / (in_memory + 1))
        largest = min(BATCH, self._batch_size * (8 if self._is_probing else 2))
        self._is_probing &= len(batch) < self._batch_size or (
            seconds < _BATCH_SECONDS / 2 and largest < BATCH
        )
        self._batch_size = max(self._engine.workers.count, min(largest, int(ideal)))

    def _next_due(self) -> float | None:
        with self._engine.ledger.db.read() as connection:
            return packet_plans.next_due(connection, self._state.key, Stage.NEW)

    def _claim_batch(self) -> list[Unplanned]:
        engine, state = self._engine, self._state
        if not self._runs_here() or (due := self._next_due()) is None:
            return []
        now = time.time()
        if due > now:
            engine.scheduler.submit(self.task, due - now)
            return []
        size, one_at_a_time = self._batch_size, state.stops_on_error

        def claim(connection: Connection) -> list[Unplanned]:
            # The error that lets the next packet be claimed stops the profile in the ledger first, and here later.
            if one_at_a_time and control.switched(connection).get(state.key) is False:
                return []
            return packet_plans.claim(
                connection, engine.ledger.spool, state.key, engine.membership.id, now, size, one_at_a_time
            )

        return engine.ledger.db.write(claim, synced=False, scope=state.key)

    def _start_batch(self, batch: Sequence[Unplanned], context: Context) -> Callable[[], None]:
        """Plans the batch and starts to build it. Returns the function that waits for the outputs and stores them."""
        engine, started, version = self._engine, time.time(), self._state.version
        try:
            builder = PlanBuilder(self._state.profile, context, engine.workers)
            originals = CorrectedOriginals(engine.ledger, self._origins)
            drafts = [
                Planned(queued)
                if queued.reread is None
                else with_fresh_fields(originals.draft(queued), builder)
                for queued in batch
            ]
            plans = self._plans(builder, drafts)
            drafts = with_approval_needs(builder.profile, drafts, plans)
            for_approval = any(draft.needs_approval is not None for draft in drafts)
            collect = builder.start_building([queued.packet for queued in batch], plans, for_approval)
        except Exception as error:
            return partial(self._postpone, batch, error)

        def finish_batch() -> None:
            try:
                results = []
                for draft, plan, (built, problems, outage, notes) in zip(
                    drafts, plans, collect(), strict=True
                ):
                    if problems:
                        results.append(self._failure(draft, plan, problems, outage, started))
                    else:
                        planned = self._success(builder, draft, plan, built, notes)
                        results.append(self._match_parts(builder, planned, built))
                files = [file for planned in results for file in planned.all_files()]
                engine.ledger.spool.adopt(files)
            except Exception as error:
                self._postpone(batch, error)
            else:
                self._store(results, version)
                engine.checkpoint_after(files)

        return finish_batch

    def _plans(self, builder: PlanBuilder, drafts: Sequence[Planned]) -> list[Plan]:
        settled = [self._settled_plan(builder, draft) for draft in drafts]
        builder.run_steps(
            draft.source.packet for draft, plan in zip(drafts, settled, strict=True) if not plan
        )
        return [
            plan or self._plan(builder, draft.source) for draft, plan in zip(drafts, settled, strict=True)
        ]

    def _settled_plan(self, builder: PlanBuilder, draft: Planned) -> Plan | None:
        """The plan of a packet that fails, or has nothing to do, whatever its steps and targets say."""
        problem = draft.problem or draft.source.flaw
        if not problem and builder.profile:
            problem = self._engine.loop_guard.check(draft.source, builder.profile, builder.context)
        if problem:
            return Plan(problems=(problem,))
        return Plan() if _has_nothing_new(draft, builder) else None

    def _plan(self, builder: PlanBuilder, queued: Unplanned) -> Plan:
        awaits_files = queued.packet.kind is Kind.TASK and self._grace_left(queued) > 0
        return builder.plan(
            queued.packet, quiet=self._quiet_time if awaits_files else None, reread=bool(queued.reread)
        )

    def _success(
        self, builder: PlanBuilder, draft: Planned, plan: Plan, built: Sequence[Built], notes: Sequence[str]
    ) -> Planned:
        queued, revised, ordered = draft.source, _revised_packet(draft, plan), self._state.is_ordered
        if self._state.profile:
            self._engine.loop_guard.note_outputs(queued, built)
        outgoing = [
            Outgoing(self._lanes.id_for(route), key, message, files, ordered)
            for route, key, message, files in built
        ]
        if draft.needs_approval is not None:
            outgoing = [
                replace(each, version=message_version(builder.profile, route, message, files))
                for each, (route, _, message, files) in zip(outgoing, built, strict=True)
            ]
        packet = revised or queued.packet
        may_be_duplicate = self._duplicates_span and packet.files and packet.kind is not Kind.PART
        digest = _digest(packet.files) if may_be_duplicate else None
        return Planned(
            queued,
            outgoing,
            plan.children,
            revised=revised,
            receipts=draft.receipts,
            digest=digest,
            notes=notes,
            step_fields=_step_fields(draft, plan),
            needs_approval=draft.needs_approval,
        )

    def _failure(
        self, draft: Planned, plan: Plan, problems: Sequence[str], outage: str | None, started: float
    ) -> Planned:
        """The packet fails, unless it is given a time (`due`) at which it is planned again."""
        engine, state, queued = self._engine, self._state, draft.source
        grace = self._grace_left(queued) if plan.patient else 0
        due = time.time() + min(grace, _GRACE_STEP) if grace > 0 else None
        if outage and queued.packet.accepted > engine.context.clock.ago(state.policy.outage):
            due = time.time() + _OUTAGE_STEP
            if self._outage_place not in engine.outages:
                engine.report_outage(self._outage_place, state.key, outage)
        # A new packet holds back later ones for one quiet time, which a file that came with it needs to be ready.
        # That is measured to the start of the batch, since building the other packets may have taken long.
        is_young = (
            not (outage or plan.outage) and started < queued.packet.accepted + self._quiet_time + _GRACE_STEP
        )
        # A share that is down concerns one task packet, but a lookup's list or our disk concerns the later ones too.
        holds_later = bool(outage) and (plan.holds_later_packets or not plan.outage)
        return Planned(
            queued,
            problem=printable(redact("\n".join(problems))),
            due=due,
            keeps_its_place=(is_young or holds_later) and state.is_ordered,
            is_young=is_young,
            revised=_revised_packet(draft, plan),
            step_fields=_step_fields(draft, plan),
            needs_approval=draft.needs_approval,
            receipts=draft.receipts,
        )

    def _match_parts(self, builder: PlanBuilder, planned: Planned, built: Sequence[Built]) -> Planned:
        """For a packet that had parts before, compares those with the parts that it has now."""
        queued = planned.source
        may_differ = queued.reread is not None or queued.replaced or planned.children
        if not (queued.has_children and may_differ) or _has_nothing_new(planned, builder):
            return planned
        from dispatcher_gui.engine.plan.corrections import HandOverError, PartComparison

        packet, ledger = queued.packet, self._engine.ledger
        with ledger.db.read() as connection:
            earlier = parts.earlier_parts(connection, ledger.spool, packet.id)
            handed_over = parts.handed_over(connection, packet.id)
        profiles = self._engine.profiles.good | ({packet.profile: builder.profile} if builder.profile else {})
        comparison = PartComparison(builder, packet, profiles, handed_over)
        try:
            return replace(planned, matches=comparison.matches(planned.children, built, earlier))
        except HandOverError as error:
            return self._failure(planned, Plan(), [str(error)], None, time.time())

    def _postpone(self, batch: Sequence[Unplanned], error: Exception) -> None:
        """Treats an error of the whole batch as an outage. Only a fault of the machine holds back later packets."""
        reason = explain(error)
        results = [self._failure(Planned(queued), Plan(), [reason], reason, time.time()) for queued in batch]
        if not isinstance(error, OSError | LedgerError):
            results = [replace(planned, keeps_its_place=False) for planned in results]
        self._store(results, self._state.version)

    def _store(self, results: Sequence[Planned], version: int) -> None:
        duplicates_span = self._engine.context.clock.across_gap(self._duplicates_span)
        may_be_held = any(planned.needs_approval is not None for planned in results)

        def work(free: FreeLanes, connection: Connection) -> ClaimedByLane:
            # The profile may have been edited while this batch was being built.
            is_outdated = version != self._state.version
            claimed = plan_storage.store(
                connection, results, time.time(), duplicates_span, None if is_outdated else free
            )
            if is_outdated:
                ids = [planned.source.packet.id for planned in results]
                unsent.plan_again(connection, self._state.key, ids)
                unsent.run_steps_again(connection, self._state.key, ids)
            if may_be_held:
                approvals.review(connection, self._state.key, time.time())
            return claimed

        # Nothing is sent without a commit that syncs this one too, and a plan that is lost is made again.
        # What is held may be looked at, and must then be sent as it was.
        synced = may_be_held or any(planned.may_end_unsent for planned in results)
        # A packet that is planned again may change its sub-jobs in other profiles.
        scope = None if any(_is_replanned(planned.source) for planned in results) else self._state.key
        lanes = {outgoing.lane for planned in results for outgoing in planned.outgoing}
        self._lanes.fill(lanes, lambda free: self._engine.commit(partial(work, free), synced, scope))
        self._on_planned(results)
        if may_be_held:
            self._engine.on_notification()

    def _review_runs(self) -> None:
        """For runs whose last unplanned part has ended in another way, as when it was discarded."""
        engine, key = self._engine, self._state.key
        with engine.ledger.db.read() as connection:
            is_any_complete = bool(approvals.complete_runs(connection, key))
        if is_any_complete:
            engine.commit(lambda connection: approvals.review(connection, key, time.time()))
            engine.on_notification()
            engine.wake_all()

    def _grace_left(self, queued: Unplanned) -> float:
        """For how many more seconds a task packet may wait for the files that it names."""
        profile = self._state.profile
        if profile is None or queued.reread is not None:
            return 0
        # After the clock has been put back, a packet seems to come from the future. It must not wait until then.
        age = abs(time.time() - queued.packet.accepted)
        return self._engine.context.clock.across_gap(profile.source.grace) - age

    @property
    def _quiet_time(self) -> float:
        return self._state.profile.source.quiet if self._state.profile else 0

    @property
    def _duplicates_span(self) -> float:
        return (self._state.profile.settings.skip_duplicates or 0) if self._state.profile else 0


def _revised_packet(draft: Planned, plan: Plan) -> Packet | None:
    """The packet as it is to be stored, if rereading or planning has changed it."""
    packet = draft.source.packet
    if plan.files is not None and plan.files != packet.files:
        return replace(packet, files=plan.files)
    return draft.revised


def _step_fields(draft: Planned, plan: Plan) -> dict[str, Any] | None:
    return None if plan.fields == draft.source.packet.fields else plan.fields


def _is_replanned(queued: Unplanned) -> bool:
    return queued.reread is not None or queued.has_children


def _has_nothing_new(planned: Planned, builder: PlanBuilder) -> bool:
    """Whether the packet was queued only to see if its original was corrected, and it wasn't.

    Steps are run again all the same, since they or the lists that they read may have been corrected.
    """
    if not planned.source.for_part or planned.revised or planned.source.replaced:
        return False
    return not (builder.profile and builder.profile.data.get("steps"))


def _digest(files: Sequence[File]) -> str:
    return hashlib.sha256("".join(file.digest() for file in files).encode()).hexdigest()
