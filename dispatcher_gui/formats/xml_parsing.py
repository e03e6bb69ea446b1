"""Parses XML that may come from anyone: nothing is fetched, and no entity reaches a file."""

from typing import Any

from lxml import etree

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

Element = etree._Element
SAFELY: dict[str, Any] = {"resolve_entities": "internal", "no_network": True, "huge_tree": True}


def parse_bytes(data: bytes) -> Element:
    root: Element = etree.fromstring(data, etree.XMLParser(**SAFELY))
    return root


def parse(file: File) -> Element:
    try:
        return parse_bytes(file.read().lstrip(b" \t\r\n").rstrip(b"\x1a"))
    except etree.XMLSyntaxError as error:
        raise malformed(file.name, error) from None


def malformed(name: str, error: etree.XMLSyntaxError) -> DispatcherError:
    return DispatcherError(f"{name}, line {error.lineno or 1}: this is not well-formed XML. {error.msg}.")
