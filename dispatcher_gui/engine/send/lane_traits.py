"""How many messages a lane may send at once, which follows from its target and its profile."""

from typing import Any

from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.targets.contract import FileTarget, Target


class LaneTraits:
    """The rules for one lane's concurrency."""

    def __init__(self, state: ProfileState, target: Target[Any]) -> None:
        self._state = state
        self.target = target
        """Only describes the target. Sending is done by the destination's connections."""
        self.sends_files = isinstance(target, FileTarget)
        """Files are sent in batches, and other messages one at a time."""

    @property
    def is_sequential(self) -> bool:
        """Whether each message must wait for the one before it to end."""
        return self._state.is_ordered and not self.target.overtakes

    @property
    def is_exclusive(self) -> bool:
        """Whether only one instance may send at a time."""
        return self.sends_files or self.is_sequential

    @property
    def runs_here(self) -> bool:
        """One instance does all the sending to a destination with a `rate`, since each counts only its own messages."""
        state, target = self._state, self.target
        is_ours = not target.interval or state.engine.membership.is_chosen(state.key, target.destination)
        return state.is_working and is_ours

    @property
    def max_threads(self) -> int:
        if self.sends_files:
            return 2  # one sends a batch while the other records the previous batch
        return 1 if self.is_sequential else self.target.connections

    @property
    def claims_singly(self) -> bool:
        """Whether each thread claims only the message that it is about to send.

        If a message must never be repeated, recovery has to know which claimed messages had started. On one
        connection that can only be the first, but on several it could be any of them.
        """
        return not self.target.repeatable and self.max_threads > 1

    def in_doubt_on(self, connections: int) -> int:
        """How many messages a crash can leave half sent. No file is in doubt, since its intent shows if it landed."""
        if self.sends_files:
            return 0
        return connections * (2 if self.target.overtakes else 1)
