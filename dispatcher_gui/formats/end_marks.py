"""Whether a file has been written to its end, for the types that show it.

A type is known by how the file begins. As a rule only the two ends are read.
"""

import codecs
import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec import Struct

from dispatcher_gui.formats.openpgp import detection as openpgp

ReadAt = Callable[[int, int], bytes]
"""Reads from a file, given a position and a number of bytes."""

_HEAD_SIZE, _TAIL_SIZE = 4096, 66 * 1024  # a zip archive may end in a comment of 64 KB
_MOST_READ = 16 * 1024**2
"""A type that can only be judged as a whole is judged by its last bytes when it is larger than this."""
_PADDING = b"\0\x1a\x04 \t\r\n\x0c"
_LINE_ENDS = (b"\n", b"\r", b"\f", b"\x1a")
_UTF_16_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_find_control_byte = re.compile(b"[\0-\x06]").search
_RECORD, _MOST_PADDING = 128, 4096
"""Programs that write in records or blocks fill the last one with zeros."""
_is_text_extension = re.compile("csv|tab|tsv|txt|asc|prn|log|xml|jsonl?|html?|ador|dsa|edi|ps").fullmatch
_is_never_all_zeros = re.compile(
    "pdf|zip|7z|t?gz|rtf|(?:xls|doc|ppt)[xm]?|od[pst]|tiff?|png|jpe?g|gif|dat"
).fullmatch
_SIGNATURES_BY_EXTENSION = {"pdf": b"%PDF-", "zip": b"PK\x03\x04", "xlsx": b"PK\x03\x04", "rtf": b"{\\rtf"}
_STILL_FILLING = "it ends in empty bytes, as a file does while it is still being written"
_is_first_volume = re.compile(r"\.(?:zip|7z|gz|tgz|pdf)\.(?:part)?(?:0*[01]|a+)$", re.IGNORECASE).search
_XML_ROOT = re.compile(
    rb"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^[>]*(?:\[.*?\])?\s*>)*+<([^\s/>!?]+)", re.DOTALL
)
_JSON_STRINGS = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"', re.DOTALL)


class Unfinished(NamedTuple):
    """A sign that a file's writer has more to write."""

    reason: str
    certain: bool = True
    """False where finished files can look like this too."""


class _FileEnds(Struct, frozen=True):
    """A file's first and last bytes, and a way to read others."""

    size: int
    head: bytes
    tail: bytes
    read: ReadAt

    def whole(self) -> bytes | None:
        if self.size == len(self.tail):
            return self.tail
        return self.read(0, self.size) if self.size <= _MOST_READ else None


def unfinished(name: str, data_type: str, size: int, read: ReadAt) -> Unfinished | None:
    if not size:
        return None
    tail = read(max(0, size - _TAIL_SIZE), _TAIL_SIZE)
    ends = _FileEnds(size, tail[:_HEAD_SIZE] if size <= _TAIL_SIZE else read(0, _HEAD_SIZE), tail, read)
    extension = data_type or name.rpartition(".")[2].lower()
    if ends.head.startswith(_SIGNATURES):
        title, is_whole = next((title, test) for start, title, test in _TYPES if ends.head.startswith(start))
        with suppress(struct.error):  # its own header is cut short
            if _is_first_volume(name) or is_whole(ends):
                # The contents of these types may be written after their directory, or may really be zeros.
                ends_in_zeros = tail.endswith(bytes(_MOST_PADDING))
                may_be_unfilled = ends_in_zeros and is_whole in (_tiff_is_whole, _compound_file_is_whole)
                return Unfinished(_STILL_FILLING, certain=False) if may_be_unfilled else None
        return Unfinished(f"it lacks the end that every {title} has")
    if name.lower().endswith((".pgp", ".gpg", ".asc")) and openpgp.is_message(ends.head):
        is_cut_short = (whole := ends.whole()) and openpgp.is_cut_short(whole)
        return Unfinished("it lacks the end that every OpenPGP file has") if is_cut_short else None
    if extension == "pdf" and b"%PDF-" not in ends.head and tail.rstrip().endswith(b"%%EOF"):
        return Unfinished("it has the end of a PDF, but not its start")
    if size < 5 and _SIGNATURES_BY_EXTENSION.get(extension, b"").startswith(ends.head):
        return Unfinished("it has only the first few bytes of a file of its type")
    return (tail.endswith(bytes(4)) and _unfilled(ends, extension)) or _unfinished_text(ends, extension)


def ends_in_mid_line(head: bytes, tail: bytes) -> bool:
    """Whether it is text with no end mark, and no line end after its last line."""
    if tail.rstrip(b"\0").endswith(_LINE_ENDS) or not _is_text(head) or head.startswith(_SIGNATURES):
        return False
    return bool(head) and not (head.lstrip()[:1] in b"<{[" and tail[-1:] in b">}]")


def _is_text(head: bytes) -> bool:
    return head.startswith(_UTF_16_MARKS) or not _find_control_byte(head, 0, 512)


def _unfilled(ends: _FileEnds, extension: str) -> Unfinished | None:
    """Some programs give a file its full size first, and fill it afterwards."""
    written, is_text = ends.tail.rstrip(b"\0"), bool(_is_text_extension(extension))
    zeros = len(ends.tail) - len(written)
    if not written and not ends.head.strip(b"\0"):
        return Unfinished(_STILL_FILLING, certain=is_text or bool(_is_never_all_zeros(extension)))
    if ends.head[257:262] == b"ustar":  # a tar archive's end mark is zeros
        return None
    if is_text or (_is_text(ends.head.rstrip(b"\0")) and b"\n" in ends.head):
        is_padding = zeros < _MOST_PADDING and ends.size % _RECORD == 0 and written.endswith(_LINE_ENDS)
        return Unfinished(_STILL_FILLING, certain=not is_padding and (is_text or zeros >= _MOST_PADDING))
    return Unfinished(_STILL_FILLING, certain=False) if zeros >= _MOST_PADDING else None


def _unfinished_text(ends: _FileEnds, extension: str) -> Unfinished | None:
    head, tail = ends.head.removeprefix(codecs.BOM_UTF8), ends.tail
    if is_utf_16 := head.startswith(_UTF_16_MARKS):  # the marks are all ASCII
        head, tail = head[2:].replace(b"\0", b""), tail.replace(b"\0", b"")
    head = head.lstrip()
    if not head.startswith((b"<", b"{", b"[", b"%!", b"ISA", b"UN", b"\x1b")):
        return None
    tail = tail.rstrip(_PADDING)
    if head.startswith(b"<") and re.search(rb"(?i)<html[\s>]|<!doctype html|\A<table[\s>]", head):
        return (
            None
            if extension in ("txt", "log", "asc", "tml")
            else _unfinished_html(head.lower(), tail.lower())
        )
    is_xml = extension in ("xml", "ador") or (head.startswith(b"<?xml") and extension not in ("log", "tml"))
    if is_xml and head.startswith(b"<") and not _xml_is_whole(head, tail, ends.size <= _HEAD_SIZE):
        return Unfinished("its outermost XML element isn't closed")
    if extension in ("json", "jsonl", "ndjson") and head.startswith((b"{", b"[")):
        whole_utf_16 = tail if ends.size <= _TAIL_SIZE else None
        whole = whole_utf_16 if is_utf_16 else ends.whole()
        if not (_brackets_close(whole) if whole else tail.endswith((b"}", b"]"))):
            return Unfinished("its JSON brackets aren't closed")
    if head.startswith((b"%!PS-Adobe-", b"\x1b%-12345X")):
        mark = b"%%EOF" if head.startswith(b"%") else b"\x1b%-12345X"
        if mark not in tail[1:][-256:] or (
            mark != b"%%EOF" and b"ENTER LANGUAGE" in tail[1:].rpartition(mark)[2]
        ):
            return Unfinished("it lacks the mark that ends a print job", certain=b"(atend)" in head)
    for start, end in (rb"ISA\W\d\d\W", rb"IEA\W+\d+\W+\d+"), (rb"UNA:|UNB\+", rb"UNZ\W\d+\W"):
        if re.match(start, head) and not re.search(end, tail[-256:].replace(b"\r", b"").replace(b"\n", b"")):
            return Unfinished("it lacks the segment that ends an EDI interchange")
    return None


def _unfinished_html(head: bytes, tail: bytes) -> Unfinished | None:
    """HTML may leave out </html>, but not the end of a table."""
    if b"</html" in tail or b"</body" in tail:
        return None
    is_in_table = max(map(tail.rfind, (b"<table", b"<tr", b"<td"))) > tail.rfind(b"</table")
    if is_in_table or tail.rfind(b"<") > tail.rfind(b">"):
        return Unfinished("it ends inside a table or a tag")
    return Unfinished("it lacks </html>", certain=False) if b"<html" in head or b"<body" in head else None


def _xml_is_whole(head: bytes, tail: bytes, is_short: bool) -> bool:
    if not (root := _XML_ROOT.match(head)):
        return tail.endswith(b">") and not is_short
    while tail.endswith((b"-->", b"?>")):  # comments and instructions may follow the last element
        start = tail.rfind(b"<!--" if tail.endswith(b"->") else b"<?")
        if start <= 0:
            break
        tail = tail[:start].rstrip()
    name = re.escape(root[1])
    if tail.endswith(b">") and len(re.findall(rb"<%b[\s>]" % name, head)) == 1 and b"</%b>" % root[1] in head:
        return True  # it is a run of elements, with no outermost one
    # Signatures and transfer programs may add a trailer, but no more elements.
    return bool(re.search(rb"(?:</%b\s*>|<%b(?:\s[^<]*)?/>)[^<]*\Z" % (name, name), tail[tail.rfind(b"<") :]))


def _brackets_close(data: bytes) -> bool:
    bare = _JSON_STRINGS.sub(b"", data)
    return bare.count(b"{") <= bare.count(b"}") and bare.count(b"[") <= bare.count(b"]")


def _pdf_is_whole(ends: _FileEnds) -> bool:
    """A PDF that was revised, or arranged for the web, has an earlier %%EOF too."""
    end = ends.tail.rfind(b"%%EOF")
    after = ends.tail[end + 5 :]
    if end < 0 or re.search(rb"\d obj\b|\A\s*\d+(?: \d*)?(?: ob?)?\0*\Z", after):
        return False
    if length := re.search(rb"/Linearized\b[^>]*?/L (\d{1,15})", ends.head):
        # The first part of such a file ends in "startxref 0".
        return ends.size >= int(length[1]) or not re.search(rb"startxref\s+0\s+\Z", ends.tail[:end][-40:])
    return True


def _zip_is_whole(ends: _FileEnds) -> bool:
    """The directory must lie just before the end record, or that record is an inner archive's."""
    position = len(ends.tail)
    while (position := ends.tail.rfind(b"PK\x05\x06", 0, position)) >= 0:
        if len(record := ends.tail[position : position + 22]) == 22:
            length, start = struct.unpack_from("<II", record, 12)
            is_zip_64 = ends.tail[position - 20 : position - 16] == b"PK\x06\x07"
            if is_zip_64 or start + length == ends.size - len(ends.tail) + position:
                return True
    return False


def _jpeg_is_whole(ends: _FileEnds) -> bool:
    """Its preview has an end mark too, and phones add videos after the real one."""
    position = 2
    for _ in range(1000):
        first, marker, length = struct.unpack(">BBH", ends.read(position, 4))
        if first != 0xFF or marker == 0xDA:
            break
        position += 1 if marker == 0xFF else 2 + length
    if b"\xff\xd9" in ends.tail[max(0, position - ends.size + len(ends.tail)) :]:
        return True
    starts = range(position, ends.size, _MOST_READ)
    return any(b"\xff\xd9" in ends.read(start, _MOST_READ + 1) for start in starts)


def _tiff_is_whole(ends: _FileEnds) -> bool:
    """Each page's directory says where its strips or tiles are."""
    order = "<" if ends.head.startswith(b"II") else ">"
    (position,), seen = struct.unpack_from(order + "I", ends.head, 4), set[int]()
    while position and position not in seen:
        seen.add(position)
        (count,) = struct.unpack(order + "H", ends.read(position, 2))
        directory = ends.read(position + 2, count * 12 + 4)
        (position,) = struct.unpack_from(order + "I", directory, count * 12)
        last = 0
        for tag, kind, number, value in struct.iter_unpack(order + "HHI4s", directory[:-4]):
            if tag in (273, 279, 324, 325) and number:  # the offsets and the lengths
                code = order + ("H" if kind == 3 else "I")
                width = struct.calcsize(code)
                offset = width * (number - 1)
                if width * number > 4:
                    value, offset = ends.read(struct.unpack(order + "I", value)[0] + offset, width), 0
                last += struct.unpack_from(code, value, offset)[0]
        if not count or last > ends.size:
            return False
    return bool(seen)


def _compound_file_is_whole(ends: _FileEnds) -> bool:
    """The container of xls and doc files. Its allocation table lists the sectors that are in use."""
    shift, tables, directory = struct.unpack_from("<H12xII", ends.head, 30)
    sector = 1 << min(shift, 12)
    listed = struct.unpack_from(f"<{min(tables, 109)}I", ends.head, 76)
    if not listed or not ends.read((directory + 1) * sector, 128).strip(b"\0"):
        return False
    table = ends.read((listed[-1] + 1) * sector, sector)
    used = (len(listed) - 1) * sector // 4 + -(-len(table.rstrip(b"\xff")) // 4)
    return len(table) == sector and any(table) and ends.size > used * sector


def _rtf_is_whole(ends: _FileEnds) -> bool:
    if not ends.tail.rstrip(_PADDING).endswith(b"}"):
        return False
    if (whole := ends.whole()) is None or b"\\bin" in whole:
        return True
    bare = re.sub(rb"\\[\\{}]", b"", whole)
    return bare.count(b"{") <= bare.count(b"}")


def _gzip_is_whole(ends: _FileEnds) -> bool:
    """Its end mark is a checksum, so all of it is unpacked, and nothing kept."""
    unpacker = zlib.decompressobj(31)
    try:
        for start in range(0, ends.size, _TAIL_SIZE * 16):
            block = ends.read(start, _TAIL_SIZE * 16)
            while block and not unpacker.eof:
                unpacker.decompress(block, _MOST_READ)
                block = unpacker.unconsumed_tail
            if unpacker.eof:
                return True
    except zlib.error:
        return False
    return False


def _7z_is_whole(ends: _FileEnds) -> bool:
    start, length, checksum = struct.unpack_from("<QQI", ends.head, 12)
    if not any(ends.head[8:32]) or 32 + start + length > ends.size:
        return False
    return bool(length > _MOST_READ or zlib.crc32(ends.read(32 + start, length)) == checksum)


_TYPES: list[tuple[bytes, str, Callable[[_FileEnds], bool]]] = [
    (b"%PDF-", "PDF", _pdf_is_whole),
    (b"PK\x03\x04", "zip archive or Office file", _zip_is_whole),
    (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Office file", _compound_file_is_whole),
    (b"{\\rtf", "RTF document", _rtf_is_whole),
    (b"II*\0", "TIFF picture", _tiff_is_whole),
    (b"MM\0*", "TIFF picture", _tiff_is_whole),
    (b"\x89PNG\r\n\x1a\n", "PNG picture", lambda ends: b"IEND\xaeB`\x82" in ends.tail),
    (b"\xff\xd8\xff", "JPEG picture", _jpeg_is_whole),
    (b"GIF87a", "GIF picture", lambda ends: ends.tail.rstrip(_PADDING).endswith(b"\0;")),
    (b"GIF89a", "GIF picture", lambda ends: ends.tail.rstrip(_PADDING).endswith(b"\0;")),
    (b"\x1f\x8b\x08", "gzip file", _gzip_is_whole),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip archive", _7z_is_whole),
]
_SIGNATURES = tuple(signature for signature, _, _ in _TYPES)
