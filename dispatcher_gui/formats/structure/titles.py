"""How much of a table's title each part of it may show."""

import re
from collections.abc import Iterable
from itertools import chain

from dispatcher_gui.formats.structure.vocabulary import words_of
from dispatcher_gui.model.chunks import chunked

_is_particular = re.compile(
    r"[:@]|\d|\b(?:for|to|by|attn|customer|client|account|employee|name|contact|mr|mrs|ms|kunde|konto|für)\b",
    re.I,
).search
_CELLS_AT_ONCE = 500_000
_YEAR = re.compile(r"(?<![\d.,'])(?:19|20)\d\d(?![.,']?\d)")


def neutral_title(title: str, cells: Iterable[str]) -> str:
    """The title's first line, unless it may name one party or give a figure. Later lines too often do."""
    line = title.partition("\n")[0]
    if not line or _is_particular(_YEAR.sub("", line)):
        return ""
    words = {word for word in words_of(line) if len(word) > 2}
    few_repeats = chain.from_iterable(map(set, chunked(cells, _CELLS_AT_ONCE)))
    return line if all(words.isdisjoint(words_of(cell)) for cell in few_repeats) else ""
