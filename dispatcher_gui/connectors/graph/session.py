"""Kept connections to Microsoft Graph, with the account's token, its limits, paging and upload sessions."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar
from urllib.parse import quote

from dispatcher_gui.connectors.graph.limits import limits_of
from dispatcher_gui.connectors.http.client import retry_after
from dispatcher_gui.model.account_settings import NO_ACCOUNT
from dispatcher_gui.model.errors import LoginRefusedError, SetupError, ThrottledError, UnreachableError
from dispatcher_gui.system import oauth
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.http_client import open_client
from dispatcher_gui.system.tls import HUNG_UP, why_unreachable

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
Json = dict[str, Any]
SERVER = "Microsoft 365"
UPLOAD_PIECE = 10 * 320 * 1024
"""Drives want a multiple of 320 KiB, and Outlook less than 4 MB."""
PATIENCE = 10
"""Seconds that a request waits where it is when Graph asks for a pause. A longer one is the engine's to wait out."""
_THROTTLED = "activityLimitReached", "serviceNotAvailable"
_NO_MAILBOX = "Check the mailbox's address, and that it has a licence or is a shared mailbox."
_ADVICE = {
    "ErrorInvalidUser": _NO_MAILBOX,
    "ErrorNonExistentMailbox": _NO_MAILBOX,
    "MailboxNotEnabledForRESTAPI": _NO_MAILBOX,
    "ErrorAccessDenied": "Check the application's mail permissions. A shared mailbox also needs the Full Access right.",
    "ErrorQuotaExceeded": "The mailbox is full.",
    "ErrorExceededMessageLimit": "The mailbox has sent as much as it may in one day.",
    "accessDenied": "Check the application's permissions, and that the account may open this folder or link.",
}
_FORBIDDEN = "Check the application's permissions, and what the account may open."


class GraphRefusal(UnreachableError):
    """An answer of Graph's that is an error. It is an outage, unless the caller knows better."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        self.status, self.code = status, code
        self.answer = " ".join(f"{code or status}: {detail}"[:300].split()).rstrip(":.")
        advice = _ADVICE.get(code, _FORBIDDEN if status == 403 else "")
        super().__init__(f"{SERVER} refused a request ({self.answer}). {advice}".strip())


class AnswerLost(UnreachableError):
    """A request was sent and no whole answer came, so it may have been carried out."""


class GraphSession:
    """Requests about one `place`: a mailbox, or a SharePoint server. Several threads may use it at once.

    Each method may raise `UnreachableError`.
    """

    def __init__(self, context: Context, place: str, timeout: float, prefer: str = "") -> None:
        account = context.settings.account
        if not account.uses_graph:
            raise SetupError(NO_ACCOUNT)
        self._origin = f"{account.usual_graph_url}/"
        self.root = f"{self._origin}v1.0"
        self._login = oauth.OAuthLogin(account.oauth, context.home, account.address, account.ca_file, timeout)
        self.limits, self._prefer = limits_of(self.root, place), prefer
        self._idle: list[httpx.Client] = []
        """Each request has a client to itself. A shared pool can mistake another thread's reply for a hang-up."""

    def ask(self, method: str, path: str, **request: Any) -> Json:
        """`path` is below the root, or a link that Graph gave. `request` has httpx's arguments."""
        return self.stream(method, path, _json, **request)

    def find(self, path: str) -> Json | None:
        try:
            return self.ask("GET", path)
        except GraphRefusal as refusal:
            if refusal.status != 404:
                raise
        return None

    def pages(self, path: str) -> Iterator[Json]:
        """A page may be empty though more follow."""
        while path:
            yield (page := self.ask("GET", path))
            path = page.get("@odata.nextLink", "")

    def listed(self, path: str) -> list[Json]:
        return [item for page in self.pages(path) for item in page["value"]]

    def stream(self, method: str, path: str, read: Callable[["httpx.Response"], T], **request: Any) -> T:
        """Gives what `read` makes of the answer, whose body is still unread."""
        url = self.root + path if path.startswith("/") else path
        if not url.lower().startswith(self._origin.lower()):
            raise UnreachableError(
                f"{SERVER} gave a link to another server, and Dispatcher won't send your sign-in there."
            )
        headers = ({"Prefer": self._prefer} if self._prefer else {}) | request.pop("headers", {})

        def present(token: str) -> T:
            signed = headers | {"Authorization": f"Bearer {token}"}
            try:
                return self._exchange(method, url, read, headers=signed, **request)
            except GraphRefusal as refusal:
                if refusal.status != 401:
                    raise
                raise LoginRefusedError(
                    f"{SERVER} refused the login ({refusal.answer}). Check the application's permissions, and "
                    "sign in again."
                ) from None

        return oauth.log_in(self._login, self.root, present, per_request=True)

    def transfer(self, method: str, url: str, read: Callable[["httpx.Response"], T], **request: Any) -> T:
        """For the address of a download or an upload session. It is its own permission, and gets no token."""
        if not url.startswith(("https://", self._origin)):
            raise UnreachableError(
                f"{SERVER} gave an address without encryption, and Dispatcher won't use it."
            )
        return self._exchange(method, url, read, **request)

    def upload(self, path: str, description: Json, source: BinaryIO, size: int, **request: Any) -> None:
        """Opens an upload session at `path`, and sends it `size` bytes."""
        url = self.ask("POST", path, json=description, **request)["uploadUrl"]
        for start in range(0, size, UPLOAD_PIECE):
            piece, end = source.read(UPLOAD_PIECE), min(start + UPLOAD_PIECE, size)
            headers = {
                "Content-Range": f"bytes {start}-{end - 1}/{size}",
                "Content-Type": "application/octet-stream",
            }
            try:
                answer = self.transfer("PUT", url, _json, content=piece, headers=headers)
            except GraphRefusal as refusal:
                # It has expired, or lost its place, so a new one is needed.
                if refusal.status in (401, 404, 410, 416):
                    raise GraphRefusal(500, refusal.code, "the upload was broken off") from None
                raise
        if answer.get("nextExpectedRanges"):
            raise GraphRefusal(500, "", "the upload is incomplete")

    def _exchange(self, method: str, url: str, read: Callable[["httpx.Response"], T], **request: Any) -> T:
        deadline = time.monotonic() + PATIENCE
        while True:
            with self.limits.turn(deadline):
                try:
                    return self._send(method, url, read, request)
                except ThrottledError as error:
                    if error.after is None:
                        raise
                    self.limits.pause(max(error.after, 0.05), str(error))

    def _send(self, method: str, url: str, read: Callable[["httpx.Response"], T], request: Json) -> T:
        import httpx

        login, idle = self._login, self._idle
        try:
            http = idle.pop()
        except IndexError:
            http = open_client(
                login.ca_file, login.home, login.timeout, by_proxy=self.root.startswith("https:")
            )
        try:
            with closing(http.send(http.build_request(method, url, **request), stream=True)) as reply:
                if reply.is_error:
                    raise _error_of(reply)
                return read(reply)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            is_unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            reason = why_unreachable(error, HUNG_UP if isinstance(error, httpx.RemoteProtocolError) else "")
            raise (UnreachableError if is_unsent else AnswerLost)(f"{SERVER} {reason}") from None
        finally:
            idle.append(http)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def _json(reply: "httpx.Response") -> Json:
    """Only a request that changes something may be answered with nothing."""
    with suppress(ValueError):
        is_empty = not reply.read() and reply.request.method != "GET"
        if reply.is_success and isinstance(answer := {} if is_empty else reply.json(), dict):
            return answer
    raise UnreachableError(
        f"The answer (HTTP {reply.status_code}) didn't come from {SERVER}. Check the proxy, and graph_url "
        "under [account]."
    )


def _error_of(reply: "httpx.Response") -> UnreachableError:
    code = detail = ""
    with suppress(ValueError, LookupError, TypeError):
        reply.read()
        error = reply.json()["error"]
        code, detail = str(error["code"]), str(error["message"])
    refusal = GraphRefusal(reply.status_code, code, detail)
    if reply.status_code in (429, 503, 509) or code in _THROTTLED:
        return ThrottledError(f"{SERVER} asks for a pause ({refusal.answer}).", retry_after(reply))
    return refusal


segment = partial(quote, safe="@", errors="replace")
"""A name or an ID as one part of an address."""


def timestamp(written: str | None) -> float:
    return datetime.fromisoformat(written).timestamp() if written else 0
