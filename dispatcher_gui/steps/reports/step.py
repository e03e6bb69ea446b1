"""The step `table`."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatcher_gui.model.forms import RARE, Hint, Section, listed
from dispatcher_gui.steps.contract import Step, StepPacket, StepSettings


class ReportColumn(Section):
    """Where a column stands in each line."""

    name: str = Field(min_length=1, title="Name", description="Its heading in the table.")
    start: int = Field(
        ge=1,
        le=10_000,
        title="Start",
        description="The character of the line where it starts. The first is 1.",
    )
    width: int = Field(ge=1, le=10_000, title="Width", description="How many characters wide it is.")


class CarriedHeading(Section):
    """A column that is filled from the headings of groups."""

    name: str = Field(min_length=1, title="Name", description="The column that the heading goes into.")
    after: str = Field(
        "",
        title="After the label",
        description='Such as "Customer:". If blank, the label is the name and a colon, or else each whole '
        "heading is used.",
    )

    @model_validator(mode="before")
    @classmethod
    def _only_a_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class ReportTableSettings(StepSettings):
    """The keys of a `table` step."""

    columns: list[ReportColumn] = Field(
        [], title="Columns", description="If blank, they are found from the report's header."
    )
    carry: Annotated[list[CarriedHeading], BeforeValidator(listed)] = Field(
        [], title="Headings to carry", description="Each is copied onto the rows of the group below it."
    )
    skip: Annotated[list[Annotated[str, Field(pattern=r"\S")]], BeforeValidator(listed), RARE] = Field(
        [], title="Lines to leave out", description="A line that contains one of these texts is left out."
    )
    wrapped: Annotated[
        Literal["", "below", "above", "never"],
        Hint(rare=True, names=("", "Below its row", "Above its row", "Never: each line is a row")),
    ] = Field(
        "",
        title="Long text goes on",
        description="Where the rest of a long text is printed. If blank, Dispatcher works it out.",
    )

    @model_validator(mode="after")
    def _has_columns_apart(self) -> Self:
        for first, second in pairwise(sorted(self.columns, key=lambda column: column.start)):
            if first.start + first.width > second.start:
                raise ValueError(f'the columns "{first.name}" and "{second.name}" overlap')
        return self


class ReportTableStep(Step[ReportTableSettings]):
    """Makes a table of a text report or a PDF, without its page headings, rules and footers."""

    title = "Table from a report"
    settings_model = ReportTableSettings

    def run(self, packet: StepPacket) -> StepPacket:
        from dispatcher_gui.steps.reports.group_headings import Carried
        from dispatcher_gui.steps.reports.lines import TextSpan
        from dispatcher_gui.steps.reports.table_file import ReportOptions, table_file_of

        settings = self.settings
        options = ReportOptions(
            [TextSpan(each.start - 1, each.start - 1 + each.width, each.name) for each in settings.columns],
            [Carried(each.name, each.after.strip()) for each in settings.carry],
            settings.skip,
            settings.wrapped,
        )
        return packet.with_files(table_file_of(packet.file, options, self.context))
