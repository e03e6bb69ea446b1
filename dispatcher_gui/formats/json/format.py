"""JSON: an array of objects."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import chain
from math import isfinite
from typing import BinaryIO

import msgspec

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Table, Typed, Whole, value_of
from dispatcher_gui.formats.text_streams import decode
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Options

_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=lambda text: str(text))


class Json(Format):
    """The json data type."""

    title = "JSON"
    extensions = ("json",)
    media_type = "application/json"
    reads = writes = (Table,)
    textual = one_sheet = True

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Table:
        from dispatcher_gui.formats.json.reader import table_of

        return table_of(self.source_text(file, conversion.rules), file, conversion.options)

    def keeps_whole(self, file: File, conversion: Conversion) -> bool:
        """An array's items are joined as they are, where a table would flatten what is nested."""
        try:
            _items(file, conversion)
        except msgspec.DecodeError:
            return False
        return True

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        opening = b"[\n"
        for document in documents:
            for lines in _lines(document, conversion):
                out.write(opening + b",\n".join(lines))
                opening = b",\n"
        out.write(b"[]\n" if opening == b"[\n" else b"\n]\n")

    def escape(self, value: str, options: Options) -> str:
        return _encoder.encode(value)[1:-1].decode()


def _items(file: File, conversion: Conversion) -> list[msgspec.Raw]:
    return msgspec.json.decode(decode(file, conversion.rules), type=list[msgspec.Raw])


def _lines(document: Document, conversion: Conversion) -> Iterator[list[bytes]]:
    if isinstance(document, Whole) and (items := _items(document.file, conversion)):
        yield list(map(bytes, items))
    for sheet in document.sheets if isinstance(document, Table) else ():
        keys = list(map(str, sheet.keys))
        if "" in sheet.columns:  # a blank is a name too, but an object's names must differ
            keys[sheet.columns.index("")] = ""
        for batch in sheet.batches():
            typed = Typed in set(map(type, chain.from_iterable(batch)))
            rows = (map(_value, row) for row in batch) if typed else batch
            yield [_encoder.encode(dict(zip(keys, row, strict=True))) for row in rows]


def _value(cell: str) -> object:
    """What was a number, truth value or null stays one, unless it would lose its leading zeros."""
    value = value_of(cell)
    if value is None or isinstance(value, bool):
        return value
    is_number = isinstance(value, int | float | Decimal) and isfinite(value)
    return value if is_number and not (cell[:1] == "0" and cell[1:2].isdigit()) else str(cell)
