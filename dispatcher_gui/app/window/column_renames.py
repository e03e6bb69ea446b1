"""Carries the new name of a table's column into the later steps and the targets that use it."""

import re
from collections.abc import Mapping
from typing import Any

from dispatcher_gui.app.window.column_choices import ColumnChoice, choices_in
from dispatcher_gui.app.window.field_renames import TAG, TEXT
from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.app.window.step_summaries import as_list
from dispatcher_gui.model.conditions import in_formula
from dispatcher_gui.model.field_markers import column_expression
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.toml_texts import with_texts_changed
from dispatcher_gui.steps.rows import sort_order

Step = Mapping[str, Any]

_IN_FORMULA = re.compile(
    r"""'(?:[^']|'')*'|"(?P<quoted>(?:[^"]|"")*)"|\bas\s+\w+|\w+\s*\(|(?P<word>\w+)""", re.IGNORECASE
)
"""A text, a type and a function are matched too, so that they aren't taken for columns."""
_SQL_WORDS = re.compile(r"\d.*|and|or|not|in|is|null|like|between|case|when|then|else|end|true|false", re.I)
_IN_EXPRESSION = re.compile(rf"""(?<![\w.])row(?:\.(\w+)|\[(?:'([^'\\]+)'|"([^"\\]+)")\])|{TEXT}""")


def with_column_renames(profile: dict[str, Any], position: int, before: Step) -> dict[str, Any]:
    """The profile, in which the step at `position` has replaced `before`, with its new names followed."""
    steps, targets = [*tables_of(profile, "steps")], tables_of(profile, "targets")
    if not (rename := _rename_in(before, steps[position])):
        return profile
    fields = [str(rule.get("name")) for step in steps for rule in tables_of(step, "read")]
    for later in range(position + 1, len(steps)):
        step = steps[later]
        steps[later] = rename.in_step(step, is_also_field=bool(find_name(rename.old, fields)))
        if not rename.passes(step):
            return {**profile, "steps": steps}
    return {**profile, "steps": steps, **({"targets": rename.in_templates(targets)} if targets else {})}


def _type_of(step: Step) -> str:
    return str(step.get("type")).lower()


def _listed(step: Step) -> list[ColumnChoice]:
    return [*choices_in(step.get("keep")), *choices_in(step.get("add"))]


def _gives(step: Step, name: str) -> bool:
    """Whether the result has this column, supposing that the table had."""
    if find_name(name, [each.name for each in _listed(step)]):
        return True
    return not step.get("keep") and not find_name(name, [*map(str, as_list(step.get("drop")))])


def _rename_in(before: Step, after: Step) -> "_ColumnRename | None":
    """The one column that has another name. A name that is taken renames nothing."""
    if _type_of(after) not in ("columns", "totals") or after.get("when"):
        return None
    earlier, listed = _listed(before), _listed(after)
    found = []
    for each in (each for each in listed if each not in earlier):
        same = [old.name for old in earlier if (old.source, old.formula) == (each.source, each.formula)]
        unlisted = each.source and not before.get("keep") and _gives(before, each.source)
        is_free = not find_name(each.name, [other.name for other in listed if other is not each])
        for old in same or ([each.source] if unlisted else []):
            if is_free and not _gives(after, old):
                found.append(_ColumnRename(old, each.name))
    return found[0] if len(found) == 1 else None


class _ColumnRename:
    """One column's old and new name, and how each kind of setting gets the new one."""

    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = old, new

    def passes(self, step: Step) -> bool:
        """Whether the column is still there after this step, and nothing else has its new name."""
        if _type_of(step) not in ("columns", "totals"):
            return _type_of(step) != "table"
        listed = _listed(step)
        if find_name(self.new, [each.name for each in listed]):
            return False
        if not step.get("keep"):
            return _gives(step, self.old)
        own = [each for each in listed if self._is_old(each.name)]
        return self._is_old(own[0].source) if own else any(map(self._is_old, as_list(step.get("by"))))

    def in_step(self, step: Step, is_also_field: bool) -> dict[str, Any]:
        def entry(written: Any) -> Any:
            if not isinstance(written, dict):
                return entry({"name": written}) if self._is_old(written) else written
            renamed = {**written}
            if self._is_old(written.get("name")):
                if self.passes(step):
                    renamed["name"] = self.new
                elif not written.get("formula"):
                    renamed.setdefault("from", self.old)
            return _changed(renamed, {"from": self._in_name, "formula": self._in_formula})

        def total(written: Any) -> Any:
            return _changed(written, {"column": name}) if isinstance(written, dict) else name(written)

        name, formula = self._in_name, self._in_formula
        changes: dict[str, dict[str, Any]] = {
            "rows": {"where": formula, "sort": self._in_sort, "distinct": name},
            "columns": {"keep": entry, "add": entry, "drop": name},
            "totals": {"keep": entry, "by": name},
            "check": {
                "required": name,
                "unique": name,
                "rules": lambda rule: _changed(rule, {"holds": formula}),
                "totals": total,
            },
        }
        if not is_also_field:
            changes["split"] = {"by": name}
            changes["lookup"] = {"match": self._in_keys}
        renamed: dict[str, Any] = _changed(self.in_templates(dict(step)), changes.get(_type_of(step), {}))
        return renamed

    def in_templates(self, value: Any, key: str = "") -> Any:
        return with_texts_changed(value, self._in_template, key)

    def _in_template(self, text: str, key: str) -> str:
        if key == "when":
            return self._in_expression(text)
        return TAG.sub(lambda tag: self._in_expression(tag[0]), text)

    def _is_old(self, name: Any) -> bool:
        return isinstance(name, str) and bool(find_name(name, [self.old]))

    def _in_name(self, name: Any) -> Any:
        return self.new if self._is_old(name) else name

    def _in_keys(self, table: Any) -> Any:
        return {self._in_name(key): item for key, item in table.items()} if isinstance(table, dict) else table

    def _in_sort(self, entry: Any) -> Any:
        if self._is_old(entry):
            return self.new
        name, is_descending = sort_order(str(entry))
        return self.new + " desc" * is_descending if self._is_old(name) else entry

    def _in_formula(self, formula: Any) -> Any:
        def renamed(found: re.Match[str]) -> str:
            word = "" if _SQL_WORDS.fullmatch(found["word"] or "") else found["word"]
            name = found["quoted"].replace('""', '"') if found["quoted"] else word
            return in_formula(self.new) if self._is_old(name) else found[0]

        return _IN_FORMULA.sub(renamed, formula) if isinstance(formula, str) else formula

    def _in_expression(self, expression: str) -> str:
        def renamed(found: re.Match[str]) -> str:
            is_old = any(map(self._is_old, found.groups()))
            return column_expression("row", self.new) if is_old else found[0]

        return _IN_EXPRESSION.sub(renamed, expression)


def _changed(table: Any, changes: Mapping[str, Any]) -> Any:
    """Calls each key's function on its value, or on each item if that is a list."""

    def changed(key: str, value: Any) -> Any:
        return [*map(changes[key], value)] if isinstance(value, list) else changes[key](value)

    if not isinstance(table, dict):
        return table
    return {key: changed(key, value) if key in changes else value for key, value in table.items()}
