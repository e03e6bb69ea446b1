"""Times the SQL and HTTP connectors through `dispatcher run --once`, start-up included.

python -m tests.benchmarks.sql_and_web [WORKLOAD ...] [--counts 100 10000]
"""

import argparse
import resource
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.support.databases import QUEUE, Postgresql, Sqlite
from tests.support.homes import COMMAND, TrialHome
from tests.support.web import Reply, WebServer

MESSAGE = f"<order>{'<line/>' * 100}</order>"
FOLDER = [{"type": "folder", "path": "out"}]


def queue(home, db, count, targets=FOLDER):
    db.run(QUEUE)
    db.fill("INSERT INTO outbox VALUES (?, ?, 'NONE', NULL)", [(n, MESSAGE) for n in range(count)])
    home.profile("p", {"type": "sql-queue", "table": "outbox", **db.login}, targets)
    return lambda: db.run("SELECT count(*) FROM outbox WHERE status = 'DONE'")[0][0]


def queue_to_folder(home, db, web, count):
    return queue(home, db, count)


def queue_to_http(home, db, web, count):
    queue(home, db, count, [{"type": "http", "url": web.url()}])
    return lambda: len(web.posted)


def query_to_file(home, db, web, count):
    queue(home, db, count)
    home.profile("p", {"type": "sql-query", "query": "SELECT * FROM outbox", **db.login}, poll="1h")
    return lambda: len((home / "out/report.csv").read_text().splitlines()) - 1


def _into_table(home, db):
    home.profile("p", targets=[{"type": "sql", "table": "stock", "key": ["sku"], **db.login}])
    return lambda: db.run("SELECT count(*) FROM stock")[0][0]


def rows_to_table(home, db, web, count):
    home.drop("p/stock.csv", "sku,count\n" + "".join(f"A{n},{n}\n" for n in range(count)))
    return _into_table(home, db)


def files_to_table(home, db, web, count):
    for n in range(count):
        home.drop(f"p/{n}.csv", f"sku,count\nA{n},{n}\n")
    return _into_table(home, db)


def pages_to_folder(home, db, web, count):
    web.always = Reply({"progress": "Sorted", "more": MESSAGE})
    source = {"type": "http", "url": web.url("/{{ item }}"), "items": [*range(count)], "select": "progress"}
    home.profile("p", source, poll="1h")
    return lambda: len(home.names("out"))


WORKLOADS = queue_to_folder, queue_to_http, query_to_file, rows_to_table, files_to_table, pages_to_folder


def measure(workload, kind, count):
    with tempfile.TemporaryDirectory() as folder, WebServer() as web, closing(kind(Path(folder))) as db:
        home = TrialHome(Path(folder, "home"))
        delivered = workload(home, db, web, count)
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        done = subprocess.run(
            [*COMMAND, "--home", home.root, "run", "--once"], capture_output=True, text=True
        )
        took, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        assert (done.returncode, delivered()) == (0, count), done.stdout[:2000] + done.stderr[-2000:]
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        connections = len(web.sockets) + (db.relay.connections if kind is Postgresql else 0)
        label = f"{workload.__name__} {kind.__name__}"
        print(f"{label:28} {count:7,} {took:6.1f} s {cpu:6.1f} s CPU {connections:3} connections", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--counts", nargs="+", type=int, default=[100, 10_000])
    asked = parser.parse_args()
    for each in WORKLOADS:
        if each.__name__ in asked.workloads or not asked.workloads:
            for kind in (Sqlite,) if each in (pages_to_folder, queue_to_http) else (Sqlite, Postgresql):
                for count in asked.counts:
                    measure(each, kind, count)
