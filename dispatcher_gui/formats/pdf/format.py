"""PDF documents."""

from collections.abc import Sequence
from importlib import import_module
from typing import BinaryIO

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.documents import Document, Kind, Pages, Table, Text
from dispatcher_gui.model.files import File


class PdfBasedFormat(Format):
    """A type of finished pages, whose text is read from the PDF that they make."""

    reads = (Pages, Text)
    writes = (Pages, Text, Table)
    for_people = True

    def as_pdf(self, file: File) -> File:
        return file

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Document:
        if wanted[0] is Pages:
            return Pages(file.name, file)
        from dispatcher_gui.formats.pdf.text_reader import text_of

        text = text_of(self.as_pdf(file))
        return Text(file.name, lambda: text)


class Pdf(PdfBasedFormat):
    """The pdf data type."""

    title = "PDF document"
    extensions = ("pdf",)
    media_type = "application/pdf"

    def prepare(self, has_templates: bool) -> None:
        import_module("dispatcher_gui.formats.pdf.writer")
        if has_templates:
            from dispatcher_gui.formats.pages import html_engine

            with html_engine.lock:
                html_engine.install_fonts()
        else:
            import_module("reportlab.pdfbase.ttfonts")

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        from dispatcher_gui.formats.pdf.writer import write_pdf

        write_pdf(documents, out, conversion)
