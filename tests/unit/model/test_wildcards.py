import random
from fnmatch import fnmatchcase

import pytest

from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.wildcards import pattern_for, wildcards_for


@pytest.mark.parametrize(
    ("typed", "pattern"),
    [
        ("*.pdf", r".*\.pdf"),
        (".pdf", r".*\.pdf"),
        ("*.*", ".*"),
        ("invoice.*", ""),
        (r".*\.pdf", ""),
        ("a.csv", ""),
    ],
)
def test_only_what_is_not_meant_as_a_regular_expression_is_offered_one(typed, pattern):
    assert pattern_for(typed) == pattern


@pytest.mark.parametrize(
    ("pattern", "wildcards"),
    [
        (r".*\.(pdf|tiff?)", "*.pdf, *.tif, *.tiff"),
        (r"\d+\.csv", ""),
        (r"(?P<n>.*)\.csv", ""),
        ("a|b(c|d)", ""),
    ],
)
def test_a_pattern_is_shown_as_wildcards_where_they_say_the_same(pattern, wildcards):
    assert wildcards_for(pattern) == wildcards


def test_the_offered_pattern_takes_the_names_that_the_wildcards_do():
    chance = random.Random(16)
    for _ in range(200):
        typed = "a*" + "".join(chance.choices("ab.?-&", k=chance.randint(0, 3)))
        pattern = NamePattern(pattern_for(typed))
        assert wildcards_for(pattern.pattern) == typed
        for name in ("".join(chance.choices("ab.-&", k=chance.randint(1, 5))) for _ in range(20)):
            assert bool(pattern.fullmatch(name)) == fnmatchcase(name, typed)
