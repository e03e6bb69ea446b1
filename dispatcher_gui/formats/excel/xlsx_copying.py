"""Copies sheets from one xlsx to another, with their formulas and looks."""

import re
import zipfile
from collections.abc import Callable
from copy import deepcopy
from functools import cache

from lxml import etree

from dispatcher_gui.formats.excel.workbooks import SheetNames, telling_name
from dispatcher_gui.formats.excel.xlsx_package import (
    BOOK,
    LINKS,
    MAIN,
    STYLES,
    Package,
    counts_from_1904,
    opened,
    sheet_paths,
)
from dispatcher_gui.formats.markup.xml_parsing import Element, parse_bytes
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Rules

_STRINGS = "xl/sharedStrings.xml"
_LARGEST = 50_000_000
"""Bytes of XML. A copy is made in memory, where the values alone are streamed."""
_LOOKS_ELSEWHERE = re.compile(rb"<(?:\w+:)?(?:f|formula\d?)\b[^<>]*(?<!/)>[^<]*[!\[]| [cv]m=\"").search
_LINKING = ("drawing", "legacyDrawing", "legacyDrawingHF", "tableParts", "picture", "oleObjects", "controls")


def copied_sheets(file: File, package: Package, names: SheetNames, rules: Rules) -> list[tuple[str, bytes]]:
    """Each sheet's new path and XML. None if a formula depends on more than its own sheet."""
    with opened(file, rules) as source:
        book, paths = parse_bytes(source.read(BOOK)), sheet_paths(source)
        if not _stands_alone(source, book, paths) or counts_from_1904(book) != package.counts_from_1904:
            return []
        strings = list(parse_bytes(source.read(_STRINGS))) if _STRINGS in source.NameToInfo else []
        styles = parse_bytes(source.read(STYLES))
        style, copies = _style_copier(styles, package), []
        for position, (name, path) in enumerate(paths.items()):
            sheet = parse_bytes(source.read(path))
            _adapt(sheet, strings, style)
            for rule in sheet.iterfind(".//*[@dxfId]"):
                look = styles.findall("{*}dxfs/*")[int(rule.get("dxfId", 0))]
                rule.set("dxfId", str(package.style_entry("dxfs", look)))
            areas = {
                each.get("name", ""): (each.text or "").rpartition("!")[2]
                for each in book.iterfind(f"{{*}}definedNames/*[@localSheetId='{position}']")
            }
            new = names.take(telling_name(name, file.name) if len(paths) == 1 else name)
            copies.append((package.add_sheet(new, areas), etree.tostring(sheet, encoding="UTF-8")))
    return copies


def _stands_alone(source: zipfile.ZipFile, book: Element, paths: dict[str, str]) -> bool:
    return (
        sum(part.file_size for part in source.infolist()) < _LARGEST
        and all(each.get("name", "").startswith("_xlnm.") for each in book.iterfind("{*}definedNames/*"))
        and all("/worksheets/" in path and not _LOOKS_ELSEWHERE(source.read(path)) for path in paths.values())
    )


def _style_copier(styles: Element, package: Package) -> Callable[[str], str]:
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
    entries = {tag: styles.findall(f"{{*}}{tag}s/*") for tag in ("font", "fill", "border", "cellXf")}

    @cache
    def copy(number: str) -> str:
        style = deepcopy(entries["cellXf"][int(number)])
        for tag in "font", "fill", "border":
            entry = entries[tag][int(style.get(f"{tag}Id", 0))]
            style.set(f"{tag}Id", str(package.style_entry(f"{tag}s", entry)))
        if code := codes.get(style.get("numFmtId")):
            style.set("numFmtId", str(package.number_format(code)))
        style.set("xfId", "0")
        return str(package.style_entry("cellXfs", style))

    return copy


def _adapt(sheet: Element, strings: list[Element], style: Callable[[str], str]) -> None:
    """Frees the sheet from the other parts of its workbook."""
    etree.strip_elements(
        sheet, *(f"{{{MAIN}}}{tag}" for tag in (*_LINKING, "hyperlinks", "customProperties"))
    )
    etree.strip_attributes(sheet, "tabSelected", f"{{{LINKS}}}id")
    for each in sheet.iter(f"{{{MAIN}}}c", f"{{{MAIN}}}row", f"{{{MAIN}}}col"):
        for key in "s", "style":
            if number := each.get(key):
                each.set(key, style(number))
        if each.get("t") == "s" and (value := each.find("{*}v")) is not None:
            each.set("t", "inlineStr")
            each.replace(value, text := deepcopy(strings[int(value.text or 0)]))
            text.tag = f"{{{MAIN}}}is"
