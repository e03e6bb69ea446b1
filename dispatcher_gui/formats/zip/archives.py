"""Takes archives apart, within the limits."""

import errno
import os
import re
import shutil
import stat
import zipfile
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats.zip.member_names import member_paths
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.files import CHUNK, File, Spool, split_name
from dispatcher_gui.model.recipes import Rules

_ENCRYPTED = 0x1
_leaves_folder = re.compile(r"^/|^[A-Za-z]:|(^|/)\.\.(/|$)").search
_is_system_file = re.compile(r"^__MACOSX/|(^|/)(\.DS_Store|Thumbs\.db)$").search
_OTHER_KINDS = {b"Rar!": "a RAR archive", b"7z\xbc\xaf": "a 7-Zip archive", b"\x1f\x8b": "a gzip file"}


def is_zip(file: File) -> bool:
    return split_name(file.name)[1].lower() == "zip"


class PastLimitError(DispatcherError):
    """An archive is past a limit. It fails the outermost archive, and not only the inner one that was reached."""


class ArchiveEntry(Struct, frozen=True):
    """A file that has been unpacked from an archive."""

    file: File
    """Named by its path in its archive."""
    inside: "Iterator[ArchiveEntry] | None"
    """The entries of an inner archive, which is opened only when this is iterated."""


def walk(
    file: File, rules: Rules, spool: Spool, opens: Callable[[File], bool] = is_zip, password: str = ""
) -> Iterator[ArchiveEntry]:
    """Unpacks members one by one. The limits cover all levels together, and each level is checked first."""
    used = {"archive_members": 0, "archive_size": 0}

    def walk_level(packed: File, depth: int) -> Iterator[ArchiveEntry]:
        _require_within(file.name, {"archive_depth": depth}, rules, depth)
        with packed.open() as stream, _open_zip(stream, packed, password) as archive:
            entries = [*zip(member_paths(archive.infolist(), packed), archive.infolist(), strict=True)]
            entries = [
                (path, entry) for path, entry in entries if path[-1:] != "/" and not _is_system_file(path)
            ]
            used["archive_members"] += len(entries)
            used["archive_size"] += sum(entry.file_size for _, entry in entries)
            _require_within(file.name, used, rules, depth)
            for path, entry in entries:
                _check_member(packed.name, path, entry, spool)
                if entry.flag_bits & _ENCRYPTED and not password:
                    raise DispatcherError(
                        f"{packed.name} is encrypted with a password. Open it with a `decrypt` step first, "
                        "or have it packed without one."
                    )
            for path, entry in entries:
                member = _unpack(archive, entry, path, packed, spool)
                yield ArchiveEntry(member, walk_level(member, depth + 1) if opens(member) else None)

    return walk_level(file, 1)


def leaves(entries: Iterable[ArchiveEntry]) -> Iterator[File]:
    for entry in entries:
        yield from [entry.file] if entry.inside is None else leaves(entry.inside)


def rehearse(entries: Iterable[ArchiveEntry]) -> None:
    """Unpacks the inner archives and keeps nothing, so that a limit is hit before any member is sent."""
    for entry in entries:
        try:
            for inner in entry.inside or ():
                rehearse([inner])
                if inner.file.path:
                    os.unlink(inner.file.path)
        except PastLimitError:
            raise
        except DispatcherError:  # A damaged inner archive fails alone, when it is really unpacked.
            continue


def is_encrypted(file: File) -> bool:
    with file.open() as stream, _open_zip(stream, file) as archive:
        return any(entry.flag_bits & _ENCRYPTED for entry in archive.infolist())


def _open_zip(stream: BinaryIO, file: File, password: str = "") -> zipfile.ZipFile:
    start = stream.read(4)
    try:
        if not password:
            return zipfile.ZipFile(stream)
        import pyzipper  # the standard library can't read AES

        archive: zipfile.ZipFile = pyzipper.AESZipFile(stream)
        archive.setpassword(password.encode())
        return archive
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        if start.startswith(b"PK"):
            raise DispatcherError(f"{file.name} is damaged or cut short. Have it sent again.") from None
        other = (kind for signature, kind in _OTHER_KINDS.items() if start.startswith(signature))
        kind = next(other, "some other kind of file" if start else "empty")
        raise DispatcherError(f"{file.name} is not a zip archive: it is {kind}.") from None


def _require_within(name: str, amounts: dict[str, int], rules: Rules, depth: int) -> None:
    for key, amount in amounts.items():
        if amount > (limit := getattr(rules, key)):
            nested = ", counting the archives inside it" if depth > 1 else ""
            raise PastLimitError(
                f"{name} is over the limit {key} = {limit:,}{nested}. If that is to be expected, raise it "
                "under [limits] in settings.toml."
            )


def _check_member(name: str, path: str, entry: zipfile.ZipInfo, spool: Spool) -> None:
    if _leaves_folder(path) or stat.S_ISLNK(entry.external_attr >> 16):
        raise DispatcherError(
            f'{name} holds "{path}", which is a link or would be unpacked outside the archive\'s folder. '
            "Have it packed again with plain files and relative names."
        )
    spool.check_size(f"{path} in {name}", entry.file_size)


def _unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: str, file: File, spool: Spool) -> File:
    """The library stops at the size that the entry declares, so an entry that lies fails its checksum."""
    try:
        with archive.open(entry) as source:
            member = spool.create(path, lambda out: shutil.copyfileobj(source, out, CHUNK))
    except NotImplementedError:
        raise DispatcherError(
            f'{file.name} holds "{path}", which is packed by a method that can\'t be read '
            f"(number {entry.compress_type}). Have it packed with Deflate."
        ) from None
    except (DispatcherError, MemoryError):
        raise
    except Exception as error:  # each zip library and each method of compression has exceptions of its own
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # the disk's fault
            raise
        if isinstance(error, RuntimeError) and entry.flag_bits & _ENCRYPTED:
            raise DispatcherError(f"The password doesn't open {file.name}.") from None
        raise DispatcherError(
            f'{file.name} is damaged: "{path}" can\'t be unpacked ({explain(error)}). Have it sent again.'
        ) from None
    return replace(member, encoding=file.encoding, reading=file.reading)
