"""The fields that Insert… and a condition offer, each with its values in the sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.app.window.samples.results import SampleField, SampleFields
from dispatcher_gui.model.field_markers import BUILT_IN_TITLES, column_expression, title_of
from dispatcher_gui.model.files import split_name

FIELDS_OF_A_NAME = "name", "stem", "ext"
_MOST_ITEMS = 30
_FORMS = {
    "file size": "in bytes",
    "file date": "as 2027-03-31",
    "file month": "as 2027-03",
    "day it was taken": "as 2027-03-31",
}


@dataclass(frozen=True)
class FieldChoice:
    """A field as a template writes it, or a column by its name."""

    expression: str
    title: str
    values: tuple[str, ...] = ()
    is_number: bool = False

    @property
    def example(self) -> str:
        return ", ".join(self.values[:2]) or _FORMS.get(self.title, "")


def with_named_fields(sample: SampleFields, steps: Sequence[Mapping[str, Any]]) -> SampleFields:
    """Adds the fields that these steps read, which the sample lacks if there is none or a step has failed on it."""
    known = {each.path for each in sample.fields}
    rules = [rule for step in steps if step.get("type") == "fields" for rule in tables_of(step, "read")]
    named = [
        SampleField((str(rule["name"]),), (), str(rule.get("as", "text"))) for rule in rules if "name" in rule
    ]
    return replace(sample, fields=(*sample.fields, *(each for each in named if each.path not in known)))


def with_item_fields(sample: SampleFields, source: Any) -> SampleFields:
    """Adds `item`, or its columns, for a source that lists its items. It has no sample until its address is written."""
    items = source.get("items") if isinstance(source, dict) else None
    values: dict[tuple[str, ...], list[str]] = {}
    for item in items[:_MOST_ITEMS] if isinstance(items, list) else ():
        for column, value in item.items() if isinstance(item, dict) else [("", item)]:
            values.setdefault(("item", column) if column else ("item",), []).append(str(value))
    known = {each.path for each in sample.fields}
    added = [SampleField(path, tuple(some)) for path, some in values.items() if path not in known]
    return replace(sample, fields=(*sample.fields, *added))


def own_fields(sample: SampleFields) -> list[FieldChoice]:
    """Those that the source and the steps have set."""
    named = [
        (reduce(column_expression, each.path), each) for each in sample.fields if each.path[0].isidentifier()
    ]
    return [
        FieldChoice(expression, title_of(expression), each.values, each.kind == "number")
        for expression, each in named
        if expression not in BUILT_IN_TITLES
    ]


def built_in_fields(sample: SampleFields) -> list[FieldChoice]:
    """Those that every packet has."""
    examples = dict(zip(FIELDS_OF_A_NAME, (sample.file_name, *split_name(sample.file_name)), strict=True))
    return [
        FieldChoice(
            expression,
            title,
            (*filter(None, [examples.get(expression)]),),
            expression in ("size", "id", "date.year"),
        )
        for expression, title in BUILT_IN_TITLES.items()
    ]


def table_columns(sample: SampleFields) -> list[FieldChoice]:
    return [FieldChoice(each.name, each.name, each.values, each.kind == "number") for each in sample.columns]
