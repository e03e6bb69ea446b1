"""S3. It has no folders and no rename: a name is a key's last part, and a move is a copy and a deletion."""

import errno
import mimetypes
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, BinaryIO

from boto3.s3.transfer import TransferConfig
from botocore.exceptions import BotoCoreError, ClientError
from urllib3.exceptions import HTTPError

from dispatcher_gui.connectors.remote.client import REFUSED, RemoteClient, Sink, is_claimed, os_error
from dispatcher_gui.connectors.remote.s3_client import AT_ONCE, open_client
from dispatcher_gui.files.filesystem import FileEntry, split
from dispatcher_gui.model.errors import UnreachableError
from dispatcher_gui.model.files import CHUNK

Head = dict[str, Any]
_PART = 8 * CHUNK
LARGEST_COPY = 1024 * CHUNK
"""Bytes. A larger object is copied in parts."""
_LISTED_PER_REQUEST = 8
"""So many keys of a listing take about as long as asking for one object."""
_MOST_CLAIMS_REMEMBERED = 10_000
_STAGED_AS, _MODIFIED = "dispatcher-staged-as", "dispatcher-modified"
_ERRNOS = {400: errno.EINVAL, 403: errno.EACCES, 404: errno.ENOENT, 412: errno.EEXIST, 501: errno.ENOTSUP}
_BAD_LOGIN = (
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "InvalidToken",
    "TokenRefreshRequired",
)
_TEMPORARY_ERRORS = "RequestTimeout", "SlowDown", "InternalError"
"""A copy can fail with these after its status has said 200."""
_COPIED_HEADERS = "ContentType", "ContentEncoding", "ContentDisposition", "ContentLanguage", "CacheControl"


class S3Client(RemoteClient):
    """A connection to an S3 bucket.

    It remembers what it knows of objects. Asking again makes archiving take 1.25 times the processor time.
    """

    connection_errors = BotoCoreError, HTTPError
    never_replaces = True
    at_once = AT_ONCE
    _client: Any = None
    _conditional = True

    def connect(self) -> None:
        self._client, self._bucket = open_client(self.settings, self.context), self.location.host
        self._guard = self.guard(*map(self.context.secret, (self.settings.password, self.settings.token)))
        self._staged: dict[str, Head] = {}
        """The metadata of our own temporary and claimed objects, which saves a request before each move."""
        self._just_seen: dict[str, Head] = {}
        """The metadata of objects that were just claimed or downloaded, which saves a request in `entries_of`."""
        self._claimed: dict[str, Head] = {}
        """The metadata of the objects that we have claimed. It counts only while a listing shows the same ETag."""
        self._transfers = TransferConfig(_PART, 4, _PART, preferred_transfer_client="classic")

    def close(self) -> None:
        if self._client:
            self._client.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._guard.attempt(per_request=True), self._translated_errors():
            yield

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            status, details = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]
            code, server = details.get("Code"), self.settings.endpoint or "Amazon S3"
            if code in _BAD_LOGIN:
                raise self.refused_login(code) from None
            if code == "NoSuchBucket":
                raise UnreachableError(
                    f'{server} has no bucket "{self._bucket}". Make it, or correct the address.'
                ) from None
            answer = f'"{details.get("Message") or code}"'
            if code == "RequestTimeTooSkewed":
                raise UnreachableError(
                    f"{server} says that this computer's clock is wrong. Correct the date and time."
                ) from None
            if (status >= 500 and status != 501) or status in (408, 409, 429) or code in _TEMPORARY_ERRORS:
                raise UnreachableError(f"{server} is out of order for now: it answered {answer}.") from None
            raise os_error(_ERRNOS.get(status, REFUSED), f"the server answered {answer}") from None

    def _ask(self, operation: str, conditions: dict[str, str] | None = None, /, **arguments: Any) -> Any:
        """`conditions` are left out for a server that says it doesn't know them."""
        try:
            with self._guarded():
                asked = conditions if conditions and self._conditional else {}
                return getattr(self._client, operation)(Bucket=self._bucket, **arguments, **asked)
        except OSError as error:
            if error.errno != errno.ENOTSUP or not asked:
                raise
        self._conditional = False
        return self._ask(operation, **arguments)

    def entries(self, folder: str) -> list[FileEntry]:
        prefix, found, continuation = _prefix(folder), [], dict[str, str]()
        while True:
            page = self._ask("list_objects_v2", Prefix=prefix, Delimiter="/", **continuation)
            found += [
                FileEntry(listed["Prefix"][len(prefix) : -1], True, 0, 0)
                for listed in page.get("CommonPrefixes", ())
            ]
            found += [
                FileEntry(listed["Key"][len(prefix) :], False, listed["Size"], _time(listed))
                for listed in page.get("Contents", ())
            ]
            if not page.get("IsTruncated"):
                return found
            continuation = {"ContinuationToken": page["NextContinuationToken"]}

    def _etags_near(self, paths: Sequence[str]) -> dict[str, str] | None:
        """The ETag of each key that starts as all these do. None if asking for them singly would be quicker."""
        if len(paths) < AT_ONCE:
            return None
        prefix = os.path.commonprefix([*map(_key, paths)])  # noqa: RUF071
        left = len(paths) * _LISTED_PER_REQUEST
        etags, continuation = dict[str, str](), dict[str, str]()
        while left > 0:
            page = self._ask("list_objects_v2", Prefix=prefix, MaxKeys=min(left, 1000), **continuation)
            etags |= {listed["Key"]: listed.get("ETag", "") for listed in page.get("Contents", ())}
            if not page.get("IsTruncated"):
                return etags
            left, continuation = left - 1000, {"ContinuationToken": page["NextContinuationToken"]}
        return None

    def _head(self, path: str) -> Head | None:
        try:
            return dict(self._ask("head_object", Key=_key(path)))
        except FileNotFoundError:
            return None

    def entry(self, path: str) -> FileEntry | None:
        self._forget(path)
        return _entry(path, self._head(path))

    def _forget(self, path: str) -> None:
        self._just_seen.pop(path, None)
        if is_claimed(path):
            self._staged.pop(path, None)
            self._claimed.pop(path, None)

    def _holds_anything(self, folder: str) -> bool:
        return bool(self._ask("list_objects_v2", Prefix=_prefix(folder), MaxKeys=1).get("Contents"))

    def is_folder(self, path: str) -> bool:
        """Every folder exists in a bucket that answers."""
        self._holds_anything(path)
        return True

    def download(self, path: str, sink: Sink, offset: int = 0, length: int | None = None) -> None:
        part = {} if length is None else {"Range": f"bytes={offset}-{offset + length - 1}"}
        with closing(self._ask("get_object", Key=_key(path), **part)["Body"]) as body:
            while piece := body.read(CHUNK):
                sink(piece)

    def upload(self, path: str, source: BinaryIO) -> None:
        size = self._put(path, source, Metadata={_STAGED_AS: split(path)[1]})
        self._staged[path] = {"ContentLength": size, "Metadata": {_STAGED_AS: split(path)[1]}}

    def _put(self, path: str, source: BinaryIO, **details: Any) -> int:
        size = source.seek(0, os.SEEK_END)
        source.seek(0)
        if size < _PART:
            self._ask("put_object", Key=_key(path), Body=source.read(), **details)
        else:
            self._ask(
                "upload_fileobj", Key=_key(path), Fileobj=source, ExtraArgs=details, Config=self._transfers
            )
        return size

    def append(self, path: str, source: BinaryIO) -> None:
        with tempfile.TemporaryFile(dir=self.context.spool.folder) as whole:
            with suppress(FileNotFoundError):
                self.download(path, whole.write)
            shutil.copyfileobj(source, whole, CHUNK)
            self._put(path, whole, ContentType=_content_type(path))

    def rename(self, old: str, new: str) -> None:
        self._rename(old, new, self._head(new))

    def _rename(self, old: str, new: str, existing: Head | None) -> None:
        if not existing:
            try:
                return self._move(old, new, {"IfNoneMatch": "*"})
            except (
                FileExistsError
            ):  # boto3 repeats a copy whose answer was lost, and then finds its first copy
                existing = self._head(new)
        if not existing or existing["Metadata"].get(_STAGED_AS) != split(old)[1]:
            raise os_error(errno.EEXIST)
        return self.remove(old)  # an earlier try had made the copy, but not deleted the old object

    def replace(self, old: str, new: str) -> None:
        self._move(old, new, {})

    def _move(self, old: str, new: str, conditions: dict[str, str]) -> None:
        self._just_seen.pop(old, None)
        if not (head := self._staged.pop(old, None) or self._head(old)):
            raise os_error(errno.ENOENT)
        details: Head = {name: head[name] for name in _COPIED_HEADERS if name in head}
        details["MetadataDirective"] = "REPLACE"
        details["Metadata"] = {name: value for name, value in head["Metadata"].items() if name != _MODIFIED}
        if is_claimed(new):
            details["Metadata"][_MODIFIED] = str(_time(head))
        if head["Metadata"].get(_STAGED_AS) == split(old)[1]:
            details["ContentType"] = _content_type(new)
        if "ETag" in head:
            details["CopySourceIfMatch"] = head["ETag"]
        source_and_key = {"CopySource": {"Bucket": self._bucket, "Key": _key(old)}, "Key": _key(new)}
        if head["ContentLength"] <= LARGEST_COPY:
            copied = self._ask("copy_object", conditions, **source_and_key, **details)
            if is_claimed(new) and (etag := copied.get("CopyObjectResult", {}).get("ETag")):
                if len(self._claimed) >= _MOST_CLAIMS_REMEMBERED:
                    self._claimed.clear()
                self._claimed[new] = details | {"ContentLength": head["ContentLength"], "ETag": etag}
        else:
            self._ask(
                "copy",
                **source_and_key,
                ExtraArgs=details,
                Config=TransferConfig(_PART, 4, LARGEST_COPY // 4),
            )
        if is_claimed(new) and "ETag" in head:
            self._just_seen[new] = {"ContentLength": head["ContentLength"], "Metadata": details["Metadata"]}
        with suppress(FileExistsError, FileNotFoundError):  # a newer object has its name, and stays
            self._ask("delete_object", {"IfMatch": head["ETag"]} if "ETag" in head else {}, Key=_key(old))

    def remove(self, path: str) -> None:
        self._staged.pop(path, None)
        self._just_seen.pop(path, None)
        self._ask("delete_object", Key=_key(path))

    def make_folder(self, path: str) -> None:
        """There is nothing to make."""

    def remove_folder(self, path: str) -> None:
        if self._holds_anything(path):
            raise os_error(errno.ENOTEMPTY)

    def entries_of(self, paths: Sequence[str]) -> dict[str, FileEntry | None]:
        claimed = [path for path in paths if path in self._claimed and path not in self._just_seen]
        etags = self._etags_near(claimed) or {}

        def entry_of(path: str) -> FileEntry | None:
            if not (head := self._just_seen.pop(path, None)):
                head = self._claimed.get(path)
                self._forget(path)
                if not head or head["ETag"] != etags.get(_key(path)):
                    head = self._head(path)
                if head and is_claimed(path):
                    self._staged[path] = head  # a move names its ETag, and so fails if it is out of date
            return _entry(path, head)

        return self._try_each(paths, lambda _, path: entry_of(path))

    def _read_small(self, path: str, size: int) -> bytes:
        answer = self._ask("get_object", Key=_key(path))
        with closing(answer.pop("Body")) as body:
            data = bytes(body.read(size + 1))
        if not is_claimed(path) and {"ContentLength", "LastModified"} <= answer.keys():
            self._just_seen[path] = answer
        return data

    def rename_many(self, pairs: Sequence[tuple[str, str]]) -> set[str]:
        names, done = dict(pairs), set[str]()
        if all(map(is_claimed, names.values())):  # in a claim folder, order is unimportant and names are free
            return set(self._try_each([*names], lambda _, old: self._move(old, names[old], {})))
        for start in range(0, len(pairs), AT_ONCE):
            group = pairs[start : start + AT_ONCE]
            existing = self._try_each([new for _, new in group], S3Client._head)
            for old, new in group:
                try:
                    self._rename(old, new, existing[new])
                except (KeyError, OSError):
                    return done
                done.add(old)
        return done

    def move_or_delete_many(self, moves: dict[str, str | None]) -> set[str]:
        """One listing shows which names are free. The caller gives each of the other files a numbered name."""
        names = {old: new for old, new in moves.items() if new}
        if (listed := self._etags_near([*names.values()])) is None:
            return super().move_or_delete_many(moves)
        taken = {*map(str.casefold, listed)}
        free = [old for old, new in names.items() if _key(new).casefold() not in taken]
        return set(self._try_each(free, lambda _, old: self._rename(old, names[old], None)))


def _entry(path: str, head: Head | None) -> FileEntry | None:
    if not head:
        return None
    # A copy has a new time, but a claimed file must look as it did when it was judged complete.
    before = head["Metadata"].get(_MODIFIED) if is_claimed(path) else None
    return FileEntry(split(path)[1], False, head["ContentLength"], int(before or _time(head)))


def _key(path: str) -> str:
    return path[1:].encode(errors="surrogateescape").decode(errors="replace")


def _prefix(folder: str) -> str:
    return f"{_key(folder)}/".lstrip("/")


def _time(described: Head) -> int:
    """In whole seconds, since only a listing gives the fraction."""
    return int(described["LastModified"].timestamp()) * 10**9


def _content_type(path: str) -> str:
    return mimetypes.guess_type(path)[0] or "application/octet-stream"
