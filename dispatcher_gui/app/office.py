"""An opened home, and what can be done with it whether or not an engine is running."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace as changed
from sqlalchemy import Connection

from dispatcher_gui.connections.context import Context
from dispatcher_gui.engine import lock
from dispatcher_gui.engine.accept import items
from dispatcher_gui.engine.profiles import Profile, Profiles, load_profiles, load_settings
from dispatcher_gui.ledger import (
    contents,
    control,
    history,
    instances,
    intake,
    memos,
    notifications,
    resubmitting,
    spool,
)
from dispatcher_gui.ledger.history import Detail, Filter, Summary
from dispatcher_gui.ledger.notifications import Notification
from dispatcher_gui.ledger.store import Ledger, signal
from dispatcher_gui.model.errors import SetupError, printable
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import OWN_PROFILES, SUBMITTED, Item, State


class Office:
    """It may be used from any thread. Raises `SetupError` if the settings or the ledger can't be read."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.settings = load_settings(home)
        self.ledger = Ledger.open(home, self.settings)

    def __enter__(self) -> "Office":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "_scratch" in vars(self):
            spool.remove(self._scratch)
        self.ledger.close()

    def read(self) -> AbstractContextManager[Connection]:
        return self.ledger.db.read()

    @cached_property
    def _scratch(self) -> Spool:
        return self.ledger.spool.scratch("office", self.settings.limits.file)

    @cached_property
    def _bare_context(self) -> Context:
        with self.read() as connection:  # a copy, so that looking records nothing
            places = memos.recall(connection, self.ledger.places)
        return Context(self.home, self.settings, self._scratch, places)

    @cached_property
    def profiles(self) -> Profiles:
        return load_profiles(self._bare_context)

    @property
    def context(self) -> Context:
        return items.among(self._bare_context, self.profiles)

    def refresh(self) -> None:
        """Reads the settings and profiles again. If the settings are broken, it raises and keeps the old."""
        try:
            self.settings = load_settings(self.home)
        finally:
            for name in "_bare_context", "profiles":
                vars(self).pop(name, None)

    def has_engine(self) -> bool:
        if self.ledger.db.is_sqlite:
            return lock.is_held(self.home)
        with self.read() as connection:
            return bool(instances.survey(connection, self.settings.lease)[0])

    def profile_key(self, name: str) -> str:
        """For filters, which may also name a profile that is gone but still has packets."""
        try:
            return self.profiles.find(name)
        except SetupError:
            with self.read() as connection:
                if name in OWN_PROFILES or history.page(connection, Filter(profiles=[name]), 0, 1):
                    return name
            raise

    def item_for(self, path: Path, profile: Profile | None) -> Item:
        """A file as its profile's source would give it, or with no profile a task packet."""
        return items.read(path, profile, self._scratch)

    def item_from(self, stream: BinaryIO, name: str, profile: Profile | None) -> Item:
        """As `item_for`. It lies in no folder, so a task packet can name only files on the shares."""
        usual = "packet.xml" if items.takes_tasks(profile) else "input"
        return items.of(self._scratch.copy(printable(name) or usual, stream), profile, None)

    def submit(self, batch: Sequence[Item], profile: Profile | None = None) -> range:
        """All or none are accepted. They are safe once this returns."""
        self.ledger.spool.adopt([file for item in batch for file in item.files])

        def work(connection: Connection) -> range:
            signal(connection)
            return intake.accept(connection, profile.key if profile else SUBMITTED, batch, time.time())

        return self.ledger.db.write(work)

    def submit_task(self, xml: bytes, name: str, folder: Path | None) -> int:
        return self.submit([items.of(self._scratch.hold(name, xml), None, folder)])[0]

    def packets(self, wanted: Filter) -> Iterator[Summary]:
        """Oldest first."""
        with self.read() as connection:
            yield from history.each(connection, wanted)

    def detail(self, id: int) -> Detail:
        with self.read() as connection:
            detail = history.detail(connection, id)
        if detail is None:
            raise _no_packet(id)
        return detail

    def load(self, file: File) -> File:
        """One of a `Detail`'s files, with its bytes."""
        with self.read() as connection:
            return contents.load(connection, self.ledger.spool, [contents.listing([file])])[0][0]

    def at_rest(self, ids: Sequence[int], wanted: Filter) -> list[Summary]:
        """Those of these that `wanted` lets through. Raises unless all can be resubmitted or discarded."""
        states = {packet.id: packet.state for packet in self.packets(Filter(ids=ids))}
        for id in ids:
            if id not in states:
                raise _no_packet(id)
            if states[id] not in (State.ERROR, State.WAITING):
                raise SetupError(
                    f"Packet {id} is {states[id]}, and only one that is in error or waiting can be "
                    "resubmitted or discarded. Nothing was changed."
                )
        return [*self.packets(changed(wanted, ids=ids))]

    def in_error(self, wanted: Filter) -> tuple[list[Summary], list[int]]:
        """The packets that "all" stands for, and the ids of those that it leaves out as uncertain."""
        if {*wanted.states} - {State.ERROR}:
            raise SetupError("--all takes only packets in error. Name waiting ones by their ids.")
        errors = changed(wanted, states=[State.ERROR])
        certain = [*self.packets(changed(errors, certain=True))]
        return certain, sorted({p.id for p in self.packets(errors)} - {p.id for p in certain})

    def resubmit(self, ids: Iterable[int], reread: bool = False) -> list[int]:
        """Gives the ids of those that were in error or waiting, and are now queued."""

        def work(connection: Connection) -> list[int]:
            signal(connection)
            return resubmitting.requeue(connection, chosen, reread, time.time(), "Resubmitted.")

        chosen = [*ids]
        return self.ledger.db.write(work)

    def discard(self, ids: Iterable[int]) -> list[int]:
        def work(connection: Connection) -> list[int]:
            signal(connection)
            return resubmitting.discard(connection, chosen, time.time())

        chosen = [*ids]
        return self.ledger.db.write(work)

    def switch(self, key: str, running: bool) -> None:
        """It holds across restarts, until the profile's `enabled` is edited."""
        profile = self.profiles.good.get(key)
        enabled = profile is None or profile.settings.enabled
        self.ledger.db.write(lambda connection: control.switch(connection, key, running, enabled))

    def ask(self, key: str, poll: bool = True, only: str | None = None) -> int:
        """Asks the engine to see a profile's packets through, and with `poll` to look at its source now."""
        return self.ledger.db.write(lambda connection: control.ask(connection, key, poll, only, time.time()))

    def notifications(self) -> list[Notification]:
        with self.read() as connection:
            return notifications.listed(connection)


def _no_packet(id: int) -> SetupError:
    return SetupError(f"There is no packet {id}. `dispatcher list` shows those that there are.")
