"""Holds the runs of a profile that has an `approve` step, and lets them go when a person approves.

A run is a packet with all its parts in the same profile. Its deliveries are stored as held, which no lane claims.
Once none of its packets is left to plan, it is reviewed: either it needs approval and is announced, or it goes.
"""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select, update

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.history import held_runs, notifications
from dispatcher_gui.ledger.history.changed_parts import ancestors, with_ancestors
from dispatcher_gui.ledger.queue.packet_plans import Outgoing, Planned
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Approval, deliveries, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.packets import Kind, State

_HELD = deliveries.c.state == State.HELD.value


def with_earlier_approvals(connection: Connection, plans: Sequence[Planned]) -> Sequence[Planned]:
    """A message that was built before and hasn't changed keeps its bytes, and its approval unless it was resubmitted.

    Call it before the earlier deliveries are removed.
    """
    ids = [plan.source.packet.id for plan in plans if plan.needs_approval is not None]
    if not ids:
        return plans
    columns = deliveries.c["packet", "key", "version", "approval", "request", "files"]
    # Only a message's first delivery holds its request and files.
    query = select(*columns).where(among(deliveries.c.packet, ids), deliveries.c.files.is_not(None))
    earlier = {(row.packet, row.key, row.version): row for row in connection.execute(query)}

    def continued(plan: Planned, outgoing: Outgoing) -> Outgoing:
        before = earlier.get((plan.source.packet.id, outgoing.key, outgoing.version))
        if before is None or before.approval is None:
            return replace(outgoing, approval=Approval.BUILT)
        is_asked_again = before.approval == Approval.GIVEN and plan.source.reread is not None
        approval = Approval.BUILT if is_asked_again else Approval(before.approval)
        message = replace(outgoing.message, request=msgspec.json.decode(before.request))
        return replace(outgoing, approval=approval, message=message, files=contents.describe(before.files))

    return [
        plan
        if plan.needs_approval is None
        else replace(plan, outgoing=[continued(plan, outgoing) for outgoing in plan.outgoing])
        for plan in plans
    ]


def record_runs(connection: Connection, plans: Sequence[Planned]) -> None:
    """For plans that have just been stored, with their parts: marks their runs as due for a review."""
    plans = [plan for plan in plans if plan.needs_approval is not None]
    if not plans:
        return
    tree = with_ancestors(connection, [plan.source.packet.id for plan in plans if plan.source.run is None])
    runs = [plan.source.run or _first_of_run(tree, plan.source.packet.id) for plan in plans]
    pairs = [*zip(plans, runs, strict=True)]
    for run in {run for plan, run in pairs if plan.source.run is None or plan.children}:
        _mark_members(connection, run, plans[0].source.packet.profile)
    connection.execute(update(packets).where(among(packets.c.id, {*runs})).values(unreviewed=True))
    if needed := {run for plan, run in pairs if plan.needs_approval}:
        connection.execute(update(packets).where(among(packets.c.id, needed)).values(needs_approval=True))


def _first_of_run(tree: dict[int, Any], id: int) -> int:
    for above in ancestors(tree, id):
        if tree[above].profile != tree[id].profile:
            break
        id = above
    return id


def _mark_members(connection: Connection, run: int, profile: str) -> None:
    level = [run]
    while level:
        connection.execute(
            update(packets).where(among(packets.c.id, level), packets.c.run.is_(None)).values(run=run)
        )
        parts = (
            among(packets.c.parent, level),
            packets.c.profile == profile,
            packets.c.kind != Kind.OPENED.value,
        )
        level = [*connection.scalars(select(packets.c.id).where(*parts))]


def complete_runs(connection: Connection, profile: str) -> list[Any]:
    """The first packets of the profile's runs that are due for a review, and have nothing left to plan."""
    query = select(packets.c.id, packets.c.name, packets.c.needs_approval).where(
        packets.c.profile == profile, packets.c.unreviewed.is_not(None), ~held_runs.IS_BEING_BUILT
    )
    return [*connection.execute(query.order_by(packets.c.id))]


def review(connection: Connection, profile: str, now: float) -> None:
    """Announces each complete run that has something new to approve, and lets those go that need no approval."""
    for run in complete_runs(connection, profile):
        connection.execute(update(packets).where(packets.c.id == run.id).values(unreviewed=None))
        members = connection.scalars(select(packets.c.id).where(packets.c.run == run.id)).all()
        held = (
            update(deliveries)
            .where(among(deliveries.c.packet, members), _HELD)
            .returning(deliveries.c.packet)
        )
        if not run.needs_approval:
            connection.execute(held.values(state=State.QUEUED.value, approval=None))
            held_runs.remember_as_last(connection, [run.id])
        else:
            new = held.where(deliveries.c.approval == Approval.BUILT.value)
            if announced := {*connection.scalars(new.values(approval=Approval.ASKED.value))}:
                _announce(connection, profile, run, announced, now)
        roll_up(connection, members)


def _announce(connection: Connection, profile: str, run: Any, ids: Collection[int], now: float) -> None:
    totals = held_runs.summary(connection, run.id)
    assert totals
    note(connection, now, [(id, "Held for approval.") for id in sorted({*ids, run.id})])
    message = (
        f"{run.name} is held for approval: {totals}. "
        f"Look at it with `dispatcher show {run.id}`, and send it with `dispatcher approve {run.id}`."
    )
    notifications.resolve(connection, Cause.HELD, now, run.id)  # This one takes their place.
    notifications.add(connection, profile, [(run.id, message)], now, Cause.HELD)


def approve(
    connection: Connection,
    ids: Sequence[int],
    person: str,
    now: float,
    shown: str | None = None,
    without: Collection[int] = (),
) -> int:
    """Lets all that is held of these packets and their sub-jobs go, and returns the number of deliveries.

    `shown` is the `HeldRun.version` that the person saw. The parts in `without` stay held.
    Raises `SetupError` if any packet can't be approved.
    """
    for id in ids:
        _require_approvable(connection, id, shown)
    members = {*held_runs.with_descendants(connection, ids)}
    if strangers := {*without} - (members - {*ids}):
        raise SetupError(
            f"Packet {min(strangers)} isn't a part of what is being approved. Nothing was changed."
        )
    members -= {*held_runs.with_descendants(connection, without)}
    held = update(deliveries).where(among(deliveries.c.packet, members), _HELD).returning(deliveries.c.packet)
    released = connection.scalars(held.values(state=State.QUEUED.value, approval=Approval.GIVEN.value)).all()
    note(connection, now, [(id, f"Approved by {person}.") for id in sorted({*ids, *released})])
    roll_up(connection, released)
    runs = select(packets.c.run).where(among(packets.c.id, released)).distinct()
    held_runs.remember_as_last(connection, [run for run in connection.scalars(runs) if run])
    return len(released)


def _require_approvable(connection: Connection, id: int, shown: str | None) -> None:
    run = held_runs.summary(connection, id)
    if held_runs.is_being_built(connection, id):
        raise SetupError(
            f"Packet {id} can't be approved yet, because some of its run is still being prepared. Nothing "
            "was changed. If Dispatcher isn't running, finish preparing it with: dispatcher run --once"
        )
    if run is None:
        state = connection.scalar(select(packets.c.state).where(packets.c.id == id))
        raise SetupError(f"Packet {id} is {state}, and has nothing held for approval. Nothing was changed.")
    if shown not in (None, run.version):
        raise SetupError(
            f"Packet {id} has changed since it was shown, so it was not approved. Look at it again."
        )
