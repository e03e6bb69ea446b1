"""The texts in settings or a profile, wherever they stand."""

import re
from collections.abc import Iterator

_SECRET_FILE = re.compile(r"""\Afile:(?!//)(\S.*)|\bsecret\(\s*['"]file:(.+?)['"]\s*\)""")


def texts(data: object, where: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Each with the keys and list positions that lead to it."""
    if isinstance(data, str):
        yield where, data
    elif isinstance(data, dict | list):
        for step, inner in data.items() if isinstance(data, dict) else enumerate(data):
            yield from texts(inner, (*where, step))


def secret_files(data: object) -> Iterator[str]:
    """The paths, as written, of the passwords and private keys that it names."""
    for where, text in texts(data):
        # A certificate's file may hold its key too.
        if text and where[-1] in ("key_file", "cert_file"):
            yield text
        for whole, called in _SECRET_FILE.findall(text):
            yield whole or called
