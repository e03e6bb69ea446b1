"""OAuth2 logins, against a token service on loopback."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from dispatcher_gui.connectors.mail.settings import EmailSettings, MailboxSettings
from dispatcher_gui.connectors.mail.source import MailboxSource
from dispatcher_gui.connectors.mail.target import EmailTarget, send_test
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.mail_settings import MailSettings, OAuthSettings
from tests.support.deliveries import context_in
from tests.support.mail import MailServer
from tests.support.tokens import TokenService


@pytest.fixture
def tokens():
    with TokenService() as service:
        yield service


@pytest.fixture
def server(tokens, tmp_path):
    with MailServer(security="starttls", folder=tmp_path) as server:
        server.accepts_token = lambda user, token: user == "me@example.com" and token in tokens.valid
        yield server


@pytest.fixture
def sender(server, tmp_path):
    def prepare(oauth, **more):
        context = context_in(tmp_path, mail=server.settings(username="me@example.com", oauth=oauth, **more))
        return lambda *_: send_test(context, "you@example.org")

    return prepare


def test_a_rotated_refresh_token_is_saved_and_used_next(tokens, server, sender, tmp_path):
    tokens.lifetime = 0
    send = sender(tokens.settings(tmp_path))
    for _ in range(3):
        send()
        assert (tmp_path / "refresh").read_text() == tokens.refresh_token != "refresh-first"
    assert (len(server.mails), len(tokens.posts)) == (3, 3)


def test_eight_connections_share_one_refresh(tokens, server, sender, tmp_path):
    tokens.delay = 0.2
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sender(tokens.settings(tmp_path)), range(8)))
    assert (len(server.mails), len(tokens.posts)) == (8, 1)


def test_an_application_signs_in_as_itself_with_microsofts_scope(tokens, sender, tmp_path):
    sender(tokens.settings(tmp_path, refresh=False) | {"provider": "microsoft"})()
    [form] = tokens.posts
    assert (form["grant_type"], form["scope"]) == (
        "client_credentials",
        "https://outlook.office365.com/.default",
    )


def test_the_google_account_serves_mail_and_mailboxes_that_name_no_server(
    tokens, server, tmp_path, monkeypatch
):
    monkeypatch.setattr("dispatcher_gui.model.settings.GMAIL_SMTP", "127.0.0.1")
    login = tokens.settings(tmp_path)
    account = {
        "provider": "google",
        "address": "me@example.com",
        "login_url": login.pop("token_url").removesuffix("/token"),
    }
    context = context_in(
        tmp_path, account=account | login, mail=server.settings() | {"host": "", "sender": ""}
    )
    send_test(context, "you@example.org")
    assert [mail.sender for mail in server.mails] == ["me@example.com"]
    assert MailboxSource(MailboxSettings(), context).address == "me@example.com at imap.gmail.com/INBOX"
    assert "opens only" in MailboxSource(MailboxSettings(username="you@example.com"), context).advice()[0]


def test_an_access_token_that_was_revoked_is_replaced_at_once(tokens, server, sender, tmp_path):
    send = sender(tokens.settings(tmp_path))
    send()
    tokens.valid.clear()
    send()
    assert (len(server.mails), len(tokens.posts)) == (2, 2)


def test_a_new_token_that_the_mail_server_refuses_is_not_renewed_for_ever(tokens, server, sender, tmp_path):
    server.accepts_token = lambda *_: False
    with pytest.raises(DispatcherError, match="refused the login of me@"):
        sender(tokens.settings(tmp_path))()
    assert len(tokens.posts) == 1


def test_a_token_that_cannot_be_saved_serves_until_the_end_and_check_says_so(
    tokens, server, tmp_path, monkeypatch
):
    tokens.lifetime, tokens.refresh_token = 0, "refresh-from-env"
    monkeypatch.setenv("REFRESH", tokens.refresh_token)
    oauth = tokens.settings(tmp_path) | {"refresh_token": "env:REFRESH"}
    context = context_in(tmp_path, mail=server.settings(username="me@example.com", oauth=oauth))
    for _ in range(3):
        send_test(context, "you@example.org")
    assert "can't be saved" in EmailTarget(EmailSettings(), context).advice()[0]


def test_a_spent_refresh_token_makes_mail_wait_until_a_new_one_is_stored(tokens, server, home):
    home.settings(mail=server.settings(username="me@example.com", oauth=tokens.settings(home.root)))
    home.write("refresh", "refresh-stale")
    home.profile("in", targets=[{"type": "email", "to": "you@example.org"}])
    home.drop("in/a.txt")
    assert "sign in again" in home.run("run", "--once", status=1).output
    home.write("refresh", tokens.refresh_token)
    home.run("run", "--once")
    assert len(server.mails) == 1
    for path in [*home.root.glob("ledger.db*"), *home.root.glob("logs/*.log")]:
        for secret in "refresh-stale", tokens.refresh_token, tokens.client_secret, *tokens.valid:
            assert secret.encode() not in path.read_bytes()


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        (lambda service: setattr(service, "client_secret", "changed"), "its secret is right"),
        (lambda service: setattr(service, "silent", True), "didn't answer in time"),
        (lambda service: service.next.append(503), "HTTP 503"),
        (TokenService.stop, "refused the connection"),
    ],
)
def test_trouble_with_the_token_service_is_explained(tokens, sender, tmp_path, fault, why):
    send = sender(tokens.settings(tmp_path), timeout=1)
    fault(tokens)
    with pytest.raises(DispatcherError, match=why):
        send()


def test_no_secret_goes_to_a_token_service_with_a_wrong_certificate(sender, tmp_path):
    with TokenService(certificate_for="other.example.com") as service:
        with pytest.raises(DispatcherError, match="certificate"):
            sender(service.settings(tmp_path))()
        assert service.posts == []


@pytest.mark.parametrize(
    ("keys", "url"),
    [
        ({"provider": "google"}, "https://oauth2.googleapis.com/token"),
        ({"provider": "microsoft", "tenant": "t1"}, "https://login.microsoftonline.com/t1/oauth2/v2.0/token"),
    ],
)
def test_a_provider_stands_for_its_token_address(keys, url):
    assert OAuthSettings(client_id="a", refresh_token="env:R", **keys).usual_token_url == url


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"refresh_token": "env:R"}, "set provider"),
        ({"provider": "google", "client_secret": "env:S"}, "needs a refresh_token"),
        ({"provider": "microsoft", "client_secret": "env:S"}, "needs its tenant"),
        ({"token_url": "http://example.com/token", "refresh_token": "env:R"}, "https://"),
    ],
)
def test_an_incomplete_or_unsafe_login_is_refused(keys, why):
    with pytest.raises(ValueError, match=why):
        MailSettings(username="me@example.com", oauth={"client_id": "a"} | keys)
