"""The pictures, fonts and style sheets that a template may load: those in its own folder."""

import os
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.recipes import Template


def base_of(template: Template | None) -> str | None:
    """The address of its folder. Links are only followed when something is loaded."""
    return _address_of(os.path.abspath(template.folder)) if template and template.folder else None


@lru_cache(maxsize=16)
def _address_of(folder: str) -> str:
    return Path(folder).as_uri() + "/"


def _root(template: Template) -> Path:
    # A task packet's folder was resolved when it was checked. If it has become a link since, nothing in it loads.
    return Path(template.folder) if template.closed else Path(template.folder).resolve()


def load(url: str, template: Template | None) -> bytes | None:
    """Gives None for anything outside the template's folder."""
    base, parts = urlsplit(base_of(template) or ""), urlsplit(url)
    # The address is checked as text first, since on Windows even resolving a path may contact another computer.
    if not template or not base.path or parts[:2] != base[:2] or not parts.path.startswith(base.path):
        return None
    from urllib.request import url2pathname

    root = _root(template)
    path = (root / url2pathname(parts.path.removeprefix(base.path).lstrip("/"))).resolve()
    if not path.is_relative_to(root) or template.may_not_load(str(path)):
        return None
    if not path.is_file():
        raise DispatcherError(
            f"The template uses {path.relative_to(root)}, which is not in {root}. Put it there, or correct "
            "the name."
        )
    with path.open("rb") as stream:
        is_the_same = path.resolve() == path and os.path.samestat(os.fstat(stream.fileno()), path.lstat())
        return stream.read() if is_the_same else None
