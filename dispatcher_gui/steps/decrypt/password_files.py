"""Removes the password from a zip archive, a PDF or an Office file. One that has none is left as it is."""

from functools import partial

from dispatcher_gui.model.errors import DispatcherError, disk_fault, explain
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.notes import note
from dispatcher_gui.model.recipes import Rules

_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_LARGEST_OFFICE_FILE = 200 * 1000**2
"""The library holds an Office file in memory several times over."""


def without_password(file: File, password: str, rules: Rules, spool: Spool) -> File:
    with file.open() as stream:
        head = stream.read(1024)
    if head.startswith(b"PK"):
        opened = _opened_zip(file, password, rules, spool)
    elif head.startswith(_OFFICE_CONTAINER):
        opened = _opened_office_file(file, password, spool)
    elif b"%PDF-" in head:
        opened = _opened_pdf(file, password, spool)
    else:
        raise DispatcherError(
            f"{file.name} is not a zip, PDF, Office or OpenPGP file, so a password can't open it. "
            "To let such files through, give this step a `when`."
        )
    if opened is None:
        note(f"{file.name} has no password.")
    return opened or file


def _opened_zip(file: File, password: str, rules: Rules, spool: Spool) -> File | None:
    from dispatcher_gui.formats.zip.archives import is_encrypted, leaves, walk
    from dispatcher_gui.formats.zip.writer import write_archive

    if not is_encrypted(file):
        return None
    members = leaves(walk(file, rules, spool, opens=lambda _: False, password=password))
    return spool.create(file.name, partial(write_archive, members))


def _opened_pdf(file: File, password: str, spool: Spool) -> File | None:
    from dispatcher_gui.formats.pdf.editable import open_editable, save

    with open_editable(file, password) as pdf:
        return spool.create(file.name, lambda out: save(pdf, out)) if pdf.is_encrypted else None


def _opened_office_file(file: File, password: str, spool: Spool) -> File | None:
    import msoffcrypto
    from msoffcrypto.format.ooxml import OOXMLFile

    if file.size > _LARGEST_OFFICE_FILE:
        raise DispatcherError(f"{file.name} is too large to decrypt: an Office file may have up to 200 MB.")
    try:
        with file.open() as stream:
            document = msoffcrypto.OfficeFile(stream)
            if not document.is_encrypted():
                return None
            if isinstance(document, OOXMLFile):
                document.load_key(password=password, verify_password=True)
                return spool.create(file.name, partial(document.decrypt, verify_integrity=True))
            document.load_key(password=password)
            return spool.create(file.name, document.decrypt)
    except msoffcrypto.exceptions.InvalidKeyError as error:
        if "integrity" not in str(error).lower():
            raise DispatcherError(f"The password doesn't open {file.name}.") from None
        raise DispatcherError(f"{file.name} was changed or damaged after it was encrypted.") from None
    except (DispatcherError, MemoryError):
        raise
    except Exception as error:  # a damaged file raises whatever its parser meets
        if disk_fault(error):
            raise
        raise DispatcherError(f"{file.name} is damaged, or can't be decrypted ({explain(error)}).") from None
