"""Killed with -9 or cut off from its power, and started again, it keeps its promises.

These are a seeded few of the trials that tests/benchmarks/crashes.py runs.
"""

import random
import signal

import psutil
import pytest

from tests.support.crashing.cases import LOCAL, each_stop, trial
from tests.support.crashing.trials import check_records
from tests.support.homes import wait_for

FOLDER = {"type": "folder", "path": "out"}


@pytest.mark.parametrize("case", LOCAL[:4])
def test_the_promises_hold_wherever_it_is_stopped(case):
    chance = random.Random(case)
    for seed, stops in enumerate(chance.sample(each_stop(case, [""], chance), 4)):
        trial(case, stops, seed)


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
        running.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_alive, children)))  # noqa: B023
        taken += consume(home)
    home.once()
    taken += consume(home)
    assert sorted(name for name, _ in taken) == names
    assert all(str(int(name[:4])) in text for name, text in taken)
    assert home.states() == ["done"] * 3000
    assert not [*home.root.glob("out/.*"), *home.root.glob("in/.*")]
    check_records(home, home.packets())


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
