"""What csv and tab share: finding the delimiter, reading cells, and writing them so that they stay data."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import BinaryIO, ClassVar

from msgspec import Struct

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Row, Sheet, Table, batched, merged
from dispatcher_gui.formats.grids import HEAD, header_position, is_figure, sheet_from
from dispatcher_gui.formats.text import blocks_of, encoder
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.recipes import Options

DELIMITERS = "\t;|,"
_NONE = "\0"
"""The delimiter of a file with one column. No text holds it."""
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.I).fullmatch
_FORMULA = r"(?:=|[-+@][^\0]*?[^\W\d_][(|!])"
_runs = re.compile(_FORMULA).match
_may_run = re.compile(rf"\0{_FORMULA}").search
_may_be_guarded = re.compile("'[-=+@]").search
_needs_quotes = re.compile(r'[\t;|,"\r\n]|^ |^\ufeff|\x1a|^sep=', re.I).search

csv.field_size_limit(2**31 - 1)


class Dialect(Struct, frozen=True):
    delimiter: str
    spaced: bool = False
    """A space follows each delimiter."""
    skip: int = 0


class Delimited(Format):
    delimiter: ClassVar[str]
    reads = writes = (Table,)
    textual = extendable = one_sheet = body = True
    changed_by = ("delimiter", "encoding")

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Table:
        blocks = blocks_of(file, conversion.rules)
        dialect = dialect_of(chain.from_iterable(blocks()), self.delimiter)
        guarded = conversion.options.escape_formulas
        sheet = sheet_from(
            split_name(file.name)[0],
            lambda: chain.from_iterable(_batches(blocks, dialect, guarded, file.name)),
            dialect.delimiter == ";",
        )
        if not sheet.columns:
            raise DispatcherError(f"{file.name} is empty: a table needs at least a header row.")
        return Table(file.name, (sheet,))

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        options = conversion.options
        write = encoder(out, options.encoding, conversion.name)
        delimiter = self._delimiter(options)
        for sheet in merged(documents):
            assert isinstance(sheet, Sheet)
            write(_careful_line(_header(sheet), delimiter, options.escape_formulas) + "\r\n")
            for batch in sheet.batches():
                write(as_lines(batch, delimiter, options.escape_formulas))

    def escape(self, value: str, options: Options) -> str:
        return _careful_line([value], self._delimiter(options), options.escape_formulas) if value else ""

    def _delimiter(self, options: Options) -> str:
        chosen = {"tab": "\t", "\\t": "\t"}.get(
            options.delimiter.lower(), options.delimiter
        ) or self.delimiter
        if len(chosen) != 1 or chosen in '"\r\n':
            raise DispatcherError(f'`delimiter` must be one character, such as ";", and not {chosen!r}.')
        return chosen


def dialect_of(lines: Iterable[str], usual: str) -> Dialect:
    head = list(islice(filter(str.strip, lines), HEAD * 2))
    if head and (declared := _SEP_LINE(head[0])):
        return Dialect(declared[1], skip=1)
    sample = "".join(head)
    candidates = [delimiter for delimiter in DELIMITERS if delimiter in sample] or [usual]
    if len(candidates) > 1:
        candidates.sort(key=lambda delimiter: _fit(head, delimiter, usual), reverse=True)
    delimiter = candidates[0]
    if head and (delimiter not in head[0] or '"' in head[0]):
        first = _parsed(head[:1], delimiter) or _parsed(head, delimiter)
        if first and len(first[0][0]) == 1 and not _fit(head, delimiter, usual)[0]:
            return Dialect(_NONE)
    wide = [line for line in head if delimiter in line][:2]
    if delimiter + " " not in "".join(wide):
        return Dialect(delimiter)
    # A comma in a title has a space after it too, so the wider of the first two lines decides.
    line = max(wide, key=lambda line: len(next(csv.reader([line], delimiter=delimiter))), default="")
    return Dialect(delimiter, _is_spaced(line, delimiter))


def _is_spaced(text: str, delimiter: str) -> bool:
    return 0 < text.count(delimiter) == text.count(delimiter + " ")


def _parsed(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """The rows up to any fault, each with the number of lines that it takes."""
    rows, done = [], 0
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    with suppress(csv.Error):
        for row in reader:
            rows.append((row, reader.line_num - done))
            done = reader.line_num
    return rows


def _fit(head: list[str], delimiter: str, usual: str) -> tuple[float, bool, int]:
    """How well a delimiter makes a table of these lines. It starts with 0 if it makes none."""
    rows = _parsed(head, delimiter)
    start = next((n for n, (row, _) in enumerate(rows) if len(row) > 1), None)
    if start is None:
        return 0, False, 0
    widths = Counter(len(row) for row, lines in rows if len(row) > 1 for _ in range(lines))
    width, agreeing = widths.most_common(1)[0]
    if start:  # a title, unless this is one column in which some cells hold the delimiter
        wide = sum(len(row) > 1 for row, _ in rows)
        if wide < 2 or wide * 3 <= (len(rows) - start) * 2 or all(map(is_figure, rows[start][0])):
            return 0, False, 0
        is_prose = start == 1 and _is_spaced("".join(head), delimiter)  # as in "Smith, John"
        if is_prose and not any(is_figure(cell) for row, _ in rows for cell in row):
            return 0, False, 0
    # A tie goes to the type's own delimiter, unless that looks like a decimal comma.
    likely = delimiter == usual and not (delimiter == "," and re.search(r";-?\d+,\d+[^\"]*$", head[-1]))
    return (agreeing + widths.total()) / 2 + (not start) * 0.75, likely, width


def _batches(
    blocks: Callable[[], Iterable[list[str]]], dialect: Dialect, guarded: bool, name: str
) -> Iterator[Sequence[Row]]:
    has_guards = False

    def noted(block: list[str]) -> list[str]:
        nonlocal has_guards
        has_guards = has_guards or (guarded and _may_be_guarded("".join(block)) is not None)
        return block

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
                yield [[c[1:] if c[:1] == "'" and _runs(c, 1) else c for c in row] for row in batch]
            else:
                yield batch
    except csv.Error:
        rows, line = reader(mended=True), 1
        with suppress(csv.Error):
            for _ in rows:
                line = rows.line_num + 1  # type: ignore[attr-defined]
        raise DispatcherError(
            f"{name}, line {line}: a quote opens a cell and never closes it, or more text follows the "
            'closing quote. Put the whole cell in quotes, and double each quote inside it ("").'
        ) from None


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


def as_lines(batch: Sequence[Row], delimiter: str, guard: bool, end: str = "\r\n") -> str:
    if len(batch[0]) == 1:
        return "".join(_careful_line(row, delimiter, guard) + end for row in batch)
    if guard and _may_run("\0" + "\0".join(map("\0".join, batch))):
        batch = [[f"'{cell}" if _runs(cell) else cell for cell in row] for row in batch]
    text = io.StringIO()
    if end == "\r\n":
        csv.writer(text, delimiter=delimiter).writerows(batch)
        return text.getvalue()
    # The library quotes a line break only if its line terminator holds that character.
    return "".join(as_lines([row], delimiter, False)[:-2] + end for row in batch)


def _careful_line(row: Row, delimiter: str, guard: bool) -> str:
    """Also quotes delimiters that aren't in use, lest a reader take one of them for the real one."""
    cells = (f"'{cell}" if guard and _runs(cell) else cell for cell in row)
    quoted = ('"' + c.replace('"', '""') + '"' if delimiter in c or _needs_quotes(c) else c for c in cells)
    return delimiter.join(quoted) or '""'


def _header(sheet: Sheet) -> Row:
    """Blank names are filled in if the header would otherwise be read back as a title or an empty row."""
    if all(map(str.strip, sheet.columns)):
        return sheet.columns
    head = [sheet.columns, *islice(sheet.rows(), HEAD - 1)]
    return sheet.keys if not "".join(sheet.columns).strip() or header_position(head) else sheet.columns
