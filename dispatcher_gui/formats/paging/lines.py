"""Text as lines that fit a width."""

import re
import unicodedata
from collections.abc import Callable

from dispatcher_gui.formats.paging.fonts import widths
from dispatcher_gui.formats.paging.page import MARGIN, Page, Words

_HINTS = re.compile("[\u00ad\u200b\u2060\ufeff]")
"""They say where a line may break, and show nothing."""
_PIECES = re.compile(r" *[^ ]+| +")
_FOOTER_SIZE = 7.5


def clean_lines(text: str) -> list[str]:
    if not text.isascii():
        text = _HINTS.sub("", text)
        if any(map(unicodedata.combining, text)):
            text = unicodedata.normalize("NFC", text)
    return [line.expandtabs().rstrip(" ") for line in text.splitlines()] or [""]


def wrapped(line: str, room: float, measure: Callable[[str], float]) -> list[str]:
    """Broken at spaces, and within a word that is longer than a line."""
    room += 1e-6
    if measure(line) <= room:
        return [line]
    lines, current, used = [], "", 0.0
    for piece in _PIECES.findall(line):
        width = measure(piece)
        if used + width <= room:
            current, used = current + piece, used + width
        elif (width := measure(word := piece.lstrip(" "))) <= room:
            lines += [current] * bool(current)
            current, used = word, width
        else:
            for character in piece:
                width = measure(character)
                if used + width > room and current and unicodedata.category(character)[0] != "M":
                    lines.append(current)
                    current, used = "", 0.0
                current, used = current + character, used + width
    return [*lines, current]


def add_footers(pages: list[Page], heading: str) -> None:
    measure = widths("regular").of
    first, *more = wrapped(
        clean_lines(heading)[0], (pages[0].width - 2 * MARGIN) / _FOOTER_SIZE - 14, measure
    )
    for number, page in enumerate(pages, 1):
        count = f"Page {number} of {len(pages)}"
        right = page.width - MARGIN - measure(count) * _FOOTER_SIZE
        lines = [(MARGIN, 22.0, first + "..." * bool(more)), (right, 22.0, count)]
        page.words.append(Words("regular", _FOOTER_SIZE, lines, 0.3))
