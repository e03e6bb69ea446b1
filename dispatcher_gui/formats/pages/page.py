"""A laid-out page, as PDF and PostScript both draw it. Lengths are points, from the bottom left corner."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.recipes import Options

MOST_PIXELS = 150_000_000
"""The limit for one page."""
MARGIN = 36.0
BOTTOM_MARGIN = 44.0
"""The bottom margin, which holds the footer."""
PAPERS = {
    "a3": (841.89, 1190.55),
    "a4": (595.28, 841.89),
    "a5": (419.53, 595.28),
    "letter": (612.0, 792.0),
    "legal": (612.0, 1008.0),
}
Face = Literal["regular", "bold", "mono"]
Placed = tuple[float, float, str]
"""Where a line's baseline starts, and its text."""


class TextLines(Struct, frozen=True):
    """Lines of text in one font, size and shade of grey."""

    face: Face
    size: float
    lines: Sequence[Placed]
    grey: float = 0


class Boxes(Struct, frozen=True):
    """Filled rectangles, each as x, y, width and height."""

    grey: float
    areas: Sequence[tuple[float, float, float, float]]


class Picture(Struct, frozen=True):
    """Compressed pixels, as TIFF, PDF and PostScript all take them: Group 4 for mode 1, and otherwise zlib."""

    mode: str
    width: int
    height: int
    dpi: tuple[float, float]
    data: bytes

    @property
    def points(self) -> tuple[float, float]:
        return self.width * 72 / self.dpi[0], self.height * 72 / self.dpi[1]


class Page(Struct, frozen=True):
    """A page that has been laid out, and is ready to draw."""

    width: float
    height: float
    words: list[TextLines] = []
    boxes: list[Boxes] = []
    picture: Picture | None = None
    """A picture that covers the whole page."""


def paper_size(options: Options, wide: bool) -> tuple[float, float]:
    """The width and height. `wide` turns the page, unless the options say which way it lies."""
    try:
        short, long = PAPERS[options.paper.lower() or "a4"]
    except KeyError:
        raise SetupError(
            f'"{options.paper}" is not a paper size. The choices are: {", ".join(PAPERS)}.'
        ) from None
    landscape = options.orientation == "landscape" if options.orientation else wide
    return (long, short) if landscape else (short, long)
