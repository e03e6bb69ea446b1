"""Setting up a letterhead, a password and a key in the window."""

import tomllib
from contextlib import closing

from tests.support.finishing import RED, GnuPG, band, pdf_of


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


def test_an_approver_sees_what_an_encrypted_file_holds_and_never_another_version(home, open_window):
    with closing(GnuPG()) as bank:
        bank.new_key("bank")
        home.write("keys/bank.asc", bank.public_key("bank"))
    home.write("templates/pay.txt.tml", "{% for row in rows %}PAY {{ row.who }} {{ row.amount }}{% endfor %}")
    target = {"type": "folder", "path": "out", "template": "pay.txt.tml", "encrypt_for": ["keys/bank.asc"]}
    home.profile("in", steps=[{"type": "approve"}], targets=[target])
    home.drop("in/pay.csv", "who,amount\nAnn,12.50\n")
    home.once()
    user = open_window()
    user.click("Review")
    user.sees("This is what the file holds")
    assert user.find("Contents").toPlainText() == "PAY Ann 12.50"
    user.finish("Close")
    home.write("templates/pay.txt.tml", "PAY Bob 99.00")
    user.click("Review")
    user.sees("what it holds can't be shown")
    assert "Bob" not in user.text()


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
