"""The engine's I/O workers and conversion workers: a backlog goes through them, and their ends are survived."""

import multiprocessing
from collections import Counter

import psutil
import pytest

from dispatcher_gui.engine.workers.worker_pool import WorkerPool
from dispatcher_gui.model.settings import Limits
from tests.support.homes import is_alive, wait_for
from tests.support.windows import WINDOWS

ODD_LETTER = "ÿ" if WINDOWS else "\udcff"  # on Unix, a byte that isn't UTF-8


def children(running, word):
    found = psutil.Process(running.process.pid).children()
    return [c for c in found if c.status() != psutil.STATUS_ZOMBIE and word in " ".join(c.cmdline())]


def backlog(home, numbers):
    for number in numbers:
        home.drop(f"in/{number} {ODD_LETTER}.txt", str(number))


def wait_until_done(home, count):
    wait_for(lambda: Counter(home.states()) == {"done": count})


@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_work_goes_on_after_a_signal_to_the_io_workers_and_they_exit_with_the_engine(home, how):
    home.profile("in", poll="100ms")
    backlog(home, range(400))
    running = home.monitor()
    wait_until_done(home, 400)
    for worker in wait_for(lambda: children(running, "batch_ops")):
        getattr(worker, how)()
    backlog(home, range(400, 600))
    wait_until_done(home, 600)
    assert sorted(int(path.read_text()) for path in (home / "out").iterdir()) == [*range(600)]
    assert len(home.names("in/processed")) == 600
    workers = children(running, "batch_ops")
    running.kill()
    wait_for(lambda: not any(map(is_alive, workers)))


def test_conversions_go_on_after_the_idle_workers_are_killed(home):
    home.profile("in", targets=[{"type": "folder", "path": "out", "convert": "htm"}])
    home.drop("in/a.csv", "a,b\n1,2\n")
    running = home.monitor()
    wait_until_done(home, 1)
    workers = children(running, "spawn_main")
    assert workers
    for worker in workers:
        worker.kill()
    wait_for(lambda: not any(map(is_alive, workers)))
    home.drop("in/b.csv", "a,b\n1,2\n")
    wait_until_done(home, 2)


def test_closing_a_pool_that_is_still_starting_leaves_none_of_its_processes():
    before, pool = {*multiprocessing.active_children()}, WorkerPool()
    pool.expect(["pdf"], (), Limits())
    started = {*multiprocessing.active_children()} - before
    pool.close()
    assert started
    assert not [process for process in started if process.is_alive()]
