"""Signing in with Microsoft or Google, for the window and for `dispatcher secret sign-in`."""

import os
import re
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Any

from dispatcher_gui.app.window import config_files
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.engine.profiles import parse_settings
from dispatcher_gui.model.account_settings import AccountSettings
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.mail_settings import MailSettings
from dispatcher_gui.system import oauth
from dispatcher_gui.system import oauth_consent as consent
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.logins import save_secret

_OWN_SECRET = "file:secrets/account-"
"""In the home and not the keyring, which a service can't read."""
_SECRET_KEYS = "client_secret", "refresh_token"
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
Table = Mapping[str, Any]


@dataclass(frozen=True)
class SignInPrompt:
    """How the user is asked to agree."""

    show: Callable[[str, str], None]
    """Gets the page's address, and the code to type there, if any."""
    by_code: bool = False
    port: int = 0
    page: str = ""
    cancelled: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True)
class SignInResult:
    """What to tell the user, and the [account] table to save."""

    message: str
    warning: str = ""
    account: Table = field(default_factory=dict)


def _sign_in_as_user(home: Home, account: Table, prompt: SignInPrompt) -> SignInResult:
    """The token gets a file of its own, so the earlier sign-in works until the table is saved."""
    account = _with_checked_application(account)
    settings = _parsed({**account, "refresh_token": _OWN_SECRET, "address": account.get("address") or "@"})
    login = _login(settings, home)
    page = consent.consent_page(login.settings, set(), prompt.page or settings.consent_url)
    is_microsoft = settings.provider == "microsoft"
    page = page._replace(
        scopes=[*page.scopes, "openid", "email", *(["profile"] if is_microsoft else [])],
        # The browser is often signed in as the administrator, who means another account.
        query=page.query | {"prompt": "select_account" if is_microsoft else "select_account consent"},
    )
    tokens = _ask(login, page, prompt)
    address = consent.signed_in_address(tokens)
    table = {**account, "address": address, "refresh_token": _keep_secret(home, tokens.refresh_token or "")}
    return SignInResult(f"Signed in as {address}.", consent.lifetime_warning(login.settings, tokens), table)


def _sign_in_as_application(home: Home, account: Table) -> SignInResult:
    """Tries the application's own secret, and its mailbox."""
    table = {
        key: value for key, value in _with_checked_application(account).items() if key != "refresh_token"
    }
    settings = parse_settings({"account": table})
    oauth.log_in(_login(settings.account, home), settings.account.usual_graph_url, lambda token: None)
    message = f"The application is signed in, for {settings.account.address}."
    return SignInResult(
        message, _mailbox_warning(Context(home, settings, Spool(str(home.path(settings.spool))))), table
    )


def _mailbox_warning(context: Context) -> str:
    """Microsoft gives a token even to an application with no permission. One for SharePoint needs no mailbox."""
    from dispatcher_gui.connectors.mail.outlook.mailbox import OutlookMailbox

    mailbox = OutlookMailbox(context, "", context.settings.account.timeout)
    try:
        with closing(mailbox.session):
            mailbox.folder("INBOX")
    except DispatcherError as error:
        return f"The mailbox can't be opened. {error}"
    return ""


def _with_checked_application(account: Table) -> Table:
    """Microsoft tells of a wrong ID or organisation only in the browser, while Dispatcher goes on waiting."""
    if account.get("provider", "microsoft") != "microsoft":
        return account
    if not _GUID.fullmatch(str(account.get("client_id", ""))):
        raise SetupError(
            "That isn't an application ID. It has the form 0f8fad5b-d9cb-469f-a165-70867728950e, and is on the "
            "application's Overview page."
        )
    if not (tenant := str(account.get("tenant", "")).rpartition("@")[2]):  # a mail address gives its domain
        return account
    if not (_GUID.fullmatch(tenant) or re.fullmatch(r"[\w-]+(\.[\w-]+)+|organizations|common", tenant)):
        raise SetupError(
            "Give the organisation as its domain, such as example.com, or as its Directory (tenant) ID."
        )
    return {**account, "tenant": tenant}


def sign_in_with_secret(home: Home, account: Table, secret: str, prompt: SignInPrompt | None) -> SignInResult:
    """For a form, where the application's secret may have been typed. With no `prompt`, it signs in as itself."""
    new = {"client_secret": _keep_secret(home, secret)} if secret else {}
    try:
        table = {**account, **new}
        return _sign_in_as_user(home, table, prompt) if prompt else _sign_in_as_application(home, table)
    except Exception:
        remove_unused_secrets(home, [new])
        raise


def sign_in_and_save(home: Home, changes: Table, prompt: SignInPrompt) -> SignInResult:
    """Signs in with the [account] table of settings.toml and these changes to it, and saves it."""
    earlier = config_files.read(home.settings).data.get("account", {})
    result = _sign_in_as_user(home, {**earlier, **changes}, prompt)
    document = config_files.read(home.settings)
    config_files.save(home, document, revised(document.text, {**document.data, "account": result.account}))
    remove_unused_secrets(home, [earlier])
    if host := document.data.get("mail", {}).get("host"):
        advice = f"Mail goes through {host}. To send it with this account, remove `host` under [mail]."
        return SignInResult(f"{result.message} {advice}", result.warning, result.account)
    return result


def sign_in_to_server(
    home: Home, server: Any, mail: MailSettings, sources: Sequence[Any], prompt: SignInPrompt
) -> SignInResult:
    """For an SMTP or IMAP server with an oauth table of its own, which says where the token is to be saved."""
    settings = server.oauth
    # One token may be used both to send and to read, and then needs both permissions.
    users = [(consent.SEND, mail.oauth), *((consent.READ, getattr(each, "oauth", None)) for each in sources)]
    uses = {use for use, other in users if other and other.refresh_token == settings.refresh_token}
    page = consent.consent_page(settings, uses, prompt.page)
    consent.check_storage(settings, home)
    tokens = _ask(oauth.OAuthLogin(settings, home, server.username, server.ca_file), page, prompt)
    save_secret(settings.refresh_token, tokens.refresh_token or "", home)
    message = f'Signed in. The token is saved in "{settings.refresh_token}".'
    return SignInResult(message, consent.lifetime_warning(settings, tokens))


def signed_out(account: Table) -> dict[str, Any]:
    """The table with only the application's details, which the next sign-in needs again."""
    return {key: value for key, value in account.items() if key not in (*_SECRET_KEYS, "address")}


def _keep_secret(home: Home, value: str) -> str:
    reference = f"{_OWN_SECRET}{os.urandom(4).hex()}"
    save_secret(reference, value, home)
    return reference


def remove_unused_secrets(home: Home, accounts: Collection[Table]) -> None:
    """Deletes the files that were made here for these tables, unless settings.toml names them."""
    references = {str(table.get(key)) for table in accounts for key in _SECRET_KEYS}
    with suppress(OSError, DispatcherError):
        for reference in filter(re.compile(f"{_OWN_SECRET}[0-9a-f]{{8}}").fullmatch, references):
            if reference not in config_files.read(home.settings).text:
                home.path(reference.removeprefix("file:")).unlink(missing_ok=True)


def _parsed(account: Table) -> AccountSettings:
    return parse_settings({"account": account}).account


def _login(account: AccountSettings, home: Home) -> oauth.OAuthLogin:
    return oauth.OAuthLogin(account.oauth, home, account.address, account.ca_file, account.timeout)


def _ask(login: oauth.OAuthLogin, page: consent.ConsentPage, prompt: SignInPrompt) -> oauth.Tokens:
    if prompt.by_code:
        tokens = consent.sign_in_by_code(login, page.scopes, prompt.show, prompt.cancelled)
    else:
        tokens = consent.sign_in_by_browser(
            login, page, prompt.port, lambda url: prompt.show(url, ""), prompt.cancelled
        )
    if prompt.cancelled.is_set():
        raise SetupError("The sign-in was cancelled.")
    return tokens
