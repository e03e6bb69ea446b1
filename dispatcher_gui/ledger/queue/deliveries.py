"""Lets lanes claim deliveries, and records the results.

A delivery is one message to one recipient. A message is the request and files that a target sends in one go.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby, starmap
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    and_,
    bindparam,
    case,
    func,
    literal_column,
    null,
    or_,
    select,
    update,
)

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.queue import intake, unsent
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, deliveries, lanes, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among, chunks, update_by_id
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.deliveries import Route, Shipment
from dispatcher_gui.model.outcomes import DeliveryChange
from dispatcher_gui.model.packets import UNFINISHED, Item, State
from dispatcher_gui.model.units import format_duration

if TYPE_CHECKING:
    from dispatcher_gui.model.packages import Findings


class LaneRecord(Struct, frozen=True):
    """A lane as the ledger stores it: one profile's route to one target."""

    id: int
    profile: str
    route: Route
    destination: str


class DeliveryClaim(Struct, frozen=True, gc=False):
    """The right to record one delivery's outcome. A later claim raises `fence`, which ends this one."""

    id: int
    fence: int
    attempts: int


class ClaimedMessage(Struct, frozen=True, gc=False):
    """A message that a lane has claimed and may send."""

    shipment: Shipment
    claims: Sequence[DeliveryClaim]
    """One for each of its recipients."""
    line: str | None
    """In one lane, messages with the same line keep their order, so a retry holds back those behind it."""
    intent: str | None
    """Set if an earlier attempt has staged its file."""


class DeliveryResult(Struct, frozen=True, gc=False):
    """The new state of one delivery after an attempt."""

    packet: int
    claim: DeliveryClaim
    change: DeliveryChange
    at: float
    note: str | None = None
    intent: str | None = None
    uncertain: bool = False
    event: str | None = None
    children: Sequence[Item] = ()
    results: "Findings | None" = None


class _DeliveryRow(Struct, frozen=True, gc=False):
    """The columns that a claim reads."""

    message: int
    id: int
    fence: int
    attempts: int
    recipient: str
    packet: int
    key: str
    line: str | None
    intent: str | None
    restarts: int
    request: str | None
    files: str | None


def in_lane(state: State, columns: Any = deliveries.c) -> ColumnElement[bool]:
    """The unfinished deliveries in this state, of the lane that the parameter "lane_id" names."""
    return and_(
        columns.lane == bindparam("lane_id"), columns.finished.is_(None), columns.state == state.value
    )


_other = deliveries.alias().c
_IS_DUE = or_(deliveries.c.due.is_(None), deliveries.c.due <= bindparam("now"))
_BLOCKED_LINES = select(_other.line).where(
    in_lane(State.WAITING, _other), _other.line.is_not(None), _other.due > bindparam("now")
)
_FIRST_UNPLANNED = [
    select(packets.c.root)
    .where(packets.c.profile == bindparam("profile_key"), packets.c.stage == stage.value)
    .where(or_(packets.c.state != State.WAITING.value, packets.c.in_line))
    .order_by(packets.c.root)
    .limit(1)
    .scalar_subquery()
    for stage in (Stage.PLANNING, Stage.NEW)
]
_ROWS = select(*deliveries.c[_DeliveryRow.__struct_fields__]).order_by(deliveries.c.root, deliveries.c.id)


def _next_in_line(*conditions: ColumnElement[bool]) -> Select[Any]:
    line_is_free = or_(deliveries.c.line.is_(None), deliveries.c.line.not_in(_BLOCKED_LINES))
    # A resubmitted packet or a sub-job that is yet to be planned keeps its place before later ones.
    in_turn = [deliveries.c.root <= func.coalesce(first, 2**62) for first in _FIRST_UNPLANNED]
    return _ROWS.where(*conditions, line_is_free, *in_turn).limit(bindparam("limit"))


_NEXT = _next_in_line(in_lane(State.QUEUED))
_PROBE = _next_in_line(
    deliveries.c.lane == bindparam("lane_id"),
    deliveries.c.finished.is_(None),
    deliveries.c.state != State.RUNNING.value,
    deliveries.c.state != State.HELD.value,
    _IS_DUE,
)
_REST_OF_MESSAGE = _ROWS.where(
    deliveries.c.state != State.RUNNING.value,
    deliveries.c.packet == bindparam("packet_id"),
    deliveries.c.message == bindparam("message_id"),
    deliveries.c.id > bindparam("after"),
    deliveries.c.finished.is_(None),
    _IS_DUE,
)
_REQUEUE_DUE = (
    update(deliveries)
    .where(in_lane(State.WAITING), _IS_DUE)
    .values(state=State.QUEUED.value, due=None, parked=None)
    .returning(deliveries.c.packet)
)
_CLAIM = (
    update(deliveries)
    .where(among(deliveries.c.id))
    .values(state=State.RUNNING.value, fence=deliveries.c.fence + 1, holder=bindparam("instance"))
    .values(in_flight=bindparam("max_in_flight"))
)
_MARK_PACKETS_RUNNING = (
    update(packets)
    .where(among(packets.c.id), packets.c.stage == Stage.SENDING.value)
    .values(state=State.RUNNING.value)
)
_CLAIMED_BY_ANOTHER = (
    select(deliveries.c.id)
    .where(in_lane(State.RUNNING), deliveries.c.holder != bindparam("instance"))
    .limit(1)
)
_OVERDUE = (
    deliveries.c.lane.in_(select(lanes.c.id)),
    deliveries.c.finished.is_(None),
    deliveries.c.state == State.RUNNING.value,
    deliveries.c.holder.is_(None),
    deliveries.c.due <= bindparam("now"),
)
_ANY_OVERDUE = select(deliveries.c.id).where(*_OVERDUE).limit(1)
_SET_INTENTS = Bulk(
    update_by_id(deliveries, "intent").where(deliveries.c.fence == bindparam("claimed_fence")),
    "entries claimed_fence",
)
_DELIVERED = Bulk(
    update_by_id(deliveries, "note")
    .where(deliveries.c.fence == bindparam("claimed_fence"), deliveries.c.finished.is_(None))
    .values(attempts=deliveries.c.attempts + literal_column("1"))
    .values(holder=null(), due=null(), error=null(), intent=null()),
    "entries claimed_fence state finished",
)
_RECORD = Bulk(
    update(deliveries)
    .where(
        deliveries.c.id == bindparam("delivery_id"),
        deliveries.c.fence == bindparam("claimed_fence"),
        deliveries.c.finished.is_(None),
    )
    .values(holder=null()),
    "state attempts due timeout finished error uncertain note intent delivery_id claimed_fence",
)
_NEXT_RETRY = select(func.min(deliveries.c.due)).where(in_lane(State.WAITING))
_NEXT_DUE = select(
    select(deliveries.c.id).where(in_lane(State.QUEUED)).exists(),
    select(func.min(func.coalesce(deliveries.c.due, 0))).where(in_lane(State.WAITING)).scalar_subquery(),
)


class ClaimRequest(Struct, frozen=True):
    """One instance's request for a lane's next messages."""

    holder: int
    limit: int
    probing: bool = False
    """The destination is down, so the other deliveries stay waiting."""
    exclusive: bool = False
    """The lane keeps strict order, so nothing is claimed while another instance has claimed any of it.

    The task's lock does not suffice: an instance that stops may free it before its claims have been recovered.
    """
    in_flight: int = 1
    """How many of the lane's messages can be under way at once. Recovery from a crash needs to know."""


def claim(
    connection: Connection, spool: SpoolFolder, lane: LaneRecord, now: float, request: ClaimRequest
) -> tuple[list[ClaimedMessage], float | None]:
    """Claims the lane's next messages. If there are none, returns when a retry is due."""
    values = {"lane_id": lane.id, "now": now}
    if request.exclusive and connection.scalar(
        _CLAIMED_BY_ANOTHER, {"lane_id": lane.id, "instance": request.holder}
    ):
        return [], None
    if not request.probing:
        roll_up(connection, connection.scalars(_REQUEUE_DUE, values).all())
    query = _PROBE if request.probing else _NEXT
    rows = [*connection.execute(query, {**values, "profile_key": lane.profile, "limit": request.limit}).all()]
    if not rows:
        return [], next_retry(connection, lane.id)
    if len(rows) == request.limit:  # the limit may have cut between two recipients of one message
        last = rows[-1]
        rest = {"packet_id": last.packet, "message_id": last.message, "after": last.id, "now": now}
        rows += connection.execute(_REST_OF_MESSAGE, rest).all()
    claimed = [*starmap(_DeliveryRow, rows)]
    connection.execute(
        _CLAIM,
        {"ids": [row.id for row in claimed], "instance": request.holder, "max_in_flight": request.in_flight},
    )
    connection.execute(_MARK_PACKETS_RUNNING, {"ids": [row.packet for row in claimed]})
    return _messages(connection, spool, claimed), None


def _messages(
    connection: Connection, spool: SpoolFolder, rows: Sequence[_DeliveryRow]
) -> list[ClaimedMessage]:
    """Groups deliveries into their messages, and loads the files."""
    groups = [[*group] for _, group in groupby(rows, attrgetter("message"))]
    # Only a message's first delivery holds its request and files, and that one may be finished already.
    heads: list[Any] = [
        first if first.files else connection.execute(_ROWS.where(deliveries.c.id == first.message)).one()
        for first, *_ in groups
    ]
    loaded = contents.load(connection, spool, [head.files for head in heads])
    messages = []
    for group, head, files in zip(groups, heads, loaded, strict=True):
        first, recipients = group[0], tuple([row.recipient for row in group])
        request = msgspec.json.decode(head.request)
        shipment = Shipment(first.key, first.packet, request, files, recipients, first.restarts, first.id)
        claims = [DeliveryClaim(row.id, row.fence + 1, row.attempts) for row in group]
        messages.append(ClaimedMessage(shipment, claims, first.line, first.intent))
    return messages


def set_intents(connection: Connection, intents: Sequence[tuple[DeliveryClaim, str | None]]) -> None:
    _SET_INTENTS(connection, _by_fence(intents))


def mark_delivered(connection: Connection, notes: Sequence[tuple[DeliveryClaim, str | None]]) -> None:
    """Writes the least that keeps these deliveries from being sent again. The finisher sees to their packets."""
    _DELIVERED(connection, _by_fence(notes, State.DONE.value, time.time()))


def _by_fence(values: Sequence[tuple[DeliveryClaim, str | None]], *extra: object) -> list[tuple[Any, ...]]:
    groups: dict[int, dict[int, str | None]] = defaultdict(dict)
    for claim, value in values:
        groups[claim.fence][claim.id] = value
    return [(to_json(entries), fence, *extra) for fence, entries in groups.items()]


def record(connection: Connection, results: list[DeliveryResult]) -> None:
    rows = []
    for result in results:
        change, claim = result.change, result.claim
        finished = None if change.state in UNFINISHED else result.at
        outcome = str(change.state), change.attempts, change.due, change.timeout, finished, change.error
        rows.append((*outcome, result.uncertain, result.note, result.intent, claim.id, claim.fence))
        if result.event:
            note(connection, result.at, [(result.packet, result.event)])
        if result.children and _is_valid(connection, claim):
            intake.accept(connection, "", result.children, result.at, parent=result.packet)
        if result.results and _is_valid(connection, claim):
            from dispatcher_gui.ledger.queue import module_attempts

            module_attempts.record(connection, claim.id, result.results, result.at)
    _RECORD(connection, rows)
    unsent.take_back_returned(connection, [result.packet for result in results])
    roll_up(connection, [result.packet for result in results])


def _is_valid(connection: Connection, claim: DeliveryClaim) -> bool:
    valid = select(deliveries.c.id).where(
        deliveries.c.id == claim.id, deliveries.c.fence == claim.fence, deliveries.c.finished.is_(None)
    )
    return connection.scalar(valid) is not None


def release(connection: Connection, messages: Sequence[ClaimedMessage]) -> None:
    """Puts messages that were claimed but never tried back in the queue."""
    for ids in chunks([claim.id for message in messages for claim in message.claims]):
        untried = update(deliveries).where(
            deliveries.c.id.in_(ids), deliveries.c.state == State.RUNNING.value
        )
        connection.execute(untried.values(state=State.QUEUED.value))
    affected = [message.shipment.packet for message in messages]
    unsent.take_back_returned(connection, affected)
    roll_up(connection, affected)


def park(connection: Connection, lane: int, reason: str, now: float, give_up_before: float) -> bool:
    """Has the lane's deliveries wait for their destination, and fails those that have waited too long.

    Returns whether any are left waiting.
    """
    values = {"lane_id": lane, "now": now}
    waiting = {
        "state": State.WAITING.value,
        "error": reason,
        "due": None,
        "parked": case((deliveries.c.due.is_(None), func.coalesce(deliveries.c.parked, now)), else_=now),
    }
    changed: list[int] = []
    for conditions in (
        [in_lane(State.QUEUED)],
        [in_lane(State.WAITING), _IS_DUE, deliveries.c.parked.is_(None) | deliveries.c.due.is_not(None)],
    ):
        changed += connection.scalars(
            update(deliveries).where(*conditions).values(waiting).returning(deliveries.c.packet), values
        )
    # A staged file may have landed already, so it waits until that can be known.
    overdue = deliveries.c.due.is_(None), deliveries.c.parked < give_up_before, deliveries.c.intent.is_(None)
    expired = update(deliveries).where(in_lane(State.WAITING), *overdue)
    failed = {"state": State.ERROR.value, "finished": now, "error": f"Gave up waiting. {reason}"}
    changed += connection.scalars(expired.values(failed).returning(deliveries.c.packet), {"lane_id": lane})
    roll_up(connection, changed)
    parked = select(deliveries.c.id).where(in_lane(State.WAITING), deliveries.c.due.is_(None))
    return bool(connection.scalar(select(parked.exists()), {"lane_id": lane}))


def any_overdue(connection: Connection, now: float) -> bool:
    """Whether a module has been silent about any delivery for longer than its timeout."""
    return connection.scalar(_ANY_OVERDUE, {"now": now}) is not None


def fail_overdue(connection: Connection, due_by: float, now: float) -> None:
    rows = connection.execute(
        select(deliveries.c.id, deliveries.c.packet, deliveries.c.timeout).where(*_OVERDUE), {"now": due_by}
    ).all()
    for id, _, timeout in rows:
        reason = (
            f"Its module was silent for {format_duration(timeout)}. Check that the module is running, and "
            "resubmit."
        )
        failed = update(deliveries).where(deliveries.c.id == id)
        connection.execute(failed.values(state=State.ERROR.value, finished=now, due=None, error=reason))
    roll_up(connection, [row.packet for row in rows])


def next_due(connection: Connection, lane: int) -> float | None:
    """When the lane has something to claim: 0 if it has now, and None if it is empty."""
    any_queued, due = connection.execute(_NEXT_DUE, {"lane_id": lane}).one()
    if any_queued:
        return 0
    return None if due is None else float(due)


def next_retry(connection: Connection, lane: int) -> float | None:
    due: float | None = connection.scalar(_NEXT_RETRY, {"lane_id": lane})
    return due


def _find_lanes(connection: Connection, *conditions: ColumnElement[bool]) -> list[LaneRecord]:
    return [
        LaneRecord(
            row.id, row.profile, Route(row.target, row.type, row.settings, row.identity), row.destination
        )
        for row in connection.execute(select(lanes).where(*conditions))
    ]


def find_lane(connection: Connection, id: int) -> LaneRecord:
    [record] = _find_lanes(connection, lanes.c.id == id)
    return record


def lanes_to(connection: Connection, destinations: Sequence[str]) -> list[LaneRecord]:
    return _find_lanes(connection, lanes.c.destination.in_(destinations))


def open_lanes(connection: Connection, profile: str | None = None) -> list[LaneRecord]:
    """The lanes that have unfinished deliveries, of all profiles or of one."""
    return _find_lanes(
        connection,
        *([] if profile is None else [lanes.c.profile == profile]),
        select(deliveries.c.id)
        .where(deliveries.c.lane == lanes.c.id, deliveries.c.finished.is_(None))
        .exists(),
    )
