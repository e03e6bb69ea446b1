"""Starts jobs and reads them. A job is a packet as the job service shows it."""

import re
import time
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, bindparam, insert, select

from dispatcher_gui.ledger import contents
from dispatcher_gui.ledger.contents import fields_of
from dispatcher_gui.ledger.history import packet_history
from dispatcher_gui.ledger.queue import intake
from dispatcher_gui.ledger.schema import NOT_EXPIRED, deliveries, job_keys, lanes, packets
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.ledger.statements import Bulk, among
from dispatcher_gui.ledger.store import signal
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.jobs import Fault, JobError, JobStatus, JobTree
from dispatcher_gui.model.packets import SUBMITTED, Item

_parents = packets.alias()
_JOBS = (
    select(packets, _parents.c.uid.label("parent_uid"))
    .outerjoin(_parents, packets.c.parent == _parents.c.id)
    .where(NOT_EXPIRED)
)
_BY_ID = _JOBS.where(packets.c.id == bindparam("id"))
_UIDS = select(packets.c.id, packets.c.uid).where(among(packets.c.id))
_BY_KEY = select(job_keys.c.digest, packets.c.uid).join(packets).where(job_keys.c.key == bindparam("key"))
_INSERT_KEYS = Bulk(insert(job_keys), "key packet digest")
WITH_MODULES = select(deliveries).join(lanes).where(lanes.c.type == "module").order_by(deliveries.c.id)


class NewJob(Struct, eq=False):
    """A request to start a job. `start` fills in the fields that have defaults."""

    item: Item
    key: str | None
    digest: str
    uid: str = ""
    is_new: bool = False
    is_same: bool = True
    """False if its key belongs to a job with other content."""


def start(connection: Connection, entries: list[NewJob]) -> None:
    """All the calls that share a commit are accepted as one batch."""
    first_with_key: dict[str, NewJob] = {}
    for entry in entries:
        known = connection.execute(_BY_KEY, {"key": entry.key}).first() if entry.key else None
        if known is None:
            entry.is_new = not entry.key or first_with_key.setdefault(entry.key, entry) is entry
        else:
            entry.is_new = False
            entry.uid, entry.is_same = known.uid, known.digest == entry.digest
    new = [entry for entry in entries if entry.is_new]
    if not new:
        return
    ids = intake.accept(connection, SUBMITTED, [entry.item for entry in new], time.time())
    uids = dict(connection.execute(_UIDS, {"ids": [*ids]}).all())
    for id, entry in zip(ids, new, strict=True):
        entry.uid = uids[id]
    _INSERT_KEYS(
        connection, [(entry.key, id, entry.digest) for id, entry in zip(ids, new, strict=True) if entry.key]
    )
    for entry in entries:
        if first := first_with_key.get(entry.key or ""):
            entry.uid, entry.is_same = first.uid, first.digest == entry.digest
    signal(connection)


def find(connection: Connection, job: str) -> Any:
    """The packet's row, by the job's UUID."""
    uid = job.strip().lower()
    is_uuid = re.fullmatch("[0-9a-f-]{24}[0-9a-f]{12}", uid)
    row = connection.execute(_BY_ID, {"id": int(uid[24:], 16)}).first() if is_uuid else None
    if row is None or row.uid != uid:
        raise JobError(
            Fault.UNKNOWN_JOB, f"There is no job {job[:80]!r}. If it is an old one, it may have been deleted."
        )
    return row


def read(connection: Connection, job: str) -> JobStatus:
    return JobStatus(**_job_fields(connection, [find(connection, job)])[0])


def listed(connection: Connection, wanted: PacketFilter, after: int, limit: int) -> list[JobStatus]:
    query = _JOBS.where(packets.c.id > after, *packet_history.conditions(connection, wanted))
    rows = connection.execute(query.order_by(packets.c.id).limit(limit)).all()
    return [JobStatus(**values) for values in _job_fields(connection, rows)]


def tree(connection: Connection, job: str) -> JobTree:
    top = find(connection, job)
    later = _JOBS.where(packets.c.parent.is_not(None), packets.c.root == top.root, packets.c.id > top.id)
    rows = connection.execute(later.order_by(packets.c.id.desc())).all()
    below: dict[str, list[JobTree]] = defaultdict(list)
    for values in _job_fields(connection, [*rows, top]):  # a sub-job's id is above its parent's
        branch = JobTree(**values, sub_job=below[values["job_id"]][::-1])
        below[values["parent_job_id"]].append(branch)
    return branch


def _job_fields(connection: Connection, rows: Sequence[Any]) -> list[dict[str, Any]]:
    attempts = connection.execute(
        WITH_MODULES.where(among(deliveries.c.packet, [row.id for row in rows]))
    ).all()
    latest = {
        attempt.packet: attempt for attempt in sorted(attempts, key=lambda attempt: attempt.finished is None)
    }
    described = []
    for row in rows:
        delivery, origin = latest.get(row.id), fields_of(row.fields).get("origin")
        described.append(
            {name: getattr(row, name) for name in ("id", "profile", "name", "state", "error")}
            | {
                "job_id": row.uid,
                "parent_job_id": row.parent_uid,
                "accepted": datetime.fromtimestamp(row.accepted, UTC),
                "finished": row.finished and datetime.fromtimestamp(row.finished, UTC),
                "attempt": delivery and delivery.id,
                "progress": delivery and delivery.progress,
                "message": delivery and delivery.report,
                "origin": origin if isinstance(origin, dict) else {},
            }
        )
    return described


def content(connection: Connection, spool: SpoolFolder, job: str, attempt: int | None) -> File:
    """The file that was handed in, or with `attempt` the one that was made for that module."""
    row = find(connection, job)
    listing = row.files
    if attempt is not None:
        delivery = connection.execute(
            WITH_MODULES.where(deliveries.c.id == attempt, deliveries.c.packet == row.id)
        ).first()
        if delivery is None:
            raise stale(row, attempt)
        listing = delivery.files
    if not (first := contents.describe(listing)[:1]):
        raise JobError(Fault.NO_CONTENT, f"Job {row.uid} has no file of its own.")
    return contents.load(connection, spool, [contents.listing(first)])[0][0]


def stale(job: Any, attempt: int) -> JobError:
    return JobError(
        Fault.STALE, f"{attempt} is not the present attempt of job {job.uid}, so its work is not wanted."
    )
