"""PostScript."""

from collections.abc import Sequence
from typing import BinaryIO

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Document
from dispatcher_gui.formats.pdf.format import PdfBasedFormat
from dispatcher_gui.model.files import File


class Ps(PdfBasedFormat):
    """The ps data type."""

    title = "PostScript"
    extensions = ("ps",)
    media_type = "application/postscript"

    def as_pdf(self, file: File) -> File:
        from dispatcher_gui.formats.pages.programs import postscript_as_pdf

        return postscript_as_pdf(file)

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        from dispatcher_gui.formats.postscript.writer import write_ps

        write_ps(documents, out, conversion)
