"""A task packet while it is being built: a tree that may be incomplete."""

import getpass
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from dispatcher_gui.model import task_xml
from dispatcher_gui.model.task_grammar import Rule, packet_rule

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
    children: list["Node"] = field(default_factory=list)

    def get(self, name: str) -> Any:
        return self.values.get(name, getattr(self.rule.model, name, ""))


def blank(rule: Rule) -> Node:
    """With one of everything below it, since no level may be empty."""
    return Node(rule, dict(_FIRST.get(rule.name, {})), [blank(rule.child)] if rule.child else [])


def new_packet() -> Node:
    root = blank(packet_rule())
    root.values = {"date": date.today().isoformat(), "source": "Dispatcher"}
    with suppress(KeyError, OSError):  # a container's account may have no name
        root.values["user"] = getpass.getuser()
    return root


def read(data: bytes) -> list[Node]:
    """Each packet of a file. Raises `PacketError` if it isn't sound."""
    return [_node(packet, packet_rule()) for packet in task_xml.parse(data)]


def _node(element: Any, rule: Rule) -> Node:
    values = {each.field: getattr(element, each.field) for each in rule.attributes}
    content = getattr(element, rule.field)
    if rule.child is None:
        return Node(rule, values | {rule.field: content})
    return Node(rule, values, [_node(child, rule.child) for child in content])


def write(root: Node) -> bytes:
    return task_xml.write(_element(root))


def _element(node: Node) -> Any:
    rule = node.rule
    content = tuple(map(_element, node.children)) if rule.child else node.get(rule.field)
    return rule.model(
        **{each.field: node.get(each.field) for each in rule.attributes}, **{rule.field: content}
    )
