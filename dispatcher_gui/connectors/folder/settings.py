"""The keys of the `folder` source, and of the `folder` and `file` targets."""

import os
import re
from typing import Annotated

from pydantic import AfterValidator, Field

from dispatcher_gui.files.scanner.settings import ScanSettings
from dispatcher_gui.model.forms import FolderPath, Hint, IfExists, Text
from dispatcher_gui.model.profiles import OutputSettings, SourceSettings


def _not_an_address(path: str) -> str:
    """It would be taken for folders below the home, and the files would seem to be delivered."""
    if re.match(r"\s*(https?|s?ftps?|smb|s3)://", path, re.IGNORECASE):
        raise ValueError(
            'this is the address of a folder on a server. Choose "Folder on a server" (type = "remote")'
        )
    return path


_LOCAL = AfterValidator(_not_an_address)


class _WatchedFolderSettings(SourceSettings):
    """The folder's key. It has a class of its own since the last base's keys come first in the form."""

    path: Annotated[FolderPath, _LOCAL] = Field(
        min_length=1, title="Folder", description="The folder to watch."
    )


class FolderSourceSettings(ScanSettings, _WatchedFolderSettings):
    """The keys of a `folder` source."""


IF_EXISTS_HELP = (
    "A numbered file is called name (2). A renamed one gets its time in its name. A replaced one is lost."
)


class FolderTargetSettings(OutputSettings):
    """The keys of a `folder` target."""

    path: Annotated[Text, Hint("folder"), _LOCAL] = Field(
        min_length=1, title="Folder", description="It may end in fields, as in out/{{ date.year }}."
    )
    if_exists: IfExists = Field("number", title="If the file exists", description=IF_EXISTS_HELP)


class FileSettings(FolderTargetSettings):
    """The keys of a `file` target."""

    path: Annotated[Text, Hint("file"), _LOCAL] = Field(
        min_length=1, title="File", description="It may include fields, as in logs/{{ now.year }}.csv."
    )
    if_exists: IfExists = Field("backup", title="If the file exists", description=IF_EXISTS_HELP)


def split_at_fields(path: str) -> tuple[str, str]:
    """The folders before the first field, which nothing may leave, and the template of the rest."""
    field = re.search(r"\{[{%#]", path)
    if not field:
        return path, ""
    cut = max(path.rfind(separator, 0, field.start()) for separator in ("/", os.sep)) + 1
    return path[:cut], path[cut:]
