"""The fields that `protect` makes a password of, and how they are kept out of what people are shown.

They are masked by their names, so that another field with the same text, such as an account number, still shows.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from dispatcher_gui.model.names import without_separators
from dispatcher_gui.model.packets import (
    ALREADY_SERVED,
    FIELD_KINDS,
    NEEDS_APPROVAL,
    OTHER_ROWS,
    OTHER_VALUES,
    RESEND,
    UNPACKED_BY,
)
from dispatcher_gui.model.template_cells import LOOKUP_VALUES, ROW_VALUES
from dispatcher_gui.model.template_fields import parsed

if TYPE_CHECKING:
    from jinja2.nodes import Node

MASK = "***"
FieldPath = tuple[str, ...]
"""A field's name, and then any keys within it: ("customer", "Password")."""
_QUOTED = re.compile(r'(after |column |field )?"([^"]*)"')
_SHORTEST_IN_NAMES = 4
_COPIES_OF_ROW = "rows", ROW_VALUES, OTHER_ROWS
INTERNAL_FIELDS = {
    ALREADY_SERVED,
    FIELD_KINDS,
    LOOKUP_VALUES,
    NEEDS_APPROVAL,
    OTHER_ROWS,
    OTHER_VALUES,
    ROW_VALUES,
    UNPACKED_BY,
}


@lru_cache(maxsize=256)
def fields_used(template: str) -> frozenset[FieldPath]:
    """Where it can't be told which part of a field is used, the whole field counts."""
    tree = parsed(template) if "{" in template else None
    return frozenset(_paths_in(tree)) - {("secret",)} if tree else frozenset()


def _paths_in(node: "Node") -> Iterator[FieldPath]:
    from jinja2.nodes import Call, Getattr

    if path := _path_of(node):
        yield path
        return
    for child in node.iter_child_nodes():
        is_method = isinstance(node, Call) and child is node.node and isinstance(child, Getattr)
        yield from _paths_in(child.node if is_method else child)  # type: ignore[attr-defined]


def _path_of(node: "Node") -> FieldPath:
    from jinja2.nodes import Const, Getattr, Getitem, Name

    match node:
        case Name(name=name):
            return (name,)
        case Getattr(node=outer, attr=key) | Getitem(node=outer, arg=Const(value=str(key))):
            path = _path_of(outer)
            return path and (*path, key)
    return ()


def is_masked(field: FieldPath, paths: Collection[FieldPath]) -> bool:
    """Whether the field is one of these, or lies within one."""
    return any([*map(str.casefold, path)] == [*map(str.casefold, field[: len(path)])] for path in paths)


def masked(fields: Mapping[str, Any], paths: Collection[FieldPath]) -> dict[str, Any]:
    """The fields with these masked, also in the copies of them that a packet keeps for Dispatcher's own use."""
    result = dict(fields)
    for path in paths:
        copies = [(LOOKUP_VALUES, *path), (OTHER_VALUES, *path)]
        if path[0] in ("row", "rows"):
            copies += [(name, *path[1:]) for name in ("row", *_COPIES_OF_ROW)]
        for each in path, *copies:
            result = _masked_at(result, each)
    return result


def recorded_fields(fields: Mapping[str, Any], paths: Collection[FieldPath]) -> dict[str, Any]:
    """The fields that a packet is found by and keeps on record: masked, and without Dispatcher's own."""
    kept = masked({name: value for name, value in fields.items() if name not in INTERNAL_FIELDS}, paths)
    if RESEND in kept:  # the rest of it is the message itself
        kept[RESEND] = {name: kept[RESEND][name] for name in ("packet", "person")}
    return kept


def _masked_at(value: Any, path: FieldPath) -> Any:
    if isinstance(value, list):
        return [_masked_at(each, path) for each in value]
    if not isinstance(value, dict):
        return MASK
    return {
        key: _masked_at(inner, path[1:]) if not path or key.casefold() == path[0].casefold() else inner
        for key, inner in value.items()
    }


def masked_message(message: str, fields: Mapping[str, Any], paths: Collection[FieldPath]) -> str:
    """A message about a packet, without the values of these fields where it quotes them.

    A value that is also that of a field which shows is left, since masking it would give the password away.
    """
    if not paths:
        return message
    hidden = {*_texts(dict(fields))} - {*_texts(masked(fields, paths))} - {""}
    for value in hidden:
        for quote in "\"'":
            message = message.replace(f"{quote}{value}{quote}", f"{quote}{MASK}{quote}")
    message = name_masker(fields, paths)(message)
    names = {path[-1].casefold() for path in paths}
    return "\n".join(_without_values_of(names, line) for line in message.split("\n"))


def name_masker(fields: Mapping[str, Any], paths: Collection[FieldPath]) -> Callable[[str], str]:
    """A function that masks these fields' values where a template has put them into a file's name or a path.

    A value that is a word of a field which shows is left. So is a very short one, which may be a line's number.
    """
    shown = {*_texts(masked(fields, paths))}
    hidden = sorted({*_texts(dict(fields))} - shown, key=len, reverse=True)
    all_shown = "\n".join(shown)
    words = [
        rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
        for value in hidden
        if len(value) >= _SHORTEST_IN_NAMES
        for form in (value, without_separators(value))
    ]
    words = [word for word in words if not re.search(word, all_shown)]
    return partial(re.compile("|".join(words)).sub, MASK) if words else str


def _without_values_of(names: Collection[str], line: str) -> str:
    """A value that was refused never became a field. So in a line that names one, only names and labels stay."""

    def is_name(quoted: re.Match[str]) -> bool:
        return quoted[2].casefold() in names

    if not any(map(is_name, _QUOTED.finditer(line))):
        return line
    return _QUOTED.sub(lambda quoted: quoted[0] if quoted[1] or is_name(quoted) else f'"{MASK}"', line)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    else:
        yield from (str(value), str(value).strip())
