"""The step `rows`."""

import re
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatcher_gui.model.forms import FormulaCondition
from dispatcher_gui.steps.contract import StepSettings
from dispatcher_gui.steps.formulas.aggregates import alphabetical, key_of
from dispatcher_gui.steps.formulas.compiler import MissingColumnError
from dispatcher_gui.steps.formulas.database import ROW
from dispatcher_gui.steps.formulas.values import CellValue, Conversions
from dispatcher_gui.steps.tables.step import ColumnNames, TableStep, compiler_for
from dispatcher_gui.steps.tables.table import Query, StepTable

_DIRECTION = re.compile(
    r'(?P<minus>-)?"?(?P<name>.+?)"?(?: +(?:(?P<down>desc)|asc)(?:ending)?)?', re.I | re.S
)


def _all_or_columns(value: Any) -> Any:
    """The window gives true and false as text."""
    return (
        {"true": True, "false": False, "": False}.get(value.lower(), [value])
        if isinstance(value, str)
        else value
    )


class RowsSettings(StepSettings):
    """The keys of a `rows` step."""

    where: FormulaCondition = Field(
        "", title="Keep rows where", description="Such as status <> 'discontinued' and price > 0."
    )
    sort: ColumnNames = Field(
        [], title="Sort by", description='Columns, such as Date. "Amount desc" puts the largest first.'
    )
    distinct: Annotated[bool | list[str], BeforeValidator(_all_or_columns)] = Field(
        False,
        title="Drop repeats",
        description="With true, each row that repeats an earlier one is dropped. Or list the columns to compare.",
    )

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.where.strip() or self.sort or self.distinct):
            raise ValueError("give `where`, `sort` or `distinct`")
        return self


class RowsStep(TableStep[RowsSettings]):
    """Keeps the rows of a table that meet a condition, sorts them, and drops repeats."""

    title = "Filter and sort rows"
    settings_model = RowsSettings

    def apply(self, table: StepTable, today: date, fields: dict[str, Any]) -> StepTable:
        settings = self.settings
        if settings.where.strip():
            table.keep_rows(compiler_for(table, today).condition(settings.where))
        if not (settings.sort or settings.distinct):
            return table
        if isinstance(settings.distinct, list):
            repeats = [key_of(table.column(name).text) for name in settings.distinct]
            if repeats:  # rows that are blank there have nothing in common
                repeats.append(f"CASE WHEN concat({', '.join(repeats)}) = '' THEN {ROW} END")
        else:
            repeats = [column.text for column in table.columns if settings.distinct]
        order = [key for entry in settings.sort for key in _sort_keys(table, entry)]
        return table.transformed(Query(table.all_outputs(), order, repeats))


def sort_order(entry: str) -> tuple[str, bool]:
    """The column that an entry of `sort` names, and whether its largest values come first."""
    found = _DIRECTION.fullmatch(entry.strip())
    return (found["name"], bool(found["down"] or found["minus"])) if found else (entry, False)


def _sort_keys(table: StepTable, entry: str) -> list[str]:
    """In either direction, a column's numbers or dates come first, then its other cells, and blanks last."""
    try:
        column, direction = table.column(entry), "ASC"
    except MissingColumnError:
        name, is_descending = sort_order(entry)
        column, direction = table.column(name), "DESC" if is_descending else "ASC"
    cell, by_text = CellValue(column), f"nullif({alphabetical(column.text)}, '')"
    if column.kind not in ("number", "date"):
        return [f"{by_text} {direction} NULLS LAST"]
    values = cell.values(column.kind)
    if not values.flaw:
        return [f"{values.sql} {direction} NULLS LAST"]
    # Words such as "n/a" and codes such as A17 can go last. 1.250 in doubt, or 31/02/2027, has no right place.
    is_misread = (
        f"regexp_matches({column.text}, '[0-9]')" if column.kind == "date" else f"{values.flaw} LIKE 'could%'"
    )
    failure = Conversions(ROW, table.decimal_mark).flaw_in(cell, values)
    keys = [
        f"CASE WHEN {values.flaw} IS NOT NULL AND {is_misread} THEN {failure} ELSE {values.sql} END",
        f"CASE WHEN {values.flaw} IS NOT NULL THEN {by_text} END",
    ]
    return [f"{key} {direction} NULLS LAST" for key in keys]
