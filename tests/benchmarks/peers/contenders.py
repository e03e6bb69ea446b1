"""How Dispatcher and each peer are set up to empty the folder `in`.

A peer is written NAME or NAME+OPTION[=VALUE]...: `huey+k=process+w=2`, `huey+durable`, `nodered+tuned`.
"""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from . import installs
from .document_workloads import JOBS
from .nodered_flows import flows

SETUPS = Path(__file__).with_name("setups")
_TARGETS = {
    "move": {"type": "folder", "path": "out"},
    "html": {"type": "folder", "path": "out", "convert": "htm", "filename": "{{ stem }}.html"},
    "xlsx": {"type": "folder", "path": "out", "convert": "xlsx"},
    "pdf": {"type": "folder", "path": "out", "convert": "pdf"},
    "mail": {"type": "email", "to": ["to@example.com"]},
}


def mail_settings(port):
    return {"host": "127.0.0.1", "port": port, "security": "none", "sender": "from@example.com"}


def _dispatcher(trial, options):
    """With the default settings, except that originals are deleted, as the peers delete them."""
    job = trial.job
    profile = {
        "source": {"type": "folder", "path": "in", "after": "delete"},
        "targets": [{"type": "folder", "path": "out"} | job.target if job else _TARGETS[trial.action]],
    } | (job.profile if job else {})
    (trial.folder / "profiles").mkdir()
    (trial.folder / "profiles/bench.toml").write_text(tomlkit.dumps(profile))
    settings = {"mail": mail_settings(trial.mail_port or 25) | {"connections": 8}}
    (trial.folder / "settings.toml").write_text(tomlkit.dumps(settings))
    return [[*shlex.split(trial.options.dispatcher), "--home", trial.folder, "run", *["--once"] * bool(job)]]


def _huey(trial, options):
    """It polls every 10 ms, since by default an idle consumer sleeps for up to 10 s."""
    consumer = "-m huey.bin.huey_consumer huey_app.huey --quiet --no-periodic --delay 0.01 --max-delay 0.01"
    workers = "--worker-type", options.get("k", "thread"), "--workers", options.get("w", "4")
    return [[installs.PYTHON, SETUPS / "huey_app.py"], [installs.PYTHON, *consumer.split(), *workers]]


def _nodered(trial, options):
    state = trial.folder / "state"
    (state / "flows.json").write_text(json.dumps(flows(trial.action, "tuned" in options, trial.mail_port)))
    return [[installs.NODE, installs.NODE_RED, "-u", state, "-s", SETUPS / "nodered_settings.js"]]


def _rclone(trial, options):
    return [[installs.RCLONE, "move", "in", "out", "--config", "", "--quiet"]]


def _organize(trial, options):
    return [[installs.ORGANIZE, "run", SETUPS / "organize.yaml", "-T", trial.action, "-F", "errorsonly"]]


def _script(trial, options):
    return [[installs.PYTHON, SETUPS / "document_scripts.py", family(trial.peer)]]


@dataclass(frozen=True)
class Contender:
    commands: Callable
    install: Callable
    actions: tuple[str, ...]
    watches: bool = True


CONTENDERS = {
    "dispatcher": Contender(_dispatcher, lambda: None, (*_TARGETS, *JOBS)),
    "huey": Contender(_huey, installs.huey, tuple(_TARGETS)),
    "nodered": Contender(_nodered, installs.nodered, ("move", "html", "mail")),
    "rclone": Contender(_rclone, installs.rclone, ("move",), watches=False),
    "organize": Contender(_organize, installs.organize, ("move", "html", "mail"), watches=False),
    "chromium": Contender(_script, installs.chromium, ("statements",), watches=False),
    "weasyprint": Contender(_script, installs.document_libraries, ("statements",), watches=False),
    "pypdf": Contender(_script, installs.document_libraries, ("burst",), watches=False),
    "pandas": Contender(_script, installs.document_libraries, ("reshape",), watches=False),
}


def family(peer):
    return peer.partition("+")[0]


def launch(peer, trial):
    """The commands to start in the trial's folder, and what to add to their environment."""
    options = dict(option.partition("=")[::2] for option in peer.split("+")[1:])
    commands = CONTENDERS[family(peer)].commands(trial, options)
    if family(peer) == "dispatcher":
        return commands, {}
    return commands, {
        "PYTHONPATH": str(SETUPS),
        "ACTION": trial.action,
        "MAIL_PORT": str(trial.mail_port),
        "DURABLE": "yes" if "durable" in options else "",
    }
