"""The base class of each protocol's client: one logged-in connection, with operations on the server's paths."""

import errno
import logging
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO, ClassVar, Self, TypeVar

from dispatcher_gui.connectors.overlapped_requests import overlapped
from dispatcher_gui.connectors.remote.settings import RemoteAddress, ServerSettings
from dispatcher_gui.files.filesystem import FileEntry, split
from dispatcher_gui.model.errors import LoginRefusedError
from dispatcher_gui.model.files import INLINE_LIMIT, File
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.logins import LoginGuard, guard_for
from dispatcher_gui.system.tls import why_unreachable

T = TypeVar("T")
Sink = Callable[[bytes], object]
REFUSED = errno.ECANCELED
"""For a refusal that the protocol gives no cause for."""
_MIN_PATHS_TO_LIST = 16


class RemoteClient(ABC):
    """One connection to a file server.

    A refused operation raises `OSError` with the fitting errno. After a connection error, the client is not used
    again.
    """

    connection_errors: ClassVar[tuple[type[Exception], ...]] = ()
    """The library's own exceptions for a connection that has failed."""
    never_replaces = False
    """Whether `rename` refuses a name that is taken. Otherwise the caller looks first."""
    start = "/"
    """The folder where a login starts."""
    at_once = 1
    """How many files of a batch may be under way, each on a thread of its own."""

    def __init__(self, location: RemoteAddress, settings: ServerSettings, context: Context) -> None:
        self.location, self.settings, self.context = location, settings, context
        self.username = settings.username or location.username
        self._claim_sizes: dict[str, int] = {}

    @abstractmethod
    def connect(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Disconnects at once, without waiting for the server. The client may be only half connected."""

    @abstractmethod
    def entries(self, folder: str) -> list[FileEntry]: ...

    @abstractmethod
    def entry(self, path: str) -> FileEntry | None: ...

    @abstractmethod
    def is_folder(self, path: str) -> bool:
        """True for a link to one as well."""

    @abstractmethod
    def download(self, path: str, sink: Sink, offset: int = 0, length: int | None = None) -> None: ...

    @abstractmethod
    def upload(self, path: str, source: BinaryIO) -> None: ...

    @abstractmethod
    def append(self, path: str, source: BinaryIO) -> None: ...

    @abstractmethod
    def rename(self, old: str, new: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def make_folder(self, path: str) -> None: ...

    @abstractmethod
    def remove_folder(self, path: str) -> None: ...

    def truncate(self, path: str, size: int) -> None:
        raise os_error(errno.ENOTSUP)

    def content_size(self, path: str, entry: FileEntry) -> int:
        """How many bytes a download of this file has."""
        return entry.size

    def is_being_written(self, path: str) -> bool:
        return False

    def replace(self, old: str, new: str) -> None:
        """Where a rename won't replace, the older file is renamed first, and deleted once the newer has its name."""
        displaced = f"{old}.old"
        try:
            return self.rename(old, new)
        except OSError as error:
            older = None if is_connection_error(error) or not self.entry(old) else self.entry(new)
            if not older or older.is_folder:
                raise
        self.rename(new, displaced)
        try:
            self.rename(old, new)
        except OSError:
            self.rename(displaced, new)
            raise
        return self.remove(displaced)

    # The rest work on batches. The caller does singly what they leave.

    def entries_of(self, paths: Sequence[str]) -> dict[str, FileEntry | None]:
        """The entries of these paths. Those of many claimed files come from a listing of their folder.

        Without that, archiving 300 small files on a share takes 1.2 times the processor time.
        """
        found: dict[str, FileEntry | None] = {}
        for folder, count in Counter(split(path)[0] for path in paths).items():
            # A listing costs more than single requests if it is mostly of other files.
            needed = max(_MIN_PATHS_TO_LIST, self._claim_sizes.get(folder, 0) // 3)
            if is_claimed(f"{folder}/") and count >= needed:
                with suppress(FileNotFoundError):
                    listed = {f"{folder}/{entry.name}": entry for entry in self.entries(folder)}
                    self._claim_sizes = dict([*self._claim_sizes.items()][-100:]) | {folder: len(listed)}
                    found |= listed
        unlisted = self._try_each([path for path in paths if path not in found], type(self).entry)
        return {path: found[path] for path in paths if path in found} | unlisted

    def download_many(self, sizes: dict[str, int]) -> dict[str, bytes]:
        """The content of small files. One that has outgrown its given size may be cut off or left out."""
        return self._try_each([*sizes], lambda client, path: client._read_small(path, sizes[path]))

    def _read_small(self, path: str, size: int) -> bytes:
        content = bytearray()

        def keep(piece: bytes) -> None:
            content.extend(piece)
            if len(content) > size + INLINE_LIMIT:
                raise os_error(errno.EFBIG)

        self.download(path, keep)
        return bytes(content)

    def upload_many(self, files: Sequence[tuple[str, File]]) -> set[str]:
        """Gives the paths that were written whole."""
        contents = dict(files)
        return set(
            self._try_each([*contents], lambda client, path: client.upload(path, contents[path].open()))
        )

    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> set[str]:
        """Gives the old paths that were renamed. Nothing is replaced, and new names appear in order.

        In a claim folder the order is unimportant and every name is free, so those renames can overlap.
        """
        names = dict(pairs)
        if not all(map(is_claimed, names.values())):
            return set()
        return set(self._try_each([*names], lambda client, old: client.rename(old, names[old])))

    def move_or_delete_many(self, moves: dict[str, str | None]) -> set[str]:
        """Renames each file, in any order, or deletes it if it has no new path. Gives the old paths that are gone."""

        def put(client: Self, old: str) -> None:
            if (new := moves[old]) is None:
                return client.remove(old)
            if not client.never_replaces and client.entry(new):
                raise os_error(errno.EEXIST)
            return client.rename(old, new)

        return set(self._try_each([*moves], put))

    def _try_each(self, paths: Sequence[str], work: Callable[[Self, str], T]) -> dict[str, T]:
        """Calls `work` with a free client for each path, and leaves out those that the server refuses."""
        results: dict[str, T] = {}

        def attempt(client: Self, path: str) -> None:
            try:
                results[path] = work(client, path)
            except OSError as error:
                if is_connection_error(error):
                    raise

        if paths:
            self._for_all(paths, attempt)
        return results

    def _for_all(self, paths: Sequence[str], work: Callable[[Self, str], None]) -> None:
        list(overlapped(lambda path: work(self, path), paths, min(self.at_once, len(paths))))

    def describe_lost_connection(self, error: Exception) -> str:
        """Ends a sentence that starts with the server's name."""
        detail = (
            str(error).partition("\n")[0].rstrip(".") if isinstance(error, self.connection_errors) else ""
        )
        otherwise = f"stopped answering properly ({detail}). Check that it is running." if detail else ""
        return why_unreachable(error, otherwise)

    def guard(self, *secrets: str) -> LoginGuard:
        """An account belongs to the server, whichever of its folders, shares or buckets is named."""
        location = self.location
        server = (
            f"s3 {self.settings.endpoint}" if location.scheme == "s3" else f"{location.host}:{location.port}"
        )
        return guard_for(self.context.home, server, self.username, *secrets)

    def refused_login(self, answer: str = "") -> LoginRefusedError:
        secret = "key file" if self.settings.key_file else "password"
        return LoginRefusedError(
            f'{self.settings.endpoint or self.location.server} refused the login of "{self.username}"'
            f"{f' ({answer})' if answer else ''}. Check the user name and the {secret}."
        )


def os_error(code: int, answer: str = "") -> OSError:
    return OSError(code, answer.rstrip(". ") or os.strerror(code))


def is_connection_error(error: OSError) -> bool:
    """Whether it is about the connection, and not about a file."""
    network = None, errno.EBADF, errno.ENOTCONN, errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH
    return (
        isinstance(error, ConnectionError | TimeoutError)
        or type(error).__module__ in ("ssl", "socket")
        or error.errno in network
    )


def is_claimed(path: str) -> bool:
    """Whether it is in one of the hidden folders that the scanner moves files to."""
    return "/.dispatcher-" in split(path)[0]


def silence(library: str) -> None:
    """Turns off a library's log, which has a traceback for each error that the library also raises."""
    logging.getLogger(library).setLevel(logging.CRITICAL + 1)
