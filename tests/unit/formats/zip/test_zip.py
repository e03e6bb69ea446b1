import io
import zipfile

import pytest

from dispatcher_gui.formats.zip.archives import walk
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Piece, Rules
from tests.support.conversions import SPOOL, convert, csv_rows, file, join


def unpacked(*arguments):
    return [entry.file for entry in walk(*arguments)]


def zipped(contents, name="a.zip"):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in contents.items():
            archive.writestr(path, data)
    return file(name, stream.getvalue())


def contents(output):
    archive = zipfile.ZipFile(io.BytesIO(output.read()))
    return {name: archive.read(name) for name in archive.namelist()}


def test_anything_is_zipped_as_its_own_bytes_under_its_own_name():
    assert contents(convert(file("Größe.bin", b"\0\xff"), "zip")) == {"Größe.bin": b"\0\xff"}


def test_joining_keeps_every_member_under_a_distinct_name():
    joined = join("all.zip", zipped({"d/a.txt": "1", "a.txt": "2"}), Piece(file("A.txt", "3"), "zip"))
    assert contents(joined) == {"d/a.txt": b"1", "a.txt": b"2", "A (2).txt": b"3"}


def test_members_are_named_by_path_without_folders_or_finder_litter():
    found = unpacked(zipped({"d/": "", "d\\a.csv": "x", "__MACOSX/._a": "", "b.zip": "y"}), Rules(), SPOOL)
    assert [(each.name, each.read()) for each in found] == [("d/a.csv", b"x"), ("b.zip", b"y")]


def test_a_name_in_unmarked_utf_8_is_read_as_such():
    data = zipped({"cafXX.txt": "x"}).read().replace(b"cafXX", "café".encode())
    assert unpacked(file("a.zip", data), Rules(), SPOOL)[0].name == "café.txt"


def test_members_at_every_level_are_converted_and_joined():
    source = zipped({"a.csv": "n,m\n1,2\n", "in.zip": zipped({"b.tsv": "n\tm\n3\t4\n"}).read()})
    assert csv_rows(convert(source, "csv")) == [["n", "m"], ["1", "2"], ["3", "4"]]


def test_a_member_that_cannot_be_converted_is_named():
    with pytest.raises(DispatcherError, match=r"In a\.zip: b\.bin"):
        convert(zipped({"a.csv": "n\n1", "b.bin": "x"}), "csv")


@pytest.mark.parametrize("path", ["../a", "/etc/a", "C:\\a", "d/../../a", "..\\a"])
def test_no_member_leaves_its_folder(path):
    with pytest.raises(DispatcherError, match="outside the archive's folder"):
        unpacked(zipped({path: "x"}), Rules(), SPOOL)


@pytest.mark.parametrize("limit", [{"archive_members": 2}, {"archive_size": 1500}, {"archive_depth": 1}])
def test_limits_bind_all_the_levels_together(limit):
    source = zipped({"a.txt": "x" * 1000, "in.zip": zipped({"b.txt": "y" * 1000}).read()})
    with pytest.raises(DispatcherError, match=next(iter(limit))):
        convert(source, "asc", rules=Rules(**limit))


def test_a_bad_archive_fails_with_its_cause():
    whole = zipped({"a.txt": "some words " * 50}).read()
    locked = bytearray(whole)
    locked[whole.index(b"PK\x01\x02") + 8] |= 1
    flipped = whole[:40] + b"\xff\xff" + whole[42:]
    causes = {
        "encrypted": locked,
        "cut short": whole[:50],
        "damaged: ": flipped,
        "empty": b"",
        "RAR": b"Rar!",
    }
    for cause, data in causes.items():
        with pytest.raises(DispatcherError, match=cause):
            unpacked(file("a.zip", bytes(data)), Rules(), SPOOL)


def test_members_can_be_unpacked_one_at_a_time():
    whole = zipped({"a.txt": "one", "b.txt": "two"}).read()
    at = whole.rindex(b"b.txt", 0, whole.index(b"PK\x01\x02")) + 5
    found = walk(file("a.zip", whole[:at] + b"??" + whole[at + 2 :]), Rules(), SPOOL)
    assert next(found).file.read() == b"one"
    with pytest.raises(DispatcherError, match=r"b\.txt"):
        next(found)
