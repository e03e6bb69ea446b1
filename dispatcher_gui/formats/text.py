"""Files as text, whole or line by line, and text as bytes."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from dispatcher_gui.model.decoding import recognise
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.recipes import Rules

END_OF_FILE = "\x1a"
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip archive or workbook",
    b"\xd0\xcf\x11\xe0": "an Office file",
}


def decode(file: File, rules: Rules) -> str:
    return _without_end_mark(_recognise(file.read(), file, rules)[0])


def _without_end_mark(text: str) -> str:
    """An editor may have put a line end after the Ctrl-Z."""
    bare = text.rstrip("\r\n")
    return bare.rstrip(END_OF_FILE) if bare.endswith(END_OF_FILE) else text


def encoding_of(file: File, rules: Rules) -> str:
    """Judged by the first stretch that isn't plain ASCII, since a file may be larger than memory."""
    with file.open() as stream:
        sample = block = read_whole_characters(stream, CHUNK)
        while block.isascii() and (block := read_whole_characters(stream, CHUNK)):
            sample = block
    return _recognise(sample, file, rules)[1]


def read_whole_characters(stream: BinaryIO, size: int) -> bytes:
    """At least `size` bytes, an even number. Two ASCII bytes end a character in every encoding."""
    block = bytearray(stream.read(size))
    while not block[-2:].isascii() and (pair := stream.read(2)):
        block += pair
    return bytes(block)


def lines_of(file: File, rules: Rules) -> Callable[[], Iterator[str]]:
    blocks = blocks_of(file, rules)
    return lambda: chain.from_iterable(blocks())


def blocks_of(file: File, rules: Rules) -> Callable[[], Iterable[list[str]]]:
    """Gives lists of lines with their ends, from the start at each call. Only a small file is held in memory."""
    if file.size <= CHUNK:
        only = [io.StringIO(decode(file, rules), newline="").readlines()]
        return lambda: only
    encoding = encoding_of(file, rules)

    def blocks() -> Iterator[list[str]]:
        with io.TextIOWrapper(file.open(), encoding, newline="") as stream:
            try:
                last = [stream.readline().removeprefix("\ufeff")]
                while block := stream.readlines(CHUNK // 8):
                    yield last
                    last = block
            except UnicodeError:
                raise _unreadable(file, rules) from None
            yield [*last[:-1], _without_end_mark(last[-1])]

    return blocks


def require_text(data: bytes, name: str) -> None:
    for signature, what in _SIGNATURES.items():
        if data.startswith(signature):
            raise DispatcherError(f"{name} is {what}, not text. Correct its extension or data type.")


def _recognise(data: bytes, file: File, rules: Rules) -> tuple[str, str]:
    require_text(data, file.name)
    encodings = [re.sub("(?i)[-_]sig$", "", file.encoding)] if file.encoding else list(rules.encodings)
    found = recognise(data, encodings)
    if found is None:
        raise _unreadable(file, rules)
    if (at := found[0].find("\0")) >= 0:
        where = f", line {found[0].count(chr(10), 0, at) + 1}" if len(data) == file.size else ""
        raise DispatcherError(
            f"{file.name}{where}: there is a NUL byte, so this doesn't look like text. If it is UTF-16 with no "
            "byte order mark, set the source's `encoding` to utf_16_le. Otherwise correct its data type, or "
            "have it exported without NULs."
        )
    return found


def _unreadable(file: File, rules: Rules) -> DispatcherError:
    return DispatcherError(
        f"{file.name} doesn't look like text in {file.encoding or ' or '.join(rules.encodings)}. If it is "
        "text, set the source's `encoding`, or add its encoding to `encodings` in settings.toml."
    )


def encoder(out: BinaryIO, encoding: str, name: str) -> Callable[[str], None]:
    """A function that writes text to `out`, and refuses a character that the encoding lacks."""
    try:
        encode = codecs.getincrementalencoder(encoding or "utf_8")().encode
    except LookupError:
        raise DispatcherError(f'{name} can\'t be written: "{encoding}" is not an encoding.') from None

    def write(text: str) -> None:
        try:
            out.write(encode(text))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise DispatcherError(
                f"{name} can't hold {character!r} (U+{ord(character):04X}), because it is in "
                f"{encoding or 'UTF-8'}. Use UTF-8 for it, or remove the character."
            ) from None

    return write


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def pages_of(text: str) -> list[str]:
    """A form feed starts a page. One at the very start or end adds none."""
    pages = text.removeprefix("\f").split("\f")
    return pages[:-1] if len(pages) > 1 and not pages[-1].strip() else pages
