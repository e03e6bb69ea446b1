"""A list, indexed by its key columns."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from dispatcher_gui.formats.cells.values import displayed
from dispatcher_gui.formats.column_notations import notations_of
from dispatcher_gui.formats.documents import Row, Sheet, value_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.steps.row_fields import key_of, shortened_key_problem
from dispatcher_gui.steps.table_files import column_position

_is_digits = re.compile(r"-?[0-9]{1,28}(?:\.[0-9]{1,15})?").fullmatch


class ListIndex:
    """Finds the one row of a list that has the given keys."""

    def __init__(self, sheet: Sheet, key_columns: Sequence[str], name: str) -> None:
        self.name, self.columns, self.notations = name, sheet.keys, notations_of(sheet)
        self.key_positions = [column_position(column, sheet, name, "to match") for column in key_columns]
        self.other_positions = [n for n in range(len(self.columns)) if n not in self.key_positions]
        self._rows: dict[tuple[str | Decimal, ...], list[Row]] = defaultdict(list)
        for row in sheet.rows():
            self._rows[tuple(_loose_key(row[n]) for n in self.key_positions)].append(row)

    def find(self, keys: Sequence[str]) -> Row | None:
        """A blank key matches nothing. Raises if several rows match, unless they say the same."""
        if not all(map(str.strip, keys)):
            return None
        if problem := next(filter(None, map(shortened_key_problem, keys)), None):
            raise DispatcherError(problem)
        rows = [
            row
            for row in self._rows.get(tuple(map(_loose_key, keys)), ())
            if all(_are_equal(key, row[n]) for key, n in zip(keys, self.key_positions, strict=True))
        ]
        for other in rows[1:]:
            for n in self.other_positions:
                if other[n].strip() != rows[0][n].strip():
                    # The cells aren't quoted, since they may be passwords.
                    raise DispatcherError(
                        f"{self.name} has {len(rows)} rows for {self.describe(keys)}, and they differ in "
                        f'"{self.columns[n]}". Correct the list, and resubmit.'
                    )
        return rows[0] if rows else None

    def describe(self, keys: Sequence[str]) -> str:
        pairs = zip(self.key_positions, keys, strict=True)
        return " and ".join(f'{self.columns[n]} "{displayed(key).strip()}"' for n, key in pairs)


def _loose_key(cell: str) -> str | Decimal:
    """The same for all cells that might be equal."""
    text = key_of(cell)
    return Decimal(text) if _is_digits(text) else text


def _are_equal(one: str, other: str) -> bool:
    """For cells with the same loose key. A workbook drops a number's leading zeros, but in text they count."""
    has_number = not isinstance(value_of(one), str) or not isinstance(value_of(other), str)
    return has_number or key_of(one) == key_of(other)
