"""Chooses the rule that reads a value which was pointed at.

A label is best, since it moves with its value. Then comes the wording around the value, and last its place. A rule is
chosen only if the step's own reader finds just that value with it. The place is an area even in a text report,
since a column and a width would cut a longer value short.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from dispatcher_gui.app.window.pages.field_names import suggested_name
from dispatcher_gui.app.window.pages.pointed_text import PointedText, has_digit, is_month, pointed_text
from dispatcher_gui.app.window.pages.shown_page import shown_part
from dispatcher_gui.formats.pages.page_view import Area, PageView
from dispatcher_gui.formats.pages.paged_file import PagedFile
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.table_options import TableOptions
from dispatcher_gui.model.written_dates import is_date
from dispatcher_gui.model.written_numbers import number_readings
from dispatcher_gui.steps.fields.labels import Sighting
from dispatcher_gui.steps.fields.readers import POINTS_PER_MM, PageReader
from dispatcher_gui.steps.fields.settings import FieldRule
from dispatcher_gui.steps.fields.values import page_fields

Rule = dict[str, Any]
"""An entry of `read`, as it is written in a profile."""
_PAGES_COMPARED = 24
_LONGEST_LABEL = 5
"""Words."""
_BARCODE_REACH = 170
"""Points from a click, within which a barcode is looked for."""
_CODE = re.compile(r"(?P<letters>[^\W\d_]{2,}[-/.#]?)\d{2}[\w/.-]*")
_PAGE_ONE = re.compile(r"(?i)\b[^\W\d]+:? 1 (?:of|von|de|sur|van|di|/)(?= \d)")


@dataclass(frozen=True)
class _Candidate:
    """A way to find the value, with the words that a name can be made of."""

    way: Rule
    label: str = ""
    trust: Literal["sure", "likely", "doubtful"] = "sure"
    """Whether its label is one, and not somebody's data, such as a name beside a number or above a street."""


_Tried = tuple[_Candidate, list[list[str]]]
"""With the values that it found on each of the pages compared."""


def rule_for(
    pages: PagedFile, index: int, place: Area, others: Sequence[Rule], reading: TableOptions
) -> Rule:
    """`place` was dragged on the page `index`, or has no size and was clicked. `others` are the step's rules."""
    [(pointed, candidates)] = pages.read(partial(_candidates, place), [index])
    labels = [FieldRule(name="other", after=rule["after"]) for rule in others if rule.get("after")]
    compared = [index, *_spread(len(pages), index)]
    usable: list[_Tried] = []
    for candidate in candidates:
        read = partial(_values_on, PageReader([FieldRule(name="value", **candidate.way), *labels]))
        [here] = pages.read(read, [index])
        if len(here) == 1 and (not pointed or _is_same(here[0], pointed.text, candidate)):
            usable.append((candidate, pages.read(read, compared)))
    usable = _trusted(usable)
    if not usable:
        raise DispatcherError("That can't be read by itself. Drag a box around the whole value.")
    # Of those that fail on the fewest pages, the first. A page without the value is no failure.
    chosen, found = min(usable, key=lambda each: sum(len(values) > 1 for values in each[1]))
    kind = _kind_of(found, reading) if pointed else "text"
    fallback = {"number": "amount", "date": "document_date"}.get(kind, "value" if pointed else "barcode")
    name = suggested_name(chosen.label, fallback, [rule.get("name", "") for rule in others])
    return {"name": name, **chosen.way, **({} if kind == "text" else {"as": kind})}


def _trusted(tried: Sequence[_Tried]) -> list[_Tried]:
    """A label is proved by giving different values. A likely one also stands if no other rule finds other codes."""
    different = [{value for values in found for value in values} for _, found in tried]
    has_other_codes = any(sum(map(has_digit, values)) > 1 for values in different)
    accepted = ("sure",) if has_other_codes else ("sure", "likely")
    return [
        each
        for each, values in zip(tried, different, strict=True)
        if len(values) > 1 or each[0].trust in accepted
    ]


def start_text_at(pages: PagedFile, index: int, place: Area) -> str:
    """The words that were pointed at, as the text that starts a part. "Page 1 of 3" loses its last number."""
    [pointed] = pages.read(lambda page: pointed_text(shown_part(page), place), [index])
    if not (pointed and pointed.is_one_line):
        raise DispatcherError("Click words that appear on the first page of each part, and on no other.")
    page_one = _PAGE_ONE.search(pointed.phrase)
    return page_one[0] if page_one else pointed.text


def _spread(count: int, index: int) -> list[int]:
    """Other pages, in runs of three, so that both first and later pages of parts are among them."""
    step = max(3, 3 * count // _PAGES_COMPARED)
    starts = range(0, count, step)
    return [page for start in starts for page in range(start, min(start + 3, count)) if page != index]


def _values_on(reader: PageReader, page: PageView) -> list[str]:
    found: list[Sighting] = reader(shown_part(page))[0]
    return [*dict.fromkeys(str(each.text) for each in found)]


def _is_same(found: str, pointed: str, candidate: _Candidate) -> bool:
    """The words may hold the end of their label, as in "no:0041", or a currency sign that a label's value lacks."""
    found, pointed = "".join(found.split()), "".join(pointed.split())
    rest = pointed.removesuffix(found)
    if not found or rest == pointed:
        return False
    label = "".join(candidate.way.get("after", "").split())
    return not rest or (bool(label) and label.endswith(rest.rstrip("$£€¥₹.·_")))


def _candidates(place: Area, whole: PageView) -> tuple[PointedText | None, list[_Candidate]]:
    page = shown_part(whole)
    if not (pointed := pointed_text(page, place)):
        return None, [_without_words(page, place)]
    by_wording = [*_by_wording(pointed)] if pointed.is_one_line else []
    return pointed, [*by_wording, _Candidate({"area": _in_mm(pointed.room)})]


def _without_words(page: PageView, place: Area) -> _Candidate:
    if len(codes := page.barcodes()) == 1 and page.barcodes(place if place.width else _near(place)):
        return _Candidate({"barcode": True})
    if codes and place.width and page.barcodes(place):
        return _Candidate({"barcode": True, "area": _in_mm(place)})
    if len(codes) > 1:
        raise DispatcherError("There is no text there. To read one of the barcodes, drag a box around it.")
    if not page.has_text():
        raise DispatcherError("This page is a picture. Its text must be recognised before it can be read.")
    raise DispatcherError("There is no text there. Click a value, or drag a box around it.")


def _near(point: Area) -> Area:
    left, top = max(0, point.left - _BARCODE_REACH), max(0, point.top - _BARCODE_REACH / 3)
    return Area(left, top, 2 * _BARCODE_REACH, 2 * _BARCODE_REACH / 3)


def _in_mm(area: Area) -> list[float]:
    left, top, width, height = (round(side / POINTS_PER_MM, 1) for side in area)
    return [max(left, 0), max(top, 0), max(width, 0.1), max(height, 0.1)]


def _by_wording(pointed: PointedText) -> Iterator[_Candidate]:
    own_label = re.match(r"[^\d:]+:(?=.)", pointed.text)
    before = [*pointed.before, *own_label[0].split()] if own_label else pointed.before
    is_code = all(map(has_digit, pointed.text.split())) or is_date(pointed.text)
    for words, is_above in (before, False), (pointed.above, True):
        for label in _labels_in(words):
            if label.endswith((":", "：")):
                yield _Candidate({"after": label}, label)
            else:
                yield _Candidate(
                    {"after": label}, label, "likely" if is_code and not is_above else "doubtful"
                )
    if has_digit(pointed.text) and " " not in pointed.text:
        for label in _labels_in(pointed.before):
            yield _Candidate({"pattern": rf"{_escaped(label)} (\S*\d\S*)"}, label, "likely")
    if code := _CODE.fullmatch(pointed.text):
        yield _Candidate(
            {"pattern": rf"\b{_escaped(code['letters'])}\d(?:[\w/.-]*\w)?"}, code["letters"], "likely"
        )


def _escaped(text: str) -> str:
    return re.escape(text).replace("\\ ", " ").replace("\\-", "-")


def _labels_in(words: Sequence[str]) -> Iterator[str]:
    """The end of a phrase, without the value of an earlier label, which would differ on the next page."""
    words = re.sub(r"[ .·_$£€¥₹]{2,}$| [$£€¥₹]$", "", " ".join(words)).split()
    start = max((n + 1 for n, word in enumerate(words) if has_digit(word)), default=0)
    earlier_label = max((n + 2 for n, word in enumerate(words[:-1]) if word.endswith(":")), default=0)
    label = words[max(start, earlier_label) :]
    # After another label and a value in words, there is no telling where this label starts.
    label = label[-1:] if earlier_label > start else label[-_LONGEST_LABEL:]
    if any(map(str.isalpha, "".join(label))) and not is_month(label[-1]):
        yield " ".join(label)


def _kind_of(found: Sequence[Sequence[str]], reading: TableOptions) -> str:
    """A whole number stays text, since it may be a code. So does what could be read in two ways."""
    values = [value for values in found for value in values if value]
    if all(map(is_date, values)):
        kind = "date"
    elif all(any(len(each.fraction) == 2 for each in number_readings(value).values()) for value in values):
        kind = "number"
    else:
        return "text"
    rule = FieldRule.model_validate({"name": "value", "after": "label", "as": kind})
    return "text" if page_fields([rule], [found], reading)["value"].problems else kind
