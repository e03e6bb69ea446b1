"""Files that look quiet, but whose writer has only paused."""

import os
import time
import zlib
from itertools import islice
from typing import BinaryIO, NamedTuple

import msgspec

from dispatcher_gui.files.filesystem import FileSystem
from dispatcher_gui.files.scanner.candidate import Candidate
from dispatcher_gui.files.scanner.completeness import CompletenessTracker
from dispatcher_gui.files.scanner.settings import ScanSettings
from dispatcher_gui.formats.end_marks import Unfinished, ends_in_mid_line, unfinished
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.sources.contract import Found, Look

WAIT_FOR_END = 600
WAIT_IN_DOUBT = 60
"""Seconds to wait for a file that may well be finished. It is then taken."""
CONTINUATION_WINDOW = 60
"""A file that comes within this many seconds of its namesake may be the rest of it."""
_MEMO = "/ended in mid-line"
"""No file's path begins with a slash."""
_MAX_IN_MEMORY, _MAX_IN_MEMO = 10_000, 50
_SAMPLE_SIZE = 512


def find_missing_end(file: File) -> Unfinished | None:
    if (data := file.data) is not None:
        return unfinished(
            file.name, file.data_type, file.size, lambda start, size: data[start : start + size]
        )
    with file.open() as stream:
        return _missing_end_in_stream(stream, file.name, file.data_type, file.size)


def _missing_end_in_stream(stream: BinaryIO, name: str, data_type: str, size: int) -> Unfinished | None:
    def read(start: int, length: int) -> bytes:
        stream.seek(min(start, size))
        return stream.read(length)

    return unfinished(name, data_type, size, read)


def unfinished_message(name: str, missing_end: Unfinished) -> str:
    return (
        f"{name} was never finished: {missing_end.reason}. Have it written again. If it is meant to be "
        "like this, send it to the profile by hand."
    )


class EndMarkCheck:
    """The check that delays files which lack the ending that their format requires.

    A small file is judged by the bytes that were read to take it, so a whole one costs no further system call.
    """

    def __init__(self, files: FileSystem, settings: ScanSettings, completeness: CompletenessTracker) -> None:
        self._files, self._settings, self._completeness = files, settings, completeness
        self._waiting: set[str] = set()
        self._whole: set[str] = set()

    def before_taking(self, candidates: list[Candidate]) -> tuple[list[Candidate], list[Found]]:
        """The files to take, and those that wait. Large and waiting files are checked before their claim."""
        ready, left = [], []
        self._whole.clear()
        for candidate in candidates:
            path, entry = candidate.path, candidate.entry
            if (entry.size > CHUNK or path in self._waiting) and not candidate.claim:
                self._waiting.discard(path)
                try:
                    with self._files.reader(path) as stream:
                        size = stream.seek(0, os.SEEK_END)  # SharePoint may list another
                        missing_end = _missing_end_in_stream(
                            stream, entry.name, self._settings.data_type, size
                        )
                except OSError:  # taking the file will report the error
                    pass
                else:
                    if missing_end is None:
                        self._whole.add(path)
                    elif waiting := self.waiting(candidate, missing_end):
                        left.append(waiting)
                        continue
            ready.append(candidate)
        return ready, left

    def missing_end(self, candidate: Candidate, file: File) -> Unfinished | None:
        return None if candidate.path in self._whole else find_missing_end(file)

    def waiting(self, candidate: Candidate, missing_end: Unfinished) -> Found | None:
        """None once it has waited long enough. After a marker there is nothing more to wait for."""
        path, entry = candidate.path, candidate.entry
        if self._settings.done_file or (
            not missing_end.certain and self._completeness.was_renamed(path, entry)
        ):
            return None
        left = (WAIT_FOR_END if missing_end.certain else WAIT_IN_DOUBT) - self._completeness.idle(path, entry)
        if left <= 0:
            return None
        self._waiting.add(path)
        return Found(
            printable(path), None, entry.size, candidate.date, candidate.decoded, left, missing_end.reason
        )


class _OpenEnd(NamedTuple):
    """A file that was taken though it ended in mid-line."""

    taken: float
    modified: int
    first_line: int
    """Its checksum."""
    is_one_value: bool
    """It was short, and had no line end at all."""


class ContinuationDetector:
    """The detector of a text file's remainder, which its writer puts in a new file once the first part is taken."""

    def __init__(self, completeness: CompletenessTracker) -> None:
        self._completeness = completeness
        self._ends: dict[str, _OpenEnd] | None = None
        self._changed = False

    def problem(self, candidate: Candidate, file: File, look: Look, is_cut_short: bool) -> str | None:
        """Call it once for each file that is taken."""
        if self._ends is None:
            self._ends = msgspec.json.decode(look.memos.get(_MEMO, "{}"), type=dict[str, _OpenEnd])
        path, entry, completeness = printable(candidate.path), candidate.entry, self._completeness
        head, tail = _head_and_tail(file)
        before, is_open = self._ends.pop(path, None), is_cut_short or ends_in_mid_line(head, tail)
        if not (before or is_open):
            return None
        self._changed |= before is not None
        if completeness.was_renamed(candidate.path, entry):
            return None
        now, first_line = time.time(), zlib.crc32(head.partition(b"\n")[0])
        is_one_value = file.size < _SAMPLE_SIZE and b"\n" not in head and not is_cut_short
        if is_open and completeness.idle(candidate.path, entry) < WAIT_FOR_END:
            self._ends[path], self._changed = _OpenEnd(now, entry.modified, first_line, is_one_value), True
            if len(self._ends) > 2 * _MAX_IN_MEMORY:
                self._ends = dict([*self._ends.items()][-_MAX_IN_MEMORY:])
        # A new export begins with the same header, and a counter or a status never ends its line.
        if not before or before.first_line == first_line or (before.is_one_value and is_one_value):
            return None
        quiet = completeness.quiet_for(entry.writers_seen)
        came_after = now - completeness.known_for(candidate.path) - before.taken
        if (
            came_after > CONTINUATION_WINDOW
            and not 0 <= (entry.modified - before.modified) / 1e9 <= quiet + CONTINUATION_WINDOW
        ):
            return None
        return (
            f"{file.name} appeared again just after a file of that name was taken, and that file ended in "
            "the middle of a line. This is probably the rest of it, so only a part was delivered. Set "
            "`quiet` to more than the longest pause of the program that writes the file, or use "
            "`done_file`. If this is a separate file, resubmit it."
        )

    def memos(self) -> dict[str, str | None]:
        """The most recent open ends, to be stored so that the next `run --once` knows them too."""
        if not self._changed or self._ends is None:
            return {}
        self._changed = False
        latest = [*islice(reversed(self._ends.items()), _MAX_IN_MEMO)]
        return {_MEMO: msgspec.json.encode(dict(reversed(latest))).decode() if latest else None}


def _head_and_tail(file: File) -> tuple[bytes, bytes]:
    if file.data is not None:
        return file.data[:_SAMPLE_SIZE], file.data[-_SAMPLE_SIZE:]
    with file.open() as stream:
        head = stream.read(_SAMPLE_SIZE)
        stream.seek(max(0, file.size - _SAMPLE_SIZE))
        return head, stream.read()
