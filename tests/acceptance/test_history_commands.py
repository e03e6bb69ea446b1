"""`list`, `show`, `status` and `notifications`, and what all the commands have in common."""

import os
import subprocess
import sys

import pytest

from tests.support.homes import COMMAND, TrialHome, dispatcher, environment
from tests.support.windows import WINDOWS

CONTROL = "\x7f" if WINDOWS else "\x1b"  # a name on Windows can't hold an escape character
ODD = f"[red]a[b] {CONTROL}[2J.txt"


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    home = TrialHome(tmp_path_factory.mktemp("history"))
    targets = [{"name": "filing", "type": "folder", "path": "out", "convert": "htm", "when": "size > 1"}]
    home.profile("inbox", targets=targets, name="Invoices")
    for name, content in ("20200101.csv", "a,b\n1,2\n"), ("20200102.bin", "bytes"), (ODD, "x"):
        home.drop(f"inbox/{name}", content)
    home.once()
    return home


def test_list_gives_every_packet_oldest_first(history):
    rows = [(p["id"], p["profile"], p["name"], p["state"], p["parent"]) for p in history.json("list")]
    assert rows == [
        (1, "Invoices", "20200101.csv", "done", None),
        (2, "Invoices", "20200102.bin", "error", None),
        (3, "Invoices", ODD, "skipped", None),
    ]


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        (("--state", "Error", "--state", "done"), [1, 2]),
        (("--profile", "Invoices", "--search", "CONVERTED"), [2]),
        (("--profile", "inbox", "--since", "1h"), [1, 2, 3]),
        (("--since", "2999-01-01"), []),
    ],
)
def test_list_filters(history, options, ids):
    assert [packet["id"] for packet in history.json("list", *options)] == ids


def test_show_adds_deliveries_and_events(history):
    shown = history.json("show", 1)
    (delivery,) = shown["deliveries"]
    assert [delivery[key] for key in ("target", "state", "attempts", "error")] == ["filing", "done", 1, None]
    assert (shown["error"], shown["events"][0]["message"]) == (None, "Accepted.")
    assert "can't be converted" in history.run("show", 2).stdout


def test_status_and_notifications_tell_of_the_error(history):
    status = history.json("status")
    assert (status["running"], status["packets"]["error"], status["unread"]) == (False, 1, 1)
    assert "Invoices" in history.run("status").stdout
    (notification,) = history.json("notifications")
    assert notification["packet"] == 2 and "20200102.bin" in notification["message"]
    assert "packet 2" in history.run("notifications").stdout


def test_status_sees_a_running_engine(home):
    with home.engine():
        assert home.json("status")["running"] is True


@pytest.mark.parametrize("arguments", [("list",), ("show", 3)])
def test_a_name_is_plain_text_and_cannot_steer_the_terminal(history, arguments):
    assert ODD.replace(CONTROL, "?") in history.run(*arguments, env={"PYTHONIOENCODING": "ascii"}).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("list", "--state", "eror"), 'Did you mean "error"?'),
        (("list", "--since", "last week"), "2026-03-01"),
        (("list", "--profile", "invoice"), 'no profile "invoice"'),
        (("show", "99999999999999999999"), "no packet"),
        (("show", "one"), "integer"),
        (("start", "nobody"), "The profiles are: inbox."),
        (("run", "--id", "7"), "--once"),
        (("run", "--once", "inbox", "--id", "7"), "sql-queue"),
        (("lsit",), "list"),
        ((), "no display"),
    ],
)
def test_wrong_usage_exits_2_and_says_what_to_do(history, arguments, words):
    done = history.run(*arguments, status=2)
    assert words in done.stderr and done.stdout == ""


@pytest.mark.parametrize("command", ["run", "status"])
def test_a_home_that_is_a_file_is_a_set_up_error(tmp_path, command):
    (tmp_path / "file").write_text("")
    assert "can't be used" in dispatcher("--home", tmp_path / "file", command, status=2).stderr


def test_a_damaged_ledger_is_named(home):
    home.write("ledger.db", "not a database " * 100)
    assert "ledger" in home.run("list", status=2).stderr


def test_the_home_comes_from_the_environment_unless_it_is_given(history, home):
    variable = {"DISPATCHER_HOME": str(history.root)}
    assert "Invoices" in dispatcher("status", env=variable).stdout
    assert home.run("list", "--json", env=variable).stdout == "[]\n"


def test_a_closed_pipe_is_quiet(history):
    reading, writing = os.pipe()
    os.close(reading)
    command = [*COMMAND, "--home", history.root, "list"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, env=environment())
    os.close(writing)
    assert done.stderr == b""


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (("--help",), {"PySide6", "rich", "sqlalchemy", "pydantic"}),
        (("status",), {"PySide6", "rich", "alembic"}),
        (("run", "--once"), {"PySide6", "rich", "alembic"}),
    ],
)
def test_a_command_loads_only_what_it_needs(home, arguments, unwanted):
    done = home.run(*arguments, command=[sys.executable, "-X", "importtime", *COMMAND[1:]])
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & unwanted


def test_a_conversion_process_loads_nothing_of_the_commands():
    code = "import sys, dispatcher_gui.cli; print(*sys.modules)"
    loaded = dispatcher(command=[sys.executable, "-c", code]).stdout.split()
    assert [name for name in loaded if name.startswith(("dispatcher_gui.", "typer"))] == [
        "dispatcher_gui.cli"
    ]
