"""OAuth2 access tokens for mail logins. All connections share one, and one of them at a time renews it."""

import hashlib
import logging
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import msgspec

from dispatcher_gui.connections import secrets
from dispatcher_gui.connections.tls import HUNG_UP, why_unreachable
from dispatcher_gui.connections.web.http_client import open_client
from dispatcher_gui.model.errors import DispatcherError, SetupError, UnreachableError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import OAuthSettings

log = logging.getLogger(__name__)
_CURES = {
    "invalid_grant": "The refresh token has expired or was revoked: sign in again (dispatcher secret sign-in).",
    "invalid_client": "Check client_id, and that client_secret is right and hasn't expired.",
}


class _Reply(msgspec.Struct):
    access_token: str = ""
    expires_in: float = 300
    refresh_token: str | None = None
    error: str = ""
    error_description: str | None = None


@dataclass
class _Grant:
    lock: threading.Lock = field(default_factory=threading.Lock)
    token: str = ""
    good_until: float = 0
    """By the wall clock, which runs on while a computer sleeps."""
    failure: DispatcherError | None = None


_grants: dict[tuple[Home, OAuthSettings], _Grant] = {}
_unsaved: dict[str, str] = {}
"""The successors of stored refresh tokens, where those couldn't be replaced."""


def access_tokens(settings: OAuthSettings, home: Home, ca_file: str, timeout: float) -> Iterator[str]:
    """The token to log in with. If that was an old one and the caller asks again, a new one follows."""
    grant = _grants.setdefault((home, settings), _Grant())
    tried = grant.token if time.time() < grant.good_until else ""
    if tried:
        yield tried
    earlier = grant.failure
    with grant.lock:
        if grant.failure and grant.failure is not earlier:  # those who waited needn't each fail in turn
            raise type(grant.failure)(str(grant.failure))
        if grant.token == tried or time.time() >= grant.good_until:
            try:
                reply = _renew(settings, home, ca_file, timeout)
            except DispatcherError as error:
                grant.failure = error
                raise
            if grant.token != reply.access_token:
                secrets.retire(grant.token)
            grant.token, grant.good_until = reply.access_token, time.time() + reply.expires_in * 0.9
        token = grant.token
    yield token


def xoauth2(user: str, token: str) -> str:
    return f"user={user}\1auth=Bearer {token}\1\1"


def login_advice(password: str, settings: OAuthSettings | None, home: Home) -> list[str]:
    """What is wrong with the secrets of a mail login."""
    found = []
    for reference in (settings.client_secret, settings.refresh_token) if settings else (password,):
        try:
            secrets.resolve(reference, home)
        except SetupError as error:
            is_first = settings and reference == settings.refresh_token
            found.append(f"{error} To get it, run: dispatcher secret sign-in" if is_first else str(error))
    if settings and settings.refresh_token.startswith("env:"):
        found.append('A renewed refresh token can\'t be saved in "env:". Use "keyring:NAME" or "file:PATH".')
    return found


def _renew(settings: OAuthSettings, home: Home, ca_file: str, timeout: float) -> _Reply:
    from filelock import FileLock, Timeout

    reference = settings.refresh_token
    if not reference:
        return ask_for_tokens(settings, {"grant_type": "client_credentials"}, home, ca_file, timeout)
    # A refresh token may be good for one use, and the window and the service may both want it.
    name = f"oauth-{hashlib.sha256(reference.encode()).hexdigest()[:8]}.lock"
    try:
        with FileLock(home.root / name, timeout=2 * timeout):
            stored = secrets.resolve(reference, home).strip()
            current = _unsaved.get(stored, stored)
            form = {"grant_type": "refresh_token", "refresh_token": current}
            reply = ask_for_tokens(settings, form, home, ca_file, timeout)
            _save(reference, stored, reply.refresh_token or current, home)
    except Timeout:
        raise UnreachableError(f'Another Dispatcher is still renewing "{reference}".') from None
    return reply


def _save(reference: str, stored: str, newest: str, home: Home) -> None:
    try:
        if newest != stored:
            secrets.store(reference, newest, home)
            secrets.retire(stored)
    except SetupError as error:
        if stored not in _unsaved:
            log.warning("The new refresh token will be lost when Dispatcher stops. %s", error)
        _unsaved[stored] = newest


def ask_for_tokens(
    settings: OAuthSettings, form: dict[str, str], home: Home, ca_file: str, timeout: float
) -> _Reply:
    import httpx

    url = settings.usual_token_url
    server = f"The sign-in service {url.partition('?')[0]}"
    form = form | {
        "client_id": settings.client_id,
        "client_secret": secrets.resolve(settings.client_secret, home),
        "scope": settings.usual_scope,
    }
    try:
        # A proxy would read clear text.
        with open_client(ca_file, home, timeout, by_proxy=url.startswith("https:")) as client:
            response = client.post(url, data={key: value for key, value in form.items() if value})
        reply = msgspec.json.decode(response.content, type=_Reply, strict=False)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnreachableError(
            f"{server} {why_unreachable(error, HUNG_UP if isinstance(error, httpx.RemoteProtocolError) else '')}"
        ) from None
    except msgspec.DecodeError:
        reply = _Reply()
    if reply.error:
        said = " ".join(
            secrets.blank(f"{reply.error}: {reply.error_description or ''}")[:300].split()
        ).rstrip(":.")
        cure = _CURES.get(reply.error, "Check the oauth settings.")
        raise UnreachableError(f"{server} refused the login ({said}). {cure}")
    if not response.is_success or not reply.access_token:
        raise UnreachableError(
            f"{server} gave no token (HTTP {response.status_code}). If that lasts, check its address."
        )
    secrets.conceal(reply.access_token)
    return reply
