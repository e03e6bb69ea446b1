"""How each profile's passwords are hidden. That is remembered after the profile is edited or deleted."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select

from dispatcher_gui.ledger import contents, memos
from dispatcher_gui.ledger.history import stale_texts
from dispatcher_gui.ledger.schema import FINAL_FIELDS, packets
from dispatcher_gui.model.history import DeliveryDetail, PacketDetail
from dispatcher_gui.model.masked_fields import FieldPath, masked, name_masker
from dispatcher_gui.model.packets import RESEND
from dispatcher_gui.model.password_masks import Mask, PasswordMasks

_FIELDS, _PLACEHOLDERS = "masked fields", "masked placeholders"


def of_profile(connection: Connection, key: str) -> PasswordMasks:
    stored = memos.recall(connection, f"profile {key}", [_FIELDS, _PLACEHOLDERS])
    return PasswordMasks(
        msgspec.json.decode(stored.get(_FIELDS, "[]"), type=frozenset[FieldPath]),
        msgspec.json.decode(stored.get(_PLACEHOLDERS, "[]"), type=frozenset[str]),
    )


def unknown(connection: Connection, by_profile: Mapping[str, PasswordMasks]) -> dict[str, PasswordMasks]:
    """The profiles that hide more than is remembered, each with all that it has ever hidden."""
    known = {key: of_profile(connection, key) for key in by_profile}
    return {key: merged for key in known if (merged := known[key] | by_profile[key]) != known[key]}


def remember(connection: Connection, by_profile: Mapping[str, PasswordMasks]) -> None:
    for key, masks in unknown(connection, by_profile).items():
        stored = {
            _FIELDS: contents.to_json(sorted(masks.paths)),
            _PLACEHOLDERS: contents.to_json(sorted(masks.placeholders)),
        }
        memos.remember(connection, f"profile {key}", stored)
        stale_texts.mark_profile(connection, key)


def profile_and_fields(connection: Connection, id: int) -> tuple[str, dict[str, Any]]:
    """A packet's profile, and its fields with nothing masked."""
    row = connection.execute(select(packets.c.profile, FINAL_FIELDS).where(packets.c.id == id)).one()
    return row.profile, contents.fields_of(row.fields)


def masked_for_packet(connection: Connection, id: int, text: str, paths: Collection[FieldPath]) -> str:
    """For what a destination says, which may quote the name of an output."""
    fields = contents.fields_of(connection.scalar(select(FINAL_FIELDS).where(packets.c.id == id)))
    return name_masker(fields, paths)(text)


def masked_detail(detail: PacketDetail, masks: PasswordMasks) -> PacketDetail:
    """Without its passwords, also where they are in a mail's text or the name of an output."""
    mask = masks.of(detail.final_fields)
    own_fields = {name: value for name, value in detail.final_fields.items() if name != RESEND}
    return replace(
        detail,
        fields=masked(own_fields, masks.paths),
        step_fields={},
        deliveries=masked_deliveries(detail.deliveries, mask),
        events=[replace(event, message=mask(event.message)) for event in detail.events],
    )


def masked_deliveries(deliveries: Iterable[DeliveryDetail], mask: Mask) -> list[DeliveryDetail]:
    return [
        replace(
            each,
            error=each.error and mask(each.error),
            note=each.note and mask(each.note),
            subject=mask(each.subject),
            text=mask(each.text),
            files=tuple(replace(file, name=mask(file.name)) for file in each.files),
        )
        for each in deliveries
    ]
