"""Instances that share a PostgreSQL ledger, as real processes."""

import signal
from collections import Counter

import psycopg
import pytest

from dispatcher_gui.ledger.locks import SITE_LOCK
from tests.support.homes import wait_for
from tests.support.postgres import new_database, postgres_server

OUT = {"type": "folder", "path": "out"}


@pytest.fixture
def ledger(home):
    url = new_database()
    home.settings(ledger=url, lease="3s")
    return url


def query(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def leader(ledger, instances):
    """The process that polls the inbox."""
    sql = (
        "SELECT i.name FROM memos m JOIN instances i ON m.value LIKE i.id || ' %'"
        " WHERE m.scope = 'source readers' AND m.key LIKE '%/in'"
    )

    def find():
        names = [name for (name,) in query(ledger, sql)]
        return next((each for each in instances if names and names[0].endswith(f" {each.process.pid}")), None)

    return wait_for(find)


def test_three_instances_lose_nothing_when_one_is_killed_and_another_is_paused(home, ledger):
    table = new_database()
    query(
        table, "CREATE TABLE queue (id serial PRIMARY KEY, xml_message text, status text, error_message text)"
    )
    home.profile("in", targets=[OUT | {"filename": "same.txt"}], poll="100ms")
    rows = {"type": "folder", "path": "rows", "filename": "{{ row.id }}.xml"}
    home.profile("rows", {"type": "sql-queue", "url": table, "table": "queue"}, [rows], poll="100ms")
    home.write("templates/tick.tml", "tick")
    tick = {"type": "folder", "path": "ticks", "template": "tick.tml", "convert": "asc"}
    home.profile("ticks", {"type": "schedule"}, [tick], cron="* * * * * ?")
    instances = [home.monitor() for _ in range(3)]
    arrived = 0

    def feed(count):
        nonlocal arrived
        for number in range(arrived, arrived + count):
            home.write(f"in/{number:04}.txt", str(number))
        query(
            table,
            f"INSERT INTO queue (xml_message, status) SELECT '<a/>', 'NONE' FROM generate_series(1, {count})",
        )
        arrived += count

    def delivered(least):
        return lambda: len(list((home / "out").glob("same*"))) >= least

    feed(300)
    wait_for(delivered(100))
    killed = leader(ledger, instances)
    killed.kill()
    instances.remove(killed)
    feed(300)
    wait_for(delivered(400))
    paused = leader(ledger, instances)
    paused.process.send_signal(signal.SIGSTOP)
    feed(300)
    wait_for(delivered(900))
    paused.process.send_signal(signal.SIGCONT)
    paused.wait_to_say("connected to the shared database again")
    feed(100)
    wait_for(delivered(1000))
    wait_for(lambda: query(table, "SELECT count(*) FROM queue WHERE status = 'DONE'") == [(1000,)])
    wait_for(lambda: len(list((home / "ticks").glob("[!.]*"))) > 3)
    assert [each.stop() for each in instances] == [0, 0]
    home.run("run", "--once")

    names = ["same.txt", *(f"same ({number}).txt" for number in range(2, 1001))]
    assert home.names("out") == sorted(names)
    assert [int((home / "out" / name).read_text()) for name in names] == list(range(1000))
    assert len(home.names("in/processed")) == 1000
    assert not list((home / "in").glob(".dispatcher*"))
    assert home.names("rows") == sorted(f"{number}.xml" for number in range(1, 1001))
    packets = home.packets()
    assert {packet.state for packet in packets} == {"done"}
    ticks = Counter(packet.name for packet in packets if packet.profile == "ticks")
    assert set(ticks.values()) == {1}
    assert len(home.names("ticks")) == len(ticks) > 3


def test_an_instance_goes_on_by_itself_after_the_ledgers_server_restarts(home, ledger):
    home.profile("in", poll="100ms")
    running = home.monitor()
    home.drop("in/a.txt")
    wait_for(lambda: home.names("in/processed") == ["a.txt"])
    postgres_server().stop()
    try:
        home.drop("in/b.txt")
        running.wait_to_say("can't be used")
    finally:
        postgres_server().start()
    wait_for(lambda: home.names("in/processed") == ["a.txt", "b.txt"])
    assert (running.stop(), home.names("out")) == (0, ["a.txt", "b.txt"])


def test_an_instance_that_lacks_a_profile_leaves_its_packets_to_one_that_has_it(home, ledger, tmp_path):
    home.settings(ledger=ledger, spool=str(tmp_path / "spool"))
    home.profile("in")
    other = type(home)(tmp_path / "other")
    other.write("settings.toml", (home / "settings.toml").read_text())
    with home.engine(), other.engine():
        for number in range(20):
            home.drop(f"in/{number}.txt")
        other.wait_for_states(*["done"] * 20)
    assert len(home.names("out")) == 20


def test_a_copied_ledger_is_whole_and_goes_on_where_the_old_one_stopped(home):
    home.profile("in", {"after": "keep"}, [OUT | {"if_exists": "error"}])
    home.write("out/b.txt", "in the way")
    home.drop("in/a.txt"), home.drop("in/b.txt", "large " * 20_000)
    home.once()
    before = [home.json(*command) for command in (["list"], ["show", "2"], ["notifications"])]
    url = new_database()
    assert "Copied 2 packets" in home.run("ledger", "copy", url).output
    assert "already in use" in home.run("ledger", "copy", url, status=2).output
    home.settings(ledger=url)
    assert [home.json(*command) for command in (["list"], ["show", "2"], ["notifications"])] == before

    (home / "out/b.txt").unlink()
    home.drop("in/c.txt")
    home.run("resubmit", "--all")
    home.run("run", "--once")
    assert [(packet.id, packet.state) for packet in home.packets()] == [(1, "done"), (2, "done"), (3, "done")]
    assert (home / "out/b.txt").read_text() == "large " * 20_000


def test_a_writer_that_is_paused_in_mid_write_loses_its_turn(home, ledger):
    home.profile("in", poll="100ms")
    with home.engine(), psycopg.connect(ledger) as paused:
        paused.execute(f"SELECT pg_advisory_xact_lock({SITE_LOCK})")
        home.drop("in/a.txt")
        wait_for(lambda: home.names("out") == ["a.txt"])
        with pytest.raises(psycopg.OperationalError):
            paused.execute("SELECT 1")


def test_an_open_office_carries_on_after_the_ledgers_server_restarts(home, ledger):
    with home.home_service() as home_service:
        first = home_service.submit_task(b"<a/>", "a.xml", None)
        postgres_server().stop(), postgres_server().start()
        assert home_service.detail(first).summary.name == "a.xml"
        assert home_service.submit_task(b"<b/>", "b.xml", None) == first + 1
