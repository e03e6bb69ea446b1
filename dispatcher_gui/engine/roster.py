"""Keeps the desks in line with the home's files, and with the ledger's switches, requests and work."""

import time
from collections.abc import Collection

from sqlalchemy import Connection

from dispatcher_gui.engine.accept import items
from dispatcher_gui.engine.chores import Chores
from dispatcher_gui.engine.close.records import CompletedLog
from dispatcher_gui.engine.desk import Desk
from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.engine.reloading import Reloader
from dispatcher_gui.engine.send.destinations import Destination
from dispatcher_gui.engine.send.leftovers import Leftovers
from dispatcher_gui.engine.site import SHARES_OF, SOURCE_OF, Site
from dispatcher_gui.ledger import (
    control,
    instances,
    memos,
    notifications,
    planning,
    recovery,
    resubmitting,
    sending,
)
from dispatcher_gui.ledger.contents import to_json
from dispatcher_gui.ledger.control import Answer, Request
from dispatcher_gui.ledger.schema import lanes
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.packets import NOTICES


class Roster:
    """Used from one thread. `only` names the profiles to watch, by key; None is all that are switched on."""

    def __init__(self, site: Site, chores: Chores, only: Collection[str] | None) -> None:
        self._site, self._chores, self._only = site, chores, only
        self.desks: dict[str, Desk] = {}
        self.destinations: dict[str, Destination] = {}
        self._reloader = Reloader(site)
        self._completed = CompletedLog(site.context.home)
        self._leftovers = Leftovers(site)
        self._asked_for: set[str] = set()
        """Profiles whose packets are seen through although they aren't watched."""
        self._taken_up: set[int] = set()

    def read_outages(self) -> None:
        with self._site.ledger.db.read() as connection:
            outages = notifications.current_outages(connection)
        for place, outage in outages.items():
            self._destination(place).error = outage.error
        self._site.down = {*outages}

    def end_idle_outages(self) -> None:
        """One that nothing waits for any longer, after an edit or a discard, would never be tried again."""
        site, profiles = self._site, self._reloader.profiles
        if not site.down:
            return
        with site.ledger.db.read() as connection:
            users = sending.find_lanes(connection, lanes.c.destination.in_([*site.down]))
            busy = {*control.profiles_with_work(connection)}
        places = {lane.destination for lane in users} - {
            lane.destination for lane in users if lane.profile in busy
        }
        known = {
            *profiles.good,
            *profiles.broken,
            *(key for peer in site.presence.peers for key in peer.profiles),
        }
        sources = {place for place in [*site.down] if place.startswith(SOURCE_OF)}
        for place in places | (sources - {SOURCE_OF + key for key in known}):
            site.came_back(place, None, f"Nothing is waiting for {place} any longer.")

    def reload(self) -> bool:
        """Says whether any file had been touched."""
        changes = self._reloader.changes()
        if changes is None:
            return False
        site, profiles = self._site, self._reloader.profiles
        # A recursive source stays out of the folders where other profiles keep their originals.
        if site.context.watched != profiles.watched:
            changes |= {
                key for key, p in profiles.good.items() if getattr(p.source.settings, "recursive", False)
            }
        site.context = items.among(site.context, profiles)
        site.pool.size = site.settings.workers
        site.presence.publish({*profiles.good, *profiles.broken})
        for key in {*changes, *profiles.broken}:
            self._desk(key).is_broken = key in profiles.broken and key not in profiles.good
        for key, desk in [*self.desks.items()]:
            if key in changes or self._reloader.settings_changed:
                desk.assign(profiles.good.get(key))
                if desk.profile:
                    self._note_edits(desk.profile)
        self._probe_soon()
        return True

    def _note_edits(self, profile: Profile) -> None:
        """Compares it with the version that last ran, in this engine or an earlier one."""
        scope = f"profile {profile.key}"
        now = {"enabled": str(profile.settings.enabled), "targets": to_json(profile.data.get("targets"))}
        now["on_error"] = profile.settings.on_error

        def work(connection: Connection) -> None:
            before = memos.recall(connection, scope)
            if before.get("enabled", now["enabled"]) != now["enabled"]:
                control.forget_switch(connection, profile.key)
            if before.get("targets", now["targets"]) != now["targets"]:
                waiting, why = (
                    resubmitting.waiting_ids(connection, profile.key),
                    "Planned again for its edited targets.",
                )
                resubmitting.requeue(connection, waiting, False, time.time(), why)
            if any(before.get(key) != value for key, value in now.items()):
                memos.remember(connection, scope, now)

        self._site.commit(work)

    def recover(self, dead: Collection[int]) -> None:
        """Takes up what these instances had in hand."""

        def work(connection: Connection) -> None:
            now = time.time()
            for id in dead:
                if instances.remove(connection, id):
                    recovery.recover_packets(connection, id)
                    for record in sending.open_lanes(connection):
                        lane = self._desk(record.profile).lanes.get(record.id)
                        # Nothing is known of a lane that is new to us, so a person decides.
                        doubt = (lane.in_doubt, lane.sample.repeatable) if lane else (1, False)
                        recovery.recover_lane(connection, record.id, id, *doubt, now)

        self._open_lanes()
        self._site.commit(work)
        for id in dead:
            self._site.ledger.spool.remove_scratch(f"engine{id}")

    def look(self, signalled: bool) -> None:
        """Sets each desk's switches, takes up new requests, and wakes the desks that have work."""
        with self._site.ledger.db.read() as connection:
            switches, waiting = control.switched(connection), control.unanswered(connection)
            busy = control.profiles_with_work(connection)
            self._asked_for.update(
                control.profiles_with_sub_jobs(connection) if self._only is not None else ()
            )
        self._taken_up &= {request.id for request in waiting}
        requests = [request for request in waiting if request.id not in self._taken_up]
        self._asked_for.update(request.profile for request in requests)
        for key in *busy, *self._asked_for:
            self._desk(key)
        self._open_lanes()
        if signalled and (any(r.profile != NOTICES for r in requests) if requests else self._site.monitoring):
            self._probe_soon()
        if signalled:
            self._leftovers.look()
        self._switch(switches)
        for request in requests:
            self._take_up(request)
        for key in busy:
            self.desks[key].wake()

    def _switch(self, switches: dict[str, bool]) -> None:
        presence, wishes = self._site.presence, {}
        elsewhere = {key for peer in presence.peers for key in peer.profiles}
        for key, desk in self.desks.items():
            named = self._only is not None and key in self._only
            watched = self._only is None or named or switches.get(key, False)
            # A name in brackets stands for packets that have no profile, which any engine sees through.
            wanted = watched or key in self._asked_for or key.startswith("(")
            desk.is_elsewhere = desk.profile is None and key in elsewhere
            if not (desk.profile or desk.is_broken or desk.is_elsewhere):  # its packets must get some end
                switches.pop(key, None)
            wishes[desk] = (
                wanted and not desk.is_elsewhere,
                switches.get(key, desk.is_enabled or named),
                watched,
            )
        won = presence.take([desk.lease for desk, (wanted, _, _) in wishes.items() if wanted])
        for desk, (wanted, running, watched) in wishes.items():
            if desk.lease in won:  # its source's memos and ticks were another instance's until now
                desk.assign(desk.profile)
            desk.switch(wanted and running, watched and self._site.monitoring)

    def _take_up(self, request: Request) -> None:
        desk = self._desk(request.profile)
        if desk.is_elsewhere or (request.poll and not desk.leads):
            return
        self._taken_up.add(request.id)
        if request.profile == NOTICES:
            self._chores.send_notices()
        if SHARES_OF + desk.key in self._site.down:
            self._site.commit(lambda connection: planning.hasten(connection, desk.key))
        if request.poll and desk.is_working and desk.poller:
            desk.ask(request)
            return
        why = (
            None
            if desk.is_working
            else f'{desk.name} is stopped. Start it with: dispatcher start "{desk.key}"'
        )
        why = self._reloader.profiles.broken[desk.key] if desk.is_broken else why
        reply = Answer(error=why, idle=why is not None)
        self._site.commit(lambda connection: control.answer(connection, request.id, reply))

    def _probe_soon(self) -> None:
        for destination in [*self.destinations.values()]:
            destination.probe_soon()

    def _open_lanes(self) -> None:
        with self._site.ledger.db.read() as connection:
            records = sending.open_lanes(connection)
        for record in records:
            try:
                self._desk(record.profile).open_lane(record)
            except (DispatcherError, ValueError) as error:  # its plug-in has been removed
                if record.destination not in self._site.down:
                    self._site.went_down(
                        record.destination, record.profile, f"{record.route.name}: {explain(error)}"
                    )

    def _desk(self, key: str) -> Desk:
        if key not in self.desks:
            self.desks[key] = Desk(self._site, key, self._completed, self._destination)
        return self.desks[key]

    def _destination(self, name: str) -> Destination:
        return self.destinations.get(name) or self.destinations.setdefault(
            name, Destination(self._site, name)
        )
