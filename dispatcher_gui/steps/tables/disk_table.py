"""A large table, which DuckDB reads from a delimited file for each query, and writes to another."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import time
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.csv.writer import header_line
from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.model.files import INLINE_LIMIT, File
from dispatcher_gui.model.notation import Notation, UnreadableValueError
from dispatcher_gui.steps.contract import StepContext
from dispatcher_gui.steps.formulas.compiler import FIRST_ROW, FormulaResult
from dispatcher_gui.steps.formulas.database import ROW, DuckDatabase, RowError, quoted
from dispatcher_gui.steps.formulas.values import SPACES, ColumnValues
from dispatcher_gui.steps.table_files import write_in_place_of
from dispatcher_gui.steps.tables.cells import SAMPLE, moment_in, number_in
from dispatcher_gui.steps.tables.table import Query, StepTable, TableColumn

LOOKS_LIKE_FORMULA = r"'*(?:=|[-+@].*[^\x00-@][(|!])"
"""Matches the start of at least every cell that our writer escapes, or that our reader unescapes."""
_BUFFER = 8_000_000
"""Bytes that DuckDB reads at once. Its own choice of 32 MB often finds no room while it groups millions of rows."""


class DelimitedFile(Struct, frozen=True):
    """UTF-8 text in which each row has every cell and is data, and quotes follow RFC 4180."""

    path: str
    delimiter: str
    line_end: str = "\r\n"
    has_header: bool = True
    harmless: frozenset[int] = frozenset()
    """The columns in which no cell looks like a spreadsheet's formula."""
    full: frozenset[int] = frozenset()
    """The columns in which no cell is empty."""
    examples: Mapping[int, Sequence[str]] = {}
    """For some columns, cells such that every other is one of them with other digits."""
    longest_line: int = 2_000_000

    def rows(self, width: int, quote: str = '"') -> str:
        """SQL for its rows, with columns named cell_0 and so on. An empty cell is NULL."""
        columns = ", ".join(f"cell_{position}: 'VARCHAR'" for position in range(width))
        return (
            f"read_csv({quoted(self.path)}, columns = {{{columns}}}, header = {self.has_header}, "
            f"delim = {quoted(self.delimiter)}, quote = '{quote}', escape = '{quote}', comment = '', "
            f"new_line = '{self.line_end.encode('unicode_escape').decode()}', compression = 'none', "
            f"max_line_size = {self.longest_line}, buffer_size = {max(_BUFFER, 2 * self.longest_line)}, "
            "auto_detect = false, hive_partitioning = false)"
        )


class DiskTable(StepTable):
    """A `StepTable` in a `DelimitedFile`.

    DuckDB reads plain numbers and ISO dates itself. Each other cell is read once in Python, into a table of
    readings that queries are joined to.
    """

    def __init__(
        self,
        sheet: Sheet,
        notations: Sequence[Notation],
        decimal_mark: str,
        file: DelimitedFile,
        database: DuckDatabase,
        scratch: str,
    ) -> None:
        super().__init__(sheet, notations, decimal_mark)
        self._file, self._database, self._scratch = file, database, scratch
        self._cells = file.rows(len(sheet.columns))
        self._joins: list[str] = []
        self._derived: list[str] = []

    def text_of(self, position: int) -> str:
        return f"coalesce(cell_{position}, '')"

    def numbers_of(self, position: int, notation: Notation) -> ColumnValues:
        cell, mark, pattern = f"cell_{position}", notation.decimal or ".", _plain_number(notation.decimal)
        separator = "." if mark == "," else ","
        is_plain, digits = f"regexp_full_match({cell}, '{pattern}')", f"translate({cell}, ',.', '.')"
        if mark == ".":
            digits = f"replace({cell}, ',', '')"
        examples, bound = self._file.examples.get(position), None
        if examples is not None and all(re.fullmatch(pattern, each, re.ASCII) for each in examples):
            plain, most, others = max((len(each.partition(mark)[2]) for each in examples), default=0), 0, ""
            is_plain = ""
            bound = 10 ** (max((len(each.partition(mark)[0]) for each in examples), default=0) + plain)
            if mark == "." and not any(separator in each for each in examples):
                digits = cell
        else:
            longest = f"max(length(split_part({cell}, '{mark}', 2))) FILTER ({is_plain})"
            [(plain,)] = self._database.run(f"SELECT coalesce({longest}, 0) FROM {self._cells}")
            others = self._read_others(cell, is_plain, lambda text: number_in(text, notation))
            most = self._largest(others, "detail")
        most = max(most, plain)
        sql = f"({digits} || 'e{plain}')::BIGINT::HUGEINT" + f" * {10 ** (most - plain)}" * (most > plain)
        other = others and f" ELSE ({others}.value || repeat('0', {most} - {others}.detail))::HUGEINT"
        sql = f"CASE WHEN {is_plain} THEN {sql}{other} END" if is_plain else sql
        return ColumnValues(
            self._derive(f"number_{position}", sql),
            self._flaw_in(others),
            most,
            may_have_currencies=bool(others),
            bound=bound,
        )

    def moments_of(self, position: int, notation: Notation) -> ColumnValues:
        def read(text: str) -> tuple[object, int]:
            moment = moment_in(text, notation)
            return moment, moment.time() != time()

        cell = f"cell_{position}"
        is_plain = (
            rf"(regexp_full_match({cell}, '[12]\d{{3}}-\d\d-\d\d') AND try_cast({cell} AS DATE) NOTNULL)"
        )
        others = self._read_others(cell, is_plain, read)
        sql = f"(CASE WHEN {is_plain} THEN {cell} {others and f'ELSE {others}.value'} END)::TIMESTAMP"
        has_time = bool(self._largest(others, "detail"))
        return ColumnValues(self._derive(f"moment_{position}", sql), self._flaw_in(others), has_time=has_time)

    def _read_others(self, cell: str, is_plain: str, read: Callable[[str], tuple[object, int]]) -> str:
        """Gives the name of the table of readings, or nothing if all cells are plain."""

        def reading(text: str) -> tuple[str, str | None, str | None, str | None]:
            try:
                value, detail = read(text)
            except UnreadableValueError as error:
                return text, None, None, str(error) if text.strip() else None
            return text, str(value), str(int(detail)), None

        name, is_made = f"readings_{secrets.token_hex(4)}", False
        for batch in self._database.batches(
            f"SELECT DISTINCT {cell} FROM {self._cells} WHERE {cell} IS NOT NULL AND NOT {is_plain}"
        ):
            if not is_made:
                self._database.run(f"CREATE TABLE {name} (cell TEXT, value TEXT, detail INTEGER, flaw TEXT)")
                self._joins.append(f"LEFT JOIN {name} ON {name}.cell = {cell}")
                is_made = True
            self._database.run(
                f"INSERT INTO {name} SELECT r[1], r[2], r[3], r[4] "
                "FROM unnest(from_json($rows, '[[\"VARCHAR\"]]')) AS readings(r)",
                {"rows": msgspec.json.encode([reading(text) for (text,) in batch]).decode()},
            )
        return name if is_made else ""

    def _largest(self, readings: str, what: str) -> int:
        return (self._database.run(f"SELECT max({what}) FROM {readings}")[0][0] or 0) if readings else 0

    def _flaw_in(self, readings: str) -> str:
        has_flaws = self._largest(readings, "length(flaw)")
        return self._derive(f"{readings}_flaw", f"{readings}.flaw") if has_flaws else ""

    def _derive(self, name: str, sql: str) -> str:
        self._derived.append(f"{sql} AS {name}")
        return name

    def first_filled_cells(self, position: int) -> Sequence[str]:
        cell = f"cell_{position}"
        sql = f"SELECT {cell} FROM {self._cells} WHERE ltrim({cell}, {SPACES}) <> '' LIMIT {SAMPLE}"
        return [text for (text,) in self._database.run(sql)]

    def _rows(self, numbered: bool) -> str:
        number = "row_number() OVER () - 1" if numbered else "0"
        cells = f"(SELECT *, {number} AS {ROW} FROM {self._cells}) AS cells"
        return f"(SELECT {', '.join(['cells.*', *self._derived])} FROM {cells} {' '.join(self._joins)})"

    def _batches(self, sql: Callable[[str], str]) -> Iterator[list[Any]]:
        return self._database.batches(sql(self._rows(numbered=True)))

    def transformed(self, query: Query) -> "DiskTable":
        has_repeats = bool(query.distinct_by) and self._drop_repeats(query)
        query = replace(query, distinct_by=())
        clauses = self._clauses(query, is_in_order=not self._joins)
        is_grouped, sources = query.group_by is not None, [each.source for each in query.outputs]
        path, delimiter = os.path.join(self._scratch, secrets.token_hex(12)), self.sheet.delimiter
        delimiter = delimiter if delimiter.isascii() and delimiter not in ("", "\0") else ","
        header = header_line(Sheet("", [each.name for each in query.outputs], tuple), delimiter, True)
        select = ", ".join(_written(source, is_grouped, len(sources) == 1) for source in sources)

        def copy(numbered: bool) -> int:
            # A prefix and a suffix stand round the rows, which have line ends between them.
            [(count,)] = self._database.run(
                f"COPY ({self._sql(select, self._rows(numbered), clauses)}) TO {quoted(path)} (FORMAT csv, "
                f"HEADER false, PREFIX {quoted(header + chr(13) + chr(10))}, SUFFIX e'\\r\\n', NEW_LINE e'\\r\\n', "
                f"DELIMITER {quoted(delimiter)}, USE_TMP_FILE false)"
            )
            return int(count)

        needs_numbers = bool(clauses) or is_grouped or has_repeats
        try:  # numbering the rows holds DuckDB to one core, so it is done only where it is needed
            count = copy(numbered=needs_numbers)
        except RowError:
            if needs_numbers:
                raise
            count = copy(numbered=True)
        if not count:
            os.truncate(path, len(header.encode()) + 2)

        def place(number: int, shown: bool) -> str:
            rows = self._batches(lambda rows: self._sql(f"min({ROW})" if is_grouped else ROW, rows, clauses))
            return self.place(
                next(islice((row or 0 for batch in rows for (row,) in batch), number - 1, None))
            )

        sheet, notations = self._result_sheet(query, place)
        table = DiskTable(
            sheet,
            notations,
            self.decimal_mark,
            self._result_file(sources, path, delimiter),
            self._database,
            self._scratch,
        )
        table.is_changed = True
        return table

    def _drop_repeats(self, query: Query) -> bool:
        """Says whether there were any. Only rows that share a hash are compared, so that no whole table is sorted."""
        keys, order = ", ".join(query.distinct_by), ", ".join([*query.order, ROW])
        name, kept = f"repeats_{secrets.token_hex(4)}", f"({self._sql('*', self._rows(numbered=True), '')})"
        self._database.run(
            f"CREATE TABLE {name}_hashes AS SELECT hash({keys}) FROM {kept} GROUP BY ALL HAVING count(*) > 1"
        )
        if not self._largest(f"{name}_hashes", "1"):
            return False
        self._database.run(
            f"CREATE TABLE {name} AS SELECT {ROW} FROM {kept} WHERE hash({keys}) IN (FROM {name}_hashes) "
            f"QUALIFY row_number() OVER (PARTITION BY {keys} ORDER BY {order}) > 1"
        )
        [(last,)] = self._database.run(f"SELECT max({ROW}) FROM {name}")
        if last is None:
            return False
        # The rows are marked in a string of bits, since a join to them would lose the table's order.
        [(bits,)] = self._database.run(f"SELECT bitstring_agg({ROW}, 0, {last})::VARCHAR FROM {name}")
        self._database.run(
            f"DROP TABLE {name}; DROP TABLE {name}_hashes; CREATE MACRO {name}() AS '{bits}'::BIT"
        )
        is_marked = f"get_bit({name}(), {ROW}::INTEGER) = 1"
        self.keep_rows(f"CASE WHEN {ROW} > {last} THEN true ELSE NOT {is_marked} END")
        return True

    def _result_file(self, sources: Sequence[object], path: str, delimiter: str) -> DelimitedFile:
        kept = {n: each.position for n, each in enumerate(sources) if isinstance(each, TableColumn)}
        figures = {
            n for n, each in enumerate(sources) if isinstance(each, FormulaResult) and each.kind != "text"
        }
        return DelimitedFile(
            path,
            delimiter,
            harmless=frozenset(figures | {n for n in kept if kept[n] in self._file.harmless}),
            full=frozenset(n for n in kept if kept[n] in self._file.full),
            longest_line=self._file.longest_line,
        )

    def as_file(self, original: File, context: StepContext) -> File:
        table = self.transformed(Query(self.all_outputs())) if self._condition else self
        if registry.type_of(original) not in ("csv", "tab") or not table._is_as_we_write_it():
            return write_in_place_of(original, replace(table.sheet, batches=table._rows_as_text), context)
        empty = write_in_place_of(original, table.sheet, context)
        size = os.path.getsize(table._file.path)
        context.spool.check_size(empty.name, size)
        if size <= INLINE_LIMIT:
            return replace(empty, size=size, data=File.at(table._file.path).read(), path=None)
        path = shutil.move(table._file.path, context.spool.folder)
        return replace(empty, size=size, data=None, path=path)

    def _is_as_we_write_it(self) -> bool:
        """Whether it has none of what our own writer takes care over: formulas, empty rows, a lone column."""
        positions = range(len(self.columns))
        tests = [
            f"regexp_matches(cell_{n}, {quoted('(?s)^' + LOOKS_LIKE_FORMULA)})"
            for n in positions
            if n not in self._file.harmless
        ]
        if not self._file.full:
            tests.append(f"coalesce({', '.join(f'cell_{n}' for n in positions)}) IS NULL")
        if len(positions) == 1 or self._file.delimiter != self.sheet.delimiter:
            return False
        return not (
            tests and self._database.run(f"SELECT 1 FROM {self._cells} WHERE {' OR '.join(tests)} LIMIT 1")
        )

    def _rows_as_text(self) -> Iterator[Sequence[Row]]:
        cells = ", ".join(map(self.text_of, range(len(self.columns))))
        for batch in self._database.batches(f"SELECT {cells} FROM {self._cells}"):
            yield from batched(batch)


def _written(source: object, is_grouped: bool, is_alone: bool) -> str:
    """DuckDB writes '' with quotes. Only a lone column needs that, since its row would be an empty line."""
    if isinstance(source, FormulaResult):
        return f"coalesce({source.sql}, '')" if is_alone else source.sql
    assert isinstance(source, TableColumn)
    cell = source.text if is_alone else f"cell_{source.position}"
    return FIRST_ROW.format(cell) if is_grouped else cell


def _plain_number(mark: str) -> str:
    """Numbers of up to 18 digits that a column with this decimal mark reads just as they look."""
    if not mark:
        return r"-?\d{1,12}(?:\.\d\d?)?"
    separator = "," if mark == "." else "."
    return rf"-?(?:\d{{1,12}}|[1-9]\d{{0,2}}(?:[{separator}]\d{{3}}){{1,3}})(?:[{mark}]\d{{1,6}})?"
