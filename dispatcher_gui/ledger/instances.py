"""The engines that share a ledger: which are alive, and which profiles each works on.

An instance that has been removed from here can never write again, so whatever it still does changes no record.
"""

import os
import socket

import msgspec
from msgspec import Struct
from sqlalchemy import Boolean, Connection, delete, func, insert, literal_column, select, update

from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.schema import instances
from dispatcher_gui.ledger.store import reserve

_ALIVE = 0x4453
"""With its id, the advisory lock that an instance holds for as long as its process lives."""
_IS_ALIVE_LOCK = (
    f"locktype = 'advisory' AND granted AND objsubid = 2 AND classid = {_ALIVE}"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class Duty(Struct, frozen=True, array_like=True):
    """An instance's work on one profile."""

    is_on: bool
    is_monitored: bool
    """False if the instance works on the profile only because it was asked to."""
    source: str
    """The address of the source that is polled, if there is one."""

    @property
    def rank(self) -> tuple[bool, bool]:
        """One of the instances with the highest rank looks after the profile's source."""
        return self.is_on, self.is_monitored


class Offer(Struct, frozen=True):
    """What an instance tells the others of itself."""

    profiles: frozenset[str] = frozenset()
    """The keys of the profiles that it has, whether or not it works on them."""
    duties: dict[str, Duty] = {}


class Instance(Struct, frozen=True):
    """One running engine."""

    id: int
    name: str
    offer: Offer


def own_name() -> str:
    return f"{socket.gethostname()}, process {os.getpid()}"


def new_id(connection: Connection) -> int:
    return reserve(connection, "instance", 1).start


def join(connection: Connection, id: int) -> int:
    connection.execute(insert(instances).values(id=id, name=own_name(), profiles=to_json(Offer())))
    return id


def lock_while_alive(connection: Connection, id: int) -> None:
    """PostgreSQL frees this lock when the connection ends, so the others see a crash at once. Take it before `join`."""
    connection.execute(select(func.pg_advisory_lock(_ALIVE, id)))


def publish(connection: Connection, id: int, offer: Offer) -> None:
    connection.execute(update(instances).where(instances.c.id == id).values(profiles=to_json(offer)))


def survey(connection: Connection) -> tuple[list[Instance], list[int]]:
    """On PostgreSQL: the instances that are connected, and the ids of the others."""
    holds_lock = literal_column(
        f"instances.id IN (SELECT objid::bigint FROM pg_locks WHERE {_IS_ALIVE_LOCK})", Boolean
    )
    rows = connection.execute(
        select(instances.c.id, instances.c.name, instances.c.profiles, holds_lock).order_by(instances.c.id)
    ).all()
    living = [
        Instance(id, name, msgspec.json.decode(offer, type=Offer))
        for id, name, offer, is_alive in rows
        if is_alive
    ]
    return living, [id for id, _, _, is_alive in rows if not is_alive]


def is_any_running(connection: Connection, lease: float) -> bool:
    """On PostgreSQL: whether an instance has used its connection within the lease, which a paused one hasn't."""
    query = (
        f"SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE {_IS_ALIVE_LOCK}"
        " AND objid::bigint IN (SELECT id FROM instances)"
        " AND coalesce(state_change > clock_timestamp() - make_interval(secs => %s), true)"
    )
    return connection.exec_driver_sql(query, (lease,)).first() is not None


def others(connection: Connection, id: int) -> list[int]:
    return [*connection.scalars(select(instances.c.id).where(instances.c.id != id))]


def remove(connection: Connection, id: int) -> bool:
    """False if another instance has already removed it."""
    return bool(connection.execute(delete(instances).where(instances.c.id == id)).rowcount)
