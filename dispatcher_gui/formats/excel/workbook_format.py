"""What the xls and xlsx formats share: reading any file that goes by a workbook's name."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Table
from dispatcher_gui.formats.registry import format_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File

if TYPE_CHECKING:
    from dispatcher_gui.formats.excel.worksheets import SheetTab

_IS_HTML = re.compile(rb"\A[\xef\xbb\xbf\xff\xfe\s]*<|(?:^|>)[ \t]*<table[\s>]", re.I | re.M).search
_IS_WEB_ARCHIVE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:[\w-]+:.*\n|[ \t].*\n)*?(?:MIME-Version: ?1|Content-Type: ?multipart/)", re.I
).match
_IS_SPREADSHEETML = re.compile(
    rb"(?is:(?!.*<html)).*?urn:schemas-microsoft-com:office:spreadsheet", re.S
).match
_XLS_SIGNATURES = b"\xd0\xcf\x11\xe0", b"\x09\x00\x04\x00", b"\x09\x02", b"\x09\x04", b"\x09\x08"
_NOT_WORKBOOKS = {
    rb"%PDF-": "a PDF",
    rb"\{\\rtf": "an RTF document",
    rb"ID;P.*\s+[A-Z];": "a SYLK file",
    rb"TABLE\s+0,1\s": "a DIF file",
}


class WorkbookFormat(Format):
    """The base of the two Excel formats, each of which reads every kind of workbook."""

    reads = writes = (Table,)
    changed_by = ("sheet",)
    reshaped_by = ("header", "column_names", "footer", "hidden", "sheet")

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Document:
        """Goes by the content: programs give a workbook's extension to anything that Excel will open."""
        from dispatcher_gui.formats.excel.worksheets import read_workbook

        if (tabs := self.tabs(file, conversion)) is None:
            return _read_as_text(file, conversion)
        return read_workbook(tabs, file, conversion)

    def tabs(self, file: File, conversion: Conversion) -> "Sequence[SheetTab] | None":
        """None for a web page or delimited text that has a workbook's extension."""
        start = _start_of(file)
        text = start.replace(b"\0", b"")  # This lets the patterns match UTF-16 too.
        if start.startswith(b"PK") and not start[2:3].isalnum():
            from dispatcher_gui.formats.excel.xlsx_reader import list_sheets
        elif start.startswith(_XLS_SIGNATURES):
            from dispatcher_gui.formats.excel.xls_reader import list_sheets
        elif _IS_SPREADSHEETML(text) and not _IS_WEB_ARCHIVE(text):
            from dispatcher_gui.formats.excel.spreadsheetml import list_sheets
        else:
            return None
        return list_sheets(file, conversion)

    def hides_anything(self, file: File, conversion: Conversion) -> bool:
        from dispatcher_gui.formats.excel.worksheets import hides_content

        return hides_content(self.tabs(file, conversion) or ())

    def require_rewritable(self, file: File) -> None:
        from dispatcher_gui.formats.excel.xls_rewrite_check import require_only_values

        require_only_values(file)


def _start_of(file: File) -> bytes:
    with file.open() as stream:
        return stream.read(4096)


def _read_as_text(file: File, conversion: Conversion) -> Document:
    start = _start_of(file).replace(b"\0", b"")
    if _IS_WEB_ARCHIVE(start):
        from dispatcher_gui.formats.excel.web_archives import read_web_archive

        return read_web_archive(file, conversion)
    for signature, kind in _NOT_WORKBOOKS.items():
        if re.match(signature, start):
            raise DispatcherError(
                f"{file.name} is {kind}, which can't be read as a workbook. Ask for it as xlsx."
            )
    return format_of("htm" if _IS_HTML(start) else "tab").read(file, (Table,), conversion)
