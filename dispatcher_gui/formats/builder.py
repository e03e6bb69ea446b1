"""Follows a recipe: each piece is read, perhaps put through a template, and all are written as one file."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

from msgspec.structs import replace

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.document_io import explained_errors, explained_read_errors, read, write
from dispatcher_gui.formats.documents import Bundle, Document, Sheet, Table, Text, Whole
from dispatcher_gui.formats.registry import format_of, is_archive, type_of
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool, split_name
from dispatcher_gui.model.recipes import Options, Piece, Recipe, Rules, Template

_DEFAULT_OPTIONS = Options()
_MOST_HELD = 2_000_000
"""How many bytes of a join's parts may stay in memory as rows, where they take twenty times the room."""
_AS_TEXT = "text"
"""The joined type of a mix of text-based types, whose files are concatenated as text."""


def passes_through(recipe: Recipe) -> bool:
    """Whether the recipe's output is its one input file, byte for byte."""
    if not _changes_nothing(recipe):
        return False
    file = recipe.pieces[0].file
    return not (_is_to_be_rearmed(file, recipe.options) or _omits_hidden(file))


def _omits_hidden(file: File) -> bool:
    """With `hidden = "omit"`, no output may hold what the file hides, even one that isn't converted."""
    if file.reading.hidden != "omit" or file.generated:
        return False
    return bool(data_type := type_of(file)) and "hidden" in format_of(data_type).reshaped_by


def _must_be_rewritten(file: File, conversion: Conversion) -> bool:
    """For a file that would otherwise be passed on as it is."""
    if not _omits_hidden(file):
        return _is_to_be_rearmed(file, conversion.options)
    with explained_read_errors(file, type_of(file)):
        return format_of(type_of(file)).hides_anything(file, conversion)


def _is_to_be_rearmed(file: File, options: Options) -> bool:
    """Whether a step has disarmed the file's formulas, and the target wants the cells as they were typed."""
    return file.reading.is_disarmed and not options.escape_formulas


def _changes_nothing(recipe: Recipe) -> bool:
    if len(recipe.pieces) != 1 or recipe.pieces[0].template:
        return False
    piece = recipe.pieces[0]
    if not (piece.to or recipe.to) and recipe.options == _DEFAULT_OPTIONS and recipe.name == piece.file.name:
        return True
    input_type = type_of(piece.file)
    if not _type_for_name(input_type, piece.file.name) == _output_type(piece, recipe) == _joined_type(recipe):
        return False
    if input_type and (piece.to or recipe.to) and _is_reshaped(piece.file, input_type):
        return False
    return not (input_type and any(getattr(recipe.options, key) for key in format_of(input_type).changed_by))


def _is_reshaped(file: File, data_type: str) -> bool:
    """Whether the user's reading settings, such as `header`, change what the file's table holds."""
    settings = (getattr(file.reading, key) for key in format_of(data_type).reshaped_by)
    return not file.generated and any(value not in (None, "", (), "include") for value in settings)


def check(recipe: Recipe, rules: Rules) -> str:
    """Refuses what can't be built, and gives the type that the pieces are joined as."""
    for piece in recipe.pieces:
        _check_piece(piece, recipe.name, rules)
    joined = _joined_type(recipe)
    for piece in recipe.pieces if recipe.to else ():
        output = _output_type(piece, recipe)
        if not registry.is_possible(output, joined):
            raise registry.refusal(replace(piece.file, data_type=output), joined, Rules())
    return joined


def build(recipe: Recipe, rules: Rules, spool: Spool, *, is_data: bool = False) -> File:
    """`is_data` says that the result will be read as data, even if its type is one for people."""
    if _changes_nothing(recipe):
        file = recipe.pieces[0].file
        if not _must_be_rewritten(file, Conversion(recipe.name, recipe.options, rules, spool)):
            return replace(file, name=recipe.name, data_type=type_of(file))
        recipe = replace(recipe, options=replace(recipe.options, delimiter=file.reading.delimiter))
    joined, pieces = check(recipe, rules), recipe.pieces
    for_people = not is_data and (joined == _AS_TEXT or format_of(joined).for_people)
    conversion = Conversion(recipe.name, recipe.options, rules, spool, for_people)
    if joined == _AS_TEXT:
        parts = [_as_text(_build_alone(piece, recipe, conversion), rules) for piece in pieces]
        return write(parts, "asc", conversion)
    documents: list[Document] = []
    bytes_held = 0
    for piece in pieces:
        if (output := _output_type(piece, recipe)) and output != joined:
            piece = Piece(_build_alone(piece, recipe, conversion), joined)
        for member in _expand_archive(piece, joined, conversion):
            file = member.file
            if member is pieces[0] and _is_append_target(member, recipe):
                file = _prepare_for_append(file, joined, conversion)
            if member.template:
                from dispatcher_gui.formats.templates.renderer import apply_template

                with explained_errors(f"{file.name} can't be put through {member.template.name}"):
                    file = apply_template(file, member.template, joined, recipe.fields or {}, conversion)
                if file.data_type == joined and member is pieces[0] and len(pieces) == 1:
                    return replace(file, name=recipe.name)
            read_document = partial(_read_part, file, joined, member.template, conversion)
            documents.append(read_document() if bytes_held < _MOST_HELD else _read_lazily(read_document))
            bytes_held += file.size
    return write(documents, joined, conversion)


def _is_append_target(first: Piece, recipe: Recipe) -> bool:
    return len(recipe.pieces) > 1 and first.file.name == recipe.name and not (first.to or first.template)


def _prepare_for_append(file: File, data_type: str, conversion: Conversion) -> File:
    """A file that is appended to keeps all that it has, hidden or not, or else is refused."""
    with explained_errors(f"{file.name} can't be added to"):
        if not format_of(data_type).keeps_whole(file, conversion):
            format_of(data_type).require_rewritable(file)
    return replace(file, reading=replace(file.reading, hidden="include"))


def _type_for_name(data_type: str, name: str) -> str:
    """A workbook whose name ends in .xlsx is written as xlsx, even if xls was asked for."""
    return "xlsx" if data_type == "xls" and name.lower().endswith(".xlsx") else data_type


def _output_type(piece: Piece, recipe: Recipe) -> str:
    return _type_for_name(registry.output_type(piece), recipe.name)


def _check_piece(piece: Piece, name: str, rules: Rules) -> None:
    source, output = type_of(piece.file), registry.output_type(piece)
    if piece.template:
        from dispatcher_gui.formats.templates.renderer import check_template

        check_template(piece.file, piece.template, _type_for_name(output, name))
    elif not registry.is_possible(source, output):
        raise registry.refusal(piece.file, output, rules)
    if not registry.is_allowed(source, output, rules):
        raise registry.refusal(piece.file, output, rules)


def _joined_type(recipe: Recipe) -> str:
    if recipe.to:
        return _type_for_name(registry.canonical(recipe.to), recipe.name)
    if not recipe.pieces:
        raise DispatcherError(f"There is nothing to put in {recipe.name}.")
    if len(recipe.pieces) == 1:
        return _output_type(recipe.pieces[0], recipe)
    outputs = {_output_type(piece, recipe) for piece in recipe.pieces}
    if len(outputs) == 1 and "" not in outputs:
        return outputs.pop()
    known = sorted(outputs - {""})
    if all(format_of(output).textual for output in known):
        return _AS_TEXT
    # A file that is appended to may have an extension that shows no type.
    untyped = [piece for piece in recipe.pieces if not _output_type(piece, recipe)]
    if len(known) == 1 and all(piece.file.name == recipe.name for piece in untyped):
        return known[0]
    parts = ", ".join(
        f"{piece.file.name} as {_output_type(piece, recipe) or 'it is'}" for piece in recipe.pieces[:10]
    )
    texts = ", ".join(name for name in registry.names() if format_of(name).textual)
    raise DispatcherError(
        f"{recipe.name} can't be joined from {parts}. Convert the parts to one type, "
        f"or to any mix of the text-based types ({texts}), or send them to separate files."
    )


def _build_alone(piece: Piece, recipe: Recipe, conversion: Conversion) -> File:
    """One piece as a file of its own output type."""
    output = _output_type(piece, recipe)
    stem = split_name(piece.file.name)[0]
    name = piece.file.name if output == type_of(piece.file) else f"{stem}.{registry.extension(output)}"
    options = replace(recipe.options, encoding="")
    alone = Recipe(name, (piece,), "", options, recipe.fields)
    return build(alone, conversion.rules, conversion.spool, is_data=not conversion.for_people)


def _as_text(file: File, rules: Rules) -> Text:
    text = format_of(type_of(file) or "asc").source_text(file, rules)
    return Text(file.name, lambda: text)


def _expand_archive(piece: Piece, output: str, conversion: Conversion) -> Sequence[Piece]:
    """An archive that is converted to another type is replaced by its members."""
    if not is_archive(type_of(piece.file)) or is_archive(output):
        return (piece,)
    from dispatcher_gui.formats.zip.archives import leaves, walk

    members = leaves(walk(piece.file, conversion.rules, conversion.spool))
    files = [replace(member, name=member.name.rpartition("/")[2]) for member in members]
    pieces = [Piece(file, output, piece.template) for file in files]
    if not pieces:
        raise DispatcherError(f"{piece.file.name} holds no files, so there is nothing to convert.")
    for member in pieces:
        try:
            _check_piece(member, conversion.name, conversion.rules)
        except DispatcherError as error:
            raise DispatcherError(f"In {piece.file.name}: {error}") from None
    return pieces


def _read_lazily(read_document: Callable[[], Document]) -> Document:
    """Keeps only the header of a table with one sheet, and reads the file again when its rows are wanted."""
    document = read_document()
    if not isinstance(document, Table) or len(document.sheets) != 1:
        return document

    def read_again() -> Sheet:
        return cast(Table, read_document()).sheets[0]

    sheet = replace(
        document.sheets[0],
        batches=lambda: read_again().batches(),
        shown=lambda: read_again().as_shown().batches(),
        totals=lambda: read_again().totals(),
        place=lambda number, shown: read_again().place(number, shown),
    )
    return replace(document, sheets=(sheet,))


def _read_part(file: File, output: str, template: Template | None, conversion: Conversion) -> Document:
    source = type_of(file)
    if is_archive(output) and source != output:
        if _must_be_rewritten(file, conversion):
            options = Options(escape_formulas=conversion.options.escape_formulas)
            file = build(
                Recipe(file.name, (Piece(file),), options=options), conversion.rules, conversion.spool
            )
        return Bundle(file.name, (file,))
    if not source:
        source, file = output, replace(file, data_type=output)
    if source == output:
        with explained_read_errors(file, source):
            if format_of(output).keeps_whole(file, conversion):
                return Whole(file.name, file)
    document = read(file, registry.shared_kinds(source, output), conversion)
    return replace(document, template=template) if template and isinstance(document, Text) else document
