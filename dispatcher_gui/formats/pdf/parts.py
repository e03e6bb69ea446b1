"""Makes PDFs of some of a PDF's pages, with nothing of the other pages in them.

A part is a new document, into which only what its pages show is copied. So the original's bookmarks, form,
structure tree, attachments, scripts and title stay behind.
"""

import hashlib
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import pikepdf
from pikepdf import Array, Dictionary, Name, Pdf, Stream

from dispatcher_gui.formats.pages.parallel_map import parallel_map
from dispatcher_gui.formats.pages.signatures import damaged
from dispatcher_gui.formats.pdf.excerpts import ExcerptWriter, ObjectId
from dispatcher_gui.formats.pdf.pdfium import write_flattened
from dispatcher_gui.formats.pdf.resources import ResourcePruner, content_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.notes import note

_PAGE_KEYS = {
    *("/Type", "/Contents", "/Resources", "/Annots", "/Group", "/Rotate", "/UserUnit"),
    *("/MediaBox", "/CropBox", "/BleedBox", "/TrimBox", "/ArtBox"),
}
_POINTERS = "/P", "/Parent", "/Popup", "/IRT", "/Dest", "/A", "/AA", "/PA", "/AF", "/StructParent"
"""The keys of an annotation that can lead off its page."""
_LEFT_OUT = "/Widget", "/Popup", "/Screen", "/Movie", "/RichMedia", "/3D"
"""Kinds of annotation. A form's widgets have become part of the page."""


class _Cropping(NamedTuple):
    """What a page shows, and from which corner."""

    page: int
    drawing: bytes
    corner: tuple[int, ...]


class _NeedsSavingError(Exception):
    """The pages can't be copied from the file as it is."""


def parts_of_pdf(
    file: File, page_count: int, wanted: Iterable[tuple[str, Sequence[int]]], spool: Spool
) -> Iterator[File]:
    """`page_count` is PDFium's, by whose pages the parts were chosen.

    A form is flattened by PDFium, which read the pages. A damaged file is saved again by it too, since each library
    mends one in its own way, and the pages that are copied must be those read.
    """
    wanted = [*wanted]

    def parts_from(whole: File, is_original: bool) -> Iterator[File]:
        writer = partial(_part_writer, whole, is_original, page_count, spool)
        return _refusing_halves(parallel_map(writer, wanted), file.name)

    given = 0
    try:
        try:
            for part in parts_from(file, is_original=True):
                yield part
                given += 1
        except _NeedsSavingError:
            saved = spool.create(file.name, partial(write_flattened, file))
            # The first parts are made again, since a later page may be cropped from one of their sheets.
            yield from islice(parts_from(saved, is_original=False), given, None)
    except pikepdf.PdfError as error:
        raise damaged(file, str(error).rpartition(": ")[2]) from None


def _refusing_halves(made: Iterable[tuple[File, list[_Cropping]]], name: str) -> Iterator[File]:
    seen: dict[bytes, tuple[_Cropping, int]] = {}
    for number, (part, croppings) in enumerate(made):
        for cropping in croppings:
            first, its_part = seen.setdefault(cropping.drawing, (cropping, number))
            if its_part != number and first.corner != cropping.corner:
                raise DispatcherError(
                    f"Pages {first.page + 1:,} and {cropping.page + 1:,} of {name} are cropped from one "
                    "sheet, so each part would contain the other page, hidden. Have the file made with a sheet "
                    "for each page."
                )
        yield part


def _open_original(file: File, page_count: int) -> Pdf:
    with suppress(pikepdf.PdfError), ExitStack() as stack:
        whole = stack.enter_context(_opened(file))
        if whole.attachments:
            note(f"The files attached to {file.name} belong to no page, and are in none of its parts.")
        has_fields = any(map(_has_fields, whole.pages))
        if len(whole.pages) == page_count and not has_fields and not whole.get_warnings():
            stack.pop_all()
            return whole
    raise _NeedsSavingError


def _open_saved(file: File, page_count: int) -> Pdf:
    whole = _opened(file)
    if (count := len(whole.pages)) != page_count:
        whole.close()
        raise damaged(file, f"it lists {page_count:,} pages, and has {count:,}")
    return whole


def _opened(file: File) -> Pdf:
    return Pdf.open(file.path or io.BytesIO(file.read()), attempt_recovery=False)


@contextmanager
def _part_writer(
    file: File, is_original: bool, page_count: int, spool: Spool
) -> Iterator[Callable[[tuple[str, Sequence[int]]], tuple[File, list[_Cropping]]]]:
    def write(wanted: tuple[str, Sequence[int]]) -> tuple[File, list[_Cropping]]:
        made = copier.part(*wanted, spool)
        # qpdf reads an object only when it is needed. It takes a damaged one for null, with nothing but a warning.
        if is_original and whole.get_warnings():
            raise _NeedsSavingError
        return made

    with (_open_original if is_original else _open_saved)(file, page_count) as whole:
        copier = _PageCopier(whole)
        yield write


def _has_fields(page: Any) -> bool:
    return any(annotation.get("/Subtype") == "/Widget" for annotation in _annotations(page.obj))


def _annotations(page: Any) -> list[Any]:
    listed: Any = page.get("/Annots")
    return [item for item in listed if isinstance(item, Dictionary)] if isinstance(listed, Array) else []


class _PageCopier:
    """Copies pages out of an open document, which it alters in memory."""

    def __init__(self, whole: Pdf) -> None:
        self._pages = [page.obj for page in whole.pages]
        self._pruner = ResourcePruner()
        self._whole, self._writer = whole, ExcerptWriter(whole)
        self._layers = whole.Root.get("/OCProperties")
        self._language = whole.Root.get("/Lang")

    def part(self, name: str, indexes: Sequence[int], spool: Spool) -> tuple[File, list[_Cropping]]:
        pages, croppings = [self._pages[index] for index in indexes], []
        for index, page in zip(indexes, pages, strict=True):
            content = content_of(page)
            self._detach(page, content)
            if content.strip():
                croppings.append(_cropping(index, page, content))
        return spool.create(name, partial(self._writer.write, pages, self._catalog), "pdf"), croppings

    def _catalog(self, used: Sequence[ObjectId]) -> Dictionary:
        catalog = Dictionary()
        if self._language is not None:
            catalog.Lang = str(self._language)
        if isinstance(self._layers, Dictionary) and (
            layers := [*filter(_is_layer, map(self._whole.get_object, used))]
        ):
            catalog.OCProperties = Dictionary(OCGs=layers, D=_layer_settings(self._layers, layers))
        return catalog

    def _detach(self, page: Any, content: bytes) -> None:
        """Copying a page copies all that it points to, so it is left pointing to nothing but what it shows."""
        keys = page.keys()
        for key in keys - _PAGE_KEYS:
            del page[key]
        annotations = []
        if "/Annots" in keys:
            annotations = [annotation for annotation in _annotations(page) if _detach_annotation(annotation)]
            page.Annots = Array(annotations)
        streams = [stream for annotation in annotations for stream in _appearances(annotation.get("/AP"))]
        self._pruner.prune_page(page, content, streams)


def _layer_settings(all_layers: Any, used: Sequence[Any]) -> Dictionary:
    """A layer that the document doesn't list as hidden would be shown."""
    ids = {layer.objgen for layer in used}

    def own(layers: Any) -> Array:
        return Array([layer for layer in layers or () if _is_layer(layer) and layer.objgen in ids])

    usual = all_layers.get("/D", {})
    settings = Dictionary(
        BaseState=usual.get("/BaseState", Name.ON), ON=own(usual.get("/ON")), OFF=own(usual.get("/OFF"))
    )
    settings.AS = [
        Dictionary(Event=rule.Event, Category=[*rule.Category], OCGs=own(rule.get("/OCGs")))
        for rule in usual.get("/AS", ())
        if "/Event" in rule and "/Category" in rule
    ]
    return settings


def _is_layer(pdf_object: Any) -> bool:
    return isinstance(pdf_object, Dictionary) and pdf_object.get("/Type") == "/OCG"


def _cropping(index: int, page: Any, content: bytes) -> _Cropping:
    """Some programs halve a sheet by showing it twice, each time with the other half out of sight."""
    pictures = page.get("/Resources", {}).get("/XObject", {})
    drawing = hashlib.sha256(
        content + repr(sorted(picture.objgen for _, picture in pictures.items())).encode()
    )
    box = page.get("/CropBox") or page.get("/MediaBox", ())
    return _Cropping(index, drawing.digest(), tuple(round(float(value)) for value in [*box][:2]))


def _detach_annotation(annotation: Any) -> bool:
    """Says whether it is kept. Of the links, only those to the web are."""
    kind, action = annotation.get("/Subtype"), annotation.get("/A")
    address = action.get("/URI") if isinstance(action, Dictionary) else None
    for key in _POINTERS:
        if key in annotation:
            del annotation[key]
    if address is not None:
        annotation.A = Dictionary(S=Name.URI, URI=address)
    return kind not in _LEFT_OUT and (kind != "/Link" or address is not None)


def _appearances(entry: Any, depth: int = 2) -> list[Any]:
    """An annotation has one for each use, such as being pressed, and may have several states of each."""
    if isinstance(entry, Dictionary) and depth:
        return [stream for _, state in entry.items() for stream in _appearances(state, depth - 1)]
    return [entry] if isinstance(entry, Stream) else []
