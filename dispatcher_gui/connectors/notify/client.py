"""Sends text messages and chat through Apprise, which returns only success or failure and logs the cause."""

import logging
import re
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import apprise
from requests import RequestException, Timeout
from urllib3.exceptions import ConnectTimeoutError

from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, SetupError
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry, Throttled, Unreachable
from dispatcher_gui.system.tls import why_unreachable
from dispatcher_gui.system.urllib3_connections import adapt_urllib3

_WEBHOOKS = {"json", "jsons", "form", "forms", "xml", "xmls"}
_STATUS = re.compile(r"\b(?:error|status|code)[=: ]+([1-5]\d\d)\b", re.IGNORECASE)
_OWN_NTFY = re.compile(r"ntfys?://([^/?]*@)?(?!ntfy\.sh\b)[^/?@]*[.:][^/?@]*([/?]|$)", re.IGNORECASE)
_NEVER_SENT = ConnectTimeoutError, socket.gaierror, ssl.SSLError


@dataclass
class _LoggedErrors:
    """What Apprise logged during one call. The text is dropped, since it may quote any part of the URL."""

    complaints: int = 0
    status: int = 0
    causes: list[BaseException] = field(default_factory=list)

    def add(self, error: BaseException | None) -> None:
        while error:
            self.causes.append(error)
            error = error.__cause__ or error.__context__


_logged: ContextVar[_LoggedErrors] = ContextVar("heard")


class _AppriseLogHandler(logging.Handler):
    """A log handler that adds Apprise's records to the current `_LoggedErrors`."""

    def emit(self, record: logging.LogRecord) -> None:
        logged = _logged.get(_LoggedErrors())
        logged.complaints += 1
        error = sys.exception()  # Apprise logs while it handles the error
        if isinstance(error, RequestException | OSError):
            logged.add(error)
        if status := _STATUS.search(record.getMessage()):
            logged.status = int(status[1])


_log = logging.getLogger("apprise")
_log.propagate = False
_log.setLevel(logging.WARNING)
_log.addHandler(_AppriseLogHandler())
adapt_urllib3()


@contextmanager
def _capturing_log() -> Iterator[_LoggedErrors]:
    logged = _LoggedErrors()
    token = _logged.set(logged)
    try:
        yield logged
    finally:
        _logged.reset(token)


def _parsed(url: str) -> tuple[Any, int]:
    with _capturing_log() as logged:
        return apprise.Apprise.instantiate(url), logged.complaints


def holds_secret(url: str) -> bool:
    """Whether Apprise would hide any of it."""
    service, _ = _parsed(url)
    return service is not None and bool(service.url(privacy=True) != service.url(privacy=False))


def open_service(url: str, shown: str, to: str = "") -> Any:
    """Apprise's object for `url`, with one more recipient. It connects to nothing."""
    plain, complaints = _parsed(url)
    service, more = _parsed(_addressed(url, to)) if to else (plain, complaints)
    if service is None and plain is None:
        raise SetupError(f"{shown} is not an address that Apprise understands. See Alerts in the manual.")
    if not to or _is_webhook(url):
        return service
    if service is not None and "to" not in service.template_args:
        raise DispatcherError(f"{service.service_name} ({shown}) takes no recipients. Leave `to` blank.")
    # Several services drop a number that they can't read, and then text the sender instead.
    if service is None or more > complaints or getattr(service, "targets", None) == []:
        raise DispatcherError(f'"{to}" is not a recipient that {shown} can reach. Correct it, and resubmit.')
    return service


def _is_webhook(url: str) -> bool:
    return url.partition(":")[0].lower() in _WEBHOOKS


def _addressed(url: str, to: str) -> str:
    if _OWN_NTFY.match(url) and "mode=" not in url:  # Apprise would take its host for a public topic
        url += f"{'&' if '?' in url else '?'}mode=private"
    key = ":to" if _is_webhook(url) else "to"  # the colon adds it to what is posted
    return f"{url}{'&' if '?' in url else '?'}{key}={quote(to, safe='')}"


def send(service: Any, shown: str, title: str, body: str, timeout: float, ca_file: str) -> Outcome:
    service.socket_connect_timeout = service.socket_read_timeout = timeout
    service.verify_certificate = ca_file or True
    service.redirects = False  # a POST would become a GET, whose 200 would pass for a delivery
    with _capturing_log() as logged:
        try:
            if service.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT):
                return Done()
        except Exception as error:  # its text may quote the URL
            logged.add(error)
    return _outcome(logged, f"{service.service_name} ({shown})")


def _outcome(logged: _LoggedErrors, service_label: str) -> Outcome:
    if logged.status in (401, 403):
        raise LoginRefusedError(
            f"{service_label} refused the login (HTTP {logged.status}). Check the token in its address."
        )
    if logged.status == 429:
        return Throttled(f"{service_label} asks for messages to come more slowly (HTTP 429).")
    if logged.status == 408 or logged.status >= 500:
        return Retry(f"{service_label} can't take the message at the moment (HTTP {logged.status}).")
    if logged.status >= 300:
        return Failed(
            f"{service_label} refused the message (HTTP {logged.status}). Check its address and the recipient."
        )
    os_errors = [
        cause
        for cause in logged.causes
        if isinstance(cause, OSError) and not isinstance(cause, RequestException)
    ]
    if os_errors and any(
        isinstance(cause, (*_NEVER_SENT, ConnectionRefusedError)) for cause in logged.causes
    ):
        return Unreachable(f"{service_label} {why_unreachable(os_errors[0])}")
    if any(isinstance(cause, Timeout | TimeoutError) for cause in logged.causes):
        return Retry(f"{service_label} didn't answer in time, so the message may or may not have gone.")
    kind = f" ({type(logged.causes[-1]).__name__})" if logged.causes else ""
    return Retry(f"{service_label} didn't take the message{kind}. Check its address, and the account there.")
