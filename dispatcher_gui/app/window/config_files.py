"""Reads and saves profiles, settings and templates, and notices when someone else has saved one meanwhile."""

import os
import re
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dispatcher_gui.app import atomic_write
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.engine.edits.versions import VersionStore
from dispatcher_gui.engine.profiles import parse_profile, parse_settings, profile_files
from dispatcher_gui.ledger import known_profiles
from dispatcher_gui.ledger.history import packet_history
from dispatcher_gui.model.errors import DispatcherError, SetupError, explain
from dispatcher_gui.model.files import File
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.names import for_windows, numbered_names, unused_name
from dispatcher_gui.model.validation import InvalidError, Problem, parse_toml, read_text

Data = dict[str, Any]


class FileChangedError(DispatcherError):
    """The error of saving a file that someone else has saved since it was read."""


@dataclass(frozen=True)
class ConfigFile:
    """A profile, settings or template file as it was read."""

    path: Path
    text: str = ""
    data: Data = field(default_factory=dict)
    syntax_error: str = ""
    """Why the text isn't valid TOML. Such a file can be edited only as text."""


def read(path: Path) -> ConfigFile:
    if not os.path.lexists(path):
        return ConfigFile(path)
    text = read_text(path)
    text = text if "\n" in text else text.replace("\r", "\n")
    try:
        return ConfigFile(path, text, parse_toml(text, path.name))
    except InvalidError as error:
        return ConfigFile(path, text, syntax_error=str(error))


def profile_path(home: Home, key: str) -> Path:
    return profile_files(home).get(key, home.profiles / f"{key}.toml")


def new_key(home_service: HomeService, name: str, taken: Collection[str] = ()) -> str:
    """Returns a key that no profile has ever had, so that a new profile doesn't inherit another's history."""
    stem = for_windows(re.sub(r"\W+", "-", name.casefold())[:50].strip("-") or "profile")
    used = {key.casefold() for key in (*profile_files(home_service.home), *taken)}
    with home_service.read() as connection:
        return next(
            key
            for key in numbered_names(stem, "-{}")
            if not (
                key in used or packet_history.has_any(connection, key) or known_profiles.load(connection, key)
            )
        )


def profile_problems(home_service: HomeService, key: str, data: Mapping[str, Any]) -> Sequence[Problem]:
    try:
        parse_profile(key, data, home_service.context)
    except InvalidError as error:
        return [_move_to_named_key(problem) for problem in error.problems]
    return ()


def _move_to_named_key(problem: Problem) -> Problem:
    """Moves a connector's problem that starts with "key: " to that key, so the form shows it there."""
    match = re.fullmatch(r"([a-z_]+): (.*)", problem.message, re.DOTALL)
    is_of_connector = problem.where == ("source",) or problem.where[:-1] == ("targets",)
    return Problem((*problem.where, match[1]), match[2]) if match and is_of_connector else problem


def settings_problems(data: Mapping[str, Any]) -> Sequence[Problem]:
    try:
        parse_settings(data)
    except InvalidError as error:
        return error.problems
    return ()


def save(home: Home, document: ConfigFile, text: str, overwrite: bool = False) -> ConfigFile:
    """Raises `FileChangedError` if the file is no longer what `document` was read from."""
    path = document.path
    if not overwrite and path.exists() and read(path).text != document.text:
        raise FileChangedError(f"{path.name} was changed by someone else while you were editing it.")
    save_version(home, path, text.encode())
    return read(path)


def save_version(home: Home, path: Path, content: bytes, note: str = "") -> None:
    """Saves a file whole. A profile or template also gains a version in its history, with this note."""
    try:
        path.parent.mkdir(exist_ok=True)
        with VersionStore(home).saving(path, note):
            atomic_write.save_whole(File.of(path.name, content), path)
    except OSError as error:
        raise SetupError(f"{path.name} can't be saved: {explain(error)}.") from None


def save_data(home: Home, document: ConfigFile, data: Data, overwrite: bool) -> ConfigFile | FileChangedError:
    """Returns a conflict instead of raising it, since the window asks the user what to do."""
    try:
        return save(home, document, revised(document.text, data), overwrite)
    except FileChangedError as error:
        return error


def save_text(
    home: Home, document: ConfigFile, text: str, problems_of: Callable[[Data], Sequence[Problem]]
) -> ConfigFile:
    """Refuses text that isn't valid."""
    if problems := problems_of(parse_toml(text, document.path.name)):
        raise InvalidError(document.path.name, problems)
    return save(home, document, text.replace("\n", "\r\n") if "\r\n" in document.text else text)


def delete_profile(home_service: HomeService, key: str) -> Path:
    """Moves the profile's file to the archive, and returns its path there."""
    folder, path = home_service.home.archive / "profiles", profile_path(home_service.home, key)
    folder.mkdir(exist_ok=True)
    kept = folder / (unused_name(path.stem, (old.stem for old in folder.iterdir())) + path.suffix)
    home_service.record_profiles()
    shutil.move(path, kept)
    return kept
