"""One attempt on one connection: a message is sent, or a batch of files is staged and then landed.

To stage a file is to write it under a hidden name. Its intent (what is needed to finish the job) is then committed,
and only then is the file landed: given its real name. So a crash never loses or repeats a file.
"""

import logging
import time
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import PureWindowsPath
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.scheduler.contract import TaskKind
from dispatcher_gui.ledger.errors import EvictedError, LedgerError
from dispatcher_gui.ledger.queue import deliveries, shared_intents
from dispatcher_gui.ledger.queue.deliveries import ClaimedMessage
from dispatcher_gui.ledger.store import note
from dispatcher_gui.model.deliveries import Shipment
from dispatcher_gui.model.errors import DispatcherError, SetupError, UnreachableError, explain
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Throttled, Unreachable, outcome_of_outage
from dispatcher_gui.targets.contract import FileTarget, Intent, MessageTarget, Target

log = logging.getLogger(__name__)
_APPEND_LOCKS = 64


class AttemptReport:
    """The results of one attempt."""

    def __init__(self, untried: Sequence[ClaimedMessage] = ()) -> None:
        self.ended: list[tuple[ClaimedMessage, Sequence[Outcome], Intent | None]] = []
        """Each message that was tried, its outcome for each recipient, and its intent if that is still valid."""
        self.untried = [*untried]
        self.unreachable: Unreachable | None = None
        self.throttled: Throttled | None = None
        self._has_others_than_done = False

    def add(self, message: ClaimedMessage, outcomes: Sequence[Outcome], intent: Intent | None = None) -> None:
        self.ended.append((message, outcomes, intent))
        for outcome in outcomes:
            if not isinstance(outcome, Done):
                self._has_others_than_done = True
                if isinstance(outcome, Unreachable):
                    self.unreachable = self.unreachable or outcome
                if isinstance(outcome, Throttled):
                    self.throttled = self.throttled or outcome

    @property
    def is_all_done(self) -> bool:
        return not (self.untried or self._has_others_than_done)


def deliver(
    target: Target[Any],
    batch: Sequence[ClaimedMessage],
    engine: EngineContext,
    following: Sequence[ClaimedMessage],
    scope: str,
) -> AttemptReport:
    """Sends `batch`. The messages in `following` are only announced, so that the target can pipeline them."""
    if isinstance(target, FileTarget):
        with ExitStack() as guarded:
            shipments = [message.shipment for message in batch]
            try:
                for lock in _append_locks(target, shipments) if engine.membership.shared else ():
                    guarded.enter_context(engine.scheduler.exclusive(TaskKind.APPEND, lock))
                guarded.enter_context(target.guard(shipments))
            except EvictedError:
                raise
            except Exception as error:
                report = AttemptReport(untried=batch[1:])
                report.add(batch[0], [Unreachable(explain(error))], batch[0].intent)
                return report
            return _land(target, batch, engine, scope)
    assert isinstance(target, MessageTarget)
    [message] = batch
    try:
        for next_message in following:
            target.announce(next_message.shipment)
        with collecting_notes() as notes:
            outcomes = target.send(message.shipment)
        if notes:
            outcomes = [_with_notes(outcome, notes) for outcome in outcomes]
        if len(outcomes) != len(message.claims):
            raise TypeError(f"{type(target).__name__}.send must give one outcome for each recipient")
    except Exception as error:
        outcomes = [_outcome_of(error)] * len(message.claims)
    report = AttemptReport()
    report.add(message, outcomes)
    return report


def _append_locks(target: FileTarget[Any], batch: Sequence[Shipment]) -> list[str]:
    """Each lock costs a task, so the files of one folder share one, and a batch for many folders needs only a few."""
    folders = {PureWindowsPath(path).parent.as_posix() for path in target.appended_paths(batch)}
    return sorted({str(zlib.crc32(folder.encode(errors="replace")) % _APPEND_LOCKS) for folder in folders})


def _with_notes(outcome: Outcome, notes: Sequence[str]) -> Outcome:
    """Adds what was noted while sending, since a database or a printer reads its file only then."""
    if not isinstance(outcome, Done):
        return outcome
    return replace(outcome, note=" ".join(filter(None, [outcome.note, *notes])))


def _outcome_of(error: Exception) -> Outcome:
    if isinstance(error, UnreachableError | SetupError):
        return outcome_of_outage(error)
    if not isinstance(error, DispatcherError | OSError):
        log.error("A target failed unexpectedly.", exc_info=error)
    return Failed(explain(error))


def _land(
    target: FileTarget[Any], batch: Sequence[ClaimedMessage], engine: EngineContext, scope: str
) -> AttemptReport:
    report = AttemptReport()
    # Files staged by an earlier attempt land first and alone, since a new append depends on where they end.
    batch = _with_current_intents(batch, engine)
    staged = [(message, message.intent) for message in batch if message.intent]
    is_recovery = bool(staged)
    if is_recovery:
        report.untried = [message for message in batch if not message.intent]
    else:
        staged = _stage(target, batch, engine, scope, report)
    if not staged:
        return report
    untried_are_unlanded = not is_recovery
    try:
        outcomes = target.land([intent for _, intent in staged])
    except Exception as error:  # some may have landed, so their intents are kept until that is known
        outcomes, untried_are_unlanded = [outcome_of_outage(error)], False
    dropped = []
    for (message, intent), outcome in zip(staged, chain(outcomes, repeat(None)), strict=False):
        if outcome is None:
            report.untried.append(message)
            has_not_landed = untried_are_unlanded
        else:
            is_in_doubt = isinstance(outcome, (Unreachable, Throttled))
            report.add(message, [outcome], intent if is_in_doubt else None)
            has_not_landed = not is_in_doubt and not isinstance(outcome, Done)
        # Recovery takes an intent whose staged file is gone for a landing, so this intent must not be kept.
        if has_not_landed:
            dropped.append((message, intent))
    if dropped:
        # The intent is removed before its file, or a crash between the two would look like a landing.
        cleared = [(message.claims[0], None) for message, _ in dropped]
        intents = [*dict.fromkeys(intent for _, intent in dropped)]

        def clear(connection: Connection) -> None:
            deliveries.set_intents(connection, cleared)
            shared_intents.drop(connection, cleared[0][0].id, intents)

        engine.commit(clear, scope=scope)
        target.abandon(intents)
    return report


def _with_current_intents(batch: Sequence[ClaimedMessage], engine: EngineContext) -> Sequence[ClaimedMessage]:
    """An intent that messages share may have been dropped for one of them while another waited in memory."""
    if not (ids := [message.claims[0].id for message in batch if message.intent]):
        return batch
    with engine.ledger.db.read() as connection:
        held = shared_intents.still_held(connection, ids)
    return [message if message.claims[0].id in held else replace(message, intent=None) for message in batch]


def _stage(
    target: FileTarget[Any],
    batch: Sequence[ClaimedMessage],
    engine: EngineContext,
    scope: str,
    report: AttemptReport,
) -> list[tuple[ClaimedMessage, Intent]]:
    results: list[Intent | Outcome]
    try:
        results = target.stage([message.shipment for message in batch])
    except Exception as error:
        results = [Unreachable(explain(error)) if isinstance(error, OSError) else _outcome_of(error)]
    staged = []
    for message, result in zip(batch, results, strict=False):
        if isinstance(result, str):
            staged.append((message, result))
        else:
            report.add(message, [result])
    report.untried += batch[len(results) :]
    if staged:
        try:
            engine.ledger.db.confirm_fence()
        except EvictedError:  # the instance that took over may never see these files, or remove them
            target.abandon([intent for _, intent in staged])
            raise
        except LedgerError:  # the commit below waits for the ledger, and checks the fence too
            pass
        intents = [(message.claims[0], intent) for message, intent in staged]
        notes = [
            (message.shipment.packet, sentence)
            for message, _ in staged
            for sentence in message.shipment.notes
        ]

        def record(connection: Connection) -> None:
            deliveries.set_intents(connection, intents)
            note(connection, time.time(), notes)

        engine.commit(record, scope=scope)
    return staged
