"""Where the paths in a task packet lead, and which of them it may use."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Literal

from msgspec import Struct

from dispatcher_gui.files.local.confined_files import ConfinedFiles
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.model.names import fold, for_windows, is_private, path_prefix
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.mounts import RootFolder

Use = Literal["reference", "template", "location"]
_START = re.compile(r"//|/|[A-Za-z]:/?|")
_MAX_DEPTH = 100


class SharePath(Struct, frozen=True):
    """A path, split into the folder that it must stay within and the names below that."""

    share: str
    """Its key in [shares]. Blank for a relative path."""
    root: str
    names: tuple[str, ...]


def split_path(written: str) -> tuple[str, ...]:
    """How it starts ("//", "/", "C:/", or "" if it is relative), and then its names."""
    path = written.strip().replace("\\", "/")
    start = next(_START.finditer(path))[0]
    names = [name for name in path[len(start) :].split("/") if name not in ("", ".")]
    return (start[:2] + "/" if ":" in start else start, *names)


def tidy(written: str) -> str:
    """The path with forward slashes, and without empty or "." parts."""
    start, *names = split_path(written)
    return start + "/".join(names)


class Shares:
    """The rules for the paths in task packets. It caches, so make one for each batch of packets, and close it."""

    def __init__(self, context: Context, packet_folder: str | None = None) -> None:
        """`packet_folder` is a real path, taken when the packet came, so a later link is refused."""
        self.context, self.packet_folder = context, packet_folder
        self._prefixes = {tuple(map(fold, split_path(key))): key for key in context.settings.shares}
        self._open: dict[tuple[str, str, bool, bool], ConfinedFiles] = {}
        self._reached: set[ConfinedFiles] = set()
        self._used: set[ConfinedFiles] = set()

    def __enter__(self) -> "Shares":
        return self

    def __exit__(self, *_: object) -> None:
        while self._used:
            self._used.pop().close()

    @contextmanager
    def of_packet(self, folder: str | None) -> Iterator["Shares"]:
        """For one packet of the batch. No folder is held open from one packet to the next."""
        self.packet_folder = folder
        with self:
            yield self

    def place(self, written: str, use: Use) -> SharePath:
        """Finds the share that a path belongs to, from its text alone."""
        parts = split_path(written)
        if ".." in parts:
            raise DispatcherError(
                'a path may not contain "..". Write the whole path, starting with a share that is listed '
                "under [shares] in settings.toml."
            )
        if len(parts) > _MAX_DEPTH:
            raise DispatcherError(f"a path may not be more than {_MAX_DEPTH} folders deep.")
        if not parts[0]:
            return _checked(SharePath("", self._start_of_relative(use), parts[1:]))
        folded = tuple(map(fold, parts))
        for length in range(len(parts), 0, -1):
            if key := self._prefixes.get(folded[:length]):
                return _checked(SharePath(key, self.root_of(key), parts[length:]))
        raise DispatcherError(
            "it is outside the shares. To allow it, add this under [shares] in settings.toml: "
            + _suggested_setting(parts)
        )

    def _start_of_relative(self, use: Use) -> str:
        if use == "template":
            return str(self.context.home.templates)
        if use == "reference" and self.packet_folder:
            return self.packet_folder
        reason = "a location can't be relative" if use == "location" else "the packet came from no folder"
        raise DispatcherError(
            f"{reason}, so write the whole path, such as //server/share/name, with a line for it under [shares] "
            f"in settings.toml: {_suggested_setting(('//', 'server', 'share'))}"
        )

    def root_of(self, share: str) -> str:
        if share not in self.context.settings.shares:
            raise DispatcherError(f'"{share}" is no longer under [shares] in settings.toml. Put it back.')
        return str(self.context.home.path(self.context.settings.shares[share].path))

    def files(self, place: SharePath, writing: bool = False) -> ConfinedFiles:
        """The files below the place's root. Discarding counts as writing."""
        share, root = place.share, place.root
        if writing and share and self.context.settings.shares[share].read_only:
            raise _read_only(share)
        is_fixed = not share and root == self.packet_folder
        if (key := (share, root, writing, is_fixed)) not in self._open:
            self._open[key] = ConfinedFiles(
                RootFolder(root, self.context.memory if share else {}, create=False),
                self._admit_writing if writing else self._admit,
                root if is_fixed else None,
            )
        self._used.add(self._open[key])
        return self._open[key]

    def reach(self, place: SharePath, writing: bool = False) -> ConfinedFiles:
        """As `files`, but raises `UnreachableError` unless the root is there, and mounted."""
        files = self.files(place, writing)
        if files in self._reached:
            files.root.check()
        else:
            files.ready()
            self._reached.add(files)
        return files

    def _admit(self, below: str, real: str) -> None:
        if is_private(real, real[: len(real) - len(below)], self.private):
            raise DispatcherError(
                f"{printable(real)} is one of Dispatcher's own files, which no packet may use. "
                "Keep the packet's files in another folder."
            )

    def _admit_writing(self, below: str, real: str) -> None:
        self._admit(below, real)
        path = path_prefix(real)
        if path.startswith(self._templates):
            raise DispatcherError(
                f"{printable(real)} is among Dispatcher's templates, which no packet may change. "
                "Choose another folder."
            )
        # Another share or a link may lead into a read-only one. The share closest to the file decides.
        for folder, share in self._read_only:
            if path.startswith(folder) and not any(
                path.startswith(other) and other.startswith(folder) for other in self._writable
            ):
                raise _read_only(share)

    @cached_property
    def private(self) -> tuple[str, ...]:
        """What no packet may use. Each ends in a separator."""
        context = self.context
        return _real_paths([*context.private_paths, *map(context.home.path, context.settings.secret_files)])

    @cached_property
    def _templates(self) -> tuple[str, ...]:
        return _real_paths([self.context.home.templates])

    @cached_property
    def _read_only(self) -> list[tuple[str, str]]:
        keys = [key for key, share in self.context.settings.shares.items() if share.read_only]
        return list(zip(_real_paths(map(self.root_of, keys)), keys, strict=True))

    @cached_property
    def _writable(self) -> tuple[str, ...]:
        shares = self.context.settings.shares
        return _real_paths(self.root_of(key) for key, share in shares.items() if not share.read_only)


def _real_paths(paths: Iterable[str | os.PathLike[str]]) -> tuple[str, ...]:
    return tuple([path_prefix(os.path.realpath(path)) for path in paths])


def _checked(place: SharePath) -> SharePath:
    for name in place.names:
        # On Windows, a colon names a drive or a stream, and a final dot or space is dropped.
        if "\0" in name or (sys.platform == "win32" and for_windows(name) != name):
            raise DispatcherError(f'"{name}" can\'t be the name of a file on this computer. Choose another.')
        if re.fullmatch(r"\.[\w-]{16,}\.tmp", name, re.IGNORECASE):
            raise DispatcherError(
                f'"{name}" looks like the name of one of Dispatcher\'s temporary files. Choose another.'
            )
    return place


def _read_only(share: str) -> DispatcherError:
    return DispatcherError(
        f'the share "{share}" is read only, so a packet may not write or discard there. '
        "To allow it, remove `read_only` from that line under [shares] in settings.toml."
    )


def _suggested_setting(parts: tuple[str, ...]) -> str:
    """The line of [shares] that would allow a path."""
    names = parts[1:3] if parts[0] == "//" else parts[1:-1] or parts[1:]
    prefix = parts[0] + "/".join(names)
    is_here = parts[0] == "/" or sys.platform == "win32"
    folder = prefix if is_here else "/mnt/" + "".join(names[-1:])
    return f"{json.dumps(prefix, ensure_ascii=False)} = {json.dumps(folder, ensure_ascii=False)}"
