"""Marks the search texts that must be made again. Whatever changes a packet's name, fields or deliveries calls this."""

from collections.abc import Collection

from sqlalchemy import Connection, select, update

from dispatcher_gui.ledger.schema import FINAL_FIELDS, packets, search_texts
from dispatcher_gui.ledger.statements import among

_MARK = update(search_texts).values(stale=True)
_MARK_PACKETS = _MARK.where(among(search_texts.c.packet))


def mark_packets(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(_MARK_PACKETS, {"ids": [*ids]})


def mark_profile(connection: Connection, key: str) -> None:
    with_fields = select(packets.c.id).where(packets.c.profile == key, FINAL_FIELDS.is_not(None))
    connection.execute(_MARK.where(search_texts.c.packet.in_(with_fields)))
