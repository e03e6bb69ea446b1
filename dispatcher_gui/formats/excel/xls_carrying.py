"""Adding to an xls means writing it anew from its values, so it must hold nothing but those."""

import io
import struct
from typing import Any

from xlrd.compdoc import CompDoc

from dispatcher_gui.formats.excel.workbooks import AUTHOR
from dispatcher_gui.formats.excel.xls_reading import opened
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

_RECORDS = {
    0x006: "formulas",
    0x01C: "comments",
    0x05D: "pictures, charts or controls",
    0x0D3: "macros",
    0x0E5: "merged cells",
    0x1B0: "conditional formats",
    0x1B2: "validation rules",
    0x1B8: "links",
}


def require_only_values(file: File) -> None:
    if extra := _extra(file.read()):
        raise DispatcherError(
            f"{file.name} can't be added to, because that would lose its {extra}. It is unchanged. "
            "Save it as .xlsx and add to that, or choose another file."
        )


def _extra(data: bytes) -> str:
    if not data.startswith(b"\xd0\xcf\x11\xe0"):
        return "looks" if data.startswith(b"PK") or data.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") else ""
    stream = CompDoc(data, logfile=io.StringIO()).get_named_stream("Workbook") or b""
    position = 0
    while position + 4 <= len(stream):
        code, size = struct.unpack_from("<HH", stream, position)
        if code in _RECORDS and any(stream[position + 4 : position + 6] if code == 0xE5 else b"\1"):
            return _RECORDS[code]
        position += 4 + size
    book = opened(data)
    if book.user_name.strip() == AUTHOR:  # a spreadsheet that saves it puts in its user's name
        return ""
    if book.name_obj_list:
        return "named ranges"
    return "" if all(_is_plain(page, book) for page in book.sheets()) else "layout and styles"


def _is_plain(page: Any, book: Any) -> bool:
    rows = range(page.nrows)
    if page.visibility or not all(set(page.row_values(n)) - {""} for n in rows):
        return False
    for number in {page.cell_xf_index(row, column) for row in rows for column in range(page.ncols)}:
        style = book.xf_list[number]
        font, border = book.font_list[style.font_index], style.border
        lines = (
            border.top_line_style,
            border.bottom_line_style,
            border.left_line_style,
            border.right_line_style,
        )
        if (
            vars(font) | {"font_index": 0} != vars(book.font_list[0])
            or style.background.fill_pattern
            or any(lines)
        ):
            return False
    return True
