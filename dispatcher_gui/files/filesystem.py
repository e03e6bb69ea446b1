"""The interface to a tree of files, on this computer or on a server."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import BinaryIO

from msgspec import Struct

from dispatcher_gui.files.status import FileStatus
from dispatcher_gui.model.files import CHUNK, File, Spool
from dispatcher_gui.model.names import fit_name, number_suffix

MoveOrDelete = tuple[str, int, int, str | None]
"""A file's path, size and modification time, and its new path, or None if it is to be deleted."""


class FileEntry(Struct, frozen=True, gc=False):
    """A file or folder, as a listing describes it."""

    name: str
    is_folder: bool
    size: int
    modified: int
    """Nanoseconds since 1970."""
    changed: float | None = None
    """The time of its last change of any kind. None unless that comes from this computer's own clock."""
    writers_seen: bool = False
    """Whether `is_being_written` can tell for this file."""

    @property
    def stamp(self) -> tuple[int, int]:
        return self.size, self.modified


class FileSystem(ABC):
    """A tree of files below one root. Paths are relative, with forward slashes, and "" is the root.

    Failures are `OSError`s with the fitting errno, or `UnreachableError` when the whole tree is out of reach.
    """

    windows_names = False
    """Whether names must be legal on Windows."""

    @abstractmethod
    def ready(self) -> None:
        """Called before each batch. Connects or checks the root, or raises `UnreachableError`."""

    @abstractmethod
    def show(self, path: str) -> str:
        """The path as a person would look for it."""

    @abstractmethod
    def entries(self, folder: str) -> Iterator[FileEntry]:
        """Its files and folders. Links and devices are left out."""

    @abstractmethod
    def entry(self, path: str) -> FileEntry | None: ...

    @abstractmethod
    def reader(self, path: str) -> AbstractContextManager[BinaryIO]: ...

    @abstractmethod
    def write(self, path: str, file: File) -> None:
        """Creates or overwrites a temporary file."""

    @abstractmethod
    def appender(self, path: str) -> AbstractContextManager[BinaryIO]:
        """Opens or creates a file, to write at its end."""

    @abstractmethod
    def rename(self, old: str, new: str) -> None:
        """Never replaces: raises `FileExistsError`."""

    @abstractmethod
    def replace(self, old: str, new: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def make_folders(self, path: str) -> None:
        """With its parents below the root. It may be there already."""

    @abstractmethod
    def remove_folder(self, path: str) -> None:
        """Raises `OSError` unless it is empty."""

    def sync(self, files: Collection[str], folders: Collection[str]) -> None:  # noqa: B027
        """Puts these files' bytes and these folders' names on the disk, where that can be asked for."""

    def sync_remaining(self, folders: Collection[str]) -> None:
        """Syncs these folders, skipping any that has been removed."""
        try:
            self.sync((), folders)
        except FileNotFoundError:
            for folder in folders:
                with suppress(FileNotFoundError):
                    self.sync((), (folder,))

    def restore_bytes(self, path: str, offset: int, data: bytes) -> None:  # noqa: B027
        """Restores bytes that a power cut on this computer lost. Files on a server need no such repair."""

    def moved_at(self, path: str, entry: FileEntry) -> float:
        """When the file was last changed or moved, or 0 if that isn't recorded."""
        return entry.changed or 0

    def is_being_written(self, path: str) -> bool:
        return False

    def fetch(self, path: str, name: str, spool: Spool) -> File:
        with self.reader(path) as stream:
            return spool.copy(name, stream)

    def append(self, path: str, source: BinaryIO) -> None:
        with self.appender(path) as stream:
            shutil.copyfileobj(source, stream, CHUNK)

    def rename_numbered(self, old: str, new: str, first: int = 2) -> tuple[str, int]:
        return rename_to_free_name(lambda path: self.rename(old, path), new, first)

    def close(self) -> None:  # noqa: B027
        """Disconnects. `ready` connects again."""

    # The rest are optional fast paths. Whatever one leaves undone, the caller does with the methods above.
    # The figures are for whole runs. Those for SFTP are for 200 small files on a server 20 ms away.

    def deferred_folder_sync(self) -> AbstractContextManager[object]:
        """Syncs the folders made in this block together at its end. Put no files in them before that.

        Without it, delivering to 2,000 new folders takes twice as long.
        """
        return nullcontext()

    def movable_original(self, path: str, entry: FileEntry) -> str:
        """The `File.movable_original` of a file that is to be deleted. Blank if no target could move it."""
        return ""

    def find_movable_originals(self, files: Iterable[tuple[str, File]]) -> dict[str, str]:
        """Maps each temporary path to its file's original, where that can be renamed into place instead.

        Copying the originals and then deleting them takes 1.9 times as long.
        """
        return {}

    def move_or_delete_many(self, files: Sequence[MoveOrDelete]) -> list[bool]:
        """Says of each file whether it is gone. Changed files stay. Without it, SFTP takes 2.2 times as long."""
        return [False] * len(files)

    def write_many(self, files: Iterable[tuple[str, File]]) -> Collection[str]:
        """Writes small temporary files, and gives their paths. Without it, SFTP takes 4.1 times as long."""
        return ()

    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> int:
        """Renames in order until one fails, and gives the count. Without it, SFTP takes 1.5 times as long."""
        return 0

    def was_renamed_in_batch(self, old: str, new: str) -> bool:
        """Whether the last `rename_many` had already sent this rename when an earlier one failed."""
        return False

    def inspect_many(self, paths: Sequence[str]) -> list[FileStatus | None]:
        """Each file's status, with the content of small ones. Without it, SFTP takes 4.4 times as long."""
        return [(*entry.stamp, False, None) if entry else None for entry in map(self.entry, paths)]


def rename_to_free_name(rename: Callable[[str], None], wanted: str, first: int = 2) -> tuple[str, int]:
    """Renames to `wanted`, or if that is taken to `wanted (2)` and so on. Gives the path and its number."""
    path, number = wanted, first - 1
    while True:
        try:
            rename(path)
            return path, number
        except FileExistsError:
            number += 1
            folder, name = split(wanted)
            path = join(folder, fit_name(name, number_suffix(number)))


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def split(path: str) -> tuple[str, str]:
    folder, _, name = path.rpartition("/")
    return folder, name
