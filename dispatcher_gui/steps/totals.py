"""The step `totals`."""

from datetime import date
from typing import Any, Self

from pydantic import Field, model_validator

from dispatcher_gui.model.conditions import in_formula
from dispatcher_gui.steps.columns import ColumnEntries, ColumnEntry, require_distinct_names
from dispatcher_gui.steps.contract import StepSettings
from dispatcher_gui.steps.formulas.aggregates import key_of
from dispatcher_gui.steps.tables.step import ColumnNames, TableStep, compiler_for
from dispatcher_gui.steps.tables.table import OutputColumn, Query, StepTable


class TotalsSettings(StepSettings):
    """The keys of a `totals` step."""

    by: ColumnNames = Field(
        [],
        title="For each",
        description="The columns that make a group, such as Account. If blank, all the rows are added "
        "up together.",
    )
    keep: ColumnEntries = Field(
        min_length=1, title="Totals", description="Each has a formula such as sum(amount) or count(*)."
    )

    @model_validator(mode="after")
    def _has_distinct_names(self) -> Self:
        require_distinct_names(self.keep)
        return self


class TotalsStep(TableStep[TotalsSettings]):
    """Makes one row of each group of a table's rows, with sums, counts or averages."""

    title = "Add up rows"
    settings_model = TotalsSettings

    def apply(self, table: StepTable, today: date, fields: dict[str, Any]) -> StepTable:
        groups = list(dict.fromkeys(map(table.column, self.settings.by)))
        compiler = compiler_for(table, today, grouped_by=groups)
        kept = [
            OutputColumn(each.name, compiler.result(each.name, _formula_of(each)))
            for each in self.settings.keep
        ]
        placed = [output.source for output in kept]
        first = [OutputColumn(column.name, column) for column in groups if column not in placed]
        return table.transformed(Query([*first, *kept], group_by=[key_of(column.text) for column in groups]))


def _formula_of(entry: ColumnEntry) -> str:
    return entry.formula or in_formula(entry.from_ or entry.name)
