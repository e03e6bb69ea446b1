"""A list of one item in XML or JSON has the columns that a longer list has."""

import pytest
from msgspec.structs import replace

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.table_options import TableOptions
from tests.support.conversions import convert, file, grid, text_of
from tests.support.workbooks import told

BALANCE = '<Bal><Amt Ccy="EUR">100.00</Amt></Bal>'
ENTRY = (
    '<Ntry><Amt Ccy="EUR">35.00</Amt><CdtDbtInd>CRDT</CdtDbtInd><BookgDt><Dt>2027-02-03</Dt></BookgDt></Ntry>'
)


def statement(name, entries, balances=2):
    return f"<Stmt><Id>{name}</Id>{BALANCE * balances}{ENTRY * entries}</Stmt>"


def camt(*statements):
    return file(
        "a.xml",
        '<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt>'
        f"<GrpHdr><MsgId>M</MsgId></GrpHdr>{''.join(statements)}</BkToCstmrStmt></Document>",
    )


@pytest.mark.parametrize("balances", [0, 1, 2])
def test_one_entry_of_a_bank_statement_is_one_row(balances):
    one = grid(camt(statement("S1", 1, balances)), sheet="Ntry")
    assert one == grid(camt(statement("S1", 2)), sheet="ntry")[:2]
    assert dict(zip(*one, strict=True))["Amt"] == "35.00"


def test_the_balances_are_never_given_in_place_of_the_entries():
    with pytest.raises(DispatcherError, match='"Bal", "Ntry"'):
        convert(camt(statement("S1", 1)), "csv")
    with pytest.raises(DispatcherError, match='no element "Ntry"'):
        convert(camt(statement("S1", 0)), "csv", sheet="Ntry")


def test_each_entry_of_several_statements_has_its_own_statement():
    header, *rows = grid(camt(statement("S1", 2), statement("S2", 1)), sheet="Ntry")
    assert header == grid(camt(statement("S1", 2)), sheet="Ntry")[0]
    assert [row[header.index("BkToCstmrStmt.Stmt.Id")] for row in rows] == ["S1", "S1", "S2"]


@pytest.mark.parametrize(
    ("document", "item", "sheet"),
    [
        ("<order><no>7</no><lines>{}</lines></order>", "<line><sku>A</sku></line>", None),
        ("<Invoice><ID>7</ID>{}</Invoice>", "<InvoiceLine><Qty>2</Qty></InvoiceLine>", None),
        ("<run><on>x</on><payments>{}</payments></run>", '<payment to="Acme"/>', None),
        ("<a><tel k='1'/><tel k='2'/>{}</a>", "<Buchung><Betrag>2</Betrag></Buchung>", "Buchung"),
    ],
)
def test_one_item_has_the_columns_of_two(document, item, sheet):
    one, two = (grid(file("a.xml", document.format(item * n)), sheet=sheet) for n in (1, 2))
    assert one == two[:2]


def test_a_document_in_which_nothing_repeats_is_still_shown_as_its_text():
    assert "<no>" in text_of(convert(file("a.xml", "<order><no>7</no><line><a>1</a></line></order>"), "asc"))


def test_sheet_names_one_object_or_an_empty_list_in_json():
    def read(entries):
        return grid(file("a.json", f'{{"balances": [{{"b": 1}}, {{"b": 2}}]{entries}}}'), sheet="entries")

    assert read(', "entries": {"a": "x"}') == read(', "entries": [{"a": "x"}]') == [["a"], ["x"]]
    assert read(', "entries": []') == [[]]
    with pytest.raises(DispatcherError, match='no sheet "entries"'):
        read("")


@pytest.mark.parametrize(
    "source", [file("a.json", '[{"a": "x"}, {"a": "y"}]'), file("a.xml", "<r><i a='x'/><i a='y'/></r>")]
)
def test_records_obey_column_names_and_footer(source):
    assert grid(replace(source, reading=TableOptions(column_names=("n",), footer=1))) == [["n"], ["x"]]


def test_an_entry_of_several_payments_has_its_amount_once():
    payments = "<TxDtls><Amt>10.00</Amt></TxDtls><TxDtls><Amt>25.00</Amt></TxDtls>"
    entry = ENTRY.replace("</Ntry>", f"<NtryDtls>{payments}</NtryDtls></Ntry>")
    names, *rows = grid(camt(f"<Stmt>{entry}{ENTRY}</Stmt>"), sheet="Ntry")
    assert [row[names.index("Amt")] for row in rows] == ["35.00", "", "35.00"]
    assert [row[names.index("CdtDbtInd")] for row in rows] == ["CRDT"] * 3


def test_an_amount_outside_the_rows_counts_once_and_other_values_are_in_each_row():
    outer = '"invoiceNo": 17, "taxRate": 0.20, "grandTotal": 30, "porto": 4.50'
    source = file("a.json", f'{{{outer}, "lines": [{{"net": 10}}, {{"net": 20}}]}}')
    assert grid(source)[1:] == [["10", "17", "0.20", "30", "4.50"], ["20", "17", "0.20", "", ""]]


def test_amounts_outside_several_runs_of_rows_count_once_each():
    order = "<order><freight>5</freight><line><n>1</n></line><line><n>2</n></line></order>"
    names, *rows = grid(file("a.xml", f"<orders><total>7</total>{order * 2}</orders>"), sheet="line")
    assert [row[names.index("total")] for row in rows] == ["7", "", "", ""]
    assert [row[names.index("order.freight")] for row in rows] == ["5", "", "5", ""]


@pytest.mark.parametrize("name", ["CostCenter", "SalesOrg", "PayPeriod", "VAT", "tax_number"])
def test_a_code_outside_the_rows_is_in_each_of_them_whatever_its_name_mentions(name):
    source = file("a.json", f'{{"{name}": 4400, "lines": [{{"net": 10}}, {{"net": 20}}]}}')
    assert grid(source)[1:] == [["10", "4400"], ["20", "4400"]]


def test_the_sources_sheet_chooses_a_list_unless_the_target_chooses_another():
    lists = told(file("a.json", '{"fees": [{"a": 1}, {"a": 2}], "sales": [{"b": 3}]}'), sheet="sales")
    assert grid(lists) == [["b"], ["3"]]
    assert grid(lists, sheet="fees") == [["a"], ["1"], ["2"]]
    one_entry = camt(statement("S1", 1))
    assert grid(told(one_entry, sheet="Ntry")) == grid(one_entry, sheet="Ntry")
