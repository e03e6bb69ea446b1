"""A fault between two steps strands nothing that the engine had already taken in hand."""

import errno
import json
import sqlite3
from itertools import count
from unittest.mock import create_autospec

import pytest
from sqlalchemy.exc import OperationalError

from dispatcher_gui.connectors.profile.target import ProfileTarget
from dispatcher_gui.engine.plan.plan_builder import PlanBuilder
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.files.writer.target import FileSystemTarget
from dispatcher_gui.ledger.queue import deliveries, packet_plans
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.model.packets import Item
from tests.support.homes import wait_for
from tests.support.mail import MailServer

FULL = OperationalError("", (), sqlite3.OperationalError("database or disk is full"))
BROKEN = OSError(errno.EIO, "Input/output error")


@pytest.fixture
def fail_at(monkeypatch):
    """Makes these calls of a function raise `error`. They are counted from the first call of `after`, if any.

    The test fails if no such call was made.
    """
    unmet = set()

    def arrange(owner, name, calls, error, after=None):
        real, numbers = getattr(owner, name), count(1)
        earlier = after and create_autospec(getattr(*after), side_effect=getattr(*after))

        def failing(*arguments):
            if (not after or earlier.called) and next(numbers) in calls:
                unmet.discard(name)
                raise error
            return real(*arguments)

        unmet.add(name)
        monkeypatch.setattr(owner, name, failing)
        if after:
            monkeypatch.setattr(*after, earlier)

    yield arrange
    assert not unmet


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


def test_a_mail_goes_out_though_the_ledger_fails_as_the_next_ones_are_fetched(home, fail_at):
    fail_at(deliveries, "claim", (2,), FULL)
    with MailServer() as server:
        home.settings(mail=server.settings(connections=1))
        names = submitted(home, 140, targets=[{"type": "email", "to": "stores@example.com"}])
        all_end_well(home, names)
        assert [mail.message["Subject"] for mail in server.mails] == names


def test_a_batch_is_stored_though_the_ledger_fails_as_the_next_is_fetched(home, fail_at):
    fail_at(packet_plans, "claim", (2,), FULL)
    all_end_well(home, names := submitted(home, 130))
    assert home.names("out") == names


def test_a_batch_whose_building_cannot_start_is_planned_again_in_its_turn(home, fail_at, set_clock):
    fail_at(PlanBuilder, "start_building", (1,), OSError(errno.EMFILE, "Too many open files"))
    names = submitted(home, 130, targets=[{"type": "file", "path": "all.txt", "if_exists": "append"}])
    home.once()
    set_clock(60)
    all_end_well(home, names)
    assert (home / "all.txt").read_text().split() == names


def test_what_is_handed_to_another_profile_waits_for_the_spool(home, fail_at):
    home.profile("next", {"type": "manual"})
    submitted(home, 1, targets=[{"type": "profile", "profile": "next"}])
    fail_at(SpoolFolder, "adopt", (1,), BROKEN, after=(ProfileTarget, "send"))
    all_end_well(home, ["parent", "child"])
    assert home.names("out") == ["000.txt"]


@pytest.mark.parametrize("folder", ["there", "away"])
def test_discarding_a_packet_removes_the_file_that_was_staged_for_it(home, fail_at, folder):
    fail_at(FileSystemTarget, "land", range(1000), BROKEN)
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
        raise BROKEN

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


def test_files_that_were_written_ahead_of_one_that_must_wait_are_removed(home, fail_at):
    fail_at(LocalFiles, "write", range(1000), OSError(errno.ENOSPC, "No space left on device"))
    home.profile("in", {"type": "manual"})
    submit(home, {"a.txt": "large " * 20_000, "b.txt": "small"})
    home.once()
    assert (home.names("out"), home.states()) == ([], ["waiting"] * 2)


def test_a_target_that_fails_as_it_is_guarded_and_closed_holds_up_nothing_for_good(home, fail_at):
    fail_at(FileSystemTarget, "guard", (1,), BROKEN)
    fail_at(FileSystemTarget, "close", (1,), BROKEN, after=(FileSystemTarget, "guard"))
    all_end_well(home, names := submitted(home, 3))
    assert home.names("out") == names
