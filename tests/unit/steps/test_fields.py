"""The step `fields`: where it finds a value, and what it refuses to guess."""

import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from msgspec.structs import replace
from pydantic import ValidationError

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import holds, render
from dispatcher_gui.model.table_options import TableOptions
from dispatcher_gui.steps.fields.settings import FieldsSettings
from tests.support.conversions import convert, file
from tests.support.page_steps import ACCOUNT, by_chromium, drawn, fields, recognised, scan, split, value
from tests.support.pages import postscript, saved

LABEL = (50, 100, "Account no:")
LAYOUTS = {
    "in one text": [(50, 100, "Account no: 0041")],
    "with no space": [(50, 100, "Account no:0041")],
    "with a space before the colon": [(50, 100, "Account no : 0041")],
    "value drawn first": [(140, 100, "0041"), (50, 500, "Thank you"), LABEL],
    "words drawn apart": [(89, 100, "no:"), (50, 500, "Terms"), (140, 101, "0041"), (50, 100, "Account")],
    "up to a wide gap": [(50, 100, "Account no: 0041"), (160, 100, "Page 1")],
    "at the right margin": [LABEL, (520, 100, "0041"), (50, 114, "Pay within 30 days")],
    "after a leader": [(50, 100, "Account no: " + "." * 90 + " 0041")],
    "below": [LABEL, (50, 114, "0041"), (50, 128, "0042")],
    "below a rule": [LABEL, (50, 108, "----------"), (50, 122, "0041")],
    "below, beside another label": [LABEL, (150, 100, "Date:"), (50, 114, "0041"), (150, 114, "4 May")],
    "below, beside a label and its value": [LABEL, (150, 100, "Date: 4 May"), (50, 114, "0041")],
    "below, beside a page number": [LABEL, (150, 100, "Page 1 of 2"), (50, 114, "0041")],
    "below, far from a name": [LABEL, (330, 100, "Acme Ltd"), (50, 114, "0041")],
    "a digit to a box": [LABEL, *[(120 + 18 * n, 100, digit) for n, digit in enumerate("0041")]],
    "drawn twice for bold": [LABEL, (120, 100, "0041"), (50, 500, "Terms"), (120.3, 100, "0041")],
    "twice the same": [(50, 100, "Account no: 0041"), (50, 700, "Account no: 0041")],
    "among look-alikes": [
        (50, 80, "SubAccount no: 7"),
        (50, 100, "Account no: 0041"),
        (50, 120, "account no: 8"),
    ],
}


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_label_gives_its_value_however_the_page_is_drawn(layout, turn):
    assert fields(drawn(LAYOUTS[layout], turn=turn), ACCOUNT)["account"] == "0041"


@pytest.mark.parametrize(
    "beside",
    [
        [],
        [(480, 100, "Page 1 of 2")],
        [(420, 100, "Acme Trading Ltd")],
        [(50, 114, "Invoice no"), (130, 114, "7001")],
        [(150, 100, "Date: 4 May 2027")],
        [(105, 100, "Due date: 4 May 2027")],
        [(50, 114, "Date: 4 May 2027")],
        [(50, 160, "0042")],
        [(110, 100, "________")],
        [(120, 100, "0041"), (50, 500, "Terms"), (121, 100, "0042")],
    ],
)
def test_other_text_is_not_taken_for_a_missing_value(beside):
    with pytest.raises(DispatcherError, match='on page 1 nothing can be read after "Account no:"'):
        fields(drawn([LABEL, *beside]), ACCOUNT)


@pytest.mark.parametrize("stray", [(50, 114, "Thank you"), (400, 100, "12345"), (180, 100, "Copy")])
def test_a_value_unlike_the_others_in_place_and_shape_is_doubted(stray):
    pages = [LABEL, (120, 100, "0041")], [LABEL, stray], [LABEL, (120, 100, "0043")]
    with pytest.raises(DispatcherError, match=r"On page 2 of run\.pdf, no value"):
        split(drawn(*pages), ACCOUNT, by="account")


@pytest.mark.parametrize("rest", ["          2027", "                         2027", "\n7001"])
def test_text_that_other_pages_have_besides_their_value_is_never_taken_for_a_blank_one(rest):
    report = file("r.txt", f"Account no: 0041{rest}\n\fAccount no:     {rest}\n")
    with pytest.raises(DispatcherError, match=r"On page 2 of r\.txt, no value"):
        split(report, ACCOUNT, by="account")


@pytest.mark.parametrize(
    ("text", "label", "wanted"),
    [
        ("Customer      Acme Ltd\nDate          1 March", "Customer", "Acme Ltd"),
        ("Customer:                          Acme Ltd\nDate:   1 March", "Customer:", "Acme Ltd"),
        ("Customer: Total Energies", "Customer:", "Total Energies"),
        ("Total due:   £      1,234.50", "Total due:", "1,234.50"),
        ("Invoice no.: 1234", "Invoice no", "1234"),
        ("Pay at: https://example.com/7", "Pay at:", "https://example.com/7"),
    ],
)
def test_labels_as_reports_write_them(text, label, wanted):
    total = {"name": "total", "after": "Total", "required": False}
    assert fields(file("r.txt", text), {"name": "value", "after": label}, total)["value"] == wanted


def test_the_line_after_a_blank_value_below_its_label_is_not_taken():
    with pytest.raises(DispatcherError, match="On page 2"):
        split(file("r.txt", "Account no:\n0041\n7001\n\fAccount no:\n\n7002\n"), ACCOUNT, by="account")


def test_pages_of_different_layouts_are_all_read():
    pages = [(50, 100, "Account no: 0041")], [LABEL, (50, 114, "0042")], [LABEL, (500, 100, "0043")]
    assert [part.identity for part in split(drawn(*pages), ACCOUNT, by="account")] == ["0041", "0042", "0043"]


def test_a_code_far_to_the_right_and_another_below_are_two_values():
    with pytest.raises(DispatcherError, match=r'two values .* "2027-05-04" and "0041"'):
        fields(drawn([LABEL, (480, 100, "2027-05-04"), (50, 114, "0041")]), ACCOUNT)


def test_a_heading_beside_the_label_is_not_its_value():
    def row(name):
        return [(50, 100, "Customer"), (150, 100, "Branch"), (50, 114, name), (150, 114, "North")]

    def bold_headings(canvas):
        for left, top, text in row("Acme Ltd"):
            canvas.setFont("Helvetica-Bold" if top == 100 else "Helvetica", 10)
            canvas.drawString(left, 842 - top, text)

    assert value(drawn(row("0041")), after="Customer") == "0041"
    assert value(drawn(bold_headings), after="Customer") == "Acme Ltd"
    parts = split(drawn(row("Acme"), row("Birch")), {"name": "who", "after": "Customer"}, by="who")
    assert [part.fields["who"] for part in parts] == ["Acme", "Birch"]


def test_a_value_ends_at_the_steps_next_label():
    found = fields(drawn([(50, 100, "Account no: 0041 Ref: A 7")]), ACCOUNT, {"name": "ref", "after": "Ref"})
    assert (found["account"], found["ref"]) == ("0041", "A 7")


def test_a_watermark_is_no_part_of_a_value():
    def watermark(canvas):
        canvas.translate(112, 738)
        canvas.rotate(40)
        canvas.drawString(0, 0, "COPY")

    assert fields(drawn([LABEL, (140, 100, "0041"), watermark]), ACCOUNT)["account"] == "0041"


@pytest.mark.parametrize("tilts_words", [True, False])
@pytest.mark.parametrize("skew", [-4, -1.5, 0.7, 3])
def test_a_skewed_scan_gives_the_value_on_the_labels_own_line(skew, tilts_words):
    rows = [("Order no:", "7001"), ("Account no:", "0041"), ("Depot no:", "9002")]
    texts = [
        (x, 100 + 13 * n, text) for n, row in enumerate(rows) for x, text in zip((50, 380), row, strict=True)
    ]
    page = drawn(recognised([*texts, (50, 300, "Goods received in good order")], skew, tilts_words))
    assert fields(page, ACCOUNT)["account"] == value(page, pattern=r"Account no: (\d+)") == "0041"


def test_labels_in_other_scripts_are_read():
    page = by_chromium(
        "<meta charset=utf-8><p>Numéro d’affilié : 0041<p>Номер счёта: 0042<p>お客様番号：0043"
        "<p dir=rtl>מספר חשבון: 0044<p dir=rtl>שם לקוח: דוד כהן<p style='letter-spacing: 3px'>Office file: 0045"
    )
    labels = "Numéro d'affilié:", "Номер счёта:", "番号：", "מספר חשבון:", "שם לקוח:", "Office file:"
    assert [value(page, after=label) for label in labels] == [
        "0041",
        "0042",
        "0043",
        "0044",
        "דוד כהן",
        "0045",
    ]


def test_what_was_typed_in_a_form_is_read():
    def form(canvas):
        canvas.acroForm.textfield(
            name="account", value="0041", x=120, y=737, width=90, height=16, fontSize=10
        )

    assert fields(drawn([LABEL, form]), ACCOUNT)["account"] == "0041"


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_an_area_takes_whole_words_from_the_page_as_displayed(turn):
    page = drawn([(72, 86, "12 High Street"), (72, 72, "Acme Ltd"), (300, 72, "Invoice"), LABEL], turn=turn)
    assert value(page, area=[27, 20, 40, 11.5]) == "Acme Ltd 12 High Street"
    assert value(page, area=[150, 150, 10, 10], required=False) == ""


def test_a_pattern_gives_its_first_group_and_every_match_counts():
    assert value(drawn([(200, 100, "INV-77"), (50, 100, "Invoice")]), pattern=r"Invoice INV-(\d+)") == "77"
    with pytest.raises(DispatcherError, match='"77" and "78"'):
        value(file("r.txt", "INV-77 INV-78"), pattern=r"INV-(\d+)")


def test_a_pattern_that_runs_away_is_stopped():
    with pytest.raises(DispatcherError, match="takes too long"):
        value(file("r.txt", "a" * 60 + "!"), pattern=r"^(a|aa)+$")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_text_report_is_read_by_label_and_by_place(encoding, line_end):
    text = "STATEMENT\nAccount no:\t0041    Name: Café Müller Ltd  Page 1\n\nDepot    Rep\n7N       12\n0041SMITH\n"
    report = file("r.txt", text.replace("\n", line_end).encode(encoding))
    assert [value(report, after=label) for label in ("Account no:", "Name:", "Depot")] == [
        "0041",
        "Café Müller Ltd",
        "7N",
    ]
    assert value(report, line=6, column=5, width=3) == "SMI"
    assert value(report, line=99, required=False) == ""


@pytest.mark.parametrize("longer", ["  1234 x", " 9123  x"])
def test_a_number_that_outgrows_its_columns_is_not_taken_for_a_shorter_one(longer):
    account = {"name": "account", "line": 1, "column": 3, "width": 3}
    with pytest.raises(DispatcherError, match=r'On page 2 .* "123" is only a piece'):
        split(file("r.txt", f"  123  x\n\f{longer}\n\f"), account, by="account")
    adjoining = split(file("r.txt", "  1232027\n\f  1242027\n\f"), account, by="account")
    assert [part.identity for part in adjoining] == ["123", "124"]


def test_columns_never_cut_a_word_of_a_pdf():
    page = convert(file("r.txt", "Account 0041  Acme\f"), "pdf")
    assert value(page, line=1, column=9, width=5) == "0041"
    with pytest.raises(DispatcherError, match="nothing can be read"):
        value(page, line=1, column=9, width=3)


def test_postscript_and_web_pages_are_read_as_pages():
    assert fields(postscript("a.ps", "Account no: 0041"), ACCOUNT)["account"] == "0041"
    assert fields(file("a.html", "<p>Account no: <b>0041</b>"), ACCOUNT)["account"] == "0041"


def order_form():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet["B2"], sheet["C2"], sheet["E2"], sheet["F2"] = "Account no:", 41, "Total", 1.25
    sheet["B3"], sheet["C3"], sheet["B9"], sheet["C9"] = "Due:", datetime(2027, 3, 4), "Account no:", 99
    sheet["C2"].number_format, sheet["F2"].number_format, sheet["C3"].number_format = (
        "0000",
        "0.000",
        "mm/dd/yy",
    )
    sheet.row_dimensions[9].hidden = True
    book.create_sheet("Our notes")["A1"] = "urgent"
    book.save(out := io.BytesIO())
    return file("order.xlsx", out.getvalue())


def test_a_workbook_gives_its_cells_as_shown_or_as_their_values():
    book = order_form()
    assert value(book, cell="C2") == value(book, after="Account no:") == "0041"
    assert value(book, cell="'Our notes'!A1") == "urgent"
    assert (
        value(book, after="Total", kind="number") == value(book, cell="F2", kind="number") == Decimal("1.25")
    )
    assert value(book, after="Due:", kind="date") == date(2027, 3, 4)
    with pytest.raises(DispatcherError, match="nothing can be read in the cell Z99"):
        value(book, cell="Z99")


def test_a_csv_file_is_read_above_its_header():
    table = file("t.csv", "sep=;\nAccount no:;0041\n\nItem;Price\nBolt;1,50\nNut;2,50\n")
    assert value(table, cell="B1") == value(table, after="Account no:") == "0041"
    assert value(table, cell="B4", kind="number") == Decimal("1.5")


@pytest.mark.parametrize("kind", ["Code128", "Code39", "QRCode", "DataMatrix"])
def test_a_barcode_is_read_from_a_skewed_and_noisy_scan(kind):
    sheet = scan((50, 60, "Delivery note"), barcodes=[(kind, "ORD-7001")], skew=2.5, grain=12)
    assert value(saved("note.tif", sheet, dpi=(200, 200)), barcode=True) == "ORD-7001"


def test_an_area_or_a_pattern_chooses_among_barcodes():
    page = saved("note.pdf", scan(barcodes=[("Code128", "ORD-7001"), ("QRCode", "PAY 12")]), resolution=200)
    with pytest.raises(DispatcherError, match="two values in a barcode"):
        value(page, barcode=True)
    assert value(page, barcode=True, pattern=r"ORD-(\d+)") == "7001"
    assert value(page, barcode=True, area=[0, 150, 500, 500]) == "PAY 12"


def test_a_scan_with_no_text_points_to_ocr():
    with pytest.raises(DispatcherError, match=r"holds no text.*`ocr`"):
        fields(saved("note.pdf", scan(LABEL), resolution=200), ACCOUNT)


def test_numbers_and_dates_are_judged_over_all_pages_and_reach_templates_as_such():
    pages = "Account no: 1\nTotal: 1.250\nDue: 03/04/2027\n\fAccount no: 2\nTotal: 99,50\nDue: 25/04/2027\n"
    rules = (
        {"name": "total", "after": "Total:", "as": "number"},
        {"name": "due", "after": "Due:", "as": "date"},
    )
    first, second = (part.fields for part in split(file("r.txt", pages), ACCOUNT, *rules, by="account"))
    assert (first["total"], first["due"], second["total"]) == (1250, date(2027, 4, 3), Decimal("99.50"))
    assert holds("total > 100", first) and not holds("total > 100", second)
    assert holds("due > now and due < '2027-04-10'", first) and not holds("due < '2027-04-10'", second)
    assert render("{{ total * 1.2 }} {{ due }} {{ due.year }}", second) == "119.400 2027-04-25 2027"


def test_a_date_in_doubt_is_refused_until_the_source_settles_it():
    report = file("r.txt", "Due: 03/04/2027")
    with pytest.raises(DispatcherError, match=r"On page 1 .*3 April 2027 or 4 March 2027.*`date_order`"):
        value(report, after="Due:", kind="date")
    settled = replace(report, reading=TableOptions(date_order="mdy"))
    assert value(settled, after="Due:", kind="date") == date(2027, 3, 4)


def test_a_value_that_is_no_number_is_an_error_even_if_not_required():
    with pytest.raises(DispatcherError, match='"TBC" is not a number'):
        value(file("r.txt", "Total: TBC"), after="Total:", kind="number", required=False)


def test_the_pages_of_a_document_that_is_not_split_must_agree():
    with pytest.raises(DispatcherError, match='"0041" on page 1 and "0042" on page 3'):
        fields(file("r.txt", "Account no: 0041\fTerms\fAccount no: 0042"), ACCOUNT)


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ({}, "say where"),
        ({"after": "A", "cell": "B2"}, "not after and cell"),
        ({"after": "A", "width": 3}, "needs a line"),
        ({"cell": "B0"}, "not a cell"),
        ({"area": [1, 2, 3]}, "four lengths"),
        ({"pattern": "("}, "not a regular expression"),
        ({"after": "A", "name": "account no"}, "no spaces"),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(rule, complaint):
    with pytest.raises(ValidationError, match=complaint):
        FieldsSettings(read=[{"name": "a", **rule}])
