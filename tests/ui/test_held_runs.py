"""A run that is held for approval, in the window."""

import email

import pytest

from dispatcher_gui.app.record_export import export
from dispatcher_gui.ledger.queue import unsent
from dispatcher_gui.model.history import PacketFilter
from tests.support.page_steps import ACCOUNT, drawn
from tests.support.statements import exported_rows

CUSTOMERS = """Account,Email,Password
0041,harbour@example.com,Kestrel-77
0042,mill@example.com,x7
0043,,none
"""
STEPS = [
    {"type": "fields", "read": [ACCOUNT]},
    {"type": "split", "by": "account"},
    {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}},
    {"type": "approve"},
]
MAIL = {
    "type": "email",
    "when": "customer.Email",
    "to": ["{{ customer.Email }}"],
    "bcc": ["audit@example.com"],
    "subject": "Account {{ account }}, open with {{ customer.Password | upper }}",
    "body": "Your password is {{ customer.Password }}.",
    "filename": "{{ account }}{{ customer.Password }}.pdf",
    "protect": "{{ customer.Password }}",
}
POST = {"type": "folder", "name": "Post room", "path": "out", "when": "not customer.Email"}


def statements(*accounts):
    return drawn(*([(50, 100, f"Account no: {account}")] for account in accounts)).read()


@pytest.fixture
def march(home, mail_server):
    home.settings(mail=mail_server.settings())
    home.write("customers.csv", CUSTOMERS)
    home.profile("in", steps=STEPS, targets=[MAIL, POST])
    home.drop("in/march.pdf", statements("0041", "0041", "0042", "0043", "0099"))
    return home


def parts(user):
    return user.until(lambda: user.rows("Parts of the run"))


def test_the_bar_stays_while_a_waiting_run_is_built_again(march, open_window):
    march.once()
    user = open_window()
    user.sees("march.pdf waits for your approval")
    ledger = user.window.workspace.context.home_service.ledger
    ledger.db.write(lambda connection: unsent.plan_again(connection, "in"))
    user.sees("march.pdf is being prepared again")


def test_a_waiting_run_is_reviewed_tested_and_approved_without_a_part(march, open_window, mail_server):
    march.once()
    user = open_window()
    user.sees("march.pdf waits for your approval")
    user.click("Review")
    user.sees("To send: 3 parts, 4 pages, 2 mails, 1 other delivery.")
    user.sees("1 part failed, and won't go: 0099.")
    assert parts(user)[1:] == [
        ["0041", "harbour@example.com, audit@example.com", "2"],
        ["0042", "mill@example.com, audit@example.com", "1"],
        ["0043", "Post room", "1"],
    ]
    user.sees("Subject: Account 0041, open with ***")
    assert user.find("Pages")
    user.select("Outputs", "The mail")
    assert user.find("Contents").toPlainText() == "Your password is ***."
    assert "kestrel" not in f"{user.text()} {user.rows('Outputs')}".lower()

    user.click("Send a test to me")
    user.type("Your address", "Mill@example.com")
    user.click("Send the test")
    user.sees("one of this run's real recipients")
    user.type("Your address", "me@example.com")
    user.finish("Send the test")
    user.sees("1 test mail went to me@example.com")
    [test] = mail_server.mails
    assert (test.recipients, march.states()[:4]) == (["me@example.com"], ["held"] * 4)

    user.tick_row("Parts of the run", "0042")
    user.sees("To send: 2 parts, 3 pages, 1 mail, 1 other delivery. 1 left out.")
    user.click("Approve")
    user.click("Approve, and discard it")
    user.until(lambda: march.states() == ["error", "done", "discarded", "done", "error"])
    user.until(lambda: "waits for your approval" not in user.text())
    user.shows_rows("Profiles", [["in", "1 error"]])
    _, real = mail_server.mails
    assert real.recipients == ["harbour@example.com", "audit@example.com"]
    sent, tried = (email.message_from_bytes(mail.data) for mail in (real, test))
    assert tried["Subject"] == f"[Test] {sent['Subject']}" and tried["Message-ID"] != sent["Message-ID"]
    assert tried.get_payload(1).get_payload() == sent.get_payload(1).get_payload()


def test_the_export_has_a_row_for_a_part_that_failed_before_it_had_a_recipient(march, tmp_path):
    march.once()
    with march.home_service() as home_service:
        said = export(home_service, PacketFilter(), tmp_path / "audit.xlsx", keep_old=False)
    [row] = [row for row in exported_rows(tmp_path / "audit.xlsx") if row["State"] == "error"]
    assert row["Name"] == "march-0099.pdf" and "has no row" in row["Note"]
    assert "5 deliveries, and 1 packet that went to nobody" in said


def test_preview_names_the_part_that_would_fail_and_says_what_would_go(march, open_window):
    user = open_window()
    user.click("Preview")
    user.sees("3 of 4 parts would go. 1 would fail. In all: 3 parts, 4 pages, 2 mails, 1 other delivery.")
    user.sees("The run would be held for your approval.")
    user.sees("Would fail: 0099.")
    user.select("Parts of the run", "0042")
    user.sees("Subject: Account 0042, open with ***\nAttachments: 0042***.pdf")
    user.sees("It is protected with a password.")
    user.select("Parts of the run", "0099")
    user.sees("march-0099.pdf would fail.")
    user.sees("set “If there is no row” to “Blank”.")
    assert parts(user)[0][1].startswith("customers.csv has no row")


def test_a_run_that_changes_while_it_is_shown_is_not_approved_until_it_is_seen_again(home, open_window):
    home.profile("in", split_by="account", steps=[{"type": "approve"}])
    home.drop("in/orders.csv", "account,item\n0041,bolt\nB7,nut\nC3,pin\n")
    home.once()
    user = open_window()
    user.tab("Packets")
    user.choose("State", "Held")
    user.right_click("Packets", "orders.csv")
    user.pick_from_menu("Approve…")
    user.sees("To send: 3 parts, 3 deliveries.")
    with home.home_service() as home_service:
        home_service.discard([4])
    user.click("Approve")
    user.sees("has changed since it was shown")
    user.sees("1 part discarded, and won't go: C3.")
    user.tick_row("Parts of the run", "B7")
    user.type("Find a part", "41\n")
    user.shows_rows("Parts of the run", [["0041"]], slice(0, 1))
    user.click("Approve")
    user.click("Approve, and keep it waiting")
    user.until(lambda: home.states() == ["held", "done", "held", "discarded"])
    assert home.names("out") == ["orders-0041.csv"]
    user.sees("the rest of orders.csv waits for your approval")
    user.shows_rows("Profiles", [["in", "1 held"]])


def test_a_first_start_says_how_many_deliveries_will_follow(march, open_window):
    march.profile("plain")
    for number in range(60):
        march.drop(f"plain/{number}.txt")
    user = open_window()
    user.click("Start")
    user.sees("61 files will be taken straight away, and about 65 deliveries will follow")
    user.sees("in: 1 file, 5 deliveries (2 mails), held for your approval. 1 would fail.")
    user.sees("plain: 60 files, about 60 deliveries.")
    user.finish("Cancel")
    assert march.packets() == []
