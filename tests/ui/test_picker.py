import os
import sys
import threading

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from dispatcher_gui.ui.widgets.picker import pick

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems have pickers of their own")
NAMES = slice(0, 1)


@pytest.fixture
def picking(home, open_window):
    for name in "b.csv", "A.txt", ".hidden", "year/may.csv":
        home.write(f"files/{name}", "x")
    user, chosen = open_window(), []

    def start(mode, place="files"):
        pick(user.window, "Choose", chosen.append, home / place, mode)
        return user, chosen

    return start


def enter(user, name):
    user.select("Files", name)
    user.find("Files").setFocus()
    QTest.keyClick(user.find("Files"), Qt.Key.Key_Return)


def test_folders_come_first_and_are_entered_and_left(home, picking):
    user, chosen = picking("file")
    user.shows_rows("Files", [["year"], ["A.txt"], ["b.csv"]], NAMES)
    enter(user, "year")
    user.shows_rows("Files", [["may.csv"]], NAMES)
    user.click("Up one folder")
    user.select("Files", "b.csv")
    user.finish("Choose")
    assert chosen == [home / "files/b.csv"]


def test_enter_on_a_folder_opens_it_without_choosing_it(home, picking):
    user, chosen = picking("folder")
    enter(user, "year")
    user.shows_rows("Files", [["may.csv"]], NAMES)
    assert chosen == []
    user.click("New folder")
    user.type("Folder name", "June")
    user.finish("Create")
    user.sees("year/June")
    user.finish("Choose")
    assert chosen == [home / "files/year/June"]


def test_typing_finds_a_file_in_a_crowded_folder(home, picking):
    for number in range(600):
        (home / f"files/{number:03}.pdf").touch()
    user, _ = picking("file")
    user.sees("There are 103 more")
    user.type("Name", "599")
    user.shows_rows("Files", [["599.pdf"]], NAMES)
    user.click("Choose")
    user.sees("599 isn't there")


def test_a_name_that_is_not_text_can_be_chosen(home, picking):
    odd = home / "files" / os.fsdecode(b"caf\xe9.csv")
    odd.touch()
    user, chosen = picking("file")
    user.select("Files", "caf")
    user.finish("Choose")
    assert chosen == [odd]


def test_saving_over_a_file_asks_first(home, picking):
    user, chosen = picking("save", "files/b.csv")
    user.click("Save")
    user.sees("Replace b.csv?")
    assert chosen == []
    user.finish("Replace")
    assert chosen == [home / "files/b.csv"]


def test_a_folder_that_never_answers_leaves_the_picker_usable(home, picking, monkeypatch):
    listing, revived, waiting = os.scandir, threading.Event(), []

    def hanging(path):
        if str(path).endswith("year"):
            waiting.append(threading.current_thread())
            revived.wait(60)
        return listing(path)

    monkeypatch.setattr(os, "scandir", hanging)
    user, _ = picking("file")
    enter(user, "year")
    user.sees("Looking…")
    user.click("Up one folder")
    user.shows_rows("Files", [["year"], ["A.txt"], ["b.csv"]], NAMES)
    assert threading.main_thread() not in user.until(lambda: waiting)
    revived.set()
