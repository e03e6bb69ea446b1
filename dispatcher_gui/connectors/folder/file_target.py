"""The `file` target."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.connectors.folder.settings import FileSettings, split_at_fields
from dispatcher_gui.connectors.folder.target import LocalTarget, slashed
from dispatcher_gui.files.filesystem import split
from dispatcher_gui.files.writer.target import file_message
from dispatcher_gui.model.deliveries import Message
from dispatcher_gui.model.field_paths import fill_path
from dispatcher_gui.model.names import with_openpgp_ending
from dispatcher_gui.model.recipes import Recipe


class NamedFileTarget(LocalTarget[FileSettings]):
    """Always writes to the same file, such as the latest export or a growing log."""

    title = "One file"
    settings_model = FileSettings

    @cached_property
    def parts(self) -> tuple[str, str]:
        root, rest = split_at_fields(self.settings.path)
        return (root, rest) if rest else os.path.split(root)

    def problems(self) -> list[str]:
        return [] if self.parts[1] else ["path: name a file here, or use the folder target"]

    def place_of(self, request: Any) -> str:
        return str(request[0])

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        if not outputs:
            return []
        path = self.checked(slashed(fill_path(self.parts[1], fields)))
        if outputs[0].finishing and outputs[0].finishing.uses_openpgp:
            path = with_openpgp_ending(path)
        pieces = tuple(piece for output in outputs for piece in output.pieces)
        return [
            file_message(
                path, self.settings.if_exists, replace(outputs[0], name=split(path)[1], pieces=pieces)
            )
        ]
