"""A .docx template: a Word document with Jinja tags in its text, tables, headers, footers and notes."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, BinaryIO

import jinja2
from docx.oxml.shape import CT_Inline
from docx.shared import Mm
from docxtpl import DocxTemplate
from jinja2 import meta
from lxml import etree
from markupsafe import Markup

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.docx import package
from dispatcher_gui.formats.docx.package import W
from dispatcher_gui.formats.templates.barcodes import BarcodePicture, barcode_filters
from dispatcher_gui.formats.templates.docx_tags import TagError, jinja_source
from dispatcher_gui.formats.templates.variables import TableSandbox, failure_of, variables
from dispatcher_gui.formats.xml.safe_parser import Element, parse_bytes
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Template

_TEXT_PARTS = {
    f"{W}document": "",
    f"{W}hdr": " in a header",
    f"{W}ftr": " in a footer",
    f"{W}footnotes": " in a footnote",
    f"{W}endnotes": " in an endnote",
}
_LINE_END = re.compile(r"\r\n?|\v")
_NOT_IN_XML = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_NO_RELATIONSHIPS = b'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships"/>'


@dataclass(frozen=True)
class _TaggedPart:
    """The body, a header or another part of the template that has tags."""

    name: str
    compiled: jinja2.Template
    places: list[str]
    """For each line of its Jinja source, how a message names the tag."""
    used_names: frozenset[str]


def fill(
    file: File,
    template: Template,
    result_type: str,
    fields: Mapping[str, Any],
    out: BinaryIO,
    conversion: Conversion,
) -> None:
    original, tagged = compile_template(template)
    used_names = frozenset(name for part in tagged for name in part.used_names)
    values = variables(file, fields, used_names, True, conversion)
    parts, drawing_ids = dict(original), count(100_000)
    for part in tagged:
        root = _filled(part, values, file.name)
        _store_barcodes(root, part.name, parts)
        for drawing in root.iter("{*}docPr"):  # a loop repeats their ids, which Word takes for damage
            drawing.set("id", str(next(drawing_ids)))
        parts[part.name] = package.serialized(root)
    package.write_changed(parts, original, out)


@lru_cache(maxsize=16)
def compile_template(template: Template) -> tuple[Mapping[str, bytes], list[_TaggedPart]]:
    """Gives all the parts, and those that have tags. It refuses a template with a mistake that needs no data to see."""
    file = File.of(template.name, template.data)
    parts, tagged = package.read_parts(file), []
    environment = TableSandbox(autoescape=True, finalize=_as_text)
    environment.filters |= barcode_filters(_as_drawing) | {"safe": lambda value: value}
    for name, data in parts.items():
        if not name.endswith(".xml") or (root := package.parse_part(file, name, data)).tag not in _TEXT_PARTS:
            continue
        where = _TEXT_PARTS[str(root.tag)]
        try:
            source, tags = jinja_source(root)
        except TagError as error:
            raise DispatcherError(f"{_place(template, error.typed, where)}: {error}.") from None
        if not source:
            parts[name] = package.serialized(root)  # with its tracked changes accepted, like the others
            continue
        places = [_place(template, typed, where) for typed in tags]
        try:
            used_names = frozenset(meta.find_undeclared_variables(environment.parse(source)))
            tagged.append(_TaggedPart(name, environment.from_string(source), places, used_names))
        except jinja2.TemplateSyntaxError as error:
            place = places[min(error.lineno, len(places)) - 1]
            raise DispatcherError(f"{place}: {_in_plain_words(error.message or '')}.") from None
    return parts, tagged


def _place(template: Template, typed: str, where: str) -> str:
    shown = typed if len(typed) <= 80 else f"{typed[:79]}…"
    return f"{template.name}, at {shown}{where}" if typed else template.name


def _in_plain_words(message: str) -> str:
    if stray := re.match(r"expected token 'end of (?:print statement|statement block)', got (.*)", message):
        return f'{stray[1]} was not expected here. Write a name that has spaces as row["Unit price"]'
    return message.replace("'end of print statement'", "}}").rstrip(".")


def _as_text(value: object) -> object:
    if isinstance(value, Markup):
        return Markup(_as_text(str(value)))
    return "" if value is None else _NOT_IN_XML.sub("", _LINE_END.sub("\n", str(value)))


def _filled(part: _TaggedPart, values: Mapping[str, Any], source_name: str) -> Element:
    try:
        xml = part.compiled.render(values)
    except (DispatcherError, MemoryError):
        raise
    except Exception as error:
        line, reason = failure_of(error)
        place = part.places[min(line or 1, len(part.places)) - 1]
        raise DispatcherError(f"{place}: {reason} (while filling it from {source_name}).") from None
    docxtpl = DocxTemplate(None)
    if re.search(r"[\n\t\f]", xml):
        xml = docxtpl.resolve_listing(xml)
    try:
        root = parse_bytes(xml.encode())
    except etree.XMLSyntaxError:
        raise DispatcherError(
            f"{part.places[0]} can't be filled, because a `for` or `if` ends inside a link or content control "
            "and starts outside it, or the other way round. Put both of its tags outside."
        ) from None
    if any(place.lower().count("{%tc ") for place in part.places):
        root = docxtpl.fix_tables(xml)
    _mend_empty_containers(root)
    return root


def _mend_empty_containers(root: Element) -> None:
    """Word refuses a row with no cells, a table with no rows, and a cell or header with no last paragraph."""
    for container, content in ("tr", "tc"), ("tbl", "tr"):
        for element in list(root.iter(W + container)):
            if element.find(f".//{W}{content}") is None:
                package.remove(element)
    for element in root.iter(*(W + name for name in ("tc", "hdr", "ftr", "txbxContent"))):
        if element.find(f".//{W}p") is None or element[-1].tag == f"{W}tbl":
            etree.SubElement(element, f"{W}p")


def _as_drawing(picture: BarcodePicture) -> str:
    """The picture stands in for its own id until `_store_barcodes` has made a part of it."""
    inline = CT_Inline.new_pic_inline(
        1, picture.address, "barcode.png", Mm(picture.width), Mm(picture.height)
    )
    for side in "TBLR":  # LibreOffice would otherwise leave a gap
        inline.set(f"dist{side}", "0")
    drawing = re.sub(r"\s+", " ", etree.tostring(inline, encoding="unicode"))
    return Markup(f'</w:t><w:drawing>{drawing}</w:drawing><w:t xml:space="preserve">')


def _store_barcodes(root: Element, part: str, parts: dict[str, bytes]) -> None:
    embed = f"{{{_RELATIONSHIPS}}}embed"
    if not (pictures := [each for each in root.iter("{*}blip") if each.get(embed, "").startswith("data:")]):
        return
    list_name = package.relationships_name(part)
    relationships = parse_bytes(parts.get(list_name, _NO_RELATIONSHIPS))
    types = parse_bytes(parts[package.CONTENT_TYPES])
    for picture in pictures:
        name = f"barcode{len(parts)}"
        path = f"/word/media/{name}.png"
        parts[path[1:]] = base64.b64decode(picture.get(embed, "").partition(",")[2])
        picture.set(embed, name)
        _add(
            relationships, "Relationship", Id=name, Type=f"{_RELATIONSHIPS}/image", Target=f"media/{name}.png"
        )
        _add(types, "Override", PartName=path, ContentType="image/png")
    parts[list_name], parts[package.CONTENT_TYPES] = map(package.serialized, (relationships, types))


def _add(parent: Element, name: str, **attributes: str) -> None:
    etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name), attributes)
