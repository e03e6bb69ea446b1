"""The field types that settings models are made of. One model drives validation, the form and the reference page.

A field's `title` is its label and its `description` its help. A `Hint` among its annotations picks the widget.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from dispatcher_gui.model import expressions
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.template_fields import PLACEHOLDER
from dispatcher_gui.model.units import parse_duration, parse_size

Widget = Literal[
    "folder",
    "file",
    "secret",
    "duration",
    "size",
    "text",
    "multiline",
    "data_type",
    "template",
    "letterhead",
    "cron",
    "profile",
    "row",
]
Offer = Literal["patterns", "printers", "databases", "fields", "secrets", "conditions", "formula_conditions"]


@dataclass(frozen=True)
class Hint:
    """Tells the window how to show a setting."""

    widget: Widget | None = None
    rare: bool = False
    """Folded away under "More options"."""
    offers: Offer | None = None
    """What a button beside the field helps to write in it."""
    names: tuple[str, ...] = ()
    """What the window calls each of the choices, where their values don't speak for themselves."""


RARE = Hint(rare=True)
# Not by parsing the address: a password may hold / ? or #, and the parser's complaint would quote it.
_PASSWORD = re.compile(r"\A[^:/]*://[^:/?#\[]*:(?!\d*(?:[/?#]|\Z)|@).+@|[?&;](?i:password|passwd|pwd)=[^&;]")


class Section(BaseModel):
    """A table of a TOML file."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, populate_by_name=True)

    @classmethod
    def idle_keys(cls, written: Mapping[str, Any]) -> set[str]:
        """The keys that have no effect beside these, which a form leaves out. `written` may not be valid yet."""
        return set()


def _reference(value: str) -> str:
    if value and not re.fullmatch(r"(keyring|env|file):.+", value):
        raise ValueError(
            "a password can't be written here. Store it with `dispatcher secret set NAME` and write "
            '"keyring:NAME", or write "env:NAME" or "file:PATH"'
        )
    return value


def _without_password(url: str) -> str:
    bare = PLACEHOLDER.sub("", url)
    if _PASSWORD.search(bare):
        raise ValueError('leave the password out of the address, and set `password = "keyring:NAME"` instead')
    return url


def _compiles(text: str, check: Callable[[str], None] = expressions.check) -> str:
    try:
        check(text)
    except DispatcherError as error:
        raise ValueError(str(error)) from None
    return text


def _condition(text: str) -> str:
    return text and _compiles(text, expressions.check_condition)


def _encoding(name: str) -> str:
    try:
        "a".encode(name or "utf-8")
    except LookupError:
        raise ValueError(
            f'"{name}" is not a text encoding. Usual ones are utf-8, utf-16 and cp1252'
        ) from None
    return name


def listed(value: Any) -> Any:
    """Lets a list of one be written without its brackets."""
    return [value] if isinstance(value, str | dict) else value


Duration = Annotated[float, BeforeValidator(parse_duration), Hint("duration")]
Size = Annotated[int, BeforeValidator(parse_size), Hint("size")]
Secret = Annotated[str, AfterValidator(_reference), Hint("secret")]
Text = Annotated[str, AfterValidator(_compiles), Hint("text", offers="fields")]
"""A template over the packet's fields."""
Wording = Text
"""A name or a subject, which people compose from the usual fields."""
LongText = Annotated[str, AfterValidator(_compiles), Hint("multiline", offers="fields")]
TextList = Annotated[list[Text], BeforeValidator(listed)]
Expression = Annotated[str, AfterValidator(_condition)]
"""A field, or a calculation with fields, as it is written between a template's braces."""
Condition = Annotated[Expression, Hint(offers="conditions")]
FormulaCondition = Annotated[str, Hint(offers="formula_conditions")]
"""A condition on a table's columns, in SQL."""
NO_PASSWORD = AfterValidator(_without_password)
Url = Annotated[str, Field(min_length=1), NO_PASSWORD]
FolderPath = Annotated[str, Hint("folder")]
FilePath = Annotated[str, Hint("file")]
FilePaths = Annotated[list[Annotated[FilePath, Field(min_length=1)]], BeforeValidator(listed)]
Encoding = Annotated[str, AfterValidator(_encoding)]
DataTypeName = Annotated[str, AfterValidator(str.lower), Hint("data_type")]
IfExists = Literal["number", "backup", "append", "replace", "error"]
IF_EXISTS_WORDS = {
    "number": "Number the new one",
    "backup": "Rename the old one",
    "append": "Add to its end",
    "replace": "Replace it",
    "error": "Report an error",
}
