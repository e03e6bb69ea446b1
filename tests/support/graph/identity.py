"""The Microsoft identity platform's token and device code endpoints, and Google's token endpoint."""

import json
import secrets
import time
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlsplit

import httpx

from tests.support.graph.answers import Answer

CLIENT_ID, CLIENT_SECRET, TENANT = "0f8fad5b-d9cb-469f-a165-70867728950e", "client-sesame", "example.com"
USER, USER_CODE = "dispatch@example.com", "FJK7Q2LMN"


def _encoded(data):
    return urlsafe_b64encode(data).decode().rstrip("=")


def _error(code, description):
    return Answer(400, {"error": code, "error_description": f"{description} Trace ID: 1 Correlation ID: 2"})


class Identity:
    def __init__(self):
        self.access_tokens, self.refresh_tokens = {}, {"refresh-sesame"}
        self.lifetime, self.code_was_typed, self.grants = 3599, False, []
        self.refusals = []
        """The error and its description, for each of the next requests for a token."""
        self._consents, self._device_scope = {}, ""

    def agree(self, url, **instead):
        """Does what the browser does once the user has signed in on the page at `url`."""
        self.asked = asked = dict(parse_qsl(urlsplit(url).query))
        self._consents[code := secrets.token_hex(8)] = asked
        back = asked["redirect_uri"].replace("localhost", "127.0.0.1")
        httpx.get(
            back,
            params={"state": asked["state"], **(instead or {"code": code})},
            trust_env=False,
            verify=False,
        )

    def answer(self, request):
        form = dict(parse_qsl(request.body.decode()))
        assert len(form) == len(parse_qsl(request.body.decode())), "a parameter is repeated"
        if form.get("client_id") != CLIENT_ID:
            return _error(
                "unauthorized_client", "AADSTS700016: The application was not found in the directory."
            )
        if request.path == f"/{TENANT}/oauth2/v2.0/devicecode":
            self._device_scope = form["scope"]
            page = f"{request.base}/devicelogin"
            codes = {"device_code": "device", "user_code": USER_CODE}
            return codes | {"verification_uri": page, "expires_in": 900, "interval": 1}
        assert request.path in (f"/{TENANT}/oauth2/v2.0/token", "/token")
        self.grants.append(grant := form["grant_type"].rpartition(":")[2])
        if self.refusals:
            return _error(*self.refusals.pop(0))
        if form.get("client_secret", CLIENT_SECRET if grant != "client_credentials" else "") != CLIENT_SECRET:
            return _error("invalid_client", "AADSTS7000215: Invalid client secret provided.")
        if grant == "client_credentials":
            assert form["scope"] == f"{request.base}/.default"
            return self._tokens("")
        if grant == "refresh_token":
            is_valid = form["refresh_token"] in self.refresh_tokens
            return (
                self._tokens(USER, form.get("scope", ""))
                if is_valid
                else _error("invalid_grant", "AADSTS700082: Expired.")
            )
        if grant == "device_code":
            if not self.code_was_typed:
                return _error("authorization_pending", "AADSTS70016: Pending.")
            return self._tokens(USER, self._device_scope)
        asked = self._consents.pop(form["code"])
        assert asked["code_challenge"] == _encoded(sha256(form["code_verifier"].encode()).digest())
        assert asked["redirect_uri"] == form["redirect_uri"]
        offline = " offline_access" * (asked.get("access_type") == "offline")
        return self._tokens(USER, asked["scope"] + offline, asked.get("nonce"))

    def _tokens(self, user, scope="", nonce=None):
        self.access_tokens[access := f"access-{secrets.token_hex(8)}"] = user
        answer = {"token_type": "Bearer", "access_token": access, "expires_in": self.lifetime}
        if "offline_access" in scope:
            answer["refresh_token"] = secrets.token_urlsafe(1200)
            self.refresh_tokens.add(answer["refresh_token"])
        if "openid" in scope:
            claims = {"aud": CLIENT_ID, "exp": time.time() + 3600, "sub": "1", "email": user, "nonce": nonce}
            answer["id_token"] = ".".join(
                _encoded(part.encode()) for part in ('{"alg": "RS256"}', json.dumps(claims), "signature")
            )
        return answer
