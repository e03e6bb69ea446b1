"""Signing in by code, and what Microsoft's refusals lead to."""

import threading

import pytest

from dispatcher_gui.app.sign_in import SignInPrompt, sign_in_with_secret
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.system import oauth_consent
from tests.support.graph.identity import USER
from tests.support.graph.server import MicrosoftCloud


@pytest.fixture(scope="module")
def cloud():
    with MicrosoftCloud() as cloud:
        cloud.identity.code_was_typed = True
        yield cloud


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(oauth_consent, "_is_cancelled_within", lambda seconds, _: asked.append(seconds))
    return asked


def sign_in(home, cloud, **more):
    prompt = SignInPrompt(lambda *_: None, by_code=True, **more)
    return sign_in_with_secret(home.model, cloud.application(), "", prompt)


def test_it_asks_less_often_when_it_is_told_to_slow_down(home, cloud, waits):
    cloud.identity.refusals += [("authorization_pending", ""), ("slow_down", "")]
    assert sign_in(home, cloud).account["address"] == USER
    assert waits == [1, 1, 6]


def test_a_cancelled_sign_in_asks_for_no_token(home, cloud):
    (cancelled := threading.Event()).set()
    cloud.identity.grants.clear()
    with pytest.raises(DispatcherError):
        sign_in(home, cloud, cancelled=cancelled)
    assert cloud.identity.grants == []


@pytest.mark.parametrize(
    ("error", "description", "advice"),
    [
        ("invalid_client", "AADSTS7000218: A secret is needed.", "Allow public client flows"),
        ("invalid_grant", "AADSTS65001: Nobody has consented.", "Grant admin consent"),
        ("invalid_grant", "AADSTS53003: Blocked.", "Conditional Access"),
        ("authorization_declined", "", "was declined"),
        ("expired_token", "", "before the code expired"),
    ],
)
def test_a_refusal_says_what_to_put_right_and_saves_nothing(home, cloud, waits, error, description, advice):
    cloud.identity.refusals.append((error, description))
    with pytest.raises(DispatcherError, match=advice):
        sign_in(home, cloud)
    assert home.names("secrets") == []
