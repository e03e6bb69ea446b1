"""No output shows what a workbook hides, and no data loses rows unasked."""

import io
import random
import re

import openpyxl
import pytest
import xlwt
from msgspec.structs import replace

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.recipes import Piece, Template
from tests.support.conversions import convert, file, grid, join, template, text_of
from tests.support.workbooks import (
    KINDS,
    Page,
    altered,
    packed,
    parts_of,
    records,
    saved,
    spreadsheetml,
    told,
    xls,
    xlsx,
    xlsx_book,
)

ROWS = [["item", "cost", "price"], ["bolt", "SECRET1", 10], ["SECRET2", "x", 5], ["nut", "y", 3]]
QUOTE = Page("Quote", ROWS, hidden_rows=(2,), hidden_columns=(1,))
MARGINS = Page("Margins", [["who", "margin"], ["SECRET3", 40]], state="veryHidden")
SHOWN = [["item", "price"], ["bolt", "10"], ["nut", "3"]]
PLAIN = Page("Plain", [["a", "b"], [1, 2]])
each_kind = pytest.mark.parametrize("kind", KINDS)


def all_bytes(workbook):
    return b"".join(parts_of(workbook).values())


@each_kind
@pytest.mark.parametrize("to", ["pdf", "htm", "asc", "rtf", "xlsx"])
def test_what_people_read_leaves_out_what_is_hidden_and_says_so(kind, to):
    with collecting_notes() as notes:
        output = convert(told(kind(QUOTE, MARGINS), hidden="omit" * (to == "xlsx")), to)
    text = str(grid(output)) if to == "xlsx" else text_of(convert(output, "asc"))
    assert "bolt" in text
    assert not re.search("SECRET|cost|margin", text)
    assert 'sheet "Margins"' in notes[0]
    assert "column B; row 3" in notes[1]


@each_kind
@pytest.mark.parametrize("to", ["csv", "tab", "json", "xml", "ador"])
def test_a_data_file_is_refused_for_hidden_rows(kind, to):
    with pytest.raises(DispatcherError, match=r'row 3 is hidden.*`hidden` to "include".*"omit"'):
        convert(kind(QUOTE), to)


@each_kind
def test_the_setting_decides_what_data_holds(kind):
    assert grid(told(kind(QUOTE, MARGINS), hidden="omit")) == SHOWN
    assert grid(told(kind(QUOTE), hidden="include")) == [[*map(str, row)] for row in ROWS]
    assert grid(told(kind(QUOTE, MARGINS), hidden="include"), sheet="Margins")[1] == ["SECRET3", "40"]


@each_kind
def test_hidden_columns_and_sheets_alone_refuse_nothing(kind):
    assert records(kind(MARGINS, replace_page(QUOTE, hidden_rows=())))[0] == {"item": "bolt", "price": 10}


def replace_page(page, **changes):
    return Page(**vars(page) | changes)


@each_kind
def test_hidden_lines_that_hold_nothing_are_passed_over_without_a_word(kind):
    page = Page("S", [["a", None, "b"], [], [1, None, 2]], hidden_rows=(1, 9), hidden_columns=(1, 7))
    with collecting_notes() as notes:
        assert records(kind(page)) == [{"a": 1, "b": 2}]
    assert not notes


@each_kind
def test_a_hidden_sheet_is_not_read_just_because_it_is_named(kind):
    with pytest.raises(DispatcherError, match=r'"Margins" is hidden.*`hidden`'):
        convert(kind(PLAIN, MARGINS), "pdf", sheet="Margins")


@each_kind
def test_a_cell_whose_format_shows_nothing_is_blank_unless_included(kind):
    formats = {(1, 1): ";;;", (2, 1): ";;;", (3, 1): ";;;@", (4, 1): ";;", (5, 1): "0;-0;;@"}
    page = Page(
        "S", [["k", "v"], ["a", 7], ["b", "word"], ["c", "kept"], ["d", 8], ["e", 9]], formats=formats
    )
    with collecting_notes() as notes:
        assert [row[1] for row in grid(kind(page))] == ["v", "", "", "kept", "", "9"]
    assert "cells B2, B3, B5" in notes[0]
    assert [row[1] for row in grid(told(kind(page), hidden="include"))] == [
        "v",
        "7",
        "word",
        "kept",
        "8",
        "9",
    ]


@each_kind
def test_a_merged_label_is_on_each_row_and_a_merged_amount_counts_once(kind):
    rows = [[], [None, "customer", "invoice", "freight"], [None, "Acme", "I-1", 9.5], [None, None, "I-2"]]
    page = Page("S", [*rows, [None, "Birch", "I-3", 4]], merges=((2, 1, 3, 1), (2, 3, 3, 3)))
    assert grid(kind(page))[1:] == [["Acme", "I-1", "9.5"], ["Acme", "I-2", ""], ["Birch", "I-3", "4"]]


@each_kind
def test_a_merged_label_still_shows_when_its_first_row_is_hidden(kind):
    rows = [["no", "customer", "invoice"], [1, "Acme", "I-1"], [2, None, "I-2"], [3, None, "I-3"]]
    page = Page("S", rows, hidden_rows=(1,), hidden_columns=(0,), merges=((1, 1, 3, 1),))
    assert grid(told(kind(page), hidden="omit"))[1:] == [["Acme", "I-2"], ["Acme", "I-3"]]


@each_kind
def test_the_header_setting_counts_rows_as_the_workbook_does(kind):
    page = Page(
        "S", [["code", "x"], [], ["Stock", "March"], ["item", "count"], ["bolt", 4]], hidden_rows=(0,)
    )
    assert records(told(kind(page), header=4)) == [{"item": "bolt", "count": 4}]


@each_kind
def test_any_choice_of_hidden_rows_and_columns_leaves_the_rest_in_place(kind):
    chance = random.Random(12)
    for _ in range(10):
        rows = [[f"name{chr(97 + c)}" for c in range(6)]]
        rows += [[chance.randrange(1000, 10**6) + 0.5 for _ in range(6)] for _ in range(8)]
        down, across = chance.sample(range(1, 9), 3), sorted(chance.sample(range(6), 2))
        page = Page(
            "S", [[], *([None, *row] for row in rows)], [r + 1 for r in down], [c + 1 for c in across]
        )
        kept = [
            [str(v) for c, v in enumerate(row) if c not in across]
            for r, row in enumerate(rows)
            if r not in down
        ]
        assert grid(told(kind(page), hidden="omit")) == kept


def test_lines_of_no_size_and_collapsed_groups_are_hidden():
    book = xlsx_book(Page("S", [["a", "b", "c", "d", "e"], *([n, 1, 2, 3, "z"] for n in (10, 21, 35, 47))]))
    book.active.column_dimensions["B"].width = 0.01
    book.active.column_dimensions.group("C", "D", hidden=True)
    book.active.row_dimensions[2].height = 0.01
    book.active.row_dimensions.group(3, 4, hidden=True)
    assert grid(told(saved(book), hidden="omit")) == [["a", "e"], ["47", "z"]]


def test_an_xls_column_of_no_width_is_hidden():
    sheet = (book := xlwt.Workbook()).add_sheet("S")
    for r, row in enumerate(ROWS):
        for c, value in enumerate(row):
            sheet.write(r, c, value)
    sheet.col(1).width = 0
    assert grid(saved(book, "a.xls"))[:2] == SHOWN[:2]


@pytest.mark.parametrize(
    "respell",
    [
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: xml.replace(b'hidden="1"', b"hidden='true'"),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    ],
)
def test_hidden_cells_are_found_however_the_xml_is_spelled(respell):
    parts = parts_of(xlsx(replace_page(QUOTE, formats={(3, 2): ";;;"})))
    parts["xl/worksheets/sheet1.xml"] = respell(parts["xl/worksheets/sheet1.xml"])
    assert grid(told(packed(parts), hidden="omit")) == [*SHOWN[:2], ["nut", ""]]


def test_a_hidden_row_far_down_a_large_sheet_is_found():
    rows = [["name", "code"], *([f"n{n}", "x" * 300] for n in range(8000))]
    with pytest.raises(DispatcherError, match="row 7901 is hidden"):
        records(xlsx(Page("S", rows, hidden_rows=(7900,))))


def test_a_workbook_that_is_passed_on_is_unchanged():
    source = xlsx(QUOTE, MARGINS)
    assert convert(source, "").read() == convert(source, "xlsx").read() == source.read()


@pytest.mark.parametrize("kind", [xlsx, xls])
@pytest.mark.parametrize("to", ["", "zip"])
def test_omit_reaches_a_workbook_that_is_not_converted_but_only_if_it_hides_something(kind, to):
    def delivered(source):
        piece = Piece(told(source, hidden="omit"), to)
        output = join("out.zip" if to else source.name, piece)
        return file(source.name, parts_of(output)[source.name]) if to else output

    cleaned = delivered(kind(QUOTE, MARGINS))
    assert "bolt" in str(grid(told(cleaned, hidden="include")))
    assert b"SECRET" not in (all_bytes(cleaned) if kind is xlsx else cleaned.read())
    plain = kind(PLAIN)
    assert delivered(plain).read() == plain.read()


@pytest.mark.parametrize("position", [0, 1])
def test_joined_workbooks_keep_their_looks_and_hold_nothing_hidden(position):
    book = xlsx_book(QUOTE, MARGINS)
    book.active["A2"].font = openpyxl.styles.Font(italic=True)
    book.active.auto_filter.ref = "A1:C4"
    book.active.auto_filter.add_filter_column(1, ["SECRET1"])
    parts = [xlsx(PLAIN)]
    parts.insert(position, saved(book))
    with collecting_notes() as notes:
        joined = join("all.xlsx", *parts)
    assert b"SECRET" not in all_bytes(joined)
    assert len(notes) == 2
    assert openpyxl.load_workbook(io.BytesIO(joined.read()))["Quote"]["A2"].font.italic
    assert grid(joined, sheet="Quote") == SHOWN


def test_a_formula_on_a_hidden_column_is_joined_as_its_result():
    source = xlsx(Page("S", [["item", "cost", "price"], ["bolt", 4, "=B2*2"]], hidden_columns=(1,)))
    joined = join("all.xlsx", altered(source, b"<v></v>", b"<v>8</v>"), xlsx(PLAIN))
    assert [cell.value for cell in openpyxl.load_workbook(io.BytesIO(joined.read()))["S"][2]] == [
        "bolt",
        None,
        8,
    ]


def test_a_workbook_that_is_added_to_keeps_what_it_hides():
    joined = join("all.xlsx", replace(xlsx(QUOTE, MARGINS), name="all.xlsx"), xlsx(PLAIN))
    book = openpyxl.load_workbook(io.BytesIO(joined.read()))
    assert (book["Margins"].sheet_state, book["Quote"]["B2"].value) == ("veryHidden", "SECRET1")
    with pytest.raises(DispatcherError, match="would lose its hidden rows"):
        join("all.xls", replace(xls(QUOTE), name="all.xls"), xls(PLAIN))


def test_templates_get_only_what_is_shown():
    loop = template("{% for row in rows %}{{ row.item }},{% endfor %}{{ columns | join }}")
    assert text_of(convert(xlsx(QUOTE), "htm", loop)).strip() == "bolt,nut,itemprice"
    with pytest.raises(DispatcherError, match="row 3 is hidden"):
        convert(xlsx(QUOTE), "csv", loop)
    form = Template("t.xlsx", xlsx(Page("Form", [["{{ rows }}"]])).read(), "")
    assert b"SECRET" not in all_bytes(convert(xlsx(QUOTE, MARGINS), "xlsx", form))


def test_hidden_rows_are_not_lost_through_a_page_on_the_way_to_data():
    with pytest.raises(DispatcherError, match="row 3 is hidden"):
        join("rows.json", Piece(spreadsheetml(QUOTE), "htm"), to="json")


EXCEL_PAGE = """<html xmlns:x="urn:schemas-microsoft-com:office:excel"><head><style><!--
.off {display:none;} @media print { td {display:none} } .blank {mso-number-format:"\\;\\;\\;";}
--></style></head><body><table><col width=64><col width=0 style='display:none'><col span=2>
<tr><td>item</td><td>cost</td><td>price</td><td>note</td></tr>
<tr><td>bolt</td><td>SECRET1</td><td>10</td><td class=blank>SECRET4</td></tr>
<tr class=off><td>SECRET2</td><td>x</td><td>5</td><td></td></tr>
<tr><td>nut<span style="display: none">SECRET3</span>s</td><td>y</td><td>3</td><td>new</td></tr>
<tr height=0 style='display:none'><td></td><td></td></tr></table></body></html>"""


@pytest.mark.parametrize("name", ["a.xls", "a.htm"])
def test_excels_web_page_hides_what_its_workbook_did(name):
    source = file(name, EXCEL_PAGE)
    assert grid(told(source, hidden="omit")) == [
        ["item", "price", "note"],
        ["bolt", "10", ""],
        ["nuts", "3", "new"],
    ]
    assert len(grid(told(source, hidden="include"))) == 4
    assert "SECRET" not in text_of(convert(convert(source, "pdf"), "asc")) + text_of(convert(source, "asc"))
    with pytest.raises(DispatcherError, match="row 3 is hidden"):
        convert(source, "csv")


def test_a_pages_hidden_cells_close_up_and_its_hidden_tables_are_left_out():
    page = """<div hidden><table><tr><th>x<tr><td>1</table></div>
    <table><tr><th>item<th>price<tr><td>bolt<td style="display:none">SECRET<td>10</table>"""
    assert grid(file("a.htm", page)) == SHOWN[:2]
    assert grid(file("a.htm", page), table=1) == [["x"], ["1"]]


@pytest.mark.parametrize(("hidden", "total", "names"), [("omit", 58, "AC"), ("include", 37, "ABC")])
def test_a_total_is_no_data_whether_or_not_it_counts_the_hidden_rows(hidden, total, names):
    def book(label):
        rows = [["name", "pay"], ["A", 10.5], ["B", 21], ["C", 26.5], [label, total]]
        return told(xlsx(Page("S", rows, hidden_rows=(2,))), hidden=hidden)

    assert [row["name"] for row in records(book("Total"))] == [*names]
    with pytest.raises(DispatcherError, match="`footer`"):
        records(book(None))


def test_the_one_table_beside_a_sheet_of_notes_needs_no_choosing():
    notes = [["Exported from the stock system"], ["on Monday"]]
    assert records(xlsx(Page("Read me", notes), PLAIN)) == [{"a": 1, "b": 2}]
    with pytest.raises(DispatcherError, match="holds 2 sheets"):
        records(xlsx(Page("Customers", notes), PLAIN))
