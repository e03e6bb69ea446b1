"""What the window remembers of its layout. It belongs to this user's screen, and not to the home."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from PySide6.QtCore import QStandardPaths

from dispatcher_gui.model.home import Home


def tag_of(home: Home) -> str:
    return hashlib.sha256(os.fsencode(os.path.normcase(home.root))).hexdigest()[:16]


def _path(home: Home) -> Path:
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericConfigLocation)
    return Path(folder, "dispatcher", f"window-{tag_of(home)}.json")


def crash_log(home: Home) -> Path:
    """It stays open while the window does, so it is kept out of the home, which may be on a share."""
    return _path(home).with_suffix(".crashes.log")


def load(home: Home) -> dict[str, Any]:
    try:
        return dict(json.loads(_path(home).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def save(home: Home, layout: dict[str, Any]) -> None:
    _path(home).parent.mkdir(parents=True, exist_ok=True)
    _path(home).write_text(json.dumps(layout, indent=1))
