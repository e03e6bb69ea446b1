"""Finds and changes the strings in settings or a profile, at any depth, and finds the private files that they name."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

_SECRET_FILE = re.compile(r"""\Afile:(?!//)(\S.*)|\bsecret\(\s*['"]file:(.+?)['"]\s*\)""")
_KEY_FILES = ("key_file", "cert_file", "encrypt_for", "sign_with", "signed_by")
"""A certificate's file may hold its key too, and a public key must not be swapped for another."""
_PRIVATE_KEYS = ("path", "archive_to", "failed_to", "key", "file", *_KEY_FILES)
# A value ends at a quote of any kind, though not at an apostrophe within a word.
_LOOSE_VALUE = r"""((?:[^"'“”‘’\r\n]|(?<=\w)['’](?=\w))++)"""
_LOOSE_PAIR = re.compile(rf"""(?<![\w-])([\w-]++)["']?[^\S\r\n]*+=[^\S\r\n]*+["'“”‘’]*+{_LOOSE_VALUE}""")
_LOOSE_LIST = re.compile(r"(?<![\w-])([\w-]++)[^\S\r\n]*+=\s*+\[([^\]=]*+)")
_LOOSE_SECRET = re.compile(rf"\bfile:(?!//){_LOOSE_VALUE}")


def texts(data: object, where: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each string, with the keys and list positions that lead to it."""
    if isinstance(data, str):
        yield where, data
    elif isinstance(data, dict | list | tuple):
        for step, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from texts(inner, (*where, step))


def with_texts_changed(data: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """A copy in which each string is what `change` makes of it, given its key too. An item of a list has none."""
    if isinstance(data, dict):
        return {name: with_texts_changed(inner, change, name) for name, inner in data.items()}
    if isinstance(data, list):
        return [with_texts_changed(inner, change) for inner in data]
    return change(data, key) if isinstance(data, str) else data


def secret_files(data: object) -> Iterator[str]:
    """The paths, as written, of the passwords and private keys that it names."""
    for where, text in texts(data):
        key = next((step for step in reversed(where) if isinstance(step, str)), "")
        if text and key in _KEY_FILES:
            yield text
        for whole, called in _SECRET_FILE.findall(text):
            yield whole or called


def private_in_broken(text: str) -> Iterator[str]:
    """The files of secrets and the folders of originals that a profile seems to name.

    It may not even be TOML, and a key may be misspelt, so this matches loosely and errs towards too many.
    """
    listed = [
        (key, item) for key, items in _LOOSE_LIST.findall(text) for item in re.findall(_LOOSE_VALUE, items)
    ]
    for key, written in *_LOOSE_PAIR.findall(text), *listed:
        [meant] = get_close_matches(key.lower(), _PRIVATE_KEYS, 1, 0.7) or [""]
        for value in _readings(written):
            if meant == "path":
                yield from (f"{value}/processed", f"{value}/failed")
            elif meant:
                yield value
    for written in _LOOSE_SECRET.findall(text):
        yield from _readings(written)


def _readings(written: str) -> list[str]:
    """The value with its escapes applied and without, since a lone backslash is a usual mistake."""
    readings = [written, written.strip()]
    with suppress(tomllib.TOMLDecodeError):
        readings.append(tomllib.loads(f'a = "{written}"')["a"])
    return [each for each in dict.fromkeys(readings) if each.strip() and "\0" not in each]
