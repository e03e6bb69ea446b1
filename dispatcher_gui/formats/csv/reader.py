"""The table in a delimited file."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice, takewhile
from typing import TYPE_CHECKING, NoReturn

from dispatcher_gui.formats.csv.dialects import SAMPLE, Dialect, dialect_of, is_marked_header
from dispatcher_gui.formats.csv.quotes import (
    swallows_rows,
    uses_backslashes,
    with_plain_backslashes_doubled,
    with_quotes_repaired,
)
from dispatcher_gui.formats.csv.writer import looks_like_formula
from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.formats.structure.cells import Blank
from dispatcher_gui.formats.structure.finder import Grid, sheet_from
from dispatcher_gui.formats.structure.headers import Header, lacks_header
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name

if TYPE_CHECKING:
    from _csv import Reader

Blocks = Callable[[], Iterable[list[str]]]
_may_be_guarded = re.compile("'[-=+@]").search
_BLANK_MARK = "\udc00"
"""Stands for the `""` of an empty row, whose quotes the csv module would drop. No decoded text holds it."""


def grid_of(blocks: Blocks, default: str, file: File) -> tuple[Grid, Callable[[], Iterator[int]]]:
    """The rows as a spreadsheet opens them, with no table looked for, and the line on which each starts."""
    rows, dialect = _rows_of(blocks, default, True, file)
    first = 1 if dialect.skip else 0
    return lambda: islice(rows.rows(), first, None), lambda: islice(rows.line_numbers(), first, None)


def _rows_of(
    blocks: Blocks, default: str, escapes_formulas: bool, file: File
) -> "tuple[_DelimitedRows, Dialect]":
    reading = file.reading
    dialect = dialect_of(chain.from_iterable(blocks()), default, reading.delimiter)
    quoting = reading.quoting or (
        "backslash" if uses_backslashes(blocks(), dialect.delimiter, file.name) else ""
    )
    checks_quotes = not reading.quoting
    return _DelimitedRows(blocks, dialect, quoting, escapes_formulas, file.name, checks_quotes), dialect


def sheet_of(blocks: Blocks, default: str, escapes_formulas: bool, file: File) -> Sheet:
    text, dialect = _rows_of(blocks, default, escapes_formulas, file)
    header, line = None, next(chain.from_iterable(blocks()), "")
    if '"' in line and not dialect.skip:
        line = _first_row_text(chain.from_iterable(blocks()))
        if is_marked_header(line, dialect.delimiter):
            names, *below = islice(text.rows(), SAMPLE)
            is_ours = all(len(row) == len(names) for row in below) and not lacks_header([names, *below])
            header = Header(0, 1) if is_ours else None
    return sheet_from(
        split_name(file.name)[0],
        text.rows,
        file=file,
        numbers=text.line_numbers,
        delimiter=dialect.delimiter,
        header=header,
    )


def _first_row_text(lines: Iterator[str]) -> str:
    row = ""
    for line in islice(lines, 1000):
        if (row := row + line).count('"') % 2 == 0:
            break
    return row


class _DelimitedRows:
    """The rows of delimited text, which can be read any number of times."""

    def __init__(
        self,
        blocks: Blocks,
        dialect: Dialect,
        quoting: str,
        escapes_formulas: bool,
        name: str,
        checks_quotes: bool,
    ) -> None:
        self._blocks, self._dialect, self._quoting = blocks, dialect, quoting
        self._escapes_formulas = escapes_formulas
        self._name, self._checks_quotes = name, checks_quotes
        self._has_escapes = self._has_blanks = False

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self._batches())

    def line_numbers(self) -> Iterator[int]:
        """The line on which each row starts, and then the line after the last valid row."""
        reader = self._reader(repairs_quotes=any('"' in "".join(block) for block in self._blocks()))
        yield 1
        with suppress(csv.Error):
            for _ in reader:
                yield reader.line_num + 1

    def _batches(self) -> Iterator[Sequence[Row]]:
        try:
            for batch in self._parsed():
                if self._has_escapes:
                    batch = list(map(_unescaped, batch))
                yield list(map(_restored, batch)) if self._has_blanks else batch
        except csv.Error:
            raise DispatcherError(
                f"{self._name}, line {max(self.line_numbers())}: a quote opens a cell and never closes it, or "
                "more text follows the closing quote. Put the whole cell in quotes, and double each quote "
                'inside it (""). If quotes are ordinary characters in this file, set `quoting` to "none".'
            ) from None

    def _parsed(self) -> Iterator[list[Row]]:
        done = 0
        try:
            for batch in self._checked_batches(self._reader(repairs_quotes=False)):
                yield batch
                done += 1
        except csv.Error:  # Repairing quotes is slow, so it is only done for a file that needs it.
            yield from islice(self._checked_batches(self._reader(repairs_quotes=True)), done, None)

    def _checked_batches(self, reader: "Reader") -> Iterator[list[Row]]:
        lines = position = 0
        others: list[Row] = []
        for batch in batched(reader):
            if self._checks_quotes and reader.line_num - lines > len(batch):
                is_long = ["\n" in text or "\r" in text for text in map("".join, batch)]
                others = [
                    row for row, long in zip(batch, is_long, strict=True) if len(row) > 1 and not long
                ] or others
                for index in compress(range(len(batch)), is_long):
                    if swallows_rows(batch[index], others, self._dialect.delimiter):
                        self._refuse_stray_quote(position + index)
            else:
                others = batch
            lines, position = reader.line_num, position + len(batch)
            yield batch

    def _refuse_stray_quote(self, position: int) -> NoReturn:
        first, following = islice(self.line_numbers(), position, position + 2)
        raise DispatcherError(
            f"{self._name}, line {first}: a quote opens a cell that runs on to line {following - 1}, and what "
            'lies between looks like rows. Set `quoting` to "none" if quotes are ordinary characters in this '
            'file, or to "double" if that is one cell.'
        )

    def _reader(self, repairs_quotes: bool) -> "Reader":
        delimiter = self._dialect.delimiter
        lines: Iterator[str] = chain.from_iterable(map(self._with_blank_rows_marked, self._blocks()))
        if self._quoting == "backslash":
            lines = with_plain_backslashes_doubled(lines, delimiter)
        elif repairs_quotes and self._quoting != "none":
            lines = with_quotes_repaired(lines, delimiter)
        if self._dialect.skip:
            # `takewhile` also consumes the line that declares the delimiter.
            blank = sum(1 for _ in takewhile(str.isspace, lines))
            lines = chain(["\n"] * (blank + 1), lines)  # keeps the line numbers
        return csv.reader(
            lines,
            delimiter=delimiter,
            skipinitialspace=self._dialect.spaced,
            strict=True,
            escapechar="\\" if self._quoting == "backslash" else None,
            quoting=csv.QUOTE_NONE if self._quoting == "none" else csv.QUOTE_MINIMAL,
        )

    def _with_blank_rows_marked(self, block: list[str]) -> list[str]:
        text = "\n".join(["", *block])
        if self._escapes_formulas and "'" in text and _may_be_guarded(text):
            self._has_escapes = True
        if '"' not in text or '\n""' not in text or self._quoting == "none":
            return block
        self._has_blanks, ends = True, self._dialect.delimiter + "\r\n"
        return [_BLANK_MARK + line[2:] if line.rstrip(ends) == '""' else line for line in block]


def _unescaped(row: Row) -> Row:
    """Removes the apostrophes that kept cells from being taken for formulas."""
    return [cell[1:] if cell[:1] == "'" and looks_like_formula(cell, 1) else cell for cell in row]


def _restored(row: Row) -> Row:
    if row and row[0] == _BLANK_MARK:
        return Blank([""] * len(row))
    return [cell.replace(_BLANK_MARK, '"') for cell in row]  # a line within a quoted cell can look the same
