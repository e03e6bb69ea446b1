"""How commands and the window steer the engine, which may be in another process."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, insert, select, update

from dispatcher_gui.ledger.schema import packets, profiles, requests, switches
from dispatcher_gui.ledger.store import signal


class Request(Struct, frozen=True):
    """A request that the engine work on a profile's packets, and with `poll` that it scan the source first."""

    id: int
    profile: str
    poll: bool
    only: str | None


class Answer(Struct, frozen=True):
    """The engine's reply to a request."""

    accepted: int = 0
    left: Sequence[str] = ()
    """The items that were left in the source because they weren't complete."""
    error: str | None = None
    idle: bool = False
    """The profile is stopped or broken, so its packets stay as they are."""


def switch(connection: Connection, profile: str, running: bool, enabled: bool) -> None:
    forget_switch(connection, profile)
    if running != enabled:
        connection.execute(insert(switches).values(profile=profile, running=running))
    signal(connection)


def stop_after_error(connection: Connection, profile: str) -> None:
    """Recorded for a disabled profile too, which would otherwise go on whenever a run names it."""
    switch(connection, profile, running=False, enabled=True)


def forget_switch(connection: Connection, profile: str) -> None:
    connection.execute(delete(switches).where(switches.c.profile == profile))


def switched(connection: Connection) -> dict[str, bool]:
    """The profiles that have been started or stopped contrary to their `enabled` setting, and whether each runs."""
    # A deleted profile's switch is kept for the day that its file is put back.
    deleted = select(profiles.c.key).where(profiles.c.deleted.is_not(None))
    query = select(switches.c.profile, switches.c.running).where(switches.c.profile.not_in(deleted))
    return dict(connection.execute(query).all())


def ask(connection: Connection, profile: str, poll: bool, only: str | None, now: float) -> int:
    signal(connection)
    new = insert(requests).values(profile=profile, poll=poll, only=only, at=now)
    id: int = connection.execute(new.returning(requests.c.id)).scalar_one()
    return id


def unanswered(connection: Connection) -> list[Request]:
    query = select(*requests.c["id", "profile", "poll", "only"]).where(requests.c.answer.is_(None))
    rows = connection.execute(query.order_by(requests.c.id))
    return [Request(*row) for row in rows]


def answer(connection: Connection, id: int, reply: Answer) -> None:
    unanswered = update(requests).where(requests.c.id == id, requests.c.answer.is_(None))
    connection.execute(unanswered.values(answer=msgspec.json.encode(reply).decode()))


def answers(connection: Connection, ids: Sequence[int]) -> dict[int, Answer]:
    query = select(requests.c.id, requests.c.answer).where(
        requests.c.id.in_(ids), requests.c.answer.is_not(None)
    )
    return {id: msgspec.json.decode(reply, type=Answer) for id, reply in connection.execute(query)}


def withdraw(connection: Connection, ids: Sequence[int]) -> None:
    connection.execute(delete(requests).where(requests.c.id.in_(ids)))


def profiles_with_work(connection: Connection) -> list[str]:
    return [*connection.scalars(select(packets.c.profile).where(packets.c.stage.is_not(None)).distinct())]


def profiles_with_sub_jobs(connection: Connection) -> list[str]:
    """The profiles that have unfinished packets from another profile."""
    parents = packets.alias()
    handed = select(packets.c.profile).join(parents, packets.c.parent == parents.c.id)
    conditions = packets.c.stage.is_not(None), packets.c.profile != parents.c.profile
    return [*connection.scalars(handed.where(*conditions).distinct())]
