"""What is finished and old goes in two steps: its bytes expire, and much later its record is purged."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, Select, delete, or_, select

from dispatcher_gui.ledger import checksums, schema
from dispatcher_gui.ledger.maintenance.expired_packets import reduce_to_record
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
    search_texts,
)
from dispatcher_gui.ledger.statements import among, chunks
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.packets import State

_BATCH = 500
_DAY = 86400
_SCOPE = "retention/"
"""Only a write with no scope opens a finished packet again, so the profiles needn't wait for these."""


def expire_some(ledger: Ledger, before: float) -> int:
    """Leaves only the record of a batch of packets that finished before then, each with its tree. Returns how many."""
    with ledger.db.read() as connection:
        roots = connection.scalars(_expiring(before).limit(_BATCH)).all()
    if roots:
        checksums.record_for_roots(ledger, roots)
        ledger.spool.remove(
            ledger.db.write(lambda connection: _expire(connection, roots, before), scope=_SCOPE)
        )
    return len(roots)


def _expiring(before: float) -> Select[Any]:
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
    return select(packets.c.id).where(*old, ~open_below)


def _expire(connection: Connection, chosen: Sequence[int], before: float) -> list[str]:
    """Returns the names of the files that are to go from the spool."""
    # A bounce may have opened one of them again meanwhile.
    roots = connection.scalars(_expiring(before).where(among(packets.c.id, chosen))).all()
    for ids in chunks(_trees(connection, roots)):
        # A discarded packet must never make a later one a duplicate, and its row may be about to go.
        given_up = select(packets.c.id).where(packets.c.id.in_(ids), packets.c.state == State.DISCARDED.value)
        if forgotten := connection.scalars(given_up).all():
            connection.execute(delete(digests).where(digests.c.packet.in_(forgotten)))
        connection.execute(delete(job_keys).where(job_keys.c.packet.in_(ids)))
        reduce_to_record(connection, ids)
    names = connection.scalars(delete(contents).where(contents.c.root.in_(roots)).returning(contents.c.file))
    return [name for name in names if name]


def _trees(connection: Connection, roots: Sequence[int]) -> list[int]:
    below = select(packets.c.id).where(packets.c.parent.is_not(None), packets.c.root.in_(roots))
    return [*connection.scalars(below), *roots]


def purge_some(ledger: Ledger, before: float) -> int:
    """Removes the record of a batch of expired packets that finished before then. Returns how many."""
    old = packets.c.expired.is_not(None), packets.c.finished < before, packets.c.parent.is_(None)
    with ledger.db.read() as connection:
        roots = connection.scalars(select(packets.c.id).where(*old).limit(_BATCH)).all()

    def purge(connection: Connection) -> None:
        ids = _trees(connection, roots)
        for column in events.c.packet, deliveries.c.packet, search_texts.c.packet, packets.c.id:
            connection.execute(delete(column.table).where(among(column, ids)))
        connection.execute(delete(schema.checksums).where(schema.checksums.c.root.in_(roots)))

    if roots:
        ledger.db.write(purge, scope=_SCOPE)
    return len(roots)


def sweep(ledger: Ledger, before: float, now: float) -> None:
    """Clears old notifications, and what a crash left in the spool."""

    def clear(connection: Connection) -> None:
        still_there = select(packets.c.id).where(packets.c.id == notifications.c.packet, NOT_EXPIRED).exists()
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
