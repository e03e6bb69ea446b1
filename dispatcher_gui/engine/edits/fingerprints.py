"""A digest of all that a packet's plan depends on, apart from the packet: its profile, templates and settings."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from dispatcher_gui.engine.profiles import Profile
from dispatcher_gui.model.home import Home
from dispatcher_gui.steps.contract import SplitStep
from dispatcher_gui.steps.pipeline import ConfiguredStep
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.file_stamps import FileStamp, file_stamp

_NOT_PLANNED_WITH = {"source", "description", "enabled", "poll", "cron", "expect", "retry", "on_error"}
_PLANNED_WITH = {"encodings", "conversions", "printers", "shares"}
"""Of the settings. The others, such as the mail server, are read when a delivery is sent."""
_NAMED_FILE = re.compile(rb"""["'(]([^"'()<>{}:*?\r\n\0]{1,200}\.\w{2,5})["')]""")


def of_steps(profile: Profile) -> str:
    """A digest of the steps that make a packet's parts, then a colon, then a digest of all its steps."""
    steps = profile.pipeline.steps
    splitting = [step for step in steps if issubclass(step.kind, SplitStep)]
    return f"{_steps_digest(splitting)}:{_steps_digest(steps)}"


def _steps_digest(steps: Sequence[ConfiguredStep]) -> str:
    described = [(step.kind.title, step.settings.model_dump(exclude_defaults=True)) for step in steps]
    return _digest(repr(described).encode(errors="replace"))


def of_setup(profile: Profile, context: Context) -> str:
    data = {k: v for k, v in profile.data.items() if k not in _NOT_PLANNED_WITH}
    settings = context.settings.model_dump_json(include=_PLANNED_WITH, exclude_defaults=True)
    return _digest(f"{sorted(data.items())} {settings}".encode(errors="replace"))


def of_templates(profile: Profile | None, context: Context) -> str | None:
    """Also of the files that they name, and of letterheads and keys. None while one of those is missing."""
    if profile is None:
        return ""
    keys = [name for each in profile.output_settings for name in (*each.encrypt_for, each.sign_with) if name]
    paths = [*_templates(profile, context.home), *map(context.home.path, keys)]
    digests = _digests(paths)
    return " ".join(digests.values()) if digests.keys() >= {*paths} else None


def template_files(profile: Profile, home: Home) -> list[Path]:
    """Its templates and letterheads, and the files that they name, as far as they exist."""
    return sorted({Path(os.path.normpath(path)) for path in _digests(_templates(profile, home))})


def _templates(profile: Profile, home: Home) -> list[Path]:
    written = [entry.target.settings.template for entry in profile.targets]
    written += [settings.letterhead for settings in profile.output_settings]
    return [home.templates / name for name in written if name]


def _digests(files: Sequence[Path]) -> dict[Path, str]:
    paths, digests = [*files], {}
    while paths:
        if (path := paths.pop()) not in digests:
            with suppress(OSError):
                digests[path], named = _read(path, file_stamp(path))
                paths += named
    return digests


@lru_cache(maxsize=1024)
def _read(path: Path, stamp: FileStamp | None) -> tuple[str, list[Path]]:
    """The file's digest and the files that it names. `stamp` only keeps the cache up to date."""
    content = path.read_bytes()
    names = sorted({name.decode(errors="replace") for name in _NAMED_FILE.findall(content)})
    # A web address without its scheme must not be looked for on the network.
    below = [name for name in names if not name.startswith(("/", "\\"))]
    return _digest(content), [Path(os.path.normpath(path.parent / name)) for name in below]


def _digest(content: bytes) -> str:
    return hashlib.blake2s(content, digest_size=8).hexdigest()
