"""Which font shows a character, and how wide it is there."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from dispatcher_gui.formats.pages.page import Face
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.errors import DispatcherError

if TYPE_CHECKING:
    from reportlab.pdfbase.ttfonts import TTFontFile

BUNDLED: dict[Face, Path] = {
    "regular": RESOURCES / "fonts" / "DejaVuSansCondensed.ttf",
    "bold": RESOURCES / "fonts" / "DejaVuSansCondensed-Bold.ttf",
    "mono": RESOURCES / "fonts" / "DejaVuSansMono.ttf",
}
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_STYLED = re.compile("bold|italic|oblique|light|thin|black|medium|serif|math|mono|unifont", re.I)


class MissingCharacterError(DispatcherError):
    """Text holds a character that no font can show."""

    def __init__(self, character: str, name: str = "The text") -> None:
        advice = (
            "a control character, which no font can show. Remove it"
            if unicodedata.category(character) == "Cc"
            else "which no font on this computer has. Install a font for it (the Noto fonts cover most "
            "scripts) and restart Dispatcher"
        )
        super().__init__(
            f"{name} holds {character!r} (U+{ord(character):04X}), {advice}, "
            "or convert to a type that needs no font, such as htm or xlsx."
        )
        self.character = character

    def __reduce__(self) -> tuple[type[DispatcherError], tuple[object, ...]]:
        return DispatcherError, self.args


class Font:
    """A font file, which is read when it is first needed."""

    def __init__(self, path: Path, index: int = 0) -> None:
        self.path, self.index = path, index

    @cached_property
    def truetype(self) -> "TTFontFile | None":
        """None for a font that reportlab can't embed, as when its outlines are PostScript's."""
        from reportlab.pdfbase.ttfonts import TTFError, TTFontFile

        try:
            return TTFontFile(str(self.path), subfontIndex=self.index)
        except TTFError:
            return None

    @cached_property
    def advances(self) -> dict[int, float]:
        """The width of each character that it has, in thousandths of the size."""
        if self.truetype:
            glyphs = self.truetype.charToGlyph
            return {code: width for code, width in self.truetype.charWidths.items() if glyphs.get(code)}
        from fontTools.ttLib import TTFont

        with TTFont(self.path, fontNumber=self.index, lazy=True) as font:
            metrics, scale = font["hmtx"], 1000 / font["head"].unitsPerEm
            return {code: metrics[glyph][0] * scale for code, glyph in font.getBestCmap().items()}


@cache
def bundled(face: Face) -> Font:
    return Font(BUNDLED[face])


_borrowed: list[Font] = []


@cache
def font_for(character: str, face: Face) -> Font | None:
    code = ord(character)
    if unicodedata.category(character) in ("Cc", "Cs"):
        return None
    for font in (bundled(face), bundled("regular"), bundled("mono"), *_borrowed):
        if code in font.advances:
            return font
    for path in _installed_fonts():
        font = Font(path)
        if _has_character(path, code) and code in font.advances:
            _borrowed.append(font)
            return font
    return None


def _has_character(path: Path, code: int) -> bool:
    from fontTools.ttLib import TTFont

    try:
        with TTFont(path, fontNumber=0, lazy=True) as font:
            font.setGlyphOrder([])  # working out the glyphs' names is most of the cost
            return code in font.getBestCmap()
    except Exception:  # one damaged font mustn't hide the others
        return False


@cache
def _installed_fonts() -> list[Path]:
    """Plain sans-serif fonts come first, and among them those that reportlab can embed."""
    if sys.platform == "win32":
        folders = ["$WINDIR/Fonts", "$LOCALAPPDATA/Microsoft/Windows/Fonts"]
    elif sys.platform == "darwin":
        folders = ["/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts"]
    else:
        folders = ["/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts"]
    paths = [
        path
        for folder in folders
        for path in Path(os.path.expanduser(os.path.expandvars(folder))).rglob("*")
        if path.suffix.lower() in (".ttf", ".ttc", ".otf")
        and "LastResort" not in path.name  # This font draws every character as a box.
    ]
    return sorted(
        paths, key=lambda path: (bool(_STYLED.search(path.name)), path.suffix.lower() != ".ttf", path)
    )


def is_invisible(character: str) -> bool:
    """Whether the character only affects its neighbours, as joiners, direction marks and variation selectors do."""
    return unicodedata.category(character) == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, "")


@cache
def needs_shaping(character: str) -> bool:
    """Whether drawing it takes more than setting one glyph after another, from left to right."""
    if character < "\u0300":
        return False
    if unicodedata.bidirectional(character) in ("R", "AL", "AN") or is_invisible(character):
        return True
    if unicodedata.category(character)[0] == "M" or "\u0900" <= character <= "\u109f":  # India to Myanmar
        return True
    font = font_for(character, "regular")
    return font is not None and font.truetype is None


def is_shaped(text: str) -> bool:
    return not text.isascii() and any(map(needs_shaping, text))


class CharacterWidths(dict[str, float]):
    """The width of each character of one face at a size of 1, looked up when it is first needed."""

    def __init__(self, face: Face) -> None:
        self.face = face

    def __missing__(self, character: str) -> float:
        if is_invisible(character):
            width = 0.0
        elif font := font_for(character, self.face):
            width = font.advances[ord(character)] / 1000
        else:
            raise MissingCharacterError(character)
        self[character] = width
        return width

    def of(self, line: str) -> float:
        return sum(map(self.__getitem__, line))

    def of_each(self, lines: Sequence[str]) -> Iterator[float]:
        shapes = _with_zeros_for_digits(lines)
        return map({shape: self.of(shape) for shape in set(shapes)}.__getitem__, shapes)

    def widest(self, lines: Sequence[str]) -> float:
        return max(map(self.of, set(_with_zeros_for_digits(lines))))


def _with_zeros_for_digits(lines: Sequence[str]) -> list[str]:
    """All digits are equally wide, so few lines are left to measure. That saves 40% of converting csv to pdf."""
    data = "\n".join(lines).encode(errors="surrogatepass")
    return data.translate(_ZEROS).decode(errors="surrogatepass").split("\n")


@cache
def widths(face: Face) -> CharacterWidths:
    return CharacterWidths(face)
