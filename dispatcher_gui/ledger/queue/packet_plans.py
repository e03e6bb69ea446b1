"""Lets the planner claim packets, and defines what it makes of them. `plan_storage` stores that."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, insert, or_, select, update

from dispatcher_gui.ledger import contents, locks
from dispatcher_gui.ledger.schema import Approval, Stage, lanes, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.corrections import Match
from dispatcher_gui.model.deliveries import Message, Route
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Item, Kind, Packet, State

_KINDS = {kind.value: kind for kind in Kind}


class Unplanned(Struct, frozen=True, gc=False):
    """A packet that the planner has claimed, with what the ledger knows of its past."""

    packet: Packet
    suspect: bool
    """The packet was being planned when the engine crashed."""
    root: int
    origin: int | None
    receipts: str | None
    reread: bool | None
    """None unless the packet has been resubmitted."""
    flaw: str | None
    """Why its original couldn't be read."""
    has_children: bool = False
    replaced: bool | None = None
    """Its content is newer than its parts."""
    was_replaced_by_hand: bool = False
    for_part: bool | None = None
    """Only one of its parts was resubmitted, so its own deliveries and its other failed parts are left alone."""
    decision: str | None = None
    run: int | None = None
    """The first packet of its run, if that has met an `approve` step."""


class Outgoing(Struct, frozen=True, gc=False):
    """One message that a plan has produced, with its built files and its lane."""

    lane: int
    key: str
    message: Message
    files: tuple[File, ...]
    ordered: bool
    version: str | None = None
    """A digest of the message, if it may need approval."""
    approval: Approval | None = None


class Planned(Struct, frozen=True, gc=False):
    """The result of planning one packet: messages, sub-jobs, or a problem."""

    source: Unplanned
    outgoing: Sequence[Outgoing] = ()
    children: Sequence[Item] = ()
    problem: str | None = None
    due: float | None = None
    """If set, the problem isn't final, and the packet is planned again at this time."""
    keeps_its_place: bool = False
    """Until `due`, later packets wait behind this one."""
    is_young: bool = False
    """The packet's files may simply not be complete yet, so it is shown as queued while it keeps its place."""
    revised: Packet | None = None
    """The packet, if more of its files were read or its original was read again."""
    receipts: Sequence[str] | None = None
    digest: str | None = None
    """The digest of its content, if duplicates are to be skipped."""
    notes: Sequence[str] = ()
    """Lines for the packet's timeline."""
    matches: Sequence[Match] | None = None
    """For a packet that had parts before: its parts now, each with the earlier one that it stands for."""
    needs_approval: bool | None = None
    """Whether it has its run held. With False, it still waits to see if another packet of the run does."""
    step_fields: dict[str, Any] | None = None
    """The fields that its targets saw, if its steps changed them."""

    @property
    def may_end_unsent(self) -> bool:
        """A packet with a digest may be a duplicate, which is found only when it is stored."""
        return not self.outgoing or self.digest is not None

    def all_files(self) -> list[File]:
        owners: list[Any] = [*self.outgoing, *self.children, *([self.revised] if self.revised else [])]
        return [file for owner in owners for file in owner.files]


_PACKET_COLUMNS = packets.c["id", "uid", "kind", "name", "accepted", "date", "fields", "files"]
_UNPLANNED_COLUMNS = (
    *packets.c["root", "origin", "receipts", "reread", "flaw", "has_children", "replaced"],
    packets.c.given.is_not(None),
    *packets.c["for_part", "decision", "run"],
)
_NEXT = (
    select(packets.c.parent, packets.c.crashes, *_PACKET_COLUMNS, *_UNPLANNED_COLUMNS)
    .where(packets.c.profile == bindparam("profile_key"), packets.c.stage == Stage.NEW.value)
    .where(or_(packets.c.due.is_(None), packets.c.due <= bindparam("now")))
    .order_by(packets.c.root, packets.c.id)
    .limit(bindparam("limit"))
)
_CLAIM = (
    update(packets)
    .where(among(packets.c.id))
    .values(state=State.RUNNING.value, stage=Stage.PLANNING.value, holder=bindparam("instance"))
    .values(verdict=None, error=None, due=None, in_line=False)
)
_AT_STAGE = packets.c.profile == bindparam("profile_key"), packets.c.stage == bindparam("at_stage")
_ANY_READY = select(packets.c.id).where(*_AT_STAGE, packets.c.due.is_(None)).limit(1)
_SOONEST = select(func.min(packets.c.due)).where(*_AT_STAGE)


def claim(
    connection: Connection,
    spool: SpoolFolder,
    profile: str,
    holder: int,
    now: float,
    limit: int,
    one_at_a_time: bool,
) -> list[Unplanned]:
    """Claims the next packets to plan. With `one_at_a_time`, none is claimed until all earlier ones have ended."""
    rows = connection.execute(
        _NEXT, {"profile_key": profile, "now": now, "limit": 1 if one_at_a_time else limit}
    ).all()
    if not rows or (one_at_a_time and _any_before(connection, profile, rows[0].root)):
        return []
    rows = rows[: _batch_length(rows, _being_planned(connection, {row.parent for row in rows if row.parent}))]
    if not rows:
        return []
    connection.execute(_CLAIM, {"instance": holder, "ids": [row.id for row in rows]})
    loaded = contents.load(connection, spool, [row.files for row in rows])
    claimed = []
    for (_, crashes, id, uid, kind, name, accepted, date, fields, _, *rest), files in zip(
        rows, loaded, strict=True
    ):
        packet = Packet(
            id, uid, profile, _KINDS[kind], name, accepted, date, contents.fields_of(fields), files
        )
        claimed.append(Unplanned(packet, crashes > 0, *rest))
    return claimed


def _being_planned(connection: Connection, ids: Collection[int]) -> set[int]:
    """Those of the packets that another instance is planning. It goes on to their sub-jobs afterwards."""
    if not ids or not locks.has_scope(connection):
        return set()
    query = select(packets.c.id).where(among(packets.c.id, ids), packets.c.stage == Stage.PLANNING.value)
    return {*connection.scalars(query)}


def _batch_length(rows: Sequence[Any], being_planned: Collection[int]) -> int:
    """A suspect is planned alone, and a sub-job only after its parent, whose new plan may change it."""
    ids = set()
    for position, (parent, crashes, id, *_) in enumerate(rows):
        if parent in being_planned:
            return position
        if crashes or parent in ids:
            return position or 1
        ids.add(id)
    return len(rows)


def _any_before(connection: Connection, profile: str, root: int) -> bool:
    earlier = blocking_packets(profile, root, (Stage.NEW, Stage.PLANNING, Stage.SENDING, Stage.CLOSING))
    return connection.scalar(earlier.limit(1)) is not None


def blocking_packets(
    profile: str | ColumnElement[str], root: int | ColumnElement[int], stages: Sequence[Stage]
) -> Select[Any]:
    """The packets at these stages that `root` waits for, if its profile stops on errors. A held one blocks none."""
    before = packets.alias().c
    return select(before.id).where(
        before.profile == profile,
        before.stage.in_([stage.value for stage in stages]),
        before.state != State.HELD.value,
        before.root < root,
    )


def next_due(connection: Connection, profile: str, stage: Stage) -> float | None:
    """When the profile has a packet ready at this stage: 0 if it has now, and None if it has none."""
    values = {"profile_key": profile, "at_stage": stage.value}
    return 0 if connection.scalar(_ANY_READY, values) else connection.scalar(_SOONEST, values)


def retry_now(connection: Connection, profile: str) -> None:
    """Ends the wait of the packets that are to be planned again later."""
    waiting = packets.c.profile == profile, packets.c.stage == Stage.NEW.value, packets.c.due.is_not(None)
    connection.execute(update(packets).where(*waiting).values(due=None))


def register_lane(connection: Connection, profile: str, route: Route, destination: str) -> int:
    values = {"profile": profile, "target": route.name, "type": route.type, "settings": route.settings}
    values |= {"destination": destination, "identity": route.identity or route.name}
    new = insert(lanes).values(values).returning(lanes.c.id)
    id: int = (
        connection.scalar(select(lanes.c.id).filter_by(**values)) or connection.execute(new).scalar_one()
    )
    return id
