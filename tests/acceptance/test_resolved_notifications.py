"""A notification is resolved when its cause has gone, and not before."""

import time

import pytest

from dispatcher_gui.ledger.history import notifications
from dispatcher_gui.model.notification_causes import Cause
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
