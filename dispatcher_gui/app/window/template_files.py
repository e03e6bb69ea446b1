"""Opens a template for editing, and starts a new one in the type of its output."""

import io
import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from dispatcher_gui.app.window import config_files
from dispatcher_gui.app.window.config_files import ConfigFile
from dispatcher_gui.formats import registry
from dispatcher_gui.model.bundled import RESOURCES
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.field_markers import column_expression
from dispatcher_gui.model.files import File
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.recipes import Piece, Template

OFFICE_TYPES = "docx", "xlsx"
"""A template of these is edited in Word or Excel."""
FROM_WORD_OR_HTML = "pdf", "ps", "tif"
_STARTERS = {
    "asc": "plain.txt.tml",
    "csv": "rows.csv.tml",
    "tab": "rows.tab.tml",
    "xml": "rows.xml.tml",
    "json": "rows.json.tml",
    "htm": "report.htm.tml",
}


def output_type(convert: str, is_mail_text: bool, sample_name: str) -> str:
    """Without `convert`, a file keeps its type. A mail's text, or a file of unknown type, is plain text."""
    if convert:
        return registry.canonical(convert)
    own = "" if is_mail_text else registry.type_of(File.of(sample_name, b""))
    return own if own in (*_STARTERS, *OFFICE_TYPES) else "asc"


def path_of(home: Home, name: str) -> Path:
    if home.templates not in (path := Path(os.path.normpath(home.templates / name))).parents:
        raise SetupError(
            f"Only templates in {home.templates} are edited here. Open {path} in its own program."
        )
    return path


def read_text_template(home: Home, name: str, output: str) -> tuple[ConfigFile, str]:
    """Returns the template, and the text to start from. With no `name`, it is a new one."""
    if name:  # Its name says what comes out.
        output = registry.output_type(Piece(File.of("", b""), "", Template(name, b"", "")))
    is_text = registry.format_of(output).textual
    starter = _STARTERS.get(output, _STARTERS["asc" if is_text else "htm"])
    ending = registry.extension(output if is_text else "htm")
    path = path_of(home, name) if name else _unused_path(home, f"{ending}.tml")
    document = config_files.read(path)
    return document, document.text if path.exists() else config_files.read(
        RESOURCES / "templates" / starter
    ).text


def create_office_template(home: Home, data_type: str, columns: Sequence[str]) -> Path:
    """`columns` are the sample's, if it is a table."""
    path = _unused_path(home, data_type)
    config_files.save_version(
        home, path, _word_document(columns) if data_type == "docx" else _workbook(columns)
    )
    return path


def _unused_path(home: Home, ending: str) -> Path:
    paths = (home.templates / f"template-{number}.{ending}" for number in count(1))
    return next(path for path in paths if not path.exists())


def _word_document(columns: Sequence[str]) -> bytes:
    from docx import Document

    document = Document()
    document.add_heading("{{ title }}")
    if columns:
        table = document.add_table(4, len(columns), "Light List Accent 1")
        table.cell(1, 0).text, table.cell(3, 0).text = "{%tr for row in rows %}", "{%tr endfor %}"
        for position, column in enumerate(columns):
            table.cell(0, position).text = column
            table.cell(2, position).text = f"{{{{ {column_expression('row', column)} }}}}"
    else:
        document.add_paragraph("{{ text }}")
    document.save(out := io.BytesIO())
    return out.getvalue()


def _workbook(columns: Sequence[str]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    book = Workbook()
    sheet = book.worksheets[0]
    sheet["A1"], sheet["A1"].font = "{{ title }}", Font(bold=True, size=14)
    for position, column in enumerate(columns, 1):
        heading = sheet.cell(3, position, column)
        heading.data_type, heading.font = "s", Font(bold=True)  # A heading that starts with = is no formula.
    book.save(out := io.BytesIO())
    return out.getvalue()
