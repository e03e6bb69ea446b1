"""What the four stages may know about their profile. They never see the runner that holds them."""

from dataclasses import dataclass

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model.outcomes import RetryPolicy


@dataclass
class ProfileState:
    """One profile's current version and run state. The runner and supervisor write it, and the stages read it."""

    engine: EngineContext
    key: str
    policy: RetryPolicy
    profile: Profile | None = None
    """None for packets that have no profile, or whose profile has no valid file."""
    version: int = 0
    """Raised by each edit that outdates the profile's plans."""
    is_on: bool = False
    is_broken: bool = False
    """The profile's file has not been valid since the engine started, so its packets wait unplanned."""
    is_elsewhere: bool = False
    """Only other instances have this profile."""
    is_deleted: bool = False
    """A deleted profile takes nothing in, and sends only what a person releases."""
    may_loop: bool = False
    """One instance plans all such profiles, since `LoopGuard` knows only the outputs planned in its process."""
    is_suspended: bool = False
    """The profile is being renamed or deleted, which waits for its work in progress to end."""

    @property
    def name(self) -> str:
        return self.profile.name if self.profile else self.key

    @property
    def is_working(self) -> bool:
        return self.is_on and not self.engine.stopping.is_set()

    @property
    def polled_address(self) -> str:
        """Blank if the profile has no source to poll."""
        source = self.profile.source if self.profile and not self.is_deleted else None
        return (source.address or f"source of {self.key}") if source and source.polls else ""

    @property
    def has_source(self) -> bool:
        """Any instance plans and sends, but only one polls the source and puts originals away."""
        return self.engine.membership.has_source(self.key) and not self.is_suspended

    @property
    def is_ordered(self) -> bool:
        return self.profile is None or self.profile.settings.ordered

    @property
    def stops_on_error(self) -> bool:
        return self.profile is not None and self.profile.settings.on_error == "stop"
