"""Profiles that look in one place for the same files, or keep their originals in one folder."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dispatcher_gui.engine.neighbours.example_names import example_names
from dispatcher_gui.engine.neighbours.profile_view import ProfileView
from dispatcher_gui.files.scanner.originals import KeptFiles
from dispatcher_gui.files.scanner.places import canonical_folder
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.model.patterns import NamePattern

_QUEUES = "amqp", "sql-queue"
"""These source types take every item, whatever the pattern."""


class Competitors:
    """The pairs of profiles that scan the same place, where at least one of the two removes what it takes."""

    def __init__(self, profiles: Iterable[ProfileView]) -> None:
        self._profiles = [
            profile for profile in profiles if profile.settings.enabled and profile.source.polls
        ]
        self._places = {profile.key: _place(profile) for profile in self._profiles}
        self._found: dict[str, list[ProfileView]] = {}

    def of(self, profile: ProfileView) -> list[ProfileView]:
        if profile.key not in self._found:
            others = self._profiles if profile.key in self._places else ()
            self._found[profile.key] = [other for other in others if self._compete(profile, other)]
        return self._found[profile.key]

    def _compete(self, one: ProfileView, other: ProfileView) -> bool:
        if one.key == other.key or not (_takes_away(one) or _takes_away(other)):
            return False
        if one.source_type == "sql-queue" and _new_status(one) != _new_status(other):
            return False
        return self._covers(one, other) or self._covers(other, one)

    def _covers(self, one: ProfileView, other: ProfileView) -> bool:
        ours, theirs = self._places[one.key], self._places[other.key]
        if not (isinstance(one.source, FileSource) and isinstance(other.source, FileSource)):
            return (
                one.source_type == other.source_type and ours == theirs and _filters(one) == _filters(other)
            )
        keeps_originals_there = any(theirs.startswith(path.as_posix()) for path in one.own_paths)
        return one.source.scans_folder(theirs, ours) and not keeps_originals_there


def _place(profile: ProfileView) -> str:
    source = profile.source
    return canonical_folder(source.files) if isinstance(source, FileSource) else source.address


def _takes_away(profile: ProfileView) -> bool:
    after = getattr(profile.source.settings, "after", "keep")
    return profile.source_type in _QUEUES or after in ("archive", "delete")


def _new_status(profile: ProfileView) -> object:
    return getattr(profile.source.settings, "new", None)


def _filters(profile: ProfileView) -> list[object]:
    """Profiles that choose a mailbox's mails by different rules are taken to want different ones."""
    return [getattr(profile.source.settings, key, None) for key in ("sender", "subject")]


def warning(one: ProfileView, other: ProfileView, names: Sequence[str] | None = None) -> str | None:
    """The warning for two competitors, if both want one of these names. Without `names`, made-up ones are tried."""
    wanted = "the same things"
    if one.source_type not in _QUEUES:
        if names is None:
            ours, theirs = example_names(one.pattern), example_names(other.pattern)
            names = [
                *ours,
                *theirs,
                *(joined for our in ours for their in theirs for joined in (our + their, their + our)),
            ]
        if not (shared := next((name for name in names if _wants(one, name) and _wants(other, name)), None)):
            return None
        wanted = f"files such as {shared}"
    first, second = sorted((one.name, other.name))
    return (
        f'The profiles "{first}" and "{second}" both take {wanted} from {one.source.address}, and each may '
        "miss those that the other takes first. Give one profile all the targets, or let them take "
        "different files."
    )


def _wants(profile: ProfileView, name: str) -> bool:
    source = profile.source
    is_ignored = isinstance(source, FileSource) and source.finder.ignored.match(name)
    return bool(profile.pattern.fullmatch(name)) and not is_ignored


def kept_by_others(
    profile: ProfileView, profiles: Iterable[ProfileView], kept_by_broken: Iterable[Path]
) -> Iterator[KeptFiles]:
    """What the profile's `archive_days` must spare."""
    for path in kept_by_broken:
        yield KeptFiles(path.resolve().as_posix(), NamePattern(), None)
    for other in profiles:
        source = other.source
        if other.key != profile.key and isinstance(source, FileSource) and source.settings.after != "keep":
            archive, failed = (
                canonical_folder(archive_folder.files, archive_folder.folder)
                for archive_folder in source.archive_folders
            )
            yield KeptFiles(archive, other.pattern, source.settings.archive_days)
            yield KeptFiles(failed, other.pattern, None)
            yield KeptFiles(canonical_folder(source.files), other.pattern, None, only_own_folder=True)
