"""How instances that share a PostgreSQL ledger divide the work. Most are engines in this process."""

import json
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.homes import TrialHome, wait_for
from tests.support.postgres import new_database, postgres_server
from tests.support.web import Reply, WebServer


@pytest.fixture
def ledger(home):
    url = new_database()
    home.settings(ledger=url, spool=str(home / "spool"))
    return url


def query(url, sql):
    return postgres_server().execute(sql, url.rpartition("/")[2])


def other_home(home, name):
    other = TrialHome(home.root.with_name(name))
    other.write("settings.toml", (home / "settings.toml").read_text())
    return other


@contextmanager
def engines(*homes):
    with ExitStack() as stack:
        yield [stack.enter_context(home.engine()) for home in homes]


def polled(running):
    return [len(engine.next_polls()) for engine in running]


def test_sources_spread_evenly_and_move_on_when_an_instance_loses_their_profiles(home, ledger):
    homes, keys = [home, other_home(home, "second"), other_home(home, "third")], "abcdef"
    for each in homes:
        for key in keys:
            each.profile(key, {"path": str(home / key)}, [{"type": "folder", "path": str(home / "out")}])
    with engines(*homes) as running:
        wait_for(lambda: polled(running) == [2, 2, 2])
        for key in keys:
            (home / f"profiles/{key}.toml").unlink()
        wait_for(lambda: polled(running) == [0, 3, 3])
        for key in keys:
            home.drop(f"{key}/{key}.txt")
        home.wait_for_states(*["done"] * 6)
    assert home.names("out") == [f"{key}.txt" for key in keys]


def test_several_instances_plan_for_one_busy_profile_and_the_files_keep_their_order(home, ledger):
    target = {"type": "folder", "path": "out", "filename": "same.txt", "convert": "asc"}
    home.profile("in", targets=[target], enabled=False)
    for number in range(200):
        home.drop(f"in/{number:03}.txt", str(number))
    with engines(home, home, home), home.home_service() as home_service:
        home_service.switch("in", True)
        wait_for(lambda: query(ledger, "SELECT count(*) FROM packets WHERE state = 'done'") == [(200,)])
    assert query(ledger, "SELECT count(DISTINCT holder) > 1 FROM packets") == [(True,)]
    names = ["same.txt", *(f"same ({number}).txt" for number in range(2, 201))]
    assert [int((home / "out" / name).read_text()) for name in names] == [*range(200)]


def test_an_instance_that_is_run_for_one_profile_leaves_the_others_alone(home, ledger):
    home.profile("a", targets=[{"type": "profile", "profile": "b"}]), home.profile("b")
    with home.engine("a") as first, home.engine("b") as second:
        wait_for(lambda: [[*engine.next_polls()] for engine in (first, second)] == [["a"], ["b"]])
        for number in range(10):
            home.drop(f"a/a{number}.txt"), home.drop(f"b/b{number}.txt")
        home.once()
        home.wait_for_states(*["done"] * 30)
    assert query(ledger, "SELECT DISTINCT profile, holder FROM packets ORDER BY 1") == [("a", 1), ("b", 2)]


def test_two_processes_that_append_to_one_file_lose_no_row(home, ledger):
    paths = {"a": "out/all/{{ stem[0] }}.json", "b": "out/{{ 'all' }}/{{ stem[0] }}.json"}
    for key, path in paths.items():
        home.profile(key, targets=[{"type": "file", "path": path, "convert": "json", "if_exists": "append"}])
    running = [home.start("run", key) for key in paths]
    for each in running:
        each.wait_to_say("Monitoring")
    rows = [(key, f"{number % 3}-{key}{number}") for number in range(30) for key in paths]
    for key, row in rows:
        home.drop(f"{key}/{row}.csv", f"row\n{row}\n")
    wait_for(lambda: query(ledger, "SELECT count(*) FROM packets WHERE state = 'done'") == [(60,)])
    found = Counter(
        each["row"] for file in (home / "out/all").iterdir() for each in json.loads(file.read_text())
    )
    assert found == Counter(row for _, row in rows)
    assert query(ledger, "SELECT max(attempts) FROM deliveries") == [(1,)]  # no write met another's


def test_polls_that_find_nothing_make_no_jobs(home, ledger):
    home.profile("in", poll="20ms")
    with home.engine():
        wait_for(lambda: query(ledger, "SELECT 1 FROM memos WHERE scope = 'source readers'"))
        time.sleep(0.5)
        [(jobs,)] = query(ledger, "SELECT last_value FROM procrastinate_jobs_id_seq")
    assert jobs < 6


def test_a_web_source_is_fetched_once_for_each_poll_although_it_moves_between_instances(home, ledger):
    with WebServer() as web:
        for key in "abc":
            web.pages[f"/{key}"] = Reply(key)
            home.profile(key, {"type": "http", "url": web.url(f"/{key}")}, poll="1h")
        with home.engine() as first:
            home.wait_for_states(*["done"] * 3)
            with engines(home, home) as later:
                wait_for(lambda: polled([first, *later]) == [1, 1, 1])
                wait_for(lambda: all(min(each.next_polls().values()) > time.time() + 600 for each in later))
                assert len(web.requests) == 3


def test_a_rate_holds_for_the_whole_site(home, ledger, mail_server):
    home.settings(ledger=ledger, mail=mail_server.settings(rate="2/h"))
    home.profile("in", targets=[{"type": "email", "to": "stores@example.org"}])
    with engines(home, home, home) as running:
        wait_for(lambda: sum(polled(running)) == 1)
        time.sleep(0.3)
        for number in range(6):
            home.drop(f"in/{number}.txt")
        wait_for(lambda: query(ledger, "SELECT count(*) FROM deliveries") == [(6,)] and mail_server.mails)
        time.sleep(0.5)
        assert len(mail_server.mails) == 1


def test_a_loop_is_stopped_although_its_sources_are_on_different_instances(home, ledger):
    home.profile("a", targets=[{"type": "folder", "path": "b", "when": "name != 'other'"}])
    home.profile("b", targets=[{"type": "folder", "path": "a"}])
    with engines(home, home, home) as running:
        wait_for(lambda: sorted(polled(running)) == [0, 1, 1])
        home.drop("a/one.txt")
        home.wait_for_states(*["done"] * 6, "error")


def test_a_home_with_a_spool_of_its_own_is_refused(home, ledger):
    home.profile("in")
    home.once()
    stranger = other_home(home, "stranger")
    stranger.settings(ledger=ledger)
    [marker] = (home / "spool").glob("ledger-*.txt")
    for command in ["check", "--connect"], ["run"]:
        assert marker.name in stranger.run(*command, status=2).output
    marker.rename(stranger / "spool" / marker.name)
    assert not stranger.once().problems


def test_an_engine_on_sqlite_imports_nothing_of_procrastinate(home):
    home.profile("in"), home.drop("in/a.txt")
    script = "import sys; from dispatcher_gui.cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "--home", home.root, "run", "--once"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert home.names("out") == ["a.txt"]
    assert not {"procrastinate", "psycopg"} & {*modules}
