"""Killed with -9 and started again, it delivers each file once and whole."""

import json
import random
import signal
import sys
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

import psutil
import pytest

from tests.support.homes import TrialHome, wait_for

CHECKOUT = Path(__file__).parents[2]
FILES = {"a.txt": "first\n", "b.txt": "second\n" * 20_000}
FOLDER = {"type": "folder", "path": "out"}


def killed_at_each_step(tmp_path, prepare):
    """Gives a home for each step, after the kill, until a run has too few steps to be killed."""
    for step in count(1):
        with closing(TrialHome(tmp_path / str(step))) as home:
            prepare(home)
            command = [sys.executable, "-m", "tests.support.crashing", str(step)]
            if (
                home.run("run", "--once", command=command, cwd=CHECKOUT, status=None).returncode
                != -signal.SIGKILL
            ):
                assert step > 15
                return
            yield home


def consume(home):
    """Takes the outputs away, as the next program would."""
    taken = [(path.name, path.read_text()) for path in (home / "out").glob("[!.]*")]
    for name, _ in taken:
        (home / "out" / name).unlink()
    return taken


def drop_files(home):
    for name, text in FILES.items():
        home.drop(f"in/{name}", text)


def assert_tidy(home, count):
    assert home.states() == ["done"] * count
    assert not [*home.root.glob("out/.*"), *home.root.glob("in/.*")]
    lines = [line for log in home.root.glob("logs/completed/*") for line in log.read_text().splitlines()]
    assert sorted(json.loads(line)["id"] for line in lines) == [packet.id for packet in home.packets()]


@pytest.mark.timeout(600)
def test_a_move_happens_once_even_if_its_result_is_taken_before_the_restart(tmp_path):
    def prepare(home):
        home.profile("in", {"after": "delete"}, [FOLDER])
        drop_files(home)

    for home in killed_at_each_step(tmp_path, prepare):
        early = consume(home)
        home.once()
        assert sorted(early + consume(home)) == sorted(FILES.items()), home.root
        assert_tidy(home, 2)
        assert list((home / "in").iterdir()) == []


@pytest.mark.timeout(600)
def test_each_of_several_targets_gets_each_file_once_and_mail_repeats_within_its_bound(tmp_path, mail_server):
    def prepare(home):
        home.settings(mail=mail_server.settings(connections=1))
        log = {"type": "file", "path": "log.txt", "if_exists": "append"}
        home.profile(
            "in", targets=[FOLDER, log, {"type": "email", "to": f"step{home.root.name}@example.com"}]
        )
        drop_files(home)

    for home in killed_at_each_step(tmp_path, prepare):
        early = consume(home)
        home.once()
        assert sorted(early + consume(home)) == sorted(FILES.items()), home.root
        assert (home / "log.txt").read_text() == "".join(FILES.values()), home.root
        assert home.names("in/processed") == list(FILES)
        assert_tidy(home, 2)
        mine = [m for m in mail_server.mails if m.recipients == [f"step{home.root.name}@example.com"]]
        copies = Counter(mail.message["Message-ID"] for mail in mine)
        assert sorted(copies.values()) in ([1, 1], [1, 2])
        if len(mine) == 3:
            events = [event["message"] for id in "12" for event in home.json("show", id)["events"]]
            assert any("may arrive twice" in message for message in events)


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
    assert_tidy(home, 3000)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
