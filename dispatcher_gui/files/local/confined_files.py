"""A folder that a task packet can't get out of, whatever is done to it meanwhile.

`resolve` turns what a packet wrote into a path without links. Every operation then reaches that path one
folder at a time, following no link, so one that is swapped in after the check is refused.
"""

import os
import stat
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

from dispatcher_gui.files.filesystem import join, split
from dispatcher_gui.files.local.letter_case import CaseInsensitiveFinder
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.system import portable_files
from dispatcher_gui.system.mounts import RootFolder, is_within
from dispatcher_gui.system.portable_files import real_path

_HAS_DESCRIPTOR_PATHS = sys.platform == "linux" and os.path.isdir("/proc/self/fd")
_FOLDER = sum(getattr(os, flag, 0) for flag in ("O_PATH", "O_DIRECTORY", "O_NOFOLLOW"))
_MAX_OPEN_FOLDERS = 16


class ConfinedFiles(LocalFiles):
    """A local folder that no path or link can lead out of.

    It holds folders open, which keeps their share from being unmounted, so `close` it after each job.
    """

    def __init__(self, root: RootFolder, admit: Callable[[str, str], None], real: str | None = None) -> None:
        """`admit` gets each path and its real path before use, and raises `DispatcherError` to refuse it.

        Its answer must depend only on those two texts, since it is cached. The root may be a link, unless `real`
        says where the root has to be.
        """
        super().__init__(root)
        self._admit, self._required_root = lru_cache(_MAX_OPEN_FOLDERS)(admit), real
        self._real = real or real_path(root.path)
        self._name_finder = CaseInsensitiveFinder()
        self._open_folders: dict[str, int] = {}

    def ready(self) -> None:
        self.close()
        super().ready()
        self._real, self._name_finder = (
            self._required_root or real_path(self.root.path),
            CaseInsensitiveFinder(),
        )

    def close(self) -> None:
        while self._open_folders:
            os.close(self._open_folders.popitem()[1])

    def real(self, path: str) -> str:
        return _below(self._real, path.replace("/", os.sep)) if path else self._real

    def resolve(self, names: Sequence[str], fresh: bool = True) -> str:
        """The path as the disk spells it, with links that stay inside followed. It need not exist."""
        real = self._real
        for name in names:
            real = link = os.path.join(real, self._name_finder.find(real, name, fresh))
            # On Windows, junctions and short names also hide the real path.
            if sys.platform == "win32" or os.path.islink(link):
                real = real_path(link)
            if not is_within(real, self._real):
                message = f"{link} is a link that leads out of {self.root.path}."
                raise DispatcherError(
                    printable(f"{message} To use the file, add its folder under [shares] in settings.toml.")
                )
        path = real[len(self._real) :].lstrip(os.sep).replace(os.sep, "/")
        self._admit(path, real)
        return path

    def locate(self, path: str) -> str:
        if ".." in path.split("/"):
            raise DispatcherError(f'"{printable(path)}" is not inside {self.root.path}.')
        real = self.real(path)
        self._admit(path, real)
        folder, name = split(path)
        if _HAS_DESCRIPTOR_PATHS:
            return f"/proc/self/fd/{self._descriptor_of(folder)}/{name}"
        if os.path.normcase(real_path(real)) != os.path.normcase(real):
            raise _became_link_error(real)
        return real

    def _descriptor_of(self, folder: str) -> int:
        """An open descriptor of the folder. The most recently used ones stay open."""
        descriptor = self._open_folders.pop(folder, None)
        if descriptor is None:
            descriptor = _open_folder(self.real(folder))
            if len(self._open_folders) >= _MAX_OPEN_FOLDERS:
                os.close(self._open_folders.pop(next(iter(self._open_folders))))
        self._open_folders[folder] = descriptor
        return descriptor

    def make_folders(self, path: str) -> None:
        """From the top, because a path can't be located until its folder exists."""
        for folder in accumulate(path.split("/"), join):
            super().make_folders(folder)

    def replace(self, old: str, new: str) -> None:
        """Keeps the replaced file's permissions, but never reads or sets permissions through a link."""
        if sys.platform != "win32":
            with suppress(FileNotFoundError, PermissionError), self.reader(old) as stream:
                status = os.lstat(self.locate(new))
                if stat.S_ISREG(status.st_mode):
                    os.fchmod(stream.fileno(), status.st_mode & 0o777)
        portable_files.replace(self.locate(old), self.locate(new))

    def sync(self, files: Collection[str], folders: Collection[str]) -> None:
        """A folder at a time, since only so many are held open."""
        by_folder = defaultdict[str, list[str]](list, {folder: [] for folder in folders})
        for path in files:
            by_folder[split(path)[0]].append(path)
        for folder, paths in by_folder.items():
            super().sync(paths, [folder] if folder in folders else [])


def _below(folder: str, path: str) -> str:
    return folder + path if folder.endswith(os.sep) else folder + os.sep + path


def _open_folder(real: str) -> int:
    descriptor, reached = os.open("/", _FOLDER), ""
    for name in filter(None, real.split("/")):
        parent, reached = descriptor, f"{reached}/{name}"
        try:
            descriptor = os.open(name, _FOLDER, dir_fd=parent)
        except NotADirectoryError:
            if os.path.islink(reached):
                raise _became_link_error(reached) from None
            raise
        finally:
            os.close(parent)
    return descriptor


def _became_link_error(path: str) -> DispatcherError:
    return DispatcherError(
        f"{printable(path)} was replaced by a link after it was checked, so it is not used. Remove the "
        "link, and resubmit."
    )
