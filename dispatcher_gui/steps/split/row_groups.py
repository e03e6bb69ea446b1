"""A table's rows by their keys, on the disk once they are too many for the memory."""

import os
import pickle
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

from dispatcher_gui.formats.documents import Row, batched


class RowGroups:
    """The rows of each key, in the order in which they were added. Add them all before reading any."""

    def __init__(self, most_held_cells: int = 2_000_000) -> None:
        """Two million cells take about 150 MB."""
        self._most_held_cells = most_held_cells
        self.sizes = Counter[str]()
        """The number of rows of each key. The keys are in the order of their first rows."""
        self._held: dict[str, list[Row]] = defaultdict(list)
        self._held_cells = 0
        self._file: IO[bytes] | None = None
        self._offsets: dict[str, array[int]] = defaultdict(lambda: array("Q"))

    def add(self, keys: list[str], rows: list[Row]) -> None:
        self.sizes.update(keys)
        for key, row in zip(keys, rows, strict=True):
            self._held[key].append(row)
        self._held_cells += sum(map(len, rows))
        if self._held_cells > self._most_held_cells:
            self._move_to_disk()

    def _move_to_disk(self) -> None:
        self._file = self._file or TemporaryFile()  # noqa: SIM115
        offset = self._file.seek(0, os.SEEK_END)
        for key, rows in self._held.items():
            self._offsets[key].append(offset)
            offset += self._file.write(pickle.dumps(rows))
        self._held.clear()
        self._held_cells = 0

    def rows(self, key: str) -> Iterator[Row]:
        for offset in self._offsets.get(key, ()):
            assert self._file
            self._file.seek(offset)
            yield from pickle.load(self._file)
        yield from self._held.get(key, ())

    def batches(self, key: str) -> Iterator[list[Row]]:
        return batched(self.rows(key))

    def close(self) -> None:
        if self._file:
            self._file.close()
