"""The history of a profile and its templates, as the window lists it, and restoring a version from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window import config_files, differences
from dispatcher_gui.engine.edits.fingerprints import template_files
from dispatcher_gui.engine.edits.versions import Version, VersionStore
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.validation import InvalidError, parse_toml


@dataclass(frozen=True)
class HistoryEntry:
    """A version, with what it changed."""

    version: Version
    changes: Sequence[str]
    is_current: bool

    @property
    def person(self) -> str:
        authorship = self.version.authorship
        if not authorship.in_file:
            return authorship.person
        return f"In the file (owner: {authorship.person})" if authorship.person else "In the file"


def files_of_profile(home_service: HomeService, key: str) -> list[Path]:
    home, profile = home_service.home, home_service.profiles.good.get(key)
    return [config_files.profile_path(home, key), *(template_files(profile, home) if profile else ())]


def entries(home: Home, paths: Iterable[Path]) -> list[HistoryEntry]:
    """Newest first."""
    store = VersionStore(home)
    found: list[tuple[tuple[float, int], HistoryEntry]] = []
    store.notice_edits()
    for path in paths:
        versions, previous, latest_time = store.versions_of(path), None, 0.0
        for version in versions:
            content, note = version.content(), version.authorship.note
            changes = [note] if note else []
            if previous:
                changes += _between(home, path, previous, content)
            # A file that is copied in keeps its old date, but must still be listed after the version it replaced.
            previous, latest_time = content, max(latest_time, version.authorship.time)
            entry = HistoryEntry(version, changes or ["The first version."], version is versions[-1])
            found.append(((latest_time, len(found)), entry))
    return [entry for _, entry in sorted(found, key=lambda pair: pair[0], reverse=True)]


def effect_of_restoring(home: Home, version: Version) -> list[str]:
    current = VersionStore(home).versions_of(version.path)[-1].content()
    return _between(home, version.path, current, version.content()) if current != version.content() else []


def _between(home: Home, path: Path, old: bytes, new: bytes) -> list[str]:
    is_profile = path.parent == home.profiles
    return (differences.between_profiles if is_profile else differences.between_templates)(old, new)


def restore(home_service: HomeService, version: Version) -> str:
    """Saves the version as the newest one, so restoring can be undone too. A profile that wouldn't run is refused."""
    home, path, content = home_service.home, version.path, version.content()
    if path.parent == home.profiles:
        data = parse_toml(content.decode(), "That version")
        if problems := config_files.profile_problems(home_service, path.stem, data):
            raise InvalidError("That version", problems)
    note = f"Restored the version of {datetime.fromtimestamp(version.authorship.time):%Y-%m-%d %H:%M}."
    config_files.save_version(home, path, content, note)
    return note
