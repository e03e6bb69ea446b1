"""Preview draws on the profile's own source, and leaves it as it was."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.dovecot import Account, letter
from tests.support.web import Reply, WebServer


def named(filename):
    return [{"type": "folder", "path": "out", "filename": filename}]


def preview_of(user):
    user.click("Preview")
    user.sees("gives 1 output")
    return user.rows("Outputs")[0][0]


@pytest.fixture
def orders(home):
    with closing(sqlite3.connect(home / "orders.db", isolation_level=None)) as database:
        database.execute(
            "CREATE TABLE queue (id INTEGER PRIMARY KEY, xml_message, status, error_message, firm)"
        )
        database.execute(
            "INSERT INTO queue VALUES (1, '<a/>', 'DONE', NULL, 'Old'), (2, '<b/>', 'NONE', NULL, 'Mill')"
        )
        yield database


def test_a_queues_next_row_is_previewed_and_not_claimed(home, open_window, orders):
    before = [*orders.iterdump()]
    source = {"type": "sql-queue", "url": "sqlite:///orders.db", "table": "queue"}
    home.profile("orders", source, named("{{ row.firm }}.xml"))
    assert preview_of(open_window()) == "Mill.xml"
    assert ([*orders.iterdump()], home.packets()) == (before, [])


def test_a_querys_result_is_previewed(home, open_window, orders):
    source = {"type": "sql-query", "url": "sqlite:///orders.db", "query": "SELECT firm FROM queue"}
    home.profile("report", source, named("{{ row_count }} firms.csv"), poll="1h")
    assert preview_of(open_window()) == "2 firms.csv"


def test_a_watched_page_is_previewed_though_it_has_not_changed(home, open_window):
    with WebServer() as web:
        web.pages["/parcel"] = Reply({"progress": "Loaded"})
        source = {"type": "http", "url": web.url("/parcel"), "select": "progress", "only_changed": True}
        home.profile("parcel", source, named("{{ current }}.json"), poll="1h")
        assert preview_of(open_window()) == "Loaded.json"


def test_a_mailboxs_attachment_is_previewed_and_its_mail_stays_unread(home, open_window):
    account = Account(home)
    account.put(letter(subject="Hello"), letter({"a.csv": "a,b\n"}, subject="Orders"))
    home.profile("mail", account.source(after="delete"), named("{{ subject }}.csv"), poll="1h")
    user = open_window()
    user.tab("Source Setup")
    user.click("Connect and list")
    user.shows_rows("Files in the folder", [["1", "a.csv"]])
    assert preview_of(user) == "Orders.csv"
    assert account.mails() == {"Hello": set(), "Orders": set()}


def test_files_that_are_sent_together_are_previewed_together(home, open_window):
    home.profile("inbox", targets=[{"type": "file", "path": "{{ count }} joined.txt"}], batch=True)
    for name in "ab":
        home.drop(f"inbox/{name}.txt")
    assert preview_of(open_window()) == "2 joined.txt"


def test_with_nothing_waiting_the_latest_packet_is_previewed(home, open_window):
    home.profile("inbox")
    home.drop("inbox/earlier.txt")
    home.once()
    assert preview_of(open_window()) == "earlier.txt"
    assert len(home.packets()) == 1
