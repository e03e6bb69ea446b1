"""Sends one delivery again from its stored bytes. A packet of its own does that, with the usual retries."""

import os
import time
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.connectors.mail.readdressed_mail import addressees, readdressed
from dispatcher_gui.ledger.queue import resends
from dispatcher_gui.model.addresses import parse_typed_mailbox, split_list
from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import DeliveryDetail, PacketDetail
from dispatcher_gui.model.packets import RESEND, Item, Kind
from dispatcher_gui.model.resends import Resend, obstacle
from dispatcher_gui.system.accounts import current_person


def of_target(home_service: HomeService, id: int, name: str) -> list[int]:
    """The ids of the deliveries that a target's name stands for. A label, as `show` prints it, picks a recipient."""
    detail = home_service.detail(id)
    wanted = name.strip().casefold()
    if labelled := [each for each in detail.deliveries if each.label.casefold() == wanted]:
        return [each.id for each in labelled]
    named = [each for each in detail.deliveries if each.target.casefold() == wanted]
    if not named and len({each.target for each in detail.deliveries if each.type == wanted}) == 1:
        named = [each for each in detail.deliveries if each.type == wanted]
    if not named:
        raise SetupError(f'Packet {id} has no delivery to "{name}". {_choices(detail)}')
    if not named[0].is_mail:
        return [each.id for each in named]
    if len({each.message for each in named}) > 1:
        raise SetupError(f'"{name}" sent several mails for packet {id}, so name one. {_choices(detail)}')
    _require_stored(detail)
    _, request = _stored_message(home_service, named[0])
    to = {address.lower() for address in addressees(request)}
    chosen = [each for each in named if each.recipient.lower() in to or len(named) == 1]
    if not chosen:
        raise SetupError(f"That mail had only Cc and Bcc recipients, so name one of them. {_choices(detail)}")
    return [each.id for each in chosen]


def _choices(detail: PacketDetail) -> str:
    if detail.deliveries:
        return (
            "Its deliveries are: "
            + ", ".join(dict.fromkeys(f'"{each.label}"' for each in detail.deliveries))
            + "."
        )
    return "It was split, so give the id of one of its parts." if detail.children else "It has no deliveries."


def resend(home_service: HomeService, id: int, deliveries: Sequence[int], to: str | None = None) -> range:
    """Queues a packet for each message of these deliveries, and returns their ids. `to` is for a mail."""
    detail = home_service.unmasked_detail(id)
    chosen = [each for each in detail.deliveries if each.id in deliveries]
    if len(chosen) != len(deliveries):
        raise DispatcherError(f"Packet {id} has changed since it was shown. Look at it again.")
    _require_stored(detail)
    for delivery in chosen:
        if reason := obstacle(delivery):
            raise SetupError(reason)
        if to is not None and not delivery.is_mail:
            raise SetupError(
                f"{delivery.label} is not a mail, so it can be sent only to where it went before."
            )
    items = [
        _item(home_service, detail, [*of_message], to)
        for _, of_message in groupby(chosen, attrgetter("message"))
    ]
    home_service.ledger.spool.adopt([file for item in items for file in item.files])
    return home_service.ledger.db.write(
        lambda connection: resends.queue(connection, detail.summary.profile, items, time.time())
    )


def _require_stored(detail: PacketDetail) -> None:
    if detail.expired:
        raise DispatcherError(
            f"{detail.summary.name} can't be sent again: its files have been deleted, because files are "
            "kept only for `keep_days`. Only the record of its deliveries is left."
        )


def _stored_message(home_service: HomeService, delivery: DeliveryDetail) -> tuple[Route, Any]:
    with home_service.read() as connection:
        stored = resends.stored_message(connection, delivery.message)
    if stored is None:
        raise DispatcherError(
            f"What was sent to {delivery.label} is no longer kept, so it can't be sent again."
        )
    return stored


def _item(
    home_service: HomeService, detail: PacketDetail, of_message: Sequence[DeliveryDetail], to: str | None
) -> Item:
    route, request = _stored_message(home_service, of_message[0])
    recipients = tuple(each.recipient for each in of_message)
    if of_message[0].is_mail:
        try:
            entries = recipients if to is None else split_list(to)
            for entry in entries:
                if entry not in recipients:
                    parse_typed_mailbox(entry)
            request, recipients = readdressed(request, entries)
        except DispatcherError as error:
            raise SetupError(str(error)) from None
        if not recipients:
            raise SetupError("Give the address to send it to.")
    packet, names = detail.summary, tuple(file.name for file in of_message[0].files)
    mask = home_service.password_masks(packet.profile).of(detail.final_fields)
    files = tuple(_copy(home_service, replace(file, name=mask(file.name))) for file in of_message[0].files)
    # It has the original's fields, so that the same search finds it, and the same passwords are hidden.
    fields = detail.final_fields | {
        RESEND: Resend(packet.id, current_person(), route, request, recipients, names)
    }
    return Item(packet.name, files, Kind.RESEND, fields=fields)


def _copy(home_service: HomeService, file: File) -> File:
    """Bytes belong to one packet, and go when that expires."""
    stored = home_service.load(file)
    if stored.data is None and not (stored.path and os.path.exists(stored.path)):
        raise DispatcherError("One of its files is missing from the spool folder, so it can't be sent again.")
    with stored.open() as stream:
        copy = home_service.context.spool.copy(file.name, stream, file.data_type)
    return replace(copy, encoding=file.encoding, generated=file.generated, pages=file.pages)
