"""The step `columns`."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.forms import Section, listed
from dispatcher_gui.steps.contract import StepSettings
from dispatcher_gui.steps.formulas.compiler import MissingColumnError
from dispatcher_gui.steps.tables.step import ColumnNames, TableStep, compiler_for
from dispatcher_gui.steps.tables.table import OutputColumn, Query, StepTable


class ColumnEntry(Section):
    """A column of the result."""

    name: str = Field(min_length=1, title="Name", description="Its heading in the result.")
    from_: str = Field(
        "",
        alias="from",
        title="From",
        description="The column to copy. If blank, the one of the same name is copied.",
    )
    formula: str = Field("", title="Or formula", description="Such as round(price * 1.2, 2).")

    @model_validator(mode="before")
    @classmethod
    def _only_a_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.from_ and self.formula:
            raise ValueError("give `from` or `formula`, and not both")
        return self


ColumnEntries = Annotated[list[ColumnEntry], BeforeValidator(listed)]


def require_distinct_names(entries: list[ColumnEntry]) -> None:
    names = [entry.name for entry in entries]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two columns are called "{repeated[0]}"')


class ColumnsSettings(StepSettings):
    """The keys of a `columns` step."""

    keep: ColumnEntries = Field(
        [], title="Columns", description="All the columns of the result, in order. Others are left out."
    )
    add: ColumnEntries = Field(
        [],
        title="Or add columns",
        description="They are added at the end. One that has the name of an existing column replaces it.",
    )
    drop: ColumnNames = Field([], title="And drop columns", description="The columns to leave out.")

    @model_validator(mode="after")
    def _says_one_thing(self) -> Self:
        if bool(self.keep) == bool(self.add or self.drop):
            raise ValueError("list all the columns in `keep`, or else give `add`, `drop` or both")
        require_distinct_names([*self.keep, *self.add])
        return self


class ColumnsStep(TableStep[ColumnsSettings]):
    """Picks, renames and orders a table's columns, and works out new ones."""

    title = "Choose columns"
    settings_model = ColumnsSettings

    def apply(self, table: StepTable, today: date, fields: dict[str, Any]) -> StepTable:
        compiler, settings = compiler_for(table, today), self.settings
        made = [
            OutputColumn(
                each.name,
                compiler.result(each.name, each.formula)
                if each.formula
                else table.column(each.from_ or each.name),
            )
            for each in settings.keep or settings.add
        ]
        return table.transformed(Query(made if settings.keep else self._added_and_dropped(table, made)))

    def _added_and_dropped(self, table: StepTable, added: list[OutputColumn]) -> list[OutputColumn]:
        dropped = {table.column(name).position for name in self.settings.drop}
        outputs = {n: each for n, each in enumerate(table.all_outputs()) if n not in dropped}
        at_end = []
        for output in added:
            try:
                position = table.column(output.name).position
            except MissingColumnError:
                position = -1
            if position in outputs:
                outputs[position] = output
            else:
                at_end.append(output)
        if table.sheet.columns and not (outputs or at_end):
            raise DispatcherError("`drop` removes every column. Keep at least one.")
        return [*outputs.values(), *at_end]
