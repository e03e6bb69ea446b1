"""OAuth2 access tokens. All connections share one, and one of them at a time renews it."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, SetupError, UnreachableError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import OAuthSettings
from dispatcher_gui.system import secrets
from dispatcher_gui.system.http_client import open_client
from dispatcher_gui.system.logins import LoginGuard, LoginUndecided, guard_for
from dispatcher_gui.system.oauth_refusals import refusal_of, service_name
from dispatcher_gui.system.tls import HUNG_UP, why_unreachable

log = logging.getLogger(__name__)
T = TypeVar("T")
_FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}


@dataclass(frozen=True)
class OAuthLogin:
    """Who logs in with a token, and how the sign-in service is reached."""

    settings: OAuthSettings
    home: Home
    username: str = ""
    ca_file: str = ""
    timeout: float = 60


class Tokens(msgspec.Struct):
    """The tokens that a sign-in service gives."""

    access_token: str
    expires_in: float = 300
    refresh_token: str | None = None
    refresh_token_expires_in: float | None = None
    id_token: str | None = None


@dataclass
class _SharedToken:
    """The access token that all connections with the same settings share."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    token: str = ""
    good_until: float = 0
    """By the wall clock, which runs on while a computer sleeps."""
    failure: DispatcherError | None = None


_grants: dict[tuple[Home, OAuthSettings], _SharedToken] = {}
_unsaved: dict[str, str] = {}
"""Each stored refresh token that couldn't be replaced, with the newer one to use instead."""


def log_in(login: OAuthLogin, server: str, present: Callable[[str], T], per_request: bool = False) -> T:
    """Calls `present` with an access token. If a cached token is refused, it tries once more with a new one."""
    guard = _guard_of(login, server)
    guard.require_tries_left()
    for token, is_new in _access_tokens(login):
        try:
            with guard.attempt(per_request):
                try:
                    return present(token)
                except LoginRefusedError:
                    # Every request under way meets a token that was withdrawn, and that mustn't block the login.
                    if per_request and not is_new:
                        raise LoginUndecided from None
                    raise
        except LoginRefusedError as error:
            refusal = error
    raise refusal


@lru_cache(maxsize=64)
def _guard_of(login: OAuthLogin, server: str) -> LoginGuard:
    """Tokens change by themselves, so a new one doesn't make it another login. Graph asks for each request."""
    return guard_for(login.home, server, login.username, login.settings.model_dump_json())


def _access_tokens(login: OAuthLogin) -> Iterator[tuple[str, bool]]:
    """The token to log in with, and whether it is new. After an old one, a new one follows."""
    grant = _grants.setdefault((login.home, login.settings), _SharedToken())
    tried = grant.token if time.time() < grant.good_until else ""
    if tried:
        yield tried, False
    earlier = grant.failure
    with grant.lock:
        if grant.failure and grant.failure is not earlier:  # the renewal failed while this thread waited
            raise type(grant.failure)(str(grant.failure))
        if grant.token == tried or time.time() >= grant.good_until:
            try:
                reply = _renew(login)
            except DispatcherError as error:
                grant.failure = error
                raise
            if grant.token != reply.access_token:
                secrets.retire(grant.token)
            grant.token, grant.good_until = reply.access_token, time.time() + reply.expires_in * 0.9
        token = grant.token
    yield token, True


def xoauth2(user: str, token: str) -> str:
    return f"user={user}\1auth=Bearer {token}\1\1"


def login_advice(password: str, settings: OAuthSettings | None, home: Home) -> list[str]:
    """Messages about any secret of a mail login that is missing or can't be renewed."""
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


def _renew(login: OAuthLogin) -> Tokens:
    from filelock import FileLock, Timeout
    from oauthlib.oauth2 import BackendApplicationClient

    home, reference, scope = login.home, login.settings.refresh_token, login.settings.usual_scope.split()
    client = BackendApplicationClient(login.settings.client_id)
    if not reference:
        return ask_for_tokens(login, "", client.prepare_request_body(scope=scope))
    # A refresh token may be good for one use, and the window and the service may both want it.
    name = f"oauth-{hashlib.sha256(reference.encode()).hexdigest()[:8]}.lock"
    try:
        with FileLock(home.root / name, timeout=2 * login.timeout):
            stored = secrets.resolve(reference, home).strip()
            current = _unsaved.get(stored, stored)
            reply = ask_for_tokens(
                login, current, client.prepare_refresh_body(refresh_token=current, scope=scope)
            )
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
            log.warning(
                "The renewed sign-in couldn't be saved, and will be lost when Dispatcher stops. %s", error
            )
        _unsaved[stored] = newest


def ask_for_tokens(login: OAuthLogin, grant: str, form: str) -> Tokens:
    """`grant` is the code or token that `form` presents, whose refusals are counted."""
    settings = login.settings
    secret = secrets.resolve(settings.client_secret, login.home)
    with guard_for(login.home, settings.usual_token_url, settings.client_id, secret, grant).attempt():
        return read_answer(settings, post_form(login, settings.usual_token_url, form), Tokens)


def post_form(login: OAuthLogin, url: str, form: str) -> dict[str, Any]:
    """Sends an encoded form with the application's ID and secret. The answer may be an OAuth2 error."""
    import httpx

    settings, name = login.settings, service_name(login.settings)
    # The secret goes in the form, where both providers document it.
    secret = secrets.resolve(settings.client_secret, login.home)
    application = {"client_id": settings.client_id} | ({"client_secret": secret} if secret else {})
    try:
        # A proxy would read clear text.
        with open_client(login.ca_file, login.home, login.timeout, by_proxy=url.startswith("https:")) as http:
            reply = http.post(url, content=f"{form}&{urlencode(application)}", headers=_FORM)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        otherwise = HUNG_UP if isinstance(error, httpx.RemoteProtocolError) else ""
        raise UnreachableError(f"{name} {why_unreachable(error, otherwise)}") from None
    with suppress(msgspec.DecodeError, UnicodeError):
        answer = msgspec.json.decode(reply.content, type=dict[str, Any])
        if reply.is_success or (answer.get("error") and reply.status_code < 500 and reply.status_code != 429):
            secrets.conceal(str(answer.get("access_token", "")))
            return answer
    failure = LoginRefusedError if reply.status_code == 401 else UnreachableError
    raise failure(
        f"{name} gave no token (HTTP {reply.status_code}). If this keeps happening, check its address."
    )


def read_answer(settings: OAuthSettings, answer: dict[str, Any], kind: type[T]) -> T:
    """Raises the refusal, if the sign-in service's answer is one."""
    if answer.get("error"):
        raise refusal_of(settings, answer)
    try:
        return msgspec.convert(answer, kind, strict=False)
    except msgspec.ValidationError:
        raise UnreachableError(
            f"{service_name(settings)} gave no token. If this keeps happening, check its address."
        ) from None
