"""An opened home, and what can be done with it whether or not an engine is running."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, TypeVar

from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.engine import lock
from dispatcher_gui.engine.edits import renames
from dispatcher_gui.engine.intake import items
from dispatcher_gui.engine.profiles import Profile, Profiles, load_profiles, load_settings
from dispatcher_gui.engine.switches import is_enabled
from dispatcher_gui.ledger import contents, control, instances, known_profiles, memos, shared_spool, spool
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import (
    held_runs,
    masked_fields,
    notifications,
    packet_history,
    search_index,
    trends,
)
from dispatcher_gui.ledger.history.changed_parts import changed_parts
from dispatcher_gui.ledger.queue import approvals, corrections, intake, resubmits, unsent
from dispatcher_gui.ledger.store import Ledger, signal
from dispatcher_gui.model.corrections import ChangedPart, Decision
from dispatcher_gui.model.errors import SetupError, printable
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.held_runs import HeldMessage, HeldPart, HeldRun
from dispatcher_gui.model.history import (
    DestinationBacklog,
    Notification,
    PacketDetail,
    PacketFilter,
    PacketSummary,
    Period,
)
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import OWN_PROFILES, RESUBMITTABLE, SUBMITTED, UNFINISHED, Item, State
from dispatcher_gui.model.password_masks import PasswordMasks
from dispatcher_gui.system.accounts import current_person
from dispatcher_gui.system.context import Context

T = TypeVar("T")


class HomeService:
    """An open home: its settings, profiles and ledger, and the operations that need no engine.

    It may be used from any thread. Opening raises `SetupError` if the settings or the ledger can't be read.
    """

    def __init__(self, home: Home) -> None:
        self.home = home
        self.settings = load_settings(home)
        self.ledger = Ledger.open(home, self.settings)

    def __enter__(self) -> "HomeService":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "_scratch" in vars(self):
            spool.remove(self._scratch)
        self.ledger.close()

    def _write_and_wake(self, change: Callable[[Connection], T]) -> T:
        """Changes the ledger, and wakes the engines that wait for work."""

        def transaction(connection: Connection) -> T:
            signal(connection)
            return change(connection)

        return self.ledger.db.write(transaction)

    def read(self) -> AbstractContextManager[Connection]:
        return self.ledger.db.read()

    def read_for(self, wanted: PacketFilter) -> AbstractContextManager[Connection]:
        """As `read`, for a query with this filter. A search first brings the index up to date."""
        if wanted.search:
            self.update_search_index()
        return self.read()

    def update_search_index(self) -> None:
        """A field may have been made a password since an engine last ran, so the ledger is told of that first."""
        current = self.profiles.password_masks
        with self.read() as connection:
            unknown = masked_fields.unknown(connection, current)
        if unknown:
            self.ledger.db.write(lambda connection: masked_fields.remember(connection, unknown))
        search_index.catch_up(self.ledger.db)

    @cached_property
    def _scratch(self) -> Spool:
        return self.ledger.spool.scratch("office", self.settings.limits.file)

    @cached_property
    def _bare_context(self) -> Context:
        with self.read() as connection:  # This is a copy, so that a preview records nothing.
            places = memos.recall(connection, self.ledger.places)
        return Context(self.home, self.settings, self._scratch, places)

    @cached_property
    def profiles(self) -> Profiles:
        profiles = load_profiles(self._bare_context)
        # The profiles must be readable even while the ledger can't be written to.
        with suppress(LedgerError):
            self._follow_renames(profiles)
        with suppress(LedgerError), self.read() as connection:
            profiles = renames.with_former_names(connection, profiles, self.home)
        return profiles

    def _file_changes(self, connection: Connection, profiles: Profiles) -> renames.FileChanges:
        return renames.find_changes(known_profiles.load(connection), profiles, self.home)

    def _follow_renames(self, profiles: Profiles) -> None:
        """Updates the ledger for profiles that were renamed or deleted. A running engine does that itself."""

        def update_ledger(connection: Connection) -> None:
            renames.apply_changes(connection, self._file_changes(connection, profiles), profiles, time.time())

        with self.read() as connection:
            has_changes = bool(self._file_changes(connection, profiles).keys)
        if has_changes and not self.has_engine():
            self.ledger.db.write(update_ledger)

    def _key_in_ledger(self, connection: Connection, profiles: Profiles, key: str) -> str:
        """Returns the profile's old key if the engine has yet to follow its rename. Records a new profile."""
        if key in profiles.good and not known_profiles.load(connection, key):
            earlier = {new: old for old, new in self._file_changes(connection, profiles).renamed.items()}
            if key in earlier:
                return earlier[key]
            known_profiles.record(connection, key, profiles.good[key].data)
        return key

    def record_profiles(self) -> None:
        """Records the current profiles, so that none is mistaken for the new name of one deleted next."""
        profiles = self.profiles

        def update_ledger(connection: Connection) -> None:
            for key in profiles.good:
                self._key_in_ledger(connection, profiles, key)

        self.ledger.db.write(update_ledger)

    def is_deleted(self, key: str) -> bool:
        """Whether the ledger knows a profile by this key, whose file is gone."""
        if key in self.profiles.good or key in self.profiles.broken:
            return False
        with self.read() as connection:
            return bool(known_profiles.load(connection, key))

    @property
    def context(self) -> Context:
        return items.among(self._bare_context, self.profiles)

    def refresh(self) -> None:
        """Reads the settings and profiles again. Broken settings raise, and the old ones are kept."""
        try:
            self.settings = load_settings(self.home)
        finally:
            for name in "_bare_context", "profiles":
                vars(self).pop(name, None)

    def has_engine(self) -> bool:
        if self.ledger.db.is_sqlite:
            return lock.is_held(self.home)
        with self.read() as connection:
            return instances.is_any_running(connection, self.settings.lease)

    def profile_key(self, name: str) -> str:
        """Returns a profile's key. `name` may also be that of a deleted profile."""
        try:
            return self.profiles.find(name)
        except SetupError:
            with self.read() as connection:
                if name in OWN_PROFILES or packet_history.has_any(connection, name):
                    return name
                for key, known in known_profiles.load(connection).items():
                    if name.casefold() in (key.casefold(), known.data.get("name", key).casefold()):
                        return key
            raise

    def item_for(self, path: Path, profile: Profile | None) -> Item:
        """Reads a file as the profile's source would, or with no profile as a task packet."""
        return items.read(path, profile, self._scratch)

    def item_from(self, stream: BinaryIO, name: str, profile: Profile | None) -> Item:
        """Like `item_for`. A stream has no folder, so a task packet can name only files on the shares."""
        default = "packet.xml" if items.takes_tasks(profile) else "input"
        return items.of(self._scratch.copy(printable(name) or default, stream), profile, None)

    def submit(self, batch: Sequence[Item], profile: Profile | None = None) -> range:
        """Accepts all the items or none, and returns their ids once they are safely stored."""
        shared_spool.require(self.ledger)
        self.ledger.spool.adopt([file for item in batch for file in item.files])
        profiles = self.profiles if profile else Profiles({}, {})

        def update_ledger(connection: Connection) -> range:
            key = self._key_in_ledger(connection, profiles, profile.key) if profile else SUBMITTED
            return intake.accept(connection, key, batch, time.time())

        return self._write_and_wake(update_ledger)

    def submit_task(self, xml: bytes, name: str, folder: Path | None) -> int:
        return self.submit([items.of(self._scratch.hold(name, xml), None, folder)])[0]

    def packets(self, wanted: PacketFilter) -> Iterator[PacketSummary]:
        """Oldest first, except that a search for a number gives its best matches first."""
        with self.read_for(wanted) as connection:
            yield from packet_history.each(connection, wanted)

    def detail(self, id: int) -> PacketDetail:
        """The fields that are passwords are masked."""
        detail = self.unmasked_detail(id)
        if not detail.final_fields:
            return detail
        return masked_fields.masked_detail(detail, self.password_masks(detail.summary.profile))

    def password_masks(self, key: str) -> PasswordMasks:
        """What the profile hides today, and what it has ever hidden."""
        current = self.profiles.password_masks.get(key, PasswordMasks())
        with self.read() as connection:
            return masked_fields.of_profile(connection, key) | current

    def unmasked_detail(self, id: int) -> PacketDetail:
        """For making a packet again, and never for showing."""
        with self.read() as connection:
            detail = packet_history.detail(connection, id)
        if detail is None:
            raise _no_packet(id)
        return detail

    def load(self, file: File) -> File:
        """One of a `PacketDetail`'s files, with its bytes."""
        with self.read() as connection:
            return contents.load(connection, self.ledger.spool, [contents.listing([file])])[0][0]

    def resubmittable(
        self, ids: Sequence[int], wanted: PacketFilter, decision: Decision | None = None
    ) -> list[PacketSummary]:
        """Returns the packets with these ids that match `wanted`. Raises unless all can be resubmitted.

        A `decision` can also be added to a resubmit that the engine has yet to take up.
        """
        rule = "only one that is in error, waiting or held can be resubmitted"
        # A changed part can be resubmitted although it is done.
        undecided = {part.id for part in self.changed_parts(ids)}
        with self.read() as connection:
            undecided |= corrections.awaiting_plan(connection, ids) if decision else set()
        self._in_states([id for id in ids if id not in undecided], wanted, RESUBMITTABLE, rule)
        return [*self.packets(replace(wanted, ids=ids))]

    def discardable(self, ids: Sequence[int], wanted: PacketFilter) -> list[PacketSummary]:
        """Returns the packets with these ids that match `wanted`. Raises unless all can be discarded."""
        rule = "only one that is in error or has not been sent can be discarded"
        return self._in_states(ids, wanted, (State.ERROR, *UNFINISHED), rule)

    def _in_states(
        self, ids: Sequence[int], wanted: PacketFilter, allowed: Sequence[State], rule: str
    ) -> list[PacketSummary]:
        self._follow_renames(self.profiles)
        states = {packet.id: packet.state for packet in self.packets(PacketFilter(ids=ids))}
        for id in ids:
            if id not in states:
                raise _no_packet(id)
            if states[id] not in allowed:
                raise SetupError(f"Packet {id} is {states[id]}, and {rule}. Nothing was changed.")
        return [*self.packets(replace(wanted, ids=ids))]

    def in_error(
        self, wanted: PacketFilter, to_discard: bool = False
    ) -> tuple[list[PacketSummary], list[int]]:
        """Returns the packets that --all stands for, and the ids of those left out as uncertain.

        By default they are the packets in error, and the waiting ones of a deleted profile. With
        `to_discard`, the filter may name any unsent state.
        """
        are_deleted = bool(wanted.profiles) and all(map(self.is_deleted, wanted.profiles))
        default = [State.ERROR, State.WAITING] if are_deleted else [State.ERROR]
        if to_discard and {*wanted.states} - {State.ERROR, *UNFINISHED}:
            raise SetupError("--all takes only packets that are in error, queued, running, waiting or held.")
        if not to_discard and {*wanted.states} - {*default}:
            raise SetupError("--all takes only packets in error. Name waiting ones by their ids.")
        errors = replace(wanted, states=wanted.states or default)
        certain = [*self.packets(replace(errors, certain=True))]
        return certain, sorted(
            {packet.id for packet in self.packets(errors)} - {packet.id for packet in certain}
        )

    def resubmit(
        self,
        ids: Sequence[int],
        reread: bool = False,
        decision: Decision | None = None,
        only: Sequence[int] | None = None,
    ) -> list[int]:
        """Queues the packets that are in error, waiting or held, and returns their ids.

        `decision` is for parts that have changed since they were delivered: all of them, or `only` these.
        """
        resubmit = partial(corrections.resubmit, reread=reread, decision=decision, only=only)
        return self._write_and_wake(lambda connection: resubmit(connection, ids, time.time()))

    def changed_parts(self, ids: Sequence[int]) -> list[ChangedPart]:
        """The parts, among these packets and below them, that have changed since they were delivered."""
        with self.read() as connection:
            return changed_parts(connection, ids)

    def discard(self, ids: Sequence[int]) -> list[int]:
        person = current_person()
        return self._write_and_wake(
            lambda connection: resubmits.discard(connection, ids, time.time(), person)
        )

    def held_run(self, id: int) -> tuple[HeldRun, list[HeldPart]]:
        """What an approval of the packet would send, in figures and part by part."""
        with self.read() as connection:
            found = held_runs.review(connection, id)
        if found is None:
            raise SetupError("Nothing in this run is waiting for approval any more.")
        return found

    def held_messages(self, id: int) -> Iterator[HeldMessage]:
        """Exactly what an approval of the packet would send."""
        with self.read() as connection:
            yield from held_runs.messages(connection, self.ledger.spool, id)

    def approve(
        self,
        ids: Sequence[int],
        shown: str | None = None,
        without: Sequence[int] = (),
        discards: bool = False,
    ) -> int:
        """Lets what is held of these packets go, and returns the number of deliveries.

        `shown` is the `HeldRun.version` that the person saw. If any packet can't be approved, none is.
        The parts in `without` stay held, or with `discards` are discarded.
        """
        if missing := {*ids} - {packet.id for packet in self.packets(PacketFilter(ids=ids))}:
            raise _no_packet(min(missing))
        person = current_person()

        def update_ledger(connection: Connection) -> int:
            count = approvals.approve(connection, ids, person, time.time(), shown, without)
            resubmits.discard(connection, without if discards else (), time.time(), person)
            return count

        return self._write_and_wake(update_ledger)

    def switch(self, key: str, running: bool) -> None:
        """Starts or stops a profile. That lasts across restarts, until the profile's `enabled` is edited."""
        profiles = self.profiles
        enabled = is_enabled(profiles.good.get(key))

        def update_ledger(connection: Connection) -> None:
            control.switch(connection, self._key_in_ledger(connection, profiles, key), running, enabled)

        self.ledger.db.write(update_ledger)

    def switch_deleted(self, key: str, running: bool) -> int:
        """Releases the unsent packets of a deleted profile, or holds them again. Returns how many."""
        if running:
            note = "Released, although its profile was deleted."
            return self._write_and_wake(lambda connection: unsent.release(connection, key, note))
        return self._write_and_wake(lambda connection: unsent.hold(connection, key))

    def request_run(self, key: str, poll: bool = True) -> int:
        """Asks the engine to finish a profile's packets, and with `poll` to scan its source first."""
        return self.ledger.db.write(lambda connection: control.ask(connection, key, poll, None, time.time()))

    def answers(self, requests: Sequence[int]) -> dict[int, control.Answer]:
        """Returns the engine's answers to those of the requests that it has carried out."""
        with self.read() as connection:
            return control.answers(connection, requests)

    def withdraw(self, requests: Sequence[int]) -> None:
        self.ledger.db.write(lambda connection: control.withdraw(connection, requests))

    def notifications(self, newest: int | None = None, before: int | None = None) -> list[Notification]:
        """Oldest first. `newest` limits their number, and `before` is the id that they must precede."""
        with self.read() as connection:
            return notifications.listed(connection, newest, before)

    def mark_notifications_read(self, ids: Sequence[int] | None = None) -> None:
        self.ledger.db.write(lambda connection: notifications.mark_read(connection, ids))

    def overview(self, edges: Sequence[float]) -> tuple[list[Period], list[DestinationBacklog]]:
        """The packets that finished between each of these times and the next, and each destination's backlog."""
        with self.read() as connection:
            return trends.periods(connection, edges), trends.destinations(connection)


def _no_packet(id: int) -> SetupError:
    return SetupError(f"There is no packet {id}. `dispatcher list` shows the packets and their ids.")
