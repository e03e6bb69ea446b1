"""Disks that are full, read-only or unmounted: a clear message, nothing lost, and work resumes by itself."""

import errno

import pytest

from tests.support.faults import ends_well, task, told, warmed_up
from tests.support.homes import wait_for

OUT = {"type": "folder", "path": "out"}
LARGE = "".join(f"{number},some words\n" for number in range(20_000))
FULL = "No space left on device"


def visible(home, folder):
    return [name for name in home.names(folder) if not name.startswith(".")]


@pytest.mark.parametrize("fault", ["full", "full in mid-write", "read-only", "forbidden"])
def test_a_target_that_cannot_be_written_keeps_the_source_and_shows_no_partial_file(home, faults, fault):
    running = warmed_up(home, faults, retry={"attempts": 1})
    if fault.startswith("full"):
        faults.fill(home / "out", room=100_000 * (fault != "full"))
    else:
        faults.seal(home / "out", errno.EROFS if fault == "read-only" else errno.EACCES)
    home.drop("in/a.csv", LARGE), home.drop("in/b.csv", "small")
    home.wait_for_states("done", "waiting", "waiting")
    assert visible(home, "out") == ["first.csv"]
    assert [path.read_text() for path in (home / "in").rglob("a.csv")] == [LARGE]
    faults.mend()
    ends_well(home, running, 3)
    assert home.names("out") == home.names("in/processed") == ["a.csv", "b.csv", "first.csv"]
    assert (home / "out/a.csv").read_text() == LARGE
    (message,) = told(home)
    assert str(home / "out") in message and "carries on by itself" in message


def test_an_append_that_the_disk_cuts_short_is_completed_once(home, faults):
    running = warmed_up(
        home, faults, targets=[{"type": "file", "path": "out/log.txt", "if_exists": "append"}]
    )
    before = (home / "out/log.txt").read_text()
    faults.fill(home / "out", room=len(LARGE) * 3 // 2)
    home.drop("in/a.txt", LARGE)
    running.wait_to_say(FULL)
    faults.mend()
    ends_well(home, running, 2)
    assert ((home / "out/log.txt").read_text(), home.names("out")) == (before + LARGE, ["log.txt"])


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_home_that_cannot_be_written_only_delays_the_work(home, faults, tmp_path, fault):
    inbox, out = tmp_path / "in", tmp_path / "out"
    home.profile("in", {"path": str(inbox)}, [OUT | {"path": str(out)}], poll="50ms")
    home.drop(inbox / "first.csv")
    running = home.monitor(env=faults.env)
    running.wait_to_say("Delivered")
    faults.fill(home.root, 20_000) if fault == "full" else faults.seal(home.root)
    for number in range(30):
        home.drop(inbox / f"{number}.csv", str(number))
    running.wait_to_say(f"Dispatcher's database {home.model.ledger}")
    faults.mend()
    ends_well(home, running, 31)
    assert home.names(out) == home.names(inbox / "processed")
    assert [(out / f"{number}.csv").read_text() for number in range(30)] == [*map(str, range(30))]


def test_with_a_full_home_a_command_says_so_and_accepts_nothing(home, faults, tmp_path):
    home.profile("in", {"type": "manual"})
    home.once()
    file = home.write(tmp_path / "a.csv", LARGE)
    faults.fill(home.root)
    for command in ["submit", "--profile", "in", file], ["run", "--once"]:
        refused = home.run(*command, env=faults.env, status=None)
        assert refused.returncode and not refused.stdout and str(home.root) in refused.stderr
    assert home.states() == []


def test_a_log_that_cannot_be_written_fails_no_command(home, faults):
    faults.fill(home / "logs")
    running = home.monitor(env=faults.env)
    assert running.stop() == 0 and not home.model.log.stat().st_size


def test_a_read_only_source_is_one_notification_and_keeps_its_files(home, faults):
    running = warmed_up(home, faults)
    faults.seal(home / "in")
    home.drop("in/a.csv")
    faults.wait_for_refusals(3)
    assert (home.names("in"), home.states()) == (["a.csv"], ["done"])
    faults.mend()
    ends_well(home, running, 2)
    (message,) = told(home)
    assert str(home / "in") in message and "Read-only" in message


def test_originals_wait_for_a_folder_that_cannot_take_them(home, faults):
    running = warmed_up(home, faults, {"archive_to": "kept"})
    faults.seal(home / "kept")
    home.drop("in/a.csv", "words")
    (message,) = wait_for(lambda: told(home))
    assert "can't be moved, deleted or marked yet" in message and "Read-only" in message
    faults.mend()
    assert wait_for(lambda: (home / "kept/a.csv").exists())
    ends_well(home, running, 2)
    assert home.names("out") == home.names("kept") == ["a.csv", "first.csv"]


@pytest.mark.parametrize("folder", ["in", "out"])
def test_an_unmounted_folder_is_an_outage_and_not_an_empty_folder(home, faults, tmp_path, folder):
    faults.mount(home / folder)
    running = warmed_up(home, faults)
    faults.unmount(home / folder)
    home.drop(tmp_path / "unmounted/a.csv" if folder == "in" else "in/a.csv")
    wait_for(lambda: "not mounted" in home.run("status").stdout)
    assert running.stop() == 0
    running = home.monitor(env=faults.env)
    faults.mount(home / folder)
    ends_well(home, running, 2)
    assert (home.names("out"), len(told(home))) == (["a.csv", "first.csv"], 1)


@pytest.mark.parametrize("fault", ["unmounted", "read-only"])
def test_a_task_packet_waits_for_the_share_that_it_writes_to(home, faults, fault):
    home.settings(shares={"//s/all": "share"}, retry={"attempts": 1})
    home.profile("in", {"type": "packets"}, poll="50ms")
    faults.mount(home / "share")
    home.drop("in/data.txt", "words")
    home.drop("in/1.xml", task("data.txt", "//s/all/1.txt"))
    running = home.monitor(env=faults.env)
    running.wait_to_say("Delivered")
    faults.unmount(home / "share") if fault == "unmounted" else faults.seal(home / "share")
    home.drop("in/2.xml", task("data.txt", "//s/all/new/2.txt"))
    (message,) = wait_for(lambda: told(home))
    assert str(home / "share") in message
    faults.mount(home / "share") if fault == "unmounted" else faults.mend()
    ends_well(home, running, 2)
    assert (home / "share/new/2.txt").read_text() == "words"
