"""What a person is shown of a run that is held for approval."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from dispatcher_gui.model.deliveries import Route, Shipment
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.run_changes import RunChanges
from dispatcher_gui.model.run_totals import MessageOutline, RunTotals


class LeftOutPart(Struct, frozen=True):
    """A part that an approval won't send: it has failed, was discarded, or no target wanted it."""

    id: int
    name: str
    state: str
    error: str | None


class HeldPart(Struct, frozen=True, gc=False):
    """A part, or a file that isn't split, with the messages of it that are held."""

    id: int
    name: str
    messages: Sequence[MessageOutline]


class WaitingRun(Struct, frozen=True):
    """A run that is built, and waits for a person."""

    id: int
    name: str
    profile: str
    is_partly_approved: bool = False


class HeldRun(Struct, frozen=True):
    """The totals of what is held of one packet and its sub-jobs."""

    id: int
    totals: RunTotals
    deliveries: Mapping[str, int]
    """How many are held for each target."""
    left_out: Sequence[LeftOutPart]
    version: str
    """A short code that changes whenever what would be sent does."""
    changes: RunChanges | None
    """None for a profile's first run, and for one part of a run."""

    def __str__(self) -> str:
        parts, held = self.totals.parts, counted(self.totals.deliveries, "delivery", "deliveries")
        totals = [f"{counted(parts, 'part')} with {held}" if parts else held]
        states = Counter(part.state for part in self.left_out)
        words = {State.ERROR: "failed", State.SKIPPED: "skipped", State.DISCARDED: "discarded"}
        totals += [
            f"{counted(states[state], 'part')} {word}" for state, word in words.items() if states[state]
        ]
        return "; ".join(totals)


class HeldMessage(Struct, frozen=True):
    """One message, exactly as its target will get it."""

    route: Route
    shipment: Shipment
    version: str | None
    """A digest of what it says and where it goes."""
