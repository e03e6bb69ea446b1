"""Edits profiles and settings as plain data, and writes them back with their comments and order."""

import os
import re
import shutil
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, InlineTable

from dispatcher_gui.app.office import Office
from dispatcher_gui.connections.syscalls import sync_paths
from dispatcher_gui.engine.profiles import parse_profile, parse_settings, profile_files
from dispatcher_gui.ledger import control, history
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.decoding import recognise
from dispatcher_gui.model.errors import DispatcherError, SetupError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.names import for_windows
from dispatcher_gui.model.validation import InvalidError, Problem

Data = dict[str, Any]


class ChangedError(DispatcherError):
    """Someone else saved the file after it was read."""


@dataclass(frozen=True)
class Document:
    path: Path
    text: str = ""
    data: Data = field(default_factory=dict)
    fault: str = ""
    """Why it isn't TOML. It can then be edited only as text."""


def read(path: Path) -> Document:
    try:
        raw = path.read_bytes()
    except FileNotFoundError:
        return Document(path)
    except OSError as error:
        raise SetupError(f"{path.name} can't be read: {explain(error)}.") from None
    if (found := recognise(raw)) is None:
        raise SetupError(f"{path.name} isn't text. Save it as UTF-8.")
    text = found[0] if "\n" in found[0] else found[0].replace("\r", "\n")
    try:
        return Document(path, text, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        return Document(path, text, fault=f"{path.name}: {error}.")


def read_template(home: Home, written: str | None) -> tuple[Document, str]:
    """The template, and the text to start from: a new one starts as the bundled report."""
    names = (f"template-{number}.htm.tml" for number in count(1))
    path = home.templates / (written or next(name for name in names if not (home.templates / name).exists()))
    if path.suffix.lower() == ".xlsx" or home.templates not in Path(os.path.normpath(path)).parents:
        raise SetupError(
            f"Only text templates in {home.templates} are edited here. Open {path} in its own program."
        )
    document = read(path)
    return document, document.text if path.exists() else read(RESOURCES / "templates/report.htm.tml").text


def profile_path(home: Home, key: str) -> Path:
    return profile_files(home).get(key, home.profiles / f"{key}.toml")


def new_key(office: Office, name: str, taken: Collection[str] = ()) -> str:
    """A stem that no profile has, nor had: a new one must not inherit another's history."""
    stem = for_windows(re.sub(r"\W+", "-", name.casefold())[:50].strip("-") or "profile")
    used = {key.casefold() for key in (*profile_files(office.home), *taken)}
    key, number = stem, 1
    with office.read() as connection:
        while key in used or history.has_any(connection, key):
            key = f"{stem}-{(number := number + 1)}"
    return key


def profile_problems(office: Office, key: str, data: Mapping[str, Any]) -> Sequence[Problem]:
    try:
        parse_profile(key, data, office.context)
    except InvalidError as error:
        return error.problems
    return ()


def settings_problems(data: Mapping[str, Any]) -> Sequence[Problem]:
    try:
        parse_settings(data)
    except InvalidError as error:
        return error.problems
    return ()


def save(document: Document, text: str, overwrite: bool = False) -> Document:
    """Raises `ChangedError` if the file is no longer what `document` was read from."""
    path = document.path
    if not overwrite and path.exists() and read(path).text != document.text:
        raise ChangedError(f"{path.name} was changed by someone else while you were editing it.")
    final = path.resolve()
    temporary = final.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        temporary.write_bytes(text.encode())
        with suppress(FileNotFoundError):
            shutil.copymode(final, temporary)
        sync_paths([str(temporary)], [], local=True)
        os.replace(temporary, final)
    except OSError as error:
        raise SetupError(f"{path.name} can't be saved: {explain(error)}.") from None
    finally:
        temporary.unlink(missing_ok=True)
    return read(path)


def save_text(document: Document, text: str, problems_of: Callable[[Data], Sequence[Problem]]) -> Document:
    """Refuses text that isn't valid."""
    try:
        problems = problems_of(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        problems = [Problem((), f"{error}.")]
    if problems:
        raise InvalidError(document.path.name, problems)
    return save(document, text.replace("\n", "\r\n") if "\r\n" in document.text else text)


def delete_profile(office: Office, key: str) -> Path:
    """Moves its file to the archive, and gives its place there."""
    shelf, path = office.home.archive / "profiles", profile_path(office.home, key)
    shelf.mkdir(exist_ok=True)
    kept, number = shelf / path.name, 1
    while kept.exists():
        kept = shelf / f"{path.stem} ({(number := number + 1)}){path.suffix}"
    shutil.move(path, kept)
    office.ledger.db.write(lambda connection: control.forget_switch(connection, key))
    return kept


def revised(text: str, data: Mapping[str, Any]) -> str:
    """`text` changed as little as it takes to say `data`."""
    old = tomllib.loads(text)
    # tomlkit misplaces what is added near dotted keys, so those that change may have to be written afresh.
    for kept in old, {key: value for key, value in old.items() if data.get(key) == value}, {}:
        document = tomlkit.parse(text.replace("\r\n", "\n"))
        with suppress(ValueError, TOMLKitError):
            _merge(document, old, kept)
            _merge(document, kept, data)
            written = document.as_string()
            if tomllib.loads(written) == data:
                return written.replace("\n", "\r\n") if "\r\n" in text else written
    raise SetupError("The change can't be written into the file as it is laid out. Edit it as text.")


def _merge(table: Any, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    for key in [key for key in old if key not in new]:
        del table[key]
    for key, value in new.items():
        before = old.get(key)
        if value == before:
            continue
        if isinstance(value, dict) and value and isinstance(before, dict):
            _merge(table[key], before, value)
        elif before and isinstance(table[key], AoT) and _is_tables(value):
            _merge_tables(table[key], [*before], value)
        else:
            table[key] = _item(value, inline=isinstance(table, InlineTable))


def _merge_tables(tables: AoT, old: list[Data], new: Sequence[Data]) -> None:
    """Each table keeps its comments when one before it is removed."""
    for position, wanted in enumerate(new):
        if position == len(old):
            tables.append(_item(wanted))
            old.append(wanted)
            continue
        rest = old[position:]
        likeness = [sum(wanted.get(k) == v for k, v in each.items()) for each in rest]
        spare = max(len(old) - len(new), 0)
        best = rest.index(wanted) if wanted in rest else likeness.index(max(likeness[: spare + 1]))
        for _ in range(best):
            del tables[position], old[position]
        _merge(tables[position], old[position], wanted)
    for _ in old[len(new) :]:
        del tables[len(new)]


def _is_tables(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _item(value: Any, inline: bool = False) -> Any:
    if isinstance(value, str):
        plain = value.replace("\n", "").isprintable()
        if "\n" in value:
            return tomlkit.string(value, multiline=plain and not inline and not value.startswith("\n"))
        return tomlkit.string(value, literal=plain and "\\" in value and "'" not in value)
    if isinstance(value, dict):
        table = tomlkit.inline_table() if inline else tomlkit.table()
        for key, each in value.items():
            table[key] = _item(each, inline)
        return table
    if _is_tables(value) and not inline:
        tables = tomlkit.aot()
        for each in value:
            tables.append(_item(each))
        return tables
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend([_item(each, inline=True) for each in value])
        return array
    return value
