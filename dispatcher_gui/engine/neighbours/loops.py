"""Finds the loops that show in the profiles' files, by following made-up names from profile to profile.

It finds only those that are sure to go round for ever. The others are left to `LoopGuard`.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dispatcher_gui.connectors.profile.target import ProfileTarget
from dispatcher_gui.engine.neighbours.example_names import example_names
from dispatcher_gui.engine.neighbours.profile_view import ProfileView
from dispatcher_gui.files.filesystem import split
from dispatcher_gui.files.scanner.places import canonical_folder, path_below
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.files.writer.target import FileSystemTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.packets import Kind, Packet, fields_of
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.targets.contract import Target

MAX_PASSES = 3
"""How often one profile may take a file and what has been made of it."""
_MAX_NAMES = 200
_FEEDS_SOURCE = {"email": "mailbox", "mail-folder": "mailbox", "amqp": "amqp"}
Arrival = tuple[str, str]
"""A profile's key, and the name of the file that it gets."""


def last_round(trail: Sequence[str]) -> list[str]:
    """The end of a trail, from the previous time that its last profile had the file."""
    earlier = max(position for position, key in enumerate(trail[:-1]) if key == trail[-1])
    return [*trail[earlier:]]


def find_loops(profiles: Mapping[str, ProfileView], key_of: Callable[[str], str]) -> dict[str, str]:
    """Why each profile that is in a loop can't run. `key_of` finds the profile that a hand-over names."""
    passing_on = {key: profile for key, profile in profiles.items() if _passes_everything_on(profile)}
    graph, refused = _ProfileGraph(passing_on, key_of), dict[str, str]()
    for key in filter(graph.has_inbox, graph.may_be_in_a_loop()):
        if key not in refused and (loop := graph.loop_from(key)):
            names = " → ".join(profiles[member].name for member in loop)
            problem = (
                f"its files would be passed between these profiles for ever: {names}. Deliver to another "
                "folder, or give one of them a pattern that the others' outputs don't match."
            )
            refused |= {member: f"{member}.toml: {problem}" for member in loop}
    return refused


def possible_loops(profiles: Mapping[str, ProfileView], key_of: Callable[[str], str]) -> list[str]:
    """The profiles whose outputs might come round again, or that feed such a profile."""
    return _ProfileGraph(profiles, key_of).may_be_in_a_loop()


class _ProfileGraph:
    """The ways by which a file is sure to get from one profile to another."""

    def __init__(self, profiles: Mapping[str, ProfileView], key_of: Callable[[str], str]) -> None:
        self._profiles = profiles
        self._key_of = key_of
        self._inboxes = {
            key: (source, canonical_folder(source.files))
            for key, profile in self._profiles.items()
            if isinstance(source := profile.source, FileSource) and not source.settings.done_file
        }

    def may_be_in_a_loop(self) -> list[str]:
        """Goes by the folders and the types of server alone, which rules out nearly every profile at little cost."""
        feeds = {key: {*self._may_feed(profile)} for key, profile in self._profiles.items()}
        while dead_ends := [key for key, others in feeds.items() if others.isdisjoint(feeds)]:
            for key in dead_ends:
                del feeds[key]
        return [*feeds]

    def has_inbox(self, key: str) -> bool:
        return key in self._inboxes

    def _may_feed(self, profile: ProfileView) -> Iterator[str]:
        folders = [*_archives(profile)]
        for entry in profile.targets:
            if isinstance(entry.target, FileSystemTarget):
                folders.append(canonical_folder(entry.target.files))
            elif isinstance(entry.target, ProfileTarget):
                with suppress(DispatcherError):
                    yield self._key_of(entry.target.address)
            elif entry.route.type == "command":
                words = {*re.split(r"[/\\]", "/".join(entry.target.settings.args).casefold())}
                yield from (
                    key for key, (_, inbox) in self._inboxes.items() if split(inbox)[1].casefold() in words
                )
            elif source_type := _FEEDS_SOURCE.get(entry.route.type):
                yield from (key for key, other in self._profiles.items() if other.source_type == source_type)
        for key, (source, inbox) in self._inboxes.items():
            if any(source.scans_folder(each, inbox) or path_below(inbox, each) for each in folders):
                yield key

    def loop_from(self, start: str) -> list[str]:
        names = example_names(self._profiles[start].pattern)
        trails: dict[Arrival, tuple[str, ...]] = {(start, name): (start,) for name in names}
        while trails:
            following: dict[Arrival, tuple[str, ...]] = {}
            for arrival, trail in [*trails.items()][:_MAX_NAMES]:
                for key, name, is_handed_over in self._next_arrivals(*arrival):
                    if trail.count(key) < MAX_PASSES:
                        following[key, name] = *trail, key
                    elif not is_handed_over:  # a loop of hand-overs alone stops itself
                        return last_round([*trail, key])
            trails = following
        return []

    def _next_arrivals(self, key: str, name: str) -> Iterator[tuple[str, str, bool]]:
        profile = self._profiles[key]
        groups = match.groupdict("") if (match := profile.pattern.fullmatch(name)) else {}
        packet = Packet(1, "", key, Kind.DATA, name, time.time(), time.time(), {"folder": "", **groups}, ())
        fields = fields_of(packet, profile.name)
        for folder in _archives(profile):
            yield from self._arrivals_in(folder, name, "number")
        for entry in profile.targets:
            with suppress(DispatcherError):  # it needs fields that only a real packet has
                yield from self._through(entry.target, fields)

    def _through(self, target: Target[Any], fields: Mapping[str, Any]) -> Iterator[tuple[str, str, bool]]:
        if target.settings.when or not (name := _output_name(target, fields)):
            return
        if isinstance(target, ProfileTarget) and (key := self._key_of(target.address)) in self._profiles:
            yield key, name, True
        elif isinstance(target, FileSystemTarget):
            for message in target.plan([Recipe(name, ())], fields):
                path, if_exists = message.request
                folder, name = split(path)
                yield from self._arrivals_in(canonical_folder(target.files, folder), name, if_exists)

    def _arrivals_in(self, folder: str, name: str, if_exists: str) -> Iterator[tuple[str, str, bool]]:
        for key, (source, inbox) in self._inboxes.items():
            # A source that keeps its files doesn't take one again that is replaced by the same.
            is_new = source.settings.after != "keep" or if_exists in ("append", "number")
            is_wanted = self._profiles[key].pattern.fullmatch(name) and not source.finder.ignored.match(name)
            if is_new and is_wanted and source.scans_folder(folder, inbox):
                yield key, name, False


def _passes_everything_on(profile: ProfileView) -> bool:
    settings = profile.settings
    varies = settings.skip_duplicates or profile.pipeline.steps or settings.batch
    return settings.enabled and profile.source.needs_targets and not varies


def _archives(profile: ProfileView) -> Iterator[str]:
    source = profile.source
    if isinstance(source, FileSource) and source.settings.after == "archive":
        yield canonical_folder(source.archive_folders[0].files, source.archive_folders[0].folder)


def _output_name(target: Target[Any], fields: Mapping[str, Any]) -> str:
    """Blank if it depends on a template's type."""
    from dispatcher_gui.formats.registry import canonical, extension

    settings = target.settings
    if settings.filename:
        return render(settings.filename, fields).strip()
    if settings.convert:
        return f"{fields['stem']}.{extension(canonical(settings.convert))}"
    return "" if settings.template else str(fields["name"])
