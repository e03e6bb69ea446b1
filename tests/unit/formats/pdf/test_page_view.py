"""Looking at part of a PDF's page finds what measuring all its words would."""

import random

import pytest

from dispatcher_gui.formats.pages.page_view import Area, PageView
from dispatcher_gui.formats.pdf.pages import PdfPages
from tests.support.conversions import SPOOL
from tests.support.page_steps import drawn


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_the_words_in_an_area_and_on_a_line_are_all_found(turn):
    chance = random.Random(turn)
    words = "_", ".", "oak", "oak plank", "12.50", "0041", "41", "Account no:"
    texts = [(left, top, chance.choice(words)) for top in range(40, 800, 19) for left in range(30, 540, 85)]

    def compare(page):
        found = 0
        for _ in range(60):
            area = Area(chance.uniform(-20, 560), chance.uniform(0, 800), *chance.choices([3, 15, 200], k=2))
            inside = page.words_in(area)
            assert inside == PageView.words_in(page, area)
            word = chance.choice(page.words)
            on_line = {other for other in page.words if abs(other.baseline - word.baseline) < 1}
            assert on_line <= {*page.words_near(word, float("-inf"), 0)}
            below = {other for other in page.words if 1 < word.baseline - other.baseline < 40}
            assert below <= {*page.words_below(word, 40)}
            found += len(inside)
        return found

    assert PdfPages(drawn(texts, turn=turn), SPOOL).read(compare)[0] > 20
