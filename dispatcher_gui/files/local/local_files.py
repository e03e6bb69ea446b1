"""A folder on this computer, or on a share that it has mounted."""

import os
import shutil
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from dispatcher_gui.files.filesystem import FileEntry, FileSystem, split
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.names import CLAIM_PREFIX
from dispatcher_gui.system import portable_files, syscalls
from dispatcher_gui.system.mounts import RootFolder
from dispatcher_gui.system.portable_files import long_path, open_file

_MAX_SYNCED_FOLDERS = 10_000


class LocalFiles(FileSystem):
    """The files below a folder on this computer, or on a share that it has mounted."""

    def __init__(self, root: RootFolder) -> None:
        self.root = root
        self.local = True
        self._synced_folders: set[str] = set()
        """Folders whose own names have been synced to the disk."""
        self._unsynced_parents: set[str] | None = None
        """Inside `deferred_folder_sync`, the folders that are to be synced at its end."""
        self.prefix = os.path.join(root.path, "")

    def locate(self, path: str) -> str:
        """The path to hand to the operating system. Every operation goes through it."""
        return self.prefix + path

    def ready(self) -> None:
        mount = self.root.check()
        self.local, self.windows_names = mount.local, mount.windows_names

    def show(self, path: str) -> str:
        return printable(self.prefix + path.replace("/", os.sep) if path else self.root.path)

    def entries(self, folder: str) -> Iterator[FileEntry]:
        with os.scandir(long_path(self.locate(folder))) as listing:
            for item in listing:
                try:
                    status = item.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                    yield self._entry(item.name, status)

    def entry(self, path: str) -> FileEntry | None:
        try:
            return self._entry(split(path)[1], os.lstat(long_path(self.locate(path))))
        except FileNotFoundError:
            return None

    def _entry(self, name: str, status: os.stat_result) -> FileEntry:
        return FileEntry(
            name,
            stat.S_ISDIR(status.st_mode),
            status.st_size,
            status.st_mtime_ns,
            # On Windows, ctime is when it was created.
            status.st_ctime if self.local and os.name == "posix" else None,
            syscalls.can_see_writers(status.st_uid, self.local),
        )

    def reader(self, path: str) -> BinaryIO:
        return open(open_file(self.locate(path), os.O_RDONLY | syscalls.PLAIN), "rb")

    def write(self, path: str, file: File) -> None:
        where = self.locate(path)
        try:
            descriptor = open_file(where, syscalls.NEW, 0o666)
        except FileExistsError:  # it might be a link to another file, so it is never written through
            portable_files.remove(where)
            descriptor = open_file(where, syscalls.NEW, 0o666)
        try:
            written = os.write(descriptor, file.data) if file.data else 0
            if written < file.size:
                with file.open() as source, open(descriptor, "wb", closefd=False) as stream:
                    source.seek(written)
                    shutil.copyfileobj(source, stream, CHUNK)
        finally:
            os.close(descriptor)

    def appender(self, path: str) -> BinaryIO:
        return open(
            open_file(self.locate(path), os.O_WRONLY | os.O_APPEND | os.O_CREAT | syscalls.PLAIN, 0o666), "ab"
        )

    def restore_bytes(self, path: str, offset: int, data: bytes) -> None:
        with open(open_file(self.locate(path), os.O_WRONLY | syscalls.PLAIN), "wb") as stream:
            stream.seek(offset)
            stream.write(data)

    def rename(self, old: str, new: str) -> None:
        syscalls.rename_new(self.locate(old), self.locate(new))

    def replace(self, old: str, new: str) -> None:
        portable_files.replace_keeping_mode(self.locate(old), self.locate(new))

    def remove(self, path: str) -> None:
        portable_files.remove(self.locate(path))

    def make_folders(self, path: str) -> None:
        """One level at a time, so that a root that has just vanished is never made again."""
        is_claim = path.startswith(
            CLAIM_PREFIX
        )  # a claim folder is synced later, with the files moved into it
        if not path or ((is_claim or path in self._synced_folders) and self._is_folder(path)):
            return
        parent = split(path)[0]
        self.make_folders(parent)
        try:
            os.mkdir(long_path(self.locate(path)))
        except OSError:
            if not self._is_folder(path):
                raise
        if not is_claim:  # even if it existed, since a killed run may have made it without syncing it
            if self._unsynced_parents is None:
                self._sync_parents({parent})
            else:
                self._unsynced_parents.add(parent)
            if len(self._synced_folders) > _MAX_SYNCED_FOLDERS:
                self._synced_folders.clear()
            self._synced_folders.add(path)

    def _is_folder(self, path: str) -> bool:
        return os.path.isdir(long_path(self.locate(path)))

    @contextmanager
    def deferred_folder_sync(self) -> Iterator[None]:
        self._unsynced_parents = set()
        try:
            yield
            self._sync_parents(self._unsynced_parents)
        except BaseException:
            self._synced_folders.clear()
            raise
        finally:
            self._unsynced_parents = None

    def _sync_parents(self, parents: set[str]) -> None:
        # We can't have made anything in a folder that we can't read.
        self.sync((), [parent for parent in parents if os.access(self.locate(parent), os.R_OK)])

    def remove_folder(self, path: str) -> None:
        os.rmdir(long_path(self.locate(path)))

    def sync(self, files: Collection[str], folders: Collection[str]) -> None:
        syscalls.sync_paths([*map(self.locate, files)], [*map(self.locate, folders)], self.local)

    def moved_at(self, path: str, entry: FileEntry) -> float:
        if sys.platform == "win32":
            return portable_files.change_time(self.locate(path))
        return super().moved_at(path, entry)

    def is_being_written(self, path: str) -> bool:
        return self.local and syscalls.is_open_for_writing(self.locate(path))
