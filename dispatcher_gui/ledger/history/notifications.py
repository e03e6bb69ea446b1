"""The notification queue, and the outages that add to it once each."""

import time
from collections.abc import Iterable, Sequence
from itertools import starmap

from sqlalchemy import (
    Connection,
    Double,
    case,
    cast,
    delete,
    false,
    func,
    insert,
    or_,
    select,
    text,
    update,
)

from dispatcher_gui.ledger.schema import Stage, deliveries, memos, notifications, outages, packets
from dispatcher_gui.model.history import Notification, Outage
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.packets import State

ARRIVALS = "arrivals"
"""The scope of the memos that say when each profile last accepted a packet."""

_its_packet = select(packets.c.id).where(packets.c.id == notifications.c.packet)
_member = packets.alias().c
_STILL_FAILED = _its_packet.where(
    packets.c.state == State.ERROR.value, packets.c.finished <= notifications.c.at
).exists()
_STILL_HELD = _its_packet.where(
    packets.c.finished.is_(None),
    select(deliveries.c.id)
    .where(
        _member.run == packets.c.id, deliveries.c.packet == _member.id, deliveries.c.state == State.HELD.value
    )
    .exists(),
).exists()
_STILL_UNSENT = (
    select(packets.c.id)
    .where(packets.c.profile == notifications.c.profile, packets.c.stage == Stage.ORPHANED.value)
    .exists()
)
_HAS_COME = (
    select(memos.c.key)
    .where(memos.c.key == notifications.c.profile)
    .where(memos.c.scope == ARRIVALS)
    .where(case((memos.c.scope == ARRIVALS, cast(memos.c.value, Double))) > notifications.c.at)
    .exists()
)
_IS_RESOLVED = notifications.c.resolved.is_not(None) | case(
    {
        Cause.FAILED.value: ~_STILL_FAILED,
        Cause.HELD.value: ~_STILL_HELD,
        Cause.HELD_AT_RESTORE.value: ~_STILL_HELD,
        Cause.UNSENT.value: ~_STILL_UNSENT,
        Cause.NOTHING_CAME.value: _HAS_COME,
    },
    value=notifications.c.cause,
    else_=false(),
)
"""A cause that the ledger shows is looked up, so that none of the many ways of ending it has to say so."""
_COLUMNS = select(*notifications.c["id", "packet", "profile", "at", "message", "read"], _IS_RESOLVED)
_UNRESOLVED = update(notifications).where(notifications.c.resolved.is_(None))


def add(
    connection: Connection,
    profile: str | None,
    alerts: Sequence[tuple[int | None, str]],
    now: float,
    cause: str | None = None,
) -> None:
    """One without a `cause` tells of an event, and is never resolved."""
    if alerts:
        shared = {"profile": profile, "at": now, "cause": cause and str(cause)}
        connection.execute(
            insert(notifications), [{"packet": id, "message": message, **shared} for id, message in alerts]
        )


def standing(connection: Connection, *kinds: Cause) -> list[tuple[str, str]]:
    """The profile and cause of the unresolved notifications of these kinds. The profile is blank if there is none."""
    of_kinds = or_(*(notifications.c.cause.startswith(kind.value) for kind in kinds))
    query = select(notifications.c.profile, notifications.c.cause).where(of_kinds, ~_IS_RESOLVED).distinct()
    return [(profile or "", cause) for profile, cause in connection.execute(query)]


def resolve(connection: Connection, cause: str, now: float, packet: int | None = None) -> None:
    """Whichever profile they are of, and only those of `packet` if that is given."""
    query = _UNRESOLVED.where(notifications.c.cause == str(cause)).values(resolved=now)
    connection.execute(query if packet is None else query.where(notifications.c.packet == packet))


def resolve_each(connection: Connection, profiles_and_causes: Iterable[tuple[str, str]], now: float) -> None:
    for profile, cause in profiles_and_causes:
        query = _UNRESOLVED.where(notifications.c.profile == profile, notifications.c.cause == str(cause))
        connection.execute(query.values(resolved=now))


def resolve_for_deleted(connection: Connection, profile: str, now: float) -> None:
    """Its packets remain, and so may an outage that other profiles share."""
    own = notifications.c.profile == profile, notifications.c.packet.is_(None)
    query = _UNRESOLVED.where(*own, ~notifications.c.cause.startswith(Cause.OUTAGE.value))
    connection.execute(query.values(resolved=now))


def listed(
    connection: Connection, newest: int | None = None, before: int | None = None
) -> list[Notification]:
    """Oldest first. `newest` limits their number, and `before` is the id that they must precede."""
    query = _COLUMNS.order_by(notifications.c.id.desc()).limit(newest)
    rows = connection.execute(query if before is None else query.where(notifications.c.id < before)).all()
    return [*starmap(Notification, reversed(rows))]


def unread(connection: Connection) -> int:
    """Those that are resolved don't count."""
    query = select(func.count()).select_from(notifications).where(~notifications.c.read, ~_IS_RESOLVED)
    return connection.execute(query).scalar_one()


def mark_read(connection: Connection, ids: Sequence[int] | None = None) -> None:
    query = update(notifications).where(~notifications.c.read).values(read=True)
    connection.execute(query if ids is None else query.where(notifications.c.id.in_(ids)))


def to_forward(connection: Connection) -> list[Notification]:
    query = _COLUMNS.where(text("NOT forwarded")).order_by(notifications.c.id)
    return [*starmap(Notification, connection.execute(query))]


def forwarded(connection: Connection, last: int) -> None:
    connection.execute(
        update(notifications).where(text("NOT forwarded"), notifications.c.id <= last).values(forwarded=True)
    )


def current_outages(connection: Connection) -> dict[str, Outage]:
    rows = connection.execute(select(outages.c.place, outages.c.since, outages.c.tried, outages.c.error))
    return {row.place: Outage(*row) for row in rows}


def report_outage(
    connection: Connection, place: str, profile: str | None, why: str, now: float, announce: bool = True
) -> None:
    """Only the first report of an outage is a notification, however often the engine restarts."""
    here = outages.c.place == place
    announced = connection.scalar(select(outages.c.announced).where(here))
    values = {"tried": now, "error": why, "announced": bool(announced) or announce}
    if announced is None:
        connection.execute(insert(outages).values(place=place, since=now, **values))
    else:
        connection.execute(update(outages).where(here).values(values))
    if announce and not announced:
        add(connection, profile, [(None, why)], now, Cause.OUTAGE.of(place))


def end_outage(connection: Connection, place: str) -> None:
    if connection.scalar(delete(outages).where(outages.c.place == place).returning(outages.c.announced)):
        resolve(connection, Cause.OUTAGE.of(place), time.time())
