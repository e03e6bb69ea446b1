"""Setting up a letterhead, a password and a key in the window."""

import tomllib

from tests.support.finishing import RED, band, pdf_of


def test_a_letterhead_and_a_key_are_chosen_by_browsing(home, open_window):
    home.write("templates/head.pdf", pdf_of(band(RED)))
    home.write("keys/bank.asc", "a key")
    home.profile("inbox")
    user = open_window()
    user.tab("Target Setup")
    user.click("More options")
    user.click("Browse for Letterhead")
    user.pick(home / "templates/head.pdf")
    user.click("Add to Encrypt for")
    user.pick(home / "keys/bank.asc")
    user.click("Save")
    user.sees("Saved")
    [target] = tomllib.loads((home / "profiles/inbox.toml").read_text())["targets"]
    assert (target["letterhead"], target["encrypt_for"]) == ("head.pdf", ["keys/bank.asc"])


def test_preview_shows_a_protected_pdfs_pages_and_not_its_password(home, open_window):
    target = {"type": "folder", "path": "out", "convert": "pdf", "protect": "{{ row.pin }}"}
    home.profile("inbox", split_by="who", targets=[target])
    home.drop("inbox/pay.csv", "who,pin\nAnn,Kestrel\n")
    user = open_window()
    user.click("Preview")
    user.sees("It is protected with a password.")
    assert user.find("Pages")
    assert "Kestrel" not in user.text()


def test_a_profiles_steps_are_listed_and_outlast_an_edit(home, open_window):
    home.write("customers.csv", "Account,Email\n41,a@example.com\n")
    steps = [
        {"type": "fields", "read": [{"name": "account", "after": "Account no:", "as": "number"}]},
        {"type": "split", "by": "account"},
        {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}},
        {"type": "approve"},
    ]
    home.profile("inbox", steps=steps)
    user = open_window()
    user.sees(
        "1. Reads account after “Account no:”.\n2. Makes a part for each account.\n3. Finds the customer"
    )
    user.click("Edit")
    user.type("Description", "Month end")
    user.click("Save")
    user.sees("Saved")
    user.tab("Target Setup")
    user.click("More options")
    user.type("Stamp", "COPY")
    user.click("Save")
    path = home / "profiles/inbox.toml"
    user.until(lambda: "COPY" in path.read_text())
    saved = tomllib.loads(path.read_text())
    assert (saved["description"], saved["steps"]) == ("Month end", steps)
