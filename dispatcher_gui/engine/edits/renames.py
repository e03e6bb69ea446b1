"""Finds which profiles have been renamed, deleted or put back, and has the ledger follow."""

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from sqlalchemy import Connection

from dispatcher_gui.engine.edits.pairs import best_pairs
from dispatcher_gui.engine.profiles import Profiles
from dispatcher_gui.ledger import known_profiles
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.ledger.known_profiles import KnownProfile
from dispatcher_gui.ledger.queue import unsent
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.notification_causes import Cause
from dispatcher_gui.model.plurals import counted

Table = Mapping[str, Any]
_LOCATION_KEYS = "url", "host", "username", "folder", "table", "query", "queue", "packet"
_RECIPIENT_KEYS = "to", "printer", "profile", "args", "urls"
_HOST = re.compile(r"(?<=://)[^/]*")


@dataclass(frozen=True)
class FileChanges:
    """How the profiles' files differ from those that the ledger knows."""

    renamed: Mapping[str, str]
    """From the old key to the new."""
    deleted: Collection[str]
    returned: Mapping[str, bool]
    """The deleted profiles that are back, by their current key, and whether each has its former targets."""

    @property
    def keys(self) -> set[str]:
        return {*self.renamed, *self.renamed.values(), *self.deleted, *self.returned}


def find_changes(
    known: Mapping[str, KnownProfile], files: Profiles, home: Home, elsewhere: Collection[str] = ()
) -> FileChanges:
    """`elsewhere` names the profiles that other machines run."""
    # A file that is broken, or is on another machine, keeps what is filed under its key.
    absent = {*files.broken, *elsewhere} - {*files.good}
    earlier = {key: old for key, old in known.items() if key not in absent}
    unchanged = {
        key
        for key, profile in files.good.items()
        if key in earlier and not earlier[key].deleted and earlier[key].data == profile.data
    }
    pairs = best_pairs(
        (score, old_key, key)
        for old_key, old in earlier.items()
        if old_key not in unchanged
        for key, profile in files.good.items()
        if key not in unchanged and (score := _match_score(old, key, profile.data, home))
    )
    renamed = {old: key for key, old in pairs.items() if old != key}
    gone = {*earlier} - unchanged - {*pairs.values()}
    for key in sorted(gone & {*files.good}):  # another profile has taken its file's name
        names = (f"{key} (deleted{f' {n}' if n > 1 else ''})" for n in count(1))
        renamed[key] = next(name for name in names if name not in known and name not in files.good)
    # A new file that can't be read yet may turn out to be one of those that are gone.
    undecided = {*files.broken} - {*known}
    deleted = [key for key in gone if not earlier[key].deleted and (key in renamed or not undecided)]
    returned = {
        key: _places(earlier[old].data, home) == _places(files.good[key].data, home)
        for key, old in pairs.items()
        if earlier[old].deleted
    }
    return FileChanges(renamed, [renamed.get(key, key) for key in deleted], returned)


def with_former_names(connection: Connection, files: Profiles, home: Home) -> Profiles:
    """The profiles, knowing their earlier names, also from renames that the ledger has yet to follow."""
    known = known_profiles.load(connection)
    renamed = find_changes(known, files, home).renamed
    names = known_profiles.former_names(connection)
    names |= {old.name.casefold(): key for key, old in known.items() if not old.deleted}
    names |= {key.casefold(): key for key in known}
    return replace(files, former_names={name: renamed.get(key, key) for name, key in names.items()})


def apply_changes(connection: Connection, changes: FileChanges, files: Profiles, now: float) -> None:
    """No engine may be working on these profiles."""
    known_profiles.rename(connection, changes.renamed)
    for key in changes.keys & {*files.good}:
        known_profiles.record(connection, key, files.good[key].data)
    for key in changes.deleted:
        known_profiles.mark_deleted(connection, key, True)
        notifications.resolve_for_deleted(connection, key, now)
        if held := unsent.hold(connection, key):
            text = (
                f"The profile {key} was deleted with {counted(held, 'packet')} unsent. "
                "Resubmit what is still to be sent, and discard the rest."
            )
            notifications.add(connection, key, [(None, text)], now, Cause.UNSENT)
    for key, has_same_targets in changes.returned.items():
        known_profiles.mark_deleted(connection, key, False)
        if has_same_targets:
            unsent.release(connection, key, "Queued again, because its profile is back.")


def _match_score(old: KnownProfile, key: str, data: Table, home: Home) -> tuple[Any, ...] | None:
    """How well the file matches this known profile, strongest sign first. None if it can't be that profile."""
    before, after = old.data["source"], data["source"]
    old_targets, new_targets = _places(old.data, home), _places(data, home)
    kind, *where = source = _place(before, home)
    same_source, same_pattern = source == _place(after, home), old.data.get("pattern") == data.get("pattern")
    same_name = bool(data.get("name")) and old.data.get("name") == data["name"]
    if old.deleted:
        is_alike = same_source and (
            key == old.key or (old_targets == new_targets and (same_pattern or old.partial))
        )
    else:
        is_alike = kind == after["type"].lower() and (
            same_name
            or (same_source and bool(old_targets & new_targets or (where and same_pattern)))
            or (
                bool(new_targets)
                and old_targets == new_targets
                and bool(old.origin)
                and _may_have_moved(before, after, home)
            )
        )
    is_edited = key == old.key and not old.deleted
    is_copy = old.data == data
    if not (is_alike or is_edited):
        return None
    return is_alike, is_copy, key == old.key, same_pattern, len(old_targets & new_targets)


def _places(data: Table, home: Home) -> set[tuple[str, ...]]:
    return {_place(table, home) for table in data.get("targets", ())}


def _place(table: Table, home: Home) -> tuple[str, ...]:
    """A source's or target's type, and then whatever says where it is."""
    where = [
        str(table[key]).casefold().rstrip("/")
        for key in (*_LOCATION_KEYS, *_RECIPIENT_KEYS)
        if table.get(key)
    ]
    if isinstance(table.get("path"), str):
        where.append(os.path.normcase(os.path.realpath(home.path(table["path"]))))
    # A plug-in has keys of its own.
    others = [f"{key} {value}" for key, value in sorted(table.items()) if key != "type"]
    return table["type"].lower(), *(where or others)


def _may_have_moved(before: Table, after: Table, home: Home) -> bool:
    """Whether a source's folder is gone while the new one is there, or nothing but its server's name has changed."""
    if isinstance(before.get("path"), str):
        return not os.path.exists(home.path(before["path"])) and os.path.exists(
            home.path(after.get("path", ""))
        )
    old, new = (
        {**table, "host": "", "url": _HOST.sub("", str(table.get("url", "")))} for table in (before, after)
    )
    return _place(old, home) == _place(new, home)
