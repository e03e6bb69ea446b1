"""Profiles that feed each other in a loop, and profiles that want one file."""

import sqlite3
import sys
import time
from contextlib import closing

import pytest

from dispatcher_gui.app.checks import check_home
from dispatcher_gui.app.dry_run import open_dry_run
from dispatcher_gui.engine.neighbours.example_names import example_names
from dispatcher_gui.model.patterns import NamePattern
from tests.support.dovecot import Account, letter
from tests.support.homes import wait_for
from tests.support.rabbitmq import Queue
from tests.support.remote.folders import remote_folder

TABLE = "a,b\n1,2\n"
CSV, JSON = r".*\.csv", r".*\.json"


def folder(path, **keys):
    return {"type": "folder", "path": path, **keys}


def unseen(path, **keys):
    """A condition hides the loop from `check`."""
    return folder(path, when="size > 0", **keys)


def checked(home):
    with open_dry_run(home.model) as dry_run:
        return {verdict.subject: verdict for verdict in check_home(dry_run)}


def refused(home):
    return sorted(subject[0] for subject, verdict in checked(home).items() if verdict.problems)


def notifications(home):
    return [each["message"] for each in home.json("notifications")]


def run_until_still(home):
    count = -1
    while count != (count := len(home.states())):
        assert count < 40
        home.once()
    return home.packets()


SFTP = {"type": "remote", "username": "clerk", "password": "env:PASSWORD"}
LOOPS = {
    "two folders": {"a": ({}, folder("b")), "b": ({}, folder("a"))},
    "four folders": {key: ({}, folder(onward)) for key, onward in zip("abcd", "bcda", strict=True)},
    "conversions": {
        "a": ({"pattern": CSV}, folder("b", convert="json")),
        "b": ({"pattern": JSON}, folder("a", convert="csv")),
    },
    "growing names": {"a": ({}, folder("b", filename="to-{{ name }}")), "b": ({}, folder("a"))},
    "a hand-over": {
        "a": ({}, {"type": "profile", "profile": "b"}),
        "b": ({"source": {"type": "manual"}}, folder("a")),
    },
    "a templated path": {
        "a": ({}, folder("b/{{ now.year }}")),
        "b": ({"source": {"recursive": True}}, folder("a")),
    },
    "archives": {"a": ({"source": {"archive_to": "b"}}, folder("out")), "b": ({}, folder("a"))},
    "a server": {
        "a": ({}, SFTP | {"url": "sftp://127.0.0.1/in"}),
        "b": ({"source": SFTP | {"url": "sftp://127.0.0.1/in/"}, "poll": "1m"}, folder("a")),
    },
}
KEEP = {"source": {"after": "keep"}}
HARMLESS = {
    "other types": {
        "a": ({"pattern": CSV}, folder("b", convert="json")),
        "b": ({"pattern": JSON}, folder("a", convert="xml")),
    },
    "other names": {
        "a": ({"pattern": "new-.*"}, folder("b", filename="old-{{ name }}")),
        "b": ({}, folder("a")),
    },
    "a subfolder that isn't watched": {"a": ({}, folder("b/{{ now.year }}")), "b": ({}, folder("a"))},
    "a mirror": {
        "a": (KEEP, folder("b", if_exists="replace")),
        "b": (KEEP, folder("a", if_exists="replace")),
    },
    "skipped duplicates": {"a": ({"skip_duplicates": "1d"}, folder("b")), "b": ({}, folder("a"))},
}


def set_up(home, profiles):
    for key, (keys, target) in profiles.items():
        home.profile(key, targets=[target], **keys)


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_that_shows_in_the_profiles_is_refused(home, loop):
    set_up(home, LOOPS[loop])
    home.profile("feeder", targets=[folder("a")])
    assert refused(home) == [*LOOPS[loop]]
    assert "for ever: " in checked(home)["a.toml"].problems[0]


@pytest.mark.parametrize("loop", HARMLESS)
def test_a_loop_of_folders_that_no_file_keeps_going_round_still_works(home, loop):
    set_up(home, HARMLESS[loop])
    assert refused(home) == []
    home.drop("a/new-1.csv", TABLE)
    assert {packet.state for packet in run_until_still(home)} <= {"done", "skipped"}


def test_an_edit_that_closes_a_loop_stops_it_and_one_that_opens_it_starts_both(home):
    set_up(home, {"a": ({}, folder("b")), "b": ({}, folder("out"))})
    with home.engine():
        home.profile("b", targets=[folder("a")])
        wait_for(lambda: any("for ever" in each for each in notifications(home)))
        home.drop("a/one.txt")
        home.profile("b", targets=[folder("out")])
        wait_for(lambda: home.names("out") == ["one.txt"])


COPY = {"type": "command", "args": [sys.executable, "-c", "import shutil,sys; shutil.copy(*sys.argv[1:])"]}
HIDDEN = {
    "a condition": {"a": ({}, unseen("b")), "b": ({}, folder("a"))},
    "new names": {
        "a": ({}, unseen("b", convert="json", filename="{{ id }}.json")),
        "b": ({}, folder("a", convert="csv")),
    },
    "a hand-over": {
        "a": ({}, {"type": "profile", "profile": "b"}),
        "b": ({"source": {"type": "manual"}}, unseen("a")),
    },
    "parts": {"a": ({"split_by": "a"}, folder("b")), "b": ({"batch": True}, folder("a"))},
    "numbered copies": {"a": (KEEP, unseen("b")), "b": (KEEP, folder("a"))},
    "a growing file": {
        "a": (KEEP, unseen("b", if_exists="append")),
        "b": (KEEP, folder("a", if_exists="append")),
    },
}


@pytest.mark.parametrize("loop", [*HIDDEN, "a program"])
def test_a_hidden_loop_is_stopped_after_three_rounds_even_if_each_is_a_run_of_its_own(home, loop):
    program = COPY | {"args": [*COPY["args"], "{{ file }}", str(home / "a")]}
    set_up(home, HIDDEN.get(loop, {"a": ({}, program)}))
    assert refused(home) == []
    home.drop("a/one.csv", TABLE)
    packets = run_until_still(home)
    [stopped] = [packet for packet in packets if packet.state == "error"]
    assert "loop of profiles 3 times" in stopped.error


def test_a_loop_with_many_files_is_stopped_under_a_running_engine(home):
    set_up(home, HIDDEN["a condition"])
    for number in range(30):
        home.drop(f"a/{number}.csv", TABLE)
    with home.engine():
        wait_for(lambda: len(home.names("a/failed")) == 30)
    assert len(home.states()) == 30 * 7


@pytest.mark.parametrize("is_loop", [True, False], ids=["a loop", "the same file again"])
def test_a_folder_is_known_under_its_address_on_a_server(home, is_loop):
    with closing(remote_folder("ftp", home.root, gated=False)) as remote:
        watched = remote.path if is_loop else home / "a"
        home.profile("a", {"path": str(watched)}, [{"type": "remote", **remote.settings()}])
        for _ in range(1 if is_loop else 5):
            home.drop(watched / "one.csv", TABLE)
            states = [packet.state for packet in run_until_still(home)]
        assert states == (["done"] * 3 + ["error"] if is_loop else ["done"] * 5)
        assert not [name for name in remote.names() if name.endswith(".tmp")]


def test_a_profile_that_mails_its_own_mailbox_is_stopped(home, mail_server):
    home.settings(mail=mail_server.settings())
    account = Account(home)
    to_itself = {"type": "email", "to": "orders@example.com", "subject": "Fwd: {{ subject }}"}
    home.profile("mail", account.source(), [to_itself], poll="1m")
    account.put(letter({"a.csv": TABLE}))
    for _ in range(3):
        home.once()
        account.put(mail_server.mails[-1].data)
    home.once()
    assert home.states() == ["done"] * 3 + ["error"]


def test_the_memory_of_recent_outputs_holds_no_subject_name_or_argument(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": "orders@example.com", "subject": "Your PIN is {{ name }}"}
    program = COPY | {"args": [*COPY["args"], "{{ file }}", str(home / "{{ name }}.copy")]}
    home.profile("a", targets=[mail, program])
    home.drop("a/sesame.csv", TABLE)
    home.once()
    with closing(sqlite3.connect(home.model.ledger)) as ledger:
        [(remembered,)] = ledger.execute("SELECT value FROM memos WHERE scope = 'recent outputs'")
    assert home.states() == ["done"]
    assert '"email"' in remembered and '"command"' in remembered and "sesame" not in remembered


def test_a_profile_that_publishes_to_its_own_queue_is_stopped(home):
    queue = Queue(home.root)
    home.profile("bus", {"type": "amqp", **queue.settings()}, [{"type": "amqp", **queue.settings()}])
    queue.put(b"words")
    with home.engine():
        home.wait_for_states("done", "done", "done", "error")


def test_the_same_file_handed_in_again_and_again_is_no_loop(home):
    set_up(home, {"a": ({}, folder("b")), "b": ({}, folder("out", if_exists="replace"))})
    for _ in range(6):
        home.drop("a/alive.txt")
        home.once()
    assert {packet.state for packet in run_until_still(home)} == {"done"}


@pytest.mark.parametrize(
    "pattern",
    [
        "",
        CSV,
        r".*\.(csv|xlsx?)",
        r"(?P<c>\w+)_\d{8}\.csv",
        r"^(?!old)inv[-_ ]?[0-9]{2,4}(\.pdf|\.tif)$",
        "a|b",
    ],
)
def test_usual_patterns_have_example_names(pattern):
    assert example_names(NamePattern(pattern))


@pytest.mark.parametrize(
    ("one", "other", "warned"),
    [
        ({"pattern": CSV}, {"pattern": CSV}, True),
        ({"pattern": "invoice_.*"}, {"pattern": CSV}, True),
        ({}, {"source": {"after": "keep"}}, True),
        ({"source": {"recursive": True}}, {"source": {"path": "in/north"}}, True),
        ({"pattern": CSV}, {"pattern": JSON}, False),
        (KEEP, KEEP, False),
        ({}, {"enabled": False}, False),
        ({}, {"source": {"path": "in/processed"}}, False),
    ],
)
def test_check_notes_two_profiles_that_want_one_file(home, one, other, warned):
    for key, keys in ("a", one), ("b", other):
        home.profile(key, **keys | {"source": {"path": "in"} | keys.get("source", {})})
    assert any('"a" and "b" both take' in each for each in checked(home)["a.toml"].advice) == warned


def test_a_file_that_two_profiles_want_gives_one_notification(home):
    home.profile("a", {"path": "in"}, pattern=r"..7.*")
    home.profile("b", {"path": "in"}, pattern=r".q.*\.csv")
    home.once()
    assert notifications(home) == []
    for name in "aq7.csv", "bq7.csv":
        home.drop(f"in/{name}")
        home.once()
    [words] = notifications(home)
    assert "both take files such as aq7.csv" in words


@pytest.mark.parametrize(
    ("other", "left"),
    [
        ({"source": {"path": "in"}}, ["theirs.csv"]),
        ({"source": {"path": "in", "archive_days": 90}}, ["theirs.csv"]),
        ({"source": {"path": "in", "archive_days": 3}}, []),
        ({"source": {"archive_to": "in/processed"}, "enabled": False}, ["theirs.csv"]),
        ({"source": {"failed_to": "in/processed", "archive_days": 1}}, ["theirs.csv"]),
        ({"source": {"path": "in", "misspelt": 1}}, ["ours.txt", "theirs.csv"]),
        ({}, []),
    ],
)
def test_a_profile_purges_no_original_that_another_still_keeps(home, monkeypatch, other, left):
    home.profile("in", {"archive_days": 1})
    home.profile("other", pattern=CSV, **other)
    for name in "ours.txt", "theirs.csv":
        home.write(f"in/processed/{name}", "words")
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + 5 * 86400)
    home.once("in")
    assert home.names("in/processed") == left
