"""Follows the clock when it is set, so that each retry and time-out still comes after its own wait."""

import logging
import time

from sqlalchemy import Connection

from dispatcher_gui.engine.site import Site
from dispatcher_gui.ledger import deadlines
from dispatcher_gui.model.units import format_duration

log = logging.getLogger(__name__)


class Timekeeper:
    def __init__(self, site: Site) -> None:
        self._site, self._followed = site, len(site.context.clock.jumps())
        self._free_the_stranded()

    def _free_the_stranded(self) -> None:
        site = self._site
        with site.ledger.db.read() as connection:
            stranded = any(deadlines.stranded(connection, time.time()))
        if stranded:
            site.commit(lambda connection: deadlines.bring_forward(connection, time.time()))
            site.look_again()

    def follow(self) -> bool:
        """Says whether the clock has been set."""
        site, jumps = self._site, self._site.context.clock.jumps()
        if len(jumps) == self._followed:
            return False
        by = sum(forward for _, forward in jumps[self._followed :])

        def work(connection: Connection) -> None:
            deadlines.remember_jumps(connection, site.ledger.places, jumps)
            if not site.presence.peers:  # or the deadlines are also those of machines with other clocks
                deadlines.move(connection, by)

        site.commit(work)
        self._followed = len(jumps)
        site.pool.run(self._free_the_stranded, 5)  # a deadline may have been on its way to the ledger
        log.warning(
            "The clock was put %s by %s.", "forward" if by > 0 else "back", format_duration(round(abs(by)))
        )
        return True
