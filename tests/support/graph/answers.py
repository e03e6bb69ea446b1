"""What the imitation of Graph answers with, besides a plain dict."""

from dataclasses import dataclass, field
from datetime import UTC, datetime


@dataclass
class Answer:
    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status, code, message="It can't be done.", headers=None):
        self.status, self.headers = status, headers or {}
        self.body = {"error": {"code": code, "message": message, "innerError": {"request-id": "0"}}}


def written(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def selected(request, item):
    """Only what `$select` names is given."""
    names = request.query.get("$select")
    return {key: value for key, value in item.items() if not names or key in ("id", *names.split(","))}
