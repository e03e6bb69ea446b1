"""A printer, or a queue of CUPS, that takes jobs over IPP."""

import getpass
import selectors
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from math import inf
from typing import BinaryIO
from urllib.parse import urlsplit

from dispatcher_gui.connectors.printer import ipp
from dispatcher_gui.connectors.printer.client import (
    PDF,
    POSTSCRIPT,
    TEXT,
    PrinterCapabilities,
    PrintJob,
    perhaps_printed,
    pick_tray,
)
from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, UnreachableError, explain
from dispatcher_gui.model.files import CHUNK
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry
from dispatcher_gui.system.logins import LoginGuard, LoginUndecided
from dispatcher_gui.system.socket_timeouts import require_minimum_speed
from dispatcher_gui.system.system_trust import system_context
from dispatcher_gui.system.tls import why_unreachable

_SIDES = {"off": "one-sided", "long-edge": "two-sided-long-edge", "short-edge": "two-sided-short-edge"}
_PAPERS = {"na_letter_8.5x11in": "letter", "iso_a4_210x297mm": "a4"}
_WANTED_ATTRIBUTES = (
    "document-format-supported",
    "copies-supported",
    "sides-supported",
    "media-source-supported",
    "media-default",
    "printer-make-and-model",
)
_LARGEST_REPLY = 4_000_000
_BACKLOG_GAP = 0.25
"""Seconds after a job within which the next one follows without a question between them."""
_ATTRIBUTES_LAST = 10
_NOT_FOUND, _CANNOT_BE_ASKED, _TEMPORARY, _BUSY = 0x0406, 0x0501, 0x0505, 0x0507
_LOGIN = "refused the login. Check `username` and `password`, and who is allowed to print there"
_OUTAGES = {
    0x0401: _LOGIN,
    0x0402: _LOGIN,
    0x0403: _LOGIN,
    0x0502: "is out of service for now",
    0x0506: "is not accepting jobs",
    _BUSY: "stays busy. Check whether it needs paper, or is jammed",
}
_REFUSALS = {
    0x0408: "finds the job too large",
    0x040A: "doesn't take this kind of document. Set `format` to one that it does",
    0x040B: "doesn't support the settings for copies, sides or tray",
    0x0411: "can't read the document",
}
_FAULTS_WHILE_PRINTING = 0x0500, 0x0504, 0x0508
_STOPPED_JOB = {7, 8}  # cancelled, aborted
_NOT_AUTHENTICATED = 0x0402
_HTTP_AS_IPP = {401: _NOT_AUTHENTICATED, 403: 0x0401, 404: _NOT_FOUND, 413: 0x0408, 429: _BUSY, 503: 0x0502}


class NoSuchPrinterError(DispatcherError):
    """The server has no printer of that name."""


@dataclass(frozen=True)
class PrinterAccess:
    """The time-out, TLS context and login for reaching a printer."""

    timeout: float = 60
    tls: Callable[[], ssl.SSLContext] = system_context
    username: str = ""
    password: Callable[[], str] = str
    guard: Callable[[str, str, str], LoginGuard] | None = None
    """Gives the guard of a server, user and password."""


class _LocalConnection(HTTPConnection):
    """An HTTP connection over the Unix socket of CUPS."""

    def __init__(self, path: str, timeout: float) -> None:
        super().__init__("localhost", timeout=timeout)
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(self._path)


class IppPrinter:
    """A printer, or a queue of CUPS, that speaks IPP."""

    def __init__(self, label: str, uri: str, access: PrinterAccess, local_socket: str = "") -> None:
        self._label, self._uri, self._access, self._local_socket = label, uri, access, local_socket
        self._connection: HTTPConnection | None = None
        self._printer_attributes = ipp.IppReply(0, {}, ())
        self._asked_at = self._accepted_at = -inf
        self._stays_open = False
        """Whether this connection has answered a request after a job. Some printers hang up after each."""

    def abilities(self) -> PrinterCapabilities:
        if not self._is_in_backlog():
            self._printer_attributes = self._get_attributes()
            self._asked_at, self._stays_open = time.monotonic(), self._accepted_at > -inf
        reply = self._printer_attributes
        if not reply.succeeded and reply.status not in (_CANNOT_BE_ASKED, _BUSY, _TEMPORARY):
            raise self._refusal(reply)
        listed = [media_type.lower() for media_type in reply.texts("document-format-supported")]
        return PrinterCapabilities(
            listed or (PDF, POSTSCRIPT, TEXT),
            not listed,
            _PAPERS.get("".join(reply.texts("media-default")), ""),
            "".join(reply.texts("printer-make-and-model")),
            reply.texts("media-source-supported"),
        )

    def _is_in_backlog(self) -> bool:
        """Whether the printer has just shown that it is there. A job on a stale connection would be left in doubt."""
        now, line = time.monotonic(), self._connection and self._connection.sock
        is_fresh = now - self._accepted_at < _BACKLOG_GAP and now - self._asked_at < _ATTRIBUTES_LAST
        return bool(line and self._stays_open and is_fresh and not _has_hung_up(line))

    def print(self, job: PrintJob) -> Outcome:
        about: list[ipp.Attribute] = [
            (ipp.NAME, "job-name", job.title),
            (ipp.MEDIA_TYPE, "document-format", job.media_type),
        ]
        head = ipp.request(ipp.PRINT_JOB, [*self._addressing(), *about], self._job_attributes(job))
        # Many printers hold one job at a time, so being busy with the last is no reason to give up.
        deadline, pause = time.monotonic() + self._access.timeout, 0.02
        while True:
            with job.document.open() as document:
                self._connect()
                try:
                    reply = self._exchange(head, document, job.document.size)
                except (OSError, HTTPException, ValueError) as error:
                    return perhaps_printed(f"{self._label} didn't confirm the job ({explain(error)}).")
            if reply.succeeded:
                self._accepted_at = time.monotonic()
            if reply.status != _BUSY or time.monotonic() + pause > deadline:
                return self._outcome(reply)
            time.sleep(pause)
            pause = min(pause * 2, 2)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _job_attributes(self, job: PrintJob) -> list[ipp.Attribute]:
        """The job's attributes. They are checked first, since a printer may ignore a tray that it doesn't have."""
        attributes: list[ipp.Attribute] = []
        if job.copies > 1:
            max_copies = max(self._printer_attributes.numbers("copies-supported"), default=job.copies)
            if job.copies > max_copies:
                raise DispatcherError(
                    f"{self._label} can't make {job.copies} copies. Set at most {max_copies}."
                )
            attributes.append((ipp.INTEGER, "copies", job.copies))
        if job.duplex:
            sides = self._printer_attributes.texts("sides-supported")
            if sides and _SIDES[job.duplex] not in sides:
                raise DispatcherError(
                    f"{self._label} can't print {_SIDES[job.duplex]}, only {', '.join(sides)}. Change `duplex`."
                )
            attributes.append((ipp.KEYWORD, "sides", _SIDES[job.duplex]))
        if job.tray:
            tray = pick_tray(job.tray, self._printer_attributes.texts("media-source-supported"), self._label)
            attributes.append((ipp.COLLECTION, "media-col", {"media-source": tray}))
        return attributes

    def _outcome(self, reply: ipp.IppReply) -> Outcome:
        stopped = _STOPPED_JOB.intersection(reply.numbers("job-state"))
        if stopped or reply.status in _FAULTS_WHILE_PRINTING:
            return perhaps_printed(f"{self._label} broke off the job{_status_details(reply)}.")
        if reply.succeeded:
            number = "".join(f" as job {number}" for number in reply.numbers("job-id"))
            ignored = f" It ignored: {', '.join(reply.ignored)}." if reply.ignored else ""
            return Done(f"Accepted{number}.{ignored}")
        if reply.status == _TEMPORARY:
            return Retry(f"{self._label} can't take the job just now{_status_details(reply)}.")
        refusal = self._refusal(reply)
        if isinstance(refusal, UnreachableError):
            raise refusal
        return Failed(str(refusal))

    def _refusal(self, reply: ipp.IppReply) -> DispatcherError:
        if reply.status == _NOT_FOUND:
            return NoSuchPrinterError(
                f"{self._label} was not found on its server. Check its name or address."
            )
        kind = UnreachableError if reply.status in _OUTAGES else DispatcherError
        message = (_OUTAGES | _REFUSALS).get(reply.status, "refused the request")
        return kind(f"{self._label} {message}{_status_details(reply)}.")

    def _addressing(self) -> list[ipp.Attribute]:
        user = self._access.username or _account()
        return [(ipp.URI, "printer-uri", self._uri), (ipp.NAME, "requesting-user-name", user)]

    def _get_attributes(self) -> ipp.IppReply:
        """Asks for the printer's attributes. That is safe to repeat, so it also replaces a stale connection."""
        asked: Sequence[ipp.Attribute] = [
            *self._addressing(),
            (ipp.KEYWORD, "requested-attributes", _WANTED_ATTRIBUTES),
        ]
        kept = self._connection is not None
        self._connect()
        try:
            return self._exchange(ipp.request(ipp.GET_PRINTER_ATTRIBUTES, asked))
        except (OSError, HTTPException, ValueError) as error:
            if kept:
                return self._get_attributes()
            if isinstance(error, OSError):
                raise UnreachableError(f"{self._label} {why_unreachable(error)}") from error
            raise UnreachableError(
                f"{self._label} doesn't answer as a printer does ({explain(error)}). Check its address."
            ) from error

    def _connect(self) -> None:
        if self._connection and self._connection.sock:
            return
        self._accepted_at, self._stays_open = -inf, False
        url, timeout = urlsplit(self._uri), self._access.timeout
        host, port = url.hostname or "", url.port or 631
        if self._local_socket:
            self._connection = _LocalConnection(self._local_socket, timeout)
        elif url.scheme == "ipps":
            self._connection = HTTPSConnection(host, port, timeout=timeout, context=self._access.tls())
        else:
            self._connection = HTTPConnection(host, port, timeout=timeout)
        try:
            self._connection.connect()
            require_minimum_speed(self._connection.sock)
        except OSError as error:
            self.close()
            raise UnreachableError(f"{self._label} {why_unreachable(error)}") from error

    def _exchange(self, head: bytes, document: BinaryIO | None = None, size: int = 0) -> ipp.IppReply:
        access, password = self._access, self._access.password()
        if not password or not access.guard:
            return self._post(head, document, size, password)
        with access.guard(urlsplit(self._uri).netloc, access.username, password).attempt():
            reply = self._post(head, document, size, password)
            if reply.status == _NOT_AUTHENTICATED:
                raise LoginRefusedError(str(self._refusal(reply)))
            if document is None:  # most printers answer this request without checking the login
                raise LoginUndecided
        return reply

    def _post(self, head: bytes, document: BinaryIO | None, size: int, password: str) -> ipp.IppReply:
        connection, url = self._connection, urlsplit(self._uri)
        assert connection
        headers = {"Content-Type": "application/ipp", "Content-Length": str(len(head) + size)}
        if password:
            login = b64encode(f"{self._access.username}:{password}".encode()).decode()
            headers["Authorization"] = f"Basic {login}"
        try:
            with suppress(ConnectionError):  # a printer may refuse early and hang up, and its reply says why
                start = head + (document.read(CHUNK) if document else b"")
                connection.request(
                    "POST", (url.path or "/") + (url.query and f"?{url.query}"), start, headers
                )
                while document and (chunk := document.read(CHUNK)):
                    connection.send(chunk)
            response = connection.getresponse()
            body = response.read(_LARGEST_REPLY)
            if response.status in _HTTP_AS_IPP:
                reply = ipp.IppReply(_HTTP_AS_IPP[response.status], {}, ())
            elif response.status == 426:
                raise UnreachableError(f"{self._label} wants encryption. Start its address with ipps://.")
            elif response.status != 200:
                raise ValueError(f"HTTP {response.status} {response.reason}")
            else:
                reply = ipp.parse(body)
        except BaseException:
            self.close()
            raise
        if not reply.succeeded or not response.isclosed():  # either side may have left something unread
            self.close()
        return reply


def _has_hung_up(line: socket.socket) -> bool:
    """Between requests, anything to read is a sign of that. The default selector would take four system calls."""
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(line, selectors.EVENT_READ)
        return bool(selector.select(0))


def _status_details(reply: ipp.IppReply) -> str:
    details = [*reply.texts("status-message"), *reply.texts("job-state-reasons"), *reply.ignored]
    return f" ({'; '.join([f'IPP status 0x{reply.status:04x}', *details])[:300]})"


@cache
def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "dispatcher"
