"""The `remote` source."""

import posixpath
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

from dispatcher_gui.connectors.remote.files import RemoteFiles
from dispatcher_gui.connectors.remote.settings import RemoteSourceSettings, parse_address
from dispatcher_gui.files.scanner.originals import ArchiveFolder
from dispatcher_gui.files.scanner.source import FileSource
from dispatcher_gui.sources.contract import Found, Look, Taken


class RemoteSource(FileSource[RemoteSourceSettings]):
    """Takes the files that arrive in a folder on a server: SharePoint, OneDrive, SFTP, FTP, a Windows share or S3."""

    title = "Folder on a server"
    settings_model = RemoteSourceSettings
    only_reading: ClassVar = {"after": "keep"}
    blind_quiet = 60

    @cached_property
    def remote(self) -> RemoteFiles:
        return RemoteFiles(parse_address(self.settings.url), self.settings, self.context, create=False)

    def open_files(self) -> RemoteFiles:
        return self.remote

    @property
    def address(self) -> str:
        return self.remote.show("")

    def archive_folder(self, written: str) -> ArchiveFolder:
        root = self.remote.location.folder
        path = posixpath.normpath(posixpath.join(root, written.replace("\\", "/")))
        inside = f"{path}/".startswith(f"{root.rstrip('/')}/")
        folder = path[len(root) :].lstrip("/") if inside else posixpath.normpath(written)
        return ArchiveFolder(self.remote, folder)

    def problems(self) -> list[str]:
        location = self.remote.location
        from_the_top = [
            f"{key}: for SharePoint, write it from the watched folder, such as done or ../done"
            for key in ("archive_to", "failed_to")
            if location.scheme == "https" and getattr(self.settings, key).startswith("/")
        ]
        return [*self.settings.problems_at(location), *from_the_top, *super().problems()]

    def advice(self) -> list[str]:
        return self.remote.advice()

    def trust_host(self) -> str:
        return self.remote.trust_host()

    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        if self.settings.after != "keep":
            return super().take(batch, look)
        with self.remote.reading_ahead({found.handle.path: found.handle.entry.size for found in batch}):
            return super().take(batch, look)
