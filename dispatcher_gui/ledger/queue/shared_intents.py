"""Deliveries that have the same intent, as a backlog of appends to one workbook has, land or are dropped together."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select, update

from dispatcher_gui.ledger.schema import deliveries
from dispatcher_gui.ledger.statements import among, chunks


def still_held(connection: Connection, ids: Collection[int]) -> set[int]:
    """Those of these deliveries whose intent hasn't been dropped since they were claimed."""
    held = select(deliveries.c.id).where(among(deliveries.c.id, ids), deliveries.c.intent.is_not(None))
    return set(connection.scalars(held))


def drop(connection: Connection, delivery: int, intents: Sequence[str]) -> None:
    """Takes these intents from every delivery in the lane of this one."""
    lane = connection.scalar(select(deliveries.c.lane).where(deliveries.c.id == delivery))
    for some in chunks(intents):
        has_one = deliveries.c.lane == lane, deliveries.c.intent.is_not(None), deliveries.c.intent.in_(some)
        for state in deliveries.c.finished.is_(None), deliveries.c.finished.is_not(None):  # each has an index
            connection.execute(update(deliveries).where(*has_one, state).values(intent=None))
