"""Stops a loop that doesn't show in the profiles' files, by recognizing the engine's outputs when they come back."""

import hashlib
import re
import secrets
import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from dispatcher_gui.engine.neighbours.loops import MAX_PASSES, last_round
from dispatcher_gui.engine.profiles import Profile, open_target
from dispatcher_gui.files.filesystem import FileSystem, join, split
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.files.scanner.places import canonical_folder
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.files.writer.target import FileSystemTarget
from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.errors import EvictedError, LedgerError
from dispatcher_gui.ledger.queue.packet_plans import Unplanned
from dispatcher_gui.model.deliveries import Message, Route
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Kind, Packet
from dispatcher_gui.system.context import Context

K = TypeVar("K")
Trail = tuple[str, ...]
"""The keys of the profiles that a file, and what it was made from, have passed."""
_NAMES_IN_MEMORY = 20_000
_NAMES_BETWEEN_RUNS = 500
_OUTPUTS_PER_NAME = 16
_ANY_SIZE = -1
_DIGEST_BYTES = 6
_MAIL_TARGETS = "email", "mail-folder"
_FILE_TARGETS = "folder", "file", "remote", "share"
_NUMBERS = re.compile(r" \(\d+\)")
_SCOPE = "recent outputs"


class _RecentOutput(msgspec.Struct, array_like=True, gc=False):
    """A file that was planned for a target from which it could come back."""

    route: Route
    size: int
    clue: str
    """What tells it from another file of its name and size: its folder, subject's digest, message id or arguments."""
    trail: Trail
    taken_by: tuple[str, ...] = ()


class LoopGuard:
    """A memory of the latest outputs. A packet that is one of them inherits that output's trail.

    It outlasts the packets, so it holds only digests of names and subjects, which may have a password in them.
    """

    def __init__(self, db: Database) -> None:
        self._db, self._lock, self._changed = db, threading.Lock(), False
        self._trails: dict[int, Trail] = {}
        """The trail of each root packet that was one of the engine's own outputs."""
        self._is_same_folder: dict[tuple[Route, str, str, str], bool] = {}

    @cached_property
    def _outputs(self) -> dict[str, list[_RecentOutput]]:
        with self._db.read() as connection:
            saved = memos.recall(connection, _SCOPE).get("outputs", "{}")
        return msgspec.json.decode(saved, type=dict[str, list[_RecentOutput]])

    def save(self) -> None:
        """For the next run, since a loop under `run --once` makes one step in each."""
        if self._changed:
            names = [*self._outputs.items()][-_NAMES_BETWEEN_RUNS:]
            latest = to_json({name: [*map(_storable, outputs)] for name, outputs in names})
            with suppress(LedgerError, EvictedError):  # without them, a loop only makes a few more rounds
                self._db.write(
                    lambda connection: memos.remember(connection, _SCOPE, {"outputs": latest}), synced=False
                )

    def note_outputs(
        self, source: Unplanned, built: Sequence[tuple[Route, str, Message, Sequence[File]]]
    ) -> None:
        if source.packet.kind is Kind.RESEND:  # A person asked for it, so it is no round of a loop.
            return
        profile = source.packet.profile
        trail = self._trails.get(source.root, ())
        trail = trail if trail[-1:] == (profile,) else (*trail, profile)
        with self._lock:
            outputs = self._outputs
            for route, key, message, files in built:
                for name, size, clue in _describe(route, key, message, files):
                    name_key = _name_key(name)
                    namesakes = outputs.pop(name_key, [])[1 - _OUTPUTS_PER_NAME :]  # popping makes it newest
                    namesakes.append(_RecentOutput(route, size, printable(clue), trail))
                    outputs[name_key] = namesakes
                    self._changed = True
            _forget_oldest(outputs)

    def check(self, source: Unplanned, profile: Profile, context: Context) -> str | None:
        """Why the packet must go no further, if it has come round too often. A resubmit starts afresh."""
        packet = source.packet
        if source.origin is None or source.root != packet.id:
            return None
        if source.reread is not None:
            with self._lock:
                self._trails.pop(packet.id, None)
            return None
        trail = self._trails.get(packet.id, ())
        if not trail:
            for file in packet.files:
                if outputs := self._outputs.get(_name_key(file.name)):
                    trail = max(trail, self._trail_of(file, outputs, packet, profile, context), key=len)
        if not trail:
            return None
        with self._lock:
            self._trails[packet.id] = trail
            _forget_oldest(self._trails)
        if trail.count(profile.key) <= MAX_PASSES:
            return None
        return (
            f"It has gone round a loop of profiles {MAX_PASSES} times, and was stopped: "
            f"{' → '.join(last_round(trail))}. Deliver somewhere else, or give one of them a pattern that the "
            "others' outputs don't match."
        )

    def _trail_of(
        self, file: File, outputs: Sequence[_RecentOutput], packet: Packet, profile: Profile, context: Context
    ) -> Trail:
        for output in reversed(outputs):
            is_alike = output.size in (file.size, _ANY_SIZE) and profile.key not in output.taken_by
            if is_alike and self._came_from(output, packet, profile, context):
                output.taken_by, self._changed = (*output.taken_by, profile.key), True
                return *output.trail, profile.key
        return ()

    def _came_from(self, output: _RecentOutput, packet: Packet, profile: Profile, context: Context) -> bool:
        """Whether the packet came from where the output went. People often hand in a file of the same name and size."""
        kind, fields, source = output.route.type, packet.fields, profile.source
        if kind == "amqp":
            return fields.get("message_id") == output.clue
        if kind in _MAIL_TARGETS:
            sender, _, subject = output.clue.partition("\n")
            is_ours = (
                str(fields.get("sender")).casefold() in (sender or context.settings.usual_sender).casefold()
            )
            return is_ours and _subject_key(str(fields.get("subject", ""))) == subject
        if not isinstance(source, FileSource):
            return False
        if kind == "command":
            return _names_folder(output.clue.split("\n"), source, context)
        below = str(fields.get("folder", "")) if source.settings.recursive else ""
        pair = output.route, output.clue, source.address, below
        if pair not in self._is_same_folder:
            try:
                self._is_same_folder[pair] = _are_one_folder(
                    output, profile.open_source(context), below, context
                )
            except (OSError, DispatcherError):
                return False
        return self._is_same_folder[pair]


def _describe(route: Route, key: str, message: Message, files: Sequence[File]) -> list[tuple[str, int, str]]:
    """The name, size and clue of each of a message's files."""
    request = message.request
    if route.type in _FILE_TARGETS:
        path, if_exists = request[:2]
        folder, name = split(path)
        return [(name, _ANY_SIZE if if_exists == "append" else file.size, folder) for file in files]
    if route.type == "amqp":
        clue = key
    elif route.type in _MAIL_TARGETS:
        clue = f"{request.letter.sender}\n{_subject_key(request.letter.subject)}"
    elif route.type == "command":
        clue = "\n".join(piece for argument in request for piece in argument)
    else:
        return []
    return [(file.name, file.size, clue) for file in files]


def _storable(output: _RecentOutput) -> _RecentOutput:
    """A program's arguments are stored as the profile has them, without the fields' values."""
    if output.route.type != "command":
        return output
    return replace(output, clue="\n".join(msgspec.json.decode(output.route.settings)["args"][1:]))


def _name_key(name: str) -> str:
    """It leaves out the number, such as " (2)", that a file gets if its name is taken."""
    return _digest(printable(_NUMBERS.sub("", name) if ")" in name else name).casefold())


def _subject_key(subject: str) -> str:
    return _digest(printable(" ".join(subject.split())))


def _digest(text: str) -> str:
    return hashlib.blake2s(text.encode(), digest_size=_DIGEST_BYTES).hexdigest()


def _forget_oldest(remembered: dict[K, Any]) -> None:
    if len(remembered) > _NAMES_IN_MEMORY:
        for key in [*islice(remembered, _NAMES_IN_MEMORY // 10)]:
            del remembered[key]


def _names_folder(arguments: Sequence[str], source: FileSource[Any], context: Context) -> bool:
    inbox = canonical_folder(source.files)
    paths = [context.home.path(argument).as_posix() for argument in arguments if argument]
    return any(source.address in argument for argument in arguments) or any(
        source.scans_folder(place, inbox) for path in paths for place in (path, split(path)[0])
    )


def _are_one_folder(output: _RecentOutput, source: Any, below: str, context: Context) -> bool:
    with ExitStack() as stack:
        target = stack.enter_context(closing(open_target(output.route, context)))
        stack.callback(source.close)
        assert isinstance(target, FileSystemTarget)
        if canonical_folder(target.files, output.clue) == canonical_folder(source.files, below):
            return True
        if isinstance(target.files, LocalFiles) and isinstance(source.files, LocalFiles):
            return context.home.path(target.files.show(output.clue)).samefile(source.files.show(below))
        return _shows_in_both(target.files, output.clue, source.files, below)


def _shows_in_both(written: FileSystem, folder: str, watched: FileSystem, below: str) -> bool:
    """One folder may have many addresses, so a hidden file is put in one place and looked for in the other."""
    name = f".{secrets.token_hex(8)}.tmp"
    written.ready()
    watched.ready()
    written.write(join(folder, name), File.of(name, b""))
    try:
        return watched.entry(join(below, name)) is not None
    finally:
        written.remove(join(folder, name))
