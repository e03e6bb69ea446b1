"""Takes archives apart, within the limits."""

import errno
import lzma
import re
import shutil
import stat
import zipfile
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from msgspec.structs import replace

from dispatcher_gui.model.decoding import recognise
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.files import CHUNK, File, Spool, split_name
from dispatcher_gui.model.recipes import Rules

_ENCRYPTED, _NAMED_IN_UTF_8 = 0x1, 0x800
_LEAVES = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)").search
_IS_LITTER = re.compile(r"^__MACOSX/|(^|/)(\.DS_Store|Thumbs\.db)$").search
_OTHER_KINDS = {b"Rar!": "a RAR archive", b"7z\xbc\xaf": "a 7-Zip archive", b"\x1f\x8b": "a gzip file"}


def members(file: File, rules: Rules, spool: Spool) -> list[File]:
    return list(each_member(file, rules, spool))


def each_member(file: File, rules: Rules, spool: Spool) -> Iterator[File]:
    """One level, each named by its path in the archive. All checks come before anything is unpacked."""
    with file.open() as stream, _opened(stream, file) as archive:
        entries = [(_path(entry), entry) for entry in archive.infolist()]
        entries = [(path, entry) for path, entry in entries if path[-1:] != "/" and not _IS_LITTER(path)]
        _check_totals(file.name, len(entries), sum(entry.file_size for _, entry in entries), rules)
        for path, entry in entries:
            _check_member(file.name, path, entry, spool)
        for path, entry in entries:
            yield _unpacked(archive, entry, path, file, spool)


def leaves(file: File, rules: Rules, spool: Spool) -> Iterator[File]:
    """The members, with archives among them opened too. The limits bind all the levels together."""
    count = size = 0

    def walk(archive: File, depth: int) -> Iterator[File]:
        nonlocal count, size
        if depth > rules.archive_depth:
            raise DispatcherError(
                f"{file.name} has more than {rules.archive_depth} levels of archives within archives. "
                "Unpack it, or raise `archive_depth` under [limits] in settings.toml."
            )
        found = members(archive, rules, spool)
        count, size = count + len(found), size + sum(member.size for member in found)
        _check_totals(file.name, count, size, rules)
        for member in found:
            if split_name(member.name)[1].lower() == "zip":
                yield from walk(member, depth + 1)
            else:
                yield member

    return walk(file, 1)


def _opened(stream: BinaryIO, file: File) -> zipfile.ZipFile:
    start = stream.read(4)
    try:
        return zipfile.ZipFile(stream)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        if start.startswith(b"PK"):
            raise DispatcherError(f"{file.name} is damaged or cut short. Have it sent again.") from None
        other = (what for mark, what in _OTHER_KINDS.items() if start.startswith(mark))
        what = next(other, "some other kind of file" if start else "empty")
        raise DispatcherError(f"{file.name} is not a zip archive: it is {what}.") from None


def _path(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not (name.isascii() or entry.flag_bits & _NAMED_IN_UTF_8) and name == entry.orig_filename:
        # macOS writes UTF-8 and doesn't say so.
        name = (recognise(name.encode("cp437"), ("utf_8",)) or (name,))[0]
    return name.replace("\\", "/").removeprefix("./") or "/"


def _check_totals(name: str, count: int, size: int, rules: Rules) -> None:
    if count > rules.archive_members:
        what, key = f"holds more than {rules.archive_members:,} files", "archive_members"
    elif size > rules.archive_size:
        what, key = f"unpacks to more than {rules.archive_size:,} bytes", "archive_size"
    else:
        return
    raise DispatcherError(f"{name} {what}. Split it, or raise `{key}` under [limits] in settings.toml.")


def _check_member(name: str, path: str, entry: zipfile.ZipInfo, spool: Spool) -> None:
    if _LEAVES(path) or stat.S_ISLNK(entry.external_attr >> 16):
        raise DispatcherError(
            f'{name} holds "{path}", which is a link or would leave the archive\'s folder. '
            "Have it packed again with plain files and relative names."
        )
    if entry.flag_bits & _ENCRYPTED:
        raise DispatcherError(f"{name} is encrypted with a password. Have it packed without one.")
    spool.check_size(f"{path} in {name}", entry.file_size)


def _unpacked(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: str, file: File, spool: Spool) -> File:
    """The library stops at the size that the entry declares, so an entry that lies fails its checksum."""
    try:
        with archive.open(entry) as source:
            member = spool.create(path, lambda out: shutil.copyfileobj(source, out, CHUNK))
    except NotImplementedError:
        raise DispatcherError(
            f'{file.name} holds "{path}", which is packed by a method that can\'t be read '
            f"(number {entry.compress_type}). Have it packed with Deflate."
        ) from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # the disk's fault
            raise
        raise DispatcherError(
            f'{file.name} is damaged: "{path}" can\'t be unpacked ({explain(error)}). Have it sent again.'
        ) from None
    return replace(member, encoding=file.encoding)
