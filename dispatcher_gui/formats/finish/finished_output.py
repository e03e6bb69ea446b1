"""Builds a target's output: it is converted, and then each part of its `Finishing` is applied in turn."""

import unicodedata
from functools import partial

from msgspec.structs import replace

from dispatcher_gui.formats import builder, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.names import without_openpgp_ending
from dispatcher_gui.model.recipes import Finishing, Piece, Recipe, Rules

_PAGE_TYPES = "pdf", "ps", "tif"
_TYPES_WITHOUT_LAYOUT = "asc", "csv", "tab", "xls", "xlsx"
"""Dispatcher lays out their pages itself."""
_LONGEST_PASSWORD = 127
_PROTECTABLE_TYPES = "pdf", "zip"


def check(recipe: Recipe, finishing: Finishing, rules: Rules) -> str:
    """Refuses an output whose type can't take its finishing, and gives that type."""
    plain = _unfinished(recipe, finishing)
    is_unconverted = builder.passes_through(plain)
    data_type = registry.type_of(plain.pieces[0].file) if is_unconverted else builder.check(plain, rules)
    if finishing.password and data_type not in _PROTECTABLE_TYPES:
        raise DispatcherError(
            f"{plain.name} can't be protected with a password: only a PDF or a zip archive can. "
            'Set `convert` to "pdf" or "zip".'
        )
    if (
        data_type == "pdf"
        and len(unicodedata.normalize("NFKC", finishing.password).encode()) > _LONGEST_PASSWORD
    ):
        raise DispatcherError(
            f"The password is too long. A PDF's password may have at most {_LONGEST_PASSWORD} bytes."
        )
    if finishing.marks_pages and data_type not in _PAGE_TYPES:
        raise DispatcherError(
            f"{plain.name} has no pages for the {'letterhead' if finishing.letterhead else 'stamp'}. "
            'Set `convert` to "pdf".'
        )
    return data_type


def passes_through(recipe: Recipe) -> bool:
    return not recipe.finishing and builder.passes_through(recipe)


def build(recipe: Recipe, rules: Rules, spool: Spool) -> File:
    if not (finishing := recipe.finishing):
        return builder.build(recipe, rules, spool)
    data_type, plain = check(recipe, finishing, rules), _unfinished(recipe, finishing)
    conversion = Conversion(plain.name, plain.options, rules, spool)
    if finishing.widths:
        from dispatcher_gui.formats.finish.fixed_width import fixed_width_text

        file = fixed_width_text([piece.file for piece in plain.pieces], finishing.widths, conversion)
    elif finishing.password and data_type == "zip":
        file = _protected_archive(builder.build(plain, rules, spool), finishing.password, conversion)
    elif finishing.password or finishing.marks_pages:
        file = _finished_pages(plain, data_type, finishing, conversion)
    else:
        file = builder.build(plain, rules, spool)
    if finishing.uses_openpgp:
        from dispatcher_gui.formats.openpgp.messages import encrypted_or_signed

        return encrypted_or_signed(file, recipe.name, finishing.recipients, finishing.signer, spool)
    return file


def _unfinished(recipe: Recipe, finishing: Finishing) -> Recipe:
    name = without_openpgp_ending(recipe.name) if finishing.uses_openpgp else recipe.name
    return replace(recipe, name=name, finishing=None)


def _finished_pages(plain: Recipe, data_type: str, finishing: Finishing, conversion: Conversion) -> File:
    """PostScript and TIFF are finished as a PDF, and converted afterwards."""
    from dispatcher_gui.formats.finish.pdf import write_finished

    rules, spool = conversion.rules, conversion.spool
    if data_type != "pdf":
        pieces = (piece if piece.template else replace(piece, to="") for piece in plain.pieces)
        plain = replace(plain, pieces=tuple(pieces), to="pdf")
    # Where nothing is converted, an error should name the file as it came.
    pdf = plain.pieces[0].file if builder.passes_through(plain) else builder.build(plain, rules, spool)
    may_move = all(
        not piece.template and registry.type_of(piece.file) in _TYPES_WITHOUT_LAYOUT for piece in plain.pieces
    )
    finished = spool.create(plain.name, partial(write_finished, pdf, finishing, conversion, may_move), "pdf")
    if data_type == "pdf":
        return finished
    # The user's `conversions` setting was applied to what they asked for, and doesn't bind this last leg.
    return builder.build(Recipe(plain.name, (Piece(finished),), data_type), Rules(), spool)


def _protected_archive(archive: File, password: str, conversion: Conversion) -> File:
    from dispatcher_gui.formats.zip.archives import leaves, walk
    from dispatcher_gui.formats.zip.writer import write_archive

    members = leaves(walk(archive, conversion.rules, conversion.spool, opens=lambda _: False))
    return conversion.spool.create(archive.name, partial(write_archive, members, password=password), "zip")
