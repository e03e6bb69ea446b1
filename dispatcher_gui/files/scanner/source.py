"""The base class of the sources that take files from a folder: it claims, reads and archives them."""

import errno
from abc import abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any, ClassVar, TypeVar

from msgspec.structs import replace

from dispatcher_gui.files.filesystem import FileSystem, join, split
from dispatcher_gui.files.scanner.candidate import Candidate
from dispatcher_gui.files.scanner.candidates import CandidateFinder, memo_prefix, waits_while_held
from dispatcher_gui.files.scanner.claims import ClaimFolder, active_claims, forget_other_runs
from dispatcher_gui.files.scanner.completeness import CompletenessTracker
from dispatcher_gui.files.scanner.half_written import (
    ContinuationDetector,
    EndMarkCheck,
    find_missing_end,
    unfinished_message,
)
from dispatcher_gui.files.scanner.originals import ArchiveFolder, FileReceipt, KeptFiles, Originals
from dispatcher_gui.files.scanner.places import path_below
from dispatcher_gui.files.scanner.settings import ScanSettings
from dispatcher_gui.formats.end_marks import Unfinished
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, disk_fault, printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notification_causes import Notice
from dispatcher_gui.model.packets import Item, Kind
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.sources.contract import Ending, Found, Look, Source, Taken
from dispatcher_gui.system.portable_files import HELD

S = TypeVar("S", bound=ScanSettings)


class _HeldFileError(UnreachableError):
    """Another program has a file open, and lets nobody read it."""


class FileSource(Source[S]):
    """A source that reads a `FileSystem`, which a subclass opens."""

    scan_only_lists = True
    kind: ClassVar[Kind] = Kind.DATA
    blind_quiet: ClassVar[float] = 30
    """The quiet time where open files can't be seen."""
    kept_by_others: Sequence[KeptFiles] = ()
    """What `tidy` must spare. The engine sets it."""
    _pattern: NamePattern | None = None

    @abstractmethod
    def open_files(self) -> FileSystem: ...

    @abstractmethod
    def archive_folder(self, path_setting: str) -> ArchiveFolder:
        """Where `archive_to` or `failed_to` leads."""

    @cached_property
    def files(self) -> FileSystem:
        return self.open_files()

    @cached_property
    def completeness(self) -> CompletenessTracker:
        return CompletenessTracker(self.settings.quiet, self.blind_quiet)

    @cached_property
    def end_marks(self) -> EndMarkCheck:
        return EndMarkCheck(self.files, self.settings, self.completeness)

    @cached_property
    def continuations(self) -> ContinuationDetector:
        return ContinuationDetector(self.completeness)

    @cached_property
    def archive_folders(self) -> tuple[ArchiveFolder, ArchiveFolder]:
        chosen = (self.settings.archive_to, "processed"), (self.settings.failed_to, "failed")
        processed, failed = (
            self.archive_folder(to) if to else ArchiveFolder(self.files, usual) for to, usual in chosen
        )
        return processed, failed

    @cached_property
    def originals(self) -> Originals:
        processed, failed = self.archive_folders
        archive = None if self.settings.after == "delete" else processed
        return Originals(self.files, archive, failed, skipped=processed, spool=self.context.spool)

    def closed_folders(self) -> set[str]:
        """Further folders that a recursive scan must stay out of."""
        return set()

    @cached_property
    def finder(self) -> CandidateFinder:
        own = {
            archive_folder.folder
            for archive_folder in self.archive_folders
            if archive_folder.files is self.files
        }
        own |= self.closed_folders()
        return CandidateFinder(self.files, self.settings, self.completeness, own)

    def scans_folder(self, folder: str, root: str) -> bool:
        """Whether this source, whose folder is `root`, finds the files in `folder`. Both are canonical."""
        below = path_below(folder, root)
        return below == "" or bool(below and self.settings.recursive and not self.finder.is_closed(below))

    @property
    def quiet(self) -> float:
        return self.completeness.quiet_for(False)

    def problems(self) -> list[str]:
        if any(
            archive_folder.files is self.files and not archive_folder.folder
            for archive_folder in self.archive_folders
        ):
            return ["archive_to and failed_to can't be the watched folder: its files would be taken again"]
        return []

    def scan(self, look: Look) -> Iterable[Found]:
        self._pattern = look.pattern
        return self.finder.scan(look, None)

    def still_troubled(self, subjects: Collection[str], look: Look) -> Iterable[str]:
        """The files that couldn't be moved, and are still there."""
        gone = {path for path in subjects if self.files.entry(path) is None}
        self._reported.difference_update(gone)
        return {*subjects} - gone

    def survey(self, look: Look) -> Iterable[Found]:
        unwanted: list[Found] = []
        return [*self.finder.scan(look, unwanted), *sorted(unwanted, key=lambda found: found.name)]

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        candidates, waiting = self.end_marks.before_taking([found.handle for found in batch])
        if self.settings.after == "keep":
            return self._take_copies(candidates, look, waiting)
        if not candidates:
            return Taken(left=waiting)
        claim = ClaimFolder(self.files, look.owner)
        self._unaccepted.add(claim.name)
        items = []
        for candidate, data in claim.take(candidates):
            item = self._read(candidate, self.files, f"{claim.name}/{candidate.path}", claim.name, data)
            missing_end = self.end_marks.missing_end(candidate, item.files[0]) if item.files else None
            waits = self.end_marks.waiting(candidate, missing_end) if missing_end else None
            if waits and claim.give_back(candidate):
                waiting.append(waits)
                continue
            if item.files and not self.settings.done_file:
                # If it couldn't be given back, that is because its rest has already come under its name.
                problem = self.continuations.problem(candidate, item.files[0], look, waits is not None)
                item = replace(item, problem=problem) if problem else item
            self.completeness.taken(candidate.path, candidate.entry)
            items.append(self._with_end_problem(item, missing_end))
        if not items:
            self._unaccepted.discard(claim.name)
        for path in claim.put_back:
            self.completeness.put_back(path)
        waiting += map(waits_while_held, claim.held)
        stuck = [Found(self.files.show(path), wait=inf, why=reason) for path, reason in claim.refused.items()]
        notices = [
            Notice.about([path], f"{self.files.show(path)} {reason}")
            for path, reason in claim.refused.items()
            if path not in self._reported
        ]
        self._reported.update(claim.refused)
        return Taken(items, self.continuations.memos(), notices, [*stuck, *waiting])

    def _with_end_problem(self, item: Item, missing_end: Unfinished | None) -> Item:
        """A task packet that is cut short is left to its parser, which can name the line."""
        if missing_end and missing_end.certain and self.kind is not Kind.TASK:
            return replace(item, problem=unfinished_message(item.name, missing_end))
        return item

    @cached_property
    def _reported(self) -> set[str]:
        return set()

    @cached_property
    def _unaccepted(self) -> set[str]:
        return set()

    @property
    def takes_ahead(self) -> bool:
        return self.settings.after != "keep"

    def accepted(self, items: Sequence[Item]) -> None:
        if items:  # they all come from one claim
            self._unaccepted.discard(FileReceipt.read(items[0].receipts[0]).claim)

    def _take_copies(self, candidates: Sequence[Candidate], look: Look, waiting: list[Found]) -> Taken:
        items, memos = [], {}
        for candidate in candidates:
            try:
                item = self._read(
                    candidate._replace(marker=""), self.files, join(candidate.claim, candidate.path)
                )
            except _HeldFileError:
                waiting.append(waits_while_held(candidate))
                continue
            after = self.files.entry(candidate.path)
            if after is None or memo_prefix(after) != memo_prefix(candidate.entry):
                continue
            missing_end = self.end_marks.missing_end(candidate, item.files[0]) if item.files else None
            if missing_end and (waits := self.end_marks.waiting(candidate, missing_end)):
                waiting.append(waits)
                continue
            self.completeness.taken(candidate.path, candidate.entry)
            key, digest = printable(candidate.path), item.files[0].digest() if item.files else ""
            size, modified, _, known = look.memos.get(key, "   ").split(" ")
            if known:
                is_same = digest in known.split(",")
            else:  # it couldn't be read before, and its failed packet will read it when resubmitted
                is_same = (size, modified) == (str(after.size), str(after.modified))
            if not is_same:
                items.append(self._with_end_problem(item, missing_end))
            memos[key] = memo_prefix(after) + digest
        return Taken(items, memos, left=waiting)

    def _read(
        self, candidate: Candidate, files: FileSystem, path: str, claim: str = "", data: bytes | None = None
    ) -> Item:
        entry, settings, spool = candidate.entry, self.settings, self.context.spool
        name = printable(entry.name)
        read: tuple[File, ...] = ()
        problem = None
        try:
            spool.check_size(name, entry.size)
            size, spooled = entry.size, None
            if data is None:
                file = files.fetch(path, name, spool)
                size, data, spooled = file.size, file.data, file.path
            movable = files.movable_original(path, entry) if claim and settings.after == "delete" else ""
            data_type, encoding = settings.data_type, settings.encoding
            read = (File(name, size, data, spooled, data_type, encoding, movable_original=movable),)
        except UnreachableError:
            raise
        except (OSError, DispatcherError) as error:
            if disk_error := disk_fault(error):
                raise disk_error from None
            if getattr(error, "errno", None) == errno.EBUSY:
                raise _HeldFileError(f"{files.show(candidate.path)} can't be read yet: {HELD}.") from None
            reason = getattr(error, "strerror", None) or error
            problem = f"{files.show(candidate.path)} can't be read: {reason}"
        receipt = FileReceipt(claim, candidate.path, candidate.marker, entry.size, entry.modified).write()
        fields = self.fields(candidate.path, candidate.groups)
        return Item(name, read, self.kind, candidate.date, fields, (receipt,), problem)

    def fields(self, path: str, groups: dict[str, Any]) -> dict[str, Any]:
        if groups:
            groups = {name: printable(value or "") for name, value in groups.items()}
        return {"folder": printable(split(path)[0]), **groups} if self.settings.recursive else groups

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        if self.settings.after == "keep" and not any(
            FileReceipt.read(ending.receipt).claim for ending in endings
        ):
            return [ending.receipt for ending in endings]
        return self.originals.settle(endings)

    def reread(self, receipt: str, always: bool) -> Item | None:
        known, kept = FileReceipt.read(receipt), self.settings.after == "keep"
        if kept and not always:  # the name may by now hold someone else's data
            return None
        files, path = (self.files, known.path) if kept and not known.claim else self.originals.locate(known)
        files.ready()
        entry = files.entry(path)
        if entry is None or (known.describes(entry) and not always):
            return None
        candidate = Candidate(0, entry.name, known.path, entry, False, {}, known.marker)
        item = self._read(candidate, files, path, known.claim)
        return self._with_end_problem(item, find_missing_end(item.files[0]) if item.files else None)

    def inherit(self, earlier: Mapping[str, str], own: Mapping[str, str]) -> Mapping[str, str]:
        """A name that both addresses have had keeps both digests, since either content has been taken."""
        return {
            path: f"{memo},{own[path].rpartition(' ')[2]}" if path in own else memo
            for path, memo in earlier.items()
        }

    def owns(self, receipt: str, earlier: Mapping[str, str]) -> bool:
        known = FileReceipt.read(receipt)
        self.files.ready()
        if known.claim:  # no other folder has a claim of this name
            return self.files.entry(join(known.claim, known.path)) is not None
        is_kept = self.settings.after == "keep"
        files, path = (self.files, known.path) if is_kept else self.originals.locate(known)
        return known.describes(files.entry(path))

    def place_of(self, receipt: str) -> str | None:
        known = FileReceipt.read(receipt)
        return None if known.claim or self.settings.after == "keep" else known.path.casefold()

    def tidy(self) -> None:
        if self.settings.archive_days and self._pattern:
            days, clock = self.settings.archive_days, self.context.clock
            self.originals.clear_archive(clock, self._pattern, days, self.kept_by_others)

    def test(self) -> str:
        self.files.ready()
        try:
            count = sum(not entry.is_folder for entry in self.files.entries(""))
        except OSError as error:
            raise DispatcherError(f"{self.files.show('')} can't be read: {error.strerror}.") from error
        return f"{self.files.show('')} can be read, and holds {counted(count, 'file')}."

    def close(self) -> None:
        active_claims.difference_update([*self._unaccepted])  # the next scan recovers their files
        self._unaccepted.clear()
        forget_other_runs()
        self.files.close()
