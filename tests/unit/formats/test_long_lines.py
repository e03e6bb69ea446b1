"""A line that would fill the memory is refused before it is read."""

import pytest

from dispatcher_gui.formats.text_streams import refuse_long_lines
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Rules
from tests.support.conversions import convert, file

LIMIT = 50_000_000


def file_with_line(path, length, end):
    path.write_bytes((b"x" * 50_000 + end) * 30 + b"y" * length + end + b"last")
    return File.at(path)


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_line_past_the_limit_is_refused(tmp_path, name):
    with pytest.raises(DispatcherError, match=f"{name} has a line of more than 50 ?MB"):
        convert(file_with_line(tmp_path / name, LIMIT + 1, b"\n"), "htm")
    (tmp_path / name).unlink()


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_a_line_at_the_limit_is_let_through(tmp_path, end):
    refuse_long_lines(file_with_line(tmp_path / "a.txt", LIMIT, end))
    (tmp_path / "a.txt").unlink()


def test_a_long_line_is_converted_whole(tmp_path):
    assert b"y" * 100_000 in convert(file_with_line(tmp_path / "a.txt", 100_000, b"\n"), "htm").read()


@pytest.mark.parametrize("data_type", ["json", "xml", "ador", "htm"])
def test_a_table_that_would_not_fit_in_memory_is_refused_by_its_size(data_type):
    table = convert(file("a.csv", "item,price\n" + "bolt,1.50\n" * 100), data_type)
    assert b"bolt" in convert(table, "csv", rules=Rules(conversion_memory=table.size * 10)).read()
    with pytest.raises(DispatcherError, match=r"too large to read as a table.*raise conversion_memory"):
        convert(table, "csv", rules=Rules(conversion_memory=table.size * 9))
