"""A task packet while it is being built: a tree that may be incomplete."""

import getpass
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any

from lxml import etree

from dispatcher_gui.model import task_xml
from dispatcher_gui.model.task_grammar import Rule, packet_rule

_SMALL = 400
_FIRST = {
    "Segment": {"description": ""},
    "Source": {"reference": ""},
    "Target": {"type": "email"},
    "Location": {"address": ""},
}


@dataclass(eq=False)
class Node:
    rule: Rule
    values: dict[str, Any]
    """By the fields of the rule's model. One that is left out has its default."""
    children: tuple["Node", ...] = ()
    """Replaced whole, since another thread may be writing the tree out."""

    def get(self, name: str) -> Any:
        return self.values.get(name, getattr(self.rule.model, name, ""))


def blank(rule: Rule) -> Node:
    """With one of everything below it, since no level may be empty."""
    node = Node(rule, dict(_FIRST.get(rule.name, {})), (blank(rule.child),) if rule.child else ())
    if rule.name == "Packet":
        node.values = {"date": date.today().isoformat(), "source": "Dispatcher"}
        with suppress(KeyError, OSError):  # a container's account may have no name
            node.values["user"] = getpass.getuser()
    return node


def _file(packets: Sequence[Node]) -> Node:
    return Node(replace(packet_rule(), name="xml", attributes=(), child=packet_rule()), {}, tuple(packets))


def new_file() -> Node:
    """The top of the tree is the file, whose children are its packets."""
    return _file([blank(packet_rule())])


def read(data: bytes) -> Node:
    """Raises `PacketError` if it isn't sound."""
    return _file([_node(packet, packet_rule()) for packet in task_xml.parse(data)])


def parts(node: Node) -> Iterator[Node]:
    """All that is below it, in the order of the XML."""
    for child in node.children:
        yield child
        yield from parts(child)


def is_small(file: Node) -> bool:
    """Whether all of it can be shown, and written afresh at each key."""
    return next(islice(parts(file), _SMALL, None), None) is None


def excerpt(path: Sequence[Node]) -> Node:
    """Only the way down to the last of `path`, and the first of everything below that."""
    below = path[1:] or path[0].children[:1]
    return replace(path[0], children=(excerpt(below),) if below else ())


def _node(element: Any, rule: Rule) -> Node:
    values = {each.field: getattr(element, each.field) for each in rule.attributes}
    content = getattr(element, rule.field)
    if rule.child is None:
        return Node(rule, values | {rule.field: content})
    return Node(rule, values, tuple(_node(child, rule.child) for child in content))


def write(file: Node) -> bytes:
    packets = [task_xml.write(_element(packet)) for packet in file.children]
    if len(packets) == 1:
        return packets[0]
    wrapper = etree.Element("xml")
    wrapper.extend([etree.fromstring(packet) for packet in packets])
    etree.indent(wrapper)
    return etree.tostring(wrapper, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _element(node: Node) -> Any:
    rule = node.rule
    content = tuple(map(_element, node.children)) if rule.child else node.get(rule.field)
    return rule.model(
        **{each.field: node.get(each.field) for each in rule.attributes}, **{rule.field: content}
    )
