"""What a web server says when it doesn't do as asked."""

import re
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from html import unescape
from typing import TYPE_CHECKING

from dispatcher_gui.connections.secrets import blank

if TYPE_CHECKING:
    import httpx

_EXCERPT = 300


def start_of(reply: "httpx.Response", most: int = 64 * 1024) -> bytes:
    """Reading a short reply to its end keeps the connection. Its status stands even if this fails."""
    import httpx

    data, deadline = b"", time.monotonic() + 5
    with suppress(httpx.HTTPError):
        for chunk in reply.iter_bytes():
            data += chunk[:most]
            if len(data) >= most or time.monotonic() > deadline:
                break
    return data


def complaint(server: str, reply: "httpx.Response") -> str:
    """Its status, and the start of what it says."""
    text = start_of(reply).decode(reply.encoding or "utf-8", "replace")
    if "html" in reply.headers.get("content-type", ""):
        text = unescape(re.sub(r"(?is)<(style|script)[^<]*|<[^<>]*>", " ", text))
    text = " ".join(blank(text).split())
    said = f"{server} answered {reply.status_code} {reply.reason_phrase}".strip()
    said += f": {text[:_EXCERPT].rstrip('.')}{'…' if len(text) > _EXCERPT else '.'}" if text else "."
    if reply.status_code in (401, 407):
        return f"{said} The login was refused: check the user name and password, or the token."
    if reply.has_redirect_location:
        return f"{said} It points to {blank(reply.headers['location'])[:_EXCERPT]}. Check `url`."
    return said


def retry_after(reply: "httpx.Response") -> float | None:
    said = reply.headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", said):
        return float(said)
    with suppress(ValueError, OverflowError):
        if when := parsedate_tz(said):
            return max(mktime_tz(when) - time.time(), 0)
    return None
