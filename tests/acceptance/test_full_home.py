"""A spool, archive or log that can't be written is an outage, and the fault of no packet."""

import json
import zipfile

import pytest

from tests.support.faults import ends_well, task, told, warmed_up
from tests.support.homes import wait_for

OUT = {"type": "folder", "path": "out"}
LARGE = "".join(f"{number},some words\n" for number in range(20_000))
FULL = "No space left on device"


@pytest.mark.parametrize("fault", ["announced", "in mid-write", "read-only"])
def test_a_spool_that_cannot_take_a_file_leaves_it_with_its_source(home, faults, fault):
    running = warmed_up(home, faults)
    if fault == "read-only":
        faults.seal(home / "spool")
    else:
        faults.fill(home / "spool", 100_000, announced=fault == "announced")
    home.drop("in/a.csv", LARGE)
    (message,) = wait_for(lambda: told(home))
    assert str(home / "spool") in message and home.states() == ["done"]
    faults.mend()
    ends_well(home, running, 2)
    assert ((home / "out/a.csv").read_text(), len(told(home))) == (LARGE, 1)


def test_a_spool_that_fills_while_outputs_are_built_fails_no_packet(home, faults):
    home.settings(shares={"//s/all": "share"})
    home.write("share/a.txt", LARGE)
    home.profile("in", {"type": "manual"}, [OUT | {"convert": "htm"}], unpack=True)
    with zipfile.ZipFile(home / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("member.csv", LARGE)
    home.run("submit", home.write("a.xml", task("//s/all/a.txt", "//s/all/b.txt")))
    home.run("submit", "--profile", "in", home.write("a.csv", LARGE), home / "a.zip")
    faults.fill(home / "spool", 100_000)
    running = home.monitor(env=faults.env)
    home.wait_for_states(*["waiting"] * 3)
    assert [FULL in message and str(home / "spool") in message for message in told(home)] == [True] * 2
    faults.mend()
    ends_well(home, running, 4)
    for path in "share/b.txt", "out/a.htm", "out/member.htm":
        assert (home / path).read_text().count("some words") == 20_000


def test_spooled_files_are_private_in_a_spool_that_others_can_enter(home):
    home.settings(spool="big disk")
    (home / "big disk").mkdir()
    home.profile("in")
    home.drop("in/a.csv", LARGE)
    home.once()
    assert {path.stat().st_mode & 0o077 for path in (home / "big disk").iterdir()} == {0}


def test_a_full_archive_holds_back_the_end_of_a_packet_and_repeats_no_delivery(home, faults):
    home.settings(shares={"//s/all": "share"})
    home.write("share/a.txt", LARGE)
    home.run("submit", home.write("a.xml", task("//s/all/a.txt", "//s/all/b.txt", 'Archive="yes"')))
    faults.fill(home / "archive", 100_000)
    running = home.monitor(env=faults.env)
    (message,) = wait_for(lambda: told(home))
    assert FULL in message and str(home / "archive") in message
    faults.mend()
    ends_well(home, running, 1)
    assert [path.read_text() for path in (home / "archive").rglob("*") if path.is_file()] == [LARGE]
    assert home.names("share") == ["a.txt", "b.txt"]


def test_full_logs_stop_no_delivery_and_leave_no_torn_line(home, faults):
    running = warmed_up(home, faults)
    faults.fill(home / "logs", 100)
    home.drop("in/a.csv")
    (message,) = wait_for(lambda: told(home))
    assert FULL in message and str(home / "logs") in message
    home.drop("in/b.csv")
    wait_for(lambda: "b.csv" in home.names("out"))
    faults.mend()
    ends_well(home, running, 3)
    lines = [line for path in (home / "logs/completed").iterdir() for line in path.read_text().splitlines()]
    assert sorted(json.loads(line)["name"] for line in lines) == ["a.csv", "b.csv", "first.csv"]


@pytest.mark.parametrize(("ordered", "delivered"), [(True, []), (False, ["b.htm"])])
def test_a_packet_that_waits_for_the_spool_keeps_its_place_until_it_is_discarded(
    home, faults, ordered, delivered
):
    home.profile("in", {"type": "manual"}, [OUT | {"convert": "htm"}], ordered=ordered)
    home.run("submit", "--profile", "in", home.write("a.csv", LARGE), home.write("b.csv", "a,b\n1,2\n"))
    faults.fill(home / "spool", 100_000)
    home.run("run", "--once", env=faults.env, status=None)
    assert (home.states()[0], home.names("out")) == ("waiting", delivered)
    home.run("discard", 1)
    home.once()
    assert (home.states(), home.names("out")) == (["discarded", "done"], ["b.htm"])
