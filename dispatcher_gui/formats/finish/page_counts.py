"""Counts the pages of a built output."""

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

_TIFF_STARTS = b"II*\0", b"MM\0*"


def page_count(file: File) -> int:
    """Of a PDF, TIFF or PostScript file. It is 0 for any other, and for one that is encrypted or damaged."""
    with file.open() as stream:
        start = stream.read(4)
    if start == b"%PDF":
        return _pdf_pages(file)
    if start in _TIFF_STARTS:
        return _tiff_pages(file)
    if start == b"%!PS":
        with file.open() as stream:
            return sum(line.startswith(b"%%Page:") for line in stream)
    return 0


def _pdf_pages(file: File) -> int:
    from dispatcher_gui.formats.pdf import pdfium

    try:
        with pdfium.opened(file) as document:
            return len(document)
    except DispatcherError:
        return 0


def _tiff_pages(file: File) -> int:
    from PIL import Image

    try:
        with file.open() as stream, Image.open(stream) as picture:
            return int(getattr(picture, "n_frames", 1))
    except (OSError, ValueError, TypeError, Image.DecompressionBombError):
        return 0
