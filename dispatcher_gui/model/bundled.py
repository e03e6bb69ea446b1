"""Finds Dispatcher's own files and program, in a checkout, an installed package or the app."""

import sys
from pathlib import Path

# `resources/`, `profiles/` and `manual/` sit inside an installed package, and beside a checked-out one.
_PACKAGE = Path(__file__).resolve().parent.parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

RESOURCES = _ROOT / "resources"
RECIPES = _ROOT / "profiles"
MANUAL = _ROOT / "manual"


def own_command(*arguments: str) -> list[str]:
    """Runs `dispatcher` with these arguments, whatever the path and the working folder are."""
    if getattr(sys, "frozen", False):
        # The window has an executable of its own on Windows, which lacks standard streams.
        program = Path(sys.executable)
        return [str(program.with_stem(program.stem.removesuffix("-window"))), *arguments]
    # -P keeps the working folder off the import path.
    return [sys.executable, "-P", "-m", "dispatcher_gui", *arguments]
