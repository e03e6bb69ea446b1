"""Three instances on one PostgreSQL ledger, with a fault before a chosen step of whichever takes it. Linux only.

It stands in for a `Machine`. The profile "p" is stopped except during `run`, which always goes to the end:
the other instances must take over from the one that is killed or paused.
"""

import ctypes
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from dispatcher_gui.app import runs
from dispatcher_gui.ledger.errors import LedgerError
from tests.support.crashes.disks import entries
from tests.support.crashes.runs import NEVER, Run, Victim, start_in_background, steps_library
from tests.support.homes import is_alive, wait_for
from tests.support.postgres import postgres_server

INSTANCES = 3
LEASE = "3s"
FAULTS = Victim.INSTANCE, Victim.PAUSE, Victim.DATABASE


class Site:
    """`settings` must be among the home's. `scratch` is outside the home and `other`, which are both watched."""

    def __init__(self, home, scratch, other):
        self._home, self._scratch = home, scratch
        self.settings = {"ledger": postgres_server().new_database(), "lease": LEASE}
        self.history, self._instances, self._outputs, self._kills = [], [], [], 0
        self._library = ctypes.CDLL(steps_library())
        paths = map(os.fsencode, (scratch / "shared", scratch / "record", home.root, other, "*"))
        self._library.arm(*paths, 0, Victim.INSTANCE, False)

    def close(self):
        for instance in self._instances:
            with suppress(ProcessLookupError):
                os.killpg(instance.pid, signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, self._instances)))
        postgres_server().execute(f"DROP DATABASE {self._database} WITH (FORCE)")

    def sync(self):
        """No power is cut."""

    @property
    def interruptions(self):
        """How often an instance has been killed or evicted, each of which may repeat a message."""
        return self._kills + self.output.count("lost its connection to the shared database")

    @property
    def output(self):
        return "".join(path.read_text(errors="replace") for path in self._outputs)

    def run(self, *_, stop=NEVER):
        """As `run --once`."""
        self._switch(running=False)
        self._start_instances()
        (self._scratch / "record").write_bytes(b"")
        self._library.aim(os.fsencode(stop.counted), stop.step, stop.victim or Victim.INSTANCE)
        is_over = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            fault = pool.submit(self._act_on_pause, stop.victim, is_over)
            try:
                result = self._run_to_the_end()
            finally:
                self._library.aim(b"*", 0, Victim.INSTANCE)
                is_over.set()
            fault.result()
        steps = [fields[1] for fields, _ in entries(self._scratch / "record") if fields[0] == "step"]
        self.history += [f"by {stop.victim.name} before {step}" for step in steps[stop.step - 1 : stop.step]]
        self._kills += sum(not is_alive(instance) for instance in self._instances)
        self._instances = [*filter(is_alive, self._instances)]
        self._wait_for_members()
        result = self._run_to_the_end() if stop.step else result  # the fault may have come at the very end
        self._switch(running=False)
        assert "Traceback" not in self.output and "a fault of its own" not in self.output, self.output
        return Run(int(bool(result.failed or result.problems)), self.output, steps)

    def _switch(self, running):
        with self._home.home_service() as home_service:
            runs.switch(home_service, "p", running)

    def _run_to_the_end(self):
        deadline = time.monotonic() + 120

        def check_time(*_):
            assert time.monotonic() < deadline, f"it never ended\n{self.output}"

        while True:
            with suppress(LedgerError), self._home.home_service() as home_service:
                home_service.switch("p", True)
                return runs.run_once(home_service, ["p"], progress=check_time)
            check_time(time.sleep(0.2))

    def _start_instances(self):
        while len(self._instances) < INSTANCES:
            self._outputs.append(self._scratch / f"output{len(self._outputs)}")
            self._outputs[-1].touch()
            self._instances.append(start_in_background(self._home.root, self._scratch, self._outputs[-1]))
        wait_for(lambda: self.output.count("Monitoring") == len(self._outputs), what="the instances to start")

    @property
    def _database(self):
        return self.settings["ledger"].rpartition("/")[2]

    def _members(self):
        """Those that have told the others what they work on."""
        sql = "SELECT name FROM instances WHERE profiles LIKE '%\"p\":%'"
        return sorted(int(name.split()[-1]) for (name,) in postgres_server().execute(sql, self._database))

    def _wait_for_members(self):
        expected = sorted(instance.pid for instance in self._instances)
        wait_for(
            lambda: self._members() == expected, what="the living instances, and no others, to be members"
        )

    def _act_on_pause(self, victim, is_over):
        """An instance that stops itself at the step is woken once it is evicted, or the database has crashed."""
        while True:
            is_last_look = is_over.wait(0.05)
            for instance in self._instances:
                if is_alive(instance) and instance.status() == psutil.STATUS_STOPPED:
                    if victim is Victim.DATABASE:
                        postgres_server().stop("immediate")
                        postgres_server().start()
                    else:
                        wait_for(lambda: instance.pid not in self._members(), what="an eviction")  # noqa: B023
                        time.sleep(0.3)  # the others are then in the middle of its work
                    os.killpg(instance.pid, signal.SIGCONT)
            if is_last_look:
                return
