"""Compares what a label gave on all the pages, to catch text that only happens to stand where a value is missing."""

import re
from collections.abc import Sequence

from dispatcher_gui.model.notes import note
from dispatcher_gui.steps.fields.labels import Sighting

_LETTERS, _DIGIT = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*"), re.compile(r"\d")


def trusted_values(pages: Sequence[Sequence[Sighting]], label: str) -> list[list[str]]:
    """For each page, the value of each occurrence of the label. One that is in doubt is blank."""
    pages = _without_headings(pages)
    found = [each for page in pages for each in page if each.text]
    doubted = _unlike_the_others(found) | _passed_over_elsewhere(found)
    for number, page in enumerate(pages, 1):
        for each in doubted.intersection(page):
            note(
                f'On page {number:,}, "{each.text}" was not taken for the value after "{label}", since the '
                "other pages have their values elsewhere."
            )
    return [["" if each in doubted else each.text for each in page] for page in pages]


def _without_headings(pages: Sequence[Sequence[Sighting]]) -> Sequence[Sequence[Sighting]]:
    """Words that are the same on every page, above words that change, are a heading."""
    pairs = {(each.text, each.alternative.text) for page in pages for each in page if each.alternative}
    if len(pairs) < 2 or len({heading for heading, _ in pairs}) > 1:
        return pages
    return [[each.alternative or each for each in page] for page in pages]


def _passed_over_elsewhere(sightings: Sequence[Sighting]) -> set[Sighting]:
    """Those that stand where a page of the same layout has text besides its value."""
    spots = {spot for each in sightings for other in each.passed_over if other.text for spot in _spots(other)}
    return {
        each
        for each in sightings
        if not each.is_firm
        and any(
            (label + shift, side, at) in spots for label, side, at in _spots(each) for shift in (-1, 0, 1)
        )
    }


def _spots(sighting: Sighting) -> list[tuple[int, str, int]]:
    """Roughly where its label is, and where it starts and ends. Text may be aligned at either side."""
    label = round(sighting.label_end / 12)
    if sighting.is_below:
        return [(label, "below", sighting.is_second_line)]
    return [(label, "left", round(sighting.left / 6)), (label, "right", round(sighting.right / 6))]


def _unlike_the_others(sightings: Sequence[Sighting]) -> set[Sighting]:
    """The place nearest to the label is trusted, and so is any other where most values have a trusted shape."""
    shapes = {shape_of(each.text) for each in sightings if each.is_firm}
    doubted: set[Sighting] = set()
    for place in _by_place(sightings):
        own = [shape_of(each.text) for each in place]
        if (
            not shapes
            or any(each.is_firm for each in place)
            or 2 * sum(shape in shapes for shape in own) > len(own)
        ):
            shapes.update(own)
        else:
            doubted.update(each for each, shape in zip(place, own, strict=True) if shape not in shapes)
    return doubted


def _by_place(sightings: Sequence[Sighting]) -> list[list[Sighting]]:
    """Those that overlap, from the nearest to the right of the label to the farthest, and then those below it."""
    places: list[list[Sighting]] = []
    end = 0.0
    for each in sorted(sightings, key=lambda each: (each.is_below, each.left)):
        if places and places[-1][0].is_below == each.is_below and each.left < end:
            places[-1].append(each)
            end = max(end, each.right)
        else:
            places.append([each])
            end = each.right
    return places


def shape_of(text: str) -> str:
    """INV-0041 has the shape A-9999."""
    return _DIGIT.sub("9", _LETTERS.sub("A", text))
