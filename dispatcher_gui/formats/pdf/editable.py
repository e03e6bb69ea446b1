"""Opens a PDF with pikepdf, so that it can be changed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pikepdf

from dispatcher_gui.formats.pages.signatures import damaged, require
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import CHUNK, File


@contextmanager
def open_editable(file: File, password: str = "") -> Iterator[pikepdf.Pdf]:
    require(file, "pdf")
    try:
        with pikepdf.open(file.path or io.BytesIO(file.read()), password=password) as pdf:
            if not pdf.pages:
                raise damaged(file, "it has no pages")
            yield pdf
    except pikepdf.PasswordError:
        raise DispatcherError(
            f"The password doesn't open {file.name}."
            if password
            else f"{file.name} is encrypted, and needs a password. Open it with a `decrypt` step first."
        ) from None
    except pikepdf.PdfError as error:
        raise damaged(file, str(error).rpartition(": ")[2]) from None


def save(pdf: pikepdf.Pdf, out: Any, **options: Any) -> None:
    """qpdf writes a few bytes at a time, which without a buffer is half the time of finishing a short document."""
    buffered = io.BufferedWriter(out, CHUNK // 16)
    try:
        pdf.save(buffered, **options)
    finally:
        buffered.detach()  # which flushes it, and leaves `out` open
