"""Works out which words a click or a dragged box means, and what stands around them."""

from collections.abc import Sequence
from dataclasses import dataclass

from dispatcher_gui.app.window.pages.shown_page import around
from dispatcher_gui.formats.pages.page_view import Area, PageView
from dispatcher_gui.formats.pages.words import Word, in_lines, runs
from dispatcher_gui.model.written_dates import is_date
from dispatcher_gui.model.written_numbers import is_number
from dispatcher_gui.steps.fields.labels import joined

_REACH = 3
"""Points by which a click may miss a word."""
_ROOM_LEFT, _ROOM_RIGHT = 24, 220
"""Points by which another page's value may stick out of this one's, if nothing else stands there."""


@dataclass(frozen=True)
class PointedText:
    """The words that were pointed at, with their neighbours."""

    text: str
    phrase: str
    """The whole phrase that it starts in."""
    before: Sequence[str]
    """The words of the nearest phrase to its left, which may be the start of its own."""
    above: Sequence[str]
    """Those of the phrase over it."""
    room: Area
    """The dragged box, or after a click the room that such a value has."""
    is_one_line: bool = True


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def pointed_text(page: PageView, place: Area) -> PointedText | None:
    """A place with no size is a click. None if no word is there."""
    lines = in_lines(page.words)
    chosen = in_lines(page.words_in(place)) if place.width else _clicked(page, lines, place)
    if not chosen:
        return None
    words = chosen[0]
    number = next(number for number, line in enumerate(lines) if words[0] in line)
    line = lines[number]
    left, right = line[: line.index(words[0])], line[line.index(words[-1]) + 1 :]
    over = (
        run
        for earlier in reversed(lines[max(0, number - 2) : number])
        for run in runs(earlier)
        if run[0].left < words[-1].right and words[0].left < run[-1].right
    )
    return PointedText(
        " ".join(map(joined, chosen)),
        joined(next(run for run in runs(line) if words[0] in run)),
        _nearest_phrase(left),
        joined(above).split() if (above := next(over, None)) else [],
        place if place.width else _room_of(page, words, left, right),
        len(chosen) == 1,
    )


def _nearest_phrase(left: Sequence[Word]) -> list[str]:
    """Dots that lead to the value, and a currency sign, are passed over."""
    phrases = [joined(run) for run in runs(left)]
    return next((each.split() for each in reversed(phrases) if any(map(str.isalnum, each))), [])


def _clicked(page: PageView, lines: Sequence[list[Word]], point: Area) -> list[list[Word]]:
    def distance(word: Word) -> float:
        box = page.box_of(word)
        across = max(box.left - point.left, point.left - box.left - box.width, 0)
        return across + max(box.top - point.top, point.top - box.top - box.height, 0)

    word = min(page.words, key=distance, default=None)
    if word is None or distance(word) > _REACH:
        return []
    line = next(line for line in lines if word in line)
    phrase = next(run for run in runs(line) if word in run)
    position = phrase.index(word)
    colons = [n for n, each in enumerate(phrase) if each.text.endswith((":", "："))]
    if earlier := [n for n in colons if n < position]:
        value = phrase[earlier[-1] + 1 :]
        is_one_of_several = len(colons) > len(earlier)
    elif colons and not has_digit(word.text):  # a label stands for its value
        value = next(runs(line[line.index(phrase[colons[0]]) + 1 :]), phrase)
        return [value[:1] if any(each.text.endswith(":") for each in value) else value]
    else:
        value, is_one_of_several = phrase, _is_code_among(word, phrase)
    if not is_one_of_several:
        return [value]
    at = value.index(word)
    if (
        at
        and is_month(value[at - 1].text)
        and not has_digit(joined(value[max(0, at - 2) : at]))
        and len(word.text) == 4
    ):
        return [value[at - 1 : at + 1]]
    spans = [
        value[start : start + size] for size in (4, 3, 2) for start in range(max(0, at - size + 1), at + 1)
    ]
    return [next((span for span in spans if is_date(joined(span)) or is_number(joined(span))), [word])]


def _is_code_among(word: Word, phrase: Sequence[Word]) -> bool:
    """Whether it is a value by itself, as 4471 is in "Invoice 4471", and 12 is not in "12 High Street"."""
    others = [each.text for each in phrase if each is not word]
    is_after_label = word is phrase[-1] and len(others) < 3 and not any(map(has_digit, others))
    return sum(map(str.isdigit, word.text)) >= (1 if is_after_label else 3)


def is_month(text: str) -> bool:
    return not has_digit(text) and is_date(f"1 {text} 2000")


def _room_of(page: PageView, words: Sequence[Word], left: Sequence[Word], right: Sequence[Word]) -> Area:
    box = around([page.box_of(word) for word in words])
    if page.is_sideways(words[0]):
        return box
    before = min((words[0].left - left[-1].right) / 2, _ROOM_LEFT) if left else _ROOM_LEFT
    after = min(right[0].left - words[-1].right, _ROOM_RIGHT) if right else _ROOM_RIGHT
    start = max(0, box.left - max(before, 0))
    return Area(start, box.top, box.left + box.width + max(after, 0) - start, box.height)
