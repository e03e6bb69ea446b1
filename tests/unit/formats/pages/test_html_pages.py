"""HTML as pages: what PlutoPrint would silently leave out or draw wrongly is shown, or refused."""

import os
import random
import re

import pytest
from PIL import Image

from dispatcher_gui.formats.pages import html_engine
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.recipes import Template
from tests.support.conversions import convert, file, join
from tests.support.pages import page_sizes, page_texts, photograph, word_boxes

CSV = file("parts.csv", "part,qty\nbolt,4\n")
A4, A4_TURNED = (595, 842), (842, 595)


def printed(html, **options):
    return convert(file("page.htm", f'<meta charset="utf-8">{html}'), "pdf", **options)


def through(html, folder):
    return convert(CSV, "pdf", Template("letter.tml", html.encode(), str(folder)))


def wide_table(columns):
    cells = [f"column{n}value" for n in range(columns)]
    return cells, f"<table><tr><td>{'<td>'.join(cells)}</table>"


def words_on_the_paper(output):
    width = page_sizes(output)[0][0]
    return {word for word, left, _, right, _ in word_boxes(output) if left > 0 and right < width}


@pytest.mark.parametrize("seed", range(5))
def test_every_word_of_a_long_page_is_printed_once(seed):
    chance, numbers = random.Random(seed), iter(range(10**6))

    def words(most):
        return " ".join(f"w{next(numbers)}" for _ in range(chance.randint(1, most)))

    rows = "".join(f"<tr><td>{words(2)}<td>{words(chance.choice([3, 3, 60]))}" for _ in range(120))
    output = printed(f"<p>{words(900)}<table><thead><tr><th>Head</thead>{rows}<tr><td>{words(3000)}</table>")
    found = [word for page in page_texts(output) for word in page.split() if word.startswith("w")]
    assert sorted(found) == sorted(f"w{n}" for n in range(next(numbers)))


def test_a_tables_head_and_the_page_number_are_on_every_page():
    pages = page_texts(printed(f"<table><thead><tr><th>Heading</thead>{'<tr><td>row' * 150}</table>"))
    assert len(pages) > 2
    assert all("Heading" in page and f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, 1))


@pytest.mark.parametrize("columns", [8, 9, 12, 30])
@pytest.mark.parametrize("start", ["", '<html dir="rtl">', "<style>@page { size: A5; margin: 25mm }</style>"])
def test_no_column_of_a_wide_table_is_cut_off(start, columns):
    cells, table = wide_table(columns)
    assert set(cells) <= words_on_the_paper(printed(start + table))


@pytest.mark.parametrize("start", ["", '<html dir="rtl">'])
def test_a_page_that_would_be_too_small_to_read_is_refused(start):
    with pytest.raises(DispatcherError, match=r"page.htm is too wide.*`paper`"):
        printed(start + wide_table(60)[1])


def test_a_design_as_wide_as_the_paper_is_not_turned():
    assert page_sizes(printed('<div style="width: 210mm; padding: 8mm">Invoice</div>')) == [A4]


def test_a_chosen_orientation_is_kept_however_wide_the_page_is():
    cells, table = wide_table(20)
    output = printed(table, orientation="portrait")
    assert page_sizes(output) == [A4] and set(cells) <= words_on_the_paper(output)


def test_a_page_that_asks_for_wide_paper_is_measured_on_it():
    output = printed("<style>@page { size: A3 landscape }</style>" + wide_table(60)[1])
    assert page_sizes(output) == [(1191, 842)]


@pytest.mark.parametrize("position", ["absolute", "fixed"])
def test_a_form_of_placed_text_alone_has_a_page(position):
    assert "Due" in page_texts(printed(f'<p style="position: {position}; top: 20mm">Due</p>'))[0]


@pytest.mark.parametrize(
    "html",
    [
        '<div style="display: grid">a</div>',
        "<style>.head { DISPLAY:inline-grid }</style><div class=head>a</div>",
        '<link rel="stylesheet" href="looks.css"><div class="boxes">a</div>',
    ],
)
def test_css_grid_in_a_template_is_an_error(html, tmp_path):
    (tmp_path / "looks.css").write_text(".boxes { display: grid }")
    with pytest.raises(DispatcherError, match=r"letter.tml uses CSS grid.*table"):
        through(html, tmp_path)


def test_a_grid_rule_that_nothing_uses_is_no_error(tmp_path):
    (tmp_path / "looks.css").write_text(".boxes { display: grid }")
    output = through('<link rel="stylesheet" href="looks.css"><p>Write display: grid', tmp_path)
    assert "Write display: grid" in page_texts(output)[0]


def test_css_grid_in_a_page_that_arrives_is_noted():
    with collecting_notes() as notes:
        output = printed('<div style="display: grid"><p>one<p>two</div>')
    assert page_texts(output)[0].split()[:2] == ["one", "two"]
    assert len(notes) == 1 and "page.htm uses CSS grid" in notes[0]


@pytest.mark.parametrize("html", ["<p>&#x10fff0;", r"<style>p::after { content: '\10fff0' }</style><p>a"])
def test_a_missing_character_is_an_error_however_it_is_written(html):
    with pytest.raises(DispatcherError, match=r"U\+10FFF0"):
        printed(html)


def test_a_pdf_whose_fonts_list_no_box_is_not_read_back(monkeypatch):
    monkeypatch.delattr("dispatcher_gui.formats.pdf.pdfium.opened")
    assert printed("Łódź <b>Αθήνα</b> <tt>Київ</tt> Zürich").read().startswith(b"%PDF")


def test_characters_that_need_no_glyph_are_no_error():
    text = "a\ufffdb co\u00adop x\u200dy\u200b \u200e\u2764\ufe0f\u00a0z"
    assert "a\ufffdb" in page_texts(printed(f"<p>{text}<pre>one\ftwo\tthree</pre>"))[0]


def test_a_scanned_logo_is_shown(tmp_path):
    Image.new("RGB", (80, 80), "red").save(tmp_path / "logo.tif")
    assert photograph(through('<img src="logo.tif">', tmp_path)).getpixel((60, 60)) == (255, 0, 0)


def test_shaped_text_keeps_its_place_on_pages_of_several_sizes():
    wide = file("wide.txt", "שלום" + " " * 110 + "end\f")
    output = join("all.pdf", file("a.txt", "עולם\f"), wide, file("c.txt", "עולם\f"), to="pdf")
    assert page_sizes(output) == [A4, A4_TURNED, A4]
    assert all(left < 160 and top < 40 for word, left, top, *_ in word_boxes(output) if word != "end")
    assert len(word_boxes(output)) == 4


def test_a_pages_own_styles_override_the_defaults():
    style = "@page { margin: 100pt; @bottom-right { content: 'Mine' } } * { margin: 0 } body { margin: 20pt }"
    output = printed(f"<!DOCTYPE html><html><head><style>{style}</style></head><body><p>First")
    (word, left, top, *_), footer = word_boxes(output)
    assert (word, round(left), footer[0]) == ("First", 120, "Mine") and 118 < top < 124


def test_the_bundled_fonts_are_not_read_again_for_each_document():
    class Refusing(html_engine.TemplateFetcher):
        def fetch_url(self, url):
            return super().fetch_url("nothing.ttf")

    book = html_engine.load_book(
        "<p style='font-family: dispatcher-regular'>a <b>b</b><p style='font-family: dispatcher-mono'>c",
        "",
        (200, 200),
        Refusing(),
    )
    fonts = set(re.findall(rb"/BaseFont /\w+\+([\w-]+)", html_engine.pdf_of_book(book)))
    assert fonts == {b"DejaVuSansCondensed", b"DejaVuSansCondensed-Bold", b"DejaVuSansMono"}
    assert "FONTCONFIG_FILE" not in os.environ
