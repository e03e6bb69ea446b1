"""Makes file names safe and legal on the file system that they are written to."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

from dispatcher_gui.model.errors import DispatcherError

MAX_BYTES = 255
CLAIM_PREFIX = ".dispatcher-"
"""The prefix of the hidden folders that a source moves files into before it reads them."""
_OPENPGP_ENDING = re.compile(r"(?<=.)\.(?:pgp|gpg)\Z", re.IGNORECASE)
_SEPARATORS = re.compile(r"[/\\\x00-\x1f]")
_NOT_ON_WINDOWS = re.compile(r'[<>:"|?*\\\x00-\x1f]|[. ]$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com[0-9¹²³]|lpt[0-9¹²³])(?= *(\.|$))", re.IGNORECASE)


def without_separators(value: str) -> str:
    """Replaces slashes and control characters, so that a field's value can't name another folder."""
    return _SEPARATORS.sub("_", value)


def fold(name: str) -> str:
    # Not `casefold`: to Windows, Maße and Masse are two names.
    return unicodedata.normalize("NFC", name).lower()


def path_prefix(real: str) -> str:
    """A path in lower case with a slash at its end, for testing whether one path is inside another."""
    return os.path.join(fold(real), "")


def is_private(real: str, root: str, private: tuple[str, ...]) -> bool:
    """Whether a path below `root` is in one of these comparable paths, or among a source's claimed files."""
    names = fold(real[len(root) :]).split(os.sep)
    return path_prefix(real).startswith(private) or any(name.startswith(CLAIM_PREFIX) for name in names)


def number_suffix(number: int) -> str:
    return f" ({number})"


def numbered_names(name: str, suffix: str = " ({})") -> Iterator[str]:
    """The name, and then the name with 2, 3 and so on, from which to take the first that is free."""
    yield name
    for number in count(2):
        yield name + suffix.format(number)


def unused_name(name: str, taken: Iterable[str], suffix: str = " ({})") -> str:
    """The first of `numbered_names` that isn't taken, in any letter case."""
    folded = {each.casefold() for each in taken}
    return next(each for each in numbered_names(name, suffix) if each.casefold() not in folded)


def fit_name(name: str, addition: str = "") -> str:
    """`name` with `addition` before its extension, its stem shortened if the whole would be too long."""
    if not addition and len(name) * 4 <= MAX_BYTES:
        return name
    stem, dot, extension = name.rpartition(".")
    if not stem or len(extension) > 16:
        stem, dot, extension = name, "", ""
    tail = addition + dot + extension
    room = MAX_BYTES - len(tail.encode(errors="surrogateescape"))
    encoded = stem.encode(errors="surrogateescape")
    return (stem if len(encoded) <= room else encoded[:room].decode(errors="ignore")) + tail


def for_windows(name: str) -> str:
    legal = _NOT_ON_WINDOWS.sub("_", name)
    device = _DEVICE.match(legal)
    return f"{device[0]}_{legal[device.end() :]}" if device else legal


def legal_path(path: str, windows: bool) -> str:
    """A relative path with each of its names made to fit. One that would climb out is refused."""
    if not windows and "/" not in path and 2 < len(path) <= MAX_BYTES // 4:
        return path
    names = [name for name in path.split("/") if name not in ("", ".")]
    if ".." in names or not names:
        raise DispatcherError(f'"{path}" is not a file inside the target\'s folder.')
    return "/".join([fit_name(for_windows(name) if windows else name) for name in names])


def with_openpgp_ending(name: str) -> str:
    return name if _OPENPGP_ENDING.search(name) else f"{name}.pgp"


def without_openpgp_ending(name: str) -> str:
    return _OPENPGP_ENDING.sub("", name)
