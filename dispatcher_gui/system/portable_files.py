"""File calls that behave on Windows as they do elsewhere. On other systems each is the plain call.

On Windows a path may be of any length, a read-only file can be deleted and replaced, and a file that another
program holds gives EBUSY. I/O workers use this module, so import little here.
"""

import ctypes
import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

T = TypeVar("T")
HELD = "another program has it open"

if sys.platform == "win32":
    _LONGEST_PLAIN_PATH = 247
    """A file's may have 259 characters, and a folder's 12 fewer."""
    _EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
    _PAUSES = 0.01, 0.03, 0.1, 0.3, 0.6
    """Seconds between tries. A virus scanner or the indexer holds a file that is new for a moment."""
    _GENERIC_READ, _SHARE_READ, _OPEN_EXISTING, _SHARING_VIOLATION = 0x80000000, 1, 3, 32
    _READ_ATTRIBUTES, _SHARE_ALL, _NO_HANDLE = 0x80, 7, ctypes.c_void_p(-1).value
    _SECONDS_FROM_1601_TO_1970 = 11_644_473_600
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = ctypes.c_void_p

    def long_path(path: str) -> str:
        """With the prefix that lifts the limit on its length, and keeps a final dot or space, if it needs that."""
        if (len(path) <= _LONGEST_PLAIN_PATH and not path.endswith((".", " "))) or path.startswith(_EXTENDED):
            return path
        path = os.path.normpath(os.path.join(os.getcwd(), path))  # Windows tidies nothing after the prefix
        return _EXTENDED_SHARE + path[2:] if path.startswith("\\\\") else _EXTENDED + path

    def real_path(path: str) -> str:
        real = os.path.realpath(long_path(path))
        return real.replace(_EXTENDED_SHARE, "\\\\", 1).removeprefix(_EXTENDED)

    def open_file(path: str, flags: int, mode: int = 0o666) -> int:
        with _unless_folder(path):
            return _unless_held(lambda: os.open(long_path(path), flags, mode), path)

    def rename_new(old: str, new: str) -> None:
        is_temporary = os.path.basename(old).startswith(".")
        _unless_held(lambda: os.rename(long_path(old), long_path(new)), old, patient=is_temporary)

    def remove(path: str) -> None:
        _unless_held(lambda: _despite_read_only(path, lambda: os.unlink(long_path(path))), path, patient=True)

    def replace(old: str, new: str) -> None:
        def attempt() -> None:
            _despite_read_only(new, lambda: os.replace(long_path(old), long_path(new)))

        with _unless_folder(new):
            _unless_held(attempt, new, old, patient=True)

    def flush(path: str) -> None:
        """Puts a file's bytes on the disk, which Windows does only for one that is open for writing."""

        def attempt() -> None:
            with open(long_path(path), "rb+") as stream:
                os.fsync(stream.fileno())

        _unless_held(attempt, path, patient=True)

    def is_held(path: str, by_writer: bool = False) -> bool:
        """Opening a file fails if someone else has it open in a way that we refuse to share."""
        sharing = _SHARE_READ if by_writer else 0
        handle = _kernel.CreateFileW(long_path(path), _GENERIC_READ, sharing, None, _OPEN_EXISTING, 0, None)
        if handle == _NO_HANDLE:
            return ctypes.get_last_error() == _SHARING_VIOLATION
        _kernel.CloseHandle(ctypes.c_void_p(handle))
        return False

    def change_time(path: str) -> float:
        """When the file was last changed or moved. `st_ctime` is when it was made."""
        handle = _kernel.CreateFileW(
            long_path(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, 0, None
        )
        if handle == _NO_HANDLE:
            raise ctypes.WinError(ctypes.get_last_error())
        basic_info = (ctypes.c_int64 * 5)()  # four times, of which this is the last, and the attributes
        try:
            if not _kernel.GetFileInformationByHandleEx(ctypes.c_void_p(handle), 0, basic_info, 40):
                raise ctypes.WinError(ctypes.get_last_error())
        finally:
            _kernel.CloseHandle(ctypes.c_void_p(handle))
        return float(basic_info[3] / 1e7 - _SECONDS_FROM_1601_TO_1970)

    def _unless_held(call: Callable[[], T], *paths: str, patient: bool = False) -> T:
        """Several calls say only "access denied" of a held file, so that is checked afterwards.

        The other program may have closed the file by then, so it takes two refusals to believe that access is denied.
        """
        pauses, was_denied = [*_PAUSES] if patient else [], False
        while True:
            try:
                return call()
            except PermissionError as error:
                if error.winerror != _SHARING_VIOLATION and not any(map(is_held, paths)):
                    if was_denied:
                        raise
                    was_denied = True
                    continue
                if not pauses:
                    raise OSError(errno.EBUSY, HELD, paths[0]) from error
            time.sleep(pauses.pop(0))

    @contextmanager
    def _unless_folder(path: str) -> Iterator[None]:
        """Windows says "access denied" where a folder is taken for a file."""
        try:
            yield
        except PermissionError as error:
            if os.path.isdir(long_path(path)):
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path) from error
            raise

    def _despite_read_only(path: str, remove_it: Callable[[], None]) -> None:
        try:
            remove_it()
        except PermissionError:
            path = long_path(path)
            if not os.path.isfile(path) or os.access(path, os.W_OK):
                raise
            os.chmod(path, stat.S_IWRITE)
            try:
                remove_it()
            except OSError:
                with suppress(OSError):
                    os.chmod(path, stat.S_IREAD)
                raise

else:
    long_path: Callable[[str], str] = os.fspath
    real_path: Callable[[str], str] = os.path.realpath
    open_file, remove, replace = os.open, os.unlink, os.replace


def replace_keeping_mode(old: str, new: str) -> None:
    """A private file must stay private, and a read-only one read-only."""
    with suppress(FileNotFoundError, PermissionError):  # it is new, or on a share that has no permissions
        if stat.S_ISREG(mode := os.stat(long_path(new)).st_mode):
            os.chmod(long_path(old), stat.S_IMODE(mode))
    replace(old, new)
