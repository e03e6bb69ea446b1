"""The HTTP client for one web server: its login, its redirects, and its error messages."""

import base64
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from html import unescape
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from dispatcher_gui.connectors.http import request_templates as templates
from dispatcher_gui.connectors.http.request_templates import Sealed
from dispatcher_gui.connectors.http.settings import WebSettings
from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, UnreachableError
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.http_client import open_client
from dispatcher_gui.system.logins import LoginUndecided, guard_for
from dispatcher_gui.system.secrets import conceal, redact
from dispatcher_gui.system.tls import why_unreachable

if TYPE_CHECKING:
    from http.cookiejar import CookieJar

    import httpx

_MAX_REDIRECTS = 10
_EXCERPT = 300
_START_BYTES = 64 * 1024
Body = bytes | Callable[[], Iterable[bytes]]
"""The bytes, or for a large body a function that streams it from its start."""


class NoAnswerError(DispatcherError):
    """The request went out, and may have been carried out."""


class HttpCall(Struct, frozen=True):
    """A request's address and headers, with no secret in them yet."""

    url: Sealed
    headers: dict[str, Sealed]

    @classmethod
    def of(cls, settings: WebSettings, fields: Mapping[str, Any]) -> "HttpCall":
        headers = {
            name.lower(): templates.seal(value, fields, templates.in_header)
            for name, value in settings.headers.items()
        }
        return cls(templates.seal_url(settings.url, fields), headers)


class HttpClient:
    """Connections to one server, which are made when first needed. Several threads may use it at once."""

    def __init__(self, settings: WebSettings, context: Context) -> None:
        self._settings, self._context, self._server = settings, context, settings.server
        self._login_references = [name for name in settings.secrets if name != settings.key_file]
        self._idle: list[httpx.Client] = []
        self._secrets: dict[str, str] = {}

    @cached_property
    def _cookies(self) -> "CookieJar":
        from http.cookiejar import CookieJar

        return CookieJar()

    def secret(self, reference: str) -> str:
        """A keyring is too slow to ask for each request, so a value is kept until it is refused."""
        if (value := self._secrets.get(reference)) is None:
            value = self._secrets[reference] = self._context.secret(reference)
        return value

    @contextmanager
    def _client(self) -> Iterator["httpx.Client"]:
        """An httpx client for this thread alone. A shared pool can mistake another thread's reply for a hang-up."""
        idle, settings = self._idle, self._settings
        try:
            client = idle.pop()
        except IndexError:
            home = self._context.home
            client = open_client(settings.ca_file, home, settings.timeout, settings.key_file, self._cookies)
        try:
            yield client
        finally:
            idle.append(client)

    def url_of(self, call: HttpCall) -> str:
        return templates.unseal_url(call.url, self.secret)

    def headers_of(self, call: HttpCall) -> dict[str, str]:
        settings, headers = self._settings, {}
        if settings.token:
            headers["authorization"] = f"Bearer {templates.in_header(self.secret(settings.token))}"
        elif settings.username or settings.password:
            credentials = f"{settings.username}:{self.secret(settings.password)}"
            login = base64.b64encode(credentials.encode()).decode()
            conceal(login)
            headers["authorization"] = f"Basic {login}"
        for name, value in call.headers.items():
            headers[name] = templates.unseal(value, self.secret, templates.in_header)
        return headers

    @contextmanager
    def request(
        self, method: str, url: str, headers: Mapping[str, str], body: Body = b"", delivers: bool = False
    ) -> Iterator["httpx.Response"]:
        """The reply, with its body still to be read. If the request `delivers`, no redirect turns it into a GET."""
        server, login = self._server, self._login_in(headers)
        with self._translated_errors(), self._client() as client:
            for _ in range(_MAX_REDIRECTS):
                content = body() if callable(body) else body
                encoded = {name.encode(): value.strip().encode() for name, value in headers.items()}
                request = client.build_request(method, url, headers=encoded, content=content)
                with closing(self._send(client, request, login)) as reply:
                    if reply.status_code in (401, 403):
                        self._secrets.clear()
                    redirect, keeps_method = reply.next_request, reply.status_code in (307, 308)
                    is_same_origin = redirect is not None and is_same_server(request.url, redirect.url)
                    if redirect is None or (delivers and not (keeps_method and is_same_origin)):
                        yield reply
                        return
                    url = str(redirect.url)
                if not keeps_method:
                    method, body = "GET", b""
                if not is_same_origin:
                    headers, login = {}, []
                    drops_tls = (request.url.scheme, redirect.url.scheme) == ("https", "http")
                    if body or redact(url) != url or drops_tls:
                        raise DispatcherError(
                            f"{server} sends the request on to {redirect.url.scheme}://{redirect.url.host}, which "
                            "isn't safe to follow. If that is the right server, put it in `url`."
                        )
            raise DispatcherError(f"{server} redirects more than {_MAX_REDIRECTS} times. Check `url`.")

    def _login_in(self, headers: Mapping[str, str]) -> list[str]:
        """The secrets that a request with these headers logs in with."""
        if "authorization" in headers:
            return [headers["authorization"]]
        return [*map(self.secret, self._login_references)]

    def _send(self, client: "httpx.Client", request: "httpx.Request", login: list[str]) -> "httpx.Response":
        if not login:
            return client.send(request, stream=True)
        server = self._server
        try:
            with guard_for(self._context.home, server, "", *login).attempt(per_request=True):
                reply = client.send(request, stream=True)
                if reply.status_code == 401:
                    with closing(reply):
                        raise LoginRefusedError(complaint(server, reply))
                if not reply.is_success:
                    raise LoginUndecided
        except LoginRefusedError:
            self._secrets.clear()  # so that a corrected one is read
            raise
        return reply

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        import httpx

        server = self._server
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise UnreachableError(f"{server} {why_unreachable(error)}") from None
        except httpx.TimeoutException:
            raise NoAnswerError(f"{server} didn't answer within {self._settings.timeout:g} s.") from None
        except (httpx.NetworkError, httpx.RemoteProtocolError):
            raise NoAnswerError(f"{server} broke off before it had answered in full.") from ConnectionError()
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise DispatcherError(redact(f"The request to {server} failed: {error}")) from None

    def close(self) -> None:
        self._secrets = {}
        vars(self).pop("_cookies", None)
        while self._idle:
            self._idle.pop().close()


def is_same_server(current: "httpx.URL", other: "httpx.URL") -> bool:
    to_tls = (current.scheme, current.port, other.scheme, other.port) == ("http", None, "https", None)
    return current.host == other.host and (
        to_tls or (current.scheme, current.port) == (other.scheme, other.port)
    )


def start_of(reply: "httpx.Response") -> bytes:
    """The start of the body, as far as it can be read. Reading a short one to its end keeps the connection open."""
    import httpx

    data, deadline = b"", time.monotonic() + 5
    with suppress(httpx.HTTPError):
        for chunk in reply.iter_bytes():
            data += chunk[:_START_BYTES]
            if len(data) >= _START_BYTES or time.monotonic() > deadline:
                break
    return data


def complaint(server: str, reply: "httpx.Response") -> str:
    """An error message with the reply's status and the start of its text."""
    text = start_of(reply).decode(reply.encoding or "utf-8", "replace")
    if "html" in reply.headers.get("content-type", ""):
        text = unescape(re.sub(r"(?is)<(style|script)[^<]*|<[^<>]*>", " ", text))
    text = " ".join(redact(text).split())
    message = f"{server} answered {reply.status_code} {reply.reason_phrase}".strip()
    message += f": {text[:_EXCERPT].rstrip('.')}{'…' if len(text) > _EXCERPT else '.'}" if text else "."
    if reply.status_code in (401, 407):
        return f"{message} The login was refused: check the user name and password, or the token."
    if reply.has_redirect_location:
        return f"{message} It points to {redact(reply.headers['location'])[:_EXCERPT]}. Check `url`."
    return message


def retry_after(reply: "httpx.Response") -> float | None:
    message = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", message):
        return float(message)
    with suppress(ValueError, OverflowError):
        if when := parsedate_tz(message):
            return max(mktime_tz(when) - time.time(), 0)
    return None
