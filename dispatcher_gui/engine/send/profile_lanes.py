"""Opens and keeps one profile's lanes."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress

from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.profiles import open_target
from dispatcher_gui.engine.send.destination import Destination
from dispatcher_gui.engine.send.lane import Lane
from dispatcher_gui.engine.send.recorder import LaneCallbacks
from dispatcher_gui.ledger.queue import deliveries, packet_plans
from dispatcher_gui.ledger.queue.deliveries import LaneRecord
from dispatcher_gui.ledger.queue.new_deliveries import ClaimedByLane, FreeLanes
from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.model.errors import DispatcherError


class ProfileLanes:
    """The lanes of one profile: one for each target that it has had deliveries for."""

    def __init__(
        self, state: ProfileState, callbacks: LaneCallbacks, destination_named: Callable[[str], Destination]
    ) -> None:
        self._engine, self._state = state.engine, state
        self._callbacks, self._destination_named = callbacks, destination_named
        self.by_id: dict[int, Lane] = {}
        self._ids: dict[Route, int] = {}
        self._lock = threading.RLock()

    def __iter__(self) -> Iterator[Lane]:
        return iter([*self.by_id.values()])  # a copy, since other threads open lanes

    def id_for(self, route: Route) -> int:
        """The id of the route's lane, which is registered and opened if it is new."""
        with self._lock:
            if route not in self._ids:
                key, place = self._state.key, open_target(route, self._engine.context).destination
                id = self._engine.commit(
                    lambda connection: packet_plans.register_lane(connection, key, route, place)
                )
                self.open(LaneRecord(id, key, route, place))
                self._ids[route] = id
            return self._ids[route]

    def open(self, record: LaneRecord) -> None:
        with self._lock:
            if record.id not in self.by_id:
                target = open_target(record.route, self._engine.context)
                destination = self._destination_named(record.destination)
                self.by_id[record.id] = Lane(self._state, record, target, destination, self._callbacks)

    def reload_targets(self) -> None:
        """Makes the lanes follow a new version of the profile or of the settings."""
        with self._lock:
            self._ids.clear()
            for lane in self:
                lane.traits.target = open_target(lane.record.route, self._engine.context)

    def fill(self, ids: Collection[int], store: Callable[[FreeLanes], ClaimedByLane]) -> None:
        """Has `store` add messages to these lanes, and gives the free ones what it has claimed for them."""
        with ExitStack() as locked:
            requests = {}
            for lane in [self.by_id[id] for id in sorted(ids)]:
                if lane.is_free and (request := locked.enter_context(lane.claims.awaiting_new())):
                    requests[lane.record.id] = request
            for id, claimed in store(FreeLanes(requests, self._engine.ledger.spool)).items():
                self.by_id[id].claims.add_new(claimed)

    def wake(self) -> None:
        for lane in self._with_deliveries() if self._engine.membership.shared else self:
            lane.threads.wake()

    def _with_deliveries(self) -> list[Lane]:
        """Another instance may have made a lane, and waking an empty one would cost a task."""

        def read() -> list[LaneRecord]:
            with self._engine.ledger.db.read() as connection:
                return deliveries.open_lanes(connection, self._state.key)

        records = self._engine.retry_write(read)
        for record in records:
            with suppress(
                DispatcherError, ValueError
            ):  # the supervisor reports a plug-in that has been removed
                self.open(record)
        return [self.by_id[record.id] for record in records if record.id in self.by_id]

    def release_claims(self) -> None:
        for lane in self:
            lane.claims.release()
