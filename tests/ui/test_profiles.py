import socket
import tomllib
from contextlib import closing

import pytest
from PySide6.QtWidgets import QLabel, QLineEdit

from tests.support.remote.folders import remote_folder
from tests.ui.driver import pause

COMMENTED = """# Ask the stores before changing this.
name = "Stock"   # as on the wall chart
pattern = '.*\\.csv'

[source]
type = "folder"
path = "inbox"  # the export lands here

# The first copy.
[[targets]]
type = "folder"
path = "first"

[[targets]]
type = "folder"
path = "second"  # for the auditors
"""


def saved(home, key):
    return tomllib.loads((home / f"profiles/{key}.toml").read_text())


def test_saving_changes_only_what_was_edited(home, open_window):
    path = home.write("profiles/stock.toml", COMMENTED)
    user = open_window()
    user.tab("Source Setup")
    user.type("Folder", "exports")
    user.shows_rows("Profiles", [["Stock", "unsaved"]])
    user.keys("Ctrl+S")
    user.sees("Saved Stock.")
    assert path.read_text() == COMMENTED.replace('"inbox"', '"exports"')


def test_edit_opens_the_add_edit_window_with_errors_beside_their_field(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.click("Edit")
    assert user.front.windowTitle() == "Add/Edit Profile"
    user.type("File pattern", "(.csv")
    user.click("Save")
    user.sees("is not a regular expression")
    assert user.find("File pattern").property("wrong")
    user.type("File pattern", r".*\.csv")
    user.type("Check every", "2s")
    user.finish("Save")
    user.sees("Saved inbox.")
    assert saved(home, "inbox").items() >= {"pattern": r".*\.csv", "poll": "2s"}.items()


def test_the_table_of_files_follows_the_date_format_and_the_pattern_as_they_are_typed(home, open_window):
    home.profile("inbox")
    for name in "a_02-03-2026.csv", "b_01-03-2026.csv", "notes.txt":
        home.drop(f"inbox/{name}")
    user = open_window()
    user.tab("Source Setup")
    user.type("Date decoding", "DD-MM-YYYY")
    first = [["1", "b_01-03-2026.csv", "2026-03-01 00:00"], ["2", "a_02-03-2026.csv", "2026-03-02 00:00"]]
    user.until(lambda: [row[:3] for row in user.rows("Files in the folder")[:2]] == first)
    user.menu("Edit…")
    user.type("File pattern", "a.*")
    user.sees("1 of 3 files would be taken")
    assert "match" in user.rows("Files in the folder")[2][2]
    assert len(home.names("inbox")) == 3


def test_the_type_box_swaps_the_form_and_keeps_what_was_typed(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.tab("Target Setup")
    user.choose("Select a target type", "E-mail")
    user.type("To", "not an address")
    user.until(lambda: user.find("To").property("wrong"))
    user.choose("Select a target type", "Folder")
    assert user.find("Folder").text() == "out"
    user.shows_rows("Profiles", [["inbox", "stopped"]])


def test_a_change_on_disk_shows_up_and_never_wipes_unsaved_edits(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.tab("Source Setup")
    home.profile("inbox", source={"path": "theirs"})
    user.until(lambda: user.find("Folder").text() == "theirs")
    user.type("Folder", "mine")
    home.profile("inbox", source={"path": "theirs again"})
    user.sees("changed by someone else")
    assert user.find("Folder").text() == "mine"
    user.click("Save")
    user.sees("The file has changed")
    assert saved(home, "inbox")["source"]["path"] == "theirs again"
    user.finish("Save mine")
    user.until(lambda: saved(home, "inbox")["source"]["path"] == "mine")


def test_unsaved_edits_stay_with_their_profile_and_hold_up_quitting(home, open_window):
    home.profile("a")
    home.profile("b")
    user = open_window()
    user.tab("Source Setup")
    user.type("Folder", "edited")
    user.select("Profiles", "b")
    user.until(lambda: user.find("Folder").text() == "b")
    user.window.close()
    user.sees("There are unsaved changes")
    user.finish("Show me")
    user.until(lambda: user.find("Folder").text() == "edited")
    user.click("Revert")
    user.until(lambda: user.find("Folder").text() == "a")


def test_a_duplicate_starts_switched_off_and_a_deleted_profile_is_kept_in_the_archive(home, open_window):
    home.write("profiles/stock.toml", COMMENTED)
    user = open_window()
    user.click("Duplicate")
    user.shows_rows("Profiles", [["Stock", "stopped"], ["Stock copy", "off"]])
    assert saved(home, "stock-copy")["enabled"] is False
    assert "# for the auditors" in (home / "profiles/stock-copy.toml").read_text()
    user.click("Delete")
    user.finish("Delete")
    user.shows_rows("Profiles", [["Stock", "stopped"]])
    assert home.names("archive/profiles") == ["stock-copy.toml"]


def test_an_edit_takes_effect_while_monitoring(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.click("Start")
    user.sees("Monitoring 1 of 1")
    user.tab("Target Setup")
    user.type("Folder", "elsewhere")
    user.click("Save")
    user.until(lambda: "Its setup is now in use." in user.log())
    home.drop("inbox/a.txt")
    user.until(lambda: home.names("elsewhere") == ["a.txt"])


def test_a_broken_file_is_explained_and_can_be_mended_as_text(home, open_window):
    home.write("profiles/stock.toml", COMMENTED.replace('"Stock"', '"Stock'))
    user = open_window()
    user.shows_rows("Profiles", [["stock", "broken"]])
    user.sees("line 2")
    user.click("Edit as text")
    user.find("Text").setPlainText(COMMENTED.replace("pattern", "patern"))
    user.click("Save")
    user.sees('Did you mean "pattern"?')
    user.find("Text").setPlainText(COMMENTED)
    user.finish("Save")
    user.shows_rows("Profiles", [["Stock", "stopped"]])


def test_values_of_the_wrong_kind_never_trip_a_form(home, open_window):
    odd = "name = 3\npoll = [1]\nretry = 5\n[source]\ntype = 'nonesuch'\n[[targets]]\ntype = 'email'\nto = {a = 1}\n"
    home.write("profiles/odd.toml", odd + "makeup = 7\nconvert = ['x']\n[[targets]]\npath = 1\n")
    user = open_window()
    user.tab("Source Setup")
    user.sees("is not a source type")
    user.tab("Target Setup")
    user.until(lambda: user.find("To").property("wrong"))
    user.menu("Edit…")
    assert user.find("Name").text() == "3"


def test_a_server_that_never_answers_leaves_the_window_usable(home, open_window):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        home.settings(mail={"host": "127.0.0.1", "port": silent.getsockname()[1], "security": "none"})
        home.profile("inbox", targets=[{"type": "email", "to": ["a@example.org"]}])
        user = open_window()
        user.tab("Target Setup")
        for _ in range(12):
            user.click("Test")
        user.sees("Trying…")
        user.type("Subject", "Still here")
        user.click("Save")
        user.sees("Saved inbox.")
        assert "Trying…" in user.text()


def test_the_test_button_says_what_it_found(home, open_window, mail_server):
    home.settings(mail=mail_server.settings())
    home.profile(
        "inbox", source={"path": "/no-such/share"}, targets=[{"type": "email", "to": "a@example.org"}]
    )
    user = open_window()
    user.tab("Source Setup")
    user.click("Test")
    user.until(lambda: [x for x in user.all(QLabel) if x.property("role") == "bad" and "no-such" in x.text()])
    user.tab("Target Setup")
    user.click("Test")
    user.sees("answers, in clear text")


def test_a_new_sftp_server_is_trusted_only_when_confirmed_and_its_files_are_then_listed(home, open_window):
    with closing(remote_folder("sftp", home.root)) as folder:
        (home / "known_hosts").unlink()
        (folder.path / "a.csv").write_text("sku\n")
        home.profile("supplier", source={"type": "remote", **folder.settings()}, poll="1m")
        user = open_window()
        user.tab("Source Setup")
        user.click("Test")
        user.click("Trust this server")
        user.sees("SHA256:")
        assert not (home / "known_hosts").exists()
        user.finish("Trust")
        user.sees("is trusted from now on")
        user.click("Connect and list")
        user.shows_rows("Files in the folder", [["1", "a.csv"]])


def test_a_server_is_not_called_while_its_address_is_typed_and_a_dead_one_holds_nothing_up(home, open_window):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.setblocking(False)
        url = f"ftp://127.0.0.1:{silent.getsockname()[1]}/in"
        home.profile("supplier", source={"type": "remote", "url": url}, poll="1m")
        user = open_window()
        user.tab("Source Setup")
        user.type("Address", f"{url}box")
        user.sees("Press Connect and list")
        pause(300)
        with pytest.raises(BlockingIOError):
            silent.accept()
        user.click("Connect and list")
        user.sees("Looking…")
        user.click("Save")
        user.sees("Saved supplier.")
        user.quit()


def test_the_schedule_builder_goes_both_ways(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.click("Edit")
    user.click("Choose Schedule")
    user.choose("How often", "Every few minutes")
    user.choose("From", "08")
    user.choose("Until", "18")
    user.choose("Which days", "On chosen weekdays")
    assert user.find("Expression").text() == "0 0/15 8-18 ? * MON-FRI"
    user.sees("Monday")
    user.type("Expression", "0 30 17 ? * 6L")
    user.until(lambda: user.find("Weekday").currentText() == "Friday")
    assert user.find("Which one").currentText() == "last"
    times = user.find("Next times").text().splitlines()
    assert [(each.split()[0], each[-5:]) for each in times] == [("Friday", "17:30")] * 5
    user.finish("Use this schedule")
    assert user.find("Schedule", QLineEdit).text() == "0 30 17 ? * 6L"
    user.finish("Save")
    user.until(lambda: saved(home, "inbox").get("cron") == "0 30 17 ? * 6L")


def test_a_switched_off_profile_that_was_started_says_so(home, open_window):
    home.profile("inbox", enabled=False)
    user = open_window()
    user.click("Start")
    user.tab("Profile")
    user.sees("Yes, it was started by hand")
