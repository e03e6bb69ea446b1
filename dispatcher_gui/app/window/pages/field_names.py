"""Suggests a name for a field."""

import re
from collections.abc import Collection

from dispatcher_gui.model.names import unused_name
from dispatcher_gui.steps.contract import field_name

_SAYS_NUMBER = {"no", "nr", "number", "num", "nummer", "n"}
_OTHER_MEANINGS = {"date", "folder", "origin", "file", "secret", "range", "dict", "self", "loop"}
_WORDS_OF_TEMPLATES = {"and", "or", "not", "in", "is", "if", "else", "true", "false", "none"}


def suggested_name(label: str, fallback: str, taken: Collection[str]) -> str:
    """For the label "Account no:" it is account."""
    words = re.findall(r"[^\W\d_]+", label.lower())[-3:]
    name = "_".join([word for word in words if word not in _SAYS_NUMBER] or words) or fallback
    name = f"document_{name}" if name_problem(name, ()) else name
    name = fallback if name_problem(name, ()) else name
    return unused_name(name, taken, "_{}")


def name_problem(name: str, taken: Collection[str]) -> str:
    """Why a field that is made by pointing can't have this name."""
    try:
        field_name(name)
    except ValueError as error:
        return f"{error}."
    if name in _OTHER_MEANINGS or name.lower() in _WORDS_OF_TEMPLATES:
        return f'"{name}" is a name that Dispatcher already uses. Choose another name.'
    return f'another field is called "{name}".' if name in taken else ""
