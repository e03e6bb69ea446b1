"""Copies sheets from one xlsx to another, with their formulas and styles, and without what they hide."""

import re
import zipfile
from collections.abc import Callable, Collection
from copy import deepcopy
from functools import cache

from lxml import etree

from dispatcher_gui.formats.cells.addresses import Place, place_of
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.excel.formula_results import require_calculated
from dispatcher_gui.formats.excel.workbooks import SheetNames, descriptive_name
from dispatcher_gui.formats.excel.worksheets import hides_content, shown_names
from dispatcher_gui.formats.excel.xlsx_layout import layout_of
from dispatcher_gui.formats.excel.xlsx_package import (
    BOOK,
    LINKS,
    MAIN,
    STRINGS,
    STYLES,
    WorkbookParts,
    counts_from_1904,
    hidden_sheets,
    open_package,
    sheet_paths,
    sheet_prefix,
)
from dispatcher_gui.formats.excel.xlsx_part_names import with_usual_names
from dispatcher_gui.formats.excel.xlsx_reader import list_sheets, number_formats
from dispatcher_gui.formats.hidden_cells import Hidden, VisibleGrid, report_hidden
from dispatcher_gui.formats.xml.safe_parser import Element, parse_bytes
from dispatcher_gui.model.files import File

_LARGEST_COPY = 50_000_000
"""In bytes of XML. A copy is made in memory, so only the values of a larger workbook are taken."""
_find_outside_reference = re.compile(rb"<(?:\w+:)?(?:f|formula\d?)\b[^<>]*(?<!/)>[^<]*[!\[]| [cv]m=\"").search
_LINK_TAGS: tuple[str, ...] = (
    "drawing",
    "legacyDrawing",
    "legacyDrawingHF",
    "tableParts",
    "picture",
    "oleObjects",
)
_LINK_TAGS += ("controls", "hyperlinks", "customProperties")
_TAGS_THAT_MAY_LEAK = ("f", "conditionalFormatting", "dataValidations", "filterColumn", "sortState", "extLst")
"""Elements that may refer to hidden cells, or repeat their values."""
_TEXT_OR_SHEET = re.compile(r""""(?:[^"]|"")*"|(?P<sheet>'(?:[^']|'')+'|[^\s'"!(),;:+\-*/&=<>^{}]+)!""")


def hides_anything(file: File, conversion: Conversion) -> bool:
    """Whether it hides something that an output must not hold. What a template hides is meant to stay."""
    if file.generated or file.reading.hidden == "include":
        return False
    file = with_usual_names(file, conversion)
    with open_package(file, conversion.rules) as source:
        if hidden_sheets(parse_bytes(source.read(BOOK))):
            return True
        formats, paths = number_formats(source), sheet_paths(source)
    if not any(layout_of(file, path, formats, False).hidden for path in paths.values()):
        return False
    return hides_content(list_sheets(file, conversion))


def copied_sheets(
    file: File, package: WorkbookParts, names: SheetNames, conversion: Conversion
) -> list[tuple[str, bytes]]:
    """Gives each sheet's new path and XML, or nothing if the sheets can't be copied and must be read as tables."""
    file, has_hidden_content = with_usual_names(file, conversion), hides_anything(file, conversion)
    with open_package(file, conversion.rules) as source:
        book, paths = parse_bytes(source.read(BOOK)), sheet_paths(source)
        if not _can_be_copied(source, paths) or counts_from_1904(book) != package.counts_from_1904:
            return []
        hidden = hidden_sheets(book)
        wanted = (
            shown_names({name: name in hidden for name in paths}, file, conversion)
            if has_hidden_content
            else [*paths]
        )
        dependent = {name for name in wanted if not _stands_alone(source.read(paths[name]), book)}
        if dependent and not has_hidden_content:
            return []
        strings = list(parse_bytes(source.read(STRINGS))) if STRINGS in source.NameToInfo else []
        styles = parse_bytes(source.read(STYLES))
        tabs = list_sheets(file, conversion) if has_hidden_content else []
        copy_style, copies = _style_copier(styles, package), []
        for name in wanted:
            sheet = parse_bytes(source.read(paths[name]))
            for worksheet in (tab.load() for tab in tabs if tab.name == name):
                visible = VisibleGrid(worksheet.grid, worksheet.merges, worksheet.hidden, worksheet.left)
                left_out = visible.left_out()
                report_hidden(left_out, file, name, conversion)
                if left_out or name in dependent:
                    require_calculated(
                        worksheet.formulas, worksheet.grid, worksheet.left, f'{file.name}, sheet "{name}"'
                    )
                    _keep_only_shown_values(sheet, worksheet.hidden, visible.moved)
            _detach(sheet, strings, copy_style)
            for rule in sheet.iterfind(".//*[@dxfId]"):
                differential_style = styles.findall("{*}dxfs/*")[int(rule.get("dxfId", 0))]
                rule.set("dxfId", str(package.style_entry("dxfs", differential_style)))
            new_name = names.take(descriptive_name(name, file.name) if len(wanted) == 1 else name)
            areas = _own_areas(book, name, new_name)
            path = package.add_sheet(new_name, areas, is_hidden=name in hidden and file.generated)
            copies.append((path, etree.tostring(sheet, encoding="UTF-8")))
    return copies


def _can_be_copied(source: zipfile.ZipFile, paths: dict[str, str]) -> bool:
    is_small = sum(part.file_size for part in source.infolist()) < _LARGEST_COPY
    return is_small and all("/worksheets/" in path for path in paths.values())


def _stands_alone(sheet: bytes, book: Element) -> bool:
    """Whether its formulas need nothing but itself."""
    names = (node.get("name", "") for node in book.iterfind("{*}definedNames/*"))
    return all(name.startswith("_xlnm.") for name in names) and not _find_outside_reference(sheet)


def _own_areas(book: Element, old_name: str, new_name: str) -> dict[str, str]:
    """The sheet's print area and the like, under its new name. One that is broken or lies elsewhere is dropped."""
    position = [sheet.get("name") for sheet in book.iterfind("{*}sheets/*")].index(old_name)
    areas = {}
    for defined_name in book.iterfind(f"{{*}}definedNames/*[@localSheetId='{position}']"):
        key, formula = defined_name.get("name", ""), defined_name.text or ""
        sheets = {found["sheet"] for found in _TEXT_OR_SHEET.finditer(formula) if found["sheet"]}
        if key.startswith("_xlnm.") and {name.strip("'").replace("''", "'") for name in sheets} == {old_name}:
            areas[key] = _TEXT_OR_SHEET.sub(
                lambda found: sheet_prefix(new_name) if found["sheet"] else found[0], formula
            )
    return areas


def _keep_only_shown_values(sheet: Element, hidden: Hidden, merged: Collection[Place]) -> None:
    """Hidden rows and columns stay, emptied, so that the rest keeps its place. A formula gives way to its result.

    `merged` are hidden cells whose values show in the rest of their merged range.
    """
    etree.strip_elements(sheet, *(f"{{{MAIN}}}{tag}" for tag in _TAGS_THAT_MAY_LEAK))
    etree.strip_attributes(sheet, "cm", "vm")
    number = -1
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number, column = int(row.get("r", number + 2)) - 1, -1
        for cell in row.findall("{*}c"):
            _, column = place_of(cell.get("r", "")) or (number, column + 1)
            if hidden.covers(number, column) and (number, column) not in merged:
                del cell[:]
                cell.attrib.pop("t", "")


def _style_copier(styles: Element, package: WorkbookParts) -> Callable[[str], str]:
    codes = {node.get("numFmtId"): node.get("formatCode", "") for node in styles.iterfind("{*}numFmts/*")}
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


def _detach(sheet: Element, strings: list[Element], copy_style: Callable[[str], str]) -> None:
    """Removes the sheet's links to other parts of its workbook, and takes in its shared strings and styles."""
    etree.strip_elements(sheet, *(f"{{{MAIN}}}{tag}" for tag in _LINK_TAGS))
    etree.strip_attributes(sheet, "tabSelected", f"{{{LINKS}}}id")
    for node in sheet.iter(f"{{{MAIN}}}c", f"{{{MAIN}}}row", f"{{{MAIN}}}col"):
        for key in "s", "style":
            if number := node.get(key):
                node.set(key, copy_style(number))
        if node.get("t") == "s" and (value := node.find("{*}v")) is not None:
            node.set("t", "inlineStr")
            text = deepcopy(strings[int(value.text or 0)])
            node.replace(value, text)
            text.tag = f"{{{MAIN}}}is"
