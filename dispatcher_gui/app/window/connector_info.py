"""What the window knows of sources and targets. It asks their classes, and never goes by their names."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Any

from dispatcher_gui.connectors.folder.source import LocalSource
from dispatcher_gui.engine.profiles import connector_types
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.sources.contract import Source


@cache
def kinds(group: plugins.Group) -> dict[str, Any]:
    """Returns each type's class, or the error of one that can't be loaded.

    The first call imports them all.
    """
    classes: dict[str, Any] = {}
    for name in connector_types(group):
        try:
            classes[name] = plugins.load(group, name)
        except SetupError as error:
            classes[name] = error
    return {
        name: connector for name, connector in classes.items() if getattr(connector, "for_profiles", True)
    }


def title_of(group: plugins.Group, name: str) -> str:
    return str(getattr(kinds(group).get(name), "title", name))


def about(kind: Any) -> str:
    """The first line of a class's docstring, or why it can't be loaded."""
    return (inspect.getdoc(kind) or "").split("\n")[0] if isinstance(kind, type) else str(kind or "")


def description_of(group: plugins.Group, name: str) -> str:
    return about(kinds(group).get(name)).replace("`", "")


def kind_of(group: plugins.Group, table: Any) -> Any:
    """Returns the class that a source's or target's table names, or None."""
    connector = kinds(group).get(str(table.get("type")).lower()) if isinstance(table, dict) else None
    return connector if isinstance(connector, type) else None


def source_kind(profile: Mapping[str, Any]) -> Any:
    return kind_of("sources", profile.get("source"))


def needs_timing(profile: Mapping[str, Any]) -> bool:
    """Whether the profile's source polls but has no default interval."""
    connector = source_kind(profile)
    return bool(connector and connector.polls and not connector.default_poll)


def lists_files(profile: Mapping[str, Any]) -> bool:
    """Whether the profile's source implements `survey`, so that the window can list what is there."""
    connector = source_kind(profile)
    return bool(connector and connector.survey is not Source.survey)


def is_local(profile: Mapping[str, Any]) -> bool:
    return issubclass(source_kind(profile), LocalSource)
