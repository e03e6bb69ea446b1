import random
from dataclasses import replace
from datetime import datetime
from decimal import Decimal

import pytest

from dispatcher_gui.model import expressions
from dispatcher_gui.model.conditions import (
    COMPARATORS,
    Comparison,
    Comparisons,
    in_words,
    read_condition,
    write_condition,
)
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import holds
from dispatcher_gui.model.field_markers import FILE_DATE, column_expression, with_markers, without_markers
from dispatcher_gui.model.profiles import TargetSettings
from dispatcher_gui.steps.formulas.syntax import parse

BY_WORDS = {each.words: each for each in COMPARATORS}
AWKWARD = [
    "a",
    "O'Neil",
    'say "x"',
    "'\"",
    "x and y",
    "C:\\in",
    "0041",
    "41",
    "-2.50",
    "F",
    "{{ x }}",
    "Größe",
    "a.b",
]


def built(field, words, value="", numbers=()):
    return write_condition(Comparisons([Comparison(field, BY_WORDS[words], value)]), numbers=numbers)


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("customer.Email", "template", "customer's Email is filled in"),
        ("{{ not customer['Post code'] }}", "template", "customer's Post code is blank"),
        ("ext=='pdf' and size > 100", "template", "file ending is “pdf” and file size is more than 100"),
        ("notes or 'x' not in order", "template", "notes is filled in or order doesn't contain “x”"),
        (
            """status <> 'old' AND "Unit price" >= 5""",
            "formula",
            "status is not “old” and Unit price is at least 5",
        ),
        ("price is null or price > 5", "formula", "price is blank or price is more than 5"),
    ],
)
def test_a_condition_is_put_in_words(text, language, words):
    assert in_words(text, language) == words


@pytest.mark.parametrize(
    "text",
    [
        "a and b or c",
        "not a == 'x'",
        "a == b",
        "true",
        "a in ['1', 2]",
        "a | length > 2",
        "a and",
        "a > 1 > 0",
    ],
)
def test_a_condition_that_is_more_than_comparisons_stays_text(text):
    assert read_condition(text) is None
    assert in_words(text) == text


@pytest.mark.parametrize("language", ["template", "formula"])
def test_any_built_condition_is_valid_and_reads_back_the_same(language):
    chance = random.Random(16)
    for _ in range(60):
        comparisons = []
        for comparator in chance.choices(COMPARATORS, k=chance.randint(2, 3)):
            column, value = chance.choices(AWKWARD, k=2)
            value = chance.choice(["12", "-0.5", "2027-03-31"]) if comparator.is_ordered else value
            name = column_expression("row", column) if language == "template" else column
            comparison = Comparison(name, comparator, value if comparator.takes_value else "")
            comparisons.append(
                replace(comparison, matches_case=comparison.has_case and chance.random() < 0.5)
            )
        condition = Comparisons(tuple(comparisons), chance.choice(["and", "or"]))
        text = write_condition(condition, language)
        (expressions.check_condition if language == "template" else parse)(text)
        assert read_condition(text, language) == condition, text


def test_a_built_condition_means_what_it_says_whatever_the_kind_of_its_field():
    fields = {"text": "41", "code": "0041", "amount": Decimal("41.00"), "zero": Decimal(0)}
    fields |= {"date": datetime(2027, 3, 31, 12), "city": "Leeds"}
    true = [
        built("text", "is", "41"),
        built("amount", "is", "41"),
        built("code", "is", "0041"),
        built("code", "is not", "41"),
        built("zero", "is filled in", numbers=["zero"]),
        built("amount", "is more than", "40.99"),
        built("city", "is", "LEEDS"),
        built("city", "starts with", "lE"),
        built("city", "ends with", "DS"),
        built("city", "contains", "EE"),
        built("amount", "is not", "none"),
        built("code", "starts with", "00"),
        built(FILE_DATE, "is at most", "2027-03-31"),
    ]
    assert [text for text in true if not expressions.holds(text, fields)] == []
    assert not expressions.holds(built("city", "doesn't contain", "EE"), fields)
    assert not expressions.holds(built("amount", "is not", "41"), fields)


@pytest.mark.parametrize("value", ["", "1,000", "31/03/2027"])
def test_an_unfinished_comparison_makes_the_condition_invalid(value):
    with pytest.raises(DispatcherError, match="unfinished"):
        expressions.check_condition(built("total", "is more than", value))


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ('row.email = ""', "write == in place of ="),
        ("a <> 'x=y'", "write != in place of <>"),
        ("a == “x”", "straight quotes"),
        ("a == 'x", "never closed"),
        ("a AND b", "small letters"),
        ("a && b", "the words and, or"),
        ("{{ a }} == 'x'", "without {{ and }}"),
        ("row.Post code", r"row\['Post code'\]"),
        ("(a or b", "bracket"),
        ("a | nothing", "No filter named 'nothing'"),
    ],
)
def test_a_mistyped_condition_gets_a_plain_hint(typed, hint):
    with pytest.raises(ValueError, match=hint) as raised:
        TargetSettings(when=typed)
    assert "not not" not in str(raised.value)


def test_a_condition_that_fails_on_a_packet_is_quoted_as_it_was_written():
    with pytest.raises(
        DispatcherError, match=r'The condition "total > 5" can.t be decided: it compares a text'
    ):
        expressions.holds("total > 5", {"total": "7"})


def test_fields_are_shown_as_markers():
    template = '{{stem}} for {{ customer["Post code"] }}: {{ total | money }}'
    shown = "‹file name without its ending› for ‹customer's Post code›: ‹total | money›"
    assert with_markers(template) == shown


def test_markers_give_back_a_template_that_means_the_same():
    chance = random.Random(16)
    pieces = [
        "{{ name }}",
        "{{name}}",
        "{{ '}}' }}",
        " {{- name }}",
        "{% if name %}x{% endif %}",
        "it's ",
        "\n",
        "›",
    ]
    pieces += [f"{{{{ {column_expression('row', column)} }}}}" for column in AWKWARD]
    fields = {"name": "a.csv", "row": {column: column.upper() for column in AWKWARD}}
    for _ in range(100):
        template = "".join(chance.choices(pieces, k=4))
        again = without_markers(with_markers(template))
        assert expressions.render(again, fields) == expressions.render(template, fields)


def test_an_extension_is_compared_in_any_letter_case():
    scan = {"ext": "PDF"}
    assert holds("ext == 'pdf'", scan) and holds("ext in ['tif', 'pdf']", scan)
    assert not holds("ext != 'pdf'", scan) and not holds("ext == 'csv'", scan)
