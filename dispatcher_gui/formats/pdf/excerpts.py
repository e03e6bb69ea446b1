"""Writes some pages of an open PDF, with all that they point to, as a PDF of their own.

qpdf serialises each object, and this module only numbers them afresh. What many pages share, such as a font, is
serialised once. That takes under half the time of copying the pages into a new document and saving that.
"""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

from pikepdf import Array, Dictionary, Object, Pdf, Stream

ObjectId = tuple[int, int]
"""An object's number and generation in the original."""
_STRING_OR_REFERENCE = re.compile(rb"\((?:[^\\)]++|\\.)*+\)| (\d++) (\d++) R(?= )", re.DOTALL)
"""qpdf writes a space between any two tokens, and a backslash before each bracket in a string."""
_WHOLE_DOCUMENT = "/Page", "/Pages", "/Catalog"
"""The types of object that lead to other pages."""
_CATALOG, _PAGE_TREE, _FIRST_PAGE = 1, 2, 3
_MOST_KEPT = 2000


class _Source(NamedTuple):
    """An object as a PDF writes it."""

    text: bytes
    """With %d for the number of each object that it points to."""
    references: Sequence[ObjectId] = ()
    stream: Any = None


class ExcerptWriter:
    """Writes excerpts of one document. An object must not be changed once it has been in one."""

    def __init__(self, whole: Pdf) -> None:
        self._whole = whole
        self._header = b"%%PDF-%b\n%%\xbf\xf7\xa2\xfe\n" % max(whole.pdf_version, "1.4").encode()
        self._page_ids = {page.obj.objgen for page in whole.pages}
        self._source = lru_cache(_MOST_KEPT)(self._read)

    def write(
        self, pages: Sequence[Any], catalog: Callable[[Sequence[ObjectId]], Dictionary], out: BinaryIO
    ) -> None:
        """The pages must have no /Parent. `catalog` gives the document's own keys, from what the pages have used."""
        offsets, position, digest = {}, len(self._header), hashlib.sha256()
        out.write(self._header)
        for number, body in self._objects(pages, catalog):
            written = b"%d 0 obj\n%b\nendobj\n" % (number, body)
            offsets[number], position = position, position + len(written)
            digest.update(written)
            out.write(written)
        index = b"".join([b"%010d 00000 n \n" % offsets[number] for number in sorted(offsets)])
        size, identifier = len(offsets) + 1, digest.hexdigest()[:32].encode()
        out.write(
            b"xref\n0 %d\n0000000000 65535 f \n%b" % (size, index)
            + b"trailer\n<< /Root %d 0 R /Size %d /ID [<%b><%b>] >>\n"
            % (_CATALOG, size, identifier, identifier)
            + b"startxref\n%d\n%%%%EOF\n" % position
        )

    def _objects(
        self, pages: Sequence[Any], catalog: Callable[[Sequence[ObjectId]], Dictionary]
    ) -> Iterator[tuple[int, bytes]]:
        """Each with its new number."""
        used: list[ObjectId] = [page.objgen for page in pages]
        numbers = {page: number for number, page in enumerate(used, _FIRST_PAGE)}

        def renumbered(source: _Source) -> bytes:
            for reference in source.references:
                if reference not in numbers:
                    numbers[reference] = _FIRST_PAGE + len(used)
                    used.append(reference)
            text = source.text % tuple(map(numbers.__getitem__, source.references))
            if source.stream is None:
                return text
            data = source.stream.read_raw_bytes()
            return b"%b/Length %d >>\nstream\n%b\nendstream" % (text[:-2], len(data), data)

        def pointed_to(position: int) -> Iterator[tuple[int, bytes]]:
            while position < len(used):
                yield _FIRST_PAGE + position, renumbered(self._source(used[position]))
                position += 1

        kids = b" ".join([b"%d 0 R" % number for number in numbers.values()])
        yield _PAGE_TREE, b"<< /Type /Pages /Count %d /Kids [ %b ] >>" % (len(pages), kids)
        for number, page in enumerate(pages, _FIRST_PAGE):
            yield number, b"%b/Parent %d 0 R >>" % (renumbered(_source_of(page))[:-2], _PAGE_TREE)
        yield from pointed_to(len(pages))
        count, own_keys = len(used), renumbered(_source_of(catalog(used)))
        yield _CATALOG, b"%b/Type /Catalog /Pages %d 0 R >>" % (own_keys[:-2], _PAGE_TREE)
        yield from pointed_to(count)

    def _read(self, object_id: ObjectId) -> _Source:
        found: Any = None if object_id in self._page_ids else self._whole.get_object(object_id)
        if isinstance(found, Stream):
            keys = copy(found.stream_dict)
            if "/Length" in keys:  # decrypting changes it
                del keys["/Length"]
            return _source_of(keys)._replace(stream=found)
        if isinstance(found, Dictionary) and found.get("/Type") in _WHOLE_DOCUMENT:
            found = None
        if not isinstance(found, Object):  # pikepdf gives a number, a truth value or null as Python's own
            return _Source(Array([found]).unparse()[1:-1])
        return _source_of(found)


def _source_of(pdf_object: Object) -> _Source:
    references = []

    def with_gap(match: re.Match[bytes]) -> bytes:
        if not match[1]:
            return match[0]
        references.append((int(match[1]), int(match[2])))
        return b" %d 0 R"

    text = pdf_object.unparse(resolved=True).replace(b"%", b"%%")
    return _Source(_STRING_OR_REFERENCE.sub(with_gap, text), references)
