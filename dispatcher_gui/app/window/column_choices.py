"""A `columns` step as the user sees it: a list of columns that are ticked, named and ordered."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dispatcher_gui.app.window.step_summaries import as_list, as_records
from dispatcher_gui.model.loose_names import find_name


@dataclass(frozen=True)
class ColumnChoice:
    """A column of the result, or one of the table's that is left out."""

    name: str
    source: str = ""
    """The table's column that it copies. It is blank for one with a formula."""
    formula: str = ""
    is_kept: bool = True

    @property
    def entry(self) -> dict[str, str]:
        """As a profile's file has it."""
        if self.formula:
            return {"name": self.name, "formula": self.formula}
        return {"name": self.name} if self.name == self.source else {"name": self.name, "from": self.source}


def choice_of(name: str, formula: str) -> ColumnChoice:
    """A formula that is just a column copies it, so that its cells stay as they were typed."""
    if only_column := re.fullmatch(r'\s*"((?:[^"]|"")+)"\s*', formula):
        return ColumnChoice(name, only_column[1].replace('""', '"'))
    return ColumnChoice(name, formula=formula.strip())


def choices_in(entries: Any, columns: Sequence[str] = ()) -> list[ColumnChoice]:
    def choice(entry: Mapping[str, Any]) -> ColumnChoice:
        name, formula = str(entry.get("name", "")), str(entry.get("formula", ""))
        source = "" if formula else str(entry.get("from") or name)
        return ColumnChoice(name, (source and find_name(source, columns)) or source, formula)

    return [*map(choice, as_records(entries))]


def choices_of(step: Mapping[str, Any], columns: Sequence[str]) -> list[ColumnChoice]:
    """The result's columns in order. Each that is left out follows the one that it follows in the table."""
    choices = choices_in(step.get("keep"), columns) or _added_and_dropped(step, columns)
    place = 0
    for column in columns:
        copies = [position for position, choice in enumerate(choices) if choice.source == column]
        if not copies:
            choices.insert(place, ColumnChoice(column, column, is_kept=False))
        place = (copies[0] if copies else place) + 1
    return choices


def _added_and_dropped(step: Mapping[str, Any], columns: Sequence[str]) -> list[ColumnChoice]:
    dropped = {find_name(str(name), columns) for name in as_list(step.get("drop"))}
    kept = {column: ColumnChoice(column, column) for column in columns if column not in dropped}
    for added in choices_in(step.get("add"), columns):
        kept[find_name(added.name, kept) or added.name] = added
    return [*kept.values()]


def with_choices(
    step: Mapping[str, Any], choices: Sequence[ColumnChoice], columns: Sequence[str]
) -> dict[str, Any]:
    """A step that adds and drops stays one if it can, since it lets new columns of later files through."""
    others = {key: value for key, value in step.items() if key not in ("keep", "add", "drop")}
    kept = [choice for choice in choices if choice.is_kept]
    if step.get("add") or step.get("drop"):
        add = [choice.entry for choice in kept if choice.name != choice.source]
        drop = [column for column in columns if column not in [choice.name for choice in kept]]
        changes = {key: value for key, value in (("add", add), ("drop", drop)) if value}
        if changes and _added_and_dropped(changes, columns) == kept:
            return others | changes
    return others | {"keep": [choice.entry for choice in kept]}
