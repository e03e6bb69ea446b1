"""The base class of the targets that deliver files to a folder, here or on a server, exactly once and whole.

`stage` writes a hidden temporary file. `land` renames it, or appends it and then removes it. So after a crash, a
missing temporary file means that it was delivered, whatever has since become of the result.
"""

import errno
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import takewhile
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from dispatcher_gui.files.filesystem import FileSystem, join, split
from dispatcher_gui.files.writer.appends import append_once
from dispatcher_gui.files.writer.temporary_files import BatchStager, StagedFile, remove_earlier_tries
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, explain
from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import IF_EXISTS_WORDS, IfExists
from dispatcher_gui.model.local_times import local_time
from dispatcher_gui.model.names import fit_name, legal_path
from dispatcher_gui.model.outcomes import Busy, Done, Failed, Outcome, Retry, Unreachable, outcome_of_outage
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.targets.contract import FileTarget, Intent, S

_DISK_DOWN = {
    errno.ENOSPC,
    errno.EROFS,
    errno.EDQUOT,
    errno.EIO,
    errno.ESTALE,
    errno.EHOSTDOWN,
    errno.ENOTCONN,
}
_PERMANENT_ERRORS = {errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL, errno.EEXIST}
_HELD_FILE_WAIT = 5
_append_locks: WeakValueDictionary[str, Any] = WeakValueDictionary()
_append_locks_guard = threading.Lock()
_decode = msgspec.json.Decoder(StagedFile).decode


def file_message(
    path: str, if_exists: IfExists, output: Recipe, line: str = "", archive: bool = False
) -> Message:
    """The message that delivers `output` to `path`, which is below the target's root and has forward slashes."""
    return Message((path, if_exists), (output,), key=path, line=line, archive=archive)


def file_messages(paths: Sequence[str], if_exists: IfExists, outputs: Sequence[Recipe]) -> list[Message]:
    """A message for each output. Several that are bound for one path get different keys."""
    messages = []
    seen: dict[str, int] = {}
    for path, output in zip(paths, outputs, strict=True):
        message, count = file_message(path, if_exists, output), seen.get(path, 0)
        messages.append(replace(message, key=f"{path}//{count}") if count else message)
        seen[path] = count + 1
    return messages


class FileSystemTarget(FileTarget[S]):
    """A target that writes to a `FileSystem`. A subclass opens that, and plans its messages with `file_messages`."""

    _untried: frozenset[Intent] = frozenset()
    """The intents that were staged here and not yet passed to `land`, so that none can have been delivered."""

    @abstractmethod
    def open_files(self) -> FileSystem: ...

    @cached_property
    def files(self) -> FileSystem:
        return self.open_files()

    @cached_property
    def _last_numbers(self) -> dict[str, int]:
        """The last number that a name was given, so that the thousandth copy doesn't try them all."""
        return {}

    def describe(self, shipment: Shipment) -> dict[str, str]:
        path, if_exists = shipment.request
        return {"File": self.files.show(path), "If it exists": IF_EXISTS_WORDS[if_exists]}

    def place_of(self, request: Any) -> str:
        return split(request[0])[0]

    def close(self) -> None:
        self.files.close()

    def appended_paths(self, batch: Sequence[Shipment]) -> set[str]:
        requests = [shipment.request for shipment in batch]
        return {self.files.show(path).casefold() for path, if_exists in requests if if_exists == "append"}

    @contextmanager
    def guard(self, batch: Sequence[Shipment]) -> Iterator[None]:
        """Locks the files that the batch appends to, so that no other target moves their ends meanwhile."""
        paths = self.appended_paths(batch)
        with _append_locks_guard:
            locks = [_append_locks.setdefault(path, threading.Lock()) for path in sorted(paths)]
        with ExitStack() as held:
            for lock in locks:
                held.enter_context(lock)
            yield

    def stage(self, batch: Sequence[Shipment]) -> list[Intent | Outcome]:
        files = self.files
        files.ready()
        stager = BatchStager(files, self.context, self._outcome_of_error)
        results = stager.write(batch)
        intents = [result for result in results if isinstance(result, str)]
        try:
            files.sync(stager.written, stager.folders)
        except OSError as error:
            self.abandon(intents)
            return [Unreachable(f"{files.show('')} can't be written to the disk: {explain(error)}.")]
        self._untried = frozenset(intents)
        return results

    def land(self, intents: Sequence[Intent]) -> list[Outcome | None]:
        distinct = [*dict.fromkeys(intents)]
        outcomes = dict(zip(distinct, self._land_each(distinct), strict=False))
        return [outcomes[intent] for intent in takewhile(outcomes.__contains__, intents)]

    def _land_each(self, intents: Sequence[Intent]) -> list[Outcome | None]:
        files, untried, self._untried = self.files, self._untried, frozenset()
        try:
            files.ready()
        except UnreachableError:
            if (
                untried
            ):  # nothing was delivered, so they are dropped, and staging them again reports the error
                return []
            raise
        batch = [*map(_decode, intents)]
        simple_renames = takewhile(lambda staged: staged.if_exists in ("number", "backup", "error"), batch)
        landed = batch[: files.rename_many([(staged.temporary, staged.path) for staged in simple_renames])]
        outcomes: list[Outcome | None] = [Done(files.show(staged.path)) for staged in landed]
        for intent, staged in zip(intents[len(landed) :], batch[len(landed) :], strict=True):
            try:
                outcome = self._land(staged, tried=intent not in untried)
            except FileNotFoundError as error:
                outcome = self._not_found(staged, error, is_first_try=intent in untried)
            except (OSError, DispatcherError) as error:
                outcome = self._outcome_of_error(error, staged.path)
                if isinstance(outcome, Busy) and staged.if_exists == "append" and intent not in untried:
                    outcome = Unreachable(outcome.why)  # it keeps the intent, as some may have been added
            outcomes.append(outcome)
            if isinstance(outcome, Done):
                landed.append(staged)
            elif not isinstance(outcome, Failed):
                break
        rest = batch[len(outcomes) :]
        if already_renamed := {
            staged for staged in rest if files.was_renamed_in_batch(staged.temporary, staged.path)
        }:
            outcomes += [
                Done(files.show(staged.path)) if staged in already_renamed else None for staged in rest
            ]
        self._make_durable(landed)
        return outcomes

    def _not_found(self, staged: StagedFile, error: OSError, is_first_try: bool) -> Outcome:
        files = self.files
        if is_first_try:
            return Retry(
                f"{files.show(staged.temporary)} or its folder was removed before the file could be given "
                "its real name.",
                0,
            )
        try:
            files.ready()
            if files.entry(staged.temporary):
                return self._outcome_of_error(error, staged.path)
            return Done(files.show(staged.path))
        except (OSError, DispatcherError) as second_error:
            return outcome_of_outage(second_error)

    def _make_durable(self, landed: Sequence[StagedFile]) -> None:
        """Syncs what was delivered. An appended part's temporary file is removed only after that."""
        files = self.files
        appended = [staged for staged in landed if staged.if_exists == "append"]
        for path in {staged.path for staged in appended}:
            with suppress(FileNotFoundError):  # another program may have taken the file already
                files.sync((path,), (split(path)[0],))
        for staged in appended:
            with suppress(FileNotFoundError):
                files.remove(staged.temporary)
        files.sync_remaining({split(staged.path)[0] for staged in landed})

    def _land(self, staged: StagedFile, tried: bool) -> Outcome:
        files, temporary, path = self.files, staged.temporary, staged.path
        if staged.if_exists == "number":
            path = self._rename_numbered(temporary, path)
        elif staged.if_exists == "append":
            if not append_once(files, temporary, path, staged.size, tried):
                return self._changed(path)
        elif staged.if_exists == "replace":
            files.replace(temporary, path)
        elif staged.if_exists == "rewrite":
            entry = files.entry(path)
            stamp = entry.stamp if entry else (0, 0)
            if stamp != (staged.size, staged.modified) and files.entry(temporary):
                return self._changed(path)
            files.replace(temporary, path)
        else:
            while not self._rename(temporary, path):
                if staged.if_exists == "error":
                    return Failed(
                        f"{files.show(path)} already exists. Move it away, or choose what to do "
                        "when the file exists, and resubmit."
                    )
                self._back_up(path)
        return Done(files.show(path))

    def _changed(self, path: str) -> Retry:
        return Retry(f"{self.files.show(path)} changed while it was being added to.", 0)

    def _rename(self, old: str, new: str) -> bool:
        try:
            self.files.rename(old, new)
        except FileExistsError:
            if self.files.entry(old) is None:  # some systems look at the new name first
                raise FileNotFoundError(errno.ENOENT, "No such file", old) from None
            return False
        return True

    def _rename_numbered(self, old: str, wanted: str) -> str:
        path, number = self.files.rename_numbered(old, wanted, self._last_numbers.get(wanted, 1) + 1)
        if path != wanted:
            if len(self._last_numbers) > 1000:
                self._last_numbers.clear()
            self._last_numbers[wanted] = number
        return path

    def _back_up(self, path: str) -> None:
        entry = self.files.entry(path)
        if entry and entry.is_folder:
            raise IsADirectoryError(errno.EISDIR, "A folder already has this name")
        if entry:
            folder, name = split(path)
            when = local_time(entry.modified / 1e9)
            with suppress(FileNotFoundError):  # another program has just taken it
                self._rename_numbered(path, join(folder, fit_name(name, f" {when:%Y-%m-%d %H%M%S}")))

    def abandon(self, intents: Sequence[Intent]) -> None:
        for staged in map(_decode, intents):
            with suppress(OSError, DispatcherError):
                if not staged.moves:
                    self.files.remove(staged.temporary)

    def remove_partial(self, batch: Sequence[Shipment]) -> None:
        for shipment in batch:
            with suppress(NotADirectoryError):
                folder = split(legal_path(shipment.request[0], self.files.windows_names))[0]
                remove_earlier_tries(self.files, folder, shipment)

    def _outcome_of_error(self, error: Exception, path: str) -> Outcome:
        if isinstance(error, UnreachableError):
            return outcome_of_outage(error)
        if not isinstance(error, OSError):
            return Failed(str(error))
        message = f"{self.files.show(path)} can't be written: {error.strerror or explain(error)}."
        if error.errno == errno.EBUSY:
            return Busy(f"{message} It will be delivered once that file is closed.", _HELD_FILE_WAIT)
        if error.errno in _DISK_DOWN or (isinstance(error, PermissionError) and not self._root_is_writable()):
            return Unreachable(
                f"{message} Dispatcher carries on by itself once {self.files.show('')} can be written to."
            )
        return Failed(message) if error.errno in _PERMANENT_ERRORS else Retry(message)

    def _root_is_writable(self) -> bool:
        try:
            self._probe()
        except (OSError, DispatcherError):
            return False
        return True

    def _probe(self) -> None:
        name = f".{threading.get_ident()}.tmp"
        self.files.write(name, File.of(name, b""))
        self.files.remove(name)

    def test(self) -> str:
        self.files.ready()
        try:
            self._probe()
        except OSError as error:
            raise DispatcherError(f"{self.files.show('')} can't be written to: {error.strerror}.") from error
        return f"{self.files.show('')} can be written to."
