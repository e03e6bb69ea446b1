import ctypes
import logging
import sys

import pytest
from PySide6.QtCore import QStandardPaths, Qt, QTimer
from PySide6.QtWidgets import QAbstractButton, QApplication, QHeaderView, QSystemTrayIcon, QTabBar

from dispatcher_gui.cli import window
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.ui.activity.log_view import MAX_LINES
from dispatcher_gui.ui.main_window import saved_layout
from dispatcher_gui.ui.main_window.actions import TABS
from dispatcher_gui.ui.main_window.safeguards import exception_dialogs
from dispatcher_gui.ui.main_window.single_instance import SingleInstance
from tests.support.homes import wait_for
from tests.ui.driver import settle

log = logging.getLogger("dispatcher_gui.trial")


def test_the_log_is_filtered_by_level_profile_and_words(home, open_window):
    home.profile("a")
    user = open_window()
    log.info("Plain news", extra={"profile": "a"})
    log.error("Bad news\nand its reason", extra={"profile": "b"})
    user.until(lambda: "Plain news" in user.log() and "its reason" in user.log())
    user.choose("Log level", "Errors")
    user.until(lambda: "its reason" in user.log() and "Plain" not in user.log())
    user.choose("Log level", "Everything")
    user.choose("Log profile", "a")
    user.until(lambda: "Plain news" in user.log() and "Bad" not in user.log())
    user.choose("Log profile", "All")
    user.type("Search the log", "BAD")
    user.until(lambda: "Bad news" in user.log() and "Plain" not in user.log())


def test_a_flooded_log_is_capped_and_follows_the_tail_only_from_the_tail(home, open_window):
    user = open_window()
    with open(home.model.log, "a") as file:
        file.writelines(f"2026-03-01 09:30:00 INFO    line {number}\n" for number in range(500_000))
        file.write(f"2026-03-01 09:30:00 INFO    {'x' * 5_000_000}\n")
        file.writelines(f"2026-03-01 09:30:00 INFO    later {number}\n" for number in range(6000))
    user.click("Show the log")
    view = user.find("Log")
    user.until(lambda: user.log().endswith("later 5999"))
    bar = view.verticalScrollBar()
    assert (view.blockCount(), bar.value()) == (MAX_LINES, bar.maximum())
    bar.setValue(2000)
    reading = view.firstVisibleBlock().text()
    log.info("One more")
    user.until(lambda: user.log().endswith("One more"))
    assert view.firstVisibleBlock().text() == reading


def test_closing_while_monitoring_asks_where_there_is_no_tray(home, open_window, monkeypatch):
    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda *_: False)
    home.profile("inbox")
    user = open_window()
    user.keys("F5")
    user.sees("Monitoring 1 of 1")
    user.window.close()
    user.sees("Dispatcher is monitoring")
    user.click("Stop and quit")
    user.until(lambda: user.has_ended)
    with home.home_service() as home_service:
        assert not home_service.has_engine()


def test_closing_while_monitoring_goes_to_the_tray_which_tells_of_errors(home, open_window, monkeypatch):
    told = []
    monkeypatch.setattr(QSystemTrayIcon, "isSystemTrayAvailable", lambda *_: True)
    monkeypatch.setattr(QSystemTrayIcon, "showMessage", lambda _, title, text, *icon: told.append(text))
    home.profile("inbox", targets=[{"type": "folder", "path": "out", "template": "gone.tml"}])
    user = open_window()
    user.click("Start")
    user.sees("Monitoring 1 of 1")
    user.window.close()
    assert not user.window.isVisible()
    home.drop("inbox/a.txt")
    user.until(lambda: "a.txt" in told[-1])
    user.window.tray.messageClicked.emit()
    assert "gone.tml" in user.find("Cause").text()


def test_quitting_behind_a_dialog_asks_about_its_edits(home, open_window):
    user = open_window()
    user.click("Settings")
    user.type("Workers", "3")
    user.menu("Quit")
    user.sees("In Settings.")
    user.finish("Show me")
    assert (user.has_ended, user.find("Workers").text()) == (False, "3")


def test_a_second_start_raises_the_first_window(home, open_window, monkeypatch):
    user = open_window()
    with monkeypatch.context() as patch:  # the lock must be where the second process looks for it
        patch.setattr(
            QStandardPaths, "writableLocation", lambda kind: QStandardPaths.standardLocations(kind)[0]
        )
        instance = SingleInstance(home.model)
    assert instance.claim()
    instance.on_second_start(user.window.come_forward)
    user.window.hide()
    second = home.start(env={"QT_QPA_PLATFORM": "offscreen"})
    user.until(lambda: second.process.poll() is not None and user.window.isVisible())
    assert second.process.returncode == 0
    instance.release()


def test_the_command_opens_the_window_and_ends_cleanly_on_a_signal(home, tmp_path):
    places = {"XDG_CONFIG_HOME": str(tmp_path / "config"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    running = home.start(env={"QT_QPA_PLATFORM": "offscreen", **places})
    wait_for(home.model.ledger.exists)
    assert (running.stop(), "Traceback" in running.output) == (0, False)


def test_an_unexpected_exception_shows_a_dialog_and_reaches_the_log(home, open_window):
    user = open_window()
    with exception_dialogs(user.window):
        QTimer.singleShot(0, lambda: 1 / 0)
        user.sees("ZeroDivisionError")
    user.finish("Close")
    user.until(lambda: "The technical details are in" in user.log())
    assert ("Traceback" in user.log(), "Traceback" in home.model.log.read_text()) == (False, True)


def test_an_engine_that_dies_is_reported_and_can_be_started_again(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.click("Start")
    user.sees("Monitoring 1 of 1")
    user.window.workspace.context.controller.engine.kill()
    user.sees("stopped working unexpectedly")
    user.finish("Close")
    user.click("Start")
    user.sees("Monitoring 1 of 1")


def test_broken_settings_are_mended_in_the_window(home, open_window):
    home.write("settings.toml", "workerz = 2\n")
    user = open_window(wait=False)
    user.sees('Did you mean "workers"?')
    user.click("Edit the settings as text")
    user.type("Text", "workers = 2")
    user.finish("Save")
    user.sees("Welcome to Dispatcher")


def test_the_layout_and_the_appearance_are_remembered(home, open_window):
    home.profile("a")
    home.profile("b")
    user = open_window()
    user.select("Profiles", "b")
    user.tab("Overview")
    [dark] = [each for each in user.window.commands.appearance.actions() if each.data() == "dark"]
    dark.trigger()
    user.quit()
    assert saved_layout.load(home.model)["tab"] == "Overview"
    user = open_window()
    assert (user.find("Profiles").selected, user.window.workspace.tabs.currentIndex()) == (["b"], 5)
    assert QApplication.palette().window().color().lightness() < 60


def test_every_control_has_a_name_and_is_reached_by_the_keyboard_on_a_small_screen(home, open_window):
    home.profile("inbox")
    user = open_window()
    for number in range(len(TABS)):
        user.keys(f"Ctrl+{number + 1}")
        settle()
        assert user.window.workspace.tabs.currentIndex() == number
        controls = {
            each
            for each in user.all()
            if each.isEnabled()
            and each.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not each.focusProxy()
            and not isinstance(each, QHeaderView)
            and not (isinstance(each, QAbstractButton) and isinstance(each.parent(), QTabBar))
        }
        assert [each for each in controls if not each.accessibleName()] == []
        reached = set()
        for _ in range(len(controls) + 2):
            user.keys("Tab")
            reached.add(QApplication.focusWidget())
        assert [each.accessibleName() for each in controls - reached] == []
        assert user.window.minimumSizeHint().width() <= 1280
        assert user.window.minimumSizeHint().height() <= 660


@pytest.mark.skipif(sys.platform != "linux", reason="only X needs these libraries")
def test_a_missing_display_or_library_is_named_before_qt_aborts(home, monkeypatch):
    for name in "QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DISPLAY":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SetupError, match="no display"):
        window.open_window(home.model)
    monkeypatch.setenv("DISPLAY", "not a display")
    real = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name: real(name.replace("cursor", "absent")))
    with pytest.raises(SetupError, match="libxcb-cursor0"):
        window.open_window(home.model)
