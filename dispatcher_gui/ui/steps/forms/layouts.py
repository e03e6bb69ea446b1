"""The form of each built-in step. A plug-in's comes from its settings model alone."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dispatcher_gui.app.window.connector_info import kind_of, kinds, title_of
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.step_summaries import place_of_value
from dispatcher_gui.model.conditions import in_words
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.table_settings import TableSettings
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import ChoiceEditor, EditorFor, FieldEditor
from dispatcher_gui.ui.steps.forms.card_form import FormLayout, Way
from dispatcher_gui.ui.steps.forms.columns import AddedColumnsEditor, ColumnsEditor, TotalsEditor
from dispatcher_gui.ui.steps.forms.names import LanguagesEditor, NameEditor, RepeatsEditor, TicksEditor
from dispatcher_gui.ui.steps.forms.pairs import MatchEditor, SortEditor
from dispatcher_gui.ui.steps.forms.records import Describe, RecordsEditor


def _records(noun: str, describe: Describe, layout: FormLayout | None = None) -> EditorFor:
    return partial(RecordsEditor, noun=noun, layout=layout or FormLayout(), describe=describe)


def _missing_row_editor(field: FormField, context: WindowContext) -> FieldEditor:
    names = "Error: it fails, and isn't sent", "Blank: it goes on, with blank columns"
    return ChoiceEditor(replace(field, shape=replace(field.shape, names=names)), context)


def _place_of_column(column: Mapping[str, Any]) -> str:
    return f"{column.get('name', '')} from character {column['start']}" if "start" in column else ""


def _control_total(total: Mapping[str, Any]) -> str:
    wanted = total.get("field") or "the totals row"
    return f"{total['column']} adds up to {wanted}" if "column" in total else ""


_VALUE = FormLayout(
    first=["name"],
    ways=[
        Way("After a label", ["after"]),
        Way("In a box on the page", ["area"]),
        Way("At a place in a text report", ["line", "column", "width"]),
        Way("In a cell of a workbook", ["cell"]),
        Way("From a barcode", [], rare=["area", "pattern"], sets={"barcode": True}),
        Way("By a pattern", ["pattern"]),
    ],
    words={"name": ("Name", ""), "as": ("Read as", "Leave an account number as text.")},
)
_CONTROL_TOTAL = FormLayout(
    editors={"column": partial(NameEditor, fields=False), "field": partial(NameEditor, columns=False)},
    words={
        "column": ("Add up", ""),
        "field": ("It must equal", "If you choose nothing, it must equal the file's totals row."),
    },
)

_LAYOUTS = {
    "fields": FormLayout(
        editors={
            "read": _records(
                "value", lambda rule: f"{rule.get('name', '')} {place_of_value(rule)}".strip(), _VALUE
            )
        },
        words={"read": ("Values to read", "Or click a value on the sample's page.")},
    ),
    "split": FormLayout(
        ways=[
            Way("By a field or column", ["by", "unmarked"]),
            Way("Every so many pages", ["pages"], rare=["unmarked"]),
            Way("Where a text is on the page", ["starts_at"], rare=["unmarked"]),
            Way("At separator sheets", ["separator"], rare=["unmarked"]),
        ],
        editors={"by": NameEditor},
        words={"by": ("A part for each", "")},
    ),
    "lookup": FormLayout(
        ways=[
            Way(
                "In a workbook or other file", ["file", "match"], rare=["sheet", *TableSettings.model_fields]
            ),
            Way(
                "In a database",
                ["url", "username", "password", "query", "match"],
                rare=["token", "security", "timeout"],
            ),
        ],
        editors={"match": MatchEditor, "missing": _missing_row_editor},
        words={
            "file": ("List", ""),
            "url": ("Database", ""),
            "match": ("Find the row where", ""),
            "name": ("Call that row", "Mails and file names can then use its columns."),
            "missing": ("If the list has no such row", ""),
        },
    ),
    "columns": FormLayout(
        ways=[
            Way("Only the ticked columns", ["keep"]),
            Way("All columns, with some added or dropped", ["add", "drop"]),
        ],
        editors={"keep": ColumnsEditor, "add": AddedColumnsEditor, "drop": TicksEditor},
        words={
            "keep": ("Columns", "Drag to reorder. Double-click to rename."),
            "add": ("Add", ""),
            "drop": ("Drop", ""),
        },
    ),
    "rows": FormLayout(
        editors={"sort": SortEditor, "distinct": RepeatsEditor},
        words={"where": ("Keep rows where", ""), "sort": ("Sort by", ""), "distinct": ("Repeated rows", "")},
    ),
    "totals": FormLayout(
        editors={"by": TicksEditor, "keep": TotalsEditor},
        words={
            "by": ("One row for each", "With none ticked, all rows are added up."),
            "keep": ("Totals", ""),
        },
    ),
    "check": FormLayout(
        editors={
            "required": TicksEditor,
            "unique": TicksEditor,
            "rules": _records(
                "rule",
                lambda rule: in_words(str(rule.get("holds", "")), "formula"),
                FormLayout(words={"holds": ("In every row", ""), "message": ("If not, say", "")}),
            ),
            "totals": _records("control total", _control_total, _CONTROL_TOTAL),
        },
        words={
            "required": ("Never blank", ""),
            "unique": ("Never repeated", ""),
            "least_rows": ("Fewest rows", ""),
            "totals": ("Control totals", ""),
        },
    ),
    "table": FormLayout(
        editors={
            "columns": _records("column", _place_of_column),
            "carry": _records("heading", lambda heading: str(heading.get("name", ""))),
        },
        words={"columns": ("Columns", "If you list none, they are found from the report's header.")},
    ),
    "ocr": FormLayout(editors={"languages": LanguagesEditor}, words={"languages": ("Languages", "")}),
}


def layout_of(step: Mapping[str, Any]) -> FormLayout:
    return _LAYOUTS.get(str(step.get("type")).lower(), FormLayout())


def titles_in(steps: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """What the window calls the types of step, and these steps' keys, which messages name as a file has them."""
    titles = {name: title_of("steps", name) for name in kinds("steps")}
    for step in steps:
        if kind := kind_of("steps", step):
            titles |= {field.key: field.title for field in layout_of(step).fields_of(kind.settings_model)}
    return titles


def in_form_words(message: str, steps: Iterable[Mapping[str, Any]]) -> str:
    """A message about these steps, with its keys and rules as their forms show them."""
    rule = re.compile(r"`([^`]+)`(?= doesn't hold)")
    return reworded(rule.sub(lambda found: f"“{in_words(found[1], 'formula')}”", message), titles_in(steps))
