"""Finds the servers and other programs that tests start."""

import os
import shutil
import sys

import pytest


def program(name, *folders):
    """Its path. On Linux, a test that needs a missing one fails. On Windows and macOS it is left out."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"]))
    if not found and sys.platform != "linux":
        pytest.skip(f"needs {name}, which the tests have only on Linux")
    assert found, f"{name} is not installed: run packaging/test.py"
    return found
