"""Files as they travel: small ones in memory, large ones in the spool."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.model.errors import DiskError, DispatcherError
from dispatcher_gui.model.table_options import TableOptions

INLINE_LIMIT = 64 * 1024
MOST_HELD = 100 * 1000**2
CHUNK = 1024 * 1024


class File(Struct, frozen=True, omit_defaults=True, gc=False):
    """Named bytes, held in `data` or at `path`."""

    name: str
    size: int
    data: bytes | None = None
    path: str | None = None
    data_type: str = ""
    """Blank means that the name's extension decides."""
    encoding: str = ""
    """Set by a source that knows it. Replaces the `encodings` setting."""
    origin: str = ""
    """For a file that a task packet names: how the planner finds it again."""
    stored: int = 0
    """The ledger's id for these bytes. A copy under another name keeps it, so they are stored once."""
    movable_original: str = ""
    """The modification time and path of an original with these bytes that is about to be deleted."""
    reading: TableOptions = TableOptions()
    """How to read its table, as its source or the command was told."""
    generated: bool = False
    """Dispatcher wrote it, so what a source says about its own files doesn't apply."""
    content_digest: str = ""
    """Of an output that was just built for approval. Unlike its bytes, it is the same for each build."""
    pages: int = 0
    """Of an output that was built for approval or a preview, if it has pages."""

    @classmethod
    def of(cls, name: str, data: bytes, data_type: str = "") -> "File":
        return cls(name, len(data), data, data_type=data_type)

    @classmethod
    def at(cls, path: str | os.PathLike[str], data_type: str = "") -> "File":
        """A file left where it is. The ledger only takes files that are in memory or in the spool."""
        return cls(os.path.basename(path), os.path.getsize(path), path=os.fspath(path), data_type=data_type)

    def open(self) -> BinaryIO:
        return io.BytesIO(self.data or b"") if self.path is None else open(self.path, "rb")

    def read(self) -> bytes:
        if self.data is not None:
            return self.data
        with self.open() as stream:
            return stream.read()

    def digest(self) -> str:
        stream: Any
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()


class Spool(Struct, frozen=True):
    """A maker of `File`s. Large ones go to `folder`, from where the ledger adopts them or later deletes them."""

    folder: str
    limit: int = 10 * 1000**3

    def create(self, name: str, write: Callable[[BinaryIO], object], data_type: str = "") -> File:
        """The file that `write` writes. Its stream is seekable, and moves to the disk when it grows."""
        return self._fill(_SpoolStream(self, name, INLINE_LIMIT), write, data_type)

    def _fill(self, stream: "_SpoolStream", write: Callable[[BinaryIO], object], data_type: str = "") -> File:
        try:
            write(stream)  # type: ignore[arg-type]
            return stream.finish(data_type)
        except BaseException:
            stream.abandon()
            raise

    def copy(self, name: str, source: BinaryIO, data_type: str = "") -> File:
        return self.create(name, lambda out: shutil.copyfileobj(source, out, CHUNK), data_type)

    def hold(self, name: str, data: bytes, data_type: str = "") -> File:
        if len(data) <= min(INLINE_LIMIT, self.limit):
            return File.of(name, data, data_type)
        return self.create(name, lambda out: out.write(data), data_type)

    def rationing(self) -> Callable[[File], File]:
        """A function to pass many files through. Once `MOST_HELD` bytes are in memory, it moves them to the disk."""
        held = 0

        def ration(file: File) -> File:
            nonlocal held
            held += len(file.data or b"")
            if held <= MOST_HELD or not file.data:
                return file
            stored = self._fill(_SpoolStream(self, file.name, 0), lambda out: out.write(file.read()))
            return replace(file, data=None, path=stored.path)

        return ration

    def check_size(self, name: str, size: int) -> None:
        if size > self.limit:
            raise DispatcherError(
                f"{name} is larger than the limit of {self.limit:,} bytes. "
                "Split it, or raise `file` under [limits] in settings.toml."
            )


class _SpoolStream(io.BufferedIOBase):
    """Like `SpooledTemporaryFile`, but the file that it rolls over to has a name and stays."""

    def __init__(self, spool: Spool, name: str, memory_limit: int) -> None:
        self._spool, self._name, self._memory_limit = spool, name, memory_limit
        self._stream: BinaryIO = io.BytesIO()
        self._path: str | None = None

    def write(self, data: bytes) -> int:  # type: ignore[override]
        end = self._stream.tell() + len(data)
        self._spool.check_size(self._name, end)
        try:
            if self._path is None and end > self._memory_limit:
                self._overflow()
            return self._stream.write(data)
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> DiskError:
        return DiskError(
            f"{self._name} can't be stored in {os.path.dirname(self._spool.folder)}: {error.strerror}. "
            "Dispatcher carries on by itself once that folder can be written to."
        )

    def _overflow(self) -> None:
        memory, position = self._stream, self._stream.tell()
        path = os.path.join(self._spool.folder, secrets.token_hex(12))
        self._stream, self._path = open(path, "xb+"), path  # noqa: SIM115
        memory.seek(0)
        self._stream.write(memory.read())
        self._stream.seek(position)

    def read(self, size: int | None = -1) -> bytes:
        return self._stream.read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def writable(self) -> bool:
        return True

    readable = seekable = writable

    def close(self) -> None:
        """Writers and their text wrappers close what they are given; `finish` still needs it."""

    def finish(self, data_type: str) -> File:
        try:
            self._stream.flush()
        except OSError as error:
            raise self._failure(error) from error
        with self._stream as stream:
            size = stream.seek(0, os.SEEK_END)
            stream.seek(0)
            return File(self._name, size, None if self._path else stream.read(), self._path, data_type)

    def abandon(self) -> None:
        with suppress(OSError):  # closing flushes, which fails again on a full disk
            self._stream.close()
        if self._path:
            with suppress(OSError):
                os.unlink(self._path)


def split_name(name: str) -> tuple[str, str]:
    """A name's stem, and its extension without the dot."""
    stem, _, extension = name.rpartition(".")
    return (stem, extension) if stem else (name, "")
