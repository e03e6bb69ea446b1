"""Each step in one line of plain words. Its table may be unfinished or wrong."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from dispatcher_gui.app.window.connector_info import about, kind_of
from dispatcher_gui.model.conditions import in_words, is_unfinished
from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.steps.rows import sort_order

Table = Mapping[str, Any]
_MOST_NAMED = 4
_UNFINISHED = "Not set up yet."


def step_summary(table: Table) -> str:
    if (kind := kind_of("steps", table)) is None:
        return "This kind of step isn't installed."
    words = _SUMMARIES.get(str(table["type"]).lower(), _of_any_step)(table)
    if not words:
        return _UNFINISHED if _needs_settings(kind, table) else about(kind)
    condition = f", only when {in_words(str(table['when']))}" if table.get("when") else ""
    return f"{words[0].upper()}{words[1:]}{condition}."


def is_step_unfinished(table: Table) -> bool:
    formulas = [table.get("where"), *(rule.get("holds") for rule in as_records(table.get("rules"), "holds"))]
    return step_summary(table) == _UNFINISHED or any(is_unfinished(str(each)) for each in formulas)


def _needs_settings(kind: Any, table: Table) -> bool:
    return str(table["type"]).lower() in _SUMMARIES or any(
        field.required for field in fields_of(kind.settings_model)
    )


def as_list(value: Any) -> list[Any]:
    """A list of one may be written without its brackets."""
    return value if isinstance(value, list) else [value] if value else []


def as_records(value: Any, first_key: str = "name") -> list[dict[str, Any]]:
    """A record may be written as just its first value."""
    return [each if isinstance(each, dict) else {first_key: each} for each in as_list(value)]


def _named(names: Sequence[Any]) -> str:
    shown = [str(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        shown[-1] = f"{len(names) - _MOST_NAMED + 1:,} more"
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def _names_in(records: Any) -> list[str]:
    return [str(record["name"]) for record in as_records(records) if record.get("name")]


def place_of_value(rule: Table) -> str:
    """Where a rule of the step `fields` reads its value."""
    if rule.get("barcode"):
        return "from a barcode"
    if rule.get("after"):
        return f"after “{rule['after']}”"
    if rule.get("cell"):
        return f"from cell {rule['cell']}"
    if rule.get("line"):
        return f"on line {rule['line']}"
    return "by a pattern" if rule.get("pattern") else "from a box on the page" if rule.get("area") else ""


def _fields(table: Table) -> str:
    rules = as_records(table.get("read"))
    if not (names := _names_in(rules)):
        return ""
    return f"reads {_named(names)} {place_of_value(rules[0]) if len(rules) == 1 else ''}".rstrip()


def _split(table: Table) -> str:
    if table.get("by"):
        return f"makes a part for each {_named(as_list(table['by']))}"
    if pages := table.get("pages"):
        return "makes a part of each page" if pages == 1 else f"makes a part of every {pages} pages"
    if table.get("starts_at"):
        return f"starts a part at each page with “{table['starts_at']}”"
    if separator := table.get("separator"):
        sheet = "blank sheet" if separator == "blank" else f"sheet with the barcode “{separator}”"
        return f"starts a part after each {sheet}"
    return ""


def _lookup(table: Table) -> str:
    where = re.split(r"[/\\]", str(table.get("file", "")))[-1] or ("the database" if table.get("url") else "")
    if not (where and isinstance(match := table.get("match"), dict) and match):
        return ""
    row = table.get("name", "row")
    return f"finds the {row} in {where} by {_named([*match])}"


def _columns(table: Table) -> str:
    added = _names_in([each for each in as_records(table.get("keep")) if each.get("formula")])
    kept = [name for name in _names_in(table.get("keep")) if name not in added]
    clauses = {
        "keeps": kept,
        "works out": added or _names_in(table.get("add")),
        "drops": as_list(table.get("drop")),
    }
    return "; ".join(f"{verb} {_named(names)}" for verb, names in clauses.items() if names)


def _rows(table: Table) -> str:
    orders = [sort_order(str(entry)) for entry in as_list(table.get("sort"))]
    distinct = table.get("distinct")
    clauses = [
        table.get("where") and f"keeps rows where {in_words(str(table['where']), 'formula')}",
        orders and f"sorts by {_named([name + ' (largest first)' * is_down for name, is_down in orders])}",
        distinct is True and "drops repeated rows",
        isinstance(distinct, list) and distinct and f"keeps one row for each {_named(distinct)}",
    ]
    return "; ".join(clause for clause in clauses if clause)


def _totals(table: Table) -> str:
    groups = as_list(table.get("by"))
    names = _names_in(table.get("keep"))
    scope = f"for each {_named(groups)}" if groups else "for all the rows"
    return f"works out {_named(names)} {scope}" if names else ""


def _checks(table: Table) -> Iterator[str]:
    if required := as_list(table.get("required")):
        yield f"{_named(required)} filled in"
    if unique := as_list(table.get("unique")):
        yield f"no {_named(unique)} twice"
    if len(rules := as_records(table.get("rules"), "holds")) > 1:
        yield counted(len(rules), "rule")
    elif rules and rules[0].get("holds"):
        yield in_words(str(rules[0]["holds"]), "formula")
    if isinstance(least := table.get("least_rows"), int) and least:
        yield f"at least {counted(least, 'row')}"
    if totals := [total.get("column", "") for total in as_records(table.get("totals"), "column")]:
        yield f"the total of {_named(totals)}"


def _check(table: Table) -> str:
    checks = "; ".join(_checks(table))
    return checks and f"checks: {checks}"


def _report_table(table: Table) -> str:
    columns, carried = _names_in(table.get("columns")), _names_in(table.get("carry"))
    words = f"makes a table of {_named(columns)}" if columns else "finds the report's table"
    return f"{words}, with the {_named(carried)} on each row" if carried else words


def _decrypt(table: Table) -> str:
    if table.get("key"):
        return "opens PGP files with your key" + ", and checks who signed them" * bool(table.get("signed_by"))
    if table.get("signed_by"):
        return "checks who signed each PGP file"
    return "opens files with their password" if table.get("password") else ""


def _of_any_step(table: Table) -> str:
    """A plug-in's settings under their titles."""
    fields = fields_of(kind_of("steps", table).settings_model)
    shown = [field for field in fields if field.key != "when" and field.shape.fits_a_line]
    return "; ".join(f"{field.title}: {table[field.key]}" for field in shown if field.key in table)


_SUMMARIES: dict[str, Callable[[Table], str]] = {
    "fields": _fields,
    "split": _split,
    "lookup": _lookup,
    "approve": lambda _: "sends nothing until someone has approved the run",
    "columns": _columns,
    "rows": _rows,
    "totals": _totals,
    "check": _check,
    "table": _report_table,
    "ocr": lambda _: "makes each scan or photo a searchable PDF",
    "unpack": lambda _: "goes on with each file of an archive",
    "decrypt": _decrypt,
}
