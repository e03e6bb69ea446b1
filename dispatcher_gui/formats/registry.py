"""The installed data types, and the conversions that follow from what each reads and writes."""

import re
import threading
from functools import cache, lru_cache

from dispatcher_gui.formats.contract import Format
from dispatcher_gui.formats.documents import Bundle, Kind
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.recipes import Piece, Rules, Template

_HTML = re.compile(rb"<(?:!doctype html|html|body|table|div|p|h[1-6]|br|ul|pre|b|span)[\s>/]", re.I)
_XSL_METHOD = re.compile(rb"""<\w+:output\b[^>]*\bmethod\s*=\s*["'](\w+)""")
_media_types_lock = threading.Lock()
"""The first guess reads the system's tables, which each of a lane's threads would otherwise do for itself."""


def names() -> list[str]:
    return plugins.names("formats")


@cache
def format_of(data_type: str) -> Format:
    found: Format = plugins.load("formats", canonical(data_type))()
    return found


@cache
def _loadable_formats() -> dict[str, type[Format]]:
    """Leaves out a plug-in that can't be loaded. Its error is raised only when it is asked for by name."""
    found = {}
    for name in names():
        try:
            found[name] = plugins.load("formats", name)
        except SetupError:
            continue
    return found


@lru_cache(maxsize=1024)
def _type_named(word: str) -> str:
    """The data type that has this name or extension, or else blank."""
    word = word.strip().lower().removeprefix(".")
    if word in names():
        return word
    return next((name for name, found in _loadable_formats().items() if word in found.extensions), "")


@lru_cache(maxsize=1024)
def canonical(name: str) -> str:
    if found := _type_named(name):
        return found
    raise SetupError(
        f'"{name}" is not a data type.{plugins.nearest(name, names())} The choices are: {", ".join(names())}.'
    )


def type_of(file: File) -> str:
    """Blank for bytes of no known type, which can still be passed on or zipped."""
    return canonical(file.data_type) if file.data_type else _type_named(split_name(file.name)[1])


def extension(data_type: str) -> str:
    return format_of(data_type).extensions[0] if data_type else ""


def title(data_type: str) -> str:
    return format_of(data_type).title if data_type else "Any other file"


def media_type(file: File) -> str:
    if data_type := type_of(file):
        return format_of(data_type).media_type
    return _guessed_media_type(split_name(file.name)[1])


@lru_cache(maxsize=256)
def _guessed_media_type(file_extension: str) -> str:
    import mimetypes

    with _media_types_lock:
        guessed, compression = mimetypes.guess_type(f"file.{file_extension}")
    return guessed if guessed and not compression else Format.media_type


def can_be_body(data_type: str) -> bool:
    return bool(data_type) and format_of(data_type).body


@cache
def shared_kinds(source: str, output: str) -> tuple[Kind, ...]:
    """The documents that can carry one type to the other, the best first."""
    writes = format_of(output).writes
    return tuple(kind for kind in format_of(source).reads if kind in writes) if source else ()


@cache
def is_archive(data_type: str) -> bool:
    return bool(data_type) and Bundle in format_of(data_type).writes


@cache
def is_possible(source: str, output: str) -> bool:
    if source == output or is_archive(output):
        return True
    if is_archive(source):  # That depends on the archive's members, which are checked later.
        return bool(format_of(output).writes)
    return bool(shared_kinds(source, output))


def is_allowed(source: str, output: str, rules: Rules) -> bool:
    """Whether [conversions] in the settings allows it. A file may always keep its own type."""
    allowed = rules.conversions.get(source)
    return allowed is None or source == output or output in map(_type_named, allowed)


def valid_outputs(data_type: str, rules: Rules) -> list[str]:
    source = data_type and canonical(data_type)
    return [
        name for name in _loadable_formats() if is_possible(source, name) and is_allowed(source, name, rules)
    ]


def output_type(piece: Piece) -> str:
    if piece.to:
        return canonical(piece.to)
    input_type = type_of(piece.file)
    return _type_implied_by(piece.template, input_type) if piece.template else input_type


def template_kind(template: Template) -> str:
    file_extension = split_name(template.name)[1].lower()
    return {"xsl": "xsl", "xslt": "xsl", "xlsx": "xlsx", "docx": "docx"}.get(file_extension, "tml")


def _type_implied_by(template: Template, input_type: str) -> str:
    kind = template_kind(template)
    if kind in ("xlsx", "docx"):
        return canonical(kind)
    stem, file_extension = split_name(template.name)
    # The name may state the type, as letter.pdf.tml and letter.html do.
    if named := _type_named(split_name(stem)[1]) or _type_named(file_extension):
        return named
    if kind == "xsl" and (method := _XSL_METHOD.search(template.data)):
        return {b"html": "htm", b"text": "asc"}.get(method[1], "xml")
    if _HTML.search(template.data):
        return "htm"
    if kind == "xsl":
        return "xml"
    return input_type if input_type and format_of(input_type).textual else "asc"


def refusal(file: File, output: str, rules: Rules) -> DispatcherError:
    source = type_of(file)
    if not source:
        return DispatcherError(
            f"{file.name} can't be converted to {output}, because its name doesn't show its data type. "
            f"Set the source's data type to one of: {', '.join(names())}."
        )
    narrowed = "" if is_allowed(source, output, rules) else " ([conversions] in settings.toml limits them)"
    return DispatcherError(
        f"{file.name} can't be converted from {source} to {output}. "
        f"The valid outputs for {source} are: {', '.join(valid_outputs(source, rules))}{narrowed}."
    )
