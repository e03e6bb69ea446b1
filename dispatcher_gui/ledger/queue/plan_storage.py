"""Stores the planner's results: deliveries, sub-jobs, and each packet's next stage."""

from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, bindparam, func, select, update

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.history import stale_texts
from dispatcher_gui.ledger.queue import (
    approvals,
    duplicates,
    intake,
    interruptions,
    new_deliveries,
    parts,
    redelivery,
)
from dispatcher_gui.ledger.queue.new_deliveries import ClaimedByLane, FreeLanes, OwedMessage
from dispatcher_gui.ledger.queue.packet_plans import Planned
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, packets
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.packets import ALREADY_SERVED, Item, Kind, Packet, State

_MOVE = (
    update(packets)
    .where(among(packets.c.id))
    .values(
        {name: bindparam(f"new_{name}") for name in ("state", "stage", "verdict", "error", "due", "in_line")}
    )
)
_MOVE_ON = _MOVE.values(crashes=0, reread=None, for_part=None, decision=None)
_REVISE = Bulk(
    update(packets)
    .where(packets.c.id == bindparam("packet"))
    .values(receipts=func.coalesce(bindparam("new_receipts"), packets.c.receipts)),
    "files fields flaw new_receipts packet",
)
_SET_STEP_FIELDS = Bulk(update(packets).where(packets.c.id == bindparam("packet")), "step_fields packet")
# Adding "" keeps SQLite from searching the index of states, which is slower than looking up the ids.
_DISCARDED = select(packets.c.id).where(among(packets.c.id), packets.c.state + "" == State.DISCARDED.value)


class _NextStage(NamedTuple):
    """The columns that say where a packet goes after planning."""

    state: State
    stage: Stage
    verdict: State | None = None
    error: str | None = None
    due: float | None = None
    in_line: bool = False


_SENDING = _NextStage(State.QUEUED, Stage.SENDING)
_BEING_SENT = _NextStage(State.RUNNING, Stage.SENDING)


def _skipped(reason: str) -> _NextStage:
    return _NextStage(State.RUNNING, Stage.CLOSING, State.SKIPPED, reason)


def _after_problem(plan: Planned) -> _NextStage:
    if plan.due is None:
        return _NextStage(State.RUNNING, Stage.CLOSING, State.ERROR, plan.problem, None, plan.keeps_its_place)
    state = State.QUEUED if plan.keeps_its_place and plan.is_young else State.WAITING
    return _NextStage(state, Stage.NEW, None, plan.problem, plan.due, plan.keeps_its_place)


def store(
    connection: Connection,
    plans: Sequence[Planned],
    now: float,
    duplicates_span: float = 0,
    free: FreeLanes | None = None,
) -> ClaimedByLane:
    """Returns the messages that the `free` lanes have claimed."""
    # A person may discard a packet while it is being planned.
    if discarded := {*connection.scalars(_DISCARDED, {"ids": [plan.source.packet.id for plan in plans]})}:
        plans = [plan for plan in plans if plan.source.packet.id not in discarded]
    if not plans:
        return {}
    stale_texts.mark_packets(connection, [plan.source.packet.id for plan in plans])
    plans = approvals.with_earlier_approvals(connection, plans)
    digests = [
        (plan.source.packet.id, plan.digest)
        for plan in plans
        if plan.digest and plan.source.packet.kind is not Kind.RESEND
    ]
    duplicate_of = duplicates.find(connection, plans[0].source.packet.profile, digests, now, duplicates_span)
    own_plans = [plan for plan in plans if not plan.problem and not plan.source.for_part]
    remainders = redelivery.remainders(connection, own_plans)
    to_roll_up = [
        *remainders,
        *(plan.source.packet.id for plan in own_plans if plan.source.reread is not None),
    ]
    _store_revised(connection, [(plan, plan.revised) for plan in plans if plan.revised])
    _SET_STEP_FIELDS(
        connection, [(to_json(plan.step_fields), plan.source.packet.id) for plan in plans if plan.step_fields]
    )
    moves: dict[_NextStage, list[int]] = defaultdict(list)
    owed: list[OwedMessage] = []
    for plan in plans:
        source, id = plan.source, plan.source.packet.id
        remainder = remainders.get(id)
        keeps_deliveries = remainder is not None and remainder.keeps_deliveries
        if plan.problem:
            moves[_after_problem(plan)].append(id)
        elif source.for_part:
            _store_parts(connection, plan, now)
            to_roll_up.append(id)
            moves[_SENDING].append(id)
        elif id in duplicate_of and not keeps_deliveries and not source.has_children:
            moves[_skipped(f"Its content is the same as packet {duplicate_of[id]}'s.")].append(id)
        else:
            for position, outgoing in enumerate(plan.outgoing):
                recipients = remainder.recipients[position] if remainder else outgoing.message.recipients
                if recipients:
                    owed.append(OwedMessage(source, outgoing, recipients))
            if remainder and remainder.served_targets:
                plan = _with_part_fields(plan, {ALREADY_SERVED: remainder.served_targets})
            if plan.children or plan.matches is not None:
                _store_parts(connection, plan, now)
                to_roll_up.append(id)
            if plan.outgoing or plan.children or keeps_deliveries:
                moves[_SENDING].append(id)
            else:
                moves[_skipped("No target applies to it, or it held nothing to deliver.")].append(id)
    note(connection, now, [(plan.source.packet.id, text) for plan in plans for text in plan.notes])
    claimed = new_deliveries.add(connection, owed, None if remainders else free)
    if running := {message.shipment.packet for messages in claimed.values() for message in messages}:
        moves[_BEING_SENT] = [*running]
        moves[_SENDING] = [id for id in moves[_SENDING] if id not in running]
    if remainders:
        interruptions.pass_restarts_on(connection, [*remainders])
    for move, ids in moves.items():
        _move(connection, ids, move)
    _track_replacements(connection, plans, now)
    approvals.record_runs(connection, plans)
    roll_up(connection, to_roll_up)
    return claimed


def _move(connection: Connection, ids: Sequence[int], move: _NextStage) -> None:
    values = {
        f"new_{name}": str(value) if isinstance(value, StrEnum) else value
        for name, value in move._asdict().items()
    }
    if ids:
        connection.execute(_MOVE if move.stage is Stage.NEW else _MOVE_ON, {"ids": ids, **values})


def _with_part_fields(plan: Planned, fields: dict[str, Any]) -> Planned:
    def extended(item: Item) -> Item:
        return item if item.profile else replace(item, fields=item.fields | fields)

    matches = plan.matches and [replace(match, item=extended(match.item)) for match in plan.matches]
    return replace(plan, children=[*map(extended, plan.children)], matches=matches)


def _store_parts(connection: Connection, plan: Planned, now: float) -> None:
    source, packet = plan.source, plan.source.packet
    if plan.matches is not None:
        is_resubmitted = source.reread is not None
        retry = is_resubmitted and not source.for_part
        parts.store(
            connection, packet, source.root, plan.matches, source.decision, retry, is_resubmitted, now
        )
    elif plan.children:
        intake.accept(connection, packet.profile, plan.children, now, parent=packet.id)


def _track_replacements(connection: Connection, plans: Sequence[Planned], now: float) -> None:
    """A correction stays marked until it has reached the packet's parts."""
    if reached := [plan.source.packet.id for plan in plans if plan.source.replaced and not plan.problem]:
        connection.execute(update(packets).where(among(packets.c.id, reached)).values(replaced=None))
    if parents := [plan.source.packet.id for plan in plans if plan.source.has_children and not plan.problem]:
        parts.release_resubmitted(connection, parents)
    if failed := [plan for plan in plans if plan.problem and plan.source.has_children]:
        corrected = [plan.source.packet.id for plan in failed if plan.revised]
        connection.execute(update(packets).where(among(packets.c.id, corrected)).values(replaced=True))
        parts.hold_resubmitted(connection, [plan.source.packet.id for plan in failed], now)


def _store_revised(connection: Connection, revised: Sequence[tuple[Planned, Packet]]) -> None:
    listings = contents.store(connection, [(plan.source.root, packet.files) for plan, packet in revised])
    rows = []
    for (plan, packet), listing in zip(revised, listings, strict=True):
        receipts = None if plan.receipts is None else to_json(plan.receipts)
        rows.append((listing, to_json(packet.fields), plan.source.flaw, receipts, packet.id))
    _REVISE(connection, rows)
