"""The `folder` source."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from dispatcher_gui.connectors.folder.settings import FolderSourceSettings
from dispatcher_gui.files.filesystem import FileSystem, split
from dispatcher_gui.files.local.batched_files import BatchedLocalFiles
from dispatcher_gui.files.scanner.originals import ArchiveFolder
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.system.mounts import RootFolder, is_within, mount_of
from dispatcher_gui.system.syscalls import can_see_writers

if TYPE_CHECKING:
    from dispatcher_gui.files.scanner.watcher import FolderWatcher


S = TypeVar("S", bound=FolderSourceSettings)


class LocalSource(FileSource[S]):
    """The base of the `folder` and `packets` sources, which read a folder that this computer can see."""

    default_poll = 5
    _watcher: "FolderWatcher | None" = None
    _watched_inode = 0, 0

    @cached_property
    def root(self) -> Path:
        return self.context.home.path(self.settings.path)

    @property
    def address(self) -> str:
        return str(self.root)

    @property
    def own_folders(self) -> tuple[Path, ...]:
        """Where it keeps originals."""
        return tuple(
            Path(archive_folder.files.show(archive_folder.folder)) for archive_folder in self.archive_folders
        )

    def open_files(self) -> FileSystem:
        # Outside the home, a missing folder is more likely a typing mistake, or a share that isn't mounted.
        in_home = is_within(self.root, self.context.home.root)
        return BatchedLocalFiles(RootFolder(str(self.root), self.context.memory, create=in_home))

    def archive_folder(self, path_setting: str) -> ArchiveFolder:
        path = self.context.home.path(path_setting)
        if is_within(path, self.root):
            return ArchiveFolder(self.files, "/".join(path.relative_to(self.root).parts))
        return ArchiveFolder(BatchedLocalFiles(RootFolder(str(path), self.context.memory, create=True)), "")

    def closed_folders(self) -> set[str]:
        own_folders = (
            self.context.home.root,
            self.context.home.path(self.context.settings.spool),
            *self.context.watched,
        )
        return {
            "/".join(path.relative_to(self.root).parts) for path in own_folders if is_within(path, self.root)
        }

    def problems(self) -> list[str]:
        home = self.context.home
        own_folders = (
            home.profiles,
            home.templates,
            home.root / "secrets",
            home.path(self.context.settings.spool),
        )
        if self.root == home.root or any(is_within(self.root, folder) for folder in own_folders):
            return [
                f"path: {self.root} holds Dispatcher's own files. Watch another folder, such as one inside the home"
            ]
        archive, failed = self.own_folders
        others = any(is_within(path, archive) for path in (self.root, failed, home.root))
        if self.settings.archive_days and (
            others or any(is_within(archive, path) for path in (*own_folders, home.archive, home.logs))
        ):
            return [
                f"archive_days would also delete other files in {archive}. Archive to a folder of its own"
            ]
        return super().problems()

    def _sees_writers(self) -> bool:
        """Whether open files can be detected here. That depends on their owners, so it samples some files."""
        owners, local = {getattr(os, "geteuid", int)()}, mount_of(str(self.root)).local
        for folder in self.root, self.own_folders[0]:
            with suppress(OSError), os.scandir(folder) as entries:
                owners.update(entry.stat().st_uid for entry in islice(entries, 50) if entry.is_file())
        return all(can_see_writers(owner, local) for owner in owners)

    @cached_property
    def quiet(self) -> float:
        return self.completeness.quiet_for(self._sees_writers())

    def advice(self) -> list[str]:
        advice = []
        if not self.root.is_dir() and not is_within(self.root, self.context.home.root):
            advice.append(f"The folder {self.root} doesn't exist, or its share is not mounted.")
        if not self.settings.done_file and not self._sees_writers():
            advice.append(
                f"Dispatcher can't tell whether files in {self.root} are still open, so it waits until "
                "each has stopped changing. If the program that writes them can add a marker file, set "
                'done_file = "{{ name }}.done".'
            )
        return advice

    def watch(self, wake: Callable[[], None]) -> None:
        from dispatcher_gui.files.scanner.watcher import FolderWatcher

        def arrived(path: str, renamed: bool) -> None:
            if "/" in path and finder.is_closed(split(path)[0]):
                return
            with suppress(OSError):
                if renamed and (entry := files.entry(path)):
                    completeness.renamed_into_place(path, entry)
            wake()

        files, finder, completeness = self.files, self.finder, self.completeness
        files.ready()
        status = self.root.stat()
        identity = status.st_dev, status.st_ino
        if not self._watcher or self._watched_inode != identity or self._watcher.has_ended:
            self._stop_watching()
            self._watcher = FolderWatcher(str(self.root), self.settings.recursive, arrived)
            self._watched_inode = identity

    def _stop_watching(self) -> None:
        if self._watcher:
            self._watcher.stop()
            self._watcher = None

    def close(self) -> None:
        self._stop_watching()
        super().close()


class FolderSource(LocalSource[FolderSourceSettings]):
    """Takes the files that arrive in a folder, each once it is complete."""

    title = "Folder"
    settings_model = FolderSourceSettings
