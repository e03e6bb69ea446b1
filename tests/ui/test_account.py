"""Signing in under Settings, with the test in the browser's place."""

import tomllib

import pytest
from PySide6.QtGui import QDesktopServices, QGuiApplication

from tests.support.graph.identity import CLIENT_ID, CLIENT_SECRET, TENANT, USER, USER_CODE
from tests.support.graph.server import MicrosoftCloud


@pytest.fixture
def cloud(home, monkeypatch):
    with MicrosoftCloud() as cloud:
        monkeypatch.setattr(
            QDesktopServices, "openUrl", lambda url: cloud.identity.agree(url.toString()) or True
        )
        yield cloud


def account_page(home, cloud, open_window, provider="microsoft", **tables):
    places = {key: value for key, value in cloud.application().items() if key not in ("client_id", "tenant")}
    home.settings(account=places | {"provider": provider}, **tables)
    user = open_window()
    user.click("Settings")
    user.select("Pages", "Account")
    user.click(f"Sign in with {provider.title()}")
    return user


def saved(home):
    return tomllib.loads((home / "settings.toml").read_text())


def test_after_a_sign_in_mail_goes_through_microsoft_and_signing_out_removes_the_token(
    home, cloud, open_window
):
    user = account_page(home, cloud, open_window, mail={"host": "127.0.0.1", "port": 1, "rate": "9/s"})
    user.click("Sign in")
    user.sees("Fill in Application ID first.")
    user.type("Application ID", CLIENT_ID)
    user.type("Organisation", TENANT)
    user.finish("Sign in")
    user.sees(f"Signed in with Microsoft as {USER}")
    user.sees("Mail is sent through 127.0.0.1")
    user.click("Send mail with this account")
    user.type("Send a test to", "me@example.org")
    user.click("Send a test")
    user.sees("accepted a test")
    user.finish("Save")
    assert [mail.addresses("to") for mail in cloud.outlook.sent] == [["me@example.org"]]
    assert saved(home)["mail"] == {"rate": "9/s"}
    token = home / saved(home)["account"]["refresh_token"].removeprefix("file:")
    assert token.read_text() in cloud.identity.refresh_tokens

    user.click("Settings")
    user.select("Pages", "Account")
    user.click("Sign out")
    user.finish("Save")
    user.until(lambda: not token.exists())
    assert saved(home)["account"]["client_id"] == CLIENT_ID


def test_a_sign_in_by_code_that_is_not_saved_leaves_no_token(home, cloud, open_window):
    user = account_page(home, cloud, open_window)
    user.click("Steps for your administrator")
    user.click("Copy")
    assert "Grant admin consent" in QGuiApplication.clipboard().text()
    user.finish("Close")
    user.choose("How to sign in", "With a code")
    for client_id, tenant, said in [
        ("Dispatcher", TENANT, "That isn't an application ID"),
        (CLIENT_ID, "Example Ltd", "Give the organisation as its domain"),
        (CLIENT_ID.replace("0", "1"), USER, "The application was not found"),
    ]:
        user.type("Application ID", client_id)
        user.type("Organisation", tenant)
        user.click("Sign in")
        user.sees(said)
    user.type("Application ID", CLIENT_ID)
    user.click("Sign in")
    user.sees(USER_CODE)
    cloud.identity.code_was_typed = True
    user.sees(f"Signed in with Microsoft as {USER}")
    assert len(home.names("secrets")) == 1
    user.click("Cancel")
    user.finish("Discard changes")
    user.until(lambda: not home.names("secrets"))


def test_the_application_signs_in_with_its_secret_and_a_wrong_one_is_not_kept(home, cloud, open_window):
    user = account_page(home, cloud, open_window)
    user.choose("How to sign in", "As the application")
    typed = {
        "Application ID": CLIENT_ID,
        "Organisation": TENANT,
        "Client secret": "wrong one",
        "Mailbox": "mistyped@example.com",
    }
    for name, text in typed.items():
        user.type(name, text)
    user.click("Sign in")
    user.sees("not its Secret ID")
    user.type("Client secret", CLIENT_SECRET)
    user.finish("Sign in")
    user.sees("The mailbox can't be opened")
    user.click("Sign in again")
    user.type("Mailbox", USER)
    user.finish("Sign in")
    assert "can't be opened" not in user.text()
    user.finish("Save")
    assert [(home / "secrets" / name).read_text() for name in home.names("secrets")] == [CLIENT_SECRET]
    assert CLIENT_SECRET not in (home / "settings.toml").read_text()
    assert cloud.identity.grants[-1] == "client_credentials"


def test_gmail_has_the_same_button(home, cloud, open_window):
    user = account_page(home, cloud, open_window, "google")
    user.type("Application ID", CLIENT_ID)
    user.type("Client secret", CLIENT_SECRET)
    user.finish("Sign in")
    user.sees(f"Signed in with Google as {USER}")
    user.finish("Save")
    assert {*cloud.identity.asked["scope"].split()} == {"https://mail.google.com/", "openid", "email"}
    assert saved(home)["account"].keys() >= {"address", "client_secret", "refresh_token"}
