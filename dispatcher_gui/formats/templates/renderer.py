"""Puts a file through a template."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from dispatcher_gui.formats import document_io, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Table, Text
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, split_name
from dispatcher_gui.model.recipes import Piece, Rules, Template


def check_template(file: File, template: Template, output: str) -> None:
    source, kind = registry.type_of(file), registry.template_kind(template)
    if not source:
        raise registry.refusal(file, output, Rules())
    usable = {Table, Text} if kind in ("tml", "docx") else {Table}
    if not (usable & set(registry.format_of(source).reads) or registry.is_archive(source)):
        raise DispatcherError(f"{file.name} is {source}, which has nothing for {template.name} to show.")
    if kind == "xlsx" and output != "xlsx" and not registry.is_archive(output):
        raise DispatcherError(
            f"{template.name} makes xlsx, whose formatting and formulas would be lost as {output}. Convert "
            "to xlsx, or use a .tml template."
        )
    result_type = _result_type(file, template, output)
    if not registry.is_possible(result_type, output):
        raise DispatcherError(
            f"{template.name} makes {result_type}, which can't become {output}. "
            f"The valid outputs are: {', '.join(registry.valid_outputs(result_type, Rules()))}."
        )


def apply_template(
    file: File, template: Template, output: str, fields: Mapping[str, Any], conversion: Conversion
) -> File:
    """Gives a file of the output's type, or of a type that converts to it."""
    fill = import_module(f"{__package__}.{registry.template_kind(template)}_template").fill
    result_type = _result_type(file, template, output)
    name = f"{split_name(file.name)[0]}.{registry.extension(result_type)}"
    return document_io.create(
        name, result_type, lambda out: fill(file, template, result_type, fields, out, conversion), conversion
    )


def _result_type(file: File, template: Template, output: str) -> str:
    """The data type of what the template itself writes."""
    kind = registry.template_kind(template)
    if kind in ("xlsx", "docx"):
        return kind
    implied = registry.output_type(Piece(file, "", template))
    if registry.format_of(output).textual:
        return "htm" if kind == "xsl" and implied == "htm" and output not in ("xml", "ador") else output
    if kind == "tml" and not registry.is_archive(output):
        return "htm"
    return implied if registry.format_of(implied).textual else "htm"
