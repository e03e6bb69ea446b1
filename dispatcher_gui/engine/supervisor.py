"""Keeps the profile runners in line with the home's files, and with the ledger's switches, requests and work."""

import time
from collections.abc import Collection

from sqlalchemy import Connection

from dispatcher_gui.engine.config_watcher import ConfigWatcher
from dispatcher_gui.engine.context import ORIGINALS_OF, RECORDS_OF, SHARES_OF, SOURCE_OF, EngineContext
from dispatcher_gui.engine.edits import renames
from dispatcher_gui.engine.edits.tracker import EditTracker
from dispatcher_gui.engine.finish.records import CompletedLog
from dispatcher_gui.engine.intake import items
from dispatcher_gui.engine.maintenance import Maintenance
from dispatcher_gui.engine.neighbours.loops import possible_loops
from dispatcher_gui.engine.runner import ProfileRunner
from dispatcher_gui.engine.send.destination import Destination
from dispatcher_gui.engine.send.leftovers import LeftoverCleaner
from dispatcher_gui.engine.switches import Switches
from dispatcher_gui.ledger import control, instances, known_profiles
from dispatcher_gui.ledger.control import Answer, Request
from dispatcher_gui.ledger.history import masked_fields, notifications
from dispatcher_gui.ledger.instances import Duty
from dispatcher_gui.ledger.queue import deliveries, packet_plans, recovery, unsent
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.packets import NOTICES

_OUTAGES_OF_A_PROFILE = SOURCE_OF, SHARES_OF, ORIGINALS_OF, RECORDS_OF


class Supervisor:
    """The owner of every runner and destination. It is used from one thread.

    `only` limits it to the profiles with these keys. None means all that are switched on.
    """

    def __init__(self, engine: EngineContext, maintenance: Maintenance, only: Collection[str] | None) -> None:
        self._engine, self._maintenance = engine, maintenance
        self._only = None if only is None else {*only}
        self.runners: dict[str, ProfileRunner] = {}
        self.destinations: dict[str, Destination] = {}
        self._config = ConfigWatcher(engine)
        self._completed_log = CompletedLog(engine.context.home)
        self._leftovers = LeftoverCleaner(engine)
        self._asked_for: set[str] = set()
        """Profiles whose packets are worked on although this run doesn't cover them."""
        self._duties: dict[str, Duty] = {}
        """The profiles that this instance works on."""
        self._accepted_requests: set[int] = set()
        self._edits = EditTracker(engine)
        self._edited: set[str] = set()
        """Profiles whose runners are yet to be given their new versions."""
        self._suspended: set[str] = set()
        self._ever_loaded: set[str] = set()
        self._may_loop: set[str] = set()
        self._last_peer_profiles: set[str] = set()
        """The other instances' profiles, when ours were last compared with the ledger's."""

    def read_outages(self) -> None:
        with self._engine.ledger.db.read() as connection:
            outages = notifications.current_outages(connection)
        for place, outage in outages.items():
            self._destination(place).error = outage.error
        self._engine.outages = {*outages}

    def end_idle_outages(self) -> None:
        """Ends the outages that no delivery waits for after an edit or a discard, since nothing would probe them."""
        engine, profiles = self._engine, self._config.profiles
        if not engine.outages:
            return
        with engine.ledger.db.read() as connection:
            lanes = deliveries.lanes_to(connection, [*engine.outages])
            busy = {*control.profiles_with_work(connection)}
        in_use = {lane.destination for lane in lanes if lane.profile in busy}
        in_use |= {SOURCE_OF + key for key in (*profiles.good, *profiles.broken, *self._peer_profiles)}
        sources = {place for place in [*engine.outages] if place.startswith(SOURCE_OF)}
        for place in ({lane.destination for lane in lanes} | sources) - in_use:
            engine.end_outage(place, None, f"Nothing is waiting for {place} any longer.")

    def reload(self) -> bool:
        """Applies edits to the settings, profiles and templates. Returns whether there were any."""
        changes = self._config.changes()
        if changes is not None:
            self._apply_config(changes)
        self._engine.membership.publish(self._own_profiles)
        has_changed = (
            changes is not None or bool(self._suspended) or self._peer_profiles != self._last_peer_profiles
        )
        if has_changed:
            self._follow_renames()
            self._assign_edited()
        return any([has_changed, *map(self._edits.follow_templates, self.runners.values())])

    @property
    def _peer_profiles(self) -> set[str]:
        return {key for peer in self._engine.membership.peers for key in peer.offer.profiles}

    @property
    def _own_profiles(self) -> set[str]:
        """With those that have gone while a task of theirs is running here, which a rename elsewhere must wait for."""
        files = {*self._config.profiles.good, *self._config.profiles.broken}
        if self._engine.membership.peers:
            gone = (self._ever_loaded - files) & {*self.runners}
            files |= {
                key for key in gone if not (self.runners[key].is_idle or self.runners[key].state.is_deleted)
            }
        return files

    def _apply_config(self, changes: set[str]) -> None:
        engine, profiles = self._engine, self._config.profiles
        # A recursive source stays out of the folders where other profiles keep their originals.
        if engine.context.watched != profiles.watched:
            changes |= {
                key
                for key, profile in profiles.good.items()
                if getattr(profile.source.settings, "recursive", False)
            }
        engine.context = items.among(engine.context, profiles)
        engine.scheduler.pool.size = engine.settings.workers
        engine.membership.publish(self._own_profiles)
        if passwords := profiles.password_masks:
            engine.commit(lambda connection: masked_fields.remember(connection, passwords))
        self._maintenance.announce_key_trouble(profiles)
        self._ever_loaded |= {*profiles.good}
        if engine.membership.shared:
            self._may_loop = {*possible_loops(profiles.good, profiles.find)}
        self._edited |= {*changes, *(self.runners if self._config.settings_changed else ())}
        self._probe_soon()

    def _follow_renames(self) -> None:
        """Has the ledger follow the profiles that were renamed or deleted, once their work in progress has ended."""
        engine, files, home = self._engine, self._config.profiles, self._engine.context.home
        engine.membership.survey()
        self._last_peer_profiles = elsewhere = self._peer_profiles
        with engine.ledger.db.read() as connection:
            known = known_profiles.load(connection)
        changes = renames.find_changes(known, files, home, elsewhere)
        # A profile that is renamed here waits until it has been renamed on the other machines too.
        anywhere = renames.find_changes(known, files, home).renamed if elsewhere else {}
        early = {new for old, new in anywhere.items() if old in elsewhere & self._ever_loaded}
        self._suspended = changes.keys | early
        self._edited |= self._suspended
        for key, runner in self.runners.items():
            runner.state.is_suspended = key in self._suspended
            if runner.state.is_suspended:
                self._accepted_requests -= {request.id for request in runner.suspend()}

        def work(connection: Connection) -> bool:
            if known_profiles.has_claimed_deliveries(connection, [*changes.keys], engine.membership.id):
                return False
            if known_profiles.load(connection) != known:  # another instance was first
                return False
            renames.apply_changes(connection, changes, files, time.time())
            return True

        involved = [self.runners[key] for key in changes.keys & {*self.runners}]
        if changes.keys and all(runner.is_idle for runner in involved) and engine.commit(work):
            self._suspended = early
            for runner in involved:
                self._remove(runner)
            for old, new in changes.renamed.items():
                if self._only and old in self._only:
                    self._only.add(new)
            engine.on_notification()

    def _remove(self, runner: ProfileRunner) -> None:
        """The runner stays suspended, and a new one takes over its work."""
        del self.runners[runner.key]
        self._edits.forget(runner.key)
        for lane in runner.lanes:
            lane.leave_destination()
        for place in self._engine.outages & {prefix + runner.key for prefix in _OUTAGES_OF_A_PROFILE}:
            self._engine.end_outage(place, None, f"Nothing is waiting for {place} any longer.")

    def _assign_edited(self) -> None:
        profiles = self._config.profiles
        for key in profiles.broken:
            self._runner(key).state.is_broken = key not in profiles.good
        for key in sorted(self._edited - self._suspended):
            if key in profiles.good or key in self.runners:
                runner = self._runner(key)
                runner.state.is_broken = key in profiles.broken and key not in profiles.good
                self._edits.assign(runner, profiles.good.get(key))
            self._edited.remove(key)

    def recover(self, dead: Collection[int]) -> None:
        """Takes over the work that these dead instances had claimed."""

        def work(connection: Connection) -> None:
            now = time.time()
            for id in dead:
                if instances.remove(connection, id):
                    recovery.recover_packets(connection, id)
                    for record in deliveries.open_lanes(connection):
                        lane = self._runner(record.profile).lanes.by_id.get(record.id)
                        in_doubt, repeatable = 1, False  # if the lane couldn't be opened, a person decides
                        if lane:
                            target = lane.traits.target
                            in_doubt, repeatable = (
                                lane.traits.in_doubt_on(target.connections),
                                target.repeatable,
                            )
                        recovery.recover_lane(connection, record.id, id, in_doubt, repeatable, now)

        self._open_lanes()
        self._engine.commit(work)
        self._engine.scheduler.release(dead)
        self._engine.tell_others()
        self._leftovers.clean_if_needed()
        for id in dead:
            self._engine.ledger.spool.remove_scratch(f"engine{id}")

    def recheck_sources(self) -> None:
        """An instance that has come or gone may have been in the middle of a poll."""
        for runner in self.runners.values():
            if runner.poller:
                runner.poller.recheck()

    def sync_with_ledger(self, signalled: bool, is_known_to_all: bool) -> None:
        """Switches each runner on or off, accepts new requests, and wakes the runners that have work.

        If the cause `is_known_to_all` instances, each wakes only the profiles whose sources it has.
        """
        with self._engine.ledger.db.read() as connection:
            switches, waiting = control.switched(connection), control.unanswered(connection)
            busy = control.profiles_with_work(connection)
            is_any_discarded = signalled and unsent.any_claimed_outdated(connection)
            if self._only is not None:
                self._asked_for.update(control.profiles_with_sub_jobs(connection))
        self._accepted_requests &= {request.id for request in waiting}
        requests = [request for request in waiting if request.id not in self._accepted_requests]
        self._asked_for.update(request.profile for request in requests)
        for key in *busy, *self._asked_for:
            self._runner(key)
        self._open_lanes()
        # A person who asks for something wants it tried now. Forwarding notifications is no such request.
        is_asked = (
            any(request.profile != NOTICES for request in requests) if requests else self._engine.monitoring
        )
        if signalled and is_asked:
            self._probe_soon()
        if is_any_discarded:
            for runner in self.runners.values():
                runner.lanes.release_claims()
        if signalled:
            self._leftovers.clean_if_needed()
        self._switch_runners(switches)
        for request in requests:
            self._accept_request(request)
        membership = self._engine.membership
        for key in busy:
            if membership.has_source(key) or not is_known_to_all:
                self.runners[key].wake()
        if membership.peers and not is_known_to_all and not {*busy} <= {*self._duties}:
            self._engine.tell_others()

    def _switch_runners(self, overrides: dict[str, bool]) -> None:
        elsewhere, files = self._peer_profiles, self._config.profiles
        switches = Switches(files, overrides, self._only)
        membership, duties = self._engine.membership, dict[str, Duty]()
        on: set[str] = set()
        for key, runner in self.runners.items():
            # A key in brackets stands for packets that have no profile, which any engine works on.
            is_system = key.startswith("(")
            is_defined = is_system or key in files.good or key in files.broken
            runner.state.may_loop = key in self._may_loop
            runner.state.is_elsewhere = not is_defined and key in elsewhere
            is_on = switches.is_on(key) if is_defined else self._may_send_orphans(runner)
            is_available = not (runner.state.is_elsewhere or runner.state.is_suspended)
            is_in_run = is_system or switches.is_in_run(key)
            duty = Duty(
                is_on and not runner.state.is_broken,
                is_in_run and self._engine.monitoring,
                runner.state.polled_address,
            )
            is_asked_of_us = key in self._asked_for and not membership.is_outranked(key, duty)
            if is_available and (is_in_run or is_asked_of_us):
                duties[key] = duty
                if is_on:
                    on.add(key)
        for key, runner in self.runners.items():
            if key not in on:  # before the others are told, who may then answer that it has stopped
                runner.halt()
        self._duties = duties
        membership.publish(self._own_profiles, duties)
        for key, runner in self.runners.items():
            runner.switch(key in on, switches.is_in_run(key) and self._engine.monitoring)
        self._engine.scheduler.refresh()

    def _may_send_orphans(self, runner: ProfileRunner) -> bool:
        """For a runner whose profile has no file. Once its packets are held, only released ones are sent."""
        if not (runner.state.is_deleted or runner.state.is_suspended or runner.state.is_elsewhere):
            with self._engine.ledger.db.read() as connection:
                known = known_profiles.load(connection, runner.key).get(runner.key)
            if known is None:
                # No version of it was ever recorded, so its packets must be let through to fail.
                return True
            if known.deleted:
                self._edits.assign_deleted(runner, known)
        return runner.state.is_deleted

    def _accept_request(self, request: Request) -> None:
        runner = self._runner(request.profile)
        if runner.state.is_elsewhere or not runner.state.has_source:
            return
        self._accepted_requests.add(request.id)
        if request.profile == NOTICES:
            self._maintenance.send_notices()
        if SHARES_OF + runner.key in self._engine.outages:
            self._engine.commit(lambda connection: packet_plans.retry_now(connection, runner.key))
        if request.poll and runner.state.is_working and runner.poller:
            runner.poller.add_request(request)
            return
        error = None
        if runner.state.is_broken:
            error = self._config.profiles.broken[runner.key]
        elif not runner.state.is_working:
            error = f'{runner.state.name} is stopped. Start it with: dispatcher start "{runner.key}"'
        reply = Answer(error=error, idle=error is not None)
        self._engine.commit(
            lambda connection: control.answer(connection, request.id, reply), scope=runner.key
        )

    def _probe_soon(self) -> None:
        for destination in [*self.destinations.values()]:
            destination.probe_soon()

    def _open_lanes(self) -> None:
        with self._engine.ledger.db.read() as connection:
            records = deliveries.open_lanes(connection)
        for record in records:
            try:
                self._runner(record.profile).lanes.open(record)
            except (DispatcherError, ValueError) as error:  # its plug-in has been removed
                if record.destination not in self._engine.outages:
                    self._engine.report_outage(
                        record.destination, record.profile, f"{record.route.name}: {explain(error)}"
                    )

    def _runner(self, key: str) -> ProfileRunner:
        if key not in self.runners:
            self.runners[key] = ProfileRunner(self._engine, key, self._completed_log, self._destination)
            self.runners[key].state.is_suspended = key in self._suspended
        return self.runners[key]

    def _destination(self, name: str) -> Destination:
        return self.destinations.setdefault(name, Destination(self._engine, name))
