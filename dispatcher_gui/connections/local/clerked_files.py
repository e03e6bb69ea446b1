"""A local folder whose long runs of work are handed to a clerk."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from dispatcher_gui.connections.filesystem import Entry, Leaving, split
from dispatcher_gui.connections.local import clerk, errands, syscalls
from dispatcher_gui.connections.local.local_files import LocalFiles
from dispatcher_gui.connections.portions import portions
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import INLINE_LIMIT, File
from dispatcher_gui.model.names import CLAIMS

_LOAD = 1_000_000
"""Bytes in one trip. Both processes hold a whole load, twice over."""
_MOST_READ = 1024
"""Files in one trip. A `batch` may take any number, and the clerk holds a whole answer twice over."""


def _count_renamed(pairs: Sequence[tuple[str, str]], root: str) -> int:
    """Only the hidden side of a pair can tell: a producer may use a name again, and a consumer take a result."""
    for position, (old, new) in enumerate(pairs):
        if not os.path.lexists(root + new) if new.startswith(CLAIMS) else os.path.lexists(root + old):
            return position
    return len(pairs)


class ClerkedFiles(LocalFiles):
    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> int:
        return clerk.run(errands.rename, pairs, self.prefix, instead=_count_renamed)

    def glance(self, paths: Sequence[str]) -> list[errands.Glance | None]:
        loads = portions(paths, _MOST_READ)
        return [
            each
            for some in loads
            for each in clerk.run(errands.glance, some, self.prefix, INLINE_LIMIT, self.local)
        ]

    def write_many(self, files: Iterable[tuple[str, File]]) -> set[str]:
        small = [(path, file.data) for path, file in files if file.data is not None]
        fitting = len(small) * _LOAD // (sum([len(data) for _, data in small]) + 1)
        written = 0
        for some in portions(small, max(clerk.WORTH_A_TRIP, fitting)):
            written += (count := clerk.run(errands.write, some, self.prefix))
            if count < len(some):
                break
        return {path for path, _ in small[:written]}

    def put_away(self, files: Sequence[Leaving]) -> list[bool]:
        return clerk.run(errands.put_away, files, self.prefix)

    def twin(self, path: str, entry: Entry) -> str:
        where = self.prefix + path
        return f"{entry.modified} {where}" if self.local and printable(where) == where else ""

    def stand_ins(self, files: Iterable[tuple[str, File]]) -> dict[str, str]:
        journeys = defaultdict(list)
        for temporary, file in files:
            if file.twin:
                modified, _, original = file.twin.partition(" ")
                source, _, name = original.rpartition("/")
                journeys[source, split(temporary)[0]].append((temporary, (name, file.size, int(modified))))
        found: dict[str, str] = {}
        for (source, folder), twins in journeys.items():
            with suppress(OSError):
                found.update(self._movable(source, self.locate(folder), twins))
        return found

    def _movable(
        self, source: str, folder: str, twins: Sequence[tuple[str, tuple[str, int, int]]]
    ) -> Iterator[tuple[str, str]]:
        # The same people must be able to read it as could read a file that was made here.
        if syscalls.can_rename_between(source, folder) and (access := syscalls.access_of_new_file(folder)):
            way = os.path.relpath(os.path.realpath(source), os.path.realpath(self.root.path))
            alike = clerk.run(errands.compare, [twin for _, twin in twins], f"{source}/", access)
            for (temporary, twin), is_alike in zip(twins, alike, strict=True):
                if is_alike:
                    yield temporary, f"{way}/{twin[0]}"
