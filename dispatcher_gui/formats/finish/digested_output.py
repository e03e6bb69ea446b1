"""Builds an output together with a digest that is the same each time that the same output is built.

Its bytes are not: a PDF, workbook or archive says when it was made, and encryption is random by design.
"""

import hashlib
import io
import zipfile

import msgspec
from msgspec.structs import replace

from dispatcher_gui.formats.finish import finished_output
from dispatcher_gui.formats.finish.page_counts import page_count
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.names import without_openpgp_ending
from dispatcher_gui.model.recipes import Finishing, Piece, Recipe, Rules

_OFFICE_PROPERTIES = "docProps/core.xml"
_ENCRYPTED = 1


def build(recipe: Recipe, rules: Rules, spool: Spool) -> File:
    """As `finished_output.build`, with `content_digest` and `pages`, which are taken before any encryption."""
    finishing = recipe.finishing
    if not (finishing and (finishing.password or finishing.uses_openpgp)):
        file = _build(recipe, rules, spool)
        return replace(file, content_digest=_content_digest(file), pages=page_count(file))
    data_type = finished_output.check(recipe, finishing, rules)
    clear = replace(_build(before_encryption(recipe), rules, spool), data_type=data_type)
    keys = Finishing(password=finishing.password, recipients=finishing.recipients, signer=finishing.signer)
    encrypted = _build(Recipe(recipe.name, (Piece(clear),), finishing=keys), rules, spool)
    digest = digest_with_keys(_content_digest(clear), recipe)
    return replace(encrypted, content_digest=digest, pages=page_count(clear))


def before_encryption(recipe: Recipe) -> Recipe:
    """The recipe without its password and its OpenPGP keys."""
    if not (finishing := recipe.finishing):
        return recipe
    name = without_openpgp_ending(recipe.name) if finishing.uses_openpgp else recipe.name
    return replace(recipe, name=name, finishing=replace(finishing, password="", recipients=(), signer=None))


def digest_with_keys(clear_digest: str, recipe: Recipe) -> str:
    """The digest of the recipe's output, given that of the output before encryption."""
    keys = recipe.finishing
    if not (keys and (keys.password or keys.uses_openpgp)):
        return clear_digest
    key_files = [key.data for key in keys.recipients], keys.signer and keys.signer.data
    return hashlib.sha256(msgspec.json.encode([clear_digest, keys.password, key_files])).hexdigest()


def _build(recipe: Recipe, rules: Rules, spool: Spool) -> File:
    if finished_output.passes_through(recipe):
        return replace(recipe.pieces[0].file, name=recipe.name)
    return finished_output.build(recipe, rules, spool)


def _content_digest(file: File) -> str:
    """A file that is encrypted or damaged is known by its bytes, as is one of any other type."""
    with file.open() as stream:
        start = stream.read(4)
    if start == b"PK\3\4":
        return _archive_digest(file)
    return _pdf_digest(file) if start == b"%PDF" else file.digest()


def _archive_digest(file: File) -> str:
    """Of its members' names, sizes and checksums, without their dates. Workbooks and Word files are archives too."""
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as archive:
            entries = [entry for entry in archive.infolist() if entry.filename != _OFFICE_PROPERTIES]
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return file.digest()
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):  # such a member may have no checksum
        return file.digest()
    return hashlib.sha256(
        ascii([(each.filename, each.file_size, each.CRC) for each in entries]).encode()
    ).hexdigest()


def _pdf_digest(file: File) -> str:
    """Of all that it holds, except its identifier, its dates and LibreOffice's checksum of those."""
    import pikepdf

    undated = io.BytesIO()
    try:
        with file.open() as stream, pikepdf.open(stream) as pdf:
            dated = (pdf.trailer, "/ID"), (pdf.trailer, "/DocChecksum"), (pdf.Root, "/Metadata")
            for holder, key in *dated, (pdf.docinfo, "/CreationDate"), (pdf.docinfo, "/ModDate"):
                if key in holder:
                    del holder[key]
            pdf.save(undated, static_id=True, compress_streams=False, fix_metadata_version=False)
    except (pikepdf.PdfError, pikepdf.PasswordError):
        return file.digest()
    return hashlib.sha256(undated.getbuffer()).hexdigest()
