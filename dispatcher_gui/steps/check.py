"""The step `check`."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal, localcontext
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatcher_gui.formats.documents import Typed
from dispatcher_gui.model import expressions
from dispatcher_gui.model.conditions import in_formula
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.forms import Expression, FormulaCondition, Section, listed
from dispatcher_gui.model.notation import UnreadableValueError
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.steps.contract import StepSettings
from dispatcher_gui.steps.formulas.aggregates import key_of
from dispatcher_gui.steps.formulas.compiler import FormulaResult, is_about_all_rows
from dispatcher_gui.steps.formulas.database import ROW, RowError
from dispatcher_gui.steps.formulas.numbers import MOST_DIGITS
from dispatcher_gui.steps.formulas.values import CellValue, Conversions
from dispatcher_gui.steps.tables.cells import number_in
from dispatcher_gui.steps.tables.step import ColumnNames, TableStep, compiler_for
from dispatcher_gui.steps.tables.table import StepTable, TableColumn

_MOST_LISTED = 10
"""Rows, for each thing that is wrong."""
_NOISE = Decimal("1e-7")
"""By which a workbook's own total may be off, since it adds in floating point."""


class CheckRule(Section):
    """A condition that must hold."""

    holds: FormulaCondition = Field(
        min_length=1,
        title="Must hold",
        description="A rule for each row, such as price > 0, or for the whole table, such as sum(debit) = "
        "sum(credit).",
    )
    message: str = Field("", title="Message", description="What the error says if the rule is broken.")


class ControlTotal(Section):
    """A column whose sum is known beforehand."""

    column: str = Field(min_length=1, title="Column", description="The column to add up.")
    field: Expression = Field(
        "",
        title="Must equal the field",
        description="Such as batch_total. If blank, it must equal the file's totals row.",
    )

    @model_validator(mode="before")
    @classmethod
    def _only_a_column(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given


class CheckSettings(StepSettings):
    """The keys of a `check` step."""

    required: ColumnNames = Field([], title="Never blank", description="Columns that every row must fill.")
    unique: ColumnNames = Field(
        [], title="Never repeated", description="No value may appear twice in any one of these columns."
    )
    rules: Annotated[list[CheckRule], BeforeValidator(listed)] = Field([], title="Rules")
    least_rows: int = Field(0, ge=0, title="Fewest rows", description="A table with fewer rows fails.")
    totals: Annotated[list[ControlTotal], BeforeValidator(listed)] = Field(
        [], title="Control totals", description="Columns that must add up to a field, or to the totals row."
    )

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not (self.required or self.unique or self.rules or self.least_rows or self.totals):
            raise ValueError("give `required`, `unique`, `rules`, `least_rows` or `totals`")
        return self


class CheckStep(TableStep[CheckSettings]):
    """Sends nothing unless a table is complete, follows your rules, and adds up."""

    title = "Check the table"
    settings_model = CheckSettings

    def apply(self, table: StepTable, today: date, fields: dict[str, Any]) -> StepTable:
        settings = self.settings
        findings = [
            *_too_few_rows(table, settings.least_rows),
            *(each for name in settings.required for each in _blank_cells(table, table.column(name))),
            *(each for name in settings.unique for each in _repeats(table, table.column(name))),
        ]
        try:
            for rule in settings.rules:
                findings += _breaches(table, rule, today)
            for total in settings.totals:
                findings += _wrong_total(table, total, today, fields)
        except RowError as error:
            # What was found so far, such as a blank price, is often the reason that a rule can't be judged.
            if not findings:
                raise
            findings.append(f"Also, in {table.place(error.row)}, {error}")
        if findings:
            raise DispatcherError(" ".join(["the check failed.", *findings]))
        return table

    def try_out(self, table: StepTable) -> None:
        for rule in self.settings.rules:
            list(_breaches(table, rule, date.today()))


def _too_few_rows(table: StepTable, least: int) -> Iterator[str]:
    if least and (count := table.fetch("count(*)")[0][0]) < least:
        yield f"It has {counted(count, 'row')}, and must have at least {least:,}."


def _blank_cells(table: StepTable, column: TableColumn) -> Iterator[str]:
    if places := _places_where(table, Conversions(ROW, ".").is_blank(CellValue(column))):
        yield f'"{column.name}" is blank in {places}.'


def _repeats(table: StepTable, column: TableColumn) -> Iterator[str]:
    key = key_of(column.text)
    groups = table.fetch(
        f"min({ROW}), max({ROW}), count(*), count(*) OVER ()",
        f"GROUP BY {key} HAVING count(*) > 1 AND {key} <> '' ORDER BY min({ROW}) LIMIT {_MOST_LISTED}",
    )
    if not groups:
        return
    firsts = ", ".join(str(first) for first, *_ in groups)
    texts = dict(table.fetch(f"{ROW}, {column.text}", f"GROUP BY ALL HAVING {ROW} IN ({firsts})"))
    listed_groups = [
        f'"{texts[first][:60]}" in {table.place(first)} and {table.place(last)}'
        + f" and {count - 2:,} between" * (count > 2)
        for first, last, count, _ in groups
    ]
    more = groups[0][-1] - len(groups)
    yield f'"{column.name}" repeats {"; ".join(listed_groups)}{f"; and {more:,} more values" * (more > 0)}.'


def _breaches(table: StepTable, rule: CheckRule, today: date) -> Iterator[str]:
    message = rule.message.strip().rstrip(".") or f"`{rule.holds}` doesn't hold"
    if is_about_all_rows(rule.holds):
        holds = compiler_for(table, today, grouped_by=()).condition(rule.holds)
        if not table.fetch(holds, "GROUP BY ()")[0][0]:
            yield f"{message}."
    elif places := _places_where(table, f"NOT {compiler_for(table, today).condition(rule.holds)}"):
        yield f"{message}: {places}."


def _places_where(table: StepTable, condition: str) -> str:
    """Such as "line 4, line 9 and 3 more". Blank if no row meets the condition."""
    marked = f"CASE WHEN {condition} THEN {ROW} END"
    [(count, rows)] = table.fetch(f"count({marked}), min({marked}, {_MOST_LISTED})")
    more = count - len(rows or ())
    return ", ".join(map(table.place, rows or ())) + (f" and {more:,} more" if more else "")


def _wrong_total(table: StepTable, total: ControlTotal, today: date, fields: dict[str, Any]) -> Iterator[str]:
    """A control total is of the figures alone, whatever their currencies."""
    column = table.column(total.column)
    result = compiler_for(table, today, grouped_by=()).result("", f"sum({in_formula(column.name)} + 0)")
    assert isinstance(result, FormulaResult)
    text = table.fetch(result.sql, "GROUP BY ()")[0][0] or "0"
    if total.field:
        where, cells = f"the field {total.field}", [_field_text(total.field, fields)]
    else:
        where, cells = "its totals row", _cells_in_totals_rows(table, column)
    try:
        agrees = _agrees(Decimal(text.replace(",", ".")), cells, column)
    except UnreadableValueError as error:
        raise DispatcherError(f'"{cells[-1]}" in {where} {error}.') from None
    if not agrees:
        yield f'"{column.name}" adds up to {text}, and {where} says {cells[-1]}.'


def _field_text(field: str, fields: dict[str, Any]) -> str:
    """A field that was read as a number keeps its value, whatever the column's decimal mark."""
    if type(value := fields.get(field)) in (int, float, Decimal):
        return Typed.of(str(value), Decimal(str(value)))
    return expressions.render("{{ " + field + " }}", fields)


def _cells_in_totals_rows(table: StepTable, column: TableColumn) -> list[str]:
    if table.is_changed:
        raise DispatcherError(
            "the file's totals row is gone once a step has changed the table. Put `check` first."
        )
    rows = table.totals_rows()
    if cells := [row[column.position] for row in rows if row[column.position].strip()]:
        return cells
    if (
        rows and len(filled := [cell for cell in rows[-1] if cell.strip()]) == 2
    ):  # "Total,15.50" below wider rows
        return filled[1:]
    raise DispatcherError(f'no totals row has a figure for "{column.name}", so its sum can\'t be checked.')


def _agrees(total: Decimal, cells: Sequence[str], column: TableColumn) -> bool:
    """With the grand total, or with the subtotals together if there is none."""
    with localcontext(prec=2 * MOST_DIGITS):
        read = (number_in(cell, column.notation) for cell in cells)
        *subtotals, last = (Decimal(digits).scaleb(-decimals) for digits, decimals in read)
        slack = _NOISE if isinstance(cells[-1], Typed) and isinstance(cells[-1].value, int | float) else 0
        is_grand_total = abs(sum(subtotals) - last) <= slack
        return abs(total - last) <= slack or (
            not is_grand_total and abs(total - last - sum(subtotals)) <= slack
        )
