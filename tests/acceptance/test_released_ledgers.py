"""A ledger that 1.0.0 made, on SQLite or PostgreSQL, is migrated, and edits made with the upgrade repeat nothing.

`released_ledgers/` holds dumps taken after one `run --once` and a `stop`. The profile `orders` keeps its originals
and skips duplicates. It had filed a.csv and b.csv in `out`, as JSON and unchanged, and its mail server was down.
"""

import hashlib
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from dispatcher_gui.app.record_export import export
from dispatcher_gui.app.resends import resend
from dispatcher_gui.model.history import PacketFilter
from tests.support.postgres import new_database
from tests.support.statements import exported_rows

DUMPS = Path(__file__).with_name("released_ledgers")
SOURCE = {"path": "in", "after": "keep"}
COPY = {"type": "folder", "path": "out"}
JSON = COPY | {"convert": "json"}


@pytest.fixture(params=["sqlite", "postgresql"])
def released(request, home, mail_server):
    dump = (DUMPS / f"{request.param}.sql").read_text("utf-8").replace("{home}", str(home.root))
    if request.param == "sqlite":
        home.settings(mail=mail_server.settings())
        with closing(sqlite3.connect(home / "ledger.db")) as ledger:
            ledger.executescript(dump)
    else:
        home.settings(mail=mail_server.settings(), ledger=(url := new_database()))
        with psycopg.connect(url) as ledger:
            ledger.execute(dump)
    (home / "out").mkdir()
    for name in "ab":
        home.drop(f"in/{name}.csv", f"ref,amount\n{name},1\n")
    return home


def mail(name):
    return {"type": "email", "to": [f"{name}@example.com"]}


def start(home, key):
    with home.home_service() as home_service:
        home_service.switch(key, True)
    home.once()


def test_an_unchanged_profile_sends_what_was_waiting_and_nothing_else(released, mail_server):
    released.profile("orders", SOURCE, [JSON, COPY, mail("wrong")], skip_duplicates="36500d")
    start(released, "orders")
    assert (released.states(), released.names("out"), len(mail_server.mails)) == (["done"] * 2, [], 2)


def test_a_profile_that_is_renamed_and_edited_with_the_upgrade_repeats_nothing(released, mail_server):
    (released / "link").symlink_to(released / "in")
    targets = [mail("right"), COPY | {"name": "copy"}, COPY | {"convert": "xml"}, JSON | {"path": "./out/"}]
    released.profile("north", SOURCE | {"path": "link"}, targets, skip_duplicates="36500d")
    released.drop("in/again.csv", "ref,amount\na,1\n")
    released.once()
    assert mail_server.mails == [], "it was stopped"

    start(released, "north")

    assert [(each.profile, each.state) for each in released.packets()] == [
        ("north", "done"),
        ("north", "done"),
        ("north", "skipped"),
    ]
    assert released.names("out") == ["a.xml", "b.xml"]
    assert [each.recipients for each in mail_server.mails] == [["right@example.com"]] * 2


def test_what_was_delivered_before_the_upgrade_is_found_sent_again_and_exported(released):
    released.profile("orders", SOURCE, [JSON, COPY, mail("wrong")])
    with released.home_service() as service:
        for text in "WRONG@example", "b.csv":
            assert [each.id for each in service.packets(PacketFilter(search=text))][-1:] == [2]
        export(service, PacketFilter(ids=[1]), released / "record.xlsx", keep_old=False)
        [copy] = [each for each in service.detail(1).deliveries if (each.note or "").endswith("a.csv")]
        resend(service, 1, [copy.id])
    start(released, "orders")
    assert released.names("out") == ["a.csv"]
    done = {
        row["File"]: row["SHA-256"]
        for row in exported_rows(released / "record.xlsx")
        if row["State"] == "done"
    }
    assert done["a.csv"] == hashlib.sha256((released / "out/a.csv").read_bytes()).hexdigest()


def test_a_profile_that_is_deleted_with_the_upgrade_sends_nothing(released, mail_server):
    released.once()
    assert (released.states(), mail_server.mails) == (["waiting"] * 2, [])


def test_a_step_that_is_added_with_the_upgrade_holds_what_was_waiting(released, mail_server):
    released.profile("orders", SOURCE, [JSON, COPY, mail("wrong")], steps=[{"type": "approve"}])
    start(released, "orders")
    assert (released.states(), mail_server.mails) == (["held"] * 2, [])
    with released.home_service() as home_service:
        home_service.approve([1, 2])
    released.once()
    assert (released.states(), released.names("out"), len(mail_server.mails)) == (["done"] * 2, [], 2)
