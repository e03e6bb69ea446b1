"""A long run with kills at random, a flaky mail server and a consumer that takes the outputs.

python -m tests.stress.soak [PACKETS [KILLS]]       100000 and 200 unless given; 2000 5 takes under a minute

Every packet goes to a folder and by mail. The kills come in the first three quarters. One engine does the rest, and
its memory and handles are what must level off.
"""

import os
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import psutil

from tests.support.homes import TrialHome, wait_for
from tests.support.mail import HANG_UP, MailServer

CONNECTIONS = 4
BACKLOG = 1500
"""The producer stays this far ahead of the deliveries."""


def text_of(number):
    """One in 500 is too large to live in the ledger."""
    return f"{number}\n" + "some words\n" * (8000 if number % 500 == 0 else number % 100)


class FlakyServer(MailServer):
    """Turns some messages away, and hangs up on others once it has stored them. It keeps only their counts."""

    def __init__(self):
        super().__init__()
        self.chance, self.copies, self.ids, self.hang_ups, self.refusals = (
            random.Random(2),
            Counter(),
            {},
            0,
            0,
        )
        self.new_ids = 0

    async def handle_DATA(self, server, session, envelope):
        self.reads.clear()
        luck, data = self.chance.random(), envelope.original_content
        if luck < 0.005:
            self.refusals += 1
            return "451 4.3.0 Try later"
        number, id = int(re.search(rb"Subject: (\d+)", data)[1]), re.search(rb"Message-ID:\s+(\S+)", data)[1]
        self.copies[number] += 1
        self.new_ids += self.ids.setdefault(number, id) != id
        self.hang_ups += luck > 0.998
        return HANG_UP if luck > 0.998 else "250 Stored"


class Soak:
    def __init__(self, home, server, packets):
        self.home, self.server, self.packets = home, server, packets
        self.made, self.taken, self.broken, self.samples = 0, Counter(), [], []
        self.ending = threading.Event()

    @property
    def progress(self):
        return min(len(self.taken), len(self.server.copies))

    def produce_and_consume(self):
        while not self.ending.wait(0.02):
            for number in range(self.made, min(self.packets, self.progress + BACKLOG)):
                self.home.drop(f"in/{number:06}.txt", text_of(number))
                self.made = number + 1
            self.consume()

    def consume(self):
        for path in (self.home / "out").glob("[!.]*"):
            number = int(path.name[:6])
            self.taken[number] += 1
            self.broken += [path.name] * (path.read_text() != text_of(number))
            path.unlink()

    def reach(self, goal, running):
        while (before := self.progress) < goal:
            wait_for(lambda: self.progress > before or running.process.poll() is not None, 300, "a delivery")
            assert running.process.poll() is None, running.output

    def sample(self, running):
        engine, memory, handles = psutil.Process(running.process.pid), 0, 0
        for process in engine, *engine.children(recursive=True):
            with suppress(psutil.Error):
                memory, handles = memory + process.memory_info().rss, handles + process.num_fds()
        stored = 0
        for path in *self.home.root.glob("ledger.db*"), *self.home.root.glob("spool/*"):
            with suppress(FileNotFoundError):
                stored += path.stat().st_size
        self.samples.append((memory / 1e6, handles, stored / 1e6))

    def run(self, kills):
        chance, calm = random.Random(1), self.packets * 3 // 4
        for number, goal in enumerate(sorted(chance.sample(range(calm), kills))):
            running = self.home.start("run")
            if chance.random() < 0.1:  # as it starts, or in its recovery
                time.sleep(chance.uniform(0, 1.5))
            else:
                self.reach(min(max(goal, self.progress + 1), self.packets), running)
                time.sleep(chance.uniform(0, 0.05))
            (os.killpg if chance.random() < 0.5 else os.kill)(running.process.pid, signal.SIGKILL)
            running.process.wait()
            assert "Traceback" not in running.output, running.output
            self.home.close()
            if number % 40 == 20:
                self.server.stop()
                self.server.start()
                print(f"{number} kills, {self.progress:,} packets", file=sys.stderr)
        running, start = self.home.start("run"), self.progress
        for step in range(1, 41):
            self.reach(start + (self.packets - start) * step // 40, running)
            self.sample(running)
        assert running.stop() == 0 and "Traceback" not in running.output, running.output
        self.home.run("run", "--once")


def report(soak, kills):
    home, server, all = soak.home, soak.server, {*range(soak.packets)}
    repeats, bound = server.copies.total() - len(server.copies), kills * CONNECTIONS + server.hang_ups
    logged = [line for log in home.root.glob("logs/completed/*") for line in log.read_text().splitlines()]
    faults = {
        "files lost": len(all - {*soak.taken}),
        "files twice": soak.taken.total() - len(soak.taken),
        "files in part": len(soak.broken),
        "files left behind": len([*(home / "in").iterdir(), *(home / "out").iterdir()]),
        "mails lost": len(all - {*server.copies}),
        "repeats with a new Message-ID": server.new_ids,
        "repeats beyond the bound": max(0, repeats - bound),
        "lines too many or few in the completed log": abs(len(logged) - soak.packets),
        "packets not done": sum(state != "done" for state in home.states()),
    }
    print(*(f"{name}: {count}" for name, count in faults.items()), sep="\n")
    print(
        f"mail repeats: {repeats}, of {bound} allowed; {server.hang_ups} hang-ups, {server.refusals} refusals"
    )
    grown = False
    for name, values in zip(
        ("memory, MB", "handles", "ledger and spool, MB"), zip(*soak.samples, strict=True), strict=True
    ):
        quarters = [median(values[n : n + 10]) for n in range(0, 40, 10)]
        print(f"{name}, by quarter of the last engine's run:", *(f"{value:.0f}" for value in quarters))
        grown |= soak.packets >= 50_000 and quarters[3] > 1.25 * max(quarters[:2])
    return any(faults.values()) or grown


def main(packets=100_000, kills=200):
    with (
        tempfile.TemporaryDirectory(prefix="soak-") as folder,
        closing(TrialHome(Path(folder))) as home,
        FlakyServer() as server,
    ):
        retry = {"attempts": 20, "wait": "200ms", "backoff": 1}
        home.settings(keep_days=0, record_days=0, retry=retry, mail=server.settings(connections=CONNECTIONS))
        mail = {"type": "email", "to": "stores@example.org", "subject": "{{ stem }}"}
        home.profile("in", {"after": "delete"}, [{"type": "folder", "path": "out"}, mail])
        soak, started = Soak(home, server, packets), time.monotonic()
        neighbours = threading.Thread(target=soak.produce_and_consume)
        neighbours.start()
        try:
            soak.run(kills)
        finally:
            soak.ending.set()
            neighbours.join()
        soak.consume()
        print(f"{packets:,} packets and {kills} kills in {time.monotonic() - started:.0f} s")
        return report(soak, kills)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
