"""Messages are written for those who edit files. The window says them in the words of its own forms.

Only notation is translated, never sentences: a `key`, key = "value", under [table], a {{ field }}, and a
command to run.
"""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from pydantic import BaseModel

from dispatcher_gui.app.window import connector_info
from dispatcher_gui.app.window.connector_info import kinds
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.model.settings import Settings

_COMMANDS = {
    "secret set": "press Set… beside its field",
    r"resubmit \d+ --again": "press “Changed parts”",
    "check --trust-host": "press Test in the profile",
}
_COMMAND = re.compile(rf"(?P<or>, or )?\b(?P<verb>[Rr]un): dispatcher (?P<command>{'|'.join(_COMMANDS)})\b.*")
_APPROVAL_COMMANDS = re.compile(
    r" Look at it with `dispatcher show \d+`, and send it with `dispatcher approve \d+`\."
)
"""The window has a bar that leads to a run that waits."""
_TABLE = re.compile(r"(?:`(\w+)` )?under \[(\w+)\](?: in settings\.toml)?")
_FIELD = re.compile(r"\{\{(?! *(?:secret\b|item\.)).*?\}\}")
"""Without those that Insert… doesn't offer, which must be typed as they are."""
_WILDCARDS = re.compile(r"'.*' is not a regular expression: .* For names like (.*), write '.*'")
_STEP = re.compile(r"\bStep (\d+) \(([a-z_]+)\): ")
_CHOICE = re.compile(r'`(\w+)` to "(\w+)"')
_ASSIGNMENT = re.compile(r'(?<=[Ss]et )`?(\w+) = "([^"]*)"`?')


def reworded(text: str, titles: Mapping[str, str] | None = None) -> str:
    """`titles` are the field titles, by key, of the form in which the text is shown."""
    step = _STEP.search(text)
    step_fields = _fields_of_step(step[2]) if step else {}
    form_titles = {key: each.title for key, each in step_fields.items()} | {**(titles or {})}

    def title_of(key: str) -> str | None:
        return form_titles.get(key) or usual_titles().get(key)

    def field(match: re.Match[str]) -> str:
        return f"“{title}”" if (title := title_of(match[1])) else match[0]

    def assignment(match: re.Match[str]) -> str:
        if not (title := title_of(match[1])):
            return match[0]
        return f"“{title}”" if match[2].startswith("keyring:") else f"“{title}” to “{match[2]}”"

    def choice(match: re.Match[str]) -> str:
        shape = step_fields[match[1]].shape if match[1] in step_fields else None
        if shape is None or match[2] not in shape.choices:
            return match[0]
        name = shape.names[shape.choices.index(match[2])] if shape.names else match[2].capitalize()
        return f"`{match[1]}` to “{name}”"

    text = _CHOICE.sub(choice, _APPROVAL_COMMANDS.sub("", text))
    text = _STEP.sub(lambda match: f"Step {match[1]} ({connector_info.title_of('steps', match[2])}): ", text)
    text = _ASSIGNMENT.sub(assignment, _TABLE.sub(_table_as_page, _COMMAND.sub(_command_as_button, text)))
    text = _WILDCARDS.sub(r"To take names like \1, press “Use it” beside the file pattern.", text)
    text = _FIELD.sub(lambda match: with_markers(match[0]), text)
    for key in (key for key in titles or () if "_" in key):  # A word with an underscore can only be a key.
        text = re.sub(rf"(?<!\S){key}(?= )", f"`{key}`", text)
    return re.sub(r"`(\w+)`", field, text)


def reworded_briefly(text: str) -> str:
    """For a table's cell, which has room only for the start of the cause."""
    return re.sub(r"\AStep \d+ \(.*?\): ", "", reworded(text))


def _fields_of_step(type_name: str) -> dict[str, FormField]:
    model = getattr(kinds("steps").get(type_name), "settings_model", None)
    return {field.key: field for field in fields_of(model)} if model else {}


def _command_as_button(match: re.Match[str]) -> str:
    if match["or"]:  # The message has already given a way that suits the window.
        return "."
    action = next(phrase for command, phrase in _COMMANDS.items() if re.fullmatch(command, match["command"]))
    return f"{action[0].upper()}{action[1:]}." if match["verb"] == "Run" else f"{action}."


def _table_as_page(match: re.Match[str]) -> str:
    key, table = match[1], Settings.model_fields.get(match[2])
    if table is None:
        return match[0]
    title = _titles_of(table.annotation).get(key)
    label = f"“{title}” " if title else f"`{key}` " if key else ""
    return f"{label}under {table.title} in Settings"


def _titles_of(model: object) -> dict[str, str]:
    fields = model.model_fields if isinstance(model, type) and issubclass(model, BaseModel) else {}
    return {key: field.title for key, field in fields.items() if field.title}


@cache
def usual_titles() -> dict[str, str]:
    """Returns the titles of the keys that have the same title in every form."""
    connectors = (*kinds("sources").values(), *kinds("targets").values())
    found = defaultdict(set)
    for model in Settings, ProfileSettings, *(getattr(kind, "settings_model", None) for kind in connectors):
        for key, title in _titles_of(model).items():
            found[key].add(title)
    return {key: titles.pop() for key, titles in found.items() if len(titles) == 1}
