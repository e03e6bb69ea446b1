"""Tables and text as one HTML document."""

from collections.abc import Iterator, Sequence
from itertools import chain

from dispatcher_gui.formats.alignment import holds_figures
from dispatcher_gui.formats.documents import Document, Sheet, Text, merged
from dispatcher_gui.formats.row_markup import escape_cells, escaped_markup, join_rows
from dispatcher_gui.formats.text_streams import pages_of, with_line_feeds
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
            from dispatcher_gui.formats.html.reader import split_page

            own_title, head, body = split_page(part.html)
            heads.update(dict.fromkeys(head))
            bodies.append(iter([body]))
            title = title or own_title
        elif isinstance(part, Text):
            heads[f"<style>{_TEXT_STYLE}</style>"] = None
            bodies.append(_preformatted(part.plain()))
    title = title.partition("\n")[0] or split_name(documents[0].name)[0]
    yield (
        f'<!DOCTYPE html>\n<html><head><meta charset="utf-8"><title>{escaped_markup(title)}</title>\n'
        f"{''.join(heads)}</head><body>\n"
    )
    yield from chain.from_iterable(bodies)
    yield "</body></html>\n"


def _page_style(options: Options, wide: bool) -> str:
    size = " ".join(filter(str.isalnum, (options.paper, options.orientation or "landscape" * wide)))
    return f"@page{{size:{size or 'auto'};@bottom-right{{content:counter(page)}}}}"


def _preformatted(text: str) -> Iterator[str]:
    for number, page in enumerate(pages_of(text)):
        # A parser drops the line break that follows <pre>, so there must be one to drop.
        yield f'<pre class="{"d p" if number else "d"}">\n{escaped_markup(page)}</pre>\n'


def _table(sheet: Sheet) -> Iterator[str]:
    batches = iter(sheet.batches())
    columns = list(zip(*next(batches, ()), strict=True))
    classes = [' class="n"' * holds_figures(column) for column in columns] or [""] * len(sheet.columns)
    names = zip(classes, escape_cells(sheet.columns, _as_cell), strict=True)
    header = "".join([f"<th{attribute}>{name}</th>" for attribute, name in names])
    yield (
        f'<table class="d"><caption>{escaped_markup(sheet.heading)}</caption>\n'
        f"<thead><tr>{header}</tr>\n</thead><tbody>\n"
    )
    while columns:
        pieces: list[str | Sequence[str]] = []
        for attribute, column in zip(classes, columns, strict=True):
            pieces.append(f"</td><td{attribute}>" if pieces else f"<tr><td{attribute}>")
            pieces.append(escape_cells(column, _as_cell) if _has_special("".join(column)) else column)
        yield join_rows([*pieces, "</td></tr>\n"], len(columns[0]))
        columns = list(zip(*next(batches, ()), strict=True))
    yield "</tbody></table>\n"


def _has_special(text: str) -> bool:
    return "&" in text or "<" in text or ">" in text or "\n" in text or "\r" in text or "\0" in text


def _as_cell(text: str) -> str:
    if "\n" in text or "\r" in text:
        return with_line_feeds(escaped_markup(text)).replace("\n", "<br>")
    return escaped_markup(text) if "&" in text or "<" in text or ">" in text else text
