"""Purging what is finished and old."""

import os
import shutil
from contextlib import suppress

from sqlalchemy import Connection, delete, or_, select

from dispatcher_gui.ledger.schema import (
    NOT_EXPIRED,
    contents,
    deliveries,
    digests,
    events,
    job_keys,
    notifications,
    packets,
    requests,
)
from dispatcher_gui.ledger.statements import chunks
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.packets import State

_BATCH = 500
_DAY = 86400


def purge_some(ledger: Ledger, before: float) -> int:
    """Removes a batch of packets that finished before then, each with its whole tree. Returns how many."""
    count, spooled = ledger.db.write(lambda connection: _purge(connection, before))
    ledger.spool.remove(spooled)
    return count


def _purge(connection: Connection, before: float) -> tuple[int, list[str]]:
    below = packets.alias().c
    unfinished = or_(below.stage.is_not(None), below.state == State.ERROR.value)
    open_below = (
        select(below.id).where(below.parent.is_not(None), below.root == packets.c.id, unfinished).exists()
    )
    old = (
        packets.c.finished < before,
        NOT_EXPIRED,
        packets.c.state != State.ERROR.value,
        packets.c.stage.is_(None),
        packets.c.parent.is_(None),
    )
    roots = connection.scalars(select(packets.c.id).where(*old, ~open_below).limit(_BATCH)).all()
    children = connection.scalars(
        select(packets.c.id).where(packets.c.parent.is_not(None), packets.c.root.in_(roots))
    ).all()
    for ids in chunks([*children, *roots]):
        # A discarded packet must never make a later one a duplicate, and its row is about to go.
        given_up = select(packets.c.id).where(packets.c.id.in_(ids), packets.c.state == State.DISCARDED.value)
        if forgotten := connection.scalars(given_up).all():
            connection.execute(delete(digests).where(digests.c.packet.in_(forgotten)))
        connection.execute(delete(events).where(events.c.packet.in_(ids)))
        connection.execute(delete(job_keys).where(job_keys.c.packet.in_(ids)))
        connection.execute(delete(deliveries).where(deliveries.c.packet.in_(ids)))
        connection.execute(delete(packets).where(packets.c.id.in_(ids)))
    names = connection.scalars(delete(contents).where(contents.c.root.in_(roots)).returning(contents.c.file))
    return len(roots), [name for name in names if name]


def sweep(ledger: Ledger, before: float, now: float) -> None:
    """Clears old notifications, and what a crash left in the spool."""

    def clear(connection: Connection) -> None:
        still_there = select(packets.c.id).where(packets.c.id == notifications.c.packet).exists()
        connection.execute(
            delete(notifications).where(
                notifications.c.at < min(before, now - _DAY), notifications.c.forwarded, ~still_there
            )
        )
        connection.execute(delete(digests).where(digests.c.expires < now))
        connection.execute(delete(requests).where(requests.c.at < now - _DAY))

    ledger.db.write(clear)
    # Another process may be about to commit a file that it has only just put there.
    with os.scandir(ledger.spool.path) as entries:
        names = [
            entry.name for entry in entries if _is_spool_name(entry.name) and _age(entry.path, now) > _DAY
        ]
    with ledger.db.read() as connection:
        for chunk in chunks(names):
            known = set(connection.scalars(select(contents.c.file).where(contents.c.file.in_(chunk))))
            ledger.spool.remove(set(chunk) - known)
    for folder in ledger.spool.scratch_folders("office"):
        if _age(str(folder), now) > _DAY:
            shutil.rmtree(folder, ignore_errors=True)
    ledger.db.shrink()


def _is_spool_name(name: str) -> bool:
    return len(name) == 24 and not name.strip("0123456789abcdef")


def _age(path: str, now: float) -> float:
    with suppress(OSError):
        return now - os.stat(path).st_mtime
    return 0
