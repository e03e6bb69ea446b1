"""Adds packets to the ledger, and records the sources (origins) that they came from."""

import uuid
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, update

from dispatcher_gui.ledger import contents, memos, schema
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.history.notifications import ARRIVALS
from dispatcher_gui.ledger.schema import Stage, origins, packets
from dispatcher_gui.ledger.statements import Bulk
from dispatcher_gui.ledger.store import reserve
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.packets import Item, State

_INSERT = Bulk(
    insert(packets),
    "id uid root parent profile origin kind name state stage verdict error flaw accepted date fields files "
    "receipts identity",
)
_UPDATE_ARRIVAL = (
    update(schema.memos)
    .where(schema.memos.c.scope == ARRIVALS, schema.memos.c.key == bindparam("profile_key"))
    .values(value=bindparam("now"))
)
_NEW = (State.QUEUED.value, Stage.NEW.value, None, None)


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
    rows = []
    for id, item, listing in zip(ids, items, listings, strict=True):
        progress: tuple[Any, ...] = _NEW
        flaw = item.problem and printable(item.problem)
        if flaw:
            progress = State.RUNNING.value, Stage.CLOSING.value, State.ERROR.value, flaw
        ids_and_owners = id, f"{prefix}{id:012x}", root or id, parent, item.profile or profile, origin
        date = now if item.date is None else item.date
        fields = to_json(item.fields) if item.fields else None
        receipts = to_json(item.receipts) if item.receipts else None
        details = flaw, now, date, fields, listing, receipts, item.identity and printable(item.identity)
        rows.append((*ids_and_owners, str(item.kind), printable(item.name), *progress, *details))
    _INSERT(connection, rows)
    for key in {item.profile or profile for item in items}:
        if not connection.execute(_UPDATE_ARRIVAL, {"profile_key": key, "now": str(now)}).rowcount:
            memos.remember(connection, ARRIVALS, {key: str(now)})
    return ids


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
