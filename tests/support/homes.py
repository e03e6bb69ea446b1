"""A home in a temporary folder, and the real `dispatcher` command to run on it.

def test_something(home):  # the fixture, from conftest.py
    home.profile("inbox", targets=[{"type": "folder", "path": "out"}])
    home.drop("inbox/a.csv", "a,b\\n1,2\\n")
    home.run("run", "--once")  # asserts the exit status, which is 0 unless `status` says otherwise
    assert home.names("out") == ["a.csv"]
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import tomlkit

from dispatcher_gui.model.home import Home
from dispatcher_gui.system import portable_files
from tests.support.windows import UNDER_WINE, WINDOWS, press_ctrl_c

COMMAND = [sys.executable, "-m", "dispatcher_gui"]
_WINDOWING = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"


def wait_for(condition, timeout=60, what=None):
    """Gives what `condition` gives, once that is true."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what or condition}"
        time.sleep(0.2 if UNDER_WINE else 0.02)  # there, asking often would take the engine's processor
    return result


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def environment(**changes):
    """This process's, with no display and no home of the user's."""
    kept = {name: value for name, value in os.environ.items() if name not in (*_WINDOWING, "DISPATCHER_HOME")}
    return kept | {"PYTHONIOENCODING": "utf-8"} | changes


def dispatcher(*arguments, status=0, stdin="", env=None, cwd=None, command=COMMAND):
    """Runs to the end. A `status` of None allows any. No command may ever show a traceback."""
    done = subprocess.run(
        [*command, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        env=environment(**env or {}),
        cwd=cwd,
        timeout=120,
    )
    done.output = done.stdout + done.stderr
    assert "Traceback" not in done.output, done.output
    assert "a fault of its own" not in done.output, done.output
    assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.output}"
    return done


class Running:
    """A command in the background."""

    def __init__(self, arguments, env=None, new_session=True):
        descriptor, name = tempfile.mkstemp(".log")
        self._log = Path(name)
        self.process = subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=descriptor,
            stderr=descriptor,
            env=environment(**env or {}),
            start_new_session=new_session,
            creationflags=subprocess.CREATE_NO_WINDOW if WINDOWS else 0,  # a console of its own
        )
        os.close(descriptor)

    @property
    def output(self):
        return self._log.read_text("utf-8", "replace")

    def wait_to_say(self, words):
        wait_for(lambda: words in self.output or self.process.poll() is not None, what=repr(words))
        assert words in self.output, self.output

    def stop(self, how=signal.SIGTERM):
        """Gives the exit status. Windows has no signals, so there it presses Ctrl-C."""
        if WINDOWS:
            with suppress(subprocess.CalledProcessError):  # it may have ended by itself
                press_ctrl_c(self.process)
        else:
            self.process.send_signal(how)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        with suppress(PermissionError):  # on Windows, while its workers are still on their way out
            self._log.unlink()


class TrialHome:
    """Paths are relative to the home. `model` is the `Home` that the product's code takes."""

    def __init__(self, root):
        self.root, self.model = Path(root), Home(Path(root))
        self.model.create()
        self._running = []

    def __truediv__(self, path):
        return self.root / path

    def close(self):
        while self._running:
            self._running.pop().close()

    def write(self, path, content, age=0):
        """The file appears whole."""
        final = self.root / path
        final.parent.mkdir(parents=True, exist_ok=True)
        temporary = final.with_name(".writing.tmp")
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)
        if age:
            os.utime(temporary, (time.time() - age,) * 2)
        portable_files.replace(
            str(temporary), str(final)
        )  # on Windows, it waits for an engine that is reading
        return final

    def drop(self, path, content="some words\n"):
        """As `write`, and old enough to need no quiet time in a backlog."""
        return self.write(path, content, age=3600)

    def settings(self, **keys):
        return self.write("settings.toml", tomlkit.dumps(keys))

    def profile(self, key, source=None, targets=None, **keys):
        """By default it watches the folder `key`, and delivers to the folder `out`."""
        source = {"type": "folder", "path": key, "quiet": "50ms"} | (source or {})
        if source["type"] == "manual":
            source = {"type": "manual"}
        elif source["type"] not in ("folder", "packets"):
            source = {k: v for k, v in source.items() if (k, v) not in (("path", key), ("quiet", "50ms"))}
        if targets is None:
            targets = [] if source["type"] == "packets" else [{"type": "folder", "path": "out"}]
        tables = {"source": source} | ({"targets": targets} if targets else {})
        return self.write(f"profiles/{key}.toml", tomlkit.dumps(keys | tables))

    def names(self, folder):
        """Of the files in it, hidden ones too."""
        return sorted(path.name for path in (self.root / folder).glob("*") if path.is_file())

    def run(self, *arguments, **options):
        return dispatcher("--home", self.root, *arguments, **options)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def start(self, *arguments, **options):
        """It is killed when the test ends, if it is still there."""
        self._running.append(Running(["--home", self.root, *arguments], **options))
        return self._running[-1]

    def monitor(self, *profiles, env=None):
        """`dispatcher run`, once it holds the home."""
        running = self.start("run", *profiles, env=env)
        running.wait_to_say("Monitoring")
        return running

    def home_service(self):
        from dispatcher_gui.app.home_service import HomeService

        return HomeService(self.model)

    @contextmanager
    def engine(self, *profiles):
        """A monitoring engine in this process."""
        from dispatcher_gui.app.runs import monitoring

        with monitoring(self.model, profiles) as engine:
            yield engine

    def once(self, *profiles):
        """`run --once` in this process, which is quicker than the command."""
        from dispatcher_gui.app.runs import run_once

        with self.home_service() as home_service:
            return run_once(home_service, profiles)

    def packets(self):
        """Each one's `Summary`, oldest first, without those that are past `keep_days`."""
        from dispatcher_gui.model.history import PacketFilter

        with self.home_service() as home_service:
            return list(home_service.packets(PacketFilter(kept_only=True)))

    def states(self):
        return [packet.state for packet in self.packets()]

    def wait_for_states(self, *states):
        wait_for(lambda: self.states() == list(states), what=f"the states {states}")
