"""What a target is. Subclass `MessageTarget` or `FileTarget`, and name it in `dispatcher.targets`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, Generic, TypeVar

from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Outcome
from dispatcher_gui.model.profiles import FINISHING_KEYS, OutputSettings, TargetSettings
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.system.context import Context

S = TypeVar("S", bound=TargetSettings)
Intent = str
"""A file target's own note of what it has staged and where that is to land."""


class Target(ABC, Generic[S]):
    """A place that outputs go to. Making one touches nothing. It connects when it first sends, and stays connected.

    An instance sends on one thread at a time. The methods that plan are pure, and are called from any.
    """

    title: ClassVar[str]
    """Its name in "Select a target type". The first line of its docstring is the help beside that."""
    settings_model: ClassVar[type[TargetSettings]]
    for_profiles: ClassVar[bool] = True
    """False for a target that only task packets reach."""
    repeatable: ClassVar[bool] = True
    """False where a second copy does harm, as a print does: after a crash in mid-send, a person decides."""
    overtakes: ClassVar[bool] = False
    """True where an ordered profile's messages need only start in order, and may travel side by side."""

    def __init__(self, settings: S, context: Context) -> None:
        self.settings, self.context = settings, context

    @property
    @abstractmethod
    def address(self) -> str:
        """Where it delivers, in short and with no secret. Part of its default name."""

    @property
    def destination(self) -> str:
        """Names the server or folder. Targets with the same destination share outages and connections."""
        return self.address

    @property
    def connections(self) -> int:
        """How many may be open to the destination at once."""
        return 4

    @property
    def interval(self) -> float:
        """The least number of seconds from the start of one message to that of the destination's next."""
        return 0

    def problems(self) -> list[str]:
        """What makes a profile with this target invalid, beyond its model's rules. Touches nothing."""
        return []

    def advice(self) -> list[str]:
        """What `check` should add: things outside the profile that will make deliveries fail."""
        return []

    def route_settings(self) -> dict[str, Any]:
        """The settings that an instance needs in order to send. They are stored with its deliveries."""
        used_up = {*FINISHING_KEYS} if isinstance(self.settings, OutputSettings) else None
        return self.settings.model_dump(mode="json", exclude=used_up, exclude_unset=True, by_alias=True)

    @abstractmethod
    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        """The messages for one packet. Raises `DispatcherError` if a field is missing or unfit.

        `outputs` follow `convert`, `template` and `filename`. There is usually one; none for an empty packet,
        and one for each file of a batch that isn't joined. Several messages need different keys or recipients.
        """

    def test(self) -> str:
        """Tries the connection, delivering nothing. Says what it found, or raises `DispatcherError`."""
        return "There is no connection to try."

    def describe(self, shipment: Shipment) -> dict[str, str]:
        """Labelled lines for a preview and the history, such as To and Subject."""
        return {"To": self.address}

    def place_of(self, request: Any) -> str:
        """For a target without recipients: the part of a message's request that says whose it is.

        It leaves out the server and any fixed folder, which can be spelled in many ways.
        """
        return ""

    def approved_details(self, request: Any) -> Any:
        """What an approval covers besides the outputs and the address. An edit that changes it is held again.

        `request` is as `plan` made it. Leave out what differs each time, such as the time of planning.
        """
        return request

    def copies(self, shipment: Shipment) -> Sequence[File]:
        """What is kept of a delivery that asks to be archived, and what a preview saves."""
        return shipment.files

    def close(self) -> None:
        """Disconnects, quickly and without raising."""


class MessageTarget(Target[S]):
    """A target that sends one message at a time, such as a mail or a request."""

    @abstractmethod
    def send(self, shipment: Shipment) -> list[Outcome]:
        """Sends one message, and gives an outcome for each of its recipients.

        It reconnects by itself if a kept connection has gone stale. Raising `UnreachableError` or
        `SetupError` means `Unreachable` for all the recipients, and any other exception means `Failed`.
        """

    def announce(self, following: Shipment) -> None:
        """Tells a target that `overtakes`, before a `send`, what will probably come after it.

        It may begin that one early, but must not finish it.
        """


class FileTarget(Target[S]):
    """A target that writes files exactly once: `stage` hides them, the engine commits, and `land` names them."""

    @property
    def connections(self) -> int:
        return 1

    def appended_paths(self, batch: Sequence[Shipment]) -> Collection[str]:
        """The full paths of the files that the batch adds to. One instance at a time writes to each."""
        return ()

    def guard(self, batch: Sequence[Shipment]) -> AbstractContextManager[object]:
        """Held from staging to landing."""
        return nullcontext()

    @abstractmethod
    def stage(self, batch: Sequence[Shipment]) -> list[Intent | Outcome]:
        """Writes and syncs hidden temporary files. It may stop early: the rest are offered again.

        Shipments that follow each other may be given the same intent, and then land or are abandoned together.
        """

    @abstractmethod
    def land(self, intents: Sequence[Intent]) -> Sequence[Outcome | None]:
        """Gives the files their names. Safe to repeat, so it is also the recovery.

        It may stop early, or give None, only for intents that it has not touched.
        """

    @abstractmethod
    def abandon(self, intents: Sequence[Intent]) -> None:
        """Removes the temporary files of intents that will not land."""

    def remove_partial(self, batch: Sequence[Shipment]) -> None:
        """Removes what `stage` may have written of these before a crash. They come without their files."""
