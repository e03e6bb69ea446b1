"""The recipes that need a database or a web server, with only their addresses changed."""

import pytest

from dispatcher_gui.app import recipes
from tests.support.databases import QUEUE, Sqlite
from tests.support.web import Reply, WebServer, html


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


def install(home, key, database, changes):
    recipes.install(next(each for each in recipes.recipes() if each.key == key), home.model)
    text = (home / f"profiles/{key}.toml").read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    home.write(f"profiles/{key}.toml", text)
    db = Sqlite(home.root)
    db.file = home / database
    return db


def test_a_queue_table_is_posted_row_by_row(home, web):
    db = install(home, "post-queue", "orders.db", {"https://partner.example.com": web.url("")})
    db.run(QUEUE)
    db.fill("INSERT INTO outbox VALUES (?, ?, 'NONE', NULL)", [(n, f"<order n='{n}'/>") for n in (1, 2, 3)])
    home.run("run", "--once", "post-queue", "--id", "3")
    assert db.run("SELECT status FROM outbox") == [("NONE",), ("NONE",), ("DONE",)]

    web.script.append(Reply("Unknown customer", 422))
    home.run("run", "--once", status=1)
    (status, reason), *others = db.run("SELECT status, error_message FROM outbox")
    assert (status, others) == ("ERROR", [("DONE", None)] * 2)
    assert "422" in reason and "Unknown customer" in reason

    db.run("UPDATE outbox SET xml_message = '<corrected/>' WHERE id = 1")
    home.run("resubmit", "--all")
    home.once()
    assert db.run("SELECT status, error_message FROM outbox") == [("DONE", None)] * 3
    assert web.posted == [b"<order n='3'/>", b"<order n='2'/>", b"<corrected/>"]
    assert web.requests[0].headers["Content-Type"].endswith("/xml")


def test_a_receiver_is_told_only_when_the_parcel_moves(home, web, mail_server):
    changes = {"https://carrier.example.com": web.url(""), "keyring:": "file:"}
    db = install(home, "parcel-tracking", "parcels.db", changes)
    home.settings(mail=mail_server.settings())
    home.write("carrier", "carrier-key")
    home.write("sms", f"json://127.0.0.1:{web.port}/sms")
    db.run("CREATE TABLE parcels (TRACKING_NUMBER, RECEIVER, EMAIL, PHONE)")
    people = [("A1", "Stores", "stores@example.org", None), ("B2", "Yard", None, "+15555550100")]
    db.fill("INSERT INTO parcels VALUES (?, ?, ?, ?)", [*people, ("C3", "Desk", "desk@example.org", None)])

    def look(**progress):
        for number, text in progress.items():
            web.pages[f"/track/{number}"] = Reply({"progress": text, "asked": len(web.requests)})
        home.once()

    look(A1="Sorted", B2="Sorted", C3="Sorted")
    look(A1="Sorted", B2="Sorted", C3="Sorted")
    assert home.states() == []
    look(A1="On the van", B2="Delivered", C3="Sorted")
    home.once()
    [mail], [text] = mail_server.mails, web.posted
    assert (mail.recipients, mail.message["Subject"]) == (["stores@example.org"], "Parcel A1: On the van")
    assert 'from "Sorted" to "On the van"' in mail.body() and not mail.attachments
    assert b"Parcel B2: Delivered" in text
    assert web.requests[0].headers["X-Api-Key"] == "carrier-key"


def test_messages_get_three_tries_and_move_to_the_history(home, mail_server):
    db = install(home, "mail-queue", "messages.db", {'wait = "3m"': 'wait = "10ms"'})
    home.settings(mail=mail_server.settings())
    db.run("CREATE TABLE messages (id INTEGER PRIMARY KEY, recipient, subject, body)")
    db.run("CREATE TABLE message_history (id, recipient, subject, body, status, error_message)")
    rows = [(f"{name}@example.org", f"For {name}", "Größe") for name in ("stores", "slow", "full")]
    db.fill("INSERT INTO messages VALUES (NULL, ?, ?, ?)", rows)
    mail_server.answer("slow@example.org", "450 Later", "450 Later")
    mail_server.always("full@example.org", "452 Mailbox full")
    home.run("run", "--once", "mail-queue", status=1)

    assert sorted((mail.message["Subject"], mail.body().strip()) for mail in mail_server.mails) == [
        ("For slow", "Größe"),
        ("For stores", "Größe"),
    ]
    assert db.run("SELECT * FROM messages") == []
    *sent, failed = db.run("SELECT * FROM message_history ORDER BY id")
    assert sent == [(1, *rows[0], "DONE", None), (2, *rows[1], "DONE", None)]
    assert failed[4] == "ERROR" and "Mailbox full" in failed[5] and "3 tries" in failed[5]


def test_a_web_table_is_harvested_and_updated_by_key(home, web):
    db = install(home, "harvest-table", "prices.db", {"https://supplier.example.com": web.url("")})

    def page(rows, more=""):
        cells = "".join(f"<tr><td>{sku}<td>{price}" for sku, price in rows.items())
        return html(f"<table><tr><td>Menu</table><table id=prices><tr><th>SKU<th>Price{cells}</table>{more}")

    web.pages["/prices"] = page({"007": "1.50"}, '<a rel=next href="?page=2">More</a>')
    for second in {"B": "2.00"}, {"B": "2.25", "Größe": "3"}:
        web.pages["/prices?page=2"] = page(second)
        assert not home.once("harvest-table").failed
    assert db.run("SELECT * FROM prices ORDER BY sku") == [("007", "1.50"), ("B", "2.25"), ("Größe", "3")]
