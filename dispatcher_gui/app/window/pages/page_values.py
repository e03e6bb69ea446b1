"""A sample's fields on every page, and where its parts start, as the steps `fields` and `split` would find them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from dispatcher_gui.app.window.pages.sample_reader import PagedSample, SampleReader
from dispatcher_gui.app.window.pages.shown_page import ShownPage
from dispatcher_gui.formats.pages.page_view import Area
from dispatcher_gui.formats.pages.paged_file import PagedFile
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.steps.contract import PageField
from dispatcher_gui.steps.fields.labels import Sighting
from dispatcher_gui.steps.fields.readers import POINTS_PER_MM, PageReader
from dispatcher_gui.steps.fields.settings import FieldRule
from dispatcher_gui.steps.fields.step import texts_by_rule
from dispatcher_gui.steps.fields.values import Texts, page_fields
from dispatcher_gui.steps.split.page_parts import groups_of
from dispatcher_gui.steps.split.settings import SplitSettings

_AT_A_TIME = 500
"""Pages. Between two lots the worker can draw a page, but each lot opens a PDF again."""


@dataclass(frozen=True, eq=False)
class PageValues:
    """One field on every page."""

    rule: FieldRule
    field: PageField
    texts: Texts
    """As they are printed."""
    misses: Mapping[int, str]
    """By page, counted from 0: why it has no value that can be used."""

    def value_on(self, page: int) -> str:
        return self.misses.get(page) or self.field.values[page][0]


@dataclass(frozen=True, eq=False)
class PartStarts:
    """How a sample is split."""

    part_of_page: Mapping[int, int]
    """Parts are counted from 1. A separator sheet is in none."""
    starts: Sequence[int]
    """The first page of each part."""


def values_on_pages(
    reader: SampleReader, sample: PagedSample, rules: Sequence[FieldRule], goes_on: Callable[[int], bool]
) -> list[PageValues]:
    """For each rule. `goes_on` is told how many pages have been read, and stops the reading by giving False."""
    count = reader.of_pages(len, sample)
    found: list[list[list[Sighting]]] = []
    while len(found) < count:
        if not goes_on(len(found)):
            raise DispatcherError("The pages weren't all read.")
        found += reader.of_pages(_read, sample, rules, range(len(found), min(len(found) + _AT_A_TIME, count)))
    texts = texts_by_rule(rules, found)
    fields = page_fields(rules, texts, sample.file.reading).values()
    return [
        PageValues(rule, field, each, _misses(field))
        for rule, field, each in zip(rules, fields, texts, strict=True)
    ]


def _read(pages: PagedFile, rules: Sequence[FieldRule], indexes: range) -> list[list[list[Sighting]]]:
    return pages.read(PageReader(rules), indexes)


def _misses(field: PageField) -> dict[int, str]:
    """Those that would fail a part come before those that merely lack the value."""
    faults, absent = {}, {}
    for page, values in enumerate(field.values):
        if problem := field.problems.get(page):
            faults[page] = problem[0].upper() + problem[1:]
        elif "" in values:
            faults[page] = "Nothing can be read there"
        elif len(values) > 1:
            faults[page] = f"Two values: {values[0]} and {values[1]}"
        elif not values:
            absent[page] = "Not found"
    return faults | absent


def place_on(page: ShownPage, index: int, values: PageValues) -> Area | None:
    """Where the field is read on the page `index`, for marking it."""
    if values.rule.area:
        return Area(*(side * POINTS_PER_MM for side in values.rule.area))
    texts = values.texts[index] if index < len(values.texts) else ()
    return page.box_of(texts[0], values.rule.after) if texts else None


def part_starts(pages: PagedFile, name: str, settings: SplitSettings, field: PageField | None) -> PartStarts:
    """`field` is the one that it is split by."""
    if settings.by and not field:
        raise DispatcherError(f'No field "{settings.by}" is read from the pages.')
    groups = groups_of(pages, name, settings, settings.by, field)
    parts = {page: number for number, group in enumerate(groups, 1) for page in group}
    return PartStarts(parts, [group[0] for group in groups])
