"""Times `dispatcher run --once` for each network connector beside a plain script, with servers on loopback.

python -m tests.benchmarks.connectors [CASE...]
python -m tests.benchmarks.connectors ipp --distance 0 --turns 5
python -m tests.benchmarks.connectors to-sftp to-http --distance 0 --items 1 --size 2000000000 --alone

By default it takes a source and a target for each protocol, with 1,000 items on this machine (250 for S3) and 32 items
at a distance of 20 ms (1,000 for IMAP). Start-up is left out: each time is that of a run with one item more, less that
of a run with one item.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

from tests.support.databases import QUEUE, Postgresql, Sqlite
from tests.support.dovecot import Account, letter
from tests.support.graph.drives import HOST, LIBRARY
from tests.support.graph.server import MicrosoftCloud
from tests.support.homes import COMMAND, TrialHome
from tests.support.printers import RawPort, ScriptedPrinter
from tests.support.rabbitmq import Queue
from tests.support.remote.folders import remote_folder
from tests.support.remote.gate import Gate
from tests.support.web import Reply, WebServer
from tests.support.webhook import Webhook

PLAIN = Path(__file__).with_name("plain_connectors.py")


@dataclass
class Trial:
    """Each case fills it, and gives the connector's table and a function that counts what has arrived."""

    home: TrialHome
    stack: ExitStack
    count: int
    size: int
    distance: float
    """Seconds."""

    @property
    def content(self):
        return b"A100,12\r\n" * (min(self.size, 9_000_000) // 9)

    def backlog(self):
        for number in range(self.count):
            with self.home.drop(f"p/{number:05}.txt", b"").open("wb") as file:
                file.writelines(self.content for _ in range(self.size // len(self.content)))
            os.utime(file.name, (time.time() - 3600,) * 2)

    def landed(self):
        return len(self.home.names("out"))

    def open(self, kind, *arguments, **options):
        return self.stack.enter_context(closing(kind(*arguments, **options)))


def to_remote(kind, trial):
    remote = trial.open(remote_folder, kind, trial.home.root, gated=False)
    trial.backlog()
    return remote.settings(type="remote"), lambda: len(remote.names())


def from_remote(kind, after, trial):
    remote = trial.open(remote_folder, kind, trial.home.root, gated=False)
    for number in range(trial.count):
        remote.put(f"{number:05}.txt", trial.content)
    return remote.settings(type="remote", after=after, quiet="1ms"), trial.landed


def from_mailbox(trial):
    account = Account(trial.home)
    account.mails()  # makes the Maildir, which is far quicker to fill than the server is
    for number in range(trial.count):
        path = account.server.folder / "users" / account.user / "Maildir" / "new" / f"{number:05}.example"
        path.write_bytes(bytes(letter({f"{number}.csv": trial.content})))
        os.chown(path, path.parent.stat().st_uid, -1)
    account.mails()
    return account.source(after="archive"), trial.landed


def microsoft_365(trial):
    cloud = trial.stack.enter_context(MicrosoftCloud(delay=trial.distance, page_size=200))
    trial.home.settings(account=cloud.account(trial.home.root))
    return cloud


def to_sharepoint(trial):
    drives = microsoft_365(trial).drives
    drives.roots[LIBRARY].at("Files", make=True)
    trial.backlog()
    return {"type": "remote", "url": f"https://{HOST}{LIBRARY}/Files"}, lambda: len(drives.contents())


def from_sharepoint(after, trial):
    drives = microsoft_365(trial).drives
    for number in range(trial.count):
        drives.put(f"Files/{number:05}.txt", trial.content)
    keys = {"type": "remote", "url": f"https://{HOST}{LIBRARY}/Files", "after": after, "quiet": "1ms"}
    return keys, trial.landed


def from_outlook(trial):
    outlook = microsoft_365(trial).outlook
    for number in range(trial.count):
        outlook.put(letter({f"{number}.csv": trial.content}))
    return {"type": "mailbox", "after": "archive"}, trial.landed


def from_amqp(trial):
    queue = Queue(trial.home.root)
    for number in range(0, trial.count, 1000):
        queue.put(*[trial.content] * min(1000, trial.count - number), delivery_mode=2)
    return queue.settings(type="amqp"), trial.landed


def to_amqp(trial):
    queue = Queue(trial.home.root)
    trial.backlog()
    return queue.settings(type="amqp"), queue.count


def to_notify(trial):
    hook = trial.stack.enter_context(Webhook())
    trial.backlog()
    return {"type": "notify", "urls": [f"json://127.0.0.1:{hook.port}/"]}, lambda: len(hook.posts)


def to_http(trial):
    web = trial.stack.enter_context(WebServer())
    web.keeps_bodies = False
    trial.backlog()
    return {"type": "http", "url": web.url()}, lambda: len(web.posted)


def from_http(trial):
    web = trial.stack.enter_context(WebServer())
    web.always = Reply({"progress": "Sorted", "more": trial.content.decode()})
    pages = {"url": web.url("/{{ item }}"), "items": [*range(trial.count)], "select": "progress"}
    return {"type": "http", **pages}, trial.landed


def database(kind, trial):
    """Its login leaves out the tests' relay, which would make each round trip several times as long."""
    db = trial.open(kind, trial.home.root)
    if kind is Postgresql:
        db.login["url"] = db.url
    return db


def from_sql_queue(kind, trial):
    db, message = database(kind, trial), "<line/>" * (trial.size // 7)
    db.run(QUEUE)
    db.fill("INSERT INTO outbox VALUES (?, ?, 'NONE', NULL)", [(n, message) for n in range(trial.count)])
    return {"type": "sql-queue", "table": "outbox", **db.login}, trial.landed


def from_sql_query(trial):
    keys = from_sql_queue(Postgresql, trial)[0] | {"type": "sql-query", "query": "SELECT * FROM outbox"}
    del keys["table"]
    return keys, lambda: next(trial.home.root.glob("out/*")).read_text().count("\n") - 1


def to_sql(kind, together, trial):
    db, rows = database(kind, trial), [f"A{n},{n}\n" for n in range(trial.count)]
    for number, text in enumerate(["".join(rows)] if together else rows):
        trial.home.drop(f"p/{number:05}.csv", f"sku,count\n{text}")
    keys = {"type": "sql", "table": "stock", "key": ["sku"], **db.login}
    return keys, lambda: db.run("SELECT count(*) FROM stock")[0][0]


def to_printer(kind, trial):
    printer = trial.stack.enter_context(kind())
    trial.backlog()
    return {"type": "printer", "printer": printer.url}, lambda: len(printer.jobs)


def to_command(trial):
    trial.backlog()
    return {"type": "command", "args": ["true", "{{ file }}"]}, lambda: len(trial.home.names("p/processed"))


CASES = {
    **{f"to-{kind}": partial(to_remote, kind) for kind in ("sftp", "ftp", "ftps", "smb", "s3")},
    **{
        f"{after}-{kind}": partial(from_remote, kind, after)
        for kind in ("sftp", "ftp", "ftps", "smb", "s3")
        for after in ("keep", "archive")
    },
    "mailbox": partial(from_mailbox),
    "to-sharepoint": partial(to_sharepoint),
    **{f"{after}-sharepoint": partial(from_sharepoint, after) for after in ("keep", "archive")},
    "from-outlook": partial(from_outlook),
    "from-amqp": partial(from_amqp),
    "to-amqp": partial(to_amqp),
    "notify": partial(to_notify),
    "from-http": partial(from_http),
    "to-http": partial(to_http),
    "sqlite-queue": partial(from_sql_queue, Sqlite),
    "postgres-queue": partial(from_sql_queue, Postgresql),
    "query": partial(from_sql_query),
    "rows-to-postgres": partial(to_sql, Postgresql, True),
    "files-to-postgres": partial(to_sql, Postgresql, False),
    "ipp": partial(to_printer, ScriptedPrinter),
    "raw-printer": partial(to_printer, RawPort),
    "command": partial(to_command),
}
USUAL = [
    *(f"{way}-{kind}" for kind in ("sftp", "ftp", "smb", "s3", "sharepoint") for way in ("to", "archive")),
    *("from-outlook", "mailbox", "to-http", "from-http", "files-to-postgres", "postgres-queue"),
    *("to-amqp", "from-amqp", "ipp", "raw-printer"),
]


def usual_count(name, distance):
    """A distant server takes a round trip or more for each item, apart from IMAP's, which gives out many at once."""
    if distance and name != "mailbox":
        return 32
    return 250 if name.endswith("-s3") else 1000  # moto takes 3 ms for each request


def far_away(trial, keys):
    """The settings for a relay that adds the distance to each round trip. FTP's data connections pass it by."""
    text = json.dumps(keys)
    if not (found := re.search(r'(?:127\.0\.0\.1:|"port": )(\d+)', text)):
        return keys
    port, relay = found[1], str(trial.open(Gate, int(found[1]), trial.distance).port)
    if (known_hosts := trial.home / "known_hosts").exists():
        known_hosts.write_text(known_hosts.read_text().replace(f":{port} ", f":{relay} "))
    return json.loads(text.replace(found[0], found[0].replace(port, relay)))


def measure(case, count, size, plain, distance=0, wrapper=()):
    """Seconds on the clock and of processor time, start-up included, and the peak memory in MB."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        home, name = TrialHome(Path(folder)), case.func.__name__
        trial = Trial(home, stack, count, size, distance / 1000)
        keys, arrived = case(trial)
        if distance:
            keys = far_away(trial, keys)
        if name.startswith("to_"):
            home.profile("p", targets=[keys])
        else:
            named = {"filename": "{{ id }}"} if case.func is from_amqp else {}
            home.profile("p", keys, [{"type": "folder", "path": "out"} | named], poll="1h")
        ours = [*COMMAND, "--home", folder, "run", "--once"]
        command = [sys.executable, "-P", PLAIN, name, json.dumps(keys)] if plain else [*wrapper, *ours]
        started = time.perf_counter()
        with open(home / "output", "wb") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        assert (status, arrived()) == (0, count), (home / "output").read_text()[-3000:]
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def without_start_up(case, count, size, distance, contenders, turns):
    """The figures of each contender's quickest runs. Other work on the machine can only make a run slower."""
    runs = {plain: ([], []) for plain in contenders}
    for _ in range(turns):
        for plain, (starts, wholes) in runs.items():
            starts.append(measure(case, 1, min(size, 2000), plain, distance))
            wholes.append(measure(case, count + (count > 1), size, plain, distance))
    quickest = [(min(starts), min(wholes)) for starts, wholes in runs.values()]
    return [(whole[0] - start[0], whole[1] - start[1], whole[2]) for start, whole in quickest]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=USUAL, help=", ".join(CASES))
    parser.add_argument("--items", nargs="+", type=int)
    parser.add_argument("--size", type=int, default=2000, help="Of each item, in bytes.")
    parser.add_argument(
        "--distance", nargs="+", type=float, default=[0, 20], help="Milliseconds added to each round trip."
    )
    parser.add_argument("--turns", type=int, default=1)
    parser.add_argument("--alone", action="store_true", help="Leave out the plain script.")
    asked = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    contenders = [False] if asked.alone else [False, True]
    for distance, name in product(asked.distance, asked.cases):
        for count in asked.items or [usual_count(name, distance)]:
            (wall, cpu, peak), *others = without_start_up(
                CASES[name], count, asked.size, distance, contenders, asked.turns
            )
            line = f"{name:18}{distance:3g} ms{count:7,}{wall:7.2f} s{cpu:6.2f} CPU{peak:4} MB"
            for their_wall, their_cpu, _ in others:
                line += (
                    f"   plain{their_wall:7.2f} s{their_cpu:6.2f} CPU{wall / their_wall:6.2f} times as long"
                )
            print(line, flush=True)


if __name__ == "__main__":
    main()
