"""Secrets by reference: "keyring:NAME", "env:NAME" or "file:PATH". No message here holds a secret's value."""

import html
import json
import os
import re
import tempfile
import threading
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, quote_plus

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home
from dispatcher_gui.system.syscalls import sync_paths

HIDDEN = "***"
REFERENCE = re.compile("(keyring|env|file):(?!//).+")
IN_URL = re.compile(r"""\{\{\s*secret\(\s*(['"])(.+?)\1\s*\)\s*\}\}""")
_WITHOUT_KEYRING = 'Write "env:NAME" or "file:PATH" instead.'

_known: tuple[str, ...] = ()
"""Longest first, so that a secret which holds another is hidden whole. Replaced, so readers need no lock."""
_known_lock = threading.Lock()


def resolve(reference: str, home: Home) -> str:
    """The secret's value, read afresh so that a corrected one takes effect."""
    if not reference:
        return ""
    kind, name = _parts(reference)
    if kind == "keyring":
        value, advice = _from_keyring(name), f"Run: dispatcher secret set {name}"
    elif kind == "env":
        value, advice = os.environ.get(name), f"Set the environment variable {name} where Dispatcher runs."
    else:
        value, advice = _from_file(home.path(name)), f"Save it in {home.path(name)}."
    if not value:
        raise SetupError(f'The secret "{reference}" is not set. {advice}')
    conceal(value)
    return value


def resolve_url(written: str, home: Home) -> str:
    """A server's URL that is itself a reference, or holds `{{ secret('keyring:x') }}`."""
    if REFERENCE.fullmatch(written):
        return resolve(written, home).strip()

    def filled(call: re.Match[str]) -> str:
        value = resolve(call[2], home)
        is_password = written.startswith("@", call.end())
        return quote(value, safe="") if is_password else value

    return IN_URL.sub(filled, written)


def store(reference: str, value: str, home: Home) -> None:
    kind, name = _parts(reference)
    conceal(value)
    if kind == "keyring":
        _to_keyring(name, value)
    elif kind == "file":
        _to_file(home.path(name), value)
    else:
        raise SetupError(
            f'"{reference}" is an environment variable, which Dispatcher can\'t save. '
            'Set it where Dispatcher runs, or use "keyring:NAME" or "file:PATH".'
        )


def keyring_available() -> bool:
    import keyring
    from keyring.backends import fail, null

    return not isinstance(keyring.get_keyring(), fail.Keyring | null.Keyring)


def conceal(value: str) -> None:
    """Has `redact` hide this value from now on."""
    global _known
    if value and value not in _known:
        with _known_lock:
            _known = tuple(sorted(_spellings(value).union(_known), key=len, reverse=True))


def retire(value: str) -> None:
    """Stops hiding a token that has been replaced, so that the list doesn't grow by one each hour."""
    global _known
    spellings = _spellings(value)
    with _known_lock:
        _known = tuple(known for known in _known if known not in spellings)


def _spellings(value: str) -> set[str]:
    """Each spelling in which a library's error or a server's answer may quote the secret."""
    value = value.strip() or value
    raw = value.encode(errors="surrogateescape")
    in_code = json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], repr(value)[1:-1]
    in_markup = html.escape(value), html.escape(value, quote=False)
    in_urls = quote(raw), quote(raw, safe=""), quote_plus(raw)
    return {value, repr(raw)[2:-1], *in_code, *in_markup, *in_urls, *_in_base64(raw)}


def _in_base64(raw: bytes) -> Iterator[str]:
    """Its base64 at each of the three possible alignments. A short secret is left out, as it would match by chance."""
    for before in range(3) if len(raw) >= 6 else ():
        yield b64encode(bytes(before) + raw).decode()[-(-before * 4 // 3) : (before + len(raw)) * 4 // 3]


def redact(text: str) -> str:
    """`text` without any secret that this process has read."""
    for value in _known:
        if value in text:
            text = text.replace(value, HIDDEN)
    return text


def _parts(reference: str) -> tuple[str, str]:
    kind, _, name = reference.partition(":")
    if kind not in ("keyring", "env", "file") or not name:
        # It isn't quoted, since it may be the secret itself.
        raise SetupError('Write a secret as "keyring:NAME", "env:NAME" or "file:PATH".')
    return kind, name


def _from_keyring(name: str) -> str | None:
    from dispatcher_gui.system import keyring_entries

    try:
        return keyring_entries.read(name)
    except Exception as error:  # each back end has exceptions of its own
        raise _keyring_error(name, "read", error) from None


def _to_keyring(name: str, value: str) -> None:
    from dispatcher_gui.system import keyring_entries

    try:
        if not keyring_available():  # the null back end would accept the value and drop it
            raise LookupError
        keyring_entries.write(name, value)
    except Exception as error:
        raise _keyring_error(name, "saved", error) from None


def _keyring_error(name: str, verb: str, error: Exception) -> SetupError:
    reason = (
        f"the keyring is locked or refused ({type(error).__name__}). Unlock it. Otherwise:"
        if keyring_available()
        else "this account has no keyring."
    )
    return SetupError(f'The secret "keyring:{name}" can\'t be {verb}: {reason} {_WITHOUT_KEYRING}')


def _from_file(path: Path) -> str | None:
    try:
        value = path.read_text("utf-8-sig").rstrip("\n")
        if "\0" in value:  # UTF-16 with no mark
            raise UnicodeError
        return value
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SetupError(f"The secret in {path} can't be read: {error.strerror}.") from None
    except UnicodeError:
        raise SetupError(f"The secret in {path} can't be read. Save the file as UTF-8.") from None


def _to_file(path: Path, value: str) -> None:
    path = path.resolve()
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        descriptor, temporary = tempfile.mkstemp(".tmp", ".", path.parent)  # readable by its owner alone
        try:
            with open(descriptor, "w", encoding="utf-8") as stream:
                stream.write(value)
            sync_paths([temporary], [], local=True)
            os.replace(temporary, path)
        except BaseException:
            os.unlink(temporary)
            raise
        sync_paths([], [str(path.parent)], local=True)
    except OSError as error:
        raise SetupError(f"The secret can't be saved in {path}: {error.strerror}.") from None
