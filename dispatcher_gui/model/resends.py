"""One stored message that a person has asked to send again."""

from typing import Any

from msgspec import Struct

from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.model.history import DeliveryDetail

_HANDED_ON = {"profile", "module", "catalog", "site"}
"""The types of target that start further work within Dispatcher, all of which would be repeated."""


class Resend(Struct, frozen=True):
    """All that the packet which sends it needs besides the files. It is that packet's field `RESEND`."""

    packet: int
    """The one that the message was first sent for."""
    person: str
    route: Route
    request: Any
    recipients: tuple[str, ...]
    names: tuple[str, ...]
    """Of its files. One may hold a password, so the packet's own files have these names masked."""


def obstacle(delivery: DeliveryDetail) -> str | None:
    """Why the delivery can't be sent again, even while its bytes are stored."""
    if delivery.type in _HANDED_ON:
        return (
            f"{delivery.label} passed the packet on, so it can't be sent again from here: everything that "
            "followed would be repeated."
        )
    if delivery.is_superseded:
        return (
            "This part has been corrected since it was sent. Send the corrected packet again instead. This "
            "part's timeline gives its number."
        )
    if not delivery.was_tried:
        return f"{delivery.label} has not been sent yet, so it can't be sent again."
    return None
