"""Printing from profiles and from task packets, through the engine."""

import pytest

from dispatcher_gui.app import recipes
from tests.support.printers import EvePrinter, RawPort, ScriptedPrinter, page_texts
from tests.support.tasks import packet, source, to


@pytest.fixture
def eve():
    with EvePrinter() as printer:
        yield printer


def test_the_recipe_mails_and_prints_a_print_file_as_pdf(home, eve, mail_server):
    home.settings(mail=mail_server.settings(), printers={"office": eve.url})
    (recipe,) = [recipe for recipe in recipes.recipes() if recipe.key == "print-and-mail"]
    recipes.install(recipe, home.model, samples=True)
    home.run("run", "--once")
    (mail,), (job,) = mail_server.mails, eve.jobs
    north, south = page_texts(job)
    assert "Harbour Supplies" in north and "4,120.00" in south
    assert page_texts(mail.attachments["aged-debtors.pdf"]) == [north, south]


def submit(home, printer, **settings):
    home.settings(shares={"//pc/in": "in"}, **settings)
    home.write("in/note.txt", "Cover note\n")
    home.write("in/stock.csv", "sku,count\nA17,4\n")
    parts = [
        source("//pc/in/note.txt", to("printer", printer)),
        source(
            "//pc/in/stock.csv",
            to("printer", printer),
            SourceDataType="csv",
            output={"OutputDataType": "pdf"},
        ),
    ]
    return home.run("submit", home.write("order.xml", packet(*parts)), "--wait", status=None)


def test_a_packets_parts_are_one_job_in_order(home, eve):
    assert submit(home, "Office", printers={"office": eve.url}).returncode == 0
    (job,) = eve.jobs
    first, second = page_texts(job)
    assert "Cover note" in first and "A17" in second


def test_a_packet_cannot_print_to_an_address_of_its_own(home):
    with RawPort() as raw:
        done = submit(home, raw.url)
    assert (done.returncode, raw.jobs) == (1, []) and "[printers]" in done.output


def test_a_print_that_may_have_come_out_is_repeated_only_when_asked_for_by_id(home):
    with ScriptedPrinter("hang up") as printer:
        home.profile("inbox", targets=[{"type": "printer", "printer": printer.url}])
        home.drop("inbox/cheque.txt")
        home.once()
        home.run("resubmit", "--all", status=None)
        home.once()
        assert (home.states(), len(printer.jobs)) == (["error"], 1)
        home.run("resubmit", home.packets()[0].id)
        home.once()
        assert (home.states(), len(printer.jobs)) == (["done"], 2)


def test_text_saved_as_unicode_reaches_a_raw_port_as_bytes_that_it_can_print(home):
    home.write("in/note.txt", "Cover note\r\n".encode("utf-16"))
    order = home.write("order.xml", packet(source("//pc/in/note.txt", to("printer", "line"))))
    with RawPort() as raw:
        home.settings(shares={"//pc/in": "in"}, printers={"line": raw.url})
        home.run("submit", order, "--wait")
    assert raw.jobs == [b"Cover note\r\n"]
