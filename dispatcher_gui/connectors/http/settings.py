"""The keys of the `http` source and target."""

import re
from typing import Annotated, Any, Literal

from msgspec.structs import replace
from pydantic import AfterValidator, BeforeValidator, Field

from dispatcher_gui.connectors.http import request_templates as templates
from dispatcher_gui.connectors.http.request_templates import check_secrets
from dispatcher_gui.connectors.sql.settings import DatabaseSettings
from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import (
    NO_PASSWORD,
    RARE,
    DataTypeName,
    Duration,
    Hint,
    LongText,
    Secret,
    Section,
    Size,
    Text,
)
from dispatcher_gui.model.mail_settings import CaFile
from dispatcher_gui.model.profiles import OutputSettings
from dispatcher_gui.model.rates import Rate
from dispatcher_gui.model.table_settings import FileSourceSettings
from dispatcher_gui.system.tls import KeyFile

_PRIVATE_HEADER = re.compile("authorization|cookie|key|token|secret", re.IGNORECASE).search
Method = Annotated[
    Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(lambda value: str(value).upper())
]


def _header_name(name: str) -> str:
    if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
        raise ValueError(f'"{name}" is not a header\'s name')
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"{name} is set by Dispatcher")
    return name


class WebSettings(Section):
    """The keys that the `http` source and target share: the server's address, and how to log in."""

    url: Annotated[Text, NO_PASSWORD, AfterValidator(templates.check_url)] = Field(
        title="Address",
        description="Such as https://example.com/orders. Fields may follow the server's name.",
    )
    headers: Annotated[
        dict[
            Annotated[str, AfterValidator(_header_name)],
            Annotated[Text, AfterValidator(templates.check_secrets)],
        ],
        RARE,
    ] = Field(
        {},
        title="Headers",
        description="To send an API key, write {{ secret('keyring:NAME') }} as the value.",
    )
    username: str = Field("", title="User name")
    password: Secret = Field("", title="Password")
    token: Secret = Field(
        "", title="Token", description="It is sent as a bearer token, in place of a password."
    )
    key_file: KeyFile = ""
    timeout: Annotated[Duration, RARE] = Field(
        30, gt=0, title="Time-out", description="How long to wait for each answer."
    )
    connections: Annotated[int, RARE] = Field(
        4, ge=1, le=64, title="Connections", description="The most that are open at once."
    )
    ca_file: CaFile = ""

    @property
    def shown_url(self) -> str:
        return re.sub(r"(?<=://)[^/?#]*@", "", templates.without_secrets(self.url), count=1)

    @property
    def server(self) -> str:
        return re.split(r"(?<![:/])[/?#]", self.shown_url, maxsplit=1)[0]

    @property
    def secrets(self) -> list[str]:
        """The references of all that it logs in with."""
        texts = self.url, *self.headers.values()
        inside = [reference for text in texts for reference in templates.references(text)]
        return [*filter(None, (self.password, self.token, self.key_file)), *inside]

    def advice(self) -> list[str]:
        return [
            f"The header {name} looks like a secret. Write it as {{{{ secret('keyring:NAME') }}}}."
            for name, value in self.headers.items()
            if _PRIVATE_HEADER(name) and "{" not in value
        ]


class ItemQuery(DatabaseSettings):
    """The keys of a database query whose rows are an `http` source's items."""

    query: Annotated[str, Hint("multiline")] = Field(
        min_length=1,
        title="Query",
        description="One request is made for each row that this SELECT statement gives. The manual shows "
        "how to put its columns in the address.",
    )


def _body(template: str) -> str:
    if "tojson" in template:
        raise ValueError('fields are escaped for you, so write "{{ item.x }}" in quotes, without tojson')
    return check_secrets(template)


class HttpSourceSettings(FileSourceSettings, WebSettings):
    """The keys of an `http` source."""

    method: Annotated[Method, RARE] = Field("GET", title="Method")
    body: Annotated[LongText, AfterValidator(_body), RARE] = Field(
        "",
        title="Request body",
        description="It can be JSON, XML or a form. The values of fields are escaped to suit it.",
    )
    select: str = Field(
        "",
        title="Take only",
        description="The part of the reply to keep. Write JMESPath for JSON, XPath for XML, and CSS or "
        "XPath for a page.",
    )
    only_changed: bool = Field(
        False,
        title="Only when it changes",
        description="The first check delivers nothing, and only remembers what is there.",
    )
    next_page: Annotated[str, RARE] = Field(
        "",
        title="Next page",
        description='Where the reply gives the next page\'s address. Write "header" to use the Link header.',
    )
    items: list[Any] | ItemQuery | None = Field(
        None,
        title="For each of",
        description="One request is made for each item of a list, or each row of a query. The address and "
        "the body can use the item as a field.",
    )
    item_key: Annotated[Text, RARE] = Field(
        "",
        title="Items are known by",
        description="The column that identifies an item, such as tracking_number. If blank, its address does.",
    )
    data_type: Annotated[DataTypeName, RARE] = Field(
        "", title="The reply is", description="If blank, the server says what type it is."
    )
    max_pages: Annotated[int, RARE] = Field(
        100, ge=1, title="Most pages", description="A reply with more pages than this is an error."
    )
    max_size: Annotated[Size | None, RARE] = Field(
        None,
        title="Largest reply",
        description="If blank, it is 50MB when only a part is taken, and otherwise the largest file "
        "that Settings allows.",
    )

    def describe_original(self, file: File) -> File:
        """`data_type` and `encoding` are the reply's, and not those of what is selected from it."""
        if self.select or self.next_page:
            return replace(self.describe(file), encoding=file.encoding)
        return super().describe_original(file)


class HttpTargetSettings(OutputSettings, WebSettings):
    """The keys of an `http` target."""

    method: Method = Field("POST", title="Method")
    content_type: Annotated[str, RARE] = Field(
        "", pattern="^[ -~]*$", title="Content type", description="If blank, the output's data type decides."
    )
    rate: Rate = ""
