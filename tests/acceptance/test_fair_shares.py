"""Slow work in one profile doesn't hold up another."""

import threading
import time
from contextlib import closing

from dispatcher_gui.engine.scheduler import thread_pool
from dispatcher_gui.engine.workers.worker_scheduler import WorkerScheduler
from dispatcher_gui.model.settings import Limits
from tests.support.homes import wait_for

ENDLESS = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"


def test_a_conversion_gets_past_endless_ones_that_hold_every_process_and_thread(home):
    home.settings(workers=1)
    home.write("templates/endless.txt.tml", ENDLESS)
    home.profile("slow", targets=[{"type": "folder", "path": "never", "template": "endless.txt.tml"}])
    home.profile("quick", targets=[{"type": "folder", "path": "out", "convert": "json"}])
    for number in range(9):
        home.drop(f"slow/{number}.csv", "a,b\n1,2\n")
    home.monitor()
    wait_for(lambda: "running" in home.states())
    home.drop("quick/small.csv", "a,b\n1,2\n")
    wait_for(lambda: home.names("out") == ["small.json"])


def test_a_backlog_lets_another_owner_have_its_turn():
    with closing(WorkerScheduler(1)) as scheduler:
        backlog = [scheduler.submit("busy", time.sleep, [0.05], Limits()) for _ in range(200)]
        backlog[0].result()
        scheduler.submit("other", time.sleep, [0], Limits()).result()
        assert not backlog[-1].done()


def test_the_pool_replaces_a_thread_that_a_slow_task_holds_and_shrinks_afterwards():
    threads, release, ran = thread_pool.ThreadPool(1), threading.Event(), threading.Event()
    before = set(threading.enumerate())
    threads.run(release.wait)
    threads.run(ran.set)
    wait_for(lambda: threads.replace_slow_threads() or ran.is_set())
    release.set()
    wait_for(lambda: len(set(threading.enumerate()) - before) == 1)
    ran.clear()
    threads.run(ran.set)
    assert ran.wait(30)
    threads.stop()
