"""Long paths, read-only files and files that other programs hold, as Windows treats them."""

import errno
import logging
import os
import stat
import sys
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from dispatcher_gui.app.logs import LogFile
from dispatcher_gui.files.local.local_files import LocalFiles
from dispatcher_gui.system import portable_files
from dispatcher_gui.system.portable_files import long_path
from tests.support.homes import wait_for
from tests.support.windows import windows_only

LONG_NAME = f"{'Statement of account ' * 10}.csv"
_PATHS_OF_EVENT = {"open": 1, "os.rename": 2, "os.remove": 1, "os.mkdir": 1, "os.rmdir": 1, "os.scandir": 1}


@pytest.fixture
def path_limit():
    """Wine, and a Windows with long paths switched on, take any length. This refuses as any other Windows does."""
    limited = dict(_PATHS_OF_EVENT)

    def refuse(event, arguments):
        for path in map(str, arguments[: limited.get(event, 0)]):
            if "/" in path if path.startswith("\\\\?\\") else len(path) > 259:
                raise FileNotFoundError(errno.ENOENT, "The system cannot find the path specified", path)

    sys.addaudithook(refuse)
    yield
    limited.clear()  # a hook can't be removed


@contextmanager
def held(path, readable=True):
    """As Excel holds a workbook. A backup program may not even let others read it."""
    import win32file

    access, sharing = win32file.GENERIC_READ, win32file.FILE_SHARE_READ if readable else 0
    handle = win32file.CreateFile(str(path), access, sharing, None, win32file.OPEN_EXISTING, 0, None)
    try:
        yield
    finally:
        handle.Close()


def deliveries(home):
    with home.home_service() as service:
        return service.detail(1).deliveries


@windows_only
@pytest.mark.parametrize("after", ["archive", "delete", "keep"])
def test_a_file_whose_path_is_too_long_for_windows_is_delivered(home, path_limit, after):
    folder = "a folder with a long name " * 3 + "too"
    home.profile(
        "in",
        {"recursive": True, "after": after},
        [{"type": "folder", "path": f"out/{{{{ folder }}}}/{folder}"}],
    )
    original = Path(long_path(str(home / "in" / folder / LONG_NAME)))
    original.parent.mkdir(parents=True)
    original.write_bytes(b"a,b\n1,2\n")
    os.utime(original, (1e9, 1e9))
    home.once()
    assert home.states() == ["done"]
    assert Path(long_path(str(home / "out" / folder / folder / LONG_NAME))).read_bytes() == b"a,b\n1,2\n"
    assert original.exists() == (after == "keep")
    assert not [*(home / "in").glob(".dispatcher-*")]


@windows_only
def test_a_long_path_on_a_share_gets_the_prefix_for_shares():
    assert long_path(f"//server/share/in/./{LONG_NAME * 2}") == rf"\\?\UNC\server\share\in\{LONG_NAME * 2}"


def test_a_file_that_is_still_there_after_it_was_not_found_is_reported(home, monkeypatch):
    def not_found(files, old, new):
        raise FileNotFoundError(errno.ENOENT, "No such file", new)

    monkeypatch.setattr(LocalFiles, "rename", not_found)
    monkeypatch.setattr(
        "dispatcher_gui.files.local.batched_files.BatchedLocalFiles.rename_many", lambda *_: 0
    )
    home.profile("in")
    home.drop("in/a.csv")
    assert "may be too long" in repr(home.once())


def test_a_read_only_original_is_deleted_and_a_read_only_result_is_replaced(home):
    home.profile("in", {"after": "delete"}, [{"type": "folder", "path": "out", "if_exists": "replace"}])
    for path in home.drop("in/a.txt", "new"), home.write("out/a.txt", "old"):
        path.chmod(stat.S_IREAD)
    home.once()
    assert (home.states(), os.listdir(home / "in"), home.names("out")) == (["done"], [], ["a.txt"])
    assert (home / "out/a.txt").read_text() == "new"
    assert not (home / "out/a.txt").stat().st_mode & stat.S_IWUSR


@windows_only
@pytest.mark.parametrize("after", ["archive", "keep"])
def test_an_original_that_is_held_waits_and_is_taken_once_it_is_closed(home, after):
    home.profile("in", {"after": after})
    home.drop("in/b.txt")
    with held(home.drop("in/a.txt"), readable=after != "keep"):
        assert "a.txt" in repr(home.once())
        assert (home.states(), home.names("out")) == (["done"], ["b.txt"])
    home.once()
    assert (home.states(), home.names("out")) == (["done", "done"], ["a.txt", "b.txt"])


@windows_only
@pytest.mark.parametrize(
    ("if_exists", "expected"), [("replace", "new\n"), ("backup", "new\n"), ("append", "old\nnew\n")]
)
def test_a_delivery_to_a_held_file_waits_and_uses_no_tries(home, set_clock, if_exists, expected):
    home.profile("in", targets=[{"type": "folder", "path": "out", "if_exists": if_exists}])
    home.drop("in/a.txt", "new\n")
    result = home.write("out/a.txt", "old\n")
    with held(result), home.engine():
        wait_for(lambda: home.states() and "another program has it open" in repr(deliveries(home)))
        assert [delivery.attempts for delivery in deliveries(home)] == [0]
    set_clock(60)
    with home.engine():
        home.wait_for_states("done")
    assert result.read_text() == expected
    assert not [name for name in home.names("out") if name.startswith(".")]


def test_a_server_that_says_a_file_is_in_use_is_waited_for(home, monkeypatch, set_clock):
    refusals, replace = [*range(3)], LocalFiles.replace

    def in_use_at_first(files, old, new):
        if refusals:
            refusals.pop()
            raise OSError(errno.EBUSY, "it is open in Excel")
        replace(files, old, new)

    home.settings(retry={"attempts": 1})
    monkeypatch.setattr(LocalFiles, "replace", in_use_at_first)
    home.profile("in", targets=[{"type": "folder", "path": "out", "if_exists": "replace"}])
    home.drop("in/a.txt")
    for left in 2, 1, 0:
        with home.engine():
            wait_for(lambda left=left: len(refusals) <= left)
        set_clock(60 * (3 - left))
    with home.engine():
        home.wait_for_states("done")
    assert (refusals, [delivery.attempts for delivery in deliveries(home)]) == ([], [1])


@windows_only
def test_a_new_file_that_a_virus_scanner_holds_for_a_moment_still_gets_its_name(tmp_path):
    (temporary := tmp_path / ".a.tmp").touch()
    scanner = held(temporary)
    scanner.__enter__()
    threading.Timer(0.05, scanner.__exit__, [None] * 3).start()
    portable_files.rename_new(str(temporary), str(tmp_path / "a.txt"))
    assert os.listdir(tmp_path) == ["a.txt"]


@windows_only
def test_a_full_log_that_someone_is_reading_loses_no_line(tmp_path):
    path = tmp_path / "log"
    path.write_text("old\n")
    with closing(LogFile(path, maxBytes=1, backupCount=2, delay=True)) as log:
        with open(path):
            log.handle(logging.makeLogRecord({"msg": "while it is read"}))
        log.handle(logging.makeLogRecord({"msg": "afterwards"}))
    assert ((tmp_path / "log.1").read_text(), path.read_text()) == ("old\nwhile it is read\n", "afterwards\n")


@windows_only
def test_a_file_is_replaced_although_its_reader_closes_it_just_after_the_refusal(tmp_path, monkeypatch):
    def close_and_look(path):
        reader.close()
        return is_held(path)

    old, new, is_held = tmp_path / "a.toml", tmp_path / ".a.tmp", portable_files.is_held
    old.write_text("old")
    new.write_text("new")
    monkeypatch.setattr(portable_files, "is_held", close_and_look)
    with open(old) as reader:
        portable_files.replace(str(new), str(old))
    assert old.read_text() == "new"
