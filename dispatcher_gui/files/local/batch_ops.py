"""Batches of system calls on the files below one folder. I/O workers run these, so import little here.

A function stops at, or skips, any file that is unusual. The caller then handles it singly, and reports the error.
"""

import marshal
import os
import signal
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BufferedIOBase
from queue import SimpleQueue

from dispatcher_gui.files.status import FileStatus
from dispatcher_gui.system import syscalls
from dispatcher_gui.system.portable_files import long_path


def rename(pairs: Sequence[tuple[str, str]], root: str) -> int:
    """Gives how many were renamed before the first that couldn't be."""
    for position, (old, new) in enumerate(pairs):
        try:
            syscalls.rename_new(root + old, root + new)
        except OSError:
            return position
    return len(pairs)


def inspect_many(paths: Sequence[str], root: str, largest: int, local: bool) -> list[FileStatus | None]:
    """Each file's status, with its bytes if it is no larger than `largest`. None if it can't be opened."""
    statuses: list[FileStatus | None] = []
    for path in paths:
        try:
            descriptor = os.open(long_path(root + path), os.O_RDONLY | syscalls.PLAIN)
            try:
                is_open_for_writing = local and syscalls.has_writer(descriptor)
                status = os.fstat(descriptor)
                size = status.st_size
                # Asking for one byte more shows that this one read reached the end.
                data = os.read(descriptor, size + 1) if size <= largest else b""
            finally:
                os.close(descriptor)
            statuses.append(
                (size, status.st_mtime_ns, is_open_for_writing, data if len(data) == size else None)
            )
        except OSError:
            statuses.append(None)
    return statuses


def write(files: Sequence[tuple[str, bytes]], root: str) -> int:
    """Gives how many new files were written before the first that couldn't be."""
    for position, (path, data) in enumerate(files):
        try:
            descriptor = os.open(long_path(root + path), syscalls.NEW, 0o666)
            try:
                if os.write(descriptor, data) < len(data):
                    return position
            finally:
                os.close(descriptor)
        except OSError:
            return position
    return len(files)


def compare(files: Sequence[tuple[str, int, int]], root: str, access: tuple[int, int, int]) -> list[bool]:
    """Whether each file has the given size and time, no other hard link, and this mode, owner and group."""
    alike = []
    for path, size, modified in files:
        try:
            found = os.lstat(long_path(root + path))
        except OSError:
            alike.append(False)
        else:
            is_unchanged = (found.st_size, found.st_mtime_ns, found.st_nlink) == (size, modified, 1)
            alike.append(is_unchanged and (found.st_mode, found.st_uid, found.st_gid) == access)
    return alike


def move_or_delete_many(files: Sequence[tuple[str, int, int, str | None]], root: str) -> list[bool]:
    """Renames each unchanged file, or deletes it if it has no new path. Says of each whether it is gone."""
    done = [False] * len(files)
    for position, (path, size, modified, new) in enumerate(files):
        with suppress(OSError):
            try:
                found = os.lstat(long_path(root + path))
            except FileNotFoundError:  # a target has moved it into place
                done[position] = True
                continue
            if (found.st_size, found.st_mtime_ns) == (size, modified):
                if new is None:
                    os.unlink(long_path(root + path))
                else:
                    syscalls.rename_new(root + path, root + new)
                done[position] = True
    return done


def send(pipe: BufferedIOBase, value: object) -> None:
    data = marshal.dumps(value)  # type: ignore[arg-type]
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def receive(pipe: BufferedIOBase) -> object:
    """Raises `EOFError` once the other side has gone."""
    return marshal.loads(pipe.read(int.from_bytes(pipe.read(8))))


def serve() -> None:
    """The main function of an I/O worker."""
    # A service manager signals all our processes at once, but the work under way must still be finished.
    for stop_signal in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop_signal, signal.SIG_IGN)
    operations: dict[str, Callable[..., object]] = {
        function.__name__: function
        for function in (rename, inspect_many, write, compare, move_or_delete_many)
    }
    requests: SimpleQueue[object] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(requests.put,), daemon=True).start()
    with suppress(OSError), open(1, "wb") as answers:
        send(answers, None)
        while isinstance(request := requests.get(), tuple):
            send(answers, operations[request[0]](*request[1:]))
    os._exit(0)


def _read_requests(on_request: Callable[[object], None]) -> None:
    """Exits when the engine does, even in mid-batch, so that no file changes under the next engine."""
    with suppress(OSError, EOFError), open(0, "rb") as requests:
        while True:
            on_request(receive(requests))
    os._exit(0)
