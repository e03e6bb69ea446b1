"""The `packets` source."""

import os
from typing import Any

from dispatcher_gui.connectors.folder.source import LocalSource
from dispatcher_gui.connectors.task_packets.settings import PacketsSettings
from dispatcher_gui.files.filesystem import split
from dispatcher_gui.model.errors import printable
from dispatcher_gui.model.packets import Kind


class PacketsSource(LocalSource[PacketsSettings]):
    """Takes XML task packets from a folder. Each packet names its own files and targets."""

    title = "Task packets"
    settings_model = PacketsSettings
    default_pattern = r".*\.xml"
    kind = Kind.TASK

    @property
    def needs_targets(self) -> bool:
        return False

    @property
    def grace(self) -> float:
        return self.settings.grace

    def fields(self, path: str, groups: dict[str, Any]) -> dict[str, Any]:
        # Links are resolved now: the planner refuses one that appears later.
        folder = printable(os.path.normpath(os.path.join(os.path.realpath(self.root), split(path)[0])))
        return {**super().fields(path, groups), "packet_folder": folder}
