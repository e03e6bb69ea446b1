"""`dispatcher secret sign-in`, with a token service on loopback and the test in the browser's place."""

import re
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest

from tests.support.graph.identity import CLIENT_ID, TENANT, USER, USER_CODE
from tests.support.graph.server import MicrosoftCloud
from tests.support.mail import MailServer
from tests.support.tokens import TokenService


@pytest.fixture
def tokens():
    with TokenService() as service:
        yield service


def oauth_for(home, tokens, provider):
    return tokens.settings(home.root, refresh=False) | {"provider": provider, "refresh_token": "file:first"}


def begin(home, *arguments):
    running = home.start("secret", "sign-in", "--no-browser", *arguments)
    running.wait_to_say("S256")
    return running, dict(parse_qsl(urlsplit(re.search(r"http\S+", running.output)[0]).query))


def come_back(asked, answer):
    back = asked["redirect_uri"].replace("localhost", "127.0.0.1")
    return httpx.get(back, params=answer, trust_env=False, timeout=60).status_code


def test_mail_goes_out_with_the_token_that_signing_in_saved(home, tokens):
    with MailServer(security="starttls", folder=home.root) as server:
        server.accepts_token = lambda user, token: token in tokens.valid
        oauth = oauth_for(home, tokens, "microsoft")
        home.settings(mail=server.settings(username="me@example.com", oauth=oauth))
        home.profile("p", targets=[{"type": "email", "to": ["you@example.org"]}])
        running, asked = begin(home)
        assert asked["scope"] == "https://outlook.office.com/SMTP.Send offline_access"
        assert come_back(asked, tokens.agree(asked) | {"state": "another's"}) == 404
        assert come_back(asked, tokens.agree(asked)) == 200
        assert running.process.wait(60) == 0, running.output
        assert (home / "first").read_text() == tokens.refresh_token not in running.output
        home.drop("p/a.csv")
        home.once()
        assert len(server.mails) == 1


def test_a_refusal_on_the_page_is_told_and_keeps_the_old_token(home, tokens):
    source = {"type": "mailbox", "host": "127.0.0.1", "username": "me@example.com"}
    home.profile("orders", source | {"oauth": oauth_for(home, tokens, "google")}, poll="1m")
    home.write("first", "the old one")
    running, asked = begin(home, "orders", "--page", f"http://127.0.0.1:{tokens.port}/agree")
    assert (asked["scope"], asked["access_type"]) == ("https://mail.google.com/", "offline")
    come_back(asked, {"state": asked["state"], "error": "access_denied"})
    assert running.process.wait(60) == 1
    assert "access_denied" in running.output
    assert (home / "first").read_text() == "the old one"


def test_nobody_is_asked_to_sign_in_when_the_token_could_not_be_saved(home, tokens):
    assert "[mail.oauth]" in home.run("secret", "sign-in", "--no-browser", status=2).output
    oauth = oauth_for(home, tokens, "microsoft") | {"refresh_token": "env:TOKEN"}
    home.settings(mail={"username": "me@example.com", "oauth": oauth})
    assert "nowhere to save" in home.run("secret", "sign-in", "--no-browser", status=2).output


def test_a_server_signs_in_by_code_and_an_engine_with_no_keyring_sends_with_it(home):
    with MicrosoftCloud() as cloud:
        places = {key: value for key, value in cloud.application().items() if key.endswith(("url", "file"))}
        home.settings(account=places)
        running = home.start(
            "secret", "sign-in", "--device-code", "--client-id", CLIENT_ID, "--tenant", TENANT
        )
        running.wait_to_say(USER_CODE)
        cloud.identity.code_was_typed = True
        assert running.process.wait(60) == 0, running.output
        assert f"Signed in as {USER}" in running.output
        home.profile("p", targets=[{"type": "email", "to": ["you@example.org"]}])
        home.drop("p/a.csv")
        home.run("run", "--once", env={"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"})
        assert [(mail.fields["sender"], [*mail.files]) for mail in cloud.outlook.sent] == [(USER, ["a.csv"])]
