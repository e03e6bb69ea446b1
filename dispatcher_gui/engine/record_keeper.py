"""Indexes packets for search, and works out their files' checksums, while the engine has little else to do."""

import time

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.ledger import checksums
from dispatcher_gui.ledger.history import search_index

_CHECK_SECONDS = 5
_IDLE_SHARE = 0.1
"""The engine is idle while it uses less than this share of one core."""
_TURN_SECONDS = 2
"""How long it works before it looks again at whether packets have come."""
_PAUSE_SECONDS = 0.2


class RecordKeeper:
    """The task of a monitoring engine that does ahead of time what a search or an export would otherwise wait for."""

    def __init__(self, engine: EngineContext) -> None:
        self._engine = engine
        self._rested_since = self._cpu_before = 0.0

    def begin(self) -> None:
        self._rest(_CHECK_SECONDS)

    def _rest(self, seconds: float) -> None:
        self._rested_since, self._cpu_before = time.monotonic(), time.process_time()
        self._engine.scheduler.run(self._work, seconds)

    def _work(self) -> None:
        if not self._engine.membership.is_oldest:  # indexing keeps every other writer waiting
            return self._rest(_CHECK_SECONDS)
        now, ledger = time.monotonic(), self._engine.ledger
        is_idle = time.process_time() - self._cpu_before < _IDLE_SHARE * (now - self._rested_since)
        while not self._engine.stopping.is_set() and time.monotonic() < now + _TURN_SECONDS:
            if search_index.backlog(ledger.db) > (0 if is_idle else search_index.TOLERABLE_BACKLOG):
                search_index.index_some(ledger.db)
            elif not (is_idle and checksums.record_some(ledger)):
                return self._rest(_CHECK_SECONDS)
        return self._rest(_PAUSE_SECONDS)
