"""Notices edits to the settings and the profiles. A broken edit leaves the last good version running."""

import logging
import os
import time
from contextlib import suppress
from dataclasses import replace

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.edits.renames import with_former_names
from dispatcher_gui.engine.edits.versions import VersionStore
from dispatcher_gui.engine.mended_setups import resolve_mended
from dispatcher_gui.engine.profiles import Profiles, kept_by, load_settings, parse_profile, profile_files
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.validation import read_toml
from dispatcher_gui.system.file_stamps import FileStamp, file_stamp

log = logging.getLogger(__name__)
Stamps = dict[str, FileStamp | None]


class ConfigWatcher:
    """The engine's current settings and profiles, and the stamps of the files that they were read from."""

    def __init__(self, engine: EngineContext) -> None:
        self._engine, self._home = engine, engine.context.home
        self.profiles = Profiles({}, {})
        """A profile whose latest edit is broken is among both the good and the broken."""
        self.settings_changed = False
        self._stamps: Stamps | None = None
        self._versions = VersionStore(self._home)
        self._in_loops: dict[str, str] = {}
        """The profiles that feed each other in a loop. Any edit may end a loop, so they are always reread."""

    def changes(self) -> set[str] | None:
        """The keys of the profiles that are new, changed or gone. None if no file has been touched."""
        self._versions.notice_edits()
        stamps, before = self._read_stamps(), self._stamps
        if stamps == before:
            return None
        self._stamps = stamps
        self.settings_changed = self._load_settings()
        files, changed = profile_files(self._home), set()
        good = {key: profile for key, profile in self.profiles.good.items() if key in files}
        broken = {key: problem for key, problem in self.profiles.broken.items() if key in files}
        for key in {*self.profiles.good, *self.profiles.broken} - {*files}:
            changed.add(key)
            log.info("Its file was deleted or renamed.", extra={"profile": key})
        for key, path in files.items():
            is_untouched = before and stamps.get(path.name) == before.get(path.name)
            if is_untouched and not self.settings_changed and key not in self._in_loops:
                continue
            try:
                data = read_toml(path)
                if key not in good or data != good[key].data or self.settings_changed:
                    good[key] = parse_profile(key, data, self._engine.context)
                    changed.add(key)
                    if before is not None and key not in self._in_loops:
                        log.info("Its setup is now in use.", extra={"profile": key})
                broken.pop(key, None)
            except SetupError as error:
                if broken.get(key) != str(error):
                    consequence = (
                        "The profile keeps running as it was before this change."
                        if key in good
                        else "It is not running."
                    )
                    self._report(key, f"{error}\n{consequence}", at_start=before is None)
                broken[key] = str(error)
        loops = Profiles(good, broken).loops()
        for key, problem in loops.items():
            if self._in_loops.get(key) != problem:
                self._report(key, f"{problem}\nIt is not running.", at_start=before is None)
            del good[key]
            changed.add(key)
        self._in_loops, broken = loops, broken | loops
        profiles = Profiles(good, broken, kept_by(broken, self._home), self.profiles.former_names)
        with suppress(LedgerError), self._engine.ledger.db.read() as connection:
            profiles = with_former_names(connection, profiles, self._home)
        self.profiles = self._engine.profiles = profiles
        with suppress(LedgerError):
            resolve_mended(self._engine.ledger.db, profiles)
        return changed

    def _report(self, key: str, problem: str, at_start: bool) -> None:
        if at_start:
            log.error("%s", problem, extra={"profile": key})
        else:
            self._engine.notify(key, [problem], Cause.BROKEN)

    def _load_settings(self) -> bool:
        engine = self._engine
        try:
            settings = load_settings(self._home)
        except SetupError as error:
            engine.report_outage("settings.toml", None, f"{error}\nThe previous settings stay in use.")
            return False
        engine.end_outage("settings.toml", None, "settings.toml is valid again.")
        needs_restart = (settings.ledger, settings.spool) != (engine.settings.ledger, engine.settings.spool)
        if not needs_restart:
            self._resolve_restart()
        if settings.model_dump() == engine.settings.model_dump():
            return False
        if needs_restart:
            message = "settings.toml: a new `ledger` or `spool` takes effect at the next start."
            engine.notify(None, [message], Cause.RESTART)
            settings = settings.model_copy(
                update={"ledger": engine.settings.ledger, "spool": engine.settings.spool}
            )
        engine.context = replace(engine.context, settings=settings)
        log.info("The new settings are in use.")
        return True

    def _resolve_restart(self) -> None:
        db = self._engine.ledger.db
        with suppress(LedgerError):
            with db.read() as connection:
                is_standing = notifications.standing(connection, Cause.RESTART)
            if is_standing:
                db.write(lambda connection: notifications.resolve(connection, Cause.RESTART, time.time()))

    def _read_stamps(self) -> Stamps:
        stamps = {"": file_stamp(self._home.settings)}
        with suppress(FileNotFoundError), os.scandir(self._home.profiles) as entries:
            stamps |= {entry.name: file_stamp(entry) for entry in entries}
        return stamps
