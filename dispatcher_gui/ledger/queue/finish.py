"""The last steps of packets whose deliveries have all ended."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Boolean, Connection, and_, bindparam, case, func, null, or_, select, update

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, deliveries, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.packets import Kind, State


class FinishedPacket(Struct, frozen=True, gc=False):
    """A packet whose deliveries have all ended. `verdict` is the state that it is about to get."""

    id: int
    uid: str
    parent: int | None
    origin: int | None
    kind: str
    name: str
    verdict: str
    error: str | None
    accepted: float
    receipts: str | None
    files: str


def _select(**instead: Any) -> Any:
    return select(*[instead.get(name, packets.c[name]) for name in FinishedPacket.__struct_fields__])


def _due_at(stage: Stage, verdict: Any) -> Any:
    return (
        _select(verdict=verdict)
        .where(packets.c.profile == bindparam("profile_key"), packets.c.stage == stage.value)
        .where(or_(packets.c.due.is_(None), packets.c.due <= bindparam("now")))
        .order_by(packets.c.root, packets.c.id)
        .limit(bindparam("limit"))
    )


_NEXT = {
    Stage.CLOSING: _due_at(Stage.CLOSING, packets.c.verdict),
    Stage.SETTLING: _due_at(Stage.SETTLING, packets.c.state),
}
_child = packets.alias().c
_ITS_DELIVERIES = select(deliveries.c.id).where(deliveries.c.packet == packets.c.id)
_ITS_CHILDREN = select(_child.id).where(_child.parent == packets.c.id)
# Adding "" keeps SQLite from searching the whole backlog by its stage.
_IS_SENDING = packets.c.stage + "" == Stage.SENDING.value
_IS_DELIVERED = and_(
    ~packets.c.has_children,
    packets.c.kind != Kind.TASK.value,  # those that end together must see each other's verdicts
    ~_ITS_DELIVERIES.where(deliveries.c.state != State.DONE.value).exists(),
)
_LEFT_BY_LANES = (
    _select(verdict=case((_IS_DELIVERED, State.DONE.value), else_=""), error=null())
    .where(packets.c.state == State.RUNNING.value, packets.c.profile == bindparam("profile_key"), _IS_SENDING)
    .where(~_ITS_DELIVERIES.where(deliveries.c.state == State.RUNNING.value).exists())
    .where(~packets.c.has_children | ~_ITS_CHILDREN.where(_child.state == State.RUNNING.value).exists())
    .order_by(packets.c.id)
    .limit(bindparam("limit"))
)
_END = (
    update(packets)
    .where(among(packets.c.id), func.coalesce(packets.c.verdict, State.DONE.value) == bindparam("new_state"))
    .where(or_(packets.c.stage == Stage.CLOSING.value, and_(_IS_SENDING, _IS_DELIVERED)))
    .values(
        state=bindparam("new_state"), verdict=None, finished=bindparam("now"), error=bindparam("new_error")
    )
    .values(stage=bindparam("new_stage"), due=bindparam("new_due"))
    .values(receipts=case((bindparam("clear_receipts", type_=Boolean), None), else_=packets.c.receipts))
)
_SETTLED = (
    update(packets)
    .where(among(packets.c.id), packets.c.stage == Stage.SETTLING.value)
    .values(stage=bindparam("new_stage"), due=bindparam("new_due"))
)
_RECEIPTS = Bulk(update(packets).where(packets.c.id == bindparam("packet")), "receipts packet")
_TO_ARCHIVE = (
    select(deliveries.c.message)
    .where(among(deliveries.c.packet), deliveries.c.archive, deliveries.c.state == State.DONE.value)
    .distinct()
)


def next_batch(
    connection: Connection, profile: str, stage: Stage, now: float, limit: int
) -> list[FinishedPacket]:
    rows = connection.execute(_NEXT[stage], {"profile_key": profile, "now": now, "limit": limit}).all()
    return [FinishedPacket(*row) for row in rows]


def next_to_close(
    connection: Connection, profile: str, now: float, limit: int
) -> tuple[list[FinishedPacket], list[int]]:
    """The packets that can be closed, and the ids of those that must be rolled up first.

    A lane records a delivery and leaves its packet running. If that was its last, no write comes before its end.
    """
    closing = next_batch(connection, profile, Stage.CLOSING, now, limit)
    rows = connection.execute(_LEFT_BY_LANES, {"profile_key": profile, "limit": limit - len(closing)}).all()
    left = [FinishedPacket(*row) for row in rows]
    delivered = [packet for packet in left if packet.verdict]
    return closing + delivered, [packet.id for packet in left if not packet.verdict]


def finish(
    connection: Connection,
    profile: str,
    batch: Sequence[FinishedPacket],
    receipts: dict[int, str | None],
    first_time: bool,
    retry_at: float,
    now: float,
) -> None:
    """Gives packets their final states. A packet that has receipts but is not in `receipts` is settled later."""
    without_receipts = {id for id, kept in receipts.items() if kept is None and first_time}
    _RECEIPTS(connection, [(kept, id) for id, kept in receipts.items() if id not in without_receipts])
    # A packet whose sub-job has been resubmitted meanwhile is open again.
    still_closing = select(packets.c.id).where(among(packets.c.id), packets.c.stage == Stage.CLOSING.value)
    with_errors = [packet.id for packet in batch if packet.error and first_time]
    ended = set(connection.scalars(still_closing, {"ids": with_errors})) if with_errors else set()
    groups: dict[tuple[bool, bool, str, str | None], list[int]] = defaultdict(list)
    for packet in batch:
        unsettled = packet.receipts is not None and packet.id not in receipts
        error = packet.error if packet.verdict == State.ERROR else None
        groups[unsettled, packet.id in without_receipts, packet.verdict, error].append(packet.id)
    for (unsettled, clear_receipts, verdict, error), ids in groups.items():
        later = (
            {"new_stage": Stage.SETTLING.value, "new_due": retry_at}
            if unsettled
            else {"new_stage": None, "new_due": None}
        )
        ending = {"now": now, "new_state": verdict, "new_error": error, "clear_receipts": clear_receipts}
        connection.execute(
            _END if first_time else _SETTLED, {"ids": ids, **later, **(ending if first_time else {})}
        )
    notes, alerts = [], []
    for packet in batch:
        if packet.error and packet.id in ended:
            has_failed = packet.verdict == State.ERROR
            notes.append((packet.id, f"{'Failed' if has_failed else 'Skipped'}: {packet.error}"))
            if has_failed and packet.kind != Kind.NOTICE:
                alerts.append((packet.id, f"{packet.name} failed: {packet.error}"))
    note(connection, now, notes)
    notifications.add(connection, profile, alerts, now, Cause.FAILED)
    roll_up(connection, [packet.parent for packet in batch if packet.parent])


def to_archive(connection: Connection, spool: SpoolFolder, ids: Sequence[int]) -> list[tuple[int, Shipment]]:
    """The packets' messages that asked to be archived, each with its lane."""
    message_ids = connection.scalars(_TO_ARCHIVE, {"ids": ids}).all()
    if not message_ids:
        return []
    rows = connection.execute(
        select(deliveries)
        .where(deliveries.c.id.in_(message_ids), deliveries.c.id == deliveries.c.message)
        .order_by(deliveries.c.id)
    ).all()
    loaded = contents.load(connection, spool, [row.files for row in rows])
    return [
        (row.lane, Shipment(row.key, row.packet, msgspec.json.decode(row.request), files, (row.recipient,)))
        for row, files in zip(rows, loaded, strict=True)
    ]
