"""Takes back what has not been sent: after an edit, when its profile is deleted, and when it is discarded.

A delivery that a lane has claimed, or whose file is staged, can't be taken back at once. It is marked as
outdated, and is taken back if it returns unsent.
"""

import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, or_, select, update

from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, deliveries, lanes, packets, profiles
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.ledger.store import note, signal
from dispatcher_gui.model.corrections import Decision
from dispatcher_gui.model.packets import Kind, State

_OPEN = deliveries.c.finished.is_(None)
_UNCLAIMED = and_(_OPEN, deliveries.c.state != State.RUNNING.value)
_CLAIMED = and_(_OPEN, deliveries.c.state == State.RUNNING.value, deliveries.c.holder.is_not(None))
_RETURNED = select(
    deliveries.c.id,
    deliveries.c.packet,
    deliveries.c.state,
    deliveries.c.intent,
    packets.c.state.label("packet_state"),
).join(packets)
_RETURNED = _RETURNED.where(among(deliveries.c.packet), deliveries.c.outdated, ~deliveries.c.uncertain)
_ANY_OUTDATED = (
    select(deliveries.c.id)
    .where(deliveries.c.lane.in_(select(lanes.c.id)), _CLAIMED, deliveries.c.outdated)
    .limit(1)
)
_EDITED = "Prepared again, because its profile, a template or the settings were edited."
_ORPHANED = "Its profile was deleted. Resubmit it to send it as that profile would have, or discard it."


def plan_again(connection: Connection, profile: str, ids: Collection[int] | None = None) -> None:
    """Has a profile's packets with anything unsent, or just these, planned with the current setup."""
    condition = packets.c.profile == profile if ids is None else among(packets.c.id, ids)
    _queue_for_planning(connection, _withdraw(connection, condition))


def split_again(connection: Connection, profile: str) -> None:
    """Has packets split again with the current setup, unless one of their parts has been sent or may have been."""
    part = packets.alias().c
    has_parts = select(part.id).where(part.parent == packets.c.id, part.profile == profile).exists()
    begun = or_(
        deliveries.c.state.in_([State.DONE.value, State.RUNNING.value]),
        deliveries.c.uncertain,
        deliveries.c.intent.is_not(None),
    )
    in_tree = select(part.id).where(
        part.root == packets.c.root, part.parent.is_not(None), part.profile == profile
    )
    has_sent = (
        select(deliveries.c.id).where(deliveries.c.packet.in_(in_tree.correlate(packets)), begun).exists()
    )
    whole = (
        packets.c.profile == profile,
        packets.c.stage == Stage.SENDING.value,
        packets.c.has_children,
        has_parts,
        ~has_sent,
    )
    marked = update(packets).where(*whole).values(replaced=True).returning(packets.c.id)
    _queue_for_planning(connection, connection.scalars(marked).all())


def run_steps_again(connection: Connection, profile: str, ids: Collection[int] | None = None) -> None:
    """Has the packets with unfinished parts go through the edited steps. Delivered parts are left as they are."""
    part = packets.alias().c
    has_parts = select(part.id).where(part.parent == packets.c.id, part.kind == Kind.PART.value).exists()
    condition = packets.c.profile == profile if ids is None else among(packets.c.id, ids)
    whole = condition, packets.c.stage == Stage.SENDING.value, packets.c.has_children, has_parts
    marked = update(packets).where(*whole).values(replaced=True, decision=Decision.LEAVE.value)
    _queue_for_planning(connection, connection.scalars(marked.returning(packets.c.id)).all())


def hold(connection: Connection, profile: str) -> int:
    """Has a deleted profile's unsent packets wait for a person. Returns how many."""
    unplanned = packets.c.profile == profile, packets.c.stage.in_([Stage.NEW.value, Stage.PLANNING.value])
    ids = _withdraw(connection, packets.c.profile == profile) | {
        *connection.scalars(select(packets.c.id).where(*unplanned))
    }
    _orphan(connection, ids)
    return len(ids)


def release(connection: Connection, profile: str, message: str) -> int:
    """Queues the packets that `hold` has kept waiting. Returns how many."""
    held = packets.c.profile == profile, packets.c.stage == Stage.ORPHANED.value
    return len(_move(connection, held, State.QUEUED, Stage.NEW, message))


def discard_deliveries(connection: Connection, ids: Collection[int]) -> set[int]:
    """For packets that are being discarded. Returns those with a delivery that may be under way."""
    claimed = (
        update(deliveries).where(among(deliveries.c.packet, ids), _CLAIMED).returning(deliveries.c.packet)
    )
    under_way = {*connection.scalars(claimed.values(outdated=True))}
    rest = update(deliveries).where(among(deliveries.c.packet, ids), _OPEN, ~_CLAIMED)
    connection.execute(rest.values(_withdrawn()))
    return under_way


def any_claimed_outdated(connection: Connection) -> bool:
    return connection.scalar(_ANY_OUTDATED) is not None


def take_back_returned(connection: Connection, ids: Sequence[int]) -> None:
    """For packets whose deliveries have just come back from a lane. Call it before they are rolled up."""
    rows = connection.execute(_RETURNED, {"ids": ids}).all()
    failed = [row for row in rows if row.state == State.ERROR]
    # A staged file may have landed already, so only a discard takes it back.
    unsent = [
        row
        for row in rows
        if row.state in (State.QUEUED, State.WAITING)
        and (row.intent is None or row.packet_state == State.DISCARDED)
    ]
    if failed or unsent:
        connection.execute(
            update(deliveries).where(among(deliveries.c.id, [row.id for row in failed])).values(outdated=None)
        )
        connection.execute(
            update(deliveries).where(among(deliveries.c.id, [row.id for row in unsent])).values(_withdrawn())
        )
        if any(row.intent for row in unsent):  # the engine is to remove their staged files
            signal(connection)
        affected = {row.packet for row in (*failed, *unsent)}
        _withdraw(connection, among(packets.c.id, affected))
        deleted = select(profiles.c.key).where(profiles.c.deleted.is_not(None))
        orphans = select(packets.c.id).where(among(packets.c.id, affected), packets.c.profile.in_(deleted))
        _orphan(connection, connection.scalars(orphans).all())
        _queue_for_planning(connection, affected)


def _withdrawn() -> dict[str, Any]:
    return {"state": State.DISCARDED.value, "finished": time.time(), "due": None}


def _withdraw(connection: Connection, condition: ColumnElement[bool]) -> set[int]:
    """Takes these packets' deliveries out of their lanes. Returns the packets that had any there."""
    of_these_packets = deliveries.c.packet.in_(
        select(packets.c.id).where(condition, packets.c.stage.is_not(None))
    )
    connection.execute(
        update(deliveries).where(of_these_packets, or_(_UNCLAIMED, _CLAIMED)).values(outdated=True)
    )
    unsent = (
        update(deliveries)
        .where(of_these_packets, _UNCLAIMED, deliveries.c.intent.is_(None))
        .returning(deliveries.c.packet)
    )
    return {*connection.scalars(unsent.values(_withdrawn()))}


def _queue_for_planning(connection: Connection, ids: Collection[int]) -> None:
    _move(
        connection,
        (among(packets.c.id, ids), packets.c.stage == Stage.SENDING.value),
        State.QUEUED,
        Stage.NEW,
        _EDITED,
    )


def _orphan(connection: Connection, ids: Collection[int]) -> None:
    unsent = packets.c.stage.in_([Stage.NEW.value, Stage.PLANNING.value, Stage.SENDING.value])
    _move(connection, (among(packets.c.id, ids), unsent), State.WAITING, Stage.ORPHANED, _ORPHANED)


def _move(
    connection: Connection, condition: Sequence[ColumnElement[bool]], state: State, stage: Stage, message: str
) -> Sequence[Any]:
    error = message if state is State.WAITING else None
    moved = (
        update(packets).where(*condition).values(state=state.value, stage=stage.value, error=error, due=None)
    )
    rows = connection.execute(moved.returning(packets.c.id, packets.c.parent)).all()
    note(connection, time.time(), [(row.id, message) for row in rows])
    roll_up(connection, [row.parent for row in rows if row.parent])
    return rows
