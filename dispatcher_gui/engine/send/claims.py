"""The messages that a lane has claimed in the ledger and has not begun to send."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from dispatcher_gui.engine.context import BATCH, EngineContext
from dispatcher_gui.engine.send.lane_threads import LaneThreads
from dispatcher_gui.engine.send.lane_traits import LaneTraits
from dispatcher_gui.ledger.locks import lane_scope
from dispatcher_gui.ledger.queue import deliveries
from dispatcher_gui.ledger.queue.deliveries import ClaimedMessage, ClaimRequest, LaneRecord

_MESSAGES_PER_CLAIM = 128


class LaneClaims:
    """A queue of claimed messages, which a lane's threads share."""

    def __init__(
        self,
        engine: EngineContext,
        record: LaneRecord,
        traits: LaneTraits,
        threads: LaneThreads,
        on_released: Callable[[], None],
    ) -> None:
        self._engine, self._record, self._traits = engine, record, traits
        self._threads, self._on_released = threads, on_released
        self.scope = lane_scope(record.id, engine.membership.id)
        """For writes to the claimed deliveries alone."""
        self._lock = threading.Lock()
        self._messages: deque[ClaimedMessage] = deque()

    def __len__(self) -> int:
        return len(self._messages)

    def refill(self, probing: bool = False, if_fewer_than: int = 1) -> None:
        """Claims the messages that are due. If none is, has the lane woken when the next one will be."""
        ledger = self._engine.ledger
        with self._lock:
            if len(self._messages) >= if_fewer_than:
                return
            if self._threads.is_out_of_time:
                self._threads.submit()
                return
            with ledger.db.read() as connection:
                due = deliveries.next_due(connection, self._record.id)
            now = time.time()
            if due is not None and due <= now:
                request = self._request(probing)
                claimed, due = ledger.db.write(
                    lambda connection: deliveries.claim(connection, ledger.spool, self._record, now, request),
                    # No file appears before its intent is committed, and that commit syncs this one too.
                    synced=not self._traits.sends_files,
                    scope=self._record.profile,
                )
                self._messages.extend(claimed)
                if len(claimed) >= request.limit and self._is_shared_out and not probing:
                    self._threads.invite_others()
            if due is not None and not self._messages:
                self._threads.wake_after(due - time.time())

    @contextmanager
    def awaiting_new(self) -> Iterator[ClaimRequest | None]:
        """The lane's request for files that are about to be stored. Until it ends, only `add_new` changes the queue."""
        with self._lock:
            yield self._request(probing=False) if len(self._messages) <= BATCH else None

    def add_new(self, claimed: Sequence[ClaimedMessage]) -> None:
        self._messages.extend(claimed)

    @property
    def _is_shared_out(self) -> bool:
        traits = self._traits
        return bool(self._engine.membership.peers) and not (traits.is_exclusive or traits.target.interval)

    def _request(self, probing: bool) -> ClaimRequest:
        traits, membership = self._traits, self._engine.membership
        if probing or (not traits.sends_files and (traits.claims_singly or traits.target.interval)):
            limit = 1
        else:
            limit = BATCH if traits.sends_files else _MESSAGES_PER_CLAIM
        if self._is_shared_out:  # leave some messages for the other instances
            limit = min(limit, 4 * traits.max_threads)
        in_doubt = traits.in_doubt_on(traits.max_threads)
        return ClaimRequest(
            membership.id, limit, probing, membership.shared and traits.is_exclusive, in_doubt
        )

    def pop_batch(self) -> list[ClaimedMessage]:
        """A batch of files, or else one message. Wakes another thread if there may be more to send."""
        with self._lock:
            count = min(BATCH if self._traits.sends_files else 1, len(self._messages))
            batch = [self._messages.popleft() for _ in range(count)]
        may_be_more = self._messages or len(batch) == BATCH or self._traits.claims_singly
        if may_be_more and not self._threads.are_all_busy:
            self._threads.wake()
        return batch

    def release(self, untried: Sequence[ClaimedMessage] = ()) -> None:
        """Returns every queued message to the ledger, with `untried` ones that had already been popped."""
        with self._lock:
            if messages := [*untried, *self._messages]:
                self._engine.commit(
                    lambda connection: deliveries.release(connection, messages), scope=self._record.profile
                )
                self._messages.clear()
                self._on_released()
