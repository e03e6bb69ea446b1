"""The bytes of files: small ones in the ledger itself, large ones by their name in the spool."""

import os
from collections.abc import Sequence
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection, insert, select

from dispatcher_gui.ledger.schema import contents
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import reserve
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.table_options import TableOptions


class _ListedFile(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """One file of a listing: the JSON by which a packet or delivery refers to its stored files."""

    stored: int
    name: str
    size: int
    data_type: str
    encoding: str
    origin: str
    movable_original: str
    generated: bool = False
    reading: TableOptions = TableOptions()
    pages: int = 0


_INSERT = Bulk(insert(contents), "id root file data")
_LOAD = select(contents.c.id, contents.c.file, contents.c.data).where(among(contents.c.id))
_encode = msgspec.json.Encoder(enc_hook=str).encode
_decode_listing = msgspec.json.Decoder(list[_ListedFile]).decode


def to_json(value: Any) -> str:
    return _encode(value).decode()


def fields_of(stored: str | None) -> dict[str, Any]:
    return msgspec.json.decode(stored) if stored else {}


def store(connection: Connection, owners: Sequence[tuple[int, Sequence[File]]]) -> list[str]:
    """Stores each root packet's files, and gives the JSON that lists them. Large ones must be adopted first."""
    ids = iter(
        reserve(connection, "content", sum([not file.stored for _, files in owners for file in files]))
    )
    rows: list[tuple[Any, ...]] = []
    listings = []
    for root, files in owners:
        entries = []
        for file in files:
            stored = file.stored or next(ids)
            if not file.stored:
                name = file.path and os.path.basename(file.path)
                rows.append((stored, root, name, None if name else file.data or b""))
            entries.append(_entry(stored, file))
        listings.append(_encode(entries).decode())
    _INSERT(connection, rows)
    return listings


def _entry(stored: int, file: File) -> _ListedFile:
    return _ListedFile(
        stored,
        printable(file.name),
        file.size,
        file.data_type,
        file.encoding,
        file.origin,
        file.movable_original,
        file.generated,
        file.reading,
        file.pages,
    )


def listing(files: Sequence[File]) -> str:
    """The JSON that lists files which are stored already."""
    return to_json([_entry(file.stored, file) for file in files])


def describe(listed: str | None) -> tuple[File, ...]:
    """The listed files, without their bytes."""
    return _files(_decode_listing(listed or "[]"), {})


def load(
    connection: Connection,
    spool: SpoolFolder,
    listings: Sequence[str],
    in_memory: Sequence[Sequence[File]] = (),
) -> list[tuple[File, ...]]:
    """`in_memory` has the files that the listings have just been made of, whose bytes needn't be read back."""
    listed = [*map(_decode_listing, listings)]
    places: dict[int, tuple[bytes | None, str | None]] = {
        entry.stored: (file.data, None)
        for entry, file in zip(chain.from_iterable(listed), chain.from_iterable(in_memory), strict=False)
        if file.data is not None and not file.path
    }
    if ids := [entry.stored for entry in chain.from_iterable(listed) if entry.stored not in places]:
        rows = connection.execute(_LOAD, {"ids": ids}).all()
        places |= {stored: (data, name and spool.locate(name)) for stored, name, data in rows}
    return [_files(entries, places) for entries in listed]


def _files(
    entries: Sequence[_ListedFile], places: dict[int, tuple[bytes | None, str | None]]
) -> tuple[File, ...]:
    return tuple(
        [
            File(
                entry.name,
                entry.size,
                *places.get(entry.stored, (None, None)),
                entry.data_type,
                entry.encoding,
                entry.origin,
                entry.stored,
                entry.movable_original,
                entry.reading,
                entry.generated,
                pages=entry.pages,
            )
            for entry in entries
        ]
    )
