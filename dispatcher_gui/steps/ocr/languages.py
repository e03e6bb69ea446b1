"""Finds the file that Tesseract needs for each language."""

import os
import shutil
import sys
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from site import getuserbase

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.home import Home

_SUFFIX = ".traineddata"
_INSTALLED_TESSERACT = (
    "$TESSDATA_PREFIX",
    "$ProgramFiles/Tesseract-OCR/tessdata",
    "$LOCALAPPDATA/Programs/Tesseract-OCR/tessdata",
    "/opt/homebrew/share/tessdata",
    "/usr/local/share/tessdata",
    "/usr/share/tesseract-ocr/*/tessdata",
    "/usr/share/tesseract/tessdata",
    "/usr/share/tessdata",
)


def language_files(languages: Sequence[str], home: Home) -> list[Path]:
    own_folder = home.path("languages")
    found = _available(own_folder)
    if missing := next((language for language in languages if language not in found), None):
        raise SetupError(
            f'The language "{missing}" is not installed, so scans can\'t be read in it. Put the file '
            f"{missing}{_SUFFIX} from Tesseract's tessdata_fast in {own_folder}, or install Tesseract with that "
            f"language. Installed: {', '.join(sorted(found)) or 'none'}."
        )
    return [found[language] for language in languages]


def installed_languages(home: Home) -> list[str]:
    return sorted(_available(home.path("languages")))


def _available(own_folder: Path) -> dict[str, Path]:
    """By language. The home's folder comes first, then pip's (or the app's), and then an installed Tesseract's."""
    folders = [own_folder, *(Path(base, "share", "tessdata") for base in (sys.prefix, getuserbase()))]
    folders += (
        Path(path) for place in _INSTALLED_TESSERACT for path in sorted(glob(os.path.expandvars(place)))
    )
    files = (file for folder in reversed(folders) for file in folder.glob(f"*{_SUFFIX}"))
    return {file.stem: file for file in files if file.stem not in ("osd", "equ")}  # those aren't languages


def gather(files: Sequence[Path], folder: Path) -> None:
    """Tesseract takes all its languages from one folder."""
    for file in files:
        shutil.copyfile(file, folder / file.name)
