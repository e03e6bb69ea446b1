"""The text of a PDF, with its columns still lined up."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import closing
from ctypes import c_double
from itertools import islice, pairwise
from typing import Any

from msgspec.structs import replace
from pypdfium2 import raw

from dispatcher_gui.formats.pages.words import Word, is_level, laid_out, runs, runs_by_line
from dispatcher_gui.formats.pdf.pdfium import opened, pages
from dispatcher_gui.formats.pdf.reading_order import has_right_to_left, in_reading_order
from dispatcher_gui.formats.pdf.recognised_text import doubtful_figures
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note

WORDS = re.compile(r"[^\s\x00\x02]+\x02?|\x02")
"""PDFium marks a hyphen at the end of a line as U+0002 or U+FFFE."""
_CHARACTERS = re.compile(r"[^\s\x00\ud800-\udbff]|[\ud800-\udbff].")
_REVERSED_LIGATURE = re.compile("[\u0622\u0623\u0625\u0627]\u0644|\u0647\u0644\u0644").fullmatch
"""Lam-alef and the end of "Allah", which PDFium gives backwards for some fonts."""
_STAMP = 40
"""The most words that a stamp, a page number and a fax header come to."""
_MOST_RULES = 20
"""A blank page may have a border. More shapes than this are a drawing, or letters turned into outlines."""


def text_of(file: File) -> str:
    """A form feed parts the pages."""
    return "\f".join(map(laid_out, lines_of_pages(file, masks_doubts=True)))


def lines_of_pages(file: File, *, masks_doubts: bool = False) -> Iterator[list[list[Word]]]:
    """A page that shows something, but has no text, would be lost, and so is an error.

    So is a figure that was recognised with doubt, unless `masks_doubts` has its digits replaced.
    """
    has_text = False
    with opened(file) as document:
        for number, page in enumerate(pages(document), 1):
            if document.formenv:
                page.flatten()  # what was typed in a form is otherwise no part of the page
            with closing(document[number - 1]) as fresh, closing(fresh.get_textpage()) as textpage:
                lines = _lines_in(textpage)
                if doubtful := doubtful_figures(textpage.raw, lines):
                    doubt = f'On page {number:,} of {file.name}, the scan seems to say "{min(doubtful).text}"'
                    if not masks_doubts:
                        raise DispatcherError(f"{doubt}, but isn't clear enough to be sure. Scan it again.")
                    note(f"{doubt}. The digits of figures that aren't clear enough were written as \ufffd.")
                    lines = [[_masked(word) if word in doubtful else word for word in line] for line in lines]
                if not any(lines) and _is_picture(fresh):
                    raise _no_text(file, f" on page {number}, which is a scan or a picture")
                if sum(map(len, lines)) <= _STAMP and _is_stamped_scan(fresh):
                    stamp = " ".join(word.text for line in lines for word in line)[:60]
                    raise _no_text(file, f' but "{stamp}" on page {number}, which is a scan or a picture')
            has_text = has_text or any(lines)
            yield lines
    if not has_text:
        raise _no_text(file, "")


def _masked(word: Word) -> Word:
    return replace(word, text=re.sub(r"\d", "\ufffd", word.text))


def is_unread_scan(page: Any) -> bool:
    """Whether it shows something, and has no text but perhaps a stamp or a fax header."""
    with closing(page.get_textpage()) as textpage:
        count = len(WORDS.findall(characters_of(textpage)))
    return count <= _STAMP and _is_stamped_scan(page) if count else _is_picture(page)


def _is_picture(page: Any) -> bool:
    drawn = islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), _MOST_RULES, None)
    return any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])) or any(drawn)


def _is_stamped_scan(page: Any) -> bool:
    """Pictures cover most of it, and its words are all on top. Recognised text is invisible, or lies beneath."""
    covered, half_page = 0.0, float(page.get_width() * page.get_height()) / 2
    for item in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_TEXT]):
        if item.type == raw.FPDF_PAGEOBJ_IMAGE:
            covered += _area(item)
        elif (
            covered < half_page
            or raw.FPDFTextObj_GetTextRenderMode(item) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
        ):
            return False
    return covered >= half_page


def _area(picture: Any) -> float:
    """A picture is a unit square, scaled by its own matrix and by those of the forms that it lies in."""
    a, b, c, d, _, _ = picture.get_matrix().get()
    return float(abs(a * d - b * c) * (_area(picture.container) if picture.container else 1))


def _no_text(file: File, where: str) -> DispatcherError:
    return DispatcherError(
        f"{file.name} holds no text{where}. Convert it to pdf, tif or ps, or have its text recognised (OCR) first."
    )


def lines_of(page: Any) -> list[list[Word]]:
    """From the top, and each from the left."""
    with closing(page.get_textpage()) as textpage:
        return _lines_in(textpage)


def _lines_in(textpage: Any) -> list[list[Word]]:
    text = characters_of(textpage)
    return lines_of_words(textpage.raw, text, words_of(textpage.raw, text))


def words_of(handle: Any, text: str) -> Iterator[Word]:
    return _matches(handle, text, WORDS)


def lines_of_words(handle: Any, text: str, words: Iterable[Word]) -> list[list[Word]]:
    """For a page whose words have all been measured."""
    lines = runs_by_line(words)
    if not has_right_to_left(text):
        return [[word for run in line for word in run] for line in lines]
    characters = [*_matches(handle, text, _CHARACTERS)]
    # PDFium's own order is wrong for brackets, ligatures and Latin words, so such lines are read from the page.
    return [
        [*_phrases([character for character in characters if is_level(line[0][0], character)])]
        if any(has_right_to_left(word.text) for run in line for word in run)
        else [word for run in line for word in run]
        for line in lines
    ]


def characters_of(page: Any) -> str:
    text: str = page.get_text_range()
    if len(text) != (count := page.count_chars()):  # then positions in it aren't those of the characters
        text = "".join([chr(min(raw.FPDFText_GetUnicode(page.raw, n), 0x10FFFF)) for n in range(count)])
    return text.replace("\ufffe", "\x02")


def _phrases(characters: list[Word]) -> Iterator[Word]:
    """A line's characters, as one `Word` for each stretch with no wide gap in it."""
    for run in runs(sorted(_glyphs(characters))):
        shown = [run[0].text]
        for before, glyph in pairwise(run):
            shown += [" ", glyph.text] if glyph.left - before.right > glyph.height * 0.12 else [glyph.text]
        yield replace(run[0], right=run[-1].right, text=in_reading_order(shown))


def _glyphs(characters: list[Word]) -> list[Word]:
    """The letters of a ligature share one place. A vowel mark goes with its letter."""
    glyphs: list[Word] = []
    marks: list[Word] = []
    for character in characters:
        if glyphs and (glyphs[-1].left, glyphs[-1].right) == (character.left, character.right):
            text = glyphs[-1].text + character.text
            glyphs[-1] = replace(character, text=text[::-1] if _REVERSED_LIGATURE(text) else text)
        else:
            is_mark = glyphs and unicodedata.combining(character.text[0])
            (marks if is_mark else glyphs).append(character)
    for mark in marks:
        middle = (mark.left + mark.right) / 2
        distances = [abs((glyph.left + glyph.right) / 2 - middle) for glyph in glyphs]
        index = distances.index(min(distances))
        glyphs[index] = replace(glyphs[index], text=glyphs[index].text + mark.text)
    return glyphs


def _matches(handle: Any, text: str, pattern: re.Pattern[str]) -> Iterator[Word]:
    return words_at(handle, text, (match.span() for match in pattern.finditer(text)))


def baselines_at(handle: Any, starts: Iterable[int], turn: int) -> Iterator[float]:
    """The baseline that `words_at` gives to a word that starts at each of these characters, if it has this turn."""
    x, y = c_double(), c_double()
    height, sign = x if turn % 2 else y, 1 if turn < 2 else -1
    for start in starts:
        raw.FPDFText_GetCharOrigin(handle, start, x, y)
        yield sign * height.value


def words_at(handle: Any, text: str, spans: Iterable[tuple[int, int]]) -> Iterator[Word]:
    """Measures these stretches of a page's characters."""
    first, last, x, y = raw.FS_RECTF(), raw.FS_RECTF(), c_double(), c_double()
    for start, end in spans:
        raw.FPDFText_GetLooseCharBox(handle, start, first)
        raw.FPDFText_GetLooseCharBox(handle, end - 1, last)
        raw.FPDFText_GetCharOrigin(handle, start, x, y)
        left, right = min(first.left, last.left), max(first.right, last.right)
        bottom, top = min(first.bottom, last.bottom), max(first.top, last.top)
        word = text[start:end].replace("\x02", "-")
        if not word.isascii():
            word = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        # Text that was turned, as on a landscape page, is measured along its own direction.
        match round(raw.FPDFText_GetCharAngle(handle, start) / 1.5708) % 4:
            case 0:
                yield Word(left, right, y.value, top - bottom, word, 0, start)
            case 1:
                yield Word(-top, -bottom, x.value, right - left, word, 1, start)
            case 2:
                yield Word(-right, -left, -y.value, top - bottom, word, 2, start)
            case 3:
                yield Word(bottom, top, -x.value, right - left, word, 3, start)
