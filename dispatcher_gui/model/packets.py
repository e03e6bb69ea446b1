"""Packets: what a source hands in, and what the ledger makes of it."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from msgspec import Struct

from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.local_times import local_time

SUBMITTED = "(submitted)"
"""Stands for the profile of task packets that were handed in without one."""
NOTICES = "(notifications)"
"""Stands for the profile of the packets that carry notifications."""
IMPORTED = "(imported)"
"""Stands for the profile of files that were put straight on a module's queue."""
FEEDS = "(sites)"
"""Stands for the profile of the packets that carry results to other sites."""
ALREADY_SERVED = "already_delivered_to"
"""The field of a part that lists the targets that had the whole before an edit had it split or unpacked."""
OTHER_ROWS = "other_rows"
"""The field of a part that holds, for each column on which its rows disagree, a value other than the first."""
OTHER_VALUES = "other_values"
"""The field that lists, for each field on which a document's pages disagree, the values other than the first."""
FIELD_KINDS = "field_kinds"
"""The field that says which others are a "number" or a "date". They are stored as `Decimal` and ISO 8601 write them."""
UNPACKED_BY = "unpacked_by"
"""The field of a file from an archive that says which of its profile's `unpack` steps gave it, counted from 0."""
NEEDS_APPROVAL = "needs_approval"
"""The field that a packet gets if it meets the `when` of an `approve` step."""
RESEND = "resend_of"
"""The field of a packet that sends one message of another again. It holds a `Resend`."""
OWN_PROFILES = {SUBMITTED: "Submitted", NOTICES: "Notifications", IMPORTED: "Imported", FEEDS: "Other sites"}


class State(StrEnum):
    """The state of a packet or a delivery, as users see it."""

    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    HELD = "held"
    """It is built, and waits for a person's approval."""
    DONE = "done"
    SKIPPED = "skipped"
    ERROR = "error"
    DISCARDED = "discarded"


UNDER_WAY = (State.QUEUED, State.RUNNING, State.WAITING)
"""The states that end without a person's help."""
UNFINISHED = (*UNDER_WAY, State.HELD)
RESUBMITTABLE = (State.ERROR, State.WAITING, State.HELD)


class Kind(StrEnum):
    """What sort of work a packet is, which decides how it is planned."""

    DATA = "data"
    """Gets its deliveries from its profile."""
    TASK = "task"
    """Its first file is an XML task packet, which spells them out."""
    BATCH = "batch"
    """The files of one poll, together."""
    PART = "part"
    """Data that came of splitting. It has been through all its profile's steps."""
    NOTICE = "notice"
    IMPORT = "import"
    """Its fields name the module that gets it."""
    FEED = "feed"
    """Its files describe packages, for other sites."""
    RESEND = "resend"
    """It sends one stored message of another packet again."""
    OPENED = "opened"
    """A sub-job that a module or the catalog opened. It has no bytes, and is repeated only with its parent."""


class Item(Struct, frozen=True, gc=False):
    """Something that is about to become a packet."""

    name: str
    files: tuple[File, ...] = ()
    kind: Kind = Kind.DATA
    date: float | None = None
    """The date decoded from its name, else its modification time."""
    fields: dict[str, Any] = {}
    """What the source adds for templates, such as `row`. Stored as JSON, so dates come back as ISO text."""
    receipts: tuple[str, ...] = ()
    """What its source needs to settle it."""
    problem: str | None = None
    """Why it couldn't be read. It then goes straight to the error queue."""
    profile: str | None = None
    """For a sub-job that belongs to another profile than its parent."""
    identity: str | None = None
    """For a part: what it is known by among its parent's parts, such as its key or its path in an archive.

    A corrected parent's parts are matched to the earlier ones by this, so it is never a position."""


class Packet(Struct, frozen=True, gc=False):
    """One unit of work that the ledger has accepted: its files and its fields."""

    id: int
    uid: str
    profile: str
    """The stem of its profile's file."""
    kind: Kind
    name: str
    accepted: float
    date: float
    fields: dict[str, Any]
    files: tuple[File, ...]


def fields_of(packet: Packet, profile_name: str) -> dict[str, Any]:
    """What the packet's templates and conditions see."""
    stem, extension = split_name(packet.name)
    fields = {
        "name": packet.name,
        "stem": stem,
        "ext": extension,
        "size": sum([file.size for file in packet.files]),
        "date": local_time(packet.date),
        "now": datetime.fromtimestamp(packet.accepted),
        "profile": profile_name,
        "id": packet.id,
        **packet.fields,
    }
    return with_typed_values(fields)


def with_typed_values(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields, with the numbers and dates that a step read turned back from their stored text."""
    return fields | _numbers_and_dates(fields) if FIELD_KINDS in fields else fields


def _numbers_and_dates(stored: Mapping[str, Any]) -> dict[str, Decimal | date]:
    values: dict[str, Decimal | date] = {}
    for name, kind in stored[FIELD_KINDS].items():
        text = stored.get(name, "")
        with suppress(ArithmeticError, TypeError, ValueError):  # it is blank, or a later step has replaced it
            if kind == "number":
                values[name] = Decimal(text)
            else:
                values[name] = (datetime if "T" in text else date).fromisoformat(text)
    return values
