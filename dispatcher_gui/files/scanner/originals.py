"""Archives, deletes or sets aside a source's original files when their packets end."""

import errno
import hashlib
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import compress, count
from urllib.parse import quote, unquote

import msgspec
from msgspec import Struct

from dispatcher_gui.files.filesystem import FileEntry, FileSystem, join, rename_to_free_name, split
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.files.scanner.claims import prune
from dispatcher_gui.files.scanner.places import canonical_folder, path_below
from dispatcher_gui.model.clock import Clock
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.names import CLAIM_PREFIX, fit_name, number_suffix
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.sources.contract import Ending
from dispatcher_gui.system.syscalls import rename_new

_NUMBER = re.compile(r" \(\d+\)(?=(\.[^.]*)?$)")
FoldersToSync = dict[FileSystem, set[str]]
"""The folders that are to be synced."""
_decode = msgspec.json.Decoder(tuple[str, str, str, int, int]).decode


class FileReceipt(Struct, frozen=True, gc=False):
    """Where a packet's original file is, and its size and time when it was taken."""

    claim: str
    """The hidden folder that holds it. Blank once it is in the failed folder, or if it is only kept."""
    path: str
    marker: str
    size: int
    modified: int

    def write(self) -> str:
        fields = self.claim, _quoted(self.path), _quoted(self.marker), self.size, self.modified
        return msgspec.json.encode(fields).decode()

    @classmethod
    def read(cls, text: str) -> "FileReceipt":
        claim, path, marker, size, modified = _decode(text)
        return cls(claim, _unquoted(path), _unquoted(marker), size, modified)

    def describes(self, entry: FileEntry | None) -> bool:
        return entry is not None and entry.stamp == (self.size, self.modified)


def _quoted(path: str) -> str:
    """JSON can't hold a name that isn't UTF-8."""
    return path if path.isascii() and "%" not in path else quote(path, errors="surrogateescape")


def _unquoted(path: str) -> str:
    return unquote(path, errors="surrogateescape") if "%" in path else path


@dataclass(frozen=True)
class ArchiveFolder:
    """Where originals are put: a folder of the watched tree, or of another."""

    files: FileSystem
    folder: str


@dataclass(frozen=True)
class KeptFiles:
    """The files that another profile has in a folder."""

    folder: str
    pattern: NamePattern
    days: float | None
    """How long that profile keeps them. None is for ever."""
    only_own_folder: bool = False
    """Whether files in its subfolders don't count."""

    def may_hold(self, folder: str, name: str) -> bool:
        below = path_below(folder, self.folder)
        if below is None or (below and self.only_own_folder):
            return False
        name = unicodedata.normalize("NFC", name)
        spellings = name, _NUMBER.sub("", name)
        return any(self.pattern.fullmatch(other) or self.pattern.was_too_slow(other) for other in spellings)


@dataclass(frozen=True)
class Originals:
    """The original files of one source, and the folders where they go when their packets end."""

    files: FileSystem
    processed: ArchiveFolder | None
    """None if they are deleted."""
    failed: ArchiveFolder
    skipped: ArchiveFolder
    spool: Spool

    def locate(self, receipt: FileReceipt) -> tuple[FileSystem, str]:
        if receipt.claim:
            return self.files, join(receipt.claim, receipt.path)
        return self.failed.files, join(self.failed.folder, receipt.path)

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        self.files.ready()
        to_sync: FoldersToSync = {self.files: {""}}
        receipts = [FileReceipt.read(ending.receipt) for ending in endings]
        # A claim folder is empty if a target has moved all its files into place.
        claims = {receipt.claim for receipt in receipts if receipt.claim and not self.processed}
        empty = {claim for claim in claims if not prune(self.files, claim)}
        done_in_batch = self._settle_in_batch(receipts, endings, empty, to_sync)
        kept = [
            None if receipt in done_in_batch else self._settle(receipt, ending.state, to_sync)
            for receipt, ending in zip(receipts, endings, strict=True)
        ]
        claimed = [receipt for receipt in receipts if receipt.claim and receipt.claim not in empty]
        for claim, folder in {(receipt.claim, split(receipt.path)[0]) for receipt in claimed}:
            to_sync.setdefault(self.files, set()).add(prune(self.files, claim, folder))
        for files, folders in to_sync.items():
            files.sync_remaining(folders)
        return [receipt.write() if receipt else None for receipt in kept]

    def _settle_in_batch(
        self,
        receipts: Sequence[FileReceipt],
        endings: Sequence[Ending],
        empty: set[str],
        to_sync: FoldersToSync,
    ) -> set[FileReceipt]:
        """Handles the usual case in one batch: delivered, unchanged, and deleted or archived in the same tree."""
        done = [
            receipt
            for receipt, ending in zip(receipts, endings, strict=True)
            if receipt.claim and ending.state is State.DONE
        ]
        gone, archive = {receipt for receipt in done if receipt.claim in empty}, self.processed
        plain = [receipt for receipt in done if receipt.claim not in empty and not receipt.marker]
        if not plain or (archive and archive.files is not self.files):
            return gone
        with self.files.deferred_folder_sync():
            places = [
                self._prepare_destination(archive, receipt.path, to_sync) if archive else None
                for receipt in plain
            ]
        moves = [
            (f"{receipt.claim}/{receipt.path}", receipt.size, receipt.modified, new)
            for receipt, new in zip(plain, places, strict=True)
        ]
        return gone.union(compress(plain, self.files.move_or_delete_many(moves)))

    def _prepare_destination(self, archive: ArchiveFolder, name: str, to_sync: FoldersToSync) -> str:
        wanted = join(archive.folder, name)
        folder = split(wanted)[0]
        if folder not in to_sync.setdefault(archive.files, set()):
            if archive.files is not self.files:
                archive.files.ready()
            archive.files.make_folders(folder)
            to_sync[archive.files].add(folder)
        return wanted

    def _settle(self, receipt: FileReceipt, state: State, to_sync: FoldersToSync) -> FileReceipt | None:
        failed = state in (State.ERROR, State.DISCARDED)
        if not receipt.claim:
            if failed:
                return receipt
            self.failed.files.ready()
        files, path = self.locate(receipt)
        entry = files.entry(path)
        archive = self.failed if failed else self.processed
        if state == State.SKIPPED:
            archive = self.skipped
        if receipt.marker and receipt.claim:
            with suppress(FileNotFoundError):
                self._move_or_delete(
                    files, join(receipt.claim, receipt.marker), receipt.marker, archive, to_sync
                )
        if entry is None:  # it was moved before a crash, or its copy still has a temporary name
            if archive and archive.files is not files:
                with suppress(FileNotFoundError):
                    place = self._move_or_delete(files, path, receipt.path, archive, to_sync)
                    return self._receipt_at(place) if failed else None
            return self._find_failed(receipt) if failed else None
        if not receipt.describes(entry):
            if receipt.claim:  # it changed after it was read, so it goes back to be taken again
                self._move_or_delete(files, path, receipt.path, ArchiveFolder(files, ""), to_sync)
            return None
        place = self._move_or_delete(files, path, receipt.path, archive, to_sync)
        return self._receipt_at(place) if failed else None

    def _receipt_at(self, place: str) -> FileReceipt | None:
        """The receipt of a file in the failed folder. A copy to another disk has a new time."""
        moved = self.failed.files.entry(join(self.failed.folder, place))
        return FileReceipt("", place, "", *moved.stamp) if moved else None

    def _move_or_delete(
        self,
        files: FileSystem,
        path: str,
        name: str,
        archive: ArchiveFolder | None,
        to_sync: FoldersToSync,
    ) -> str:
        """Moves or deletes one file, replacing nothing. Gives its path below the archive folder."""
        if archive is None:
            files.remove(path)
            return ""
        wanted = self._prepare_destination(archive, name, to_sync)
        if archive.files is files:
            place, _ = files.rename_numbered(path, wanted)
        else:
            place = self._move_across(files, path, archive.files, wanted)
        return place[len(archive.folder) :].lstrip("/")

    def _move_across(self, files: FileSystem, path: str, other: FileSystem, wanted: str) -> str:
        if isinstance(files, LocalFiles) and isinstance(other, LocalFiles):
            try:
                return rename_to_free_name(
                    lambda new: rename_new(files.locate(path), other.locate(new)), wanted
                )[0]
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
        folder = split(wanted)[0]
        # The copy gets its name only once the original has gone, so a repeat knows how far it got.
        tag = hashlib.sha256(files.show(path).encode()).hexdigest()[:24]
        temporary = join(folder, f"{CLAIM_PREFIX}{tag}.tmp")
        if files.entry(path):
            other.write(temporary, files.fetch(path, split(path)[1], Spool(self.spool.folder, 2**62)))
            other.sync((temporary,), (folder,))
            files.remove(path)
        with suppress(FileNotFoundError):
            files.sync((), (split(path)[0],))
        return other.rename_numbered(temporary, wanted)[0]

    def _find_failed(self, receipt: FileReceipt) -> FileReceipt | None:
        folder, name = split(receipt.path)
        for number in count(1):
            place = join(folder, fit_name(name, number_suffix(number) if number > 1 else ""))
            entry = self.failed.files.entry(join(self.failed.folder, place))
            if entry is None or receipt.describes(entry):
                break
        return FileReceipt("", place, "", *entry.stamp) if entry else None

    def clear_archive(
        self, clock: Clock, pattern: NamePattern, days: float, others: Sequence[KeptFiles]
    ) -> None:
        """Deletes our old originals. A file that may be another profile's stays as long as that one's do."""
        if not (archive := self.processed):
            return
        archive.files.ready()
        top, before = (
            canonical_folder(archive.files, archive.folder),
            cache(lambda days: clock.ago(days * 86400)),
        )
        for path, entry in walk(archive.files, archive.folder):
            since, name = entry.modified / 1e9, _NUMBER.sub("", entry.name)
            if since < before(days):  # moving a file keeps its modification time
                since = max(since, archive.files.moved_at(path, entry))
            if since < before(days) and pattern.fullmatch(name):
                folder = join(top, split(path)[0][len(archive.folder) :].strip("/"))
                claims = [other.days for other in others if other.may_hold(folder, entry.name)]
                if all(kept_for and since < before(kept_for) for kept_for in claims):
                    archive.files.remove(path)


def walk(files: FileSystem, folder: str) -> Iterator[tuple[str, FileEntry]]:
    with suppress(FileNotFoundError):
        for entry in [*files.entries(folder)]:
            if entry.is_folder:
                yield from walk(files, join(folder, entry.name))
            else:
                yield join(folder, entry.name), entry
