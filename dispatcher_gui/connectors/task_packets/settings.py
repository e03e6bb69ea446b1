"""The keys of the `packets` source and of the share target."""

from typing import Annotated

from pydantic import Field

from dispatcher_gui.connectors.folder.settings import FolderSourceSettings
from dispatcher_gui.model.forms import RARE, Duration
from dispatcher_gui.model.profiles import TargetSettings


class PacketsSettings(FolderSourceSettings):
    """The keys of a `packets` source."""

    grace: Annotated[Duration, RARE] = Field(
        30, title="Wait for files", description="How long a packet may wait for the files that it names."
    )


class ShareSettings(TargetSettings):
    """The keys of the target for one share."""

    share: str = Field(title="Share", description="The share's name, as it is listed under [shares].")
