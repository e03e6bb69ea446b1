import pytest

from dispatcher_gui.app.window.pages import report_ruler
from dispatcher_gui.app.window.pages.field_rules import rule_for, start_text_at
from dispatcher_gui.app.window.pages.shown_page import around, shown_page
from dispatcher_gui.app.window.step_summaries import place_of_value
from dispatcher_gui.formats.paged_files import pages_in
from dispatcher_gui.formats.pages.page_view import Area
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.model.table_options import TableOptions
from tests.support.conversions import SPOOL, file
from tests.support.page_steps import drawn, run_fields, scan
from tests.support.pages import saved

NAMES = ["Ann Lee", "Bartholomew Featherstonehaugh Ltd", "Cy Oz"]


def invoice(n):
    return [
        (60, 60, NAMES[n]),
        (60, 72, ["Leeds", "York", "Hull"][n]),
        (350, 60, f"Account no: 004{n}"),
        (350, 72, f"Date: 2{n} March 2027 Rep: R{n}"),
        (60, 130, f"Invoice 70{n} for goods"),
        (60, 160, "Reference"),
        (60, 172, f"Job {'ABC'[n]}"),
        (60, 220, f"ORD-9{n}"),
        (300, 400 + 30 * n, "Total due ........"),
        (400, 400 + 30 * n, f"1,2{n}0.50"),
        (280, 800, f"Page 1 of {n + 1}"),
    ]


def statement(n):
    return f"STATEMENT\n\n  {NAMES[n]:36}CUSTOMER  004{n}\n\f"


def click_on(document, text):
    pages = pages_in(document, Rules(), SPOOL)
    box = shown_page(pages, 0).box_of(text)
    return pages, Area(box.left + box.width / 2, box.top + box.height / 2, 0, 0)


def rule_at(document, text, others=()):
    pages, point = click_on(document, text)
    return rule_for(pages, 0, point, others, TableOptions())


def values(document, rule):
    return [", ".join(page) for page in run_fields(document, [rule], True).page_fields[rule["name"]].values]


@pytest.mark.parametrize("turn", [0, 90])
@pytest.mark.parametrize(
    ("clicked", "name", "way", "found"),
    [
        ("0040", "account", "after “Account no:”", ["0040", "0041", "0042"]),
        ("Account", "account", "after “Account no:”", ["0040", "0041", "0042"]),
        ("March", "document_date", "", ["2027-03-20", "2027-03-21", "2027-03-22"]),
        ("R0", "rep", "after “Rep:”", ["R0", "R1", "R2"]),
        ("700", "invoice", "by a pattern", ["700", "701", "702"]),
        ("Job", "reference", "after “Reference”", ["Job A", "Job B", "Job C"]),
        ("ORD-90", "ord", "by a pattern", ["ORD-90", "ORD-91", "ORD-92"]),
        ("1,200.50", "total_due", "after “Total due”", ["1200.50", "1210.50", "1220.50"]),
        ("Ann", "value", "a box", NAMES),
        ("Leeds", "value", "a box", ["Leeds", "York", "Hull"]),
    ],
)
def test_a_click_gives_a_named_rule_that_reads_the_same_thing_on_other_pages(turn, clicked, name, way, found):
    document = drawn(*map(invoice, range(3)), turn=turn)
    rule = rule_at(document, clicked)
    assert (rule["name"], values(document, rule)) == (name, found)
    assert way in place_of_value(rule)


def test_a_dragged_box_of_several_lines_is_read_as_an_area():
    document = drawn(*map(invoice, range(3)))
    pages = pages_in(document, Rules(), SPOOL)
    box = around([shown_page(pages, 0).box_of(text) for text in ("Ann Lee", "Leeds")])._replace(width=250)
    rule = rule_for(pages, 0, box, [{"name": "value", "after": "Account no:"}], TableOptions())
    assert (rule["name"], values(document, rule)[1]) == ("value_2", f"{NAMES[1]} York")


def test_a_text_report_is_read_by_its_labels_or_else_by_place():
    report = file("run.txt", "".join(map(statement, range(3))))
    assert rule_at(report, "0040") == {"name": "customer", "after": "CUSTOMER"}
    assert values(report, rule_at(report, "Ann")) == NAMES


def test_a_click_on_a_barcode_reads_it_and_one_on_a_bare_scan_says_why_not():
    pages = pages_in(saved("scan.pdf", scan(barcodes=[("Code128", "A-17")]), resolution=200), Rules(), SPOOL)
    assert rule_for(pages, 0, Area(170, 160, 0, 0), [], TableOptions()) == {
        "name": "barcode",
        "barcode": True,
    }
    with pytest.raises(DispatcherError, match="must be recognised"):
        rule_for(pages, 0, Area(400, 700, 0, 0), [], TableOptions())


def test_a_part_starts_at_page_one_whatever_its_length():
    pages, point = click_on(drawn(invoice(0)), "Page")
    assert start_text_at(pages, 0, point) == "Page 1 of"


def test_the_ruler_starts_with_the_found_columns_and_names_a_new_one_by_its_heading():
    lines = ["Code  Item        Amount", *(f"A{n}    Bolt M{n}     {n:3}.50" for n in range(1, 9))]
    top = report_ruler.report_top(file("stock.txt", "\n".join(lines)), Rules())
    assert top.found == {0: "Code", 6: "Item", 15: "Amount"}
    joined = report_ruler.without_cut(top.found, 6)
    assert joined == {0: "Code Item", 15: "Amount"}
    assert report_ruler.with_cut(joined, 6, top) == top.found
    with_gap = {0: "Code", 6: "", 15: "Amount"}
    assert report_ruler.cuts_of(report_ruler.columns_of(with_gap)) == with_gap


def test_a_name_beside_a_number_is_not_taken_for_its_label():
    report = file("run.txt", "".join(f"{name:36}004{n}\n\f" for n, name in enumerate(NAMES)))
    assert values(report, rule_at(report, "0040")) == ["0040", "0041", "0042"]


@pytest.mark.parametrize(
    ("line", "clicked"), [("12 High Street", "12"), ("Exeter EX2 4QS", "EX2"), ("March 2027", "2027")]
)
def test_a_figure_that_is_no_value_by_itself_is_read_with_its_phrase(line, clicked):
    document = drawn([(60, 60, line)])
    assert values(document, rule_at(document, clicked)) == [line]
