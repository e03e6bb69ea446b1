"""The window's control of a home: through the service that holds it, or through an engine of its own."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path

from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.runs import SOON_SECONDS, switch
from dispatcher_gui.app.window.engine_process import EngineEndedError, EngineOptions, EngineProcess
from dispatcher_gui.app.window.snapshot import HomeSnapshot, Mode, ProfileSnapshot
from dispatcher_gui.engine.edits.versions import VersionStore
from dispatcher_gui.engine.mended_setups import resolve_mended
from dispatcher_gui.engine.profiles import Profile, profile_files
from dispatcher_gui.engine.switches import Switches
from dispatcher_gui.ledger import control
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import held_runs, notifications, packet_history, trends
from dispatcher_gui.ledger.queue import pending_work
from dispatcher_gui.ledger.statements import chunks
from dispatcher_gui.model.corrections import Decision
from dispatcher_gui.model.day_ranges import start_of_day
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.held_runs import WaitingRun
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import NOTICES, OWN_PROFILES, UNFINISHED, State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.system.file_stamps import file_stamp

log = logging.getLogger(__name__)


class EngineController:
    """The window's Start, Stop, Run now and Resubmit, and its source of snapshots.

    Every method may wait for the disk or the ledger, and may be called from any thread.
    """

    def __init__(self, home_service: HomeService) -> None:
        self.home_service, self.engine = home_service, EngineProcess(home_service.home)
        self._control_lock, self._reload_lock = threading.RLock(), threading.Lock()
        self._versions = VersionStore(home_service.home)
        self._stamps: dict[str | None, object] | None = None
        self._settings_problem = ""
        self._requested_at: dict[str, float] = {}
        """When each profile was last asked to run on demand."""
        self._awaited: list[int] = []
        self._unawaited: list[int] = []
        self._closed, self._notices_sent_for = False, 0.0
        self._ended: tuple[float, str] | None = None
        self._known_runs: list[WaitingRun] = []

    def close(self) -> None:
        self._closed = True
        self.stop_engine()
        self.home_service.close()

    def reload(self) -> None:
        """Loads the settings and profiles again if any of their files has changed."""
        with self._reload_lock:
            self._versions.notice_edits()
            home = self.home_service.home
            files: dict[str | None, Path] = {None: home.settings}
            files.update(profile_files(home).items())
            stamps: dict[str | None, object] = {key: file_stamp(path) for key, path in files.items()}
            if stamps != self._stamps:
                self._stamps, self._settings_problem = stamps, ""
                try:
                    self.home_service.refresh()
                except SetupError as error:
                    self._settings_problem = str(error)
                with suppress(LedgerError):  # No engine may be running to notice the edit.
                    resolve_mended(self.home_service.ledger.db, self.home_service.profiles)

    def take_snapshot(self) -> HomeSnapshot:
        self.reload()
        self._stop_if_idle()
        try:
            polls = self.engine.next_polls()
        except EngineEndedError as error:
            log.error("%s", error)
            polls, self._ended = {}, (time.time(), str(error))
        home_service, stamps = self.home_service, self._stamps or {}
        mode, profiles = self.mode(), home_service.profiles
        midnight = start_of_day(date.today())
        with home_service.read() as connection:
            change_token = trends.pulse(connection)
            counts = packet_history.totals(connection, (*UNFINISHED, State.ERROR))
            for state in State.ERROR, State.HELD:  # One failed part is one error, although its run fails too.
                for key, runs in packet_history.totals_for_parts(connection, state).items():
                    counts[key][state] -= runs[state]
            for key, today in packet_history.finished_since(connection, midnight).items():
                counts[key][State.DONE] = today[State.DONE]
            outages, unread = notifications.current_outages(connection), notifications.unread(connection)
            latest, waiting = notifications.listed(connection, 1), held_runs.waiting(connection)
            waiting_ids = {run.id for run in waiting}
            gone = [run for run in self._known_runs if run.id not in waiting_ids]
            rebuilt = [run for run in gone if held_runs.is_being_built(connection, run.id)]
        self._known_runs = [*waiting, *rebuilt]
        running = self._running(mode)
        good, broken = profiles.good, profiles.broken
        snapshots = [
            ProfileSnapshot(
                key, good.get(key), broken.get(key, ""), stamps.get(key), key in running, counts[key]
            )
            for key in (*good, *broken)
        ]
        snapshots.sort(key=lambda profile: profile.name.casefold())
        total = sum(counts.values(), Counter[str]())
        return HomeSnapshot(
            mode=mode,
            profiles={profile.key: profile for profile in snapshots},
            counts=total,
            outages=outages,
            unread=unread,
            latest=latest[0] if latest else None,
            next_poll=min(polls.values(), default=None),
            settings_problem=self._settings_problem,
            change_token=(change_token, total),
            starts_new_profiles=mode == "service" or self.engine.options == EngineOptions(),
            ended=self._ended,
            waiting_runs=waiting,
            rebuilt_runs=rebuilt,
            deleted=tuple(sorted({*counts} - {*good, *broken, *OWN_PROFILES})),
        )

    def mode(self) -> Mode:
        if options := self.engine.options:
            return "monitoring" if options.monitoring else "on_demand"
        return "service" if self.home_service.has_engine() and not self.engine.options else "stopped"

    def _running(self, mode: Mode) -> set[str]:
        if mode not in ("monitoring", "service"):
            return set()
        switches = self._switches()
        return {key for key in switches.profiles.good if switches.is_in_run(key) and switches.is_on(key)}

    def _switches(self) -> Switches:
        profiles, options = self.home_service.profiles, self.engine.options
        with self.home_service.read() as connection:
            return Switches(profiles, control.switched(connection), options.only if options else None)

    def startable(self, key: str | None) -> list[Profile]:
        """Returns the profiles that `start` would start."""
        running = self._running(self.mode())
        return [
            profile
            for profile in self.home_service.profiles.good.values()
            if profile.key not in running and (profile.key == key if key else profile.settings.enabled)
        ]

    def start(self, key: str | None = None) -> None:
        """Starts one profile, or all that are enabled."""
        with self._control_lock:
            self.reload()
            mode, options, starting = self.mode(), self.engine.options, self.startable(key)
            for profile in starting:
                self.home_service.switch(profile.key, True)
            if mode != "service":
                already = options.only if options and options.monitoring else frozenset()
                self._run_engine(EngineOptions(None if key is None or already is None else already | {key}))
            for profile in starting:
                log.info("Started.", extra={"profile": profile.key})

    def stop(self, key: str | None = None) -> None:
        """The window's own engine ends, after its deliveries in flight, if nothing is left to monitor."""
        with self._control_lock:
            mode = self.mode()
            running = self._running(mode)
            stopping = running & {key} if key else running
            if mode == "service" or running - stopping:
                for stopped_key in stopping:
                    switch(self.home_service, stopped_key, False)
            else:
                self.stop_engine()
            for stopped_key in sorted(stopping):
                log.info("Stopped.", extra={"profile": stopped_key})

    def stop_engine(self) -> None:
        with self._control_lock:
            self.engine.stop()
            self._requested_at.clear()

    def _run_engine(self, options: EngineOptions) -> None:
        if not self._closed:
            self.engine.run_with(options)

    def run_now(self, key: str) -> str:
        """Has the profile scan its source once, and returns a sentence about the result."""
        with self._control_lock:
            self.reload()
            profile = self.home_service.profiles.require(key)
            if self._switches().overrides.get(key) is False and self.mode() in ("stopped", "on_demand"):
                self.home_service.switch(key, profile.settings.enabled)
            self._ensure_engine([key])
            request = self.home_service.request_run(key)
            self._awaited.append(request)
        try:
            answer = self._await(request)
        finally:
            self._awaited.remove(request)
            self.home_service.withdraw([request])
        if answer is None:
            return f"{profile.name} was stopped before it had checked for files."
        if answer.idle:
            raise DispatcherError(f"{profile.name} is stopped. Start it first.")
        if answer.error:
            raise DispatcherError(answer.error)
        took = f"took {answer.accepted:,}" if answer.accepted else "found nothing new"
        return f"{profile.name} {took}" + (f", and left {answer.left[0]}" if answer.left else ".")

    def _await(self, request: int) -> control.Answer | None:
        while not self._closed and self.mode() != "stopped":
            if answers := self.home_service.answers([request]):
                return answers[request]
            time.sleep(0.1)
        return None

    def _request_runs(self, keys: Collection[str]) -> list[str]:
        """Has these profiles' queued packets sent. Returns the keys of the profiles that are stopped."""
        with self._control_lock:
            self._ensure_engine(keys)
            for key in keys:
                self._unawaited.append(self.home_service.request_run(key, poll=False))
            return self._stopped(keys)

    def _stopped(self, keys: Collection[str]) -> list[str]:
        switches = self._switches()
        return [key for key in keys if not switches.is_on(key)]

    def _ensure_engine(self, keys: Collection[str]) -> None:
        if self.mode() in ("stopped", "on_demand"):
            self._requested_at |= dict.fromkeys(keys, time.time())
            self._run_engine(EngineOptions(frozenset(self._requested_at), monitoring=False))

    def _stop_if_idle(self) -> None:
        """Stops an on-demand engine that has nothing left to do, since a service may be waiting for the home."""
        if not self._control_lock.acquire(blocking=False):
            return
        try:
            if self._unawaited and (answered := self.home_service.answers(self._unawaited)):
                self.home_service.withdraw([*answered])
                self._unawaited = [id for id in self._unawaited if id not in answered]
            if not self._requested_at or self.mode() != "on_demand" or self._awaited or self._unawaited:
                return
            last_request = max(self._requested_at.values())
            if self._has_pending_work(last_request):
                return
            if self._notices_sent_for < last_request:  # Notices of any failures go out before it stops.
                self._notices_sent_for = last_request
                self._unawaited.append(self.home_service.request_run(NOTICES, poll=False))
            else:
                stop = partial(self._stop_unless_requested_since, last_request)
                threading.Thread(target=stop, daemon=True).start()
        finally:
            self._control_lock.release()

    def _has_pending_work(self, since: float) -> bool:
        with self.home_service.read() as connection:
            keys = {*self._requested_at, NOTICES, *control.profiles_with_sub_jobs(connection)}
            keys -= {*self._stopped(keys), *self.home_service.profiles.broken}
            return pending_work.will_move(connection, [*keys], None, time.time() + SOON_SECONDS, since)

    def _stop_unless_requested_since(self, last_request: float) -> None:
        with self._control_lock:
            if self.mode() == "on_demand" and max(self._requested_at.values(), default=0) == last_request:
                self.stop_engine()

    def resubmit(
        self, ids: Sequence[int], decision: Decision | None = None, only: Sequence[int] | None = None
    ) -> str:
        queued = self.home_service.resubmit(ids, decision=decision, only=only)
        return self.dispatch(self._profiles_of(queued), f"Resubmitted {counted(len(queued), 'packet')}.")

    def approve(self, id: int, shown: str, without: Sequence[int] = (), discards: bool = False) -> str:
        count = self.home_service.approve([id], shown, without, discards)
        with self.home_service.read() as connection:
            ids = held_runs.with_descendants(connection, [id])
        return self.dispatch(self._profiles_of(ids), f"Approved {counted(count, 'delivery', 'deliveries')}.")

    def discard(self, ids: Sequence[int]) -> str:
        discarded = self.home_service.discard(ids)
        if self.mode() != "stopped":  # No engine is started for this. The next one tells their sources.
            self._request_runs(self._profiles_of(discarded))
        return f"Discarded {counted(len(discarded), 'packet')}."

    def _profiles_of(self, ids: Sequence[int]) -> set[str]:
        filters = (PacketFilter(ids=chunk) for chunk in chunks(ids))
        return {packet.profile for wanted in filters for packet in self.home_service.packets(wanted)}

    def dispatch(self, keys: Collection[str], message: str) -> str:
        """Has these profiles' packets sent. Returns `message`, with a hint if some profiles are stopped."""
        stopped = (
            [self.home_service.profiles.name_of(key) for key in self._request_runs(keys)] if keys else []
        )
        return f"{message} Start {', '.join(stopped)} to send what is waiting." if stopped else message
