"""Installs Dispatcher as a user would, and runs its demo: python3 packaging/try_installs.py [PYTHON ...]

Each Python gets the wheel in one new environment and the last commit's git URL in another. They are outside
the checkout, and have no extras and no pins. Without arguments it tries the Python that runs it.
"""

import sys
import tempfile
from pathlib import Path

import environment
import system
from environment import ROOT, must, program


def build_wheel(scratch):
    """By way of the source archive, so that a file missing from either shows."""
    environment.install(tools := scratch / "tools", "build")
    build = program("python", tools), "-m", "build", "--quiet", "--outdir", scratch
    must("The wheel couldn't be built", *build, ROOT, cwd=scratch)
    return next(scratch.glob("*.whl"))


def try_install(python, source):
    with tempfile.TemporaryDirectory() as folder:
        environment.install(venv := Path(folder, "venv"), source, python=python, pinned=False)
        dispatcher = program("dispatcher", venv)
        must("The demo failed", dispatcher, "demo", "--no-window", "--folder", "demo", cwd=folder)


if __name__ == "__main__":
    environment.check_python(system.listed("pages"))
    with tempfile.TemporaryDirectory() as scratch:
        sources = build_wheel(Path(scratch)), f"git+{ROOT.as_uri()}"
        trials = [(python, source) for python in sys.argv[1:] or [sys.executable] for source in sources]
        for python, source in trials:
            print(f"\n== {source} on {python}", flush=True)
            try_install(python, source)
    print(f"\nAll {len(trials)} installations ran the demo.")
