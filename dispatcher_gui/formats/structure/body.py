"""The rows below a header, padded to one width, and divided into data and rows that are only shown."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from typing import NoReturn, Self

from msgspec import Struct

from dispatcher_gui.formats.documents import Row, Sheet, Typed
from dispatcher_gui.formats.structure.cells import Blank, ColumnKinds, kind_of, used_width
from dispatcher_gui.formats.structure.roles import RawBatches, Role, RowRoles, RowScreen
from dispatcher_gui.formats.structure.shifts import has_too_few, has_too_many
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.table_options import TableOptions

_ROLE_DESCRIPTIONS: dict[Role, str] = {
    "total": "Totals",
    "wrong total": "Totals that are not the sums of the rows above them",
    "heading": "The headings of groups",
    "remark": "Closing lines",
}
_TOTALS = ("total", "wrong total")
_MOST_LISTED = 5


class GridOrigin(Struct, frozen=True):
    """Where a grid comes from: what messages call it and its rows, and what the user said about it."""

    name: str
    reading: TableOptions
    numbers: Callable[[], Iterable[int]]
    delimiter: str
    hides_rows: bool = False
    is_only_data: bool = False
    """Whether the rows that aren't data are dropped, and so reach no page or workbook."""

    @classmethod
    def of(cls, sheet: str, file: File | None, numbers: Callable[[], Iterable[int]], delimiter: str) -> Self:
        if file is None:
            return cls(sheet, TableOptions(), numbers, delimiter)
        name = file.name if delimiter or split_name(file.name)[0] == sheet else f'{file.name}, "{sheet}"'
        return cls(name, file.reading, numbers, delimiter)

    @property
    def unit(self) -> str:
        return "line" if self.delimiter else "row"

    def place(self, position: int) -> str:
        return f"{self.unit} {self.number(position)}"

    def number(self, position: int) -> int:
        return next(islice(self.numbers(), position, None), position + 1)

    def position_of(self, number: int) -> int:
        return next((position for position, shown in enumerate(self.numbers()) if shown >= number), number)


class TableBody:
    """The rows of a table, streamed. The whole table is analysed only if a batch has a row that may not be data."""

    def __init__(self, origin: GridOrigin, batches: RawBatches, start: int, names: Row, width: int) -> None:
        """`start` is the position in the grid of the first row, and `names` is empty if there is no header."""
        self._origin, self._raw_batches, self._start = origin, batches, start
        self._names, self._width = names, width
        self._first_batch = next(iter(batches()), ())
        self._screen = RowScreen(names, width, self._first_batch)
        self._roles: dict[int, Role] | None = None
        self._labels: dict[int, list[tuple[int, str]]] = {}
        """For a row below a group's heading, the heading and its column."""
        self._rows_checked = 0

    def sheet(self, name: str, title: str, is_held: bool) -> Sheet:
        columns, delimiter = self._columns(), self._origin.delimiter
        if self._origin.reading.footer:
            self._find_roles()
        if is_held:
            rows = list(self._batches(shown=True))
            if not self._roles and not self._lacks_names:
                return Sheet(name, columns, lambda: rows, title, delimiter, place=self._place)
        elif delimiter and self._width > self._expected_width:
            deque(self._batches(shown=True), 0)  # to refuse a long row before anything is written
        data, shown = partial(self._batches, shown=False), partial(self._batches, shown=True)
        return Sheet(
            name, columns, data, title, delimiter, shown=shown, totals=self._totals, place=self._place
        )

    def _place(self, number: int, shown: bool) -> str:
        roles = self._roles or {}
        positions = (
            position
            for position, row in enumerate(self._rows())
            if _is_given(roles.get(position), shown) and _padded([row], self._width)
        )
        return self._origin.place(self._start + next(islice(positions, number - 1, None), 0))

    @property
    def _lacks_names(self) -> bool:
        """Whether the first row looks like data, and the user has not said that it is."""
        reading = self._origin.reading
        return not self._names and reading.header is None and not reading.column_names

    def _columns(self) -> list[str]:
        stated, width = self._origin.reading.column_names, self._width
        if stated and len(stated) < max(used_width(self._names), 0 if self._names else self._expected_width):
            raise DispatcherError(
                f"{self._origin.name} has {width} columns, and `column_names` names {len(stated)}. Name them all."
            )
        if not (stated or self._names or self._lacks_names):
            return [f"column_{number}" for number in range(1, width + 1)]
        names = stated or self._names
        return [*names[:width], *[""] * (width - len(names))]

    def _batches(self, shown: bool) -> Iterator[Sequence[Row]]:
        if self._lacks_names and not shown:
            self._refuse(
                0,
                "this looks like data, and there is no header above it. Set `header` to false if the table "
                "has none, or to the number of its row.",
            )
        start, width = 0, self._width
        for batch in self._raw_batches():
            end, has_even_rows = start + len(batch), set(map(len, batch)) == {width}
            is_full = has_even_rows and all(map(all, batch))
            if end > self._rows_checked:
                self._check(batch, start, has_even_rows, is_full)
            if self._roles:
                batch = list(self._rows_to_give(batch, start, shown))
            if not is_full and not (has_even_rows and all(map(any, batch))):
                batch = _padded(batch, width)
            if batch:
                yield batch
            start = end

    def _check(self, batch: Sequence[Row], start: int, has_even_rows: bool, is_full: bool) -> None:
        is_wanted = self._roles is None and self._origin.reading.footer != 0
        if is_wanted and (self._screen.unusual(batch, is_full) or self._screen.may_end_with_sum(batch)):
            self._find_roles()
        if self._origin.delimiter and not (has_even_rows and used_width(self._names) == self._width):
            self._require_no_shifted_cells(batch, start)
        self._rows_checked = start + len(batch)

    def _rows_to_give(self, batch: Sequence[Row], start: int, shown: bool) -> Iterator[Row]:
        assert self._roles
        for position, row in enumerate(batch, start):
            role = self._roles.get(position)
            if role is None and not shown and position in self._labels and any(row):
                row = [*row, *[""] * (self._width - len(row))]
                for column, label in self._labels[position]:
                    row[column] = row[column] or label
            if _is_given(role, shown):
                yield row if role is None else self._with_labels_as_text(row)
            elif role == "doubtful total":
                self._refuse(
                    position,
                    "this may be a totals row, or may be data. Set `footer` to the number of rows at the end "
                    "that are not data, or to 0 if all are.",
                )
            elif role == "exceeded total":
                self._refuse(
                    position,
                    "the rows add up to a multiple of this total, so some of them must be subtotals. Have the "
                    "report made without those, or set `footer` to 1 if the rows above are all data.",
                )
            elif role == "second table":
                self._refuse(
                    position,
                    "another table starts here. Set `header` to the number of this row to read the second, or "
                    "`footer` to the number of rows after the first.",
                )

    def _with_labels_as_text(self, row: Row) -> Row:
        """Marks a label such as "Total" as text, so that it doesn't count against a column of numbers or dates."""
        kinds = self._screen.kinds
        return [
            Typed.of(cell, cell) if type(cell) is str and kinds[column] != kind_of(cell) == "text" else cell
            for column, cell in enumerate(row)
        ]

    def _find_roles(self) -> None:
        footer = self._origin.reading.footer or 0
        filled = (index for index, row in enumerate(self._rows()) if any(map(str.strip, row)))
        closing = deque(filled, footer) if footer else deque[int]()
        found = RowRoles(self._raw_batches, self._screen, self._origin.hides_rows)
        roles = found.roles
        for position in closing:
            roles[position] = roles[position] if roles.get(position) in _TOTALS else "remark"
        for position in [index for index, role in roles.items() if role == "doubtful total" and footer]:
            del roles[position]
        self._roles = dict(sorted(roles.items()))
        headings = {merge.top: merge for merge in found.groups}
        for position, row in enumerate(self._rows() if headings else ()):
            if merge := headings.get(position):
                for below in range(position + 1, merge.bottom + 1):  # the innermost heading comes first
                    self._labels.setdefault(below, []).insert(0, (merge.left, row[merge.left].strip()))
        for role, description in _ROLE_DESCRIPTIONS.items():
            if positions := [index for index, other_role in self._roles.items() if other_role == role]:
                numbers = [
                    str(self._origin.number(self._start + index)) for index in positions[:_MOST_LISTED]
                ]
                more = f" and {len(positions) - len(numbers):,} more" if len(positions) > len(numbers) else ""
                fate = "shown in pages and workbooks, and left out of data"
                note(
                    f"{description} in {self._origin.name} are {'left out' if self._origin.is_only_data else fate}: "
                    f"{self._origin.unit}{'s' * (len(positions) > 1)} {', '.join(numbers)}{more}."
                )

    def _rows(self) -> Iterator[Row]:
        return chain.from_iterable(self._raw_batches())

    def _totals(self) -> list[Row]:
        deque(self._batches(shown=True), 0)
        roles = self._roles or {}
        rows = enumerate(self._rows() if roles else ())
        return _padded([row for position, row in rows if roles.get(position) in _TOTALS], self._width)

    @cached_property
    def _usual_length(self) -> int:
        lengths = Counter(len(row) for row in self._first_batch if len(row) > 1)
        if not self._names:
            return lengths.most_common(1)[0][0] if lengths else 1
        named = max(len(self._names), len(self._origin.reading.column_names))
        # Rows that are all alike may be longer than a header which leaves its last names off.
        return max(named, min(lengths)) if lengths.total() > 1 else named

    @cached_property
    def _expected_width(self) -> int:
        """How many columns the table is meant to have."""
        return (
            max(used_width(self._names), len(self._origin.reading.column_names))
            if self._names
            else self._usual_length
        )

    @cached_property
    def _kinds_of_regular_rows(self) -> ColumnKinds:
        """Of the rows that have as many cells as they should."""
        rows = [row for row in self._screen.kinds.rows if used_width(row) <= self._expected_width <= len(row)]
        return ColumnKinds([row for row in rows if len(row) <= self._usual_length], self._expected_width)

    def _require_no_shifted_cells(self, batch: Sequence[Row], start: int) -> None:
        roles, kinds = self._roles or {}, self._kinds_of_regular_rows
        named, usual = self._expected_width, self._usual_length
        end = next((index for index, role in roles.items() if role == "second table"), start + len(batch))
        for position, row in enumerate(batch[: max(0, end - start)], start):
            if len(row) == named or position in roles:
                continue
            if has_too_many(row, named, usual, kinds, self._origin.delimiter):
                self._refuse(
                    position,
                    f"this row has {max(used_width(row), named + 1)} cells, but the table has {named} "
                    "columns. Put a cell that holds the delimiter in quotes. If the file is right, set "
                    "`column_names` to name every column, or `header`, `delimiter` or `quoting`.",
                )
            if has_too_few(row, named, kinds):
                self._refuse(
                    position,
                    f"this row has {len(row)} cells, but the table has {named} columns, so its values may "
                    "be in the wrong columns. Add the missing cell, or put one that holds a line break in "
                    "quotes. If the row is not data, set `footer` or `header`.",
                )

    def _refuse(self, position: int, reason: str) -> NoReturn:
        raise DispatcherError(f"{self._origin.name}, {self._origin.place(self._start + position)}: {reason}")


def _is_given(role: Role | None, shown: bool) -> bool:
    return role is None or (shown and role != "header")


def _padded(batch: Sequence[Row], width: int) -> list[Row]:
    return [
        [*row[:width], *[""] * (width - len(row))]
        for row in batch
        if (any(row) and (len(row) > 1 or width == 1 or row[0].strip()))
        or (type(row) is Blank and len(row) == width)
    ]
