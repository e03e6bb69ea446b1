"""Installs, removes and checks the service. These calls take time, so keep them off the GUI thread."""

import getpass
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from typing import Any, Protocol

from dispatcher_gui.app.os_service.definitions import (
    ServiceDefinition,
    System,
    launchd_list,
    systemd_unit,
    windows_summary,
)
from dispatcher_gui.app.os_service.unix import Launchd, Systemd
from dispatcher_gui.app.os_service.windows import WindowsServices
from dispatcher_gui.engine.profiles import profile_files
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home

_SYSTEMS: dict[str, System] = {"win32": "windows", "darwin": "launchd"}
SYSTEM = _SYSTEMS.get(sys.platform, "systemd")


class _ServiceBackend(Protocol):
    """The operations on one service that systemd, launchd and Windows each provide."""

    place: str

    def is_installed(self) -> bool: ...

    def is_running(self) -> bool: ...

    def install(self, password: str) -> list[str]: ...

    def uninstall(self) -> None: ...

    def remove_definition(self) -> None:
        """Removes what a failed installation left."""


@dataclass(frozen=True)
class ServiceStatus:
    """Whether a home's service is installed and running."""

    name: str
    installed: bool
    running: bool
    place: str
    """The service's definition file, or where Windows lists it."""

    @property
    def sentence(self) -> str:
        if not self.installed:
            return "No service is installed for this home."
        return f"The service {self.name} is installed {'and' if self.running else 'but not'} running."


def service_for(
    home: Home, account: str = "", personal: bool | None = None, system: System = SYSTEM
) -> ServiceDefinition:
    """By default, an administrator gets a system service that runs as the home's owner.

    Anyone else gets a personal one.
    """
    if not str(home.root).isprintable():
        raise SetupError(f"A service can't be given the home {str(home.root)!r}. Rename that folder.")
    if account and not re.fullmatch(r"[\w.@$ \\-]*[\w$]", account):
        raise SetupError(f'"{account}" is not the name of an account.')
    if system == "windows" or sys.platform == "win32":
        domain = os.environ.get("USERDOMAIN", ".")
        return ServiceDefinition(home, system, account or f"{domain}\\{getpass.getuser()}", personal=False)
    current_user = _account_name(os.geteuid())
    if personal is None:
        personal = os.geteuid() != 0 and account in ("", current_user)
    if personal and account not in ("", current_user):
        raise SetupError(f"A personal service runs as you. Leave out --personal to run it as {account}.")
    owner = (
        _account_name(home.root.stat().st_uid) if os.path.exists(home.root) and not personal else current_user
    )
    return ServiceDefinition(home, system, account or owner, personal)


def definition(service: ServiceDefinition) -> str:
    writers = {"systemd": systemd_unit, "launchd": launchd_list, "windows": windows_summary}
    return writers[service.system](service)


def status(service: ServiceDefinition) -> ServiceStatus:
    """Finds the home's service, whether it is personal or not."""
    if backend := _installed_backend(service):
        return ServiceStatus(service.name, installed=True, running=backend.is_running(), place=backend.place)
    return ServiceStatus(service.name, installed=False, running=False, place="")


def obstacles(service: ServiceDefinition) -> list[str]:
    """Returns what the service couldn't read or write, by running a check under its account."""
    try:
        done = subprocess.run(
            service.command("service", "probe", *(["--other-account"] if _is_someone_elses(service) else [])),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=120,
            **_process_options(service),
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return [f"{service.account} can't run Dispatcher: {explain(error)}."]
    if done.returncode:
        return [f"{service.account} can't run Dispatcher: {done.stderr.strip()[-300:]}"]
    return list(json.loads(done.stdout))


def install(service: ServiceDefinition, password: str = "", force: bool = False) -> list[str]:
    """Installs or updates the service, and starts it.

    Returns notes for the user. Windows needs `password`.
    """
    backend, earlier = _backend(service), _installed_backend(service)
    if earlier and earlier.place != backend.place:
        raise SetupError(f"This home already has a service, in {earlier.place}. Uninstall that first.")
    problems = obstacles(service)
    if problems and not force:
        listed = "".join(f"\n- {obstacle}" for obstacle in problems)
        raise SetupError(
            "Nothing was installed, because the service would have these problems when it runs as "
            f"{service.account}:{listed}"
        )
    if not profile_files(service.home):  # as when sudo has led to the administrator's own home
        problems.append(f"{service.home.root} has no profiles yet. If you meant another home, give --home.")
    try:
        return [*problems, *backend.install(password)]
    except SetupError:
        if not earlier and backend.is_installed():
            backend.remove_definition()
        raise


def uninstall(service: ServiceDefinition) -> bool:
    """Stops and removes the service, and leaves the home as it is. Returns False if there was none."""
    if backend := _installed_backend(service):
        backend.uninstall()
    return bool(backend)


def _backend(service: ServiceDefinition) -> _ServiceBackend:
    if service.system == "windows":
        return WindowsServices(service)
    return Systemd(service) if service.system == "systemd" else Launchd(service)


def _installed_backend(service: ServiceDefinition) -> _ServiceBackend | None:
    variants = service, replace(service, personal=not service.personal)
    return next((backend for backend in map(_backend, variants) if backend.is_installed()), None)


def _is_someone_elses(service: ServiceDefinition) -> bool:
    """Only on Windows, where the check can't be run under the service's account."""
    user = service.account.rpartition("\\")[2].partition("@")[0]
    return sys.platform == "win32" and user.casefold() != getpass.getuser().casefold()


def _account_name(user: int) -> str:
    import pwd

    try:
        return pwd.getpwuid(user).pw_name
    except KeyError:
        return str(user)


def _process_options(service: ServiceDefinition) -> dict[str, Any]:
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    import pwd

    try:
        user = (
            pwd.getpwuid(int(service.account)) if service.account.isdigit() else pwd.getpwnam(service.account)
        )
    except KeyError:
        raise SetupError(f'There is no account "{service.account}" on this computer.') from None
    # The environment has no session bus, as at boot, so a desktop's keyring is out of reach.
    bare = {"cwd": "/", "env": {"HOME": user.pw_dir, "USER": user.pw_name, "PATH": os.defpath}}
    if user.pw_uid == os.geteuid():
        return bare
    if os.geteuid():
        raise SetupError(f"Only an administrator can set up a service for {service.account}. Use sudo.")
    groups = os.getgrouplist(user.pw_name, user.pw_gid)
    return bare | {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": groups}
