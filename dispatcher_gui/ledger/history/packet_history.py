"""Queries for lists, details and counts of packets."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.contents import fields_of
from dispatcher_gui.ledger.history import held_runs
from dispatcher_gui.ledger.history.changed_parts import changed_parts
from dispatcher_gui.ledger.schema import NOT_EXPIRED, deliveries, events, lanes, packets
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
    if text := wanted.search:
        matches = [
            _contains(packets.c.name, text, sqlite),
            and_(packets.c.error.is_not(None), _contains(packets.c.error, text, sqlite)),
        ]
        if text.isdecimal() and len(text) < 18:
            matches.append(packets.c.id == int(text))
        found.append(or_(*matches))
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


def _contains(column: ColumnElement[str], text: str, sqlite: bool) -> ColumnElement[bool]:
    # Macs write an accent in a file's name as a character of its own.
    forms = sorted({text, normalize("NFC", text), normalize("NFD", text)})
    if not sqlite:
        return or_(*(column.icontains(form, autoescape=True) for form in forms))
    if text.isascii():
        return column.contains(text, autoescape=True)
    # SQLite's LIKE knows only ASCII's letter cases. Its GLOB is quick only when a plain letter follows the star.
    globs = [
        f"*{_glob([first])}{''.join([_glob(_cases(letter)) for letter in form[1:]])}*"
        for form in forms
        for first in _cases(form[0])
    ]
    return or_(*(column.op("GLOB", is_comparison=True)(glob) for glob in globs))


def _cases(letter: str) -> list[str]:
    return sorted({case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1})


def _glob(letters: Sequence[str]) -> str:
    return f"[{''.join(letters)}]" if len(letters) > 1 or letters[0] in "*?[" else letters[0]


def each(connection: Connection, wanted: PacketFilter) -> Iterator[PacketSummary]:
    """Oldest first, read a page at a time, since SQLite's log grows for as long as one read lasts."""
    query, last = _SUMMARY.where(*conditions(connection, wanted)).order_by(packets.c.id).limit(20_000), 0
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
    chosen = select(packets.c.id).where(*conditions(connection, wanted))
    if order != "id" and connection.dialect.name == "sqlite":
        # A scan gives ties in a fixed order. A second key would make SQLite sort every tied row.
        keys = keys[:1]
    listed = [*connection.scalars(chosen.order_by(*keys).offset(offset).limit(limit))]
    found = {
        row.id: PacketSummary(*row) for row in connection.execute(_SUMMARY.where(packets.c.id.in_(listed)))
    }
    return [found[id] for id in listed if id in found]


def count(connection: Connection, wanted: PacketFilter) -> int:
    query = select(func.count()).select_from(packets).where(*conditions(connection, wanted))
    return connection.execute(query).scalar_one()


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
    query = _SUMMARY.add_columns(packets.c.fields, packets.c.files).where(packets.c.id == id)
    row = connection.execute(query).first() if id in _IDS else None
    if row is None:
        return None
    *summary_columns, fields, files = row
    summary = PacketSummary(*summary_columns)
    sent = _deliveries(connection, summary)
    children = [
        PacketSummary(*child)
        for child in connection.execute(_SUMMARY.where(packets.c.parent == id).order_by(packets.c.id))
    ]
    timeline = _timeline(connection, summary, sent)
    changed = changed_parts(connection, [id])
    held = None if summary.state == State.DONE else held_runs.summary(connection, id)
    return PacketDetail(
        summary, fields_of(fields), contents.describe(files), sent, timeline, children, changed, held
    )


def _deliveries(connection: Connection, packet: PacketSummary) -> list[DeliveryDetail]:
    query = (
        select(deliveries, lanes.c.target, lanes.c.type).join(lanes).where(deliveries.c.packet == packet.id)
    )
    rows = connection.execute(query.order_by(deliveries.c.id)).all()
    files = {row.id: contents.describe(row.files) for row in rows}
    names = {*DeliveryDetail.__struct_fields__} - {"files"}
    found = [
        DeliveryDetail(**{name: getattr(row, name) for name in names}, files=files[row.message])
        for row in rows
    ]
    # A delivery that was taken back to be planned again has not been given up, unless its packet has.
    return [
        replace(delivery, state=packet.state, finished=packet.finished)
        if delivery.state == State.DISCARDED
        else delivery
        for delivery in found
    ]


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
