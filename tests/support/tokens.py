"""An OAuth2 token service on loopback, whose refresh tokens are good for one use."""

import secrets
import time
from base64 import urlsafe_b64encode
from hashlib import sha256

from tests.support.webhook import Webhook


class TokenService(Webhook):
    client_secret = "client-sesame"

    def __init__(self, user="", **options):
        super().__init__(self._answer, **options)
        self.user, self.refresh_token = user, "refresh-first"
        self.lifetime, self.delay = 3600, 0
        self.valid, self._consents = set(), {}

    def agree(self, asked):
        """What the sign-in page sends the browser back with, given the query that it was opened with."""
        self._consents[code := secrets.token_hex(8)] = asked
        return {"code": code, "state": asked["state"]}

    def settings(self, folder, refresh=True):
        (folder / "client").write_text(self.client_secret)
        (folder / "refresh").write_text(self.refresh_token)
        keys = {
            "token_url": f"http{'s' if self.certificate_for else ''}://127.0.0.1:{self.port}/token",
            "client_id": "dispatcher",
            "client_secret": f"file:{folder / 'client'}",
        }
        return keys | ({"refresh_token": f"file:{folder / 'refresh'}"} if refresh else {})

    def _answer(self, form):
        time.sleep(self.delay)
        if (form.get("client_id"), form.get("client_secret")) != ("dispatcher", self.client_secret):
            return 401, {"error": "invalid_client"}
        # The name of the user is in it for Dovecot's sake.
        token = f"access-{secrets.token_hex(8)}-{self.user}"
        reply = {"access_token": token, "expires_in": str(self.lifetime)}
        if form["grant_type"] == "authorization_code":
            asked = self._consents.pop(form["code"], {})
            proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
            if (asked.get("code_challenge"), asked.get("redirect_uri")) != (proof, form["redirect_uri"]):
                return 400, {"error": "invalid_grant", "error_description": None}
            reply["refresh_token"] = self.refresh_token = f"refresh-{secrets.token_hex(8)}"
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] != self.refresh_token:
                return 400, {
                    "error": "invalid_grant",
                    "error_description": f"{form['refresh_token']} is spent",
                }
            reply["refresh_token"] = self.refresh_token = f"refresh-{secrets.token_hex(8)}"
        self.valid.add(token)
        return 200, reply
