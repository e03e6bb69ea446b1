"""The names of a zip archive's members. Many programs write them in a code page, and don't say which."""

import codecs
import struct
import zlib
from collections.abc import Sequence
from zipfile import ZipInfo

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.garbled_text import WESTERN, garbled_word
from dispatcher_gui.model.text_encodings import ENCODINGS, recognise

_NAMED_IN_UTF_8, _UNICODE_PATH = 0x800, 0x7075
_DOS_CODE_PAGES = {
    "cp1250": "cp852",
    "cp1251": "cp866",
    "cp1252": "cp850",
    "cp1253": "cp737",
    "cp1254": "cp857",
    "cp1255": "cp862",
    "cp1256": "cp720",
    "cp1257": "cp775",
}
"""Explorer writes names in the DOS code page that goes with the computer's own."""


def member_paths(entries: Sequence[ZipInfo], archive: File) -> list[str]:
    names = [_unicode_name(entry) for entry in entries]
    unknown = [_raw_name(entry) for entry, name in zip(entries, names, strict=True) if name is None]
    decoded = iter(_decode_code_page(unknown, archive) if unknown else ())
    # Only now are backslashes looked for: in Shift-JIS that byte is also the second half of many letters.
    return [
        (next(decoded) if name is None else name).partition("\0")[0].replace("\\", "/").removeprefix("./")
        or "/"
        for name in names
    ]


def _raw_name(entry: ZipInfo) -> bytes:
    return entry.orig_filename.encode("cp437").partition(b"\0")[0]


def _unicode_name(entry: ZipInfo) -> str | None:
    if entry.flag_bits & _NAMED_IN_UTF_8:
        return entry.orig_filename
    raw = _unicode_path(entry) or _raw_name(entry)
    if raw.isascii():
        return raw.decode()
    found = recognise(raw, ("utf_8",))  # macOS writes UTF-8 and doesn't say so
    return found.text if found else None


def _unicode_path(entry: ZipInfo) -> bytes:
    """The second name that WinZip and Info-ZIP add. Its checksum shows whether the first was changed since."""
    extra = entry.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        if kind == _UNICODE_PATH and field[:5] == struct.pack("<BI", 1, zlib.crc32(_raw_name(entry))):
            return field[5:]
    return b""


def _decode_code_page(names: list[bytes], archive: File) -> list[str]:
    """The source's `encoding` is also that of the members' text, so the names may be in its DOS counterpart."""
    stated = codecs.lookup(archive.encoding).name.replace("-", "_") if archive.encoding else "utf"
    stated = "" if stated.startswith("utf") else stated
    usual = stated or ENCODINGS[-1]
    raw = b"\n".join([name.replace(b"\n", b"_") for name in names])
    readings = [
        found
        for encoding in dict.fromkeys(filter(None, [stated, _DOS_CODE_PAGES.get(usual, usual)]))
        if (found := recognise(raw, (encoding,)))
    ]
    ungarbled = [found for found in readings if not _is_garbled(found.text, found.encoding)]
    if chosen := ungarbled or (readings if stated else []):
        return max(chosen, key=lambda found: sum(map(str.isalpha, found.text))).text.split("\n")
    raise DispatcherError(
        f"{archive.name} doesn't say which encoding its file names are in, and it is not "
        f"{stated or 'that of this computer'}. Set the source's `encoding` (--from-encoding on convert), "
        "such as cp932 for Japanese, cp866 for Cyrillic or cp852 for Central European names."
    )


def _is_garbled(text: str, encoding: str) -> bool:
    judged_as = WESTERN if encoding == "cp850" else encoding
    try:
        return garbled_word(text.encode(judged_as), judged_as) is not None
    except UnicodeEncodeError:  # the box-drawing characters of DOS
        return True
