"""The clock is set, either way, under a running engine and between two runs."""

import time

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.model import clock
from tests.support.faults import ends_well, told
from tests.support.homes import wait_for
from tests.support.postgres import new_database

MAIL = {"type": "email", "to": "{{ stem }}@example.com"}
YEAR = 365 * 86400
either_way = pytest.mark.parametrize("jump", [YEAR, -YEAR], ids=["forward", "back"])


def set_clock(faults, running, offset):
    faults.set_clock(offset)
    running.wait_to_say("The clock was put")


@either_way
def test_a_retry_still_comes_and_a_jump_uses_up_no_packets_tries(home, faults, mail_server, jump):
    home.settings(mail=mail_server.settings())
    mail_server.answer("soon@example.com", "450 Not now")
    mail_server.always("late@example.com", "450 Not now")
    for key, wait in ("soon", "3s"), ("late", "1h"):
        home.profile(key, targets=[MAIL], retry={"wait": wait})
        home.drop(f"{key}/{key}.txt")
    running = home.monitor(env=faults.env)
    wait_for(lambda: running.output.count("refused for now, and") >= 2)
    set_clock(faults, running, jump)
    wait_for(lambda: sorted(home.states()) == ["done", "waiting"])
    assert [mail.recipients for mail in mail_server.mails] == [["soon@example.com"]]


def test_a_retry_is_not_stranded_by_a_clock_that_was_put_back_between_runs(home, faults, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("in", targets=[MAIL])
    mail_server.answer("a@example.com", "450 Not now")
    home.drop("in/a.txt")
    home.once()
    faults.set_clock(-YEAR)
    home.run("run", "--once", env=faults.env)
    assert home.states() == ["done"]


def test_a_jump_forward_purges_nothing_and_ends_no_wait_even_after_a_restart(home, faults):
    home.profile("in", {"archive_days": 7}, poll="50ms", skip_duplicates="30d")
    home.drop("in/a.txt", "once")
    home.once()
    (home / "out").rename(home / "away")
    home.drop("in/b.txt")
    running = home.monitor(env=faults.env)
    home.wait_for_states("done", "waiting")
    set_clock(faults, running, YEAR)
    assert running.stop() == 0
    home.drop("in/c.txt", "once")
    home.run("run", "--once", env=faults.env, status=1)
    assert home.states() == ["done", "waiting", "skipped"]
    assert home.names("in/processed") == ["a.txt", "c.txt"]


@either_way
def test_a_schedule_goes_on_and_makes_up_no_more_than_one_tick(home, faults, jump):
    home.write("templates/t.tml", "tick")
    home.profile(
        "often",
        {"type": "schedule"},
        [{"type": "folder", "path": "out", "template": "t.tml", "convert": "asc"}],
        cron="* * * * * ?",
    )
    started, running = time.monotonic(), home.monitor(env=faults.env)
    wait_for(home.packets)
    set_clock(faults, running, jump)
    before = len(home.packets())
    wait_for(lambda: len(home.packets()) >= before + 2)
    names = [packet.name for packet in home.packets()]
    assert len({*names}) == len(names) <= time.monotonic() - started + 2


@either_way
def test_a_quiet_time_is_neither_cut_short_nor_drawn_out(home, faults, jump):
    home.profile("slow", {"quiet": "1h"}, poll="50ms")
    home.profile("quick", {"quiet": "1s"}, poll="50ms")
    running = home.monitor(env=faults.env)
    (home / "slow").mkdir(exist_ok=True)
    (home / "slow/a.txt").write_text("more may follow")
    home.drop("quick/first.txt")
    home.wait_for_states("done")
    (home / "quick").mkdir(exist_ok=True)
    (home / "quick/b.txt").write_text("whole")
    set_clock(faults, running, jump)
    (home / "quick/c.txt").write_text("whole")
    ends_well(home, running, 3)
    assert home.names("out") == ["b.txt", "c.txt", "first.txt"]


@either_way
def test_a_lease_goes_by_the_ledgers_clock_and_not_the_instances(home, faults, jump):
    home.settings(ledger=(url := new_database()))
    home.profile("in", poll="50ms")
    running = home.monitor(env=faults.env)
    set_clock(faults, running, jump)
    home.drop("in/a.txt")
    home.wait_for_states("done")
    with psycopg.connect(url) as ledger:
        assert ledger.execute("SELECT id FROM instances").fetchall() == [(1,)]
    assert home.json("status")["running"] and not told(home)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 500), st.integers(-50, 50)), max_size=8), st.integers(0, 1000))
def test_nothing_counts_as_older_than_it_is(steps, age):
    passed, offset, stamps = 0, 0, []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clock, "_offset", lambda: offset)
        patch.setattr(clock.time, "time", lambda: passed + offset)
        watched = clock.Clock()
        for wait, jump in steps:
            offset += jump * 20
            watched.jumps()
            stamps.append((passed, passed + offset))
            passed += wait
        limit = watched.ago(age)
    assert all(passed - really >= age for really, shown in stamps if shown < limit)
    assert any(jump for _, jump in steps) or limit == passed - age
