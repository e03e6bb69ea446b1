"""Connects the four stages (intake, plan, send and finish) for one profile."""

from collections.abc import Callable, Sequence

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.finish.finisher import Finisher
from dispatcher_gui.engine.finish.records import CompletedLog
from dispatcher_gui.engine.intake.intake import Intake, SourceLocks
from dispatcher_gui.engine.intake.origins import Origins
from dispatcher_gui.engine.intake.poller import Poller
from dispatcher_gui.engine.plan.planner import Planner
from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.engine.send.destination import Destination
from dispatcher_gui.engine.send.profile_lanes import ProfileLanes
from dispatcher_gui.engine.send.recorder import LaneCallbacks
from dispatcher_gui.ledger.control import Request
from dispatcher_gui.ledger.queue.packet_plans import Planned


class ProfileRunner:
    """The stages of one profile. It outlives edits, and stays for the packets of a profile that was deleted."""

    def __init__(
        self,
        engine: EngineContext,
        key: str,
        completed_log: CompletedLog,
        destination_named: Callable[[str], Destination],
    ) -> None:
        self._engine, self.key = engine, key
        self.state = ProfileState(engine, key, engine.settings.retry.policy())
        self.poller: Poller | None = None
        self._source_locks = SourceLocks()
        self._origins = Origins(engine)
        self._finisher = Finisher(self.state, self._origins, completed_log, self._plan_soon, self.halt)
        callbacks = LaneCallbacks(self._plan_soon, self._finisher.finish_soon)
        self.lanes = ProfileLanes(self.state, callbacks, destination_named)
        self._planner = Planner(self.state, self._origins, self.lanes, self._on_planned)

    @property
    def is_idle(self) -> bool:
        """Whether none of the profile's packets is being taken in, planned or finished."""
        tasks = self._planner.task, self._finisher.task, self._finisher.settling_task
        return not self._source_locks.scan.locked() and not any(map(self._engine.scheduler.is_running, tasks))

    def assign(self, profile: Profile | None, is_deleted: bool = False) -> None:
        """Starts to use a new version of the profile, or of the settings."""
        unanswered = self._retire_poller()
        self.state.profile, self.state.is_deleted = profile, is_deleted
        self.state.policy = self._engine.settings.retry.policy(profile.settings.retry if profile else None)
        if profile and not is_deleted:
            self._origins.current = Intake(
                self._engine, profile, self._planner, self._on_accepted, self._source_locks
            )
            self.poller = Poller(self._origins.current, self.state.polled_address)
            for request in unanswered:
                self.poller.add_request(request)
        self.lanes.reload_targets()

    def suspend(self) -> list[Request]:
        """Stops all work for a rename or deletion. Returns the requests that are still unanswered."""
        self.state.is_suspended = True
        self.halt()
        unanswered = self._retire_poller()
        self.lanes.release_claims()
        return unanswered

    def _retire_poller(self) -> list[Request]:
        poller, self.poller, self._origins.current = self.poller, None, None
        return poller.retire() if poller else []

    def switch(self, on: bool, monitoring: bool) -> None:
        profile = self.state.profile
        if profile and on and not self.state.is_on:
            self._engine.workers.expect_profile(profile, self._engine.settings.limits)
        self.state.is_on = on
        if self.poller:
            self.poller.monitor(on and monitoring and self.state.has_source)

    def halt(self) -> None:
        self.switch(on=False, monitoring=False)

    def wake(self) -> None:
        """Has every stage look for work in the ledger."""
        self._on_accepted()
        self._engine.scheduler.submit(self._finisher.settling_task)
        self.lanes.wake()

    def finish_now(self) -> None:
        """Puts away the originals of what has been delivered, before the engine stops."""
        self._finisher.finish_now()

    def close_source(self) -> None:
        if self.poller:
            self.poller.intake.close()

    def _plan_soon(self) -> None:
        self._engine.scheduler.submit(self._planner.task)

    def _on_accepted(self) -> None:
        self._plan_soon()
        self._finisher.finish_soon()

    def _on_planned(self, plans: Sequence[Planned]) -> None:
        # An ordered lane may have been waiting for these packets, even if it got no delivery from them.
        self.lanes.wake()
        if any(plan.source.reread is not None or plan.matches is not None for plan in plans):
            # Sub-jobs in other profiles may have been resubmitted with these packets, or parts discarded.
            self._engine.wake_all()
        # A packet that was planned again may also end here, if it has had all the deliveries of its new plan.
        self._finisher.finish_soon(more_follow=not any(plan.may_end_unsent for plan in plans))
