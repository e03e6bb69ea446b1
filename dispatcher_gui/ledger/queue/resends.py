"""Reads a stored message, and queues the packet that sends it again."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, select

from dispatcher_gui.ledger.queue import intake
from dispatcher_gui.ledger.queue.deliveries import find_lane
from dispatcher_gui.ledger.schema import deliveries
from dispatcher_gui.ledger.store import note, signal
from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.model.packets import RESEND, Item
from dispatcher_gui.model.resends import Resend


def stored_message(connection: Connection, message: int) -> tuple[Route, Any] | None:
    """Its route and its request, unless it has expired or a resubmit has replaced it."""
    query = select(deliveries.c.lane, deliveries.c.request).where(deliveries.c.id == message)
    row = connection.execute(query.where(deliveries.c.request.is_not(None))).first()
    return row and (find_lane(connection, row.lane).route, msgspec.json.decode(row.request))


def queue(connection: Connection, profile: str, items: Sequence[Item], now: float) -> range:
    """Both packets' timelines say who asked, and for whom."""
    ids = intake.accept(connection, profile, items, now)
    notes = []
    for id, item in zip(ids, items, strict=True):
        resend: Resend = item.fields[RESEND]
        to = ", ".join(filter(None, resend.recipients)) or resend.route.name
        notes += [
            (resend.packet, f"{resend.person} asked to send it again to {to}, as packet {id}."),
            (id, f"{resend.person} asked to send packet {resend.packet} again to {to}."),
        ]
    note(connection, now, notes)
    signal(connection)
    return ids
