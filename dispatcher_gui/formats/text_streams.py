"""Files as text, whole or line by line, and text as bytes."""

import codecs
import io
import mmap
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import BinaryIO

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.garbled_text import garbled_word
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.model.text_encodings import Decoded, recognise
from dispatcher_gui.model.units import format_size

END_OF_FILE = "\x1a"
_ADVICE = (
    "Or set the source's `encoding` (--from-encoding on convert), or add to `encodings` in settings.toml: cp1250 "
    "is Central European, cp1251 Cyrillic, cp1252 Western, cp1253 Greek, cp1254 Turkish, cp850 DOS, cp932 Japanese."
)
_LONGEST_LINE = 50 * 1000**2
"""Bytes. Converting a line takes about nine times its size in memory."""
_SIGNATURES = {
    b"%PDF-": "a PDF",
    b"PK\x03\x04": "a zip archive or workbook",
    b"\xd0\xcf\x11\xe0": "an Office file",
}


def decode(file: File, rules: Rules) -> str:
    return _without_end_mark(_recognise(file.read(), file, rules).text)


def _without_end_mark(text: str) -> str:
    """Removes DOS's end-of-file mark, Ctrl-Z, even where an editor has put a line end after it."""
    bare = text.rstrip("\r\n")
    return bare.rstrip(END_OF_FILE) if bare.endswith(END_OF_FILE) else text


def encoding_of(file: File, rules: Rules) -> str:
    def blocks() -> Iterator[bytes]:
        with file.open() as stream:
            while block := read_whole_characters(stream, CHUNK) + _read_rest_of_word(stream):
                yield block

    return encoding_of_blocks(blocks, file, rules)


def encoding_of_blocks(blocks: Callable[[], Iterator[bytes]], file: File, rules: Rules) -> str:
    """Judged by the first block that isn't plain ASCII, since a file may be larger than memory.

    A code page that nobody stated must then suit all the other blocks too.
    """

    def lines_before(position: int) -> int:
        return sum(block.count(b"\n") for block in islice(blocks(), position))

    sample, position, numbered = b"", 0, enumerate(blocks())
    for number, block in numbered:
        if not (is_ascii := block.isascii()) or not sample:
            sample, position = block, number
        if not is_ascii:
            break
    encoding = _recognise(sample, file, rules, partial(lines_before, position)).encoding
    if not encoding.startswith("utf") and len(_allowed_encodings(sample, file, rules)) > 1:
        for number, block in numbered:
            if word := garbled_word(block, encoding):
                raise _garbled_error(file, encoding, block, word, lines_before(number))
    return encoding


def _read_rest_of_word(stream: BinaryIO) -> bytes:
    """Read in pairs of bytes, as UTF-16 needs."""
    rest = b""
    while len(rest) < 200 and (pair := read_whole_characters(stream, 2)):
        rest += pair
        if not pair[-1:].isalpha():
            break
    return rest


def read_whole_characters(stream: BinaryIO, size: int) -> bytes:
    """At least `size` bytes, an even number. Two ASCII bytes end a character in every encoding."""
    block = bytearray(stream.read(size))
    while not block[-2:].isascii() and (pair := stream.read(2)):
        block += pair
    return bytes(block)


def refuse_long_lines(file: File) -> None:
    """It steps through the file by the longest line allowed, and so reads very little of it."""
    if file.size <= _LONGEST_LINE or not file.path:
        return
    with open(file.path, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = 0
        while len(data) - start > _LONGEST_LINE:
            ends = (data.rfind(mark, start, start + _LONGEST_LINE + 1) for mark in (b"\n", b"\r", b"\f"))
            if not (start := next((end + 1 for end in ends if end >= 0), 0)):
                raise DispatcherError(
                    f"{file.name} has a line of more than {format_size(_LONGEST_LINE)}, which is too long to "
                    "convert. Check its data type, or pass it on without converting it."
                )


def lines_of(file: File, rules: Rules) -> Callable[[], Iterator[str]]:
    blocks = blocks_of(file, rules)
    return lambda: chain.from_iterable(blocks())


def blocks_of(file: File, rules: Rules) -> Callable[[], Iterable[list[str]]]:
    """Gives lists of lines with their ends, from the start at each call. Only a small file is held in memory."""
    if file.size <= CHUNK:
        only = [io.StringIO(decode(file, rules), newline="").readlines()]
        return lambda: only
    refuse_long_lines(file)
    encoding = encoding_of(file, rules)

    def blocks() -> Iterator[list[str]]:
        with io.TextIOWrapper(file.open(), encoding, newline="") as stream:
            try:
                last = [stream.readline().removeprefix("\ufeff")]
                while block := stream.readlines(CHUNK // 8):
                    yield last
                    last = block
            except UnicodeError:
                raise _unreadable_error(file, rules) from None
            yield [*last[:-1], _without_end_mark(last[-1])]

    return blocks


def require_text(data: bytes, name: str) -> None:
    for signature, kind in _SIGNATURES.items():
        if data.startswith(signature):
            raise DispatcherError(f"{name} is {kind}, not text. Correct its extension or data type.")


def _allowed_encodings(data: bytes, file: File, rules: Rules) -> Sequence[str]:
    if not file.encoding:
        return rules.encodings
    # A byte order mark says more about this file than a setting for all of a source's files.
    return ["utf_8" if data.startswith(codecs.BOM_UTF8) else re.sub("(?i)[-_]sig$", "", file.encoding)]


def _recognise(data: bytes, file: File, rules: Rules, lines_before: Callable[[], int] = lambda: 0) -> Decoded:
    require_text(data, file.name)
    if file.generated and file.encoding == "utf_8":  # Dispatcher wrote it, so there is nothing to find out
        decoded: Decoded | None = Decoded(data.decode("utf_8_sig"), file.encoding)
    else:
        decoded = recognise(data, _allowed_encodings(data, file, rules))
    if decoded is None:
        raise _unreadable_error(file, rules)
    if (position := decoded.text.find("\0")) >= 0:
        where = f", line {decoded.text.count(chr(10), 0, position) + 1}" if len(data) == file.size else ""
        raise DispatcherError(
            f"{file.name}{where}: there is a NUL byte, so this doesn't look like text. If it is UTF-16 with no "
            "byte order mark, set the source's `encoding` to utf_16_le. Otherwise correct its data type, or "
            "have it exported without NULs."
        )
    if decoded.garbled:
        raise _garbled_error(file, decoded.encoding, data, decoded.garbled, lines_before())
    return decoded


def _garbled_error(file: File, encoding: str, data: bytes, word: bytes, lines_before: int) -> DispatcherError:
    line = lines_before + data.count(b"\n", 0, data.index(word)) + 1
    return DispatcherError(
        f'{file.name}, line {line}: "{word.decode(encoding, "replace")[:40]}" looks garbled, so this is not all '
        f"in {encoding} or all in UTF-8. Have it saved as UTF-8. {_ADVICE}"
    )


def _unreadable_error(file: File, rules: Rules) -> DispatcherError:
    return DispatcherError(
        f"{file.name} doesn't look like text in {file.encoding or ' or '.join(rules.encodings)}. If it is "
        f"text, have it saved as UTF-8. {_ADVICE}"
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
