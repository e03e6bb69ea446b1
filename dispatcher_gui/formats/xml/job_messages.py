"""The job service's messages as XML. An element has its field's name, and a list repeats it."""

from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

from lxml import etree
from pydantic import ValidationError

from dispatcher_gui.model.jobs import Fault, JobError
from dispatcher_gui.model.packages import ServiceMessage, storable
from dispatcher_gui.model.xml_limits import MOST_ATTRIBUTES, line_with_too_many_attributes

NAMESPACE = "urn:dispatcher:jobs"
Element = etree._Element
W = TypeVar("W", bound=ServiceMessage)
_NIL = "{http://www.w3.org/2001/XMLSchema-instance}nil"
_MOST_SHOWN = 5


def parse(data: bytes) -> Element:
    if line_with_too_many_attributes(data):
        raise JobError(
            Fault.MALFORMED, f"An element of the message has more than {MOST_ATTRIBUTES:,} attributes."
        )
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, huge_tree=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise JobError(Fault.MALFORMED, f"The message is not well-formed XML: {error.msg}.") from None
    if root.getroottree().docinfo.doctype:
        raise JobError(Fault.MALFORMED, "The message has a DOCTYPE. Leave that out.")
    return root


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def read(model: type[W], element: Element) -> W:
    return checked(model, _values(model, element))


def checked(model: type[W], values: object) -> W:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise malformed(error.errors()) from None


def malformed(problems: Any) -> JobError:
    """From pydantic's list of what is wrong."""
    messages = []
    for problem in problems[:_MOST_SHOWN]:
        field = ".".join(map(str, problem["loc"]))[:200]
        message = problem["msg"].removeprefix("Value error, ")
        messages.append(": ".join(filter(None, (field, message))))
    more = f"; and {len(problems) - _MOST_SHOWN:,} more" if len(problems) > _MOST_SHOWN else ""
    return JobError(Fault.MALFORMED, storable(f"The message is not valid. {'; '.join(messages)}{more}."))


@cache
def _shapes(model: type[ServiceMessage]) -> dict[str, tuple[Any, type[ServiceMessage] | None]]:
    """For each element: `list` or `dict` if it is one, and the model of what it holds."""
    shapes = {}
    for name, field in model.model_fields.items():
        inner = (hint for hint in (field.annotation, *get_args(field.annotation)) if isinstance(hint, type))
        inner_model = next((hint for hint in inner if issubclass(hint, ServiceMessage)), None)
        shapes[field.alias or name] = get_origin(field.annotation), inner_model
    return shapes


def _values(model: type[ServiceMessage], element: Element) -> dict[str, Any]:
    values: dict[str, Any] = {}
    shapes = _shapes(model)
    for child in element:
        name = name_of(child)
        if name not in shapes:
            raise _misplaced(child, f"can't be in {name_of(element)}, which takes {', '.join(shapes)}")
        if child.get(_NIL) in ("true", "1"):
            continue
        container, inner_model = shapes[name]
        value: Any
        if container is dict:
            value = {fact.get("name"): _text(fact) for fact in child}
        else:
            value = _values(inner_model, child) if inner_model else _text(child)
        if container is list:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise _misplaced(child, "is there twice")
        else:
            values[name] = value
    return values


def _text(element: Element) -> str:
    if len(element):
        raise _misplaced(element, "must hold only text")
    return element.text or ""


def _misplaced(element: Element, reason: str) -> JobError:
    return JobError(Fault.MALFORMED, f"Line {element.sourceline}: {name_of(element)[:80]} {reason}.")


def element_of(name: str, *parts: ServiceMessage) -> Element:
    root = etree.Element(f"{{{NAMESPACE}}}{name}", nsmap={None: NAMESPACE})
    for part in parts:
        _fill(root, part.model_dump(mode="json", by_alias=True, exclude_none=True))
    return root


def write(name: str, message: ServiceMessage) -> bytes:
    return etree.tostring(
        element_of(name, message), encoding="UTF-8", xml_declaration=True, pretty_print=True
    )


def _fill(parent: Element, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        for item in value if isinstance(value, list) else (value,):
            child = etree.SubElement(parent, f"{{{NAMESPACE}}}{name}")
            if name in ("origin", "notes"):
                for key, text in item.items():
                    etree.SubElement(child, f"{{{NAMESPACE}}}fact", name=key).text = text
            elif isinstance(item, dict):
                _fill(child, item)
            else:
                child.text = storable(str(item))
