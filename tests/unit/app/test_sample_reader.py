"""The worker process that reads a sample's pages for the window."""

import subprocess
import sys

CLOSED_AT_EXIT = """
import atexit
from dispatcher_gui.app.window.pages.sample_reader import SampleReader
atexit.register(SampleReader(lambda: None).close)
"""


def test_it_closes_quietly_when_its_page_is_destroyed_as_python_exits():
    ended = subprocess.run([sys.executable, "-c", CLOSED_AT_EXIT], capture_output=True, text=True, check=True)
    assert ended.stderr == ""
