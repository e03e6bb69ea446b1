"""One contender's turn at one workload, in a fresh folder, with its outputs checked."""

import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from . import contenders, installs, workloads
from .document_workloads import JOBS
from .instruments import Arrivals, MailServer, Processes

_PATIENCE = 180
# Under half a second the watchers aren't idle: the last file's leaving still holds their timers.
_GAP = 0.55, 0.65


class Failure(Exception):
    """A contender didn't finish, or gave wrong outputs."""


@dataclass(frozen=True)
class Result:
    seconds: float
    megabytes: float
    processor_seconds: float


class Trial(ExitStack):
    def __init__(self, peer, workload, options, into="in"):
        super().__init__()
        self.peer, self.action, self.options = peer, workload.action, options
        self.job = _document_job(workload, options.seed) if workload.action in JOBS else None
        self.inputs = {} if self.job else workloads.inputs(workload, options.seed)
        self.folder = fresh_folder()
        if not options.keep:
            self.callback(shutil.rmtree, self.folder)
        for name in "in", "out", "state", "later", "templates":
            (self.folder / name).mkdir()
        earlier = time.time() - 600  # so that they are a backlog, and not files still being written
        for name, content in self.inputs.items():
            with open(path := f"{self.folder}/{into}/{name}", "wb") as file:
                file.write(content)
            if into == "in":
                os.utime(path, (earlier, earlier))
        for path, content in self.job.files.items() if self.job else ():
            (self.folder / path).write_bytes(content)
            os.utime(self.folder / path, (earlier, earlier))
        os.sync()
        by_mail = self.action == "mail"
        self.mail = self.enter_context(closing(MailServer(workload.distance_ms))) if by_mail else None
        self.mail_port = self.mail.port if by_mail else 0
        self.outputs = {} if by_mail else {workloads.output_name(self.action, n): n for n in self.inputs}
        arrivals = Arrivals(self.folder / "out", self.outputs, linked=peer == "dispatcher")
        self.arrivals = self.enter_context(closing(arrivals))

    def start(self):
        commands, variables = contenders.launch(self.peer, self)
        environment = os.environ | variables | self.options.environment
        processes = Processes(commands, self.folder / "log", cwd=self.folder, env=environment)
        self.processes = self.enter_context(closing(processes))

    def result_at_exit(self):
        if self.processes.wait():
            raise Failure(" ".join((self.folder / "log").read_text().split())[-300:])
        if fault := self.job.fault_in(self.folder / "out"):
            raise Failure(f"{fault}. --keep keeps the outputs")
        processes = self.processes
        return Result(processes.ended - processes.started, processes.megabytes, processes.processor_seconds)

    def wait(self, condition, pause):
        deadline, sampled = time.monotonic() + _PATIENCE, time.monotonic()
        while not condition():
            if time.monotonic() > deadline:
                said = " ".join((self.folder / "log").read_text().split())[-300:]
                raise Failure(f"it hadn't finished after {_PATIENCE} s. {said}")
            if time.monotonic() > sampled + 0.2:
                self.processes.sample()
                sampled = time.monotonic()
            time.sleep(pause)
            self.arrivals.read()

    def result(self, seconds):
        """Once the originals are gone too, and every output has been checked."""
        self.wait(lambda: _is_empty(self.folder / "in"), pause=0.02)
        self.processes.sample()
        if strays := set(os.listdir(self.folder / "out")) ^ set(self.outputs):
            raise Failure(f"{min(strays)} is missing, or shouldn't be there")
        for output, name in self.outputs.items():
            if not workloads.is_right(
                self.action, self.inputs[name], (self.folder / "out" / output).read_bytes()
            ):
                raise Failure(f"{output} is wrong. --keep keeps it")
        if self.mail:
            counts, attached = self.mail.counts(), sum(map(len, self.inputs.values())) * 4 / 3
            if counts["mails"] != len(self.inputs) or counts["bytes"] < attached:
                raise Failure(
                    f"the mail server got {counts['mails']} mails, of {counts['bytes']} bytes in all"
                )
        return Result(seconds, self.processes.megabytes, self.processes.processor_seconds)


def throughput(peer, workload, options):
    """From starting the program to its last output or, for one large document, to its exit."""
    with Trial(peer, workload, options) as trial:
        trial.start()
        if trial.job:
            return trial.result_at_exit()
        if trial.mail:
            trial.wait(lambda: trial.mail.counts()["mails"] >= workload.count, pause=0.1)
            last = trial.mail.counts()["last"]
        else:
            trial.wait(lambda: not trial.arrivals.awaited, pause=0.002)
            last = trial.arrivals.last
        return trial.result(last - trial.processes.started)


def latency(peers, workload, options):
    """The 99th percentile, from a rename to the output. The peers idle side by side, and get a file in turn."""
    with ExitStack() as stack:
        trials = [stack.enter_context(Trial(peer, workload, options, into="later")) for peer in peers]
        for trial in trials:
            trial.start()
            time.sleep(3)
        chance, delays = random.Random(options.seed), {peer: [] for peer in peers}
        for name in trials[0].inputs:
            for trial in trials:
                due = (trial.arrivals.last or 0) + chance.uniform(*_GAP)
                time.sleep(max(due - time.monotonic(), 0.05))  # for the one before to finish its records
                delays[trial.peer].append(_delay(trial, name))
        return {trial.peer: trial.result(_percentile(delays[trial.peer], 99)) for trial in trials}


def median(results):
    return Result(*map(statistics.median, zip(*(vars(result).values() for result in results), strict=True)))


def fresh_folder():
    """On ext4, in block groups of its own, so that one trial's deletions don't slow the next."""
    runs = installs.CACHE / "runs"
    runs.mkdir(parents=True, exist_ok=True)
    _spread(runs)
    _spread(folder := Path(tempfile.mkdtemp(dir=runs)))
    return folder


@lru_cache(maxsize=1)
def _document_job(workload, seed):
    return JOBS[workload.action](random.Random(seed), workload.count)


def _spread(folder):
    with suppress(FileNotFoundError):
        subprocess.run(["chattr", "+T", folder], stderr=subprocess.DEVNULL)


def _delay(trial, name):
    source, target = trial.folder / "later" / name, trial.folder / "in" / name
    started = time.monotonic()
    os.rename(source, target)
    while os.fsencode(name) in trial.arrivals.awaited:
        trial.arrivals.read(timeout=1)
        if time.monotonic() > started + 15:
            raise Failure(f"{trial.peer} gave no output for {name}")
    return trial.arrivals.last - started


def _percentile(values, percent):
    return sorted(values)[max(len(values) * percent // 100 - 1, 0)]


def _is_empty(folder):
    with os.scandir(folder) as entries:
        return next(entries, None) is None
