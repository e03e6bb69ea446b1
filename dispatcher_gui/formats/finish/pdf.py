"""Gives a PDF its letterhead, stamp and password, reading and writing it once for all three."""

import unicodedata
from typing import BinaryIO, Final

import pikepdf

from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.finish.clear_space import move_clear
from dispatcher_gui.formats.finish.letterhead import add_letterhead
from dispatcher_gui.formats.finish.stamp import add_stamp
from dispatcher_gui.formats.pdf.editable import open_editable, save
from dispatcher_gui.model.files import File
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.recipes import Finishing

_AES_256: Final = 6
"""The revision of PDF's password scheme."""


def write_finished(
    file: File, finishing: Finishing, conversion: Conversion, may_move: bool, out: BinaryIO
) -> None:
    """`may_move` says that nobody chose where on the pages things stand."""
    with open_editable(file) as pdf:
        if finishing.letterhead:
            if may_move:
                move_clear(pdf, file, finishing.letterhead)
            add_letterhead(pdf, file, finishing.letterhead)
        if finishing.stamp:
            add_stamp(pdf, finishing.stamp, conversion)
        if "/SigFlags" in pdf.Root.get("/AcroForm", {}):
            note(f"{file.name} was changed for delivery, so a digital signature in it is no longer valid.")
        encryption = _encryption(finishing.password) if finishing.password else None
        save(
            pdf,
            out,
            encryption=encryption,
            deterministic_id=not encryption,
            min_version="1.4",
            fix_metadata_version=False,
        )


def _encryption(password: str) -> pikepdf.Encryption:
    """Whoever can open the document may do anything with it."""
    password = unicodedata.normalize("NFKC", password)  # as PDF readers do to what is typed
    everything = pikepdf.Permissions(modify_assembly=True)
    return pikepdf.Encryption(user=password, owner=password, R=_AES_256, allow=everything)
