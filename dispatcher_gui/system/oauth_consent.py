"""Gets the first refresh token. The user agrees in a browser, which brings a code to a port on loopback, or types
a code on any other device."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import ceil
from queue import Empty, SimpleQueue
from secrets import token_urlsafe
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import OAuthSettings
from dispatcher_gui.system import secrets
from dispatcher_gui.system.oauth import OAuthLogin, Tokens, ask_for_tokens, post_form, read_answer
from dispatcher_gui.system.oauth_refusals import TESTING, refusal_of

SEND, READ = "SMTP.Send", "IMAP.AccessAsUser.All"
"""Microsoft's names. Google has one scope for both."""
_Answers = SimpleQueue[dict[str, str]]
_SHORT_WAIT = 0.2
"""Windows takes no Ctrl-C during one long wait."""
_LAST_PAGE = (
    '<!doctype html><meta charset="utf-8"><title>Dispatcher</title>'
    '<body style="font-family: sans-serif; text-align: center; margin-top: 20vh">'
    "<h1>{}</h1><p>You can close this page, and go back to Dispatcher.</p>"
)


class _DeviceCode(msgspec.Struct):
    """The code that the user types, the page for it, and the code that asks whether that has been done."""

    user_code: str
    verification_uri: str
    device_code: str
    expires_in: float = 900
    interval: float = 5


class ConsentPage(NamedTuple):
    """The page where the user agrees, with the scopes and the query that the provider wants."""

    url: str
    scopes: list[str]
    query: dict[str, Any]


def consent_page(settings: OAuthSettings, uses: set[str], page: str = "") -> ConsentPage:
    """`page` replaces the provider's usual address."""
    scope, extra_query = settings.scope, {}
    if settings.provider == "google":
        page = page or "https://accounts.google.com/o/oauth2/v2/auth"
        # Without both, it gives a refresh token only the first time, or never.
        scope, extra_query = (
            scope or "https://mail.google.com/",
            {"access_type": "offline", "prompt": "consent"},
        )
    elif settings.provider == "microsoft":
        page = page or settings.usual_token_url.removesuffix("token") + "authorize"
        scopes = scope.split() or [f"https://outlook.office.com/{use}" for use in sorted(uses)]
        scope = " ".join(dict.fromkeys([*scopes, "offline_access"]))
    if not page:
        raise SetupError("The provider's sign-in page isn't known. Give its address with --page.")
    if not page.startswith(("https://", "http://127.0.0.1:", "http://localhost:")):
        raise SetupError("The sign-in page's address must start with https://.")
    return ConsentPage(page, scope.split(), extra_query)


def sign_in_by_browser(
    login: OAuthLogin, page: ConsentPage, port: int, show: Callable[[str], None], cancelled: threading.Event
) -> Tokens:
    """`show` gets the address for the browser."""
    from oauthlib.oauth2 import WebApplicationClient

    client, state = WebApplicationClient(login.settings.client_id), token_urlsafe()
    verifier = client.create_code_verifier(64)
    with _redirect_server(port, state) as (port, answers):
        # Microsoft's portal registers only the name, and the others advise the number.
        back = f"http://{'localhost' if login.settings.provider == 'microsoft' else '127.0.0.1'}:{port}"
        scheme, _, place = page.url.partition(":")  # OAuthLib refuses http, even for a page on this computer
        address = client.prepare_request_uri(
            f"https:{place}",
            redirect_uri=back,
            scope=page.scopes,
            state=state,
            code_challenge=client.create_code_challenge(verifier, "S256"),
            code_challenge_method="S256",
            nonce="openid" in page.scopes and token_urlsafe(),
            **page.query,
        )
        show(scheme + address.removeprefix("https"))
        answer = _wait(answers, cancelled)
    if "code" not in answer:
        raise DispatcherError(f"{refusal_of(login.settings, answer)} Nothing was saved.")
    secrets.conceal(answer["code"])
    form = client.prepare_request_body(answer["code"], back, include_client_id=False, code_verifier=verifier)
    return _lasting(ask_for_tokens(login, answer["code"], form))


def sign_in_by_code(
    login: OAuthLogin, scopes: list[str], show: Callable[[str, str], None], cancelled: threading.Event
) -> Tokens:
    """`show` gets the address of a page, and the code to type there."""
    from oauthlib.oauth2 import DeviceClient

    settings, token_url = login.settings, login.settings.usual_token_url
    if settings.provider != "microsoft":
        raise SetupError("Only Microsoft offers a sign-in by code for mail. Sign in with a browser.")
    answer = post_form(
        login, token_url.removesuffix("token") + "devicecode", urlencode({"scope": " ".join(scopes)})
    )
    code = read_answer(settings, answer, _DeviceCode)
    show(code.verification_uri, code.user_code)
    form = DeviceClient(settings.client_id).prepare_request_body(code.device_code)
    deadline, interval = time.monotonic() + code.expires_in, code.interval
    while not _is_cancelled_within(interval, cancelled) and time.monotonic() < deadline:
        answer = post_form(login, token_url, form)
        match answer.get("error"):
            case "authorization_pending":
                pass
            case "slow_down":
                interval += 5
            case "expired_token":
                break
            case _:
                return _lasting(read_answer(settings, answer, Tokens))
    raise DispatcherError("Nobody signed in before the code expired. Try again.")


def signed_in_address(tokens: Tokens) -> str:
    """Who the ID token says has signed in. It came straight from the provider, so it needs no signature."""
    import jwt

    with suppress(jwt.InvalidTokenError):
        claims = jwt.decode(tokens.id_token or "", options={"verify_signature": False})
        if address := claims.get("email") or claims.get("preferred_username"):
            return str(address)
    raise DispatcherError("The provider didn't say who signed in, so nothing was saved.")


def _lasting(tokens: Tokens) -> Tokens:
    if not tokens.refresh_token:
        raise DispatcherError(
            "The provider gave no refresh token. Add its scope for offline access to `scope`."
        )
    return tokens


def lifetime_warning(settings: OAuthSettings, tokens: Tokens) -> str:
    """A warning if the refresh token is to last only a few days."""
    is_short_lived = 0 < (tokens.refresh_token_expires_in or 0) <= 7 * 86400
    return TESTING if is_short_lived and settings.provider == "google" else ""


def _is_cancelled_within(seconds: float, cancelled: threading.Event) -> bool:
    return any(cancelled.wait(_SHORT_WAIT) for _ in range(max(ceil(seconds / _SHORT_WAIT), 1)))


def _wait(answers: _Answers, cancelled: threading.Event) -> dict[str, str]:
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline and not cancelled.is_set():
        with suppress(Empty):
            return answers.get(timeout=_SHORT_WAIT)
    raise DispatcherError("Nobody signed in within ten minutes. Try again.")


def check_storage(settings: OAuthSettings, home: Home) -> None:
    """Fails before the user signs in if the token couldn't be saved afterwards."""
    secrets.resolve(settings.client_secret, home)
    kind = settings.refresh_token.partition(":")[0]
    if kind != "file" and not (kind == "keyring" and secrets.keyring_available()):
        raise SetupError(
            'There is nowhere to save the token. In the oauth table, set refresh_token = "file:PATH", or '
            '"keyring:NAME" if this account has a keyring.'
        )


@contextmanager
def _redirect_server(port: int, state: str) -> Iterator[tuple[int, _Answers]]:
    answers = _Answers()

    class RedirectHandler(BaseHTTPRequestHandler):
        """The page to which the provider sends the browser back."""

        timeout = 30

        def do_GET(self) -> None:
            answer = dict(parse_qsl(urlsplit(self.path).query))
            if answer.get("state") != state:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            title = "Thank you" if "code" in answer else "You are not signed in"
            self.wfile.write(_LAST_PAGE.format(title).encode())
            return answers.put(answer)

        def log_message(self, *_: object) -> None:
            """Logs nothing, since the address holds the code."""

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), RedirectHandler)
    except OSError as error:
        raise SetupError(
            f"Port {port} can't be used: {error.strerror}. Choose another with --port."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_port, answers
        finally:
            server.shutdown()
