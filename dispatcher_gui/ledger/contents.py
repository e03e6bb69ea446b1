"""The bytes of files: small ones in the ledger itself, large ones by their name in the spool."""

import os
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, bindparam, insert, select

from dispatcher_gui.ledger.database import Bulk, chunks
from dispatcher_gui.ledger.schema import contents
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.store import reserve
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import File

_INSERT = Bulk(insert(contents), "id root file data")
_LOAD = select(contents.c.id, contents.c.file, contents.c.data).where(
    contents.c.id.in_(bindparam("ids", expanding=True))
)
_encode = msgspec.json.Encoder(enc_hook=str).encode
_listed = msgspec.json.Decoder(list[tuple[int, str, int, str, str, str]]).decode


def to_json(value: Any) -> str:
    return _encode(value).decode()


def store(connection: Connection, owners: Sequence[tuple[int, Sequence[File]]]) -> list[str]:
    """Stores each root packet's files, and gives the JSON that lists them. Large ones must be adopted first."""
    ids = iter(reserve(connection, "content", sum([not f.stored for _, files in owners for f in files])))
    rows: list[tuple[Any, ...]] = []
    listings = []
    for root, files in owners:
        entries = []
        for file in files:
            stored = file.stored or next(ids)
            if not file.stored:
                name = file.path and os.path.basename(file.path)
                rows.append((stored, root, name, None if name else file.data or b""))
            entries.append(
                (stored, printable(file.name), file.size, file.data_type, file.encoding, file.origin)
            )
        listings.append(_encode(entries).decode())
    _INSERT(connection, rows)
    return listings


def listing(files: Sequence[File]) -> str:
    """The JSON that lists files which are stored already."""
    return to_json([(f.stored, f.name, f.size, f.data_type, f.encoding, f.origin) for f in files])


def describe(listed: str | None) -> tuple[File, ...]:
    """The listed files, without their bytes."""
    return tuple(
        File(name, size, None, None, data_type, encoding, origin, stored)
        for stored, name, size, data_type, encoding, origin in _listed(listed or "[]")
    )


def load(connection: Connection, spool: SpoolFolder, listings: Sequence[str]) -> list[tuple[File, ...]]:
    listed = [*map(_listed, listings)]
    places: dict[int, tuple[bytes | None, str | None]] = {}
    for ids in chunks([file[0] for files in listed for file in files]):
        for stored, name, data in connection.execute(_LOAD, {"ids": ids}).all():
            places[stored] = data, name and spool.locate(name)
    return [
        tuple(
            [
                File(name, size, *places[stored], data_type, encoding, origin, stored)
                for stored, name, size, data_type, encoding, origin in files
            ]
        )
        for files in listed
    ]
