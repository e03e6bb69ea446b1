"""The real `dispatcher` command, killed just before a chosen step, and with the power cut if wanted. Linux only.

machine = Machine(home.root, scratch)
machine.run("run", "--once", crash=Crash(12))
machine.cut_power(LOSSES["everything"], random.Random(1))
machine.run("run", "--once")
"""

import atexit
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from pathlib import Path

import psutil

from tests.support.crashing.disks import Disks, entries
from tests.support.homes import environment, wait_for

_PATIENCE = 120


class Victim(IntEnum):
    EVERYONE = 0
    ENGINE = 1
    HELPER = 2
    """The process that was about to take the step."""


@dataclass(frozen=True)
class Crash:
    step: int
    victim: Victim = Victim.EVERYONE
    helpers_only: bool = False
    """Counts only the steps of processes that the engine started."""


NO_CRASH = Crash(0)


@dataclass(frozen=True)
class Run:
    status: int
    output: str
    steps: list
    """In words. If it was killed, the last was not taken."""

    @property
    def killed(self):
        return self.status == -signal.SIGKILL


@cache
def _forker():
    folder = tempfile.mkdtemp(prefix="steps-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    source, library = Path(__file__).with_name("steps.c"), f"{folder}/steps.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-o", library, source], check=True)
    process = subprocess.Popen(
        [sys.executable, "-c", "from tests.support.crashing.forking import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        cwd=Path(__file__).parents[3],
        env=environment(LD_PRELOAD=library),
    )
    atexit.register(process.communicate)
    return process


def _await_end(request):
    forker = _forker()
    forker.stdin.write(json.dumps(request).encode() + b"\n")
    engine, ended = int(forker.stdout.readline()), False
    try:
        ended = select.select([forker.stdout], [], [], _PATIENCE)[0]
    finally:
        if not ended:
            os.killpg(engine, signal.SIGKILL)
        status = int(forker.stdout.readline())
    assert ended, f"it never ended: {Path(request['scratch'], 'output').read_text()}"
    wait_for(lambda: not _is_anyone_in(engine), what="the engine's processes to follow it")
    return status


def _is_anyone_in(session):
    for id in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getsid(id) == session and psutil.Process(id).status() != psutil.STATUS_ZOMBIE:
                return True
    return False


class Machine:
    """Watches the home, and one more folder if given. `scratch` is outside both."""

    def __init__(self, home, scratch, other=None):
        self._home, self._scratch = home, scratch
        self._roots = [home, other] if other else [home]
        self._disks = None

    def sync(self):
        """Makes everything safe. A test calls it when it has changed the folders itself."""
        self._disks = Disks(self._roots)
        (self._scratch / "records").unlink(missing_ok=True)

    def run(self, *arguments, crash=NO_CRASH):
        scratch = self._scratch
        if not self._disks:
            self.sync()
        for name in "shared", "record":
            (scratch / name).unlink(missing_ok=True)
        (scratch / "record").touch()
        run = {
            "arguments": ["--home", *map(str, (self._home, *arguments))],
            "roots": [*map(str, self._roots)],
        }
        run |= {"fatal": crash.step, "victim": crash.victim, "helpers_only": crash.helpers_only}
        status = _await_end({"scratch": str(scratch), "run": run})
        with open(scratch / "records", "ab") as records:
            records.write((scratch / "record").read_bytes())
        output = (scratch / "output").read_text(errors="replace")
        assert "Traceback" not in output and "a fault of its own" not in output, output
        assert status >= 0 or (crash.step and status == -signal.SIGKILL), f"signal {-status}\n{output}"
        return Run(
            status, output, [fields[1] for fields, _ in entries(scratch / "record") if fields[0] == "step"]
        )

    def cut_power(self, loss, chance):
        """Loses some of what the runs since the last `sync` or cut had not synced."""
        self._disks.follow(self._scratch / "records")
        self._disks.cut_power(loss, chance)
        self.sync()
