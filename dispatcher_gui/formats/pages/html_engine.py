"""PlutoPrint, set up with the bundled fonts and unable to read anything but a template's own folder."""

import io
import mimetypes
import os
import threading
from functools import cache

import plutoprint
from PIL import Image

from dispatcher_gui.formats.pages.fonts import BUNDLED
from dispatcher_gui.formats.pages.template_files import base_of, load
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Template

_FONT_FILES = {f"dispatcher-font:{face}": path for face, path in BUNDLED.items()}
_FONT_STYLE = """
@font-face { font-family: dispatcher-regular; src: local(dispatcher-installed-regular), url(dispatcher-font:regular) }
@font-face {
  font-family: dispatcher-regular; src: local(dispatcher-installed-bold), url(dispatcher-font:bold); font-weight: bold
}
@font-face { font-family: dispatcher-bold; src: local(dispatcher-installed-bold), url(dispatcher-font:bold) }
@font-face { font-family: dispatcher-mono; src: local(dispatcher-installed-mono), url(dispatcher-font:mono) }
/* A ligature such as fi would be one character in the PDF's text, which a search for the word misses. */
* { font-variant-ligatures: no-common-ligatures !important }
"""
lock = threading.Lock()
"""Hold it while using a book, since all books share PlutoPrint's font cache."""


class TemplateFetcher(plutoprint.ResourceFetcher):
    """Gives a page the bundled fonts and the files in its template's folder. Any other address is empty."""

    def __init__(self, template: Template | None = None) -> None:
        self.template = template
        self.style_sheets: list[str] = []
        """The text of those that the page has linked to."""
        self.error: DispatcherError | None = None
        """PlutoPrint ignores exceptions from `fetch_url`, so the first is kept for the caller."""

    def fetch_url(self, url: str) -> plutoprint.ResourceData:
        if url in _FONT_FILES:
            return _bundled_font(url)
        media_type = mimetypes.guess_type(url.partition("?")[0])[0] or ""
        try:
            content = load(url, self.template) or b""
            if media_type == "image/tiff" and content:
                content, media_type = _as_png(content), "image/png"
        except OSError as error:
            self.error = self.error or DispatcherError(
                f"The template uses {url}, which can't be read: {error}."
            )
            content = b""
        except DispatcherError as error:
            self.error = self.error or error
            content = b""
        if media_type == "text/css":
            self.style_sheets.append(content.decode(errors="replace"))
        return self.resource(content, media_type)

    def resource(self, content: bytes, media_type: str) -> plutoprint.ResourceData:
        return plutoprint.ResourceData(content, media_type)


def load_book(html: str, style: str, size: tuple[float, float], fetcher: TemplateFetcher) -> plutoprint.Book:
    """`style` overrides the page's own styles. `size`, in points, is for a page that states none."""
    install_fonts()
    book = plutoprint.Book(plutoprint.PageSize(*size), plutoprint.PAGE_MARGINS_NONE)
    book.custom_resource_fetcher = fetcher
    base_url = base_of(fetcher.template) or ""
    book.load_html(html.replace("\0", ""), user_style=_FONT_STYLE + style, base_url=base_url)
    return book


def pdf_of_book(book: plutoprint.Book) -> bytes:
    out = io.BytesIO()
    book.write_to_pdf_stream(out)
    return out.getvalue()


@cache
def install_fonts() -> None:
    """Shows the bundled fonts to this process's fontconfig, which saves two fifths of the time of a short document.

    PlutoPrint keeps installed fonts from one book to the next, but reads a font that has an address again for each.
    It does that where fontconfig has other settings, or has been started already.
    """
    if "FONTCONFIG_FILE" in os.environ:
        return
    os.environ["FONTCONFIG_FILE"] = str(RESOURCES / "fonts" / "fontconfig.xml")
    try:
        book = plutoprint.Book()
        book.load_html("<p style='font-family: dispatcher-installed-regular'>text")
        book.get_page_count()
    finally:  # the setting is not for the programs that this process starts
        del os.environ["FONTCONFIG_FILE"]


@cache
def _bundled_font(url: str) -> plutoprint.ResourceData:
    return plutoprint.ResourceData(_FONT_FILES[url].read_bytes(), "font/ttf")


def _as_png(tiff: bytes) -> bytes:
    """PlutoPrint can't read TIFF, which is what a scanned logo or signature often is."""
    out = io.BytesIO()
    Image.open(io.BytesIO(tiff)).convert("RGBA").save(out, "PNG")
    return out.getvalue()
