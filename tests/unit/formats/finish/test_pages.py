"""Letterheads, stamps and passwords on PDFs, read back by Poppler and qpdf."""

import io
import random
import re

import pikepdf
import pytest
from PIL import Image
from reportlab.lib.pagesizes import A3, A4, A5, LETTER
from reportlab.lib.utils import ImageReader

from dispatcher_gui.formats.finish.finished_output import build
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Finishing, Piece, Recipe, Rules
from tests.support.finishing import (
    BLUE,
    GREEN,
    RED,
    WHITE,
    band,
    colour_at,
    pdf_of,
    pictures_of,
    text_of,
    tool,
)

LETTERHEAD = File.of("head.pdf", pdf_of(band(RED), band(GREEN), band(BLUE)))


@pytest.fixture
def finish(tmp_path):
    def finish(content, name="in.pdf", to="pdf", **finishing):
        recipe = Recipe(f"out.{to}", (Piece(File.of(name, content), to),), finishing=Finishing(**finishing))
        return build(recipe, Rules(), Spool(str(tmp_path))).read()

    return finish


def edited(pdf, edit):
    with pikepdf.open(io.BytesIO(pdf)) as document:
        edit(document.pages[0])
        document.save(out := io.BytesIO())
    return out.getvalue()


def painted_white(canvas):
    canvas.setFillGray(1)
    canvas.rect(0, 0, *A4, stroke=0, fill=1)
    canvas.setFillGray(0)
    canvas.rect(0, A4[1] - 30, 60, 30, stroke=0, fill=1)


def test_the_second_page_of_a_letterhead_goes_under_all_later_pages(finish):
    result = finish(pdf_of("one", "two", "three"), letterhead=LETTERHEAD)
    assert [colour_at(page, 0.25, 0.05) for page in pictures_of(result)] == [RED, GREEN, GREEN]
    assert text_of(result).split() == ["one", "two", "three"]


def test_what_a_page_draws_covers_its_letterhead(finish):
    [page] = pictures_of(finish(pdf_of(band(BLUE)), letterhead=LETTERHEAD))
    assert colour_at(page, 0.25, 0.05) == BLUE


def test_a_letterhead_shows_through_a_white_page_and_leaves_its_ink(finish):
    [page] = pictures_of(finish(pdf_of(painted_white), letterhead=LETTERHEAD))
    assert [colour_at(page, x, y) for x, y in ((0.25, 0.05), (0.03, 0.01), (0.75, 0.05))] == [
        RED,
        (0, 0, 0),
        WHITE,
    ]


def test_a_letterhead_shows_on_a_scan(finish):
    scan = pdf_of(lambda canvas: canvas.drawImage(ImageReader(Image.new("L", (50, 70), 200)), 0, 0, *A4))
    assert colour_at(pictures_of(finish(scan, letterhead=LETTERHEAD))[0], 0.25, 0.05) == (200, 0, 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.htm", b'<body style="background: white"><p style="margin-top: 8cm">Invoice'),
        ("in.rtf", rb"{\rtf1 \par\par\par Invoice}"),
        (
            "in.ps",
            b"%!PS\n1 setgray clippath fill 0 setgray /Courier 9 selectfont 72 72 moveto (Invoice) show showpage",
        ),
        ("in.txt", b"\n" * 20 + b"Invoice\n"),
    ],
)
def test_pages_that_other_programs_made_take_a_letterhead_and_a_stamp(finish, name, content):
    result = finish(content, name, letterhead=LETTERHEAD, stamp="COPY")
    assert colour_at(pictures_of(result)[0], 0.3, 0.02) == RED
    assert {"Invoice", "COPY"} <= {*text_of(result).split()}


@pytest.mark.parametrize("seed", range(12))
def test_letterhead_and_stamp_are_upright_whatever_the_size_turn_and_crop_of_the_page(finish, seed):
    chance, turn = random.Random(seed), seed % 4 * 90
    width, height = chance.choice([A3, A4, A5, LETTER])
    width, height = (height, width) if turn % 180 else (width, height)
    left, bottom = chance.randrange(-50, 50), chance.randrange(-50, 50)

    def reshape(page):
        page.MediaBox = [left - 40, bottom - 40, left + width + 40, bottom + height + 40]
        page.CropBox, page.Rotate = [left + width, bottom + height, left, bottom], turn - 360 * (seed % 2)
        page.contents_add(
            chance.choice([b"", b"\n0.5 0 0 0.5 0 0 cm q 0 0 9 9 re W n q", b"\n1 g 0 0 900 900 re f"])
        )

    [page] = pictures_of(finish(edited(pdf_of("words"), reshape), letterhead=LETTERHEAD, stamp="COPY"))
    corners = [colour_at(page, x, y) for x, y in ((0.1, 0.02), (0.48, 0.08), (0.53, 0.08), (0.25, 0.12))]
    assert corners == [RED, RED, WHITE, WHITE]
    stamp = page.crop((page.width - 50, 5, page.width - 10, 22))
    assert any(red > green + 50 for _, (red, green, _) in stamp.getcolors(1000))


def test_a_letterhead_that_is_stored_turned_is_used_as_it_is_seen(finish):
    def sideways(canvas):
        canvas.transform(0, 1, -1, 0, A4[1], 0)
        band(RED)(canvas)

    head = edited(pdf_of(sideways, size=A4[::-1]), lambda page: page.obj.__setitem__("/Rotate", 90))
    assert colour_at(pictures_of(head)[0], 0.25, 0.05) == RED
    [page] = pictures_of(finish(pdf_of("one"), letterhead=File.of("turned.pdf", head)))
    assert [colour_at(page, across, 0.05) for across in (0.25, 0.75)] == [RED, WHITE]


def test_a_letterhead_adds_its_bytes_once(finish):
    logo = ImageReader(Image.frombytes("L", (400, 400), random.Random(1).randbytes(160_000)))
    head = pdf_of(*[lambda canvas: canvas.drawImage(logo, 0, 700, 99, 99)] * 2)
    document = pdf_of(*["plain", painted_white] * 20)
    assert len(finish(document, letterhead=File.of("logo.pdf", head))) < len(document) + len(head) * 1.1


def test_a_document_can_be_stamped_twice(finish):
    text = text_of(finish(finish(pdf_of("one"), stamp="COPY"), stamp="Оплачено      x"))
    assert "COPY" in text
    assert "Оплачено" in text


def test_a_stamp_is_on_every_page_as_plain_text(finish):
    assert text_of(finish(pdf_of("a", "b"), stamp=r"Paid (0.5) \ Tj")).count(r"Paid (0.5) \ Tj") == 2


def test_postscript_takes_a_letterhead_and_a_stamp(finish):
    result = finish(pdf_of(painted_white), to="ps", letterhead=LETTERHEAD, stamp="COPY")
    [page] = pictures_of(tool("ps2pdf", "-", "-", given=result).stdout)
    red, green, _ = colour_at(page, 0.25, 0.05)
    assert red > 200 > 60 > green


def test_a_tiff_takes_a_letterhead(finish):
    picture = Image.open(io.BytesIO(finish(b"words\n", "in.txt", "tif", letterhead=LETTERHEAD)))
    top = picture.convert("L").crop((0, 0, picture.width // 2, picture.height // 12))
    assert top.resize((1, 1), Image.Resampling.BOX).getpixel((0, 0)) < 200


@pytest.mark.parametrize("password", ["0041", "Grüße aus Köln"])
def test_a_protected_pdf_opens_only_with_its_password(finish, tmp_path, password):
    result = finish(pdf_of("salary"), password=password)
    assert (text_of(result), text_of(result, "other")) == (None, None)
    (tmp_path / "out.pdf").write_bytes(result)
    report = tool("qpdf", f"--password={password}", "--check", tmp_path / "out.pdf").stdout
    assert b"AESv3" in report
    assert "salary" in text_of(
        tool("qpdf", f"--password={password}", "--decrypt", tmp_path / "out.pdf", "-").stdout
    )


@pytest.mark.parametrize(
    ("content", "finishing", "words"),
    [
        (pdf_of("a", encrypt="theirs"), {"stamp": "COPY"}, "needs a password"),
        (b"no PDF", {"password": "x"}, "in.pdf"),
        (pdf_of("a"), {"password": "x" * 128}, "too long"),
        (pdf_of("a"), {"stamp": "x" * 151}, "only 150 fit"),
        (pdf_of("a"), {"letterhead": File.of("head.pdf", b"%PDF-1.4 junk\n%%EOF")}, "head.pdf"),
    ],
    ids=range(5),
)
def test_what_cannot_be_finished_is_an_error(finish, content, finishing, words):
    with pytest.raises(DispatcherError, match=words):
        finish(content, **finishing)


def word_tops(pdf):
    page = tool("pdftotext", "-bbox", "-", "-", given=pdf).stdout.decode()
    return {word: float(top) for top, word in re.findall(r'<word [^>]*yMin="([\d.]+)"[^>]*>([^<]+)', page)}


def header_and_footer(canvas):
    canvas.rect(0, A4[1] - 120, A4[0], 120, fill=1)
    canvas.rect(0, 0, A4[0], 90, fill=1)
    canvas.rect(0, 0, 15, A4[1], fill=1)


@pytest.mark.parametrize("name", ["report.txt", "table.csv"])
@pytest.mark.parametrize("lines", [3, 60])
def test_a_report_or_table_is_printed_clear_of_the_letterheads_header_and_footer(finish, name, lines):
    content = "Item,Amount\n" + "".join(f"line{number},{number}.50\n" for number in range(lines))
    letterhead = File.of("head.pdf", pdf_of(header_and_footer))
    tops = word_tops(finish(content.encode(), name, letterhead=letterhead))
    assert tops.keys() == word_tops(finish(content.encode(), name, stamp=" ")).keys()
    assert min(tops.values()) > 120
    assert max(tops.values()) < A4[1] - 95


def test_a_report_keeps_its_place_on_a_printed_form_and_a_pdf_on_any_letterhead(finish):
    def form(canvas):
        for height in range(60, 840, 150):
            canvas.rect(30, height, 500, 3, fill=1)

    on_form = finish(b"Account 41", "report.txt", letterhead=File.of("form.pdf", pdf_of(form)))
    assert word_tops(on_form)["Account"] < 40
    high = pdf_of(lambda canvas: canvas.drawString(72, A4[1] - 30, "Account"))
    assert word_tops(finish(high, letterhead=LETTERHEAD)) == word_tops(high)
