"""Finds the complete files of a tree, oldest first."""

import fnmatch
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress

from dispatcher_gui.files.filesystem import FileEntry, FileSystem, join
from dispatcher_gui.files.local import io_worker
from dispatcher_gui.files.local.batched_files import BatchedLocalFiles
from dispatcher_gui.files.scanner.candidate import Candidate
from dispatcher_gui.files.scanner.claims import active_claims, is_left_over, prune
from dispatcher_gui.files.scanner.completeness import CompletenessTracker
from dispatcher_gui.files.scanner.originals import FileReceipt, walk
from dispatcher_gui.files.scanner.settings import ScanSettings
from dispatcher_gui.model import dates
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.names import without_separators
from dispatcher_gui.sources.contract import Found, Look
from dispatcher_gui.system.portable_files import HELD

IGNORED = (".*", "~$*", "*.part", "*.tmp", "*.crdownload")
_WRITER_WAIT = 1.0
_MARKER_WAIT = 86400


class CandidateFinder:
    """The search of a source's folder for files to take, with the reason why each other file waits or is left."""

    def __init__(
        self, files: FileSystem, settings: ScanSettings, completeness: CompletenessTracker, own: set[str]
    ) -> None:
        self.files, self.settings, self.completeness = files, settings, completeness
        self.own_folders = own | {"processed", "failed"}
        self.ignored = re.compile(
            "|".join(map(fnmatch.translate, (*IGNORED, *settings.ignore))), re.IGNORECASE
        )

    def is_closed(self, folder: str) -> bool:
        """Whether even a recursive scan stays out of this folder."""
        is_own = any(f"{folder}/".startswith(f"{own}/") for own in self.own_folders)
        return is_own or any(map(self.ignored.match, folder.split("/")))

    def scan(self, look: Look, unwanted: list[Found] | None) -> Iterator[Found]:
        """If `unwanted` is a list, the files that will never be taken are added to it."""
        self.files.ready()
        left_over: list[str] = []
        candidates = sorted(self._candidates("", look, unwanted, left_over))
        for candidate in sorted(self._orphans(left_over, look)):
            yield _found(candidate)
        if self.settings.done_file:
            last_use = {candidate.marker: candidate for candidate in candidates}
            # A marker that many files share is archived with the last of them.
            for candidate in candidates:
                if candidate.awaits:
                    yield _found(
                        candidate, _MARKER_WAIT, f"its marker file {candidate.awaits} hasn't arrived"
                    )
                elif last_use[candidate.marker] is candidate:
                    yield _found(candidate)
                else:
                    yield _found(candidate._replace(marker=""))
        else:
            yield from self._complete(
                candidates, thorough=unwanted is not None or self.settings.after == "keep"
            )

    def _complete(self, candidates: list[Candidate], thorough: bool) -> Iterator[Found]:
        completeness = self.completeness
        completeness.begin_scan()
        now = held_until = completeness.now
        candidates.reverse()
        while candidates:  # popping frees each candidate's memory once it is taken
            candidate = candidates.pop()
            entry = candidate.entry
            ready, holds_until, longest_delay = completeness.judge(candidate.path, entry)
            if ready > now:
                held_until = max(held_until, min(ready, holds_until))
                reason = "it has only just changed" if entry.size else "it is empty so far"
                yield _found(candidate, ready - now, reason)
            elif (delayed_until := min(held_until, longest_delay)) > now:
                yield _found(candidate, delayed_until - now, "an older file is still being written")
            elif (thorough or completeness.may_be_open(candidate.path, entry)) and self._is_open(
                candidate.path
            ):
                yield _found(candidate, _WRITER_WAIT, "it is still open for writing")
            else:
                yield _found(candidate)

    def _is_open(self, path: str) -> bool:
        try:
            return self.files.is_being_written(path)
        except OSError:  # taking the file will report the error
            return False

    def _candidates(
        self, folder: str, look: Look, unwanted: list[Found] | None, left_over: list[str]
    ) -> Iterator[Candidate]:
        settings, ignored, memos = self.settings, self.ignored.match, look.memos
        entries = [*self.files.entries(folder)]
        if settings.after != "keep" and unwanted is None and isinstance(self.files, BatchedLocalFiles):
            io_worker.prestart(len(entries))
        markers = self._markers(entries, look)
        present = {entry.name.casefold(): entry for entry in entries} if markers else {}
        are_markers = {marker.casefold() for marker in markers.values()}
        keep = settings.after == "keep"
        for entry in entries:
            name = entry.name
            path = join(folder, name)
            if entry.is_folder:
                if not folder and is_left_over(name, look.owner):
                    left_over.append(name)
                elif settings.recursive and not self.is_closed(path):
                    with suppress(FileNotFoundError, PermissionError):
                        yield from self._candidates(path, look, unwanted, left_over)
                continue
            # What was kept has been delivered, even if `after` has been edited since.
            if memos and memos.get(printable(path), "").startswith(memo_prefix(entry)):
                reason = "it was already taken, and hasn't changed since"
            elif ignored(name):
                reason = "it is a hidden, temporary or ignored file"
            elif are_markers and name.casefold() in are_markers:
                reason = "it is a marker file"
            elif not (candidate := self._candidate(path, entry, look)):
                is_slow = look.pattern.was_too_slow(_normalized(name))
                reason = (
                    "the pattern takes too long to compare with its name"
                    if is_slow
                    else "it doesn't match the pattern"
                )
            elif markers:
                marker = present.get(markers[name].casefold())
                # A kept file's marker stays too, so an old marker doesn't show that a newer file is complete.
                if marker and not (keep and printable(path) in memos and marker.modified < entry.modified):
                    yield candidate._replace(marker=join(folder, marker.name))
                else:
                    yield candidate._replace(awaits=printable(markers[name]))
                continue
            else:
                yield candidate
                continue
            if unwanted is not None:
                unwanted.append(
                    Found(printable(path), None, entry.size, entry.modified / 1e9, why=reason, wanted=False)
                )

    def _markers(self, entries: Sequence[FileEntry], look: Look) -> dict[str, str]:
        """The name of each matching file's marker."""
        markers = {}
        for entry in entries if self.settings.done_file else ():
            if not entry.is_folder and (match := look.pattern.fullmatch(_normalized(entry.name))):
                stem, extension = split_name(entry.name)
                fields = {**match.groupdict(), "name": entry.name, "stem": stem, "ext": extension}
                markers[entry.name] = render(self.settings.done_file, fields, without_separators)
        return markers

    def _candidate(self, path: str, entry: FileEntry, look: Look) -> Candidate | None:
        name = _normalized(entry.name)
        match = look.pattern.fullmatch(name)
        if not match:
            return None
        date = dates.decode(name, self.settings.date_format, entry.modified / 1e9)
        decoded = date is not None
        groups = match.groupdict()
        return Candidate(entry.modified / 1e9 if date is None else date, name, path, entry, decoded, groups)

    def _orphans(self, claims: Sequence[str], look: Look) -> Iterator[Candidate]:
        """The files that an engine claimed, but had not yet recorded when it crashed."""
        receipts = [FileReceipt.read(text) for text in look.held()] if claims else []
        held = {join(receipt.claim, path) for receipt in receipts for path in (receipt.path, receipt.marker)}
        for claim in claims:
            unrecorded = [(path, entry) for path, entry in walk(self.files, claim) if path not in held]
            for path, entry in unrecorded:
                if candidate := self._candidate(path[len(claim) + 1 :], entry, look):
                    yield candidate._replace(claim=claim)
            if not unrecorded:
                active_claims.add(claim)
                for folder in [*_folders(self.files, claim), claim]:
                    prune(self.files, claim, folder[len(claim) + 1 :])


def _folders(files: FileSystem, top: str) -> Iterator[str]:
    with suppress(FileNotFoundError):
        for folder in [join(top, entry.name) for entry in files.entries(top) if entry.is_folder]:
            yield from _folders(files, folder)
            yield folder


def _found(candidate: Candidate, wait: float = 0, reason: str = "") -> Found:
    size = candidate.entry.size
    return Found(printable(candidate.path), candidate, size, candidate.date, candidate.decoded, wait, reason)


def waits_while_held(candidate: Candidate) -> Found:
    return _found(candidate, _WRITER_WAIT, HELD)


def _normalized(name: str) -> str:
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def memo_prefix(entry: FileEntry) -> str:
    """The start of a kept file's memo, which changes whenever the file does."""
    return f"{entry.size} {entry.modified} {int((entry.changed or 0) * 1e6)} "
