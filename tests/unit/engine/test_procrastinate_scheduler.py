"""Procrastinate's side of the scheduler, for instances on one real ledger."""

import threading
from contextlib import ExitStack, closing
from itertools import count

import pytest

from dispatcher_gui.engine.scheduler import procrastinate_schema
from dispatcher_gui.engine.scheduler.contract import Task, TaskKind
from dispatcher_gui.engine.scheduler.procrastinate_scheduler import ProcrastinateScheduler
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.errors import EvictedError
from tests.support.homes import wait_for
from tests.support.postgres import new_database, postgres_server


@pytest.fixture(scope="module")
def url():
    return new_database()


@pytest.fixture
def join(url, ids=count(1)):  # noqa: B008 (no id is used twice in one ledger)
    with ExitStack() as stack:

        def join(lease=15):
            db, id = stack.enter_context(closing(Database.postgresql(url))), next(ids)
            scheduler = stack.enter_context(closing(ProcrastinateScheduler(4, db, id, lease)))
            stack.callback(scheduler.stop)
            scheduler.id = id
            return scheduler

        yield join


def query(url, sql):
    return postgres_server().execute(sql, url.rpartition("/")[2])


def jobs(url, subject):
    sql = f"SELECT status::text FROM procrastinate_jobs WHERE args->>'subject' = '{subject}' ORDER BY id"
    return [status for (status,) in query(url, sql)]


class Held:
    """A task that goes on until `may_end` is set."""

    def __init__(self, scheduler, subject, is_exclusive=True, runs_here=True):
        self.runs, self.may_end, self.runs_here = 0, threading.Event(), runs_here
        task = Task(TaskKind.PLAN, subject, self._run, lambda: self.runs_here, lambda: is_exclusive)
        self.submit = lambda: scheduler.submit(task)
        scheduler.register(task)

    def _run(self):
        self.runs += 1
        assert self.may_end.wait(60)


def test_a_task_that_is_submitted_while_it_runs_goes_to_a_free_instance(join):
    tasks = [Held(join(), "shared", is_exclusive=False) for _ in range(3)]
    for number in 1, 2, 3:
        tasks[0].submit()
        wait_for(lambda: sum(task.runs for task in tasks) == number)  # noqa: B023
    assert [task.runs for task in tasks] == [1, 1, 1]
    for task in tasks:
        task.may_end.set()


def test_a_dead_instances_job_is_cleared_although_another_waits_with_its_queueing_lock(url, join):
    dead, survivor = join(), join()
    first, second = Held(dead, "ordered"), Held(survivor, "ordered", runs_here=False)
    first.submit()
    wait_for(lambda: first.runs)
    second.runs_here = True
    for _ in range(5):
        second.submit()
    wait_for(lambda: jobs(url, "ordered") == ["doing", "todo"])
    assert second.runs == 0
    second.may_end.set()
    survivor.release([dead.id])
    wait_for(lambda: second.runs and not jobs(url, "ordered"))
    first.may_end.set()
    with pytest.raises(EvictedError), dead.exclusive(TaskKind.POLL, "in"):
        pass
    with survivor.exclusive(TaskKind.POLL, "in"):
        assert jobs(url, "in") == ["doing"]


def test_one_instance_at_a_time_is_in_an_exclusive_block(url, join):
    first, second, entered = join(), join(), threading.Event()

    def enter():
        with second.exclusive(TaskKind.APPEND, "file"):
            entered.set()

    with first.exclusive(TaskKind.APPEND, "file"):
        (waiting := threading.Thread(target=enter)).start()
        wait_for(lambda: jobs(url, "file") == ["doing", "todo"])
        assert not entered.wait(0.2)
    waiting.join()
    assert entered.is_set()


def test_an_instance_is_stalled_once_its_heartbeat_is_older_than_the_lease(join):
    silent, watcher = join(lease=3600), join(lease=1)
    wait_for(watcher.stalled_instances)
    assert watcher.stalled_instances() == {silent.id}


def test_a_newer_procrastinates_migrations_are_applied_once(url, join, tmp_path, monkeypatch):
    join()
    (tmp_path / "99.00.00_01_more.sql").write_text("ALTER TABLE procrastinate_jobs ADD more text DEFAULT '%'")
    monkeypatch.setattr(procrastinate_schema.SchemaManager, "get_migrations_path", lambda: str(tmp_path))
    join(), join()
    assert query(url, "SELECT DISTINCT more FROM procrastinate_jobs") == [("%",)]
