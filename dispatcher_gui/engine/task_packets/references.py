"""The files that a task packet names: reading them once, and deleting those that are discardable."""

import errno
import hashlib
import io
import json
import os
import stat
import time
from collections.abc import Sequence
from typing import BinaryIO, cast

from msgspec import Struct
from msgspec.structs import asdict, replace

from dispatcher_gui.files.filesystem import FileEntry, join, split
from dispatcher_gui.files.local.confined_files import ConfinedFiles
from dispatcher_gui.files.local.shares import Shares, split_path, tidy
from dispatcher_gui.model.errors import DispatcherError, explain, printable
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Template


class NotReadyError(DispatcherError):
    """The file is missing or incomplete. Its producer may still be at work."""


class MissingFileError(NotReadyError):
    """The file doesn't exist, at least not yet."""


class ReferenceOrigin(Struct, frozen=True):
    """Where a referenced file was read from, and its state then. It is stored as JSON in `File.origin`."""

    reference: str
    packet_folder: str | None
    path: str
    size: int
    modified: int
    digest: str = ""
    """Set if the file is to be discarded."""

    @classmethod
    def of(cls, file: File) -> "ReferenceOrigin":
        return cls(**json.loads(file.origin))

    def mark(self, file: File) -> File:
        # Unlike msgspec, the standard library can carry a name that isn't UTF-8.
        return replace(file, origin=json.dumps(asdict(self)))


def read_reference(shares: Shares, written: str, quiet: float | None) -> File:
    files, path, entry = _find(shares, written, is_template=False)
    shown = files.show(path)
    if files.is_being_written(path):
        raise NotReadyError(f"{shown} is still open for writing. Resubmit once its program has closed it.")
    if quiet is not None:
        if not entry.size:
            raise NotReadyError(f"{shown} is still empty.")
        if quiet and time.time() - (entry.changed or entry.modified / 1e9) < quiet:
            raise NotReadyError(f"{shown} changed a moment ago, and may not be complete.")
    try:
        file = files.fetch(path, split_path(written)[-1], shares.context.spool)
    except OSError as error:
        if error.errno == errno.EBUSY:
            raise NotReadyError(f"{shown} is open in another program. Resubmit once it is closed.") from None
        raise
    after = files.entry(path)
    if not after or after.stamp != entry.stamp:
        raise NotReadyError(f"{shown} changed while it was being read. Resubmit once it is complete.")
    return ReferenceOrigin(tidy(written), shares.packet_folder, files.real(path), *entry.stamp).mark(file)


def read_template(shares: Shares, written: str) -> Template:
    files, path, entry = _find(shares, written, is_template=True)
    limit = shares.context.settings.limits.packet
    if entry.size > limit:
        raise DispatcherError(f"it is larger than {limit:,} bytes. Raise `packet` under [limits] to use it.")
    with files.reader(path) as stream:
        data = stream.read(entry.size)
    return Template(split_path(written)[-1], data, files.real(split(path)[0]), shares.private)


def _find(shares: Shares, written: str, is_template: bool) -> tuple[ConfinedFiles, str, FileEntry]:
    place = shares.place(written, "template" if is_template else "reference")
    # A home without templates is no outage.
    files = shares.reach(place) if place.share or not is_template else shares.files(place)
    for fresh in False, True:
        path = files.resolve(place.names, fresh)
        if entry := files.entry(path):
            if not stat.S_ISREG(os.lstat(files.locate(path)).st_mode):
                raise DispatcherError(f"{files.show(path)} is a folder or a device. Name a file.")
            return files, path, entry
    missing = DispatcherError if is_template else MissingFileError
    raise missing(f"{files.show(path)} doesn't exist. Put it there, or correct the packet, and resubmit.")


def marked(file: File, discardable: bool) -> File:
    """The file with a digest in its origin if it is to be discarded, and without one otherwise."""
    origin = ReferenceOrigin.of(file)
    if discardable == bool(origin.digest):
        return file
    if not discardable:
        return replace(origin, digest="").mark(file)
    with file.open() as stream:
        return replace(origin, digest=_digest(stream)).mark(file)


def origin_path(file: File) -> str:
    """The real path that it was read from. Blank for the packet's XML."""
    return ReferenceOrigin.of(file).path if file.origin else ""


def discardable(files: Sequence[File]) -> list[str]:
    """The real paths of the sources to delete when the packet is done."""
    origins = [ReferenceOrigin.of(file) for file in files if file.origin]
    return list(dict.fromkeys([origin.path for origin in origins if origin.digest]))


def discard(file: File, shares: Shares) -> str | None:
    """Deletes a discardable source if it is unchanged, or says why it was left. Safe to repeat."""
    if not file.origin or not (origin := ReferenceOrigin.of(file)).digest:
        return None
    try:
        with shares.of_packet(origin.packet_folder):
            files = shares.reach(shares.place(origin.reference, "reference"), writing=True)
            path = os.path.relpath(origin.path, files.real("")).replace(os.sep, "/")
            if _delete(files, path, origin):
                return None
        problem = "it has changed since it was read."
    except (OSError, DispatcherError) as error:
        problem = reason(error)
    return f"{printable(origin.path)} was not discarded: {problem}"


def _delete(files: ConfinedFiles, path: str, origin: ReferenceOrigin) -> bool:
    """Renames the file before deleting it, so that a new file that takes its name at that moment is not lost."""
    tag = hashlib.sha256(repr((origin.path, origin.modified, origin.digest)).encode()).hexdigest()
    hidden = join(split(path)[0], f".{tag[:24]}.tmp")
    if files.entry(hidden) is None:
        if not _looks_the_same(files, path, origin):
            return files.entry(path) is None
        with files.reader(path) as stream:
            if _digest(stream) != origin.digest:
                return False
        files.rename(path, hidden)
    if not _looks_the_same(files, hidden, origin):
        files.rename_numbered(hidden, path)
        return False
    files.remove(hidden)
    return True


def _looks_the_same(files: ConfinedFiles, path: str, origin: ReferenceOrigin) -> bool:
    entry = files.entry(path)
    return bool(entry and entry.stamp == (origin.size, origin.modified) and not files.is_being_written(path))


def _digest(stream: BinaryIO) -> str:
    return hashlib.file_digest(cast("io.BufferedIOBase", stream), "sha256").hexdigest()


def reason(error: Exception) -> str:
    """An `OSError` from a confined folder names a descriptor's path, which would tell nobody anything."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Check the path, and that Dispatcher's account may use it."
    return explain(error)
