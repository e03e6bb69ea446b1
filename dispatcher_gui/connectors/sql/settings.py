"""The keys for reaching a database, and those of the `sql-query` source and the `sql` target."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dispatcher_gui.connectors.sql.urls import URL_EXAMPLE, check_url
from dispatcher_gui.model.forms import RARE, DataTypeName, Duration, Hint, Secret, Section, Url, listed
from dispatcher_gui.model.mail_settings import CaFile
from dispatcher_gui.model.profiles import SourceSettings, TargetSettings
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.system.tls import KeyFile


class DatabaseSettings(Section):
    """The keys that say where a database is, and how to log in to it."""

    url: Annotated[Url, AfterValidator(check_url), Hint(offers="databases")] = Field(
        title="Database", description=f"Such as {URL_EXAMPLE}."
    )
    username: str = Field("", title="User name", description="If blank, the one in the address is used.")
    password: Secret = Field("", title="Password")
    token: Annotated[Secret, RARE] = Field(
        "",
        title="Access token",
        description="It is used in place of a password. Another program must renew it.",
    )
    key_file: KeyFile = ""
    security: Annotated[Literal["auto", "tls", "none"], RARE] = Field(
        "auto",
        title="Encryption",
        description="With auto, the connection is encrypted unless the database is on this computer.",
    )
    ca_file: CaFile = ""
    timeout: Annotated[Duration, RARE] = Field(
        60, gt=0, title="Time-out", description="How long to wait for the connection, and for each statement."
    )

    @model_validator(mode="after")
    def _has_one_login(self) -> Self:
        if self.password and self.token:
            raise ValueError("set either password or token, not both")
        if self.key_file and self.security == "none":
            raise ValueError('key_file needs encryption, so leave out security = "none"')
        return self


class SqlQuerySettings(SourceSettings, DatabaseSettings):
    """The keys of an `sql-query` source."""

    query: Annotated[str, Hint("multiline")] = Field(
        min_length=1, title="Query", description="One SELECT statement. It is sent exactly as written."
    )
    only_changed: bool = Field(
        False,
        title="Only when it changes",
        description="A result that is the same as the last one is not delivered.",
    )
    name: str = Field(
        "report", min_length=1, title="Name of the result", description="Write it without an extension."
    )
    data_type: Annotated[DataTypeName, RARE] = Field(
        "csv",
        min_length=1,
        title="Kept as",
        description="Choose xlsx or json to keep numbers apart from text.",
    )


def _same_names(value: Any) -> Any:
    return {name: name for name in listed(value)} if isinstance(value, str | list) else value


class SqlTargetSettings(TargetSettings, DatabaseSettings):
    """The keys of an `sql` target."""

    table: str = Field(min_length=1, title="Table", description="It is created if it is missing.")
    key: Annotated[list[str], BeforeValidator(listed)] = Field(
        [],
        title="Key columns",
        description="A row with the same values in these columns is updated. If blank, every row is added.",
    )
    columns: Annotated[dict[str, str], BeforeValidator(_same_names)] = Field(
        {},
        title="Columns",
        description="The file's columns to take, each with the table's name for it. If blank, all are taken.",
    )
    date_format: Annotated[str, RARE] = Field(
        "", title="Dates are written as", description="Such as %d/%m/%Y. YYYY-MM-DD is always understood."
    )
    sheet: Annotated[str | int | None, RARE] = Field(
        None, title="Sheet", description="The name or number of the workbook's sheet to take."
    )
    page_table: Annotated[int | None, RARE] = Field(
        None,
        ge=1,
        title="Table on the page",
        description="Which of a web page's tables to take. The first is 1.",
    )
    receipts_table: Annotated[str, RARE] = Field(
        "dispatcher_receipts",
        title="Receipts table",
        description="If there are no key columns, this table records what was added, so that nothing is "
        "added twice after a crash. If blank, none is kept.",
    )

    @cached_property
    def options(self) -> Options:
        return Options(sheet=self.sheet, table=self.page_table)
