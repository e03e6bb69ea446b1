"""FTP, and FTPS: TLS by AUTH TLS, or from the first byte on port 990."""

import errno
import ftplib
import re
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple, Self

from msgspec.structs import replace

from dispatcher_gui.connectors.remote import ftp_listings
from dispatcher_gui.connectors.remote.client import REFUSED, RemoteClient, Sink, is_claimed, os_error
from dispatcher_gui.connectors.remote.ftp_connections import share_out
from dispatcher_gui.files.filesystem import FileEntry, split
from dispatcher_gui.model.errors import UnreachableError, printable
from dispatcher_gui.model.files import CHUNK
from dispatcher_gui.system.socket_timeouts import connect_to, require_minimum_speed
from dispatcher_gui.system.tls import verified_context

IMPLICIT_TLS_PORT = 990
_ERRNOS = {
    "450": errno.EAGAIN,  # servers give it for many causes, so it must not pass for a held file
    "452": errno.ENOSPC,
    "552": errno.ENOSPC,
    "550": errno.EACCES,
    "553": errno.EACCES,
}
_ABOUT_THE_CONNECTION = "421", "425", "426", "522", "530"
_FULL = re.compile(r"maximum|too many (conn|users|clients|sess)", re.IGNORECASE)
"""Some servers give the code of a wrong password when they have enough connections."""


class _ListedTime(NamedTuple):
    """A file's exact time, with the listing's line that it belongs to."""

    line: str
    first_seen: float
    asked: float
    modified: int


class FtpClient(RemoteClient):
    """A connection to an FTP or FTPS server."""

    connection_errors = (ftplib.Error,)
    _ftp: ftplib.FTP | None = None
    _tls: ssl.SSLContext | None = None

    def connect(self) -> None:
        location, password = self.location, self.context.secret(self.settings.password)
        if location.scheme == "ftps":
            self._tls = verified_context(self.settings.ca_file, self.context.home)
        self._times: dict[str, dict[str, _ListedTime]] = {}
        # Latin-1 carries any bytes, so a name that isn't UTF-8 survives.
        self._ftp = ftp = ftplib.FTP(timeout=self.settings.timeout, encoding="latin-1")
        self._use_socket(ftp, connect_to(location.host, location.port, self.settings.timeout))
        if self._tls and location.port == IMPLICIT_TLS_PORT:
            self._secure(ftp)
        if ftp.getresp().startswith("120"):  # it will be ready in a moment
            ftp.voidresp()
        if self._tls and location.port != IMPLICIT_TLS_PORT:
            try:
                ftp.voidcmd("AUTH TLS")
            except ftplib.error_perm:
                raise UnreachableError(
                    f"{location.server} doesn't offer encryption, so the password was not sent. "
                    "Ask its owner for FTPS or SFTP."
                ) from None
            self._secure(ftp)
        with self.guard(password).attempt():
            try:
                ftp.login(_to_latin1(self.username), _to_latin1(password))
            except ftplib.error_perm as error:
                if _FULL.search(str(error)):
                    raise
                raise self.refused_login(printable(_from_latin1(str(error))).rstrip(".")) from None
        for command in ("PBSZ 0", "PROT P", "TYPE I") if self._tls else ("TYPE I",):
            ftp.voidcmd(command)
        self._features = {
            line.split()[0].upper() for line in self._try("FEAT").split("\n")[1:] if line.strip()
        }
        if "UTF8" in self._features:
            self._try("OPTS UTF8 ON")
        if "MLST" in self._features:
            self._try("OPTS MLST type;size;modify;")
        else:
            for command in {"SIZE", "MDTM"} - self._features:
                self._require(ftp, command)
        self.start = _from_latin1(ftp.pwd())

    def _require(self, ftp: ftplib.FTP, command: str) -> None:
        try:
            ftp.sendcmd(f"{command} .dispatcher")
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if str(error).startswith(("500", "502")):
                raise UnreachableError(
                    f"{self.location.server} doesn't give the sizes and times of files, so Dispatcher "
                    "can't tell whether a file is complete. Ask its owner to switch on MLSD, or SIZE and "
                    "MDTM."
                ) from None

    def _use_socket(self, ftp: ftplib.FTP, connection: socket.socket) -> None:
        ftp.sock, ftp.af = connection, connection.family
        ftp.file = connection.makefile("r", encoding="latin-1")

    def _secure(self, ftp: ftplib.FTP) -> None:
        assert self._tls and ftp.sock and ftp.file
        ftp.file.close()
        self._use_socket(ftp, self._tls.wrap_socket(ftp.sock, server_hostname=self.location.host))

    def close(self) -> None:
        ftp, self._ftp = self._ftp, None
        if ftp:
            with suppress(OSError):
                ftp.close()

    def describe_lost_connection(self, error: Exception) -> str:
        if isinstance(error, ftplib.Error):
            return f'refused the connection: "{printable(_from_latin1(str(error)))}".'
        return super().describe_lost_connection(error)

    @contextmanager
    def _command_errors(self, *arguments: str) -> Iterator[ftplib.FTP]:
        if any(character in argument for argument in arguments for character in "\r\n"):
            raise os_error(errno.EINVAL, "FTP can't carry a name with a line break in it")
        if self._ftp is None:
            self.connect()
        assert self._ftp
        try:
            yield self._ftp
        except (ftplib.error_perm, ftplib.error_temp) as error:
            answer = printable(_from_latin1(str(error)))
            if answer.startswith(_ABOUT_THE_CONNECTION):
                raise
            raise os_error(_ERRNOS.get(answer[:3], REFUSED), f'the server answered "{answer}"') from None

    def _ask(self, command: str) -> str:
        with self._command_errors(command) as ftp:
            return _from_latin1(ftp.sendcmd(_to_latin1(command)))

    def _try(self, command: str) -> str:
        """The server's answer, or "" if it refuses the command for good."""
        with self._command_errors(command) as ftp:
            try:
                return _from_latin1(ftp.sendcmd(_to_latin1(command)))
            except ftplib.error_perm as error:
                is_optional = command.startswith(("FEAT", "OPTS"))
                if str(error).startswith(_ABOUT_THE_CONNECTION) and not is_optional:
                    raise
                return ""

    @contextmanager
    def _missing_or_forbidden(self, path: str) -> Iterator[None]:
        """Tells a missing file from a forbidden one, for which FTP has the same code."""
        try:
            yield
        except OSError as error:
            if error.errno in (errno.EACCES, errno.EAGAIN) and not self.entry(path):
                raise os_error(errno.ENOENT) from None
            raise

    @contextmanager
    def _transfer(self, command: str, offset: int = 0, whole: bool = True) -> Iterator[socket.socket]:
        with self._command_errors(command) as ftp:
            data = require_minimum_speed(ftp.transfercmd(_to_latin1(command), offset or None))
            try:
                data.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._tls and isinstance(ftp.sock, ssl.SSLSocket):
                    # Most servers require it to resume the TLS session of the control connection.
                    data = self._tls.wrap_socket(
                        data, server_hostname=self.location.host, session=ftp.sock.session
                    )
                yield data
                if whole and isinstance(data, ssl.SSLSocket):
                    data.settimeout(min(self.settings.timeout, 2))
                    with suppress(
                        OSError
                    ):  # not every server confirms the TLS shutdown, so its last reply decides
                        data.unwrap()
            except ConnectionError:
                data.close()
                ftp.voidresp()  # it may say why it hung up: a full disk
                raise
            except BaseException:
                self.close()  # the reply that is still to come would be mistaken for the next command's
                raise
            finally:
                data.close()
            with suppress(*(() if whole else (ftplib.error_temp, ftplib.error_perm))):
                ftp.voidresp()

    def _lines(self, command: str) -> list[str]:
        with self._transfer(command) as data:
            listing = b"".join(iter(lambda: data.recv(CHUNK), b""))
        return [line.removesuffix("\r") for line in listing.decode(errors="surrogateescape").split("\n")]

    def entries(self, folder: str) -> list[FileEntry]:
        with self._missing_or_forbidden(folder):
            self._ask(f"CWD {folder}")  # as an argument, its name might be read as a pattern
        if "MLST" in self._features:
            return [entry for entry in map(ftp_listings.read_facts, self._lines("MLSD")) if entry]
        try:
            lines = self._lines("LIST -a")
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN, REFUSED):
                raise
            lines = self._lines("LIST")
        return [*self._with_times(folder, lines)]

    def _with_times(self, folder: str, lines: list[str]) -> Iterator[FileEntry]:
        """The entries with their exact times, which take a request each.

        A line shows only the minute. Once it has been unchanged for longer than that, the time isn't asked for
        again.
        """
        before, now = self._times.pop(folder, {}), time.monotonic()
        times = {}
        for line in lines:
            try:
                entry = ftp_listings.read_line(line)
            except ValueError:
                raise UnreachableError(
                    f'{self.location.server} lists its files in a style that can\'t be read: "{printable(line)}". '
                    "Ask its owner to switch on MLSD, or Unix-style listings."
                ) from None
            if entry and not entry.is_folder:
                earlier_line, first_seen, asked, modified = before.get(entry.name, ("", now, now, 0))
                if earlier_line != line:
                    first_seen = asked = now
                if asked - first_seen <= 60:
                    asked, modified = now, self._modified(f"{folder.rstrip('/')}/{entry.name}")
                times[entry.name] = _ListedTime(line, first_seen, asked, modified)
                yield replace(entry, modified=modified)
            elif entry:
                yield entry
        if times and not is_claimed(f"{folder}/"):
            self._times[folder] = times

    def _modified(self, path: str) -> int:
        return ftp_listings.read_time(self._try(f"MDTM {path}")[4:].strip())

    def entry(self, path: str) -> FileEntry | None:
        folder, name = split(path)
        if "MLST" in self._features:
            lines = self._try(f"MLST {path}").split("\n")
            entry = ftp_listings.read_facts(lines[1].lstrip()) if len(lines) > 1 else None
            return replace(entry, name=name) if entry else None
        self._times.get(folder or "/", {}).pop(name, None)
        if (size := self._try(f"SIZE {path}")[4:].strip()).isdecimal():
            return FileEntry(name, False, int(size), self._modified(path))
        return FileEntry(name, True, 0, 0) if self.is_folder(path) else None

    def entries_of(self, paths: Sequence[str]) -> dict[str, FileEntry | None]:
        for folder, name in map(split, paths):  # as `entry` does, which another connection may be asked for
            self._times.get(folder or "/", {}).pop(name, None)
        return super().entries_of(paths)

    def _for_all(self, paths: Sequence[str], work: Callable[[Self, str], None]) -> None:
        share_out(self, paths, work)

    def is_folder(self, path: str) -> bool:
        return bool(self._try(f"CWD {path}"))

    def download(self, path: str, sink: Sink, offset: int = 0, length: int | None = None) -> None:
        left = 2**63 if length is None else length
        with (
            self._missing_or_forbidden(path),
            self._transfer(f"RETR {path}", offset, whole=length is None) as data,
        ):
            while left and (piece := data.recv(min(left, CHUNK // 4))):
                sink(piece)
                left -= len(piece)

    def upload(self, path: str, source: BinaryIO) -> None:
        self._send(f"STOR {path}", source)

    def append(self, path: str, source: BinaryIO) -> None:
        self._send(f"APPE {path}", source)

    def _send(self, command: str, source: BinaryIO) -> None:
        with self._transfer(command) as data:
            while piece := source.read(CHUNK // 4):
                data.sendall(piece)

    def rename(self, old: str, new: str) -> None:
        with self._missing_or_forbidden(old):
            self._ask(f"RNFR {old}")
            self._ask(f"RNTO {new}")

    def remove(self, path: str) -> None:
        with self._missing_or_forbidden(path):
            self._ask(f"DELE {path}")

    def make_folder(self, path: str) -> None:
        self._ask(f"MKD {path}")

    def remove_folder(self, path: str) -> None:
        self._try(f"CWD {self.start}")  # a server may refuse to remove the current folder
        self._ask(f"RMD {path}")


def _to_latin1(text: str) -> str:
    return text.encode(errors="surrogateescape").decode("latin-1")


def _from_latin1(text: str) -> str:
    return text.encode("latin-1").decode(errors="surrogateescape")
