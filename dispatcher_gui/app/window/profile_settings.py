"""Goes through the settings of a profile, as they are written, with the titles and shapes that its forms give them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dispatcher_gui.app.window.connector_info import kind_of, title_of
from dispatcher_gui.engine.profiles import TABLE_KEYS
from dispatcher_gui.model import plugins
from dispatcher_gui.model.field_shapes import FieldShape, FormField, fields_of
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.model.validation import Where


@dataclass(frozen=True)
class ProfileSection:
    """A profile's own keys, its source, a step or a target."""

    group: plugins.Group | None
    where: Where
    type: str
    title: str
    """Such as "Target 2 (E-mail)". The profile's own keys have none."""
    values: Mapping[str, Any]
    fields: Mapping[str, FormField]

    def field(self, key: str) -> FormField:
        """A key that the section's model doesn't know is taken as text."""
        return self.fields.get(key) or FormField(key, key, FieldShape("text"))


@dataclass(frozen=True)
class TextSetting:
    """One text in a profile, at any depth."""

    where: Where
    title: str
    shape: FieldShape
    text: str


def sections_of(profile: Mapping[str, Any]) -> Iterator[ProfileSection]:
    own = {key: value for key, value in profile.items() if key not in TABLE_KEYS}
    yield ProfileSection(None, (), "", "", own, {field.key: field for field in fields_of(ProfileSettings)})
    if isinstance(source := profile.get("source"), dict):
        yield _section("sources", ("source",), "Source", source)
    lists: tuple[tuple[plugins.Group, str], ...] = ("steps", "Step"), ("targets", "Target")
    for group, noun in lists:
        tables = profile.get(group)
        for position, table in enumerate(tables if isinstance(tables, list) else ()):
            if isinstance(table, dict):
                yield _section(group, (group, position), f"{noun} {position + 1}", table)


def _section(group: plugins.Group, where: Where, noun: str, table: Mapping[str, Any]) -> ProfileSection:
    kind, name = kind_of(group, table), str(table.get("type")).lower()
    fields = {field.key: field for field in (fields_of(kind.settings_model) if kind else ())}
    values = {key: value for key, value in table.items() if key != "type"}
    return ProfileSection(group, where, name, f"{noun} ({title_of(group, name)})", values, fields)


def text_settings(profile: Mapping[str, Any]) -> Iterator[TextSetting]:
    for section in sections_of(profile):
        for key, value in section.values.items():
            field = section.field(key)
            title = f"{section.title}: {field.title}" if section.title else field.title
            yield from _texts((*section.where, key), title, field.shape, value)


def _texts(where: Where, title: str, shape: FieldShape, value: Any) -> Iterator[TextSetting]:
    if shape.kind == "either":
        kinds = ("section", "map") if isinstance(value, dict) else ("list", "text")
        shape = next((part for part in shape.parts if part.kind in kinds), shape.parts[0])
    item = shape.parts[-1] if shape.parts else shape
    if shape.offers == "secrets":
        item = shape
    if isinstance(value, str):  # This may be a list of one, written without its brackets.
        yield TextSetting(where, title, item, value)
    elif isinstance(value, list):
        for position, inner in enumerate(value):
            yield from _texts((*where, position), title, item, inner)
    elif isinstance(value, dict):
        fields = {field.key: field for field in (fields_of(item.model) if item.model else ())}
        for key, inner in value.items():
            field = fields.get(key) or FormField(key, key, item)
            yield from _texts((*where, key), f"{title}, {field.title}", field.shape, inner)


def put(profile: dict[str, Any], where: Where, value: object) -> None:
    table: Any = profile
    for step in where[:-1]:
        table = table[step]
    table[where[-1]] = value
