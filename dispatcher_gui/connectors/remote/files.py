"""A folder on a server, over whichever protocol its address names."""

import errno
import io
import posixpath
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO, cast

from dispatcher_gui.connectors.remote.client import RemoteClient, is_connection_error, os_error
from dispatcher_gui.connectors.remote.settings import RemoteAddress, ServerSettings
from dispatcher_gui.connectors.remote.streams import RemoteAppender, RemoteReader
from dispatcher_gui.files.filesystem import FileEntry, FileSystem, MoveOrDelete
from dispatcher_gui.files.status import FileStatus
from dispatcher_gui.model.account_settings import NO_ACCOUNT
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, printable
from dispatcher_gui.model.files import CHUNK, INLINE_LIMIT, File, Spool
from dispatcher_gui.model.plugins import missing_extra
from dispatcher_gui.system.context import Context

_CLIENTS = {
    "sftp": "SftpClient",
    "ftp": "FtpClient",
    "smb": "SmbClient",
    "s3": "S3Client",
    "sharepoint": "SharePointClient",
}
"""Each protocol's module and class. A module is imported when it is used, since its library is optional."""


class RemoteFiles(FileSystem):
    """The files below a folder on a server. A path that starts with a slash is from the server's top folder."""

    def __init__(
        self, location: RemoteAddress, settings: ServerSettings, context: Context, create: bool
    ) -> None:
        self.location, self._settings, self._context, self._create = location, settings, context, create
        self.windows_names = location.scheme in ("smb", "https")
        self._client: RemoteClient | None = None
        self._root = location.folder
        # What batch requests have fetched. Each value is used once, and then removed.
        self._entries: dict[str, FileEntry | None] = {}
        self._contents: dict[str, bytes] = {}
        self._sizes: dict[str, int] = {}
        self._renamed: set[tuple[str, str]] = set()

    def show(self, path: str) -> str:
        location, settings = self.location, self._settings
        folder = location.folder if location.folder.startswith("/") else f"/~/{location.folder}"
        if location.scheme == "s3":
            top = f"{settings.endpoint or 's3:/'}/{location.host}"
        elif location.scheme == "smb":  # in one letter case, so that one folder has one address
            top, folder = f"smb://{location.server}/{location.share.lower()}", folder.lower()
        elif location.scheme == "https":
            top = f"https://{location.host}/{location.share.lstrip('/')}".rstrip("/")
        else:  # each user may see a tree of their own
            top = f"{location.scheme}://{settings.username or location.username or 'anonymous'}@{location.server}"
        return printable(top + posixpath.normpath(posixpath.join(folder, path)).rstrip("/"))

    def _server_path(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self._root, path))

    def _new_client(self) -> RemoteClient:
        protocol = {"ftps": "ftp", "https": "sharepoint"}.get(self.location.scheme, self.location.scheme)
        try:
            module = import_module(f"{__package__}.{protocol}")
        except ImportError:
            raise missing_extra(protocol, f"Reaching {self.show('')}") from None
        client_class: type[RemoteClient] = getattr(module, _CLIENTS[protocol])
        return client_class(self.location, self._settings, self._context)

    @contextmanager
    def _connected(self) -> Iterator[RemoteClient]:
        """Connects if need be. A connection that fails is dropped, and becomes an outage."""
        client, connected = self._client or self._new_client(), self._client is not None
        try:
            if not connected:
                client.connect()
                self._root = posixpath.join(client.start, self.location.folder)
                self._client, connected = client, True
            yield client
        except Exception as error:
            network = isinstance(error, OSError) and (is_connection_error(error) or not connected)
            lost = network or isinstance(error, (EOFError, *client.connection_errors))
            if lost or not connected or isinstance(error, UnreachableError):
                self._client = None
                client.close()
            if lost:
                raise UnreachableError(
                    f"The server of {self.show('')} {client.describe_lost_connection(error)}"
                ) from error
            raise

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def trust_host(self) -> str:
        if self.location.scheme != "sftp":
            return ""
        self.close()
        client: Any = self._new_client()
        try:
            return str(client.trust_host())
        except (OSError, EOFError, *client.connection_errors) as error:
            raise UnreachableError(
                f"The server of {self.show('')} {client.describe_lost_connection(error)}"
            ) from error
        finally:
            client.close()

    def advice(self) -> list[str]:
        if self.location.scheme == "https" and not self._context.settings.account.uses_graph:
            return [NO_ACCOUNT]
        try:
            self._new_client()
            self._context.secret(self._settings.password)
        except DispatcherError as error:
            return [str(error)]
        return self._settings.advice_at(self.location)

    @property
    def was_seen(self) -> bool:
        return f"root:{self.show('')}" in self._context.memory

    def exists(self) -> bool:
        if self._client:  # a kept connection may have gone stale
            with suppress(UnreachableError), self._connected() as client:
                return client.is_folder(self._server_path(""))
        with self._connected() as client:
            return client.is_folder(self._server_path(""))

    def ready(self) -> None:
        self._renamed.clear()
        shown = self.show("")
        try:
            if not self.exists():
                if self.was_seen:
                    raise UnreachableError(
                        f"The folder {shown} is gone. Dispatcher carries on by itself once it is back."
                    )
                if not self._create:
                    raise UnreachableError(
                        f"The folder {shown} doesn't exist. Make it, or correct the address."
                    )
                with self._connected() as client:
                    _make_folders(client, self._server_path(""), "/")
        except OSError as error:
            raise UnreachableError(
                f"The folder {shown} can't be opened or made: {error.strerror}."
            ) from error
        if not self.was_seen:
            self._context.memory[f"root:{shown}"] = "seen"

    def entries(self, folder: str) -> Iterator[FileEntry]:
        with self._connected() as client:
            listed = client.entries(self._server_path(folder))
        return (entry for entry in listed if entry.name not in ("", ".", "..") and "/" not in entry.name)

    def entry(self, path: str) -> FileEntry | None:
        if path in self._entries:
            return self._entries.pop(path)
        with self._connected() as client:
            return client.entry(self._server_path(path))

    def _entries_of(self, paths: Iterable[str]) -> dict[str, FileEntry | None]:
        with self._connected() as client:
            wanted = {self._server_path(path): path for path in paths}
            return {wanted[server_path]: entry for server_path, entry in client.entries_of([*wanted]).items()}

    def _read_small(self, sizes: dict[str, int]) -> dict[str, bytes]:
        self._sizes = sizes
        with self._connected() as client:
            small = {self._server_path(path): path for path, size in sizes.items() if size <= INLINE_LIMIT}
            read = client.download_many({server_path: sizes[path] for server_path, path in small.items()})
        return {
            small[server_path]: data
            for server_path, data in read.items()
            if len(data) == sizes[small[server_path]]
        }

    def inspect_many(self, paths: Sequence[str]) -> list[FileStatus | None]:
        known = self._entries_of(paths)
        entries = {path: known[path] if path in known else self.entry(path) for path in paths}
        contents = self._read_small({path: entry.size for path, entry in entries.items() if entry})
        return [
            (*entry.stamp, False, contents.get(path)) if (entry := entries[path]) else None for path in paths
        ]

    @contextmanager
    def reading_ahead(self, sizes: dict[str, int]) -> Iterator[None]:
        """Fetches these small files and their entries in batches, for the calls to `fetch` and `entry` in the block.

        Without it, 1,000 small files that stay on an SFTP server take 1.3 times the processor time.
        """
        try:
            self._contents = self._read_small(sizes)
            self._entries = self._entries_of([*self._contents])
            yield
        finally:
            self._entries, self._contents = {}, {}

    def fetch(self, path: str, name: str, spool: Spool) -> File:
        if path in self._contents:
            return spool.hold(name, self._contents.pop(path))
        with self._connected() as client:
            file = spool.create(name, lambda out: client.download(self._server_path(path), out.write))
            # On FTP a transfer that is cut off on the way ends just as a whole one does.
            if file.size < self._sizes.pop(path, 0):
                entry = client.entry(self._server_path(path))
                if entry and file.size < (size := client.content_size(self._server_path(path), entry)):
                    message = f"only {file.size:,} of its {size:,} bytes arrived. Resubmit it"
                    raise os_error(errno.EIO, message)
        return file

    def reader(self, path: str) -> BinaryIO:
        def read(offset: int, length: int) -> bytes:
            pieces: list[bytes] = []
            with self._connected() as client:
                client.download(self._server_path(path), pieces.append, offset, length)
            return b"".join(pieces)

        if (entry := self.entry(path)) is None:
            raise os_error(errno.ENOENT)
        with self._connected() as client:
            size = client.content_size(self._server_path(path), entry)
        return io.BufferedReader(RemoteReader(read, size), CHUNK // 16)

    def write(self, path: str, file: File) -> None:
        with file.open() as source, self._connected() as client:
            client.upload(self._server_path(path), source)

    def write_many(self, files: Iterable[tuple[str, File]]) -> set[str]:
        wanted = dict(files)
        small = [(self._server_path(path), file) for path, file in wanted.items() if not file.path]
        with self._connected() as client:
            written = client.upload_many(small)
        return {path for path in wanted if self._server_path(path) in written}

    def append(self, path: str, source: BinaryIO) -> None:
        # The source may be on this same connection, which can't carry both at once.
        with SpooledTemporaryFile(CHUNK, dir=self._context.spool.folder) as copy:
            shutil.copyfileobj(source, copy, CHUNK)
            copy.seek(0)
            with self._connected() as client:
                client.append(self._server_path(path), cast(BinaryIO, copy))

    def appender(self, path: str) -> AbstractContextManager[BinaryIO]:
        def truncate(size: int) -> None:
            with self._connected() as client:
                client.truncate(self._server_path(path), size)

        return nullcontext(cast(BinaryIO, RemoteAppender(lambda source: self.append(path, source), truncate)))

    def was_renamed_in_batch(self, old: str, new: str) -> bool:
        return (old, new) in self._renamed

    def rename(self, old: str, new: str) -> None:
        if (old, new) in self._renamed:
            return self._renamed.remove((old, new))
        with self._connected() as client:
            if not client.never_replaces and client.entry(self._server_path(new)):
                raise os_error(errno.EEXIST)
            return client.rename(self._server_path(old), self._server_path(new))

    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> int:
        distinct: dict[str, str] = {}
        for old, new in pairs:
            if distinct.setdefault(new.casefold(), old) != old:
                break
        if len(distinct) < 2:
            return 0
        with self._connected() as client:
            done = client.rename_many(
                [(self._server_path(old), self._server_path(new)) for old, new in pairs[: len(distinct)]]
            )
        count = next(
            (index for index, (old, _) in enumerate(pairs) if self._server_path(old) not in done), len(pairs)
        )
        # These had been sent when an earlier one failed. `rename` skips them when the caller asks again.
        self._renamed = {(old, new) for old, new in pairs[count:] if self._server_path(old) in done}
        return count

    def move_or_delete_many(self, files: Sequence[MoveOrDelete]) -> list[bool]:
        known = self._entries_of(path for path, *_ in files)
        moves: dict[str, str | None] = {}
        names: set[str] = set()
        for path, size, modified, new in files:
            entry, name = known.get(path), (new or path).casefold()
            if entry and entry.stamp == (size, modified) and name not in names:
                names.add(name)
                moves[self._server_path(path)] = self._server_path(new) if new else None
        with self._connected() as client:
            done = client.move_or_delete_many(moves)
        return [self._server_path(path) in done for path, *_ in files]

    def replace(self, old: str, new: str) -> None:
        with self._connected() as client:
            client.replace(self._server_path(old), self._server_path(new))

    def remove(self, path: str) -> None:
        with self._connected() as client:
            client.remove(self._server_path(path))

    def make_folders(self, path: str) -> None:
        if path:
            with self._connected() as client:
                _make_folders(client, self._server_path(path), self._server_path(""))

    def remove_folder(self, path: str) -> None:
        with self._connected() as client:
            client.remove_folder(self._server_path(path))

    def is_being_written(self, path: str) -> bool:
        with self._connected() as client:
            return client.is_being_written(self._server_path(path))


def _make_folders(client: RemoteClient, path: str, top: str) -> None:
    """Makes the folders below `top`, but never `top` itself, so that a root that has vanished stays missing."""
    if path in (top, "/") or client.is_folder(path):
        return
    _make_folders(client, posixpath.dirname(path), top)
    try:
        client.make_folder(path)
    except OSError as error:
        if is_connection_error(error) or not client.is_folder(path):
            raise
