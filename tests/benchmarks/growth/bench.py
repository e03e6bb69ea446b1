"""A home whose commands are timed, and the rows in which the cases report."""

import os
import shlex
import shutil
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

from tests.benchmarks.peers import installs
from tests.benchmarks.peers.contenders import mail_settings
from tests.benchmarks.peers.instruments import MailServer, Processes
from tests.benchmarks.peers.trials import Result, fresh_folder
from tests.support.homes import TrialHome


@dataclass(frozen=True)
class Row:
    what: str
    result: Result
    figure: str = ""
    goal: str = ""
    met: bool = True


class Bench(TrialHome):
    """It is deleted when it is left."""

    def __init__(self, options):
        super().__init__(fresh_folder())
        self.options, self.closing = options, ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closing.close()
        shutil.rmtree(self.root)

    def backlog(self, files):
        """Takes (path, bytes) pairs. The files are old enough to need no quiet time."""
        earlier, made = time.time() - 3600, set()
        for name, content in files:
            path = f"{self.root}/{name}"
            if (folder := os.path.dirname(path)) not in made:
                os.makedirs(folder, exist_ok=True)
                made.add(folder)
            with open(path, "wb") as file:
                file.write(content)
            os.utime(path, (earlier, earlier))

    def mail_server(self, port=0):
        installs.huey()
        server = self.closing.enter_context(closing(MailServer(port=port)))
        self.settings(mail=mail_settings(server.port))
        return server

    def launch(self, *arguments):
        command = [*shlex.split(self.options.dispatcher), "--home", self.root, *map(str, arguments)]
        (self / "said").write_text("")
        return self.closing.enter_context(closing(Processes([command], self / "said")))

    def said(self):
        return (self / "said").read_text()

    def timed(self, *arguments, status=0):
        os.sync()
        processes = self.launch(*arguments)
        assert status in (processes.wait(), None), self.said()[-2000:]
        return Result(processes.ended - processes.started, processes.megabytes, processes.processor_seconds)

    def dispatch(self, outputs=None, status=0):
        result = self.timed("run", "--once", status=status)
        if outputs is not None:
            found = sum(len(names) for _, _, names in os.walk(self / "out"))
            assert found == outputs, f"there are {found} outputs, and should be {outputs}"
        return result


def seconds_for(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
