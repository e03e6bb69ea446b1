"""Fonts as PDF and PostScript embed them: in subsets, whose characters are one byte each.

`pdf.canvas` gives what this gains over reportlab's own subsets.
"""

import re
import threading
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING

from dispatcher_gui.formats.pages.fonts import Font, MissingCharacterError, bundled, font_for
from dispatcher_gui.formats.pages.page import Face

if TYPE_CHECKING:
    from reportlab.pdfbase.ttfonts import TTFontFile

Codes = tuple[int, ...]
"""The character for each byte, and 0 where there is none."""
_LATIN: Codes = tuple(code if chr(code).isprintable() or code == 0xA0 else 0 for code in range(256))
_BEYOND_LATIN = re.compile("[^ -~\xa0-\xac\xae-\xff]")
_SPECIAL = re.compile(r"[()\x80-\xff]")
_font_reader_lock = threading.Lock()


class FontSubsets:
    """The font subsets of one document, numbered from 0.

    Latin-1 is a subset of its own, the same in every document. So most text needs no recoding, and its font is cut
    and compressed once in the life of a process.
    """

    def __init__(self) -> None:
        self.all: list[tuple[Font, list[int]]] = []
        self._latin: dict[Face, int] = {}
        self._open_subset: dict[Font, int] = {}
        self._known: dict[tuple[str, Face], tuple[int, str]] = {}

    def latin(self, face: Face) -> int:
        if face not in self._latin:
            self._latin[face] = len(self.all)
            self.all.append((bundled(face), list(_LATIN)))
        return self._latin[face]

    def runs(self, text: str, face: Face) -> list[tuple[int, str]]:
        """Splits the text by subset, and gives each subset's number with its part, escaped as a PDF string."""
        coded = [self._known.get((character, face)) or self._add(character, face) for character in text]
        return [
            (number, escaped("".join([code for _, code in run])))
            for number, run in groupby(coded, itemgetter(0))
        ]

    def _add(self, character: str, face: Face) -> tuple[int, str]:
        if is_latin(character):
            coded = self.latin(face), character
        elif font := font_for(character, face):
            if font not in self._open_subset or len(self.all[self._open_subset[font]][1]) == 256:
                self._open_subset[font] = len(self.all)
                self.all.append((font, [0] * 33))  # past the control codes and the space
            codes = self.all[self._open_subset[font]][1]
            coded = self._open_subset[font], chr(len(codes))
            codes.append(ord(character))
        else:
            raise MissingCharacterError(character)
        self._known[character, face] = coded
        return coded


def is_latin(text: str) -> bool:
    return not _BEYOND_LATIN.search(text)


def escaped(text: str) -> str:
    text = text.replace("\\", "\\134")
    for special in set(_SPECIAL.findall(text)):
        text = text.replace(special, f"\\{ord(special):03o}")
    return text


def truetype(font: Font) -> "TTFontFile":
    assert font.truetype, "characters of other fonts are shaped"
    return font.truetype


@lru_cache(maxsize=64)
def subset_file(font: Font, codes: Codes) -> bytes:
    """The subset as a TrueType file."""
    with _font_reader_lock:
        return bytes(truetype(font).makeSubset(list(codes)))
