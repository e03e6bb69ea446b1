"""Conditions that are made of comparisons, each of a field with a value. They can be read, written and put in words."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from datetime import date
from functools import cache
from typing import Literal

from dispatcher_gui.model.field_markers import quoted, title_of

Language = Literal["template", "formula"]
"""That of `when`, which is Jinja's, or that of the table steps, which is SQL."""


@dataclass(frozen=True)
class Comparator:
    """One way to compare. It is written in the first of its spellings, where F is the field and V the value."""

    words: str
    template: tuple[str, ...]
    formula: tuple[str, ...]
    is_ordered: bool = False
    in_any_capitals: tuple[str, str] | None = None
    """Its spellings in a template and in a formula when capitals don't count."""

    def spelling_in_any_capitals(self, language: Language) -> str:
        return self.in_any_capitals[language == "formula"] if self.in_any_capitals else ""

    @property
    def takes_value(self) -> bool:
        return "V" in self.template[0]


IS = Comparator(
    "is",
    ("F == V", "F in [ V , N ]"),
    ("F = V", "F == V"),
    in_any_capitals=("F | lower == V | lower", "lower ( F ) = lower ( V )"),
)
IS_NOT = Comparator(
    "is not",
    ("F != V", "F not in [ V , N ]"),
    ("F <> V", "F != V"),
    in_any_capitals=("F | lower != V | lower", "lower ( F ) <> lower ( V )"),
)
IS_FILLED = Comparator("is filled in", ("F", "F != B"), ("F <> B", "F != B", "F is not null"))
IS_BLANK = Comparator("is blank", ("not F", "F == B"), ("F = B", "F is null"))
COMPARATORS = (
    IS,
    IS_NOT,
    IS_FILLED,
    IS_BLANK,
    Comparator(
        "contains",
        ("V in F",),
        ("contains ( F , V )",),
        in_any_capitals=("V | lower in F | lower", "contains ( lower ( F ) , lower ( V ) )"),
    ),
    Comparator(
        "doesn't contain",
        ("V not in F",),
        ("not contains ( F , V )",),
        in_any_capitals=("V | lower not in F | lower", "not contains ( lower ( F ) , lower ( V ) )"),
    ),
    Comparator(
        "starts with",
        ("F .startswith ( V )",),
        ("starts_with ( F , V )",),
        in_any_capitals=(
            "( F | lower ) .startswith ( V | lower )",
            "starts_with ( lower ( F ) , lower ( V ) )",
        ),
    ),
    Comparator(
        "ends with",
        ("F .endswith ( V )",),
        ("ends_with ( F , V )",),
        in_any_capitals=("( F | lower ) .endswith ( V | lower )", "ends_with ( lower ( F ) , lower ( V ) )"),
    ),
    Comparator("is more than", ("F > V",), ("F > V",), is_ordered=True),
    Comparator("is at least", ("F >= V",), ("F >= V",), is_ordered=True),
    Comparator("is less than", ("F < V",), ("F < V",), is_ordered=True),
    Comparator("is at most", ("F <= V",), ("F <= V",), is_ordered=True),
)
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_NAME = r"(?!(?i:not|and|or|in|is|true|false|none|null|current_date)\b)[^\W\d]\w*"
_TEMPLATE_TEXT = r"""(?:'(?:[^'\\]|\\['"\\])+'|"(?:[^"\\]|\\['"\\])+")"""
_PIECES: dict[Language, dict[str, str]] = {
    "template": {
        "F": rf"(?P<field>(?:date|now)\.strftime\('%Y-%m(?:-%d)?'\)|{_NAME}(?:\.{_NAME}|\[{_TEMPLATE_TEXT}\])?)",
        "V": rf"(?P<value>{_TEMPLATE_TEXT}|{_NUMBER})",
        "N": rf"(?P<number>{_NUMBER})",
        "B": "(?:''|\"\")",
    },
    "formula": {
        "F": rf'(?P<field>{_NAME}|"(?:[^"]|"")+")',
        "V": rf"(?P<value>'(?:[^']|'')+'|{_NUMBER})",
        "B": "''",
    },
}


@dataclass(frozen=True)
class Comparison:
    """A field, as a template writes it, or a column's name, compared with a value."""

    field: str
    comparator: Comparator
    value: str = ""
    matches_case: bool = False
    written: str = dataclass_field(default="", compare=False)
    """The text that it was read from. That is kept until the comparison is changed."""

    @property
    def has_case(self) -> bool:
        """Whether it compares with letters, so that `matches_case` makes a difference."""
        return bool(self.comparator.in_any_capitals) and self.value.lower() != self.value.upper()

    @property
    def problem(self) -> str:
        """Why it can't be used yet."""
        if not self.field:
            return "Choose a field."
        if self.written or not self.comparator.takes_value:
            return ""
        if not self.value:
            return "Enter the value to compare with."
        if self.comparator.is_ordered and not (_is_number(self.value) or _is_day(self.value)):
            return "Enter a number such as 1250.50, or a date such as 2027-03-31."
        return ""


@dataclass(frozen=True)
class Comparisons:
    """Comparisons of which all must hold, or any one. With none, the condition always holds."""

    each: Sequence[Comparison] = ()
    joined_by: Literal["and", "or"] = "and"


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(_NUMBER, text))


def _is_day(text: str) -> bool:
    with suppress(ValueError):
        return date.fromisoformat(text).isoformat() == text
    return False


def without_braces(condition: str) -> str:
    """A condition may be written between {{ and }}."""
    bare = condition.strip()
    return bare[2:-2].strip() if bare.startswith("{{") and bare.endswith("}}") else bare


def read_condition(text: str, language: Language = "template") -> Comparisons | None:
    """None if it is more than comparisons that are joined in one way."""
    rest, found, joins = without_braces(text), [], set()
    while rest:
        match, comparator, matches_case = next(
            (
                (match, each, exact)
                for pattern, each, exact in _spellings(language)
                if (match := pattern.match(rest))
            ),
            (None, IS, False),
        )
        if not match or not (comparison := _comparison(match, comparator, matches_case, language)):
            return None
        found.append(comparison)
        joins.add((match["join"] or "").lower())
        rest = rest[match.end() :]
    if {"and", "or"} <= joins:
        return None
    return Comparisons(tuple(found), "or" if "or" in joins else "and")


@cache
def _spellings(language: Language) -> list[tuple[re.Pattern[str], Comparator, bool]]:
    """Each with whether capitals count in it."""

    def pattern_of(spelling: str) -> re.Pattern[str]:
        pieces = [
            _PIECES[language].get(piece) or (rf"\b{piece}\b" if piece.isidentifier() else re.escape(piece))
            for piece in spelling.split()
        ]
        whole = r"\s*".join(pieces)
        flags = re.IGNORECASE if language == "formula" else re.NOFLAG
        return re.compile(rf"(?P<whole>{whole})\s*(?:\Z|\b(?P<join>and|or)\b\s*(?=\S))", flags)

    exact = [(spelling, each, True) for each in COMPARATORS for spelling in getattr(each, language)]
    loose = [(each.spelling_in_any_capitals(language), each, False) for each in COMPARATORS]
    return [(pattern_of(spelling), each, is_exact) for spelling, each, is_exact in exact + loose if spelling]


def _comparison(
    match: re.Match[str], comparator: Comparator, matches_case: bool, language: Language
) -> Comparison | None:
    parts = match.groupdict()
    value = _unquoted(parts.get("value", ""), language)
    if parts.get("number", value) != value:
        return None
    name = _unquoted(match["field"], language) if language == "formula" else match["field"]
    comparison = Comparison(name, comparator, value, written=match["whole"])
    return replace(comparison, matches_case=matches_case and comparison.has_case)


def _unquoted(text: str, language: Language) -> str:
    if not text.startswith(("'", '"')):
        return text
    inside = text[1:-1]
    return inside.replace(text[0] * 2, text[0]) if language == "formula" else re.sub(r"\\(.)", r"\1", inside)


def write_condition(
    condition: Comparisons, language: Language = "template", numbers: Sequence[str] = ()
) -> str:
    """`numbers` are the fields that are known to be numbers.

    An unfinished comparison makes the condition invalid, since leaving it out would let more packets through.
    """
    written = [_written(each, language, each.field in numbers) for each in condition.each]
    return f" {condition.joined_by} ".join(written)


def in_formula(column: str) -> str:
    """A column's name as a formula writes it."""
    return '"' + column.replace('"', '""') + '"'


def _written(comparison: Comparison, language: Language, is_number_field: bool) -> str:
    name, comparator, value = comparison.field, comparison.comparator, comparison.value
    if language == "formula":
        name = in_formula(name)
    if comparison.problem:
        return f"{name} ?"
    if comparison.written:
        return comparison.written
    spellings, is_number = getattr(comparator, language), _is_number(value)
    spelling, is_bare = spellings[0], is_number and comparator.is_ordered
    if language == "formula":
        text = "'" + value.replace("'", "''") + "'"
    else:
        text = quoted(value)
        if comparator in (IS, IS_NOT) and is_number:
            # A template's 41 never equals its '41', and the field may turn out to be either.
            spelling, is_bare = spellings[0 if is_number_field else 1], is_number_field
        elif comparator in (IS_FILLED, IS_BLANK) and is_number_field:
            spelling = spellings[1]  # 0 is not blank
    if comparison.has_case and not comparison.matches_case:
        spelling = comparator.spelling_in_any_capitals(language)
    pieces = {"F": name, "V": value if is_bare else text, "N": value, "B": "''"}
    closed_up = re.sub(r"(?<=[(\[]) | (?=[.,()\]])", "", spelling)
    return re.sub("[FVNB]", lambda piece: pieces[piece[0]], closed_up)


def is_unfinished(text: str) -> bool:
    """Whether `write_condition` was given a comparison that lacks its field or value."""
    return bool(re.search(r"\?(?:$| and | or )", text))


def in_words(text: str, language: Language = "template") -> str:
    """Such as "customer's Email is filled in". A condition that is more than comparisons stays as it is."""
    if (condition := read_condition(text, language)) is None:
        return "… (unfinished)" if is_unfinished(text) else without_braces(text)
    return f" {condition.joined_by} ".join(_comparison_in_words(each, language) for each in condition.each)


def _comparison_in_words(comparison: Comparison, language: Language) -> str:
    name = title_of(comparison.field) if language == "template" else comparison.field
    value = comparison.value
    shown = value if _is_number(value) or _is_day(value) or not value else f"“{value}”"
    return f"{name} {comparison.comparator.words} {shown}".rstrip()
