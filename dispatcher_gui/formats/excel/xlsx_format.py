"""Excel workbooks."""

from collections.abc import Sequence
from typing import BinaryIO

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Document
from dispatcher_gui.formats.excel.workbook_format import WorkbookFormat
from dispatcher_gui.model.files import File


class Xlsx(WorkbookFormat):
    """The xlsx data type."""

    title = "Excel workbook"
    extensions = ("xlsx",)
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    for_people = True

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        from dispatcher_gui.formats.excel.xlsx_writer import write_workbook

        write_workbook(documents, out, conversion)

    def keeps_whole(self, file: File, conversion: Conversion) -> bool:
        from dispatcher_gui.formats.excel.xlsx_package import is_package

        reading = file.reading
        is_reshaped = reading.header is not None or reading.column_names or reading.footer or reading.sheet
        return conversion.options.sheet in (None, "") and not is_reshaped and is_package(file)
