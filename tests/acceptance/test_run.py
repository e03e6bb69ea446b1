"""`run`, `run --once`, `submit`, `start` and `stop`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support.homes import COMMAND, environment, wait_for
from tests.support.windows import WINDOWS, press_ctrl_c

MAIL = [{"type": "email", "to": ["desk@example.org"]}]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_run_needs_no_profiles_and_stops_cleanly_on_a_signal(home, how):
    running = home.monitor()
    assert running.stop(how) == 0
    assert "Traceback" not in running.output


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_process_group_fails_no_conversion_in_flight(home, how):
    import psutil

    home.write(
        "templates/slow.tml", "{% for a in range(3000) %}{% for b in range(9000) %}{% endfor %}{% endfor %}ok"
    )
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "template": "slow.tml"}])
    home.drop("inbox/a.txt")
    running = home.monitor()
    workers = psutil.Process(running.process.pid).children
    wait_for(lambda: any(worker.cpu_times().user > 0.45 for worker in workers()) or home.names("out"))
    press_ctrl_c(running.process) if WINDOWS else os.killpg(running.process.pid, how)  # as systemd does
    assert running.process.wait(60) == 0
    assert "Traceback" not in running.output
    home.once()
    assert (home.states(), home.names("out")) == (["done"], ["a.txt"]), running.output


def test_a_second_run_exits_2_and_leaves_the_first_working(home):
    home.profile("inbox")
    home.monitor()
    assert "already running" in home.run("run", status=2).stderr
    home.write("inbox/a.txt", "a")
    home.wait_for_states("done")


def test_run_with_names_monitors_only_those(home):
    home.profile("a", name="First")
    home.profile("b")
    home.drop("a/a.txt")
    home.drop("b/b.txt")
    running = home.monitor("First")
    home.wait_for_states("done")
    running.stop()
    assert (home.names("out"), home.names("b")) == (["a.txt"], ["b.txt"])


def test_a_bad_pattern_is_explained_and_stops_no_other_profile(home):
    home.profile("bad", pattern="*.csv")
    home.profile("good")
    home.drop("bad/a.csv")
    home.drop("good/b.csv")
    said = home.run("run", "--once", status=2).stdout
    assert "bad.toml: pattern" in said and r".*\.csv" in said
    assert (home.names("bad"), home.names("out")) == (["a.csv"], ["b.csv"])
    home.run("run", "--once", "good")
    home.run("run", "bad", status=2)


def test_once_waits_out_one_quiet_time(home):
    home.profile("inbox", {"quiet": "2s"})
    home.write("inbox/fresh.txt", "just written")
    done = home.run("run", "--once")
    assert (home.names("out"), done.stdout) == (["fresh.txt"], "1 packet: 1 done.\n")
    assert "Delivered fresh.txt" in done.stderr


def test_once_names_a_file_that_is_not_complete_and_leaves_it(home):
    home.profile("inbox")
    home.write("inbox/empty.txt", "")
    assert "Not taken yet: empty.txt" in home.run("run", "--once").stdout
    assert home.names("inbox") == ["empty.txt"]


def test_once_waits_for_a_retry_that_is_due_within_five_seconds(home, mail_server):
    home.settings(mail=mail_server.settings(), retry={"wait": "1s"})
    home.profile("inbox", targets=MAIL)
    home.drop("inbox/a.txt")
    mail_server.answer("desk@example.org", "450 4.2.2 Mailbox full")
    home.run("run", "--once")
    assert (len(mail_server.mails), home.json("show", 1)["deliveries"][0]["attempts"]) == (1, 2)


def test_once_names_a_packet_whose_retry_is_further_off(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile("inbox", targets=MAIL)
    home.drop("inbox/a.txt")
    mail_server.answer("desk@example.org", "450 4.2.2 Mailbox full")
    said = home.run("run", "--once", status=1).stdout
    assert "Still waiting: a.txt (packet 1)" in said and "Mailbox full" in said
    assert home.states() == ["waiting"]


def test_once_probes_an_unreachable_server_once_and_a_later_run_takes_up_what_is_left(home, mail_server):
    home.settings(mail=mail_server.settings(connections=1))
    home.profile("inbox", targets=MAIL)
    for name in "abc":
        home.drop(f"inbox/{name}.txt")
    mail_server.greeting = "421 4.3.2 Closed for repairs"
    for runs in 1, 2:
        assert "Closed for repairs" in home.run("run", "--once", status=1).stdout
        assert mail_server.connections == runs
    assert home.states() == ["waiting"] * 3
    assert len(home.json("notifications")) == len(home.json("status")["outages"]) == 1

    mail_server.greeting = None
    home.run("run", "--once")
    assert len(mail_server.mails) == 3


def test_once_does_not_count_an_earlier_runs_error_against_it(home):
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "filename": "{{ nothing }}"}])
    home.drop("inbox/a.txt")
    home.run("run", "--once", status=1)
    assert home.run("run", "--once").stdout == "No packets.\n"


def test_once_reports_a_source_folder_that_is_not_there(home, tmp_path):
    home.profile("inbox", {"path": str(tmp_path / "unmounted")})
    assert "unmounted" in home.run("run", "--once", status=1).stdout


def test_once_runs_a_switched_off_profile_only_when_it_is_named(home):
    home.profile("inbox", enabled=False)
    home.drop("inbox/a.txt")
    home.run("run", "--once")
    assert home.names("out") == []
    home.run("run", "--once", "inbox")
    assert home.names("out") == ["a.txt"]


def test_once_hands_its_work_to_the_engine_that_holds_the_home(home):
    home.profile("watched")
    home.profile("other")
    running = home.monitor("watched")
    home.drop("other/a.txt")
    assert home.run("run", "--once").stdout == "1 packet: 1 done.\n"
    assert home.names("out") == ["a.txt"]
    running.wait_to_say("Delivered a.txt")


def test_an_interrupted_once_says_so_and_loses_nothing(home):
    home.profile("inbox", {"quiet": "60s"})
    home.write("inbox/fresh.txt", "just written")
    running = home.start("run", "--once")
    wait_for(lambda: (home / "engine.lock").exists())
    assert running.stop() == 1
    assert "Nothing is lost" in running.output and "Traceback" not in running.output
    assert home.names("inbox") == ["fresh.txt"]


def test_once_shows_a_progress_bar_on_a_terminal(home):
    home.profile("inbox")
    home.drop("inbox/a.txt")
    ours, theirs = os.openpty()
    command = [*COMMAND, "--home", home.root, "run", "--once"]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment(TERM="xterm")) as process:
        os.close(theirs)
        seen = b""
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # Linux ends a terminal with EIO
            while more := terminal.read(4096):
                seen += more
    assert process.returncode == 0
    assert b"Dispatching" in seen and b"1 packet: 1 done." in seen


def test_submit_only_queues_and_keeps_the_bytes_it_was_given(home):
    home.profile("desk", {"type": "manual"})
    small, large = home.write("a.txt", "first"), home.write("b.bin", b"x" * 200_000)
    assert home.run("submit", small, large, "--profile", "desk").stdout == "1\n2\n"
    assert home.states() == ["queued", "queued"]
    small.write_text("second")
    large.unlink()
    home.run("run", "--once")
    assert ((home / "out/a.txt").read_text(), (home / "out/b.bin").stat().st_size) == ("first", 200_000)


def test_submit_queues_none_if_one_file_cannot_be_read(home):
    home.profile("desk", {"type": "manual"})
    done = home.run("submit", home.write("a.txt", "a"), home / "gone.txt", "--profile", "desk", status=2)
    assert "gone.txt can't be read" in done.stderr
    assert home.states() == []


@pytest.mark.parametrize("with_engine", [False, True])
def test_submit_wait_sees_its_files_through_and_tells_of_failure(home, with_engine):
    home.profile("desk", {"type": "manual"}, [{"type": "folder", "path": "out", "convert": "htm"}])
    if with_engine:
        home.monitor()
    done = home.run("submit", "-", "--name", "a.csv", "--profile", "desk", "--wait", stdin="a,b\n1,2\n")
    assert (done.stdout, home.names("out")) == ("1\n", ["a.htm"])
    failed = home.run("submit", home.write("b.bin", "b"), "--profile", "desk", "--wait", status=1)
    assert failed.stdout == "2\n" and "b.bin can't be converted" in failed.stderr


def test_submit_wait_polls_no_folder_and_gives_the_patterns_fields(home):
    targets = [{"type": "folder", "path": "out", "filename": "{{ firm }}-{{ date.year }}.txt"}]
    home.profile("inbox", {"date_format": "YYYYMMDD"}, targets, pattern=r"(?P<firm>[a-z]+)_.*")
    home.drop("inbox/other_20200101.txt")
    home.run("submit", home.write("acme_20190304.txt", "a"), "--profile", "inbox", "--wait")
    assert (home.names("out"), home.names("inbox")) == (["acme-2019.txt"], ["other_20200101.txt"])


def test_stop_holds_new_files_and_queued_deliveries_until_start(home):
    home.profile("inbox", name="Invoices", poll="50ms")
    home.monitor()
    home.run("stop", "Invoices")
    home.drop("inbox/dropped.txt")
    said = home.run("submit", home.write("queued.txt", "q"), "--profile", "inbox", "--wait", status=1).stderr
    time.sleep(0.3)
    assert "Invoices is stopped" in said
    assert (home.names("out"), home.names("inbox"), home.states()) == ([], ["dropped.txt"], ["queued"])
    assert [profile["state"] for profile in home.json("status")["profiles"]] == ["stopped"]

    home.run("start", "inbox")
    home.wait_for_states("done", "done")


def test_a_stop_outlasts_the_engine(home):
    home.profile("inbox")
    home.drop("inbox/a.txt")
    home.run("stop", "inbox")
    assert "is stopped" in home.run("run", "--once", "inbox", status=1).stdout
    assert home.names("inbox") == ["a.txt"]


def test_several_submits_that_wait_at_once_are_each_delivered_once(home):
    home.profile("desk", {"type": "manual"})
    files = [home.write(f"{number}.txt", "a") for number in range(4)]
    waiting = [home.start("submit", file, "--profile", "desk", "--wait") for file in files]
    assert [each.process.wait(60) for each in waiting] == [0] * 4, [each.output for each in waiting]
    assert home.names("out") == [file.name for file in files]


def test_once_tells_of_a_failure_by_mail_before_it_exits(home, mail_server):
    home.settings(mail=mail_server.settings(), notifications={"to": ["ops@example.com"]})
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "filename": "{{ nothing }}"}])
    home.drop("inbox/a.txt")
    home.run("run", "--once", status=1)
    assert [mail.recipients for mail in mail_server.mails] == [["ops@example.com"]]


def test_once_waits_for_the_holder_to_end_what_it_has_delivered(home):
    home.profile("in", {"type": "manual"}, [{"type": "command", "args": [sys.executable, "-c", ""]}])
    home.monitor()
    home.run("submit", home.write("a.txt", "words"), "--profile", "in", "--wait")
    assert home.states() == ["done"]
