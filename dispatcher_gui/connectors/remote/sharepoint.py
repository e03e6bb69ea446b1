"""SharePoint's document libraries and OneDrive, through Microsoft Graph."""

import errno
import io
import os
import posixpath
import shutil
import tempfile
import threading
from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, BinaryIO, Self, TypeVar
from urllib.parse import unquote, urlsplit

from dispatcher_gui.connectors.graph.limits import AT_ONCE
from dispatcher_gui.connectors.graph.session import (
    SERVER,
    UPLOAD_PIECE,
    GraphRefusal,
    GraphSession,
    Json,
    segment,
    timestamp,
)
from dispatcher_gui.connectors.remote.client import REFUSED, RemoteClient, Sink, is_claimed, os_error
from dispatcher_gui.connectors.remote.sharepoint_addresses import OWN_DRIVE
from dispatcher_gui.files.filesystem import FileEntry, split
from dispatcher_gui.model.errors import UnreachableError
from dispatcher_gui.model.files import CHUNK

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
_FIELDS = "$select=id,name,size,eTag,file,folder,fileSystemInfo"
_NEEDED_TO_MOVE = "id", "eTag", "fileSystemInfo"
_MOST_REMEMBERED = 5000
_ON_CONFLICT = "@microsoft.graph.conflictBehavior"
_ERRNOS = {
    400: errno.EINVAL,
    403: errno.EACCES,
    404: errno.ENOENT,
    409: errno.EAGAIN,
    412: errno.EAGAIN,
    423: errno.EBUSY,
    507: errno.ENOSPC,
}
_ERRNOS_OF_CODES = {"nameAlreadyExists": errno.EEXIST, "quotaLimitReached": errno.ENOSPC}
_MOVE_TRIES = 3
_MOST_REDIRECTS = 5
_PAGE_SIZE = 200


class SharePointClient(RemoteClient):
    """A connection to one document library, or to one folder that a sharing link names."""

    never_replaces = True
    at_once = AT_ONCE
    _session: GraphSession

    def connect(self) -> None:
        location, account = self.location, self.context.settings.account
        self._session = session = GraphSession(self.context, location.host, self.settings.timeout)
        self._top: list[str] = []
        """The names that lead from the top of the server to the library."""
        self._top_item = "root"
        self._seen: dict[str, Json] = {}
        """Files as they were listed or uploaded, which saves a request before each move. Their eTags show a change."""
        self._free: set[str] = set()
        """The paths of the current batch that a listing has shown to be free."""
        self._folder_of: Callable[[str], Json] = self._require
        if location.share == OWN_DRIVE:
            owner = "/me" if account.refresh_token else f"/users/{segment(account.address)}"
            self._drive = session.ask("GET", f"{owner}/drive?$select=id")["id"]
        elif location.share:
            code = urlsafe_b64encode(f"https://{location.host}{location.share}".encode()).decode().rstrip("=")
            shared = session.ask(
                "GET", f"/shares/u!{code}/driveItem", headers={"Prefer": "redeemSharingLink"}
            )
            self._drive, self._top_item = (
                shared["parentReference"]["driveId"],
                f"items/{segment(shared['id'])}",
            )
        else:
            self._drive, self._top = self._find_library(_names(location.folder))

    def _find_library(self, names: list[str]) -> tuple[str, list[str]]:
        """An address doesn't show where its site ends and its library begins, so each site on the way is asked."""
        host, libraries = self.location.host, []
        first = 2 if names[0].lower() in ("sites", "teams", "personal") else 0
        for length in range(first, len(names)):
            path = f":/{'/'.join(map(segment, names[:length]))}" if length else ""
            if not (site := self._session.find(f"/sites/{host}{path}?$select=id")):
                break
            for drive in self._session.listed(f"/sites/{site['id']}/drives?$select=id,webUrl"):
                top = _names(unquote(urlsplit(drive["webUrl"]).path))
                if _starts_with(names, top):
                    return drive["id"], top
                libraries.append(top[-1])
        known = (
            f"The site's libraries are: {', '.join(libraries[:30])}." if libraries else "It has no such site."
        )
        raise UnreachableError(
            f"{host} has no document library at /{'/'.join(names)}. {known} Copy the address from the browser again."
        )

    def close(self) -> None:
        if hasattr(self, "_session"):
            self._session.close()

    def _for_all(self, paths: Sequence[str], work: Callable[[Self, str], None]) -> None:
        """A batch looks each folder up once."""
        look_up, lock = cache(self._require), threading.Lock()

        def folder_of(path: str) -> Json:
            with lock:
                return look_up(path)

        self._folder_of = folder_of
        try:
            super()._for_all(paths, work)
        finally:
            self._folder_of = self._require

    def _remember(self, path: str, item: Json) -> None:
        if len(self._seen) >= _MOST_REMEMBERED:
            self._seen.clear()
        if "file" in item and all(key in item for key in _NEEDED_TO_MOVE):
            self._seen[path] = {key: item[key] for key in _NEEDED_TO_MOVE}

    def _url(self, path: str, action: str = "") -> str:
        names = _names(path)
        if not _starts_with(names, self._top):
            raise os_error(errno.EXDEV, "it is outside the document library")
        below = "/".join(map(segment, names[len(self._top) :]))
        item = f"{self._top_item}:/{below}{':' if action else ''}" if below else self._top_item
        return f"/drives/{self._drive}/{item}{action}"

    def _url_of(self, item: Json) -> str:
        return f"/drives/{self._drive}/items/{segment(item['id'])}"

    def _find(self, path: str) -> Json | None:
        self._seen.pop(path, None)
        with _as_os_errors():
            return self._session.find(f"{self._url(path)}?{_FIELDS}")

    def _require(self, path: str) -> Json:
        if not (item := self._find(path)):
            raise os_error(errno.ENOENT)
        return item

    def _children(self, folder: str) -> list[Json]:
        with _as_os_errors():
            return self._session.listed(f"{self._url(folder, '/children')}?{_FIELDS}")

    def entries(self, folder: str) -> list[FileEntry]:
        """A OneNote notebook is neither a file nor a folder."""
        items = [item for item in self._children(folder) if "file" in item or "folder" in item]
        for item in items:
            self._remember(posixpath.join(folder, item["name"]), item)
        return [*map(_entry, items)]

    def entry(self, path: str) -> FileEntry | None:
        return _entry(item) if (item := self._find(path)) else None

    def is_folder(self, path: str) -> bool:
        return "folder" in (self._find(path) or ())

    def download(self, path: str, sink: Sink, offset: int = 0, length: int | None = None) -> None:
        def read(reply: "httpx.Response") -> None:
            position = offset if reply.status_code == 206 else 0  # a range may be ignored
            for piece in reply.iter_bytes(CHUNK):
                end = None if length is None else max(offset + length - position, 0)
                sink(piece[max(offset - position, 0) : end])
                position += len(piece)

        self._get_content(
            path, read, {} if length is None else {"Range": f"bytes={offset}-{offset + length - 1}"}
        )

    def content_size(self, path: str, entry: FileEntry) -> int:
        """The size that Graph lists is at times not that of the content, so the download is asked."""

        def read(reply: "httpx.Response") -> int:
            received = sum(map(len, reply.iter_bytes()))
            total = reply.headers.get("Content-Range", "").rpartition("/")[2]
            return received if reply.status_code != 206 else int(total) if total.isdigit() else entry.size

        return self._get_content(path, read, {"Range": "bytes=0-0"} if entry.size else {})

    def _get_content(self, path: str, read: Callable[["httpx.Response"], T], headers: dict[str, str]) -> T:
        """Follows Graph to the address that the content is at. Only that address takes `headers`."""

        def read_or_follow(reply: "httpx.Response") -> tuple[T] | str:
            if reply.is_success:
                return (read(reply),)
            reply.read()  # so that the connection can be used again
            return str(reply.headers.get("location", "nowhere"))

        with _as_os_errors():
            found = self._session.stream("GET", self._url(path, "/content"), read_or_follow)
            for _ in range(_MOST_REDIRECTS):
                if isinstance(found, str):
                    found = self._session.transfer("GET", found, read_or_follow, headers=headers)
        if isinstance(found, str):
            raise UnreachableError(f"{SERVER} keeps sending a download to another address.")
        return found[0]

    def upload(self, path: str, source: BinaryIO) -> None:
        size = _size_of(source)
        if size > UPLOAD_PIECE:
            return self._upload_in_session(self._url_in_folder(path), source, "replace", {})
        url, headers = f"{self._url_in_folder(path)}/content", {"Content-Type": "application/octet-stream"}
        with _as_os_errors():
            return self._remember(path, self._session.ask("PUT", url, content=source.read(), headers=headers))

    def _url_in_folder(self, path: str) -> str:
        """By the folder's ID. Given a path, Graph would make it, even a target's folder that has vanished."""
        folder, name = posixpath.split(path)
        return f"{self._url_of(self._folder_of(folder))}:/{segment(name)}:"

    def _upload_in_session(
        self, url: str, source: BinaryIO, on_conflict: str, headers: dict[str, str]
    ) -> None:
        details = {"item": {_ON_CONFLICT: on_conflict}}
        with _as_os_errors():
            self._session.upload(
                f"{url}/createUploadSession", details, source, _size_of(source), headers=headers
            )

    def append(self, path: str, source: BinaryIO) -> None:
        """Uploads the whole again, unless somebody has changed or made it meanwhile.

        The reference promises those two checks only for an upload session, so even a small file goes in one.
        """
        item = self._find(path)
        if not (added := source.read(CHUNK)):  # a session can't be empty
            return None if item else self.upload(path, io.BytesIO())
        with tempfile.TemporaryFile(dir=self.context.spool.folder) as whole:
            if item:
                self.download(path, whole.write)
            whole.write(added)
            shutil.copyfileobj(source, whole, CHUNK)
            if item:
                return self._upload_in_session(
                    self._url_of(item), whole, "replace", {"If-Match": item["eTag"]}
                )
            try:
                return self._upload_in_session(self._url_in_folder(path), whole, "fail", {})
            except FileExistsError:
                raise os_error(errno.EAGAIN, "somebody else has just made it") from None

    def rename(self, old: str, new: str) -> None:
        """The reference doesn't say what a move onto a taken name does, so it looks first, and also asks it to fail."""
        if not (is_claimed(new) or new in self._free) and self._find(new):
            raise os_error(errno.EEXIST)
        self._move(old, new, "fail")

    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> set[str]:
        if all(is_claimed(new) for _, new in pairs):
            return super().rename_many(pairs)
        done = set()
        with self._listing_names([new for _, new in pairs]), suppress(OSError):
            for old, new in pairs:
                self.rename(old, new)
                done.add(old)
        return done

    def move_or_delete_many(self, moves: dict[str, str | None]) -> set[str]:
        with self._listing_names([*filter(None, moves.values())]):
            return super().move_or_delete_many(moves)

    @contextmanager
    def _listing_names(self, paths: Sequence[str]) -> Iterator[None]:
        """Learns which paths are free from listings of their folders, where that takes fewer requests."""
        try:
            for folder, count in Counter(split(path)[0] for path in paths).items():
                with suppress(OSError):
                    if count > 2 and _count_of(self._require(folder)) < (count - 2) * _PAGE_SIZE:
                        taken = {item["name"].casefold() for item in self._children(folder)}
                        here = (path for path in paths if split(path)[0] == folder)
                        self._free |= {path for path in here if split(path)[1].casefold() not in taken}
            yield
        finally:
            self._free = set()

    def replace(self, old: str, new: str) -> None:
        if self.is_folder(new):  # Graph would replace that too
            raise os_error(errno.EISDIR)
        try:
            self._move(old, new, "replace")
        except FileExistsError:
            super().replace(old, new)

    def _move(self, old: str, new: str, on_conflict: str) -> None:
        """An ID follows its file, so the move is only made if nobody else has moved it since it was looked up."""
        (old_folder, _), (folder, name) = split(old), split(new)
        parent = {} if folder == old_folder else {"parentReference": {"id": self._folder_of(folder)["id"]}}
        for tries_left in reversed(range(_MOVE_TRIES)):
            seen = self._seen.pop(old, None)
            item = seen or self._require(old)
            # A move would reset the time, and a claimed file must look as it did when it was judged complete.
            change = {
                "name": name,
                "fileSystemInfo": item["fileSystemInfo"],
                _ON_CONFLICT: on_conflict,
                **parent,
            }
            url = f"{self._url_of(item)}?{_ON_CONFLICT}={on_conflict}"  # both places are in use
            try:
                with _as_os_errors():
                    self._session.ask("PATCH", url, json=change, headers={"If-Match": item["eTag"]})
                return
            except FileNotFoundError:
                if not seen:  # otherwise another file may have its name by now
                    raise
            except BlockingIOError:
                # The request may have been carried out, answered with 503, and made again.
                if (self._find(new) or {}).get("id") == item["id"]:
                    return
                if not tries_left:
                    raise

    def remove(self, path: str) -> None:
        if "folder" in (item := self._require(path)):
            raise os_error(errno.EISDIR)
        self._delete(item)

    def _delete(self, item: Json) -> None:
        with _as_os_errors():
            self._session.ask("DELETE", self._url_of(item), headers={"If-Match": item["eTag"]})

    def make_folder(self, path: str) -> None:
        folder, name = split(path)
        with _as_os_errors():
            details = {"name": name, "folder": {}, _ON_CONFLICT: "fail"}
            self._session.ask("POST", self._url(folder, "/children"), json=details)

    def remove_folder(self, path: str) -> None:
        """Graph would delete a folder with all that it holds."""
        if "folder" not in (item := self._require(path)):
            raise os_error(errno.ENOTDIR)
        if _count_of(item) or self._children(path):
            raise os_error(errno.ENOTEMPTY)
        self._delete(item)


@contextmanager
def _as_os_errors() -> Iterator[None]:
    try:
        yield
    except GraphRefusal as refusal:
        if refusal.status in (401, 408) or (refusal.status >= 500 and refusal.status not in _ERRNOS):
            raise
        code = _ERRNOS_OF_CODES.get(refusal.code) or _ERRNOS.get(refusal.status, REFUSED)
        reason = (
            "somebody has it open, or checked out"
            if code == errno.EBUSY
            else f'{SERVER} answered "{refusal.answer}"'
        )
        raise os_error(code, reason) from None


def _size_of(source: BinaryIO) -> int:
    """Leaves it at its start."""
    size = source.seek(0, os.SEEK_END)
    source.seek(0)
    return size


def _count_of(folder: Json) -> int:
    return int(folder.get("folder", {}).get("childCount", 0))


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name]


def _starts_with(names: list[str], top: list[str]) -> bool:
    return [*map(str.lower, names[: len(top)])] == [*map(str.lower, top)]


def _entry(item: Json) -> FileEntry:
    if "folder" in item:
        return FileEntry(item["name"], True, 0, 0)
    modified = timestamp(item["fileSystemInfo"].get("lastModifiedDateTime"))
    return FileEntry(item["name"], False, item.get("size", 0), int(modified) * 10**9)
