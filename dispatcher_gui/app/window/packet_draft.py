"""A task packet while it is being built: a tree that may be incomplete."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any

from lxml import etree

from dispatcher_gui.model import task_xml
from dispatcher_gui.model.task_grammar import ElementRule, packet_rule
from dispatcher_gui.system.accounts import current_user

_MAX_SMALL_NODES = 400
_INITIAL_VALUES = {
    "Segment": {"description": ""},
    "Source": {"reference": ""},
    "Target": {"type": "email"},
    "Location": {"address": ""},
}


@dataclass(eq=False)
class PacketNode:
    """One element of a task packet, such as a segment or a target, while it is being edited."""

    rule: ElementRule
    values: dict[str, Any]
    """The element's values, by the field names of the rule's model. A missing one has its default."""
    children: tuple["PacketNode", ...] = ()
    """A tuple that is replaced on each change, since another thread may be writing the tree out."""

    def get(self, name: str) -> Any:
        return self.values.get(name, getattr(self.rule.model, name, ""))


def blank(rule: ElementRule) -> PacketNode:
    """Returns a new node with one child at each level below it, since no level may be empty."""
    node = PacketNode(
        rule, dict(_INITIAL_VALUES.get(rule.name, {})), (blank(rule.child),) if rule.child else ()
    )
    if rule.name == "Packet":
        node.values = {"date": date.today().isoformat(), "source": "Dispatcher", "user": current_user()}
    return node


def _file_node(packets: Sequence[PacketNode]) -> PacketNode:
    return PacketNode(
        replace(packet_rule(), name="xml", attributes=(), child=packet_rule()), {}, tuple(packets)
    )


def new_file() -> PacketNode:
    """The top of the tree is the file, whose children are its packets."""
    return _file_node([blank(packet_rule())])


def read(data: bytes) -> PacketNode:
    """Raises `PacketError` if the XML isn't a valid task packet."""
    return _file_node([_node(packet, packet_rule()) for packet in task_xml.parse(data)])


def parts(node: PacketNode) -> Iterator[PacketNode]:
    """Yields all the nodes below this one, in the order of the XML."""
    for child in node.children:
        yield child
        yield from parts(child)


def is_small(file: PacketNode) -> bool:
    """Whether the whole file can be shown, and written again at each keystroke."""
    return next(islice(parts(file), _MAX_SMALL_NODES, None), None) is None


def excerpt(path: Sequence[PacketNode]) -> PacketNode:
    """Returns a tree of only the nodes on `path`, and the first child at each level below it."""
    below = path[1:] or path[0].children[:1]
    return replace(path[0], children=(excerpt(below),) if below else ())


def _node(element: Any, rule: ElementRule) -> PacketNode:
    values = {attribute.field: getattr(element, attribute.field) for attribute in rule.attributes}
    content = getattr(element, rule.field)
    if rule.child is None:
        return PacketNode(rule, values | {rule.field: content})
    return PacketNode(rule, values, tuple(_node(child, rule.child) for child in content))


def write(file: PacketNode) -> bytes:
    packets = [task_xml.write(_element(packet)) for packet in file.children]
    if len(packets) == 1:
        return packets[0]
    wrapper = etree.Element("xml")
    wrapper.extend([etree.fromstring(packet) for packet in packets])
    etree.indent(wrapper)
    return etree.tostring(wrapper, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _element(node: PacketNode) -> Any:
    rule = node.rule
    content = tuple(map(_element, node.children)) if rule.child else node.get(rule.field)
    return rule.model(
        **{attribute.field: node.get(attribute.field) for attribute in rule.attributes},
        **{rule.field: content},
    )
