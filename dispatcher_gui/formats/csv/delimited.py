"""What csv and tab share."""

from collections.abc import Sequence
from typing import BinaryIO, ClassVar

from dispatcher_gui.formats.contract import Conversion, Format
from dispatcher_gui.formats.csv.writer import as_lines, header_line, quoted_cell
from dispatcher_gui.formats.documents import Document, Kind, Sheet, Table, empty_table_error, merged
from dispatcher_gui.formats.text_streams import blocks_of, encoder
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Options


class Delimited(Format):
    """The base of the csv and tab formats, which differ only in their usual delimiter."""

    delimiter: ClassVar[str]
    reads = writes = (Table,)
    textual = extendable = one_sheet = body = True
    reshaped_by = ("header", "column_names", "footer", "delimiter", "quoting")
    changed_by = ("delimiter", "decimal", "encoding")

    def read(self, file: File, wanted: Sequence[Kind], conversion: Conversion) -> Table:
        from dispatcher_gui.formats.csv.reader import sheet_of

        blocks = blocks_of(file, conversion.rules)
        is_disarmed = conversion.options.escape_formulas or file.reading.is_disarmed
        sheet = sheet_of(blocks, self.delimiter, is_disarmed, file)
        if not sheet.columns:
            raise empty_table_error(file.name)
        return Table(file.name, (sheet,))

    def write(self, documents: Sequence[Document], out: BinaryIO, conversion: Conversion) -> None:
        from dispatcher_gui.formats.column_notations import fit_to_join

        options = conversion.options
        write = encoder(out, options.encoding, conversion.name)
        delimiter = self._delimiter(options)
        for sheet in merged(fit_to_join(documents)):
            assert isinstance(sheet, Sheet)
            if sheet.columns:
                write(header_line(sheet, delimiter, options.escape_formulas) + "\r\n")
            for batch in sheet.batches():
                write(as_lines(batch, delimiter, options.escape_formulas))

    def escape(self, value: str, options: Options) -> str:
        return quoted_cell(value, self._delimiter(options), options.escape_formulas)

    def _delimiter(self, options: Options) -> str:
        if not options.delimiter:
            return self.delimiter
        from dispatcher_gui.formats.csv.dialects import delimiter_named

        return delimiter_named(options.delimiter)
