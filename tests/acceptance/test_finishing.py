"""The target keys `letterhead`, `stamp`, `protect` and `widths`, from a profile to what is delivered."""

import json

import pytest

from dispatcher_gui.app.dry_run import open_dry_run
from dispatcher_gui.app.preview import preview
from dispatcher_gui.app.window.file_view import view
from dispatcher_gui.app.window.output_passwords import passwords_of
from dispatcher_gui.app.window.packet_list import send_again
from dispatcher_gui.ledger.queue import jobs
from dispatcher_gui.model.files import File
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.recipes import Rules
from tests.support.finishing import GREEN, RED, band, colour_at, pdf_of, pictures_of, text_of, tool
from tests.support.homes import wait_for
from tests.support.printers import RawPort

ORDERS = "account,item\n0041,bolt\nB7,nut\n"
CUSTOMERS = "Account,Email,Password\n0041,harbour@example.com,Kestrel-77\nB7,mill@example.com,B7\n"
STEPS = [
    {"type": "split", "by": "account"},
    {"type": "lookup", "name": "customer", "file": "customers.csv", "match": {"account": "Account"}},
]
OUT = {"type": "folder", "path": "out"}
PROTECTED = OUT | {"convert": "pdf", "protect": "{{ customer.Password }}"}


def errors(home):
    return {packet.name: packet.error for packet in home.packets() if packet.state == "error"}


def fields_shown(home, name):
    [packet] = [packet for packet in home.packets() if packet.name == name]
    with home.home_service() as service:
        return service.detail(packet.id).fields


@pytest.fixture
def orders(home):
    home.write("customers.csv", CUSTOMERS)
    home.write("templates/head.pdf", pdf_of(band(RED)))
    home.profile("in", steps=STEPS, targets=[PROTECTED])
    home.drop("in/orders.csv", ORDERS)
    return home


def test_each_customer_is_mailed_a_pdf_that_only_their_password_opens(orders, mail_server):
    orders.settings(mail=mail_server.settings())
    mail = {"type": "email", "to": ["{{ customer.Email }}"], "convert": "pdf", "letterhead": "head.pdf"}
    mail |= {"protect": "{{ customer.Password }}", "stamp": "COPY {{ row.account }}"}
    orders.profile("in", steps=STEPS, targets=[mail])
    assert not orders.once().failed
    sent = {mail.recipients[0]: next(iter(mail.attachments.values())) for mail in mail_server.mails}
    harbour = sent["harbour@example.com"]
    assert "COPY 0041" in text_of(harbour, "Kestrel-77")
    assert (text_of(harbour), text_of(harbour, "B7")) == (None, None)
    assert "nut" in text_of(sent["mill@example.com"], "B7")


def test_a_preview_shows_the_finished_output(orders):
    orders.profile("in", targets=[OUT | {"convert": "pdf", "letterhead": "head.pdf"}])
    with open_dry_run(orders.model) as dry_run:
        [message] = preview(dry_run, orders / "in/orders.csv", dry_run.profiles.good["in"]).messages
        assert colour_at(pictures_of(message.outputs[0].read())[0], 0.3, 0.02) == RED


def test_the_window_can_show_the_pages_of_a_protected_output(orders):
    with open_dry_run(orders.model) as dry_run:
        message, _ = preview(dry_run, orders / "in/orders.csv", dry_run.profiles.good["in"]).all_messages()
        assert view(message.outputs[0], Rules(), lambda: message.passwords).pages
        assert "Kestrel" not in repr(message)
    orders.once()
    [part] = [packet for packet in orders.packets() if packet.name == "orders-0041.csv"]
    with orders.home_service() as service:
        assert passwords_of(service, part.id) == ["Kestrel-77"]
    assert "password" in view(File.at(orders / "out/orders-0041.pdf"), Rules()).remark


def test_a_printed_report_gets_its_letterhead_without_being_told_to_convert(orders):
    with RawPort() as printer:
        target = {
            "type": "printer",
            "printer": printer.url,
            "format": "pdf",
            "letterhead": "head.pdf",
        }
        orders.profile("in", targets=[target])
        assert not orders.once().failed
        [job] = wait_for(lambda: printer.jobs)
    assert colour_at(pictures_of(job)[0], 0.3, 0.02) == RED


def test_a_zip_is_protected_with_aes_256(orders):
    orders.write("zip-password", "Grüße 77")
    orders.profile("in", targets=[OUT | {"convert": "zip", "protect": "file:zip-password"}])
    assert not orders.once().failed
    archive = orders / "out/orders.zip"
    assert b"AES-256" in tool("7z", "l", "-slt", archive).stdout
    assert tool("7z", "x", "-so", "-pGrüße 77", archive).stdout == ORDERS.encode()
    assert tool("7z", "t", "-pother", archive, check=False).returncode


@pytest.mark.parametrize("protect", ["{{ customer.Password }}", "Ltd-{{ customer.Password }}"])
def test_a_part_with_a_blank_password_fails_alone(orders, protect):
    orders.write("customers.csv", CUSTOMERS.replace("Kestrel-77", " "))
    orders.profile("in", steps=STEPS, targets=[PROTECTED | {"protect": protect}])
    orders.once()
    assert orders.names("out") == ["orders-B7.pdf"]
    assert "password is blank" in errors(orders)["orders-0041.csv"]
    assert "from {{ customer.Password }}." in errors(orders)["orders-0041.csv"]


def test_a_part_whose_rows_differ_in_the_case_of_their_password_fails_alone_and_quotes_neither(home):
    home.profile("in", split_by="who", targets=[PROTECTED | {"protect": "{{ row.pin }}"}])
    home.drop("in/pay.csv", "who,pin\nAnn,Kestrel\nAnn,KESTREL\nBob,Heron\nBob,Heron\n")
    home.once()
    assert home.names("out") == ["pay-Bob.pdf"]
    assert "different passwords" in errors(home)["pay-Ann.csv"]
    assert "kestrel" not in f"{errors(home)} {fields_shown(home, 'pay-Ann.csv')}".lower()


def test_a_part_whose_pages_disagree_on_the_password_fails_alone(home):
    read = [{"name": "who", "after": "Name:"}, {"name": "pin", "pattern": r"PIN (\w+)"}]
    steps = [{"type": "fields", "read": read}, {"type": "split", "by": "who"}]
    home.profile("in", steps=steps, targets=[OUT | {"protect": "{{ pin }}"}])

    def page(who, pin):
        return lambda canvas: (
            canvas.drawString(72, 700, f"Name: {who}"),
            canvas.drawString(72, 600, f"PIN {pin}"),
        )

    home.drop("in/pay.pdf", pdf_of(page("Ann", "Kestrel"), page("Ann", "KESTREL"), page("Bob", "Heron")))
    home.once()
    assert home.names("out") == ["pay-Bob.pdf"]
    assert "disagree" in errors(home)["pay-Ann.pdf"]
    assert "kestrel" not in f"{errors(home)} {fields_shown(home, 'pay-Ann.pdf')}".lower()


def test_a_password_in_a_steps_error_is_masked(home):
    steps = [{"type": "fields", "read": [{"name": "pin", "pattern": r"PIN (\w+)", "as": "number"}]}]
    home.profile("in", steps=steps, targets=[OUT | {"protect": "{{ pin }}"}])
    home.drop("in/two.pdf", pdf_of("PIN 48151 or PIN 62342"))
    home.drop("in/word.pdf", pdf_of("PIN Kestrel"))
    home.once()
    assert len(errors(home)) == 2
    assert not [word for word in ("48151", "62342", "Kestrel") if word in str(errors(home))]


@pytest.mark.parametrize("makeup", ["attachment", "body"])
def test_what_cannot_be_protected_is_not_sent(orders, mail_server, makeup):
    orders.settings(mail=mail_server.settings())
    mail = {
        "type": "email",
        "to": ["a@example.com"],
        "convert": "htm",
        "makeup": makeup,
        "protect": "Kestrel",
    }
    orders.profile("in", targets=[mail])
    orders.once()
    assert "only a PDF or a zip" in errors(orders)["orders.csv"]
    assert not mail_server.mails


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (OUT | {"protect": " "}, "can't be blank"),
        (OUT | {"protect": "x", "if_exists": "append"}, "can't be added to"),
        ({"type": "printer", "printer": "office", "protect": "x"}, "a printer can't open"),
        (OUT | {"letterhead": "gone.pdf"}, "gone.pdf can't be read"),
        (OUT | {"widths": [3], "convert": "pdf"}, "leave `convert` blank"),
    ],
)
def test_check_refuses_what_cannot_work(home, target, words):
    home.profile("in", targets=[target])
    assert words in home.run("check", status=None).output


def test_a_password_shows_nowhere_and_the_same_text_elsewhere_is_left_alone(orders):
    onward = {"type": "profile", "profile": "filing"}
    failing = OUT | {
        "path": "other",
        "filename": "{{ customer.Password | money }}",
        "when": "row.item == 'rope'",
    }
    orders.profile("in", steps=STEPS, targets=[PROTECTED, onward, failing])
    orders.profile("filing", source={"type": "manual"}, targets=[OUT | {"path": "filed"}])
    orders.write("customers.csv", CUSTOMERS + "C3,yard@example.com,Kestrel-99\n")
    orders.drop("in/orders.csv", ORDERS + "C3,rope\n")
    said = [orders.run("run", "--once", status=None).output]
    assert "***" in errors(orders)["orders-C3.csv"]
    orders.profile("in", steps=STEPS, targets=[OUT])  # what was a password stays masked after an edit
    with orders.home_service() as service:
        details = [service.detail(packet.id) for packet in orders.packets()]
    said += [repr(details), orders.run("list").output, json.dumps(orders.json("show", "2"))]
    said += [path.read_text() for path in (orders / "logs").rglob("*") if path.is_file()]
    assert "Kestrel" not in "".join(said)
    mills = [each.fields for each in details if each.summary.name == "orders-B7.csv"]
    assert [fields["customer"] for fields in mills] == [
        {"Account": "B7", "Email": "mill@example.com", "Password": "***"}
    ] * 2


def test_a_password_is_masked_in_the_profile_that_hands_it_over(orders):
    orders.profile("in", steps=STEPS, targets=[{"type": "profile", "profile": "post"}])
    orders.profile("post", source={"type": "manual"}, targets=[PROTECTED])
    assert not orders.once().failed
    assert "bolt" in text_of((orders / "out/orders-0041.pdf").read_bytes(), "Kestrel-77")
    with orders.home_service() as service:
        assert "Kestrel" not in repr([service.detail(packet.id) for packet in orders.packets()])


def test_a_part_that_is_sent_again_has_its_real_password(orders):
    orders.once()
    [part] = [packet for packet in orders.packets() if packet.name == "orders-0041.csv"]
    (orders / "out/orders-0041.pdf").unlink()
    with orders.home_service() as service:
        send_again(service, part.id)
    orders.once()
    assert "bolt" in text_of((orders / "out/orders-0041.pdf").read_bytes(), "Kestrel-77")


def test_editing_the_letterhead_rebuilds_what_is_unsent(orders, mail_server):
    orders.settings(mail=mail_server.settings())
    orders.profile(
        "in", targets=[{"type": "email", "to": ["a@example.com"], "convert": "pdf", "letterhead": "head.pdf"}]
    )
    mail_server.stop()
    orders.once()
    orders.write("templates/head.pdf", pdf_of(band(GREEN)))
    mail_server.start()
    orders.once()
    [mail] = mail_server.mails
    assert colour_at(pictures_of(mail.attachments["orders.pdf"])[0], 0.3, 0.02) == GREEN


def test_fixed_width_text_has_no_header_and_numbers_to_the_right(home):
    home.profile("in", targets=[OUT | {"widths": [6, 8, 10], "encoding": "cp1252"}])
    home.drop("in/pay.csv", 'code,name,amount\n0041,Mu\u0308ller,"1,250.50"\nB7,,-3.00\n')
    assert not home.once().failed
    lines = (home / "out/pay.txt").read_text("cp1252").splitlines()
    assert lines == ["0041  Müller    1,250.50", "B7                 -3.00"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (
            "name,amount\nAnn,1.00\nBob,12345.00\n",
            'line 3: "12345.00" has 8 characters, and the column "amount"',
        ),
        ('name,amount\n"A\nB",1.00\n', "line break"),
        ("name,amount,more\nAnn,1.00,x\n", "has 3 columns"),
    ],
)
def test_a_table_that_does_not_fit_its_widths_is_not_delivered(home, table, words):
    home.profile("in", targets=[OUT | {"widths": [5, 7]}])
    home.drop("in/pay.csv", table)
    home.once()
    assert words in errors(home)["pay.csv"]
    assert not home.names("out")


def test_a_text_report_becomes_the_pdf_that_its_protected_output_is_called(home):
    home.profile("in", targets=[OUT | {"filename": "Invoice.pdf", "protect": "{{ stem }}"}])
    home.drop("in/Kestrel.txt", "Account no: 0041\n")
    assert not home.once().failed
    assert "0041" in text_of((home / "out/Invoice.pdf").read_bytes(), "Kestrel")


@pytest.mark.parametrize("field", ["pin", "row.pin"])
def test_a_password_that_is_split_by_and_names_the_output_is_not_in_the_history(home, field):
    steps = [{"type": "fields", "read": [{"name": "pin", "after": "PIN:"}]}] * (field == "pin")
    target = PROTECTED | {"protect": f"{{{{ {field} }}}}", "filename": f"Slip_{{{{ {field} }}}}.pdf"}
    home.profile("in", steps=[*steps, {"type": "split", "by": "pin"}], targets=[target])
    if steps:
        home.drop("in/pay.pdf", pdf_of("PIN: Kestrel1", "PIN: Kestrel2"))
    else:
        home.drop("in/pay.csv", "pin,pay\nKestrel1,5\nKestrel2,6\n")
    said = [home.run("run", "--once").output, home.run("list").output]
    assert text_of((home / "out/Slip_Kestrel2.pdf").read_bytes(), "Kestrel2")
    with home.home_service() as service:
        said += [repr(service.detail(packet.id)) for packet in home.packets()]
        with service.read() as connection:
            assert not jobs.listed(connection, PacketFilter(search="Kestrel"), 0, 10)
            said.append(repr(jobs.tree(connection, home.packets()[0].uid)))
    said += [path.read_text() for path in (home / "logs").rglob("*") if path.is_file()]
    assert "Kestrel" not in "".join(said)
    assert "Slip_***.pdf" in "".join(said)
    assert "also in `filename`" in home.run("check", status=None).output


def test_a_destination_that_refuses_a_file_does_not_give_away_the_password_in_its_name(orders):
    target = PROTECTED | {"filename": "{{ customer.Password }}.pdf", "if_exists": "error"}
    orders.profile("in", steps=STEPS, targets=[target])
    orders.write("out/Kestrel-77.pdf", "an earlier one")
    said = orders.run("run", "--once", status=None).output
    assert "***.pdf" in errors(orders)["orders-0041.csv"]
    assert "Kestrel" not in said + orders.run("notifications").output
