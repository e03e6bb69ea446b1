"""The real `dispatcher` command, killed just before a chosen step, and with the power cut if wanted. Linux only.

machine = Machine(home.root, scratch)
machine.run("run", "--once", stop=Stop(12, "everything"))
machine.run("run", "--once")
"""

import atexit
import json
import os
import random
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

from tests.support.crashes.disks import LOSSES, Disks, entries
from tests.support.homes import environment, wait_for
from tests.support.windows import needs_unix

_PATIENCE = 120


class Victim(IntEnum):
    EVERYONE = 0
    ENGINE = 1
    HELPER = 2
    """The process that was about to take the step."""
    INSTANCE = 3
    """On a `Site`: the instance that was about to take the step is killed."""
    PAUSE = 4
    """It is paused until the others have given it up."""
    DATABASE = 5
    """It is paused while the ledger's server crashes and starts again."""


@dataclass(frozen=True)
class Stop:
    """The victim is killed before this step. With a loss, the power goes too, even if the run has ended by then."""

    step: int
    loss: str = ""
    """One of `LOSSES`."""
    counted: str = "*"
    """Only steps that match this count, such as "sync *-wal"."""
    helpers_only: bool = False
    """Only the steps of processes that the engine started count."""
    victim: Victim = Victim.EVERYONE

    def __repr__(self):
        more = f", {self.helpers_only}, Victim.{self.victim.name}" if self.victim or self.helpers_only else ""
        return f"Stop({self.step}, {self.loss!r}, {self.counted!r}{more})"


NEVER = Stop(0)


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
def steps_library():
    folder = tempfile.mkdtemp(prefix="steps-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    source, library = Path(__file__).with_name("steps.c"), f"{folder}/steps.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-o", library, source], check=True)
    return library


@cache
def _forker():
    process = subprocess.Popen(
        [sys.executable, "-c", "from tests.support.crashes.fork_server import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        cwd=Path(__file__).parents[3],
        env=environment(LD_PRELOAD=steps_library()),
    )
    atexit.register(process.communicate)
    return process


def start_in_background(home, scratch, output):
    """`dispatcher run`, as one of a site's instances."""
    forker, arguments = _forker(), ["--home", str(home), "run"]
    request = {"scratch": str(scratch), "instance": {"arguments": arguments, "output": str(output)}}
    forker.stdin.write(json.dumps(request).encode() + b"\n")
    return psutil.Process(int(forker.stdout.readline()))


def _await_end(request, until):
    forker = _forker()
    forker.stdin.write(json.dumps(request).encode() + b"\n")
    engine = int(forker.stdout.readline())

    def has_ended(patience=0):
        return select.select([forker.stdout], [], [], patience)[0]

    try:
        if until:
            wait_for(lambda: has_ended() or until(), _PATIENCE)
            with suppress(ProcessLookupError):
                os.kill(engine, signal.SIGTERM)
        assert has_ended(_PATIENCE), f"it never ended: {Path(request['scratch'], 'output').read_text()}"
    finally:
        if not has_ended():
            with suppress(ProcessLookupError):
                os.killpg(engine, signal.SIGKILL)
        status = int(forker.stdout.readline())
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

    settings, interruptions = {}, 0

    def __init__(self, home, scratch, other=None, seed=0):
        needs_unix("a kill at a chosen system call needs fork and LD_PRELOAD, which Windows lacks")
        self._home, self._scratch, self._chance = home, scratch, random.Random(seed)
        self._roots = [home, other] if other else [home]
        self._disks, self.history = None, []

    def sync(self):
        """Makes everything safe. A test calls it when it has changed the folders itself."""
        self._disks = Disks(self._roots)
        (self._scratch / "records").unlink(missing_ok=True)

    def run(self, *arguments, stop=NEVER, until=None):
        """Once `until` is true of its output, it is asked to end."""
        scratch = self._scratch
        if not self._disks:
            self.sync()
        for name in "shared", "record", "output":
            (scratch / name).unlink(missing_ok=True)
            (scratch / name).touch()
        run = {
            "arguments": ["--home", *map(str, (self._home, *arguments))],
            "roots": [*map(str, self._roots)],
        }
        run |= {
            "counted": stop.counted,
            "fatal": stop.step,
            "victim": stop.victim,
            "helpers_only": stop.helpers_only,
        }
        status = _await_end({"scratch": str(scratch), "run": run}, until and (lambda: until(self._output)))
        with open(scratch / "records", "ab") as records:
            records.write((scratch / "record").read_bytes())
        output = self._output
        assert "Traceback" not in output and "a fault of its own" not in output, output
        assert status >= 0 or (stop.step and status == -signal.SIGKILL), f"signal {-status}\n{output}"
        if stop.loss:
            self._cut_power(LOSSES[stop.loss])
        steps = [fields[1] for fields, _ in entries(scratch / "record") if fields[0] == "step"]
        self.history += [f"before {steps[-1]}" if status < 0 else "after its end"] if stop.step else []
        return Run(status, output, steps)

    @property
    def _output(self):
        return (self._scratch / "output").read_text(errors="replace")

    def _cut_power(self, loss):
        """Loses some of what the runs since the last `sync` or cut had not synced."""
        self._disks.follow(self._scratch / "records")
        self._disks.cut_power(loss, self._chance)
        self.sync()
