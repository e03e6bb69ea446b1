"""What the standard library lacks for safe files: a rename that never replaces, batch syncs, open writers."""

import ctypes
import errno
import os
import signal
import stat
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache

from dispatcher_gui.system import portable_files

PLAIN = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
"""No link is followed, and a pipe that took a file's place can't block the open."""
NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | PLAIN
_SYNC_TOGETHER = 8
"""Above this many files and folders, the whole disk is synced once.

With a sync for each, delivering 5,000 small files takes 1.3 times the processor time.
"""
_AT_FDCWD, _RENAME_NOREPLACE, _RENAME_EXCL = -100, 1, 4

if sys.platform == "win32":
    rename_new = portable_files.rename_new

    def is_open_for_writing(path: str) -> bool:
        return portable_files.is_held(path, by_writer=True)

    def has_writer(descriptor: int) -> bool:
        return False  # on Windows, a file with a writer could not have been claimed by a rename

    def can_see_writers(owner: int, local: bool) -> bool:
        return local

    def can_rename_between(source: str, target: str) -> bool:
        return False

    def access_of_new_file(folder: str) -> tuple[int, int, int] | None:
        return None

    def sync_paths(files: Collection[str], folders: Collection[str], local: bool) -> None:
        # NTFS journals names itself, and a folder can't be opened to be flushed.
        for path in files:
            portable_files.flush(path)

else:
    import fcntl

    _libc = ctypes.CDLL(None, use_errno=True)
    _NAMES = sys.getfilesystemencoding(), sys.getfilesystemencodeerrors()
    _USER = os.geteuid()

    def rename_new(old: str, new: str) -> None:
        if sys.platform == "darwin":
            failed = _libc.renamex_np(os.fsencode(old), os.fsencode(new), _RENAME_EXCL)
        elif hasattr(_libc, "renameat2"):
            old_name, new_name = old.encode(*_NAMES), new.encode(*_NAMES)
            failed = _libc.renameat2(_AT_FDCWD, old_name, _AT_FDCWD, new_name, _RENAME_NOREPLACE)
        else:
            return _rename_by_link(old, new)
        if failed:
            code = ctypes.get_errno()
            if code not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):
                raise OSError(code, os.strerror(code), old if code == errno.ENOENT else new)
            _rename_by_link(old, new)
        return None

    def _rename_by_link(old: str, new: str) -> None:
        """For NFS and the like. A crash in the middle leaves both names, so the file lands at least once."""
        try:
            os.link(old, new, follow_symlinks=False)
        except (FileExistsError, FileNotFoundError):
            raise
        except OSError:
            if os.path.lexists(new):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), new) from None
            os.rename(old, new)
        else:
            os.unlink(old)

    def is_open_for_writing(path: str) -> bool:
        descriptor = os.open(path, os.O_RDONLY | PLAIN)
        try:
            return has_writer(descriptor)
        finally:
            os.close(descriptor)

    def has_writer(descriptor: int) -> bool:
        if sys.platform == "linux":
            try:
                # A writer who comes during the lease sends a signal, and the usual one, SIGIO, is fatal.
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except OSError as error:
                return error.errno == errno.EAGAIN
        return False

    def can_see_writers(owner: int, local: bool) -> bool:
        """A lease needs a local disk, and either root or the file's owner."""
        return sys.platform == "linux" and local and _USER in (0, owner)

    def can_rename_between(source: str, target: str) -> bool:
        """Tries to rename a missing file, since Linux compares the mounts first, and one disk may have several."""
        try:
            os.rename(f"{source}/.no such file", f"{target}/.no such file")
        except OSError as error:
            same_disk = os.stat(source).st_dev == os.stat(target).st_dev
            return error.errno == errno.ENOENT and same_disk and os.access(target, os.W_OK)
        return False

    def access_of_new_file(folder: str) -> tuple[int, int, int] | None:
        """The mode, owner and group that a new file would get. None where a default access list decides that."""
        if sys.platform != "linux" or "system.posix_acl_default" in _attributes(folder):
            return None
        status = os.stat(folder)
        group = status.st_gid if status.st_mode & stat.S_ISGID else os.getegid()
        return stat.S_IFREG | 0o666 & ~_umask(), _USER, group

    def _attributes(path: str) -> list[str]:
        try:
            return os.listxattr(path)
        except OSError:
            return []

    @cache
    def _umask() -> int:
        # os.umask can only read the mask by setting it, which would affect other threads.
        with suppress(OSError, IndexError), open("/proc/self/status") as status:
            return int(status.read().split("Umask:")[1].split()[0], 8)
        return 0o777

    def sync_paths(files: Collection[str], folders: Collection[str], local: bool) -> None:
        if sys.platform == "linux" and local and folders and len(files) + len(folders) > _SYNC_TOGETHER:
            disks = {os.stat(folder).st_dev: folder for folder in folders}
            for folder in disks.values():
                _sync(folder, whole_disk=True)
        else:
            for path in (*files, *folders):
                _sync(path, whole_disk=False)

    def _sync(path: str, whole_disk: bool) -> None:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if whole_disk:
                if _libc.syncfs(descriptor):
                    raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
            elif sys.platform == "darwin":
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            else:
                os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some shares can't sync a folder
                raise
        finally:
            os.close(descriptor)
