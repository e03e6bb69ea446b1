"""A crash of the window's process leaves a trace."""

import subprocess
import sys

CRASH = """
import os, sys
from pathlib import Path
from dispatcher_gui.ui.main_window.safeguards import crash_reports

def failing_call():
    os.abort()

with crash_reports(Path(sys.argv[1])):
    failing_call()
"""


def test_a_crash_writes_what_the_window_was_doing(tmp_path):
    log = tmp_path / "config/crashes.log"
    assert subprocess.run([sys.executable, "-c", CRASH, log], cwd=tmp_path, capture_output=True).returncode
    assert "failing_call" in log.read_text()
