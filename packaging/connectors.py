"""Writes docs/reference/connectors.md from the settings models: .venv/bin/python packaging/connectors.py"""

import inspect
import json
from importlib.metadata import distribution
from pathlib import Path

from pydantic import BaseModel

from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.model.profiles import OutputSettings, TargetSettings
from dispatcher_gui.model.table_settings import TableSettings
from dispatcher_gui.model.units import format_duration, format_size
from dispatcher_gui.steps.contract import StepSettings

PAGE = Path(__file__).parents[1] / "docs/reference/connectors.md"
INTRODUCTION = """\
# Sources, steps and targets

This page lists the keys that a profile's `[source]`, `[[steps]]` and `[[targets]]` tables take, for each `type`. The
second column is the key's label in the window. `packaging/connectors.py` writes this page from the code that
validates them.

A *duration* is `"250ms"`, `"5s"`, `"3m"`, `"24h"`, `"4d"` or a number of seconds. A *secret* is `"keyring:NAME"`,
`"env:NAME"` or `"file:PATH"`. *Text with fields* may hold the packet's fields, as in `{{ name }}`. A relative path
starts at the home. [Profiles](profiles.md) has the keys outside these tables, and
[Plug-ins](../admin/plugins.md) says how to add a type.
"""
WIDGETS = {
    "text": "text with fields",
    "multiline": "lines of text",
    "data_type": "data type",
    "cron": "schedule",
    "row": "number or `false`",
}


def takes(shape):
    if shape.kind == "choice":
        return ", ".join(f"`{json.dumps(choice)}`" for choice in shape.choices)
    if shape.kind == "list":
        return f"list ({takes(shape.parts[0])})"
    if shape.kind == "map":
        return f"table ({takes(shape.parts[1])})"
    if shape.kind == "either":
        return " or ".join(map(takes, shape.parts))
    if shape.widget:
        return WIDGETS.get(shape.widget, shape.widget)
    if shape.kind == "text" and shape.numeric:
        return "text or number"
    return {"flag": "true or false", "section": "table"}.get(shape.kind, shape.kind)


def default(field):
    value = field.default
    if field.required:
        return "required"
    if value in (None, "", [], {}, ()) or isinstance(value, BaseModel):
        return ""
    spell = {"duration": format_duration, "size": format_size}.get(field.shape.widget)
    return f"`{json.dumps(spell(value) if spell else value, ensure_ascii=False)}`"


def sections_in(shape):
    return [shape.model] if shape.model else [model for part in shape.parts for model in sections_in(part)]


def rows(fields, prefix=""):
    for field in fields:
        notes = field.help.replace("*", r"\*").replace("<", "&lt;")
        cells = f"`{prefix}{field.key}`", field.title, takes(field.shape), default(field), notes
        yield "| " + " | ".join(cell.replace("|", r"\|").replace("\n", " ") for cell in cells) + " |"
        for model in sections_in(field.shape):
            yield from rows(fields_of(model), f"{prefix}{field.key}.")


def table(fields):
    lines = ["| key | label | takes | default | notes |", "| --- | --- | --- | --- | --- |", *rows(fields)]
    return "\n".join(lines) if fields else "It has no keys of its own."


def connectors(group):
    """Dispatcher's own, whatever plug-ins are installed."""
    points = distribution("dispatcher-gui").entry_points.select(group=f"dispatcher.{group}")
    kinds = {point.name: point.load() for point in sorted(points, key=lambda point: point.name)}
    return {name: kind for name, kind in kinds.items() if getattr(kind, "for_profiles", True)}


def section(noun, name, kind):
    model = kind.settings_model
    base = next(
        (base for base in (OutputSettings, TargetSettings, TableSettings) if issubclass(model, base)), None
    )
    about = f"**{kind.title}.** {inspect.getdoc(kind).splitlines()[0]}"
    if base is OutputSettings:
        about += " It also takes the [document keys](#document-keys)."
    if base is TableSettings:
        about += " It also takes the [reading keys](#reading-keys)."
    if noun == "source" and kind.polls:
        usual = kind.default_poll and format_duration(kind.default_poll)
        about += f" `poll` defaults to {usual}." if usual else " Its profile needs `poll` or `cron`."
    shared = [*(fields_of(base) if base else ()), *(fields_of(StepSettings) if noun == "step" else ())]
    return [f"### The `{name}` {noun}", about, table([f for f in fields_of(model) if f not in shared])]


def page():
    common = fields_of(TargetSettings)
    parts = [INTRODUCTION.strip(), "## Sources", "### Reading keys", table(fields_of(TableSettings))]
    for name, kind in connectors("sources").items():
        parts += section("source", name, kind)
    parts += ["## Steps", "### Keys of every step", table(fields_of(StepSettings))]
    for name, kind in connectors("steps").items():
        parts += section("step", name, kind)
    parts += ["## Targets", "### Keys of every target", table(common), "### Document keys"]
    parts.append(table([field for field in fields_of(OutputSettings) if field not in common]))
    for name, kind in connectors("targets").items():
        parts += section("target", name, kind)
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
