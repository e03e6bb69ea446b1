"""Runs `dispatcher` commands in forks of this process, which spares each the imports. runs.py starts it.

It reads a request a line, and answers with the fork's id and then its exit status, except for a site's instance.
"""

import atexit
import ctypes
import gc
import importlib
import json
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

_token_hex, _tokens = secrets.token_hex, set()
_FOR_INSTANCES = (
    "dispatcher_gui.cli",
    "dispatcher_gui.app.runs",
    "dispatcher_gui.engine.scheduler.procrastinate_scheduler",
    "sqlalchemy.dialects.postgresql",
)


def serve():
    secrets.token_hex = _noted_token
    for line in sys.stdin:
        request = json.loads(line)
        scratch = Path(request["scratch"])
        if "instance" in request:
            print(_start_instance(scratch, **request["instance"]), flush=True)
            continue
        if not (fork := os.fork()):
            _run(scratch, **request["run"])
        print(fork, flush=True)
        status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
        _import((scratch / "imports").read_text().split())
        print(status, flush=True)


def _import(names):
    for name in names:
        with suppress(Exception):  # libraries also try modules that aren't there
            importlib.import_module(name)
    gc.freeze()


def _start_instance(scratch, arguments, output):
    """One of a site's, whose steps the test has begun to count. Nothing waits for its end."""
    _import(_FOR_INSTANCES)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    if not (fork := os.fork()):
        _detach(scratch, output)
        ctypes.CDLL(None).join()
        _main(arguments)
    return fork


def _noted_token(size=None):
    _tokens.add(token := _token_hex(size))
    return token


def _renew_tokens():
    """One that a module drew as it was imported must differ from run to run, as it would without the fork."""
    secrets.token_hex, new = _token_hex, {token: _token_hex(len(token) // 2) for token in _tokens}
    for module in [module for name, module in sys.modules.items() if name.startswith("dispatcher_gui")]:
        vars(module).update({k: new[v] for k, v in vars(module).items() if isinstance(v, str) and v in new})


class _ImportLog:
    def __init__(self, path):
        self._log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)

    def find_spec(self, name, *_):
        os.write(self._log, f"{name}\n".encode())


def _run(scratch, arguments, roots, counted, fatal, victim, helpers_only):
    sys.meta_path.insert(0, _ImportLog(scratch / "imports"))
    _detach(scratch, scratch / "output")
    paths = map(os.fsencode, (scratch / "shared", scratch / "record", roots[0], roots[-1], counted))
    ctypes.CDLL(None).arm(*paths, fatal, victim, helpers_only)
    _main(arguments)


def _detach(scratch, output_file):
    os.setsid()
    output = os.open(output_file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    for descriptor, new in enumerate((os.open(os.devnull, os.O_RDONLY), output, output)):
        os.dup2(new, descriptor)
    _renew_tokens()
    os.environ["STEPS_SHARED"] = str(scratch / "shared")


def _main(arguments):
    sys.argv, status = ["dispatcher", *arguments], 70
    try:
        from dispatcher_gui.cli import main

        status = main()
    except SystemExit as ending:
        status = ending.code
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        os._exit(status or 0)
