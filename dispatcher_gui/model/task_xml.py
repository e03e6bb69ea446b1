"""Reads and writes task packets."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice, takewhile
from typing import Any

from lxml import etree

from dispatcher_gui.model.task_grammar import Attribute, ElementRule, packet_rule
from dispatcher_gui.model.tasks import MOST_PROBLEMS, PacketError, TaskPacket, limit_problems
from dispatcher_gui.model.xml_limits import MOST_ATTRIBUTES, line_with_too_many_attributes

Node = etree._Element
_FOR_VALIDATORS = ("{http://www.w3.org/2001/XMLSchema-instance}", "{http://www.w3.org/XML/1998/namespace}")
_DECLARED = re.compile(r"""<\?xml\s[^>]*encoding\s*=\s*["']([\w.-]+)["'][^>]*>""")
_NO_ENTITIES = "Entities are never expanded: write the text itself, and remove the DOCTYPE."
# The engine itself reads packets, so these keep its work in proportion to a packet's size.
MOST_PACKETS = 100_000
LONGEST_VALUE = 4096
"""The limit for values below `Packet`, since they are repeated for each location that they apply to."""
_LONGEST_NAMESPACES = 2000
_MOST_ATTRIBUTES_READ = 50


def parse(data: bytes) -> list[TaskPacket]:
    """All the packets of a file. Raises `PacketError` with every problem in it."""
    problems: list[str] = []
    packets = [_Reader(problems).read(node, packet_rule()) for node in find_packets(data, problems)]
    if problems:
        raise PacketError(limit_problems(problems))
    return packets


def find_packets(data: bytes, problems: list[str]) -> list[Node]:
    """The `Packet` elements, not yet read. What is wrong outside them is added to `problems`."""
    try:
        root = _document(data)
    except PacketError as error:
        problems.extend(error.problems)
        return []
    if _local(root.tag) == "Packet":
        return [root]
    reader = _Reader(problems)
    if _local(root.tag) != "xml":
        reader.unknown(root, f"<{_local(root.tag)}> can't be the outermost element", ["Packet", "xml"])
        return []
    reader.values(root, ())
    found = (node for node in reader.children(root, ["Packet", "Schema"]) if _local(node.tag) == "Packet")
    packets = list(islice(found, MOST_PACKETS + 1))
    if len(packets) > MOST_PACKETS:
        reader.report(root, f"<xml> holds more than {MOST_PACKETS:,} packets. Split the file.")
    if not packets:
        reader.report(root, "<xml> holds no <Packet>.")
    return packets


def read_packet(node: Node, problems: list[str], first_line: int = 1) -> TaskPacket | None:
    """As much of the packet as is valid, so that its paths and conversions can be checked too."""
    packet: TaskPacket | None = _Reader(problems, first_line - 1).read(node, packet_rule())
    return packet


def cut_out(node: Node) -> tuple[bytes, int]:
    """One of a wrapper's packets as a document of its own, and the line of the wrapper where it starts."""
    copy = _document(etree.tostring(node, with_tail=False))
    first = _line(node)
    lost = first - 1
    # A tag that spanned several lines is written on one, so those lines are put back before it.
    for old, new in zip(node.iter("*"), copy.iter("*"), strict=True):
        missing, before, parent = _line(old) - _line(new) - lost, new.getprevious(), new.getparent()
        if missing > 0 and parent is not None:
            lost += missing
            if before is None:
                parent.text = (parent.text or "") + "\n" * missing
            else:
                before.tail = (before.tail or "") + "\n" * missing
    return etree.tostring(copy, encoding="utf-8"), first


def write(packet: TaskPacket) -> bytes:
    root = _node(packet, packet_rule())
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, pretty_print=True)


def _node(value: Any, rule: ElementRule) -> Node:
    node = etree.Element(rule.name)
    try:
        for attribute in rule.attributes:
            current = getattr(value, attribute.field)
            if (
                attribute.required
                or attribute.always_written
                or current != getattr(rule.model, attribute.field)
            ):
                node.set(
                    attribute.name, ("no", "yes")[current] if isinstance(current, bool) else str(current)
                )
        if rule.child is None:
            node.text = current = getattr(value, rule.field)
    except ValueError:
        raise PacketError([f"{current!r} has a character that XML can't hold. Remove it."]) from None
    if rule.child:
        node.extend([_node(child, rule.child) for child in getattr(value, rule.field)])
    return node


def _document(data: bytes) -> Node:
    # DOS ends a file with Ctrl-Z. Blank lines before the declaration go after it, so that lines keep their numbers.
    data = re.sub(rb"\A(\s+)(<\?xml\s[^>]*>)", rb"\2\1", data.removesuffix(b"\x1a"))
    if line := line_with_too_many_attributes(data):
        raise PacketError(
            [f"line {line}: an element has more than {MOST_ATTRIBUTES:,} attributes. Correct the XML."]
        )
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True, huge_tree=True)
    try:
        root = etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        if error.code == etree.ErrorTypes.ERR_UNSUPPORTED_ENCODING and (recoded := _in_utf_8(data)):
            return _document(recoded)
        reason = re.sub(r"\s*, line \d+, column \d+$", "", error.msg).strip().rstrip(".")
        advice = "Correct the XML, and check that its first line declares the encoding it is saved in."
        raise PacketError(
            [f"line {error.lineno or 1}: this is not well-formed XML ({reason}). {advice}"]
        ) from None
    doctype = root.getroottree().docinfo.internalDTD
    if doctype is not None and (declared := doctype.entities()):
        raise PacketError([f'line 1: the DOCTYPE declares the entity "{declared[0].name}". {_NO_ENTITIES}'])
    for entry in parser.error_log:
        if entry.type == etree.ErrorTypes.WAR_UNDECLARED_ENTITY:
            raise PacketError([f"line {entry.line}: {entry.message}. {_NO_ENTITIES}"])
    _check_namespaces(root)
    return root


def _in_utf_8(data: bytes) -> bytes | None:
    """Python knows encodings that libxml2 doesn't, such as the code pages of DOS and of IBM's machines."""
    start = data[:200].decode("cp037" if data.startswith("<?xml".encode("cp037")) else "latin-1")
    with suppress(LookupError, ValueError):
        if declared := _DECLARED.match(start):
            text = data.decode(declared[1]).replace("\x85", "\n")  # EBCDIC's line end
            return b'<?xml version="1.0"?>' + text[declared.end() :].encode()
    return None


def _check_namespaces(root: Node) -> None:
    """Limits the length of namespaces, since they are repeated in each element's name and each cut-out packet."""
    outermost = sum(len(f'xmlns:{prefix}="{name}"') for prefix, name in root.nsmap.items())
    longest = max((len(each[1]) for _, each in etree.iterwalk(root, ("start-ns",)) if each), default=0)
    if max(outermost, longest) > _LONGEST_NAMESPACES:
        reason = f"its namespaces take more than {_LONGEST_NAMESPACES:,} characters"
        raise PacketError([f"line {_line(root)}: {reason}. Remove them: a packet needs none."])


def _local(name: object) -> str:
    return str(name).rpartition("}")[2]


def _line(node: Node) -> int:
    return node.sourceline or 1


def _text(node: Node) -> str:
    """The element's own text, which comments may have cut into pieces."""
    return "".join([node.text or "", *[child.tail or "" for child in node]]).strip()


def _choices(word: str, choices: Iterable[str]) -> str:
    known = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word[:40].lower(), known, 1)
    guess = f'Did you mean "{known[close[0]]}"? ' if close else ""
    return f"{guess}The choices are: {', '.join(known.values())}." if known else "Remove it."


class _Reader:
    """Reads a packet's elements into models, and collects every problem with its line."""

    def __init__(self, problems: list[str], offset: int = 0) -> None:
        self.problems, self.offset = problems, offset

    @property
    def has_given_up(self) -> bool:
        return len(self.problems) > MOST_PROBLEMS

    def report(self, node: Node, problem: str) -> None:
        if not self.has_given_up:
            self.problems.append(f"line {_line(node) + self.offset}: {problem}")

    def limited(self, node: Node, name: str, text: str) -> str:
        if len(text) <= LONGEST_VALUE or _local(node.tag) == "Packet":
            return text
        self.report(node, f"{name} is longer than {LONGEST_VALUE:,} characters. Shorten it.")
        return text[:40]

    def unknown(self, node: Node, problem: str, choices: Iterable[str], word: str = "") -> None:
        self.report(node, f"{problem}. {_choices(word or _local(node.tag), choices)}")

    def read(self, node: Node, rule: ElementRule) -> Any:
        """The element's model, or None where a value is so wrong that nothing can be made of the element."""
        if self.has_given_up:
            return None
        values = self.values(node, rule.attributes)
        content: Any
        if rule.child is None:
            content = self.leaf(node)
            if not content:
                self.report(node, f"<{rule.name}> is empty. Write an address, a path or a printer in it.")
                return None
        else:
            names = [
                rule.child.name,
                *[attribute.name for attribute in rule.attributes if attribute.as_element],
            ]
            nodes = [child for child in self.children(node, names) if _local(child.tag) == names[0]]
            if not nodes:
                self.report(node, f"<{rule.name}> needs at least one <{rule.child.name}>.")
            content = tuple(filter(None, [self.read(child, rule.child) for child in nodes]))
        if values is None:
            return None
        return rule.model(**values, **{rule.field: content}, line=_line(node) + self.offset)

    def leaf(self, node: Node) -> str:
        for child in self.elements(node):
            self.unknown(child, f"<{_local(child.tag)}> doesn't belong in <{_local(node.tag)}>", ())
        return self.limited(node, f"<{_local(node.tag)}>", _text(node))

    def elements(self, node: Node, tag: str = "*") -> Iterator[Node]:
        return takewhile(lambda _: not self.has_given_up, node.iterchildren(tag))

    def children(self, node: Node, names: list[str]) -> Iterator[Node]:
        if stray := _text(node):
            self.report(node, f'<{_local(node.tag)}> holds the text "{stray[:40]}". Put it in <{names[0]}>.')
        for child in self.elements(node):
            if _local(child.tag) in names:
                yield child
            else:
                self.unknown(child, f"<{_local(child.tag)}> doesn't belong in <{_local(node.tag)}>", names)

    def values(self, node: Node, attributes: tuple[Attribute, ...]) -> dict[str, Any] | None:
        written, is_valid = self.written(node, attributes), True
        values: dict[str, Any] = {}
        for attribute in attributes:
            name, choices, text = attribute.name, attribute.choices, written.get(attribute.name)
            if attribute.required and (text is None or not (text or attribute.may_be_blank)):
                valid = f" {_choices('', choices)}" if choices else ""
                self.report(node, f"<{_local(node.tag)}> needs a value for {name}.{valid}")
                values[attribute.field], is_valid = "", is_valid and attribute.may_be_blank
            elif text and choices and text.lower() not in choices:
                self.unknown(node, f'{name} can\'t be "{text[:40]}"', choices, text)
                is_valid = False
            elif text or attribute.required:
                values[attribute.field] = choices[text.lower()] if text and choices else text
        return values if is_valid else None

    def written(self, node: Node, attributes: tuple[Attribute, ...]) -> dict[str, str]:
        """Each attribute's text under its main name, in whichever way it was written."""
        # Not `items`, which searches all the attributes for each one's value.
        keys = islice(
            (key for key in node.attrib if not key.startswith(_FOR_VALIDATORS)), _MOST_ATTRIBUTES_READ
        )
        given = [(_local(key), self.limited(node, _local(key), node.get(key, "").strip())) for key in keys]
        names = {}
        for attribute in attributes:
            names[attribute.name] = names[attribute.also or attribute.name] = attribute.name
            if attribute.as_element:
                for child in self.elements(node, f"{{*}}{attribute.name}"):
                    self.values(child, ())
                    given.append((attribute.name, self.leaf(child)))
        written: dict[str, str] = {}
        for name, text in given:
            if name not in names:
                problem = f"<{_local(node.tag)}> has no attribute {name}"
                self.unknown(node, problem, [attribute.name for attribute in attributes], name)
            elif not (earlier := written.get(names[name])):
                written[names[name]] = text
            elif text and text.lower() != earlier.lower():
                self.report(node, f'{names[name]} is given as both "{earlier}" and "{text}". Keep one.')
        return written
