"""Finds `resources/` and `profiles/`, which sit inside an installed package and beside a checked-out one."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

RESOURCES = _ROOT / "resources"
RECIPES = _ROOT / "profiles"
