"""Rows into tables, on SQLite and PostgreSQL, and the statements and settings of the other databases."""

from contextlib import closing
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import Integer, Numeric, String, make_url
from sqlalchemy.dialects import mssql, mysql, oracle
from sqlalchemy.schema import CreateTable

from dispatcher_gui.connectors.sql.client import SqlClient
from dispatcher_gui.connectors.sql.loaded_deliveries import receipts_table
from dispatcher_gui.connectors.sql.queue.settings import SqlQueueSettings
from dispatcher_gui.connectors.sql.queue.tables import QueueTable, QueueTables
from dispatcher_gui.connectors.sql.row_writer import RowWriter, new_table
from dispatcher_gui.connectors.sql.settings import DatabaseSettings, SqlTargetSettings
from dispatcher_gui.connectors.sql.table_schema import TableSchema
from dispatcher_gui.connectors.sql.target import SqlTarget
from dispatcher_gui.connectors.sql.values import reader
from dispatcher_gui.formats.tables import write_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notation import Notation
from dispatcher_gui.model.outcomes import Done, Failed, Retry, Unreachable
from tests.support.databases import Mariadb, Postgresql, Sqlite
from tests.support.deliveries import context_in, deliver, ship


@pytest.fixture(params=[Sqlite, Postgresql, Mariadb])
def db(request, tmp_path):
    with closing(request.param(tmp_path)) as db:
        yield db


@pytest.fixture
def opened(db, tmp_path, request):
    def open_target(**keys):
        target = SqlTarget(
            SqlTargetSettings(**{"table": "stock", **db.login, **keys}), context_in(tmp_path / "home")
        )
        request.addfinalizer(target.close)
        return target

    return open_target


def load(target, text):
    [outcome] = deliver(target, ship(target, File.of("stock.csv", text.encode())))
    return outcome


def test_a_missing_table_is_created_and_keeps_names_and_text_as_typed(db, opened):
    text = 'SKU,"a"" b); DROP TABLE x; --",5% (net),p0,:x\n007,1E5,12345678901234567890,it\'s,表\n'
    assert load(opened(key="sku"), text) == Done("Rows added: 1. Updated: 0.")
    assert load(opened(key="sku"), text) == Done("Rows added: 0. Updated: 1.")
    assert db.run("SELECT * FROM stock") == [("007", "1E5", "12345678901234567890", "it's", "表")]


def test_rows_are_updated_by_a_key_of_several_columns_and_the_last_wins(db, opened):
    db.run("CREATE TABLE stock (shop INTEGER, sku CHAR(5), count INTEGER, note TEXT)")
    db.run("INSERT INTO stock VALUES (1, 'A', 0, 'kept'), (2, 'A', 0, 'kept')")
    target = opened(key=["Shop", "Article"], columns={"shop": "shop", "Article": "SKU", "Left": "count"})
    assert isinstance(load(target, "Shop,Article,Left,Other\n01,A,5,x\n1,B,6,x\n1,B,7,x\n"), Done)
    rows = db.run("SELECT shop, trim(sku), count, note FROM stock ORDER BY 1, 2")
    assert rows == [(1, "A", 5, "kept"), (1, "B", 7, None), (2, "A", 0, "kept")]


def test_a_file_is_all_or_nothing_between_files_of_one_row(db, opened):
    db.run("CREATE TABLE stock (sku VARCHAR(9) PRIMARY KEY, count INTEGER CHECK (count >= 0))")
    target = opened(key="sku")
    for text in "A,1", "B,2", "A,3":
        assert isinstance(load(target, f"sku,count\n{text}\n"), Done)
    assert isinstance(load(target, "sku,count\nA,4\nC,-1\n"), Failed)
    assert isinstance(load(target, "sku,count\nB,-1\n"), Failed)
    assert db.run("SELECT * FROM stock ORDER BY 1") == [("A", 3), ("B", 2)]


@pytest.mark.parametrize("db", [Postgresql], indirect=True)
def test_a_file_of_several_rows_is_one_transaction_after_files_of_one_row(db, opened):
    db.run("CREATE TABLE stock (sku TEXT PRIMARY KEY, count TEXT)")
    target = opened(key="sku")
    for text in "A,1", "B,2", "A,3\nC,4":
        assert isinstance(load(target, f"sku,count\n{text}\n"), Done)
    assert db.run("SELECT count(DISTINCT xmin::text) FROM stock WHERE sku <> 'B'") == [(1,)]


def test_cells_become_their_columns_types(db, opened):
    db.run("CREATE TABLE stock (cost NUMERIC(9, 2), due DATE, sold BOOLEAN, count INTEGER)")
    load(
        opened(date_format="%d.%m.%Y"), "cost;due;sold;count\n1,50;03.04.2025;yes;\n1.234,50;2025-01-02;0;7\n"
    )
    rows = db.run("SELECT cost, CAST(due AS CHAR(10)), sold, count FROM stock")
    assert rows == [(1.5, "2025-04-03", True, None), (1234.5, "2025-01-02", False, 7)]


def test_a_workbook_is_read_while_planning_and_keeps_its_values(db, opened):
    db.run("CREATE TABLE stock (sku TEXT, cost NUMERIC(9, 3), due DATE)")
    target = opened()
    rows = [("007", 1.234, date(2025, 3, 4))]
    shipment = ship(target, write_table("a.xls", "xls", ["sku", "cost", "due"], rows, target.context.spool))
    assert shipment.files[0].data_type == "json"
    deliver(target, shipment)
    assert db.run("SELECT sku, CAST(cost AS CHAR(5)), CAST(due AS CHAR(10)) FROM stock") == [
        ("007", "1.234", "2025-03-04")
    ]


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("Z,1.5,", 'line 2502, column count: "1.5" is not a whole number'),
        ("Z,1e3x,", "is not a number"),
        ("Z,1,03/04/2025", "date_format"),
        (",1,", "a key column must be filled in"),
        ("Z,-1,", "No row was written"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_written(db, opened, last, words):
    db.run("CREATE TABLE stock (sku VARCHAR(20) PRIMARY KEY, count INTEGER CHECK (count >= 0), due DATE)")
    outcome = load(opened(key="sku"), "sku,count,due\n" + "".join(f"A{n},{n},\n" for n in range(2500)) + last)
    assert isinstance(outcome, Failed) and words in outcome.why
    assert db.run("SELECT * FROM stock") == []


def test_a_missing_column_is_named_and_a_changed_table_is_noticed(db, opened):
    target = opened()
    load(target, "sku,count\nA,1\n")
    assert 'no column "colour"' in load(target, "sku,colour\nB,red\n").why
    for change in "ALTER TABLE stock ADD colour TEXT", "DROP TABLE stock":
        db.run(change)
        assert isinstance(load(target, "sku,colour\nB,red\n"), Done)


def test_a_delivery_that_is_repeated_after_a_crash_adds_nothing(db, opened):
    shipment = ship(opened(), File.of("a.csv", b"sku,count\nA,1\nA,1\n"))
    assert [type(deliver(opened(), shipment)[0]) for _ in range(2)] == [Done, Done]
    assert db.run("SELECT * FROM stock") == [("A", "1")] * 2


def test_a_locked_table_is_tried_again(db, opened):
    target = opened(timeout="500ms", key="sku")
    load(target, "sku,count\nA,1\n")
    with closing(db.connect()) as other:
        other.cursor().execute("UPDATE stock SET count = '9'")
        assert isinstance(load(target, "sku,count\nA,2\n"), Retry)
    assert isinstance(load(target, "sku,count\nA,2\n"), Done)


@pytest.mark.parametrize("db", [Postgresql], indirect=True)
def test_an_address_that_asks_for_encryption_gets_its_certificate_checked(db, opened):
    outcome = load(opened(url=db.login["url"] + "?sslmode=require"), "sku,count\nA,1\n")
    assert isinstance(outcome, Unreachable) and "certificate verify failed" in outcome.why


@pytest.mark.parametrize("cell", ["-1,234.50", "(1,234.50)", "1234.50-", "−1234.5"])
def test_a_negative_amount_is_read_as_accounts_write_it(cell):
    assert reader(Numeric(), "postgresql", Notation())(cell) == Decimal("-1234.5")


def test_amounts_in_two_currencies_do_not_share_a_column_of_numbers(db, opened):
    db.run("CREATE TABLE stock (cost NUMERIC(9, 2))")
    assert "amounts in $ and €" in load(opened(), "cost\n$1.00\n€2.00\n").why
    assert db.run("SELECT cost FROM stock") == []


def test_a_number_is_read_by_its_column_and_refused_if_that_leaves_doubt(db, opened):
    db.run("CREATE TABLE stock (cost NUMERIC(9, 2), due DATE)")
    outcome = load(opened(), "cost;due\n7;\n1.250;\n")
    assert 'line 3, column cost: "1.250" could be 1.25 or 1250' in outcome.why
    assert "`decimal`" in outcome.why
    load(opened(), "cost;due\n1.250;01/02/2027\n99,50 €;25/02/2027\n5,00-;4 Mar 2027\n")
    assert db.run("SELECT cost, CAST(due AS CHAR(10)) FROM stock") == [
        (1250, "2027-02-01"),
        (99.5, "2027-02-25"),
        (-5, "2027-03-04"),
    ]


@pytest.mark.parametrize(
    ("kind", "dialect"),
    [
        (mssql.MONEY(), "mssql"),
        (mssql.SMALLMONEY(), "mssql"),
        (oracle.NUMBER(10, 2), "oracle"),
        (oracle.NUMBER(), "oracle"),
        (oracle.FLOAT(), "oracle"),
        (mysql.DOUBLE(), "mysql"),
    ],
)
def test_every_column_for_amounts_gets_a_number(kind, dialect):
    assert list(map(reader(kind, dialect, Notation()), ["12,50", "12.50"])) == [Decimal("12.5")] * 2


def test_an_oracle_number_without_decimals_refuses_cents():
    with pytest.raises(ValueError, match="not a whole number"):
        reader(oracle.NUMBER(10, 0), "oracle", Notation())("12.50")


@pytest.mark.parametrize("db", [Mariadb], indirect=True)
def test_a_time_with_an_offset_is_the_same_instant_in_mariadb(db, opened):
    db.run("CREATE TABLE stock (seen TIMESTAMP NULL, sent DATETIME)")
    assert isinstance(load(opened(), "seen,sent\n2027-03-04T10:07:09+05:30,2027-03-04T04:37:09Z\n"), Done)
    instant = datetime.fromisoformat("2027-03-04T04:37:09Z").timestamp()
    assert db.run("SELECT UNIX_TIMESTAMP(seen), UNIX_TIMESTAMP(sent) FROM stock") == [(instant, instant)]


def test_an_offset_is_kept_or_applied_or_refused_but_never_dropped():
    def read(kind, dialect, cell="2027-03-04T10:00:00+02:00"):
        return reader(kind, dialect, Notation())(cell)

    assert read(mssql.DATETIMEOFFSET(), "mssql") == "2027-03-04 10:00:00+02:00"
    assert read(mssql.DATETIME2(), "mssql") == read(oracle.DATE(), "oracle") == datetime(2027, 3, 4, 8)
    with pytest.raises(ValueError, match="offset"):
        read(oracle.TIMESTAMP(timezone=True), "oracle")
    with pytest.raises(ValueError, match="offset"):
        read(mysql.TIME(), "mysql", "10:00+02:00")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.decimals(-(10**12), 10**12, places=2), st.booleans())
def test_an_amount_is_read_exactly_however_it_is_grouped(amount, comma):
    read = reader(Numeric(), "postgresql", Notation(decimal="," if comma else "."))
    swapped = str.maketrans(",.", ".,") if comma else {}
    assert (
        read(f"{amount:f}".translate(swapped)) == read(f"{amount:,f}".translate(swapped)) == Decimal(amount)
    )


@pytest.mark.parametrize(
    "dialect", [mssql.dialect(), mysql.dialect(), oracle.dialect()], ids=lambda d: d.name
)
def test_every_statement_compiles_for_the_other_databases_with_no_value_in_its_text(dialect):
    kinds = {"id": Integer(), "order": String(), "status": String(9), "error": String(21)}
    columns = {name: {"type": kind, "nullable": True} for name, kind in kinds.items()}
    queue, past = [
        QueueTable(TableSchema(name, "sales", columns), *kinds, True) for name in ("outbox", "sent")
    ]
    tables = QueueTables(queue, past, SqlQueueSettings(url="sqlite:///a.db", table="outbox"))
    writer = RowWriter(queue.layout, ["id", "order", "status"], ["id", "order"])
    statements = [
        tables.waiting(),
        tables.claim(["VAL"], "VAL", "VAL"),
        queue.whole(["VAL"]).with_for_update(),
        queue.change(["VAL"], queue.outcome("VAL", "VAL")),
        *tables.move(["VAL"], "VAL", None),
        *(writer.insert, writer.update, writer.lookup([("VAL", "VAL")])),
    ]
    for statement in statements:
        sql = str(statement.compile(dialect=dialect)).replace("VALUES", "")
        assert "sales.outbox" in sql and "VAL" not in sql
    for table in new_table("stock", None, ["sku", "order"], ["sku"]), receipts_table("receipts", None):
        sql = str(CreateTable(table).compile(dialect=dialect))
        assert "PRIMARY KEY" in sql and "CLOB" not in sql
    assert queue.outcome("ERROR", "é" * 30)["error"].value == "é" * 10


def options(tmp_path, url, **keys):
    database = SqlClient(DatabaseSettings(url=url, **keys), context_in(tmp_path))
    return database.driver.options(make_url(url), database.terms)


def test_a_database_elsewhere_must_prove_who_it_is_unless_told_otherwise(tmp_path):
    assert options(tmp_path, "postgresql://db.example.com/a")[1]["sslmode"] == "verify-full"
    assert options(tmp_path, "postgresql://db.example.com/a", security="none")[1]["sslmode"] == "disable"
    assert options(tmp_path, "mysql://db.example.com/a?ssl_verify_cert=false")[1]["ssl"].check_hostname
    assert options(tmp_path, "oracle://db.example.com/a")[1]["protocol"] == "tcps"
    query = options(tmp_path, "mssql://db.example.com/a?trustservercertificate=yes")[0].query
    assert (query["Encrypt"], query["TrustServerCertificate"], len(query)) == ("yes", "no", 3)


@pytest.mark.parametrize("scheme", ["mysql", "oracle"])
def test_the_other_drivers_take_our_options_and_say_when_the_server_is_down(tmp_path, scheme):
    with closing(Postgresql(tmp_path)) as stopped:
        url = f"{scheme}://clerk@127.0.0.1:{stopped.relay.port}/a"
    database = SqlClient(
        DatabaseSettings(url=url, password=stopped.login["password"], security="tls"), context_in(tmp_path)
    )
    with (
        pytest.raises(DispatcherError, match=r"Connection refused|refused the connection"),
        database.transaction(),
    ):
        pass


@pytest.mark.parametrize(
    "url", ["orders.db", "sqlite://", "db2://a/b", "mysql://u:p@a/b", "postgresql://a/b?password=p"]
)
def test_a_bad_address_or_one_with_a_password_is_refused(url):
    with pytest.raises(ValueError, match=r"sqlite:|password"):
        DatabaseSettings(url=url)


def test_a_token_takes_the_place_of_the_user_and_password_where_a_driver_wants_that(tmp_path):
    def given(url):
        database = SqlClient(DatabaseSettings(url=url), context_in(tmp_path))
        return database.driver.options(make_url(url), replace(database.terms, token="t0ken"))

    url, arguments = given("mssql://clerk@db.example.com:1444/a}b")
    assert url.query["odbc_connect"].endswith("Server={db.example.com,1444};Database={a}}b}")
    assert arguments["attrs_before"] == {1256: b"\n\0\0\0" + "t0ken".encode("utf-16-le")}
    url, arguments = given("oracle://clerk@db.example.com/a")
    assert (url.username, arguments["access_token"]) == (None, "t0ken")
    assert given("mysql://clerk@db.example.com/a")[1]["password"] == b"t0ken"


def test_a_load_that_fails_after_making_its_table_leaves_no_receipt(db, opened, monkeypatch):
    """MySQL and Oracle commit whatever is open when a table is created."""
    target = opened()
    shipment = ship(target, File.of("stock.csv", b"sku,count\nA,1\n"))
    with monkeypatch.context() as patch:
        patch.setattr(RowWriter, "write", lambda _, connection, rows: connection.exec_driver_sql("NONSENSE"))
        assert isinstance(*deliver(target, shipment), Failed)
    assert isinstance(*deliver(target, shipment), Done)
    assert db.run("SELECT * FROM stock") == [("A", "1")]
