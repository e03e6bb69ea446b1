"""HTML as PDF, through WeasyPrint. It also sets the scripts that need shaping."""

import contextlib
import io
import logging
import mimetypes
import re
import sys
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from typing import Any, BinaryIO

from dispatcher_gui.formats.paging.fonts import BUNDLED, MissingCharacterError
from dispatcher_gui.formats.paging.linked import base_of, load
from dispatcher_gui.formats.paging.page import Page, paper
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Options, Template

_PANGO = {
    "win32": "Install MSYS2, run `pacman -S mingw-w64-x86_64-pango` in it",
    "darwin": "Run `brew install pango`",
}.get(sys.platform, "Install it (Debian and Ubuntu: libpango-1.0-0 and libpangoft2-1.0-0)")
_DEFAULTS = """
@page { size: %.2fpt %.2fpt; margin: 40pt 36pt 46pt;
  @bottom-right { content: "Page " counter(page) " of " counter(pages); font: 7.5pt regular; color: #4d4d4d } }
html { font: 10pt regular, sans-serif; overflow-wrap: break-word }
body { margin: 0 }
pre, code, tt { font-family: mono, monospace }
pre { white-space: pre-wrap }
img { max-width: 100%% }
tr { break-inside: avoid }
""".replace("regular", "dispatcher-regular").replace("mono,", "dispatcher-mono,")
_one_caller = threading.Lock()


def print_html(html: str, name: str, template: Template | None, options: Options, out: BinaryIO) -> None:
    """Pictures and style sheets come from beside `template` and nowhere else."""
    size = paper(options, wide=False)
    chosen = bool(options.paper or options.orientation)
    with _session(name) as (weasyprint, _):
        document = _render(weasyprint, html, template, size, chosen)
        # What sticks out would be cut off, so the page is turned, and then its contents are shrunk.
        zoom, first = 1.0, document.pages[0]
        size = first.width * 0.75, first.height * 0.75
        for attempt in range(5):
            if (excess := _excess(document)) <= 1:
                break
            if attempt == 0 and not options.orientation and size[0] < size[1]:
                size = size[1], size[0]
            else:
                zoom /= excess * 1.05
            document = _render(weasyprint, html, template, (size[0] / zoom, size[1] / zoom), True)
        if zoom < 0.25 or _excess(document) > 1:
            raise DispatcherError(
                f"{name} is too wide for the page, even in small print, and some of it would be cut off. "
                "Choose a larger `paper`, or pick one of its tables with `table`."
            )
        out.write(document.write_pdf(zoom=zoom))


def print_shaped(pages: Iterable[Page], name: str, out: BinaryIO) -> None:
    """Just the words, each line in the place that the layout gave it."""
    sizes: dict[tuple[float, float], int] = {}
    body = []
    for page in pages:
        body.append(f'<div style="page:p{sizes.setdefault((page.width, page.height), len(sizes))}">')
        body += (
            # With no line height, the baseline is this far below the top in all three bundled fonts.
            f'<p dir="{_direction(text)}" style="left:{x:.2f}pt;top:{page.height - y - 0.346 * words.size:.2f}pt;'
            f'font:{words.size}pt/0 dispatcher-{words.face};color:hsl(0 0% {words.grey:.0%})">'
            f"{escape(text)}</p>"
            for words in page.words
            for x, y, text in words.lines
        )
        body.append("</div>")
    style = "".join(f"@page p{n}{{size:{width}pt {height}pt}}" for (width, height), n in sizes.items())
    html = (
        f"<style>@page{{margin:0}}{style}body{{margin:0}}div{{height:1px}}div+div{{break-before:page}}"
        f"p{{position:absolute;margin:0;white-space:pre}}</style>{''.join(body)}"
    )
    with _session(name) as (weasyprint, fonts):
        out.write(weasyprint.HTML(string=html).write_pdf(font_config=fonts))


def _direction(text: str) -> str:
    """That of the first letter that has one."""
    first = next((kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL")), "L")
    return "ltr" if first == "L" else "rtl"


def _render(
    weasyprint: Any, html: str, template: Template | None, size: tuple[float, float], insist: bool
) -> Any:
    missing: list[DispatcherError] = []

    class Beside(weasyprint.URLFetcher):  # type: ignore[misc]
        def fetch(self, url: str, headers: object = None) -> Any:
            if url.startswith("data:"):
                return super().fetch(url)
            try:
                data = load(url, template)
            except DispatcherError as error:
                missing.append(error)
                raise
            if data is None:
                raise ValueError("it is not beside the template")
            kind = mimetypes.guess_type(url.partition("?")[0])[0] or "application/octet-stream"
            return weasyprint.urls.URLFetcherResponse(url, data, {"Content-Type": kind})

    style = _DEFAULTS % size + "@page { size: %.2fpt %.2fpt !important }" % size * insist  # noqa: UP031
    # A document's own fonts mustn't outlast it, and setting up the bundled ones again is slow.
    fonts = _fonts.__wrapped__() if re.search("(?i)font-face|@import|<link", html) else _fonts()
    source = weasyprint.HTML(
        string=html, base_url=base_of(template), url_fetcher=Beside(allowed_protocols=["data"])
    )
    document = source.render(fonts, stylesheets=[weasyprint.CSS(string=style)], presentational_hints=True)
    if missing:
        raise missing[0]
    return document


def _excess(document: Any) -> float:
    """How far the furthest text reaches, in widths of its page."""
    return max(
        (
            float((box.position_x + box.width) / page.width)
            for page in document.pages
            for box in page._page_box.descendants(placeholders=True)
            if getattr(box, "text", "").strip()
        ),
        default=0,
    )


@cache
def _fonts() -> Any:
    from weasyprint import CSS
    from weasyprint.text.fonts import FontConfiguration

    faces = [(face, "normal", path) for face, path in BUNDLED.items()] + [
        ("regular", "bold", BUNDLED["bold"])
    ]
    rules = (
        f'@font-face{{font-family:dispatcher-{face};font-weight:{weight};src:url("{path.as_uri()}")}}'
        for face, weight, path in faces
    )
    fonts = FontConfiguration()
    CSS(string="".join(rules), font_config=fonts)
    return fonts


@contextlib.contextmanager
def _session(name: str) -> Iterator[tuple[Any, Any]]:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints advice of its own when it fails
            import weasyprint
    except OSError:
        raise DispatcherError(
            f"{name} needs Pango, the library that lays out HTML and scripts such as Arabic, Hebrew and "
            f"Hindi, and this computer doesn't have it. {_PANGO}, and restart Dispatcher."
        ) from None

    def refuse_boxes(record: logging.LogRecord) -> bool:
        """Its log is the only place where WeasyPrint tells of a character that no font has."""
        if str(record.msg).startswith(".notdef") and isinstance(record.args, tuple):
            raise MissingCharacterError(str(record.args[0]), name)
        return False

    with _one_caller:
        weasyprint.LOGGER.setLevel(logging.WARNING)
        weasyprint.LOGGER.addFilter(refuse_boxes)
        try:
            yield weasyprint, _fonts()
        finally:
            weasyprint.LOGGER.removeFilter(refuse_boxes)
