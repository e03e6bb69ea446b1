"""The job operations, which the JSON and SOAP services and the commands all call. A refusal is a `JobError`."""

import hashlib
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.engine.intake import items
from dispatcher_gui.engine.profiles import Profile, Profiles
from dispatcher_gui.ledger import spool
from dispatcher_gui.ledger.catalog import queries
from dispatcher_gui.ledger.history import notifications, packet_history, search_index
from dispatcher_gui.ledger.queue import corrections, jobs, module_attempts, site_feeds
from dispatcher_gui.ledger.store import Ledger, counter, signal
from dispatcher_gui.model import task_xml
from dispatcher_gui.model.corrections import Decision
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.files import INLINE_LIMIT, File, Spool
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.jobs import (
    Arrival,
    Fault,
    JobError,
    JobSearch,
    JobStatus,
    JobTree,
    JobUpdate,
    Opened,
    Results,
    Started,
    StartRequest,
    Stored,
    SubJobRequest,
)
from dispatcher_gui.model.names import without_separators
from dispatcher_gui.model.packages import ContainingPackage, Packages
from dispatcher_gui.model.packets import OWN_PROFILES, RESUBMITTABLE, SUBMITTED, State
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.model.units import format_size

_BYTES_BETWEEN_DISK_CHECKS = 4 * 1000**2
_DECLARATION = re.compile(r"""\A\s*<\?xml[^>]*\?>""")


@dataclass(frozen=True)
class Figures:
    """The numbers that the job service reports for monitoring."""

    packets: dict[tuple[str, str], int]
    """By profile and state."""
    accepted: int
    outages: int
    unread: int


@dataclass(frozen=True)
class JobOperations:
    """The operations on one home's jobs. They work on the ledger alone, so no engine need be running."""

    ledger: Ledger
    settings: Settings
    profiles: Profiles

    def start(self, start: StartRequest) -> Started:
        data = start.content
        if data is None:
            # The packet has already been decoded, so the encoding that it declares no longer holds.
            text = _DECLARATION.sub("", (start.packet or "").removeprefix("\ufeff"))
            data = text.encode(errors="replace")
            if not items.takes_tasks(self._profile(start.profile)):
                raise JobError(Fault.MALFORMED, f"{start.profile} takes files, so give it `content`.")
        if len(data) > INLINE_LIMIT:
            return self.upload(start, [data], len(data))
        profile, name = self._admit(start, len(data))
        return self._accept(start, profile, File.of(name, data))

    def upload(self, arrival: Arrival, chunks: Iterable[bytes], size: int = 0) -> Started:
        """Starts a job for a file of any length. With its `size`, one that is too large is refused at once."""
        profile, name = self._admit(arrival, size)

        def checked_chunks() -> Iterator[bytes]:
            total = last_checked = 0
            for chunk in chunks:
                total += len(chunk)
                self._check_size(name, profile, total)
                # The size may be unknown, and other uploads fill the disk too.
                if total - last_checked > _BYTES_BETWEEN_DISK_CHECKS:
                    self._check_room(len(chunk))
                    last_checked = total
                yield chunk

        with self._scratch() as scratch:
            return self._accept(
                arrival, profile, scratch.create(name, lambda out: out.writelines(checked_chunks()))
            )

    def _admit(self, arrival: Arrival, size: int) -> tuple[Profile | None, str]:
        profile = self._profile(arrival.profile)
        if not arrival.name and not items.takes_tasks(profile):
            raise JobError(Fault.MALFORMED, "A file needs a `name`, whose extension tells its type.")
        name = without_separators(arrival.name or "packet.xml")
        if not name.strip("."):
            raise JobError(Fault.MALFORMED, f'"{name}" can\'t be the name of a file.')
        self._check_size(name, profile, size)
        self._check_room(size)
        return profile, name

    def _profile(self, name: str | None) -> Profile | None:
        try:
            return self.profiles.require(name) if name else None
        except SetupError as error:
            raise JobError(Fault.UNKNOWN_PROFILE, str(error)) from None

    def _check_size(self, name: str, profile: Profile | None, size: int) -> None:
        limits = self.settings.limits
        key = "packet" if items.takes_tasks(profile) and limits.packet < limits.file else "file"
        if size > getattr(limits, key):
            limit = format_size(getattr(limits, key))
            raise JobError(
                Fault.TOO_LARGE, f"{name} is larger than {limit}, which is `{key}` under [limits]."
            )

    def _check_room(self, size: int) -> None:
        if self.ledger.spool.free_space() - size < self.settings.limits.free_space:
            raise JobError(Fault.UNAVAILABLE, "Dispatcher's disk is nearly full. Try again later.")

    @contextmanager
    def _scratch(self) -> Iterator[Spool]:
        scratch = self.ledger.spool.scratch("office", self.settings.limits.file)
        try:
            yield scratch
        finally:
            spool.remove(scratch)

    def _accept(self, arrival: Arrival, profile: Profile | None, file: File) -> Started:
        if items.takes_tasks(profile):
            _check_task(file)
        item, key = items.of(file, profile, None), arrival.idempotency_key
        item = replace(
            item, fields={"origin": arrival.origin} | item.fields, profile=profile.key if profile else None
        )
        identity = msgspec.json.encode([item.profile, file.name, file.digest()]) if key else b""
        entry = jobs.NewJob(item, key, hashlib.sha256(identity).hexdigest())
        self.ledger.spool.adopt(item.files)
        self.ledger.db.write_together(jobs.start, [entry], scope=item.profile or SUBMITTED)
        if file.path and not entry.is_new:
            self.ledger.spool.remove([os.path.basename(file.path)])
        if not entry.is_same:
            message = (
                f"The key {key!r} was already used for job {entry.uid}, which has another file or profile. "
                "Give each job its own key."
            )
            raise JobError(Fault.KEY_REUSED, message)
        return Started(job_id=entry.uid)

    def update(self, job: str, report: JobUpdate) -> None:
        self.ledger.db.write(lambda connection: module_attempts.report(connection, job, report, time.time()))

    def prepare_sub_job(self, parent: str, request: SubJobRequest) -> Opened:
        return self.ledger.db.write(
            lambda connection: module_attempts.prepare(connection, parent, request, time.time())
        )

    def finalize(self, results: Results) -> Stored:
        def work(connection: Connection) -> int:
            return module_attempts.finalize(
                connection, results.result, bool(self.settings.sites), time.time()
            )

        return Stored(stored=self.ledger.db.write(work))

    def receive(self, feed: Packages) -> Stored:
        """Takes another site's results, which end no job here."""

        def work(connection: Connection) -> int:
            return site_feeds.add(connection, feed.package, bool(self.settings.sites), time.time())

        self._check_room(0)
        return Stored(stored=self.ledger.db.write(work))

    def resubmit(self, job: str, decision: Decision | None = None) -> JobStatus:
        def work(connection: Connection) -> JobStatus:
            row = jobs.find(connection, job)
            may_resubmit = row.state in RESUBMITTABLE
            if not corrections.resubmit(connection, [row.id], time.time(), decision=decision):
                message = "is still being worked on" if may_resubmit else f"is {row.state}"
                fault = Fault.FINISHED if row.finished and not may_resubmit else Fault.WRONG_STATE
                raise JobError(
                    fault, f"Job {row.uid} {message}. Only one in error, waiting or held can be resubmitted."
                )
            signal(connection)
            return jobs.read(connection, job)

        return self.ledger.db.write(work)

    def read(self, job: str) -> JobStatus:
        with self.ledger.db.read() as connection:
            return jobs.read(connection, job)

    def tree(self, job: str) -> JobTree:
        with self.ledger.db.read() as connection:
            return jobs.tree(connection, job)

    def content(self, job: str, attempt: int | None = None) -> File:
        with self.ledger.db.read() as connection:
            return jobs.content(connection, self.ledger.spool, job, attempt)

    def find(self, search: JobSearch) -> list[JobStatus]:
        """Oldest first."""
        try:
            keys = [name if name in OWN_PROFILES else self.profiles.find(name) for name in search.profile]
        except DispatcherError as error:
            raise JobError(Fault.UNKNOWN_PROFILE, str(error)) from None
        if search.search:
            search_index.catch_up(self.ledger.db)
        with self.ledger.db.read() as connection:
            return jobs.listed(
                connection, PacketFilter(search.state, keys, search.search), search.after, search.limit
            )

    def holders(self, file: str) -> list[ContainingPackage]:
        with self.ledger.db.read() as connection:
            return queries.holders(connection, file)

    def check_health(self) -> None:
        with self.ledger.db.read() as connection:
            counter(connection, "signal")
        self._check_room(0)

    def figures(self) -> Figures:
        with self.ledger.db.read() as connection:
            totals = packet_history.totals(connection)
            keys = sorted({*totals, *self.profiles.good})
            return Figures(
                {(key, state.value): totals[key][state] for key in keys for state in State},
                counter(connection, "packet"),
                len(notifications.current_outages(connection)),
                notifications.unread(connection),
            )


def _check_task(xml: File) -> None:
    """Checks a task packet's form only. The files that it names are checked when it is planned."""
    problems: list[str] = []
    for node in task_xml.find_packets(xml.read(), problems):
        task_xml.read_packet(node, problems)
    if problems:
        raise JobError(Fault.MALFORMED, f"{xml.name} is not a valid task packet: " + "\n".join(problems[:10]))
