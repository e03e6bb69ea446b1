"""A table as the XML of a worksheet, a column at a time, which is several times faster than cell by cell."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from dispatcher_gui.formats.documents import Row, Sheet, batched
from dispatcher_gui.formats.workbooks import PAPERS, Column, heights, is_landscape, stored
from dispatcher_gui.formats.xlsx_package import MAIN, Package, element
from dispatcher_gui.model.recipes import Options

_NEEDS_ESCAPING = re.compile(r"[&<>\x01-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)|\x00")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_TEXT = 't="inlineStr"><is><t xml:space="preserve">'
_DAYS_TO_1904 = 1462
_HEADER = {
    "font": '<font><b/><sz val="11"/><color rgb="FF1C2430"/><name val="Calibri"/></font>',
    "fill": '<fill><patternFill patternType="solid"><fgColor rgb="FFDDE6F1"/></patternFill></fill>',
    "border": '<border><left/><right/><top/><bottom style="thin"><color rgb="FF8794A6"/></bottom></border>',
}
_TITLE = {"font": '<font><b/><sz val="14"/><name val="Calibri"/></font>'}
_LOOKS = {
    "title": (_TITLE, 'vertical="top"'),
    "left": (_HEADER, 'horizontal="left" vertical="top" wrapText="1"'),
    # The indent keeps the name clear of the filter's button.
    "right": (_HEADER, 'horizontal="right" vertical="top" wrapText="1" indent="2"'),
    "figures": ({}, 'horizontal="right" vertical="top" indent="2"'),
    "plain": ({}, 'vertical="top"'),
    "wrapped": ({}, 'vertical="top" wrapText="1"'),
}
_element = lru_cache(maxsize=256)(element)


class Styles(dict[tuple[str, str], int]):
    """The number of the style for a look and a number format, which is added when first asked for."""

    def __init__(self, package: Package) -> None:
        self.package = package

    def __missing__(self, key: tuple[str, str]) -> int:
        parts, alignment = _LOOKS[key[0]]
        ids = {tag: self.package.style_entry(f"{tag}s", _element(xml)) for tag, xml in parts.items()}
        links = " ".join(f'{tag}Id="{ids.get(tag, 0)}" apply{tag.title()}="1"' for tag in _HEADER)
        style = (
            f'<xf numFmtId="{self.package.number_format(key[1])}" applyNumberFormat="1" {links} xfId="0" '
            f'applyAlignment="1"><alignment {alignment}/></xf>'
        )
        number = self[key] = self.package.style_entry("cellXfs", _element(style))
        return number


def letters(position: int) -> str:
    return (letters(position // 26 - 1) if position >= 26 else "") + chr(65 + position % 26)


def header_row(sheet: Sheet) -> int:
    return sheet.title.count("\n") + 3 if sheet.title else 1


def sheet_xml(
    sheet: Sheet, columns: Sequence[Column], rows: Iterable[Row], last: int, styles: Styles, options: Options
) -> Iterator[str]:
    """`last` is the number of the last row."""
    top, names = header_row(sheet), [letters(n) for n in range(len(columns))]
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{column.width + 1}" customWidth="1"/>'
        for n, column in enumerate(columns, 1)
    )
    titles = "".join(
        f'<row r="{n}"><c r="A{n}" s="{styles["title", "@"]}" {_TEXT}{_escaped(line)}</t></is></c></row>'
        for n, line in enumerate(sheet.title.split("\n") if sheet.title else (), 1)
    )
    header = "".join(
        f'<c r="{letter}{top}" s="{styles["right" if column.is_figures else "left", "@"]}" '
        f"{_TEXT}{_escaped(name)}</t></is></c>"
        for letter, name, column in zip(names, sheet.columns, columns, strict=True)
    )
    yield (
        f'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n<worksheet xmlns="{MAIN}"><sheetPr>'
        f'<pageSetUpPr fitToPage="1"/></sheetPr><dimension ref="A1:{names[-1]}{last}"/><sheetViews>'
        f'<sheetView workbookViewId="0"><pane ySplit="{top}" topLeftCell="A{top + 1}" activePane="bottomLeft" '
        f'state="frozen"/></sheetView></sheetViews><cols>{widths}</cols><sheetData>{titles}'
        f'<row r="{top}">{header}</row>'
    )
    start = top + 1
    for batch in batched(rows):
        numbers = list(map(str, range(start, start := start + len(batch))))
        cells = [
            _cells(letter, numbers, values, column, styles)
            for letter, values, column in zip(names, zip(*batch, strict=True), columns, strict=True)
        ]
        sizes = [f' ht="{15 * n}" customHeight="1"' if n > 1 else "" for n in heights(batch, columns)]
        lines = zip(numbers, sizes, map("".join, zip(*cells, strict=True)), strict=True)
        yield "".join([f'<row r="{number}"{size}>{line}</row>' for number, size, line in lines])
    yield (
        f'</sheetData><autoFilter ref="A{top}:{names[-1]}{last}"/><pageMargins left="0.6" right="0.6" top="0.8" '
        f'bottom="0.8" header="0.4" footer="0.4"/><pageSetup fitToHeight="0" paperSize="'
        f'{PAPERS.get(options.paper.lower(), PAPERS["a4"])}" orientation="'
        f'{"landscape" if is_landscape(columns, options) else "portrait"}"/><headerFooter><oddHeader>&amp;C&amp;A'
        "</oddHeader><oddFooter>&amp;C&amp;P / &amp;N</oddFooter></headerFooter></worksheet>"
    )


def _cells(
    letter: str, numbers: list[str], cells: Sequence[str], column: Column, styles: Styles
) -> list[str]:
    look = "figures" if column.is_figures else "wrapped" if column.wraps else "plain"
    if column.kind == "whole":
        before, after = f'" s="{styles[look, "0"]}"><v>', "</v></c>"
    elif column.kind == "text" and not column.typed:
        before, after = f'" s="{styles[look, "@"]}" {_TEXT}', "</t></is></c>"
        cells = list(map(_escaped, cells)) if _NEEDS_ESCAPING.search(" ".join(cells)) else cells
    else:
        before, after = '" ', "</c>"
        cells = [cell and _content(cell, column, look, styles) for cell in cells]
    return [f'<c r="{letter}{n}{before}{c}{after}' if c else "" for n, c in zip(numbers, cells, strict=True)]


def _content(cell: str, column: Column, look: str, styles: Styles) -> str:
    value, number_format = stored(cell, column.kind)
    style = styles[look, number_format]
    if isinstance(value, str):
        return f's="{style}" {_TEXT}{_escaped(value)}</t></is>'
    if isinstance(value, bool):
        return f's="{style}" t="b"><v>{value:d}</v>'
    if styles.package.counts_from_1904 and number_format.startswith("yyyy"):
        if value < _DAYS_TO_1904:
            return f's="{styles[look, "@"]}" {_TEXT}{cell}</t></is>'
        value -= _DAYS_TO_1904
    return f's="{style}"><v>{value}</v>'


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPING.sub(lambda found: _ENTITIES.get(found[0]) or f"_x{ord(found[0]):04X}_", text)
