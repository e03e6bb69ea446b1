"""A mailbox that is both watched and the sender, against a real Dovecot and a real SMTP server."""

import pytest

from tests.support import bounces
from tests.support.dovecot import Account, Dovecot, letter
from tests.support.homes import wait_for

HERE, GONE = "stores@example.org", "gone@example.org"
MAIL = {"type": "email", "to": [HERE, GONE]}


@pytest.fixture
def account(home, mail_server):
    home.settings(mail=mail_server.settings())
    return Account(home)


def watch(home, account, pattern=r".*\.csv", **source):
    targets = [{"type": "folder", "path": "out"}, MAIL]
    home.profile("orders", account.source(**source), targets, poll="100ms", pattern=pattern)


def send_an_order(home, account, mail_server):
    account.put(letter({"order.csv": "sku\nA\n"}))
    home.once()
    return mail_server.mails[-1].data


def test_no_automatic_answer_is_taken_and_only_a_failure_marks_anything(home, account, mail_server):
    watch(home, account, ".*")
    sent = send_an_order(home, account, mail_server)
    account.put(*[answer(sent, GONE) for answer in bounces.OTHER_ANSWERS])
    home.once()
    assert home.states() == ["done"]
    account.put(*[answer(sent, GONE) for answer in bounces.FAILURES])
    home.once()
    assert (home.states(), home.names("out"), len(mail_server.mails)) == (["error"], ["order.csv"], 1)


@pytest.mark.parametrize("answer", [bounces.standard, bounces.qmail])
def test_a_resubmit_after_a_bounce_mails_only_who_missed_it(home, account, mail_server, answer):
    watch(home, account, sender="example.com", subject="orders", after="archive")
    account.put(answer(send_an_order(home, account, mail_server), GONE))
    home.once()
    [packet] = home.packets()
    assert packet.error == f"The mail to {GONE} bounced: 550 5.1.1 No such user here"
    home.run("resubmit", packet.id)
    watch(home, account, r".*\.(csv|pdf)")  # which has the bounce read again
    home.once()
    assert [mail.recipients for mail in mail_server.mails] == [[HERE, GONE], [GONE]]
    assert (home.states(), home.names("out")) == (["done"], ["order.csv"])


def test_a_bounce_reaches_one_part_of_another_profiles_split(home, account, mail_server):
    watch(home, account)
    home.profile("bills", targets=[{"type": "email", "to": "{{ row.email }}"}], split_by="email")
    home.drop("bills/march.csv", f"email,amount\n{HERE},1\n{GONE},2\n")
    with home.engine():
        [sent] = [mail.data for mail in mail_server.wait_for(2) if mail.recipients == [GONE]]
        wait_for(lambda: set(home.states()) == {"done"})
        account.put(bounces.gmail(sent, "forwarded@example.net"))
        wait_for(lambda: home.states()[0] == "error")
    assert "A part failed" in home.packets()[0].error and f"{GONE} bounced" in home.packets()[0].error
    assert len(mail_server.mails) == 2


def test_a_bounce_that_names_nobody_of_several_is_told_and_marks_nobody(home, account, mail_server):
    watch(home, account)
    account.put(bounces.standard(send_an_order(home, account, mail_server), "member@example.net"))
    home.once()
    assert home.states() == ["done"]
    assert "doesn't say for which recipient" in home.run("show", home.packets()[0].id).output


@pytest.mark.parametrize("address", [GONE, "member@example.net"])
def test_the_bounce_of_a_notification_is_not_mailed_in_its_turn(home, account, mail_server, address):
    home.settings(mail=mail_server.settings(), notifications={"to": [HERE, GONE]})
    home.profile(
        "orders", account.source(), [{"type": "folder", "path": "out", "filename": "{{ no }}"}], poll="1h"
    )
    account.put(letter({"order.csv": "1"}))
    home.once()
    account.put(*[bounces.standard(mail.data, address) for mail in mail_server.mails])
    count = len(mail_server.mails)
    home.once()
    assert len(mail_server.mails) == count > 0


def test_a_file_whose_mail_bounced_goes_to_the_corrected_address(home, account, mail_server):
    watch(home, account)
    home.profile("bills", targets=[MAIL])
    home.drop("bills/march.txt")
    home.once()
    account.put(bounces.exchange(mail_server.mails[0].data, GONE))
    home.once()
    assert home.states() == ["error"]
    home.profile("bills", targets=[MAIL | {"to": [HERE, "new@example.org"]}])
    home.run("resubmit", home.packets()[0].id)
    home.once()
    assert [mail.recipients for mail in mail_server.mails] == [[HERE, GONE], ["new@example.org"]]
    assert home.states() == ["done"]


def test_our_mail_says_that_it_is_automatic_and_is_still_input(home, account, mail_server):
    watch(home, account)
    account.put(send_an_order(home, account, mail_server))
    assert mail_server.mails[0].message["Auto-Submitted"] == "auto-generated"
    home.profile("orders", account.source(), poll="100ms", pattern=r".*\.csv")
    home.once()
    assert home.states() == ["done", "done"]


def test_at_gmail_a_mail_is_deleted_by_moving_it_to_the_bin(home):
    bin = "namespace {\n inbox = yes\n mailbox Corbeille {\n special_use = \\Trash\n auto = create\n }\n}"
    server = Dovecot(f"imap_capability = +X-GM-EXT-1\n{bin}")
    try:
        account = Account(home, server)
        home.profile("orders", account.source(after="delete"), poll="1h")
        account.put(letter({"a.csv": "1"}, subject="one"))
        home.once()
        assert (account.mails(), [*account.mails("Corbeille")]) == ({}, ["one"])
    finally:
        server.close()
