"""Tells which rows below a header are not data: totals, the headings of their groups, and closing lines."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from heapq import merge
from itertools import chain, islice
from operator import attrgetter
from typing import Literal, NamedTuple

from dispatcher_gui.formats.documents import Row
from dispatcher_gui.formats.structure.cells import ColumnKinds, cell_at, filled, is_ruled, kind_of
from dispatcher_gui.formats.structure.headers import is_row_of_names
from dispatcher_gui.formats.structure.merges import Merge
from dispatcher_gui.formats.structure.sums import RunningSums, SumMatch, amounts_of, sums_of
from dispatcher_gui.formats.structure.vocabulary import (
    count_column_names,
    is_balance,
    is_carried_amount,
    is_certain_total,
    is_closing_balance,
    is_closing_text,
    is_subtotal,
    may_mention_total,
    names_amount,
    names_identifier,
    total_subject,
    words_of,
)

Role = Literal[
    "total", "wrong total", "heading", "remark", "header", "doubtful total", "exceeded total", "second table"
]
"""A wrong total is plainly a totals row, but not the sum. An exceeded total is a half or a third of the sum, so
some rows above it must be subtotals. "header" is the table's own header once more."""
RawBatches = Callable[[], Iterable[Sequence[Row]]]
_MOST_NESTED = 5
"""Headings above one row."""
_MOST_SUMMARY_ROWS = 5
_ROUNDING_TOLERANCE = Decimal("0.02")
"""A total of rounded amounts may miss their sum by this share of it."""
_FENCE = "```"
"""What closes a table that was copied from a chat or a wiki."""
_KEY_PATTERN = r"[A-Z]*\d*[-/][\d/-]{3,}|[A-Z]+\d+|\d+\.\d+\.\d+"
_ARE_KEYS = (
    re.compile(rf"(?:\d+\t)++|(?:(?:{_KEY_PATTERN})\t)*+").fullmatch,
    re.compile(rf"(?:(?:{_KEY_PATTERN})\t)*+").fullmatch,
)
"""For the first column and the second, whether it holds only dates, codes or serial numbers."""


class UnusualRow(NamedTuple):
    """A row that differs from the table's ordinary rows, and so needs a closer look."""

    position: int
    row: Row
    follows_gap: bool
    """An empty row stands above it."""
    starts_table: bool

    @classmethod
    def at(cls, rows: Sequence[Row], index: int, offset: int) -> "UnusualRow":
        follows_gap = index > 0 and not any(rows[index - 1])
        return cls(offset + index, rows[index], follows_gap, index > 0 and _starts_table(rows, index))


class RowScreen:
    """A quick filter that picks the unusual rows out of a batch. Most batches have none."""

    def __init__(self, names: Row, width: int, sample: Sequence[Row]) -> None:
        self.names, self.width, self._sample = list(names), width, sample

    @cached_property
    def kinds(self) -> ColumnKinds:
        """The column kinds of the ordinary rows. The last row of a short table is often not ordinary."""
        rows = list(self._sample[:60])
        end = next((index for index in range(2, len(rows)) if _starts_table(rows, index)), None)
        rows = [row for row in rows[:end] if sum(map(bool, row)) >= min(2, self.width) and row != self.names]
        if may_mention_total("".join(chain.from_iterable(rows))):
            rows = [row for row in rows if label_of(row) is None] or rows
        rows = [row for row in rows if not row[0].endswith(":")] or rows  # the headings of groups
        rows = [row for row in rows if not _is_balance_or_rule(row)] or rows
        if len(rows) > 1 and sum(map(bool, rows[-1])) < sum(map(bool, rows[0])):
            rows.pop()
        return ColumnKinds(rows, self.width)

    @cached_property
    def key_column(self) -> int:
        """The column by which a record is best known: its date or code, or else the first that it fills."""
        required = self.kinds.required
        return next(
            (column for column in required if self.kinds[column] in ("date", "code")),
            required[0] if required else 0,
        )

    def has_identity(self, row: Row) -> bool:
        """Whether the row has a date, code or number of its own, as a record does and a total doesn't."""
        kind, cell = self.kinds[self.key_column], cell_at(row, self.key_column)
        return kind != "text" and kind_of(cell) == kind and (kind != "figure" or cell.isdecimal())

    def unusual(self, batch: Sequence[Row], is_full: bool) -> list[int]:
        """The indexes of the batch's unusual rows. `is_full` says that every row has every cell."""
        if self.width < 2:
            return []
        found = set[int]()
        text = "".join([row[0] + row[1] for row in batch if len(row) > 1]) + "".join(batch[-1])
        if may_mention_total(text):
            found.update(
                index for index, row in enumerate(batch) if may_mention_total("".join(row)) and label_of(row)
            )
        if "---" in text or "===" in text or "***" in text:
            found.update(index for index, row in enumerate(batch) if is_ruled(filled(row)))
        if not all(batch[-1]) and (is_closing_text(batch[-1][0]) or is_balance(batch[-1][0])):
            found.add(len(batch) - 1)
        last = next((index for index in reversed(range(len(batch))) if any(batch[index])), None)
        if last is not None and any(map(is_closing_balance, batch[last])):
            found.add(last)
        if self.names in batch:
            found.update(index for index, row in enumerate(batch) if row == self.names)
        if not is_full and not _all_have_keys(batch):
            found.update(index for index in self._incomplete(batch) if not self.has_identity(batch[index]))
            found.update(index for index in range(1, len(batch)) if _starts_table(batch, index))
        return sorted(index for index in found if any(batch[index]))

    def may_end_with_sum(self, batch: Sequence[Row]) -> bool:
        """Whether the last row may be a total that has every cell, and a label that we don't know."""
        last = next((row for row in reversed(batch) if any(row)), ())
        if len(last) < 2 or len(batch) < 3 or last[0][:1].isdigit() or not (values := amounts_of(last[-1])):
            return False
        sums = sums_of([row[len(last) - 1] for row in batch if len(row) >= len(last) and row is not last])
        return any(0 < abs(sums.get(mark, Decimal(0))) <= abs(value) for mark, value in values.items())

    def _incomplete(self, batch: Sequence[Row]) -> Iterator[int]:
        """The rows that lack more than a record may. One that only leaves a note or a town blank is a record."""
        required, kinds = self.kinds.required, self.kinds
        for index, row in enumerate(batch):
            if len(row) >= self.width and all(row):
                continue
            if not (blanks := [column for column in required if column >= len(row) or not row[column]]):
                continue
            follows_gap = index > 0 and not any(batch[index - 1])
            lacks_key = self.key_column in blanks or kinds[self.key_column] != "text"
            is_sparse = len(row) < 2 or (kinds.typed and len(blanks) * 2 >= len(self._non_figure_columns))
            if follows_gap or lacks_key or is_sparse:
                yield index

    @cached_property
    def _non_figure_columns(self) -> list[int]:
        """The columns besides its figures that a record fills."""
        return [column for column in self.kinds.required if self.kinds[column] != "figure"]


def _all_have_keys(batch: Sequence[Row]) -> bool:
    """A quick way to see that each row has an identity."""
    columns = islice(zip(*batch, strict=False), 2)
    return any(are_keys("\t".join(cells) + "\t") for are_keys, cells in zip(_ARE_KEYS, columns, strict=False))


def _starts_table(rows: Sequence[Row], index: int) -> bool:
    """Whether this row looks like a header, and an empty row is above it or above its caption."""
    if any(rows[index - 1]) and (index < 2 or any(rows[index - 2]) or len(filled(rows[index - 1])) > 1):
        return False
    count = len(filled(rows[index]))
    return count > 1 and count_column_names(rows[index]) * 3 >= count * 2 and is_row_of_names(rows[index])


def _is_balance_or_rule(row: Row) -> bool:
    cells = filled(row)
    return is_ruled(cells) or any(test(cells[0]) for test in (is_closing_text, is_balance, is_carried_amount))


class TotalLabel(NamedTuple):
    """The cell of a row that calls it a total, and the words that say of what."""

    column: int
    subject: set[str]


def label_of(row: Row) -> TotalLabel | None:
    for column, cell in enumerate(row):
        if cell and may_mention_total(cell) and (subject := total_subject(cell)) is not None:
            return TotalLabel(column, subject)
    return None


class RowRoles:
    """The role of each row that is not data, found by reading the whole table."""

    def __init__(self, batches: RawBatches, screen: RowScreen, hides_rows: bool = False) -> None:
        """With `hides_rows`, a total needn't be the sum of the rows that are given."""
        self._hides_rows, self._key_column = hides_rows, screen.key_column
        self._batches, self._screen, self._kinds = batches, screen, screen.kinds
        self.roles: dict[int, Role] = {}
        self.groups: list[Merge] = []
        """Each heading with the rows below it, as if it were a cell merged down them."""
        self._last_ordinary = -1
        self._last: list[UnusualRow] = []
        """The last ordinary row, which may be a total all the same."""
        self._labels = Counter[str]()
        """How often each label of a total occurs."""
        for unusual in self._all_unusual():
            if label := label_of(unusual.row):
                self._labels[unusual.row[label.column]] += 1
        figures = [column for column in self._kinds.typed if self._kinds[column] == "figure"]
        sample = self._kinds.rows
        is_numbered = len(figures) > 1 and all(cell_at(row, screen.key_column).isdecimal() for row in sample)
        figures = [column for column in figures if column != screen.key_column or not is_numbered]
        names = {column: cell_at(screen.names, column) for column in figures}
        self._figure_columns = [
            column for column, name in names.items() if names_amount(name) or not names_identifier(name)
        ]
        self._text_columns = [column for column in self._kinds.required if column not in self._figure_columns]
        self._totals: set[int] = set()
        self._sums = RunningSums(chain.from_iterable(batches()), self._figure_columns, self._totals)
        self._headings: list[UnusualRow] = []
        self._is_past_end = False
        """Whether the table's end has been passed."""
        notes: list[int] = []
        """The lines of one cell that follow an empty row at the table's end."""
        for unusual in merge(self._all_unusual(), list(self._last), key=attrgetter("position")):
            if role := self._role(unusual):
                self.roles[unusual.position] = role
                self._is_past_end = unusual.position > self._last_ordinary and role != "heading"
            if role == "second table":
                return
            is_note = unusual.position > self._last_ordinary and len(filled(unusual.row)) == 1
            notes = [*notes, unusual.position] if is_note and (notes or unusual.follows_gap) else []
        if any(self.roles.get(position) == "remark" for position in notes):
            self.roles |= dict.fromkeys(notes, "remark")
        self._doubt_rows_below_total()

    def _doubt_rows_below_total(self) -> None:
        """A few rows below the only total, with no date or code, may be figures such as an average."""
        if len(self._totals) != 1 or not self._last or self._screen.has_identity(self._last[0].row):
            return
        if any(is_subtotal(label) or total_subject(label) for label in self._labels):
            return
        [total] = self._totals
        is_below = 0 < self._last_ordinary - total <= _MOST_SUMMARY_ROWS
        if total > 1 and self.roles[total] == "total" and is_below:
            self.roles.setdefault(self._last_ordinary, "doubtful total")

    def _all_unusual(self) -> Iterator[UnusualRow]:
        start, above, last = 0, list[Row](), None
        for batch in self._batches():
            rows = [*above, *batch]  # with the row above, which may be an empty one
            is_full = set(map(len, rows)) == {self._screen.width} and all(map(all, rows))
            indexes = [index for index in self._screen.unusual(rows, is_full) if index >= len(above)]
            offset, taken = start - len(above), set(indexes)
            yield from (UnusualRow.at(rows, index, offset) for index in indexes)
            ordinary = (
                index
                for index in reversed(range(len(above), len(rows)))
                if index not in taken and any(rows[index])
            )
            if (index := next(ordinary, None)) is not None:
                last = UnusualRow.at(rows, index, offset)
            start, above = start + len(batch), [batch[-1]]
        if last:
            self._last_ordinary, self._last = last.position, [last]

    def _role(self, unusual: UnusualRow) -> Role | None:
        row, kinds, cells = unusual.row, self._kinds, filled(unusual.row)
        is_last = unusual.position > self._last_ordinary
        if not kinds.typed or cells == [_FENCE]:
            is_closing = is_last and len(cells) == 1 and is_closing_text(cells[0])
            return "remark" if is_closing or cells == [_FENCE] else None
        if (
            row == self._screen.names
            and len("".join(words_of(" ".join(cells)))) > 3
            and is_row_of_names(row)
            and kinds.misfits(row)
        ):
            self._mark_page_break(unusual.position)
            return "header"
        if cells and is_ruled(cells):
            return "remark"
        if role := self._total_role(unusual):
            return role
        if unusual.starts_table:
            is_all_names = count_column_names(row) == len(cells)
            return "second table" if len(kinds.misfits(row)) > (not is_all_names) else None
        has_figure = self._has_figure(row)
        if is_last and any(kinds[column] == "date" and is_balance(cell) for column, cell in enumerate(row)):
            return "remark"
        if is_last and any(map(is_closing_balance, cells)):
            return "remark"
        if is_last and self._is_closing(unusual):
            may_be_record = has_figure and not self._totals and not any(map(is_closing_text, cells))
            return "doubtful total" if may_be_record else "remark"
        if unusual.position == self._last_ordinary and self._totals and cells and is_closing_text(cells[0]):
            return "remark"
        if (len(cells) == 1 or self._has_words_for_key(row)) and not (is_last or has_figure):
            self._headings = [*self._headings[-_MOST_NESTED:], unusual]
        return None

    def _mark_page_break(self, position: int) -> None:
        """The lines of one cell right above a repeated header are a page's footer and the next one's title."""
        while self._headings and position - self._headings[-1].position <= 3:
            heading = self._headings[-1]
            if not is_closing_text(filled(heading.row)[0]):
                break
            position = self._headings.pop().position
            self.roles[position] = "remark"

    def _has_words_for_key(self, row: Row) -> bool:
        """Whether the row has words where a record has its date or number."""
        return self._key_column in self._kinds.misfits(row)

    def _is_closing(self, unusual: UnusualRow) -> bool:
        row, cells = unusual.row, filled(unusual.row)
        if self._screen.has_identity(row) or all(cell_at(row, column) for column in self._kinds.required):
            return False
        if any(map(is_closing_text, cells)) and (len(cells) < 3 or is_closing_text(cells[0])):
            return True
        is_sentence = len(cells) == 1 and len(cells[0].split()) > 2
        if self._has_words_for_key(row):
            return self._is_past_end or unusual.follows_gap or is_sentence
        lacks_key = not cell_at(row, self._key_column) and self._key_column not in self._sums.gaps
        return (self._is_past_end and (lacks_key or is_sentence)) or (unusual.follows_gap and is_sentence)

    def _total_role(self, unusual: UnusualRow) -> Role | None:
        row, label = unusual.row, label_of(unusual.row)
        has_figure = self._has_figure(row)
        is_bare = label is not None and len(filled(row)) == 2 < self._screen.width
        if not (has_figure or is_bare) or (label is None and self._screen.has_identity(row)):
            return None
        if label is None and not self._may_be_unlabelled_total(unusual):
            return None
        self._sums.advance(unusual.position, self._text_columns)
        blanks = [
            column
            for column in self._text_columns
            if not cell_at(row, column) and column not in self._sums.gaps
        ]
        match = self._match(unusual, label)
        role: Role | None
        if label and not self._sums.last_row and self._is_sum_of_rest(unusual, label):
            role = "total"
        elif label:
            role = self._role_with_label(unusual, label, match, bool(blanks))
        elif match:
            role = self._role_without_label(unusual, match, blanks)
        else:
            is_last = unusual.position > self._last_ordinary
            lacks_all_text = bool(blanks) and blanks == self._text_columns
            role = "doubtful total" if self._hides_rows and is_last and lacks_all_text else None
        if role:
            self._totals.add(unusual.position)
            self._sums.begin_group(match)
            self._close_group(unusual, label)
        return role

    def _is_sum_of_rest(self, first: UnusualRow, label: TotalLabel) -> bool:
        """Some reports put their total above their rows."""
        if label.subject:
            return False
        sums = RunningSums(chain.from_iterable(self._batches()), self._figure_columns, {first.position})
        sums.advance(self._last_ordinary + 1, ())
        match = sums.best_match(first.row, rounded=True)
        return bool(match and match.rows > 1 and not self._screen.has_identity(first.row))

    def _may_be_unlabelled_total(self, unusual: UnusualRow) -> bool:
        """A quick test, which spares adding up the rows above a row in mid-table that has a name of its own."""
        if (
            unusual.position >= self._last_ordinary
            or unusual.follows_gap
            or self._has_words_for_key(unusual.row)
        ):
            return True
        if any(map(is_carried_amount, unusual.row)):
            return True
        return not self._words(unusual.row)

    def _has_figure(self, row: Row) -> bool:
        return any(kind_of(cell_at(row, column)) == "figure" for column in self._figure_columns)

    def _words(self, row: Row) -> list[str]:
        return [
            cell for column, cell in enumerate(row) if cell.strip() and column not in self._figure_columns
        ]

    def _match(self, unusual: UnusualRow, label: TotalLabel | None) -> SumMatch | None:
        match = self._sums.best_match(unusual.row, rounded=label is not None)
        if match is None and label and self._figure_columns and len(filled(unusual.row)) == 2:
            # A short row such as "Total,15.50" has its figure in the wrong column.
            moved = [*[""] * self._figure_columns[-1], filled(unusual.row)[-1]]
            return self._sums.best_match(moved, rounded=True)
        return match

    def _role_with_label(
        self, unusual: UnusualRow, label: TotalLabel, match: SumMatch | None, has_blanks: bool
    ) -> Role | None:
        """A firm can be called Total, so the word alone settles nothing."""
        row, is_last = unusual.row, unusual.position > self._last_ordinary
        if self._screen.has_identity(row):
            is_incomplete = not all(cell_at(row, column) for column in self._kinds.required)
            may_be_name = bool(label.subject) and not self._names_group(label)
            if match and is_incomplete and not may_be_name and label.column not in self._kinds.required:
                return "total"
            if not match or match.rows == 1 or match.differing or label.subject:
                return None
            if has_blanks or match.digits > 2 or is_certain_total(row[label.column]):
                return "total"
            return "doubtful total" if is_last else None
        is_set_apart = self._has_words_for_key(row) or (has_blanks and not cell_at(row, self._key_column))
        if match is None:
            return self._role_with_label_but_no_sum(unusual, label, is_set_apart)
        if self._names_group(label) or unusual.follows_gap or self._stands_among_dates(label):
            return "total"
        if not label.subject:
            is_repeated = self._labels[row[label.column]] > 1
            is_certain = is_set_apart or has_blanks or is_certain_total(row[label.column])
            return "total" if is_certain or match.rows > 1 or is_last or is_repeated else None
        # A label such as "Total Oil" may be a name, and its amount may equal the sum by chance.
        if is_set_apart or has_blanks:
            lacks_date = is_set_apart and self._kinds[self._key_column] == "date"
            is_beyond_chance = match.rows > 1 and (match.digits > 2 or match.agreeing > 1 or lacks_date)
            return "total" if is_beyond_chance or self._totals else "doubtful total"
        return "total" if match.rows > 1 and not match.differing and match.digits + match.rows > 5 else None

    def _role_with_label_but_no_sum(
        self, unusual: UnusualRow, label: TotalLabel, is_set_apart: bool
    ) -> Role | None:
        row, is_last = unusual.row, unusual.position > self._last_ordinary
        if self._hides_rows and (not label.subject or self._names_group(label)):
            return "total"
        if label.subject:
            if not is_set_apart:
                return None
            if self._is_past_end or self._stands_among_dates(label) or self._names_group(label):
                return "wrong total"
            is_dated = self._kinds[self._key_column] == "date"
            return "doubtful total" if label.column == self._key_column or (is_dated and is_last) else None
        multiples = self._sums.multiples(row) if is_last else []
        is_certain = is_certain_total(row[label.column])
        if (is_certain or is_set_apart) and any(round(multiple, 6) in (2, 3) for multiple in multiples):
            return "exceeded total"
        if is_certain or (
            is_set_apart and (is_last or unusual.follows_gap or label.column == self._key_column)
        ):
            return "wrong total"
        is_incomplete = not all(cell_at(row, column) for column in self._kinds.required)
        is_nearly_sum = any(abs(multiple - 1) < _ROUNDING_TOLERANCE for multiple in multiples)
        # A file that has lost or gained rows still has its old total, which is large beside any one row.
        is_large = len(self._words(row)) == 1 and any(0 < multiple < 2 for multiple in multiples)
        is_likely = is_last and (
            is_incomplete or is_nearly_sum or is_large or unusual.follows_gap or self._is_past_end
        )
        return "doubtful total" if is_likely or is_set_apart else None

    def _stands_among_dates(self, label: TotalLabel) -> bool:
        return self._kinds[label.column] == "date"

    def _names_group(self, label: TotalLabel) -> bool:
        """Whether the label is the total of something that stands above it, as "Acme Total" is."""
        if not label.subject:
            return False
        above = [self._screen.names, self._sums.last_row, *(heading.row for heading in self._headings)]
        cells = (cell for row in above for cell in row if total_subject(cell) is None)
        return any(label.subject <= words_of(cell) for cell in cells)

    def _role_without_label(self, unusual: UnusualRow, match: SumMatch, blanks: Sequence[int]) -> Role | None:
        """Small amounts often add up by chance, so the row must also differ from a record in some other way."""
        if match.differing >= match.agreeing:
            return None
        words = self._words(unusual.row)
        if any(map(is_carried_amount, words)) and not match.differing:
            return "total"
        if blanks and not words:
            return self._role_of_bare_figures(unusual, match, len(blanks))
        is_last, key_column = unusual.position >= self._last_ordinary, self._key_column
        has_words_for_key = self._has_words_for_key(unusual.row)
        if match.rows == 1:
            return "total" if blanks and is_last and unusual.follows_gap and has_words_for_key else None
        if blanks and (unusual.follows_gap or has_words_for_key):
            return "total"
        if is_last and has_words_for_key and not match.differing and is_closing_text(unusual.row[key_column]):
            return "total"
        if is_last and key_column in blanks and key_column in self._kinds.typed and match.digits > 2:
            return "total"
        if is_last and self._counts_rows(unusual.row, match):
            return "total"
        if not is_last or len(words) != 1 or match.digits < 3:
            return None
        if unusual.follows_gap or (match.rows > 2 and (match.agreeing > 1 or names_amount(words[0]))):
            return "total"
        is_unlikely = match.digits > 3 and self._sums.last_row[1:] != unusual.row[1:]
        return "doubtful total" if match.rows > 2 and (blanks or is_unlikely) else None

    def _counts_rows(self, row: Row, match: SumMatch) -> bool:
        """Whether it has the number of rows where they have words or a date, as a bank file's trailer has."""
        return any(
            self._kinds[column] in ("text", "date") and cell.strip().lstrip("0") == str(match.rows)
            for column, cell in enumerate(row)
        )

    def _role_of_bare_figures(self, unusual: UnusualRow, match: SumMatch, blanks: int) -> Role | None:
        """For a row of figures alone, which lacks `blanks` of the cells that every record has."""
        is_last = unusual.position > self._last_ordinary
        if self._totals:
            return "total"
        if match.rows == 1:
            return "total" if is_last and (unusual.follows_gap or blanks > 1) else None
        if unusual.follows_gap or match.digits + blanks > 3:
            return "total"
        is_small = blanks == 1 and len("".join(filled(unusual.row))) < 3  # 1, 2 and a 3 that lacks its name
        return None if not is_last else "doubtful total" if is_small else "total"

    def _close_group(self, total: UnusualRow, label: TotalLabel | None) -> None:
        """A line without figures is a heading if a total names it, or if it stands where a date or number should."""
        for index in reversed(range(len(self._headings))):
            heading = self._headings[index]
            column, text = next((column, cell) for column, cell in enumerate(heading.row) if cell.strip())
            is_named = label is not None and (
                text.strip().casefold() in total.row[label.column].casefold()
                or (":" in text and words_of(text.partition(":")[0]) == label.subject)  # "Department: Sales"
            )
            is_nearest = index == len(self._headings) - 1 and not (label and label.subject)
            if is_named or (
                is_nearest and (self._has_words_for_key(heading.row) or column not in self._text_columns)
            ):
                self.roles[heading.position] = "heading"
                if column not in self._kinds.required and not self._kinds[column]:
                    self.groups.append(Merge(heading.position, column, total.position - 1, column))
                del self._headings[index:]
                return
