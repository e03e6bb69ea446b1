"""Finds a value whose label has other capitals or punctuation, as on a credit note among invoices.

Such a value is never taken. It only shows that a page without the label may be somebody else's.
"""

import re
from collections.abc import Collection

from dispatcher_gui.formats.pages.page_view import PageView
from dispatcher_gui.steps.fields.doubts import shape_of
from dispatcher_gui.steps.fields.labels import Label, sightings

_LETTERS = re.compile(r"[^\W_]+").findall
_LENGTH_SLACK = 1


class RespelledLabel:
    """Called with a page, it gives each other spelling of the label with what follows, if that is like a value.

    Being like the known values tells a customer's number from "quote your account no. when paying", and from the
    number of a bank account.
    """

    def __init__(self, label: str, known_values: Collection[str]) -> None:
        words = _LETTERS(label) or [label]
        self._shapes = {_rough_shape(value) for value in known_values}
        lengths = [len(value) for value in known_values]
        self._lengths = range(min(lengths) - _LENGTH_SLACK, max(lengths) + _LENGTH_SLACK + 1)
        # Any sentence goes on with words, so a name counts only after a colon.
        self._are_names = not any("9" in shape for shape in self._shapes)
        ending = r"[. ]*[:：]" if self._are_names else r"(?![^\W_])\.?"
        self._spelling = re.compile(r"[^\w\n]{0,3}".join(map(re.escape, words)) + ending, re.I)
        self._key_word = re.compile(r"\s*".join(map(re.escape, max(words, key=len))), re.I)

    def __call__(self, page: PageView) -> list[tuple[str, str]]:
        if not page.words_with(self._key_word):
            return []
        return [
            (spelling, found.text)
            for spelling in dict.fromkeys(self._spelling.findall(page.text))
            for found in sightings(Label(spelling), page, ())
            if _rough_shape(found.text) in self._shapes
            and (self._are_names or len(found.text) in self._lengths)
        ]


def _rough_shape(value: str) -> str:
    return re.sub("9+", "9", shape_of(value))
