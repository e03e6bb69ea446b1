"""Finds the servers and other programs that tests start."""

import os
import shutil

import pytest

from tests.support.windows import WINDOWS


def program(name, *folders):
    """Its path. On Windows, a test that needs a missing one is left out. Anywhere else it fails."""
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"]))
    if not found and WINDOWS:
        pytest.skip(f"needs {name}, which the tests have only on Unix")
    assert found, f"{name} is not installed: run packaging/test.py"
    return found
