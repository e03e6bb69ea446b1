"""Installs each peer, at a pinned version, in a cache folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CACHE = Path(os.environ.get("PEERS_HOME") or Path.home() / ".cache" / "dispatcher-peers").absolute()
PYTHON = CACHE / "venv/bin/python"
ORGANIZE = CACHE / "venv-organize/bin/organize"
RCLONE = CACHE / "conda/bin/rclone"
NODE = CACHE / "conda/bin/node"
NODE_RED = CACHE / "nr/node_modules/node-red/red.js"


class Missing(Exception):
    """Says what couldn't be installed, and why."""


def huey():
    """The mail server runs on this environment's uvloop, to leave the cores to the peers."""
    packages = "huey==3.6.1 watchdog==7.1.1 jinja2==3.1.6 openpyxl==3.1.5 reportlab==5.2.0 uvloop==0.24.0"
    if not any(CACHE.glob("venv/bin/huey_consumer*")):
        _environment("venv", *packages.split())


def document_libraries():
    packages = "jinja2==3.1.6 pandas==3.1.2 playwright==1.66.1 pypdf==7.4.2 weasyprint==70.0"
    if not any(CACHE.glob("venv/bin/weasyprint")):
        _environment("venv", *packages.split())


def chromium():
    if not shutil.which("chromium"):
        raise Missing("the program chromium isn't installed")
    document_libraries()


def organize():
    if not ORGANIZE.exists():
        _environment("venv-organize", "organize-tool==3.3.0")


def rclone():
    if not (RCLONE.exists() and NODE.exists()):
        conda = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
        if not conda:
            raise Missing("rclone and Node.js come from conda-forge: install micromamba, mamba or conda")
        channel = "--override-channels", "--channel", "conda-forge"
        _run(conda, "create", "--yes", "--prefix", CACHE / "conda", *channel, "rclone=1.73.3", "nodejs=24")


def nodered():
    rclone()
    if not NODE_RED.exists():
        packages = "node-red@5.0.7", "node-red-node-email@5.2.5", "node-red-contrib-fs-ops@1.6.0"
        _run(NODE.with_name("npm"), "install", "--prefix", CACHE / "nr", *packages)


def slow_sync(seconds):
    """The environment in which every sync takes that much longer."""
    library = CACHE / "slow_sync.so"
    _run("cc", "-shared", "-fPIC", "-O2", "-o", library, Path(__file__).with_name("slow_sync.c"), "-ldl")
    return {"LD_PRELOAD": str(library), "SLOW_SYNC_MICROSECONDS": str(round(seconds * 1e6))}


def _environment(name, *packages):
    _run(sys.executable, "-m", "venv", CACHE / name)
    _run(CACHE / name / "bin/pip", "install", *packages)


def _run(*command):
    CACHE.mkdir(parents=True, exist_ok=True)
    said = " ".join(map(str, command))
    print(said, file=sys.stderr)
    path = f"{os.fspath(NODE.parent)}{os.pathsep}{os.environ['PATH']}"
    try:
        done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    except FileNotFoundError:
        raise Missing(f"the program {command[0]} isn't installed") from None
    if done.returncode:
        raise Missing(f"`{said}` failed: {' '.join(done.stderr.split())[-300:]}")
