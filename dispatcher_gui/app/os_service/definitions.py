"""What the operating system is told about the service."""

import plistlib
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dispatcher_gui.model.bundled import own_command
from dispatcher_gui.model.home import Home

System = Literal["systemd", "launchd", "windows"]
STOP_SECONDS, RESTART_SECONDS = 120, 10


@dataclass(frozen=True)
class ServiceDefinition:
    """The description of a home's service, from which each system's definition is written."""

    home: Home
    system: System
    account: str
    personal: bool
    """Whether it belongs to the account, and so needs no administrator."""
    root: Path = Path("/")
    """The folder that holds /etc or /Library. Tests give another."""

    @property
    def name(self) -> str:
        return self.home.service_name

    @property
    def description(self) -> str:
        return f"Dispatcher for {self.home.root}"

    def command(self, *arguments: str) -> list[str]:
        return own_command("--home", str(self.home.root), *arguments)


def systemd_unit(service: ServiceDefinition) -> str:
    program, *arguments = service.command("run")
    line = " ".join([_quoted(program), *(_quoted(word).replace("$", "$$") for word in arguments)])
    network = "Wants=network-online.target", "After=network-online.target remote-fs.target"
    lines = [
        "[Unit]",
        f"Description={service.description.replace('%', '%%').replace(chr(92), '/')}",
        *([] if service.personal else [*network, f"RequiresMountsFor={_quoted(str(service.home.root))}"]),
        "StartLimitIntervalSec=0",
        "",
        "[Service]",
        f"ExecStart={line}",
        *([] if service.personal else [f"User={service.account}"]),
        "# It keeps trying while a window holds the home, and takes over when that lets go.",
        "Restart=always",
        f"RestartSec={RESTART_SECONDS}",
        "# Only the engine is asked to stop, so that conversions and commands in flight can finish.",
        "KillMode=mixed",
        f"TimeoutStopSec={STOP_SECONDS}",
        "# A conversion that runs out of memory fails alone.",
        "OOMPolicy=continue",
        "",
        "[Install]",
        f"WantedBy={'default' if service.personal else 'multi-user'}.target",
    ]
    return "\n".join(lines) + "\n"


def _quoted(word: str) -> str:
    if re.fullmatch(r"[\w/.-]+", word):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def launchd_list(service: ServiceDefinition) -> str:
    keys = {
        "Label": service.name,
        "ProgramArguments": service.command("run"),
        "RunAtLoad": True,
        "KeepAlive": True,
        "ThrottleInterval": RESTART_SECONDS,
        "ExitTimeOut": STOP_SECONDS,
    }
    return plistlib.dumps(keys if service.personal else keys | {"UserName": service.account}).decode()


def windows_command(service: ServiceDefinition) -> str:
    return subprocess.list2cmdline(service.command("service", "host", service.name))


def windows_summary(service: ServiceDefinition) -> str:
    return (
        f"Name: {service.name}\nDisplay name: {service.description}\nCommand: {windows_command(service)}\n"
        f"Account: {service.account}\nStart: automatic, and {RESTART_SECONDS} s after a failure\n"
    )
