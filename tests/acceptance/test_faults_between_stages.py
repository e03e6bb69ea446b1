"""A fault between two steps strands nothing that the engine had already taken in hand."""

import errno
import json
import sqlite3
import threading
from itertools import count

import pytest
from sqlalchemy.exc import OperationalError

from dispatcher_gui.engine.plan import planner
from dispatcher_gui.engine.plan.plan_builder import PlanBuilder
from dispatcher_gui.engine.send import claims
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.files.writer.target import FileSystemTarget
from dispatcher_gui.ledger.queue import deliveries, packet_plans
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.model.packets import Item
from tests.support.homes import wait_for
from tests.support.mail import MailServer

FULL = OperationalError("", (), sqlite3.OperationalError("database or disk is full"))


def fail_at(monkeypatch, owner, name, calls, error, when=lambda: True):
    real, numbers = getattr(owner, name), count(1)

    def failing(*arguments):
        if when() and next(numbers) in calls:
            raise error
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


def in_a_lane():
    return threading.current_thread().name == "lane"


def submitted(home, number, **profile):
    home.profile("in", {"type": "manual"}, **profile)
    names = [f"{n:03}.txt" for n in range(number)]
    submit(home, {name: f"{name}\n" for name in names})
    return names


def submit(home, texts):
    with home.home_service() as home_service:
        scratch = home_service.ledger.spool.scratch("office", 10**6)
        items = [Item(name, (scratch.hold(name, text.encode()),)) for name, text in texts.items()]
        home_service.submit(items, home_service.profiles.require("in"))


def discard(home):
    with home.home_service() as home_service:
        return home_service.discard([1])


def all_end_well(home, names):
    with home.engine():
        home.wait_for_states(*["done"] * len(names))


def test_a_mail_goes_out_though_the_ledger_fails_as_the_next_ones_are_fetched(home, monkeypatch):
    monkeypatch.setattr(claims, "_MESSAGES_PER_CLAIM", 3)
    fail_at(monkeypatch, deliveries, "claim", (2,), FULL)
    with MailServer() as server:
        home.settings(mail=server.settings(connections=1))
        names = submitted(home, 9, targets=[{"type": "email", "to": "stores@example.com"}])
        all_end_well(home, names)
        assert [mail.message["Subject"] for mail in server.mails] == names


def test_a_batch_is_stored_though_the_ledger_fails_as_the_next_is_fetched(home, monkeypatch):
    fail_at(monkeypatch, packet_plans, "claim", (2,), FULL)
    all_end_well(home, names := submitted(home, 130))
    assert home.names("out") == names


def test_a_batch_whose_building_cannot_start_is_planned_again_in_its_turn(home, monkeypatch):
    monkeypatch.setattr(planner, "_OUTAGE_STEP", 0.5)
    fail_at(monkeypatch, PlanBuilder, "start_building", (1,), OSError(errno.EMFILE, "Too many open files"))
    names = submitted(home, 130, targets=[{"type": "file", "path": "all.txt", "if_exists": "append"}])
    all_end_well(home, names)
    assert (home / "all.txt").read_text().split() == names


def test_what_is_handed_to_another_profile_waits_for_the_spool(home, monkeypatch):
    home.profile("next", {"type": "manual"})
    submitted(home, 1, targets=[{"type": "profile", "profile": "next"}])
    fail_at(monkeypatch, SpoolFolder, "adopt", (1,), OSError(errno.EIO, "Input/output error"), in_a_lane)
    all_end_well(home, ["parent", "child"])
    assert home.names("out") == ["000.txt"]


@pytest.mark.parametrize("folder", ["there", "away"])
def test_discarding_a_packet_removes_the_file_that_was_staged_for_it(home, monkeypatch, folder):
    fail_at(monkeypatch, FileSystemTarget, "land", range(1000), OSError(errno.EIO, "Input/output error"))
    submitted(home, 1)
    home.once()
    (staged,) = home.names("out")
    assert staged.endswith(".tmp") and home.states() == ["waiting"]
    if folder == "away":
        (home / "out").rename(home / "away")
        discard(home)
        home.once()
        (home / "away").rename(home / "out")
        home.once()
    else:
        with home.engine():
            wait_for(lambda: discard(home))
            wait_for(lambda: not home.names("out"))
    assert (home.names("out"), home.states()) == ([], ["discarded"])


@pytest.mark.parametrize("meanwhile", ["nothing", "landed", "edited", "discarded"])
def test_an_interrupted_rewrite_adds_each_of_its_packets_once(home, monkeypatch, meanwhile):
    """After an outage one packet is tried alone, and what it finds must hold for the others too."""
    home.write("out/all.json", '[{"n": "old"}]')
    target = {"type": "file", "path": "out/all.json", "convert": "json", "if_exists": "append"}
    home.profile("in", {"type": "manual"}, [target])
    submit(home, {f"{name}.json": f'[{{"n": "{name}"}}]' for name in "abc"})
    land = FileSystemTarget.land

    def interrupted(target, intents):
        if meanwhile == "landed":
            land(target, intents)
        raise OSError(errno.EIO, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(FileSystemTarget, "land", interrupted)
        home.once()
    if meanwhile == "edited":
        home.write("out/all.json", '[{"n": "old"}, {"n": "typed"}]')
    if meanwhile == "discarded":
        discard(home)
    with home.engine():
        home.wait_for_states("discarded" if meanwhile == "discarded" else "done", "done", "done")
    found = sorted(row["n"] for row in json.loads((home / "out/all.json").read_bytes()))
    assert found == ["a", "b", "c", "old", *["typed"] * (meanwhile == "edited")]
    assert home.names("out") == ["all.json"]


def test_files_that_were_written_ahead_of_one_that_must_wait_are_removed(home, monkeypatch):
    fail_at(monkeypatch, LocalFiles, "write", range(1000), OSError(errno.ENOSPC, "No space left on device"))
    home.profile("in", {"type": "manual"})
    submit(home, {"a.txt": "large " * 20_000, "b.txt": "small"})
    home.once()
    assert (home.names("out"), home.states()) == ([], ["waiting"] * 2)


def test_a_target_that_fails_as_it_is_guarded_and_closed_holds_up_nothing_for_good(home, monkeypatch):
    fail_at(monkeypatch, FileSystemTarget, "guard", (1,), OSError(errno.EIO, "Input/output error"))
    fail_at(monkeypatch, FileSystemTarget, "close", (1,), OSError(errno.EIO, "Input/output error"), in_a_lane)
    all_end_well(home, names := submitted(home, 3))
    assert home.names("out") == names
