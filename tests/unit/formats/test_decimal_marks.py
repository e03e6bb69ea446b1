"""A CSV output's numbers can be given another decimal mark."""

import pytest

from dispatcher_gui.formats.builder import build
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.notes import collecting_notes
from dispatcher_gui.model.profiles import OutputSettings
from dispatcher_gui.model.recipes import Options, Piece, Recipe, Rules
from tests.support.conversions import SPOOL, convert, file, grid, table, text_of
from tests.support.table_steps import computed

GERMAN = "Artikel;Datum;Betrag\nSchraube, lang;01.03.2027;1.234,50\nMutter;14.03.2027;-0,07\nRing;15.03.2027;1.250\n"


def test_numbers_get_the_mark_and_other_cells_stay_as_they_are():
    options = OutputSettings(decimal=".", delimiter=";").options
    output = build(Recipe("a.csv", (Piece(file("a.csv", GERMAN), "csv"),), options=options), Rules(), SPOOL)
    assert text_of(output).splitlines()[1:] == [
        "Schraube, lang;01.03.2027;1234.50",
        "Mutter;14.03.2027;-0.07",
        "Ring;15.03.2027;1250",
    ]


@pytest.mark.parametrize(
    ("cell", "written"),
    [
        ("$1,234.50", "$1234,50"),
        ("(7.25)", "(7,25)"),
        ("12.5%", "12,5%"),
        ("1.25E+03", "1,25E+03"),
        ("n/a", "n/a"),
    ],
)
def test_a_number_keeps_its_sign_and_currency(cell, written):
    source = file("a.csv", f'item,price\nbolt,1.50\nnut,"{cell}"\nring,2.75\n')
    assert [row[1] for row in grid(convert(source, "tab", decimal=","))[1:]] == ["1,50", written, "2,75"]


@pytest.mark.parametrize("data_type", ["xlsx", "json", "csv"])
def test_a_later_step_reads_the_same_values(data_type):
    source = table(data_type, [["item", "weight"], ["bolt", 1.125], ["nut", 2.375]])
    output = convert(source, "csv", decimal=",")
    assert grid(output)[1] == ["bolt", "1,125"]
    assert computed(output, "weight * 2") == ["2,250", "4,750"]


def test_a_number_in_doubt_is_not_guessed():
    with pytest.raises(DispatcherError, match=r'"1.250" in the column "weight", line 2, could be'):
        convert(file("a.tab", "item\tweight\nbolt\t1.250\nnut\t2.500\n"), "csv", decimal=",")


def test_a_column_of_codes_keeps_its_marks_and_is_named():
    with collecting_notes() as notes:
        output = convert(
            file("a.csv", "item,version,price\nbolt,1.10,3.50\nnut,2.4,1.25\n"), "csv", decimal=","
        )
    assert grid(output)[1] == ["bolt", "1.10", "3,50"]
    assert notes == ['In a.csv, the column "version" holds codes or text, so it keeps its marks.']


def test_files_with_different_marks_are_joined_in_one():
    english = file("b.csv", 'Artikel,Datum,Betrag\nBolt,2027-03-16,"1,250"\nNut,2027-03-17,3.50\n')
    pieces = Piece(file("a.csv", GERMAN), "csv"), Piece(english, "csv")
    output = build(Recipe("all.csv", pieces, options=Options(";", decimal=",")), Rules(), SPOOL)
    assert [row[2] for row in grid(output)[1:]] == ["1234,50", "-0,07", "1250", "1250", "3,50"]
