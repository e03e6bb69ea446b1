"""The pictures, fonts and style sheets that a template may load: those in its own folder."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from dispatcher_gui.model.errors import DispatcherError


def base_of(folder: str) -> str | None:
    return Path(folder).resolve().as_uri() + "/" if folder else None


def load(url: str, folder: str) -> bytes | None:
    """None for whatever lies elsewhere, which the page must do without."""
    base, parts = urlsplit(base_of(folder) or ""), urlsplit(url)
    # Judged by its spelling first, since on Windows even resolving a path may contact another computer.
    if not folder or parts[:2] != base[:2] or not parts.path.startswith(base.path):
        return None
    root = Path(folder).resolve()
    path = (root / url2pathname(parts.path.removeprefix(base.path).lstrip("/"))).resolve()
    if not path.is_relative_to(root):
        return None
    if not path.is_file():
        raise DispatcherError(
            f"The template uses {path.relative_to(root)}, which is not in {root}. Put it there, or correct "
            "the name."
        )
    return path.read_bytes()
