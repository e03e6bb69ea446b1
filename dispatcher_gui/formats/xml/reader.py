"""The tables in an XML document: repeated elements are rows, and their attributes and children columns."""

import re
from collections.abc import Iterator
from functools import lru_cache

from lxml import etree
from msgspec.structs import replace

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Document, Sheet, Table
from dispatcher_gui.formats.registry import format_of
from dispatcher_gui.formats.structure.outer_amounts import after_first_row
from dispatcher_gui.formats.structure.records import Key, chosen_name, sheet_of, table_from
from dispatcher_gui.formats.xml import recordsets
from dispatcher_gui.formats.xml.lists import is_named_as_item, is_standard_item
from dispatcher_gui.formats.xml.safe_parser import Element, attributes_of, parse
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name

_XML = "{http://www.w3.org/XML/1998/namespace}"
_SCHEMA = "{http://www.w3.org/2001/XMLSchema}schema"
_NOT_DATA = ("{http://www.w3.org/2001/XMLSchema-instance}", f"{_XML}space")
_TAGS_NAMED_BY_ATTRIBUTE = {"column", "field", "col", "cell"}
_ENCODED = re.compile(r"_x([0-9A-Fa-f]{4})_")
Record = dict[Key, str]


def table_of(file: File, conversion: Conversion, or_text: bool) -> Document | None:
    """With `or_text`, None for a document that is prose, or in which nothing repeats."""
    root, stem = parse(file), split_name(file.name)[0]
    if root.find(recordsets.SCHEMA) is not None and root.find(recordsets.DATA) is not None:
        return Table(file.name, (recordsets.sheet_of(root, file.name),))
    if root.tag == "{urn:schemas-microsoft-com:office:spreadsheet}Workbook":
        return format_of("xls").read(file, (Table,), conversion)
    own_tables = root.findall("table") if root.tag == "tables" else [root]
    if own_tables and all(
        table.tag == "table" and table.get(f"{_XML}space") == "preserve" for table in own_tables
    ):
        sheets = [_sheet_we_wrote(table, stem) for table in own_tables]
        return table_from(file, sheets, conversion.options)
    if or_text and any(element.tail and element.tail.strip() for element in root.iter(etree.Element)):
        return None
    title = ", ".join(f"{name}: {value}" for (name, _), value in _attributes(root, "").items())
    if wanted := chosen_name(conversion.options, file, stem):
        return table_from(file, [_chosen_sheet(root, wanted, file, title)], conversion.options)
    shared: Record = {}
    groups = list(_groups(root, "", shared))
    if or_text and not any(len(rows) > 1 for _, rows in groups) and not _lone_record(root, {}):
        return None
    if not groups:
        shared = {}
        if record := _lone_record(root, shared):
            groups = [(stem, record)]
        else:
            records = _rows([root]) if _is_complex(root) or _own_text(root) else []
            return table_from(file, [sheet_of(stem, records, {})], conversion.options)
    sheets = [
        sheet_of(name if len(groups) > 1 else stem, _rows(rows), shared, title) for name, rows in groups
    ]
    return table_from(file, sheets, conversion.options)


def _sheet_we_wrote(table: Element, stem: str) -> Sheet:
    records = [record for row in _children(table) for record in _records(row, "", set(), exact=True)]
    sheet = sheet_of(table.get("name", stem), records, {}, table.get("title", ""))
    return sheet if table.find("header") is None else replace(sheet, batches=tuple)


def _chosen_sheet(root: Element, wanted: str, file: File, title: str) -> Sheet:
    """A row for each element of this name, however few they are and however deep they lie."""
    names = {_name(node).casefold(): _name(node) for node in root.iter(etree.Element)}
    if (name := names.get(wanted.casefold())) is None:
        listed = ", ".join(f'"{node}"' for node, _ in _groups(root, "", {})) or f'"{_name(root)}"'
        raise DispatcherError(f'{file.name} has no element "{wanted}". Set `sheet` to one of: {listed}.')
    found = list(_with_outer_values(root, "", name, {})) or [([root], {})]
    lists = _lists_within([element for elements, _ in found for element in elements])
    if len(found) == 1:
        return sheet_of(name, _rows(found[0][0]), found[0][1], title)
    records: list[Record] = []
    for elements, outer in found:
        later = after_first_row(outer)
        inner = (record for node in elements for record in _records(node, "", lists, False))
        records += (record | (later if index else outer) for index, record in enumerate(inner))
    return sheet_of(name, records, {}, title)


def _with_outer_values(
    parent: Element, path: str, name: str, outer: Record
) -> Iterator[tuple[list[Element], Record]]:
    """Each run of elements of this name, with the values that stand outside it, such as its own account's."""
    shared: Record = {}
    groups = list(_groups(parent, path, shared, name))
    outer = outer | shared
    for kind, elements in groups:
        if kind == name:
            yield elements, outer
            outer = after_first_row(outer)
            continue
        for element in elements:
            if _holds(element, name):
                inner = "".join(f"{_name(node)}." for node in [element, *element.iterancestors()][-2::-1])
                yield from _with_outer_values(element, inner, name, outer | _attributes(element, inner))
                outer = after_first_row(outer)


def _holds(element: Element, name: str) -> bool:
    return any(_name(node) == name for node in element.iterdescendants(etree.Element))


def _is_lone_item(element: Element, name: str, parent: Element) -> bool:
    """Whether the element is the only item of a list, and so is read as it would be beside a second one."""
    if is_standard_item(str(element.tag), name):
        return True
    return _is_complex(element) and is_named_as_item(name, _name(parent)) and not _lists_within([element])


def _groups(
    parent: Element, path: str, shared: Record, wanted: str = ""
) -> Iterator[tuple[str, list[Element]]]:
    """The outermost elements that repeat, or that are named `wanted`. Values outside them go to `shared`."""
    by_name: dict[str, list[Element]] = {}
    for child in _children(parent):
        by_name.setdefault(_name(child), []).append(child)
    if text := _own_text(parent):
        shared[path.removesuffix(".") or _name(parent), 1] = text
    for name, elements in by_name.items():
        repeats = len(elements) > 1 and (len(by_name) == 1 or any(map(_is_complex, elements)))
        if repeats or name == wanted or (len(elements) == 1 and _is_lone_item(elements[0], name, parent)):
            yield name, elements
            continue
        for number, element in enumerate(elements, 1):
            if _is_complex(element):
                shared |= _attributes(element, f"{path}{name}.")
                yield from _groups(element, f"{path}{name}.", shared, wanted)
            else:
                shared[path + name, number] = _own_text(element)


def _lone_record(root: Element, shared: Record) -> list[Element]:
    """The only record of a list, which gets the columns that a longer list would have."""
    record, path = root, ""
    while len(inner := _children(record)) == 1 and _is_complex(inner[0]) and not _own_text(record):
        if record is not root:
            path = f"{path}{_name(record)}."
            shared |= _attributes(record, path)
        record = inner[0]
    return [] if record is root else [record]


def _rows(elements: list[Element]) -> list[Record]:
    """Records that repeat within a row, such as an order's lines, each make a row."""
    lists = _lists_within(elements)
    return [record for element in elements for record in _records(element, "", lists, exact=False)]


def _lists_within(elements: list[Element]) -> set[str]:
    lists: set[str] = set()
    for element in elements:
        _find_lists(element, "", lists)
    return lists


def _find_lists(parent: Element, path: str, lists: set[str]) -> None:
    seen = set()
    for child in parent.iterchildren(etree.Element):
        if _is_complex(child):
            if (name := _name(child)) in seen:
                lists.add(path + name)
            seen.add(name)
            _find_lists(child, f"{path}{name}.", lists)


def _records(element: Element, path: str, lists: set[str], exact: bool) -> list[Record]:
    """`path` is blank, or ends with a dot."""
    own, inner = _attributes(element, path), list[Record]()
    children = _children(element)
    if text := _own_text(element, exact and not children):
        own[path.removesuffix(".") or _name(element), 1] = text
        if any((child.tail or "").strip() for child in children):  # prose with markup in it
            own[path.removesuffix(".") or _name(element), 1] = "".join(element.itertext()).strip()
            return [own]
    seen: dict[str, int] = {}
    for child in children:
        name = path + _name(child)
        if not _is_complex(child):
            number = seen[name] = seen.get(name, 0) + 1
            text = child.text or ""
            own[name, number] = _own_text(child, exact) if "\n" in text else text
        elif len(records := _records(child, f"{name}.", lists, exact)) > 1 or name in lists:
            inner += records
        else:
            own |= records[0]
    return _with_outer_record(own, inner) if inner else [own]


def _with_outer_record(outer: Record, records: list[Record]) -> list[Record]:
    later = after_first_row(outer) if len(records) > 1 else outer
    return [(later if index else outer) | record for index, record in enumerate(records)]


def _children(element: Element) -> list[Element]:
    return [child for child in element.iterchildren(etree.Element) if child.tag != _SCHEMA]


def _is_complex(element: Element) -> bool:
    return len(element) > 0 or bool(element.keys() and _attributes(element, ""))


def _name(element: Element) -> str:
    name = _local_name(str(element.tag))
    return element.get("name", name) if name in _TAGS_NAMED_BY_ATTRIBUTE else name


@lru_cache(maxsize=4096)
def _local_name(tag: str) -> str:
    """Databases write a space in a name as _x0020_."""
    return _ENCODED.sub(lambda found: chr(int(found[1], 16)), tag.rpartition("}")[2])


def _attributes(element: Element, path: str) -> Record:
    naming = "name" if _local_name(str(element.tag)) in _TAGS_NAMED_BY_ATTRIBUTE else ""
    return {
        (path + _local_name(key), key): value
        for key, value in attributes_of(element)
        if key != naming and not key.startswith(_NOT_DATA)
    }


def _own_text(element: Element, exact: bool = False) -> str:
    """The element's text without that of its children. Space that holds a line break is indentation."""
    text = element.text or ""
    if len(element):
        return (text + "".join(child.tail or "" for child in element)).strip()
    return text.strip() if "\n" in text and not exact else text
