"""Queries for lists, details and counts of packets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, func, select

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.contents import fields_of
from dispatcher_gui.ledger.history import delivery_details, held_runs, search_queries
from dispatcher_gui.ledger.history.changed_parts import changed_parts
from dispatcher_gui.ledger.schema import FINAL_FIELDS, NOT_EXPIRED, deliveries, events, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.history import (
    DeliveryDetail,
    PacketDetail,
    PacketFilter,
    PacketSummary,
    SortColumn,
    TimelineEvent,
)
from dispatcher_gui.model.packets import State

_IDS = range(1, 2**62)
"""A number beyond these would be an error in the database, and not just match nothing."""


_SUMMARY = select(*(packets.c[name] for name in PacketSummary.__struct_fields__))


def conditions(connection: Connection, wanted: PacketFilter) -> list[ColumnElement[bool]]:
    sqlite = connection.dialect.name == "sqlite"
    found: list[ColumnElement[bool]] = []
    if wanted.states:
        # Nearly all packets are done, and a scan finds those three times faster. Adding "" disables the index.
        state = packets.c.state + "" if sqlite and State.DONE in wanted.states else packets.c.state
        found.append(state.in_([state.value for state in wanted.states]))
    if wanted.profiles:
        found.append(packets.c.profile.in_(wanted.profiles))
    if wanted.search:
        found.append(search_queries.matching(connection, wanted))
    if wanted.kept_only:
        found.append(NOT_EXPIRED)
    if wanted.since is not None:
        found.append(packets.c.accepted >= wanted.since)
    if wanted.until is not None:
        found.append(packets.c.accepted < wanted.until)
    if wanted.ids is not None:
        found.append(among(packets.c.id, [id for id in wanted.ids if id in _IDS]))
    if wanted.certain:
        uncertain = select(deliveries.c.root).where(
            deliveries.c.packet.in_(select(packets.c.id).where(packets.c.state == State.ERROR.value)),
            deliveries.c.uncertain,
        )
        found.append(packets.c.root.not_in(uncertain))
    if wanted.folded_under is not None:
        found.append(_has_no_parent_in(wanted.folded_under))
    return found


def _has_no_parent_in(wanted: PacketFilter) -> ColumnElement[bool]:
    """A parent is older than its parts, so only `since` can set them apart by date."""
    parent = packets.alias().c
    matches: list[ColumnElement[bool]] = []
    if wanted.states:
        matches.append(parent.state.in_([state.value for state in wanted.states]))
    if wanted.profiles:
        matches.append(parent.profile.in_(wanted.profiles))
    if wanted.since is not None:
        matches.append(parent.accepted >= wanted.since)
    is_listed = select(parent.id).where(parent.id == packets.c.parent, *matches).exists()
    return packets.c.parent.is_(None) | ~is_listed if matches else packets.c.parent.is_(None)


def _in_ranks(connection: Connection, wanted: PacketFilter) -> Iterator[list[ColumnElement[bool]]]:
    """The conditions of each group of matches, best first. Without a search, there is one group."""
    others = conditions(connection, replace(wanted, search=""))
    if not wanted.search:
        yield others
    else:
        yield from ([*others, rank] for rank in search_queries.ranks(connection, wanted))


def each(connection: Connection, wanted: PacketFilter) -> Iterator[PacketSummary]:
    """Oldest first within each rank. It reads a page at a time, since SQLite's log grows while one read lasts."""
    for rank in _in_ranks(connection, wanted):
        query, last = _SUMMARY.where(*rank).order_by(packets.c.id).limit(20_000), 0
        while rows := connection.execute(query.where(packets.c.id > last)).all():
            yield from starmap(PacketSummary, rows)
            last = rows[-1].id


def page(
    connection: Connection,
    wanted: PacketFilter,
    offset: int,
    limit: int,
    order: SortColumn = "id",
    descending: bool = True,
) -> list[PacketSummary]:
    """By default, newest first."""
    keys = [
        packets.c[name].desc() if descending else packets.c[name].asc()
        for name in dict.fromkeys((order, "id"))
    ]
    if order != "id" and connection.dialect.name == "sqlite":
        # A scan gives ties in a fixed order. A second key would make SQLite sort every tied row.
        keys = keys[:1]
    listed: list[int] = []
    for rank in _in_ranks(connection, wanted) if order == "id" else [conditions(connection, wanted)]:
        chosen = select(packets.c.id).where(*rank).order_by(*keys)
        listed += connection.scalars(chosen.offset(offset).limit(limit - len(listed)))
        if len(listed) == limit:
            break
        offset = 0 if listed or not offset else offset - _count(connection, rank)
    found = {
        row.id: PacketSummary(*row) for row in connection.execute(_SUMMARY.where(packets.c.id.in_(listed)))
    }
    return [found[id] for id in listed if id in found]


def count(connection: Connection, wanted: PacketFilter) -> int:
    return _count(connection, conditions(connection, wanted))


def _count(connection: Connection, conditions: Sequence[ColumnElement[bool]]) -> int:
    return connection.execute(select(func.count()).select_from(packets).where(*conditions)).scalar_one()


def has_any(connection: Connection, profile: str) -> bool:
    every_state = packets.c.state.in_([state.value for state in State])  # which lets the index find it
    return (
        connection.scalar(select(packets.c.id).where(every_state, packets.c.profile == profile).limit(1))
        is not None
    )


def ids(connection: Connection, wanted: PacketFilter) -> list[int]:
    return [
        *connection.scalars(
            select(packets.c.id).where(*conditions(connection, wanted)).order_by(packets.c.id)
        )
    ]


def progress(connection: Connection, ids: Sequence[int]) -> dict[int, float]:
    """The percentage that modules have reported for these packets, where they have."""
    reported = (
        deliveries.c.packet.in_(ids),
        deliveries.c.finished.is_(None),
        deliveries.c.progress.is_not(None),
    )
    rows = connection.execute(
        select(deliveries.c.packet, func.min(deliveries.c.progress))
        .where(*reported)
        .group_by(deliveries.c.packet)
    )
    return {id: float(percent or 0) for id, percent in rows}


def fields(connection: Connection, ids: Sequence[int]) -> dict[int, dict[str, Any]]:
    """Of those of these packets that have any. Nothing is masked."""
    query = select(packets.c.id, FINAL_FIELDS).where(among(packets.c.id, ids), FINAL_FIELDS.is_not(None))
    return {id: fields_of(stored) for id, stored in connection.execute(query)}


def date_of(connection: Connection, id: int) -> float | None:
    """The date that was decoded from the packet's name, or else its file's modification time."""
    date: float | None = connection.scalar(select(packets.c.date).where(packets.c.id == id))
    return date


def totals(connection: Connection, states: Sequence[State] = tuple(State)) -> dict[str, Counter[str]]:
    """How many packets each profile has in each of these states."""
    query = select(packets.c.state, packets.c.profile, func.count()).where(
        packets.c.state.in_([state.value for state in states])
    )
    return _by_profile(connection, query.group_by(packets.c.state, packets.c.profile))


def totals_for_parts(connection: Connection, state: State) -> dict[str, Counter[str]]:
    """How many packets each profile has that share this state with one of their parts."""
    part = packets.alias().c
    with_such_a_part = packets.c.id.in_(select(part.parent).where(part.state == state.value))
    query = select(packets.c.state, packets.c.profile, func.count())
    query = query.where(packets.c.state == state.value, with_such_a_part)
    return _by_profile(connection, query.group_by(packets.c.state, packets.c.profile))


def with_parts(connection: Connection, ids: Sequence[int]) -> set[int]:
    return {*connection.scalars(select(packets.c.parent).where(among(packets.c.parent, ids)).distinct())}


def finished_since(connection: Connection, since: float) -> dict[str, Counter[str]]:
    recent = (
        select(packets.c.state, packets.c.profile)
        .where(packets.c.finished >= since, NOT_EXPIRED)
        .order_by(packets.c.finished)
        .limit(2**62)
        .subquery()
    )
    return _by_profile(connection, select(*recent.c, func.count()).group_by(*recent.c))


def _by_profile(connection: Connection, query: Any) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for state, profile, number in connection.execute(query):
        counts[profile][state] = number
    return counts


def detail(connection: Connection, id: int) -> PacketDetail | None:
    query = _SUMMARY.add_columns(*packets.c["fields", "files", "expired", "step_fields"]).where(
        packets.c.id == id
    )
    row = connection.execute(query).first() if id in _IDS else None
    if row is None:
        return None
    *summary_columns, fields, files, expired, step_fields = row
    summary = PacketSummary(*summary_columns)
    sent = delivery_details.of_packets(connection, [id], with_bodies=True)[id]
    children = [
        PacketSummary(*child)
        for child in connection.execute(_SUMMARY.where(packets.c.parent == id).order_by(packets.c.id))
    ]
    timeline = _timeline(connection, summary, sent)
    changed = changed_parts(connection, [id])
    held = None if summary.state == State.DONE else held_runs.summary(connection, id)
    return PacketDetail(
        summary,
        fields_of(fields),
        contents.describe(files),
        sent,
        timeline,
        children,
        changed,
        held,
        bool(expired),
        fields_of(step_fields),
    )


def _timeline(
    connection: Connection, packet: PacketSummary, sent: Sequence[DeliveryDetail]
) -> list[TimelineEvent]:
    stored = select(events.c.at, events.c.message).where(events.c.packet == packet.id).order_by(events.c.id)
    timeline = [
        TimelineEvent(packet.accepted, "Accepted."),
        *(TimelineEvent(*row) for row in connection.execute(stored)),
    ]
    for delivery in sent:
        if delivery.state == State.DONE and delivery.finished:
            note = f": {delivery.note}" if delivery.note else "."
            timeline.append(TimelineEvent(delivery.finished, f"Delivered to {delivery.label}{note}"))
    if packet.state == State.DONE and packet.finished:
        timeline.append(TimelineEvent(packet.finished, "Done."))
    return sorted(timeline, key=lambda event: event.at)
