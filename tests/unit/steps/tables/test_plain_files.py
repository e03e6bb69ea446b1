"""DuckDB reads a large delimited file itself only where that gives just what our reader gives."""

import csv
import io
import random

import pytest
from msgspec.structs import replace

from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.table_options import TableOptions
from dispatcher_gui.steps.tables import opener
from tests.support.table_steps import cells, columns, rows, run, totals

WORDS = ["bolt", "Größe", "summer sale", "a, b", 'say "hi"', "#1", " padded ", "x;y", "it's", "NULL"]
COLUMNS = {
    "code": lambda rng, n: f"{n:05}",
    "invoice": lambda rng, n: f"INV-{n}",
    "name": lambda rng, n: rng.choice(WORDS),
    "town": lambda rng, n: rng.choice(["", "Leeds", "York", "Hull 4", "Bath"]),
    "price": lambda rng, n: f"{rng.randint(-999, 99999) / 100:.2f}",
    "betrag": lambda rng, n: f"{rng.randint(0, 999999) / 100:,.2f}".translate(str.maketrans(",.", ".,")),
    "weight": lambda rng, n: f"{rng.randint(1000, 9999) / 1000:.3f}",
    "qty": lambda rng, n: rng.choice(["", str(rng.randint(0, 99))]),
    "day": lambda rng, n: f"{rng.randint(1, 12):02}/{rng.randint(1, 12):02}/2027",
    "since": lambda rng, n: f"2027-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
}
ODD_CELLS = [
    "",
    " ",
    "Total",
    "n/a",
    "99,50",
    "1.5",
    "0041",
    "25/03/2027",
    "5.00 DR",
    "=1+1",
    "'=x",
    "a\nb",
    "a\rb",
    "\x01",
]
ODD_LINES = [
    "",
    " ",
    "-----",
    "Page 1 of 2",
    "{header}",
    "{delimiters}",
    '""{delimiters}',
    "{row}{delimiter}",
    '"{row}',
    'a\\"b{row}',
    "\x1a",
]


def random_file(rng):
    names, delimiter = rng.sample(list(COLUMNS), rng.randint(2, 5)), rng.choice(",;\t|")
    grid = [names, *([COLUMNS[name](rng, n) for name in names] for n in range(rng.choice([30, 1500])))]
    somewhere = lambda: rng.choice([len(grid) - 1, rng.randrange(1, len(grid))])  # noqa: E731
    for _ in range(rng.choice([0, 1, 1, 2])):
        grid[somewhere()][rng.randrange(len(names))] = rng.choice(ODD_CELLS)
    if "price" in names and rng.random() < 0.2:
        total = sum(
            round(float(row[names.index("price")].replace(",", ".")) * 100)
            for row in grid[1:]
            if row[names.index("price")][-3:-2] in (".", ",") and "D" not in row[names.index("price")]
        )
        label = rng.choice(["Total", "", "Everything"])
        grid.append(
            [f"{total / 100:.2f}" if name == "price" else label * (n == 0) for n, name in enumerate(names)]
        )
    end, quoting, lines = (
        rng.choice(["\n", "\r\n"]),
        rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]),
        [],
    )
    for row in grid:
        csv.writer(out := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
        lines.append(out.getvalue()[:-2])
    if rng.random() < 0.3:
        parts = {
            "header": lines[0],
            "row": lines[1],
            "delimiter": delimiter,
            "delimiters": delimiter * (len(names) - 1),
        }
        lines.insert(rng.choice([0, somewhere() + 1, somewhere() + 1]), rng.choice(ODD_LINES).format(**parts))
    if rng.random() < 0.1:
        lines[somewhere()] += "\r"
    return (end.join(lines) + rng.choice([end, end, ""])).encode(
        rng.choice(["utf_8", "utf_8", "utf_8_sig", "cp1252"])
    )


def outcome(read):
    try:
        return read()
    except DispatcherError as error:
        return str(error).removeprefix("a.csv: ")


@pytest.fixture
def verdicts(monkeypatch):
    """Whether DuckDB read each file itself."""
    found, survey = [], opener.as_plain_file

    def watched(*arguments):
        plain = survey(*arguments)
        found.append(plain is not None)
        return plain

    monkeypatch.setattr(opener, "LARGEST_HELD", 0)
    monkeypatch.setattr(opener, "as_plain_file", watched)
    return found


def test_a_large_file_gives_the_rows_and_notations_that_our_reader_gives(tmp_path, verdicts, seeds=range(50)):
    def by_reader():
        sheet = read_table(subject, Options(), Rules())
        return cells(subject), tuple(notations_of(sheet))

    def by_step():
        result = run(subject, rows(where="true"))
        return cells(result), result.reading.notations

    for seed in seeds:
        rng = random.Random(seed)
        (tmp_path / "a.csv").write_bytes(random_file(rng))
        reading = rng.choice(
            [TableOptions()] * 5 + [TableOptions(footer=0), TableOptions(header=0, footer=0)]
        )
        subject = replace(File.at(tmp_path / "a.csv"), reading=reading)
        assert outcome(by_step) == outcome(by_reader), seed
    assert 0.25 < sum(verdicts) / len(verdicts) < 0.75


def test_an_ordinary_export_is_read_by_duckdb_and_an_error_names_its_line(tmp_path, verdicts):
    rng = random.Random(1)
    grid = [list(COLUMNS), *([make(rng, n) for make in COLUMNS.values()] for n in range(5000))]
    grid[4321][4] = "n/a"
    with open(tmp_path / "a.csv", "w", newline="", encoding="utf_8") as out:
        csv.writer(out).writerows(grid)
    with pytest.raises(DispatcherError, match='line 4322: "n/a" in the column "price"'):
        run(File.at(tmp_path / "a.csv"), columns(add=[{"name": "x", "formula": "price * 2"}]))
    assert verdicts == [True]


@pytest.mark.parametrize("width", [1, 12])
@pytest.mark.parametrize("label", ["Total", "=1+1"])
def test_a_label_or_formula_is_seen_at_the_end_of_an_ordinary_line(tmp_path, verdicts, width, label):
    lines = [f"2027-03-01,{n % 90 + 10}.50{',bolt' * width}" for n in range(9000)]
    header = ",".join(["day", "price", *"abcdefghijkl"[:width]])
    for line in lines[4321], lines[4321].removesuffix("bolt") + label:
        (tmp_path / "a.csv").write_text("\n".join([header, *lines[:4321], line, *lines[4322:]]))
        run(File.at(tmp_path / "a.csv"), rows(where="price < 0"))
    assert verdicts == [True, False]


def test_a_trailer_with_the_number_of_rows_is_not_added_up(tmp_path, verdicts):
    lines = [f"D,{WORDS[n % 2]},{n % 90 + 10}.00" for n in range(900)]
    (tmp_path / "a.csv").write_text("\n".join(["type,payee,amount", *lines, "T,000900,49050.00"]), "utf_8")
    result = run(File.at(tmp_path / "a.csv"), totals(keep=[{"name": "sum", "formula": "sum(amount)"}]))
    assert cells(result) == [["sum"], ["49050.00"]]
