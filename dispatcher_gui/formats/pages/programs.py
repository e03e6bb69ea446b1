"""Ghostscript and LibreOffice, which read what Python can't, where they are installed."""

import glob
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from dispatcher_gui.formats.pages.signatures import damaged, require
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File


def ghostscript() -> str | None:
    return _find_program(("gs", "gswin64c", "gswin32c"), ("$ProgramFiles/gs/*/bin/gswin*c.exe",))


def libreoffice() -> str | None:
    places = (
        "$ProgramFiles/LibreOffice/program/soffice.exe",
        "/Applications/LibreOffice.app/*/MacOS/soffice",
    )
    if program := _find_program(("soffice", "libreoffice"), places):
        # Linux distributions package LibreOffice's programs separately, and documents need Writer.
        folder = Path(program).resolve().parent
        if (folder / "soffice.bin").exists() and not any(folder.glob("*swlo.*")):
            return None
    return program


def missing_libreoffice(name: str) -> str:
    return (
        f"Making pages of {name} needs LibreOffice Writer, which this computer doesn't have. Install "
        "LibreOffice. Without it, Word documents can still be made from templates, zipped and passed on."
    )


def missing_ghostscript(name: str) -> str:
    return (
        f"Reading {name} needs Ghostscript, which this computer doesn't have. "
        "Install Ghostscript. Without it, PostScript can still be written, joined and passed on."
    )


def _find_program(names: Sequence[str], places: Sequence[str]) -> str | None:
    """`places` are searched too, since the installers for Windows and macOS don't add to PATH."""
    elsewhere = (path for place in places for path in sorted(glob.glob(os.path.expandvars(place)))[::-1])
    return next(filter(None, map(shutil.which, names)), None) or next(elsewhere, None)


def postscript_as_pdf(file: File) -> File:
    """PostScript as a PDF."""
    require(file, "ps")
    if not (program := ghostscript()):
        raise DispatcherError(missing_ghostscript(file.name))
    options = ["-dSAFER", "-dBATCH", "-dNOPAUSE", "-dEPSCrop", "-sDEVICE=pdfwrite", "-dAutoRotatePages=/None"]
    lossless = [
        f"-d{setting}"
        for kind in ("Color", "Gray")
        for setting in (f"AutoFilter{kind}Images=false", f"{kind}ImageFilter=/FlateEncode")
    ]
    with TemporaryDirectory() as folder:
        with file.open() as source, Path(folder, "in.ps").open("wb") as copy:
            shutil.copyfileobj(source, copy)
        count_pages = ["-c", "(Pages printed: ) print currentpagedevice /PageCount get ="]
        command = [program, *options, *lossless, "-sOutputFile=out.pdf", "in.ps", *count_pages]
        result = run(command, folder)
        if result.stdout.endswith("Pages printed: 0\n"):  # Ghostscript would make up a blank one
            raise DispatcherError(f"{file.name} has no pages. Have it made or sent again.")
        if result.returncode:
            lines = result.stdout.splitlines()
            reason = next((line for line in lines if "Error" in line), "it stopped")
            raise damaged(file, f'Ghostscript says "{reason[:200]}"')
        return File.of(file.name, Path(folder, "out.pdf").read_bytes(), "pdf")


def environment(folder: str) -> dict[str, str]:
    # -dSAFER leaves the temporary folder open to the document, so that folder holds nothing else.
    return {**os.environ, "TMPDIR": folder, "TEMP": folder, "TMP": folder, "GS_OPTIONS": ""}


def run(command: list[str], folder: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env=environment(folder),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
