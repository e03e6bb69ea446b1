"""The steps `columns`, `rows`, `totals` and `check`."""

import io
import json
import random
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from msgspec.structs import replace
from pydantic import ValidationError

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.table_options import TableOptions
from tests.support.conversions import convert, file, table
from tests.support.table_steps import cells, check, columns, computed, kept, rows, run, totals

pytestmark = pytest.mark.usefixtures("either_way")

GERMAN = (
    "Konto;Name;Betrag;Datum\n0041;Müller;1.234,50;25.03.2027\n0007;Ärzte;99,50;01.04.2027\n"
    "0041;müller ;1.250;02.01.2027\n"
)
WITH_TOTAL = "Invoice,Customer,Amount\nA-101,Mill,10.10\nA-102,Quay,20.25\nA-103,Mill,5.00\nTotal,,35.35\n"


def test_columns_are_picked_renamed_and_computed_and_other_cells_stay_as_typed():
    keep = [
        {"name": "Nr", "from": "konto"},
        "Betrag",
        {"name": "Brutto", "formula": "round(Betrag * 1.19, 2)"},
    ]
    result = run(GERMAN, columns(keep=keep))
    assert result.name == "a.csv"
    assert result.read().decode().split("\r\n") == [
        "Nr;Betrag;Brutto",
        "0041;1.234,50;1469,06",
        "0007;99,50;118,41",
        "0041;1.250;1487,50",
        "",
    ]


def test_added_columns_go_last_or_replace_their_namesake_and_can_use_earlier_ones():
    add = [
        {"name": "VAT", "formula": "amount * 0.2"},
        {"name": "Gross", "formula": "round(amount + vat, 2)"},
        {"name": "Customer", "formula": "upper(customer)"},
    ]
    assert cells(run(WITH_TOTAL, columns(add=add, drop="invoice")))[:2] == [
        ["Customer", "Amount", "VAT", "Gross"],
        ["MILL", "10.10", "2.020", "12.12"],
    ]


def test_what_was_decided_of_a_column_outlasts_the_rows_that_showed_it():
    alone = run(GERMAN, rows(where="Datum < '2027-02-01'"))
    assert computed(run(alone, columns(keep=["Betrag"])), "Betrag / 1000") == ["1,25"]


def test_a_result_reads_back_whole_even_if_it_looks_like_a_total_a_formula_or_nothing():
    text = "n,name,amount\n1,Mill,1.10\n2,=Quay,2.20\n3,,\n4,Total,3.30\n5,Last,9.00\n"
    result = run(text, rows(where="n < 5"), columns(keep=["name", "amount"]))
    assert cells(result)[1:] == [["Mill", "1.10"], ["=Quay", "2.20"], ["", ""], ["Total", "3.30"]]
    assert b"'=Quay" in result.read()
    assert cells(run(text, rows(where="n > 9"))) == [["n", "name", "amount"]]


def test_numbers_sort_as_numbers_dates_as_dates_and_words_without_regard_to_case_or_accents():
    assert kept(GERMAN, sort="Betrag desc", where="Betrag > 100") == ["0041", "0041"]
    names = lambda **keys: [row[1] for row in cells(run(GERMAN, rows(**keys)))[1:]]  # noqa: E731
    assert names(sort="Betrag") == ["Ärzte", "Müller", "müller "]
    assert names(sort="-Datum") == ["Ärzte", "Müller", "müller "]
    assert names(sort=["Name", "Datum"]) == ["Ärzte", "müller ", "Müller"]
    assert names(where="Datum between '2027-03-01' and '2027-03-31'") == ["Müller"]


def test_a_sort_is_stable_and_puts_words_and_then_blanks_last():
    text = "key,size\na,10\nb,\nc,9\nd,n/a\ne,10\nf,100\n"
    assert kept(text, sort="size") == list("caefdb")
    assert kept(text, sort="size desc") == list("faecdb")


@pytest.mark.parametrize(
    ("days", "message"),
    [(["01/02/2027", "02/01/2027"], "could be"), (["25/02/2027", "31/02/2027"], "not a date")],
)
def test_dates_that_cannot_be_read_are_never_sorted_as_text(days, message):
    with pytest.raises(DispatcherError, match=f"line .*{message}"):
        kept(f"key,day\na,{days[0]}\nb,{days[1]}\n", sort="day")


def test_dates_with_the_names_of_months_sort_as_dates_and_blank_ones_last():
    assert kept("key,day\na,\nb,4 Mar 2027\nc,1 Apr 2026\n", sort="day") == ["c", "b", "a"]


@pytest.mark.parametrize("data_type", ["csv", "xlsx"])
def test_a_quotient_of_more_than_fifteen_digits_is_a_number_in_a_workbook(data_type):
    original = table(data_type, [["Code", "Amount"], ["A-100", Decimal("12345678.00")]])
    result = convert(run(original, columns(add=[{"name": "Share", "formula": "amount / 7"}])), "xlsx")
    assert openpyxl.load_workbook(io.BytesIO(result.read())).active["C2"].value == pytest.approx(12345678 / 7)


def test_a_time_of_day_falls_within_its_date():
    assert kept("key,at\na,2027-03-31 14:00\nb,2027-04-01 00:00\n", where="\"at\" <= '2027-03-31'") == ["a"]


def test_codes_are_equal_only_as_they_are_typed():
    assert kept("key,one,two\na,0041,41\nb,0007,0007\n", where="one = two") == ["b"]
    assert kept("key,one,two\na,1.50,1.5\nb,2.00,3\n", where="one = two") == ["a"]


def test_rows_that_are_blank_in_the_compared_column_are_no_repeats():
    assert kept("key,code,n\na,,1\nb, ,2\nc,X,3\nd,X,4\ne,,5\n", distinct="code") == ["a", "b", "c", "e"]


def test_distinct_keeps_the_first_of_each_in_the_order_of_the_sort():
    text = "key,code,n\na,X,1\nb,x,2\na,X,1\nc,Y,3\n"
    assert kept(text, distinct=True) == ["a", "b", "c"]
    assert kept(text, distinct="code") == ["a", "c"]
    assert kept(text, distinct="code", sort="n desc") == ["c", "b"]


def test_an_error_after_distinct_names_the_files_own_line():
    steps = rows(distinct="code"), columns(add=[{"name": "share", "formula": "1 / n"}])
    with pytest.raises(DispatcherError, match="line 5"):
        run("key,code,n\na,X,1\nb,X,0\nc,Y,2\nd,Z,0\n", *steps)


def test_distinct_looks_only_at_the_rows_that_are_kept():
    rng = random.Random(1)
    table = [(f"K-{n}", rng.choice("ABC") + str(rng.randrange(300)), rng.randrange(3)) for n in range(3000)]
    firsts = {code: key for key, code, n in reversed(table) if n}
    text = "key,code,n\n" + "".join("{},{},{}\n".format(*row) for row in table)
    assert kept(text, where="n > 0", distinct="code") == [
        key for key, code, _ in table if firsts.get(code) == key
    ]


def test_totals_have_a_row_for_each_group_in_the_order_of_their_first_rows():
    formulas = ["sum(Betrag)", "avg(Betrag)", "count(*)", "max(Datum)", "string_agg(Konto, '+')", "f0 / f2"]
    keep = [{"name": f"f{n}", "formula": formula} for n, formula in enumerate(formulas)]
    assert cells(run(GERMAN, totals(by="name", keep=keep)))[1:] == [
        ["Müller", "2484,50", "1242,25", "2", "2027-03-25", "0041+0041", "1242,25"],
        ["Ärzte", "99,50", "99,50", "1", "2027-04-01", "0007", "99,50"],
    ]


def test_totals_leave_out_the_files_own_and_pass_over_blanks():
    keep = [
        {"name": "All", "formula": "sum(amount)"},
        {"name": "Mill", "formula": "sum(amount) filter (where customer = 'Mill')"},
        {"name": "Customers", "formula": "count(distinct customer)"},
        {"name": "Thirds", "formula": "sum(1 / (amount - amount + 3))"},
    ]
    assert cells(run(WITH_TOTAL, totals(keep=keep)))[1:] == [["35.35", "15.10", "2", "1"]]
    mean = totals(keep=[{"name": "Mean", "formula": "avg(n)"}, {"name": "Rows", "formula": "count(*)"}])
    assert cells(run("key,n\na,1\nb,\nc,2\n", mean))[1] == ["1.5", "3"]
    assert cells(run("key,n\n", mean))[1] == ["", "0"]


@pytest.mark.parametrize(
    "text",
    [
        "Firm,Amount\nMill,€1.50\nMill,EUR 2.00\nQuay,$4.00\n",
        "Firm,Amount,Currency\nMill,1.50,eur\nMill,2.00,EUR\nQuay,4.00,USD\n",
    ],
)
def test_different_currencies_are_not_added_up_unless_the_formula_says_so(text):
    def sums(formula, by=()):
        return [
            row[-1] for row in cells(run(text, totals(by=by, keep=[{"name": "s", "formula": formula}])))[1:]
        ]

    with pytest.raises(DispatcherError, match=r'"Amount" has both (\$ and EUR|EUR and USD)'):
        sums("avg(amount)")
    assert sums("sum(amount)", by="Firm") == ["3.50", "4.00"]
    assert sums("sum(amount) filter (where firm = 'Quay')") == ["4.00"]
    assert sums("sum(amount + 0)") == ["7.50"]


def test_all_rows_make_one_row_whatever_its_formulas_and_the_largest_code_keeps_its_zeros():
    assert cells(run(GERMAN, totals(keep=[{"name": "Kind", "formula": "'all'"}]))) == [["Kind"], ["all"]]
    assert cells(run(GERMAN, totals(keep=[{"name": "Last", "formula": "max(Konto)"}])))[1] == ["0041"]


def test_an_empty_json_array_goes_through():
    result = run(file("a.json", "[]"), rows(where="price > 1", sort="code"), columns(keep=["code"]))
    assert json.loads(result.read()) == []


def test_a_column_outside_a_total_must_be_one_of_the_groups():
    with pytest.raises(DispatcherError, match='"Invoice" differs from row to row'):
        run(WITH_TOTAL, totals(by="Customer", keep=["Invoice"]))


def test_an_error_in_a_later_step_names_the_line_of_the_original():
    text = "key,n,d\na,5,1\nb,4,0\nc,3,0\nd,2,1\n"
    divide = columns(add=[{"name": "q", "formula": "n / d"}])
    with pytest.raises(DispatcherError, match="line 4: `n / d` divides by zero"):
        run(text, rows(where="key <> 'b'"), rows(sort="n"), columns(keep=["d", "n"]), divide)
    assert len(cells(run(text, rows(where="d <> 0"), rows(where="n / d > 1"), divide))) == 3


def test_a_row_that_fails_is_an_error_even_if_a_later_step_would_drop_it():
    with pytest.raises(DispatcherError, match="line 2"):
        run("key,d\na,0\nb,1\n", columns(add=[{"name": "q", "formula": "1 / d"}]), rows(where="d > 0"))


def workbook(hide=False):
    book = openpyxl.Workbook()
    for row in (
        ["Code", "Price", "Since"],
        ["0041", 100 / 3, date(2027, 3, 4)],
        ["0007", 0.1 + 0.2, date(2026, 1, 2)],
    ):
        book.active.append(row)
    for row in 2, 3:
        book.active[f"B{row}"].number_format, book.active[f"C{row}"].number_format = "$#,##0.00", "d mmm yyyy"
    book.active.row_dimensions[3].hidden = hide
    book.save(out := io.BytesIO())
    return file("a.xlsx", out.getvalue())


def test_a_workbook_stays_one_and_keeps_its_values_and_formats():
    add = [{"name": "Gross", "formula": "round(price * 1.2, 2)"}, {"name": "Due", "formula": "since + 30"}]
    result = run(workbook(), rows(sort="since"), columns(add=add))
    first = openpyxl.load_workbook(io.BytesIO(result.read())).active[2]
    assert [cell.value for cell in first] == ["0007", 0.3, datetime(2026, 1, 2), 0.36, datetime(2026, 2, 1)]
    assert [cell.number_format for cell in first[1:4]] == ["$#,##0.00", "d mmm yyyy", "0.00"]


def test_hidden_rows_are_an_error_until_the_source_says_what_they_are():
    with pytest.raises(DispatcherError, match="hidden"):
        kept(workbook(hide=True), where="price > 0")
    assert kept(replace(workbook(hide=True), reading=TableOptions(hidden="omit")), where="price > 0") == [
        "0041"
    ]


@pytest.mark.parametrize("data_type", ["csv", "tab", "xlsx", "xls", "xml", "json", "ador", "dsa"])
def test_a_table_keeps_its_type(data_type):
    original = table(data_type, [["Code", "Price"], ["0041", Decimal("1.25")], ["0007", Decimal("2.75")]])
    result = run(original, rows(where="price > 2"), columns(add=[{"name": "Half", "formula": "price / 2"}]))
    assert (result.name, result.generated) == (original.name, True)
    assert cells(result) == [["Code", "Price", "Half"], ["0007", "2.75", "1.375"]]


def test_json_gets_numbers_and_nulls():
    result = run(
        file("a.json", '[{"n": 1.10}, {"n": null}]'), columns(add=[{"name": "m", "formula": "n * 3"}])
    )
    assert json.loads(result.read(), parse_float=str) == [{"n": "1.10", "m": "3.30"}, {"n": None, "m": None}]


def test_a_table_that_passes_its_check_goes_on_untouched():
    step = check(
        required="customer", unique="invoice", least_rows=3, totals="amount", rules=[{"holds": "amount > 0"}]
    )
    assert run(WITH_TOTAL, step).read().decode() == WITH_TOTAL


def test_a_failed_check_lists_all_that_is_wrong_with_its_lines():
    text = "Invoice,Customer,Amount\nA-101,Mill,-1.00\nA-102, ,2.00\na-101,Quay,-3.00\n"
    rules = [{"holds": "amount > 0", "message": "Amounts must be positive."}, {"holds": "sum(amount) = 0"}]
    with pytest.raises(DispatcherError) as error:
        run(text, check(required="Customer", unique="Invoice", rules=rules, least_rows=4))
    assert str(error.value) == (
        'a.csv: the check failed. It has 3 rows, and must have at least 4. "Customer" is blank in line 3. '
        '"Invoice" repeats "A-101" in line 2 and line 4. Amounts must be positive: line 2, line 4. '
        "`sum(amount) = 0` doesn't hold."
    )


def test_a_long_list_of_rows_is_cut_short():
    with pytest.raises(DispatcherError, match=r"line 2, .* line 11 and 20 more\.$"):
        run("key,n\n" + "K-100,0\n" * 30, check(rules=[{"holds": "n > 0"}]))


def test_a_control_total_is_held_against_the_totals_row():
    with pytest.raises(DispatcherError, match=r'"Amount" adds up to 35.35, and its totals row says 45.35'):
        run(WITH_TOTAL.replace("35.35", "45.35"), check(totals="Amount"))
    with pytest.raises(DispatcherError, match="no totals row"):
        run(GERMAN, check(totals="Betrag"))
    with pytest.raises(DispatcherError, match="Put `check` first"):
        run(WITH_TOTAL, rows(where="amount > 6"), check(totals="Amount"))


def test_a_control_total_is_held_against_a_field():
    step = check(totals=[{"column": "Betrag", "field": "control"}])
    assert run(GERMAN, step, fields={"control": "2.584,00 €"}) == run(
        GERMAN, step, fields={"control": Decimal("2584.000")}
    )
    with pytest.raises(DispatcherError, match=r"adds up to 2584,00, and the field control says 2584.01"):
        run(GERMAN, step, fields={"control": Decimal("2584.01")})
    with pytest.raises(DispatcherError, match="control"):
        run(GERMAN, step)


@pytest.mark.parametrize(
    ("make", "keys"),
    [
        (columns, {}),
        (columns, {"keep": ["a"], "drop": ["b"]}),
        (columns, {"keep": ["a", "a"]}),
        (columns, {"keep": [{"name": "a", "from": "b", "formula": "1"}]}),
        (rows, {}),
        (totals, {"by": "a"}),
        (check, {}),
    ],
)
def test_settings_that_say_nothing_or_two_things_are_refused(make, keys):
    with pytest.raises(ValidationError):
        make(**keys)
