"""Tells whether DuckDB can read a large delimited file itself, and get just what our reader would.

That is so if the header is the first line, and each later line is one whole row of data. Our reader is tried on
the top of the file. A sample then gives a pattern for the ordinary lines, DuckDB finds all that don't match it,
and only those are looked at in Python. If any might be a total, a short row or the like, the answer is no.
"""

import csv
import os
import re
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats.column_notations import ColumnEvidence, decide
from dispatcher_gui.formats.csv.dialects import Dialect, dialect_of
from dispatcher_gui.formats.csv.writer import looks_like_formula
from dispatcher_gui.formats.documents import BATCH, Row, Sheet, batched
from dispatcher_gui.formats.structure.cells import cell_at, filled, is_ruled, used_width
from dispatcher_gui.formats.structure.roles import RowScreen, label_of
from dispatcher_gui.formats.structure.vocabulary import (
    TOTAL_STEMS,
    is_balance,
    is_carried_amount,
    is_closing_text,
    may_mention_total,
)
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notation import Notation
from dispatcher_gui.steps.contract import StepContext
from dispatcher_gui.steps.formulas.database import DuckDatabase, quoted
from dispatcher_gui.steps.tables.cell_patterns import CellPattern, escaped, pattern_for, shape_of
from dispatcher_gui.steps.tables.disk_table import LOOKS_LIKE_FORMULA, DelimitedFile

_TOP = BATCH + 10
"""Lines. The reader takes all that it knows of a table's columns from its first batch."""
_PLACES, _LINES_AT_EACH = 30, 15
_LAST_ROWS = 30
_LONGEST_LINE = 100_000
_MOST_EXAMPLES = 100
_TAIL = 4000
"""Bytes."""
_WIDEST = 200
_MOST_IN_ONE_PASS = 24
"""Columns, of which one of words counts as three. With more, RE2 has no room for its states, and is far slower."""
_DELIMITERS = (",", ";", "\t", "|")
_may_be_formula = re.compile("[=(|!]").search


class PlainFile(Struct, frozen=True):
    """A file that DuckDB can read as it is."""

    sheet: Sheet
    """All but its rows."""
    notations: Sequence[Notation]
    file: DelimitedFile


class _NotPlainError(Exception):
    """Only our own reader can be trusted with the file."""


def as_plain_file(file: File, path: str, context: StepContext, database: DuckDatabase) -> PlainFile | None:
    """`path` has the file's text in UTF-8. What is wrong with a file is left for our reader to say."""
    if file.reading.footer or file.reading.quoting in ("backslash", "none"):
        return None
    try:
        return _Survey(file, path, context).of_whole_file(database)
    except (_NotPlainError, DispatcherError, UnicodeError, csv.Error):
        return None


def _require(condition: object) -> None:
    if not condition:
        raise _NotPlainError


class _Survey:
    """Goes through one file."""

    def __init__(self, file: File, path: str, context: StepContext) -> None:
        top, others = _sampled_lines(path)
        top_file = File.of(file.name, "".join(top).encode(), file.data_type)
        top_file = replace(top_file, encoding="utf_8", reading=replace(file.reading, footer=0))
        sheet = read_table(top_file, context.options, context.rules)
        self._sheet = replace(sheet, reading=file.reading)
        self._delimiter, self._width = sheet.delimiter, len(sheet.columns)
        _require(1 < self._width <= _WIDEST and self._delimiter in _DELIMITERS and not sheet.title)
        _require(dialect_of(top, self._delimiter, file.reading.delimiter) == Dialect(self._delimiter))
        cell = rf'(?:"(?:[^"\r\n\0]|"")*+"|[^"\r\n\0{re.escape(self._delimiter)}]*+)'
        self._is_one_row = re.compile(rf"{cell}(?:{re.escape(self._delimiter)}{cell})*+\r?\n?").fullmatch
        rows, has_header = self._parsed(top), file.reading.header != 0
        self._names = rows.pop(0) if has_header else []
        _require(
            list(map(list, sheet.rows())) == rows
            and (not has_header or used_width(self._names) == self._width)
        )
        self._file = DelimitedFile(path, self._delimiter, "\r\n" if "\r" in top[0] else "\n", has_header)
        self._screen = RowScreen(self._names, self._width, rows[:BATCH])
        self._sample = [*rows, *self._parsed(others)]
        self._evidence = [ColumnEvidence() for _ in range(self._width)]
        self._full = set(self._screen.kinds.required)
        self._examples: dict[int, dict[str, None]] = {n: {} for n in range(self._width)}

    def of_whole_file(self, database: DuckDatabase) -> PlainFile:
        _require(self._full and self._ends_with_record(self._sample[-_LAST_ROWS:]))
        required = set(self._full)
        for rows in batched(self._sample):  # a column of addresses is known for text only at its second batch
            self._look_at(rows)
        patterns = [
            pattern_for(cells, self._evidence[n], self._delimiter, may_be_empty=n not in required)
            for n, cells in enumerate(zip(*self._sample, strict=True))
        ]
        self._examples = {n: s for n, s in self._examples.items() if patterns[n].has_only_sampled_shapes}
        for batch in database.batches(self._query_for_other_lines(patterns)):
            for rows in batched(self._parsed([line or "" for (line,) in batch])):
                self._look_at(rows)
        _require(self._sheet.reading.notations or all(map(_is_settled, patterns, self._evidence)))
        file = replace(
            self._file,
            harmless=frozenset(range(self._width)),
            full=frozenset(self._full),
            examples={n: list(shapes) for n, shapes in self._examples.items()},
        )
        sheet = replace(self._sheet, place=lambda number, _: f"line {number + file.has_header}")
        return PlainFile(sheet, decide(self._sheet, self._evidence), file)

    def _query_for_other_lines(self, patterns: Sequence[CellPattern]) -> str:
        delimiter = escaped(self._delimiter)
        suspicious = [
            *map(escaped, (*TOTAL_STEMS, "---", "===", '\\"')),
            r"[0-9] *dr",
            f'(?:^|{delimiter})"?{LOOKS_LIKE_FORMULA}',
            *[f'^"?{escaped(name.replace(chr(34), chr(34) * 2))}"?{delimiter}' for name in self._names[:1]],
        ]
        ordinary = delimiter.join(pattern.regex for pattern in patterns)
        # With a delimiter that no line has, and no quotes, each line is one cell.
        lines = replace(self._file, delimiter="\x01").rows(1, quote="")
        is_other = _sql_for_other_line(ordinary, f"(?i:{'|'.join(suspicious)})", patterns)
        return f"SELECT cell_0 FROM {lines} WHERE cell_0 IS NULL OR {is_other}"

    def _parsed(self, lines: Sequence[str]) -> list[list[str]]:
        _require(all(map(self._is_one_row, lines)) and '\\"' not in "".join(lines))
        rows = list(csv.reader(lines, delimiter=self._delimiter, strict=True))
        _require(all(len(row) == self._width for row in rows))
        return rows

    def _look_at(self, rows: Sequence[Row]) -> None:
        _require(all(map(self._is_surely_record, rows)))
        for n, cells in enumerate(zip(*rows, strict=True)):
            joined = "\0".join(cells) + "\0"
            _require(
                not (_may_be_formula(joined) and any(map(looks_like_formula, cells))) and "\x1a" not in joined
            )
            self._evidence[n].add(cells, joined)
            if "" in cells:
                self._full.discard(n)
            if n in self._examples:
                self._examples[n] |= dict.fromkeys(map(shape_of, filter(None, set(cells))))
                if len(self._examples[n]) > _MOST_EXAMPLES:
                    del self._examples[n]

    def _is_surely_record(self, row: Row) -> bool:
        """Whether the reader takes it as data, whatever the other rows are, unless it is the last."""
        screen, text = self._screen, "".join(row)
        if not text or self._sheet.reading.footer == 0:
            return bool(text)
        if row == self._names or (may_mention_total(text) and label_of(row)) or is_ruled(filled(row)):
            return False
        if all(row[n] for n in screen.kinds.required) or screen.has_identity(row):
            return len(filled(row)) > 1
        has_name = screen.kinds[screen.key_column] == "text" and cell_at(row, screen.key_column)
        return bool(has_name) and len(filled(row)) > 1 and not any(map(is_carried_amount, row))

    def _ends_with_record(self, rows: Sequence[Row]) -> bool:
        """A last row with no date or code may be a total, which only adding up would show."""
        screen, row = self._screen, rows[-1]
        if self._sheet.reading.footer == 0:
            return True
        if any(is_closing_text(cell) or is_balance(cell) or is_carried_amount(cell) for cell in row):
            return False
        if screen.has_identity(row):
            return True
        words = [cell for n, cell in enumerate(map(str.strip, row)) if cell and screen.kinds[n] != "figure"]
        may_count_rows = any(map(str.isdecimal, words))
        is_full = all(row[n] for n in screen.kinds.required)
        return is_full and len(words) > 1 and not may_count_rows and not screen.may_end_with_sum(rows)


def _sql_for_other_line(ordinary: str, suspicious: str, patterns: Sequence[CellPattern]) -> str:
    """Whether a line has something suspicious in it, or is not ordinary. One pass takes 0.6 of the time of two."""
    if sum(1 if pattern.holds == "values" else 3 for pattern in patterns) > _MOST_IN_ONE_PASS:
        return f"NOT regexp_full_match(cell_0, {quoted(ordinary)}) OR regexp_matches(cell_0, {quoted(suspicious)})"
    # The first choice wins wherever it matches, and only the second takes in the line end.
    either = rf"^(?:(?s:.*?){suspicious}|{ordinary}\n$)"
    return f"NOT suffix(regexp_extract(cell_0 || chr(10), {quoted(either)}), chr(10))"


def _is_settled(pattern: CellPattern, evidence: ColumnEvidence) -> bool:
    """The ordinary cells weren't counted. That is safe only if they are on the side that is ahead anyway."""
    if evidence.is_text or not (evidence.has_numbers or evidence.has_dates):
        return True
    return (evidence.surplus_of_words < 0) == (pattern.holds == "values")


def _sampled_lines(path: str) -> tuple[list[str], list[str]]:
    """The top ones, and some from all over the file, which end with its last."""
    size = os.path.getsize(path)
    with open(path, "rb") as stream:

        def lines(count: int | None) -> list[str]:
            return [
                line.decode() for line in islice(iter(lambda: stream.readline(_LONGEST_LINE), b""), count)
            ]

        top, others = lines(_TOP), []
        start = stream.tell()
        if start == size:
            return _without_mark(top), []
        offsets = [start + (size - start) * n // _PLACES for n in range(_PLACES)]
        for offset, count in [*[(each, _LINES_AT_EACH) for each in offsets], (size - _TAIL, None)]:
            stream.seek(max(start, offset) - 1)
            stream.readline(_LONGEST_LINE)  # the rest of a line
            others += (found := lines(count))
    _require(found and max(map(len, [*top, *others])) < _LONGEST_LINE // 4)
    return _without_mark(top), others


def _without_mark(lines: list[str]) -> list[str]:
    return [lines[0].removeprefix("\ufeff"), *lines[1:]]
