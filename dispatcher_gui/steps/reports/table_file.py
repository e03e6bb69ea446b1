"""Makes a csv file of the table in a report."""

import pickle
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from msgspec import Struct
from msgspec.structs import replace

from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import BATCH, Row, Sheet, distinct
from dispatcher_gui.formats.structure.cells import ColumnKinds, kind_of
from dispatcher_gui.formats.structure.finder import sheet_from
from dispatcher_gui.formats.structure.headers import Header
from dispatcher_gui.formats.structure.roles import label_of
from dispatcher_gui.formats.structure.vocabulary import may_mention_total
from dispatcher_gui.model.chunks import chunked
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File, split_name
from dispatcher_gui.model.recipes import Rules
from dispatcher_gui.model.table_options import TableOptions
from dispatcher_gui.steps.contract import StepContext
from dispatcher_gui.steps.reports.group_headings import Carried, GroupHeadings
from dispatcher_gui.steps.reports.headers import (
    JUDGED,
    ReportHeader,
    find_report_header,
    has_value,
    in_line_with,
)
from dispatcher_gui.steps.reports.layouts import FoundLayout, GivenLayout, ReportLayout
from dispatcher_gui.steps.reports.lines import LineError, ReportLine, TextSpan, report_lines
from dispatcher_gui.steps.reports.rows import ReportRow, RowFinder
from dispatcher_gui.steps.reports.wrapped_lines import Wrapped
from dispatcher_gui.steps.table_files import write_like

_SAMPLE = 3000
"""Lines from which the columns are found. The rest are not held in memory."""
_MOST_TOTALS_KEPT = 1000


class ReportOptions(Struct, frozen=True):
    """What the user has said about a report."""

    columns: Sequence[TextSpan]
    carried: Sequence[Carried]
    skip: Sequence[str]
    wrapped: Wrapped


def table_file_of(file: File, options: ReportOptions, context: StepContext) -> File:
    try:
        return _table_file_of(file, options, context)
    except LineError as error:
        raise DispatcherError(f"{file.name}, {error}") from None


def found_columns(file: File, rules: Rules) -> Sequence[TextSpan]:
    """Those that the step finds when it is told nothing about the report."""
    options = ReportOptions((), (), (), "")
    header, lines = _header_and_lines(file, options, rules)
    return _layout_of(list(islice(lines, _SAMPLE)), header, options).columns


def _header_and_lines(
    file: File, options: ReportOptions, rules: Rules
) -> tuple[ReportHeader | None, Iterator[ReportLine]]:
    lines = _without(options.skip, report_lines(file, rules))
    top = list(islice(lines, JUDGED))
    header = _header_in(file.name, top, options)
    return header, in_line_with(header, chain(top, lines)) if header else chain(top, lines)


def _table_file_of(file: File, options: ReportOptions, context: StepContext) -> File:
    header, lines = _header_and_lines(file, options, context.rules)
    sample = list(islice(lines, _SAMPLE))
    layout = _layout_of(sample, header, options)
    names = distinct([column.text for column in layout.columns])
    headings = GroupHeadings(options.carried, names, sample)
    finder = RowFinder(layout, header, sample, headings, options.wrapped)
    with SpooledTemporaryFile(8 * CHUNK) as waiting:
        sheet = _sheet_of(finder.rows(chain(sample, lines)), [*names, *headings.names], file, waiting)
        _require_no_stray_totals(sheet, finder.shape.kinds, file.name)
        finder.note_left_out(file.name)
        own = len(names)
        turned = Sheet(
            split_name(file.name)[0],
            [*headings.names, *names],
            lambda: ([[*row[own:], *row[:own]] for row in batch] for batch in sheet.batches()),
            reading=TableOptions(decimal=file.reading.decimal, date_order=file.reading.date_order),
            usual_decimal="",
        )
        turned = replace(turned, reading=replace(turned.reading, notations=tuple(notations_of(turned))))
        table = write_like(replace(file, data_type="csv"), turned, turned.name, context)
        totals = sheet.totals()
    kept = totals if len(totals) <= _MOST_TOTALS_KEPT else totals[-1:]
    return replace(
        table, reading=replace(table.reading, totals=tuple((*row[own:], *row[:own]) for row in kept))
    )


def _without(skip: Sequence[str], lines: Iterator[ReportLine]) -> Iterator[ReportLine]:
    texts = [" ".join(each.casefold().split()) for each in skip]
    return (
        (line for line in lines if not any(each in line.text.casefold() for each in texts))
        if texts
        else lines
    )


def _header_in(name: str, top: Sequence[ReportLine], options: ReportOptions) -> ReportHeader | None:
    if not top:
        raise DispatcherError(f"{name} has no text, so no table can be read from it.")
    header = find_report_header(top)
    if options.columns:
        return header if header and _is_surely_header(header, top, options.columns) else None
    if header is None:
        raise DispatcherError(
            f"{name} has no line that names its columns, with rows below it. Give `columns`."
        )
    return header


def _layout_of(
    sample: Sequence[ReportLine], header: ReportHeader | None, options: ReportOptions
) -> ReportLayout:
    if header is None:
        return GivenLayout(options.columns, sample)
    repeated = {line.wording for line in sample[: header.end]}
    body = [line for line in sample[header.end :] if line.wording not in repeated]
    return GivenLayout(options.columns, body) if options.columns else FoundLayout(header, body)


def _is_surely_header(
    header: ReportHeader, sample: Sequence[ReportLine], columns: Sequence[TextSpan]
) -> bool:
    """A report whose columns are given may have no header, and then its first row mustn't be taken for one."""
    below = sample[header.end : header.end + 10]
    text = " ".join(line.text for line in header.lines).casefold()
    is_named = sum(column.text.casefold() in text for column in columns) * 2 > len(columns)
    is_unlike_rows = sum(map(has_value, below)) * 2 > len(below) and not any(map(has_value, header.lines))
    rows_above = sum(has_value(line) and len(line.phrases) >= len(columns) for line in sample[: header.start])
    return is_named or any(line.is_rule for line in below[:1]) or (is_unlike_rows and rows_above < 2)


def _sheet_of(rows: Iterator[ReportRow], names: Row, file: File, waiting: IO[bytes]) -> Sheet:
    """Totals are told from data as in any other table. That goes through the rows more than once."""
    starts, numbered = [], _numbered(rows)
    for batch in chunked(numbered, BATCH):
        starts.append(waiting.tell())
        pickle.dump(batch, waiting)

    def stored(part: int, first: Any) -> Iterator[Any]:
        yield first
        for start in starts:
            waiting.seek(start)
            yield from [each[part] for each in pickle.load(waiting)]

    return sheet_from(
        file.name,
        lambda: stored(1, names),
        file=replace(file, reading=TableOptions(footer=file.reading.footer)),
        numbers=lambda: stored(0, 0),
        delimiter=",",
        header=Header(0, 1),
        is_only_data=True,
    )


def _numbered(rows: Iterator[ReportRow]) -> Iterator[tuple[int, Row]]:
    for row in rows:
        if row.is_apart:
            yield row.line.number, []
        yield row.line.number, [*row.cells, *row.headings]


def _require_no_stray_totals(sheet: Sheet, kinds: ColumnKinds, name: str) -> None:
    """A line that is labelled as a total, and wasn't taken for one, is data only if it has all that a row has."""
    numbers = count(1)
    for batch in sheet.batches():
        for row, number in zip(batch, numbers, strict=False):
            if may_mention_total(row[0]) and label_of(row[:1]):
                is_whole = all(row[n] for n in kinds.required) and kinds[0] in ("text", kind_of(row[0]))
                if not is_whole:
                    raise DispatcherError(
                        f'{name}, {sheet.place_of(number)}: "{row[0]}" may be a total, or may be a row. '
                        "Put some of its words in `skip` if it is not a row."
                    )
