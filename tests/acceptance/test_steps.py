"""Steps in a profile: their order, what their parts inherit, and edits and resubmits in the middle of a run."""

import io
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
import pytest

from dispatcher_gui.app.window.packet_list import replace_file
from tests.support.tasks import packet, source, to

ORDERS = "account,item,amount\n0041,bolt,10.00\nb7,nut,5.50\n0041,washer,1.25\n"
CUSTOMERS = "Account,Name,Email\n0041,Harbour,harbour@example.com\nB7 ,Mill,mill@example.com\n"
SPLIT = {"type": "split", "by": "account"}
LOOKUP = {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}}
BY_NAME = {"type": "folder", "path": "out", "filename": "{{ customer.Name }}.csv"}
MAIL = {"type": "email", "to": ["{{ customer.Email }}"]}


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return packed.getvalue()


def errors(home):
    return {packet.name: packet.error for packet in home.packets() if packet.state == "error"}


def recipients(mail_server):
    return sorted(address for mail in mail_server.mails for address in mail.recipients)


@pytest.fixture
def orders(home):
    home.write("customers.csv", CUSTOMERS)
    home.profile("in", steps=[SPLIT, LOOKUP], targets=[BY_NAME])
    home.drop("in/orders.csv", ORDERS)
    return home


@pytest.fixture
def mailed(orders, mail_server):
    orders.settings(mail=mail_server.settings())
    orders.profile("in", steps=[SPLIT, LOOKUP], targets=[MAIL])
    return orders


def test_each_part_gets_its_own_row_of_the_list(orders):
    assert not orders.once().failed
    assert orders.names("out") == ["Harbour.csv", "Mill.csv"]
    assert (orders / "out/Mill.csv").read_text().split() == ["account,item,amount", "b7,nut,5.50"]
    assert (orders / "in/processed/orders.csv").read_text() == ORDERS


def test_split_by_comes_before_the_written_steps(orders):
    orders.profile("in", split_by="account", steps=[LOOKUP], targets=[BY_NAME])
    assert not orders.once().failed
    assert orders.names("out") == ["Harbour.csv", "Mill.csv"]


def test_a_step_whose_condition_is_false_is_passed_over(orders):
    orders.profile("in", steps=[SPLIT | {"when": "stem == 'orders'"}])
    orders.drop("in/other.csv", ORDERS)
    orders.once()
    assert orders.names("out") == ["orders-0041.csv", "orders-b7.csv", "other.csv"]


def test_a_second_split_makes_smaller_parts(orders):
    orders.profile("in", steps=[SPLIT, {"type": "split", "by": "item"}])
    orders.once()
    assert orders.names("out") == ["orders-0041-bolt.csv", "orders-0041-washer.csv", "orders-b7-nut.csv"]


def test_an_archives_files_go_through_the_later_steps_only(orders):
    (orders / "in/orders.csv").unlink()
    orders.write("senders.csv", "File,Sender\nmarch,Depot\n")
    sender = {"type": "lookup", "name": "sender", "file": "senders.csv", "match": {"stem": "File"}}
    target = BY_NAME | {"path": "out/{{ sender.Sender }}"}
    orders.profile("in", steps=[sender, {"type": "unpack"}, SPLIT, LOOKUP], targets=[target])
    orders.drop("in/march.zip", zipped(inner_zip=zipped(orders_csv=ORDERS)))
    assert not orders.once().failed
    assert orders.names("out/Depot") == ["Harbour.csv", "Mill.csv"]


@pytest.mark.parametrize("which", [1, 3], ids=["the whole", "the part"])
def test_a_part_with_no_row_fails_alone_and_goes_once_the_list_has_it(mailed, mail_server, which):
    mailed.write("customers.csv", CUSTOMERS.replace("B7", "C9"))
    mailed.once()
    assert recipients(mail_server) == ["harbour@example.com"]
    assert 'Step 2 (lookup): customers.csv has no row for Account "b7"' in errors(mailed)["orders-b7.csv"]

    mailed.write("customers.csv", CUSTOMERS)
    mailed.run("resubmit", which)
    mailed.once()
    assert recipients(mail_server) == ["harbour@example.com", "mill@example.com"]
    assert set(mailed.states()) == {"done"}


def test_a_part_of_a_file_that_was_handed_in_reads_the_list_afresh(mailed, mail_server):
    mailed.profile("in", {"type": "manual"}, steps=[SPLIT, LOOKUP], targets=[MAIL])
    mail_server.always("mill@example.com", "550 No such user")
    mailed.run("submit", "--profile", "in", "--wait", mailed / "in/orders.csv", status=1)
    mailed.write("customers.csv", CUSTOMERS.replace("mill@", "accounts@"))
    mailed.run("resubmit", 3)
    mailed.once()
    assert recipients(mail_server) == ["accounts@example.com", "harbour@example.com"]


def test_a_delivered_part_whose_address_has_changed_in_the_list_waits_for_a_decision(mailed, mail_server):
    mailed.write("customers.csv", CUSTOMERS.replace("B7", "C9"))
    mailed.once()
    mailed.write("customers.csv", CUSTOMERS.replace("harbour@", "quay@"))
    mailed.run("resubmit", 1)
    mailed.once()
    assert recipients(mail_server) == ["harbour@example.com", "mill@example.com"]
    assert "quay@example.com" in errors(mailed)["orders.csv"]

    mailed.run("resubmit", 1, "--again")
    mailed.once()
    assert recipients(mail_server) == ["harbour@example.com", "mill@example.com", "quay@example.com"]


def test_an_edit_to_a_step_reaches_the_unsent_parts_and_repeats_none(mailed, mail_server):
    mail_server.always("mill@example.com", "451 Try later")
    mailed.once()
    assert recipients(mail_server) == ["harbour@example.com"]

    mailed.write("new.csv", CUSTOMERS.replace("mill@", "accounts@").replace("harbour@", "quay@"))
    mailed.profile("in", steps=[SPLIT, LOOKUP | {"file": "new.csv"}], targets=[MAIL])
    mailed.once()
    assert recipients(mail_server) == ["accounts@example.com", "harbour@example.com"]
    assert set(mailed.states()) == {"done"}


def test_a_file_that_replaces_a_part_is_looked_up_afresh(mailed, mail_server):
    mailed.drop("in/orders.csv", ORDERS.replace("b7", "zz"))
    mailed.once()
    with mailed.home_service() as service:
        replace_file(service, 3, 0, b"account,item,amount\nB7,nut,5.50\n")
    mailed.run("resubmit", 3)
    mailed.once()
    assert recipients(mail_server) == ["harbour@example.com", "mill@example.com"]


def test_a_list_that_is_missing_fails_the_run_and_sends_nothing(orders):
    (orders / "customers.csv").unlink()
    assert "customers.csv can't be read" in orders.run("check", status=None).output
    orders.once()
    assert orders.names("out") == []
    assert all("customers.csv can't be read" in error for error in errors(orders).values())


def test_the_list_may_be_a_query_and_a_run_waits_while_its_database_is_away(orders):
    query = {"url": "sqlite:///erp.db", "query": "SELECT * FROM customers"}
    lookup = {key: value for key, value in LOOKUP.items() if key != "file"} | query
    orders.profile("in", steps=[SPLIT, lookup], targets=[BY_NAME])
    orders.once()
    [waiting] = orders.packets()
    assert waiting.state == "waiting"
    assert "erp.db isn't there" in waiting.error
    with closing(sqlite3.connect(orders / "erp.db")) as database, database:
        database.execute("CREATE TABLE customers (Account, Name)")
        database.execute("INSERT INTO customers VALUES (41, 'Harbour'), ('B7', 'Mill')")
    assert not orders.once().failed
    assert orders.names("out") == ["Harbour.csv", "Mill.csv"]


def test_a_filter_left_on_in_the_list_hides_nobody(orders):
    workbook = openpyxl.Workbook()
    for row in ("Account", "Name"), (41, "Harbour"), ("B7", "Mill"):
        workbook.active.append(row)
    workbook.active.row_dimensions[2].hidden = True
    workbook.save(orders / "customers.xlsx")
    orders.profile("in", steps=[SPLIT, LOOKUP | {"file": "customers.xlsx"}], targets=[BY_NAME])
    assert not orders.once().failed
    assert orders.names("out") == ["Harbour.csv", "Mill.csv"]


def test_preview_runs_the_steps_and_names_the_part_that_would_fail(orders):
    orders.write("customers.csv", CUSTOMERS.replace("B7", "C9"))
    shown = orders.run("preview", "--profile", "in", orders / "in/orders.csv", status=None).output
    assert "Harbour.csv" in shown and 'no row for Account "b7"' in shown


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"type": "splitt"}, 'Did you mean "split"?'),
        ({"type": "lookup", "match": {"a": "A"}}, "set either `file`, or `query`"),
        (LOOKUP | {"name": "my customer"}, "no spaces"),
        (SPLIT | {"when": "size >"}, "is not a valid condition. Something is missing at its end"),
    ],
)
def test_check_explains_a_mistake_in_a_step(home, step, message):
    home.profile("in", steps=[step])
    shown = home.run("check", status=None).output
    assert "steps[1]" in shown and message in shown


def test_a_task_packet_cannot_name_a_lookups_list(orders):
    orders.settings(shares={"//pc/home": "."})
    orders.profile("tasks", {"type": "packets"})
    orders.drop("tasks/a.xml", packet(source("//pc/home/customers.csv", to("folder", "//pc/home/taken"))))
    orders.once("tasks")
    assert orders.names("taken") == [] and "customers.csv" in errors(orders)["a.xml"]
