"""How a lookup matches keys, and what it adds to a document or a table."""

import random
from decimal import Decimal

import pytest
from msgspec.structs import replace

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import holds, render
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import OTHER_VALUES, Kind, Packet
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.steps.contract import StepContext, StepPacket
from dispatcher_gui.steps.lookup.settings import LookupSettings
from dispatcher_gui.steps.lookup.step import Lookup
from dispatcher_gui.steps.split.rows import split_rows
from tests.support.conversions import SPOOL, file, grid, table, text_of

PRICES = file("prices.csv", "Code,Price\nA1,1.50\nB2,20.00\n")


@pytest.fixture
def look_up(tmp_path):
    def run(the_list, subject, **keys):
        """`subject` is a table's file, or a document's fields."""
        (tmp_path / the_list.name).write_bytes(the_list.read())
        settings = LookupSettings(
            **{"file": the_list.name, "name": "found", "match": {"code": "Code"}} | keys
        )
        context = StepContext(Home(tmp_path), Rules(), SPOOL)
        step = Lookup(settings, replace(context, loaded=Lookup(settings, context).load()))
        document, fields = (file("a.pdf", b""), subject) if isinstance(subject, dict) else (subject, {})
        return step.run(
            StepPacket(Packet(1, "uid", "p", Kind.DATA, document.name, 0, 0, fields, (document,)))
        )

    return run


def test_keys_match_whatever_their_letter_case_and_outer_spaces(look_up):
    assert look_up(PRICES, {"code": " a1 "}).fields["found"] == {"Code": "A1", "Price": "1.50"}


def test_leading_zeros_count_in_text_but_not_against_a_workbooks_number(look_up):
    workbook = table("xlsx", [["Code", "Name"], [41, "Harbour"], ["X1", "Mill"]])
    assert look_up(workbook, {"code": "0041"}).fields["found"]["Name"] == "Harbour"
    text = file("list.csv", "Code,Name\n41,Other\n0041,Harbour\n")
    assert look_up(text, {"code": "0041"}).fields["found"]["Name"] == "Harbour"
    with pytest.raises(DispatcherError, match='no row for Code "041"'):
        look_up(text, {"code": "041"})
    with pytest.raises(DispatcherError, match='2 rows for Code "41"'):
        look_up(text, {"code": Decimal(41)})


def test_two_rows_are_an_error_only_if_they_differ(look_up):
    twice = file("list.csv", "Code,Password\nA1,first\na1,first\nB2,one\nB2,two\n")
    assert look_up(twice, {"code": "A1"}).fields["found"]["Password"] == "first"
    with pytest.raises(
        DispatcherError, match=r'2 rows for Code "B2", and they differ in "Password"\. Correct'
    ):
        look_up(twice, {"code": "B2"})


def test_a_blank_key_matches_nothing(look_up):
    with_blank = file("list.csv", "Code,Name\nA1,Harbour\n,Somebody\nB2,Mill\n")
    assert look_up(with_blank, {"code": " "}, missing="blank").fields["found"] == {"Code": "", "Name": ""}


def test_a_key_that_excel_has_shortened_is_neither_matched_nor_split_by(look_up, tmp_path):
    shortened = file("a.csv", "Code;Price\n1,23457E+15;5\n1E5;6\n")
    with pytest.raises(DispatcherError, match="has shortened"):
        look_up(shortened, {"code": "1,23457E+15"})
    packet = StepPacket(Packet(1, "uid", "p", Kind.DATA, "a.csv", 0, 0, {}, (shortened,)))
    first, second = split_rows(packet, "Code", StepContext(Home(tmp_path), Rules(), SPOOL))
    assert "has shortened" in first.problem
    assert second.problem is None


def test_several_columns_may_make_the_key(look_up):
    rates = file("list.csv", "Code,Region,Rate\nA1,North,5\nA1,South,7\n")
    found = look_up(rates, {"code": "A1", "area": "south"}, match={"code": "Code", "area": "Region"})
    assert found.fields["found"]["Rate"] == "7"


def test_a_number_in_the_row_has_the_value_that_its_column_gives_it(look_up):
    limits = file("list.csv", "Code;Limit\nA1;1.250\nB2;99,50\n")
    fields = look_up(limits, {"code": "A1"}).fields
    assert render("{{ found.Limit }} {{ (found.Limit | decimal + 1) | int }}", fields) == "1.250 1251"


@pytest.mark.parametrize(("flag", "is_true"), [(True, True), ("x", True), (False, False), ("  ", False)])
def test_a_cell_that_says_false_or_looks_blank_is_not_true_in_a_condition(look_up, flag, is_true):
    fields = look_up(table("xlsx", [["Code", "Flag"], ["A1", flag]]), {"code": "A1"}).fields
    assert holds("found.Flag", fields) is is_true
    assert holds("found.Flag == true", fields) is (flag is True)
    assert holds("found.Flag == false", fields) is (flag is False)
    assert render("{{ found.Flag }}", fields).strip().lower() == str(flag).strip().lower()


def test_pages_that_disagree_on_the_key_are_an_error(look_up):
    with pytest.raises(DispatcherError, match='more than one "code"'):
        look_up(PRICES, {"code": "A1", OTHER_VALUES: {"code": ["B2"]}})


@pytest.mark.parametrize(
    ("match", "message"),
    [
        ({"sku": "Code"}, 'no field or column "sku". It has: .*code'),
        ({"code": "SKU"}, "columns are: Code, Price"),
    ],
)
def test_a_misspelled_key_is_an_error_that_lists_the_choices(look_up, match, message):
    with pytest.raises(DispatcherError, match=message):
        look_up(PRICES, {"code": "A1"}, match=match)


def test_a_table_gets_the_lists_columns_and_keeps_its_own(look_up):
    result = look_up(PRICES, file("order.csv", "code,price\nb2,19.00\nA1,1.50\n"))
    assert grid(result.file) == [
        ["code", "price", "found_Price"],
        ["b2", "19.00", "20.00"],
        ["A1", "1.50", "1.50"],
    ]


def test_a_tables_missing_rows_are_listed_or_left_blank(look_up):
    order = file("order.csv", "code,qty\nA1,1\nZ9,2\n")
    with pytest.raises(DispatcherError, match=r'Code "Z9" \(line 3\)'):
        look_up(PRICES, order)
    assert grid(look_up(PRICES, order, missing="blank").file)[2] == ["Z9", "2", ""]


@pytest.mark.parametrize(
    "prices", [PRICES, table("xlsx", [["Code", "Price"], ["A1", 1.5]])], ids=["csv", "xlsx"]
)
def test_a_lists_numbers_take_the_tables_decimal_mark(look_up, prices):
    result = look_up(prices, file("order.csv", "code;weight\nA1;0,25\n"))
    assert text_of(result.file).split()[1].rstrip("0") == "A1;0,25;1,5"


@pytest.mark.parametrize("seed", range(10))
def test_every_row_gets_the_row_with_its_own_key(look_up, seed):
    chance = random.Random(seed)
    codes = list({chance.choice(["", "0", "00", "k"]) + str(chance.randint(1, 30)) for _ in range(60)})
    owners = file(
        "list.csv", "Code,Owner\n" + "".join(f"{code.upper()},of-{code}\n" for code in sorted(codes))
    )
    wanted = chance.choices(sorted(codes), k=100)
    result = look_up(owners, file("t.csv", "code,note\n" + "".join(f"{code},x\n" for code in wanted)))
    assert grid(result.file)[1:] == [[code, "x", f"of-{code}"] for code in wanted]
