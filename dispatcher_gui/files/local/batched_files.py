"""A local folder whose batches of file operations run in an I/O worker process."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress

from dispatcher_gui.files.filesystem import FileEntry, MoveOrDelete, split
from dispatcher_gui.files.local import batch_ops, io_worker
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.files.status import FileStatus
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import INLINE_LIMIT, File
from dispatcher_gui.model.names import CLAIM_PREFIX
from dispatcher_gui.system import syscalls
from dispatcher_gui.system.portable_files import long_path

_BYTES_PER_REQUEST = 1_000_000
"""Bytes in one request to a worker. Both processes hold two copies of them."""
_FILES_PER_READ = 1024
"""Files to read in one request, which limits the memory that the answer takes."""


def _count_renamed(pairs: Sequence[tuple[str, str]], root: str) -> int:
    """How far a worker got before it died.

    Only the hidden side of a pair can tell, since other programs may reuse or remove the visible name.
    """
    for position, (old, new) in enumerate(pairs):
        is_done = (
            os.path.lexists(long_path(root + new))
            if new.startswith(CLAIM_PREFIX)
            else not os.path.lexists(long_path(root + old))
        )
        if not is_done:
            return position
    return len(pairs)


class BatchedLocalFiles(LocalFiles):
    """A local folder with the batch operations of `FileSystem`."""

    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> int:
        return io_worker.run(batch_ops.rename, pairs, self.prefix, if_worker_dies=_count_renamed)

    def inspect_many(self, paths: Sequence[str]) -> list[FileStatus | None]:
        statuses = []
        for group in chunked(paths, _FILES_PER_READ):
            statuses += io_worker.run(batch_ops.inspect_many, group, self.prefix, INLINE_LIMIT, self.local)
        return statuses

    def write_many(self, files: Iterable[tuple[str, File]]) -> set[str]:
        small = [(path, file.data) for path, file in files if file.data is not None]
        files_per_request = len(small) * _BYTES_PER_REQUEST // (sum([len(data) for _, data in small]) + 1)
        written = 0
        for group in chunked(small, max(io_worker.MIN_BATCH, files_per_request)):
            count = io_worker.run(batch_ops.write, group, self.prefix)
            written += count
            if count < len(group):
                break
        return {path for path, _ in small[:written]}

    def move_or_delete_many(self, files: Sequence[MoveOrDelete]) -> list[bool]:
        return io_worker.run(batch_ops.move_or_delete_many, files, self.prefix)

    def movable_original(self, path: str, entry: FileEntry) -> str:
        where = self.prefix + path
        return f"{entry.modified} {where}" if self.local and printable(where) == where else ""

    def find_movable_originals(self, files: Iterable[tuple[str, File]]) -> dict[str, str]:
        by_folders = defaultdict[tuple[str, str], dict[str, tuple[str, int, int]]](dict)
        for temporary, file in files:
            if file.movable_original:
                modified, _, original = file.movable_original.partition(" ")
                source, name = split(original)
                by_folders[source, split(temporary)[0]][temporary] = name, file.size, int(modified)
        found: dict[str, str] = {}
        for (source, folder), originals in by_folders.items():
            with suppress(OSError):
                found.update(self._movable(source, self.locate(folder), originals))
        return found

    def _movable(
        self, source: str, folder: str, originals: dict[str, tuple[str, int, int]]
    ) -> Iterator[tuple[str, str]]:
        # The same people must be able to read a moved file as could read one that was made here.
        if syscalls.can_rename_between(source, folder) and (access := syscalls.access_of_new_file(folder)):
            relative = os.path.relpath(os.path.realpath(source), os.path.realpath(self.root.path))
            alike = io_worker.run(batch_ops.compare, [*originals.values()], f"{source}/", access)
            for temporary, (name, _, _) in compress(originals.items(), alike):
                yield temporary, f"{relative}/{name}"
