"""`dispatcher convert`."""

import os
import threading

import pytest
import xlrd

TABLE = "part,count\n007,4\n"


@pytest.fixture
def convert(home):
    home.write("work/in.csv", TABLE)
    return lambda *arguments, **options: home.run("convert", *arguments, cwd=home / "work", **options)


def test_the_extensions_choose_the_types_and_nothing_else_is_left(home, convert):
    assert convert("in.csv", "new/out.xls").output == ""
    assert xlrd.open_workbook(home / "work/new/out.xls").sheet_by_index(0).row_values(1) == ["007", 4]
    assert os.listdir(home / "work/new") == ["out.xls"]
    assert not (home / "ledger.db").exists()


def test_types_and_options_can_be_given(home, convert):
    home.write("work/data", "part\tcount\nCafé\t4\n")
    convert("data", "result", "--from", "tab", "--to", "csv", "--delimiter", ";", "--encoding", "cp1252")
    assert (home / "work/result").read_bytes() == b"part;count\r\nCaf\xe9;4\r\n"


def test_a_large_file_of_the_same_type_is_copied_byte_for_byte(home, convert):
    large = home.write("work/large.csv", TABLE * 20_000)
    convert("large.csv", "copy.csv")
    assert (home / "work/copy.csv").read_bytes() == large.read_bytes()


@pytest.mark.parametrize("folder", ["work", "templates"])
def test_a_template_is_found_here_or_in_the_home(home, convert, folder):
    home.write(f"{folder}/t.tml", "{{ stem }}: {{ rows[0].part }}")
    convert("in.csv", "out.txt", "--template", "t.tml")
    assert (home / "work/out.txt").read_text() == "in: 007"


def test_a_failure_halfway_exits_1_and_leaves_the_earlier_output_alone(home, convert):
    home.write("work/out.txt", "earlier")
    home.write("templates/t.tml", "{% for n in range(50000) %}a line\n{% endfor %}{{ nothing }}")
    assert "line 2" in convert("in.csv", "out.txt", "--template", "t.tml", status=1).stderr
    assert sorted(os.listdir(home / "work")) == ["in.csv", "out.txt"]
    assert (home / "work/out.txt").read_text() == "earlier"


def test_a_conversion_that_hangs_is_ended_at_the_limit(home, convert):
    home.settings(limits={"conversion_time": "1s"})
    home.write(
        "templates/t.tml", "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    )
    assert "conversion_time" in convert("in.csv", "out.txt", "--template", "t.tml", status=1).stderr
    assert os.listdir(home / "work") == ["in.csv"]


def test_an_earlier_output_is_kept_unless_it_is_to_be_replaced(home, convert):
    home.write("work/out.tab", "earlier")
    convert("in.csv", "out.tab")
    convert("in.csv", "out.tab", "--replace")
    (backup,) = (home / "work").glob("out ?*.tab")
    assert backup.read_text() == "earlier"
    assert (home / "work/out.tab").read_text() == TABLE.replace(",", "\t")


def test_the_input_is_never_overwritten_even_under_another_name(home, convert):
    (home / "work/alias.htm").symlink_to("in.csv")
    assert "being converted" in convert("in.csv", "alias.htm", "--replace", status=2).stderr
    assert (home / "work/in.csv").read_text() == TABLE


def test_a_pipe_is_written_to_and_not_replaced(home, convert):
    pipe, got = home / "work/pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: got.append(pipe.read_text()), daemon=True)
    reader.start()
    convert("in.csv", "pipe", "--to", "tab")
    reader.join(10)
    assert got == [TABLE.replace(",", "\t")] and pipe.is_fifo()


def test_a_conversion_that_the_settings_rule_out_lists_the_valid_ones(home, convert):
    home.settings(conversions={"csv": ["htm"]})
    assert "csv, htm" in convert("in.csv", "out.xls", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("gone.csv", "new/out.htm"), "gone.csv can't be read"),
        (("in.csv", "out.what"), "--to"),
        (("in.csv", "out.htm", "--from", "cvs"), "not a data type"),
        (("in.csv", "out.htm", "--template", "gone.tml"), "no template"),
        (("in.csv", "out.htm", "--paper", "b5"), "a4"),
        (("in.csv", "."), "is a folder"),
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(home, convert, arguments, words):
    assert words in convert(*arguments, status=2).stderr
    assert os.listdir(home / "work") == ["in.csv"]
