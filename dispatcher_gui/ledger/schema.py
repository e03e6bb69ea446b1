"""The ledger's tables. Times are seconds since 1970, and the columns that say so hold JSON text."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    event,
    func,
    text,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import CreateIndex
from sqlalchemy.sql.compiler import DDLCompiler

from dispatcher_gui.ledger import trigram_index
from dispatcher_gui.ledger.catalog import schema  # noqa: F401 (its tables join the metadata)
from dispatcher_gui.ledger.tables import Id
from dispatcher_gui.ledger.tables import metadata as metadata
from dispatcher_gui.model.packets import State

REVISION = "0008"
"""The newest migration. A test holds that the migrations build exactly these tables."""


class Stage(StrEnum):
    """What the engine has yet to do for a packet. One with nothing left has no stage."""

    NEW = "new"
    PLANNING = "planning"
    SENDING = "sending"
    ORPHANED = "orphaned"
    """Its profile was deleted, so it waits for a person."""
    CLOSING = "closing"
    SETTLING = "settling"
    """It has ended, but its source hasn't been told yet."""


class Approval(StrEnum):
    """How far a delivery's approval has come. One that needs none has no value."""

    BUILT = "built"
    """It waits for the rest of its run to be built."""
    ASKED = "asked"
    GIVEN = "given"


def _one_of(column: str, values: type[StrEnum]) -> str:
    # SQLite builds a temporary table for each row that is checked against an IN list.
    return " OR ".join(f"{column} = '{value}'" for value in values)


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where))


@compiles(CreateIndex, "postgresql")
def _as_partial_as_on_sqlite(create: CreateIndex, compiler: DDLCompiler, **options: Any) -> str:
    """Passing `postgresql_where` to `Index` would import that dialect at every start."""
    settings = create.element.dialect_options
    if settings["sqlite"]["where"] is not None:
        settings["postgresql"]["where"] = settings["sqlite"]["where"]
    return compiler.visit_create_index(create, **options)  # type: ignore[no-untyped-call,no-any-return]


counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)
"""Ids come from here: a batch reserves its range at once, and a purged id is never used again."""

profiles = Table(
    "profiles",
    metadata,
    Column("id", Id, primary_key=True),  # stays the same when its file is renamed
    Column("key", Text, nullable=False),  # its file's stem, which the other tables name it by
    Column("data", Text, nullable=False),  # JSON of its file
    Column("partial", Boolean, nullable=False, server_default=text("false")),  # only source and targets
    Column("targets", Text, nullable=False),  # JSON: each target that it has had, with its identity
    Column("fingerprint", Text),  # of the profile, templates and settings that its packets were planned with
    Column("origin", Id),  # the source that it last scanned
    Column("deleted", Double),
    Index("profiles_by_key", "key", unique=True),
)
"""Profiles as they were last seen, so that an edit, a rename and a deletion can be told apart."""

origins = Table(
    "origins",
    metadata,
    Column("id", Id, primary_key=True),
    Column("profile", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("settings", Text, nullable=False),  # JSON
)
"""Sources as they were, so that a packet can be settled after its profile has changed or gone."""

packets = Table(
    "packets",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("uid", Text, nullable=False),
    Column("root", Id, nullable=False),  # the top of its tree, which is its place in the line
    Column("parent", Id),
    Column("profile", Text, nullable=False),
    Column("origin", Id, ForeignKey("origins.id")),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("stage", Text),
    Column("verdict", Text),  # the state that it takes once it is closed
    Column("error", Text),
    Column("flaw", Text),  # why it couldn't be read; it stands until its bytes are read again or replaced
    Column("accepted", Double, nullable=False),
    Column("finished", Double),
    Column("date", Double, nullable=False),
    Column("due", Double),  # its stage is not tried again before this
    Column("holder", Id),  # the instance that is planning it
    Column("in_line", Boolean),  # although it is waiting to be planned, later ones may not pass it
    Column("has_children", Boolean, nullable=False, server_default=text("false")),
    Column("crashes", Integer, nullable=False, server_default=text("0")),
    Column("resubmits", Integer, nullable=False, server_default=text("0")),
    Column("reread", Boolean),  # for a resubmit: false reads a corrected original, true everything
    Column("fields", Text),  # JSON
    Column("files", Text, nullable=False),  # JSON
    Column("receipts", Text),  # JSON
    Column("identity", Text),  # of a part, among its parent's: its key or its path
    Column("given", Text),  # JSON of the files that it had before one was replaced by hand
    Column("change", Text),  # how a correction differs from what was delivered, until a person decides
    Column("decision", Text),  # for a resubmit: what is to become of changed parts
    Column("declined", Text),  # the fingerprint of a correction that a person chose not to send
    Column("replaced", Boolean),  # its content is newer than its parts
    Column("removed", Boolean),  # its corrected parent doesn't hold it
    Column("for_part", Boolean),  # it is planned again only because one of its parts was resubmitted
    Column("run", Id),  # in a profile with an `approve` step: the packet that it is held together with
    Column("needs_approval", Boolean),  # of that packet: its run is to be held
    Column("unreviewed", Boolean),  # of that packet: part of its run was planned since the last review
    Column("expired", Boolean),  # its tree is past `keep_days`: the bytes have gone, and the record stays
    Column(
        "step_fields", Text
    ),  # JSON of its fields after the steps, if they changed them and didn't split it
    CheckConstraint(_one_of("state", State), name="packet_state"),
    CheckConstraint("stage IS NOT NULL OR finished IS NOT NULL", name="packet_is_never_forgotten"),
    CheckConstraint("state <> 'error' OR error IS NOT NULL", name="packet_error_has_a_cause"),
    _partial("packets_in_hand", "profile", "stage", "root", "id", where="stage IS NOT NULL"),
    _partial("packets_by_parent", "parent", "state", where="parent IS NOT NULL"),
    _partial("packets_changed", "parent", where="change IS NOT NULL"),
    _partial("packets_by_root", "root", where="parent IS NOT NULL"),
    _partial(
        "packets_by_finish",
        *("finished", "profile", "state", "expired"),
        where="finished IS NOT NULL AND expired IS NULL",
    ),
    _partial("packets_expired", "finished", where="expired IS NOT NULL"),
    _partial("packets_with_error", "id", where="error IS NOT NULL"),
    _partial("packets_by_run", "run", where="run IS NOT NULL"),
    _partial("packets_unreviewed", "profile", where="unreviewed IS NOT NULL"),
    Index("packets_by_state", "state", "profile"),
)

FINAL_FIELDS = func.coalesce(packets.c.step_fields, packets.c.fields).label("fields")
"""Those that a packet's targets saw. Planning starts from `fields` each time."""
NOT_EXPIRED = packets.c.expired.is_(None)
"""A query by the time of finishing needs this condition to use its index."""

search_texts = Table(
    "search_texts",
    metadata,
    Column("packet", Id, primary_key=True, autoincrement=False),
    Column("text", Text, nullable=False),
    Column("stale", Boolean),  # the packet has changed since
    _partial("search_texts_stale", "packet", where="stale IS NOT NULL"),
)
"""What each packet can be found by. It is made from the other tables, and a row is replaced, never rewritten."""
event.listen(search_texts, "after_create", lambda _, connection, **__: trigram_index.create(connection))

contents = Table(
    "contents",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("root", Id, nullable=False),
    Column("file", Text),  # its name in the spool
    Column("data", LargeBinary),
    CheckConstraint("(file IS NULL) <> (data IS NULL)", name="content_is_in_one_place"),
    Index("contents_by_root", "root"),
    _partial("contents_by_file", "file", where="file IS NOT NULL"),
)

checksums = Table(
    "checksums",
    metadata,
    Column("content", Id, primary_key=True, autoincrement=False),
    Column("root", Id, nullable=False),
    Column("sha256", LargeBinary, nullable=False),
    Index("checksums_by_root", "root"),
)
"""A row outlives the content that it is of."""

lanes = Table(
    "lanes",
    metadata,
    Column("id", Id, primary_key=True),
    Column("profile", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("settings", Text, nullable=False),  # JSON
    Column("destination", Text, nullable=False),
    Column("identity", Text),  # of its target; it outlasts edits to the name and the settings
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("packet", Id, ForeignKey("packets.id"), nullable=False),
    Column("root", Id, nullable=False),
    Column("lane", Id, ForeignKey("lanes.id"), nullable=False),
    Column("message", Id, nullable=False),  # the first delivery of its message, which holds request and files
    Column("key", Text, nullable=False),
    Column("recipient", Text, nullable=False),
    Column("line", Text),
    Column("archive", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempts", Integer, nullable=False, server_default=text("0")),
    Column("fence", Integer, nullable=False, server_default=text("0")),
    Column("holder", Id),  # the instance that is sending it; one that is running with none is with a module
    Column("restarts", Integer, nullable=False, server_default=text("0")),  # times that its holder died
    Column("timeout", Double),  # how long its module may be silent
    Column("due", Double),  # of a retry or a module's next report; one that waits for an outage has none
    Column("parked", Double),  # since when it has waited for an outage
    Column("finished", Double),
    Column("error", Text),
    Column("uncertain", Boolean, nullable=False, server_default=text("false")),
    Column("note", Text),
    Column("intent", Text),
    Column("progress", Double),  # in per cent, as its module last said
    Column("report", Text),  # its module's last message
    Column("result", Text),  # a digest of the result that ended it
    Column("request", Text),  # JSON
    Column("files", Text),  # JSON
    Column("in_flight", Integer),  # how many of its lane's messages could be under way when it was claimed
    Column("outdated", Boolean),  # an edit, a deletion or a discard came after it was planned
    Column("version", Text),  # a digest of its message, if that may need approval
    Column("approval", Text),
    CheckConstraint(_one_of("state", State), name="delivery_state"),
    CheckConstraint(
        "(finished IS NULL) = (state = 'queued' OR state = 'running' OR state = 'waiting' OR state = 'held')",
        name="delivery_finishes_once",
    ),
    Index("deliveries_by_packet", "packet"),
    _partial("deliveries_open", "lane", "state", "root", "id", where="finished IS NULL"),
    _partial("deliveries_left_staged", "lane", where="intent IS NOT NULL AND finished IS NOT NULL"),
)

interruptions = Table(
    "interruptions",
    metadata,
    Column("delivery", Id, primary_key=True, autoincrement=False),
    Column("lane", Id, nullable=False),
    Column("key", Text, nullable=False),
    Column("request", Text, nullable=False),  # JSON
    Column("restarts", Integer, nullable=False),
)
"""Files that a crash may have left half written. A row outlives its delivery, until the file is removed."""

events = Table(
    "events",
    metadata,
    Column("id", Id, primary_key=True),
    Column("packet", Id, ForeignKey("packets.id"), nullable=False),
    Column("at", Double, nullable=False),
    Column("message", Text, nullable=False),
    Index("events_by_packet", "packet"),
)
"""The lines of packets' timelines, except acceptance, delivery and the end, which other tables record."""

job_keys = Table(
    "job_keys",
    metadata,
    Column("key", Text, primary_key=True),
    Column("packet", Id, ForeignKey("packets.id"), nullable=False),
    Column("digest", Text, nullable=False),  # of what was handed in
    Index("job_keys_by_packet", "packet"),
)
"""The idempotency keys that jobs were started with."""

notifications = Table(
    "notifications",
    metadata,
    Column("id", Id, primary_key=True),
    Column("packet", Id),
    Column("profile", Text),
    Column("at", Double, nullable=False),
    Column("message", Text, nullable=False),
    Column("read", Boolean, nullable=False, server_default=text("false")),
    Column("forwarded", Boolean, nullable=False, server_default=text("false")),
    Column("cause", Text),  # see `Cause`; one that only tells of an event has none
    Column("resolved", Double),  # when its cause ended, for the causes that no other table shows
    _partial("notifications_to_forward", "id", where="NOT forwarded"),
    sqlite_autoincrement=True,
)

outages = Table(
    "outages",
    metadata,
    Column("place", Text, primary_key=True),
    Column("since", Double, nullable=False),
    Column("tried", Double, nullable=False),
    Column("error", Text, nullable=False),
    Column("announced", Boolean, nullable=False),
)

memos = Table(
    "memos",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

digests = Table(
    "digests",
    metadata,
    Column("profile", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("packet", Id, nullable=False),
    Column("seen", Double, nullable=False),
    Column("expires", Double, nullable=False),
)

switches = Table(
    "switches",
    metadata,
    Column("profile", Text, primary_key=True),
    Column("running", Boolean, nullable=False),
)

instances = Table(
    "instances",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("profiles", Text, nullable=False),  # JSON of an `Offer`
)

requests = Table(
    "requests",
    metadata,
    Column("id", Id, primary_key=True),
    Column("profile", Text, nullable=False),
    Column("poll", Boolean, nullable=False),
    Column("only", Text),
    Column("at", Double, nullable=False),
    Column("answer", Text),  # JSON
    sqlite_autoincrement=True,
)
"""What other processes ask of the engine that holds the home."""
