"""The figures of the overview: packets over time, and each destination's backlog."""

from collections.abc import Sequence
from itertools import pairwise

from sqlalchemy import Connection, func, select

from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.schema import NOT_EXPIRED, deliveries, events, lanes, packets
from dispatcher_gui.ledger.store import counter
from dispatcher_gui.model.history import (
    DestinationBacklog,
    Period,
)
from dispatcher_gui.model.packets import State

REPORTS = "reports"
"""The scope of the memo that says when a module last reported."""


def periods(connection: Connection, edges: Sequence[float]) -> list[Period]:
    """The packets that ended between each edge and the next."""
    done, failed = (
        func.count().filter(packets.c.state == state.value) for state in (State.DONE, State.ERROR)
    )
    tally = select(done, failed).where(NOT_EXPIRED)
    return [
        Period(
            start,
            *connection.execute(tally.where(packets.c.finished >= start, packets.c.finished < end)).one(),
        )
        for start, end in pairwise(edges)
    ]


def destinations(connection: Connection) -> list[DestinationBacklog]:
    """Every destination that has been delivered to or tried."""
    backlog = (
        select(func.count())
        .where(deliveries.c.lane == lanes.c.id, deliveries.c.finished.is_(None))
        .where(deliveries.c.state != State.HELD.value)
        .scalar_subquery()
    )
    found: dict[str, DestinationBacklog] = {}
    for place, profile, number in connection.execute(select(lanes.c.destination, lanes.c.profile, backlog)):
        known = found.get(place, DestinationBacklog(place, (), 0))
        found[place] = DestinationBacklog(
            place, tuple(sorted({*known.profiles, profile})), known.backlog + number
        )
    return [found[place] for place in sorted(found)]


def pulse(connection: Connection) -> tuple[object, ...]:
    """A value that changes whenever a packet is accepted, a timeline grows, or a module reports."""
    last_event = connection.scalar(select(func.max(events.c.id)))
    return counter(connection, "packet"), last_event, memos.recall(connection, REPORTS)
