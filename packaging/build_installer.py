"""Builds the Windows app and its installer: python3 packaging/build_installer.py [--fast] [PLUG-IN ...]

On Linux the app is built under Wine. On Windows, install NSIS first. With --fast the installer is compressed less.
"""

import os
import shutil
import sys
import tomllib
from pathlib import Path

import build_app
import system
from build_app import BUILD, DIST, RECIPE
from environment import ROOT, must

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
INSTALLER = DIST / f"dispatcher-{VERSION}-setup.exe"
_BUILD, _DIST = (BUILD, DIST) if os.name == "nt" else (BUILD / "windows", DIST / "windows")
APP = _DIST / "dispatcher"


def build_under_wine(plug_ins):
    import wine

    python = wine.new_python(f"{ROOT}[app]", *plug_ins)
    print(f"Building {APP}. It takes a few minutes.", flush=True)
    with wine.Prefix() as windows:
        if windows.run(python, *build_app.pyinstaller_arguments(_BUILD, _DIST), "--clean"):
            sys.exit("The app couldn't be built: the reason is above.")


def find_nsis():
    system.provide(system.listed("installer"))
    own_folder = Path(os.environ.get("PROGRAMFILES(X86)", "/"), "NSIS")  # its installer doesn't add to PATH
    found = shutil.which("makensis") or shutil.which("makensis", path=own_folder)
    return found or sys.exit("The installer is made with NSIS. Install that, and run this again.")


def pack(app, installer, version=VERSION, fast=False):
    values = {
        "APP": app,
        "VERSION": version,
        "ICON": _BUILD / "dispatcher" / "dispatcher.ico",
        "LICENCE": ROOT / "LICENSE",
        "OUTPUT": installer,
        "COMPRESSOR": "zlib" if fast else "lzma",
    }
    definitions = [f"-D{name}={value}" for name, value in values.items()]
    must("The installer couldn't be made", find_nsis(), "-V2", "-WX", *definitions, RECIPE / "installer.nsi")


if __name__ == "__main__":
    find_nsis()
    build = build_app.build if os.name == "nt" else build_under_wine
    build([argument for argument in sys.argv[1:] if argument != "--fast"])
    print("Packing it.", flush=True)
    pack(APP, INSTALLER, fast="--fast" in sys.argv)
    print(f"\nThe installer is {INSTALLER}")
