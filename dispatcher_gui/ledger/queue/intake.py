"""Adds packets to the ledger, and records the sources (origins) that they came from."""

import uuid
from collections.abc import Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import astuple, replace
from sqlalchemy import Connection, bindparam, insert, select, update

from dispatcher_gui.ledger import contents, memos, schema
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.history.notifications import ARRIVALS
from dispatcher_gui.ledger.queue.packet_plans import Unplanned
from dispatcher_gui.ledger.schema import Stage, origins, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk
from dispatcher_gui.ledger.store import reserve
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.packets import Item, Packet, State

_UPDATE_ARRIVAL = (
    update(schema.memos)
    .where(schema.memos.c.scope == ARRIVALS, schema.memos.c.key == bindparam("profile_key"))
    .values(value=bindparam("now"))
)
_NEW = State.QUEUED.value, Stage.NEW.value
_CLAIMED = State.RUNNING.value, Stage.PLANNING.value


class _PacketRow(Struct, frozen=True, gc=False):
    """The columns that a new packet is given."""

    id: int
    uid: str
    root: int
    parent: int | None
    profile: str
    origin: int | None
    kind: str
    name: str
    accepted: float
    date: float
    fields: str | None
    files: str
    receipts: str | None
    identity: str | None
    state: str
    stage: str
    holder: int | None
    verdict: str | None = None
    error: str | None = None
    flaw: str | None = None


_INSERT = Bulk(insert(packets), " ".join(_PacketRow.__struct_fields__))


def accept(
    connection: Connection,
    profile: str,
    items: Sequence[Item],
    now: float,
    *,
    origin: int | None = None,
    parent: int | None = None,
) -> range:
    """Returns the new packets' ids."""
    rows = _insert(connection, profile, items, now, origin, parent, None)
    return range(rows[0].id, rows[-1].id + 1) if rows else range(0)


def accept_for_planning(
    connection: Connection,
    spool: SpoolFolder,
    profile: str,
    items: Sequence[Item],
    now: float,
    origin: int,
    holder: int,
) -> list[Unplanned]:
    """Accepts items that have no problem, and claims them. They are as `packet_plans.claim` would have read them."""
    rows = _insert(connection, profile, items, now, origin, None, holder)
    loaded = contents.load(connection, spool, [row.files for row in rows], [item.files for item in items])
    claimed = []
    for row, item, files in zip(rows, items, loaded, strict=True):
        fields = contents.fields_of(row.fields)
        packet = Packet(row.id, row.uid, profile, item.kind, row.name, now, row.date, fields, files)
        claimed.append(Unplanned(packet, False, row.root, origin, row.receipts, None, None))
    return claimed


def _insert(
    connection: Connection,
    profile: str,
    items: Sequence[Item],
    now: float,
    origin: int | None,
    parent: int | None,
    holder: int | None,
) -> list[_PacketRow]:
    ids = reserve(connection, "packet", len(items))
    root = None
    if parent is not None:
        mark_parent = update(packets).where(packets.c.id == parent).values(has_children=True)
        root = connection.execute(mark_parent.returning(packets.c.root)).scalar_one()
    listings = contents.store(
        connection, [(root or id, item.files) for id, item in zip(ids, items, strict=True)]
    )
    # A UUID that ends in the packet's id needs no index of its own.
    prefix = str(uuid.uuid4())[:24]
    state, stage = _NEW if holder is None else _CLAIMED
    rows = []
    for id, item, listing in zip(ids, items, listings, strict=True):
        row = _PacketRow(
            id,
            f"{prefix}{id:012x}",
            root or id,
            parent,
            item.profile or profile,
            origin,
            str(item.kind),
            printable(item.name),
            now,
            now if item.date is None else float(item.date),
            to_json(item.fields) if item.fields else None,
            listing,
            to_json(item.receipts) if item.receipts else None,
            item.identity and printable(item.identity),
            state,
            stage,
            holder,
        )
        rows.append(_failed(row, printable(item.problem)) if item.problem else row)
    _INSERT(connection, [*map(astuple, rows)])
    for key in {item.profile or profile for item in items}:
        if not connection.execute(_UPDATE_ARRIVAL, {"profile_key": key, "now": str(now)}).rowcount:
            memos.remember(connection, ARRIVALS, {key: str(now)})
    return rows


def _failed(row: _PacketRow, flaw: str) -> _PacketRow:
    closing = {"state": State.RUNNING.value, "stage": Stage.CLOSING.value, "verdict": State.ERROR.value}
    return replace(row, **closing, error=flaw, flaw=flaw)


def last_arrival(connection: Connection, profile: str) -> float | None:
    """When the profile last accepted a packet. This is remembered after the packet has been purged."""
    at = memos.recall(connection, ARRIVALS).get(profile)
    return float(at) if at else None


def move_last_arrival(connection: Connection, old: str, new: str) -> None:
    if at := memos.recall(connection, ARRIVALS, [old]).get(old):
        memos.remember(connection, ARRIVALS, {old: None, new: at})


def receipts_of(listing: str | None) -> list[str]:
    return msgspec.json.decode(listing, type=list[str]) if listing else []


def held_receipts(connection: Connection, type: str) -> frozenset[str]:
    """The receipts of unfinished packets from all sources of this type, since two profiles may share a place."""
    same_type = select(origins.c.id).where(origins.c.type == type)
    query = select(packets.c.receipts).where(packets.c.stage.is_not(None), packets.c.origin.in_(same_type))
    return frozenset(receipt for listing in connection.scalars(query) for receipt in receipts_of(listing))


def register_origin(connection: Connection, profile: str, type: str, address: str, settings: str) -> int:
    same = origins.c.profile == profile, origins.c.type == type, origins.c.address == address
    known = update(origins).where(*same).values(settings=settings).returning(origins.c.id)
    new = insert(origins).values(profile=profile, type=type, address=address, settings=settings)
    id: int = connection.scalar(known) or connection.execute(new.returning(origins.c.id)).scalar_one()
    return id


def find_origin(connection: Connection, id: int) -> tuple[str, str]:
    """The source's type, and its settings as JSON."""
    type, settings = connection.execute(
        select(origins.c.type, origins.c.settings).where(origins.c.id == id)
    ).one()
    return type, settings
