"""What the ledger reports about packets, notifications and outages, for commands and the window to show."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from dispatcher_gui.model.corrections import ChangedPart
from dispatcher_gui.model.files import File
from dispatcher_gui.model.held_runs import HeldRun
from dispatcher_gui.model.packets import State

MAIL = "email"
"""The type of the target that sends mail."""
SortColumn = Literal["id", "name", "profile", "state", "error"]


class PacketFilter(Struct, frozen=True):
    """The conditions that packets must meet to be listed. An empty one matches every packet."""

    states: Sequence[State] = ()
    profiles: Sequence[str] = ()
    search: str = ""
    """Looked for in names, recipients, subjects, fields and errors, in any letter case. It may also be an id."""
    since: float | None = None
    until: float | None = None
    ids: Sequence[int] | None = None
    certain: bool = False
    """Leaves out packets with a print or command that may have been carried out."""
    kept_only: bool = False
    """Leaves out packets that are past `keep_days`, of which only the record is left."""
    folded_under: "PacketFilter | None" = None
    """Leaves out the parts whose file has the states, profiles and dates of this filter, and is listed for them."""


class PacketSummary(Struct, frozen=True):
    """One row of a list of packets."""

    id: int
    uid: str
    parent: int | None
    profile: str
    kind: str
    name: str
    state: str
    error: str | None
    accepted: float
    finished: float | None


class DeliveryDetail(Struct, frozen=True):
    """The state of one delivery: one of a packet's messages, to one recipient."""

    id: int
    target: str
    type: str
    recipient: str
    state: str
    attempts: int
    error: str | None
    uncertain: bool
    note: str | None
    due: float | None
    finished: float | None
    progress: float | None
    """In per cent, as last reported by the module that runs it."""
    report: str | None
    """That module's last message."""
    files: tuple[File, ...]
    """Without their bytes."""
    message: int
    """The id of the first delivery of its message. A mail has a delivery for each recipient."""
    destination: str
    subject: str
    text: str
    """Of a mail."""
    bodies: int
    """How many of its first files are that mail's bodies."""
    was_tried: bool
    """It was done, or has failed for good. One that was never approved or never had its turn was not."""
    is_superseded: bool
    """It is of a part whose correction has been sent since."""

    @property
    def is_mail(self) -> bool:
        return self.type == MAIL

    @property
    def attachments(self) -> tuple[File, ...]:
        return self.files[self.bodies :]

    @property
    def label(self) -> str:
        if self.target == f"{self.type} {self.recipient}":
            return self.target
        return f"{self.target}: {self.recipient}" if self.recipient else self.target


class TimelineEvent(Struct, frozen=True):
    """One line of a packet's timeline."""

    at: float
    message: str


class PacketDetail(Struct, frozen=True):
    """Everything that is shown about one packet."""

    summary: PacketSummary
    fields: dict[str, Any]
    files: tuple[File, ...]
    """Without their bytes."""
    deliveries: list[DeliveryDetail]
    events: list[TimelineEvent]
    children: list[PacketSummary]
    changed: list[ChangedPart]
    """The parts that have changed since they were delivered: this packet, or any below it."""
    held: HeldRun | None = None
    """What waits for approval, of this packet or below it."""
    expired: bool = False
    """It is past `keep_days`, so its bytes and its mails' texts have gone."""
    step_fields: dict[str, Any] = {}
    """Its fields after the steps, if they changed them and didn't split it."""

    @property
    def final_fields(self) -> dict[str, Any]:
        return self.step_fields or self.fields


class Notification(Struct, frozen=True):
    """A message that asks for a person's attention."""

    id: int
    packet: int | None
    profile: str | None
    at: float
    message: str
    read: bool
    resolved: bool = False
    """Its cause has gone."""


class Outage(Struct, frozen=True):
    """A source, destination or disk that can't be used at present."""

    place: str
    since: float
    tried: float
    error: str


class Period(Struct, frozen=True):
    """The number of packets that were delivered, and that failed, in one bar of the chart."""

    start: float
    done: int
    failed: int


class DestinationBacklog(Struct, frozen=True):
    """The number of unfinished deliveries to one server or folder, and the profiles that deliver there."""

    place: str
    profiles: tuple[str, ...]
    backlog: int
