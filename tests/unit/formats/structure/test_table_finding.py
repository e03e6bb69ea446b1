"""Where the table is in files as banks and accounting programs export them. Cells are parted by | here."""

import csv
import io
import random
from decimal import Decimal
from html import escape

import openpyxl
import pytest
from msgspec.structs import replace

from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.table_options import TableOptions
from tests.support.conversions import convert, csv_rows, file, grid, join, text_of

FORMS = ["comma", "semicolon", "tab", "padded", "xlsx", "htm"]


def cells(text):
    return [line.split("|") if line else [] for line in text.split("\n")]


def saved(text, form="comma", merged="", **reading):
    rows = cells(text)
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([cell or None for cell in row])
        for area in merged.split():
            book.active.merge_cells(area)
        book.save(out := io.BytesIO())
        source = file("a.xlsx", out.getvalue())
    elif form == "htm":
        lines = ("<tr>" + "".join(f"<td>{escape(cell)}" for cell in row) for row in rows)
        source = file("a.htm", f"<table>{''.join(lines)}</table>")
    else:
        width = max(map(len, rows)) if form == "padded" else 0
        delimiter = {"semicolon": ";", "tab": "\t"}.get(form, ",")
        csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(
            row + [""] * (width - len(row)) for row in rows
        )
        source = file("a.csv", out.getvalue())
    return replace(source, reading=TableOptions(**reading))


PAYMENTS = "Date|Party|Amount\n2027-02-03|Acme|10.00\n2027-02-04|Birch|5.50"
PEOPLE = "Name|City|Role\nAnn|Oslo|Buyer\nBob|Rome|Clerk\nCy|Bern|Driver"
PREAMBLES = {
    "labels and values": "Account|NO11 2222\nPeriod|February 2027\nBalance|859,50",
    "labels, some without values": "From|01/02/2027\nTo|28/02/2027\nMinimum|\nMessage|\nClosing balance|8,50 EUR\n|",
    "one label": "Account:|12345678",
    "a long one": "\n".join(f"Filter {n}|any" for n in range(60)),
    "many lines of one cell": "\n".join(f"Condition number {n} applies" for n in range(40)),
    "a title of two cells": "Northwind Ltd|Aged debtors",
    "a title as wide as the table": "Northwind Ltd|Sales report|Page 1",
    "a title with a date at its right": "Sales report||2027-03-01",
    "a centred title": "|Sales report|\n",
    "two labels on a line": "Date:|01/03/2027|Time:|10:15\nCompany:|Northwind|Page:|1\n",
    "a summary as wide as the table": "Account|Currency|Balance\n1234|EUR|859.50\n",
    "titles, gaps and labels": "Northwind Ltd\nStatement\n\nCustomer|Acme\nTerms|30 days\n\n",
    "sentences with commas": "Northwind, Inc.\nJanuary 1 - March 31, 2027\n",
    "a summary of balances": "Description||Summary\nOpening||1,000.00\nCredits||980.00\nClosing||1,980.00\n",
    "a ruled line": "Open items\n------------------",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("table", [PAYMENTS, PEOPLE], ids=["payments", "people"])
@pytest.mark.parametrize("kind", PREAMBLES)
def test_the_table_is_found_below_a_preamble(kind, table, form):
    assert grid(saved(f"{PREAMBLES[kind]}\n{table}", form)) == cells(table)


@pytest.mark.parametrize("preamble", ["Account|1234\nPeriod|February", "Account|Main\nBalance|859.50\n"])
def test_a_table_of_two_columns_is_found_below_labels_and_values(preamble):
    table = "Party|Amount\nAcme|10.00\nBirch|5.50"
    assert grid(saved(f"{preamble}\n{table}")) == cells(table)


def test_a_title_in_unknown_words_is_told_by_the_header_below_it():
    table = "Kundennr|Bezeichnung|Offen\n1001|Acme|10,00\n1002|Birch|5,50"
    assert grid(saved(f"Firma Nord|Offene Posten|Stand Februar\n{table}")) == cells(table)


def test_a_statement_with_no_payments_has_its_columns_and_no_rows():
    assert grid(saved("Account|1234\nBalance|8.50\nDate|Party|Amount")) == [["Date", "Party", "Amount"]]


@pytest.mark.parametrize("output", ["asc", "htm"])
def test_a_preamble_is_shown_to_people_and_noted(output):
    with collecting_notes() as notes:
        text = text_of(convert(saved(f"Account|NO11\nBalance|859,50\n{PAYMENTS}"), output))
    assert "Account NO11\nBalance 859,50" in text
    assert "above line 3" in notes[0]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("|Q1||Q2|\nRegion|Units|Value|Units|Value", "Region|Q1 Units|Q1 Value|Q2 Units|Q2 Value"),
        ("Region|2026||2027|\n|Plan|Real|Plan|Real", "Region|2026 Plan|2026 Real|2027 Plan|2027 Real"),
        (
            "Region|Sales|Sales|Cost|Cost\n|Net|Gross|Net|Gross",
            "Region|Sales Net|Sales Gross|Cost Net|Cost Gross",
        ),
        (
            "Sales|Order|Unit|Net|Tax\nRegion|Count|Price|Amount|Due",
            "Sales Region|Order Count|Unit Price|Net Amount|Tax Due",
        ),
        ("Region|Weight|Net|Tax|Gross\n|kg|EUR|EUR|EUR", "Region|Weight kg|Net EUR|Tax EUR|Gross EUR"),
        ("Sales by region\n\n|Q1||Q2|\nRegion|A|B|A|B", "Region|Q1 A|Q1 B|Q2 A|Q2 B"),
    ],
)
def test_a_header_of_two_rows_gives_one_name_to_each_column(header, names, form):
    body = "North|1|20|4|50\nSouth|7|30|9|10"
    assert grid(saved(f"{header}\n{body}", form)) == cells(f"{names}\n{body}")


PLAIN = {
    "all text": PEOPLE,
    "all text in unknown words": "Alpha|Beta\nfoo|bar\nbaz|qux",
    "text whose cells are names of columns": "Field|Meaning\nName|Customer name\nDate|Invoice date",
    "one column": "Name\nAnn\nBob",
    "one column of numbers": "Order\n1001\n1002",
    "years": "Region|2025|2026\nNorth|10|12\nSouth|11|15",
    "one year": "Region|2026\nNorth|10\nSouth|11",
    "only years": "2025|2026|2027\n10|12|14\n11|15|17",
    "dates": "Item|2027-01-31|2027-02-28\nRent|10.00|12.00\nFuel|11.00|15.00",
    "months": "|Jan 2027|Feb 2027\nRent|10|12\nFuel|11|15",
    "sizes": "Model|36|38|40\nCoat|1|0|4\nSkirt|2|2|7",
    "rates": "Product|7%|19%\nTea|0.70|1.90\nRum|1.40|3.80",
    "days overdue": "Customer|Current|30|60|90\nAcme|1|2|3|4\nBirch|5|6|7|8",
    "numbered columns": "0|1|2\n5|7|9\n4|4|1",
    "a word among the first figures": "Name|Amount|State\nAcme|on hold|open\nBirch|10|paid\nCole|20|paid",
    "an opening balance": "Date|Text|Amount|Balance\n|Opening||100.00\n2027-02-03|Acme|10.00|110.00",
    "names that hold a column's word": "Miasto|Wynik|Typ\nMexico City|see note|Debit\nOslo|12|Paid\nRome|4|Due",
    "no name for the first column": "|Street|Client\nMexico City|High St|First Bank",
    "equal amounts after a zero": "Party|Amount\nAcme|0\nBirch|10,001\nCole|10,001",
    "the sum of two larger amounts": "Party|Amount\nAcme|100.25\nBirch|200.50\nCole|300.75",
    "equal amounts after a zero, one unnamed": "Party|Amount\nAcme|0\nBirch|10,001\n|10,001",
    "Total in the name of a firm with no number": "No|Party|Amount\nK-101|Acme|10\nK-102|Birch|25\n|Total Oil|7",
    "a last row with a word for its number": "Room|Guest|Nights\n101|Ann|1\n102|Bob|2\nAnnex|Cy|3",
    "an item called Balance": "Item|Amount|Note\nDeposit|100.00|paid\nExtras|20.00|paid\nBalance|400.00|",
    "equal amounts": "Party|Amount\nAcme|10\nBirch|10",
    "one, two, three": "Party|Amount\nAcme|1\nBirch|2\nCole|3",
    "sums in a column of their own": "n\n1\n2\n3",
    "sums in every column": "a|b\n1|10\n2|20\n3|30",
    "a sum with a blank beside it": "Party|City|Amount\nAcme|Oslo|10.25\nBirch|Rome|5.25\nCole||15.50",
    "a payment of what is above": f"{PAYMENTS}\n2027-02-05||15.50",
    "a firm called Total": f"{PAYMENTS}\n2027-02-05|Total|7.00",
    "a firm called Total that is paid as much": "Date|Party|Amount\n2027-02-03|Acme|10\n2027-02-04|Total|10",
    "Total in a firm's name": "Party|Amount\nAcme|10\nBirch|5\nTotal Energies|15",
    "a numbered firm called Total": "No|Party|Amount\n1|Acme|10\n2|Birch|5\n3|Total|7",
    "a firm called Total among others": "Party|Amount\nAcme|10\nTotal|10\nShell|4",
    "a party named once for its rows": "Party|Item|Amount\nAcme|Bolt|10\n|Nut|10\n|Pin|20",
    "amounts below a party named once": "Party|Amount\nAcme|10\n|10\n|20",
    "a column called Total": "Party|Net|Total\nAcme|1|2\nBirch|3|4",
    "a last row without its date": f"{PAYMENTS}\n|Cole|7.00",
    "a last row of only a name": "Party|City|Amount\nAcme|Oslo|1\nBirch|Rome|5\nCole and Sons Ltd||",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", PLAIN)
def test_an_ordinary_table_keeps_its_header_and_every_row(kind, form):
    with collecting_notes() as notes:
        assert grid(saved(PLAIN[kind], form)) == cells(PLAIN[kind])
    assert not notes


def test_empty_rows_within_a_table_start_no_other():
    for table in PEOPLE, PAYMENTS:
        assert grid(saved(table.replace("\n", "\n\n"))) == cells(table)


HEADERLESS = [
    "02/03/2027|-120.50|*||ACME TOOLS\n02/04/2027|980.00|*||BIRCH LTD",
    "Acme|10.00\nBirch|5.50",
    "1|Acme|Oslo\n2|Birch|Rome",
    "Ann|ann@example.com\nBob|bob@example.com",
    "INV-1001|Acme\nINV-1002|Birch",
    "1001\n1002",
    "Ann|Sales|yes\nBob|Sales|no\nCy|Stores|yes",
    "Ann|Oslo\nBob|Rome\nCy|Oslo",
    "Acme|2025\nBirch|2026",
    "2027-02-03|Acme|10.00",
    "Acme|10|20|30\nBirch|5|1|7",
    "|10.00|3.00\nBirch|5.50|1.25",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", HEADERLESS)
def test_a_first_row_that_is_data_never_becomes_the_names(rows, form):
    with pytest.raises(DispatcherError, match=r"(line|row) 1: .*`header`"):
        convert(saved(rows, form), "json")
    header, *found = grid(saved(rows, form, header=0))
    assert (header[0], found) == ("column_1", cells(rows))


def test_a_table_with_no_header_is_shown_whole():
    assert text_of(convert(saved(HEADERLESS[1]), "htm")).count("<tr><td>") == 2


def test_a_table_with_no_header_is_found_below_a_preamble():
    text = f"Account|1234\nBalance|8.50\n{HEADERLESS[0]}"
    with pytest.raises(DispatcherError, match="line 3"):
        grid(saved(text))
    assert grid(saved(text, header=0))[1:] == cells(HEADERLESS[0])


@pytest.mark.parametrize("form", FORMS)
def test_the_settings_say_where_the_table_is(form):
    text = "x|y\n\na|b\nc|d\ne|f\ng|h"
    assert grid(saved(text, form, header=3, footer=1)) == cells("a|b\nc|d\ne|f")
    assert grid(saved(text, form, header=4, column_names=("m", "n"))) == cells("m|n\ne|f\ng|h")
    assert grid(saved(HEADERLESS[1], form, column_names=("m", "n"))) == cells(f"m|n\n{HEADERLESS[1]}")
    assert grid(saved(f"{PAYMENTS}\nTotal||15.50", form, footer=0))[-1] == ["Total", "", "15.50"]
    with pytest.raises(DispatcherError, match="`header`"):
        grid(saved(text, form, header=9))
    with pytest.raises(DispatcherError, match="`column_names` names 2"):
        grid(saved(PAYMENTS, form, column_names=("m", "n")))


ENDINGS = [
    "Total||15.50",
    "\nTotal||15.50",
    "|Grand total:|15.50",
    "||15.50",
    "Summe||15.50",
    "2||15.50",
    "Alle Konten||15.50",
    "|Łącznie|15.50",
    "Total|2 payments|15.50",
    "2027-02-28|Total|15.50",
    "Total|15.50",
    "Total||15.51",
    "TOTAL EUR||$15.50\n\nPrinted on 1 March 2027 by Ann",
    "|Subtotal|15.50\n|VAT|3.10\n|Total due|18.60",
    "Closing balance||859.50",
    "Kontostand||859.50",
    "TRAILER|2|15.50",
    "*****|*****|*****",
    "\nOpen deals\nGenerated by Ann\nNorthwind",
    "\nAll amounts are in euros",
    "*** End of report ***",
    "----------|-----|-----\nTotal||15.50",
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("ending", ENDINGS)
def test_totals_and_closing_lines_are_shown_but_are_not_data(ending, form):
    source = saved(f"{PAYMENTS}\n{ending}", form)
    with collecting_notes() as notes:
        assert grid(source) == cells(PAYMENTS)
    assert any("left out" in note for note in notes)
    shown = list(read_table(source, Options(), Rules()).as_shown().rows())
    assert [cell for row in shown[2:] for cell in row if cell] == [c for r in cells(ending) for c in r if c]


REPORTS = {
    "two columns": ("Party|Amount", "Acme|1\nBirch|2\n>Total|3"),
    "one row": ("Party|Amount", "Acme|10.00\n>Total|10.00"),
    "decimal commas": ("Konto|Text|Betrag", "4400|Erlös|1.250,00\n4410|Skonto|50,00-\n>|Gesamt|1.200,00"),
    "brackets": ("Party|Ref|Amount", "Acme|x|$1,200.00\nBirch|y|($200.00)\n>||$1,000.00"),
    "a balanced journal": ("Account|Amount", "Cash|10.00\nSales|-10.00\n>Total|0.00"),
    "a rate that is no sum": ("Item|Qty|Price|Net", "Bolt|2|1.50|3.00\nNut|4|0.25|1.00\n>Total|6|0.67|4.00"),
    "every sum under an unknown label": (
        "Area|Net|Tax",
        "N|10.50|2.10\nS|20.25|4.05\nW|3.00|0.60\n>Company|33.75|6.75",
    ),
    "a spreadsheet's subtotals": (
        "Party|Amount",
        "Acme|10\nAcme|10\n>Acme Total|20\nBirch|20\n>Birch Total|20\n>Grand Total|40",
    ),
    "subtotals in the second column": (
        "Region|Party|Amount",
        "North|Acme|7\n>North|Total|7\nSouth|Birch|2\nSouth|Cole|3\n>South|Total|5",
    ),
    "subtotals with no label": (
        "Date|Party|Amount",
        "2027-02-03|Acme|10.00\n2027-02-04|Acme|5.50\n>||15.50\n2027-02-05|Birch|7.00\n>||7.00\n>||22.50",
    ),
    "levels marked by stars": (
        "Level|Account|Document|Amount",
        "|4400|90001|10,00\n|4400|90002|5,50\n>*|4400||15,50\n|4410|90003|7,00\n>*|4410||7,00\n>**|||22,50",
    ),
    "headings and subtotals": (
        "Date|Ref|Amount",
        ">Customer: Acme\n2027-02-03|a|10.00\n2027-02-04|b|5.50\n>Subtotal||15.50\n"
        ">Customer: Birch\n2027-02-05|c|7.00\n>Subtotal||7.00\n>Total||22.50",
    ),
    "page breaks": (
        "Date|Party|Amount",
        "2027-02-03|Acme|10.00\n2027-02-03|Acme|1.00\n>Page 1 of 2\n>Date|Party|Amount\n"
        "2027-02-04|Birch|5.50\n>Total||16.50",
    ),
    "headings of several cells": (
        "No|Type|Date|Details|Value",
        ">A/C:|ACME|Name:|Acme Tools\n1|SI|03/02/2027|Bolts|10.00\n2|SI|04/02/2027|Nuts|5.50\n>|||Totals:|15.50\n"
        ">A/C:|BIRCH|Name:|Birch\n3|SI|05/02/2027|Pins|7.00\n>|||Totals:|7.00",
    ),
    "hours": ("Employee|Hours|Pay", "Ann|10:30|100.00\nBob|5:00|50.00\n>Total|15:30|150.00"),
    "a count below the total": ("Party|Amount", "Acme|10.00\nBirch|5.50\n>Total|15.50\n>Count|2"),
    "profit and loss": (
        "|Total",
        ">Income\nSales|100.00\nFees|50.00\n>Total Income|150.00\n>Expenses\nRent|30.00\n>Total Expenses|30.00\n"
        ">Net Income|120.00",
    ),
    "a total above names": ("Area|Units|Amount", ">Total|30|300.00\nNorth|10|100.00\nSouth|20|200.00"),
    "a dated balance": (
        "Booked|Valued|Text|Amount",
        "04.03.2027|04.03.2027|Rent|-8,00\n05.03.2027|05.03.2027|Pay|20,00\n>Kontostand|31.03.2027||99,00",
    ),
    "departments": (
        "No|Name|Gross",
        ">Department: Sales\n1003|Cy|500.00\n>|Department total|500.00\n>Department: Stores\n1001|Ann|100.00\n"
        "1002|Bob|200.00\n>|Department total|300.00\n>|Company total|800.00",
    ),
    "money in and out": (
        "Date|Text|Amount",
        "2027-03-01|a|100.00\n2027-03-02|b|-30.00\n2027-03-03|c|200.00\n>|Total in|300.00\n>|Total out|-30.00",
    ),
    "a round total": ("Date|Text|Amount", "2027-03-01|a|100.00\n2027-03-02|b|200.00\n>|Total March|300.00"),
    "a count below words": ("Name|City|Role", "Ann|Oslo|Buyer\nBob|Rome|Clerk\n>Total: 2 people"),
    "a short rule": ("id|name|amount", ">--|----|------\n1|Ann|10.00\n2|Bob|12.00"),
    "a total for each currency": (
        "Party|Amount|Currency",
        "Acme|10.00|EUR\nBirch|20.00|USD\nCole|5.00|EUR\n>Total EUR|15.00|EUR\n>Total USD|20.00|USD",
    ),
    "amounts carried to the next page": (
        "Date|Party|Amount",
        "2027-02-03|Acme|10.00\n2027-02-04|Birch|21.00\n>|Carried forward|31.00\n>Date|Party|Amount\n"
        ">|Brought forward|31.00\n2027-02-05|Cole|4.00\n>|Total|35.00",
    ),
    "an amount from the last statement": (
        "Date|Party|Amount",
        "|Brought forward|31.00\n2027-02-04|Birch|21.00\n2027-02-05|Cole|4.00\n>|Total|56.00",
    ),
    "a total on top": ("Date|Party|Amount", ">Total||15.50\n2027-02-03|Acme|10.00\n2027-02-04|Birch|5.50"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", REPORTS)
def test_only_the_records_of_a_report_are_data(kind, form):
    header, body = REPORTS[kind]
    records = "\n".join(line for line in body.split("\n") if not line.startswith(">"))
    assert grid(saved(f"{header}\n{body.replace('>', '')}", form)) == cells(f"{header}\n{records}")


@pytest.mark.parametrize("form", FORMS)
def test_a_heading_in_a_column_of_its_own_goes_to_each_row_of_its_group(form):
    report = (
        "Northwind\nSales by Customer Detail\nFebruary 2027\n\n|Date|Num|Amount|Balance\nAcme\n"
        "|02/03/2027|1001|10.00|10.00\n|02/04/2027|1002|5.50|15.50\nTotal for Acme|||$15.50\nBirch\n"
        "|02/05/2027|1003|7.00|7.00\nTotal for Birch|||$7.00\nTOTAL|||$22.50\n\n\n"
        "Monday, March 1, 2027 10:15 AM - Accrual Basis"
    )
    rows = grid(saved(report, form))
    assert [(row[0], row[3]) for row in rows[1:]] == [("Acme", "10.00"), ("Acme", "5.50"), ("Birch", "7.00")]


def test_a_totals_row_stays_on_the_sheet_and_out_of_data_files():
    source = saved(f"{PAYMENTS}\n\nTotal||15.50", "tab")
    assert read_table(source, Options(), Rules()).totals() == [["Total", "", "15.50"]]
    assert csv_rows(convert(source, "csv", delimiter=",")) == cells(PAYMENTS)
    assert csv_rows(join("all.csv", source, source)) == cells(PAYMENTS) + cells(PAYMENTS)[1:]
    for output in "json", "xml", "ador", "dsa":
        assert b"Total" not in convert(source, output).read()
    for output in "asc", "htm", "rtf":
        assert b"Total" in convert(source, output).read()


@pytest.mark.parametrize("output", ["xlsx", "xls", "htm"])
def test_a_totals_row_that_we_showed_is_not_data_when_it_is_read_back(output):
    sheet = read_table(convert(saved(f"{PAYMENTS}\nTotal||15.50"), output), Options(), Rules())
    assert (len(list(sheet.rows())), sheet.totals()) == (2, [["Total", "", "15.50"]])


def test_a_total_that_is_not_the_sum_is_named_or_refused():
    with collecting_notes() as notes:
        assert grid(saved(f"{PAYMENTS}\nTotal||99.00")) == cells(PAYMENTS)
    assert "not the sums" in notes[0]
    unsure = "Party|City|Amount\nAcme|Oslo|1\nBirch|Rome|5\nTotal||9"
    with pytest.raises(DispatcherError, match=r"line 4: .*`footer`"):
        grid(saved(unsure))
    assert [len(grid(saved(unsure, footer=footer))) for footer in (0, 1)] == [4, 3]


@pytest.mark.parametrize("total", ["12.00", "40.00"])
def test_a_large_last_row_called_total_is_refused_if_it_is_not_the_sum(total):
    with pytest.raises(DispatcherError, match=r"line 4: .*`footer`"):
        grid(saved(f"Party|Amount\nAcme|10.00\nBirch|5.50\nTotal|{total}"))


def test_figures_below_the_only_total_are_refused_until_the_footer_is_set():
    report = "Party|Amount\nAcme|10.00\nBirch|5.00\nTotal|15.00\nMean|7.50\nLargest|10.00"
    with pytest.raises(DispatcherError, match=r"line 6: .*`footer`"):
        grid(saved(report))
    assert grid(saved(report, footer=3)) == cells(report)[:3]


def test_a_closing_balance_is_not_a_transaction_though_it_has_a_date():
    assert grid(saved(f"{PAYMENTS}\n2027-02-28|Closing balance|115.50")) == cells(PAYMENTS)


def test_a_trailer_with_the_count_and_the_sum_is_not_data():
    payments = "Type|Party|Amount\nD|Acme|10.00\nD|Birch|5.50"
    assert grid(saved(f"{payments}\nT|0002|15.50")) == cells(payments)


def test_a_last_row_that_is_the_sum_of_many_under_a_name_like_any_other_is_refused():
    with pytest.raises(DispatcherError, match=r"line 5: .*`footer`"):
        grid(saved("Party|Amount\nAcme|125.50\nBirch|250.25\nCole|100.00\nNorthwind|475.75"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("No|Party|Amount\nK-101|Acme|10.00\n|Total Oil|10.00\nK-102|Birch|25.00\nK-103|Cole|1.00", 3),
        ("No|Party|Amount\nK-101|Acme|10.00\n|Total|4.00\nK-102|Birch|25.00\nK-103|Cole|1.00", 3),
        ("No|Amount\nK-101|10.00\nK-102|25.00\nK-103|1.00\nTotal Oil|4.00", 5),
        ("Date|Party|Amount\n2027-02-03|Acme|10\n2027-02-04|Birch|21\n2027-02-28|Total|31", 4),
        ("Region|Amount\nNorth|1\nSouth|2\n|3", 4),
        ("Party|Amount\nAcme|333\nBirch|333\nCole|333\nTotal|1000", 5),
        ("Row Labels|Amount\nNorth|30\nAnn|10\nBob|20\nSouth|12\nCy|12\nGrand Total|42", 7),
    ],
)
def test_a_row_that_may_be_a_total_or_data_is_neither_dropped_nor_counted(text, line):
    with pytest.raises(DispatcherError, match=rf"line {line}: .*`footer`"):
        grid(saved(text))
    assert grid(saved(text, footer=0)) == cells(text)


def test_a_summary_with_a_caption_is_not_mixed_into_the_data():
    source = saved(f"{PAYMENTS}\n\nSUMMARY\nOpening balance|Debits|Closing bal\n100.00|15.50|84.50")
    with pytest.raises(DispatcherError, match="line 6: another table"):
        grid(source)
    assert grid(replace(source, reading=TableOptions(footer=3))) == cells(PAYMENTS)


def test_a_footnote_mark_is_no_digit_of_its_amount():
    page = "<table><tr><th>Area m<sup>2</sup><tr><td>10.00<sup>1</sup></table>"
    assert grid(file("a.htm", page)) == [["Area m2"], ["10.00¹"]]


@pytest.mark.parametrize("old", ["<del>9</del>", '<span style="text-decoration: line-through">9</span>'])
def test_a_struck_out_figure_is_no_part_of_the_one_beside_it(old):
    page = f"<table><tr><th>Price<tr><td>{old}5.00</table>"
    assert grid(file("a.htm", page)) == [["Price"], ["9\n5.00"]]


def test_a_second_table_is_shown_but_not_mixed_into_the_data():
    source = saved(f"{PAYMENTS}\n\nAccount|Type|Currency|Balance\n1234|Main|EUR|8.50")
    with pytest.raises(DispatcherError, match="line 5: another table"):
        grid(source)
    assert "Main" in text_of(convert(source, "asc"))


@pytest.mark.parametrize("label", ["Total", ""])
def test_totals_far_down_a_streamed_file_are_found(label):
    lines = [f"2027-02-03,Party {n},{n}.25" for n in range(40_000)]
    total = sum(Decimal(line.rpartition(",")[2]) for line in lines)
    source = file("a.csv", "\n".join(["Date,Party,Amount", *lines, f"{label},,{total}"]))
    sheet = read_table(source, Options(), Rules())
    assert sum(Decimal(row[2]) for row in sheet.rows()) == total
    assert sheet.totals() == [[label, "", str(total)]]


@pytest.mark.parametrize("seed", range(40))
def test_small_amounts_that_add_up_by_chance_are_never_dropped(seed):
    chance = random.Random(seed)
    rows = [
        f"{chance.choice(['Acme', 'Birch', 'Total Oil'])}|{chance.choice(['', 'Oslo', 'Oslo'])}|{chance.randint(1, 3)}"
        for _ in range(chance.randint(1, 8))
    ]
    text = "\n".join(["Party|City|Amount", *rows])
    assert grid(saved(text)) == cells(text)


@pytest.mark.parametrize(
    ("text", "merged", "rows"),
    [
        (
            "Party|Ref|Fee\nAcme|a|4\n|b|\nBirch|c|2",
            "A2:A3 C2:C3",
            "Party|Ref|Fee\nAcme|a|4\nAcme|b|\nBirch|c|2",
        ),
        (
            "Party|Order|Net\nAcme|17|1.50\n||2.50",
            "A2:A3 B2:B3",
            "Party|Order|Net\nAcme|17|1.50\nAcme|17|2.50",
        ),
        (
            "Party|Net\nAcme|1.50\n\nBirch|2.50\n",
            "A2:A3 B2:B3 A4:A5 B4:B5",
            "Party|Net\nAcme|1.50\nBirch|2.50",
        ),
        (
            "Sales\nParty|Umsatz|\n|Inland|Ausland\nAcme|1|2\n|3|5\nTotal|4|7",
            "A1:C1 A2:A3 B2:C2 A4:A5",
            "Party|Umsatz Inland|Umsatz Ausland\nAcme|1|2\nAcme|3|5",
        ),
        (
            "Party|Ref|Net\nAcme|a|1.50\n|b|2.50\n|Subtotal|4.00\nBirch|c|7.00\n|Subtotal|7.00",
            "A2:A4 A5:A6",
            "Party|Ref|Net\nAcme|a|1.50\nAcme|b|2.50\nBirch|c|7.00",
        ),
    ],
)
def test_merged_cells_in_a_workbook_are_read_as_they_look(text, merged, rows):
    assert grid(saved(text, "xlsx", merged)) == cells(rows)


def test_a_cell_that_spans_rows_is_a_label_on_each_and_an_amount_once():
    page = (
        "<table><tr><th rowspan=2>No<th rowspan=2>Party<th colspan=2>Amount<tr><th>Net<th>Freight"
        "<tr><td rowspan=2>17<td rowspan=2>Acme<td>10.00<td rowspan=2>4<tr><td>5.50"
        "<tfoot><tr><td colspan=2>Both<td>15.50<td>4</table>"
    )
    assert grid(file("a.htm", page)) == cells(
        "No|Party|Amount Net|Amount Freight\n17|Acme|10.00|4\n17|Acme|5.50|"
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("id,name,amount\n1,Acme,10.00\n2,Birch, Inc.,5.50\n3,Cole,7.00", 3),
        ("id,name,amount\n2,Birch, Inc.,5.50", 2),
        ("id,name,amount\n2,Birch,Inc.,5.50\n1,Acme,10.00", 2),
        ("id,name,amount\n1,Acme,10.00\n2,Birch,1,234.50", 3),
        ("id,name,amount\n1,Acme,10,50\n2,Birch,5,25", 2),
        ("id,name,amount,note\n1,Acme,10.00,\n2,Birch,Inc.,5.50,", 3),
        ("id,name,amount,\n1,Acme,10.00,\n2,Birch,Inc.,5.50", 3),
        ("id;name;amount\n1;Acme;10,00\n\n2;Birch;Sons;5,50", 4),
        ("name,city\nAcme,Oslo\nSmith,John,Rome\nCole,Bern", 3),
        ("name,city\nBirch, Inc.,Rome\nAcme,Oslo\nCole,Bern", 2),
        ("id,name,amount\n1,Acme,10.00\n2,5.50\n3,Cole,7.00", 3),
        ("id,name,amount\n1,Acme,10.00\n2,Birch\nLtd,5.50\n3,Cole,7.00", 4),
        ('id,name,amount\n1,"Acme\nLtd",10.00\n2,Cole,1.00\n3,Birch, Inc.,5.50', 5),
        ('id,item,qty\n1,Nut,4\n2,"Bolt,5\n3,Pin,6\n4,Pipe 3",7\n5,Cap,8', 3),
        ('id\titem\tqty\n1\tNut\t4\n2\t"\t5\n3\t"\t6', 3),
        ('name,city\nAnn,"Oslo\nBob,Rome\nCy,Bern"', 2),
        ("id,name,amount\n" + "1,Acme,10.00\n" * 30_000 + "2,Birch, Inc.,5.50", 30_002),
    ],
    ids=lambda value: str(value)[:50],
)
def test_cells_that_would_land_in_the_wrong_column_are_refused_with_their_line(text, line):
    with pytest.raises(DispatcherError, match=rf"a\.csv, line {line}: .*`"):
        grid(file("a.csv", text))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            "id,name,amount,note\n1,Acme,10.00\n2,Birch\n3,Cole,7.00,x",
            "1|Acme|10.00|\n2|Birch||\n3|Cole|7.00|x",
        ),
        (
            "id,name,amount\n1,Acme,10.00\n2,Birch,5.50,call, then write",
            "1|Acme|10.00||\n2|Birch|5.50|call| then write",
        ),
        ("id,name,amount\n1,Acme,10.00,\n2,Birch,5.50,,", "1|Acme|10.00\n2|Birch|5.50"),
        ("id,name\n1,Acme,10.00\n2,Birch,5.50", "1|Acme|10.00\n2|Birch|5.50"),
        (
            'id,item,qty\n"1","Pipe 3\\", steel","4"\n"2","Sign \\"Exit\\"","9"',
            '1|Pipe 3", steel|4\n2|Sign "Exit"|9',
        ),
        ('id,item\n1,"a \\"b\\" in C:\\out"\n2,"c\\\\"', '1|a "b" in C:\\out\n2|c\\'),
        ('id,path,n\n1,"C:\\out\\",4\n2,"D:\\","5"', "1|C:\\out\\|4\n2|D:\\|5"),
    ],
)
def test_uneven_rows_and_backslashes_are_read_where_nothing_is_in_doubt(text, rows):
    assert grid(file("a.csv", text))[1:] == cells(rows)


def test_an_address_of_several_lines_is_one_cell():
    text = 'id,address,amount\n1,Oslo,2.00\n2,"12 High St, Flat 2\nLeeds, UK",10.00'
    assert grid(file("a.csv", text))[2] == ["2", "12 High St, Flat 2\nLeeds, UK", "10.00"]


def test_the_settings_say_how_delimited_text_is_written():
    def read(text, **reading):
        return grid(replace(file("a.csv", text), reading=TableOptions(**reading)))[1:]

    ditto = 'id,item,qty\n1,Nut,4\n2,",5\n3,",6'
    assert read(ditto, quoting="none") == cells('1|Nut|4\n2|"|5\n3|"|6')
    assert read(ditto, quoting="double")[1] == ["2", ",5\n3,", "6"]
    assert read("a,b\nx\\, y,z", quoting="backslash") == [["x, y", "z"]]
    assert read("a,b~c\n1,5~2", delimiter="~") == [["1,5", "2"]]
    assert read("a,b\nx,y\nx,y,z", column_names=("a", "b", "c")) == cells("x|y|\nx|y|z")


def test_labels_below_a_column_of_figures_leave_it_aligned_to_the_right():
    source = saved("Item|Price|Net\nBolt|5.00|10.00\nNut|10.00|30.50\n|Subtotal|40.50\n|VAT 20%|8.10")
    assert '<th class="n">Price' in text_of(convert(source, "htm"))
