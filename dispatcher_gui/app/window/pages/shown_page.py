"""One page as the window draws it: a picture or a report's text, and where its words are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import dist

from dispatcher_gui.formats.pages.page_view import Area, PageView
from dispatcher_gui.formats.pages.paged_file import PagedFile
from dispatcher_gui.formats.pages.words import in_lines
from dispatcher_gui.formats.text.report_pages import COLUMN_WIDTH, LINE_HEIGHT, ReportPage

_PIXELS = 1600
_MOST_LINES, _LONGEST_LINE = 150, 400
"""What is shown of a text report's page. One with no form feeds is a single page."""


@dataclass(frozen=True)
class ShownWord:
    """A word, with its place in points from the page's top left corner."""

    text: str
    box: Area


@dataclass(frozen=True)
class ShownPage:
    """A page's size in points, and its words in reading order."""

    width: float
    height: float
    words: Sequence[ShownWord]
    pixels: bytes = b""
    """Rows of red, green and blue. A text report has none, and is drawn from its words."""
    pixels_across: int = 0
    page_count: int = 1
    is_cut_short: bool = False

    def box_of(self, text: str, label: str = "") -> Area | None:
        """Where the page has this text. Of several places, that nearest to the label."""
        places, labels = self._boxes_of(text), self._boxes_of(label)
        return min(
            places,
            key=lambda place: min((dist(place[:2], each[:2]) for each in labels), default=0),
            default=None,
        )

    def _boxes_of(self, text: str) -> list[Area]:
        wanted, boxes = "".join(text.split()), []
        for start, first in enumerate(self.words) if wanted else ():
            letters, end = "", start
            while end < len(self.words) and len(letters) < len(first.text) + len(wanted):
                letters, end = letters + self.words[end].text, end + 1
                if 0 <= letters.find(wanted) < len(first.text):
                    boxes.append(around([word.box for word in self.words[start:end]]))
                    break
        return boxes


def around(boxes: Sequence[Area]) -> Area:
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    right, bottom = max(box.left + box.width for box in boxes), max(box.top + box.height for box in boxes)
    return Area(left, top, right - left, bottom - top)


def shown_part(page: PageView) -> PageView:
    if not isinstance(page, ReportPage):
        return page
    lines = page.text.split("\n", _MOST_LINES)[:_MOST_LINES]
    return ReportPage("\n".join(line[:_LONGEST_LINE] for line in lines))


def shown_page(pages: PagedFile, index: int) -> ShownPage:
    if not len(pages):
        return ShownPage(80 * COLUMN_WIDTH, 20 * LINE_HEIGHT, (), page_count=0)
    [page] = pages.read(_shown, [min(index, len(pages) - 1)])
    return replace(page, page_count=len(pages))


def _shown(whole: PageView) -> ShownPage:
    from dispatcher_gui.formats.pdf.page_view import PdfPage

    page = shown_part(whole)
    words = [ShownWord(word.text, page.box_of(word)) for line in in_lines(page.words) for word in line]
    if isinstance(page, PdfPage):
        picture = page.picture(_PIXELS)
        return ShownPage(*page.size, words, picture.tobytes(), picture.width)
    text = around([Area(0, 0, 60 * COLUMN_WIDTH, 20 * LINE_HEIGHT), *(word.box for word in words)])
    return ShownPage(text.width, text.height, words, is_cut_short=whole.text.count("\n") > _MOST_LINES)
