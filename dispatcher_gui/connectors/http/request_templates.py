"""Addresses, headers and bodies with their fields filled in, and their secrets left for the moment of sending."""

import re
import secrets
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import Escape, render_marked
from dispatcher_gui.model.field_paths import require_values
from dispatcher_gui.system.secrets import HIDDEN

Sealed = list[str]
"""Text and the references of secrets in turn, starting with text. It is safe to store and to show."""

_SECRET = re.compile(r"""\{\{\s*secret\(\s*["']([^"']*)["']\s*\)\s*(?:\|\s*urlencode\s*)?\}\}""")
_ENCODED_ALREADY = re.compile(r"\|\s*urlencode\s*(?=\}\})")
_SERVER = re.compile(r"https?://[^/?#]*", re.IGNORECASE)
_SEAL = secrets.token_hex(16)
"""A marker around each secret while the fields are filled in. No field's value can guess it."""


def references(template: str) -> list[str]:
    return _SECRET.findall(template)


def without_secrets(template: str) -> str:
    return _SECRET.sub(HIDDEN, template)


def before_fields(template: str) -> str:
    field = re.search(r"\{[{%]", _SECRET.sub(lambda found: "*" * len(found[0]), template))
    return template[: field.start()] if field else template


def check_secrets(template: str) -> str:
    if re.search(r"\{[{%][^}]*\bsecret\s*\(", without_secrets(template)):
        raise ValueError("a secret must stand by itself, as in {{ secret('keyring:NAME') }}")
    if not all(re.fullmatch(r"(keyring|env|file):.+", reference) for reference in references(template)):
        raise ValueError("a secret is named as 'keyring:NAME', 'env:NAME' or 'file:PATH'")
    return template


def check_url(template: str) -> str:
    """The server is written out, or is part of a secret, so that no field can choose it."""
    bare = _SECRET.sub("0", check_secrets(template := template.strip()))
    server = _SERVER.match(f"https://{bare}" if _SECRET.match(template) else bare)
    if not server:
        raise ValueError("this must start with https:// or http://, and the server's name")
    if "{" in server[0]:
        raise ValueError("a field can't be part of the server's name. Put fields after the first /")
    try:
        parts = urlsplit(server[0])
        if not parts.hostname or parts.port == 0 or " " in server[0]:
            raise ValueError
    except ValueError:
        raise ValueError("the server's name or port isn't valid") from None
    return template


def seal(template: str, fields: Mapping[str, Any], escape: Escape) -> Sealed:
    marked = _SECRET.sub(lambda found: _SEAL + found[1].encode().hex() + _SEAL, template)
    parts = render_marked(marked, template, fields, escape).split(_SEAL)
    return [bytes.fromhex(part).decode() if index % 2 else part for index, part in enumerate(parts)]


def seal_url(template: str, fields: Mapping[str, Any]) -> Sealed:
    sealed = seal(_ENCODED_ALREADY.sub("", template), fields, in_url)
    if _climbs(shown(sealed)) and not _climbs(template):
        raise DispatcherError(
            f"A field's value would change the path of {shown(sealed)}, so the request wasn't made."
        )
    require_values(without_secrets(template), fields, before="?")
    return sealed


def _climbs(url: str) -> bool:
    return bool({".", ".."} & set(url.partition("?")[0].split("/")))


def in_url(value: str) -> str:
    return quote(value, safe="", errors="surrogateescape")


def in_header(value: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", value)


def shown(sealed: Sealed) -> str:
    return HIDDEN.join(sealed[::2])


def unseal(sealed: Sealed, secret: Callable[[str], str], escape: Escape) -> str:
    return "".join(escape(secret(part)) if index % 2 else part for index, part in enumerate(sealed))


def unseal_url(sealed: Sealed, secret: Callable[[str], str]) -> str:
    """A secret may be the whole start of the address, several steps of its path, or one value."""
    url = sealed[0]
    for reference, text in zip(sealed[1::2], sealed[2::2], strict=True):
        value, in_path = secret(reference), "?" not in url and url.count("/") > 2
        url += (quote(value, safe="/:@") if in_path else in_url(value) if url else value.strip()) + text
    return url
