"""Takes the files of a tree: claims them, reads them and puts them away."""

import errno
import hashlib
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from msgspec.structs import replace

from dispatcher_gui.connections.filesystem import FileSystem, join, split
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, explain, printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.sources.contract import Ending, Found, Look, Source, Taken
from dispatcher_gui.sources.scanning.completeness import Completeness
from dispatcher_gui.sources.scanning.listing import Candidate, Listing, seen
from dispatcher_gui.sources.scanning.originals import (
    Originals,
    Receipt,
    Shelf,
    accounted_for,
    new_claim,
    prune,
)
from dispatcher_gui.sources.scanning.settings import ScanSettings

S = TypeVar("S", bound=ScanSettings)


class ScanningSource(Source[S]):
    """A subclass says which files it looks at."""

    kind: ClassVar[Kind] = Kind.DATA
    blind_quiet: ClassVar[float] = 30
    """The quiet time where open files can't be seen."""

    @abstractmethod
    def open_files(self) -> FileSystem: ...

    @abstractmethod
    def shelf(self, written: str) -> Shelf:
        """Where `archive_to` or `failed_to` leads."""

    @cached_property
    def files(self) -> FileSystem:
        return self.open_files()

    @cached_property
    def completeness(self) -> Completeness:
        return Completeness(self.settings.quiet, self.blind_quiet)

    @cached_property
    def shelves(self) -> tuple[Shelf, Shelf]:
        chosen = (self.settings.archive_to, "processed"), (self.settings.failed_to, "failed")
        processed, failed = (self.shelf(to) if to else Shelf(self.files, usual) for to, usual in chosen)
        return processed, failed

    @cached_property
    def originals(self) -> Originals:
        processed, failed = self.shelves
        return Originals(
            self.files, processed if self.settings.after == "archive" else None, failed, self.context.spool
        )

    @cached_property
    def listing(self) -> Listing:
        own = {shelf.folder for shelf in self.shelves if shelf.files is self.files}
        return Listing(self.files, self.settings, self.completeness, own)

    @property
    def quiet(self) -> float:
        return self.completeness.quiet_for(False)

    def problems(self) -> list[str]:
        if any(shelf.files is self.files and not shelf.folder for shelf in self.shelves):
            return [
                "archive_to and failed_to can't be the watched folder itself: its files would be taken again"
            ]
        return []

    def scan(self, look: Look) -> Iterable[Found]:
        return self.listing.scan(look, None)

    def survey(self, look: Look) -> Iterable[Found]:
        unwanted: list[Found] = []
        return [*self.listing.scan(look, unwanted), *sorted(unwanted, key=lambda found: found.name)]

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        candidates: list[Candidate] = [found.handle for found in batch]
        if self.settings.after == "keep":
            return self._take_copies(candidates, look)
        files, claim = self.files, new_claim(look.owner)
        self._unaccepted.append(claim)
        claimed = self._claim_all(candidates, claim)
        with files.turn():
            items = [self._read(candidate, files, claim) for candidate in claimed]
        files.sync((), {split(join(claim, candidate.path))[0] for candidate in claimed} | {""})
        return Taken(items)

    @cached_property
    def _unaccepted(self) -> list[str]:
        return []

    def accepted(self, items: Sequence[Item]) -> None:
        self._unaccepted.clear()

    def _claim_all(self, candidates: Sequence[Candidate], claim: str) -> list[Candidate]:
        files, claimed = self.files, []
        folders = {split(candidate.path)[0] for candidate in candidates}
        try:
            for folder in folders:
                files.make_folders(join(claim, folder).rstrip("/"))
            moves = [(join(candidate.claim, candidate.path), join(claim, candidate.path)) for candidate in candidates]
            moved = files.rename_many(moves)
            with files.turn():
                for position, (candidate, (old, new)) in enumerate(zip(candidates, moves, strict=True)):
                    if (position < moved or self._rename(old, new)) and (ours := self._check(candidate, claim)):
                        claimed.append(ours)
        except OSError as error:
            if not claimed or not isinstance(error, PermissionError):  # what is claimed is then taken up later
                raise UnreachableError(
                    f"Files in {files.show('')} can't be taken ({explain(error)}). Dispatcher needs to be able "
                    'to write there, unless the source has after = "keep".'
                ) from error
        finally:
            for folder in folders if len(claimed) < len(candidates) else ():
                prune(files, claim, folder)
            for old, folder in {(c.claim, split(c.path)[0]) for c in candidates if c.claim}:
                prune(files, old, folder)
        return claimed

    def _rename(self, old: str, new: str) -> bool:
        try:
            self.files.rename(old, new)
        except (FileNotFoundError, FileExistsError):  # someone else was first, or its namesake was
            return False
        except PermissionError as error:
            if getattr(error, "winerror", None) == 32:  # Windows: still open
                return False
            raise
        return True

    def _check(self, candidate: Candidate, claim: str) -> Candidate | None:
        files, new = self.files, join(claim, candidate.path)
        entry = files.entry(new)
        if entry and entry.stamp != candidate.entry.stamp:
            # It isn't the file that was judged complete. If its name is still free, it waits its turn there.
            with suppress(FileExistsError):
                files.rename(new, join(candidate.claim, candidate.path))
                return None
            candidate = candidate._replace(entry=entry)
        self.completeness.taken(candidate.path)
        if candidate.marker:
            with suppress(FileNotFoundError):
                files.rename(candidate.marker, join(claim, candidate.marker))
        return candidate

    def _take_copies(self, candidates: Sequence[Candidate], look: Look) -> Taken:
        items, memos = [], {}
        for candidate in candidates:
            item = self._read(candidate._replace(marker=""), self.files, "")
            after = self.files.entry(candidate.path)
            if after is None or seen(after) != seen(candidate.entry):
                continue
            self.completeness.taken(candidate.path)
            key, digest = printable(candidate.path), _digest(item.files[0]) if item.files else ""
            if not digest or not look.memos.get(key, "").endswith(digest):
                items.append(item)
            memos[key] = seen(after) + digest
        return Taken(items, memos)

    def _read(self, candidate: Candidate, files: FileSystem, claim: str, path: str = "") -> Item:
        name, settings, path = (
            printable(candidate.entry.name),
            self.settings,
            path or join(claim, candidate.path),
        )
        fields, entry = candidate.groups, candidate.entry
        read: tuple[File, ...] = ()
        problem = None
        try:
            file = files.fetch(path, name, self.context.spool)
            twin = files.twin(path, entry) if claim and settings.after == "delete" else ""
            read = (replace(file, data_type=settings.data_type, encoding=settings.encoding, twin=twin),)
        except UnreachableError:
            raise
        except (OSError, DispatcherError) as error:
            if getattr(error, "errno", None) in (
                errno.ENOSPC,
                errno.EDQUOT,
            ):  # the spool's fault, not the file's
                raise
            problem = f"{files.show(candidate.path)} can't be read: {getattr(error, 'strerror', error)}"
        receipt = Receipt(claim, candidate.path, candidate.marker, entry.size, entry.modified).write()
        return Item(
            name, read, self.kind, candidate.date, self.fields(candidate.path, fields), (receipt,), problem
        )

    def fields(self, path: str, groups: dict[str, Any]) -> dict[str, Any]:
        if groups:
            groups = {name: printable(value or "") for name, value in groups.items()}
        return {"folder": printable(split(path)[0]), **groups} if self.settings.recursive else groups

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        if self.settings.after == "keep" and not any(Receipt.read(e.receipt).claim for e in endings):
            return [ending.receipt for ending in endings]
        return self.originals.settle(endings)

    def reread(self, receipt: str, always: bool) -> Item | None:
        known, kept = Receipt.read(receipt), self.settings.after == "keep"
        if kept and not always:  # the name may by now hold someone else's data
            return None
        files, path = (self.files, known.path) if kept and not known.claim else self.originals.locate(known)
        files.ready()
        entry = files.entry(path)
        if entry is None or (known.describes(entry) and not always):
            return None
        candidate = Candidate(0, entry.name, known.path, entry, False, {}, known.marker)
        return self._read(candidate, files, known.claim, path)

    def tidy(self) -> None:
        if self.settings.archive_days:
            self.originals.clear_archive(self.settings.archive_days)

    def test(self) -> str:
        self.files.ready()
        try:
            count = sum(not entry.is_folder for entry in self.files.entries(""))
        except OSError as error:
            raise DispatcherError(f"{self.files.show('')} can't be read: {error.strerror}.") from error
        return f"{self.files.show('')} can be read, and holds {count:,} file{'' if count == 1 else 's'}."

    def close(self) -> None:
        accounted_for.difference_update(self._unaccepted)
        self._unaccepted.clear()
        self.files.close()


def _digest(file: File) -> str:
    with file.open() as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[arg-type]
