"""Reads a web page: its tables, its text, and its parts for joining."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from lxml import etree
from msgspec.structs import replace

from dispatcher_gui.formats.aligned_text import aligned
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Row, Sheet, Table, held
from dispatcher_gui.formats.hidden_cells import VisibleGrid, report_hidden, report_hidden_sheets
from dispatcher_gui.formats.html.hidden import HiddenElements, may_hide
from dispatcher_gui.formats.structure.cells import Blank
from dispatcher_gui.formats.structure.finder import sheet_from
from dispatcher_gui.formats.structure.headers import Header, may_be_header
from dispatcher_gui.formats.structure.merges import Merge
from dispatcher_gui.formats.xml.safe_parser import Element
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.notes import collecting_notes, note

TableCells = tuple[list[Row], list[Merge], Header | None]
"""A table's rows, the cells that span others, and the header if the page marks one."""
INVISIBLE_TAGS = {"head", "script", "style", "template", "title"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "pre", "table", "ul", "ol", "dl", "hr"}
_LINES = {"div", "li", "tr", "td", "th", "dt", "dd", "caption", "section", "article", "header", "footer"}
_LINES |= {"address", "center", "form", "main", "nav", "aside", "figure", "figcaption"}
HTML_SPACE = re.compile(r"[ \t\r\n\f]+")
_CLOSING = re.compile(r"</(?:body|html)\s*>", re.I)
"""A browser shows what follows these, such as a second page in the same file. The parser would drop it."""
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_SPANNED = 5_000_000


def parse(html: str) -> Element:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, no_network=True)
    root: Element | None = etree.fromstring(_CLOSING.sub("", html).encode(), parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise ValueError("its elements are nested too deeply")
    return etree.Element("html") if root is None else root


def split_page(html: str) -> tuple[str, list[str], str]:
    """The title, the styles and scripts of the head, and the body."""
    root = parse(html)
    head = [_markup(child) for child in root.iterfind("head/*") if child.tag in ("style", "link", "script")]
    body = ""
    for element in root.iterchildren(etree.Element):
        if element.tag == "body":
            element.tag = "div"
        if element.tag != "head":
            body += _markup(element) + escape(element.tail or "")
    return root.findtext("head/title") or "", head, body + "\n"


def _markup(element: Element) -> str:
    return etree.tostring(element, method="html", encoding="unicode", with_tail=False)


def is_workbook_with_hidden_cells(html: str) -> bool:
    """Such a file can't be shown as a page, since only Excel hides a column by its `col` element."""
    is_excels = "urn:schemas-microsoft-com:office:excel" in html[:4096]
    return bool(is_excels and may_hide(html) and HiddenElements(parse(html)).hold_anything)


def tables(html: str, file: File, conversion: Conversion) -> Table:
    root, number = parse(html), conversion.options.table
    name, all_tables = file.name, list(root.iter("table"))
    hidden = HiddenElements(root) if file.reading.hidden != "include" and may_hide(html) else None
    if number is not None and not 1 <= number <= len(all_tables):
        raise DispatcherError(
            f"{name} has {len(all_tables)} tables, so there is no table {number}. Correct `table`."
        )
    stem = split_name(name)[0]
    found = [
        (index, table)
        for index, table in enumerate(all_tables, 1)
        if index == number or not (number or _is_layout_table(table))
    ]
    if hidden and not number and (unseen := [index for index, table in found if hidden.covers(table)]):
        if len(unseen) == len(found):
            raise DispatcherError(
                f'In {name}, every table is hidden. To read them, set `hidden` to "include".'
            )
        report_hidden_sheets([f"Table {index}" for index in unseen], file)
        found = [(index, table) for index, table in found if index not in unseen]
    sheets = []
    for index, table in found:
        title = stem if len(found) == 1 else f"Table {index}"
        cells = _shown_cells(table, hidden, file, title, conversion) if hidden else None
        sheets.append(_sheet(table, title, file, cells))
    if not (sheets := [sheet for sheet in sheets if sheet.columns]):
        raise DispatcherError(f"{name} holds no table. Convert it to a type for text, such as asc or pdf.")
    return Table(name, sheets)


def _is_layout_table(table: Element) -> bool:
    """Whether it only lays out other tables."""
    inner = table.find(".//table")
    return inner is not None and not table.xpath("tr/th | */tr/th")


def _shown_cells(
    table: Element, hidden: HiddenElements, file: File, name: str, conversion: Conversion
) -> TableCells:
    rows = _rows_in_order(table)
    lines = hidden.lines_of(table, rows)
    shown_rows = [row for index, row in enumerate(rows) if index not in lines.rows]
    if hidden.remove_from(shown_rows, keep_places=bool(lines.columns)):
        note(f"Left out of {file.name}, as hidden: some of its table's cells or words.")
    grid, merges, header = _grid(table, file.name)
    visible = VisibleGrid(lambda: grid, merges, lines)
    report_hidden(visible.left_out(), file, name, conversion, header.top if header else -1)
    if header:
        header = Header(*map(visible.position, header))
    return list(visible.rows()), visible.merges(), header if header and header.end > header.top else None


def _sheet(table: Element, name: str, file: File, cells: TableCells | None = None) -> Sheet:
    grid, merges, header = cells or _grid(table, file.name)
    if is_ours := _was_written_by_us(table):
        grid = [row if any(row) else Blank(row) for row in grid]
    if file.reading.footer is None and (footer := len(table.xpath("tfoot/tr[normalize-space()]"))):
        has_body = table.xpath("boolean(tr/td | tbody/tr/td)")
        file = replace(file, reading=replace(file.reading, footer=footer)) if has_body else file
    sheet = sheet_from(name, lambda: grid, file=file, merges=merges, header=header)
    captions = (_cell_text(caption, is_ours) for caption in table.iterchildren("caption"))
    titles = [*(caption for caption in captions if caption != name), sheet.title]
    return replace(sheet, title="\n".join(filter(None, titles)))


def _rows_in_order(table: Element) -> list[Element]:
    return sorted(_rows(table), key=lambda row: {"thead": 0, "tfoot": 2}.get(_section(row), 1))


def _grid(table: Element, name: str) -> TableCells:
    rows = _rows_in_order(table)
    grid: list[Row] = []
    merges: list[Merge] = []
    covered: dict[int, int] = {}
    """For a column, the last row that a span from above reaches."""
    heading_rows = spanned = 0
    exact, has_spans = _was_written_by_us(table), table.xpath("boolean(.//@colspan) or boolean(.//@rowspan)")
    for number, element in enumerate(rows):
        row: list[str] = []
        cells = list(element.iterchildren("td", "th"))
        for cell in cells:
            while len(row) in covered:
                row.append("")
            left = len(row)
            row.append(_cell_text(cell, exact))
            if not (has_spans and (cell.get("colspan") or cell.get("rowspan"))):
                continue
            across = min(_span(cell, "colspan") or 1, 1000)
            down = min(_span(cell, "rowspan") or len(rows), len(rows) - number)
            spanned += across * down
            if spanned > _MOST_SPANNED:
                raise DispatcherError(
                    f"{name} has merged cells that cover more than {_MOST_SPANNED:,} cells."
                )
            if across * down > 1:
                merges.append(Merge(number, left, number + down - 1, left + across - 1))
                covered.update(dict.fromkeys(range(left, left + across), number + down - 1))
                row += [""] * (across - 1)
        if covered:
            row += [""] * (max(covered) + 1 - len(row))
            covered = {column: last for column, last in covered.items() if last > number}
        may_be_heading = heading_rows == number and cells
        if may_be_heading and (_section(element) == "thead" or all(cell.tag == "th" for cell in cells)):
            heading_rows += 1
        grid.append(row)
    return grid, merges, _marked_header(grid, merges, heading_rows)


def _marked_header(grid: list[Row], merges: Sequence[Merge], count: int) -> Header | None:
    """`count` rows at the top are marked as headings. One that is a single cell across the table is a title."""
    width = max(map(len, grid), default=0)
    banners = {merge.top for merge in merges if not merge.left and merge.right == width - 1 > 0}
    top = next((index for index in range(count) if index not in banners), count)
    if top < count:
        return Header(top, count if count < len(grid) else top + 1)
    is_only_header = 0 < count < len(grid) and count not in banners and not may_be_header(grid[count])
    return Header(count - 1, count) if is_only_header else None


def _aligned(table: Element) -> str:
    """A table within a page's text, which is only shown, and so has all its rows."""
    with collecting_notes():
        sheet = _sheet(table, "", File("The page", 0)).as_shown()
        if not any(sheet.columns) and (rows := list(sheet.rows())):
            sheet = replace(sheet, columns=rows[0], batches=held(rows[1:]))
        return "".join(aligned(sheet))


def _rows(parent: Element) -> Iterator[Element]:
    for child in parent.iterchildren(etree.Element):
        if child.tag == "tr":
            yield child
        elif child.tag != "table":
            yield from _rows(child)


def _section(row: Element) -> str:
    parent = row.getparent()
    return "" if parent is None else str(parent.tag)


def _span(cell: Element, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return int(value[:7]) if value.isdecimal() else 1


def _was_written_by_us(table: Element) -> bool:
    """In a table that Dispatcher wrote, spaces count as they are, and an empty row is data."""
    return table.get("class") == "d"


def _cell_text(cell: Element, exact: bool) -> str:
    text = cell.text or ""
    if not len(cell):
        if exact:
            return text
        return (text if text.isprintable() and "  " not in text else HTML_SPACE.sub(" ", text)).strip()
    if exact:
        return text + "".join(
            ("\n" if child.tag == "br" else "".join(child.itertext())) + (child.tail or "") for child in cell
        )
    return re.sub(r"\n\n+", "\n", _running_text(cell, False)).strip()


def plain_text(html: str) -> str:
    text = _running_text(parse(html), True).strip("\n")
    return text + "\n" if text else ""


def _running_text(root: Element, with_layout: bool) -> str:
    out: list[str] = []
    pending_breaks = preformatted = 0
    numbers: dict[Element, int] = {}

    def add(text: str | None, exact: bool = False) -> None:
        nonlocal pending_breaks
        if text and not (exact or preformatted):
            text = HTML_SPACE.sub(" ", text)
            if pending_breaks or not out or out[-1].endswith((" ", "\n")):
                text = text.lstrip(" ")
        if not text:
            return
        if pending_breaks and out:
            out[-1] = out[-1].rstrip(" ")
            out.append("\n" * (pending_breaks - out[-1].endswith("\n")))
        pending_breaks = 0
        out.append(text)

    def marker(item: Element) -> str:
        parent = item.getparent()
        if parent is None or parent.tag != "ol":
            return "- "
        stated = item.get("value") or ("" if parent in numbers else parent.get("start", ""))
        numbers[parent] = int(stated[:9]) if stated.isdecimal() else numbers.get(parent, 0) + 1
        return f"{numbers[parent]}. "

    walk = etree.iterwalk(root, events=("start", "end", "comment", "pi"))
    for event, element in walk:
        tag = element.tag
        if event in ("start", "end") and element is not root:
            # Otherwise a cell with a struck-out 9 and then 5.00 would read as 95.00.
            has_own_line = tag in _LINES or (not with_layout and _is_struck_out(element))
            pending_breaks = max(pending_breaks, 2 if tag in _PARAGRAPHS else int(has_own_line))
        if event != "start":
            preformatted -= tag == "pre"
            link = element.get("href", "") if tag == "a" and with_layout else ""
            if link.startswith(("http:", "https:")) and link not in "".join(element.itertext()):
                add(f" ({link})")
            if element is not root:
                add(element.tail)
        elif tag in INVISIBLE_TAGS:
            walk.skip_subtree()
        elif tag == "table" and with_layout and _holds_data(element):
            add(_aligned(element), exact=True)
            walk.skip_subtree()
        elif tag == "pre":
            preformatted += 1
            add((element.text or "").removeprefix("\n"))
        else:
            if tag in ("li", "br"):
                add(marker(element) if tag == "li" else "\n", exact=True)
            text = element.get("alt") if tag == "img" else element.text
            # Otherwise 10.00 with footnote 1 would read as 10.001.
            is_raised = tag == "sup" and out and out[-1][-1].isdigit()
            add(text.translate(_RAISED) if text and is_raised else text)
    return "".join(out).replace(" \n", "\n")


def _is_struck_out(element: Element) -> bool:
    return element.tag in ("del", "s", "strike") or "line-through" in element.get("style", "")


def _holds_data(table: Element) -> bool:
    """Whether the table holds data, and doesn't only lay out the page."""
    return bool(table.xpath("count(.//tr) > 1 and (.//th or .//td[2]) and not(.//table or .//pre)"))
