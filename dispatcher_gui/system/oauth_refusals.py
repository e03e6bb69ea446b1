"""Explains why a sign-in service has refused, and says what to do about it."""

import re
from collections.abc import Mapping
from typing import Any

from dispatcher_gui.model.account_settings import PROVIDER_NAMES
from dispatcher_gui.model.errors import LoginRefusedError, UnreachableError
from dispatcher_gui.model.mail_settings import OAuthSettings
from dispatcher_gui.system import secrets

TESTING = (
    'Google ends the token after 7 days while the application\'s publishing status is "Testing". '
    'In the Google Cloud console, set it to "In production", or make the application "Internal".'
)
_TEMPORARY_ERRORS = "temporarily_unavailable", "server_error", "slow_down"
_SIGN_IN_AGAIN = "sign in again, in Settings or with dispatcher secret sign-in."
_DECLINED = "The sign-in was declined. Try again, or ask your administrator whether this account may use it."
_ADVICE = {
    "invalid_grant": f"The sign-in has expired or was revoked: {_SIGN_IN_AGAIN}",
    "interaction_required": f"The provider wants a person to {_SIGN_IN_AGAIN}",
    "invalid_client": "Check the application's ID, and that its secret is right and hasn't expired.",
    "access_denied": _DECLINED,
    "authorization_declined": _DECLINED,
}
_MICROSOFT_ADVICE = {
    "50105": "Ask your administrator to assign this user to the application.",
    "53003": "A Conditional Access policy forbids this sign-in. Try another way to sign in, or ask your administrator.",
    "65001": 'Ask your administrator to choose "Grant admin consent" under the application\'s API permissions.',
    "90002": "Check the organisation. It is the Directory (tenant) ID, or your domain.",
    "700016": "Check the application's ID and the organisation. Both are on the application's Overview page.",
    "700025": "A person signs in without the application's secret. Remove client_secret from the settings.",
    "7000215": "Give the secret's Value, and not its Secret ID. If the value is lost, create a new secret.",
    "7000218": 'Ask your administrator to switch on "Allow public client flows", and to register http://localhost '
    "for mobile and desktop, not for the web.",
    "7000222": "The secret has expired. Ask your administrator for a new one.",
}
"""By AADSTS number, since Microsoft gives one OAuth2 error for causes that have different cures."""


def refusal_of(settings: OAuthSettings, answer: Mapping[str, Any]) -> UnreachableError:
    """`answer` has OAuth2's `error`, and may have its `error_description`."""
    # Microsoft's further lines hold only IDs for its own support.
    code, description = str(answer.get("error")), str(answer.get("error_description") or "")
    description = description.partition("Trace ID:")[0]
    number = re.match(r"AADSTS(\d+)", description)
    if advice := _MICROSOFT_ADVICE.get(number[1] if number else ""):
        description = description.partition(". ")[0]  # the rest is advice for programmers
    detail = " ".join(secrets.redact(f"{code}: {description}")[:300].split()).rstrip(":.")
    name = PROVIDER_NAMES[settings.provider] if settings.provider else service_name(settings)
    if code in _TEMPORARY_ERRORS:
        return UnreachableError(f"{name} gives no token for now ({detail}).")
    advice = advice or _ADVICE.get(code, "Check the application's ID, and how it is registered.")
    if code == "invalid_grant" and settings.provider == "google":
        advice += f" {TESTING}"
    return LoginRefusedError(f"{name} refused the login ({detail}). {advice}")


def service_name(settings: OAuthSettings) -> str:
    return f"The sign-in service {settings.usual_token_url.partition('?')[0]}"
