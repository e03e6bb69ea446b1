"""MultiValue dynamic string arrays: byte 254 parts rows, 253 cells, and 252 the lines of a cell."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import BinaryIO

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Row, Sheet, Table, empty_table_error, merged
from dispatcher_gui.formats.structure.cells import Blank
from dispatcher_gui.formats.text_streams import encoding_of_blocks, require_text
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File, split_name
from dispatcher_gui.model.recipes import Rules

_ROW, _CELL, _LINE = b"\xfe", b"\xfd", b"\xfc"
_AS_PLAIN_TEXT = bytes.maketrans(_ROW + _CELL + _LINE, b"\n\t\n")
_NUL_SEPARATED = bytes.maketrans(_CELL + _LINE, b"\0\n")
_ENDING = re.compile(rb"(?:\r?\n)?\x1a*\Z")


class Dsa(Format):
    """The dsa data type."""

    title = "MultiValue dynamic string array"
    extensions = ("dsa",)
    reads = writes = (Table,)
    one_sheet = True

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Table:
        from dispatcher_gui.formats.structure.finder import sheet_from
        from dispatcher_gui.formats.structure.headers import Header

        encoding = _encoding(file, conversion.rules)

        def grid() -> Iterator[Row]:
            return chain.from_iterable(_rows(block, encoding, file.name) for block in _blocks(file))

        sheet = sheet_from(split_name(file.name)[0], grid, file=file, header=Header(0, 1))
        if not sheet.columns:
            raise empty_table_error(file.name)
        return Table(file.name, (sheet,))

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        mark = last = b""
        for sheet in merged(documents):
            assert isinstance(sheet, Sheet)
            for batch in chain([[sheet.columns]], sheet.batches()):
                rows = [_CELL.join(map(str.encode, row)) for row in batch]
                out.write(mark + _ROW.join(rows).replace(b"\n", _LINE))
                mark, last = _ROW, rows[-1]
        if not last:  # a final mark ends a row, and starts none
            out.write(_ROW)


def _blocks(file: File) -> Iterator[bytes]:
    """Whole rows, without the mark that follows the last of them."""
    with file.open() as stream:
        stream.seek(3 if stream.read(3) == b"\xef\xbb\xbf" else 0)
        pending: list[bytes] = []
        while data := stream.read(CHUNK):
            whole, mark, rest = data.rpartition(_ROW)
            if mark:
                yield b"".join([*pending, whole])
                pending.clear()
            pending.append(rest)
    data = b"".join(pending)
    if data := data[:-16] + _ENDING.sub(b"", data[-16:]):
        yield data


def _encoding(file: File, rules: Rules) -> str:
    """The encoding is judged by the first block that isn't plain ASCII."""
    with file.open() as stream:
        start = stream.read(CHUNK)
    require_text(start, file.name)
    is_lines = _ROW not in start and b"\n" in start.rstrip(b"\r\n\x1a")
    if is_lines or start.startswith(b"\xff\xfe") or b"\0" in start:
        raise DispatcherError(
            f"{file.name} is lines of text, with no byte 254 between its rows. Correct its extension or "
            "data type, or have it sent as binary, so that its marks stay single bytes."
        )
    return encoding_of_blocks(
        lambda: (block.translate(_AS_PLAIN_TEXT) + b"\n" for block in _blocks(file)), file, rules
    )


def _rows(block: bytes, encoding: str, name: str) -> list[Row]:
    """The cells of a row are decoded together, parted by NULs, which no text holds."""
    if b"\0" in block:
        raise DispatcherError(
            f"{name} holds a NUL byte, so it doesn't look like text. Have it exported without NUL bytes."
        )
    try:
        rows = [str(row, encoding).split("\0") for row in block.translate(_NUL_SEPARATED).split(_ROW)]
    except UnicodeError:
        raise DispatcherError(f"{name} is not all in {encoding}. Set the source's `encoding`.") from None
    return [row if any(row) else Blank(row) for row in rows]
