"""Killed with -9 or cut off from its power, and started again, it keeps its promises.

These are a seeded few of the trials that tests/stress/crashes.py runs.
"""

import random

import psutil
import pytest

from tests.support.crashes.cases import each_stop, telling_stops, trial
from tests.support.crashes.disks import Disks
from tests.support.crashes.runs import Stop, Victim
from tests.support.crashes.trials import check_records
from tests.support.homes import is_alive, wait_for

FOLDER = {"type": "folder", "path": "out"}
IN_CI = (
    "keep>email*5",
    "packets>folder",
    "archive>profile",
    "archive>command",
    "http>folder",
    "purge",
    "steps-edit",
)


@pytest.mark.parametrize("case", ["delete>folder*12", "archive>folder+log+email"])
def test_the_promises_hold_if_the_power_goes_as_a_commit_is_synced(case):
    plans = telling_stops(case)
    assert plans, "no sync of the ledger was seen"
    for stops in random.Random(case).sample(plans, min(len(plans), 10)):
        trial(case, stops)


@pytest.mark.parametrize("case", IN_CI)
def test_the_promises_hold_wherever_it_is_stopped(case):
    chance = random.Random(case)
    for seed, stops in enumerate(chance.sample(each_stop(case, ["", "everything", "some"], chance), 2)):
        trial(case, stops, seed)


@pytest.mark.parametrize(
    "fault", [Victim.INSTANCE, Victim.PAUSE, Victim.DATABASE], ids=["kill", "pause", "crash"]
)
def test_the_promises_hold_on_three_instances_with_a_fault_as_a_file_lands(fault):
    [run] = trial("site:archive>folder+email", [Stop(2, counted="rename */out/*", victim=fault)])
    assert len(run.steps) >= 2
    assert ("lost its connection to the shared database" in run.output) == (fault is not Victim.INSTANCE)


@pytest.mark.parametrize(("case", "loss"), [("http>folder", "commits"), ("archive>profile", "data")])
def test_the_trials_would_notice_a_disk_that_ignores_syncs(monkeypatch, case, loss):
    monkeypatch.setattr(Disks, "_sync", lambda *_: None)
    with pytest.raises(AssertionError, match=r"again|isn't whole"):
        trial(case, [Stop(10**6, loss)])


def consume(home):
    """Takes the outputs away, as the next program would."""
    taken = [(path.name, path.read_text()) for path in (home / "out").glob("[!.]*")]
    for name, _ in taken:
        (home / "out" / name).unlink()
    return taken


@pytest.mark.parametrize(
    "target", [FOLDER, FOLDER | {"convert": "htm", "filename": "{{ name }}"}], ids=["moved", "converted"]
)
def test_a_backlog_survives_kills_at_random_and_leaves_no_process_behind(home, target):
    home.profile("in", {"after": "delete"}, [target])
    names = [home.drop(f"in/{number:04}.csv", f"number\n{number}\n").name for number in range(3000)]
    seeded, taken = random.Random(7), []
    while len(taken) < 2000:
        running, goal = home.start("run"), seeded.randint(1, 600)
        wait_for(lambda: len(list((home / "out").glob("*.csv"))) >= goal)  # noqa: B023
        children = psutil.Process(running.process.pid).children(recursive=True)
        running.kill()
        wait_for(lambda: not any(map(is_alive, children)))  # noqa: B023
        taken += consume(home)
    home.once()
    # Two kills may chance to hit one packet while it is tried alone, which sets it aside.
    if failed := [packet for packet in home.packets() if packet.state == "error"]:
        assert all("set aside" in packet.error for packet in failed)
        home.run("resubmit", "--all")
        home.once()
    taken += consume(home)
    assert sorted(name for name, _ in taken) == names
    assert all(str(int(name[:4])) in text for name, text in taken)
    assert home.states() == ["done"] * 3000
    assert not [*home.root.glob("out/.*"), *home.root.glob("in/.*")]
    check_records(home, home.packets())
