"""Finds a label on a page, and the value that belongs to it.

All of this goes by where the words stand. The order in which a PDF draws them means nothing: a form's labels are
often drawn first, and its values afterwards. Distances are in heights of the label's type.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats.pages.page_view import PageView
from dispatcher_gui.formats.pages.words import Word, in_lines, is_beside, is_level, runs, touches
from dispatcher_gui.formats.pdf.reading_order import has_right_to_left
from dispatcher_gui.model.written_dates import is_date
from dispatcher_gui.model.written_numbers import is_number

_NEAR, _FAR, _FARTHEST = 8, 15, 25
"""Text to the right that is near is the value. Words that are far give way to text below, and beyond the farthest
only a number, date or code is taken."""
_DEPTH = 1.6
"""How far below its label's baseline the top of a value may be."""
_FILLER = re.compile(r"(?:[.·_]*[:：]|[.·_]{3,}|…|[.·_]+$|[$£€¥₹]$)*")
"""The colon that a setting left out, the dots or line that lead to a value, and a lone currency sign."""
_is_label = re.compile(r"[^\d:：]+[:：](?!//|\\)|.*[:：]$").match
_is_page_number = re.compile(
    r"(?i)(?:page|seite|p[aá]gina|side|sida|strona|blad|sheet) ?\d+(?: ?(?:/|[a-z]{1,3}) ?\d+)?"
).fullmatch
_has_digit = re.compile(r"\d").search


class Sighting(Struct, frozen=True, gc=False):
    """What one occurrence of a label gives. The text is blank if it has no value."""

    text: str = ""
    is_below: bool = False
    left: float = 0
    right: float = 0
    """Where the value starts and ends, from the end of the label."""
    label_end: float = 0
    is_second_line: bool = False
    """It is below the label, with an empty line between them."""
    is_firm: bool = False
    """It follows the label closely, or is one of two rivals. So what other pages have never overrules it."""
    alternative: "Sighting | None" = None
    """What stands below the label, in case this text is the heading of the next column."""
    passed_over: "tuple[Sighting, ...]" = ()
    """What would have been taken if this value had been blank."""


class Occurrence(Struct, frozen=True, gc=False):
    """A label where it stands on a page."""

    label: Word
    following: list[Word]
    """The rest of its line."""


class Label:
    """A text to look for: in whole words, with its capitals, and with any spacing."""

    def __init__(self, text: str) -> None:
        self.text = text
        letters = "".join(text.split())
        # Scripts without spaces between their words have no word boundaries to keep to.
        start = r"(?<![^\W_])" if letters[0].isalnum() and letters[0] < "\u0e00" else ""
        end = r"(?![^\W_])" if letters[-1].isalnum() and letters[-1] < "\u0e00" else ""
        self._whole = re.compile(start + r"\s*".join(map(_either_apostrophe, letters)) + end)
        self._is_right_to_left = bool(has_right_to_left(text))
        longest = max(re.findall(r"[^\W_]+", text) or text.split(), key=len)
        self._key_word = re.compile(r"\s*".join(map(re.escape, longest)))

    def view_of(self, page: PageView) -> PageView:
        """The page as this label's script is read."""
        return page.from_the_right() if self._is_right_to_left else page

    def is_misread_in(self, text: str) -> bool:
        """Whether the text has this label with a letter wrong. A short label is like too many other words."""
        import regex

        letters = "".join(self.text.split())
        if len(letters) < 7 or _has_digit(letters):
            return False
        return bool(regex.search(f"(?:{regex.escape(letters)}){{e<=1}}", "".join(text.split())))

    def start_in(self, text: str) -> int | None:
        """Where it stands as a label, and not as a word in a name: before a colon or a code, or alone."""
        for match in self._whole.finditer(text):
            rest = text[match.end() :].strip()
            if ":" in match[0][-1] + rest[:1] or _is_code(rest) or match[0] == text:
                return match.start()
        return None

    def occurrences(self, page: PageView) -> Iterator[Occurrence]:
        """`page` is one that `view_of` gave."""
        seen = set()
        for key_word in page.words_with(self._key_word):
            near = page.words_near(key_word, key_word.left - len(self.text) * key_word.height, 0)
            line = _without_repeats(sorted([word for word in near if is_level(key_word, word)]))
            for match in self._whole.finditer(" ".join([word.text for word in line])):
                words, following = _cut(line, *match.span())
                label = replace(key_word, left=words[0].left, right=words[-1].right)
                spot = label.left, round(label.baseline)
                if key_word.left < label.right and label.left < key_word.right and spot not in seen:
                    seen.add(spot)
                    yield Occurrence(label, following)


def sightings(label: Label, page: PageView, others: Sequence[Label]) -> list[Sighting]:
    """For every occurrence of the label. `others` are the step's labels, which are never values."""
    page = label.view_of(page)
    values = [each for found in label.occurrences(page) for each in _values(label, found, page, others)]
    if not values and page.is_recognised() and label.is_misread_in(page.text):
        return [Sighting()]  # or the page would count as unmarked, and might join somebody else's
    return values


def _values(label: Label, found: Occurrence, page: PageView, others: Sequence[Label]) -> list[Sighting]:
    """There are two where nothing says which is meant."""
    place, following = found.label, _without_filler(found.following)
    words, under = _first_phrase(following), _line_below(place, page)
    right = _sighting(place, words, others, is_below=False)
    below = _sighting(place, _first_phrase(under), others, is_below=True)
    if under and place.baseline - under[0].baseline > 0.8 * place.height + under[0].height:
        below = replace(below, is_second_line=True)
    else:
        below = replace(below, passed_over=(replace(below, is_second_line=True),))
    passed_over = (
        _sighting(place, _first_phrase(following[len(words) :]), (), is_below=False),
        below,
    )
    leading = found.following[: len(found.following) - len(following)]
    if words and all(is_beside(*pair) for pair in pairwise([place, *leading, words[0]])):
        return [replace(right, is_firm=True, passed_over=passed_over)]
    right, gap = replace(right, passed_over=passed_over), right.left / place.height
    is_code, has_colon = _is_code(right.text), label.text.endswith((":", "：")) or bool(leading)
    if not right.text or _is_page_number(right.text):
        return [Sighting() if not words and _is_labelled_code(under) else below]
    if is_code and gap <= _NEAR:
        return [replace(right, is_firm=gap <= _NEAR / 2)]
    if not is_code and gap > _FAR:
        if not below.text or _is_code(below.text) or has_colon:
            return [below if below.text or gap > _FARTHEST else right]
    elif not below.text:
        return [right]
    elif gap <= _NEAR or not _is_code(below.text):
        if has_colon or _has_digit(right.text):
            return [right]
        return [_beside_or_below(right, below, [page.style_of(each) for each in (place, words[0], under[0])])]
    return [replace(right, is_firm=True), replace(below, is_firm=True)]


def _beside_or_below(right: Sighting, below: Sighting, styles: Sequence[object]) -> Sighting:
    """For what may be a row of headings. `styles` are those of the label and of the two texts."""
    if styles[0] != styles[1]:
        return right
    return below if styles[0] != styles[2] or _is_code(below.text) else replace(right, alternative=below)


def _is_labelled_code(line: Sequence[Word]) -> bool:
    """Whether it starts with words that have a code near them, as a label with no colon has."""
    words = _first_phrase(line)
    code = _first_phrase(line[len(words) :])
    if not code or _has_digit(joined(words)):
        return False
    return _is_code(joined(code)) and code[0].left - words[-1].right <= _NEAR * code[0].height


def _sighting(label: Word, words: Sequence[Word], others: Sequence[Label], *, is_below: bool) -> Sighting:
    """Blank if the words are a label, or are printed over each other."""
    if not words or any(word.right - after.left > word.height / 2 for word, after in pairwise(words)):
        return Sighting()
    text = joined(words)
    if ends := [start for other in others if (start := other.start_in(text)) is not None]:
        text = text[: min(ends)].strip()
    if _is_label(text) or not any(map(str.isalnum, text)):
        return Sighting()
    return Sighting(text, is_below, words[0].left - label.right, words[-1].right - label.right, label.right)


def joined(words: Sequence[Word]) -> str:
    """The text of words on one line. A word that was drawn in pieces, or a letter to a box, is made whole."""
    if len(words) == 1:
        return words[0].text
    if len(words) > 2 and all(len(word.text) == 1 for word in words):
        return "".join([word.text for word in words])
    gaps = (" " * (not touches(word, after)) for word, after in pairwise(words))
    return words[0].text + "".join([gap + word.text for gap, word in zip(gaps, words[1:], strict=True)])


def _first_phrase(line: Sequence[Word]) -> list[Word]:
    """Up to the first wide gap. The gaps between the boxes of a form, with a character in each, don't count."""
    boxed = [*line[:1]]
    for word, after in pairwise(line):
        if len(word.text) > 1 or len(after.text) > 1 or after.left - word.right > 2 * word.height:
            break
        boxed.append(after)
    return max(next(runs(line), []), boxed if len(boxed) > 2 else [], key=len)


def _line_below(label: Word, page: PageView) -> list[Word]:
    """From the phrase that stands under the label."""
    lower = [
        word
        for word in page.words_below(label, (_DEPTH + 2) * label.height)  # a value's type may be larger
        if label.height / 2 < label.baseline - word.baseline <= _DEPTH * label.height + word.height
    ]
    for line in in_lines(_without_repeats(sorted(lower))):
        rest = sorted(line)
        while phrase := _first_phrase(rest):
            is_under = phrase[0].left < label.right and label.left < phrase[-1].right
            if is_under and any(map(str.isalnum, joined(phrase))):  # a heading may be underlined
                return rest
            rest = rest[len(phrase) :]
    return []


def _is_code(text: str) -> bool:
    return bool(text) and (all(map(_has_digit, text.split())) or is_number(text) or is_date(text))


def _without_filler(words: Sequence[Word]) -> list[Word]:
    for position, word in enumerate(words):
        filler = _FILLER.match(word.text)
        assert filler
        if filler.end() < len(word.text):
            return [_slice(word, filler.end(), len(word.text)), *words[position + 1 :]]
    return []


def _without_repeats(words: list[Word]) -> list[Word]:
    """Some programs make bold type by drawing a word twice."""
    return words[:1] + [
        word
        for before, word in pairwise(words)
        if word.text != before.text or word.left - before.left > word.height / 8 or not is_level(before, word)
    ]


def _cut(line: Sequence[Word], start: int, end: int) -> tuple[list[Word], list[Word]]:
    """The words between two positions in the line's text, and those after. Either may be part of a word."""
    inside, following, position = [], [], 0
    for word in line:
        length = len(word.text)
        if position < end and start < position + length:
            inside.append(_slice(word, max(0, start - position), min(length, end - position)))
        if end < position + length:
            following.append(_slice(word, max(0, end - position), length))
        position += length + 1
    return inside, following


def _slice(word: Word, start: int, end: int) -> Word:
    if end - start == len(word.text):
        return word
    step = (word.right - word.left) / len(word.text)
    text = word.text[start:end].strip()
    return replace(word, left=word.left + start * step, right=word.left + end * step, text=text)


def _either_apostrophe(letter: str) -> str:
    """Word processors curl the one that people type."""
    return "['’]" if letter in "'’" else re.escape(letter)
