"""The keys that every source of files has."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from dispatcher_gui.model import dates
from dispatcher_gui.model.forms import RARE, Duration, FolderPath, Text, listed
from dispatcher_gui.model.table_settings import FileSourceSettings

After = Literal["archive", "delete", "keep"]
AFTER_HELP = (
    "Archive moves it to the subfolder processed, and delete removes it. Keep leaves it, and takes it "
    "again if it changes."
)


def _date_format(text: str) -> str:
    if text not in ("", dates.ANY_MONTH):
        dates.compile_format(text)
    return text


class ScanSettings(FileSourceSettings):
    """The keys that the `folder`, `packets` and `remote` sources share."""

    recursive: bool = Field(False, title="Look in subfolders")
    date_format: Annotated[str, AfterValidator(_date_format)] = Field(
        "",
        title="Date decoding",
        description=f"If blank, dates are read from names like {', '.join(dates.BUILT_IN)}. Write "
        f"{dates.ANY_MONTH} to read a month, such as 2026-03 or March. Or write your own form, "
        "such as sales_DD-MM-YYYY, with YYYY YY MM MMM DD HH NN SS, ? for any one character "
        "and * for any text.",
    )
    after: After = Field("archive", title="When a file is done", description=AFTER_HELP)
    quiet: Annotated[Duration | None, RARE] = Field(
        None,
        title="Quiet time",
        description="How long a file must stay unchanged before it is taken. If blank, it is 2s, or longer "
        "where Dispatcher can't tell whether a file is open.",
    )
    done_file: Annotated[Text, RARE] = Field(
        "",
        title="Marker file",
        description="A file is taken only once a file of this name is beside it, such as {{ name }}.done.",
    )
    ignore: Annotated[list[str], BeforeValidator(listed), RARE] = Field(
        [],
        title="Also ignore",
        description="Names such as *.bak. Hidden, temporary and lock files are always ignored.",
    )
    archive_to: Annotated[FolderPath, RARE] = Field(
        "", title="Archive folder", description="If blank, finished files go to the subfolder processed."
    )
    failed_to: Annotated[FolderPath, RARE] = Field(
        "", title="Failed folder", description="If blank, files that fail go to the subfolder failed."
    )
    archive_days: Annotated[float | None, RARE] = Field(
        None,
        gt=0,
        title="Days to keep originals",
        description="How long files stay in the archive folder. If blank, they stay for ever.",
    )

    @classmethod
    def idle_keys(cls, written: Mapping[str, Any]) -> set[str]:
        after, idle = written.get("after", cls.model_fields["after"].default), super().idle_keys(written)
        if after != "archive":
            idle |= {"archive_to", "archive_days"}
        return idle | {"failed_to"} if after == "keep" else idle
