"""The table in a delimited file."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.formats.grids import HEAD, Blank, sheet_from
from dispatcher_gui.formats.plain.delimited_dialects import Dialect, dialect_of, is_marked_header
from dispatcher_gui.formats.plain.delimited_writing import needs_guard
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import split_name

Blocks = Callable[[], Iterable[list[str]]]
_may_be_guarded = re.compile("'[-=+@]").search
_NOTHING = "\udc00"
"""Carries a row's opening `""` through the library, which would forget the quotes. No text holds it."""


def sheet_of(blocks: Blocks, usual: str, guarded: bool, name: str) -> Sheet:
    dialect = dialect_of(chain.from_iterable(blocks()), usual)

    def rows() -> Iterator[Row]:
        return chain.from_iterable(_batches(blocks, dialect, guarded, name))

    headed, line = False, next(chain.from_iterable(blocks()), "")
    if '"' in line and not dialect.skip:
        line = _whole_row(chain.from_iterable(blocks()))
        if is_marked_header(line, dialect.delimiter):
            header, *below = islice(rows(), HEAD)
            headed = all(len(row) == len(header) for row in below)
    stem, comma = split_name(name)[0], dialect.delimiter == ";"
    return sheet_from(
        stem,
        rows,
        decimal_comma=comma,
        none_wider=partial(_none_wider, blocks, dialect.delimiter),
        headed=headed,
    )


def _none_wider(blocks: Blocks, delimiter: str, width: int) -> bool:
    """Looking at delimiters and line ends alone is many times faster than parsing, and as good without quotes."""
    mark = delimiter.encode()[-1:]
    others = bytes(range(256)).translate(None, mark + b'"\r\n')
    skeletons = ("".join(block).encode().translate(None, others) for block in blocks())
    return not any(b'"' in skeleton or mark * width in skeleton for skeleton in skeletons)


def _whole_row(lines: Iterator[str]) -> str:
    row = ""
    for line in islice(lines, 1000):
        if (row := row + line).count('"') % 2 == 0:
            break
    return row


def _batches(blocks: Blocks, dialect: Dialect, guarded: bool, name: str) -> Iterator[Sequence[Row]]:
    has_guards = has_blanks = False

    def noted(block: list[str]) -> list[str]:
        nonlocal has_guards, has_blanks
        text = "\n".join(["", *block])
        has_guards = has_guards or (guarded and "'" in text and _may_be_guarded(text) is not None)
        if '\n""' not in text:
            return block
        has_blanks, ends = True, dialect.delimiter + "\r\n"
        return [_NOTHING + line[2:] if line.rstrip(ends) == '""' else line for line in block]

    def reader(mended: bool) -> Iterator[list[str]]:
        lines = chain.from_iterable(map(noted, blocks()))
        source = _requoted(lines, dialect.delimiter) if mended else lines
        if dialect.skip:
            next(filter(str.strip, source))
            source = chain(["\n"], source)  # keeps the line numbers
        return csv.reader(source, delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True)

    def batches() -> Iterator[list[Row]]:
        done = 0
        try:
            for batch in batched(reader(mended=False)):
                yield batch
                done += 1
        except csv.Error:  # mending is slow, so only a file that needs it has it
            yield from islice(batched(reader(mended=True)), done, None)

    try:
        for batch in batches():
            if has_guards:
                batch = [[c[1:] if c[:1] == "'" and needs_guard(c, 1) else c for c in row] for row in batch]
            yield list(map(_restored, batch)) if has_blanks else batch
    except csv.Error:
        rows, line = reader(mended=True), 1
        with suppress(csv.Error):
            for _ in rows:
                line = rows.line_num + 1  # type: ignore[attr-defined]
        raise DispatcherError(
            f"{name}, line {line}: a quote opens a cell and never closes it, or more text follows the "
            'closing quote. Put the whole cell in quotes, and double each quote inside it ("").'
        ) from None


def _restored(row: Row) -> Row:
    if row and row[0] == _NOTHING:
        return Blank([""] * len(row))
    return [cell.replace(_NOTHING, '"') for cell in row]  # a line within a quoted cell can look the same


def _requoted(lines: Iterator[str], delimiter: str) -> Iterator[str]:
    """For cells such as `"Big" Al`, which only begin with a quote, and for spaces after a quoted cell."""
    end = re.escape(delimiter) + r"\r\n"
    cell = re.compile(rf'(?<![^{end}])("[^"{end}]+")(?!")((?:[^"{end}]|"[^"{end}]*")+)(?![^{end}])')

    def quoted(found: re.Match[str]) -> str:
        return '"' + found[0].replace('"', '""') + '"' if found[2].strip() else found[1]

    sound = re.compile(rf'(?<![^{end}])"(?:[^"]|"")*+"(?![^{end}])')
    for line in lines:
        mended = cell.sub(quoted, line)
        yield line if '"' in sound.sub("", mended) else mended  # a quote that is left may be the real close
