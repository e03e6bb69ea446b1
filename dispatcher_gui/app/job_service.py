"""Keeps the job service running as the settings ask, for as long as an engine monitors."""

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from dispatcher_gui.engine.profiles import Profiles, load_profiles, load_settings, profile_files
from dispatcher_gui.ledger import control, instances, memos
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.errors import DispatcherError, SetupError, explain
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import NOTICES
from dispatcher_gui.model.plugins import missing_extra
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.system import secrets
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.file_stamps import file_stamp

if TYPE_CHECKING:
    from dispatcher_gui.api.middleware import ServiceAccess

log = logging.getLogger(__name__)
_CHECK_SECONDS = 0.5
_MEMO_SCOPE = "job service"
"""The scope of the memos that say which instance last listened at each address of each machine."""
_REGISTER_SECONDS = 5


@contextmanager
def job_service(home: Home, settings: Settings) -> Iterator[None]:
    """`settings` are those that the engine started with. A service that can't start is only an outage."""
    runner, stopping = _ServiceRunner(home, settings), threading.Event()

    def keep_updated() -> None:
        while not stopping.wait(_CHECK_SECONDS):
            runner.update()

    thread = threading.Thread(target=keep_updated, name="job service runner", daemon=True)
    try:
        if settings.api.listen:
            runner.update()
        thread.start()
        yield
    finally:
        stopping.set()
        if thread.ident:
            thread.join()
        runner.close()


class _ServiceRunner:
    """The owner of the job service's web server, which it starts, restarts and stops to fit the settings."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self._home, self._initial_settings, self._settings = home, settings, settings
        self._profiles = Profiles({}, {})
        self._ledger: Ledger | None = None
        self._access: ServiceAccess
        self._token = ""
        self._server = ExitStack()
        self._seen: dict[str, object] = {}
        self._last_error: str | None = ""
        """Why the service is down, or None. It is blank until an earlier run's outage has been looked for."""
        self._is_shared = bool(settings.ledger)
        self._place = f"the job service on {socket.gethostname()}" if self._is_shared else "the job service"
        self._is_registered = False
        self._port_owner_seen_at = time.monotonic()

    def update(self) -> None:
        try:
            if self._has_changed("settings", _stamps(self._home.settings)):
                # The engine reports bad settings, and also keeps the last good ones.
                with suppress(SetupError):
                    self._settings = load_settings(self._home)
            if not self._settings.api.listen:
                self._stop()
            elif not self._serve():
                return
        except Exception as error:
            self._stop()
            self._report_outage(error)
        else:
            if self._last_error is not None:
                self._end_outage()

    def _end_outage(self) -> None:
        with suppress(DispatcherError), closing(Ledger.open(self._home, self._initial_settings)) as ledger:
            with ledger.db.read() as connection:
                is_down = self._place in notifications.current_outages(connection)
            if is_down:
                ledger.db.write(lambda connection: notifications.end_outage(connection, self._place))
            self._last_error = None

    def _has_changed(self, subject: str, state: object) -> bool:
        before, self._seen[subject] = self._seen.get(subject), state
        return state != before

    def _serve(self) -> bool:
        """Starts or updates the server. Returns False while another instance has the port."""
        home, api = self._home, self._settings.api
        ledger = self._ledger = self._ledger or Ledger.open(home, self._initial_settings)
        try:
            from dispatcher_gui.api.middleware import ServiceAccess
            from dispatcher_gui.api.server import PortInUseError, serving
        except ImportError:
            raise missing_extra("server", "it") from None
        from dispatcher_gui.engine.jobs import JobOperations

        if self._has_changed("profiles", (self._settings, _stamps(*profile_files(home).values()))):
            loaded = load_profiles(Context(home, self._settings, Spool(str(ledger.spool.path))))
            last_good = {key: profile for key, profile in self._profiles.good.items() if key in loaded.broken}
            self._profiles = Profiles(last_good | loaded.good, loaded.broken, loaded.kept_by_broken)
        self._access = ServiceAccess(
            JobOperations(ledger, self._settings, self._profiles), self._read_token(api.token)
        )
        files = [home.path(name) for name in (api.cert_file, api.key_file) if name]
        if self._has_changed("server", (api.listen, files, _stamps(*files))):
            self._server.close()
            try:
                self._server.enter_context(serving(home, api, lambda: self._access))
            except PortInUseError:
                self._stop()
                if self._is_shared and self._may_stand_by(ledger):
                    return False
                raise
            self._is_registered = False
            log.info("The job service is at %s.", api.public_url)
        if self._is_shared and not self._is_registered:
            with suppress(LedgerError):  # The next update tries again.
                memo = {self._address(): instances.own_name()}
                ledger.db.write(lambda connection: memos.remember(connection, _MEMO_SCOPE, memo))
                self._is_registered = True
        return True

    def _address(self) -> str:
        return f"{socket.gethostname()} {self._settings.api.listen}"

    def _may_stand_by(self, ledger: Ledger) -> bool:
        """Whether the port belongs to another instance on this machine, or may yet be registered by one."""
        try:
            with ledger.db.read() as connection:
                server = memos.recall(connection, _MEMO_SCOPE).get(self._address())
                alive, _ = instances.survey(connection)
        except LedgerError:  # The engine reports the outage, after which every instance registers again.
            self._port_owner_seen_at = time.monotonic()
            return True
        if server != instances.own_name() and any(instance.name == server for instance in alive):
            self._port_owner_seen_at = time.monotonic()
            if self._last_error:
                self._end_outage()
            if self._has_changed("standing by", server):
                log.info(
                    "Another Dispatcher (%s) runs the job service. This one takes over if it stops.", server
                )
        return time.monotonic() - self._port_owner_seen_at < _REGISTER_SECONDS

    def _read_token(self, reference: str) -> str:
        """Asks a keyring only every ten seconds, because that is slow."""
        period = time.monotonic() // (10 if reference.startswith("keyring:") else _CHECK_SECONDS)
        if self._has_changed("token", (reference, period)) or "server" not in self._seen:
            self._token = secrets.resolve(reference, self._home).strip()
        if not self._token:
            raise SetupError(f'its token, "{reference}", is blank.')
        return self._token

    def _stop(self) -> None:
        self._seen.pop("server", None)
        self._server.close()

    def _report_outage(self, error: Exception) -> None:
        message = secrets.redact(f"T{self._place[1:]} is not running: {explain(error)}")

        def report(connection: Connection) -> None:
            notifications.report_outage(connection, self._place, None, message, time.time())
            control.ask(connection, NOTICES, False, None, time.time())

        if message != self._last_error:
            self._last_error = message
            log.error("%s", message, exc_info=not isinstance(error, DispatcherError | OSError))
            with suppress(DispatcherError):
                if self._ledger:
                    self._ledger.db.write(report)

    def close(self) -> None:
        self._stop()
        if self._ledger:
            self._ledger.close()


def _stamps(*paths: Path) -> list[object]:
    return [(path, file_stamp(path)) for path in paths]
