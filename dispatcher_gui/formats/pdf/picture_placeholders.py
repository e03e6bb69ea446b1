"""Puts a template's PNG pictures into its PDFs ready compressed.

PlutoPrint decodes and compresses a picture again for each document, which for a logo takes several times as long as
all the rest. So it is given a placeholder of a few pixels at the picture's size, and that is exchanged in the PDF.
"""

import hashlib
import io
import re
import zlib
from base64 import b64encode
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple

import plutoprint
from PIL import Image

from dispatcher_gui.formats.pages.html_engine import TemplateFetcher
from dispatcher_gui.model.recipes import Template

_SIDE = 4
_SVG_PICTURE = re.compile(r"<(?:\w+:)?image\b", re.IGNORECASE)
_MODES = "1", "L", "LA", "P", "RGB", "RGBA"
"""Those that Pillow converts to eight bits of each colour exactly."""
_MOST_PIXELS = 10_000_000


class _CompressedPicture(NamedTuple):
    """A picture as a PDF holds it, and its placeholder."""

    size: tuple[int, int]
    colours: bytes
    opacity: bytes | None
    placeholder: str
    """An SVG drawing."""
    mark: bytes
    """The placeholder's pixels, by which it is found again."""


class PlaceholderFetcher(TemplateFetcher):
    """Gives a page a placeholder for each PNG picture."""

    def __init__(self, template: Template | None, html: str) -> None:
        super().__init__(template)
        self._has_drawn_picture = bool(_SVG_PICTURE.search(html))
        """Within an SVG drawing, a placeholder wouldn't keep its proportions."""
        self._pictures: dict[bytes, _CompressedPicture] = {}

    def resource(self, content: bytes, media_type: str) -> plutoprint.ResourceData:
        if media_type == "image/svg+xml":
            self._has_drawn_picture |= bool(_SVG_PICTURE.search(content.decode(errors="replace")))
        if media_type == "image/png" and not self._has_drawn_picture and (picture := _compressed(content)):
            self._pictures[picture.mark] = picture
            return plutoprint.ResourceData(picture.placeholder, "image/svg+xml")
        return super().resource(content, media_type)

    def write_with_pictures(self, pdf: bytes, out: BinaryIO) -> bool:
        """Writes nothing, and says so, if a placeholder is missing, is tiled, or may be part of another picture."""
        if not self._pictures:
            out.write(pdf)
            return True
        import pikepdf

        from dispatcher_gui.formats.pdf.editable import save

        with pikepdf.open(io.BytesIO(pdf)) as document:
            streams = [each for each in document.objects if isinstance(each, pikepdf.Stream)]
            if self._has_drawn_picture or any("/PatternType" in each for each in streams):
                return False
            images = [*filter(_may_show_placeholder, streams)]
            marks = [image.read_bytes() if image.Width == _SIDE else b"" for image in images]
            if {*marks} != {*self._pictures}:
                return False
            for image, mark in zip(images, marks, strict=True):
                picture = self._pictures[mark]
                _fill(image, picture.colours, picture.size, "/DeviceRGB")
                if picture.opacity:
                    image.SMask = document.make_stream(
                        b"",
                        Type=image.Type,
                        Subtype=image.Subtype,
                        Interpolate=image.get("/Interpolate", False),
                    )
                    _fill(image.SMask, picture.opacity, picture.size, "/DeviceGray")
            untouched = pikepdf.StreamDecodeLevel.none
            save(
                document,
                out,
                deterministic_id=True,
                stream_decode_level=untouched,
                fix_metadata_version=False,
            )
        return True


def _may_show_placeholder(stream: Any) -> bool:
    """A JPEG is copied as it is, and a grey picture, such as a barcode, has none of a placeholder's colours."""
    is_picture = stream.get("/Subtype") == "/Image"
    return bool(
        is_picture and stream.get("/Filter") != "/DCTDecode" and stream.get("/ColorSpace") != "/DeviceGray"
    )


def _fill(image: Any, data: bytes, size: tuple[int, int], colour_space: str) -> None:
    from pikepdf import Name

    image.write(data, filter=Name.FlateDecode)
    image.Width, image.Height = size
    image.ColorSpace, image.BitsPerComponent = Name(colour_space), 8


@lru_cache(maxsize=16)
def _compressed(png: bytes) -> _CompressedPicture | None:
    """None for a picture that is left to PlutoPrint."""
    try:
        with Image.open(io.BytesIO(png), formats=["PNG"]) as original:
            if original.mode not in _MODES or original.width * original.height > _MOST_PIXELS:
                return None
            picture = original.convert("RGBA")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None
    mark = hashlib.shake_128(png).digest(3 * _SIDE * _SIDE)
    Image.frombytes("RGB", (_SIDE, _SIDE), mark).save(small := io.BytesIO(), "PNG")
    size, stretched = 'width="{}" height="{}"'.format(*picture.size), 'preserveAspectRatio="none"'
    placeholder = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {picture.width} {picture.height}" {stretched}>'
        f'<image {size} {stretched} href="data:image/png;base64,{b64encode(small.getvalue()).decode()}"/></svg>'
    )
    alpha = picture.getchannel("A")
    opacity = None if alpha.getextrema() == (255, 255) else zlib.compress(alpha.tobytes())
    colours = zlib.compress(picture.convert("RGB").tobytes())
    return _CompressedPicture(picture.size, colours, opacity, placeholder, mark)
