"""What formulas work out, and what they refuse."""

import random
import socket
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

import pytest

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.steps.formulas.database import database_with_files, database_without_files
from tests.support.conversions import file
from tests.support.table_steps import cells, check, columns, computed, kept, rows, run, totals

ONE_ROW = "name,price,qty,day,Unit Größe,empty\nAcme Ltd,10.50,3,2027-01-31,2,\n"
STOCK = "item,price,qty,note\nbolt,1.10,3,\nnut,,2,spare\nwasher,0.20,0,\n"


@pytest.mark.parametrize(
    ("formula", "result"),
    [
        ("price * qty", "31.50"),
        ("0.1 + 0.2", "0.3"),
        ("price / 4", "2.625"),
        ("price / qty", "3.50"),
        ("10 / qty", "3.3333333333"),
        ("10 / qty * qty", "10"),
        ("round(0.01 / qty * 1.5, 2)", "0.01"),
        ("round(-2.345, 2)", "-2.35"),
        ("round(price, 3)", "10.500"),
        ("round(1250, -2)", "1300"),
        ("round(-0.001, 2)", "0.00"),
        ("trunc(-price / 4, 1)", "-2.6"),
        ("floor(-price) + ceil(price)", "0"),
        ("price % 4", "2.50"),
        ("price // 4", "2"),
        ("abs(-price) - 1.5e1", "-4.50"),
        ("price ^ 2", "110.2500"),
        ("greatest(price, 10.555, qty)", "10.555"),
        ("case when qty > 2 then price else 0.123 end", "10.500"),
        ("coalesce(empty, price)", "10.50"),
        ("cast(price as integer)", "11"),
        ('"unit größe" * PRICE', "21.00"),
        ("upper(left(name, 4)) || '-' || lpad(qty, 3, '0')", "ACME-003"),
        ("lpad(name, 3, '0')", "Acme Ltd"),
        ("lpad(-price, 8, '0')", "-0010.50"),
        ("lpad(-price, 8, '*')", "**-10.50"),
        ("replace('12 kg', ' kg', '') * 2", "24"),
        ("'{' || if(name like 'Acme%', '{}', 'no') || '''s}'", "{{}'s}"),
        ("price > 10 and name not in ('x', 'y')", "TRUE"),
        ("day + 30", "2027-03-02"),
        ("day + interval 1 month", "2027-02-28"),
        ("current_date - day", "59"),
        ("year(day) * 100 + extract(month from day)", "202701"),
        ("strftime(last_day(day + 1), '%d.%m.%Y')", "28.02.2027"),
        ("strptime('1.2.2027', '%d.%m.%Y')", "2027-02-01"),
        ("empty * 2", ""),
        ("empty + 30", ""),
    ],
)
def test_a_formula_gives_its_exact_result(formula, result):
    assert computed(ONE_ROW, formula) == [result]


def written(value, style):
    """As a file of that style has a number."""
    grouped = f"{abs(value):,f}"
    if style == "plain":
        return f"{value:f}"
    if style == "german":
        return "-" * (value < 0) + grouped.translate(str.maketrans(",.", ".,"))
    return f"(${grouped})" if value < 0 else f"${grouped}"


def random_formula(rng, depth):
    """Its text, and the function that works it out."""
    if depth == 0:
        name = rng.choice(["a", "b", "c", "1.2", "3", "0.07"])
        return name, lambda row: row[name] if name in row else Fraction(name)
    (left, of_left), (right, of_right) = (
        random_formula(rng, depth - 1),
        random_formula(rng, rng.randrange(depth)),
    )
    text, work = rng.choice(
        [
            ("({} + {})", lambda x, y: x + y),
            ("({} - {})", lambda x, y: x - y),
            ("({} * {})", lambda x, y: x * y),
            ("({} / (abs({}) + 1))", lambda x, y: x / (abs(y) + 1)),
            ("({} / -(abs({}) + 0.5))", lambda x, y: x / -(abs(y) + Fraction(1, 2))),
            ("least({}, {})", min),
            ("round({} - {}, 1)", lambda x, y: Fraction(half_up(x - y, 1))),
            ("if({0} < {1}, {0}, -({1}))", lambda x, y: x if x < y else -y),
        ]
    )
    return text.format(left, right), lambda row: work(of_left(row), of_right(row))


def half_up(value, decimals):
    with localcontext(prec=120):
        exact = Decimal(value.numerator) / value.denominator
        return exact.quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)


@pytest.mark.parametrize("style", ["plain", "german", "money"])
def test_random_formulas_agree_with_decimal(either_way, style):
    rng = random.Random(style)
    numbers = [
        {
            name: Decimal(rng.randint(-(10**size), 10**size)).scaleb(-rng.choice(places))
            for name, size, places in sizes
        }
        for sizes in [[("a", 6, [2]), ("b", 2, [0]), ("c", 4, [1, 2, 3])]] * 40
    ]
    lines = [
        ";".join([f"K-{n}", *(written(v, style) for v in row.values())]) for n, row in enumerate(numbers)
    ]
    formulas = [random_formula(rng, rng.randint(1, 3)) for _ in range(30)]
    keep = [{"name": f"f{n}", "formula": f"round({text}, 2)"} for n, (text, _) in enumerate(formulas)]
    _, *results = cells(run("\n".join(["key;a;b;c", *lines, ""]), columns(keep=keep)))
    for row, found in zip(numbers, results, strict=True):
        exact = {name: Fraction(value) for name, value in row.items()}
        wanted = [f"{half_up(work(exact), 2) + 0:f}" for _, work in formulas]
        assert found == [each.replace(".", ",") if style == "german" else each for each in wanted]


def test_eighteen_digits_are_read_and_added_exactly(either_way):
    rng = random.Random(1)
    amounts = [Decimal(rng.randrange(-(10**18) + 1, 10**18)).scaleb(-6) for _ in range(300)]
    text = "".join(["key,amount\n", *(f"K-{n},{amount:f}\n" for n, amount in enumerate(amounts))])
    assert computed(text, "amount + 0") == [f"{amount:f}" for amount in amounts]
    keep = [{"name": "sum", "formula": "sum(amount)"}, {"name": "mean", "formula": "avg(amount)"}]
    total, mean = cells(run(text, totals(keep=keep)))[1]
    assert (Decimal(total), Decimal(mean)) == (sum(amounts), half_up(Fraction(sum(amounts)) / 300, 10))


@pytest.mark.usefixtures("either_way")
class TestRowsThatCannotBeWorkedOut:
    def test_a_blank_number_gives_a_blank(self):
        assert computed(STOCK, "price * qty") == ["3.30", "", "0.00"]
        assert computed(STOCK, "greatest(price, 1)") == ["1.10", "", "1.00"]

    @pytest.mark.parametrize("condition", ["price > 1", "not price > 1", "note = 'x' or price in (1.1, 2)"])
    def test_a_blank_number_in_a_condition_names_its_line(self, condition):
        with pytest.raises(DispatcherError, match=r'a.csv, line 3: the column "price" is blank'):
            kept(STOCK, where=condition)
        with pytest.raises(DispatcherError, match='line 3: the column "price" is blank'):
            computed(STOCK, f"case when {condition} then 'dear' else 'cheap' end")

    @pytest.mark.parametrize(
        ("condition", "items"),
        [
            ("coalesce(price, 0) < 1", ["nut", "washer"]),
            ("price > 1 or price is null", ["bolt", "nut"]),
            ("price <> '' and price > 1", ["bolt"]),
            ("price > 1 and item <> 'nut'", ["bolt"]),
            ("note <> 'spare'", ["bolt", "washer"]),
            ("note not like 's%' and note = '' and note is null", ["bolt", "washer"]),
            ("qty <> 0 and 6 / qty = 2", ["bolt"]),
            ("price = '1.1'", ["bolt"]),
        ],
    )
    def test_a_condition_that_handles_blanks_loses_no_row(self, condition, items):
        assert kept(STOCK, where=condition) == items

    @pytest.mark.parametrize(
        "formula", ["price / qty", "price % qty", "1 / (2 / qty)", "round(1 / qty, 2) * 0"]
    )
    def test_dividing_by_zero_names_its_line(self, formula):
        with pytest.raises(DispatcherError, match=r"line 4: .* divides by zero"):
            computed(STOCK, formula)

    @pytest.mark.parametrize("condition", ["empty = 5", "empty + 1 = 5", "empty + 1 <> qty"])
    def test_a_column_that_is_all_blank_is_no_exception(self, condition):
        with pytest.raises(DispatcherError, match='line 2: the column "empty" is blank'):
            kept(ONE_ROW, where=condition)

    def test_a_branch_that_is_not_taken_does_not_fail(self):
        assert computed(STOCK, "case when qty = 0 then 0 else 6 / qty end") == ["2", "3", "0"]
        assert computed(STOCK, "6 / nullif(qty, 0)") == ["2", "3", ""]

    @pytest.mark.parametrize("cell", ["n/a", "12 each", "NaN", "1_0", "1e999"])
    def test_a_cell_that_is_no_number_names_the_files_own_line(self, cell):
        text = f'Price list\n\nitem,price\n"two\nlines",1.10\n\nnut,2.20\nwasher,{cell}\nbolt,3.30\n'
        with pytest.raises(
            DispatcherError, match=f'line 8: "{cell}" in the column "price" (is not a|has too)'
        ):
            computed(text, "price * 2")

    def test_a_number_in_doubt_is_not_guessed(self):
        with pytest.raises(DispatcherError, match=r'line 2: "1.250" .* could be 1.25 or 1250'):
            computed(file("a.tab", "item\tprice\nbolt\t1.250\n"), "price * 2")

    def test_too_many_digits_are_an_error_and_never_rounded(self):
        with pytest.raises(DispatcherError, match="more than 38 digits"):
            computed("item,price\nbolt,123456789012.25\n", "price * price * price * price")


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("price *", "can't be read near"),
        ("Unit price * 2", "double quotes"),
        ("'Unit price' * 2", "name goes in double quotes"),
        ("price * 1,2", "write 1.5 and not 1,5"),
        ("[price] * 2", "square brackets"),
        ("rond(price)", "There is round"),
        ("round(price, 2, 3)", "doesn't take 3 values"),
        ("left(name)", "doesn't take 1 value"),
        ("price / 0", "divides by zero"),
        ("sum(price)", "belongs in a `totals` step"),
        ("sum(price) over ()", "don't have OVER"),
        ("day > '01/02/2027'", "Write a date as '2027-03-31'"),
        ("if(price + 1 * 2 * price, 1, 2) * (1 > 0)", "where a (condition|number) belongs"),
        ("regexp_matches(name, '(')", "missing \\)"),
        ("1; select 2", "one expression"),
        ("1 from other", "one expression"),
        ("1 union select 2", "one expression"),
        ("(select 1)", "can't hold a query"),
        ("coalesce(" * 30 + "price" + ", 1)" * 30, "too many levels"),
        ("name & name", "write concat"),
        ("random()", "no function random"),
        ("(" * 3000 + "1" + ")" * 3000 + " +", "can't be read"),
    ],
)
def test_a_mistake_in_a_formula_is_found_without_a_file(formula, message):
    [problem] = columns(add=[{"name": "x", "formula": formula}]).problems()
    with pytest.raises(DispatcherError, match=message):
        raise DispatcherError(problem)


def test_sound_steps_have_no_problems():
    steps = [
        columns(add=[{"name": "Due", "formula": "year(day + 30) + a - b"}], drop=["a"]),
        columns(keep=["a", {"name": "b", "formula": "greatest(a, b) + 1"}]),
        rows(where="a > b or day >= '2027-01-01' or flag", sort=["a desc"], distinct=True),
        totals(
            by="a", keep=[{"name": "n", "formula": "sum(b) / count(*)"}, {"name": "m", "formula": "n * 2"}]
        ),
        check(
            required="a", least_rows=1, totals="a", rules=[{"holds": "sum(a) = sum(b)"}, {"holds": "a > 0"}]
        ),
    ]
    assert [step.problems() for step in steps] == [[]] * len(steps)


def test_an_unknown_column_is_named_with_those_that_there_are():
    with pytest.raises(DispatcherError, match=r'no column "spare". The columns are: "item", "price"'):
        kept(STOCK, where='note = "spare"')


def test_neither_a_formula_nor_duckdb_reaches_another_file_or_a_server(tmp_path, either_way):
    (marked := tmp_path / "marked.csv").write_text("word\nMARKED\n")
    (scratch := tmp_path / "scratch").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        queries = [f"SELECT * FROM read_csv('{marked}')", f"SELECT * FROM '{address}/a.csv'"]
        for formula in [*(f"({query})" for query in queries), f"read_text('{marked}')", "getenv('PATH')"]:
            with pytest.raises(DispatcherError, match="can't be used"):
                computed(ONE_ROW, formula)
        statements = [f"INSTALL httpfs FROM '{address}'", f"COPY (SELECT 1) TO '{marked}'"]
        for opened in database_without_files(), database_with_files([], str(scratch)):
            with opened as database:
                for sql in [*queries, *statements, "SET enable_external_access = true"]:
                    with pytest.raises(DispatcherError, match=r"disabled|locked|extension"):
                        database.run(sql)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert marked.read_text() == "word\nMARKED\n"


@pytest.mark.parametrize("digits", [6, 7, 8, 9])
def test_results_on_either_side_of_eighteen_digits_are_exact(either_way, digits):
    amounts = [Decimal(f"{sign}{'9' * digits}.{cents}") for sign in ("", "-") for cents in ("99", "05", "50")]
    text = "".join(["key,amount\n", *(f"K-{n},{amount}\n" for n, amount in enumerate(amounts))])
    wanted = [f"{half_up(Fraction(amount) * (Fraction(amount) + 1) / 4, 2):f}" for amount in amounts]
    assert computed(text, "round(amount * (amount + 1) / 4, 2)") == wanted
    assert computed(text, "amount * amount") == [f"{amount * amount:f}" for amount in amounts]
