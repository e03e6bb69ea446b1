"""Queries about runs that are held for approval: their totals, and the messages that would be sent."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, starmap
from operator import attrgetter
from typing import Any

import msgspec
from sqlalchemy import Connection, func, select

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.history import last_runs
from dispatcher_gui.ledger.schema import Stage, deliveries, lanes, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.deliveries import Route, Shipment
from dispatcher_gui.model.held_runs import HeldMessage, HeldPart, HeldRun, LeftOutPart, WaitingRun
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.run_changes import RunChanges, RunOutline, compare
from dispatcher_gui.model.run_totals import MAIL, MessageOutline, RunTotals

_member = packets.alias().c
IS_BEING_BUILT = (
    select(_member.id)
    .where(_member.profile == packets.c.profile, _member.root == packets.c.root)
    .where(_member.stage.in_([Stage.NEW.value, Stage.PLANNING.value, Stage.ORPHANED.value]))
    .where(
        _member.run + 0 == packets.c.run
    )  # adding 0 has SQLite search the few unplanned packets, not the run
    .exists()
)
"""True for a packet if any packet of its run is yet to be planned."""
_HELD_DELIVERIES = (
    select(deliveries, lanes.c.target, lanes.c.type, lanes.c.settings)
    .join(lanes)
    .where(among(deliveries.c.packet), deliveries.c.state == State.HELD.value)
    .order_by(deliveries.c.packet, deliveries.c.id)
)
_DELIVERIES = (
    select(*deliveries.c["packet", "message", "recipient", "state", "version", "files"])
    .add_columns(lanes.c.target, lanes.c.type, packets.c.name, packets.c.identity)
    .select_from(deliveries.join(lanes).join(packets))
    .where(among(deliveries.c.packet), deliveries.c.state != State.DISCARDED.value)
    .order_by(deliveries.c.packet, deliveries.c.id)
)
_RUN = select(packets.c.id, packets.c.name, packets.c.profile, packets.c.accepted)
_LEFT_OUT = State.ERROR, State.SKIPPED, State.DISCARDED


def with_descendants(connection: Connection, ids: Collection[int]) -> list[int]:
    found, level = [], [*ids]
    while level:
        found += level
        level = [*connection.scalars(select(packets.c.id).where(among(packets.c.parent, level)))]
    return found


def is_being_built(connection: Connection, id: int) -> bool:
    """Whether the packet's run, or one that it has handed over, is yet to be built and reviewed."""
    below = select(packets.c.run).where(among(packets.c.id, with_descendants(connection, [id])))
    runs = {run for run in connection.scalars(below.distinct()) if run}
    unready = among(packets.c.id, runs), packets.c.unreviewed.is_not(None) | IS_BEING_BUILT
    return connection.scalar(select(packets.c.id).where(*unready).limit(1)) is not None


def waiting(connection: Connection) -> list[WaitingRun]:
    """The runs that can be approved, oldest first."""
    runs = select(_member.run).where(_member.state == State.HELD.value)
    part = packets.alias().c
    approved = [state.value for state in (State.QUEUED, State.RUNNING, State.WAITING, State.DONE)]
    # Joining a blank has SQLite search the run's parts, and not all packets in those states.
    has_approved_part = (
        select(part.id).where(part.parent == packets.c.id, (part.state + "").in_(approved)).exists()
    )
    query = select(packets.c.id, packets.c.name, packets.c.profile, has_approved_part).where(
        packets.c.id.in_(runs), packets.c.unreviewed.is_(None), packets.c.needs_approval
    )
    return [*starmap(WaitingRun, connection.execute(query.order_by(packets.c.id)))]


def summary(connection: Connection, id: int) -> HeldRun | None:
    """What is held of a packet and its sub-jobs. None if nothing is."""
    return (review(connection, id) or (None,))[0]


def review(connection: Connection, id: int) -> tuple[HeldRun, list[HeldPart]] | None:
    """The summary, with each packet that has something held."""
    ids = with_descendants(connection, [id])
    if not connection.execute(
        _HELD_DELIVERIES.with_only_columns(deliveries.c.id).limit(1), {"ids": ids}
    ).first():
        return None
    rows = connection.execute(_DELIVERIES, {"ids": ids}).all()
    held = [row for row in rows if row.state == State.HELD]
    parts = _parts(held)
    # A part that has failed may not have been closed yet.
    state = func.coalesce(packets.c.verdict, packets.c.state)
    left_out = select(packets.c.id, packets.c.name, state, packets.c.error).where(
        among(packets.c.id, ids[1:]), ~packets.c.has_children, state.in_([*map(str, _LEFT_OUT)])
    )
    described = sorted((row.packet, row.recipient, row.version) for row in held)
    run = HeldRun(
        id,
        totals=_totals(parts, id),
        deliveries=dict(Counter(row.target for row in held)),
        left_out=[*starmap(LeftOutPart, connection.execute(left_out.order_by(packets.c.id)))],
        version=hashlib.sha256(msgspec.json.encode(described)).hexdigest()[:8],
        changes=_changes(connection, id, rows),
    )
    return run, parts


def _parts(rows: Sequence[Any]) -> list[HeldPart]:
    return [
        HeldPart(id, name, [_outline([*same]) for _, same in groupby(own, attrgetter("message"))])
        for (id, name), own in groupby(rows, attrgetter("packet", "name"))
    ]


def _outline(rows: Sequence[Any]) -> MessageOutline:
    first, recipients = rows[0], [row.recipient for row in rows if row.recipient]
    pages = sum([file.pages for file in contents.describe(first.files)])
    return MessageOutline(first.target, first.type, recipients, pages)


def _totals(parts: Sequence[HeldPart], id: int) -> RunTotals:
    return RunTotals.of([part.messages for part in parts], any(part.id != id for part in parts))


def _changes(connection: Connection, id: int, rows: Sequence[Any]) -> RunChanges | None:
    """The parts that have gone count too, so that approving some doesn't make the rest look too few."""
    first = connection.execute(_RUN.where(packets.c.id == id, packets.c.run == id)).first()
    if not (first and (last := last_runs.before(connection, first.profile, id))):
        return None
    return compare(last, _run_outline(first, rows), {_key(row): (row.packet, row.name) for row in rows})


def remember_as_last(connection: Connection, runs: Collection[int]) -> None:
    """For runs that are being let go: the next ones are compared with them."""
    for first in connection.execute(_RUN.where(among(packets.c.id, runs)).order_by(packets.c.id)).all():
        released = _DELIVERIES.where(deliveries.c.state != State.HELD.value)
        if rows := connection.execute(released, {"ids": with_descendants(connection, [first.id])}).all():
            last_runs.remember(connection, first.profile, _run_outline(first, rows))


def _run_outline(first: Any, rows: Sequence[Any]) -> RunOutline:
    addresses: dict[str, dict[str, None]] = {}
    for row in rows:
        addresses.setdefault(_key(row), {}).update({row.recipient: None} if row.recipient else {})
    listed = {key: [*each] for key, each in addresses.items()}
    return RunOutline(first.id, first.name, first.accepted, _totals(_parts(rows), first.id), listed)


def _key(row: Any) -> str:
    """What a part is known by from one run to the next. Its identity may be a password, so it isn't kept."""
    return hashlib.sha256((row.identity or "").encode()).hexdigest()[:12]


def mail_recipients(connection: Connection, id: int) -> set[str]:
    """Everyone whom the packet's run is mailed to, whether that is held, sent or discarded."""
    id = connection.scalar(select(packets.c.run).where(packets.c.id == id)) or id
    query = select(deliveries.c.recipient).join(lanes).where(among(deliveries.c.packet), lanes.c.type == MAIL)
    return {*connection.scalars(query, {"ids": with_descendants(connection, [id])})}


def messages(connection: Connection, spool: SpoolFolder, id: int) -> Iterator[HeldMessage]:
    """The held messages of a packet and its sub-jobs, each with its files' bytes."""
    rows = connection.execute(_HELD_DELIVERIES, {"ids": with_descendants(connection, [id])}).all()
    for _, group in groupby(rows, attrgetter("message")):
        yield _message(connection, spool, [*group])


def _message(connection: Connection, spool: SpoolFolder, rows: list[Any]) -> HeldMessage:
    first = rows[0]
    [files] = contents.load(connection, spool, [first.files])
    recipients = tuple(row.recipient for row in rows)
    shipment = Shipment(first.key, first.packet, msgspec.json.decode(first.request), files, recipients)
    return HeldMessage(Route(first.target, first.type, first.settings), shipment, first.version)
