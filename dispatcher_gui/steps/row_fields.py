"""The fields that a part of a table gets from its rows."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from dispatcher_gui.formats.cells.values import displayed, value_text
from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import Row, batched
from dispatcher_gui.formats.tables import read_table
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import Spool
from dispatcher_gui.model.names import fold
from dispatcher_gui.model.notation import Notation
from dispatcher_gui.model.packets import OTHER_ROWS, Packet
from dispatcher_gui.model.recipes import Options, Rules
from dispatcher_gui.model.template_cells import ROW_VALUES

_is_shortened = re.compile(r"[1-9](?:[.,][0-9]{1,9})?E\+[1-3][0-9]").fullmatch


def key_of(cell: str) -> str:
    """Keys are the same whatever their letter case and outer spaces."""
    return fold(cell.strip())


def shortened_key_problem(cell: str) -> str | None:
    """Excel saves a long number in a CSV as it shows it, so the numbers of several people may have become one."""
    if not _is_shortened(cell.strip()):
        return None
    return (
        f'"{cell.strip()}" is a long number that a spreadsheet has shortened, so it may stand for several. '
        "Export the file again, and don't save it from Excel."
    )


def shown_and_values(
    columns: Sequence[str], row: Row, notations: Sequence[Notation]
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """A row as people see it, and the values of the cells whose text alone doesn't give them."""
    shown, values = {}, {}
    for column, cell, notation in zip(columns, row, notations, strict=True):
        shown[column] = str(displayed(cell))
        value = value_text(cell, notation)
        if value != shown[column]:
            values[column] = [shown[column], value]
    return shown, values


def row_fields(columns: Sequence[str], rows: Iterable[Row], notations: Sequence[Notation]) -> dict[str, Any]:
    """There are none without rows."""
    rest = iter(rows)
    if (first := next(rest, None)) is None:
        return {}
    shown, values = shown_and_values(columns, first, notations)
    return {"row": shown, ROW_VALUES: values, OTHER_ROWS: _disagreements(columns, first, rest)}


def _disagreements(columns: Sequence[str], first_row: Row, rest: Iterable[Row]) -> dict[str, str]:
    """For each column whose cells differ, another than the first: if possible, one that is a different key."""
    other_keys: dict[str, str] = {}
    other_spellings: dict[str, str] = {}
    for batch in batched(rest):
        for column, first, cells in zip(columns, first_row, zip(*batch, strict=True), strict=True):
            if column in other_keys or cells.count(first) == len(cells):
                continue
            first_key = key_of(first)
            for cell in cells:
                if cell != first and key_of(cell) != first_key:
                    other_keys[column] = cell
                    break
                if cell != first:
                    other_spellings.setdefault(column, cell)
    others = other_spellings | other_keys
    return {column: str(others[column]) for column in columns if column in others}


def current_row_fields(packet: Packet, rules: Rules, spool: Spool) -> dict[str, Any]:
    """The row fields of the packet's file as it is now. There are none if it isn't a table with rows."""
    try:
        sheet = read_table(packet.files[0], Options(), rules)
        return row_fields(sheet.keys, sheet.rows(), notations_of(sheet))
    except (DispatcherError, IndexError):
        return {}


def differing_cells(packet: Packet, rules: Rules, spool: Spool) -> list[dict[str, Any]] | None:
    """Each row's fields, for just the columns that differ. None if the file is no table with those columns."""
    try:
        sheet = read_table(packet.files[0], Options(), rules)
        positions = sorted(map(sheet.keys.index, packet.fields[OTHER_ROWS]))
        columns = [sheet.keys[position] for position in positions]
        all_notations = notations_of(sheet)
        notations = [all_notations[position] for position in positions]
        return [
            row_fields(columns, [[row[position] for position in positions]], notations)
            for row in sheet.rows()
        ]
    except (DispatcherError, IndexError, ValueError):
        return None
