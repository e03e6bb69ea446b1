"""Finding a delivery, sending it again, and the record that outlives its bytes."""

import hashlib
import random
import time
from datetime import date, datetime

import openpyxl
import pytest

from dispatcher_gui.app import resends
from dispatcher_gui.app.record_export import export
from dispatcher_gui.app.window.packet_list import send_again
from dispatcher_gui.formats.excel import xlsx_writer
from dispatcher_gui.ledger.history import search_index
from dispatcher_gui.ledger.maintenance import retention
from dispatcher_gui.ledger.queue import bounces
from dispatcher_gui.ledger.schema import checksums, deliveries, metadata
from dispatcher_gui.model.bounces import Bounce
from dispatcher_gui.model.corrections import Decision
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.system.accounts import current_person
from tests.support import statements
from tests.support.homes import wait_for
from tests.support.jobs import ledger_settings
from tests.support.statements import DAY, FILED, MAIL, STEPS, expire, exported_rows

RECORD = "packets", "deliveries", "events", "contents", "checksums", "search_texts"
BOTH_LEDGERS = pytest.mark.parametrize("ledger", ["sqlite", "postgresql"])


def found(home, text):
    with home.home_service() as service:
        return [packet.id for packet in service.packets(PacketFilter(search=text))]


def resend(home, id, target, to=None):
    with home.home_service() as service:
        return [*resends.resend(service, id, resends.of_target(service, id, target), to)]


def record(home, **filters):
    with home.home_service() as service:
        export(service, PacketFilter(**filters), home / "record.xlsx", keep_old=False)
    return exported_rows(home / "record.xlsx")


def sha256(data):
    return hashlib.sha256(data).hexdigest()


@BOTH_LEDGERS
def test_a_statement_is_found_sent_to_a_new_address_and_stays_on_record(home, mail_server, ledger):
    statements.set_up(home, mail_server, settings=ledger_settings(ledger), skip_duplicates="90d")
    home.once()
    for text in "YARD@example", "statement for müller", "120.50", "0107":
        assert found(home, text) == [2], text
    assert found(home, "0003") == [3]
    [first] = [mail for mail in mail_server.mails if "yard@example.com" in mail.recipients]
    home.write("customers.csv", statements.CUSTOMERS.replace("Müller", "Other"))

    assert resend(home, 2, "mail", "New Yard <new@example.org>") == [4]
    assert resend(home, 2, "mail") == [5]
    assert resend(home, 2, "mail: audit@example.com") == [6]
    assert not home.once().failed

    again = sorted(mail_server.mails[2:], key=lambda mail: mail.recipients)
    assert [(mail.recipients, mail.message["To"], mail.message["Cc"]) for mail in again] == [
        (["audit@example.com"], "audit@example.com", None),
        (["new@example.org"], "New Yard <new@example.org>", None),
        (["yard@example.com"], "yard@example.com", None),
    ]
    for mail in again:
        assert (mail.message["Subject"], mail.body()) == (first.message["Subject"], first.body())
        assert mail.attachments == first.attachments
    assert len({mail.message["Message-ID"] for mail in mail_server.mails}) == 5
    assert len(home.names("out")) == 2
    assert (found(home, "new@example.org"), found(home, "0107")) == ([4], [2, 4, 5, 6])

    before = record(home)
    expire(home)
    assert record(home) == before
    assert len(before) == 2 * 4 + 3
    [row] = record(home, search="new@example.org")
    [(name, data)] = first.attachments.items()
    assert (row["File"], row["Bytes"], row["SHA-256"]) == (name, len(data), sha256(data))
    assert (row["State"], row["Sent again by"], row["Repeats packet"]) == ("done", current_person(), 2)
    assert row["Subject"] == "Statement for Müller Yard"
    assert abs(row["Finished"] - datetime.now()).total_seconds() < 600
    assert found(home, "müller") == [2, 4, 5, 6]
    with pytest.raises(DispatcherError, match="its files have been deleted"):
        resend(home, 2, "mail")

    with home.home_service() as service, service.read() as connection:
        assert retention.purge_some(service.ledger, time.time()) == 4
        for table in RECORD:
            assert connection.execute(metadata.tables[table].select()).all() == [], table
    assert found(home, "müller") == []


def test_the_commands_search_resend_and_export(home, mail_server):
    statements.set_up(home, mail_server)
    home.once()
    assert [packet["id"] for packet in home.json("list", "--search", "mill@example.com")] == [3]
    assert "Packet 4" in home.run("resend", 3, "--target", "mail", "--to", "new@example.org").stdout
    home.once()
    assert mail_server.mails[-1].recipients == ["new@example.org"]
    shown = home.run("show", 3).stdout
    assert "Subject: Statement for Mill" in shown
    assert "Your balance is 8.00." in shown
    assert f"{current_person()} asked to send it again to new@example.org, as packet 4." in shown

    home.write("audit.xlsx", "an earlier export")
    said = home.run("export", home / "audit.xlsx", "--since", date.today(), "--until", date.today()).stdout
    assert "Exported 9 deliveries" in said
    assert len(exported_rows(home / "audit.xlsx")) == 9
    assert [path.read_text() for path in home.root.glob("audit 2*.xlsx")] == ["an earlier export"]


def test_bytes_go_after_100_days_and_the_record_after_seven_years(home):
    home.profile("in")
    home.drop("in/large.txt", data := b"x" * 100_000)
    home.once()
    for days, is_stored, rows in (99, True, 1), (2, False, 1), (2455, False, 1), (2, False, 0):
        statements.make_older(home, days * DAY)
        home.once()
        assert (bool(home.names("spool")), len(record(home))) == (is_stored, rows), days
        assert [row["SHA-256"] for row in record(home)] == [sha256(data)] * rows
        if days == 2455:
            assert (home.json("list"), len(home.json("list", "--search", "large"))) == ([], 1)
            assert "files have been deleted" in home.run("resend", 1, "--target", "folder", status=1).stderr


def test_a_password_is_never_found_shown_or_kept_on_record(home, mail_server):
    telling = MAIL | {
        "convert": "pdf",
        "protect": "{{ customer.Password }}",
        "subject": "Open it with {{ customer.Password[::-1] }}",
        "body": "It is {{ customer.Password }}.",
        "filename": "{{ customer.Password }}.pdf",
    }
    statements.set_up(home, mail_server, [telling])
    assert not home.once().failed
    resend(home, 2, "mail", "new@example.org")
    home.once()
    assert mail_server.mails[-1].body().strip() == "It is Kestrel-77."
    home.profile("statements")  # what was a password stays one

    def leaks(text):
        return [word for word in ("kestrel", "lertsek") if word in text.lower()]

    assert (found(home, "kestrel"), found(home, "lertseK"), found(home, "open it with")) == (
        [],
        [],
        [2, 3, 4],
    )
    with home.home_service() as service:
        assert leaks(repr([service.detail(2), service.detail(4), record(home)])) == []
        expire(home)
        with service.read() as connection:
            stored = {
                name: repr([*map(tuple, connection.execute(metadata.tables[name].select()))])
                for name in RECORD
            }
    assert {name for name, rows in stored.items() if leaks(rows)} == set()
    assert "It is" not in stored["deliveries"]


def test_a_file_that_is_not_split_is_found_by_what_its_steps_read_but_not_by_its_password(home, mail_server):
    steps = [
        {"type": "fields", "read": [{"name": "account", "after": "Account:"}]},
        {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}},
    ]
    telling = MAIL | {
        "convert": "pdf",
        "protect": "{{ customer.Password }}",
        "subject": "Use {{ customer.Password }}",
        "body": "",
    }
    home.settings(mail=mail_server.settings())
    home.write("customers.csv", statements.CUSTOMERS)
    home.profile("in", steps=steps, targets=[telling])
    home.drop("in/letter.txt", "Account: 0107\n")
    assert not home.once().failed
    for is_expired in False, True:
        if is_expired:
            expire(home)
        assert (found(home, "0107"), found(home, "müller"), found(home, "kestrel")) == ([1], [1], [])
        with home.home_service() as service:
            assert "Kestrel" not in repr([service.detail(1), record(home)])


def test_a_field_that_is_made_a_password_later_is_no_longer_found(home, mail_server):
    statements.set_up(home, mail_server, [FILED])
    home.once()
    assert found(home, "kestrel") == [2]
    protected = FILED | {"convert": "pdf", "protect": "{{ customer.Password }}"}
    home.profile("statements", steps=STEPS, targets=[protected])
    assert found(home, "kestrel") == []


def test_a_search_follows_a_packet_through_planning_and_a_correction(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail_server.always("wrong@example.com", "550 no such user")
    home.profile("in", targets=[{"type": "email", "to": ["wrong@example.com"]}])
    with home.home_service() as service:
        profile = service.profiles.require("in")
        service.submit([service.item_for(home.write("a.txt", "words"), profile)], profile)
        assert (found(home, "a.txt"), found(home, "wrong@")) == ([1], [])
        home.once()
        assert found(home, "wrong@") == found(home, "no such user") == [1]
        home.profile("in", targets=[{"type": "email", "to": ["right@example.com"]}])
        service.resubmit([1])
    home.once()
    assert (found(home, "wrong@"), found(home, "no such user"), found(home, "right@")) == ([], [], [1])


def test_a_file_is_sent_again_byte_for_byte_also_when_its_profile_has_been_deleted(home):
    home.profile("in", targets=[FILED, FILED | {"name": "copy", "path": "copies"}])
    home.drop("in/large.bin", data := random.Random(1).randbytes(100_000))
    home.once()
    (home / "out/large.bin").unlink()
    (home / "profiles/in.toml").unlink()
    home.once()
    resend(home, 1, "filed")
    home.once()
    assert ((home / "out/large.bin").read_bytes(), home.names("copies")) == (data, ["large.bin"])
    assert home.states() == ["done", "done"]


def test_a_refused_mail_can_go_to_another_address_with_its_formatted_body(home, mail_server):
    home.settings(mail=mail_server.settings())
    mail_server.always("gone@example.com", "550 no such user")
    home.profile(
        "in", targets=[{"type": "email", "to": "gone@example.com", "makeup": "body", "convert": "htm"}]
    )
    home.drop("in/a.csv", "item,count\nbolt,3\n")
    home.once()
    with home.home_service() as service:
        assert "bolt" in service.detail(1).deliveries[0].text
    resend(home, 1, "email", "new@example.org")
    home.once()
    [mail] = mail_server.mails
    assert (mail.recipients, mail.attachments) == (["new@example.org"], {})
    assert "bolt" in mail.body("html")


def test_what_cannot_be_sent_again_says_why_and_queues_nothing(home, mail_server):
    onward = {"name": "onward", "type": "profile", "profile": "filing"}
    statements.set_up(home, mail_server, [MAIL, FILED, onward], steps=[*STEPS, {"type": "approve"}])
    home.profile("filing", source={"type": "manual"}, targets=[FILED | {"path": "kept"}])
    home.once()
    with pytest.raises(DispatcherError, match="has not been sent yet"):
        resend(home, 2, "mail", "new@example.org")
    with home.home_service() as service:
        service.approve([1])
    home.once()
    count = len(home.packets())
    for id, target, to, words in (
        (99, "mail", None, "no packet 99"),
        (1, "mail", None, "give the id of one of its parts"),
        (2, "post", None, '"mail: yard@example.com", .* "filed"'),
        (2, "mail", "yard.example.com", "not a mail address"),
        (2, "mail", "a@example.com\r\nBcc: b@example.com", "not a mail address"),
        (2, "mail", "new@example", "lacks an ending"),
        (2, "mail", " ", "Give the address"),
        (2, "filed", "a@example.com", "is not a mail"),
        (2, "onward", None, "everything that followed would be repeated"),
    ):
        with pytest.raises(DispatcherError, match=words):
            resend(home, id, target, to)
    assert len(home.packets()) == count
    resend(home, 2, "mail")
    assert not home.once().held, "it was approved once"
    assert mail_server.mails[-1].recipients == ["yard@example.com"]


def test_a_part_that_was_corrected_since_is_not_sent_again_with_its_old_figure(home, mail_server):
    statements.set_up(home, mail_server, [MAIL])
    home.drop("statements/march.csv", statements.BALANCES + "9999,1.00\n")
    assert home.once().failed
    home.write("statements/failed/march.csv", statements.BALANCES.replace("120.50", "125.00"))
    with home.home_service() as service:
        service.resubmit([1], decision=Decision.AGAIN)
    home.once()
    old, corrected = found(home, "yard@example.com")
    with pytest.raises(DispatcherError, match="has been corrected since"):
        resend(home, old, "mail")
    resend(home, corrected, "mail", "new@example.org")
    home.once()
    assert mail_server.mails[-1].body().strip() == "Your balance is 125.00."


def test_a_monitoring_engine_indexes_and_takes_checksums_by_itself(home):
    home.profile("in")
    home.drop("in/a.txt", "words")
    home.monitor()  # in a process of its own, because it waits until that is idle
    with home.home_service() as service, service.read() as connection:
        recorded = wait_for(lambda: connection.execute(checksums.select()).all())
        wait_for(lambda: not search_index.backlog(service.ledger.db))
    assert [row.sha256.hex() for row in recorded] == [sha256(b"words")]


def test_a_part_that_is_run_through_again_has_its_figures_read_as_before(home):
    target = {"type": "folder", "path": "out", "convert": "xlsx"}
    home.profile("in", steps=[{"type": "split", "by": "Shop"}], targets=[target])
    home.drop("in/sales.csv", "Shop;Amount\nNorth;1.250\nSouth;980,50\n")
    home.once()
    [part] = [packet for packet in home.packets() if packet.name == "sales-North.csv"]
    (home / "out/sales-North.xlsx").unlink()
    with home.home_service() as service:
        send_again(service, part.id)
    home.once()
    assert openpyxl.load_workbook(home / "out/sales-North.xlsx").active["B2"].value == 1250


def test_an_expired_packet_is_never_opened_again(home, mail_server):
    statements.set_up(home, mail_server, [MAIL])
    home.once()
    expire(home)
    with home.home_service() as service:
        with service.read() as connection:
            key = connection.execute(deliveries.select().where(deliveries.c.packet == 2)).first().key
        late = Bounce("report", 2, key, {"yard@example.com": "550 gone"}, "550 gone")
        service.ledger.db.write(lambda connection: bounces.record(connection, [late], time.time()))
        with pytest.raises(DispatcherError, match="no longer stored"):
            send_again(service, 2)
        assert [packet.state for packet in service.packets(PacketFilter())] == ["done"] * 3


def test_an_export_keeps_text_as_text_and_goes_on_in_further_sheets(home, monkeypatch):
    names = ["0107", "1,50", "2026-03-01", "12", "=1+1"]
    home.profile("in")
    for name in names[:4]:
        home.drop(f"in/{name}")
    home.once()
    assert sorted(row["Name"] for row in record(home)) == sorted(names[:4])
    home.drop(f"in/{names[4]}")
    home.once()
    monkeypatch.setattr(xlsx_writer, "ROWS", 3)
    assert sorted(row["File"] for row in record(home)) == sorted(names)
    workbook = openpyxl.load_workbook(home / "record.xlsx")
    assert workbook.sheetnames == ["Deliveries", "Deliveries (2)", "Deliveries (3)"]
    assert {cell.data_type for sheet in workbook for cell in sheet["E"]} <= {"s", "inlineStr"}
    assert record(home, until=0) == []
    with home.home_service() as service, pytest.raises(DispatcherError, match=r"end the name with \.xlsx"):
        export(service, PacketFilter(), home / "record.csv", keep_old=True)
