"""What forms and views ask about a sample. Each function is for `SampleService.ask`, and runs in its process."""

import codecs
import re
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.app.window.samples.descriptions import FIRST_ROWS, first_rows
from dispatcher_gui.app.window.samples.results import SampleTable
from dispatcher_gui.formats.cells.values import displayed
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import chosen, held
from dispatcher_gui.formats.grid_pages import tabs_in
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File, Spool
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.packets import Kind, Packet
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.validation import Problem, validate
from dispatcher_gui.steps.contract import StepContext, StepPacket
from dispatcher_gui.steps.table_files import write_in_place_of
from dispatcher_gui.steps.tables.opener import LARGEST_HELD

_HEADER_ROWS, _HEADER_COLUMNS = 60, 20
_ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1254": "Turkish",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp850": "DOS, Western",
    "cp852": "DOS, Central European",
    "cp866": "DOS, Cyrillic",
    "mac_roman": "Macintosh",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
    "utf-16": "Unicode (UTF-16)",
    "utf-16-le": "Unicode (UTF-16, unmarked)",
}
_TELLING_WORD = re.compile(r'[^\s,;|"]*[^\x00-\x7f][^\s,;|"]*')
_MOST_WORDS = 8


class NumberedRow(Struct, frozen=True):
    """A row as a spreadsheet shows it, with the number that the key `header` knows it by."""

    number: int
    cells: Sequence[str]


class EncodingPreview(Struct, frozen=True):
    """How a file's accented words read in one encoding."""

    encoding: str
    title: str
    words: str


def table_of(file: File, options: Options, rules: Rules, spool: Spool) -> SampleTable:
    return first_rows(file, options, rules)


def top_rows(file: File, options: Options, rules: Rules, spool: Spool) -> list[NumberedRow]:
    """The file's first rows, with no table looked for."""
    tabs = tabs_in(file, Conversion(file.name, Options(), rules, spool))
    if not tabs:
        raise DispatcherError(f"{file.name} names its own columns, so it has no header row to choose.")
    choice = (options.sheet or file.reading.sheet) if len(tabs) > 1 else None
    wanted = chosen([tab.name for tab in tabs], choice, file.name)
    sheet = next((tab for tab in tabs if tab.name in wanted and not tab.is_hidden), tabs[0]).load()
    rows = zip(sheet.numbers(), islice(sheet.grid(), _HEADER_ROWS), strict=False)
    return [
        NumberedRow(number, [displayed(cell)[:80] for cell in row[:_HEADER_COLUMNS]]) for number, row in rows
    ]


def sheet_previews(file: File, rules: Rules, spool: Spool) -> dict[str, str]:
    """The first words on each sheet that isn't hidden, by its name."""
    previews = {}
    for tab in tabs_in(file, Conversion(file.name, Options(), rules, spool)):
        if not tab.is_hidden:
            cells = (displayed(cell) for row in islice(tab.load().grid(), _HEADER_ROWS) for cell in row)
            previews[tab.name] = "   ".join(islice(filter(str.strip, cells), _MOST_WORDS))[:200]
    return previews


def encoding_previews(file: File, rules: Rules, spool: Spool) -> list[EncodingPreview]:
    """Those in which the file's first block that isn't plain ASCII is text. There are none if it has no such block."""
    with file.open() as stream:
        blocks = iter(lambda: stream.read(CHUNK // 8) + stream.readline(CHUNK), b"")
        block = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    previews = []
    for encoding, title in _ENCODINGS.items() if block else ():
        if encoding.startswith("utf-16") and b"\0" not in block:
            continue
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(block)
        except UnicodeError:
            continue
        if "\0" not in text and not (encoding == "utf-16-le" and text.startswith("\ufeff")):
            text = text.removeprefix("\ufeff")
            words = [*dict.fromkeys(_TELLING_WORD.findall(text[:200_000]) or text[:200].split())]
            previews.append(EncodingPreview(encoding, title, "   ".join(words[:_MOST_WORDS])[:200]))
    return previews


def _opened(table: Mapping[str, Any], context: StepContext) -> Any:
    kind, keys = plugins.load("steps", table["type"]), {**table}
    problems: list[Problem] = []
    del keys["type"]
    if (settings := validate(kind.settings_model, keys, problems)) is None:
        raise DispatcherError(problems[0].message)
    return kind(settings, context)


def list_of(lookup: Mapping[str, Any], home: Home, rules: Rules, spool: Spool) -> SampleTable:
    """The list that a `lookup` step names, even before it says what to match."""
    keys = {key: value for key, value in lookup.items() if key not in ("name", "when")}
    step = _opened(keys | {"type": "lookup", "match": {"": ""}}, StepContext(home, rules, spool))
    return first_rows(step.load(), Options(sheet=step.settings.sheet), rules)


def tried_on_first_rows(
    table: Mapping[str, Any], file: File, options: Options, home: Home, rules: Rules, spool: Spool
) -> SampleTable:
    """What a table step makes of a file. Of a large one it gets only the first rows, so the answer is quick."""
    context = StepContext(home, rules, spool, options)
    if file.size > LARGEST_HELD:
        file = _first_rows_as_file(file, context)
    packet = Packet(0, "", "", Kind.DATA, file.name, time.time(), time.time(), {}, (file,))
    return first_rows(_opened(table, context).run(StepPacket(packet)).file, options, rules)


_last_cut: dict[tuple[File, Options], File] = {}
"""A formula is tried again at each pause in typing, and a large file takes seconds to open."""


def _first_rows_as_file(file: File, context: StepContext) -> File:
    if (key := (file, context.options)) not in _last_cut:
        sheet = read_table(file, context.options, context.rules)
        head = replace(sheet, batches=held([*islice(sheet.rows(), FIRST_ROWS)]), shown=None)
        cut = write_in_place_of(file, head, context)
        said = replace(cut.reading, decimal=file.reading.decimal, date_order=file.reading.date_order)
        _last_cut.clear()
        _last_cut[key] = replace(cut, data=cut.read(), path=None, reading=said)
    return _last_cut[key]
