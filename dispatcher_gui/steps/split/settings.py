"""The settings of the step `split`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from dispatcher_gui.model.forms import Hint
from dispatcher_gui.steps.contract import StepSettings
from dispatcher_gui.steps.fields.settings import LinesPerPage

WAYS_TO_SPLIT = "by", "pages", "starts_at", "separator"
_Trimmed = Annotated[str, AfterValidator(str.strip)]


def _one_name(given: Any) -> Any:
    if not isinstance(given, list):
        return given
    if len(given) != 1:
        raise ValueError("give one name. To split by several, write a `split` step for each")
    return given[0]


class SplitSettings(StepSettings):
    """Where the parts begin."""

    by: Annotated[_Trimmed, BeforeValidator(_one_name)] = Field(
        "",
        title="By the field or column",
        description="Pages or rows with the same value make one part, wherever they are in the file.",
    )
    pages: int | None = Field(None, ge=1, title="Every so many pages", description="The pages in each part.")
    starts_at: _Trimmed = Field(
        "",
        title="At the text",
        description="Each page that has this text, with the same capitals, starts a new part. An example "
        "is: Page 1 of",
    )
    separator: _Trimmed = Field(
        "",
        title="At separator sheets",
        description="Write the word blank for blank sheets, or else the text of their barcode. The sheets "
        "are left out of the parts.",
    )
    unmarked: Annotated[
        Literal["error", "continue"], Hint(names=("Fail the file, and send nothing", "Join the page before"))
    ] = Field(
        "error",
        title="A page with no value",
        description="Join it only if such a page always belongs to the one before, as terms on the back do.",
    )
    lines_per_page: LinesPerPage = None

    @model_validator(mode="after")
    def _has_one_way(self) -> Self:
        given = [way for way in WAYS_TO_SPLIT if getattr(self, way)]
        if len(given) != 1:
            found = f", not {' and '.join(given)}" if given else ""
            raise ValueError(f"say how to split with one of by, pages, starts_at and separator{found}")
        return self
