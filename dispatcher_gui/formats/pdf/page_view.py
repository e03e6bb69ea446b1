"""One page of a PDF, open for reading. Measuring words is slow, so only those that are asked about are measured."""

import re
from collections.abc import Iterable, Iterator
from ctypes import POINTER, c_double, c_int, c_ushort, cast, create_string_buffer
from functools import cached_property
from itertools import accumulate, chain, pairwise
from math import inf, pi, sqrt
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace
from pypdfium2 import raw

from dispatcher_gui.formats.pages.page import MOST_PIXELS
from dispatcher_gui.formats.pages.page_view import Area, PageView
from dispatcher_gui.formats.pages.words import Word, in_lines, laid_out, runs
from dispatcher_gui.formats.pdf.pdfium import rendered
from dispatcher_gui.formats.pdf.recognised_text import is_doubtful_at
from dispatcher_gui.formats.pdf.text_reader import (
    WORDS,
    baselines_at,
    characters_of,
    lines_of,
    lines_of_words,
    words_at,
    words_of,
)

if TYPE_CHECKING:
    from PIL.Image import Image

_FAR = 1e6
_MOST_TILT = 0.45
"""Radians. Slanted type is tilted less than this, and a watermark across the page more."""
_STEEPEST, _LEAST_SLOPE = 0.2, 0.001
"""The slopes between which the lines of a scan count as skewed."""
_MARGIN = 12
"""Points. The middle of a word such as "_" lies outside its ink, so an area is searched this far beyond its edges."""
_DESCENT = 0.3
"""The tails of letters end less than this far below their baseline, in heights of their type."""
_BARCODE_DPI = 200, 400
_STEPS = 16
"""To a point. PDFium gives a place on the display as whole numbers."""


class PdfPage(PageView):
    """A page of PDFium's, with its text. The words of a skewed scan are given as if it were straight."""

    has_exact_columns = False

    def __init__(self, page: Any, textpage: Any) -> None:
        self._page, self._textpage, self._handle = page, textpage, textpage.raw
        self._characters = characters_of(textpage)

    @cached_property
    def _all_words(self) -> list[Word]:
        return [*words_of(self._handle, self._characters)]

    @cached_property
    def _measured(self) -> dict[int, Word]:
        """All the words but a watermark's, where they really stand, by their index."""
        return {word.index: word for word in self._upright(self._all_words)}

    @cached_property
    def _slope(self) -> float:
        """The median slope from each word to the next on its line, weighted by their distance."""
        steps = sorted(
            (rise / run, run)
            for word, following in pairwise(self._measured.values())
            if word.turn == following.turn
            and abs(rise := following.baseline - word.baseline)
            < _STEEPEST * (run := following.left - word.left)
            and abs(rise) < word.height * 0.7
            and following.left - word.right < 2 * word.height
        )
        totals = [*accumulate(run for _, run in steps)]
        weighted = zip(steps, totals, strict=True)
        slope = next((slope for (slope, _), total in weighted if 2 * total >= totals[-1]), 0.0)
        return slope if abs(slope) > _LEAST_SLOPE else 0.0

    @cached_property
    def words(self) -> list[Word]:
        return [self._straightened(word) for word in self._measured.values()]

    def _straightened(self, word: Word) -> Word:
        if not self._slope:
            return word
        shift, baseline = self._slope * word.baseline, word.baseline - self._slope * word.left
        return replace(word, left=word.left + shift, right=word.right + shift, baseline=baseline)

    @cached_property
    def text(self) -> str:
        if self._slope:
            return laid_out(in_lines(self.words))
        return laid_out(lines_of_words(self._handle, self._characters, self._all_words))

    def words_with(self, pattern: re.Pattern[str]) -> list[Word]:
        found = self._words_at(match.start() for match in pattern.finditer(self._characters))
        if any(map(self._may_be_skewed, found)):
            return [self._straightened(self._measured[word.index]) for word in found]
        return found

    def _may_be_skewed(self, word: Word) -> bool:
        """Recognised text is invisible, or tilted like its scan."""
        return self._is_invisible(word.index) or self._tilt(word) > _LEAST_SLOPE

    def _is_invisible(self, index: int) -> bool:
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._handle, index))
        return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    def is_recognised(self) -> bool:
        middle = WORDS.search(self._characters, len(self._characters) // 2)  # a stamp comes first or last
        return bool(middle and self._is_invisible(middle.start()))

    def is_in_doubt(self, text: str) -> bool:
        """A doubtful copy of a word anywhere on the page counts. One or two characters must be a whole word."""
        for piece in text.split():
            starts = _starts_of(piece, self._characters)
            if not starts:  # it was put together from several words
                doubtful = (word for word in self.words if is_doubtful_at(self._handle, word.index))
                if any(word.text in piece for word in doubtful):
                    return True
            elif len(piece) < 3:
                starts = [word.index for word in self._words_at(starts) if word.text == piece] or starts
            if any(is_doubtful_at(self._handle, start) for start in starts):
                return True
        return False

    def _tilt(self, word: Word) -> float:
        return float(abs((raw.FPDFText_GetCharAngle(self._handle, word.index) + pi / 4) % (pi / 2) - pi / 4))

    def words_near(self, word: Word, left: float, depth: float) -> list[Word]:
        return self._words_around(word, left, word.height / 2, depth)

    def words_below(self, word: Word, depth: float) -> list[Word]:
        return self._words_around(word, -inf, -_DESCENT * word.height, depth)

    def _words_around(self, word: Word, left: float, height: float, depth: float) -> list[Word]:
        """At least those with ink between `height` above the baseline of `word` and `depth` below it."""
        if self._may_be_skewed(word):
            return super().words_near(word, left, depth)
        bottom, top = word.baseline - depth - word.height / 3, word.baseline + height
        starts = self._starts_between(_on_page(left, bottom, word.turn), _on_page(_FAR, top, word.turn))
        if starts == []:
            return []
        bottom, top = bottom - word.height, top + word.height
        starts = starts or [each.start() for each in WORDS.finditer(self._characters)]
        # Some are elsewhere on the page, and finding a word's line is far quicker than measuring it.
        baselines = zip(starts, baselines_at(self._handle, starts, word.turn), strict=True)
        found = self._words_at(start for start, baseline in baselines if bottom < baseline < top)
        return [other for other in found if bottom < other.baseline < top and other.turn == word.turn]

    def words_in(self, area: Area) -> list[Word]:
        starts = self._starts_between(
            self._under_display(area.left - _MARGIN, area.top - _MARGIN),
            self._under_display(area.left + area.width + _MARGIN, area.top + area.height + _MARGIN),
        )
        if starts is None or any(map(self._may_be_skewed, found := self._words_at(starts))):
            return super().words_in(area)
        return [word for word in found if area.holds(*self._displayed_middle(word))]

    def _starts_between(self, *corners: tuple[float, float]) -> list[int] | None:
        """The starts of at least the words that reach into a rectangle, or None if they can't be told.

        PDFium says quickly what text lies in it, but not where. So it is looked up: as a whole if it was drawn in
        one go, and otherwise piece by piece.
        """
        xs, ys = zip(*corners, strict=True)
        sides = min(xs), max(ys), max(xs), min(ys)
        text = self._text_within(*sides).strip()
        if not text:
            return []
        start = self._characters.find(text)
        if start >= 0 and self._touches(start, *sides) and self._touches(start + len(text) - 1, *sides):
            words = WORDS.finditer(self._characters, start, start + len(text))
            return [*self._word_starts(word.start() for word in words)]
        starts = [_starts_of(piece, self._characters) for piece in set(text.split())]
        return [*self._word_starts(chain.from_iterable(starts))] if all(starts) else None

    def _touches(self, index: int, left: float, top: float, right: float, bottom: float) -> bool:
        """Whether this character reaches into the rectangle."""
        box = self._textpage.get_charbox(index)
        return bool(box[0] < right and box[1] < top and box[2] > left and box[3] > bottom)

    def _under_display(self, left: float, top: float) -> tuple[float, float]:
        """In the page's own coordinates, a point of the page as it is displayed."""
        x, y, point = (
            c_double(),
            c_double(),
            (round(min(max(side, -_FAR), _FAR) * _STEPS) for side in (left, top)),
        )
        raw.FPDF_DeviceToPage(self._page.raw, 0, 0, *self._display_size, 0, *point, x, y)
        return x.value, y.value

    def _text_within(self, *sides: float) -> str:
        room = 3 * len(self._characters) + 1  # it may add a line end after each character
        buffer = create_string_buffer(2 * room)
        count = raw.FPDFText_GetBoundedText(self._handle, *sides, cast(buffer, POINTER(c_ushort)), room)
        return buffer.raw[: 2 * count].decode("utf-16-le", "replace").rstrip("\0")

    def _words_at(self, positions: Iterable[int]) -> list[Word]:
        """The whole words that these characters belong to."""
        matches = (WORDS.match(self._characters, start) for start in self._word_starts(positions))
        spans = sorted({match.span() for match in matches if match})
        return self._upright(words_at(self._handle, self._characters, spans))

    def _word_starts(self, positions: Iterable[int]) -> Iterator[int]:
        text = self._characters
        for start in positions:
            while start and not (text[start - 1].isspace() or text[start - 1] in "\0\x02"):
                start -= 1
            yield start

    def _upright(self, words: Iterable[Word]) -> list[Word]:
        return [word for word in words if self._tilt(word) < _MOST_TILT]

    def middle_of(self, word: Word) -> tuple[float, float]:
        return self._displayed_middle(self._measured[word.index])

    def _displayed_middle(self, word: Word) -> tuple[float, float]:
        point = _on_page((word.left + word.right) / 2, word.baseline + word.height / 4, word.turn)
        x, y = c_int(), c_int()
        raw.FPDF_PageToDevice(self._page.raw, 0, 0, *self._display_size, 0, *point, x, y)
        return x.value / _STEPS, y.value / _STEPS

    def is_sideways(self, word: Word) -> bool:
        return bool((word.turn + self._page.get_rotation() // 90) % 2)

    @property
    def size(self) -> tuple[float, float]:
        """Its width and height in points, as it is displayed."""
        return self._page.get_width(), self._page.get_height()

    def picture(self, pixels: int) -> "Image":
        """In colour, with this many pixels on its longer side."""
        return rendered(self._page, 72 * pixels / max(self.size))

    @cached_property
    def _display_size(self) -> list[int]:
        return [round(side * _STEPS) for side in self._page.get_size()]

    def from_the_right(self) -> PageView:
        return _MirroredPage(self._page)

    def style_of(self, word: Word) -> object:
        name = create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._handle, word.index, name, len(name), None)
        return name.value, round(raw.FPDFText_GetFontSize(self._handle, word.index))

    def barcodes(self, area: Area | None = None) -> list[str]:
        import zxingcpp

        for dpi in _BARCODE_DPI:
            picture = self._grey_picture(dpi)
            if area:
                scale = picture.width / self._page.get_width()
                sides = area.left, area.top, area.left + area.width, area.top + area.height
                left, top, right, bottom = (side * scale for side in sides)
                picture = picture.crop(
                    (left, top, min(right, picture.width + left), min(bottom, picture.height + top))
                )
            if found := zxingcpp.read_barcodes(picture, text_mode=zxingcpp.TextMode.Plain):
                return [barcode.text for barcode in found]
        return []

    def has_text(self) -> bool:
        return any(map(str.isalnum, self._characters))

    def is_blank(self) -> bool:
        """Text recognition finds stray marks on a blank sheet, so there a mere punctuation mark doesn't count."""
        from dispatcher_gui.formats.pages.blank_sheets import DPI, is_blank_scan

        if self.has_text():
            return False
        if not raw.FPDFPage_CountObjects(self._page.raw) and not raw.FPDFPage_GetAnnotCount(self._page.raw):
            return True
        picture = self._grey_picture(DPI)
        if any(self._page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])):
            return is_blank_scan(picture)
        darkest, lightest = picture.getextrema()
        return darkest == lightest

    def content(self) -> bytes:
        if self.has_text():
            return " ".join(self._characters.split()).encode(errors="replace")
        return self._grey_picture(50).tobytes()

    def _grey_picture(self, dpi: float) -> "Image":
        """A very large page gets fewer dots to the inch."""
        width, height = self._page.get_size()
        return rendered(self._page, min(dpi, 72 * sqrt(MOST_PIXELS / 4 / (width * height)))).convert("L")


class _MirroredPage(PageView):
    """A page with left and right exchanged. Each phrase is one word, whose text is in reading order."""

    def __init__(self, page: Any) -> None:
        self._lines = lines_of(page)

    @cached_property
    def words(self) -> list[Word]:
        return [
            replace(run[0], left=-run[-1].right, right=-run[0].left, text=" ".join(word.text for word in run))
            for line in self._lines
            for run in runs(line)
        ]

    @property
    def text(self) -> str:
        return laid_out(self._lines)


def _on_page(along: float, up: float, turn: int) -> tuple[float, float]:
    """In the page's own coordinates, a point that is given as for a word with this turn."""
    return ((along, up), (up, -along), (-along, -up), (-up, along))[turn]


def _starts_of(piece: str, text: str) -> list[int]:
    starts, start = [], text.find(piece)
    while start >= 0:
        starts.append(start)
        start = text.find(piece, start + len(piece))
    return starts
