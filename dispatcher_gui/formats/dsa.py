"""MultiValue dynamic string arrays: byte 254 parts rows, 253 cells, and 252 the lines of a cell."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import BinaryIO

from msgspec.structs import replace

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Sheet, Table, held, merged
from dispatcher_gui.formats.text import encoding_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name

_ROW, _CELL, _LINE = b"\xfe", b"\xfd", b"\xfc"
_UNMARKED = bytes.maketrans(_ROW + _CELL + _LINE, b"\n\t\n")
_ENDING = re.compile(rb"(?:\r?\n)?\x1a*\Z")


class Dsa(Format):
    title = "MultiValue dynamic string array"
    extensions = ("dsa",)
    reads = writes = (Table,)
    one_sheet = True

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Table:
        data = file.read()
        data = data[:-16] + _ENDING.sub(b"", data[-16:])
        plain = replace(File.of(file.name, data.translate(_UNMARKED)), encoding=file.encoding)
        encoding = encoding_of(plain, conversion.rules)
        if not data:
            raise DispatcherError(f"{file.name} is empty: a table needs at least a header row.")
        if encoding.startswith(("utf_16", "utf_32")) or (b"\n" in data and _ROW not in data):
            raise DispatcherError(
                f"{file.name} is lines of text, with no byte 254 between its rows. Correct its extension or "
                "data type, or have it sent as binary, so that its marks stay single bytes."
            )
        header, *rows = (
            [cell.decode(encoding) for cell in row.split(_CELL)]
            for row in data.removeprefix(b"\xef\xbb\xbf").replace(_LINE, b"\n").split(_ROW)
        )
        width = max(map(len, [header, *rows]))
        header, *rows = (row + [""] * (width - len(row)) for row in [header, *filter(any, rows)])
        return Table(file.name, (Sheet(split_name(file.name)[0], header, held(rows)),))

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        mark = b""
        for sheet in merged(documents):
            assert isinstance(sheet, Sheet)
            for batch in chain([[sheet.columns]], sheet.batches()):
                rows = [_CELL.join([cell.encode() for cell in row]) for row in batch]
                out.write(mark + _ROW.join(rows).replace(b"\n", _LINE))
                mark = _ROW
