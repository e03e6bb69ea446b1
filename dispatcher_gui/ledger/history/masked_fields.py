"""Which fields of each profile's packets are passwords. That is remembered after the profile is edited or deleted."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from dispatcher_gui.ledger import contents, memos
from dispatcher_gui.ledger.schema import packets
from dispatcher_gui.model.history import PacketDetail
from dispatcher_gui.model.masked_fields import FieldPath, masked, name_masker

_MEMO = "masked fields"


def of_profile(connection: Connection, key: str) -> frozenset[FieldPath]:
    stored = memos.recall(connection, f"profile {key}", [_MEMO]).get(_MEMO, "[]")
    return msgspec.json.decode(stored, type=frozenset[FieldPath])


def remember(connection: Connection, by_profile: Mapping[str, Collection[FieldPath]]) -> None:
    for key, paths in by_profile.items():
        if not (known := of_profile(connection, key)).issuperset(paths):
            stored = msgspec.json.encode(sorted({*known, *paths})).decode()
            memos.remember(connection, f"profile {key}", {_MEMO: stored})


def profile_and_fields(connection: Connection, id: int) -> tuple[str, dict[str, Any]]:
    """A packet's profile, and its fields with nothing masked."""
    row = connection.execute(select(packets.c.profile, packets.c.fields).where(packets.c.id == id)).one()
    return row.profile, contents.fields_of(row.fields)


def masked_for_packet(connection: Connection, id: int, text: str, paths: Collection[FieldPath]) -> str:
    """For what a destination says, which may quote the name of an output."""
    fields = contents.fields_of(connection.scalar(select(packets.c.fields).where(packets.c.id == id)))
    return name_masker(fields, paths)(text)


def masked_detail(detail: PacketDetail, paths: Collection[FieldPath]) -> PacketDetail:
    """Without the values of these fields, also where they are in the name of an output."""
    if not paths:
        return detail
    mask = name_masker(detail.fields, paths)
    deliveries = [
        replace(
            each,
            error=each.error and mask(each.error),
            note=each.note and mask(each.note),
            files=tuple(replace(file, name=mask(file.name)) for file in each.files),
        )
        for each in detail.deliveries
    ]
    events = [replace(event, message=mask(event.message)) for event in detail.events]
    return replace(detail, fields=masked(detail.fields, paths), deliveries=deliveries, events=events)
