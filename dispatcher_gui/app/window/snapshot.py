"""The state of a home at one moment: everything that the window shows without a further query."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model.held_runs import WaitingRun
from dispatcher_gui.model.history import Notification, Outage
from dispatcher_gui.model.packets import OWN_PROFILES

Mode = Literal["stopped", "monitoring", "on_demand", "service"]
""""on_demand" means that the window's engine is only finishing a Run now, a resubmit or a submission."""


@dataclass(frozen=True)
class ProfileSnapshot:
    """The state of one profile at one moment."""

    key: str
    profile: Profile | None = field(compare=False)
    problem: str
    stamp: object
    """A value that changes when the profile's file does."""
    running: bool
    counts: Counter[str]
    """The number of its packets in each state. For "done", only today's are counted."""

    @property
    def name(self) -> str:
        return self.profile.name if self.profile else self.key


@dataclass(frozen=True)
class HomeSnapshot:
    """The state of the engine, the profiles and the notifications at one moment."""

    mode: Mode = "stopped"
    profiles: Mapping[str, ProfileSnapshot] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    outages: Mapping[str, Outage] = field(default_factory=dict)
    unread: int = 0
    latest: Notification | None = None
    next_poll: float | None = None
    settings_problem: str = ""
    change_token: object = None
    """A value that changes whenever any packet may have."""
    starts_new_profiles: bool = False
    """Whether a new, enabled profile would start as soon as it is saved."""
    ended: tuple[float, str] | None = None
    """When and why the window's engine last died."""
    deleted: tuple[str, ...] = ()
    """The keys of deleted profiles that have packets unfinished, in error or done today."""
    waiting_runs: Sequence[WaitingRun] = ()
    rebuilt_runs: Sequence[WaitingRun] = ()
    """Runs that were waiting, and are being built again, as they are after their profile is edited."""

    def name_of(self, key: str | None) -> str:
        key = key or ""
        return self.profiles[key].name if key in self.profiles else OWN_PROFILES.get(key, key)
