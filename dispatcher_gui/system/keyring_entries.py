"""Secrets of any length in the system's keyring.

An entry of Windows Credential Manager holds 1,280 characters, and a Microsoft refresh token is longer. A long secret
is kept in pieces, and its own entry says which.
"""

import os
import re
from contextlib import suppress

import keyring
from keyring.errors import PasswordDeleteError

SERVICE = "dispatcher"
_LONGEST = 1280
"""In UTF-16 code units, of which a character takes one or two."""
_INDEX = re.compile(r"dispatcher-pieces:([0-9a-f]{8}):([0-9]{1,5})")


def read(name: str) -> str | None:
    """None if it is missing, or any piece of it."""
    entry = keyring.get_password(SERVICE, name)
    if not (names := _piece_names(name, entry)):
        return entry
    pieces = [keyring.get_password(SERVICE, piece) or "" for piece in names]
    return "".join(pieces) if all(pieces) else None


def write(name: str, value: str) -> None:
    """The pieces get new names and the entry is written last, so a crash leaves the old secret or the new, whole."""
    outdated, entry = _piece_names(name, keyring.get_password(SERVICE, name)), value
    if len(value.encode("utf-16-le", "surrogatepass")) > 2 * _LONGEST or _INDEX.fullmatch(value):
        size = _LONGEST // 2
        pieces = [value[start : start + size] for start in range(0, len(value), size)]
        entry = f"dispatcher-pieces:{os.urandom(4).hex()}:{len(pieces)}"
        for piece_name, piece in zip(_piece_names(name, entry), pieces, strict=True):
            keyring.set_password(SERVICE, piece_name, piece)
    keyring.set_password(SERVICE, name, entry)
    for piece_name in outdated:
        with suppress(PasswordDeleteError):
            keyring.delete_password(SERVICE, piece_name)


def _piece_names(name: str, entry: str | None) -> list[str]:
    index = _INDEX.fullmatch(entry or "")
    return [f"{name} ({index[1]}-{number + 1})" for number in range(int(index[2]))] if index else []
