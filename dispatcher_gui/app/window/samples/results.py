"""What the window is told about a sample after each step."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.steps.contract import PageField

ARRIVAL = -1
"""Stands for a step's position, and means the file as it is before the first step."""
MOST_PARTS = 10_000
SampleKind = Literal["table", "pages", "other"]
"""A PDF, a scan and a text report are all "pages"."""


class SampleField(Struct, frozen=True):
    """A field or a column, with some of the values that it has in the sample."""

    path: tuple[str, ...]
    """Such as ("account",), ("customer", "Email") or ("row", "Unit price"). A column's is just its name."""
    values: tuple[str, ...] = ()
    """The first few different ones. Those of a password are masked."""
    kind: str = "text"
    """Or "number" or "date"."""

    @property
    def name(self) -> str:
        return self.path[-1]


class SampleFields(Struct, frozen=True):
    """What templates, conditions and steps can refer to at one point in a profile."""

    fields: tuple[SampleField, ...] = ()
    """Those that the source and the steps have set, without the ones that every packet has."""
    columns: tuple[SampleField, ...] = ()
    """Those of the file, if it is a table."""
    file_name: str = ""
    """Blank if there is no sample."""


class SampleTable(Struct, frozen=True):
    """The first rows of a table, or why it can't be read."""

    columns: tuple[SampleField, ...] = ()
    rows: Sequence[Sequence[str]] = ()
    row_count: int = 0
    problem: str = ""


class SamplePart(Struct, frozen=True, gc=False):
    """One part of a split sample."""

    name: str
    file: File | None
    kind: SampleKind
    values: tuple[str, ...]
    """Those of the first few of the sample's `fields.fields`."""
    problem: str = ""


class Sample(Struct, frozen=True):
    """The sample after one step. If that step fails, this is what the step was given."""

    position: int
    """The step's, from 0, or `ARRIVAL`."""
    name: str
    kind: SampleKind
    file: File | None
    """The whole file, or once it is split, the first part that hasn't failed."""
    whole: File | None
    """The file as it was when it was last in one piece."""
    fields: SampleFields = SampleFields()
    table: SampleTable | None = None
    """That of `file`, if the kind is "table"."""
    parts: Sequence[SamplePart] = ()
    """The failed ones first, and no more than `MOST_PARTS`."""
    part_count: int = 0
    failed_parts: int = 0
    page_fields: Mapping[str, PageField] = {}
    """What has been read from each page of `whole`."""
    lines_per_page: int | None = None
    problem: str = ""
    """Why the step fails the whole file."""
    notes: tuple[str, ...] = ()
    options: Options = Options()
    """Which sheet or table of a file the steps read."""

    @property
    def is_split(self) -> bool:
        return self.part_count > 0
