"""Paths, addresses and queue names with fields in them. No field's value may lead to someone else's place."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from msgspec import Struct

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render_marked
from dispatcher_gui.model.names import without_separators
from dispatcher_gui.model.template_fields import PLACEHOLDER, parsed

_SEPARATOR = re.compile(r"[/\\]")
_MARK = "\x01"
"""Stands around each field's number and value while the template is filled in."""
_TRUSTED_FIELDS = frozenset({"folder", "member", "origin", "date", "now", "ext", "file"})
"""Fields that aren't read from a cell, document or mail."""


class Role(Enum):
    """What a span of a filled template may hold."""

    TRUSTED = auto()
    """The template's own text, or one of our own fields. It may be blank, and may name several folders."""
    DATE = auto()
    """A formatted date, whose layout may name several folders."""
    VALUE = auto()
    """Anything else. It is one name at most."""


class Span(Struct, frozen=True):
    """A piece of a filled template: its own text, or one field's value."""

    text: str
    role: Role = Role.TRUSTED
    field: str = ""
    """As it is written in the template."""


def fill_path(template: str, fields: Mapping[str, Any]) -> str:
    """The path, with `_` for each slash in a value. Raises if a value is blank, or names no folder."""
    if "{" not in template:
        return template
    spans = _spans(template, fields)
    _require_values(template, spans)
    return "".join(without_separators(span.text) if span.role is Role.VALUE else span.text for span in spans)


def require_values(template: str, fields: Mapping[str, Any], before: str = "") -> None:
    """Raises if a value is blank, or names no folder. With `before`, it looks no further than that text."""
    spans = []
    for span in _spans(template, fields) if "{" in template else ():
        if before and not span.field and before in span.text:
            break
        spans.append(span)
    _require_values(template, spans)


def require_plain_names(template: str, fields: Mapping[str, Any]) -> None:
    """For text that may or may not be a path, and so can't be altered: a value beside a slash must be one name."""
    if "{" not in template or not _SEPARATOR.search(PLACEHOLDER.sub("", template)):
        return
    spans = _spans(template, fields)
    for before, span, after in zip(spans[::2], spans[1::2], spans[2::2], strict=False):
        if _SEPARATOR.search(before.text[-1:] + after.text[:1]):
            _require_values(template, [span])
            if span.role is Role.VALUE and _SEPARATOR.search(span.text):
                raise _refusal(template, span, f'is "{span.text[:100]}", which holds a slash')


@lru_cache(maxsize=256)
def folders_of(filename: str) -> str:
    """The start of a file name's template, as far as the last slash that is written in it."""
    masked = re.sub(r"\{[{%].*?[%}]\}", lambda field: " " * len(field[0]), filename, flags=re.DOTALL)
    folders = filename[: max(masked.rfind("/"), masked.rfind("\\"), 0)]
    return folders if "{%" not in folders or parsed(folders) else filename


def _require_values(template: str, spans: list[Span]) -> None:
    for span in spans:
        if span.role is not Role.TRUSTED and not span.text.replace(".", "").strip():
            raise _refusal(template, span, f'is "{span.text}"' if span.text.strip() else "is blank")


def _refusal(template: str, value: Span, reason: str) -> DispatcherError:
    return DispatcherError(
        f'{value.field} {reason}, so "{template}" would lead to the wrong place. Correct the value, and resubmit.'
    )


def _spans(template: str, fields: Mapping[str, Any]) -> list[Span]:
    """Text and values in turn, starting and ending with text."""
    marked, kinds = _marked(template)
    pieces = render_marked(marked, template, fields, _without_marks).split(_MARK)
    spans = [Span(pieces[0])]
    for number, value, text in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        spans += [Span(value, *kinds[int(number)]), Span(text)]
    return spans


def _without_marks(value: str) -> str:
    return value.replace(_MARK, "_")


@lru_cache(maxsize=2048)
def _marked(template: str) -> tuple[str, list[tuple[Role, str]]]:
    kinds: list[tuple[Role, str]] = []

    def mark(field: re.Match[str]) -> str:
        kinds.append((_role(field[0]), field[0]))
        return f"{_MARK}{len(kinds) - 1}{_MARK}{field[0]}{_MARK}"

    return PLACEHOLDER.sub(mark, template), kinds


def _role(field: str) -> Role:
    template: Any = parsed(field)
    return _role_of(template.body[0].nodes[0]) if template else Role.VALUE


def _role_of(node: Any) -> Role:
    from jinja2.nodes import Call, Concat, CondExpr, Filter, Getattr, Name, Or

    match node:
        case CondExpr(expr1=first, expr2=second) | Or(left=first, right=second):
            return _strictest([first, second])
        case Concat(nodes=parts):
            return _strictest(parts)
        case _ if {
            name.name for name in (node, *node.find_all(Name)) if isinstance(name, Name)
        } <= _TRUSTED_FIELDS:
            return Role.TRUSTED
        case Filter(name="date") | Call(node=Getattr(attr="strftime")):
            return Role.DATE
        case Filter(name="lower" | "upper" | "title" | "trim", node=inner):
            return _role_of(inner)
    return Role.VALUE


def _strictest(nodes: list[Any]) -> Role:
    return max((_role_of(node) for node in nodes if node is not None), key=lambda role: role.value)
