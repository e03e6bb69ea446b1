"""A web server on loopback that records what it is sent, and answers as it is told."""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.mail import authority, server_context
from tests.support.ports import free_port, stop_listening

SILENCE, HANG_UP = "silence", "hang up"


@dataclass
class Reply:
    body: object = ""
    """Text, bytes, an iterator of bytes, or anything else as JSON."""
    status: int = 200
    type: str = ""
    headers: dict = field(default_factory=dict)


def html(body):
    return Reply(f"<html><body>{body}</body></html>", type="text/html; charset=utf-8")


def moved(location, status=302):
    return Reply(status=status, headers={"Location": location})


@dataclass
class Request:
    method: str
    path: str
    headers: object
    body: bytes
    status: int | None = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle_expect_100(self):
        return super().handle_expect_100() and not self.wfile.flush()

    def answer(self):
        web = self.server.web
        left = int(self.headers.get("Content-Length", 0))
        while not web.keeps_bodies and left and (piece := self.rfile.read(min(left, 1 << 20))):
            left -= len(piece)
        body = self.rfile.read(left)
        request = Request(self.command, self.path, self.headers, body)
        web.requests.append(request)
        reply = web.reply_to(request)
        if reply in (SILENCE, HANG_UP):
            self.close_connection = True
            return reply == SILENCE and self.rfile.read(1)
        request.status, body, kind = reply.status, reply.body, "text/plain; charset=utf-8"
        if isinstance(body, dict | list):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        self.send_response(reply.status)
        size = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        for name, value in {"Content-Type": reply.type or kind, **size, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)
            self.wfile.flush()
        return None

    do_GET = do_POST = do_PUT = do_OPTIONS = answer

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self.web.sockets.append(connection)
        return connection, address

    def handle_error(self, *_):
        """Clients hang up and distrust it on purpose."""


class WebServer:
    """`pages` maps a path to a reply, or to a function of the request. `script` holds the next replies."""

    keeps_bodies = True

    def __init__(self, folder=None):
        """With a folder, which gets the authority's certificate, it speaks HTTPS."""
        self.port, self.ca_file = free_port(), str(folder / "web-authority.pem") if folder else ""
        self.pages, self.script, self.requests, self.sockets = {}, deque(), [], []
        self.authorization = self.always = self._server = None
        self.certificate_for = "127.0.0.1"

    def url(self, path="/"):
        return f"http{'s' if self.ca_file else ''}://127.0.0.1:{self.port}{path}"

    @property
    def posted(self):
        return [each.body for each in self.requests if each.method in ("POST", "PUT") and each.status == 200]

    def reply_to(self, request):
        if self.authorization and request.headers.get("Authorization") != self.authorization:
            return Reply("Who are you?", 401)
        if self.always or self.script:
            return self.always or self.script.popleft()
        usual = Reply("No such page", 404) if request.method == "GET" else Reply()
        page = self.pages.get(request.path) or self.pages.get(request.path.partition("?")[0], usual)
        return page(request) if callable(page) else page

    def start(self):
        server = self._server = _Server(("127.0.0.1", self.port), _Handler)
        server.web, self.port = self, server.server_port
        server.tls = server_context(self.certificate_for) if self.ca_file else None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        server, self._server = self._server, None
        if server:
            server.shutdown()
            stop_listening(server.socket)
        for connection in self.sockets:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def __enter__(self):
        if self.ca_file:
            authority().cert_pem.write_to_path(self.ca_file)
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
