"""Hides a packet's password in what is shown of its messages: subjects, names, paths and texts."""

import html
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.masked_fields import MASK, FieldPath, fields_used, is_masked, name_masker
from dispatcher_gui.model.names import without_separators
from dispatcher_gui.model.packets import with_typed_values
from dispatcher_gui.model.template_fields import PLACEHOLDER
from dispatcher_gui.model.toml_texts import texts

Mask = Callable[[str], str]
_NOT_SHOWN = {"protect", "when"}


@dataclass(frozen=True)
class PasswordMasks:
    """Makes the mask for each packet of one profile.

    A password is found by what the targets' placeholders make of it, so a filter or a short value doesn't let it
    through. Its plain value is masked as well, for template files.
    """

    paths: frozenset[FieldPath] = frozenset()
    """The fields that are passwords."""
    placeholders: frozenset[str] = frozenset()
    """Those that put one of these fields into a message."""

    @classmethod
    def of_targets(cls, paths: frozenset[FieldPath], targets: Iterable[BaseModel]) -> "PasswordMasks":
        settings = [target.model_dump(exclude=_NOT_SHOWN) for target in targets] if paths else []
        placeholders = frozenset(
            placeholder
            for _, text in texts(settings)
            for placeholder in PLACEHOLDER.findall(text)
            if any(is_masked(field, paths) for field in fields_used(placeholder))
        )
        return cls(paths, placeholders)

    def __or__(self, other: "PasswordMasks") -> "PasswordMasks":
        return PasswordMasks(self.paths | other.paths, self.placeholders | other.placeholders)

    def of(self, fields: dict[str, Any]) -> Mask:
        if not self.paths:
            return str
        spellings = set()
        for placeholder in self.placeholders:
            with suppress(DispatcherError):  # then it is in no message either
                text = render(placeholder, with_typed_values(fields)).strip()
                spellings |= {text, without_separators(text), html.escape(text)}
        longest_first = sorted(spellings - {""}, key=len, reverse=True)
        plain = name_masker(fields, self.paths)
        if not longest_first:
            return plain
        filled_in = re.compile("|".join(map(re.escape, longest_first)))
        return lambda text: plain(filled_in.sub(MASK, text))
