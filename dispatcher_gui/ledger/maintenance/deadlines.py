"""Keeps the ledger's deadlines true when the clock is set."""

from collections.abc import Sequence

import msgspec
from sqlalchemy import Connection, func, select, update

from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.schema import NOT_EXPIRED, deliveries, digests, events, packets
from dispatcher_gui.ledger.statements import among
from dispatcher_gui.model.clock import ClockRecord, Jump
from dispatcher_gui.model.packets import State

_JUMPS_KEPT = 20
_LONGEST_DELAY = 60
"""No packet's stage is ever put off for so long."""


def recall_jumps(connection: Connection, places: str) -> list[Jump]:
    return msgspec.json.decode(
        memos.recall(connection, f"clock {places}").get("jumps", "[]"), type=list[Jump]
    )


def remember_jumps(connection: Connection, places: str, jumps: Sequence[Jump]) -> None:
    memos.remember(connection, f"clock {places}", {"jumps": to_json(jumps[-_JUMPS_KEPT:])})


def recall_clock(connection: Connection, places: str, now: float) -> ClockRecord:
    """Until an engine on this machine has kept a record, the packets say when the ledger was last in use."""
    if written := memos.recall(connection, f"clock {places}").get("record"):
        return msgspec.json.decode(written, type=ClockRecord)
    finished = connection.scalar(
        select(func.max(packets.c.finished)).where(packets.c.finished.is_not(None), NOT_EXPIRED)
    )
    return ClockRecord(finished or connection.scalar(select(func.min(packets.c.accepted))) or now)


def remember_clock(connection: Connection, places: str, record: ClockRecord) -> None:
    memos.remember(connection, f"clock {places}", {"record": to_json(record)})


def move(connection: Connection, seconds: float, since: float = 0) -> None:
    """Moves the deadlines that are after `since`. Earlier ones were set while the clock was still right."""
    connection.execute(
        update(deliveries)
        .where(deliveries.c.finished.is_(None), deliveries.c.due > since)
        .values(due=deliveries.c.due + seconds)
    )
    connection.execute(
        update(packets)
        .where(packets.c.stage.is_not(None), packets.c.due > since)
        .values(due=packets.c.due + seconds)
    )
    later = update(digests).where(digests.c.seen > since)
    connection.execute(later.values(seen=digests.c.seen + seconds, expires=digests.c.expires + seconds))


def stranded(connection: Connection, now: float) -> tuple[Sequence[int], Sequence[int]]:
    """The deliveries and packets whose deadlines are far off, because the clock was put back while no engine ran."""
    last = (
        select(events.c.at)
        .where(events.c.packet == deliveries.c.packet)
        .order_by(events.c.id.desc())
        .limit(1)
    )
    retries = select(deliveries.c.id).where(
        deliveries.c.finished.is_(None), deliveries.c.state == State.WAITING.value, deliveries.c.due > now
    )
    return (
        connection.scalars(
            retries.where(last.scalar_subquery().between(now + _LONGEST_DELAY, deliveries.c.due))
        ).all(),
        connection.scalars(
            select(packets.c.id).where(packets.c.stage.is_not(None), packets.c.due > now + _LONGEST_DELAY)
        ).all(),
    )


def bring_forward(connection: Connection, now: float) -> None:
    for table, ids in zip((deliveries, packets), stranded(connection, now), strict=True):
        connection.execute(update(table).where(among(table.c.id, ids)).values(due=now))
