"""A source or target in one line."""

from typing import Any

from dispatcher_gui.app.window.connector_info import kind_of, title_of
from dispatcher_gui.model import plugins
from dispatcher_gui.model.conditions import in_words
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.field_shapes import fields_of

_FINISHING_WORDS = {
    "letterhead": "on the letterhead",
    "stamp": "stamped",
    "protect": "with a password",
    "encrypt_for": "encrypted",
    "sign_with": "signed",
    "widths": "in fixed widths",
}


def place_summary(group: plugins.Group, table: Any) -> str:
    """Its type, and where it is: "E-mail: accounts@example.com"."""
    if not isinstance(table, dict):
        return "None"
    kind = kind_of(group, table)
    fields = fields_of(kind.settings_model) if kind else []
    # A connector's required fields are the ones that say where it is.
    identifying = [field for field in fields if field.required and field.shape.widget != "multiline"]
    values = [table[field.key] for field in identifying or fields[:1] if table.get(field.key)]
    parts = [part for value in values for part in (value if isinstance(value, list) else [value])]
    place = ", ".join(with_markers(str(part)) for part in parts)
    return title_of(group, str(table.get("type")).lower()) + (f": {place}" if place else "")


def output_summary(table: Any) -> str:
    """Such as "as PDF, with a password". It is blank for a file that goes as it is."""
    if not isinstance(table, dict):
        return ""
    words = [f"as {str(table['convert']).upper()}"] if table.get("convert") else []
    words += [f"laid out by {table['template']}"] if table.get("template") else []
    return ", ".join(words + [phrase for key, phrase in _FINISHING_WORDS.items() if table.get(key)])


def condition_summary(table: Any) -> str:
    """Blank for a target that gets every packet."""
    condition = table.get("when") if isinstance(table, dict) else None
    return f"only when {in_words(str(condition))}" if condition else ""


def target_summary(table: Any) -> str:
    parts = place_summary("targets", table), output_summary(table), condition_summary(table)
    return ", ".join(filter(None, parts))
