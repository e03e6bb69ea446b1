"""Putting packets back in the queue, and giving up on them."""

from collections.abc import Sequence

from sqlalchemy import Connection, and_, func, or_, select, update

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.queue import unsent
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import Stage, deliveries, packets
from dispatcher_gui.ledger.statements import among, chunks
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import RESUBMITTABLE, Kind, State

_RESUBMITTABLE = or_(*(packets.c.state == state.value for state in RESUBMITTABLE))
_OPENED = packets.c.kind == Kind.OPENED.value
STAGED = (
    select(deliveries.c.id)
    .where(
        deliveries.c.packet == packets.c.id, deliveries.c.finished.is_(None), deliveries.c.intent.is_not(None)
    )
    .exists()
)
"""A packet with a staged file is not planned again, because that file may have landed already."""
_OPEN_DELIVERY = select(deliveries.c.id).where(
    deliveries.c.packet == packets.c.id, deliveries.c.finished.is_(None)
)
_WITH_A_MODULE = _OPEN_DELIVERY.where(
    deliveries.c.state == State.RUNNING.value, deliveries.c.holder.is_(None)
).exists()
_DISCARDABLE = or_(
    _RESUBMITTABLE,
    packets.c.stage.in_([Stage.NEW.value, Stage.PLANNING.value]),
    and_(
        packets.c.stage == Stage.SENDING.value,
        or_(_OPEN_DELIVERY.exists(), packets.c.has_children),
        ~_WITH_A_MODULE,
    ),
)
_UNDER_WAY = " while Dispatcher was working on it. A delivery that had already begun may still finish"


def requeue(
    connection: Connection,
    ids: Sequence[int],
    reread: bool,
    now: float,
    message: str,
    whatever_state: bool = False,
) -> list[int]:
    """Has the packets that are in error, waiting or held planned again, and returns their ids.

    A sub-job that a module opened has no file of its own, so the job that it was opened under is queued instead.
    """
    changed: list[int] = []
    for chunk in chunks(ids):
        eligible = update(packets).where(packets.c.id.in_(_owners(connection, chunk)), ~STAGED)
        eligible = eligible if whatever_state else eligible.where(_RESUBMITTABLE)
        again = eligible.values(resubmits=packets.c.resubmits + 1).returning(
            packets.c.id, packets.c.parent, packets.c.has_children
        )
        values = {"state": State.QUEUED.value, "stage": Stage.NEW.value, "reread": reread, "crashes": 0}
        rows = connection.execute(
            again.values(**values, for_part=None, verdict=None, error=None, finished=None, due=None)
        ).all()
        withdraw(connection, [row.id for row in rows], now)
        _fail_opening_deliveries(connection, [row.id for row in rows if row.has_children], now)
        _reopen(connection, {row.parent for row in rows if row.parent})
        changed += [row.id for row in rows]
    note(connection, now, [(id, message) for id in changed])
    return sorted(changed)


def _owners(connection: Connection, ids: Sequence[int]) -> set[int]:
    owners = {*ids}
    while opened := connection.execute(
        select(packets.c.id, packets.c.parent).where(among(packets.c.id, owners), _OPENED)
    ).all():
        owners = (owners | {row.parent for row in opened}) - {row.id for row in opened}
    return owners


def _fail_opening_deliveries(connection: Connection, ids: Sequence[int], now: float) -> None:
    """A delivery is not done while a sub-job that it opened has failed. Its next attempt opens that afresh."""
    failed = select(packets.c.id, packets.c.parent, deliveries.c.key).join(deliveries)
    rows = connection.execute(
        failed.where(among(packets.c.parent, ids), packets.c.state == State.ERROR.value, _OPENED)
    ).all()
    for parent, key in {(row.parent, row.key) for row in rows}:
        opener = update(deliveries).where(deliveries.c.packet == parent, deliveries.c.key == key)
        connection.execute(opener.values(state=State.ERROR.value, result=None))
    discard(connection, [row.id for row in rows], now)


def withdraw(connection: Connection, ids: Sequence[int], now: float) -> None:
    """Takes the packets' open deliveries out of their lanes."""
    unfinished = update(deliveries).where(among(deliveries.c.packet, ids), deliveries.c.finished.is_(None))
    connection.execute(unfinished.values(state=State.ERROR.value, finished=now, due=None))


def _reopen(connection: Connection, parents: set[int]) -> None:
    """Has packets that failed because of their sub-jobs wait for those sub-jobs again."""
    while parents:
        ending = or_(packets.c.state == State.ERROR.value, packets.c.stage == Stage.CLOSING.value)
        failed = update(packets).where(packets.c.id.in_(parents), ending).returning(packets.c.parent)
        values = {"state": State.RUNNING.value, "stage": Stage.SENDING.value}
        above = connection.scalars(failed.values(**values, verdict=None, error=None, finished=None, due=None))
        parents = {parent for parent in above if parent}


def discard(connection: Connection, ids: Sequence[int], now: float, person: str = "") -> list[int]:
    """Gives up on the packets that have anything unsent, and on their sub-jobs. Returns their ids."""
    changed: list[int] = []
    parents: set[int] = set()
    under_way: set[int] = set()
    while ids:
        below: list[int] = []
        for chunk in chunks(ids):
            ended = (
                update(packets)
                .where(packets.c.id.in_(chunk), _DISCARDABLE)
                .returning(packets.c.id, packets.c.parent)
            )
            values = {"state": State.DISCARDED.value, "stage": Stage.SETTLING.value, "finished": now}
            rows = connection.execute(ended.values(**values, due=None)).all()
            discarded = [row.id for row in rows]
            under_way |= unsent.discard_deliveries(connection, discarded)
            parents |= {row.parent for row in rows if row.parent}
            below += connection.scalars(
                select(packets.c.id).where(packets.c.parent.in_(discarded), _DISCARDABLE)
            )
            changed += discarded
        ids = below
    lead = f"Discarded by {person}" if person else "Discarded"
    note(connection, now, [(id, f"{lead}{_UNDER_WAY if id in under_way else ''}.") for id in changed])
    roll_up(connection, parents)
    return sorted(changed)


def replace_file(connection: Connection, id: int, position: int, file: File, now: float) -> bool:
    """Gives a packet that is in error, waiting or held new bytes for one of its files."""
    row = connection.execute(
        select(packets.c.root, packets.c.files).where(packets.c.id == id, _RESUBMITTABLE)
    ).first()
    if row:
        files = [*contents.describe(row.files)]
        files[position : position + 1] = [file]
        [listing] = contents.store(connection, [(row.root, files)])
        replaced = update(packets).where(packets.c.id == id).values(files=listing, flaw=None, replaced=True)
        connection.execute(replaced.values(given=func.coalesce(packets.c.given, row.files)))
        note(connection, now, [(id, f"{file.name} was replaced by hand.")])
    return row is not None
