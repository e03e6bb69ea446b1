"""Shows and saves the messages that are held for approval, from the very bytes that will be sent."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.preview import PreviewMessage, described, save
from dispatcher_gui.engine.profiles import open_target
from dispatcher_gui.ledger.history import masked_fields
from dispatcher_gui.model.password_masks import Mask


def mask_of(home_service: HomeService, id: int) -> Mask:
    """Hides a stored packet's password in a text of one of its messages."""
    with home_service.read() as connection:
        key, fields = masked_fields.profile_and_fields(connection, id)
    return home_service.password_masks(key).of(fields)


def held_messages(home_service: HomeService, id: int) -> Iterator[tuple[int, PreviewMessage]]:
    """Those of a packet and its sub-jobs, each with the id of the packet that it belongs to."""
    target_of = cache(partial(open_target, context=home_service.context))
    for held in home_service.held_messages(id):
        packet = held.shipment.packet
        yield (
            packet,
            described(held.route, target_of(held.route), held.shipment, mask_of(home_service, packet)),
        )


def save_held(home_service: HomeService, id: int, folder: Path) -> list[Path]:
    """Writes them into the folder, and a part's into a folder there that is named by the part's id."""
    return [
        path
        for packet, message in held_messages(home_service, id)
        for path in save(message, folder if packet == id else folder / str(packet))
    ]
