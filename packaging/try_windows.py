"""Runs the tests on Windows Python, under Wine: python3 packaging/try_windows.py [pytest's arguments]

With no path among the arguments it runs the unit, acceptance and window tests.
"""

import os
import sys

import environment
import wine

FOLDERS = "tests/unit", "tests/acceptance", "tests/ui"

if __name__ == "__main__":
    os.chdir(environment.ROOT)
    python, poppler = wine.python(), wine.programs("poppler")
    with wine.Prefix() as windows:
        options = "-o", f"testpaths={' '.join(FOLDERS)}", "-o", "cache_dir=.pytest_cache/windows"
        variables = {"QT_QPA_PLATFORM": "windows", "WINEPATH": windows.path(poppler)}
        sys.exit(windows.run(python, "-m", "pytest", *options, *sys.argv[1:], variables=variables))
