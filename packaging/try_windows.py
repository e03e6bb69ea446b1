"""Tries Dispatcher on Windows Python, under Wine: python3 packaging/try_windows.py [--quick] [pytest's arguments]

With no path among the arguments it runs the unit, acceptance and window tests, or with --quick a few of each.
With --demo instead, it runs the README's first command on a copy of the checkout, as a new user would.
"""

import os
import shutil
import sys
from pathlib import Path

import environment
import wine

EVERYTHING = "tests/unit tests/acceptance tests/ui"
QUICK = """
    tests/unit/files
    tests/unit/connectors/printer/test_windows_printing.py
    tests/acceptance/test_windows_*.py
    tests/acceptance/test_killed_backlog.py
    tests/ui/test_main_job.py
"""
_FOR_PIP = "PIP_INDEX_URL", "HTTPS_PROXY", "NO_PROXY"


def run_tests(arguments):
    paths = QUICK if "--quick" in arguments else EVERYTHING
    options = ["-o", f"testpaths={' '.join(paths.split())}", "-o", "cache_dir=.pytest_cache/windows"]
    options += [argument for argument in arguments if argument != "--quick"]
    python, poppler = wine.python(), wine.programs("poppler")
    with wine.Prefix(mount_manager=False) as windows:
        # Wine drops a variable that starts with QT_, and passes it on if WINE comes first.
        variables = {"WINEQT_QPA_PLATFORM": "windows", "WINEPATH": windows.path(poppler)}
        return windows.run(python, "-m", "pytest", *options, variables=variables)


def run_demo():
    """Without the window, since pip installs the pinned Qt, which Wine can't load."""
    python = wine.bare_python()
    with wine.Prefix() as windows:
        clone = windows.drive_c / "My clone"
        shutil.copytree(
            environment.ROOT, clone, ignore=shutil.ignore_patterns(".*", "__pycache__", "build", "dist")
        )
        variables = {name: os.environ[name] for name in _FOR_PIP if name in os.environ}
        variables["PIP_CERT"] = windows.path(Path("/etc/ssl/certs/ca-certificates.crt"))
        return windows.run(python, r"packaging\demo.py", "--no-window", variables=variables, cwd=clone)


if __name__ == "__main__":
    os.chdir(environment.ROOT)
    sys.exit(run_demo() if sys.argv[1:] == ["--demo"] else run_tests(sys.argv[1:]))
