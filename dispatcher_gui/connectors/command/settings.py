"""The keys of the `command` target."""

from pydantic import Field

from dispatcher_gui.model.forms import Duration, Text
from dispatcher_gui.model.profiles import OutputSettings


class CommandSettings(OutputSettings):
    """The keys of a `command` target."""

    args: list[Text] = Field(
        min_length=1,
        title="Program and arguments",
        description="Put each on its own line, with no quotes. {{ file }} stands for the output's path.",
    )
    timeout: Duration = Field(
        300,
        gt=0,
        le=7 * 86400,
        title="Time-out",
        description="After this time the program is stopped, along with any programs that it started.",
    )
