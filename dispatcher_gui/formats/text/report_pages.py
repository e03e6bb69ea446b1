"""The pages of a text report, with its words placed as a line printer would place them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from dispatcher_gui.formats.aligned_text import width_of
from dispatcher_gui.formats.pages.page_view import PageView
from dispatcher_gui.formats.pages.paged_file import PagedFile, Result
from dispatcher_gui.formats.pages.words import Word
from dispatcher_gui.formats.text.print_files import printed_text
from dispatcher_gui.formats.text_streams import encoding_of, pages_of
from dispatcher_gui.model.files import File, Spool, split_name
from dispatcher_gui.model.recipes import Rules

COLUMN_WIDTH, LINE_HEIGHT = 7.2, 12.0
"""Points, at ten characters and six lines to the inch."""
_WORDS = re.compile(r"\S+").finditer


class ReportPage(PageView):
    """One page of plain text."""

    def __init__(self, text: str) -> None:
        self._text = text.expandtabs()
        self._lines = self._text.split("\n")

    @property
    def text(self) -> str:
        return self._text

    @cached_property
    def words(self) -> list[Word]:
        return self._words_on(range(len(self._lines)))

    def words_with(self, pattern: re.Pattern[str]) -> list[Word]:
        numbers = [number for number, line in enumerate(self._lines) if pattern.search(line)]
        return [word for word in self._words_on(numbers) if pattern.search(word.text)]

    def words_near(self, word: Word, left: float, depth: float) -> list[Word]:
        first = int(-word.baseline // LINE_HEIGHT)
        return self._words_on(range(first, min(len(self._lines), first + 1 + int(depth // LINE_HEIGHT))))

    def _words_on(self, numbers: Iterable[int]) -> list[Word]:
        words = []
        for number in numbers:
            column = end = 0
            for match in _WORDS(self._lines[number]):
                left = column + match.start() - end
                column, end = left + width_of(match[0]), match.end()
                words.append(
                    Word(
                        left * COLUMN_WIDTH,
                        column * COLUMN_WIDTH,
                        -(number + 0.75) * LINE_HEIGHT,
                        LINE_HEIGHT,
                        match[0],
                    )
                )
        return words


class ReportPages(PagedFile):
    """A text report. A page ends at a form feed, and after `lines_per_page` if that is given."""

    def __init__(self, file: File, rules: Rules, spool: Spool, lines_per_page: int | None) -> None:
        self._file, self._rules, self._spool = file, rules, spool
        self.extension = split_name(file.name)[1] or "txt"
        text = printed_text(file, rules)
        self._pages = pages_of(text)
        self.is_unpaged = "\f" not in text and not lines_per_page
        if lines_per_page:
            self._pages = [page for form in self._pages for page in _split_every(form, lines_per_page)]

    def __len__(self) -> int:
        return len(self._pages)

    def read(self, reader: Callable[[PageView], Result], pages: Sequence[int] | None = None) -> list[Result]:
        pages = range(len(self)) if pages is None else pages
        return [reader(ReportPage(self._pages[page])) for page in pages]

    def parts(self, wanted: Iterable[tuple[str, Sequence[int]]]) -> Iterator[File]:
        """They keep the report's encoding and line ends. Printer commands have been obeyed, and are left out."""
        data = self._file.read()
        encoding = "utf_8" if b"\x1b" in data else encoding_of(self._file, self._rules)
        line_end = "\r\n" if b"\r\n" in data or b"\r\0\n" in data else "\n"
        for name, pages in wanted:
            text = "".join([self._pages[page] + "\f" for page in pages]).replace("\n", line_end)
            file = self._spool.hold(name, text.encode(encoding), "asc")
            yield replace(file, encoding=encoding, reading=self._file.reading)


def _split_every(text: str, count: int) -> list[str]:
    lines = re.findall(".*\n|.+", text) or [""]
    return ["".join(lines[start : start + count]) for start in range(0, len(lines), count)]
