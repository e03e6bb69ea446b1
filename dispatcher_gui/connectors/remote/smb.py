"""SMB 2 and 3. Opening a file, using it and closing it travel as one request wherever they can."""

import errno
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from smbprotocol import exceptions, file_info
from smbprotocol.header import NtStatus
from smbprotocol.open import CreateDisposition as Disposition
from smbprotocol.open import CreateOptions as Options
from smbprotocol.open import FilePipePrinterAccessMask as Access
from smbprotocol.open import ImpersonationLevel, Open, ShareAccess, SMB2SetInfoRequest
from smbprotocol.session import Session
from smbprotocol.tree import TreeConnect
from spnego.exceptions import SpnegoError

from dispatcher_gui.connectors.remote.client import REFUSED, RemoteClient, Sink, os_error, silence
from dispatcher_gui.connectors.remote.smb_connection import TimedConnection
from dispatcher_gui.files.filesystem import FileEntry, split
from dispatcher_gui.model.errors import UnreachableError
from dispatcher_gui.model.files import CHUNK
from dispatcher_gui.system.portable_files import HELD

silence("smbprotocol")
Step = Callable[[Open], Any]
"""Makes one message about an open file."""
_FOLDER, _LINK = 0x10, 0x400
_SYMBOLIC_LINK, _JUNCTION = 0xA000000C, 0xA0000003
_1970 = 116444736000000000
_CREDIT = 65536
_AT_ONCE = 8
_CREDITS_PER_FILE = 8
"""A small file's request takes four at most. The rest is room for a server that gives back fewer than it took."""
_SHARE_ALL = ShareAccess.FILE_SHARE_READ | ShareAccess.FILE_SHARE_WRITE | ShareAccess.FILE_SHARE_DELETE
_NAMES: dict[int, str] = {
    value: name.removeprefix("STATUS_") for name, value in vars(NtStatus).items() if name.isupper()
}
_REFUSALS = {
    0xC000000F: (errno.ENOENT, ""),
    0xC0000022: (errno.EACCES, ""),
    0xC0000033: (errno.EINVAL, "the server doesn't allow this name"),
    0xC0000034: (errno.ENOENT, ""),
    0xC0000035: (errno.EEXIST, ""),
    0xC000003A: (errno.ENOENT, ""),
    0xC0000043: (errno.EBUSY, HELD),
    0xC0000044: (errno.EDQUOT, ""),
    0xC0000056: (errno.ENOENT, ""),
    0xC000007F: (errno.ENOSPC, ""),
    0xC00000A2: (errno.EROFS, ""),
    0xC00000BA: (errno.EISDIR, ""),
    0xC0000101: (errno.ENOTEMPTY, ""),
    0xC0000103: (errno.ENOTDIR, ""),
    0xC0000257: (errno.EHOSTDOWN, "it is a DFS link. Use the address of the server that holds it"),
}
_SESSION_OVER = 0xC00000C9, 0xC0000203, 0xC000035C
_AT_THE_END = NtStatus.STATUS_END_OF_FILE, NtStatus.STATUS_NO_MORE_FILES


class SmbClient(RemoteClient):
    """A connection to a Windows share."""

    connection_errors = exceptions.SMBException, SpnegoError
    never_replaces = True
    _connection: Any = None

    def connect(self) -> None:
        location, password = self.location, self.context.secret(self.settings.password)
        self._connection = connection = TimedConnection(location.host, location.port, self.settings.timeout)
        connection.open()
        session = Session(connection, self.username, password, bool(connection.supports_encryption))
        with self.guard(password).attempt():
            try:
                session.connect()
            except exceptions.SMBResponseException as error:
                raise self.refused_login(_status_name(error.status)) from None
            except exceptions.SMBException as error:
                if not connection.transport.connected:
                    raise
                raise self.refused_login(str(error)) from None  # such as being let in only as a guest
        self._tree = TreeConnect(session, rf"\\{location.host}\{location.share}")
        try:
            self._tree.connect()
        except exceptions.SMBResponseException as error:
            raise UnreachableError(
                f'The share "{location.share}" on {location.server} can\'t be opened ({_status_name(error.status)}). '
                f'Check its name, and that "{self.username}" may use it.'
            ) from None
        connection.echo(session.session_id, credit_request=_AT_ONCE * _CREDITS_PER_FILE + 4)
        credits = connection.sequence_window["high"] - connection.sequence_window["low"] - 3
        self.at_once = max(1, min(_AT_ONCE, credits // _CREDITS_PER_FILE))
        self._block = min(
            CHUNK, connection.max_read_size, connection.max_write_size, max(credits, 1) * _CREDIT
        )

    def close(self) -> None:
        if self._connection and self._connection.transport:
            with suppress(OSError):
                self._connection.disconnect(close=False)

    def _send(self, messages: list[Any]) -> list[Any]:
        """The answer to each message, or None where it reached the end of the file or folder."""
        tree, answers, failures = self._tree, [], []
        sent = self._connection.send_compound(messages, tree.session.session_id, tree.tree_connect_id, True)
        for request in sent:
            try:
                answers.append(self._connection.receive(request)["data"].get_value())
            except exceptions.SMBResponseException as error:
                if error.status in _SESSION_OVER:
                    raise
                failures += [] if error.status in _AT_THE_END else [error.status]
                answers.append(None)
        if failures:
            unknown = REFUSED, f"the server answered {_status_name(failures[0])}"
            raise os_error(*_REFUSALS.get(failures[0], unknown))
        return answers

    def _opening(
        self, path: str, access: int, disposition: int, options: int, share: int = _SHARE_ALL
    ) -> tuple[Open, Any]:
        file = Open(self._tree, _name(path))
        message, _ = file.create(
            ImpersonationLevel.Impersonation, access, 0, share, disposition, options, send=False
        )
        return file, message

    def _open_use_close(
        self,
        path: str,
        access: int,
        *steps: Step,
        disposition: int = Disposition.FILE_OPEN,
        options: int = 0,
        **more: int,
    ) -> list[Any]:
        """Opens a file, takes the steps and closes it, all in one request."""
        file, opening = self._opening(path, access, disposition, options, **more)
        return self._send([opening, *(step(file) for step in steps), file.close(send=False)[0]])

    @contextmanager
    def _opened(
        self, path: str, access: int, disposition: int, options: int = 0
    ) -> Iterator[tuple[Open, int]]:
        """Gives the open file and its size."""
        file, opening = self._opening(path, access, disposition, options)
        [answer] = self._send([opening])
        file.file_id, timed_out = answer[64:80], False
        try:
            yield file, _parse_open_answer("", answer).size
        except TimeoutError:
            timed_out = True
            raise
        finally:
            if not timed_out:
                self._send([file.close(send=False)[0]])

    def entries(self, folder: str) -> list[FileEntry]:
        kind = file_info.FileInformationClass.FILE_FULL_DIRECTORY_INFORMATION
        found: list[FileEntry] = []
        options = Options.FILE_DIRECTORY_FILE
        with self._opened(folder, Access.FILE_READ_DATA, Disposition.FILE_OPEN, options) as (file, _):
            while answer := self._send([file.query_directory("*", kind, send=False)[0]])[0]:
                found += _parse_listing(answer[int.from_bytes(answer[2:4], "little") - 64 :])
        return found

    def entry(self, path: str) -> FileEntry | None:
        try:
            return _parse_open_answer(
                split(path)[1], self._open_use_close(path, Access.FILE_READ_ATTRIBUTES)[0]
            )
        except FileNotFoundError:
            return None

    def is_folder(self, path: str) -> bool:
        entry = self.entry(path)
        return entry is not None and entry.is_folder

    def is_being_written(self, path: str) -> bool:
        try:
            self._open_use_close(
                path, Access.FILE_READ_DATA, share=_SHARE_ALL & ~ShareAccess.FILE_SHARE_WRITE
            )
        except OSError as error:
            return error.errno == errno.EBUSY
        return False

    def download(self, path: str, sink: Sink, offset: int = 0, length: int | None = None) -> None:
        end = 2**63 if length is None else offset + length

        def reading(file: Open) -> Any:
            return file.read(offset, min(self._block, end - offset), send=False)[0]

        def keep(answer: bytes | None) -> int:
            data = answer[answer[2] - 64 :][: int.from_bytes(answer[4:8], "little")] if answer else b""
            sink(data)
            return len(data)

        opened, first, _ = self._open_use_close(path, Access.FILE_READ_DATA, reading)
        offset += keep(first)
        if offset < min(end, _parse_open_answer("", opened).size):
            with self._opened(path, Access.FILE_READ_DATA, Disposition.FILE_OPEN) as (file, _):
                while offset < end and (count := keep(self._send([reading(file)])[0])):
                    offset += count

    def _read_small(self, path: str, size: int) -> bytes:
        """It asks for no more than it needs, since a whole block would take the other requests' credits."""
        pieces: list[bytes] = []
        self.download(path, pieces.append, 0, size + 1)
        return b"".join(pieces)

    def upload(self, path: str, source: BinaryIO) -> None:
        data = source.read(self._block)
        if len(data) == self._block:
            source.seek(0)
            return self._write(path, Disposition.FILE_SUPERSEDE, source)
        steps = [lambda file: file.write(data, send=False)[0], _flush_step] if data else []
        answers = self._open_use_close(
            path, Access.GENERIC_WRITE, *steps, disposition=Disposition.FILE_SUPERSEDE
        )
        return _check_written(answers[1], data) if data else None

    def append(self, path: str, source: BinaryIO) -> None:
        self._write(path, Disposition.FILE_OPEN_IF, source)

    def _write(self, path: str, disposition: int, source: BinaryIO) -> None:
        with self._opened(path, Access.GENERIC_WRITE, disposition, Options.FILE_NON_DIRECTORY_FILE) as (
            file,
            offset,
        ):
            while data := source.read(self._block):
                _check_written(self._send([file.write(data, offset, send=False)[0]])[0], data)
                offset += len(data)
            self._send([_flush_step(file)])

    def truncate(self, path: str, size: int) -> None:
        step = _set_info_step(file_info.FileEndOfFileInformation, size.to_bytes(8, "little"))
        self._open_use_close(path, Access.GENERIC_WRITE, step)

    def rename(self, old: str, new: str, replace: bool = False) -> None:
        name = _name(new).encode("utf-16-le")
        change = struct.pack("<?15xI", replace, len(name)) + name.ljust(4, b"\0")
        self._open_use_close(old, Access.DELETE, _set_info_step(file_info.FileRenameInformation, change))

    def replace(self, old: str, new: str) -> None:
        self.rename(old, new, replace=True)

    def remove(self, path: str, options: int = Options.FILE_NON_DIRECTORY_FILE) -> None:
        step = _set_info_step(file_info.FileDispositionInformation, b"\1")
        self._open_use_close(path, Access.DELETE, step, options=options)

    def make_folder(self, path: str) -> None:
        options = Options.FILE_DIRECTORY_FILE
        self._open_use_close(
            path, Access.FILE_READ_ATTRIBUTES, disposition=Disposition.FILE_CREATE, options=options
        )

    def remove_folder(self, path: str) -> None:
        self.remove(path, Options.FILE_DIRECTORY_FILE)


def _name(path: str) -> str:
    return path.strip("/").replace("/", "\\").encode(errors="replace").decode().replace("?", "_")


def _status_name(status: int) -> str:
    return _NAMES.get(status, f"{status:#x}").replace("_", " ").lower()


def _flush_step(file: Open) -> Any:
    return file.flush(send=False)[0]


def _set_info_step(kind: Any, value: bytes) -> Step:
    def step(file: Open) -> Any:
        message = SMB2SetInfoRequest()
        message["info_type"], message["file_info_class"] = kind.INFO_TYPE, kind.INFO_CLASS
        message["file_id"], message["buffer"] = file.file_id, value
        return message

    return step


def _check_written(answer: bytes, data: bytes) -> None:
    if int.from_bytes(answer[4:8], "little") != len(data):
        raise os_error(errno.ENOSPC)


# smbprotocol's own parsers of these two answers round times to microseconds. Stored receipts have them exactly.


def _parse_open_answer(name: str, opened: bytes) -> FileEntry:
    modified, size, attributes = struct.unpack_from("<24xq16xqI", opened)
    return FileEntry(name, bool(attributes & _FOLDER), size, (modified - _1970) * 100)


def _parse_listing(page: bytes) -> Iterator[FileEntry]:
    at, step = 0, -1
    while step:
        step, modified, size, attributes, length, tag = struct.unpack_from("<I20xq8xq8xIII", page, at)
        if not (attributes & _LINK and tag in (_SYMBOLIC_LINK, _JUNCTION)):
            name = page[at + 68 : at + 68 + length].decode("utf-16-le", "replace")
            yield FileEntry(name, bool(attributes & _FOLDER), size, (modified - _1970) * 100)
        at += step
