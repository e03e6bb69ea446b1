"""No work of the window's goes on while its process ends."""

import tempfile
import threading
import time

from dispatcher_gui.ui.main_window.safeguards import end_background_work
from dispatcher_gui.ui.widgets import background


def test_a_preview_that_is_open_at_the_end_is_closed_and_its_files_are_deleted(
    home, open_window, tmp_path, monkeypatch
):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    home.profile("inbox")
    home.drop("inbox/a.txt")
    user = open_window()
    before = {*temporary.iterdir()}
    user.click("Preview")
    user.sees("gives 1 output")
    assert {*temporary.iterdir()} - before
    end_background_work(user.window)
    assert user.front is user.window
    assert {*temporary.iterdir()} <= before


def test_a_task_is_waited_for_but_not_for_ever(qapp):
    released, finished = threading.Event(), []
    background.run(qapp, lambda: (released.wait(), time.sleep(0.05), finished.append(True)))
    background.wait_for_tasks(0.01)
    assert not finished
    released.set()
    background.wait_for_tasks(30)
    assert finished
