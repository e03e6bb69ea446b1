"""The keys of the `catalog`, `module` and site targets."""

from typing import Annotated

from pydantic import Field

from dispatcher_gui.connectors.amqp.settings import AmqpTargetSettings
from dispatcher_gui.model.forms import RARE, Duration, Text
from dispatcher_gui.model.profiles import TargetSettings


class CatalogSettings(TargetSettings):
    """The keys of a `catalog` target."""

    family: Text = Field("", title="Family", description="The product that the packages belong to, if any.")
    vendor: Text = Field("", title="Vendor", description="Who makes that family. Both may include fields.")


class ModuleSettings(AmqpTargetSettings):
    """The keys of a `module` target."""

    timeout: Duration = Field(
        3600,
        gt=0,
        title="Longest silence",
        description="The job fails if no module reports on it for this long. Its time in the queue counts too.",
    )
    create: Annotated[bool, RARE] = Field(
        True, title="Create the queue", description="Creates the queue if it is missing."
    )
    bus_timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out of the server")


class FeedSettings(TargetSettings):
    """The keys of the target that feeds another site."""

    site: str = Field(title="Site")
