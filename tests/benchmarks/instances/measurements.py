"""Each prints its figures."""

import os
import threading
import time
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from tests.benchmarks.instances.distant_ledger import DistantLedger
from tests.support.homes import wait_for

_ROWS = "".join(f"{row},Customer {row},{row * 7}.50,2027-01-{row % 28 + 1:02}\n" for row in range(200))


def _start(home, count, pinned=False):
    cores, instances = sorted(os.sched_getaffinity(0)), []
    for number in range(count):
        os.sched_setaffinity(0, [cores[number]] if pinned else cores)  # the instance inherits it
        instances.append(home.start("run", new_session=False))  # so that it keeps this one's priority
    os.sched_setaffinity(0, cores)
    for instance in instances:
        instance.wait_to_say("Monitoring")
    return instances


def _deliver(home, count, text, name):
    """Hands in so many files at once, and gives the seconds until all have arrived."""
    files = [home.drop(f"waiting/{name}-{number:05}.csv", text) for number in range(count)]
    for folder in "in", "out":
        (home / folder).mkdir(exist_ok=True)
    expected, started = len(os.listdir(home / "out")) + count, time.monotonic()
    for file in files:
        file.rename(home / "in" / file.name)
    while sum(not name.startswith(".") for name in os.listdir(home / "out")) < expected:
        assert time.monotonic() < started + 600
        time.sleep(0.05)
    return time.monotonic() - started


def _processor_seconds(instance):
    process = psutil.Process(instance.process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in (process, *process.children(recursive=True)))


def scale(files=200):
    """The conversion is a slow one, since on two cores the server and the relay take their time from the instances."""
    seconds = {}
    with DistantLedger() as ledger:
        for count in 1, 2:
            with ledger.home() as home:
                home.profile("in", targets=[{"type": "folder", "path": "out", "convert": "tif"}])
                instances, text = _start(home, count, pinned=True), f"Account,Name,Amount,Date\n{_ROWS}"
                _deliver(home, 6, text, "warm-up")
                before = [*map(_processor_seconds, instances)]
                seconds[count] = _deliver(home, files, text, "statement")
                used = [
                    f"{_processor_seconds(each) - had:.1f}"
                    for each, had in zip(instances, before, strict=True)
                ]
                print(
                    f"{count} instances: {seconds[count]:.1f} s; processor seconds {', '.join(used)}",
                    flush=True,
                )
        print(
            f"{seconds[1] / seconds[2]:.2f} times as fast; a round trip is {ledger.round_trip() * 1000:.1f} ms"
        )


def _idle_cost(ledger, seconds):
    """The server's transactions and processor time, for each second."""
    time.sleep(12)
    transactions, processor = ledger.transactions(), ledger.processor_seconds()
    time.sleep(seconds)
    return (ledger.transactions() - transactions) / seconds, (
        ledger.processor_seconds() - processor
    ) / seconds


def idle(seconds=40):
    with DistantLedger() as ledger, ledger.home() as home:
        for number in range(20):
            home.profile(f"in{number}")
        _start(home, 1)
        print(
            f"{_idle_cost(ledger, seconds)[0]:.1f} transactions a second, on {ledger.connections()} connections"
        )


def failover(kills=5):
    reader = "SELECT i.name FROM memos m JOIN instances i ON m.value LIKE i.id || ' %' WHERE m.scope = 'source readers'"
    with DistantLedger() as ledger, ledger.home() as home:
        home.profile("in")
        instances = _start(home, 2)
        for number in range(kills):
            instances += _start(home, 1)
            time.sleep(1 + number * 0.15)
            [(name,)] = ledger.query(reader)
            [victim] = [each for each in instances if name.endswith(f" {each.process.pid}")]
            victim.kill()
            print(
                f"A file that came at a kill arrived after {_deliver(home, 1, 'a,b', f'kill{number}'):.2f} s"
            )


def backlog(files=20_000):
    with DistantLedger() as ledger, ledger.home() as home:
        home.profile("in")
        _start(home, 2)
        processor = ledger.processor_seconds()
        seconds = _deliver(home, files, "a,b\n1,2\n", "small")
        wait_for(lambda: ledger.query("SELECT count(*) FROM packets WHERE stage IS NOT NULL") == [(0,)])
        spent = (ledger.processor_seconds() - processor) / files * 1000
        print(f"{files / seconds:.0f} files a second; the server spends {spent:.2f} ms on each")
        print(f"{ledger.connections()} connections, of {ledger.logins()} that were made")


def crowd(count=12, files=10):
    """The engines are threads of this process, so a file takes longer than it would on so many machines."""
    with DistantLedger(delay=0) as ledger, ledger.home() as home, ExitStack() as engines:
        home.profile("in")
        for _ in range(count):
            engines.enter_context(home.engine())
        transactions, processor = _idle_cost(ledger, 15)
        print(f"{count} idle: {transactions:.0f} transactions a second, and {processor:.1%} of a core")
        print(f"{ledger.connections()} connections", flush=True)
        started, before = time.monotonic(), ledger.processor_seconds()
        for number in range(files):
            print(f"{_deliver(home, 1, 'a,b', f'lone{number}'):.2f} s", end=", ", flush=True)
            time.sleep(0.5)
        spent = ledger.processor_seconds() - before - processor * (time.monotonic() - started)
        print(
            f"A lone file costs the server {spent / files * 1000:.0f} ms; {ledger.connections()} connections"
        )


class _SlowService(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(0.1)
        self.server.answered.append(time.monotonic())
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def dispatch(files=600):
    with DistantLedger() as ledger, ThreadingHTTPServer(("127.0.0.1", 0), _SlowService) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        target = {"type": "http", "url": f"http://127.0.0.1:{server.server_port}/"}
        for count in 1, 2, 4:
            with ledger.home() as home:
                server.answered = []
                home.profile("in", targets=[target], ordered=False)
                _start(home, count)
                for number in range(files):
                    home.drop(f"in/{number}.txt")
                wait_for(lambda: len(server.answered) >= files, timeout=300)
                print(
                    f"{count} instances: {files / (server.answered[-1] - server.answered[0]):.0f} a second",
                    flush=True,
                )
        server.shutdown()


MEASUREMENTS = {each.__name__: each for each in (scale, idle, failover, backlog, dispatch, crowd)}
