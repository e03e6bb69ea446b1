"""No engine runs for over a week, or so the clock says."""

import time
from types import SimpleNamespace

import pytest
from sqlalchemy import select, update

from dispatcher_gui.engine import clock_watcher
from dispatcher_gui.ledger import schema
from dispatcher_gui.model.clock import ClockRecord
from tests.support.homes import wait_for

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400


@pytest.fixture
def used(home):
    """One file is done and archived, and one waits for a folder that has gone."""
    home.profile("in", {"archive_days": 7}, skip_duplicates="30d", poll="50ms")
    home.drop("in/a.txt", "once")
    home.once()
    (home / "out").rename(home / "away")
    home.drop("in/b.txt")
    home.once()
    assert home.states() == ["done", "waiting"]
    return home


def write(home, statement):
    with home.home_service() as home_service:
        home_service.ledger.db.write(lambda connection: connection.execute(statement))


def is_untouched(home):
    return home.states()[:2] == ["done", "waiting"] and "a.txt" in home.names("in/processed")


@pytest.mark.parametrize("recorded", [True, False], ids=["with a record", "from 1.0"])
def test_a_clock_that_is_a_year_ahead_purges_forgets_and_gives_up_nothing(used, set_clock, recorded):
    if not recorded:
        write(used, schema.memos.delete().where(schema.memos.c.scope.like("clock %")))
    set_clock(YEAR)
    used.once()
    used.drop("in/c.txt", "once")
    used.once()
    assert is_untouched(used)
    assert used.states()[2] == "skipped"


def test_a_clock_that_is_put_right_again_leaves_no_doubt(used, set_clock):
    for offset in YEAR, 0:
        set_clock(offset)
        used.once()
    assert is_untouched(used)
    set_clock(6 * DAY)
    used.once()
    assert used.states() == ["done", "error"]


def test_a_module_is_not_timed_out_by_a_gap_nor_by_its_correction(used, set_clock, caplog):
    due = time.time() + HOUR
    with_a_module = {"state": "running", "holder": None, "due": due, "timeout": HOUR}
    write(used, update(schema.deliveries).where(schema.deliveries.c.finished.is_(None)).values(with_a_module))
    set_clock(YEAR)
    used.once()
    with used.engine():
        set_clock(0)
        wait_for(lambda: "The clock was put back" in caplog.text)
    with used.home_service() as home_service, home_service.ledger.db.read() as connection:
        rows = connection.execute(select(schema.deliveries.c.state, schema.deliveries.c.due)).all()
    assert ("running", due) in rows


def test_after_a_day_of_running_the_gap_is_believed(used, set_clock, monkeypatch):
    set_clock(YEAR)
    fast_motion = SimpleNamespace(time=time.time, monotonic=lambda: time.monotonic() * 10 * DAY)
    monkeypatch.setattr(clock_watcher, "time", fast_motion)
    with used.engine():
        wait_for(lambda: "done" not in used.states())


def test_those_who_only_run_once_a_day_purge_from_the_third_run(used, set_clock):
    for day in 0, 1:
        set_clock(YEAR + day * DAY)
        used.once()
        assert is_untouched(used)
    set_clock(YEAR + 2 * DAY)
    used.once()
    assert used.names("in/processed") == []
    assert "done" not in used.states()


def test_those_who_only_run_once_a_month_still_purge():
    record = ClockRecord(0)
    for month in range(1, 13):
        record = record.at_start(month * 30 * DAY, monitoring=False)
    assert [gap.start for gap in record.gaps] == [300 * DAY, 330 * DAY]


def test_time_in_which_a_monitoring_engine_was_off_is_not_a_day_of_running():
    record = ClockRecord(0)
    for day in range(5):
        record = record.at_start(YEAR + day * DAY, monitoring=True).after_running(
            HOUR, YEAR + day * DAY + HOUR
        )
    assert [gap.doubted_for for gap in record.gaps] == [19 * HOUR]


def test_what_was_done_while_the_clock_ran_behind_is_not_old_when_it_is_put_right(home, set_clock):
    home.profile("in")
    home.once()
    set_clock(-10 * YEAR)
    home.write("in/a.txt", "words", age=HOUR)
    home.once()
    for day in range(4):
        set_clock(day * DAY)
        home.once()
    assert home.states() == ["done"]
