"""The service under systemd and under launchd."""

import os
import subprocess
from pathlib import Path

from dispatcher_gui.app.os_service.definitions import (
    STOP_SECONDS,
    ServiceDefinition,
    launchd_list,
    systemd_unit,
)
from dispatcher_gui.model.errors import SetupError, explain


class Systemd:
    """A service's unit under systemd."""

    def __init__(self, service: ServiceDefinition) -> None:
        self._service, self._unit = service, f"{service.name}.service"
        self._systemctl = ["systemctl", "--user"] if service.personal else ["systemctl"]
        personal_folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user")
        self._file = (
            personal_folder if service.personal else service.root / "etc/systemd/system"
        ) / self._unit
        self.place = str(self._file)

    def is_installed(self) -> bool:
        return self._file.exists()

    def is_running(self) -> bool:
        return _run(*self._systemctl, "is-active", "--quiet", self._unit).returncode == 0

    def install(self, password: str) -> list[str]:
        _write(self._file, systemd_unit(self._service))
        for arguments in ["daemon-reload"], ["enable", self._unit], ["restart", self._unit]:
            _run_checked(*self._systemctl, *arguments)
        linger_command = "loginctl", "enable-linger", self._service.account
        if self._service.personal and _run(*linger_command).returncode:
            return [f"It stops when you log out, until an administrator runs: {' '.join(linger_command)}"]
        return []

    def uninstall(self) -> None:
        _run_checked(*self._systemctl, "disable", "--now", self._unit)
        self.remove_definition()
        _run_checked(*self._systemctl, "daemon-reload")

    def remove_definition(self) -> None:
        self._file.unlink(missing_ok=True)


class Launchd:
    """A service's job under launchd."""

    def __init__(self, service: ServiceDefinition) -> None:
        self._service = service
        self._domain = f"gui/{os.getuid()}" if service.personal else "system"
        self._job = f"{self._domain}/{service.name}"
        personal_folder, system_folder = (
            Path.home() / "Library/LaunchAgents",
            service.root / "Library/LaunchDaemons",
        )
        self._file = (personal_folder if service.personal else system_folder) / f"{service.name}.plist"
        self.place = str(self._file)

    def is_installed(self) -> bool:
        return self._file.exists()

    def is_running(self) -> bool:
        return "state = running" in _run("launchctl", "print", self._job).stdout

    def install(self, password: str) -> list[str]:
        _write(self._file, launchd_list(self._service))
        self._unload()
        _run_checked("launchctl", "bootstrap", self._domain, self.place)
        if self._service.personal:
            return ["It runs while you are logged in. Install it with sudo to have it run all the time."]
        return []

    def uninstall(self) -> None:
        self._unload()
        self.remove_definition()

    def remove_definition(self) -> None:
        self._file.unlink(missing_ok=True)

    def _unload(self) -> None:
        if _run("launchctl", "print", self._job).returncode == 0:
            _run_checked("launchctl", "bootout", self._job)


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        path.chmod(0o644)  # launchd ignores a file that others may change
    except OSError as error:
        raise SetupError(f"{path} can't be written: {error.strerror}. Use sudo, or --personal.") from None


def _run(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=STOP_SECONDS + 30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 127, "", explain(error))


def _run_checked(*command: str) -> None:
    done = _run(*command)
    if done.returncode:
        raise SetupError(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
