import tomllib

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QComboBox, QLineEdit

from tests.ui.steps_driver import add_step, saved_profile

ORDERS = "account,Post code,email\n0041,LS1,ann@example.com\n0042,YO1,\n"


def first_target(home):
    return tomllib.loads((home / "profiles/inbox.toml").read_text())["targets"][0]


def save(user):
    user.click("Save")
    user.sees("Saved inbox")


@pytest.fixture
def open_target(home, open_window):
    def opening(**keys):
        home.drop("inbox/orders.csv", ORDERS)
        home.profile("inbox", split_by="account", targets=[{"type": "folder", "path": "out", **keys}])
        user = open_window()
        user.tab("Target Setup")
        return user

    return opening


def test_a_condition_is_built_from_the_samples_columns_and_values(home, open_target):
    user = open_target()
    user.click("Add to Only when")
    user.choose("Field to compare", "row's Post code")
    user.sees("Enter the value to compare with.")
    user.choose("Values in the sample", "YO1")
    user.click("Capitals must match")
    user.click("Add to Only when")
    user.choose("Field to compare", "row's email", nth=1)
    user.choose("Comparison", "is blank", nth=1)
    user.choose("How the comparisons are joined", "Any")
    save(user)
    assert first_target(home)["when"] == "row['Post code'] == 'YO1' or not row.email"


def test_a_written_condition_is_shown_as_choices_and_keeps_what_is_not_changed(home, open_target):
    user = open_target(when='ext=="csv" and size > 5')
    assert user.find("Field to compare", QComboBox).currentText() == "file ending"
    user.type("Value to compare with", "1,000", nth=1)
    user.sees("Enter a number such as 1250.50")
    user.click("Save")
    user.sees("can't be saved yet")
    assert first_target(home)["when"] == 'ext=="csv" and size > 5'
    user.type("Value to compare with", "1000", nth=1)
    save(user)
    assert first_target(home)["when"] == 'ext=="csv" and size > 1000'


def test_any_other_condition_is_text_and_a_mistake_in_it_gets_a_plain_hint(open_target):
    user = open_target(when="name | length > 3")
    assert user.find("Only when", QLineEdit).text() == "name | length > 3"
    user.type("Only when", 'row.email = ""')
    user.click("Save")
    user.sees("To compare, write == in place of =.")
    user.type("Only when", 'row.email == ""')
    user.click("Only when as choices")
    assert user.find("Comparison", QComboBox).currentText() == "is blank"


def test_fields_are_inserted_and_deleted_as_chips_in_a_name_and_in_addresses(home, open_target):
    user = open_target(filename="Order {{ stem }}")
    line = user.find("File name", QLineEdit)
    assert line.text() == "Order ‹file name without its ending›"
    QTest.keyClick(line, Qt.Key.Key_End)
    QTest.keyClick(line, Qt.Key.Key_Backspace)
    user.click("Insert File name")
    user.pick_from_menu("row's Post code\tLS1, YO1")
    user.until(lambda: not QApplication.activePopupWidget())
    QTest.keyClicks(line, ".csv")
    assert line.text() == "Order ‹row's Post code›.csv"
    assert "{{" not in user.text()
    save(user)
    assert first_target(home)["filename"] == "Order {{ row['Post code'] }}.csv"

    user.choose("Select a target type", "E-mail")
    user.type("To", "boss@example.com\n")
    user.click("Insert To")
    user.pick_from_menu("row's email\tann@example.com")
    draft = user.window.workspace.drafts.current
    assert draft.data["targets"][0]["to"] == ["boss@example.com", "{{ row.email }}"]


def test_typed_wildcards_are_offered_their_pattern(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.click("Edit")
    user.type("File pattern", "*.pdf; inv*.csv")
    user.click("Use it")
    assert user.find("File pattern").text() == "‹*.pdf, inv*.csv›"
    user.finish("Save")
    user.sees("Saved inbox")
    assert tomllib.loads((home / "profiles/inbox.toml").read_text())["pattern"] == r".*\.pdf|inv.*\.csv"


def test_the_fields_that_steps_read_are_offered_without_a_sample(home, open_window):
    home.profile(
        "inbox", steps=[{"type": "fields", "read": [{"name": "total", "after": "Total", "as": "number"}]}]
    )
    user = open_window()
    user.tab("Target Setup")
    user.click("Add to Only when")
    user.choose("Field to compare", "total")
    user.type("Value to compare with", "0")
    user.click("Insert Folder")
    user.pick_from_menu("file year")
    save(user)
    assert first_target(home) == {"type": "folder", "path": "out/{{ date.year }}", "when": "total == 0"}


def test_rows_are_filtered_by_a_column_and_a_value(home, open_window):
    home.drop("inbox/orders.csv", ORDERS)
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    add_step(user, "Filter and sort rows")
    user.click("Add to Keep rows where")
    user.choose("Field to compare", "Post code")
    user.choose("Comparison", "starts with")
    user.type("Value to compare with", "ls")
    user.sees("After step 1: 1 row")
    assert (
        saved_profile(user, home, "inbox")["steps"][0]["where"]
        == """starts_with(lower("Post code"), lower('ls'))"""
    )


def test_without_a_sample_the_column_to_compare_is_typed(home, open_window):
    home.profile("inbox")
    user = open_window()
    user.tab("Steps")
    add_step(user, "Filter and sort rows")
    user.click("Add to Keep rows where")
    user.type("Column to compare", "Unit price")
    user.choose("Comparison", "is more than")
    user.type("Value to compare with", "0")
    assert saved_profile(user, home, "inbox")["steps"][0]["where"] == '"Unit price" > 0'
