"""A process that closes any handle on a file loses all its locks on it, SQLite's among them."""

import os
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of locks")


def locked(home):
    inodes = {
        int(words[-3].rpartition(":")[2])
        for words in map(str.split, Path("/proc/locks").read_text().splitlines())
        if "POSIX" in words and words[-4] == str(os.getpid())
    }
    return sorted(path.name for path in home.root.glob("ledger.db*") if path.stat().st_ino in inodes)


def test_a_file_picker_that_lists_the_home_leaves_the_ledger_locked(home, open_window):
    user = open_window()
    user.menu("Build packet…")
    user.click("Open")
    user.type("Name", str(home.root))
    user.click("Choose")
    user.select("Files", "ledger.db-shm")
    user.pick(home / "ledger.db")
    user.sees("Choose another file")
    assert locked(home) == ["ledger.db", "ledger.db-shm"]


def test_the_home_itself_is_not_listed_as_a_source(home, open_window):
    user = open_window()
    user.click("New")
    user.type("Folder", str(home.root))
    user.sees("holds Dispatcher's own files")
    assert locked(home) == ["ledger.db", "ledger.db-shm"]
