"""Target Setup: its summaries, the options that it shows, and new templates."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QLineEdit

from tests.ui.driver import pause, settle

TARGETS = [
    {"type": "email", "to": ["{{ row.Email }}"], "when": "row.Email", "convert": "pdf", "stamp": "COPY"},
    {"type": "printer", "printer": "office", "when": "not row.Email"},
]


def open_targets(open_window):
    user = open_window()
    user.tab("Target Setup")
    user.find("Remove this target")
    return user


def boxes(user):
    return {box.accessibleName() for box in user.all(QLineEdit)}


def test_targets_are_lines_with_their_conditions_until_one_is_opened(home, open_window):
    home.profile("inbox", targets=TARGETS)
    user = open_targets(open_window)
    for words in "E-mail: ‹row's Email›", "as PDF, stamped", "only when row's Email is filled in":
        user.sees(words)
    assert "{{" not in user.text() and not boxes(user)
    user.click("Open or close this target", nth=1)
    user.type("Printer", "upstairs")
    user.sees("Printer: upstairs")
    user.click("Open or close this target", nth=1)
    assert not boxes(user)


def test_a_form_shows_only_the_options_that_apply(home, open_window):
    home.profile("inbox")
    user = open_targets(open_window)
    user.click("More options")
    user.choose("Convert to", "PDF")
    assert "Letterhead" in boxes(user) and "Delimiter" not in boxes(user)
    user.type("Stamp", "COPY")
    user.choose("Convert to", "Comma")
    assert {"Delimiter", "Stamp"} <= boxes(user) and "Letterhead" not in boxes(user)
    user.choose("Convert to", "No conversion")
    user.choose("Select a target type", "Printer")
    user.click("More options")
    assert "Letterhead" in boxes(user) and not {"Delimiter", "Protect with password"} & boxes(user)


def test_nothing_moves_while_a_mistake_is_typed_and_corrected(home, open_window):
    home.profile("inbox", targets=[{"type": "email", "to": ["a@example.com"]}])
    user = open_targets(open_window)

    def places():
        settle()
        return [user.find(name).mapTo(user.window, QPoint()) for name in ("To", "Cc", "Subject", "Template")]

    pause(50)
    before = places()
    for text, is_wrong in ("not an address " * 9, True), ("a@example.com", False):
        user.type("Cc", text)
        user.until(lambda is_wrong=is_wrong: bool(user.find("Cc").property("wrong")) == is_wrong)
        assert places() == before


def test_a_mail_target_offers_to_set_the_server_until_there_is_one(home, open_window):
    home.profile("inbox", targets=TARGETS)
    user = open_targets(open_window)
    user.sees("No mail server is set")
    user.click("Set the mail server")
    user.type("Mail server", "127.0.0.1")
    user.finish("Save")
    user.until(lambda: "No mail server is set" not in user.text())
