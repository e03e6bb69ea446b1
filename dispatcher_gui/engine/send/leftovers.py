"""Removes the hidden files that were staged for packets that have since been discarded."""

from collections.abc import Mapping
from contextlib import closing, suppress

from dispatcher_gui.engine.profiles import open_target
from dispatcher_gui.engine.site import Site
from dispatcher_gui.ledger import leftovers, sending, spool
from dispatcher_gui.ledger.schema import lanes
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.targets.contract import FileTarget, Intent

_AGAIN = 60


class Leftovers:
    def __init__(self, site: Site) -> None:
        self._site = site

    def look(self) -> None:
        if self._find():
            self._site.pool.run(self._clear)

    def _find(self) -> dict[int, dict[int, Intent]]:
        with self._site.ledger.db.read() as connection:
            return leftovers.by_lane(connection)

    def _clear(self) -> None:
        for lane, intents in self._find().items():
            with suppress(OSError, DispatcherError, ValueError):
                self._abandon(lane, intents)
        if self._find():
            self._site.pool.run(self._clear, _AGAIN)

    def _abandon(self, lane: int, intents: Mapping[int, Intent]) -> None:
        site = self._site
        with site.ledger.db.read() as connection:
            [record] = sending.find_lanes(connection, lanes.c.id == lane)
        scratch = site.scratch()
        try:
            with closing(open_target(record.route, site.context_with(scratch))) as target:
                if isinstance(target, FileTarget):
                    # Such a packet was waiting for this place, and abandoning doesn't say if it is still away.
                    target.test()
                    target.abandon([*intents.values()])
        finally:
            spool.remove(scratch)
        site.commit(lambda connection: leftovers.forget(connection, intents))
