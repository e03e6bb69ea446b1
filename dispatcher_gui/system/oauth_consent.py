"""Gets the first refresh token. The user agrees in a browser, which brings a code to a port on loopback, or types
a code on any other device."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import Empty, SimpleQueue
from secrets import token_urlsafe
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import OAuthSettings
from dispatcher_gui.system import secrets
from dispatcher_gui.system.oauth import TESTING, OAuthLogin, Tokens, accepted, ask_for_tokens, oauth_client

SEND, READ = "SMTP.Send", "IMAP.AccessAsUser.All"
"""Microsoft's names. Google has one scope for both."""
_Answers = SimpleQueue[dict[str, str]]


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
    state, openid = token_urlsafe(), "openid" in page.scopes
    # MSAL prefers the code to be posted back, which isn't every provider's way. PKCE makes it useless to others.
    warnings.filterwarnings("ignore", ".*form_post")
    with _redirect_server(port, state) as (port, answers):
        # Microsoft's portal registers only the name, and the others advise the number.
        host = "localhost" if login.settings.provider == "microsoft" else "127.0.0.1"
        with oauth_client(login, page.url, openid) as client:
            flow = client.initiate_auth_code_flow(
                page.scopes or None, redirect_uri=f"http://{host}:{port}", state=state, **page.query
            )
        show(flow["auth_uri"])
        answer = _wait(answers, cancelled)
    if "code" not in answer:
        detail = " ".join(f"{answer.get('error')} {answer.get('error_description', '')}"[:300].split())
        raise DispatcherError(f"The provider refused the sign-in ({detail.rstrip('.')}). Nothing was saved.")
    secrets.conceal(answer["code"])
    return _lasting(
        ask_for_tokens(
            login, answer["code"], lambda client: client.obtain_token_by_auth_code_flow(flow, answer), openid
        )
    )


def sign_in_by_code(
    login: OAuthLogin, scopes: list[str], show: Callable[[str, str], None], cancelled: threading.Event
) -> Tokens:
    """`show` gets the address of a page, and the code to type there."""
    if login.settings.provider != "microsoft":
        raise SetupError("Only Microsoft offers a sign-in by code for mail. Sign in with a browser.")
    with oauth_client(login) as client:
        flow = accepted(login.settings, client.initiate_device_flow(scopes))
    if not {"verification_uri", "user_code", "device_code"} <= flow.keys():
        raise DispatcherError("The provider gave no code. Sign in with a browser.")
    show(flow["verification_uri"], flow["user_code"])

    def poll(client: Any) -> Any:
        answer = client.obtain_token_by_device_flow(
            flow, lambda flow: cancelled.is_set() or time.time() > flow["expires_at"]
        )
        if answer.get("error") in ("authorization_pending", "slow_down", "expired_token"):
            raise DispatcherError("Nobody signed in before the code expired. Try again.")
        return answer

    return _lasting(ask_for_tokens(login, flow["device_code"], poll, "openid" in scopes))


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


def _wait(answers: _Answers, cancelled: threading.Event) -> dict[str, str]:
    deadline = time.monotonic() + 600
    while time.monotonic() < deadline and not cancelled.is_set():
        with suppress(Empty):
            return answers.get(timeout=0.2)  # Windows takes no Ctrl-C during one long wait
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
            self.send_header("Content-Type", "text/plain")
            self.end_headers()
            self.wfile.write(b"You can close this page, and go back to Dispatcher.")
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
