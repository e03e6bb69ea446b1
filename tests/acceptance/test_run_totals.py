"""What the commands say of a run before it goes, and the test mail of a part that isn't mailed."""

import pytest

from dispatcher_gui.app.trial_mails import send_trial, usual_address
from tests.support.page_steps import ACCOUNT, drawn

STEPS = [
    {"type": "fields", "read": [ACCOUNT]},
    {"type": "split", "by": "account"},
    {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}},
    {"type": "approve"},
]


def statements(*accounts):
    return drawn(*([(50, 100, f"Account no: {account}")] for account in accounts)).read()


def test_the_commands_give_a_runs_totals_and_changes_and_never_a_password(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": ["{{ customer.Email }}"], "protect": "{{ customer.Pin }}"}
    home.profile("in", steps=STEPS, targets=[mail | {"subject": "Use {{ customer.Pin }}"}])
    home.write("customers.csv", "Account,Email,Pin\n1,a@example.com,Kestrel\n2,b@example.com,Osprey\n")
    home.drop("in/march.pdf", statements(1, 2))
    home.once()
    with home.home_service() as home_service:
        assert home_service.held_run(1)[0].changes is None
        home_service.approve([1])
    home.write("customers.csv", "Account,Email,Pin\n1,c@example.com,Kestrel\n2,b@example.com,Osprey\n")
    april = home.drop("in/april.pdf", statements(1, 1, 1, 1, 2, 9))
    previewed = home.run("preview", april, "--profile", "in", "--out", home / "seen", status=1).stdout
    assert "2 of 3 parts would go. 1 would fail. In all: 2 parts, 5 pages, 2 mails." in previewed
    assert "would be held" in previewed and "Would fail: april-9.pdf" in previewed
    home.once()

    shown = home.run("show", 4).stdout
    assert "In all: 2 parts, 5 pages, 2 mails." in shown
    assert "5 pages instead of 2; 1 new address." in shown
    assert "5  april-1.pdf: c@example.com is new (was a@example.com)" in shown
    part = home.run("show", 5, "--save", home / "seen").stdout
    assert "Subject: Use ***" in part and "Kestrel" not in f"{part}{previewed}{home.names('seen')}"

    home.run("approve", 4, "--without", 5)
    held = home.json("show", 4)["held"]
    assert (held["pages"], held["changes"]["new_addresses"][0]["before"]) == (4, ["a@example.com"])


@pytest.mark.parametrize("convert", ["tif", "ps"])
def test_a_part_for_a_folder_has_its_pages_counted_and_is_tested_by_mail(home, mail_server, convert):
    home.settings(mail=mail_server.settings())
    home.profile("in", steps=STEPS[-1:], targets=[{"type": "folder", "path": "out", "convert": convert}])
    home.drop("in/a.txt", "one\ftwo\n")
    home.once()
    with home.home_service() as home_service:
        assert str(home_service.held_run(1)[0].totals) == "2 pages, 1 delivery"
        send_trial(home_service, 1, 1, "Me <me@example.com>")
        assert usual_address(home_service) == "me@example.com"
    home.once()
    [mail] = mail_server.mails
    assert (mail.recipients, [*mail.attachments]) == (["me@example.com"], [f"a.{convert}"])
    assert (home.states(), home.names("out")) == (["held"], [])
