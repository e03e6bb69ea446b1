"""What the tests do differently on Windows, and which of them are left out there."""

import ctypes
import os
import subprocess
import sys
import tomllib
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
UNDER_WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
LEFT_OUT = Path(__file__).parents[1] / "left_out_on_windows.toml"
_OPENSSL_TRUST = Path(__file__).parent / "openssl_trust"

windows_only = pytest.mark.skipif(not WINDOWS, reason="runs on Windows: see packaging/try_windows.py")

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.WinDLL("kernel32")
kernel.FreeConsole()
assert kernel.AttachConsole(int(sys.argv[1]))
kernel.SetConsoleCtrlHandler(None, True)
assert kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def needs_unix(reason):
    if WINDOWS:
        pytest.skip(reason)


@cache
def _left_out():
    listed = tomllib.loads(LEFT_OUT.read_text("utf-8"))
    return (listed["windows"] if WINDOWS else []) + (listed["wine"] if UNDER_WINE else [])


def leave_out(tests):
    """Marks those that `LEFT_OUT` names."""
    for group in _left_out():
        patterns = [f"tests/{name}".replace("[", "[[]") for name in group.get("tests", ())]
        for test in tests:
            names = test.nodeid, test.nodeid.partition("[")[0], test.nodeid.partition("::")[0]
            if any(fnmatchcase(name, pattern) for pattern in patterns for name in names):
                test.add_marker(pytest.mark.skip(reason=group["reason"]))


def leave_out_by_error(report, error):
    """Counts a test as left out if its error is one that `LEFT_OUT` names."""
    for group in _left_out():
        if "error" in group and group["error"] in str(error):
            path, line, _ = report.location
            report.outcome, report.longrepr = "skipped", (path, line + 1, f"Skipped: {group['reason']}")


def work_around_wine(monkeypatch):
    def make_link(*_, **__):
        raise OSError("Wine makes no symbolic links")  # its own call reports success

    monkeypatch.setattr("os.symlink", make_link)
    # Wine 10 can't check a certificate against a private authority, nor against an IP address.
    let_openssl_judge_certificates(monkeypatch)


def let_openssl_judge_certificates(monkeypatch):
    """As on Linux, in this process and in those that it starts. Windows itself doesn't read SSL_CERT_FILE."""
    if WINDOWS:
        import_module("truststore")  # this process keeps the real one, which has tests of its own
        monkeypatch.setattr("dispatcher_gui.system.tls._openssl_has_the_authorities", lambda: True)
        monkeypatch.setenv("PYTHONPATH", str(_OPENSSL_TRUST), prepend=os.pathsep)
        monkeypatch.setattr(sys, "path", [str(_OPENSSL_TRUST), *sys.path])  # for multiprocessing's


def press_ctrl_c(process):
    """In its console, which must be its own. Only a process that joins the console can."""
    subprocess.run([sys.executable, "-S", "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
