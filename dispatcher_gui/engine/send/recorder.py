"""Turns what a target answered into the deliveries' new states, and commits them."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dispatcher_gui.engine.profile_state import ProfileState
from dispatcher_gui.engine.send.attempts import AttemptReport
from dispatcher_gui.engine.send.claims import LaneClaims
from dispatcher_gui.engine.send.lane_traits import LaneTraits
from dispatcher_gui.engine.send.throttle import Throttle
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history.masked_fields import masked_for_packet
from dispatcher_gui.ledger.queue import deliveries
from dispatcher_gui.ledger.queue.deliveries import ClaimedMessage, DeliveryClaim, DeliveryResult
from dispatcher_gui.model.errors import explain, printable
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry, Throttled, decide
from dispatcher_gui.model.packets import State
from dispatcher_gui.system.secrets import redact

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LaneCallbacks:
    """How a lane wakes the stages before and after it."""

    plan_soon: Callable[[], None]
    """Called when deliveries return to the ledger, since any that an edit has outdated must be planned again."""
    finish_soon: Callable[[bool], None]
    """Takes whether more deliveries follow at once."""


@dataclass(frozen=True)
class ResultRecorder:
    """The writer of one lane's results."""

    state: ProfileState
    target_name: str
    traits: LaneTraits
    claims: LaneClaims
    throttle: Throttle
    callbacks: LaneCallbacks

    def record(self, report: AttemptReport) -> None:
        engine, now = self.state.engine, time.time()
        # Nearly every delivery is simply done, and those need only one short statement for them all.
        simply_done: list[tuple[DeliveryClaim, str | None]] = []
        results: list[DeliveryResult] = []
        blocks_later_ones = report.unreachable is not None
        for message, outcomes, intent in report.ended:
            for position, outcome in enumerate(outcomes):
                if isinstance(outcome, Done) and not (outcome.children or outcome.results):
                    note = storable(outcome.note) if outcome.note else outcome.note
                    simply_done.append((message.claims[position], note))
                else:
                    results.append(self._result(message, position, outcome, intent, now))
                    blocks_later_ones |= isinstance(outcome, Retry | Throttled) and message.line is not None
        db = engine.ledger.db
        if simply_done:
            engine.retry_write(
                lambda: db.write_together(
                    deliveries.mark_delivered, simply_done, atomic=False, scope=self.claims.scope
                )
            )
        if results:
            engine.retry_write(lambda: self._spool_files_of_children(results))
            # A module's results go into the catalogue, which all profiles share.
            scope = None if any(result.results for result in results) else self.state.key
            engine.retry_write(lambda: db.write_together(deliveries.record, results, scope=scope))
            self.callbacks.plan_soon()
        if report.untried or blocks_later_ones:
            self.claims.release(report.untried)
        more_follow = len(self.claims) > 0 or (self.traits.claims_singly and not self.state.stops_on_error)
        self.callbacks.finish_soon(more_follow and not self.traits.sends_files)
        if any(result.children for result in results):
            engine.wake_all()

    def _spool_files_of_children(self, results: Sequence[DeliveryResult]) -> None:
        spool = self.state.engine.ledger.spool
        try:
            spool.adopt([file for result in results for child in result.children for file in child.files])
        except OSError as error:
            raise LedgerError(f"{spool.path} can't be written to: {explain(error)}.") from error

    def _result(
        self, message: ClaimedMessage, position: int, outcome: Outcome, intent: str | None, now: float
    ) -> DeliveryResult:
        """The result for the message's recipient at this position."""
        claim, packet = message.claims[position], message.shipment.packet
        if isinstance(outcome, Throttled):
            wait, refused_for = self.throttle.delay(claim.id)
            is_overdue = refused_for > self.state.policy.outage
            outcome = (
                Failed(f"Gave up waiting. {outcome.why}") if is_overdue else replace(outcome, after=wait)
            )
        change = decide(claim.attempts, outcome, self.state.policy, now)
        if isinstance(outcome, Done):
            note = storable(outcome.note)
            return DeliveryResult(
                packet, claim, change, now, note, children=outcome.children, results=outcome.results
            )
        if change.error:
            change = replace(change, error=self._without_password(packet, storable(change.error)))
        event = None
        if change.state is State.WAITING and change.attempts > claim.attempts:
            label = " ".join(filter(None, (self.target_name, message.shipment.recipients[position])))
            event = (
                f"Try {change.attempts} of {label} was refused for now, and will be repeated later: "
                f"{change.error}"
            )
            log.warning("Packet %d: %s", packet, event, extra={"profile": self.state.key})
        uncertain = isinstance(outcome, Failed) and outcome.uncertain
        return DeliveryResult(packet, claim, change, now, None, intent, uncertain, event)

    def _without_password(self, packet: int, error: str) -> str:
        profile, engine = self.state.profile, self.state.engine
        if not (profile and profile.masked_fields):
            return error

        def masked() -> str:
            with engine.ledger.db.read() as connection:
                return masked_for_packet(connection, packet, error, profile.masked_fields)

        return engine.retry_write(masked)


def storable(text: str) -> str:
    """A server's text without secrets, and without the characters that a database refuses."""
    return printable(redact(text)).replace("\0", "")
