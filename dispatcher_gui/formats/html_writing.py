"""Tables and text as one HTML document."""

from collections.abc import Iterator, Sequence
from html import escape
from itertools import chain

from dispatcher_gui.formats.documents import Document, Row, Sheet, Text, merged
from dispatcher_gui.formats.grids import figure_columns
from dispatcher_gui.formats.text import pages_of, with_line_feeds
from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.recipes import Options

# Scoped by class, so that a page joined to ours keeps its own looks.
_TABLE_STYLE = (
    ".d{border-collapse:collapse;font:14px system-ui,Arial,sans-serif;color:#1c2430;margin:0 0 2em}"
    ".d caption{font-size:20px;font-weight:600;text-align:left;padding:.6em 0}"
    ".d td,.d th{padding:5px 10px;border-bottom:1px solid #d9dee5;text-align:left;vertical-align:top}"
    ".d td,.d caption{white-space:pre-wrap}.d th{background:#e8edf3;position:sticky;top:0}"
    ".d .n{text-align:right}.d tr{break-inside:avoid}"
)
_TEXT_STYLE = (
    "pre.d{font:13px/1.25 Consolas,Menlo,monospace;white-space:pre-wrap}pre.d+pre.p{break-before:page}"
)
_WIDE = 8


def html_of(documents: Sequence[Document], options: Options) -> Iterator[str]:
    """The document, a piece at a time."""
    parts = merged(documents)
    heads: dict[str, None] = {}
    bodies: list[Iterator[str]] = []
    title = ""
    for part in parts:
        if isinstance(part, Sheet):
            wide = len(part.columns) > _WIDE
            heads[f"<style>{_TABLE_STYLE}{_page_style(options, wide)}</style>"] = None
            bodies.append(_table(part))
            title = title or part.heading
        elif isinstance(part, Text) and part.html is not None:
            from dispatcher_gui.formats.html_reading import taken_apart

            own_title, head, body = taken_apart(part.html)
            heads.update(dict.fromkeys(head))
            bodies.append(iter([body]))
            title = title or own_title
        elif isinstance(part, Text):
            heads[f"<style>{_TEXT_STYLE}</style>"] = None
            bodies.append(_preformatted(part.plain()))
    title = title.partition("\n")[0] or split_name(documents[0].name)[0]
    yield (
        f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"><title>{_escaped(title)}</title>\n'
        f"{''.join(heads)}</head><body>\n"
    )
    yield from chain.from_iterable(bodies)
    yield "</body></html>\n"


def _page_style(options: Options, wide: bool) -> str:
    size = " ".join(filter(str.isalnum, (options.paper, options.orientation or "landscape" * wide)))
    return f"@page{{size:{size or 'auto'};@bottom-right{{content:counter(page)}}}}"


def _escaped(text: str) -> str:
    return escape(text, quote=False)


def _preformatted(text: str) -> Iterator[str]:
    for number, page in enumerate(pages_of(text)):
        # A parser drops the line break that follows <pre>, so there must be one to drop.
        yield f'<pre class="{"d p" if number else "d"}">\n{_escaped(page)}</pre>\n'


def _table(sheet: Sheet) -> Iterator[str]:
    batches = iter(sheet.batches())
    first = next(batches, ())
    marks = [' class="n"' * right for right in figure_columns(first) or [False] * len(sheet.columns)]
    header = _rows([sheet.columns], "".join([f"<th{mark}>%s</th>" for mark in marks]))
    yield f'<table class="d"><caption>{_escaped(sheet.heading)}</caption>\n<thead>{header}</thead><tbody>\n'
    layout = "".join([f"<td{mark}>%s</td>" for mark in marks])
    for batch in chain([first] if first else [], batches):
        yield _rows(batch, layout)
    yield "</tbody></table>\n"


def _rows(batch: Sequence[Row], layout: str) -> str:
    """Escapes all the cells in one go, which is several times faster than one by one."""
    text = _escaped("\0".join(map("\0".join, batch)))
    cells = with_line_feeds(text).replace("\n", "<br>").split("\0")
    if len(cells) != len(batch) * len(batch[0]):  # a cell held a NUL, which no page can
        cells = [_escaped(cell).replace("\0", "\ufffd") for row in batch for cell in row]
    return f"<tr>{layout}</tr>\n" * len(batch) % tuple(cells)
