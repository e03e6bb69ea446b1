"""A Word document is a zip archive of parts, most of which are XML."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Mapping
from functools import lru_cache
from typing import BinaryIO

from lxml import etree

from dispatcher_gui.formats.pages.signatures import damaged
from dispatcher_gui.formats.xml.safe_parser import Element, parse_bytes
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
CONTENT_TYPES = "[Content_Types].xml"
_MOST_BYTES = 500 * 1000**2
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_parts(file: File) -> dict[str, bytes]:
    with file.open() as stream:
        start = stream.read(4)
    if not start:
        raise DispatcherError(f"{file.name} is empty. Have it made or sent again.")
    if start == _OLE_SIGNATURE:
        raise DispatcherError(
            f"{file.name} has a password, or is in Word's older .doc format. Save it as a .docx with no "
            "password, or open it with the step `decrypt`."
        )
    not_word = DispatcherError(f"{file.name} is not a Word document. Correct its extension or data type.")
    if not start.startswith(b"PK"):
        raise not_word
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise DispatcherError(f"{file.name} holds over 500 MB when unpacked, which is too much.")
            parts = {name: archive.read(name) for name in archive.namelist() if not name.endswith("/")}
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise damaged(file, "part of it is missing or can't be unpacked") from None
    if b"wordprocessingml." not in parts.get(CONTENT_TYPES, b""):
        raise not_word
    if b"purl.oclc.org/ooxml" in parts.get("_rels/.rels", b""):
        raise DispatcherError(
            f'{file.name} was saved as a "Strict Open XML Document". Save it as a "Word Document".'
        )
    return parts


def write_changed(parts: Mapping[str, bytes], original: Mapping[str, bytes], out: BinaryIO) -> None:
    """The parts that are still the original's are compressed once, which is half the time of filling a letter."""
    unchanged = {name: data for name, data in parts.items() if data is original.get(name)}
    changed = {name: data for name, data in parts.items() if name not in unchanged}
    out.write(packed(changed, _packed_once(tuple(unchanged.items()))))


@lru_cache(maxsize=4)
def _packed_once(parts: tuple[tuple[str, bytes], ...]) -> bytes:
    return packed(dict(parts))


def packed(parts: Mapping[str, bytes], earlier: bytes = b"") -> bytes:
    """They are added to the archive `earlier`. They are undated, so the same contents give the same bytes."""
    with zipfile.ZipFile(out := io.BytesIO(earlier), "a") as archive:
        for name, data in parts.items():
            is_compressed = name.lower().endswith((".png", ".jpg", ".jpeg"))
            archive.writestr(
                zipfile.ZipInfo(name), data, zipfile.ZIP_STORED if is_compressed else zipfile.ZIP_DEFLATED
            )
    return out.getvalue()


def parse_part(file: File, name: str, data: bytes) -> Element:
    try:
        return parse_bytes(data, remove_comments=True, remove_pis=True)
    except etree.XMLSyntaxError:
        raise damaged(file, f"its part {name} is not well-formed XML") from None


def serialized(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)


def relationships_name(part: str) -> str:
    """The part that lists the pictures, links and other parts that `part` refers to."""
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def accept_changes(root: Element) -> None:
    """Leaves the text as it would be if all tracked changes were accepted."""
    for mark in root.findall(f".//{W}trPr/{W}del"):
        remove(next(mark.iterancestors(f"{W}tr"), mark))
    changes = "del", "moveFrom", "rPrChange", "pPrChange"
    etree.strip_elements(root, *(W + name for name in changes))
    etree.strip_tags(root, f"{W}ins", f"{W}moveTo")
