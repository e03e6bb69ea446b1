"""Moves pages that Dispatcher laid out into the space that a letterhead leaves clear."""

import re
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

from pikepdf import Matrix, Pdf

from dispatcher_gui.formats.finish.page_layers import transform, upright_frame
from dispatcher_gui.formats.pdf import pdfium
from dispatcher_gui.model.files import File

_ROWS = 200
"""The height in pixels of the picture in which a page's ink is looked for."""
_DARK = [255] * 200 + [0] * 56
"""Anything lighter, such as a watermark, can be printed over."""
_SIDE = 0.06
"""The share of a page's width at each side in which a border or a folding mark is in nobody's way."""
_LEAST_CLEAR = 0.5
"""With less than this share of its height clear, it is a printed form, whose boxes the text is meant to fill."""
_GAP = 12.0


class _InkedPage(NamedTuple):
    """A page's size in points, and a byte for each of its rows from the top, which is 1 where it has ink."""

    width: float
    height: float
    rows: bytes

    def depth(self, row: int) -> float:
        return row / len(self.rows) * self.height


def move_clear(pdf: Pdf, file: File, letterhead: File) -> None:
    """`pdf` is `file`, opened. A page is shrunk only if moving it isn't enough."""
    sheets = _sheets(letterhead)
    for index, (page, inked) in enumerate(zip(pdf.pages, _inked_pages(file), strict=False)):
        if (matrix := _move(inked, sheets[min(index, len(sheets) - 1)])) is not None:
            to_page = upright_frame(page)[2]
            transform(page, to_page.inverse() @ matrix @ to_page)


def _move(page: _InkedPage, sheet: _InkedPage) -> Matrix | None:
    clear = max(re.finditer(b"\0+", sheet.rows), key=lambda run: len(run[0]), default=None)
    if clear is None or len(clear[0]) < len(sheet.rows) * _LEAST_CLEAR or 1 not in page.rows:
        return None
    sheet_scale = min(page.width / sheet.width, page.height / sheet.height)
    start, end = (sheet.depth(row) * sheet_scale for row in clear.span())
    if clear.end() == len(sheet.rows):
        end = page.height
    top, bottom = page.depth(page.rows.index(1)), page.depth(page.rows.rindex(1) + 1)
    if start <= top and bottom <= end:
        return None
    start, end = start + _GAP, end - _GAP
    scale = min(1.0, (end - start) / (bottom - top))
    new_top = min(max(top, start), end - (bottom - top) * scale)
    up = page.height - new_top - (page.height - top) * scale
    return Matrix(scale, 0, 0, scale, page.width * (1 - scale) / 2, up)


@lru_cache(maxsize=4)
def _sheets(letterhead: File) -> list[_InkedPage]:
    return _inked_pages(letterhead)[:2]


def _inked_pages(file: File) -> list[_InkedPage]:
    found = []
    with pdfium.opened(file) as document:
        for page in pdfium.pages(document):
            width, height = page.get_size()
            with closing(page.render(_ROWS / height, grayscale=True)) as bitmap:
                ink = bitmap.to_pil().convert("L").point(_DARK)
            side = int(ink.width * _SIDE)
            _, rows = ink.crop((side, 0, ink.width - side, ink.height)).getprojection()
            found.append(_InkedPage(width, height, bytes(rows)))
    return found
