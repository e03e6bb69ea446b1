"""The short templates and conditions in a target's settings."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from dispatcher_gui.model.condition_hints import hint_for
from dispatcher_gui.model.conditions import without_braces
from dispatcher_gui.model.errors import DispatcherError

if TYPE_CHECKING:
    from dispatcher_gui.model.timed_sandbox import TimedTemplate

Escape = Callable[[str], str]
_BEFORE_CONDITION, _AFTER_CONDITION = "{{ not not (", ") }}"


def render(text: str, fields: Mapping[str, Any], escape: Escape | None = None) -> str:
    """`text` with its fields filled in. `escape` is applied to each value, and not to the text around it."""
    if "{" not in text:
        return text
    from dispatcher_gui.model.template_cells import with_cells

    template = _compiled(text, escape)
    try:
        return template.render(with_cells(fields, for_condition=text.startswith(_BEFORE_CONDITION)))
    except Exception as error:
        why, known = str(error) or "it is too large", ", ".join(sorted(fields))
        if isinstance(error, TypeError) and "not supported between" in why and "'str'" in why:
            why = "it compares a text with a number or a date. Read the field as a number or a date"
        what = f'"{text}" can\'t be filled in'
        if text.startswith(_BEFORE_CONDITION):
            what = (
                f'The condition "{text[len(_BEFORE_CONDITION) : -len(_AFTER_CONDITION)]}" can\'t be decided'
            )
        raise DispatcherError(f"{what}: {why}. The fields are: {known}.") from None


def render_marked(marked: str, template: str, fields: Mapping[str, Any], escape: Escape) -> str:
    """Renders `marked`, a copy of `template` with marks added. An error quotes what the user wrote."""
    try:
        return render(marked, fields, escape)
    except DispatcherError as error:
        raise DispatcherError(str(error).replace(marked, template)) from None


def holds(condition: str, fields: Mapping[str, Any]) -> bool:
    if not condition:
        return True
    if "ext" in condition and isinstance(extension := fields.get("ext"), str):
        fields = {**fields, "ext": _Extension(extension)}
    return render(as_template(condition), fields) == "True"


class _Extension(str):
    """A file's extension, which is the same in any letter case: SCAN.PDF must not slip past `ext == 'pdf'`."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self.lower() == other.lower()

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def as_template(condition: str) -> str:
    return _BEFORE_CONDITION + without_braces(condition) + _AFTER_CONDITION


def check_condition(condition: str) -> None:
    try:
        _compiled(as_template(condition), None)
    except DispatcherError as error:
        bare = without_braces(condition)
        unknown = re.search(r"No (?:filter|test) named .*", str(error))
        hint = unknown[0] if unknown else hint_for(bare)
        raise DispatcherError(f"“{bare}” is not a valid condition. {hint}") from None


def check(text: str) -> None:
    if "{" in text:
        _compiled(text, None)


@lru_cache(maxsize=2048)
def _compiled(text: str, escape: Escape | None) -> "TimedTemplate":
    # Imported late: most profiles have no templates, and most commands never render one.
    from jinja2 import TemplateSyntaxError

    from dispatcher_gui.model.timed_sandbox import TimedTemplate

    def finalize(value: object) -> str:
        shown = "" if value is None else str(value)
        return escape(shown) if escape else shown

    try:
        return TimedTemplate(text, finalize)
    except TemplateSyntaxError as error:
        raise DispatcherError(f'"{text}" is not a valid template: {error.message}') from None
    except (RecursionError, SyntaxError, ValueError):  # from compiling the Python that it becomes
        why = "it is nested too deeply, or holds a number that is too long"
        raise DispatcherError(f'"{text}" is not a valid template: {why}.') from None
