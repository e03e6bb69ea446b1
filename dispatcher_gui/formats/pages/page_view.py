"""What can be asked of one page of a file, whether it is of a PDF, a scan, a text report or a workbook."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from dispatcher_gui.formats.pages.words import Word


class Area(NamedTuple):
    """A rectangle on the page as it is displayed, in points from its top left corner."""

    left: float
    top: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left <= self.width and 0 <= y - self.top <= self.height


class PageView(ABC):
    """One page, open for reading."""

    has_exact_columns = True
    """Whether the columns of `text` are the file's own, and not worked out from where the words stand."""

    @property
    @abstractmethod
    def words(self) -> Sequence[Word]:
        """All of them, in any order."""

    @property
    @abstractmethod
    def text(self) -> str:
        """From the top, with its columns lined up."""

    def words_with(self, pattern: re.Pattern[str]) -> list[Word]:
        """The words in which a match starts."""
        return [word for word in self.words if pattern.search(word.text)]

    def words_near(self, word: Word, left: float, depth: float) -> list[Word]:
        """At least those that run the way of `word` and end after `left`, from its line down to `depth` below it."""
        top, bottom = word.baseline + word.height, word.baseline - word.height - depth
        return [other for other in self.words if bottom < other.baseline < top and other.turn == word.turn]

    def words_below(self, word: Word, depth: float) -> list[Word]:
        """At least those that run the way of `word` on the lines under it, down to `depth` below it."""
        return self.words_near(word, -inf, depth)

    def words_in(self, area: Area) -> list[Word]:
        """Those whose middle is in it."""
        return [word for word in self.words if area.holds(*self.middle_of(word))]

    def middle_of(self, word: Word) -> tuple[float, float]:
        """From the top left corner of the page as it is displayed."""
        return (word.left + word.right) / 2, -word.baseline - word.height / 4

    def box_of(self, word: Word) -> Area:
        """Where it is on the page as that is displayed."""
        (x, y), width = self.middle_of(word), word.right - word.left
        width, height = (word.height, width) if self.is_sideways(word) else (width, word.height)
        return Area(x - width / 2, y - height / 2, width, height)

    def is_sideways(self, word: Word) -> bool:
        """Whether it runs up or down the page as that is displayed."""
        return False

    def from_the_right(self) -> "PageView":
        """The page for reading Hebrew or Arabic, in which what follows a word still lies to its right."""
        return self

    def style_of(self, word: Word) -> object:
        """Equal for words in the same font and size."""
        return None

    def barcodes(self, area: Area | None = None) -> list[str]:
        return []

    def is_recognised(self) -> bool:
        """Whether its text was recognised in a scan, and so may have wrong letters."""
        return False

    def is_in_doubt(self, text: str) -> bool:
        """Whether this text, which was read from the page, has a word that recognition wasn't sure of."""
        return False

    def has_text(self) -> bool:
        return any(map(str.isalnum, self.text))

    def is_blank(self) -> bool:
        """Whether it has nothing at all on it."""
        return not self.text.strip()

    def content(self) -> bytes:
        """What tells it from other pages, and stays the same when its file is made again."""
        return self.text.encode(errors="replace")
