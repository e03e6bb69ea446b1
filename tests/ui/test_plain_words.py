"""Nobody needs to know TOML, regular expressions or templates."""

import os
import tomllib

import pytest

from dispatcher_gui.app.window.form_messages import reworded
from tests.support.windows import WINDOWS


def test_a_profile_is_made_without_a_key_being_pressed(home, open_window):
    for path in "orders/a.csv", "orders/b.txt", "out/old.txt":
        home.drop(path)
    user = open_window()
    user.click("New")
    user.click("Browse for Folder")
    user.pick(home / "orders")
    user.sees("2 of 2 files would be taken")
    user.click("Choose File pattern")
    user.pick_from_menu("CSV files")
    user.sees("1 of 2 files would be taken")
    user.finish("Next")
    user.sees("Orders is new")
    user.tab("Target Setup")
    user.click("Add target")
    user.click("Browse for Folder")
    user.pick(home / "out")
    user.click("Insert File name")
    user.pick_from_menu("file name")
    user.click("Save")
    user.sees("Saved Orders")
    assert tomllib.loads((home / "profiles/orders.toml").read_text()) == {
        "name": "Orders",
        "pattern": r".*\.csv",
        "source": {"type": "folder", "path": "orders"},
        "targets": [{"type": "folder", "path": "out", "filename": "{{ name }}"}],
    }


def test_a_source_with_no_usual_rate_asks_when_to_look_in_its_own_form(home, open_window):
    path = home.profile("report", {"type": "sql-query", "url": "sqlite:///a.db", "query": "SELECT 1"})
    user = open_window()
    user.tab("Source Setup")
    user.sees("needs “Check every” or “Schedule”, to say when")
    user.type("Check every", "5m")
    user.click("Save")
    user.sees("Saved")
    assert tomllib.loads(path.read_text())["poll"] == "5m"


def test_a_forms_errors_name_its_fields_by_their_labels(home, open_window):
    source = {"type": "sql-queue", "url": "sqlite:///a.db", "table": "queue", "status_column": ""}
    home.profile("orders", source)
    user = open_window()
    user.tab("Source Setup")
    user.sees("Without a “Status column”, finished rows need a “History table”.")


@pytest.mark.parametrize("kind", ["Folder", "E-mail", "Text message", "Database table"])
def test_a_new_targets_blanks_are_marked_only_once_saving_is_tried(home, open_window, kind):
    home.profile("inbox")
    user = open_window()
    user.tab("Target Setup")
    user.click("Add target")
    user.choose("Select a target type", kind)
    user.until(lambda: user.window.workspace.drafts.current.problems)
    assert "inbox has unsaved changes." in user.text()
    user.click("Save")
    user.sees("can't be saved yet")


def test_a_key_without_quotes_is_named_by_its_label_too():
    titles = {"key_file": "Key file"}
    assert (
        reworded("key_file is needed, not /a/key_file b", titles) == "“Key file” is needed, not /a/key_file b"
    )


def test_a_printer_is_picked_from_those_that_there_are(home, open_window, monkeypatch):
    home.write("programs/lpstat", "#!/bin/sh\necho Front_desk\n")
    (home / "programs/lpstat").chmod(0o755)
    monkeypatch.setenv("PATH", str(home / "programs"), prepend=os.pathsep)
    if WINDOWS:
        monkeypatch.setattr("win32print.EnumPrinters", lambda *_: [{"pPrinterName": "Front_desk"}])
    home.settings(printers={"accounts": "ipp://printer.example.com/ipp/print"})
    home.profile("inbox")
    user = open_window()
    user.tab("Target Setup")
    user.choose("Select a target type", "Printer")
    for name in "accounts", "Front_desk":
        user.click("Choose Printer")
        user.pick_from_menu(name)
        assert user.find("Printer").text() == name


def test_a_targets_file_may_be_one_that_is_not_there_yet(home, open_window):
    home.profile("inbox", targets=[{"type": "file", "path": "old.txt"}])
    user = open_window()
    user.tab("Target Setup")
    user.click("Browse for File")
    user.pick(home / "new.txt")
    assert user.find("File").text() == "new.txt"


def test_a_profiles_schedule_is_shown_as_a_sentence(home, open_window):
    home.profile("inbox", cron="0 30 17 ? * MON-FRI")
    open_window().sees("Monday")


def test_a_file_is_handed_to_a_profile_and_stays_where_it_was(home, open_window):
    home.profile("desk", {"type": "manual"})
    home.drop("mine/a.txt")
    user = open_window()
    user.click("Send a file")
    user.pick(home / "mine/a.txt")
    user.until(lambda: home.names("out") == ["a.txt"])
    assert home.names("mine") == ["a.txt"]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Add it under [shares] in settings.toml.", "Add it under Shares in Settings."),
        ("Run: dispatcher secret set smtp", "Press Set… beside its field."),
        ("Press Test, or run: dispatcher check --trust-host", "Press Test."),
        ("Raise `packet` under [limits].", "Raise “Largest task packet” under Limits in Settings."),
        ("Choose it with `sheet`.", "Choose it with “Sheet”."),
        ('Or set done_file = "{{ name }}.done".', "Or set “Marker file” to “‹file name›.done”."),
        ('set `password = "keyring:NAME"` instead', "set “Password” instead"),
        ("The column `price` is empty.", "The column `price` is empty."),
        ("It is under [2024] in report.csv.", "It is under [2024] in report.csv."),
    ],
)
def test_advice_points_to_the_window(written, shown):
    assert reworded(written) == shown


def test_a_steps_advice_names_its_field_and_choice_as_the_form_does():
    said = reworded('Step 2 (split): If so, set `unmarked` to "continue".')
    assert said.endswith("If so, set “A page with no value” to “Join the page before”.")


def test_a_profile_that_mails_says_when_no_server_is_set(home, open_window):
    home.profile("in", targets=[{"type": "email", "to": ["boss@example.org"]}])
    open_window().sees("nothing can be mailed yet. Set one in Settings.")
