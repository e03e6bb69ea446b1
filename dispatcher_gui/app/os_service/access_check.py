"""Finds what the service couldn't read or write in a home. It runs under the service's account."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dispatcher_gui.engine.profiles import load_settings, profile_files
from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.toml_texts import texts
from dispatcher_gui.model.validation import read_toml
from dispatcher_gui.system import mapped_drives, secrets

_REFERENCE = re.compile(r"""\A((?:keyring|env|file):(?!//).+)\Z|secret\(\s*['"]([^'"]+)['"]""")
_OTHER_KEYRING = (
    "Each account has its own keyring. Install while signed in with the service's account, "
    'or use "file:PATH".'
)


def obstacles(home: Home, has_this_keyring: bool = True) -> list[str]:
    """On Windows it runs as whoever installs the service, whose keyring and drive letters the service may lack."""
    try:
        home.create()
        settings = load_settings(home)
    except (OSError, DispatcherError) as error:
        return [f"The home folder {home.root} can't be used: {explain(error)}"]
    problems = []
    spool = home.path(settings.spool)
    for path in home.root, home.logs, home.archive, home.ledger, home.lock, home.log, spool:
        if path.exists():
            problems += _access_problems(path, "Dispatcher's own", writing=True)
    for name, share in settings.shares.items():
        problems += _access_problems(home.path(share.path), f'The share "{name}" at', not share.read_only)
    tables: list[Any] = [settings.model_dump()]
    for path in profile_files(home).values():
        try:
            profile = read_toml(path)
        except DispatcherError as error:
            problems.append(str(error))
        else:
            tables.append(profile)
            problems += _folder_problems(profile, path.name, home)
    for reference in dict.fromkeys(_secret_references(tables)):
        if reference.startswith("keyring:") and not has_this_keyring:
            problems.append(f'"{reference}": {_OTHER_KEYRING}')
            continue
        try:
            secrets.resolve(reference, home)
        except DispatcherError as error:
            advice = "A service doesn't see your shell's variables. Use \"file:PATH\" instead."
            problems.append(f'"{reference}": {advice}' if reference.startswith("env:") else str(error))
    return problems


def _folder_problems(profile: Mapping[str, Any], name: str, home: Home) -> Iterator[str]:
    """A missing folder will be created, so its nearest existing parent is checked."""
    targets = profile.get("targets")
    for table in profile.get("source"), *(targets if isinstance(targets, list) else ()):
        if isinstance(table, dict) and isinstance(table.get("path"), str):
            path = home.path(table["path"].partition("{")[0])
            places = (path,) if mapped_drives.by_share_name(str(path)) else (path, *path.parents)
            nearest = next((place for place in places if os.path.exists(place)), path)
            yield from _access_problems(nearest, f"{name}:", writing=table.get("after") != "keep")


def _access_problems(path: Path, subject: str, writing: bool) -> list[str]:
    if advice := mapped_drives.advice_for(str(path)):
        return [f"{subject} {path} can't be reached. {advice}"]
    if not os.access(path, os.R_OK | (os.X_OK if os.path.isdir(path) else 0)):
        return [f"{subject} {path} is missing or can't be read."]
    return [f"{subject} {path} can't be written to."] if writing and not os.access(path, os.W_OK) else []


def _secret_references(value: object) -> Iterator[str]:
    for _, text in texts(value):
        yield from (as_value or in_template for as_value, in_template in _REFERENCE.findall(text))
