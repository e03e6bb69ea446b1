"""What a program is given, and what its ending leads to."""

import json
import os
import sys

import psutil
import pytest

from dispatcher_gui.connectors.command.settings import CommandSettings
from dispatcher_gui.connectors.command.target import CommandTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed
from tests.support.deliveries import context_in, deliver, ship
from tests.support.homes import wait_for
from tests.support.windows import WINDOWS

FILE = File.of("a b.txt", b"words")
PYTHON = sys.executable, "-S", "-c"
ECHO = *PYTHON, "import json, sys; print(json.dumps(sys.argv[1:]))"


@pytest.fixture
def command(tmp_path):
    return lambda *args, **keys: CommandTarget(CommandSettings(args=args, **keys), context_in(tmp_path))


def run(target, **fields):
    (outcome,) = deliver(target, ship(target, FILE, **fields))
    return outcome


@pytest.mark.parametrize("value", ["a b", "; touch x", "$(touch x)", "'\"", "", "a\nb", "*", "{{ file }}"])
def test_a_field_is_exactly_one_argument(command, value):
    said = run(command(*ECHO, "{{ value }}", "--to={{ value }}"), value=value).note
    assert json.loads(said) == [value, f"--to={value}"]


@pytest.mark.parametrize(
    "written", ["{{ value }}", "{{ '' }}{{ value | trim }}", "{% if id %}{{ value }}{% endif %}"]
)
def test_a_field_that_would_be_an_option_is_refused_unless_the_options_have_ended(command, written):
    with pytest.raises(DispatcherError, match="take for an option"):
        run(command(*ECHO, written), value="-v")
    assert json.loads(run(command(*ECHO, "x", "--", written), value="-v").note) == ["x", "--", "-v"]


def test_an_option_that_the_profile_spells_out_may_depend_on_a_field(command):
    assert run(command(*ECHO, "x", "{% if id %}-v{% endif %}")).note == '["x", "-v"]'


@pytest.mark.parametrize(
    "args",
    [
        ["{{ name }}"],
        ["/bin/sh", "-c", "wc {{ file }}"],
        ["env", "bash", "-ec", "echo {{ name }}"],
        ["PowerShell.exe", "-Command", "Get-Item", "{{ file }}"],
    ],
)
def test_a_field_cannot_be_the_program_or_part_of_a_shells_script(command, args):
    assert "field" in command(*args).problems()[0]


def test_a_batch_file_gets_no_field_that_it_would_obey(command, tmp_path):
    (tmp_path / "load.bat").write_text("@echo ran\n" if WINDOWS else "#!/bin/sh\necho ran\n")
    (tmp_path / "load.bat").chmod(0o700)
    assert run(command("./load.bat", "{{ value }}"), value="a b") == Done("ran")
    assert "would take for a command" in run(command("./load.bat", "{{ value }}"), value="a&b").why


def test_the_file_has_its_own_name_and_is_gone_afterwards(command, tmp_path):
    (path,) = json.loads(run(command(*ECHO, "{{ file }}")).note)
    assert os.path.isabs(path) and os.path.basename(path) == FILE.name
    assert [*(tmp_path / "spool").iterdir()] == []


def test_without_the_file_among_the_arguments_it_is_the_input(command):
    assert run(command(*PYTHON, "print(input())")) == Done("words")


def test_a_failure_gives_the_status_and_the_end_of_what_was_said(command):
    outcome = run(
        command(*PYTHON, "print('x' * 5_000_000, 'no such ledger'); exit_ = SystemExit(3); raise exit_")
    )
    assert isinstance(outcome, Failed) and not outcome.uncertain and len(outcome.why) < 1200
    assert "status 3" in outcome.why and outcome.why.endswith("no such ledger")


def test_a_missing_program_is_named_by_check_and_by_the_delivery(command):
    target = command("./not-there")
    assert target.advice() == [run(target).why] and "not-there" in target.advice()[0]


def test_a_time_out_ends_the_children_too_and_leaves_it_to_a_person(command, tmp_path):
    script = "(sleep 60 & echo $! >> pids); setsid sleep 60 & echo $! >> pids; wait"
    outcome = run(command("sh", "-c", script, timeout=1))
    assert outcome.uncertain and "timeout" in outcome.why

    def has_ended(pid):
        try:
            return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    first, second = (tmp_path / "pids").read_text().split()
    wait_for(lambda: has_ended(first) and has_ended(second), 10)


def test_a_profile_runs_it_on_the_converted_output(home):
    target = {
        "type": "command",
        "args": [*PYTHON, "import shutil, sys; shutil.copy(*sys.argv[1:])", "{{ file }}", "{{ stem }}.copy"],
        "convert": "tab",
    }
    home.profile("inbox", targets=[target])
    home.drop("inbox/a b.csv", "x,y\n1,2\n")
    home.once()
    assert (home.states(), (home / "a b.copy").read_text()) == (["done"], "x\ty\n1\t2\n")
