"""A notification is resolved when its cause has gone, and not before."""

import time

import pytest

from dispatcher_gui.files.local.batched_files import BatchedLocalFiles
from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.model.notification_causes import Cause
from tests.support.dovecot import Account, letter
from tests.support.homes import wait_for
from tests.support.postgres import new_database
from tests.support.web import Reply, WebServer


def resolved(home, words=""):
    with home.home_service() as home_service:
        return [each.resolved for each in home_service.notifications() if words in each.message]


def unread(home):
    with home.home_service() as home_service, home_service.read() as connection:
        return notifications.unread(connection)


def call(home, method, *arguments):
    with home.home_service() as home_service:
        return getattr(home_service, method)(*arguments)


@pytest.mark.parametrize("ledger", ["sqlite", "postgresql"])
def test_a_failure_stands_until_its_packet_is_resubmitted_or_discarded(home, ledger):
    home.settings(**{"ledger": new_database()} if ledger == "postgresql" else {})
    home.profile("in", targets=[{"type": "folder", "path": "out", "template": "gone.tml"}])
    home.drop("in/a.txt")
    home.drop("in/b.txt")
    home.once()
    assert (resolved(home), unread(home)) == ([False, False], 2)
    call(home, "resubmit", [1])
    home.once()
    assert resolved(home) == [True, False, False]
    call(home, "discard", [1, 2])
    assert (resolved(home), unread(home)) == ([True] * 3, 0)


def test_a_held_run_stands_until_its_last_part_is_decided(home):
    home.profile("in", split_by="who", steps=[{"type": "approve"}])
    home.drop("in/a.csv", "who,what\nAnn,1\nBob,2\n")
    home.once()
    call(home, "approve", [2])
    home.once()
    assert resolved(home) == [False]
    call(home, "approve", [1])
    assert resolved(home) == [True]


def test_an_outage_and_a_deleted_profile_stand_until_the_mail_has_gone(home, mail_server):
    greeting, mail_server.greeting = mail_server.greeting, "421 Closed for the night"
    home.settings(mail=mail_server.settings())
    profile = home.profile("in", targets=[{"type": "email", "to": "a@example.org"}])
    home.drop("in/a.txt")
    home.once()
    assert resolved(home, "Closed for the night") == [False]
    profile.unlink()
    home.once()
    assert resolved(home, "was deleted") == [False]
    mail_server.greeting = greeting
    call(home, "resubmit", [1])
    home.once()
    assert (len(mail_server.mails), unread(home)) == (1, 0)


def test_troubles_in_a_setup_stand_until_it_is_edited(home):
    home.profile("one", {"path": "in"})
    home.profile("two", {"path": "in"})
    with home.engine():
        wait_for(lambda: resolved(home) == [False])
        home.write("profiles/two.toml", "[source")
        wait_for(lambda: resolved(home) == [False, False])
        home.profile("two")
        wait_for(lambda: resolved(home) == [True, True])
        home.settings(spool="elsewhere")
        wait_for(lambda: resolved(home, "next start") == [False])
        home.settings()
        wait_for(lambda: resolved(home, "next start") == [True])


@pytest.mark.parametrize("ledger", ["sqlite", "postgresql"])
def test_a_file_that_did_not_come_stands_until_one_does(home, ledger):
    home.settings(**{"ledger": new_database()} if ledger == "postgresql" else {})
    home.profile("in", expect="0 9 * * *")
    with home.home_service() as home_service:
        missed = [(None, "in: nothing has come")]
        home_service.ledger.db.write(
            lambda c: notifications.add(c, "in", missed, time.time(), Cause.NOTHING_CAME)
        )
    home.once()
    assert resolved(home) == [False]
    home.drop("in/a.txt")
    home.once()
    assert resolved(home) == [True]


def test_a_page_that_could_not_be_fetched_stands_until_it_can(home):
    with WebServer() as web:
        home.profile("page", {"type": "http", "url": web.url("/parcel")}, poll="1h")
        for _ in range(4):
            home.once()
        assert resolved(home, "three times") == [False]
        web.pages["/parcel"] = Reply({"progress": "Loaded"})
        home.once()
        assert resolved(home, "three times") == [True]


def test_a_mail_that_was_left_stands_until_it_has_been_dealt_with(home):
    account = Account(home)
    account.put(letter({"a.csv": "a,b\n" * 2000}, subject="Large"))
    home.profile("mail", account.source(largest="1KB"), poll="1h")
    home.once()
    home.once()
    assert resolved(home, "is over") == [False]
    with account.client() as client:
        client.select_folder("INBOX")
        client.delete_messages(client.search())
    home.once()
    assert resolved(home, "is over") == [True]


def test_a_file_that_may_not_be_moved_stands_until_it_has_gone(home, monkeypatch):
    def refuse(*_):
        raise PermissionError

    home.profile("in")
    home.drop("in/a.txt")
    with monkeypatch.context() as patch:
        patch.setattr(BatchedLocalFiles, "rename", refuse)
        patch.setattr(BatchedLocalFiles, "rename_many", lambda *_: 0)
        home.once()
    assert resolved(home, "may not move") == [False]
    home.once()
    assert home.names("out") == ["a.txt"] and all(resolved(home, "may not move"))


def test_a_key_that_cannot_be_used_stands_until_the_profile_does_without_it(home):
    home.profile("in", targets=[{"type": "folder", "path": "out", "encrypt_for": ["bank.asc"]}])
    home.write("bank.asc", "not a key")
    home.once()
    assert resolved(home, "bank.asc") == [False]
    home.profile("in")
    home.once()
    assert resolved(home, "bank.asc") == [True]
