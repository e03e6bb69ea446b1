"""Finds mistakes in a profile's templates."""

from collections.abc import Iterator
from pathlib import Path

from dispatcher_gui.engine.profiles import ConfiguredTarget, Profile
from dispatcher_gui.formats import registry
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Template
from dispatcher_gui.system.context import Context


def template_problems(profile: Profile, context: Context) -> Iterator[str]:
    for position, entry in enumerate(profile.targets, 1):
        if name := entry.target.settings.template:
            try:
                _check_template(context.home.templates / name, entry, context)
            except DispatcherError as error:
                yield f"targets[{position}].template: {error}"


def _check_template(path: Path, entry: ConfiguredTarget, context: Context) -> None:
    try:
        template = Template(path.name, path.read_bytes(), "")
    except OSError as error:
        raise DispatcherError(f"{path} can't be read: {error.strerror}.") from None
    match registry.template_kind(template):
        case "tml":
            _check_tml(template, context)
        case "docx":
            from dispatcher_gui.formats.templates.docx_template import compile_template
            from dispatcher_gui.formats.templates.renderer import check_template

            compile_template(template)
            output = registry.canonical(entry.target.settings.convert or "docx")
            check_template(File.of("any.csv", b""), template, output)


def _check_tml(template: Template, context: Context) -> None:
    from jinja2 import TemplateSyntaxError

    from dispatcher_gui.model.sandbox import Sandbox

    file = File.of(template.name, template.data)
    try:
        Sandbox().parse(registry.format_of("asc").source_text(file, context.settings.rules))
    except TemplateSyntaxError as error:
        raise DispatcherError(f"{template.name}, line {error.lineno}: {error.message}") from None
