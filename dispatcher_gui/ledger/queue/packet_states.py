"""A packet's state follows from those of its deliveries and sub-jobs."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, func, or_, select, update

from dispatcher_gui.ledger import locks
from dispatcher_gui.ledger.schema import Stage, deliveries, lanes, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.packets import State

_MAX_CAUSES = 10
_NOT_DONE = (
    select(
        deliveries.c.packet, deliveries.c.state, deliveries.c.error, deliveries.c.recipient, lanes.c.target
    )
    .join(lanes)
    .where(among(deliveries.c.packet), deliveries.c.state != State.DONE.value)
    .order_by(deliveries.c.id)
)
_WITH_RELATIVES = select(packets.c.id, packets.c.parent, packets.c.has_children, packets.c.profile).where(
    among(packets.c.id), or_(packets.c.parent.is_not(None), packets.c.has_children)
)
_MOVE = (
    update(packets)
    .where(among(packets.c.id), packets.c.stage == Stage.SENDING.value)
    .values(
        state=bindparam("new_state"),
        stage=bindparam("new_stage"),
        verdict=bindparam("new_verdict"),
        error=bindparam("new_error"),
    )
)
_FIRST_CHILD = (
    select(packets.c.name, packets.c.error)
    .where(packets.c.parent == bindparam("parent_id"), packets.c.state == bindparam("in_state"))
    .limit(1)
)
_CHANGED = (
    select(packets.c.name, packets.c.change)
    .where(packets.c.parent == bindparam("parent_id"), packets.c.change.is_not(None))
    .where(packets.c.state != State.DISCARDED.value)
    .order_by(packets.c.id)
)


def roll_up(connection: Connection, ids: Iterable[int]) -> None:
    """Recomputes the states of these packets and their ancestors. One with nothing unfinished moves to closing."""
    parents = set()
    distinct_ids = [*set(ids)]
    if not distinct_ids:
        return
    with_relatives = connection.execute(_WITH_RELATIVES, {"ids": distinct_ids}).all()
    if with_relatives and locks.has_scope(connection):  # a sub-job's parent may be in another profile
        locks.widen(connection, {row.profile for row in with_relatives})
    not_done: dict[int, list[tuple[str, str | None]]] = {}
    for row in connection.execute(_NOT_DONE, {"ids": distinct_ids}).all():
        not_done.setdefault(row.packet, []).append((row.state, _cause(row) if row.error else None))
    for id, parent, has_children, _ in with_relatives:
        if parent:
            parents.add(parent)
        if has_children and (children := _child_states(connection, id)):
            not_done.setdefault(id, []).extend(children)
    moves: dict[tuple[str, str, str | None, str | None], list[int]] = {}
    for id in distinct_ids:
        moves.setdefault(_combined_state(not_done[id]) if id in not_done else _ALL_DONE, []).append(id)
    for (state, stage, verdict, error), same_ids in moves.items():
        connection.execute(
            _MOVE,
            {
                "ids": same_ids,
                "new_state": state,
                "new_stage": stage,
                "new_verdict": verdict,
                "new_error": error,
            },
        )
    if parents:
        roll_up(connection, parents)


_ALL_DONE = State.RUNNING.value, Stage.CLOSING.value, State.DONE.value, None


def _combined_state(
    states_and_causes: Sequence[tuple[str, str | None]],
) -> tuple[str, str, str | None, str | None]:
    """The state, stage, verdict and error of a packet whose deliveries and sub-jobs are in these states."""
    states = {state for state, _ in states_and_causes}
    causes = [*dict.fromkeys(cause for _, cause in states_and_causes if cause)]
    if len(causes) > _MAX_CAUSES:
        causes[_MAX_CAUSES:] = [f"…and {len(causes) - _MAX_CAUSES} more."]
    error = "\n".join(causes) or None
    for state in State.RUNNING, State.WAITING, State.QUEUED, State.HELD:
        if state in states:
            return state.value, Stage.SENDING.value, None, error
    if State.ERROR in states:
        return State.RUNNING.value, Stage.CLOSING.value, State.ERROR.value, error
    return _ALL_DONE


def _cause(row: Any) -> str:
    error: str = row.error
    return error if row.recipient in error else f"{row.recipient}: {error}"


def _child_states(connection: Connection, parent: int) -> list[tuple[str, str | None]]:
    """One sample for each open state, so that a parent of 100,000 costs no more than a parent of two."""
    parts: list[tuple[str, str | None]] = []
    for state in State.RUNNING, State.QUEUED, State.WAITING, State.HELD, State.ERROR:
        child = connection.execute(_FIRST_CHILD, {"parent_id": parent, "in_state": state.value}).first()
        if child and state is State.ERROR and all(other == State.HELD for other, _ in parts):
            failed = packets.c.parent == parent, packets.c.state == state.value
            count = connection.execute(select(func.count()).where(*failed)).scalar_one()
            lead = f"{count} parts failed. One of them is" if count > 1 else "A part failed,"
            parts.append((state, f"{lead} {child.name}: {child.error}"))
        elif child:
            parts.append((state, child.error if state is State.WAITING else None))
    have_ended = all(state in (State.ERROR, State.HELD) for state, _ in parts)
    changed = connection.execute(_CHANGED, {"parent_id": parent}).all() if have_ended else []
    return [(State.ERROR, _changed_parts_message(parent, changed)), *parts] if changed else parts


def _changed_parts_message(parent: int, changed: Sequence[Any]) -> str:
    lead = (
        "1 part has changed since it was"
        if len(changed) == 1
        else f"{len(changed):,} parts have changed since they were"
    )
    lines = [f"{lead} delivered.", *(f"{name}: {change}." for name, change in changed[:_MAX_CAUSES])]
    if len(changed) > _MAX_CAUSES:
        lines.append(f"…and {len(changed) - _MAX_CAUSES:,} more.")
    advice = f"To send the corrections, run: dispatcher resubmit {parent} --again (or --leave, to send none)"
    return "\n".join([*lines, advice])
