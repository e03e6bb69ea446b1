"""The window's rules that need no Qt."""

import tomllib
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.app.window.config_files import read, save
from dispatcher_gui.app.window.log_tail import LogTail
from dispatcher_gui.app.window.schedule_choices import ScheduleChoices, choices_of, expression_of
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.schedules import Schedule

WRITTEN = """# Top.
name = "a"  # beside
retry = { attempts = 2 }
headers.one = "1"

[source]  # where from
type = "folder"

[[targets]]
type = "folder"
path = "one"  # first

[[targets]]
type = "folder"
path = "two"  # second
"""
keys = st.sampled_from(["name", "type", "path", "attempts", "one", "//a/b", "é"])
plain = st.text(max_size=8) | st.text("a\\'\"\n\r", max_size=6) | st.integers(-9, 9) | st.booleans()
flat = st.dictionaries(keys, plain | st.lists(st.text(max_size=3), max_size=2), max_size=3)
table = st.dictionaries(keys, plain | flat, max_size=3)
profiles = st.fixed_dictionaries(
    {},
    optional={
        "name": plain,
        "poll": plain,
        "retry": table,
        "headers": table,
        "source": table,
        "other": table,
        "targets": st.lists(table, min_size=1, max_size=3),
    },
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["", WRITTEN, WRITTEN.replace("\n", "\r\n")]), profiles)
def test_a_revised_file_says_exactly_the_new_data(text, data):
    assert tomllib.loads(revised(text, data)) == data


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_notepad_saves_it_is_edited_with_its_line_ends_kept(tmp_path, encoding):
    path = tmp_path / "a.toml"
    path.write_bytes('# Café.\r\nname = "Größe"\r\n'.encode(encoding))
    document = read(path)
    save(Home(tmp_path), document, revised(document.text, document.data | {"poll": "5s"}))
    assert path.read_bytes() == '# Café.\r\nname = "Größe"\r\npoll = "5s"\r\n'.encode()


def test_a_target_keeps_its_comments_when_the_one_before_it_is_removed():
    data = tomllib.loads(WRITTEN)
    text = revised(WRITTEN, data | {"targets": [data["targets"][1] | {"convert": "pdf"}]})
    assert ["# first" in text, "# second" in text, "# beside" in text] == [False, True, True]


hours = st.integers(0, 23)
choices = st.builds(
    ScheduleChoices,
    st.sampled_from(["once", "minutes", "hours"]),
    hours,
    st.integers(0, 59),
    st.integers(1, 23),
    hours,
    hours,
    st.sampled_from(["daily", "weekly", "date", "nth", "last", "first working", "last working"]),
    st.sets(st.integers(0, 6), min_size=1).map(sorted).map(tuple),
    st.integers(1, 31),
    st.sampled_from([-1, 1, 2, 3, 4, 5]),
    st.integers(0, 6),
)


def times(expression):
    return Schedule.parse(expression, "UTC").upcoming(datetime(2026, 1, 1, tzinfo=UTC), 30)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(choices)
def test_choices_give_a_valid_expression_that_reads_back(chosen):
    expression = expression_of(chosen)
    assert expression_of(choices_of(expression)) == expression
    if chosen.days in ("weekly", "nth"):
        wanted = chosen.weekdays if chosen.days == "weekly" else [chosen.weekday]
        assert {time.weekday() for time in times(expression)} <= {*wanted}
    assert len(times(expression)) == 30


@pytest.mark.parametrize(
    "written", ["30 9 * * 1-5", "*/10 * * * 0", "0 0 8/4 ? * 7-2", "0 5 * ? * *", "0 0 * * 0-7"]
)
def test_other_spellings_give_choices_with_the_same_times(written):
    assert times(expression_of(choices_of(written))) == times(written)


@pytest.mark.parametrize(
    "written", ["15 0 9 * * ?", "0 0 9 * 3 ?", "0 0 9,17 * * ?", "0 0 9 L-3 * ?", "0 9 1 * 1"]
)
def test_an_expression_that_says_more_than_the_choices_gives_none(written):
    assert choices_of(written) is None


def test_the_log_is_followed_through_a_half_written_line_and_a_rotation(tmp_path):
    path, stamp = tmp_path / "d.log", "2026-03-01 09:30:00"
    tail = LogTail(path)
    assert tail.read() == []
    path.write_text(f"{stamp} ERROR   [a] one\n    more\n{stamp} INFO    tw")
    assert [line[1:] for line in tail.read()] == [(2, "a", "one"), (2, "a", "more")]
    with open(path, "a") as file:
        file.write("o\n")
    path.rename(tmp_path / "d.log.1")
    path.write_text(f"{stamp} INFO    three\n")
    assert [line.text for line in tail.read()] == ["two", "three"]
