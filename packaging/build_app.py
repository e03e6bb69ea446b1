"""Builds the app that needs no Python, and runs its demo: python3 packaging/build_app.py [PLUG-IN ...]

A plug-in is anything that `pip install` takes. The app is left in dist/dispatcher.
"""

import os
import shutil
import sys
import tempfile

import environment
import system
from environment import ROOT, must, program

BUILD, APP, RECIPE = ROOT / "build", ROOT / "dist" / "dispatcher", ROOT / "packaging" / "app"

if __name__ == "__main__":
    environment.check_python(system.listed("pages", "window", "app"))
    # A new one each time, since PyInstaller takes along whatever a library might use and finds installed.
    shutil.rmtree(venv := BUILD / "venv", ignore_errors=True)
    print(f"Setting up {venv}.", flush=True)
    environment.install(venv, f"{ROOT}[app]", *sys.argv[1:])
    print(f"Building {APP}. It takes a few minutes.", flush=True)
    options = "--noconfirm", "--clean", "--log-level=WARN", "--distpath", APP.parent, "--workpath", BUILD
    must("The app couldn't be built", program("pyinstaller", venv), *options, RECIPE / "dispatcher.spec")
    dispatcher = APP / ("dispatcher.exe" if os.name == "nt" else "dispatcher")
    with tempfile.TemporaryDirectory() as folder:
        must("The app's demo failed", dispatcher, "demo", "--no-window", "--folder", folder)
    print(f"\nThe app is {APP}")
