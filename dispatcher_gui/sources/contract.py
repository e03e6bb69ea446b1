"""What a source is. Subclass `Source`, and name it in the `dispatcher.sources` entry points."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct

from dispatcher_gui.model.bounces import Bounce
from dispatcher_gui.model.packets import Item, State
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.profiles import SourceSettings
from dispatcher_gui.system.context import Context

S = TypeVar("S", bound=SourceSettings)


@dataclass(frozen=True)
class Look:
    """What a source is told for one scan."""

    pattern: NamePattern = field(default_factory=NamePattern)
    """The profile's pattern, for `fullmatch` on NFC names. Its named groups become fields."""
    memos: Mapping[str, str] = field(default_factory=dict)
    """What earlier takes asked to have remembered."""
    held: Callable[[], frozenset[str]] = frozenset
    """The receipts of packets that are accepted and not yet settled. Call it before looking, not after."""
    owner: str = "preview"
    """Letters and digits that are unique to this ledger, for marking claims."""
    only: str | None = None
    """The one row that `run --once --id` asks for."""
    tick: float | None = None
    """The time of the schedule's tick that this scan is for."""


class Found(Struct, frozen=True, gc=False):
    """One thing that a scan found, such as a file, a mail or a row."""

    name: str
    handle: Any = None
    """Whatever `take` needs. It is never stored."""
    size: int | None = None
    date: float | None = None
    decoded: bool = False
    """The date was read from the name."""
    wait: float = 0
    """It isn't complete yet: look again in this many seconds. It is not offered to `take`."""
    why: str = ""
    """In words, why it waits or is left alone."""
    wanted: bool = True


class Taken(Struct, frozen=True):
    """What `take` read. The ledger commits all of it together."""

    items: Sequence[Item] = ()
    memos: Mapping[str, str | None] = {}
    """None forgets one."""
    notices: Sequence[str] = ()
    """Notifications. One that is a `Notice` is resolved when `Source.still_troubled` names none of its subjects."""
    left: Sequence[Found] = ()
    """What turned out not to be takeable. A `wait` of infinity means that waiting won't help."""
    bounces: Sequence[Bounce] = ()
    """Reports that mails of ours couldn't be delivered."""


class Ending(Struct, frozen=True, gc=False):
    """How a packet ended, for its source to act on."""

    receipt: str
    state: State
    """Done, skipped, error or discarded. A resubmitted packet ends again."""
    error: str | None = None


class Source(ABC, Generic[S]):
    """A place that work comes from. Making one touches nothing. It connects when first used.

    It is called on one thread at a time. Any exception from a method is an outage of the source, with one
    notification. The engine then calls `close`, and tries again later with the same instance.
    """

    title: ClassVar[str]
    """Its name in "Select a source type". The first line of its docstring is the help beside that."""
    settings_model: ClassVar[type[SourceSettings]]
    default_poll: ClassVar[float | None] = None
    """Without one, a profile must state `poll` or `cron`."""
    default_pattern: ClassVar[str] = ""
    polls: ClassVar[bool] = True
    """False if it only takes what is handed to it."""
    takes_ids: ClassVar[bool] = False
    """True if it honours `Look.only`."""
    scan_only_lists: ClassVar[bool] = False
    """True if `scan` fetches nothing and may be repeated freely. A shared ledger then isn't told of an empty one."""
    only_reading: ClassVar[Mapping[str, Any] | None] = None
    """The settings under which `take` changes nothing, so that Preview may call it. With None it never does."""

    has_targets = True
    """Whether its profile has any. A source that can carry either kind takes task packets when it has none."""

    def __init__(self, settings: S, context: Context) -> None:
        self.settings, self.context = settings, context

    @property
    @abstractmethod
    def address(self) -> str:
        """Where it looks, in short and with no secret. Memos and receipts belong to one address,
        unless `inherit` and `owns` carry them to the next."""

    @property
    def needs_targets(self) -> bool:
        """False if its items are task packets, which name their own."""
        return True

    @property
    def takes_ahead(self) -> bool:
        """True if the next `take` may run before `accepted` is called for the last, and beside that call."""
        return False

    @property
    def quiet(self) -> float:
        """How long something must lie unchanged to count as complete. `run --once` waits that out."""
        return 0

    @property
    def grace(self) -> float:
        """How long its task packets may wait for the files that they name."""
        return 0

    def problems(self) -> list[str]:
        """What makes a profile with this source invalid, beyond its model's rules. Touches nothing."""
        return []

    def advice(self) -> list[str]:
        """What `check` should recommend."""
        return []

    @abstractmethod
    def scan(self, look: Look) -> Iterable[Found]:
        """What there is to take, in order. It changes nothing. The engine draws it a batch at a time."""

    def survey(self, look: Look) -> Iterable[Found]:
        """For the window's table: as `scan`, but also what is not wanted, and why."""
        return self.scan(look)

    @abstractmethod
    def take(self, batch: Sequence[Found], look: Look) -> Taken:
        """Claims, then reads into `context.spool`. What someone else took first is left out."""

    def accepted(self, items: Sequence[Item]) -> None:
        """These are now safe in the ledger: the moment to acknowledge them."""

    def settle(self, endings: Sequence[Ending]) -> list[str | None]:
        """Moves the originals, or sets the rows' status. Safe to repeat.

        Gives the receipt to keep for each, which a resubmitted packet ends with, or None to keep none.
        """
        return [None] * len(endings)

    def reread(self, receipt: str, always: bool) -> Item | None:
        """For a resubmit: the original again, if it has been corrected or `always`, and is still there."""
        return None

    def inherit(self, earlier: Mapping[str, str], own: Mapping[str, str]) -> Mapping[str, str]:
        """After an edit of its address: which of the earlier address's memos to set among its own.

        The new address may be the same place or another, so these are the memos that recognise content.
        """
        return {}

    def owns(self, receipt: str, earlier: Mapping[str, str]) -> bool:
        """Whether an original that was taken at an earlier address, with these memos, is certainly here."""
        return False

    def place_of(self, receipt: str) -> str | None:
        """Where its original was put, if a later one may take that place once it is free."""
        return None

    def watch(self, wake: Callable[[], None]) -> None:
        """Arranges for `wake` to be called, from any thread, when something may have come. Safe to repeat."""

    def still_troubled(self, subjects: Collection[str], look: Look) -> Iterable[str]:
        """Which of these subjects of its earlier `Notice`s are still a problem. It is asked after each scan."""
        return subjects

    def tidy(self) -> None:
        """Called about once an hour, to clear out old originals."""

    def test(self) -> str:
        """Tries the connection, taking nothing. Says what it found, or raises `DispatcherError`."""
        return "There is no connection to try."

    def close(self) -> None:
        """Disconnects and stops watching, quickly and without raising."""
