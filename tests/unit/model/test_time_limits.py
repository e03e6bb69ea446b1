"""No pattern and no field template keeps a thread of the engine busy for long."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dispatcher_gui.model import timed_sandbox
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import holds, render
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.profiles import ProfileSettings

ENDLESS, LONG_NAME = r"(a|aa)+\.csv", "a" * 90 + "b.csv"


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.setattr(timed_sandbox, "MOST_SECONDS", 0.1)


def in_a_thread(function, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function, *arguments).result()


def test_a_name_that_takes_too_long_does_not_match_and_is_reported_once():
    pattern = NamePattern(ENDLESS)
    assert in_a_thread(pattern.fullmatch, LONG_NAME) is None
    [words] = pattern.report_slow_names()
    assert LONG_NAME in words
    assert pattern.fullmatch(LONG_NAME) is None
    assert pattern.report_slow_names() == []
    assert pattern.fullmatch("aaa.csv")


def test_a_name_that_takes_long_but_less_than_the_limit_still_matches():
    pattern, name, seconds = NamePattern(ENDLESS + "|(?P<rest>.*)"), "b.csv", 0
    while seconds < 0.05:  # each letter adds about two thirds to the time
        name, start = "a" + name, time.thread_time()
        assert pattern.fullmatch(name)["rest"] == name
        seconds = time.thread_time() - start


@pytest.mark.parametrize("pattern", [r"(\w+\s?)+\.csv", "(a+)+b", r"(?P<a>_?[a-z0-9]+)*\.pdf"])
def test_a_repeated_repetition_is_a_valid_pattern(pattern):
    assert ProfileSettings(pattern=pattern).pattern == pattern


def test_a_count_that_would_fill_the_memory_is_refused():
    with pytest.raises(ValueError, match="more repeats"):
        NamePattern(r"\d{99999999}")


PIECES = ["a", "É", ".", ".*?", "(b|1)?", "(?!a)", "[^_]+", r"\d", r"\w+", r"(?P<x>\w{1,2})", r"\s", r"\b"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4, unique=True), st.text("aAbé1_. ", max_size=5)
)
def test_patterns_match_as_pythons_own_do(pieces, name):
    written = "".join(pieces)
    ours, pythons = NamePattern(written).fullmatch(name), re.fullmatch(written, name, re.I | re.S)
    assert (ours and ours.groupdict()) == (pythons and pythons.groupdict())


def test_a_slow_name_is_left_with_a_notification_and_the_others_are_taken(home):
    home.profile("in", pattern=ENDLESS)
    for name in LONG_NAME, "aa.csv":
        home.drop(f"in/{name}")
    home.once()
    assert (home.names("out"), home.names("in")) == (["aa.csv"], [LONG_NAME])
    assert "took too long to compare with aaa" in home.run("notifications").stdout


@pytest.mark.parametrize(
    "template",
    [
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
        "{% for a in name %}{% for b in name %}{% for c in name if false %}{% endfor %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
        "{% for a in [1, 2] recursive %}{% if loop.depth < 60 %}{{ loop([1, 2]) }}{% endif %}{% endfor %}",
        "{{ [1] | slice(99999999999) | select | list }}",
        "{{ ([name] * 999999) | map('wordwrap', 1) | map('length') | max }}",
    ],
)
def test_a_field_template_that_would_run_for_hours_is_stopped(short_limit, template):
    with pytest.raises(DispatcherError, match="takes too long"):
        in_a_thread(render, template, {"name": "x" * 5000})


def test_each_run_of_a_template_has_the_whole_limit(short_limit):
    condition = "range(size) | map('string') | list | length == size"
    end = time.thread_time() + 2 * timed_sandbox.MOST_SECONDS
    while time.thread_time() < end:
        assert holds(condition, {"size": 50})


def test_loops_keep_what_jinja_gives_them():
    template = "{% for n in names if n != 'b' %}{{ n | upper }}{{ loop.revindex }}{% endfor %}"
    assert render(template, {"names": ["a", "b", "c"]}) == "A2C1"
