"""A line that would fill the memory is refused before it is read."""

import pytest

from dispatcher_gui.formats import text_streams
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File
from tests.support.conversions import convert


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr(text_streams, "_LONGEST_LINE", 100_000)


def file_with_line(path, length, end):
    path.write_bytes((b"x" * 50_000 + end) * (CHUNK // 50_000 + 1) + b"y" * length + end + b"last")
    return File.at(path)


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_a_line_past_the_limit_is_refused(tmp_path, name):
    with pytest.raises(DispatcherError, match=f"{name} has a line of more than"):
        convert(file_with_line(tmp_path / name, 100_001, b"\n"), "htm")


@pytest.mark.parametrize("end", [b"\n", b"\r", b"\r\n"])
def test_a_line_at_the_limit_is_converted(tmp_path, end):
    assert b"y" * 100_000 in convert(file_with_line(tmp_path / "a.txt", 100_000, end), "htm").read()
