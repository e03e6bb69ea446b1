"""The SHA-256 of stored files. They are worked out behind the packets, and at the latest before the bytes go."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from sqlalchemy import ColumnElement, Connection, func, insert, select

from dispatcher_gui.ledger.schema import checksums, contents
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.files import File

_BATCH = 200
_INSERT = Bulk(insert(checksums), "content root sha256")
_IS_MISSING = ~select(checksums.c.content).where(checksums.c.content == contents.c.id).exists()


def of(connection: Connection, spool: SpoolFolder, ids: Collection[int]) -> dict[int, str]:
    """Those of these contents, in hexadecimal. One that is not on record yet is worked out."""
    recorded = select(checksums.c.content, checksums.c.sha256).where(among(checksums.c.content, ids))
    found = dict(connection.execute(recorded).all())
    missing = among(contents.c.id, {*ids} - {*found})
    found |= {id: sha256 for id, _, sha256 in _computed(connection, spool, missing)}
    return {id: sha256.hex() for id, sha256 in found.items()}


def record_for_roots(ledger: Ledger, roots: Collection[int]) -> None:
    _record(ledger, among(contents.c.root, roots))


def record_some(ledger: Ledger) -> bool:
    """Records a batch of those after the last on record. Returns whether there may be more."""
    last = select(func.coalesce(func.max(checksums.c.content), 0)).scalar_subquery()
    with ledger.db.read() as connection:
        following = select(contents.c.id).where(contents.c.id > last).order_by(contents.c.id)
        ids = connection.scalars(following.limit(_BATCH)).all()
    return bool(ids) and _record(ledger, among(contents.c.id, ids)) > 0


def _record(ledger: Ledger, condition: ColumnElement[bool]) -> int:
    """Large files take long to read, so that is done before the transaction."""
    with ledger.db.read() as connection:
        rows = [*_computed(connection, ledger.spool, condition & _IS_MISSING)]

    def write(connection: Connection) -> None:
        still_missing = {*connection.scalars(select(contents.c.id).where(condition, _IS_MISSING))}
        _INSERT(connection, [row for row in rows if row[0] in still_missing])

    if rows:
        ledger.db.write(write, synced=False)
    return len(rows)


def _computed(
    connection: Connection, spool: SpoolFolder, condition: ColumnElement[bool]
) -> Iterator[tuple[int, int, bytes]]:
    """A file that someone has deleted from the spool has none."""
    ids = connection.scalars(select(contents.c.id).where(condition)).all()
    for chunk in chunked(ids, _BATCH):
        batch = select(*contents.c["id", "root", "file", "data"]).where(among(contents.c.id, chunk))
        for id, root, name, data in connection.execute(batch).all():
            with suppress(FileNotFoundError):
                yield id, root, bytes.fromhex(File("", 0, data, name and spool.locate(name)).digest())
