"""Describes the packets that a step has made of a sample. This runs in the sample's process."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.app.window.samples.results import (
    MOST_PARTS,
    Sample,
    SampleField,
    SampleFields,
    SampleKind,
    SamplePart,
    SampleTable,
)
from dispatcher_gui.formats import registry
from dispatcher_gui.formats.cells.values import displayed
from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import Table, held, value_of
from dispatcher_gui.formats.paged_files import is_paged
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model import packets as packet_model
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.masked_fields import INTERNAL_FIELDS, MASK, FieldPath, is_masked, masked_message
from dispatcher_gui.model.notation import Notation
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.steps.contract import StepPacket
from dispatcher_gui.steps.pipeline import Pipeline

FIRST_ROWS = 200
_MOST_VALUES, _LONGEST_VALUE = 30, 200
_MOST_CELLS = 20_000
_MOST_PART_FIELDS = 20


def _kind_of(file: File | None, options: Options) -> SampleKind:
    if file is None or not (data_type := registry.type_of(file)):
        return "other"
    if is_paged(file) and not (data_type == "asc" and options.columns):
        return "pages"
    return "table" if Table in registry.format_of(data_type).reads else "other"


def first_rows(file: File, options: Options, rules: Rules) -> SampleTable:
    try:
        sheet = read_table(file, options, rules)
        head = [*islice(sheet.rows(), min(FIRST_ROWS, _MOST_CELLS // max(len(sheet.columns), 1) + 1))]
        count = sum(map(len, sheet.batches()))
    except DispatcherError as error:
        return SampleTable(problem=str(error))
    notations = notations_of(replace(sheet, batches=held(head), shown=None))
    rows = [[displayed(cell)[:_LONGEST_VALUE] for cell in row] for row in head]
    columns = tuple(
        SampleField(
            (name,),
            _some(row[position] for row in rows),
            _column_kind([row[position] for row in head], notations[position]),
        )
        for position, name in enumerate(sheet.keys)
    )
    return SampleTable(columns, rows, count)


def _column_kind(cells: Sequence[str], notation: Notation) -> str:
    """A notation is that of the cells that are text. A workbook's others know what they are."""
    stored = {type(value_of(cell)) for cell in cells if cell.strip()}
    if stored and stored <= {int, float, Decimal}:
        return "number"
    return "date" if stored and stored <= {date, datetime} else notation.kind


def described(
    position: int, whole: StepPacket, parts: Sequence[StepPacket], pipeline: Pipeline, rules: Rules
) -> Sample:
    packets, passwords = parts or [whole], pipeline.masked_fields
    shown = next((packet for packet in packets if not packet.problem), packets[0])
    file = _first_file(shown)
    kind = _kind_of(file, pipeline.options)
    table = first_rows(file, pipeline.options, rules) if file and kind == "table" else None
    listed = sorted(packets, key=lambda packet: not packet.problem)[:MOST_PARTS]
    values = [dict(_flattened(packet.packet.fields, passwords)) for packet in listed]
    paths = [*{path: None for each in values for path in each}]
    kinds = shown.packet.fields.get(packet_model.FIELD_KINDS, {})
    fields = [
        SampleField(path, _some(each.get(path, "") for each in values), kinds.get(path[0], "text"))
        for path in paths
    ]
    rows = zip(listed, values, strict=True) if parts else ()
    return Sample(
        position,
        whole.name,
        kind,
        file,
        _first_file(whole),
        SampleFields((*fields, *_page_fields(shown, passwords)), table.columns if table else (), shown.name),
        table,
        [
            _part(part, [own.get(path, "") for path in paths[:_MOST_PART_FIELDS]], pipeline)
            for part, own in rows
        ],
        len(parts),
        sum(1 for part in parts if part.problem),
        lines_per_page=whole.lines_per_page,
        options=pipeline.options,
    )


def _first_file(packet: StepPacket) -> File | None:
    return next(iter(packet.packet.files), None)


def _part(part: StepPacket, values: Sequence[str], pipeline: Pipeline) -> SamplePart:
    file, passwords = _first_file(part), pipeline.masked_fields
    problem = masked_message(part.problem, part.packet.fields, passwords) if part.problem else ""
    return SamplePart(part.name, file, _kind_of(file, pipeline.options), tuple(values), problem)


def _page_fields(packet: StepPacket, passwords: Collection[FieldPath]) -> Iterator[SampleField]:
    for name, field in packet.page_fields.items():
        values = _some(value for page in field.values for value in page)
        yield SampleField((name,), (MASK,) if is_masked((name,), passwords) else values, field.kind)


def _flattened(
    fields: Mapping[str, Any], passwords: Collection[FieldPath], outer: FieldPath = ()
) -> Iterator[tuple[FieldPath, str]]:
    for name, value in fields.items():
        path = (*outer, name)
        if path[0] in INTERNAL_FIELDS or isinstance(value, list):
            continue
        if isinstance(value, dict):
            yield from _flattened(value, passwords, path)
        elif passwords and is_masked(path, passwords):
            yield path, MASK
        else:
            yield path, "" if value is None else str(value)[:_LONGEST_VALUE]


def _some(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(islice(dict.fromkeys(filter(str.strip, values)), _MOST_VALUES))
