"""Pages as pixels, and TIFF files of them."""

import io
import shutil
import struct
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import IO, BinaryIO

from PIL import Image, ImageChops
from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import TiffImageFile

from dispatcher_gui.formats.pages.page import MOST_PIXELS, Page, Picture
from dispatcher_gui.formats.pages.signatures import damaged, require
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

FAX_DPI = 200.0
_TINT = 12
"""A grey may be off by this much, out of 255, and not count as a colour."""
_DITHER = bytes([220, 140, 180, 110])
"""A pixel darker than its place in this pattern is black. Ink stays solid, greys are dotted, and tints go."""
_SHORTEST_SIDE, _LONGEST_SIDE = 3, 14_400
"""Points. Acrobat shows no page outside these."""
_SHORT, _LONG, _RATIONAL = 3, 4, 5
_T6_OPTIONS = 293
_FAX_TAGS = {Tag.Compression: 4, Tag.PhotometricInterpretation: 0}
"""Group 4, with white as 0."""
_FAX_DEFAULTS = {Tag.FillOrder: 1, Tag.Orientation: 1, _T6_OPTIONS: 0}
"""The usual bit order, upright, and no uncompressed pixels. These tags may also be missing."""


def has_colour(image: Image.Image) -> bool:
    red, green, blue = image.reduce(2).split()
    return any(any(ImageChops.difference(green, other).histogram()[_TINT:]) for other in (red, blue))


def bilevel(image: Image.Image) -> Image.Image:
    row = _DITHER * (image.width // 4 + 2)
    rows = b"".join(row[shift : shift + image.width] for shift in (0, 2, 1, 3))
    screen = Image.frombytes("L", image.size, rows * (image.height // 4 + 1))
    return ImageChops.subtract(image.convert("L"), screen).point([0] + [255] * 255, "1")


def compressed_picture(image: Image.Image, dpi: tuple[float, float]) -> Picture:
    if image.mode != "1":
        return Picture(image.mode, *image.size, dpi, zlib.compress(image.tobytes(), 3))
    # Pillow has white as 1, and a fax has it as 0. The copy also sheds the tags of the file it came from.
    inverse, buffer = Image.frombytes("1", image.size, image.tobytes("raw", "1;I")), io.BytesIO()
    inverse.save(buffer, "TIFF", compression="group4", strip_size=2**30)
    buffer.seek(0)
    tags = TiffImageFile(buffer).tag_v2
    (start,), (length,) = tags[Tag.StripOffsets], tags[Tag.StripByteCounts]
    return Picture("1", *image.size, dpi, buffer.getvalue()[start : start + length])


@contextmanager
def _open_tiff(stream: IO[bytes], file: File) -> Iterator[TiffImageFile]:
    require(file, "tif")
    with warnings.catch_warnings():
        # Pillow only warns of a broken list of pages, and then acts as if the document ended there.
        warnings.filterwarnings("error", "Corrupt EXIF|Truncated File|Possibly corrupt")
        try:
            yield TiffImageFile(stream)
        except (OSError, SyntaxError, TypeError, ValueError, UserWarning) as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise damaged(file, f"a page is cut short or can't be decoded ({str(error).strip()})") from None


def _decode_page(tiff: TiffImageFile, index: int, file: File) -> tuple[Image.Image, tuple[float, float]]:
    """A page in black and white, grey or RGB, and its resolution."""
    tiff.seek(index)
    if tiff.width * tiff.height > MOST_PIXELS:
        raise DispatcherError(
            f"Page {index + 1} of {file.name} has {tiff.width:,} by {tiff.height:,} pixels, and the limit is "
            f"{MOST_PIXELS:,} in all. Scan it at a lower resolution."
        )
    tags = tiff.tag_v2  # Pillow doesn't notice every page that is cut short
    starts = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    lengths = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    if any(start + length > file.size for start, length in zip(starts, lengths, strict=False)):
        raise damaged(file, f"page {index + 1} is cut short")
    across, down = (float(dots) for dots in tiff.info.get("dpi", (0, 0)))
    if tags.get(Tag.Orientation, 1) > 4:  # it lies on its side, and loading turns it
        across, down = down, across
    tiff.load()
    return on_white(tiff), (across, down) if across > 10 and down > 10 else (FAX_DPI, FAX_DPI)


def on_white(image: Image.Image) -> Image.Image:
    """As it looks on white paper, in black and white, grey or RGB."""
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode in ("1", "L", "RGB") else image.convert("RGB")


def scanned_pictures(file: File) -> Iterator[Picture]:
    """The pages of a TIFF.

    libtiff counts all the pages whenever it is asked for any but the first. To avoid that, the header of a copy of
    the file is pointed at each page in turn.
    """
    with TemporaryFile() as copy:
        with file.open() as stream:
            shutil.copyfileobj(stream, copy)
        copy.seek(0)
        start = copy.read(4)
        size = 8 if b"+" in start else 4  # of a BigTIFF's offsets, and also where the first one stands
        copy.seek(0)
        with _open_tiff(copy, file) as tiff:
            for index in range(tiff.n_frames):
                tiff.seek(index)
                copy.seek(size)
                copy.write(tiff.tag_v2.offset.to_bytes(size, "little" if start[:2] == b"II" else "big"))
                strip = _fax_strip(tiff)  # loading turns a page, and forgets that it lay on its side
                image, dpi = _decode_page(tiff, index, file)
                if strip:
                    offset, length = strip
                    copy.seek(offset)
                    yield Picture("1", *image.size, dpi, copy.read(length))
                else:
                    yield compressed_picture(image, dpi)


def _fax_strip(tiff: TiffImageFile) -> tuple[int, int] | None:
    """Where the page's data starts, and its length, if it is one strip that is compressed just as we would do it."""
    tags = tiff.tag_v2
    starts, lengths = tags.get(Tag.StripOffsets, ()), tags.get(Tag.StripByteCounts, ())
    is_fax = all(
        tags.get(tag, _FAX_DEFAULTS.get(tag)) == value for tag, value in (_FAX_TAGS | _FAX_DEFAULTS).items()
    )
    return (starts[0], lengths[0]) if is_fax and len(starts) == len(lengths) == 1 else None


def scanned_pages(file: File) -> Iterator[Page]:
    for picture in scanned_pictures(file):
        width, height = picture.points
        scale = min(1, _LONGEST_SIDE / max(width, height))
        yield Page(max(width * scale, _SHORTEST_SIDE), max(height * scale, _SHORTEST_SIDE), picture=picture)


def write_pictures(pictures: Iterable[Picture], out: BinaryIO) -> None:
    """As one TIFF. Pillow's writer would walk all the earlier pages for each one that it adds."""
    out.write(b"II*\0\0\0\0\0")
    link = 4
    for number, picture in enumerate(pictures):
        start = out.tell()
        out.write(picture.data + b"\0" * (len(picture.data) % 2))
        values = out.tell()
        if values > 2**32 - 1024:
            raise DispatcherError(
                f"A TIFF file can hold at most 4 GB, and page {number + 1} doesn't fit. Convert to pdf."
            )
        out.write(
            struct.pack(
                "<4I3H", *(term for dots in picture.dpi for term in (round(dots * 100), 100)), 8, 8, 8
            )
        )
        directory, tags = out.tell(), _tags(picture, number, start, values)
        out.write(struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", *tag) for tag in tags))
        out.seek(link)
        out.write(struct.pack("<I", directory))
        link = out.seek(0, io.SEEK_END)
        out.write(bytes(4))


def _tags(picture: Picture, number: int, start: int, values: int) -> list[tuple[int, int, int, int]]:
    """Each tag with its type, count and value. `start` is the offset of the pixels, and `values` of longer values."""
    samples = len(picture.mode)
    return [
        (Tag.NewSubfileType, _LONG, 1, 2),  # one page of several
        (Tag.ImageWidth, _LONG, 1, picture.width),
        (Tag.ImageLength, _LONG, 1, picture.height),
        (Tag.BitsPerSample, _SHORT, samples, {"1": 1, "L": 8, "RGB": values + 16}[picture.mode]),
        (Tag.Compression, _SHORT, 1, 4 if picture.mode == "1" else 8),  # Group 4 or zlib
        (Tag.PhotometricInterpretation, _SHORT, 1, {"1": 0, "L": 1, "RGB": 2}[picture.mode]),
        (Tag.StripOffsets, _LONG, 1, start),
        (Tag.SamplesPerPixel, _SHORT, 1, samples),
        (Tag.RowsPerStrip, _LONG, 1, picture.height),
        (Tag.StripByteCounts, _LONG, 1, len(picture.data)),
        (Tag.XResolution, _RATIONAL, 1, values),
        (Tag.YResolution, _RATIONAL, 1, values + 8),
        (Tag.ResolutionUnit, _SHORT, 1, 2),  # inches
        (Tag.PageNumber, _SHORT, 2, number % 65536),  # of a total that isn't known yet
    ]
