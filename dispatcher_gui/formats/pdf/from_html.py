"""HTML as PDF: chooses the page, and refuses what PlutoPrint would silently draw wrongly."""

import re
import zlib
from html import unescape
from typing import BinaryIO

import plutoprint

from dispatcher_gui.formats.pages import html_engine
from dispatcher_gui.formats.pages.fonts import MissingCharacterError, font_for, is_invisible
from dispatcher_gui.formats.pages.html_engine import TemplateFetcher, load_book, pdf_of_book
from dispatcher_gui.formats.pages.page import paper_size
from dispatcher_gui.formats.pdf.picture_placeholders import PlaceholderFetcher
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.recipes import Options, Template

_DEFAULT_STYLE = """<style>
@page {
  margin: 40pt 36pt 46pt;
  @bottom-right {
    content: "Page " counter(page) " of " counter(pages); font: 7.5pt dispatcher-regular; color: #4d4d4d
  }
}
:where(html) { font: 10pt dispatcher-regular, sans-serif; overflow-wrap: break-word; min-height: 1px }
:where(body) { margin: 0 }
:where(pre, code, tt) { font-family: dispatcher-mono, monospace }
:where(pre) { white-space: pre-wrap }
:where(img) { max-width: 100% }
:where(tr) { break-inside: avoid }
:where(th:not([align])) { text-align: inherit }
</style>"""
"""It goes before the page, and `:where` has no specificity, so any rule of the page's own overrides it."""
_SIDE_MARGINS = 72
"""Left and right together, in points, as in the default style."""
_TURN_ABOVE = 1.1
"""Contents up to this many times the page's width are only shrunk. For wider ones the page is turned."""
_REFUSE_ABOVE = 4

_RIGHT_TO_LEFT = re.compile(r"""(?:dir\s*=\s*["']?|direction\s*:\s*)rtl""", re.IGNORECASE)
_GRID = re.compile(r"display\s*:\s*(?:inline-)?grid\b", re.IGNORECASE)
_GRID_MARKER = "dispatcher-grid:used"
_CSS_ESCAPE = re.compile(r"\\((?:10|[0-9a-f]?)[0-9a-f]{2,4})", re.IGNORECASE)
_REPLACEMENT = "\ufffd"
_CHARACTER_LIST = re.compile(rb"/ToUnicode (\d+) 0 R")
_LONGEST_LIST = 100_000


def print_html(html: str, name: str, template: Template | None, options: Options, out: BinaryIO) -> None:
    """Pictures and style sheets come from beside `template` and nowhere else."""
    fetcher = PlaceholderFetcher(template, html)
    if not fetcher.write_with_pictures(_checked_pdf(html, name, options, fetcher), out):
        out.write(_checked_pdf(html, name, options, TemplateFetcher(template)))


def _checked_pdf(html: str, name: str, options: Options, fetcher: TemplateFetcher) -> bytes:
    template = fetcher.template
    with html_engine.lock:
        pdf = pdf_of_book(_fitted_book(html, name, options, fetcher))
        if fetcher.error:
            raise fetcher.error
        sources = [html, *fetcher.style_sheets]
        if any(map(_GRID.search, sources)) and _uses_grid(html, template):
            _report_grid(name, template)
    _refuse_missing_characters(pdf, sources, name)
    return pdf


def _fitted_book(html: str, name: str, options: Options, fetcher: TemplateFetcher) -> plutoprint.Book:
    """PlutoPrint shrinks what is too wide without limit, so we turn the page first, and set the limit."""
    html, size = _DEFAULT_STYLE + html, paper_size(options, wide=False)
    style = _forced_size(size) if options.paper or options.orientation else ""
    book = load_book(html, style, size, fetcher)
    if not book.get_page_count():
        raise DispatcherError(f"{name} holds nothing to put on a page.")
    page = book.get_page_size_at(0)
    own_size = page.width, page.height
    right_to_left = any(map(_RIGHT_TO_LEFT.search, [html, *fetcher.style_sheets]))
    if right_to_left or abs(own_size[0] - size[0]) > 1:
        # A book is measured at the size that it was made with, and only what sticks out to the right counts.
        measured = load_book(html, style + "* { direction: ltr !important }", own_size, fetcher)
    else:
        measured = book
    width, height = own_size
    needed = measured.get_document_width() * plutoprint.UNITS_PX
    if needed <= width + 1:
        return book
    if needed > width * _TURN_ABOVE and width < height and not options.orientation:
        width, height = height, width
    if needed > width * _REFUSE_ABOVE:
        raise DispatcherError(
            f"{name} is too wide for the page, even in small print, and some of it would be cut off. "
            "Choose a larger `paper`, or pick one of its tables with `table`."
        )
    style += _forced_size((width, height))
    if right_to_left:  # PlutoPrint doesn't shrink what sticks out to the left
        scale = min(1, (width - _SIDE_MARGINS) / (needed + 1))
        style += f"@page {{ margin: 40pt 36pt 46pt !important; -pluto-page-scale: {scale:.4f} }}"
    return load_book(html, style, (width, height), fetcher)


def _forced_size(size: tuple[float, float]) -> str:
    return f"@page {{ size: {size[0]:.2f}pt {size[1]:.2f}pt !important }}"


class _GridDetector(TemplateFetcher):
    """Notices when a rule that asks for a grid applies to an element.

    A style sheet often has such rules that a page never uses. So each is replaced by one that loads a
    picture with a special address, which PlutoPrint only asks for if the rule applies.
    """

    found = False

    @staticmethod
    def marked(text: str) -> str:
        return _GRID.sub(f"background-image: url({_GRID_MARKER})", text)

    def fetch_url(self, url: str) -> plutoprint.ResourceData:
        if url == _GRID_MARKER:
            self.found = True
            return plutoprint.ResourceData('<svg xmlns="http://www.w3.org/2000/svg"/>', "image/svg+xml")
        resource = super().fetch_url(url)
        if resource.get_mime_type() == "text/css":
            return plutoprint.ResourceData(self.marked(self.style_sheets[-1]), "text/css")
        return resource


def _uses_grid(html: str, template: Template | None) -> bool:
    detector = _GridDetector(template)
    pdf_of_book(load_book(detector.marked(html), "", paper_size(Options(), wide=False), detector))
    return detector.found


def _report_grid(name: str, template: Template | None) -> None:
    if template:
        raise DispatcherError(
            f"The template {template.name} uses CSS grid (display: grid), which can't be laid out as pages. "
            "Use a table, or display: flex, in its place."
        )
    note(f"{name} uses CSS grid, which can't be laid out as pages, so its boxes stand one below another.")


def _has_no_box(pdf: bytes) -> bool:
    """By each font's list of its characters, as Cairo writes them. Reading the pages would add a third to the time."""
    numbers = _CHARACTER_LIST.findall(pdf)
    if not numbers or len(numbers) != pdf.count(b"/Type /Font\n") - pdf.count(b"/DescendantFonts"):
        return False
    position = 0
    for number in sorted(set(map(int, numbers))):
        if (found := pdf.find(b"\n%d 0 obj\n" % number, position)) < 0:
            return False
        position = pdf.find(b"stream\n", found) + len(b"stream\n")
        try:
            characters = zlib.decompressobj().decompress(memoryview(pdf)[position : position + _LONGEST_LIST])
        except zlib.error:
            return False
        if b"endcmap" not in characters or b"fffd" in characters.lower():
            return False
    return True


def _refuse_missing_characters(pdf: bytes, sources: list[str], name: str) -> None:
    """Where no font has a character, PlutoPrint draws a box, which is U+FFFD in the PDF's text."""
    if _has_no_box(pdf):
        return
    from dispatcher_gui.formats.pdf import pdfium

    with pdfium.opened(File.of(name, pdf)) as document:
        if not any(_REPLACEMENT in page.get_textpage().get_text_range() for page in pdfium.pages(document)):
            return
    text = _CSS_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), unescape("".join(sources)))
    for character in dict.fromkeys(text):
        if not (character.isspace() or is_invisible(character) or font_for(character, "regular")):
            raise MissingCharacterError(character, name)
    if _REPLACEMENT not in text:
        raise DispatcherError(
            f"{name} holds a character that no font on this computer has. Install a font for it (the Noto "
            "fonts cover most scripts) and restart Dispatcher."
        )
