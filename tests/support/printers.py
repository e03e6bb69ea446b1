"""Printers on loopback: CUPS's own test printer, a private CUPS, a raw port, and one that answers as told."""

import os
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pypdfium2
import trustme

from tests.support.homes import wait_for
from tests.support.ports import free_port, is_listening, stop_listening
from tests.support.programs import program

USUAL = "application/pdf,application/postscript,text/plain"


def page_texts(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        return [page.get_textpage().get_text_range() for page in document]


@contextmanager
def _running(command, log, address, **environment):
    with open(log, "ab") as out:
        process = subprocess.Popen([*map(str, command)], stdout=out, stderr=out, env=os.environ | environment)
    try:
        wait_for(lambda: is_listening(address) or process.poll() is not None, what=command[0])
        assert process.poll() is None, log.read_text()
        yield
    finally:
        process.kill()
        process.wait()
        # A child that it has just forked holds its socket, and would pass for the next server.
        wait_for(lambda: not is_listening(address), what=f"the end of {command[0]}")


class EvePrinter(ExitStack):
    """ippeveprinter. It speaks TLS on the same port, with a certificate that `ca_file` vouches for."""

    def __init__(self, formats=USUAL):
        super().__init__()
        # A socket's path must be short.
        self.folder, self._formats = Path(self.enter_context(tempfile.TemporaryDirectory())), formats
        self.port = free_port()
        self.url, self.ca_file = f"ipp://localhost:{self.port}/ipp/print", self.folder / "ca.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("localhost")
        certificate.cert_chain_pems[0].write_to_path(self.folder / "localhost.crt")
        certificate.private_key_pem.write_to_path(self.folder / "localhost.key")
        bus = self.folder / "bus"
        self._bus, self._spools = f"unix:path={bus}", []
        command = [program("dbus-daemon"), "--session", f"--address={self._bus}"]
        self.enter_context(_running(command, self.folder / "bus.log", bus))
        self._printer = self.enter_context(ExitStack())
        self.start()

    def start(self):
        self._spools.append(Path(tempfile.mkdtemp(dir=self.folder)))  # it numbers its jobs from 1 again
        command = [
            program("ippeveprinter"),
            "-vv",
            "-2",
            "-r",
            "off",
            "-n",
            "localhost",
            "-p",
            self.port,
            "-k",
        ]
        command += [
            "-d",
            self._spools[-1],
            "-K",
            self.folder,
            "-f",
            self._formats,
            "-c",
            "/bin/true",
            "Office",
        ]
        self._printer.enter_context(
            _running(command, self.folder / "log", self.port, DBUS_SYSTEM_BUS_ADDRESS=self._bus)
        )

    def stop(self):
        self._printer.close()

    @property
    def log(self):
        """Every request, as CUPS's own library read it."""
        return (self.folder / "log").read_text("utf-8", "replace")

    @property
    def jobs(self):
        def documents(spool):
            found = [path for path in spool.iterdir() if path.suffix != ".prn"]
            return sorted(found, key=lambda path: int(path.name.partition("-")[0]))

        return [path.read_bytes() for spool in self._spools for path in documents(spool)]


class Cups(ExitStack):
    """A scheduler on a socket of its own, with one paused queue, "Accounts", that keeps what it is given."""

    def __init__(self):
        super().__init__()
        folder = self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.socket = folder / "socket"
        places = "ServerRoot", "CacheDir", "StateDir", "DataDir", "ServerKeychain"
        files = [
            *(f"{key} {folder}" for key in places),
            f"RequestRoot {folder}/jobs",
            f"TempDir {folder}/tmp",
        ]
        files += [f"{log}Log stderr" for log in ("Access", "Error", "Page")] + [
            f"Printcap {folder}/printcap",
            "FileDevice Yes",
        ]
        (folder / "cups-files.conf").write_text("\n".join(files) + "\n")
        (folder / "cupsd.conf").write_text(f"Listen {self.socket}\nBrowsing No\nWebInterface No\n")
        for name in "mime", "jobs", "tmp":
            (folder / name).mkdir()
        (folder / "mime/mime.types").write_text("application/pdf pdf\napplication/octet-stream\n")
        (folder / "printers.conf").write_text(
            "<Printer Accounts>\nDeviceURI file:///dev/null\nState Stopped\nAccepting Yes\n</Printer>\n"
        )
        command = [program("cupsd"), "-f", "-c", folder / "cupsd.conf", "-s", folder / "cups-files.conf"]
        nowhere = f"unix:path={folder}/no-bus"
        self.enter_context(_running(command, folder / "log", self.socket, DBUS_SYSTEM_BUS_ADDRESS=nowhere))

    @property
    def jobs(self):
        return [path.read_bytes() for path in sorted((self.folder / "jobs").glob("d*-001"))]


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


class _Threaded:
    def __enter__(self):
        self.port = free_port()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._server = self.server_type(("127.0.0.1", self.port), self.handler)
        self._server.printer = self
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        stop_listening(self._server.socket)


class _RawHandler(socketserver.StreamRequestHandler):
    def handle(self):
        printer = self.server.printer
        if printer.breaks_off:
            self.rfile.read(1)
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif data := self.rfile.read():
            printer.jobs.append(data)


class RawPort(_Threaded):
    server_type, handler = _Server, _RawHandler

    def __init__(self):
        self.jobs, self.breaks_off = [], False

    @property
    def url(self):
        return f"socket://127.0.0.1:{self.port}"


class _IppHandler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1

    def do_POST(self):
        printer, body, status = self.server.printer, self.rfile.read(int(self.headers["Content-Length"])), 0
        if body[2:4] == b"\0\2":
            printer.jobs.append(body)
            status = printer.answers.pop(0) if printer.answers else 0
            self.close_connection = printer.hangs_up_after_jobs
        else:
            printer.questions += 1
        if status in ("hang up", "silence"):
            self.rfile.read(1 if status == "silence" else 0)
            self.close_connection = True
            return
        words = b"\x41\0\x0estatus-message\0\x09Its words"
        reply = (
            b"<html>" if status == "a page" else struct.pack(">HHI", 0x101, status, 1) + b"\1" + words + b"\3"
        )
        self.send_response(printer.http_status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class ScriptedPrinter(_Threaded):
    """Gives each job the next of `answers`: an IPP status, "hang up", "silence" or "a page"."""

    server_type, handler = ThreadingHTTPServer, _IppHandler
    questions, hangs_up_after_jobs = 0, False

    def __init__(self, *answers, http_status=200):
        self.answers, self.http_status, self.jobs = [*answers], http_status, []

    @property
    def url(self):
        return f"ipp://127.0.0.1:{self.port}/ipp/print"
