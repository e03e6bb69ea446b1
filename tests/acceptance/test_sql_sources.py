"""Queue tables and queries, through the engine, on SQLite and PostgreSQL."""

import os
from contextlib import closing
from datetime import date, time

import pytest

from dispatcher_gui.connectors.sql.queue.settings import SqlQueueSettings
from dispatcher_gui.connectors.sql.queue.source import SqlQueueSource
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.packets import State
from dispatcher_gui.sources.contract import Ending, Look
from tests.support.databases import PASSWORD, QUEUE, Mariadb, Postgresql, Sqlite
from tests.support.deliveries import context_in
from tests.support.homes import TrialHome, wait_for
from tests.support.mail import authority
from tests.support.web import SILENCE, Reply, WebServer

on_postgres = pytest.mark.parametrize("db", [Postgresql], indirect=True)
on_sqlite = pytest.mark.parametrize("db", [Sqlite], indirect=True)


@pytest.fixture(params=[Sqlite, Postgresql, Mariadb])
def db(request, tmp_path):
    with closing(request.param(tmp_path)) as db:
        yield db


@pytest.fixture
def web():
    with WebServer() as server:
        yield server


@pytest.fixture
def opened(db, tmp_path):
    sources = []

    def open_source(**keys):
        settings = SqlQueueSettings(**{"table": "outbox", **db.login, **keys})
        sources.append(SqlQueueSource(settings, context_in(tmp_path / "other")))
        return sources[-1]

    yield open_source
    for source in sources:
        source.close()


def take(source, look=None):
    look = look or Look(owner=os.urandom(4).hex())
    items = source.take([found for found in source.scan(look) if found.wanted and not found.wait], look).items
    source.accepted(items)
    return items


def queue(home, db, web, key="q", path="/", **keys):
    source = {"type": "sql-queue", "table": "Outbox", **db.login, **keys}
    home.profile(key, source, [{"type": "http", "url": web.url(path)}], poll="20ms")


def add(db, *ids):
    db.fill("INSERT INTO outbox VALUES (?, ?, 'NONE', NULL)", [(id, f"<m>{id}</m>") for id in ids])


def outcomes(db, table="outbox"):
    return db.run(f"SELECT status, error_message FROM {table} ORDER BY id")


def messages(*ids):
    return [f"<m>{id}</m>".encode() for id in ids]


@on_postgres
def test_a_row_that_commits_late_is_not_missed(home, db, web):
    db.run(QUEUE)
    queue(home, db, web)
    with db.connect() as slow:
        slow.execute("INSERT INTO outbox VALUES (1, '<m>1</m>', 'NONE', NULL)")
        add(db, 2)
        home.once()
    home.once()
    assert web.posted == messages(2, 1)


@pytest.mark.parametrize("room", [200, 5], ids=["marked", "unmarked"])
def test_two_profiles_take_each_row_once(home, db, web, room):
    db.run(QUEUE.replace("200", str(room)))
    queue(home, db, web, "one")
    queue(home, db, web, "two")
    with home.engine():
        for start in range(0, 100, 5):
            add(db, *range(start, start + 5))
        wait_for(lambda: outcomes(db) == [("DONE", None)] * 100)
    assert sorted(web.posted) == sorted(messages(*range(100)))


def test_two_homes_take_each_row_once(home, db, web, tmp_path):
    db.run(QUEUE)
    other = TrialHome(tmp_path / "other")
    for each in home, other:
        queue(each, db, web)
    with home.engine(), other.engine():
        for start in range(0, 100, 5):
            add(db, *range(start, start + 5))
        wait_for(lambda: outcomes(db) == [("DONE", None)] * 100)
    assert sorted(web.posted) == sorted(messages(*range(100)))


def test_a_row_that_two_homes_have_seen_goes_to_the_first_and_stays_new(db, opened):
    db.run(QUEUE)
    add(db, 1)
    slow, look = opened(), Look(owner="slow")
    seen = list(slow.scan(look))
    assert len(take(opened())) == 1
    assert slow.take(seen, look).items == []
    assert outcomes(db)[0][0] == "NONE"


@on_sqlite
def test_a_killed_engine_repeats_one_row_with_its_key(home, db, web):
    db.run(QUEUE)
    add(db, 1, 2, 3)
    queue(home, db, web)
    web.script.extend([Reply(), SILENCE])
    running = home.start("run")
    wait_for(lambda: len(web.requests) == 2)
    running.kill()
    home.once()
    assert [each.body for each in web.requests] == messages(1, 2, 2, 3)
    assert len({each.headers["Idempotency-Key"] for each in web.requests}) == 3
    assert outcomes(db) == [("DONE", None)] * 3


def test_a_row_set_back_runs_again_and_its_old_packet_leaves_it_alone(home, db, web):
    db.run(QUEUE.replace("200", "30"))
    add(db, 1)
    db.run("INSERT INTO outbox VALUES (2, NULL, 'NONE', NULL)")
    queue(home, db, web, path="/{{ row.id }}")
    web.script.append(Reply("é" * 500, 400))
    home.once()
    assert [(status, len(reason)) for status, reason in outcomes(db)] == [("ERROR", 30)] * 2
    db.run("UPDATE outbox SET status = 'NONE', xml_message = '<m/>'")
    home.once()
    home.run("discard", "--all")
    home.once()
    assert outcomes(db) == [("DONE", None)] * 2
    assert [each.path for each in web.requests] == ["/1", "/1", "/2"]


def test_settling_again_spares_a_row_that_was_set_back(db, opened):
    db.run(QUEUE)
    add(db, 1)
    source = opened()
    endings = [Ending(take(source)[0].receipts[0], State.DONE)]
    source.settle(endings)
    db.run("UPDATE outbox SET status = 'NONE'")
    source.settle(endings)
    assert outcomes(db) == [("NONE", None)]


def test_a_move_is_safe_to_repeat_even_when_the_id_is_given_out_again(db, opened):
    db.run("CREATE TABLE outbox (id INTEGER, xml_message TEXT)")
    db.run("CREATE TABLE sent (id INTEGER, xml_message TEXT, status TEXT, error_message TEXT)")
    source, kept = opened(history_table="sent"), []
    for text in "first", "second":
        db.run("INSERT INTO outbox VALUES (1, ?)", text)
        endings = [Ending(take(source)[0].receipts[0], State.ERROR, "No")]
        kept += source.settle(endings)
    db.run("INSERT INTO outbox VALUES (1, 'third')")
    source.settle(endings)
    source.settle([Ending(kept[0], State.DONE)])
    assert db.run("SELECT * FROM outbox") == [(1, "third")]
    assert db.run("SELECT * FROM sent ORDER BY 2") == [
        (1, "first", "DONE", None),
        (1, "second", "ERROR", "No"),
    ]


def test_a_second_row_with_the_id_of_one_in_hand_is_not_moved_unsent(db, opened):
    for table in "outbox", "sent":
        db.run(f"CREATE TABLE {table} (id INTEGER, xml_message TEXT, status TEXT, error_message TEXT)")
    add(db, 1)
    source = opened(history_table="sent")
    [item] = take(source)
    add(db, 1)
    with pytest.raises(DispatcherError, match="Several rows have this id"):
        source.settle([Ending(item.receipts[0], State.DONE)])
    assert len(outcomes(db)) == 2


def test_a_row_that_cannot_move_stays_and_the_others_go(home, db, web):
    db.run(QUEUE)
    db.run(QUEUE.replace("outbox", "sent"))
    db.run("INSERT INTO sent VALUES (2, 'older', 'DONE', NULL)")
    add(db, 1, 2, 3)
    queue(home, db, web, history_table="sent")
    home.once()
    home.once()
    assert (db.run("SELECT id FROM outbox"), len(outcomes(db, "sent"))) == ([(2,)], 3)
    assert web.posted == messages(1, 2, 3)
    assert "Row 2" in home.json("notifications")[0]["message"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"table": "outbx"}, 'no table "outbx". Did you mean "outbox"?'),
        ({"status_column": "state"}, 'no column "state"'),
        ({"history_table": "narrow"}, "would lose data"),
    ],
)
def test_a_missing_table_or_column_is_named_and_nothing_is_taken(home, db, web, keys, words):
    db.run(QUEUE)
    db.run("CREATE TABLE narrow (id INTEGER)")
    add(db, 1)
    queue(home, db, web, **keys)
    assert words in home.once().problems[0]
    assert (outcomes(db), web.requests) == ([("NONE", None)], [])


@on_sqlite
def test_a_missing_database_is_not_created(home, db, web):
    queue(home, db, web, url="sqlite:///no such #1.db")
    assert f"{home / 'no such #1.db'} isn't there" in home.once().problems[0]
    assert not list(home.root.glob("no such*"))


def test_an_id_runs_a_failed_row_but_not_a_done_or_missing_one(db, opened):
    db.run(QUEUE)
    db.run(
        "INSERT INTO outbox VALUES (1, 'a', 'DONE', NULL), (2, 'b', 'ERROR', 'No'), (3, 'c', 'NONE', NULL)"
    )
    source = opened()
    for id, words in ("1", "it is DONE"), ("9", "no such row"), ("3 or 1=1", "no such row"):
        [found] = source.scan(Look(only=id))
        assert found.wait and words in found.why
    [item] = take(source, Look(only="2"))
    source.settle([Ending(item.receipts[0], State.DONE)])
    assert outcomes(db) == [("DONE", None), ("DONE", None), ("NONE", None)]


@on_postgres
def test_uuids_enumerations_json_and_quoted_names_work(home, db, web):
    db.run("CREATE TYPE progress AS ENUM ('NONE', 'DONE', 'ERROR')")
    db.run(
        'CREATE TABLE "OutBox" ("ID" uuid, "Body" jsonb, "Status" progress, error_message char(40) NOT NULL)'
    )
    db.run("""INSERT INTO "OutBox" VALUES (gen_random_uuid(), '{"a": "é"}', 'NONE', '')""")
    queue(home, db, web, table=f"{db.user}.outbox", message_column="body", path="/{{ row.status }}")
    home.once()
    assert (web.posted, web.requests[0].headers["Content-Type"]) == (
        ['{"a": "é"}'.encode()],
        "application/json",
    )
    assert db.run('SELECT "Status", trim(error_message) FROM "OutBox"') == [("DONE", "")]


@on_sqlite
def test_odd_rows_hurt_only_themselves(home, db, web):
    db.run("CREATE TABLE outbox (id, xml_message, status, error_message, made DATETIME DEFAULT 'soon')")
    latin = '<?xml version="1.0" encoding="ISO-8859-1"?><m>é</m>'
    rows = [(None, "no id"), (1, "twin"), (1, "twin"), (2, latin), (3, b"\x00\xff")]
    db.fill("INSERT INTO outbox (id, xml_message, status) VALUES (?, ?, 'NONE')", rows)
    db.run("INSERT INTO outbox (id, xml_message, status) VALUES (4, CAST(x'e9' AS TEXT), 'NONE')")
    queue(home, db, web)
    ended = home.once()
    assert web.posted == [latin.encode("latin-1"), b"\x00\xff", b"\xe9"]
    assert all(words in ended.problems[0] for words in ("is empty", "several rows"))


def report(home, db, query, **keys):
    target = {"type": "folder", "path": "out", "filename": "{{ id }}-{{ row_count }}.csv"}
    home.profile("r", {"type": "sql-query", "query": query, **db.login, **keys}, [target], poll="1h")


def test_a_query_is_sent_as_written_and_reported_when_it_changes(home, db):
    db.run("CREATE TABLE stock (sku TEXT, count INTEGER)")
    report(
        home, db, "SELECT sku, count, ':a 5% {{ id }}' AS note FROM stock ORDER BY sku;", only_changed=True
    )
    home.once()
    db.run("INSERT INTO stock VALUES ('007', 1), ('=1+1', NULL)")
    home.once()
    home.once()
    assert home.names("out") == ["1-0.csv", "2-2.csv"]
    lines = (home / "out/2-2.csv").read_text().splitlines()
    assert lines == ["sku,count,note", "007,1,:a 5% {{ id }}", "'=1+1,,:a 5% {{ id }}"]


@pytest.mark.parametrize("query", ["SELECT nothing FROM stock", "DELETE FROM stock"])
def test_a_bad_query_is_explained_and_changes_nothing(home, db, query):
    db.run("CREATE TABLE stock AS SELECT 1 AS n")
    report(home, db, query)
    [problem] = home.once().problems
    assert "nothing" in problem or "SELECT" in problem or "DELETE" in problem
    assert (db.run("SELECT * FROM stock"), home.states()) == ([(1,)], [])


@on_postgres
def test_a_query_that_takes_too_long_is_given_up_on(home, db):
    report(home, db, "SELECT pg_sleep(30)", timeout="300ms")
    assert "timeout" in home.once().problems[0]


def test_the_old_packet_of_a_row_that_was_run_again_is_not_sent(home, db, web):
    db.run(QUEUE)
    add(db, 1, 2)
    queue(home, db, web)
    web.script.extend([Reply("No", 400)] * 3)
    home.once()
    db.run("UPDATE outbox SET status = 'NONE'")
    home.once()
    assert [status for status, _ in outcomes(db)] == ["ERROR", "DONE"]
    home.run("resubmit", "--all")
    refused = home.once().failed
    assert (web.posted, outcomes(db)) == (messages(2, 1), [("DONE", None)] * 2)
    assert ["Discard it" in packet.error for packet in refused] == [True, True]


@on_sqlite
def test_a_narrow_error_column_gets_the_cause_rather_than_the_address(home, db, web):
    db.run(QUEUE.replace("200", "45"))
    add(db, 1)
    queue(home, db, web, path="/orders")
    web.always = Reply("Unknown customer", 400)
    home.once()
    assert outcomes(db) == [("ERROR", "answered 400 Bad Request: Unknown customer.")]


@on_sqlite
def test_missing_optional_columns_are_pointed_out(db, opened):
    db.run(QUEUE)
    db.run("CREATE TABLE past (id, xml_message, outcome)")
    assert "won't show which rows failed" in opened(history_table="past").test()
    db.run("ALTER TABLE outbox DROP COLUMN xml_message")
    assert "its fields and no file" in opened(history_table="past").test()


@on_postgres
@pytest.mark.parametrize("whole", [False, True], ids=["password", "whole"])
def test_a_secret_may_stand_in_a_databases_address(home, db, web, whole):
    db.run(QUEUE)
    add(db, 1)
    call, plain = "{{ secret('file:login') }}", db.login["url"]
    queue(home, db, web, url=call if whole else plain.replace("@", f":{call}@"), password="")
    assert "is not set" in home.once().problems[0]
    home.write("login", plain.replace("@", f":{PASSWORD}@") if whole else PASSWORD)
    home.once()
    assert outcomes(db) == [("DONE", None)]
    assert not [path for path in home.root.glob("ledger*") if PASSWORD.encode() in path.read_bytes()]


@on_postgres
def test_a_querys_json_column_stays_json(home, db):
    query = """SELECT '{"a": [true, null]}'::jsonb AS facts"""
    home.profile("p", {"type": "sql-query", **db.login, "query": query}, poll="1h")
    home.once()
    assert (home / "out/report.csv").read_text().splitlines()[1] == '"{""a"": [true, null]}"'


@on_postgres
def test_a_date_that_python_cannot_hold_stops_no_row(db, opened):
    db.run(QUEUE)
    db.run("ALTER TABLE outbox ADD until DATE, ADD closes TIME")
    db.run("INSERT INTO outbox VALUES (1, 'a', 'NONE', NULL, 'infinity', '24:00')")
    db.run("INSERT INTO outbox VALUES (2, 'b', 'NONE', NULL, '2025-03-04', '17:00')")
    source, look = opened(), Look(owner=os.urandom(4).hex())
    rows = [item.fields["row"] for item in source.take([*source.scan(look)], look).items]
    assert [(row["until"], row["closes"]) for row in rows] == [
        ("infinity", "24:00:00"),
        (date(2025, 3, 4), time(17)),
    ]


@on_postgres
def test_a_client_certificate_is_shown_to_the_database(db, opened, tmp_path):
    db.run(QUEUE)
    db.relay.wants_certificate, key = True, tmp_path / "client.pem"
    key.touch(0o600)
    authority().issue_cert("client.example.com").private_key_and_cert_chain_pem.write_to_path(key)
    with pytest.raises(DispatcherError, match="can't be opened"):
        opened(ca_file=str(db.ca_file)).test()
    assert "0 new rows" in opened(ca_file=str(db.ca_file), key_file=str(key)).test()


@on_postgres
def test_a_renewed_token_is_read_for_the_next_connection_with_no_outage(db, opened):
    db.run(QUEUE)
    source = opened(password="", token=db.login["password"])
    assert source.test()
    db.run(f"ALTER USER {db.user} PASSWORD 'renewed-token'")
    db.password_file.write_text("renewed-token")
    db.relay.stop()
    db.relay.start()
    assert source.test()
