"""Makes .venv in the checkout, with Dispatcher and the pinned versions of what it needs."""

import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import system

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PINS = ROOT / "packaging" / "constraints.txt"
_LEAST = (3, 11)


def program(name):
    return str(VENV / "Scripts" / f"{name}.exe" if os.name == "nt" else VENV / "bin" / name)


def prepare(packages, extra=""):
    """Does nothing that has been done already. `packages` are the system's."""
    if sys.version_info < _LEAST:
        sys.exit(f"Dispatcher needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    # Debian keeps the part of Python that puts pip in an environment in a package of its own.
    system.provide(packages + ([] if importlib.util.find_spec("ensurepip") else ["python3-venv"]))
    recipe = (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes() + os.fsencode(ROOT)
    wanted, stamp = hashlib.sha256(recipe).hexdigest(), VENV / f"installed-{extra or 'plain'}"
    usable = os.path.exists(program("python")) and os.path.exists(program("pip"))
    if usable and stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Setting up {VENV}. The first time takes a minute or two.", flush=True)
    if not usable:
        _must("The environment couldn't be made", sys.executable, "-m", "venv", str(VENV))
    pip = program("python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"
    project = f".[{extra}]" if extra else "."
    _must("The libraries couldn't be installed", *pip, "--constraint", str(PINS), "--editable", project)
    stamp.write_text(wanted)


def run(*command, cwd=ROOT):
    """Gives its exit status. Ctrl-C reaches it too, and it is left to stop in its own way."""
    process = subprocess.Popen(command, cwd=cwd)
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue


def _must(failure, *command):
    if run(*command):
        sys.exit(f"{failure}: the reason is above. Correct it, and run this again.")
