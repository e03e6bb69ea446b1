"""Nested records, as XML and JSON hold them, laid out as tables."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, repeat
from math import inf

from msgspec.structs import replace

from dispatcher_gui.formats.documents import NULL, Sheet, Table, chosen, distinct, held
from dispatcher_gui.formats.structure.finder import require_dense
from dispatcher_gui.formats.structure.outer_amounts import after_first_row
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.recipes import Options

Key = tuple[str, Hashable]
"""A column's name, and whatever tells it from others of that name."""
Record = Mapping[Key, str]


def sheet_of(name: str, records: Sequence[Record], shared: Record, title: str = "") -> Sheet:
    """A column for each key that any record has, and then for the values that stand outside all of them."""
    keys = _keys(records)
    require_dense(name, len(records), len(keys) + len(shared), sum(map(len, records)))
    outside = chain([list(shared.values())], repeat(list(after_first_row(shared).values())))
    rows = [[record.get(key, NULL) for key in keys] + next(outside) for record in records]
    return Sheet(name, [column for column, _ in (*keys, *shared)], held(rows), title, place=_record_place)


def _record_place(number: int, shown: bool) -> str:
    return f"record {number:,}"


def _keys(records: Sequence[Record]) -> list[Key]:
    """A key that the first records lack goes before the one that follows it where it does appear."""
    ranks: dict[Key, tuple[float, ...]] = {}
    for number, shape in enumerate(dict.fromkeys(map(tuple, records))):
        following: tuple[float, ...] = ()
        for position, key in reversed(list(enumerate(shape))):
            if key in ranks:
                following = ranks[key][:-1]
            else:
                ranks[key] = (*following, number, position, inf)
    return sorted(ranks, key=ranks.__getitem__)


def _choice_of(options: Options, file: File) -> str | int | None:
    """A target's choice overrules the source's."""
    return (options.table or file.reading.sheet) if options.sheet in (None, "") else options.sheet


def chosen_name(options: Options, file: File, stem: str) -> str:
    """The list that `sheet` names. Blank if it gives a number, or the name that a file's only list is given."""
    name = str(_choice_of(options, file) or "").strip()
    return "" if name.isdecimal() or name.casefold() == stem.casefold() else name


def _with_reading_settings(sheet: Sheet, file: File) -> Sheet:
    """With the user's `column_names` and `footer`. Records name their own values, so they have no header."""
    reading = file.reading
    if reading.column_names and sheet.columns:
        if len(reading.column_names) != len(sheet.columns):
            raise DispatcherError(
                f"{file.name} has {len(sheet.columns)} columns, and `column_names` names "
                f"{len(reading.column_names)}. Give one name for each of: {', '.join(sheet.columns[:30])}."
            )
        sheet = replace(sheet, columns=reading.column_names)
    if reading.footer:
        rows = list(sheet.rows())
        note(f"The last {reading.footer:,} of the records in {file.name} are left out of its data.")
        sheet = replace(sheet, batches=held(rows[: -reading.footer]), shown=sheet.batches)
    return sheet


def table_from(file: File, sheets: Sequence[Sheet], options: Options) -> Table:
    name = file.name
    by_name = dict(zip(distinct([sheet.name for sheet in sheets]), sheets, strict=True))
    names = chosen(list(by_name), _choice_of(options, file) if len(sheets) > 1 else None, name)
    if not (found := [by_name[sheet_name] for sheet_name in names if by_name[sheet_name].columns]):
        raise DispatcherError(f"{name} is empty: it holds no records.")
    return Table(name, [_with_reading_settings(sheet, file) for sheet in found])
