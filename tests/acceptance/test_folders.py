"""Watched folders: what is taken, when, in which order, and what becomes of the original."""

import os
import time

import pytest

from dispatcher_gui.files.local.batched_files import BatchedLocalFiles
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.files.writer.target import FileSystemTarget
from tests.support.homes import wait_for
from tests.support.windows import WINDOWS

ODD_NAME = "café.txt" if WINDOWS else os.fsdecode(b"caf\xe9.txt")

LOG = {"type": "file", "path": "log.txt", "if_exists": "append"}
REFUSED = {"type": "folder", "path": "out", "filename": "{{ nonsense }}"}


def order(home):
    return (home / "log.txt").read_text().split()


def taken_after(home, name):
    """Proof that a poll has been and gone since `name` was left alone."""
    home.drop(f"in/{name}")
    wait_for(lambda: name in home.names("out"))


def test_files_go_oldest_first_by_their_decoded_date_or_else_their_time(home):
    home.profile("in", targets=[LOG])
    for name in "20100219.txt", "b.txt", "20100218_16_42.txt", "a.txt", "20100218.txt":
        home.drop(f"in/{name}", name)
    for name, year in ("a.txt", 2009), ("b.txt", 2009):
        os.utime(home / "in" / name, (time.mktime((year, 1, 1, 0, 0, 0, 0, 0, -1)),) * 2)
    home.once()
    assert order(home) == ["a.txt", "b.txt", "20100218.txt", "20100218_16_42.txt", "20100219.txt"]


def test_order_holds_across_many_batches(home):
    home.profile("in", {"after": "delete"}, [{"type": "folder", "path": "out", "filename": "same.txt"}])
    (home / "in").mkdir()
    for number in range(2500):
        (home / f"in/{number:04}.txt").write_text(str(number))
        os.utime(home / f"in/{number:04}.txt", (1e9, 1e9))
    home.once()
    names = ["same.txt", *(f"same ({number}).txt" for number in range(2, 2501))]
    assert [int((home / "out" / name).read_text()) for name in names] == list(range(2500))
    assert list((home / "in").iterdir()) == []


@pytest.mark.parametrize("age", [0, 3600])
def test_a_writer_that_stalls_with_the_file_open_is_waited_for(home, age):
    home.profile("in", poll="50ms")
    (home / "in").mkdir()
    with open(home / "in/a.csv", "w") as writer:
        writer.write("first half, ")
        writer.flush()
        os.utime(home / "in/a.csv", (time.time() - age,) * 2)
        with home.engine():
            taken_after(home, "z.txt")
            assert home.names("out") == ["z.txt"]
            writer.write("second half")
            writer.close()
            home.wait_for_states("done", "done")
    assert (home / "out/a.csv").read_text() == "first half, second half"


def test_an_empty_file_waits_for_its_content(home):
    home.profile("in", poll="50ms")
    with home.engine():
        home.write("in/scan.pdf", b"")
        taken_after(home, "z.txt")
        (home / "in/scan.pdf").write_text("filled")
        home.wait_for_states("done", "done")
    assert (home / "out/scan.pdf").read_text() == "filled"


def test_a_file_renamed_into_place_needs_neither_quiet_nor_a_poll(home):
    home.profile("in", {"quiet": "1h"}, poll="1h")
    with home.engine() as engine:
        wait_for(lambda: engine.next_polls().get("in", 0) > time.time() + 60)
        (home / "in/b.csv.part").write_text("b")
        (home / "in/~$b.csv").write_text("lock")
        (home / "in/b.csv.part").rename(home / "in/b.csv")
        home.wait_for_states("done")
    assert (home.names("out"), home.names("in")) == (["b.csv"], ["~$b.csv"])


def test_without_events_a_file_is_taken_at_the_next_poll(home, monkeypatch):
    monkeypatch.setattr("dispatcher_gui.connectors.folder.source.LocalSource.watch", lambda *_: None)
    home.profile("in", poll="50ms")
    with home.engine():
        taken_after(home, "a.txt")
        taken_after(home, "b.txt")
    assert home.states() == ["done", "done"]


def test_an_older_file_in_its_quiet_time_goes_first(home):
    home.profile("in", {"quiet": "1s"}, [LOG])
    home.drop("in/20240102.txt", "later")
    home.write("in/20240101.txt", "earlier")
    home.once()
    assert order(home) == ["earlier", "later"]


@pytest.mark.parametrize("after", ["archive", "delete"])
def test_a_name_used_again_as_soon_as_it_is_free_loses_nothing(home, after):
    home.profile("in", {"after": after})
    with home.engine():
        for number in range(60):
            home.write("in/export.csv", str(number))
            wait_for(lambda: not (home / "in/export.csv").exists())
        home.wait_for_states(*["done"] * 60)
    assert sorted(int(path.read_text()) for path in (home / "out").iterdir()) == list(range(60))
    assert len(home.names("in/processed")) == (60 if after == "archive" else 0)


def test_odd_names_are_literal_delivered_and_listed(home):
    home.profile("in", {"path": "in[1]"}, pattern=r"café\.csv|.*\.txt")
    names = ["cafe\u0301.csv", "a(2) {{x}} 100%41.txt", "x" * 250 + ".txt", ODD_NAME]
    for _ in range(2):
        for name in names:
            home.drop(f"in[1]/{name}")
        home.once()
    assert [packet["state"] for packet in home.json("list")] == ["done"] * 8
    assert len(home.names("out")) == len(home.names("in[1]/processed")) == 8
    assert {*names[:3]} <= {*home.names("out")}


def test_links_hidden_folders_and_its_own_folders_are_left_alone(home):
    home.profile(
        "in", {"recursive": True, "ignore": "*.bak"}, [{"type": "folder", "path": "out/{{ folder }}"}]
    )
    for path in "a.txt", "north/a.txt", ".git/b.txt", "processed/c.txt", "failed/d.txt", "e.BAK":
        home.drop(f"in/{path}")
    (home / "in/link.txt").symlink_to(home.write("secret.txt", "secret"))
    home.once()
    assert (home.names("out"), home.names("out/north")) == (["a.txt"], ["a.txt"])
    assert home.names("in/processed/north") == ["a.txt"]
    assert not list((home / "in").glob(".dispatcher*"))


def test_with_a_marker_only_the_marker_counts(home):
    home.profile("in", {"done_file": "{{ name }}.done", "quiet": "1h"})
    home.write("in/a.csv", "a"), home.write("in/a.csv.done", ""), home.drop("in/b.csv")
    home.once()
    assert (home.names("out"), home.names("in")) == (["a.csv"], ["b.csv"])
    assert home.names("in/processed") == ["a.csv", "a.csv.done"]


def test_a_kept_file_is_taken_again_only_when_its_content_changes(home):
    home.profile("in", {"after": "keep"}, [LOG])
    for content in "one", "one", "two", "two":
        home.drop("in/a.txt", content)
        home.once()
    assert (order(home), home.names("in")) == (["one", "two"], ["a.txt"])


def test_an_original_corrected_in_failed_is_read_again_but_todays_namesake_is_not(home):
    home.profile("in", {"archive_to": "elsewhere/done", "failed_to": "elsewhere/bad"}, [REFUSED])
    home.drop("in/a.txt", "first"), home.drop("in/b.txt", "wrong")
    home.once()
    home.drop("in/a.txt", "second")
    home.once()
    home.write("elsewhere/bad/b.txt", "corrected")
    home.profile("in", {"archive_to": "elsewhere/done", "failed_to": "elsewhere/bad"}, [LOG])
    home.run("resubmit", "--all")
    home.once()
    assert order(home) == ["first", "corrected", "second"]
    assert (home.names("elsewhere/bad"), len(home.names("elsewhere/done"))) == ([], 3)


def test_an_original_that_changes_after_it_was_read_is_taken_again(home):
    home.profile("in", {"after": "delete"})
    home.drop("in/first.txt")
    home.once()
    (home / "out").rename(home / "away")
    home.drop("in/a.txt", "as read")
    home.once()
    [claimed] = (home / "in").glob(".dispatcher*/a.txt")
    claimed.write_text("as changed")
    (home / "away").rename(home / "out")
    home.once(), home.once()
    assert [(home / "out" / name).read_text() for name in ("a.txt", "a (2).txt")] == ["as read", "as changed"]


def test_a_moved_file_is_as_readable_as_a_written_one(home):
    home.profile("in", {"after": "delete"})
    home.drop("in/private.txt").chmod(0o600)
    usual = home.drop("in/usual.txt").stat()
    home.once()
    assert (home / "out/usual.txt").stat().st_ino == usual.st_ino
    assert (home / "out/private.txt").stat().st_mode == usual.st_mode
    assert list((home / "in").iterdir()) == []


def test_a_packet_that_no_target_wants_is_archived_even_where_originals_are_deleted(home):
    home.profile("in", {"after": "delete"}, [{"type": "folder", "path": "out", "when": "size > 100"}])
    home.drop("in/a.txt")
    home.once()
    assert (home.states(), home.names("in/processed")) == (["skipped"], ["a.txt"])


def test_two_profiles_on_one_folder_never_both_take_a_file(home):
    for key in "one", "two":
        home.profile(key, {"path": "in"})
    names = [home.drop(f"in/{number:03}.txt").name for number in range(300)]
    home.once()
    assert home.names("out") == names


def test_a_file_past_the_limit_fails_alone_and_is_read_once_the_limit_is_raised(home):
    home.settings(limits={"file": "1KB"})
    home.profile("in")
    home.drop("in/big.txt", "x" * 2000), home.drop("in/small.txt")
    [failed] = home.once().failed
    assert "limit" in failed.error
    assert home.names("in/failed") == ["big.txt"]
    home.settings()
    home.run("resubmit", "--all")
    home.once()
    assert (home / "out/big.txt").stat().st_size == 2000


def test_nothing_is_taken_while_the_disk_is_nearly_full(home):
    home.settings(limits={"free_space": "9000TB"})
    home.profile("in")
    home.drop("in/a.txt")
    assert "too full" in home.once().problems[0]
    assert home.names("in") == ["a.txt"]
    home.settings()
    home.once()
    assert home.names("out") == ["a.txt"]


def test_old_originals_are_cleared_from_the_archive_by_when_they_were_put_there(home):
    home.profile("in", {"archive_days": 1})
    os.utime(home.drop("in/a.txt"), (1e9, 1e9))
    home.once(), home.once()
    assert home.names("in/processed") == ["a.txt"]
    home.profile("in", {"archive_days": 1e-9})
    home.once()
    assert home.names("in/processed") == []


@pytest.mark.parametrize(
    ("source", "target", "pattern", "refused"),
    [
        ({}, {"path": "in"}, "", True),
        ({}, {"path": "in/out"}, "", False),
        ({"recursive": True}, {"path": "in/out"}, "", True),
        ({}, {"path": "in", "convert": "htm"}, r".*\.csv", False),
        ({}, {"path": "in", "convert": "htm"}, r".*\.(csv|htm)", True),
        ({"archive_to": "in"}, {"path": "out"}, "", True),
    ],
)
def test_a_profile_that_would_feed_itself_is_refused(home, source, target, pattern, refused):
    home.profile("in", source, [{"type": "folder", **target}], pattern=pattern)
    with home.home_service() as home_service:
        assert ("taken again" in home_service.profiles.broken.get("in", "")) == refused


def refuse(monkeypatch, operation, name):
    """As the system does to another account's file. The tests may run as root, to whom it refuses nothing."""
    real = getattr(LocalFiles, operation)

    def refusing(files, path, *others):
        if path.endswith(name):
            raise PermissionError(13, "Permission denied", path)
        return real(files, path, *others)

    monkeypatch.setattr(LocalFiles, operation, refusing)
    monkeypatch.setattr(BatchedLocalFiles, "rename_many", LocalFiles.rename_many)


def test_a_file_that_may_not_be_moved_is_named_and_holds_up_no_other(home, monkeypatch):
    home.profile("in")
    home.drop("in/a.txt"), home.drop("in/b.txt")
    refuse(monkeypatch, "rename", "a.txt")
    [problem] = home.once().problems
    assert f"{home / 'in/a.txt'}: can't be taken" in problem
    assert (home.names("in"), home.names("out")) == (["a.txt"], ["b.txt"])


def test_a_kept_file_that_couldnt_be_read_is_delivered_once_when_it_can_be(home, monkeypatch):
    home.profile("in", {"after": "keep"})
    original = home.drop("in/a.txt")
    with monkeypatch.context() as patch:
        refuse(patch, "reader", "a.txt")
        assert "Permission denied" in home.once().failed[0].error
    original.chmod(0o640)
    home.run("resubmit", "--all")
    home.once(), home.once()
    assert (home.states(), home.names("out")) == (["done"], ["a.txt"])


def test_a_resubmit_never_takes_a_later_packets_original_for_a_correction(home):
    home.profile("in", targets=[REFUSED])
    for content in "north", "south-west":
        for earlier in (home / "in/failed").glob("*"):
            earlier.unlink()
        home.drop("in/export.txt", content)
        home.once()
    home.profile("in", targets=[LOG])
    home.run("resubmit", "--all")
    home.once()
    assert (order(home), home.names("in/failed")) == (["north", "south-west"], [])


@pytest.mark.parametrize("made_again", [True, False])
def test_staged_files_that_go_with_their_folder_are_written_again(home, monkeypatch, made_again):
    def land(target, intents, real=FileSystemTarget.land):
        if not (home / "old").exists():
            (home / "out").rename(home / "old")
            (home / "out").mkdir() if made_again else None
        return real(target, intents)

    monkeypatch.setattr(FileSystemTarget, "land", land)
    home.profile("in")
    names = [home.drop(f"in/{name}.txt").name for name in "abc"]
    home.once()
    (home / "out").mkdir(exist_ok=True)
    home.once()
    assert (home.states(), home.names("out")) == (["done"] * 3, names)


def test_the_home_itself_is_never_watched(home):
    home.profile("itself", {"path": "."})
    outside = {"type": "folder", "path": "out"}
    home.profile("above", {"path": "..", "recursive": True}, [outside])
    home.drop("notes.txt"), home.drop("../a.txt")
    assert "own files" in home.once().broken[0]
    assert home.names("out") == ["a.txt"]


def test_a_file_from_the_future_is_taken_after_one_quiet_time(home):
    home.profile("in", {"quiet": "300ms"})
    home.write("in/a.txt", "words", age=-600)
    assert home.once().counts == {"done": 1}


def test_a_kept_file_that_is_being_written_again_waits_for_a_new_marker(home):
    home.profile("in", {"after": "keep", "done_file": "{{ name }}.done"}, [LOG])
    home.drop("in/A.TXT", "first"), home.drop("in/A.TXT.DONE", "")
    home.once()
    home.write("in/A.TXT", "sec")
    assert "A.TXT.done hasn't arrived" in home.once().left[0]
    home.write("in/A.TXT", "second"), home.write("in/A.TXT.DONE", "")
    home.once()
    assert order(home) == ["first", "second"]


@pytest.mark.parametrize("archive_to", ["archive", "data", "out", "."])
def test_archive_days_is_refused_where_it_would_delete_other_files(home, archive_to):
    home.profile("in", {"path": "data/in", "archive_to": archive_to, "archive_days": 1})
    with home.home_service() as home_service:
        assert "archive_days" in home_service.profiles.broken["in"]


def test_a_recursive_profile_leaves_another_profiles_originals_alone(home):
    home.profile("sub", {"path": "data/sub"})
    home.drop("data/sub/a.txt")
    home.once()
    home.profile("all", {"path": "data", "recursive": True})
    home.once()
    assert home.names("out") == home.names("data/sub/processed") == ["a.txt"]


def test_a_folder_that_is_deleted_and_made_again_is_watched_again(home):
    home.profile("in", {"quiet": "1h"}, poll="50ms")
    with home.engine() as engine:
        for _ in range(2):
            polled = time.time()
            wait_for(lambda: engine.next_polls().get("in", 0) > polled + 0.5)  # noqa: B023
            if not (home / "gone").exists():
                (home / "in").rmdir(), (home / "in").mkdir(), (home / "gone").touch()
        home.write("in/a.txt", "words")
        home.wait_for_states("done")
