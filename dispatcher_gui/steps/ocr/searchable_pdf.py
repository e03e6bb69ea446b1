"""Makes a searchable PDF of a scan, reading as many pages at once as there are cores."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from math import sqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from PIL.Image import Image
from pypdfium2 import raw

from dispatcher_gui.formats.paged_files import as_pdf
from dispatcher_gui.formats.pdf import pdfium
from dispatcher_gui.formats.pdf.editable import open_editable, save
from dispatcher_gui.formats.pdf.text_reader import is_unread_scan
from dispatcher_gui.model.cores import usable_cores
from dispatcher_gui.model.files import File, Spool, split_name
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.steps.ocr.languages import gather
from dispatcher_gui.steps.ocr.recogniser import DPI, RecognisedPage, Recogniser
from dispatcher_gui.steps.ocr.text_layer import TextLayer

_MOST_PIXELS = 18_000_000
"""A3 at `DPI`. A larger page is read with fewer dots to the inch."""
_PIXELS_AT_ONCE = 80_000_000
"""Reading takes about 15 bytes for each, so this keeps any number of cores within the default memory limit."""
_PAGES_PER_OPENING = 20
"""PDFium keeps all that it has read of a document until that is closed."""


def searchable_pdf(file: File, languages: Sequence[Path], rules: Rules, spool: Spool) -> File:
    """A PDF in which nothing was recognised is given back as it is."""
    source = as_pdf(file, rules, spool)
    with open_editable(source) as pdf:
        layer = None
        for index, width, recognised in _recognised_pages(source, len(pdf.pages), languages):
            if recognised.words:
                layer = layer or TextLayer(pdf)
                layer.add(pdf.pages[index], recognised, width)
        if source is file and not layer:
            return file
        if source is not file:
            del pdf.docinfo  # it has the time of the conversion, and the result must be the same each time
        if "/SigFlags" in pdf.Root.get("/AcroForm", {}):
            note(f"{file.name} was made searchable, so a digital signature in it is no longer valid.")
        name = file.name if source is file else f"{split_name(file.name)[0]}.pdf"
        return spool.create(
            name, partial(save, pdf, deterministic_id=True, fix_metadata_version=False), "pdf"
        )


def _recognised_pages(
    file: File, count: int, languages: Sequence[Path]
) -> Iterator[tuple[int, int, RecognisedPage]]:
    """In order, each scanned page's index, the width of its picture, and its words."""
    own, cores = threading.local(), usable_cores()
    waiting: deque[tuple[int, int, int, Future[RecognisedPage]]] = deque()

    def read(image: Image) -> RecognisedPage:
        if not hasattr(own, "recogniser"):
            own.recogniser = Recogniser(Path(folder), [language.stem for language in languages])
        recogniser: Recogniser = own.recogniser
        return recogniser.read(image)

    with TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as threads:
        gather(languages, Path(folder))
        for index, image in _scanned_pages(file, count):
            waiting.append((index, image.width, image.width * image.height, threads.submit(read, image)))
            while len(waiting) > 2 * cores or sum(each[2] for each in waiting) > _PIXELS_AT_ONCE:
                index, width, _, result = waiting.popleft()
                yield index, width, result.result()
        for index, width, _, result in waiting:
            yield index, width, result.result()


def _scanned_pages(file: File, count: int) -> Iterator[tuple[int, Image]]:
    for start in range(0, count, _PAGES_PER_OPENING):
        with pdfium.opened(file) as document:
            for index in range(start, min(start + _PAGES_PER_OPENING, count)):
                with closing(document[index]) as page:
                    image = _picture_of(page) if is_unread_scan(page) else None
                if image:
                    yield index, image


def _picture_of(page: Any) -> Image:
    """In grey, and without its stamps and comments, which are text already."""
    for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    width, height = page.get_size()
    scale = min(DPI / 72, sqrt(_MOST_PIXELS / (width * height)))
    with closing(page.render(scale, grayscale=True, draw_annots=False, may_draw_forms=False)) as bitmap:
        image: Image = bitmap.to_pil().convert("L")
    return image
