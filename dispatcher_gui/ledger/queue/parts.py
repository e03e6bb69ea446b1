"""A packet's parts: reading those that it has, and fitting a corrected packet's parts to them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, delete, null, or_, select, true, update

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.history import stale_texts
from dispatcher_gui.ledger.queue import intake, resubmits
from dispatcher_gui.ledger.schema import Stage, deliveries, digests, lanes, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.corrections import Decision, EarlierPart, Match
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.packets import RESUBMITTABLE, Kind, Packet, State

_DONE = deliveries.c.state == State.DONE.value
_NOT_HANDED_OVER = lanes.c.type != "profile"
"""A hand-over reaches nobody. The sub-job that it makes is a part in its own right."""
_RENEW = Bulk(
    update(packets).where(packets.c.id == bindparam("packet")).values(given=null(), replaced=true()),
    "name identity files fields flaw packet",
)
_LIST = Bulk(update(packets).where(packets.c.id == bindparam("packet")), "change packet")
_DECLINE = Bulk(update(packets).where(packets.c.id == bindparam("packet")), "declined packet")
_HELD = (
    "This part has changed since it was delivered to some of its targets. Select the packet that it is a "
    "part of to decide whether to send it again."
)


def earlier_parts(connection: Connection, spool: SpoolFolder, parent: int) -> list[EarlierPart]:
    """The packet's parts, oldest first. A part that was sent again is left out in favour of its successor."""
    query = (
        select(packets)
        .where(packets.c.parent == parent, packets.c.identity.is_not(None))
        .order_by(packets.c.id)
    )
    rows = connection.execute(query).all()
    recipients: dict[int, set[str]] = defaultdict(set)
    reached: dict[int, dict[str, list[str]]] = defaultdict(dict)
    sent = (
        select(deliveries.c.packet, deliveries.c.recipient, lanes.c.type, deliveries.c.request)
        .join(lanes)
        .where(_DONE, _NOT_HANDED_OVER)
    )
    for id, recipient, type, request in connection.execute(
        sent.where(among(deliveries.c.packet, [row.id for row in rows]))
    ):
        if recipient:
            recipients[id].add(recipient)
        else:
            reached[id].setdefault(type, []).append(request)
    files = contents.load(connection, spool, [row.files for row in rows])
    given = contents.load(connection, spool, [row.given or "[]" for row in rows])
    return [
        EarlierPart(
            _packet(row, own),
            row.identity,
            State(row.state),
            first if row.given else None,
            row.declined,
            frozenset(recipients[row.id]),
            reached[row.id],
            row.flaw,
        )
        for row, own, first in zip(rows, files, given, strict=True)
    ]


def handed_over(connection: Connection, packet: int) -> set[str]:
    """The keys of the packet's messages that have made sub-jobs in other profiles."""
    query = (
        select(deliveries.c.key).join(lanes).where(deliveries.c.packet == packet, _DONE, ~_NOT_HANDED_OVER)
    )
    return {*connection.scalars(query)}


def _packet(row: Any, files: Any) -> Packet:
    fields = msgspec.json.decode(row.fields or "{}")
    return Packet(
        row.id, row.uid, row.profile, Kind(row.kind), row.name, row.accepted, row.date, fields, files
    )


@dataclass
class _PartChanges:
    """What is to become of a corrected packet's parts."""

    new: list[Match] = field(default_factory=list)
    superseded: list[int] = field(default_factory=list)
    listed: list[Match] = field(default_factory=list)
    declined: list[Match] = field(default_factory=list)
    renewed: list[Match] = field(default_factory=list)
    """These parts take the corrected content."""
    queued: list[int] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)
    """These parts are done and unchanged, but their hand-overs may have other recipients today."""


def store(
    connection: Connection,
    parent: Packet,
    root: int,
    matches: Sequence[Match],
    decision: str | None,
    retry: bool,
    is_resubmitted: bool,
    now: float,
) -> None:
    """Sends what is new or was never delivered, and lists what has changed since it was delivered.

    With `retry`, parts that failed are tried again even if nothing about them has changed.
    If the parent `is_resubmitted`, what its finished parts handed over is compared too.
    """
    columns = (
        packets.c.id,
        packets.c.name,
        packets.c.profile,
        packets.c.identity,
        packets.c.state,
        packets.c.stage,
        packets.c.has_children,
    )
    query = select(*columns, packets.c.decision, packets.c.change, packets.c.removed).where(
        packets.c.parent == parent.id
    )
    rows = {row.id: row for row in connection.execute(query)}
    sent, changes = _sent_parts(connection, rows), _PartChanges()
    split = {
        *connection.scalars(
            select(packets.c.parent).where(among(packets.c.parent, rows), packets.c.identity != "")
        )
    }
    for match in matches:
        if match.earlier is None:
            changes.new.append(match)
            continue
        row = rows.pop(match.earlier)
        if match.change and (row.id in sent or (match.is_redirected and row.has_children)):
            # An edit leaves delivered parts as they were, but doesn't decide for one that is listed already.
            _decide(
                changes, match, row, row.decision or (decision if is_resubmitted or not row.change else None)
            )
        elif row.state == State.DISCARDED and not (row.removed or is_resubmitted):
            # An edit doesn't undo a person's discard, and a later resubmit must not take it for a correction.
            changes.renewed += [match] if match.differs and not match.keeps_replacement else []
        elif match.is_redirected and row.id not in sent and not row.has_children:
            if match.differs or row.state != State.DISCARDED:
                _decide(changes, match, row, Decision.AGAIN)
        elif row.state != State.DONE or row.id not in sent:
            _try_again(changes, match, row, retry, row.id in sent, row.id in split)
        if is_resubmitted and row.state == State.DONE and row.has_children:
            changes.finished.append(row.id)
    forgotten = update(packets).where(packets.c.parent == parent.id, packets.c.change.is_not(None))
    connection.execute(forgotten.values(change=None, decision=None))
    gone = [row for row in rows.values() if row.identity is not None and row.profile == parent.profile]
    others = [row for row in rows.values() if row.profile != parent.profile]
    changes.queued += [row.id for row in others if retry and row.state == State.ERROR]
    _remove(connection, parent.id, [row for row in gone if not row.removed], now)
    _supersede(connection, changes.superseded, now)
    _list_as_changed(connection, changes.listed, now)
    _DECLINE(connection, [(match.version, match.earlier) for match in changes.declined])
    note(
        connection,
        now,
        [(_earlier_id(match), f"Left as it was, although {match.change}.") for match in changes.declined],
    )
    _renew(connection, root, changes.renewed)
    _requeue(connection, changes.queued, decision, retry, now)
    handled = {*changes.queued, *changes.superseded, *map(_earlier_id, changes.listed)}
    _compare_sub_jobs(connection, {*changes.finished} - handled, decision)
    if changes.new:
        ids = intake.accept(
            connection, parent.profile, [match.item for match in changes.new], now, parent=parent.id
        )
        pairs = [(id, match) for id, match in zip(ids, changes.new, strict=True) if match.earlier]
        note(
            connection,
            now,
            [(id, f"It corrects packet {match.earlier}: {match.change}.") for id, match in pairs],
        )
        note(
            connection,
            now,
            [(_earlier_id(match), f"Sent again as packet {id}: {match.change}.") for id, match in pairs],
        )


def _earlier_id(match: Match) -> int:
    assert match.earlier is not None
    return match.earlier


def _sent_parts(connection: Connection, rows: dict[int, Any]) -> set[int]:
    """The parts that have reached someone, or may have, or are about to."""
    begun = or_(
        _DONE,
        deliveries.c.uncertain,
        deliveries.c.state == State.RUNNING.value,
        deliveries.c.intent.is_not(None) & deliveries.c.finished.is_(None),
    )
    query = (
        select(deliveries.c.packet)
        .join(lanes)
        .where(among(deliveries.c.packet, rows), begun, or_(_NOT_HANDED_OVER, ~_DONE))
    )
    return {*connection.scalars(query), *(id for id, row in rows.items() if row.stage == Stage.PLANNING)}


def _decide(changes: _PartChanges, match: Match, row: Any, decision: str | None) -> None:
    if decision == Decision.AGAIN:
        changes.superseded.append(row.id)
        changes.new.append(match)
    elif decision == Decision.LEAVE:
        changes.declined.append(match)
        is_back = row.removed and row.state == State.DISCARDED
        if row.state in RESUBMITTABLE or is_back:  # those who haven't had it get the corrected one
            changes.renewed.append(match)
            changes.queued.append(row.id)
    else:
        changes.listed.append(match)


def _try_again(
    changes: _PartChanges, match: Match, row: Any, retry: bool, is_sent: bool, is_split: bool
) -> None:
    """For a part that is unfinished, or that reached people only through sub-jobs of its own."""
    if row.stage == Stage.PLANNING or (is_sent and row.state == State.RUNNING and not row.has_children):
        return
    may_go_elsewhere = (
        row.state in RESUBMITTABLE
        or row.state == State.SKIPPED
        or (is_split and row.state != State.DISCARDED)
    )
    if match.differs or row.removed or (retry and (may_go_elsewhere or row.stage == Stage.NEW)):
        changes.renewed += [] if match.keeps_replacement else [match]
        changes.queued.append(row.id)


def _remove(connection: Connection, parent: int, gone: Sequence[Any], now: float) -> None:
    """Parts that the corrected packet doesn't hold. They keep their identity, in case they come back."""
    delivered = [row for row in gone if row.state == State.DONE]
    unfinished = [row.id for row in gone if row.state not in (State.DONE, State.DISCARDED, State.SKIPPED)]
    resubmits.discard(connection, unfinished, now)
    marked = [*unfinished, *(row.id for row in delivered)]
    connection.execute(update(packets).where(among(packets.c.id, marked)).values(removed=True))
    notes = [(id, "This part is not in the corrected file.") for id in marked]
    notes += [(parent, f"{row.name} was delivered, but is not in the corrected file.") for row in delivered]
    note(connection, now, notes)


def _supersede(connection: Connection, ids: Sequence[int], now: float) -> None:
    resubmits.discard(connection, ids, now)
    connection.execute(update(packets).where(among(packets.c.id, ids)).values(identity=None))
    connection.execute(delete(digests).where(among(digests.c.packet, ids)))  # its successor is no duplicate


def _list_as_changed(connection: Connection, listed: Sequence[Match], now: float) -> None:
    _LIST(connection, [(printable(match.change or ""), match.earlier) for match in listed])
    _hold(connection, [_earlier_id(match) for match in listed], _HELD, now)


def _hold(connection: Connection, ids: Collection[int], error: str, now: float) -> None:
    """Fails those of these packets and their sub-jobs that are yet to be sent."""
    while ids:
        unsent = (
            packets.c.state.in_([State.QUEUED.value, State.WAITING.value, State.HELD.value]),
            ~resubmits.STAGED,
        )
        failed = update(packets).where(among(packets.c.id, ids), *unsent).returning(packets.c.id)
        values = {"state": State.ERROR.value, "stage": None, "error": error, "finished": now, "due": None}
        held = connection.scalars(failed.values(**values, reread=None, for_part=None, decision=None)).all()
        resubmits.withdraw(connection, held, now)
        ids = connection.scalars(select(packets.c.id).where(among(packets.c.parent, ids))).all()


def release_resubmitted(connection: Connection, parents: Collection[int]) -> None:
    """For packets that have been planned again: their parts that were waiting for that may go."""
    waiting = among(packets.c.parent, parents), packets.c.stage == Stage.NEW.value, packets.c.due.is_not(None)
    connection.execute(update(packets).where(*waiting).values(due=None))


def hold_resubmitted(connection: Connection, parents: Collection[int], now: float) -> None:
    """For packets that couldn't be planned again. Their parts must not go with what may be outdated content."""
    waiting = (
        among(packets.c.parent, parents),
        packets.c.stage == Stage.NEW.value,
        packets.c.reread.is_not(None),
    )
    ids = connection.scalars(select(packets.c.id).where(*waiting)).all()
    _hold(
        connection,
        ids,
        "It was not sent, because the packet that it is a part of failed. Correct that packet, and resubmit it.",
        now,
    )


def _renew(connection: Connection, root: int, renewed: Sequence[Match]) -> None:
    stored = select(packets.c.id, packets.c.files).where(
        among(packets.c.id, [_earlier_id(match) for match in renewed])
    )
    # A task keeps the sources that it has read.
    sources = {
        id: [file for file in contents.describe(files) if file.origin]
        for id, files in connection.execute(stored)
    }
    listings = contents.store(
        connection, [(root, (*match.item.files, *sources[_earlier_id(match)])) for match in renewed]
    )
    rows = []
    for match, listing in zip(renewed, listings, strict=True):
        item = match.item
        names = printable(item.name), printable(item.identity or "")
        rows.append((*names, listing, to_json(item.fields), item.problem, match.earlier))
    _RENEW(connection, rows)
    stale_texts.mark_packets(connection, [*sources])


def _compare_sub_jobs(connection: Connection, ids: Collection[int], decision: str | None) -> None:
    """Has finished parts planned only for their sub-jobs' sake, so that they send nothing themselves."""
    with_hand_overs = select(packets.c.parent).where(among(packets.c.parent, ids), packets.c.identity == "")
    chosen = update(packets).where(among(packets.c.id, {*connection.scalars(with_hand_overs)}))
    values = {"state": State.QUEUED.value, "stage": Stage.NEW.value, "reread": False, "for_part": True}
    connection.execute(
        chosen.values(**values, replaced=True, decision=decision, verdict=None, finished=None, due=None)
    )


def _requeue(
    connection: Connection, ids: Sequence[int], decision: str | None, retry: bool, now: float
) -> None:
    is_new = packets.c.stage == Stage.NEW.value
    fresh = connection.scalars(
        select(packets.c.id).where(among(packets.c.id, ids), is_new.is_not(true()))
    ).all()
    resubmits.requeue(
        connection,
        fresh,
        False,
        now,
        "Resubmitted with the packet that it is a part of.",
        whatever_state=True,
    )
    values: dict[str, Any] = {"removed": None}
    values |= {"decision": decision} if decision else {}
    values |= {"for_part": None} if retry else {}
    connection.execute(update(packets).where(among(packets.c.id, ids), is_new).values(values))
