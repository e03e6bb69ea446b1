"""The keys of the `schedule` source."""

from pydantic import Field

from dispatcher_gui.model.forms import FilePath
from dispatcher_gui.model.profiles import SourceSettings


class ScheduleSettings(SourceSettings):
    """The keys of a `schedule` source."""

    packet: FilePath = Field(
        "",
        title="Task packet",
        description="It is submitted at each scheduled time. If blank, the targets get a packet with no file.",
    )
