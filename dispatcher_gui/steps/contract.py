"""What a step is. Subclass `Step` or `SplitStep`, and name it in the `dispatcher.steps` entry points.

A step's module is imported to check a profile and to show its form, so it imports large libraries where it uses them.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from pydantic import Field

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.forms import RARE, Condition, Section
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.masked_fields import FieldPath, is_masked
from dispatcher_gui.model.packets import Kind, Packet, fields_of
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.system.secrets import resolve


class StepSettings(Section):
    """The base of every step's settings model. The `type` key is not part of it."""

    when: Annotated[Condition, RARE] = Field(
        "", title="Only when", description="A condition on the packet's fields, such as ext == 'pdf'."
    )


Settings = TypeVar("Settings", bound=StepSettings)
_BUILT_IN_FIELDS = {"name", "stem", "ext", "size", "now", "profile", "id", "row", "rows", "archive", "member"}
_FIELDS_OF_A_BATCH = {"stem", "ext", "names", "count", "rows"}


def field_name(name: str) -> str:
    """Validates the name of a field that a step sets."""
    if not name.isidentifier():
        raise ValueError(
            "a field's name is letters, digits and _, with no spaces, and doesn't start with a digit"
        )
    if name in _BUILT_IN_FIELDS:
        raise ValueError(f'every packet has a field called "{name}". Choose another name')
    return name


class StepContext(Struct, frozen=True):
    """What a step is given of the world around it."""

    home: Home
    rules: Rules
    spool: Spool
    """Where it makes its files."""
    options: Options = Options()
    """Which sheet or table of a file is meant. They are those of the profile's first target."""
    before_split: bool = False
    """Whether a later step of the profile splits pages into parts."""
    loaded: Any = None
    """What the step's `load` gave for this run."""
    masked_fields: frozenset[FieldPath] = frozenset()
    """The fields that the profile's targets make passwords of."""

    def is_password(self, *path: str) -> bool:
        """Whether this field's value must be kept out of names, which are shown everywhere."""
        return is_masked(path, self.masked_fields)

    def secret(self, reference: str) -> str:
        return resolve(reference, self.home)


class PageField(Struct, frozen=True):
    """One field, as it was read from each page of a document that is yet to be split."""

    values: tuple[tuple[str, ...], ...]
    """For each page, the different values on it. A label with no readable value gives a blank one."""
    required: bool = True
    kind: str = "text"
    """Or "number" or "date", whose values are written as `Decimal` and ISO 8601 write them."""
    looked_for: str = ""
    """For messages, such as: after "Account no:"."""
    problems: Mapping[int, str] = {}
    """By page, counted from 0: why its value isn't the number or date that was wanted."""
    label: str = ""
    """The text that it was read after, if it was."""


class StepPacket(Struct, frozen=True):
    """A packet, or a part of one, on its way through the steps."""

    packet: Packet
    """Its name, files and fields are those that the steps so far have made."""
    profile_name: str = ""
    identity: str = ""
    """What a part is known by among the parts of its packet, such as its key or its path in an archive.

    The parts of a corrected original are matched to the earlier ones by this."""
    problem: str | None = None
    """Why this part fails. The other parts go on, and no later step is given this one."""
    page_fields: Mapping[str, PageField] = {}
    lines_per_page: int | None = None
    """The length of a text report's pages, if `page_fields` were read with one."""

    @property
    def name(self) -> str:
        return self.packet.name

    @property
    def file(self) -> File:
        """For a step that works on one file."""
        if len(files := self.packet.files) != 1:
            raise DispatcherError(f"{self.name} has {len(files)} files, and this step takes one.")
        return files[0]

    @property
    def fields(self) -> dict[str, Any]:
        """All that its templates and conditions see."""
        return fields_of(self.packet, self.profile_name)

    def with_files(self, *files: File) -> "StepPacket":
        """A packet of one file takes that file's name."""
        name = files[0].name if len(files) == len(self.packet.files) == 1 else self.name
        return replace(self, packet=replace(self.packet, name=name, files=files))

    def with_fields(self, fields: Mapping[str, Any]) -> "StepPacket":
        """They are stored as JSON, so they must hold no secret."""
        return replace(self, packet=replace(self.packet, fields={**self.packet.fields, **fields}))

    def part(
        self, name: str, file: File, identity: str, fields: Mapping[str, Any], problem: str | None = None
    ) -> "StepPacket":
        """A part of this packet, which inherits its fields, except those that describe a batch as a whole."""
        whole = self.packet
        left_out = _FIELDS_OF_A_BATCH if whole.kind is Kind.BATCH else ()
        inherited = {key: value for key, value in whole.fields.items() if key not in left_out}
        part = replace(whole, kind=Kind.PART, name=name, files=(file,), fields={**inherited, **fields})
        return StepPacket(part, self.profile_name, identity, problem)


class BaseStep(ABC, Generic[Settings]):
    """What both kinds of step have. Making one touches nothing.

    It runs in a conversion process, within `[limits]`, and may run again on the same packet after a crash, an
    edit or a resubmit, and for a preview. So it changes nothing outside, and only gives its result. Whatever it
    can't do for certain, it raises as a `DispatcherError` that names the page, row or value.
    """

    title: ClassVar[str]
    """Its name in the window. The first line of its docstring is the help beside that."""
    settings_model: ClassVar[type[StepSettings]]
    sets_fields: ClassVar[bool] = False
    """True if it reads or finds fields. Such a step is also run on a file that replaces a finished part."""

    def __init__(self, settings: Settings, context: StepContext) -> None:
        self.settings, self.context = settings, context

    def problems(self) -> list[str]:
        """What makes a profile with this step invalid, beyond its model's rules. Touches nothing."""
        return []

    def advice(self) -> list[str]:
        """What `check` should add: things outside the profile that will make this step fail."""
        return []

    @property
    def private_files(self) -> tuple[Path, ...]:
        """The keys and lists that it reads, which no task packet may name."""
        return ()

    @classmethod
    def prepare(cls) -> None:
        """Called as a conversion process starts, to load large libraries while the first file is taken in."""
        return

    def load(self) -> Any:
        """Reads what all the parts of a run share, such as a list. It must pickle, and is `context.loaded`."""
        return None


class Step(BaseStep[Settings]):
    """A step that makes one packet of one."""

    @abstractmethod
    def run(self, packet: StepPacket) -> StepPacket:
        """Gives the packet with its new files or fields."""

    def runs_with(self, following: type[BaseStep[Any]]) -> bool:
        """Whether `run_with` can do a step of that kind too, and spare the file between them."""
        return False

    def run_with(self, following: Sequence["Step[Any]"], packet: StepPacket) -> StepPacket:
        """Gives what this step and then each of those would."""
        for step in self, *following:
            packet = step.run(packet)
        return packet


class SplitStep(BaseStep[Settings]):
    """A step that makes parts of a packet. The later steps run on each part."""

    gives_whole_files: ClassVar[bool] = False
    """True if its parts are files in their own right, as an archive's are. They are stored as they came."""

    @property
    def key_name(self) -> str:
        """The column or field that tells its parts apart, if there is one."""
        return ""

    def takes(self, packet: StepPacket) -> bool:
        """A packet that it doesn't take goes on whole."""
        return True

    @abstractmethod
    def split(self, packet: StepPacket) -> Iterable[StepPacket]:
        """Gives the parts in order, each made by `packet.part` with an identity of its own."""
