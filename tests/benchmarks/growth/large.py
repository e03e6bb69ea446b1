"""A very large file, and a very large ledger."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing

from tests.benchmarks.peers.trials import median

from .bench import Bench, Row, seconds_for
from .tenfold import small_files

_NODE_RED_STARTS = 1.07
# The first packet, which really went through, is repeated over the last 29 days.
_REPEATS = {
    "packets": {
        "id": "n",
        "root": "n",
        "uid": "printf('%036d', n)",
        "name": "printf('invoice-%07d.csv', n * 7919 % 1000003)",
        "accepted": ":now - (:count - n) * 2500000.0 / :count",
        "finished": ":now - (:count - n) * 2500000.0 / :count",
    },
    "deliveries": {"id": "n", "packet": "n", "root": "n", "message": "n"},
    "contents": {"id": "n", "root": "n"},
}


def huge_file(options):
    megabytes = max(round(2048 * options.scale), 1)
    for after in "archive", "delete":
        with Bench(options) as bench:
            bench.profile("in", {"after": after})
            with open(path := bench.drop("in/huge.bin", b""), "wb") as file:
                file.writelines([os.urandom(2**20)] * megabytes)
            os.utime(path, (time.time() - 3600,) * 2)
            os.sync()
            plain = seconds_for(lambda path=path: (shutil.copy(path, bench / "copy"), os.sync()))
            (bench / "copy").unlink()
            result = bench.dispatch(1)
            assert (bench / "out/huge.bin").stat().st_size == megabytes * 2**20
        figure = f"{result.megabytes:.0f} MB; {result.seconds / plain:.1f}× a synced copy's time"
        what = f'{megabytes:,} MB to a folder, with `after = "{after}"`'
        yield Row(what, result, figure, "300 MB", result.megabytes < 300)


def full_ledger(options):
    packets, files = round(1_000_000 * options.scale), round(10_000 * options.scale)
    with Bench(options) as full:
        _fill(full, packets)
        yield Row(
            "the first `list --search`, which builds the index", full.timed("list", "--search", "0012345")
        )
        yield from _looking(full, packets)
        turns = []
        for _ in range(3):
            with Bench(options) as empty:
                _fill(empty, 1)
                turns.append([_move(bench, files) for bench in (empty, full)])
    on_empty, on_full = map(median, zip(*turns, strict=True))
    more = on_full.seconds / on_empty.seconds - 1
    yield Row(f"{files:,} files, on an empty ledger", on_empty)
    yield Row(f"{files:,} files, on a ledger of {packets:,}", on_full, f"{more:+.0%}", "+20%", more <= 0.2)


def starting(options):
    with Bench(options) as bench:
        _fill(bench, 1)
        for command in "--help", "status":
            yield _prompt(f"`{command}`", median([bench.timed(command) for _ in range(5)]))


def _prompt(what, result):
    goal = f"{_NODE_RED_STARTS} s, in which Node-RED starts"
    return Row(what, result, f"{result.seconds:.2f} s", goal, result.seconds < _NODE_RED_STARTS)


def _looking(bench, packets):
    yield _prompt(f"`status` of {packets:,} packets", bench.timed("status"))
    for command in "show 1", "list --state error", "list --search 0012345", "list --since 1h", "run --once":
        yield Row(f"`{command}`", bench.timed(*command.split()))
    plain = seconds_for(lambda: _list_plainly(bench))
    for command in "list", "list --json":
        result = bench.timed(*command.split())
        assert bench.said().count("\n") > packets
        yield Row(f"`{command}`", result, f"{result.seconds / plain:.1f}× a plain script's time")


def _list_plainly(bench):
    names = "id", "uid", "profile", "name", "state", "error", "parent", "accepted", "finished"
    with closing(sqlite3.connect(bench.model.ledger)) as ledger, open(os.devnull, "w") as nowhere:
        for row in ledger.execute(f"SELECT {', '.join(names)} FROM packets"):
            print(json.dumps(dict(zip(names, row, strict=True))), file=nowhere)


def _move(bench, count):
    shutil.rmtree(bench / "out", ignore_errors=True)
    (bench / "out").mkdir()
    bench.backlog(small_files(count))
    return bench.dispatch(count)


def _fill(bench, count):
    bench.profile("in", {"after": "delete"})
    bench.backlog(small_files(1, size=200))
    bench.dispatch(1)
    numbers = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count)"
    with closing(sqlite3.connect(bench.model.ledger)) as ledger, ledger:
        for table, changed in _REPEATS.items():
            columns = [
                changed.get(row[1], f'"{row[1]}"') for row in ledger.execute(f"PRAGMA table_info({table})")
            ]
            copies = f"SELECT {', '.join(columns)} FROM numbers, (SELECT * FROM {table} LIMIT 1) WHERE n > 1"
            ledger.execute(f"INSERT INTO {table} {numbers} {copies}", {"count": count, "now": time.time()})
        ledger.execute(
            "UPDATE counters SET value = ? WHERE name IN ('packet', 'delivery', 'content')", [count]
        )


CASES = {"huge-file": huge_file, "full-ledger": full_ledger, "starting": starting}
