"""Which writes to a PostgreSQL ledger wait for each other."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import select, update

from dispatcher_gui.ledger import memos
from dispatcher_gui.ledger.queue import intake
from dispatcher_gui.ledger.queue.packet_states import roll_up
from dispatcher_gui.ledger.schema import packets
from dispatcher_gui.ledger.store import Ledger
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Item
from dispatcher_gui.model.settings import Settings
from tests.support.postgres import new_database


@pytest.fixture
def two(home):
    """As two instances have it."""
    settings = Settings(ledger=new_database())
    with (
        closing(Ledger.open(home.model, settings)) as one,
        closing(Ledger.open(home.model, settings)) as other,
    ):
        yield one.db, other.db


@contextmanager
def in_mid_write(db, work, scope):
    """Gives a pool, on which to start the writes that are to meet this one."""
    has_worked, may_commit = threading.Event(), threading.Event()

    def slowly(connection):
        work(connection)
        has_worked.set()
        assert may_commit.wait(60)

    with ThreadPoolExecutor() as pool:
        write = pool.submit(db.write, slowly, scope=scope)
        try:
            assert has_worked.wait(60)
            yield pool
        finally:
            may_commit.set()
    write.result()


def accept(profile, count=1, **options):
    items = [Item("a.txt", (File.of("a.txt", b"a"),), profile=profile)] * count
    return lambda connection: [*intake.accept(connection, profile, items, 1.0, **options)]


def test_a_write_waits_for_its_own_profile_and_for_no_other(two):
    one, other = two
    with in_mid_write(one, accept("a"), "a") as pool:
        assert other.write(accept("b"), scope="b") == [2]
        waiting = [pool.submit(other.write, accept("a"), scope=scope) for scope in ("a", None)]
        assert not wait(waiting, 0.2).done
    assert sorted(write.result() for write in waiting) == [[3], [4]]


def test_a_parent_closes_when_its_parts_in_two_other_profiles_end_at_once(two):
    one, other = two
    [parent] = one.write(accept("a"))
    [first], [second] = (one.write(accept(key, parent=parent)) for key in "bc")
    one.write(lambda connection: connection.execute(update(packets).values(stage="sending")))

    def end(id):
        def work(connection):
            connection.execute(update(packets).filter_by(id=id).values(state="done", stage=None, finished=2))
            roll_up(connection, [parent])

        return work

    with in_mid_write(one, end(first), "b") as pool:
        later = pool.submit(other.write, end(second), scope="c")
        assert not wait([later], 0.2).done
    later.result()
    with one.read() as connection:
        assert connection.scalar(select(packets.c.verdict).filter_by(id=parent)) == "done"


def test_two_profiles_that_add_the_same_row_at_once_both_succeed(two):
    one, other = two

    def is_news(connection):
        return memos.is_news(connection, "scope", "key")

    with in_mid_write(one, is_news, "a") as pool:
        later = pool.submit(other.write, is_news, scope="b")
        assert not wait([later], 0.2).done
    assert later.result() is False
