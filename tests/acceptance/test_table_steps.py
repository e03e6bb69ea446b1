"""Table steps in a profile, from the source's folder to the target's."""

import zipfile

import openpyxl
import pytest

from tests.support.conversions import file, grid

PRICES = "code,description,status,price\n0041,bolt,current,10.05\n0042,nut,discontinued,\n0043,washer,current,0.10\n"
CURRENT = {"type": "rows", "where": "status <> 'discontinued'"}
FOR_THE_ERP = {
    "type": "columns",
    "keep": [{"name": "SKU", "from": "code"}, {"name": "Gross", "formula": "round(price * 1.2, 2)"}],
}
OUT = {"type": "folder", "path": "out"}
REPORT = """\
Northfield Supplies                      Page 1

Date        Invoice  Details          Amount
----------  -------  -------------  --------
Customer: Mill
02/03/2027  A-101    Bolts          1,200.00
25/03/2027  A-102    Nuts              15.50

Customer: Quay
26/03/2027  A-103    Washers            4.25

Grand total                         1,219.75
"""


def errors(home):
    return [packet.error for packet in home.packets() if packet.state == "error"]


def test_a_price_list_is_filtered_checked_and_reshaped(home):
    home.profile("in", steps=[CURRENT, {"type": "check", "required": ["price"]}, FOR_THE_ERP], targets=[OUT])
    home.drop("in/prices.csv", PRICES)
    home.drop("in/faulty.csv", PRICES.replace("0.10", ""))
    home.once()
    assert (home.root / "out/prices.csv").read_bytes() == b"SKU,Gross\r\n0041,12.06\r\n0043,0.12\r\n"
    assert not (home.root / "out/faulty.csv").exists()
    assert errors(home) == ['Steps 1 to 3: faulty.csv: the check failed. "price" is blank in line 4.']


def test_a_step_whose_condition_fails_is_passed_over_among_others(home):
    home.profile("in", steps=[CURRENT, FOR_THE_ERP | {"when": "ext == 'tab'"}, CURRENT], targets=[OUT])
    home.drop("in/prices.csv", PRICES)
    home.once()
    assert (home.root / "out/prices.csv").read_text().splitlines()[1:] == PRICES.splitlines()[1::2]


def test_a_report_is_checked_against_its_total_and_each_customer_gets_a_workbook(home):
    steps = [
        {"type": "table", "carry": ["Customer"]},
        {"type": "check", "totals": ["Amount"]},
        {"type": "split", "by": "Customer"},
        {"type": "totals", "by": ["Customer"], "keep": [{"name": "Owed", "formula": "sum(amount)"}]},
    ]
    home.profile(
        "in", steps=steps, targets=[OUT | {"convert": "xlsx", "filename": "{{ row.Customer }}.xlsx"}]
    )
    home.drop("in/ledger.txt", REPORT)
    home.drop("in/short.txt", REPORT.replace("25/03/2027  A-102    Nuts              15.50\n", ""))
    home.once()
    assert sorted(each.name for each in (home.root / "out").iterdir()) == ["Mill.xlsx", "Quay.xlsx"]
    assert grid(file("a.xlsx", (home.root / "out/Mill.xlsx").read_bytes()))[1] == ["Mill", "1215.50"]
    [error] = errors(home)
    assert "adds up to 1204.25, and its totals row says 1,219.75" in error


def test_a_control_total_is_read_from_the_report_as_a_field(home):
    steps = [
        {"type": "fields", "read": [{"name": "control", "after": "Grand total", "as": "number"}]},
        {"type": "table"},
        {"type": "check", "totals": [{"column": "Amount", "field": "control"}]},
    ]
    home.profile("in", steps=steps, targets=[OUT])
    home.drop("in/ledger.txt", REPORT)
    home.drop("in/wrong.txt", REPORT.replace("1,219.75", "1,219.76"))
    home.once()
    assert [each.name for each in (home.root / "out").iterdir()] == ["ledger.csv"]
    [error] = errors(home)
    assert "adds up to 1219.75, and the field control says 1219.76" in error


@pytest.mark.parametrize("step", [{"type": "rows", "sort": "code"}, {"type": "split", "by": "code"}])
def test_each_target_decides_whether_formulas_are_disarmed_after_a_step(home, step):
    feed = {"escape_formulas": False}
    keys = {
        "people": {},
        "feed": feed,
        "other": feed | {"delimiter": "|", "encoding": "cp1252"},
        "zip": feed | {"convert": "zip"},
    }
    home.profile("in", steps=[step], targets=[OUT | more | {"path": path} for path, more in keys.items()])
    home.drop("in/a.csv", "code;name\nA;=é\n")
    assert not home.once().failed
    sent = {path: next((home / path).iterdir()) for path in keys}
    assert sent["people"].read_text("utf-8") == "code;name\nA;'=é\n"
    assert sent["feed"].read_text("utf-8") == "code;name\nA;=é\n"
    assert sent["other"].read_text("cp1252") == "code|name\nA|=é\n"
    assert next(zipfile.Path(sent["zip"]).iterdir()).read_text("utf-8") == "code;name\nA;=é\n"


@pytest.mark.parametrize("sheet", [2, "Prices"])
def test_a_targets_sheet_is_the_one_that_goes_through_all_the_steps(home, sheet):
    book = openpyxl.Workbook()
    book.active.append(["note", "by"])
    prices = book.create_sheet("Prices")
    for row in ["code", "price"], ["A", 2], ["A", 1]:
        prices.append(row)
    book.save(home / "a.xlsx")
    steps = [{"type": "rows", "sort": "price"}, {"type": "split", "by": "code"}]
    home.profile("in", steps=steps, targets=[OUT | {"convert": "csv", "sheet": sheet}])
    home.drop("in/a.xlsx", (home / "a.xlsx").read_bytes())
    home.once()
    assert errors(home) == []
    assert (home / "out/a-A.csv").read_text() == "code,price\nA,1\nA,2\n"


def test_a_blank_price_is_reported_as_that_although_a_rule_needs_it(home):
    check = {"type": "check", "required": "price", "rules": {"holds": "price > 0"}}
    home.profile("in", steps=[check], targets=[OUT])
    home.drop("in/prices.csv", PRICES)
    home.once()
    assert 'the check failed. "price" is blank in line 3.' in errors(home)[0]


def test_a_list_of_one_may_be_written_with_or_without_its_brackets(home):
    steps = [
        {"type": "fields", "read": {"name": "first", "cell": "A2"}},
        {"type": "columns", "add": {"name": "twice", "formula": "n * 2"}},
        {"type": "totals", "by": "code", "keep": {"name": "all", "formula": "sum(twice)"}},
        {"type": "split", "by": ["code"]},
    ]
    home.profile("in", steps=steps, targets=[OUT])
    home.drop("in/a.csv", "code,n\nA,1\nA,2\n")
    home.once()
    assert (home / "out/a-A.csv").read_text() == "code,all\nA,6\n"
