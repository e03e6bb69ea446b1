"""Draws laid-out pages as a PDF."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from typing import Any, BinaryIO

from reportlab import rl_config
from reportlab.pdfbase.pdfdoc import PDFDictionary, PDFObject, PDFStream
from reportlab.pdfgen.canvas import Canvas

from dispatcher_gui.formats.paging.fonts import Font, is_shaped
from dispatcher_gui.formats.paging.page import Page, Picture, Words
from dispatcher_gui.formats.paging.subsets import Codes, Subsets, escaped, is_latin, program, truetype

rl_config.useA85 = 0  # it would make each page a quarter larger, and slowly


def draw(pages: Iterable[Page], title: str, out: BinaryIO) -> dict[int, Page]:
    """Leaves out the text that needs shaping, and returns that, by the index of its page."""
    canvas: Any = Canvas(out, pageCompression=0)
    canvas.setTitle(title)
    canvas.setCreator("Dispatcher")
    canvas.setAuthor("")
    canvas.setSubject("")
    subsets, left_out = Subsets(), {}
    for index, page in enumerate(pages):
        canvas.setPageSize((page.width, page.height))
        marks = [
            f"{boxes.grey} g " + "%.2f %.2f %.2f %.2f re " * len(boxes.areas) % (*chain(*boxes.areas),) + "f"
            for boxes in page.boxes
            if boxes.areas
        ]
        shaped: list[Words] = []
        marks += (_text(words, subsets, shaped) for words in page.words if words.lines)
        if shaped:
            left_out[index] = Page(page.width, page.height, shaped)
        if page.picture:
            canvas._doc.addForm(f"p{index}", _image(page.picture))
            canvas.scale(page.width, page.height)
            canvas.doForm(f"p{index}")
        canvas.addLiteral("\n".join(marks))
        canvas.showPage()
        _pack(canvas._doc.Pages.pages[-1])
    for number, (font, codes) in enumerate(subsets.all):
        _embed(canvas._doc, f"S{number}", font, tuple(codes))
    canvas.save()
    return left_out


def _text(words: Words, subsets: Subsets, shaped: list[Words]) -> str:
    xs, ys, texts = zip(*words.lines, strict=True)
    if is_latin("".join(texts)):
        lines = zip(xs, ys, escaped("\n".join(texts)).split("\n"), strict=True)
        shown = "".join([f"1 0 0 1 {x:.2f} {y:.2f} Tm({text})Tj\n" for x, y, text in lines])
        return f"{words.grey} g BT/S{subsets.latin(words.face)} {words.size} Tf {shown}ET"
    parts, left_out = [], []
    for x, y, text in words.lines:
        if is_shaped(text):
            left_out.append((x, y, text))
        else:
            parts.append(f"\n1 0 0 1 {x:.2f} {y:.2f} Tm")
            parts += (f"/S{n} {words.size} Tf({run})Tj" for n, run in subsets.runs(text, words.face))
    if left_out:
        shaped.append(Words(words.face, words.size, left_out, words.grey))
    return f"{words.grey} g BT{''.join(parts)} ET"


def _stream(packed: bytes, filter_name: str = "/FlateDecode", **entries: object) -> PDFObject:
    return PDFStream(PDFDictionary({"Filter": filter_name, **entries}), packed)


def _pack(page: Any) -> None:
    """At once, where reportlab would hold every page unpacked until the end."""
    page.Contents, page.stream = _stream(zlib.compress(page.stream.encode("ascii"), 3)), None


def _image(picture: Picture) -> PDFObject:
    entries = {"Type": "/XObject", "Subtype": "/Image", "Width": picture.width, "Height": picture.height}
    entries["ColorSpace"] = "/DeviceRGB" if picture.mode == "RGB" else "/DeviceGray"
    if picture.mode != "1":
        return _stream(picture.data, "/FlateDecode", BitsPerComponent=8, **entries)
    fax = f"<</K -1/Columns {picture.width}/Rows {picture.height}>>"
    return _stream(picture.data, "/CCITTFaxDecode", BitsPerComponent=1, DecodeParms=fax, **entries)


def _embed(document: Any, key: str, font: Font, codes: Codes) -> None:
    """As reportlab's TTFont does it, but that cuts and packs the font again for each document."""
    name, widths, unicode, packed, length = _parts(font, codes)
    face = truetype(font)
    descriptor = {
        "Type": "/FontDescriptor",
        "FontName": name,
        "Flags": face.flags & ~32 | 4,  # symbolic, since the codes are our own
        "FontBBox": "[{:.0f} {:.0f} {:.0f} {:.0f}]".format(*face.bbox),
        "Ascent": f"{face.ascent:.0f}",
        "Descent": f"{face.descent:.0f}",
        "CapHeight": f"{face.capHeight:.0f}",
        "ItalicAngle": f"{face.italicAngle:.0f}",
        "StemV": str(face.stemV),
        "FontFile2": document.Reference(_stream(packed, Length1=length)),
    }
    entries = {
        "Type": "/Font",
        "Subtype": "/TrueType",
        "BaseFont": name,
        "FirstChar": "0",
        "LastChar": str(len(codes) - 1),
        "Widths": widths,
        "ToUnicode": document.Reference(_stream(unicode)),
        "FontDescriptor": document.Reference(PDFDictionary(descriptor)),
    }
    document.idToObject["BasicFonts"].dict[key] = document.Reference(PDFDictionary(entries))


@lru_cache(maxsize=64)
def _parts(font: Font, codes: Codes) -> tuple[str, bytes, bytes, bytes, int]:
    data = program(font, codes)
    tag = "".join(chr(65 + byte % 26) for byte in hashlib.sha256(data).digest()[:6])
    name = re.sub(r"[^A-Za-z0-9-]", "", truetype(font).name.decode("latin-1"))
    widths = " ".join(f"{font.advances.get(code, 0):.1f}" for code in codes)
    pairs = [f"<{n:02x}><{chr(code).encode('utf-16-be').hex()}>" for n, code in enumerate(codes) if code]
    blocks = (pairs[start : start + 100] for start in range(0, len(pairs), 100))
    unicode = (
        "/CIDInit/ProcSet findresource begin 12 dict begin begincmap\n"
        "/CMapName/Adobe-Identity-UCS def/CMapType 2 def\n1 begincodespacerange <00><ff> endcodespacerange\n"
        + "".join(f"{len(block)} beginbfchar\n{' '.join(block)}\nendbfchar\n" for block in blocks)
        + "endcmap CMapName currentdict/CMap defineresource pop end end"
    )
    packed = zlib.compress(unicode.encode()), zlib.compress(data)
    # The tag comes twice because PDFium, when it edits a page, takes fonts of one name for the same font.
    return f"/{tag}+{name}-{tag}", f"[{widths}]".encode(), *packed, len(data)
