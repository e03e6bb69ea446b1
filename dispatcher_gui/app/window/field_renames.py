"""Carries the new name of a field, or of a lookup's row, into the later steps and the targets that use it."""

import re
from collections.abc import Mapping
from typing import Any

from dispatcher_gui.app.window.pages.field_names import name_problem
from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.model.toml_texts import with_texts_changed

Names = Mapping[str, str]
"""New names by old ones."""

TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
TAG = re.compile(rf"""\{{[{{%](?:{TEXT}|[^'"])*?[}}%]\}}""")
_WORD = re.compile(rf"{TEXT}|(?:[.|]\s*|\bis\s+(?:not\s+)?)\w+|\w+\s*(?:\(|=(?!=))|\w+")
"""A text, attribute, filter, test, function or argument is matched with its punctuation, so it equals no name."""


def renames(before: Mapping[str, Any], after: Mapping[str, Any]) -> Names | None:
    """What an edit of a step has renamed. None if it changed more than names. A name that isn't valid waits."""
    (old_names, old_rest), (new_names, new_rest) = _names_and_rest(before), _names_and_rest(after)
    if old_rest != new_rest:
        return None
    return {
        old: new
        for old, new in zip(old_names, new_names, strict=True)
        if old and new and old_names.count(old) == 1 and not name_problem(new, old_names)
    }


def _names_and_rest(step: Mapping[str, Any]) -> tuple[list[str], object]:
    match str(step.get("type")).lower():
        case "fields":
            rules = tables_of(step, "read")
            rest = {**step, "read": [{**rule, "name": ""} for rule in rules]}
            return [str(rule.get("name", "")) for rule in rules], rest
        case "lookup":
            return [str(step.get("name", "lookup"))], {**step, "name": ""}
    return [], step


def with_renames(profile: Mapping[str, Any], position: int, names: Names) -> dict[str, Any]:
    """The profile, with the new names in all that comes after the step at `position`."""
    steps = tables_of(profile, "steps")
    later = [_in_step(step, names) for step in steps[position + 1 :]]
    renamed = {**profile, "steps": [*steps[: position + 1], *later]}
    if targets := tables_of(profile, "targets"):
        renamed["targets"] = [_in_table(target, names) for target in targets]
    return renamed


def _in_step(step: Mapping[str, Any], names: Names) -> dict[str, Any]:
    def in_reference(reference: Any) -> Any:
        """Such as account or customer.Region, in any capitals."""
        if not isinstance(reference, str):
            return [*map(in_reference, reference)] if isinstance(reference, list) else reference
        name, dot, column = reference.partition(".")
        return next(
            (new + dot + column for old, new in names.items() if old.lower() == name.lower()), reference
        )

    renamed = _in_table(step, names)
    match str(step.get("type")).lower():
        case "split" if "by" in step:
            renamed["by"] = in_reference(step["by"])
        case "lookup" if isinstance(step.get("match"), dict):
            renamed["match"] = {in_reference(ours): theirs for ours, theirs in step["match"].items()}
        case "check" if totals := tables_of(step, "totals"):
            renamed["totals"] = [_in_table(total, names, "field") for total in totals]
    return renamed


def _in_table(table: Mapping[str, Any], names: Names, expression_key: str = "when") -> dict[str, Any]:
    return {
        key: _in_expression(value, names)
        if key == expression_key and isinstance(value, str)
        else _in_templates(value, names)
        for key, value in table.items()
    }


def _in_templates(value: Any, names: Names) -> Any:
    return with_texts_changed(value, lambda text, _: TAG.sub(lambda tag: _in_expression(tag[0], names), text))


def _in_expression(expression: str, names: Names) -> str:
    return _WORD.sub(lambda word: names.get(word[0], word[0]), expression)
