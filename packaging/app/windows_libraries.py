"""Checks that the Windows app holds every DLL that Windows itself lacks."""

import os
import re
import sys
from pathlib import Path

from PyInstaller.depend.bindepend import get_imports

_VISUAL_CPP = re.compile(r"(concrt|mfc|msvcp|vccorlib|vcomp|vcruntime)1\d\d")
"""Wine and most developers' computers have these, so a missing one would show only on a user's."""


def check(binaries):
    if sys.platform != "win32":
        return
    held = {Path(place).name.lower() for place, _, _ in binaries}
    faults = [
        f"{place} needs {name}"
        for place, source, _ in binaries
        for name, _ in get_imports(source)
        if name.lower() not in held and not _comes_with_windows(name.lower())
    ]
    if faults:
        sys.exit("\n- ".join(["The app lacks these libraries:", *faults]))


def _comes_with_windows(name):
    is_here = name.startswith("api-ms-win-") or Path(os.environ["SYSTEMROOT"], "System32", name).exists()
    return is_here and not _VISUAL_CPP.match(name)
