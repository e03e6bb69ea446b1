"""An HTTP server on loopback that keeps what is posted to it, and answers as a test tells it to."""

import json
import socket
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.support.mail import server_context
from tests.support.ports import free_port, stop_listening


class Webhook:
    """`answer(post)` gives a status and what to send as JSON. `next` holds statuses that come first."""

    def __init__(self, answer=lambda post: (200, {}), certificate_for=None):
        self.answer, self.certificate_for = answer, certificate_for
        self.port, self.posts, self.paths, self.next = free_port(), [], [], deque()
        self.silent = False
        self._stopped = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._stopped.clear()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.hook, self.port = self, self._server.server_port
        if self.certificate_for:
            context = server_context(self.certificate_for)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        if not self._stopped.is_set():
            self._stopped.set()
            self._server.shutdown()
            stop_listening(self._server.socket)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server.hook
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if hook.silent:
            hook._stopped.wait()
        if hook.silent or not text:
            return
        post = json.loads(text) if "json" in self.headers["Content-Type"] else dict(parse_qsl(text))
        status, reply = (hook.next.popleft(), {}) if hook.next else hook.answer(post)
        if status == 200:
            hook.posts.append(post)
            hook.paths.append(self.path)
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", len(data := json.dumps(reply).encode()))
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
