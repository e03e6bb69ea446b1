"""Exports a profile with its templates and no secrets, and imports it into another home.

The file is a zip that holds `profile.toml` and a folder `templates/`. Where the profile had a secret, it has a
numbered reference that leads nowhere. Importing asks for each, so a profile can't name a secret of its new home.
"""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

from dispatcher_gui.app import atomic_write
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.window import config_files
from dispatcher_gui.app.window.profile_settings import TextSetting, put, text_settings
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.engine.edits.fingerprints import template_files
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.field_shapes import FieldShape, FormField
from dispatcher_gui.model.files import File
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.names import for_windows, numbered_names, unused_name
from dispatcher_gui.model.validation import InvalidError, parse_toml
from dispatcher_gui.system.mounts import is_within
from dispatcher_gui.system.secrets import REFERENCE

_PROFILE, _TEMPLATES = "profile.toml", "templates"
_MOST_BYTES, _MOST_FILES = 200_000_000, 1000
_TEMPLATE_WIDGETS, _PATH_WIDGETS = ("template", "letterhead"), ("folder", "file")
_SECRET_CALL = re.compile(r"""(?<=secret\()\s*(['"])(.+?)\1\s*(?=\))""")
_PLAIN_HEADERS = re.compile("accept.*|content-.*|user-agent|cache-control|prefer", re.IGNORECASE)
_KEY_IN_ADDRESS = re.compile(
    r"(?P<name>[?&][\w-]*(?:key|token|secret|sig|signature|auth|code)=)[^&#{]+"
    r"|(?<=\w/)(?=[\w-]*\d)(?=[\w-]*[a-z])[\w-]{24,}(?=[/?#]|\Z)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ExportedProfile:
    """The contents of an exported file."""

    data: Mapping[str, Any]
    templates: Mapping[PurePosixPath, bytes]


def export_profile(home_service: HomeService, key: str, path: Path) -> list[str]:
    """Returns the names of the files that went with it. Comments are left out, since they may hold passwords."""
    home, profile = home_service.home, home_service.profiles.require(key)
    data = deepcopy({**profile.data, "name": profile.name})
    _replace_secrets(data)
    folders = [home.templates]
    for setting in _settings_with(data, _TEMPLATE_WIDGETS):
        template = Path(os.path.normpath(home.templates / setting.text))
        if not template.is_file():
            raise SetupError(f"{setting.title} is {template}, which isn't there.")
        if not any(is_within(template, folder) for folder in folders):
            folders.append(template.parent)
        put(data, setting.where, str(_exported_name(template, folders)))
    private = [each.resolve() for each in home_service.context.private_paths]
    files = {
        name: file.read_bytes()
        for file in template_files(profile, home)
        if (name := _exported_name(file, folders))
        and not any(is_within(file.resolve(), each) for each in private)
    }
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_PROFILE, revised("", data))
        for name, content in files.items():
            archive.writestr(f"{_TEMPLATES}/{name}", content)
    atomic_write.save_whole(File.of(path.name, stream.getvalue()), path)
    return [name.name for name in files]


def _exported_name(path: Path, folders: list[Path]) -> PurePosixPath | None:
    """A template from outside the home's folder of templates, which is the first, gets a numbered subfolder."""
    for number, folder in enumerate(folders):
        if is_within(path, folder):
            return PurePosixPath(f"outside-{number}" if number else "", *path.relative_to(folder).parts)
    return None


def _replace_secrets(data: dict[str, Any]) -> None:
    numbers: dict[str, int] = {}

    def reference(secret: str) -> str:
        return f"keyring:secret-{numbers.setdefault(secret, len(numbers) + 1)}"

    def call(secret: str) -> str:
        return f"{{{{ secret('{reference(secret)}') }}}}"

    for setting in [*text_settings(data)]:
        text, keys = _with_references(setting, reference), setting.where
        is_header = keys[-2:-1] == ("headers",) and not _PLAIN_HEADERS.fullmatch(str(keys[-1]))
        if (is_header or keys[-1] == "protect") and text and "{" not in text and not _is_reference(setting):
            text = call(text)
        elif keys[-1] == "url" and text.lower().startswith("http") and _takes_secret_calls(data, setting):
            text = _KEY_IN_ADDRESS.sub(lambda found: (found["name"] or "") + call(found[0]), text)
        put(data, keys, text)


def _takes_secret_calls(data: Mapping[str, Any], setting: TextSetting) -> bool:
    table = data["source"] if setting.where[0] == "source" else data[str(setting.where[0])][setting.where[1]]
    return bool(table["type"].lower() == "http")


def _is_reference(setting: TextSetting) -> bool:
    shape, key = setting.shape, setting.where[-1]
    may_be = shape.widget == "secret" or shape.offers == "secrets" or key in ("url", "protect")
    return may_be and bool(REFERENCE.fullmatch(setting.text))


def _with_references(setting: TextSetting, change: Callable[[str], str]) -> str:
    """The setting's text, with each reference to a secret changed."""
    if _is_reference(setting):
        return change(setting.text)
    return _SECRET_CALL.sub(lambda found: f"'{change(found[2])}'", setting.text)


def _settings_with(data: Mapping[str, Any], widgets: tuple[str, ...]) -> list[TextSetting]:
    return [setting for setting in text_settings(data) if setting.shape.widget in widgets and setting.text]


def read_exported(path: Path) -> ExportedProfile:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            if len(members) > _MOST_FILES or sum(member.file_size for member in members) > _MOST_BYTES:
                raise SetupError(
                    f"{path.name} holds over 200 MB or 1,000 files, which is too much for a profile."
                )
            data = parse_toml(archive.read(_PROFILE).decode("utf-8-sig"), path.name)
            templates = {
                _safe_name(member.filename, path): archive.read(member)
                for member in members
                if member.filename.startswith(f"{_TEMPLATES}/")
            }
    except (zipfile.BadZipFile, zlib.error, KeyError, UnicodeError, RuntimeError):
        raise SetupError(f"{path.name} isn't a profile that Dispatcher exported, or it is damaged.") from None
    for setting in _settings_with(data, _TEMPLATE_WIDGETS):
        if PurePosixPath(setting.text) not in templates:
            raise SetupError(f"{path.name} lacks {setting.text}, which its profile needs. Export it again.")
    return ExportedProfile(data, templates)


def _safe_name(member: str, path: Path) -> PurePosixPath:
    parts = member.split("/")[1:]
    if any(part in ("", ".", "..") or "\\" in part or ":" in part for part in parts):
        raise SetupError(f"{path.name} holds a file with the unusable name {member!r}.")
    return PurePosixPath(*parts)


def questions(exported: ExportedProfile) -> list[FormField]:
    """The folders, files and passwords that its new home must supply. A folder's default is what it was."""
    asked = {"name": FormField("name", "Name", FieldShape("text"), default=exported.data.get("name"))}
    for setting in text_settings(exported.data):
        if setting.shape.widget in _PATH_WIDGETS and setting.text:
            key = _key_of(setting)
            asked[key] = FormField(
                key, setting.title, replace(setting.shape, rare=False), default=setting.text
            )
        for reference in _references(setting):
            field = FormField(f"secret-{len(asked)}", setting.title, FieldShape("text", "secret"))
            asked.setdefault(reference, field)
    return [*asked.values()]


def _key_of(setting: TextSetting) -> str:
    return ".".join(map(str, setting.where))


def _references(setting: TextSetting) -> list[str]:
    if _is_reference(setting):
        return [setting.text]
    return [found[2] for found in _SECRET_CALL.finditer(setting.text)]


def import_profile(home_service: HomeService, exported: ExportedProfile, answers: Mapping[str, Any]) -> str:
    """Adds the profile, switched off, and returns its key. No file that the home has is changed."""
    home, data = home_service.home, deepcopy(dict(exported.data))
    name = _free_name(home_service, str(answers.get("name") or data.get("name") or "Imported profile"))
    key = config_files.new_key(home_service, name)
    folder = _folder_for_templates(home, exported, key)
    secrets = iter([field.key for field in questions(exported) if field.shape.widget == "secret"])
    references: dict[str, str] = {}

    def answered(reference: str) -> str:
        if reference not in references:
            references[reference] = answers.get(next(secrets)) or f"keyring:not-set-{os.urandom(3).hex()}"
        return references[reference]

    for setting in text_settings(exported.data):
        text = _with_references(setting, answered)
        if setting.shape.widget in _PATH_WIDGETS:
            text = answers.get(_key_of(setting)) or text
        elif setting.shape.widget in _TEMPLATE_WIDGETS and text:
            text = str(folder / text)
        put(data, setting.where, text)
    data |= {"name": name, "enabled": False}
    if problems := config_files.profile_problems(home_service, key, data):
        raise InvalidError(name, problems)
    files = {home.templates / folder / each: content for each, content in exported.templates.items()}
    _add_files(home, {**files, config_files.profile_path(home, key): revised("", data).encode()})
    return key


def _free_name(home_service: HomeService, name: str) -> str:
    return unused_name(name, (profile.name for profile in home_service.profiles.good.values()))


def _folder_for_templates(home: Home, exported: ExportedProfile, key: str) -> PurePosixPath:
    """They keep their names, and go into a subfolder together if one of those is taken by another file."""

    def is_free(folder: str) -> bool:
        paths = {home.templates / folder / name: content for name, content in exported.templates.items()}
        return all(
            not path.exists() or (path.is_file() and path.read_bytes() == content)
            for path, content in paths.items()
        )

    return PurePosixPath(next(filter(is_free, chain([""], numbered_names(key, "-{}")))))


def _add_files(home: Home, files: Mapping[Path, bytes]) -> None:
    for path, content in files.items():
        try:
            if not path.exists():
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                config_files.save_version(home, path, content, "Imported.")
        except OSError as error:
            raise SetupError(f"{path} can't be saved: {explain(error)}.") from None


def suggested_name(profile_name: str) -> str:
    return for_windows(f"{profile_name.replace('/', '-')}.profile.zip")
