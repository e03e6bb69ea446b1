"""A ledger that is locked, damaged or deleted."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.faults import ends_well, told
from tests.support.homes import wait_for

LARGE = "large " * 20_000


def with_work_in_hand(home):
    """One packet is done, and another waits for the folder `out`, which is away."""
    home.profile("in", poll="50ms")
    home.drop("in/a.txt")
    home.once()
    (home / "out").rename(home / "away")
    home.drop("in/b.txt", LARGE)
    home.once()


def spoil_a_page(path):
    with closing(sqlite3.connect(path)) as ledger:
        (page,) = ledger.execute("SELECT rootpage FROM sqlite_master WHERE name = 'packets'").fetchone()
        (size,) = ledger.execute("PRAGMA page_size").fetchone()
    with open(path, "rb+") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)


DAMAGE = {
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "garbage": lambda path: path.write_bytes(b"garbage " * 5000),
    "zero length": lambda path: path.write_bytes(b""),
    "a bad page": spoil_a_page,
    "deleted": os.unlink,
}


def test_a_locked_ledger_only_delays_the_work(home):
    home.profile("in", poll="50ms")
    running = home.monitor()
    with closing(sqlite3.connect(home.model.ledger, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        home.drop("in/a.txt")
        running.wait_to_say("Another program has it open")
        assert (home.json("list"), home.names("out")) == ([], [])
    ends_well(home, running, 1)
    assert home.names("out") == home.names("in/processed") == ["a.txt"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_ledger_says_what_to_do_and_a_reset_takes_up_what_was_in_hand(home, tmp_path, damage):
    with_work_in_hand(home)
    DAMAGE[damage](home.model.ledger)
    home.drop("in/c.txt")
    running = home.start("run")
    running.wait_to_say("dispatcher ledger restore")
    running.stop()
    said = home.run("ledger", "backup", tmp_path / "backups", status=2).stderr
    assert str(home.model.ledger) in said and "dispatcher ledger restore" in said
    home.run("ledger", "reset")
    (home / "away").rename(home / "out")
    home.run("run", "--once")
    assert home.names("out") == home.names("in/processed") == ["a.txt", "b.txt", "c.txt"]
    assert [packet.id for packet in home.packets()] == [2, 3]
    assert [path.read_text() for path in home.model.archive.glob("*/spool/*")] == [LARGE]


@pytest.mark.parametrize("gone", ["ledger.db", "ledger.db-wal", "ledger.db*"])
def test_a_ledger_that_is_deleted_while_in_use_is_put_back(home, gone):
    with_work_in_hand(home)
    running = home.monitor()
    home.run("submit", "--profile", "in", home.write("c.txt", "only in the ledger"))
    for path in [*home.root.glob(gone)]:
        path.unlink()
    running.wait_to_say("has been put back")
    wait_for(lambda: all(path.exists() for path in home.model.ledger_files))
    wait_for(lambda: any("put back" in message for message in told(home)))
    running.kill()
    (home / "away").rename(home / "out")
    home.once()
    assert (home.states(), home.names("out")) == (["done"] * 3, ["a.txt", "b.txt", "c.txt"])


def test_an_engine_whose_ledger_cannot_be_put_back_takes_nothing_more(home):
    home.profile("in", poll="50ms")
    running = home.monitor()
    for spare in home.root.glob("spool/work/*/ledger.db"):
        shutil.rmtree(spare.parent)
    home.model.ledger.unlink()
    running.wait_to_say("dispatcher ledger restore")
    home.drop("in/a.txt")
    running.stop()
    assert (home.names("in"), home.model.ledger.exists()) == (["a.txt"], False)


def test_a_ledger_that_is_overwritten_while_in_use_loses_no_file(home):
    with_work_in_hand(home)
    running = home.monitor()
    DAMAGE["garbage"](home.model.ledger)
    home.drop("in/c.txt")
    running.wait_to_say("dispatcher ledger restore")
    running.stop()
    home.run("ledger", "reset")
    (home / "away").rename(home / "out")
    home.run("run", "--once")
    assert home.names("out") == home.names("in/processed") == ["a.txt", "b.txt", "c.txt"]
