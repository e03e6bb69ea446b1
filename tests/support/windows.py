"""What the tests do differently on Windows, and which of them are left out there."""

import ctypes
import subprocess
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
UNDER_WINE = WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
LEFT_OUT = Path(__file__).parents[1] / "left_out_on_windows.toml"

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


def leave_out(tests):
    """Marks those that `LEFT_OUT` names."""
    listed = tomllib.loads(LEFT_OUT.read_text("utf-8"))
    for group in (listed["windows"] if WINDOWS else []) + (listed["wine"] if UNDER_WINE else []):
        patterns = [f"tests/{name}".replace("[", "[[]") for name in group["tests"]]
        for test in tests:
            names = test.nodeid, test.nodeid.partition("[")[0], test.nodeid.partition("::")[0]
            if any(fnmatchcase(name, pattern) for pattern in patterns for name in names):
                test.add_marker(pytest.mark.skip(reason=group["reason"]))


def work_around_wine(monkeypatch):
    def make_link(*_, **__):
        pytest.skip("Wine reports success for a new symbolic link, and makes none")

    monkeypatch.setattr("os.symlink", make_link)
    # Wine 10 can't check a certificate against a private authority, nor against an IP address, so OpenSSL does.
    monkeypatch.setattr("dispatcher_gui.system.tls._openssl_has_the_authorities", lambda: True)


def press_ctrl_c(process):
    """In its console, which must be its own. Only a process that joins the console can."""
    subprocess.run([sys.executable, "-S", "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
