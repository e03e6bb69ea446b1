"""Rewrites a table's numbers with the decimal mark that an output asks for."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.formats.column_notations import decide, evidence_of, first_doubt, fit_to_join
from dispatcher_gui.formats.documents import Document, Row, Sheet, Table, Typed
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.notation import Notation
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.written_numbers import number_readings, scientific_format


def with_decimal_mark(documents: Sequence[Document], mark: str) -> list[Document]:
    return [
        replace(each, sheets=[_rewritten_sheet(sheet, mark, each.name) for sheet in each.sheets])
        if isinstance(each, Table)
        else each
        for each in fit_to_join(documents)
    ]


def _rewritten_sheet(sheet: Sheet, mark: Any, name: str) -> Sheet:
    columns = evidence_of(sheet)
    notations, written = decide(sheet, columns), []
    for position, (column, notation) in enumerate(zip(columns, notations, strict=True)):
        keeps_marks = notation.kind != "number" and bool((column.marks | column.lone_marks) - {mark})
        if (
            column.leaves_doubt(notation)
            and column.has_numbers
            and (doubt := first_doubt(sheet, position, notation))
        ):
            raise DispatcherError(f"The decimal marks of {name} can't be changed, since {doubt}.")
        if keeps_marks:
            note(
                f'In {name}, the column "{sheet.keys[position]}" holds codes or text, so it keeps its marks.'
            )
        written.append(replace(notation, decimal="" if keeps_marks else mark))

    def batches() -> Iterator[list[Row]]:
        rewrite = partial(_rewritten_cell, mark)
        for batch in sheet.batches():
            yield [list(map(rewrite, row, notations)) for row in batch]

    reading = replace(sheet.reading, decimal="", date_order="", notations=tuple(written))
    return replace(sheet, batches=batches, shown=None, reading=reading, usual_decimal=mark)


def _rewritten_cell(mark: str, cell: str, notation: Notation) -> str:
    """It keeps its sign and currency, and loses its thousands separators, which could be taken for the mark."""
    if isinstance(cell, Typed):
        if type(cell.value) not in (int, float, Decimal):
            return cell
        notation = Notation("number", ".")
    if notation.kind != "number" or cell.isdecimal():
        return cell
    if not number_readings(cell):
        return cell.replace(".", mark) if scientific_format(cell) else cell
    number = notation.written_number(cell)
    after = mark + number.after[1:] if number.after.startswith((".", ",")) else number.after  # as in 12,-
    return f"{number.before}{number.whole}{number.fraction and mark + number.fraction}{after}"
