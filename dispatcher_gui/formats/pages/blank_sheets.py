"""Tells the scan of a blank sheet from that of a faint page.

Grain, dust, streaks, punched holes and shadows are no content. Print is a patch at least the size of a short word
that is darker than the paper around it, by more than the grain of this scan explains.
"""

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat

DPI = 127
"""Five pixels to a millimetre."""
_EDGE = 5
"""Millimetres around the sheet, where a scan has shadows and a printer prints nothing."""
_MARGIN = 20
"""Millimetres from the edge, within which solid black is a hole or the scanner's lid."""
_PAPER = 200
"""The grey, of 255, that the paper is brought to. Lighter specks still have room above it."""
_FAINTEST, _COARSEST = 2.5, 12
"""Grey levels, averaged over a square millimetre: the faintest print, and the coarsest grain of a blank sheet."""
_MOST_STRAY = 5
"""Square millimetres that may pass for print where specks of dust lie close together."""
_MOST_SHADING = 60
"""Grey levels between the lightest and the darkest part of one sheet of paper."""


def is_blank_scan(picture: Image.Image) -> bool:
    """`picture` is in grey, at `DPI`."""
    cells = picture.reduce(5)  # a pixel for each square millimetre
    if min(cells.size) < 4 * _MARGIN:
        low, high = ImageStat.Stat(cells).extrema[0]
        return bool(high - low < _FAINTEST)
    cells = _without_holes(cells).crop((_EDGE, _EDGE, cells.width - _EDGE, cells.height - _EDGE))
    paper = cells.reduce(4).filter(ImageFilter.MedianFilter(5))
    darkest, lightest = ImageStat.Stat(paper).extrema[0]
    if darkest < 100 or lightest - darkest > _MOST_SHADING:
        return False
    cells = ImageChops.subtract(cells, paper.resize(cells.size, Image.Resampling.BILINEAR), offset=_PAPER)
    streaks = cells.resize((cells.width, 1), Image.Resampling.BOX).resize(cells.size)
    cells = ImageChops.subtract(cells, streaks, offset=_PAPER)
    if (grain := _grain(cells)) > _COARSEST:
        return False
    # Ink is scaled so that 100 is the threshold, and capped so that a few black specks can't reach it.
    threshold = max(_FAINTEST, 2.2 * grain)
    ink = cells.point([min(255, max(0, round((_PAPER - level) / threshold * 100))) for level in range(256)])
    ink = ImageOps.expand(ink, 3)  # or the blur would repeat a speck that lies on the edge
    patches = (ink.filter(ImageFilter.BoxBlur(radii)) for radii in ((3, 1), (1, 3)))
    allowance = min(_MOST_STRAY, ink.histogram()[255] // 40)  # the more dust, the likelier that specks meet
    return sum(sum(patch.histogram()[100:]) for patch in patches) <= allowance


def _without_holes(cells: Image.Image) -> Image.Image:
    paper = ImageStat.Stat(cells).median[0]
    solid = cells.point([255 * (level < paper / 3) for level in range(256)]).filter(ImageFilter.MinFilter(3))
    solid.paste(0, (_MARGIN, _MARGIN, cells.width - _MARGIN, cells.height - _MARGIN))
    return Image.composite(Image.new("L", cells.size, paper), cells, solid.filter(ImageFilter.MaxFilter(7)))


def _grain(cells: Image.Image) -> float:
    """The standard deviation in the quieter parts of the sheet, so that print isn't taken for grain."""
    side = 16  # millimetres
    deviations = sorted(
        ImageStat.Stat(cells.crop((x, y, x + side, y + side))).stddev[0]
        for x in range(0, cells.width - side, side)
        for y in range(0, cells.height - side, side)
    )
    return deviations[len(deviations) // 20]
