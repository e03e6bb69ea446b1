"""The fields that Insert… and a condition offer, each with its values in the sample."""

from dataclasses import dataclass
from functools import reduce

from dispatcher_gui.app.window.samples.results import SampleFields
from dispatcher_gui.model.field_markers import BUILT_IN_TITLES, column_expression, title_of
from dispatcher_gui.model.files import split_name

FIELDS_OF_A_NAME = "name", "stem", "ext"


@dataclass(frozen=True)
class FieldChoice:
    """A field as a template writes it, or a column by its name."""

    expression: str
    title: str
    values: tuple[str, ...] = ()
    is_number: bool = False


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
