"""The process in which the viewer reads files."""

import os

import psutil
import pytest
from pebble import ProcessExpired

from dispatcher_gui.app.window.viewer_process import ViewerProcess
from tests.support.homes import wait_for


def test_it_is_kept_between_files_replaced_after_a_crash_and_ended_when_idle():
    process = ViewerProcess(idle_seconds=1)
    first = process.call(os.getpid)
    assert process.call(os.getpid) == first != os.getpid()
    with pytest.raises(ProcessExpired):
        process.call(os._exit, 1)
    second = process.call(os.getpid)
    assert second != first
    wait_for(lambda: not psutil.pid_exists(second))
