"""The beginning of a file, as something to look at: pages, tables, a mail or text."""

import email
import email.policy
import io
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

from dispatcher_gui.app.window.viewer_process import ViewerProcess
from dispatcher_gui.formats import document_io, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Bundle, Table, Text
from dispatcher_gui.formats.text_streams import decode
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool, split_name
from dispatcher_gui.model.recipes import Options, Rules

_MAX_ROWS, _MAX_COLUMNS, _MAX_SHEETS, _MAX_PAGES = 200, 40, 12, 6
_MAX_TEXT, _MAX_HTML, _MAX_LINE, _MAX_FILE_SIZE = 60_000, 100_000, 1000, 200 * 1000**2
_PAGE_PIXELS = 1400
_UNSUPPORTED = "This kind of file can't be shown here."
_PICTURES = ("tif", "tiff", "png", "jpg", "jpeg", "gif", "bmp")


@dataclass(frozen=True)
class TableView:
    """The first rows and columns of one sheet."""

    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class FileView:
    """What the window shows of a file: one of text, HTML, tables or pages, and a remark."""

    text: str = ""
    html: str = ""
    tables: Sequence[TableView] = ()
    pages: Sequence[bytes] = ()
    """As PNG."""
    remark: str = ""


Passwords = Callable[[], Sequence[str]]
"""Gives the passwords to try on a protected PDF."""
_LOCKED = FileView(remark="It is protected with a password. Open it in its own program to type that in.")
_process = ViewerProcess()


def prepare() -> None:
    """Starts the viewer's process, for a caller that will soon have a page to show."""
    with suppress(Exception):  # showing the page will say what is wrong
        _process.call(_import_page_libraries)


def _import_page_libraries() -> None:
    import_module("pypdfium2")
    import_module("PIL.Image").preinit()


def view(file: File, rules: Rules, passwords: Passwords = tuple) -> FileView:
    if (result := _view_apart(file, rules, None)) != _LOCKED:
        return result
    for password in dict.fromkeys(passwords()):
        if (result := _view_apart(file, rules, password)).pages:
            return replace(result, remark=f"It is protected with a password. {result.remark}".strip())
    return _LOCKED


def _view_apart(file: File, rules: Rules, password: str | None) -> FileView:
    from pebble import ProcessExpired

    if file.size > _MAX_FILE_SIZE:
        return FileView(remark="It is too large to show here.")
    try:
        return _process.call(_view, file, rules, password)
    except (ProcessExpired, futures.BrokenExecutor, futures.TimeoutError):
        return FileView(remark="It can't be shown here, and may be damaged.")


def _view(file: File, rules: Rules, password: str | None) -> FileView:
    data_type, extension = registry.type_of(file), split_name(file.name)[1].lower()
    try:
        if extension in ("pgp", "gpg"):
            return FileView(remark="It is encrypted or signed with OpenPGP, so it can't be shown here.")
        if extension == "eml":
            return _mail(file)
        if data_type == "pdf" or extension in _PICTURES:
            return _pdf(file, password) if data_type == "pdf" else _picture(file)
        if data_type == "htm":
            return _html(decode(file, rules))
        if data_type and data_type != "xml":
            return _document(file, data_type, rules)
        return _text(decode(file, rules))
    except Exception as error:
        is_explained = data_type and isinstance(error, DispatcherError)
        return FileView(_plain_text(file, rules), remark=str(error) if is_explained else _UNSUPPORTED)


def _plain_text(file: File, rules: Rules) -> str:
    try:
        text = decode(file, rules)
    except DispatcherError:
        return ""
    return "" if "\0" in text else _text(text).text


def _document(file: File, data_type: str, rules: Rules) -> FileView:
    reads = registry.format_of(data_type).reads
    wanted = [Text] if data_type == "asc" else [item for item in (Table, Bundle, Text) if item in reads]
    if not wanted:
        return FileView(remark=_UNSUPPORTED)
    with TemporaryDirectory(prefix="dispatcher-") as folder:
        document = document_io.read(
            file, wanted, Conversion(file.name, Options(), rules, Spool(folder), for_people=True)
        )
        if isinstance(document, Text):
            return _html(document.html) if document.html else _text(document.plain())
        if isinstance(document, Bundle):
            members = [(member.name, f"{member.size:,}") for member in document.members[:_MAX_ROWS]]
            return FileView(tables=[TableView("", ("File", "Bytes"), members)])
        assert isinstance(document, Table)
        tables, is_cut = [], len(document.sheets) > _MAX_SHEETS
        for sheet in document.sheets[:_MAX_SHEETS]:
            rows = [
                [cell[:300] for cell in row[:_MAX_COLUMNS]]
                for row in islice(sheet.as_shown().rows(), _MAX_ROWS + 1)
            ]
            is_cut |= len(rows) > _MAX_ROWS or len(sheet.columns) > _MAX_COLUMNS
            tables.append(
                TableView(sheet.name, [item[:300] for item in sheet.columns[:_MAX_COLUMNS]], rows[:_MAX_ROWS])
            )
        return FileView(tables=tables, remark=_cut_remark(is_cut))


def _text(text: str) -> FileView:
    lines = text[:_MAX_TEXT].splitlines()
    is_cut = len(text) > _MAX_TEXT or any(len(line) > _MAX_LINE for line in lines)
    return FileView(
        "\n".join(line[:_MAX_LINE] for line in lines), remark=_cut_remark(is_cut) if text else "It is empty."
    )


def _html(markup: str) -> FileView:
    return FileView(html=markup[:_MAX_HTML], remark=_cut_remark(len(markup) > _MAX_HTML))


def _mail(file: File) -> FileView:
    body = email.message_from_bytes(file.read(), policy=email.policy.default).get_body(("html", "plain"))
    content = body.get_content() if body else ""
    if not content.strip():
        return FileView(remark="The mail has no text.")
    return _html(content) if body and body.get_content_subtype() == "html" else _text(content)


def _pdf(file: File, password: str | None) -> FileView:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(file.path or file.read(), password)
    except pypdfium2.PdfiumError as error:
        if error.err_code != pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise
        return _LOCKED
    pages = [
        page.render(_PAGE_PIXELS / max(page.get_size())).to_pil() for page in islice(document, _MAX_PAGES)
    ]
    return _pages(pages, len(document))


def _picture(file: File) -> FileView:
    from PIL import Image, ImageSequence

    with file.open() as stream, Image.open(stream) as picture:
        frames = [frame.convert("RGB") for frame in islice(ImageSequence.Iterator(picture), _MAX_PAGES)]
        return _pages(frames, getattr(picture, "n_frames", 1))


def _pages(pictures: Sequence[Any], total: int) -> FileView:
    pages = []
    for picture in pictures:
        picture.thumbnail((_PAGE_PIXELS, _PAGE_PIXELS))
        out = io.BytesIO()
        picture.save(out, "PNG", compress_level=1)
        pages.append(out.getvalue())
    return FileView(
        pages=pages, remark=f"The first {len(pages)} of {total:,} pages." if total > len(pages) else ""
    )


def _cut_remark(is_cut: bool) -> str:
    return "Only its beginning is shown." if is_cut else ""
