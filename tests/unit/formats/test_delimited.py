import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.formats.text import decode
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Options, Rules
from tests.support.converting import convert, csv_rows, file, grid, table, text_of

CLEAN = "id,name,city\n1,Café Noir,Zürich\n2,Acme,Oslo\n"
ROWS = [["id", "name", "city"], ["1", "Café Noir", "Zürich"], ["2", "Acme", "Oslo"]]
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaced": CLEAN.replace(",", ", "),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "ctrl-z": CLEAN + "\x1a",
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Customers\n" + CLEAN,
    "padded title": "Customers,,\n,,\n" + CLEAN,
    "title with a comma": "Customers, by city\n\n" + CLEAN.replace(",", ";"),
    "title with a comma, in commas": "Customers, by city\n\n" + CLEAN,
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_is_the_same_table(way):
    assert grid(file("a.csv", SAVED[way])) == ROWS


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("sku;cost\nA;1,50\n", [["sku", "cost"], ["A", "1,50"]]),
        ("sku;cost, net\nA;1,50 €\n", [["sku", "cost, net"], ["A", "1,50 €"]]),
        ('a,b\n5" nail,x\n', [["a", "b"], ['5" nail', "x"]]),
        ("a,b,c\n1\n1,2,3,4\n", [["a", "b", "c", ""], ["1", "", "", ""], ["1", "2", "3", "4"]]),
        ("a,a,\n1,2,3\n", [["a", "a", ""], ["1", "2", "3"]]),
        (",b\nx,y\n", [["", "b"], ["x", "y"]]),
        ("a,,,d\nw,x,y,z\n", [["a", "", "", "d"], ["w", "x", "y", "z"]]),
        ("a,b\nw,x,y,z\n1,2\n", [["a", "b", "", ""], ["w", "x", "y", "z"], ["1", "2", "", ""]]),
        ("name\nAcme, Inc\nNord\nSud\n", [["name"], ["Acme, Inc"], ["Nord"], ["Sud"]]),
        ("price\n1,50\n2,75\n", [["price"], ["1,50"], ["2,75"]]),
        ("a,b\n", [["a", "b"]]),
    ],
)
def test_an_uneven_table_loses_nothing(content, rows):
    assert grid(file("a.csv", content)) == rows


def test_a_title_is_kept_but_never_written_to_csv():
    source = file("a.tab", "Customers\n\n" + SAVED["tabs"])
    assert read_table(source, Options(), Rules()).title == "Customers"
    assert csv_rows(convert(source, "csv")) == ROWS
    assert "<caption>Customers</caption>" in text_of(convert(source, "htm"))


def test_a_quote_that_never_closes_is_named_with_its_line():
    with pytest.raises(DispatcherError, match=r"a\.csv, line 3: a quote"):
        grid(file("a.csv", 'a,b\n1,2\n3,"four\n5,6\n'))


def test_a_large_file_is_read_to_its_last_and_widest_row():
    rows = grid(
        file("a.csv", ("Title\n\na,b\n" + "1,plain words\n" * 90_000 + "2,café,3\n\x1a").encode("cp1252"))
    )
    assert (len(rows), rows[0], rows[-1]) == (90_002, ["a", "b", ""], ["2", "café", "3"])


def test_an_unlisted_encoding_names_the_setting_that_cures_it():
    source = file("a.csv", "Имя,Город\nИван Петров,Москва\n".encode("cp1251"))
    with pytest.raises(DispatcherError, match=r"a\.csv.*`encodings`"):
        decode(source, Rules(("utf_8", "utf_16")))
    assert decode(source, Rules((*Rules().encodings, "cp1251"))).startswith("Имя")
    assert decode(source, Rules(("utf_8", "cp1251"))).startswith("Имя")
    assert decode(replace(source, encoding="windows-1251"), Rules()).startswith("Имя")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["£5,£6", "½ ¼ ¾ ± § ©", "€", "é", "“a” – ‘b’ … ™", "°C;µ;²\n×;÷;¬"])
def test_symbols_are_neither_refused_nor_misread(text, encoding):
    assert decode(file("a.txt", text.encode(encoding)), Rules()) == text


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\x1a\ufeff")))
def test_valid_utf_8_is_never_misread(text):
    assert decode(file("a.txt", text), Rules((*Rules().encodings, "cp1251"))) == text


def test_a_stated_encoding_is_believed_whatever_the_text_looks_like():
    assert decode(replace(file("a.txt", "£½€".encode("cp1252")), encoding="cp1252"), Rules()) == "£½€"


def test_only_cells_that_a_spreadsheet_would_run_are_disarmed():
    cells = ["=1+1", "@SUM(A1)", "-2+cmd|x", "-5", "-", "+44 (0)20 7946", "f(x)"]
    source = file("a.tab", "a\tb\n" + "".join(f"{cell}\tf(x)\n" for cell in cells))
    written = [row[0] for row in csv_rows(convert(source, "csv"))[1:]]
    assert written == [f"'{cell}" for cell in cells[:3]] + cells[3:]
    assert [row[0] for row in csv_rows(convert(source, "csv", escape_formulas=False))[1:]] == cells


def test_the_delimiter_and_encoding_are_options():
    output = convert(file("a.csv", CLEAN), "csv", delimiter=";", encoding="cp1252")
    assert output.read() == SAVED["semicolons"].replace("\n", "\r\n").encode("cp1252")
    with pytest.raises(DispatcherError, match="U\\+65E5"):
        convert(file("a.csv", "a,b\n日,本\n"), "csv", encoding="cp1252")


cells = st.text(' ,;|\t"\n=-@(a1é', max_size=5)
tables = st.integers(1, 4).flatmap(
    lambda width: st.tuples(
        st.lists(cells.filter(str.strip), min_size=width, max_size=width),
        st.lists(st.lists(cells, min_size=width, max_size=width).filter(any), max_size=5),
    )
)


@pytest.mark.parametrize("data_type", ["csv", "tab", "htm", "xls", "xlsx", "xml", "ador", "dsa"])
@settings(derandomize=True, max_examples=150, deadline=None)
@given(tables)
def test_whatever_table_we_write_reads_back_the_same(data_type, parts):
    rows = [parts[0], *parts[1]]
    assert grid(table(data_type, rows)) == rows
