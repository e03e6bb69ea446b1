"""Any mix of documents as one PDF."""

from collections.abc import Iterable, Sequence
from typing import BinaryIO

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Document, Sheet, Text, merged
from dispatcher_gui.formats.paging.canvas import draw
from dispatcher_gui.formats.paging.layout import heading, lay_out


def write_pdf(documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
    parts = [p for p in merged(documents) if isinstance(p, Sheet | Text)]
    draw((page for p in parts for page in lay_out(p, conversion.options)), heading(parts[0]), out)
