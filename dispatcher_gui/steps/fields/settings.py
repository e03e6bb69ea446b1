"""The settings of the step `fields`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dispatcher_gui.formats.cells.addresses import place_of
from dispatcher_gui.model.forms import RARE, Hint, Section, listed
from dispatcher_gui.model.patterns import TextPattern
from dispatcher_gui.steps.contract import StepSettings, field_name

LinesPerPage = Annotated[
    int | None,
    RARE,
    Field(
        ge=1,
        title="Lines on a page",
        description="Set this for a text report that has no page breaks. It is often 66.",
    ),
]


def _pattern(pattern: str) -> str:
    if pattern:
        TextPattern(pattern)
    return pattern


def _cell(cell: str) -> str:
    if cell and not ((place := place_of(cell.rpartition("!")[2])) and place[0] >= 0):
        raise ValueError(f'"{cell}" is not a cell. Write it as B2, or with its sheet as Summary!B2')
    return cell


def _area(area: list[float]) -> list[float]:
    if area and (len(area) != 4 or not all(0 <= side < 10_000 for side in area) or 0 in area[2:]):
        raise ValueError("an area is four lengths in millimetres: left, top, width and height")
    return area


class FieldRule(Section):
    """One value to read, and where it stands."""

    name: Annotated[str, AfterValidator(field_name)] = Field(
        title="Name", description="What later steps and targets call it, such as account."
    )
    after: Annotated[str, AfterValidator(str.strip)] = Field(
        "",
        title="After the label",
        description="Such as Account no: with the same capitals as on the page. The value is read from its "
        "right, or else from below it.",
    )
    pattern: Annotated[str, AfterValidator(_pattern), RARE] = Field(
        "",
        title="Matching the pattern",
        description=r"A regular expression, such as INV-(\d+). The value is what the first brackets match.",
    )
    area: Annotated[list[float], AfterValidator(_area), RARE] = Field(
        [],
        title="In the area",
        description="Left, top, width and height, in millimetres from the top left corner of the page.",
    )
    line: Annotated[int | None, RARE] = Field(
        None,
        ge=1,
        title="On line",
        description="The line's number on each page of a text report. The first is 1.",
    )
    column: Annotated[int | None, RARE] = Field(
        None,
        ge=1,
        title="From column",
        description="The character of that line where the value starts. The first is 1.",
    )
    width: Annotated[int | None, RARE] = Field(
        None,
        ge=1,
        title="Width",
        description="The number of characters to read. If blank, the rest of the line is read.",
    )
    cell: Annotated[str, AfterValidator(_cell), RARE] = Field(
        "", title="In the cell", description="A cell of a workbook or CSV file, such as B2 or Summary!B2."
    )
    barcode: bool = Field(
        False,
        title="From a barcode",
        description="QR codes are read too. If a page has several codes, give an area or a pattern to choose one.",
    )
    kind: Annotated[Literal["text", "number", "date"], Hint(names=("Text", "A number", "A date"))] = Field(
        "text",
        alias="as",
        title="Read as",
        description="Numbers and dates can be compared and formatted. Leave an account number as text.",
    )
    required: bool = Field(
        True,
        title="Required",
        description="If ticked, a document without this value fails. If not, the field is left blank.",
    )

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        ways = ["after", "line", "cell", "barcode", *(() if self.barcode else ("pattern", "area"))]
        if len(given := [way for way in ways if getattr(self, way)]) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(
                f'say where "{self.name}" is, with one of after, pattern, area, line, cell and barcode{found}'
            )
        if (self.column or self.width) and not self.line:
            raise ValueError(f'"{self.name}" has a column or a width, and so needs a line')
        return self

    @property
    def looked_for(self) -> str:
        """For messages."""
        if self.barcode:
            return "in a barcode"
        if self.after:
            return f'after "{self.after}"'
        if self.pattern:
            return f"matching '{self.pattern}'"
        if self.area:
            return "in the area {:g}, {:g}, {:g}, {:g}".format(*self.area)
        return f"in the cell {self.cell}" if self.cell else f"on line {self.line}, column {self.column or 1}"


class FieldsSettings(StepSettings):
    """What the step reads."""

    read: Annotated[list[FieldRule], BeforeValidator(listed)] = Field(
        min_length=1, title="Values to read", description="Each has a name, and one way to find it."
    )
    lines_per_page: LinesPerPage = None

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        names = [rule.name for rule in self.read]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f'two values are called "{twice}". Give each a name of its own')
        return self
