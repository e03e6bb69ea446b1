"""The keys of the `amqp` source and target."""

from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from dispatcher_gui.model.forms import RARE, DataTypeName, Duration, Secret, Section, Text, Url
from dispatcher_gui.model.mail_settings import CaFile
from dispatcher_gui.model.profiles import OutputSettings
from dispatcher_gui.model.table_settings import FileSourceSettings
from dispatcher_gui.system import secrets
from dispatcher_gui.system.tls import KeyFile

URL_HELP = "write it as amqp://user@host/vhost, or amqps:// for TLS"


def _amqp_url(url: str) -> str:
    bare = secrets.IN_URL.sub("", url)
    if bare and not secrets.REFERENCE.fullmatch(url):
        parts = urlsplit(bare)
        if parts.scheme not in ("amqp", "amqps") or not parts.hostname or "{" in bare or parts.port == 0:
            raise ValueError(URL_HELP)
        if parts.query:
            raise ValueError("options don't go in the address. See the keys timeout, heartbeat and ca_file")
    return url


class BrokerSettings(Section):
    """The keys that say where a RabbitMQ server is, and how to log in to it."""

    url: Annotated[Url, AfterValidator(_amqp_url)] = Field(
        title="Server", description="Such as amqps://bus.example.com/sales, where sales is the virtual host."
    )
    username: str = Field(
        "", title="User name", description="If blank, the one in the address is used, or else guest."
    )
    password: Secret = Field("", title="Password")
    token: Annotated[Secret, RARE] = Field(
        "", title="Access token", description="An OAuth2 access token that another program renews."
    )
    key_file: KeyFile = ""
    timeout: Annotated[Duration, RARE] = Field(60, gt=0, title="Time-out")
    heartbeat: Annotated[Duration, RARE] = Field(
        30,
        ge=1,
        le=3600,
        title="Heartbeat",
        description="How often an idle connection is checked.",
    )
    ca_file: CaFile = ""

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if self.password and self.token:
            raise ValueError("set either password or token, not both")
        return self

    @property
    def shown_url(self) -> str:
        scheme, separator, rest = secrets.IN_URL.sub(r"\2", self.url).rpartition("://")
        return scheme + separator + rest.rpartition("@")[2].rstrip("/")


class AmqpSourceSettings(BrokerSettings, FileSourceSettings):
    """The keys of an `amqp` source."""

    queue: str = Field(min_length=1, max_length=255, title="Queue")
    data_type: Annotated[DataTypeName, RARE] = Field(
        "",
        title="Data type",
        description="If blank, each message's file name or content type says what type it is.",
    )
    grace: Annotated[Duration, RARE] = Field(
        30, title="Wait for files", description="How long a task packet may wait for the files that it names."
    )


class AmqpTargetSettings(BrokerSettings, OutputSettings):
    """The keys of an `amqp` target."""

    queue: Text = Field(
        min_length=1, title="Queue", description="The queue's name, which may include fields."
    )
    create: Annotated[bool, RARE] = Field(
        False,
        title="Create the queue",
        description="Creates the queue if it is missing. Without this, a missing queue is an error.",
    )
