"""From a packet to its deliveries: routes, messages and plans."""

from typing import Any

from msgspec import Struct

from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Item
from dispatcher_gui.model.recipes import Recipe


class Route(Struct, frozen=True):
    """A way to one target. A profile's messages on one route form a lane, which keeps their order."""

    name: str
    """What the history calls the target."""
    type: str
    settings: str = "{}"
    """The JSON of the settings that the target is opened with. Secrets are only references."""
    identity: str = ""
    """Stays the same when a profile's target is renamed or edited. Blank where the name itself never changes."""


class Message(Struct, frozen=True, gc=False):
    """One thing that a target is to do for a packet: a mail, a file, a request, a print job."""

    request: Any = None
    """Whatever the target needs when it sends. Stored as JSON, so it must hold no secret."""
    outputs: tuple[Recipe, ...] = ()
    recipients: tuple[str, ...] = ("",)
    """There is a delivery, with its own outcome, for each. A target with no addresses leaves the blank."""
    key: str = ""
    """With the route's identity and a recipient, tells a replanned packet which deliveries are done."""
    line: str | None = ""
    """While it waits for a retry, it holds back later messages of its lane that have the same line."""
    archive: bool = False

    @property
    def passwords(self) -> tuple[str, ...]:
        """Those that its outputs are protected with."""
        finishings = (output.finishing for output in self.outputs)
        return tuple(each.password for each in finishings if each and each.password)


class Plan(Struct, frozen=True, gc=False):
    """What is to be done for one packet: its messages or its parts, or why neither can be made."""

    messages: tuple[tuple[Route, Message], ...] = ()
    children: tuple[Item, ...] = ()
    problems: tuple[str, ...] = ()
    """If there are any, nothing is sent."""
    files: tuple[File, ...] | None = None
    """All the packet's files, where planning read more of them. They are stored even if there are problems."""
    patient: bool = False
    """The problems are all files that may yet arrive, so the packet waits out its grace."""
    outage: str | None = None
    """One of them is a share or a lookup's list that can't be reached, so it waits as long as for any outage."""
    holds_later_packets: bool = False
    """The outage is of something that the packets behind this one need too, such as Dispatcher's own disk."""
    notes: tuple[str, ...] = ()
    """For the packet's timeline."""
    fields: dict[str, Any] | None = None
    """Those that its targets saw, which its steps may have added to."""


class Shipment(Struct, frozen=True, gc=False):
    """A message as its target gets it: built, stored, and cut down to the recipients who still need it."""

    key: str
    """Letters, digits and dashes. The same on every try and after replanning, and unique to the packet,
    the route and the message's key: it seeds `Message-ID`, `Idempotency-Key` and temporary names."""
    packet: int
    request: Any
    """As JSON gives it back; `msgspec.convert` restores a struct."""
    files: tuple[File, ...]
    recipients: tuple[str, ...] = ("",)
    restarts: int = 0
    """How many times an engine died with it in hand. That engine may only have been paused."""
    delivery: int = 0
    """The id of its first delivery, which is new each time that the packet is resubmitted."""
    notes: list[str] = []
    """For the packet's timeline. A file target that reads the file as it stages it adds to them."""
