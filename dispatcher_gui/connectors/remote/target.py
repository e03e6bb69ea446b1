"""The `remote` target."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from dispatcher_gui.connectors.folder.settings import split_at_fields
from dispatcher_gui.connectors.remote.files import RemoteFiles
from dispatcher_gui.connectors.remote.settings import (
    RemoteTargetSettings,
    ServerSettings,
    parse_address,
)
from dispatcher_gui.files.filesystem import join
from dispatcher_gui.files.writer.target import FileSystemTarget, file_messages
from dispatcher_gui.model.deliveries import Message
from dispatcher_gui.model.field_paths import fill_path
from dispatcher_gui.model.names import legal_path
from dispatcher_gui.model.recipes import Recipe


class RemoteTarget(FileSystemTarget[RemoteTargetSettings]):
    """Puts a file in a folder on a server for each packet: SharePoint, OneDrive, SFTP, FTP, a Windows share or S3."""

    title = "Folder on a server"
    settings_model = RemoteTargetSettings

    @cached_property
    def parts(self) -> tuple[str, str]:
        return split_at_fields(self.settings.url)

    @cached_property
    def remote(self) -> RemoteFiles:
        return RemoteFiles(parse_address(self.parts[0]), self.settings, self.context, create=True)

    def open_files(self) -> RemoteFiles:
        return self.remote

    @property
    def address(self) -> str:
        return self.settings.url

    @property
    def destination(self) -> str:
        return self.remote.show("")

    def route_settings(self) -> dict[str, Any]:
        keys = set(ServerSettings.model_fields)
        return self.settings.model_dump(mode="json", exclude_unset=True, include=keys)

    def problems(self) -> list[str]:
        return self.settings.problems_at(self.remote.location)

    def advice(self) -> list[str]:
        return self.remote.advice()

    def trust_host(self) -> str:
        return self.remote.trust_host()

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        below = fill_path(self.parts[1], fields).replace("\\", "/")  # which a Windows server would follow
        names = [output.name.replace("\\", "_") for output in outputs]
        paths = [legal_path(join(below, name), self.remote.windows_names) for name in names]
        return file_messages(paths, self.settings.if_exists, outputs)

    def test(self) -> str:
        if not self.remote.was_seen and not self.remote.exists():
            return f"The login works. {self.destination} will be made when the first file comes."
        return super().test()
