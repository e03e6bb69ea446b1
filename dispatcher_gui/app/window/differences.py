"""Says in words how one version of a profile or template differs from another."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

from dispatcher_gui.app.window.profile_settings import ProfileSection, sections_of
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.field_shapes import FieldShape, fields_of
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.text_encodings import recognise
from dispatcher_gui.model.units import format_size
from dispatcher_gui.model.validation import InvalidError, parse_toml

_LONGEST_VALUE = 160
_MOST_LINES = 5000
"""Comparing longer templates line by line would take too long."""


def between_profiles(old: bytes, new: bytes) -> list[str]:
    try:
        after = parse_toml(new.decode(), "The file")
    except InvalidError:
        return ["The file was saved with a mistake, and couldn't be read."]
    try:
        before = parse_toml(old.decode(), "The file")
    except InvalidError:
        return ["A mistake in the file was corrected.", *between_templates(old, new)]
    return [*_section_changes(before, after)] or ["Only comments or layout changed."]


def _section_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[str]:
    old_sections, new_sections = [*sections_of(before)], [*sections_of(after)]
    pairs = _paired(old_sections, new_sections)
    for old in old_sections:
        if old.where not in (paired.where for paired in pairs.values()):
            yield f"{old.title} was removed{_with_values(old)}."
    for new in new_sections:
        if new.where not in pairs:
            yield f"{new.title} was added{_with_values(new)}."
            continue
        old = pairs[new.where]
        for key in {**old.values, **new.values}:
            field = new.field(key)
            if (was := old.values.get(key)) != (value := new.values.get(key)):
                change = _value_change(field.shape, was, value)
                yield f"{new.title}{': ' if new.title else ''}“{field.title}” {change}."
    for group in "steps", "targets":
        order = [pairs[new.where].where for new in new_sections if new.group == group and new.where in pairs]
        if order != sorted(order):
            yield f"The {group} were put in another order."


def _paired(old: Sequence[ProfileSection], new: Sequence[ProfileSection]) -> dict[object, ProfileSection]:
    """The old section of each new one, by the new one's place. Those with most in common are paired first."""

    def likeness(pair: tuple[ProfileSection, ProfileSection]) -> tuple[bool, int]:
        first, second = pair[0].values, pair[1].values
        return first == second, sum(second.get(key) == value for key, value in first.items())

    candidates = [(a, b) for a in old for b in new if (a.group, a.type) == (b.group, b.type)]
    pairs: dict[object, ProfileSection] = {}
    for first, second in sorted(candidates, key=likeness, reverse=True):
        if second.where not in pairs and all(first is not paired for paired in pairs.values()):
            pairs[second.where] = first
    return pairs


def _with_values(section: ProfileSection) -> str:
    fields = (section.field(key) for key in section.values)
    said = "; ".join(f"{field.title}: {_said(field.shape, section.values[field.key])}" for field in fields)
    return f", with {said}" if said else ""


def _value_change(shape: FieldShape, old: Any, new: Any) -> str:
    if old is None:
        return f"was set to {_said(shape, new)}"
    if new is None:
        return f"was cleared. It had been {_said(shape, old)}"
    if shape.widget == "secret":
        return "was replaced"
    if isinstance(old, list) and isinstance(new, list):
        added, removed = [item for item in new if item not in old], [item for item in old if item not in new]
        changes = [
            f"{verb} {_said(shape, items)}" for verb, items in (("gained", added), ("lost", removed)) if items
        ]
        return ", and ".join(changes) or "was put in another order"
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _LONGEST_VALUE:
        old, new = _differing_parts(old, new)
    return f"was changed from {_said(shape, old)} to {_said(shape, new)}"


def _said(shape: FieldShape, value: Any) -> str:
    item = shape.parts[-1] if shape.parts else shape
    if isinstance(value, list):
        return ", ".join(_said(item, inner) for inner in value) or "nothing"
    if isinstance(value, dict):
        fields = {field.key: field for field in (fields_of(item.model) if item.model else ())}
        entries = (
            f"{fields[key].title}: {_said(fields[key].shape, inner)}"
            if key in fields
            else f"{key}: {_said(item, inner)}"
            for key, inner in value.items()
        )
        return f"({'; '.join(entries)})"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if shape.widget == "secret":
        return "a stored password"
    if shape.names and value in shape.choices:
        value = shape.names[shape.choices.index(value)]
    return _quoted(value) if isinstance(value, str) else str(value)


def _quoted(text: str) -> str:
    text = with_markers(" ".join(text.split()))
    return f"“{text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + '…'}”"


def _differing_parts(old: str, new: str) -> tuple[str, str]:
    """Leaves out most of the start that two long texts share."""
    shared = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    start = max(shared - 30, 0)
    return (f"…{old[start:]}", f"…{new[start:]}") if start else (old, new)


def between_templates(old: bytes, new: bytes) -> list[str]:
    before, after = _lines(old), _lines(new)
    if before is None or after is None:
        return [f"The file of {format_size(len(old))} was replaced by one of {format_size(len(new))}."]
    changes = []
    for kind, old_start, old_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
        removed, added = " ".join(before[old_start:old_end]), " ".join(after[start:end])
        if kind == "replace":
            if max(len(removed), len(added)) > _LONGEST_VALUE:
                removed, added = _differing_parts(removed, added)
            changes.append(f"Line {start + 1} was changed from {_quoted(removed)} to {_quoted(added)}.")
        elif kind == "insert":
            changes.append(f"Added {counted(end - start, 'line')} at line {start + 1}: {_quoted(added)}.")
        elif kind == "delete":
            count = counted(old_end - old_start, "line")
            changes.append(f"Removed {count} at line {start + 1}: {_quoted(removed)}.")
    return changes or ["Only the way that the text is saved changed."]


def _lines(content: bytes) -> list[str] | None:
    found = None if content.startswith(b"%PDF") else recognise(content)
    lines = found[0].splitlines() if found else None
    return lines if lines is not None and len(lines) <= _MOST_LINES else None
