"""What reaches a printer, and what each of its answers leads to."""

import io
import random
import socket
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from dispatcher_gui.connectors.printer import ipp, ipp_printer
from dispatcher_gui.connectors.printer.settings import PrinterSettings
from dispatcher_gui.connectors.printer.target import PrinterTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done, Failed, Retry, Unreachable
from tests.support.deliveries import context_in, deliver, ship
from tests.support.printers import Cups, EvePrinter, RawPort, ScriptedPrinter, page_texts

NOTE, TABLE = File.of("note.txt", b"Pick list\n"), File.of("stock.csv", b"sku,count\nA17,4\n")


@pytest.fixture(autouse=True)
def _no_cups(monkeypatch, tmp_path):
    monkeypatch.setenv("CUPS_SERVER", str(tmp_path / "no-cups"))


@pytest.fixture
def context(tmp_path):
    return context_in(tmp_path / "home", printers={"Front desk": "ipp://printer.example.com/ipp/print"})


@pytest.fixture
def send(context):
    def sending(printer, *files, **keys):
        with closing(PrinterTarget(PrinterSettings(printer=printer, **keys), context)) as target:
            (outcome,) = deliver(target, ship(target, *files))
        return outcome

    return sending


@pytest.fixture
def eve():
    with EvePrinter() as printer:
        yield printer


@pytest.fixture
def raw():
    with RawPort() as printer:
        yield printer


@pytest.fixture
def cups(monkeypatch, _no_cups):
    with Cups() as server:
        monkeypatch.setenv("CUPS_SERVER", str(server.socket))
        yield server


def test_copies_sides_and_tray_reach_the_printer(send, eve):
    assert send(eve.url, TABLE, copies=3, duplex=True, tray="By-pass Tray") == Done("Accepted as job 1.")
    for attribute in (
        "copies (integer) 3",
        "sides (keyword) two-sided-long-edge",
        "media-col (collection) {media-source=by-pass-tray}",
        "job-name (nameWithoutLanguage) stock.csv",
    ):
        assert attribute in eve.log
    assert "A17" in page_texts(eve.jobs[0])[0]


def test_a_tray_that_the_printer_lacks_prints_nothing_and_the_trays_are_listed(send, eve):
    outcome = send(eve.url, NOTE, tray="cheques")
    assert isinstance(outcome, Failed) and not outcome.uncertain and "main, manual" in outcome.why
    assert eve.jobs == []


@pytest.mark.parametrize("line", ["x" * 131 + "9", "Größe 9"])
def test_text_that_a_printer_would_spoil_is_laid_out_first(send, eve, line):
    assert isinstance(send(eve.url, File.of("report.prn", f"{line}\n".encode())), Done)
    assert line in page_texts(eve.jobs[0])[0]


def test_a_printers_own_language_is_left_alone(send):
    saved = File.of("saved.prn", b"\x1b%-12345X@PJL\r\n\xff\xfe")
    with RawPort() as raw:
        assert send(raw.url, saved) == Done()
    assert raw.jobs == [saved.data]


@pytest.mark.parametrize(("formats", "start"), [("application/postscript", b"%!PS"), ("text/plain", b"sku")])
def test_it_converts_to_what_the_printer_accepts(send, formats, start):
    with EvePrinter(formats) as eve:
        assert isinstance(send(eve.url, TABLE), Done)
        assert eve.jobs[0].startswith(start)


@pytest.mark.parametrize("formats", ["application/pdf,image/jpeg", "application/pdf"])
def test_a_photo_is_converted_only_for_a_printer_that_does_not_list_its_type(send, formats):
    Image.new("RGB", (200, 100), "red").save(photo := io.BytesIO(), "JPEG")
    with EvePrinter(formats) as eve:
        assert isinstance(send(eve.url, File.of("a.jpg", photo.getvalue())), Done)
        assert photo.getvalue() in eve.jobs[0]
        assert eve.jobs[0].startswith(b"%PDF") == ("jpeg" not in formats)


def test_a_printer_that_takes_only_its_own_raster_is_named_as_such(send):
    with EvePrinter("image/pwg-raster") as eve:
        assert "image/pwg-raster" in send(eve.url, TABLE).why
        assert eve.jobs == []


@pytest.mark.parametrize(
    ("file", "words"), [(File.of("a.txt", b""), "is empty"), (File.of("a.exe", b"MZ"), "can't be converted")]
)
def test_what_would_waste_paper_is_refused(send, eve, file, words):
    assert words in send(eve.url, file).why
    assert eve.jobs == []


def test_a_wrong_path_on_a_real_printer_is_an_error(send, eve):
    assert "not found" in send(eve.url + "/other", NOTE).why


@pytest.mark.parametrize(
    ("answer", "kind", "uncertain"),
    [
        (0x0001, Done, False),
        (0x040A, Failed, False),
        (0x04FF, Failed, False),
        (0x0403, Unreachable, False),
        (0x0506, Unreachable, False),
        (0x0505, Retry, False),
        (0x0504, Failed, True),
        ("hang up", Failed, True),
        ("silence", Failed, True),
        ("a page", Failed, True),
    ],
)
def test_the_answer_inside_http_200_decides_and_nothing_is_sent_twice(send, answer, kind, uncertain):
    with ScriptedPrinter(answer) as printer:
        outcome = send(printer.url, NOTE, timeout=0.5 if answer == "silence" else 30)
    assert (type(outcome), getattr(outcome, "uncertain", False), len(printer.jobs)) == (kind, uncertain, 1)
    assert kind is Done or isinstance(answer, str) or "Its words" in outcome.why


@pytest.mark.parametrize(("hangs_up", "questions"), [(False, 2), (True, 6)])
def test_in_a_backlog_only_a_printer_that_hangs_up_is_asked_before_each_job(
    context, monkeypatch, hangs_up, questions
):
    monkeypatch.setattr(ipp_printer, "time", SimpleNamespace(monotonic=lambda: 0))  # however busy we are
    with (
        ScriptedPrinter() as printer,
        closing(PrinterTarget(PrinterSettings(printer=printer.url), context)) as target,
    ):
        printer.hangs_up_after_jobs = hangs_up
        outcomes = [type(deliver(target, ship(target, NOTE))[0]) for _ in range(6)]
    assert (outcomes, len(printer.jobs), printer.questions) == ([Done] * 6, 6, questions)


def test_a_busy_printer_is_waited_for_and_then_is_an_outage(send):
    with ScriptedPrinter(0x0507, 0x0507) as printer:
        assert isinstance(send(printer.url, NOTE), Done)
        printer.answers = [0x0507] * 99
        assert isinstance(send(printer.url, NOTE, timeout=0.5), Unreachable)


@pytest.mark.parametrize(("status", "words"), [(401, "login"), (426, "ipps://"), (500, "HTTP 500")])
def test_a_refusal_before_the_job_is_an_outage(send, status, words):
    with ScriptedPrinter(http_status=status) as printer:
        outcome = send(printer.url, NOTE)
    assert isinstance(outcome, Unreachable) and words in outcome.why and not printer.jobs


def test_a_printer_that_is_silent_before_the_job_is_an_outage(send):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        outcome = send(f"ipp://127.0.0.1:{deaf.getsockname()[1]}/ipp/print", NOTE, timeout=0.2)
    assert isinstance(outcome, Unreachable) and "in time" in outcome.why


def test_a_password_never_travels_in_clear(send):
    with ScriptedPrinter() as printer:
        assert "ipps://" in send(printer.url, NOTE, username="clerk", password="env:PATH").why
    assert not printer.jobs


@pytest.mark.parametrize(
    "address",
    ["lpd://example.com/q", "ipp://", "ipp://a:b@example.com/", "socket://example.com:x", "ipp://a/b c"],
)
def test_a_bad_address_is_refused_with_the_settings(address):
    with pytest.raises(ValueError, match="printer"):
        PrinterSettings(printer=address)


def test_a_raw_port_gets_each_copy_untouched(send, raw):
    label = File.of("label.zpl", random.Random(1).randbytes(2_500_000))
    assert send(raw.url, label, copies=2) == Done()
    assert raw.jobs == [label.data] * 2


def test_a_raw_port_is_told_sides_and_tray_in_pjl(send, raw):
    assert send(raw.url, TABLE, duplex="short-edge", tray="Tray 2") == Done()
    _, job, after = raw.jobs[0].split(b"\x1b%-12345X")
    head, _, document = job.partition(b"@PJL ENTER LANGUAGE=PDF\r\n")
    assert head == b"@PJL SET DUPLEX=ON\r\n@PJL SET BINDING=SHORTEDGE\r\n@PJL SET MEDIASOURCE=TRAY2\r\n"
    assert "A17" in page_texts(document)[0] and not after


def test_texts_for_a_raw_port_are_one_job_with_each_on_a_new_page(send, raw):
    send(raw.url, NOTE, File.of("b.txt", b"Two\f"), NOTE)
    assert raw.jobs == [b"Pick list\n\fTwo\fPick list\n"]


def test_a_raw_port_that_breaks_off_leaves_it_to_a_person(send, raw):
    raw.breaks_off = True
    assert send(raw.url, NOTE).uncertain


def test_a_cups_queue_is_printed_to_by_name(send, cups):
    assert send("accounts", TABLE, copies=2) == Done("Accepted as job 1.")
    assert "A17" in page_texts(cups.jobs[0])[0]
    assert "not found" in send("Stores", TABLE).why


def test_jobs_wait_while_cups_is_down(send, context):
    PrinterTarget.for_packet("Accounts", context)
    assert isinstance(send("Accounts", NOTE), Unreachable)


def test_a_packet_may_name_only_listed_printers_and_system_queues(context, cups, raw):
    PrinterTarget.for_packet("FRONT DESK", context)
    PrinterTarget.for_packet("Accounts", context)
    for name in raw.url, "Stores", "../printers/Accounts", "Accounts?x", "Front dsek":
        with pytest.raises(DispatcherError, match=r"\[printers\]"):
            PrinterTarget.for_packet(name, context)


words = st.text(st.characters(codec="utf-8"), max_size=40)
names = st.from_regex(r"[a-z-]{1,12}", fullmatch=True)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(names, st.integers(-(2**31), 2**31 - 1) | st.lists(words, min_size=1, max_size=3)))
def test_attributes_read_back_as_written_and_a_cut_message_is_refused(values):
    job = [(ipp.INTEGER if isinstance(v, int) else ipp.KEYWORD, name, v) for name, v in values.items()]
    data = ipp.request(ipp.PRINT_JOB, [(ipp.COLLECTION, "Nested", {"inner": "value"})], job)
    read = ipp.parse(data).attributes
    assert {name: read[name] for name in values} == {
        n: [v] if isinstance(v, int) else v for n, v in values.items()
    }
    with pytest.raises(ValueError, match="cut short"):
        ipp.parse(data[:-1])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.binary(max_size=60))
def test_any_bytes_are_a_reply_or_a_value_error(data):
    with suppress(ValueError):
        assert ipp.parse(b"\1\1\0\0\0\0\0\1" + data).succeeded


@pytest.mark.parametrize(
    ("name", "start"), [("a.pdf", b"%PDF-1.4\n1 0 obj"), ("a.ps", b"%!PS-Adobe-3.0\n%%Pages: 9\n")]
)
def test_a_document_that_is_cut_short_is_not_printed(raw, send, name, start):
    outcome = send(raw.url, File.of(name, start))
    assert (type(outcome), outcome.uncertain, raw.jobs) == (Failed, False, [])
    assert "its end is missing" in outcome.why
