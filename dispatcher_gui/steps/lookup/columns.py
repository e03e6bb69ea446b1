"""Adds a list's columns to each row of a table."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import TypeVar

from msgspec.structs import replace

from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import Row, Sheet, Typed
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.notation import Notation
from dispatcher_gui.model.written_numbers import is_number
from dispatcher_gui.steps.lookup.index import ListIndex

KeysOfRow = Callable[[Row], Sequence[str]]
_Found = TypeVar("_Found")
_MOST_LISTED = 10
_MOST_CACHED = 100_000


def require_every_row(sheet: Sheet, keys_of: KeysOfRow, index: ListIndex, file_name: str) -> None:
    listed, count, find = [], 0, _cached_for(sheet, index.find)
    for number, row in enumerate(sheet.rows(), 1):
        if find(tuple(keys_of(row))) is None:
            count += 1
            if count <= _MOST_LISTED:
                listed.append(f"{index.describe(keys_of(row))} ({sheet.place_of(number)})")
    if count:
        more = f", and {count - len(listed):,} more" if count > len(listed) else ""
        raise DispatcherError(
            f"{index.name} has no row for these values in {file_name}: {', '.join(listed)}{more}. Add them "
            'and resubmit, or set `missing` to "blank".'
        )


def with_columns(sheet: Sheet, keys_of: KeysOfRow, index: ListIndex, prefix: str) -> Sheet:
    """A column whose name the table already has gets `prefix` before it, so that neither is lost."""
    names = [index.columns[n] for n in index.other_positions]
    names = [f"{prefix}_{name}" if find_name(name, sheet.keys) else name for name in names]
    own_notations = notations_of(sheet)
    mark = next((notation.decimal for notation in own_notations if notation.decimal), "")
    notations = [_with_mark(index.notations[n], mark) for n in index.other_positions]
    blanks = [""] * len(names)

    def cells_for(keys: Sequence[str]) -> list[str]:
        found = index.find(keys)
        if found is None:
            return blanks
        return [_in_mark(found[n], index.notations[n], mark, sheet) for n in index.other_positions]

    def batches() -> Iterator[list[Row]]:
        added_cells = _cached_for(sheet, cells_for)
        for batch in sheet.batches():
            yield [[*row, *added_cells(tuple(keys_of(row)))] for row in batch]

    return replace(
        sheet,
        columns=[*sheet.columns, *names],
        batches=batches,
        shown=None,
        totals=tuple,
        reading=replace(sheet.reading, notations=(*own_notations, *notations)),
    )


def _cached_for(
    sheet: Sheet, of_keys: Callable[[Sequence[str]], _Found]
) -> Callable[[Sequence[str]], _Found]:
    """Only in delimited text are cells that look alike sure to match the same row. A workbook's 41 may be text."""
    return lru_cache(_MOST_CACHED)(of_keys) if sheet.delimiter else of_keys


def _with_mark(notation: Notation, mark: str) -> Notation:
    return replace(notation, decimal=mark) if mark and notation.kind == "number" else notation


def _in_mark(cell: str, notation: Notation, mark: str, sheet: Sheet) -> str:
    """One file must not mix decimal marks, so a list's number is written with the table's."""
    if isinstance(cell, Typed):
        is_fraction = not isinstance(cell.value, str) and is_number(cell)
        return cell.replace(".", ",") if mark == "," and is_fraction and not sheet.has_formats else cell
    if mark and notation.kind == "number" and notation.decimal not in ("", mark) and is_number(cell):
        return f"{notation.number(cell):f}".replace(".", mark)
    return cell
