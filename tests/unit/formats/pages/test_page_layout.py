"""Tables and text as we lay them out."""

import io
import pickle
import re

import pikepdf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageChops

from dispatcher_gui.formats.documents import Sheet, held
from dispatcher_gui.formats.pages import fonts
from dispatcher_gui.formats.pages.lines import wrapped
from dispatcher_gui.formats.pages.page import MARGIN
from dispatcher_gui.formats.pages.table_layout import table_pages
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Options
from tests.support.conversions import convert, file, text_of
from tests.support.pages import page_sizes, page_texts, photograph, word_boxes

both = pytest.mark.parametrize("to", ["pdf", "ps"])
REPORT = [[f"P{page}L{line:02}".ljust(128, ".") + "END|" for line in range(66)] for page in range(3)]


def sheet(rows, name="Stock.csv"):
    return file(name, "".join(",".join(map(str, row)) + "\n" for row in rows))


@both
def test_a_table_has_a_title_and_on_each_page_a_header_and_a_number(to):
    pages = page_texts(convert(sheet([["part", "qty"], *([f"p{n}", n] for n in range(120))]), to))
    assert len(pages) == 3 and pages[0].split()[0] == "Stock"
    for number, page in enumerate(pages, 1):
        assert re.search(r"part +qty", page) and f"Page {number} of 3" in page
    assert re.findall(r"p(\d+) +\1\n", "".join(pages)) == [str(n) for n in range(120)]


def test_numbers_are_aligned_right_and_words_left():
    boxes = {w: box for w, *box in word_boxes(convert(sheet([["a", "b"], ["x", 5], ["long", 12345]]), "pdf"))}
    assert boxes["5"][2] == pytest.approx(boxes["12345"][2], abs=0.1)
    assert boxes["x"][0] == pytest.approx(boxes["long"][0], abs=0.1)


@both
def test_a_table_too_wide_for_a_page_continues_with_its_first_column_repeated(to):
    rows = [[f"r{row}c{column}value" for column in range(60)] for row in range(4)]
    output = convert(sheet(rows), to)
    pages = page_texts(output)
    assert set(page_sizes(output)) == {(842, 595)} and len(pages) > 1
    assert all("r3c0value" in page and "of 60" in page for page in pages)
    assert {cell for row in rows for cell in row} <= set("".join(pages).split())


def test_a_cell_longer_than_a_page_is_all_there():
    words = [f"w{n}" for n in range(4000)]
    pages = page_texts(convert(sheet([["id", "note"], [1, " ".join(words)], [2, "last"]]), "pdf"))
    assert len(pages) > 2 and re.findall(r"w\d+|last", "".join(pages)) == [*words, "last"]


cells = st.text("ab W\n\té1", max_size=30) | st.builds(
    str.__mul__, st.sampled_from(["W", "ab ", "1\n"]), st.integers(0, 300)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.integers(1, 12).flatmap(
        lambda n: st.lists(st.lists(cells, min_size=n, max_size=n), min_size=1, max_size=4)
    ),
    st.sampled_from([Options(), Options(paper="a5", orientation="portrait"), Options(lines_per_page=2)]),
)
def test_every_character_of_a_table_is_within_the_margins(rows, options):
    pages = table_pages(Sheet("t", rows[0], held(rows[1:])), options)
    shown = ""
    for page in pages:
        for words in page.words:
            for x, y, text in words.lines:
                right = x + fonts.widths(words.face).of(text) * words.size
                assert x >= MARGIN and right <= page.width - MARGIN + 0.01 and 20 < y < page.height
                shown += text
    every = "".join(map("".join, rows))
    assert all(shown.count(character) >= every.count(character) for character in "bWé1")


@settings(derandomize=True)
@given(st.text("ab ", max_size=80), st.integers(1, 20))
def test_wrapping_loses_nothing_but_spaces(line, room):
    lines = wrapped(line, room, len)
    assert max(map(len, lines)) <= room and "".join(lines).replace(" ", "") == line.replace(" ", "")


@both
def test_132_columns_by_66_lines_fit_a_page_and_a_last_form_feed_adds_none(to):
    output = convert(file("r.prn", "".join("\r\n".join(page) + "\r\n\f" for page in REPORT)), to)
    assert [page.split() for page in page_texts(output)] == REPORT
    assert all(left > 18 and right < 824 and 18 < top < 577 for _, left, top, right, _ in word_boxes(output))


def test_a_report_comes_back_from_pdf_with_its_columns_and_pages():
    report = "NAME        QTY   PRICE\nbolt (M4)    12    3.50\n\n  nut \\     140   12.00\n\fsecond-\npage\n"
    assert text_of(convert(convert(file("r.txt", report), "pdf"), "asc")) == report


def test_prose_is_wrapped_on_an_upright_page():
    words = [f"word{n}" for n in range(300)]
    output = convert(file("letter.txt", " ".join(words)), "pdf")
    assert page_sizes(output) == [(595, 842)] and page_texts(output)[0].split()[:300] == words


def test_printer_commands_and_overstriking_are_not_shown():
    printed = file("r.prn", "\x1bE\x1b&l1o8D\x0fT\bTO\bOTAL _\b4_\b2\x12\f")
    assert page_texts(convert(printed, "pdf"))[0].split() == ["TOTAL", "42"]


@pytest.mark.parametrize("source", [file("t.txt", "line\n" * 25), sheet([["n"], *[["line"]] * 25])])
def test_the_options_override_the_page(source):
    output = convert(source, "pdf", paper="letter", orientation="landscape", lines_per_page=10)
    assert page_sizes(output) == [(792, 612)] * 3
    assert [page.count("line") for page in page_texts(output)] == [10, 10, 5]


@both
@pytest.mark.parametrize("name", ["t.txt", "t.csv"])
def test_any_script_is_printed(name, to):
    (page,) = page_texts(convert(file(name, "words\nŘeka Привет 日本\nשלום\n"), to))
    assert all(word in page for word in ("Řeka", "Привет", "日本")) and set("שלום") <= set(page)


def test_hebrew_runs_from_right_to_left_and_leaves_the_rest_of_the_page_as_it_was():
    def rows(last):
        return sheet([["name"], *[["Příliš Καλημέρα"]] * 60, [last]])

    plain, mixed = convert(rows("x"), "pdf"), convert(rows("אא בב"), "pdf")
    lefts = {word: left for word, left, *_ in word_boxes(mixed)}
    assert lefts["בב"] < lefts["אא"]
    for page in (1, 2):
        before, after = (photograph(each, page=page).crop((0, 0, 595, 150)) for each in (plain, mixed))
        assert ImageChops.difference(before, after).getbbox() is None


@both
def test_more_characters_than_one_subset_holds_are_all_printed(to):
    characters = "".join(map(chr, range(0x4E00, 0x5100)))
    (page,) = page_texts(convert(file("t.txt", characters + "\f"), to))
    assert "".join(page.split()) == characters


def test_a_drawn_pdf_needs_no_repair_and_keeps_its_title():
    data = convert(file("Größe (Ω).csv", "Name,Amount\n" + "Ωmega,1\n" * 200), "pdf").read()
    with pikepdf.open(io.BytesIO(data), attempt_recovery=False) as pdf:
        assert pdf.check_pdf_syntax() == []
        assert (str(pdf.docinfo.Title), len(pdf.pages) > 1) == ("Größe (Ω)", True)


def test_a_font_that_reportlab_cannot_embed_is_left_to_the_html_engine(monkeypatch):
    monkeypatch.setattr(fonts.font_for("龜", "regular"), "truetype", None)
    fonts.needs_shaping.cache_clear()
    try:
        assert "龜" in page_texts(convert(file("t.csv", "name\n龜\n"), "pdf"))[0] and fonts.is_shaped("龜")
    finally:
        fonts.font_for.cache_clear()
        fonts.needs_shaping.cache_clear()


@pytest.mark.parametrize("to", ["pdf", "ps", "tif"])
@pytest.mark.parametrize("name", ["odd.txt", "odd.csv", "odd.htm"])
def test_a_character_that_no_font_has_is_an_error(name, to):
    with pytest.raises(DispatcherError, match=r"odd.*U\+10FFF0.*no font") as refusal:
        convert(file(name, "some ordinary words\nand more of them \U0010fff0 here\n"), to)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_a_table_too_long_to_hold_still_numbers_its_pages():
    source = file("a.csv", "n,note\n" + "".join(f"{n},x\n" for n in range(205)))
    pages = (
        convert(file("a.pdf", convert(source, "pdf", lines_per_page=1).read()), "asc")
        .read()
        .decode()
        .split("\f")
    )
    assert all(f"Page {n} of 205" in page and f"{n - 1} " in page for n, page in enumerate(pages, 1))
    assert len(pages) == 205
