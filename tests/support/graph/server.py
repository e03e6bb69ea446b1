"""Microsoft's sign-in service and Graph on loopback, written from their reference pages.

It has small pages, ends tokens, links and upload sessions on request, and notes in `breaches` whatever the reference
forbids a client to do.
"""

import atexit
import json
import os
import re
import shutil
import socket
import tempfile
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode

from tests.support.graph.answers import Answer, Refusal
from tests.support.graph.drives import Drives
from tests.support.graph.identity import CLIENT_ID, CLIENT_SECRET, TENANT, USER, Identity
from tests.support.graph.outlook import Outlook
from tests.support.mail import authority, server_context
from tests.support.remote.gate import Gate

LOST = "carry it out, and hang up"


@cache
def _tls():
    """One file for all tests, since a client loads this computer's authorities again for each."""
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    authority().cert_pem.write_to_path(path := os.path.join(folder, "authority.pem"))
    return server_context(), path


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    base: str
    raw_path: str
    user: str = ""
    """Blank for an application's own token."""
    page_size: int = 3

    @property
    def json(self):
        return json.loads(self.body)

    def page(self, items, last=None):
        """The second page is empty, as the reference warns that one may be."""
        size, number = self.page_size, int(self.query.get("$skiptoken", 0))
        start = max(number - 1, 0) * size if number != 1 else size
        answer = {"value": [] if number == 1 else items[start : start + size]}
        if number == 1 or start + size < len(items):
            query = urlencode(self.query | {"$skiptoken": number + 1})
            return answer | {"@odata.nextLink": f"{self.base}{self.raw_path}?{query}"}
        return answer | (last or {})


@dataclass
class Trouble:
    pattern: str
    answer: object
    after_work: bool = False


@dataclass
class MicrosoftCloud:
    identity: Identity = field(default_factory=Identity)
    requests: list = field(default_factory=list)
    breaches: list = field(default_factory=list)
    delay: float = 0
    most_at_once: int = 0
    page_size: int = 3

    def __enter__(self):
        self.outlook, self.drives = Outlook(self), Drives(self)
        self.uploads, self._troubles, self._busy, self._paused_until = {}, deque(), Counter(), 0
        self.lock, self.tls = threading.RLock(), _tls()[0]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.cloud, self._server.handle_error = self, lambda *_: None
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.gate = Gate(self._server.server_port)
        self.url = f"https://127.0.0.1:{self.gate.port}"
        self.content_url = f"https://127.0.0.1:{self._server.server_port}"
        """Downloads and uploads are at another server than Graph's."""
        return self

    def __exit__(self, *error):
        self.gate.close()
        self._server.shutdown()
        self._server.server_close()
        assert self.breaches == [], self.breaches

    def application(self):
        """The [account] table before anybody has signed in."""
        places = {"login_url": self.url, "graph_url": self.url, "ca_file": _tls()[1]}
        return {"client_id": CLIENT_ID, "tenant": TENANT, **places}

    def account(self, folder, as_application=False, **more):
        folder.mkdir(parents=True, exist_ok=True)
        table = self.application() | {"address": USER}
        key, secret = (
            ("client_secret", CLIENT_SECRET) if as_application else ("refresh_token", "refresh-sesame")
        )
        (folder / key).write_text(secret)
        return table | {key: f"file:{folder / key}"} | more

    def refuse(self, pattern, status, code="", after_work=False, **headers):
        """Answers the next request whose "METHOD path" matches with this error."""
        answer = Refusal(
            status, code, headers={name.replace("_", "-"): value for name, value in headers.items()}
        )
        self._troubles.append(Trouble(pattern, answer, after_work))

    def throttle(self, pattern, seconds, status=429, after_work=False):
        self.refuse(pattern, status, "ApplicationThrottled", after_work, Retry_After=str(seconds))

    def lose_answer(self, pattern):
        self._troubles.append(Trouble(pattern, LOST, True))

    def made(self, pattern):
        return [line for line in self.requests if re.search(pattern, line)]

    def open_upload(self, piece_unit, finish):
        self.uploads[key := f"u{len(self.requests)}"] = bytearray(), piece_unit, finish
        return {"uploadUrl": f"{self.content_url}/upload/{key}?authtoken=x", "nextExpectedRanges": ["0-"]}

    def answer(self, request):
        request.page_size = self.page_size
        is_graph = request.path.startswith("/v1.0/")
        with self.lock:
            self.requests.append(line := f"{request.method} {request.path}")
            if is_graph and time.monotonic() < self._paused_until:
                self._during_pause.append(line)
                # Three other requests may have been under way when the pause was asked for.
                if self._during_pause.count(line) > 1 or len(self._during_pause) > 4:
                    self.breaches.append(f"{line} came before Retry-After had passed")
            trouble = next((each for each in self._troubles if re.search(each.pattern, line)), None)
            if trouble:
                self._troubles.remove(trouble)
            self._busy[is_graph] += 1
            self.most_at_once = max(self.most_at_once, self._busy[True])
        time.sleep(self.delay)
        with self.lock:
            self._busy[is_graph] -= 1
            try:
                answer = self._route(request) if not trouble or trouble.after_work else None
            except Refusal as refusal:
                answer = refusal
            if trouble and "Retry-After" in getattr(trouble.answer, "headers", ()):
                self._paused_until = time.monotonic() + float(trouble.answer.headers["Retry-After"])
                self._during_pause = [line]
            return trouble.answer if trouble else answer

    def _route(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.base != self.url:
            if token:
                self.breaches.append(f"the token was sent with {request.path}")
            return self._upload(request) if request.method == "PUT" else self.drives.download(request)
        if not request.path.startswith("/v1.0/"):
            return self.identity.answer(request)
        if token not in self.identity.access_tokens:
            raise Refusal(401, "InvalidAuthenticationToken")
        request.user, request.path = self.identity.access_tokens[token], request.path.removeprefix("/v1.0")
        if request.path.startswith("/me/") and not request.user:
            raise Refusal(400, "BadRequest", "/me request is only valid with delegated authentication flow.")
        if re.match(r"/(drives|sites|shares)/|/(me|users/[^/]+)/drive$", request.path):
            return self.drives.answer(request)
        if len(request.body) > 4 * 1024**2 and not request.path.endswith("/attachments"):
            raise Refusal(413, "RequestEntityTooLarge")
        return self.outlook.answer(request)

    def _upload(self, request):
        if not (upload := self.uploads.get(request.path.rpartition("/")[2])):
            raise Refusal(404, "itemNotFound")
        data, unit, finish = upload
        start, end, total = map(
            int, re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", request.headers["Content-Range"]).groups()
        )
        if start != len(data) or end + 1 - start != len(request.body):
            raise Refusal(416, "invalidRange")
        if len(request.body) > 4_000_000 or (end + 1 < total and len(request.body) % unit):
            self.breaches.append(f"a piece of {len(request.body)} bytes")
        data += request.body
        return finish(bytes(data)) if len(data) == total else {"nextExpectedRanges": [f"{len(data)}-"]}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.request = self.server.cloud.tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def finish(self):
        super().finish()
        self.request.close()

    def do_GET(self):
        cloud, (path, _, query) = self.server.cloud, self.path.partition("?")
        body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
        if len(body) < length:  # the client has died, and the reference says that none of it counts
            self.close_connection = True
            return
        base = f"https://{self.headers['Host']}"
        request = Request(self.command, unquote(path), dict(parse_qsl(query)), self.headers, body, base, path)
        try:
            answer = cloud.answer(request)
        except Exception as error:
            cloud.breaches.append(f"{self.command} {self.path}: {error!r}")
            answer = LOST
        if answer is LOST:
            self.close_connection = True
            return
        answer = Answer(200, answer) if isinstance(answer, dict) else answer
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        headers = {"Content-Length": len(data), **answer.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        with suppress(OSError):
            self.wfile.write(f"HTTP/1.1 {answer.status} -\r\n{head}\r\n".encode() + data)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
