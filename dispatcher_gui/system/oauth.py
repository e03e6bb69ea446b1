"""OAuth2 access tokens. All connections share one, and one of them at a time renews it."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from dispatcher_gui.model.errors import DispatcherError, LoginRefusedError, SetupError, UnreachableError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import OAuthSettings
from dispatcher_gui.system import secrets
from dispatcher_gui.system.http_client import open_client
from dispatcher_gui.system.logins import LoginUndecided, guard_for
from dispatcher_gui.system.tls import HUNG_UP, why_unreachable

if TYPE_CHECKING:
    import httpx

log = logging.getLogger(__name__)
_ADVICE = {
    "invalid_grant": "The refresh token has expired or was revoked: sign in again, in Settings or with "
    "dispatcher secret sign-in.",
    "invalid_client": "Check client_id, and that client_secret is right and hasn't expired.",
}
T = TypeVar("T")
_TEMPORARY_ERRORS = "temporarily_unavailable", "server_error", "slow_down"
TESTING = (
    'Google ends the token after 7 days while the application\'s publishing status is "Testing". '
    'In the Google Cloud console, set it to "In production", or make the application "Internal".'
)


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
    id_token_claims: dict[str, Any] = {}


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
    # Tokens change by themselves, so a new one doesn't make it another login.
    guard = guard_for(login.home, server, login.username, login.settings.model_dump_json())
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

    home, reference, scope = login.home, login.settings.refresh_token, login.settings.usual_scope.split()
    if not reference:
        return ask_for_tokens(login, "", lambda client: client.obtain_token_for_client(scope))
    # A refresh token may be good for one use, and the window and the service may both want it.
    name = f"oauth-{hashlib.sha256(reference.encode()).hexdigest()[:8]}.lock"
    try:
        with FileLock(home.root / name, timeout=2 * login.timeout):
            stored = secrets.resolve(reference, home).strip()
            current = _unsaved.get(stored, stored)
            reply = ask_for_tokens(
                login, current, lambda client: client.obtain_token_by_refresh_token(current, scope)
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
            log.warning("The new refresh token will be lost when Dispatcher stops. %s", error)
        _unsaved[stored] = newest


@contextmanager
def oauth_client(login: OAuthLogin, consent_url: str = "", openid: bool = False) -> Iterator[Any]:
    """MSAL's protocol client. Unlike MSAL's applications it discovers nothing, so it calls only our addresses.

    That also lets it serve Google and any other provider.
    """
    import httpx
    from msal.oauth2cli import oauth2, oidc

    logging.getLogger("msal").setLevel(logging.CRITICAL)  # it would log an answer that may hold a token
    settings, url = login.settings, login.settings.usual_token_url
    endpoints = {"token_endpoint": url, "authorization_endpoint": consent_url}
    if settings.provider == "microsoft":
        endpoints["device_authorization_endpoint"] = url.removesuffix("token") + "devicecode"
    # The secret goes in the form, where both providers document it.
    form = {"client_secret": secrets.resolve(settings.client_secret, login.home)}
    try:
        # A proxy would read clear text.
        with open_client(
            login.ca_file, login.home, login.timeout, by_proxy=url.startswith("https:")
        ) as session:
            session.event_hooks["response"].append(_require_oauth_answer)
            kind = oidc.Client if openid else oauth2.Client
            yield kind(endpoints, settings.client_id, http_client=session, default_body=form)
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        failure = LoginRefusedError if status == 401 else UnreachableError
        raise failure(
            f"{_name(settings)} gave no token (HTTP {status}). If that lasts, check its address."
        ) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        otherwise = HUNG_UP if isinstance(error, httpx.RemoteProtocolError) else ""
        raise UnreachableError(f"{_name(settings)} {why_unreachable(error, otherwise)}") from None
    except (ValueError, TypeError, AttributeError, RuntimeError, msgspec.ValidationError):
        # MSAL takes any JSON for an answer, and trips over it in these ways.
        raise UnreachableError(
            f"{_name(settings)} gave no token. If that lasts, check its address."
        ) from None


def _require_oauth_answer(reply: "httpx.Response") -> None:
    if reply.status_code == 429 or (reply.is_error and b'"error"' not in reply.read()):
        reply.raise_for_status()


def ask_for_tokens(login: OAuthLogin, grant: str, ask: Callable[[Any], Any], openid: bool = False) -> Tokens:
    """`ask` makes the request with MSAL's client. `grant` is what it presents, whose refusals are counted."""
    settings = login.settings
    secret = secrets.resolve(settings.client_secret, login.home)
    guard = guard_for(login.home, settings.usual_token_url, settings.client_id, secret, grant)
    with guard.attempt(), oauth_client(login, openid=openid) as client:
        tokens = msgspec.convert(accepted(settings, ask(client)), Tokens, strict=False)
    secrets.conceal(tokens.access_token)
    return tokens


def accepted(settings: OAuthSettings, answer: dict[str, Any]) -> dict[str, Any]:
    """The sign-in service's answer, unless that is an error."""
    if not (code := answer.get("error")):
        return answer
    # Microsoft's further lines hold only IDs for its own support.
    description = str(answer.get("error_description") or "").partition("Trace ID:")[0]
    detail = " ".join(secrets.redact(f"{code}: {description}")[:300].split()).rstrip(":.")
    if code in _TEMPORARY_ERRORS:
        raise UnreachableError(f"{_name(settings)} gives no token for now ({detail}).")
    advice = _ADVICE.get(str(code), "Check the application's ID, and how it is registered.")
    if code == "invalid_grant" and settings.provider == "google":
        advice += f" {TESTING}"
    raise LoginRefusedError(f"{_name(settings)} refused the login ({detail}). {advice}")


def _name(settings: OAuthSettings) -> str:
    return f"The sign-in service {settings.usual_token_url.partition('?')[0]}"
