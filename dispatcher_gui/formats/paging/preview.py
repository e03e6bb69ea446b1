"""One page of a pdf, tif or ps file as a PNG, for the window. Any thread may call it."""

import io
from functools import lru_cache

from msgspec import Struct
from PIL import Image

from dispatcher_gui.formats.paging import pdfium, pictures, programs
from dispatcher_gui.formats.registry import type_of
from dispatcher_gui.model.files import File

_PATIENCE = 30


class Shown(Struct, frozen=True):
    png: bytes
    index: int
    count: int
    """Of all the file's pages."""


def page_png(file: File, index: int = 0, width: int = 900) -> Shown:
    """Pages count from 0, and an index out of range gives the nearest. `width` is in pixels."""
    if type_of(file) == "tif":
        with pictures.opened(file) as tiff:
            index = max(0, min(index, (count := tiff.n_frames) - 1))
            image, dpi = pictures.frame(tiff, index, file)
            height = round(width * (image.height / dpi[1]) / (image.width / dpi[0]))
            image = image.convert("L") if image.mode == "1" else image
            image = image.resize((width, max(1, min(height, 10 * width))), Image.Resampling.LANCZOS)
    else:
        with pdfium.opened(_distilled(file) if type_of(file) == "ps" else file) as document:
            index = max(0, min(index, (count := len(document)) - 1))
            page = document[index]
            image = pdfium.rendered(page, 72 * width / max(page.get_width(), page.get_height() / 10))
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return Shown(png.getvalue(), index, count)


@lru_cache(maxsize=1)
def _distilled(file: File) -> File:
    """Kept, so that turning a page doesn't run Ghostscript again."""
    return programs.distilled(file, _PATIENCE)
