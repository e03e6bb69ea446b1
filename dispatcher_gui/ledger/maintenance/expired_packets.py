"""Reduces packets to their record: what they were, who got them and when, without any text of a mail or password."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.history import delivery_details, masked_fields
from dispatcher_gui.ledger.history.mail_texts import subject_only
from dispatcher_gui.ledger.schema import FINAL_FIELDS, deliveries, events, lanes, packets
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.model.history import MAIL
from dispatcher_gui.model.masked_fields import recorded_fields
from dispatcher_gui.model.password_masks import Mask

_SET_FIELDS = Bulk(update(packets).where(packets.c.id == bindparam("packet")), "fields packet")
_DELIVERY = update(deliveries).where(deliveries.c.id == bindparam("delivery"))
_SET_CAUSES = Bulk(_DELIVERY, "error note delivery")
_SET_MESSAGES = Bulk(_DELIVERY, "request files delivery")
_SET_EVENTS = Bulk(update(events).where(events.c.id == bindparam("event")), "message event")


def reduce_to_record(connection: Connection, ids: Sequence[int]) -> None:
    masks_of = cache(partial(masked_fields.of_profile, connection))
    with_fields = select(packets.c.id, packets.c.profile, FINAL_FIELDS).where(
        among(packets.c.id, ids), FINAL_FIELDS.is_not(None)
    )
    masks: dict[int, Mask] = {}
    kept_fields: list[tuple[Any, ...]] = []
    for id, profile, stored in connection.execute(with_fields).all():
        fields, profile_masks = contents.fields_of(stored), masks_of(profile)
        kept_fields.append((contents.to_json(recorded_fields(fields, profile_masks.paths)), id))
        if profile_masks.paths:
            masks[id] = profile_masks.of(fields)
    _reduce_deliveries(connection, ids, masks)
    timelines = connection.execute(select(events).where(among(events.c.packet, masks))).all()
    _SET_EVENTS(connection, [(masks[event.packet](event.message), event.id) for event in timelines])
    _SET_FIELDS(connection, kept_fields)
    connection.execute(
        update(packets)
        .where(among(packets.c.id, ids))
        .values(expired=True, receipts=None, given=None, step_fields=None)
    )


def _reduce_deliveries(connection: Connection, ids: Sequence[int], masks: dict[int, Mask]) -> None:
    """Once the fields are masked, nothing could find a password in a subject or a name. So those are masked now."""
    of_these = among(deliveries.c.packet, ids)
    mailed = connection.scalars(select(deliveries.c.packet).join(lanes).where(of_these, lanes.c.type == MAIL))
    sent = [
        delivery
        for id, own in delivery_details.of_packets(connection, {*mailed, *masks}).items()
        for delivery in masked_fields.masked_deliveries(own, masks.get(id, str))
    ]
    connection.execute(update(deliveries).where(of_these).values(request=None, intent=None))
    _SET_CAUSES(connection, [(each.error, each.note, each.id) for each in sent])
    _SET_MESSAGES(
        connection,
        [
            (subject_only(each.subject) if each.is_mail else None, contents.listing(each.files), each.id)
            for each in sent
            if each.id == each.message
        ],
    )
