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

BUILD, DIST, RECIPE = ROOT / "build", ROOT / "dist", ROOT / "packaging" / "app"


def pyinstaller_arguments(build, dist):
    """For Python. The app is left in `dist`, in the folder `dispatcher`."""
    options = "--noconfirm", "--log-level=WARN", "--distpath", dist, "--workpath", build
    return "-P", "-m", "PyInstaller", *options, RECIPE / "dispatcher.spec"


def build(plug_ins):
    """Gives the app's folder."""
    environment.check_python(system.listed("pages", "window", "app"))
    # A new one each time, since PyInstaller takes along whatever a library might use and finds installed.
    shutil.rmtree(venv := BUILD / "venv", ignore_errors=True)
    print(f"Setting up {venv}.", flush=True)
    environment.install(venv, f"{ROOT}[app]", *plug_ins)
    app = DIST / "dispatcher"
    print(f"Building {app}. It takes a few minutes.", flush=True)
    must("The app couldn't be built", program("python", venv), *pyinstaller_arguments(BUILD, DIST), "--clean")
    dispatcher = app / ("dispatcher.exe" if os.name == "nt" else "dispatcher")
    with tempfile.TemporaryDirectory() as folder:
        must("The app's demo failed", dispatcher, "demo", "--no-window", "--folder", folder)
    return app


if __name__ == "__main__":
    print(f"\nThe app is {build(sys.argv[1:])}")
