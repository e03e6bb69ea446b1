"""Reads a settings model's annotations as the few shapes that forms know."""

from dataclasses import asdict, dataclass, replace
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from dispatcher_gui.model.forms import Hint

Kind = Literal["text", "number", "flag", "choice", "list", "map", "section", "either"]


@dataclass(frozen=True)
class FieldShape:
    """What a form needs to know of a field's type in order to choose its editor."""

    kind: Kind
    widget: str | None = None
    rare: bool = False
    offers: str | None = None
    optional: bool = False
    choices: tuple[Any, ...] = ()
    names: tuple[str, ...] = ()
    """The titles of the choices, if their values aren't readable as they are."""
    parts: tuple["FieldShape", ...] = ()
    """A list's item, a map's key and value, or the alternatives."""
    model: type[BaseModel] | None = None
    numeric: bool = False
    """Whether text that is all digits is stored as a number."""

    @property
    def is_plain(self) -> bool:
        return self.kind in ("text", "number", "choice")

    @property
    def fits_a_line(self) -> bool:
        return self.is_plain and self.widget != "secret"


@dataclass(frozen=True)
class FormField:
    """One key of a settings model, as a form shows it."""

    key: str
    title: str
    shape: FieldShape
    help: str = ""
    default: Any = None
    required: bool = False


@cache
def fields_of(model: type[BaseModel]) -> tuple[FormField, ...]:
    """Returns a model's own fields, and then those that all targets, or all sources of files, share."""
    from dispatcher_gui.model.profiles import OutputSettings, TargetSettings
    from dispatcher_gui.model.table_settings import FileSourceSettings, TableSettings

    shared = OutputSettings.model_fields if issubclass(model, TargetSettings) else {}
    if issubclass(model, FileSourceSettings):
        shared = TableSettings.model_fields | {"sheet": FileSourceSettings.model_fields["sheet"]}
    inherited = {(name, info.description) for name, info in shared.items()}
    infos = model.model_fields
    names = sorted(
        infos, key=lambda name: ((name, infos[name].description) in inherited, name == "data_type")
    )
    return tuple(_field(name, infos[name]) for name in names)


def _field(name: str, info: FieldInfo) -> FormField:
    default = None if info.is_required() or info.default_factory else info.default
    title = info.title or name.replace("_", " ").capitalize()
    shape = _with_hints(shape_of(info.annotation), info.metadata)
    return FormField(info.alias or name, title, shape, info.description or "", default, info.is_required())


def _with_hints(shape: FieldShape, metadata: Any) -> FieldShape:
    for hint in metadata:
        if isinstance(hint, Hint):
            shape = replace(shape, **{name: value for name, value in asdict(hint).items() if value})
    return shape


def shape_of(annotation: Any) -> FieldShape:
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return _with_hints(shape_of(arguments[0]), arguments[1:])
    if origin in (Union, UnionType):
        shapes = [shape_of(member) for member in arguments if member is not NoneType]
        return replace(_union(shapes), optional=NoneType in arguments)
    if origin is Literal:
        return FieldShape("choice", choices=arguments)
    if origin in (list, tuple, set, frozenset):
        return FieldShape("list", parts=(shape_of(arguments[0] if arguments else str),))
    if origin is dict:
        return FieldShape("map", parts=tuple(map(shape_of, arguments or (str, str))))
    if isinstance(origin, type) and issubclass(origin, BaseModel):
        return FieldShape("section", model=origin)
    if isinstance(origin, type) and issubclass(origin, Enum):
        return FieldShape("choice", choices=tuple(member.value for member in origin))
    if origin is bool:
        return FieldShape("flag")
    return FieldShape("number", numeric=True) if origin in (int, float) else FieldShape("text")


def _union(shapes: list[FieldShape]) -> FieldShape:
    if len(shapes) == 1:
        return shapes[0]
    if all(shape.kind == "choice" for shape in shapes):
        return FieldShape("choice", choices=tuple(choice for shape in shapes for choice in shape.choices))
    plain = [shape for shape in shapes if shape.is_plain or shape.kind == "flag"]
    others = [shape for shape in shapes if shape not in plain]
    widget = next((shape.widget for shape in plain if shape.widget), None)
    text = FieldShape("text", widget, numeric=any(shape.numeric for shape in plain))
    parts = (text, *others) if plain else tuple(others)
    return FieldShape("either", parts=parts) if len(parts) > 1 else parts[0]
