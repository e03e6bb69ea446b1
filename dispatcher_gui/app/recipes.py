"""The ready-made profiles in `profiles/`, whose README gives the layout."""

import os
import shutil
import time
import tomllib
from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit

from dispatcher_gui.app.atomic_write import save_text
from dispatcher_gui.engine.profiles import parse_settings, profile_files
from dispatcher_gui.model.bundled import RECIPES
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.questions import Question
from dispatcher_gui.model.validation import read_toml


@dataclass(frozen=True)
class ReadyMadeProfile:
    """A recipe: a profile that ships with Dispatcher, with its templates and sample files."""

    key: str
    name: str
    description: str
    needs: str = ""
    """The server or program that it needs, in words."""
    stand_in: str = ""
    """The demo's server that takes the place of what it needs: "printer" or "sftp". Without one, it is left out."""
    gives: Sequence[str] = ()
    """Glob patterns, relative to the home, of the files that its samples produce."""
    mails: int = 0
    """How many mails its samples produce."""
    featured: int = 0
    """Its place among the few that the welcome page shows first, from 1."""
    questions: Sequence[Question] = ()

    @property
    def folder(self) -> Path:
        return RECIPES / self.key

    @property
    def profile(self) -> Path:
        return RECIPES / f"{self.key}.toml"


def recipes() -> list[ReadyMadeProfile]:
    found = []
    for path in sorted(RECIPES.glob("*.toml")):
        profile, about = _read_if_present(path), _read_if_present(RECIPES / path.stem / "recipe.toml")
        asking = _read_if_present(RECIPES / about.pop("questions_of", path.stem) / "recipe.toml")
        about["questions"] = [Question.model_validate(table) for table in asking.get("questions", ())]
        found.append(ReadyMadeProfile(path.stem, profile["name"], profile["description"], **about))
    return found


def install(recipe: ReadyMadeProfile, home: Home, *, samples: bool = False, enabled: bool = True) -> str:
    """Returns the new profile's key. No file or setting that the home already has is changed."""
    try:
        home.create()
        _copy_new(recipe.folder / "templates", home.templates)
        add_settings(home, _read_if_present(recipe.folder / "settings.toml"))
        if samples:
            # Old files are taken without a wait, and files of the same age are taken in order of name.
            old = time.time() - 3600
            for path in _copy_new(recipe.folder / "samples", home.root):
                os.utime(path, (old, old))
        return _add_profile(recipe, home, enabled)
    except OSError as error:
        raise SetupError(f'"{recipe.name}" can\'t be added to {home.root}: {explain(error)}.') from None


def add_settings(home: Home, additions: dict[str, Any]) -> None:
    """Adds the keys that settings.toml lacks, and keeps its comments."""
    before = read_toml(home.settings) if home.settings.exists() else {}
    try:
        document = tomlkit.parse(home.settings.read_text("utf-8-sig") if home.settings.exists() else "")
    except UnicodeError:
        raise SetupError(f"{home.settings} can't be added to. Save it as UTF-8 first.") from None
    _merge(additions, document)
    after = document.unwrap()
    for name, share in parse_settings(after).shares.items():
        if name not in before.get("shares", {}):  # the engine never makes a share's root
            home.path(share.path).mkdir(parents=True, exist_ok=True)
    if after != before:
        save_text(tomlkit.dumps(document), home.settings)


def _merge(additions: dict[str, Any], table: MutableMapping[str, Any]) -> None:
    for key, value in additions.items():
        if key not in table:
            table[key] = value
        elif isinstance(value, dict) and isinstance(table[key], MutableMapping) and "path" not in value:
            _merge(value, table[key])  # A table with a path is one share, which is added whole or not at all.


def _add_profile(recipe: ReadyMadeProfile, home: Home, enabled: bool) -> str:
    taken = {key.casefold() for key in profile_files(home)}
    number, key = 1, recipe.key
    while key.casefold() in taken:
        number += 1
        key = f"{recipe.key}-{number}"
    document = tomlkit.parse(recipe.profile.read_text("utf-8"))
    if number > 1:
        document["name"] = f"{recipe.name} ({number})"
    if not enabled:
        document["enabled"] = False
    save_text(tomlkit.dumps(document), home.profiles / f"{key}.toml")
    return key


def _read_if_present(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8")) if path.exists() else {}


def _copy_new(source: Path, folder: Path) -> list[Path]:
    """Copies the files that `folder` lacks, and returns the copies."""
    copies = []
    for path in source.rglob("*"):
        copy = folder / path.relative_to(source)
        if path.is_file() and not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copies.append(shutil.copyfile(path, copy))
    return copies
