"""Which disk or share a folder is on. An unmounted share looks like an empty folder, so that is remembered."""

import os
import sys
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dispatcher_gui.model.errors import UnreachableError, explain
from dispatcher_gui.system import mapped_drives
from dispatcher_gui.system.portable_files import long_path, real_path
from dispatcher_gui.system.syscalls import sync_paths

_NETWORK = ("nfs", "cifs", "smb", "afp", "webdav", "davfs", "ceph", "gluster")
_VIRTUAL = ("fuse", "9p", "virtiofs", "vbox")
_WINDOWS = ("cifs", "smb", "vfat", "exfat", "ntfs", "msdos", "fuseblk")


@dataclass(frozen=True)
class Mount:
    """A mounted disk or share."""

    point: str
    local: bool
    windows_names: bool


def mount_of(path: str) -> Mount:
    import psutil

    real = real_path(path)
    # Of two mounts on one point, the later hides the earlier.
    holders = [m for m in reversed(psutil.disk_partitions(all=True)) if is_within(real, m.mountpoint)]
    if not holders:  # a UNC path, or a chroot
        return Mount(os.path.splitdrive(real)[0] or os.sep, sys.platform != "win32", sys.platform == "win32")
    holder = max(holders, key=lambda mount: len(mount.mountpoint))
    kind = holder.fstype.lower()
    local = not kind.startswith(_NETWORK + _VIRTUAL) and "remote" not in holder.opts.split(",")
    return Mount(holder.mountpoint, local, sys.platform == "win32" or kind.startswith(_WINDOWS))


def is_within(path: str | os.PathLike[str], folder: str | os.PathLike[str]) -> bool:
    """Whether `path` is `folder` or below it, going by their text alone."""
    path, folder = os.path.normcase(path), os.path.normcase(folder).rstrip(os.sep)
    return path == folder or path.startswith(folder + os.sep)


def _sync_parents(path: str, mount: Mount) -> None:
    """A new folder must outlast a power cut before it is remembered, whichever run made it."""
    for parent in Path(path).resolve().parents:
        if is_within(parent, mount.point):
            with suppress(PermissionError):  # we can't have made anything in a folder that we can't read
                sync_paths((), [str(parent)], mount.local)


class RootFolder:
    """A source's or target's folder, which must stay on the disk or share where it was first seen."""

    def __init__(self, path: str, memory: MutableMapping[str, str], create: bool) -> None:
        self.path, self._memory, self._create = path, memory, create
        self._seen: tuple[int, Mount] | None = None

    def check(self) -> Mount:
        try:
            return self._check()
        except OSError as error:
            raise UnreachableError(f"The folder {self.path} can't be reached ({explain(error)}).") from error

    def _check(self) -> Mount:
        key = f"root:{self.path}"
        if not os.path.isdir(long_path(self.path)):
            if (advice := mapped_drives.advice_for(self.path)) and not os.path.isdir(self.path[:3]):
                raise UnreachableError(f"The folder {self.path} can't be reached. {advice}")
            if key in self._memory:
                raise UnreachableError(
                    f"The folder {self.path} is gone, or its share is not mounted. Dispatcher carries on "
                    "by itself once the folder is back."
                )
            if not self._create:
                raise UnreachableError(f"The folder {self.path} doesn't exist. Make it, or correct the path.")
            os.makedirs(long_path(self.path), exist_ok=True)
        device = os.stat(long_path(self.path)).st_dev
        if self._seen is None or self._seen[0] != device:
            mount, before = mount_of(self.path), self._memory.get(key)
            if before != mount.point:
                if before is not None and is_within(before, mount.point) and self._is_below(before):
                    raise UnreachableError(
                        f"The folder {self.path} was on a disk or share at {before}, which is not mounted "
                        "now. Dispatcher carries on by itself once it is mounted again."
                    )
                if before is None and self._create:
                    _sync_parents(self.path, mount)
                self._memory[key] = mount.point
            self._seen = device, mount
        return self._seen[1]

    def _is_below(self, point: str) -> bool:
        """False where the path is a link that has been pointed elsewhere on purpose."""
        return is_within(real_path(self.path), point)
