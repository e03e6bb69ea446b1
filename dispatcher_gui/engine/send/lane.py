"""The loop that sends one profile's deliveries to one target."""

from contextlib import suppress
from typing import Any

from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.send.attempts import AttemptReport, deliver
from dispatcher_gui.engine.send.claims import LaneClaims
from dispatcher_gui.engine.send.connection_pool import TargetConnection
from dispatcher_gui.engine.send.destination import Destination
from dispatcher_gui.engine.send.lane_outage import LaneOutage
from dispatcher_gui.engine.send.lane_threads import LaneThreads
from dispatcher_gui.engine.send.lane_traits import LaneTraits
from dispatcher_gui.engine.send.recorder import LaneCallbacks, ResultRecorder
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.queue.deliveries import ClaimedMessage, LaneRecord
from dispatcher_gui.targets.contract import Target


class Lane:
    """The ordered queue of one profile's deliveries to one target, with the threads that send them."""

    def __init__(
        self,
        state: ProfileState,
        record: LaneRecord,
        target: Target[Any],
        destination: Destination,
        callbacks: LaneCallbacks,
    ) -> None:
        self._state, self.record, self._destination = state, record, destination
        self._pool, self._throttle = destination.pool, destination.throttle
        self.traits = LaneTraits(state, target)
        self.threads = LaneThreads(state, record.id, self.traits, self._step, lambda: self.claims.release())
        self.claims: LaneClaims = LaneClaims(
            state.engine, record, self.traits, self.threads, callbacks.plan_soon
        )
        self._recorder = ResultRecorder(
            state, record.route.name, self.traits, self.claims, self._throttle, callbacks
        )
        self._outage = LaneOutage(state, record.id, destination, self.threads, callbacks)
        destination.lanes.append(self._outage)
        state.engine.scheduler.register(self.threads.task)

    def leave_destination(self) -> None:
        self._destination.lanes.remove(self._outage)

    @property
    def is_free(self) -> bool:
        """Whether it may claim files as they are planned. On a shared ledger, its task may run elsewhere."""
        traits, is_shared = self.traits, self._state.engine.membership.shared
        is_slowed = self._destination.is_down or self._throttle.wait > 0 or traits.target.interval
        return traits.sends_files and traits.runs_here and not (is_slowed or is_shared)

    def _step(self) -> bool:
        """Sends one message, or one batch of files. False when there is nothing more to do for now."""
        if not self.traits.runs_here:
            self.claims.release()
            return False
        if not self._destination.is_down:
            return self._send(probing=False)
        self.claims.release()
        return self._outage.probe_or_park(lambda: self._send(probing=True))

    def _send(self, probing: bool) -> bool:
        if not probing and self._throttle.wait > 0:
            self._wait_for_throttle()
            return False
        if not self.claims:
            self.claims.refill(probing)
            if not self.claims:
                return False
        try:
            # A message is popped only once there is a connection for it, so that messages start in order.
            connection = self._pool.borrow(self.record.route, self.traits.target.connections)
        except BaseException:
            self.claims.release()
            raise
        if not self._state.is_working:  # the profile was stopped while this thread waited for the connection
            self._pool.give_back(connection)
            self.claims.release()
            return False
        if not probing and not self._take_turn():
            self._pool.give_back(connection)
            self._wait_for_throttle()
            return False
        try:
            report, is_recorded = self._send_on(connection, probing)
        except BaseException:
            self._pool.give_back(connection)
            raise
        if report.unreachable:
            are_others_open = self._pool.drop(connection)
            if probing or not are_others_open:
                self._outage.report(report.unreachable.why)
            return True
        self._pool.give_back(connection)
        if not is_recorded:
            self._recorder.record(report)
        if report.throttled and self._throttle.is_refusing_all:
            self._outage.report(report.throttled.why)
        elif report.ended and self._destination.is_down:
            self._destination.end_outage(self._state.key)
        return True

    def _send_on(self, connection: TargetConnection, probing: bool) -> tuple[AttemptReport, bool]:
        """Sends a batch, and any messages pipelined behind it. Returns the last report and whether it is recorded."""
        report = AttemptReport()
        batch = self.claims.pop_batch()
        while batch:
            following = [] if probing else self._pop_pipelined(connection)
            report = deliver(connection.target, batch, self._state.engine, following, self.claims.scope)
            self._destination.adjust_throttle(report)
            if report.unreachable or not self._state.is_working:
                report.untried += following
                following = []
            if self.traits.sends_files and report.is_all_done and not probing and not following:
                # A file that has landed is never sent again, so the next batch need not wait for this record.
                return report, False
            self._recorder.record(report)
            batch = following
        return report, True

    def _pop_pipelined(self, connection: TargetConnection) -> list[ClaimedMessage]:
        """In a backlog, the message that this connection is to send after its current one."""
        target, threads = self.traits.target, self.traits.max_threads
        if not target.overtakes or target.interval or not self._destination.may_keep(connection):
            return []
        if len(self.claims) == threads:
            with suppress(LedgerError):  # the current message must still be sent; the next claim reports this
                self.claims.refill(if_fewer_than=threads + 1)
        return self.claims.pop_batch() if len(self.claims) >= threads else []

    def _take_turn(self) -> bool:
        interval = self.traits.target.interval
        is_allowed = self._throttle.take_turn(interval)
        if is_allowed and interval:
            self.threads.wake_after(interval)  # sending this message may take longer than the interval
        return is_allowed

    def _wait_for_throttle(self) -> None:
        """Messages wait in the ledger, where they can still be stopped, changed and discarded."""
        self.claims.release()
        self.threads.wake_after(self._throttle.wait + 0.001)
