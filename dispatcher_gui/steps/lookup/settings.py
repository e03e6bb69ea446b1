"""The keys of a `lookup` step."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, TypeAdapter, model_validator

from dispatcher_gui.connectors.sql.settings import DatabaseSettings
from dispatcher_gui.model.forms import RARE, FilePath, Hint
from dispatcher_gui.model.table_settings import TableSettings
from dispatcher_gui.steps.contract import StepSettings, field_name


def _database_address(url: str) -> str:
    """A lookup in a file has none."""
    return url and TypeAdapter(DatabaseSettings.model_fields["url"].rebuild_annotation()).validate_python(url)


class LookupSettings(StepSettings, TableSettings, DatabaseSettings):
    """The keys of a `lookup` step. It takes a file's reading keys, and a database's login."""

    name: Annotated[str, AfterValidator(field_name)] = Field(
        "lookup",
        title="Call the row",
        description="If you call it customer, its Email column is {{ customer.Email }}.",
    )
    match: dict[str, str] = Field(
        min_length=1,
        title="Match",
        description="Pair each field or column of the file with the list's column that must have the same value.",
    )
    file: FilePath = Field("", title="List", description="A workbook, a CSV or any other table.")
    sheet: Annotated[str | int | None, RARE] = Field(
        None, title="Sheet", description="The name or number of the list's sheet."
    )
    url: Annotated[str, AfterValidator(_database_address), Hint(offers="databases", rare=True)] = Field(
        "", title="Database", description="Set this to look up in a database, and not in a file."
    )
    query: Annotated[str, Hint("multiline", rare=True)] = Field(
        "", title="Query", description="One SELECT statement that gives the whole list."
    )
    missing: Literal["error", "blank"] = Field(
        "error",
        title="If there is no row",
        description="The packet can fail, or go on with the row's columns left blank.",
    )

    @model_validator(mode="after")
    def _has_one_list(self) -> Self:
        if bool(self.file) == bool(self.query):
            raise ValueError("set either `file`, or `query` with the database's `url`")
        if bool(self.query) != bool(self.url):
            raise ValueError("`query` and `url` go together")
        return self
