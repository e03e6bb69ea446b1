"""The keys of an `sql-queue` source."""

from typing import Annotated, Self

from msgspec.structs import replace
from pydantic import Field, model_validator

from dispatcher_gui.connectors.sql.settings import DatabaseSettings
from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import RARE, DataTypeName
from dispatcher_gui.model.table_settings import FileSourceSettings

Status = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True), RARE]


class SqlQueueSettings(FileSourceSettings, DatabaseSettings):
    """The keys of an `sql-queue` source."""

    table: str = Field(min_length=1, title="Table", description="Such as outbox, or sales.outbox.")
    id_column: str = Field(
        "id", min_length=1, title="Id column", description="Rows are taken in the order of this column."
    )
    message_column: str = Field(
        "xml_message",
        title="Message column",
        description="The column whose content is delivered. If blank, the targets get only the row's fields.",
    )
    status_column: str = Field("status", title="Status column")
    error_column: str = Field(
        "error_message",
        title="Error column",
        description="If a row fails, the reason is written in this column.",
    )
    new: Status = Field("NONE", title="Status of a new row")
    done: Status = Field("DONE", title="Status when delivered")
    failed: Status = Field("ERROR", title="Status when failed")
    history_table: str = Field(
        "",
        title="History table",
        description="Finished rows are moved to this table. If blank, they stay where they are.",
    )
    data_type: Annotated[DataTypeName, RARE] = Field(
        "",
        title="Messages are",
        description="If blank, they are read as XML if they start with <, and otherwise as text.",
    )

    def describe_original(self, file: File) -> File:
        """A message from a text column has been decoded by the database, and knows its encoding."""
        described = super().describe_original(file)
        return replace(described, encoding=file.encoding or described.encoding)

    @model_validator(mode="after")
    def _rows_can_finish(self) -> Self:
        if self.new.casefold() in (self.done.casefold(), self.failed.casefold()):
            raise ValueError("`done` and `failed` must differ from `new`, or each row would run for ever")
        if self.history_table.casefold() == self.table.casefold():
            raise ValueError("`history_table` must be another table than `table`")
        if not (self.status_column or self.history_table):
            raise ValueError("without a `status_column`, finished rows need a `history_table`")
        columns = self.id_column, self.message_column, self.status_column, self.error_column
        named = [name.casefold() for name in columns if name]
        if len(set(named)) < len(named):
            raise ValueError("the id, message, status and error columns must all differ")
        return self
