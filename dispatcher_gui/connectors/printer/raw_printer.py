"""A printer that takes bytes on a TCP port, usually 9100. It can tell nothing of itself or of a job."""

import re
import socket
import time

from dispatcher_gui.connectors.printer.client import (
    PDF,
    POSTSCRIPT,
    TEXT,
    PrinterCapabilities,
    PrintJob,
    perhaps_printed,
)
from dispatcher_gui.model.errors import DispatcherError, UnreachableError, explain
from dispatcher_gui.model.files import CHUNK
from dispatcher_gui.model.outcomes import Done, Outcome
from dispatcher_gui.system.tls import why_unreachable

_UNIVERSAL_EXIT = b"\x1b%-12345X"
_LANGUAGES = {PDF: "PDF", POSTSCRIPT: "POSTSCRIPT", TEXT: "PCL"}


class RawPrinter:
    """A printer on a raw TCP port."""

    def __init__(self, label: str, host: str, port: int, timeout: float) -> None:
        self._label, self._address, self._timeout = label, (host, port), timeout

    def abilities(self) -> PrinterCapabilities:
        return PrinterCapabilities((PDF, POSTSCRIPT, TEXT, "application/vnd.hp-pcl"), assumed=True)

    def connect(self) -> socket.socket:
        try:
            return socket.create_connection(self._address, self._timeout)
        except OSError as error:
            raise UnreachableError(f"{self._label} {why_unreachable(error)}") from error

    def print(self, job: PrintJob) -> Outcome:
        """Each copy has a connection of its own, which is the one way that works in any printer's language."""
        head = _job_control(job)
        for copy in range(job.copies):
            with job.document.open() as document:
                try:
                    with self.connect() as connection:
                        connection.sendall(head + document.read(CHUNK))
                        while chunk := document.read(CHUNK):
                            connection.sendall(chunk)
                        if head:
                            connection.sendall(_UNIVERSAL_EXIT)
                        self._wait_for_hang_up(connection)
                except UnreachableError:
                    if not copy:
                        raise
                    return perhaps_printed(
                        f"{self._label} stopped answering after {copy} of {job.copies} copies."
                    )
                except OSError as error:
                    return perhaps_printed(f"{self._label} didn't take the whole job ({explain(error)}).")
        return Done()

    def _wait_for_hang_up(self, connection: socket.socket) -> None:
        """Waits for the printer to hang up, which is the only sign that it has read everything."""
        connection.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + self._timeout
        while connection.recv(4096):
            if time.monotonic() > deadline:
                raise TimeoutError("timed out")

    def close(self) -> None:
        """No connection is kept, since it would lock everyone else out of the printer."""


def _job_control(job: PrintJob) -> bytes:
    """PJL, and only where it is needed: a label or line printer would print it as text."""
    lines = []
    if job.duplex:
        lines.append(f"SET DUPLEX={'OFF' if job.duplex == 'off' else 'ON'}")
    if job.duplex and job.duplex != "off":
        lines.append(f"SET BINDING={job.duplex.replace('-', '').upper()}")
    if job.tray:
        tray = re.sub(r"[ -]", "", job.tray).upper()
        if not re.fullmatch(r"[A-Z0-9_]+", tray):
            raise DispatcherError(f'"{job.tray}" can\'t name a tray on a raw port. Write it as "Tray 2".')
        lines.append(f"SET MEDIASOURCE={'TRAY' * tray.isdigit()}{tray}")
    if not lines:
        return b""
    if job.media_type in _LANGUAGES:
        lines.append(f"ENTER LANGUAGE={_LANGUAGES[job.media_type]}")
    return _UNIVERSAL_EXIT + "".join(f"@PJL {connection}\r\n" for connection in lines).encode()
