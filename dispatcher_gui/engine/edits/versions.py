"""Keeps the earlier versions of profiles and templates, with who saved each and when.

They lie in the home's `archive/versions/`, in a folder for each file. A version is two files named by its number and
digest: the content, and a `.json` that describes it. The window and the engine both add to them, under one lock.
"""

import hashlib
import logging
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import FileLock

from dispatcher_gui.engine.profiles import profile_files
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.validation import read_text
from dispatcher_gui.system.accounts import current_person, owner_of
from dispatcher_gui.system.file_stamps import FileStamp, file_stamp
from dispatcher_gui.system.secrets import HIDDEN
from dispatcher_gui.system.syscalls import sync_paths

log = logging.getLogger(__name__)
MOST_VERSIONS = 200
LARGEST_FILE = 20_000_000
_WRITTEN_PASSWORD = re.compile(
    r"""(?:(?:password|token|secret)\s*=\s*["'](?!keyring:|env:|file:)(?=[^"'\r\n]))(?P<value>[^\r\n]*)(?=["'])"""
    r"""|://[^\s:/@"']*:(?!\{\{|\d+[/"'])(?P<in_address>[^\s"']+)(?=@)"""
)


class Authorship(msgspec.Struct, frozen=True):
    """When and by whom a version was saved."""

    time: float
    person: str
    """For an edit that was made outside Dispatcher, this is the file's owner, since nothing more is known."""
    in_file: bool = False
    note: str = ""


@dataclass(frozen=True)
class Version:
    """One saved state of a profile or template."""

    path: Path
    """The profile or template itself."""
    stored_at: Path
    authorship: Authorship

    def content(self) -> bytes:
        return self.stored_at.read_bytes()


class VersionStore:
    """The versions of one home's profiles and templates."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._stamps: dict[Path, FileStamp | None] = {}

    def versions_of(self, path: Path) -> list[Version]:
        """Oldest first."""
        return [
            Version(path, about.with_suffix(""), msgspec.json.decode(about.read_bytes(), type=Authorship))
            for about in (self._descriptions(path) if self._is_kept(path) else ())
        ]

    def notice_edits(self) -> None:
        """Keeps each file that differs from its last version. A failure is logged, and never stops the work."""
        paths = [*profile_files(self._home).values(), *self._templates()]
        stamps = {path: file_stamp(path) for path in paths}
        edited = [path for path in paths if stamps[path] != self._stamps.get(path)]
        self._stamps = stamps
        for path in edited:
            with _failure_logged(path), self._lock():
                self._keep_edit(path)

    @contextmanager
    def saving(self, path: Path, note: str = "") -> Iterator[None]:
        """Wrap the writing of a file in this, and its new version bears the name of the person at the keyboard."""
        if not self._is_kept(path):
            yield
            return
        with self._lock():
            with _failure_logged(path):
                self._keep_edit(path)
            yield
            with _failure_logged(path):
                self._keep(path, Authorship(time.time(), current_person(), note=note))

    def _lock(self) -> AbstractContextManager[object]:
        return FileLock(self._home.archive / "versions.lock", timeout=10, mode=0o600)

    def _templates(self) -> Iterator[Path]:
        for folder, _, names in os.walk(self._home.templates):
            yield from (Path(folder, name) for name in names if not name.startswith((".", "~")))

    def _is_kept(self, path: Path) -> bool:
        return path.parent == self._home.profiles or self._home.templates in path.parents

    def _folder(self, path: Path) -> Path:
        return self._home.versions / path.relative_to(self._home.root)

    def _descriptions(self, path: Path) -> list[Path]:
        return sorted(self._folder(path).glob("[0-9]*-*.json"))

    def _keep_edit(self, path: Path) -> None:
        if path.is_file():
            self._keep(path, Authorship(path.stat().st_mtime, owner_of(path), in_file=True))

    def _keep(self, path: Path, authorship: Authorship) -> None:
        if not 0 < path.stat().st_size <= LARGEST_FILE:  # An empty file is in the middle of being saved.
            return
        is_profile = path.parent == self._home.profiles
        content = _without_passwords(read_text(path)).encode() if is_profile else path.read_bytes()
        digest = hashlib.blake2s(content, digest_size=8).hexdigest()
        if is_profile and not self._folder(path).exists():
            self._follow_rename(path, digest)
        earlier = self._descriptions(path)
        if earlier and earlier[-1].stem.endswith(digest):
            return
        number = int(earlier[-1].name.partition("-")[0]) + 1 if earlier else 1
        self._store(self._folder(path) / f"{number:06}-{digest}", content, authorship)
        for about in earlier[: 1 - MOST_VERSIONS]:
            about.unlink()
            about.with_suffix("").unlink(missing_ok=True)

    def _store(self, stored_at: Path, content: bytes, authorship: Authorship) -> None:
        """The description gets its name last, so a version is whole or isn't listed."""
        stored_at.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = stored_at.with_suffix(".tmp")
        stored_at.write_bytes(content)
        draft.write_bytes(msgspec.json.encode(authorship))
        sync_paths([str(stored_at), str(draft)], [], local=False)
        draft.replace(stored_at.with_suffix(".json"))

    def _follow_rename(self, path: Path, digest: str) -> None:
        """A new profile that equals the last version of a missing one is that profile under another name."""
        for folder in self._folder(path).parent.glob("*"):
            former = self._home.profiles / folder.name
            versions = [] if former.exists() else self._descriptions(former)
            if versions and versions[-1].stem.endswith(digest):
                with suppress(OSError):
                    folder.rename(self._folder(path))
                return


@contextmanager
def _failure_logged(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, SetupError):
        pass  # It has just been deleted, or isn't text, which is reported when the profile is read.
    except OSError as error:
        log.warning("This version of %s can't be kept in its history: %s.", path.name, explain(error))


def _without_passwords(text: str) -> str:
    """A password that was typed into a profile is refused there, and must not outlive its removal."""

    def hidden(found: re.Match[str]) -> str:
        return text[found.start() : found.start(found.lastgroup or 0)] + HIDDEN

    return _WRITTEN_PASSWORD.sub(hidden, text)
