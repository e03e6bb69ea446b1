"""The table in a JSON file."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from dispatcher_gui.formats.documents import NULL, Sheet, Table, Typed, chosen
from dispatcher_gui.formats.structure.finder import sheet_from
from dispatcher_gui.formats.structure.records import Key, chosen_name, sheet_of, table_from
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.recipes import Options

_TRUTHS = {True: Typed.of("true", True), False: Typed.of("false", False)}
_SPACE = re.compile(r"\s*")
# Numbers keep their own digits, and an object is a tuple of pairs, so that a repeated name loses nothing.
_decoder = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=lambda text: Typed.of(text, int(text)),
    parse_float=lambda text: Typed.of(text, Decimal(text)),
    parse_constant=str,
    strict=False,
)


def table_of(text: str, file: File, options: Options) -> Table:
    name = file.name
    values, stem = list(_values(text, name)), split_name(name)[0]
    top = values[0] if len(values) == 1 else values
    # A table with no rows, or a query with no results, bare or under one name.
    if values == [[]] or (type(top) is tuple and [value for _, value in top] == [[]]):
        return Table(name, (Sheet(stem, (), tuple),))
    if isinstance(top, list) and top and all(isinstance(row, list) for row in top):
        rows = [[_cell(value) for value in row] for row in top]
        return Table(name, (_sheet_of_arrays(stem, rows, file),))
    lists: list[tuple[str, list[Any]]] = [(stem, top)] if isinstance(top, list) else []
    wanted = "" if isinstance(top, list) else chosen_name(options, file, stem)
    shared = {} if isinstance(top, list) else _record(top, lists, wanted.casefold())
    if wanted and lists:
        named = [path for path, _ in lists if _is_named(path, wanted.casefold())]
        path = chosen([path for path, _ in lists], named[0] if len(named) == 1 else wanted, name)[0]
        lists = [(path, items) for other, items in lists if other == path and items][:1]
        if not lists:
            return Table(name, (Sheet(stem, (), tuple),))
    if not lists:
        return table_from(file, [sheet_of(stem, [shared], {})], options)
    sheets = [
        sheet_of(path if len(lists) > 1 else stem, [_record(item, None) for item in items], shared)
        for path, items in lists
    ]
    return table_from(file, sheets, options)


def _sheet_of_arrays(name: str, rows: list[list[str]], file: File) -> Sheet:
    sheet = sheet_from(name, lambda: rows, file=file)
    if not sheet.columns:
        raise DispatcherError(f"{file.name} is empty: it holds no records.")
    return sheet


def _is_named(path: str, wanted: str) -> bool:
    return bool(wanted) and f".{path.casefold()}".endswith(f".{wanted}")


def _values(text: str, name: str) -> Iterator[Any]:
    """Logs and exports often hold a value on each line."""
    position = 0
    try:
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            value, position = _decoder.raw_decode(text, position)
            yield value
    except json.JSONDecodeError as error:
        raise DispatcherError(
            f"{name}, line {error.lineno}, column {error.colno}: this is not valid JSON. "
            f"{error.msg.removesuffix(' at')}."
        ) from None
    except RecursionError:
        raise DispatcherError(f"{name} is nested too deeply to be a table.") from None


def _record(item: Any, lists: list[tuple[str, list[Any]]] | None, wanted: str = "") -> dict[Key, str]:
    """Flattens an object. Its arrays of objects, and any object named `wanted`, go to `lists` if that is given."""
    pairs = list(_flattened(item, "", lists, wanted)) if type(item) is tuple else [("value", _cell(item))]
    record: dict[Key, str] = {(name, 1): cell for name, cell in pairs}
    if len(record) < len(pairs):
        record, seen = {}, Counter[str]()
        for name, cell in pairs:
            seen[name] += 1
            record[name, seen[name]] = cell
    return record


def _flattened(
    pairs: tuple[tuple[str, Any], ...], path: str, lists: list[tuple[str, list[Any]]] | None, wanted: str
) -> Iterator[tuple[str, str]]:
    for name, value in pairs:
        if isinstance(value, str):
            yield path + name, value
        elif lists is not None and _is_named(path + name, wanted) and (value == [] or type(value) is tuple):
            lists.append((path + name, [value] if value else []))
        elif type(value) is tuple and value:
            yield from _flattened(value, f"{path}{name}.", lists, wanted)
        elif lists is not None and isinstance(value, list) and set(map(type, value)) == {tuple}:
            lists.append((path + name, value))
        else:
            yield path + name, _cell(value)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return NULL
    return _TRUTHS[value] if isinstance(value, bool) else _as_json(value)


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, tuple):
        return "{" + ", ".join(f"{_as_json(name)}: {_as_json(item)}" for name, item in value) + "}"
    return value if isinstance(value, Typed) else json.dumps(value, ensure_ascii=False)
