"""Windows' job objects, which end a program with all that it has started. Other systems use process groups."""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

_SUSPENDED = 4


class JobObject:
    """A set of processes on Windows. Whatever a member starts is a member too."""

    def __init__(self, ends_with_us: bool) -> None:
        """With `ends_with_us`, Windows ends the members when this process ends, even if it is killed."""
        import win32job

        self._handle, kind = win32job.CreateJobObject(None, ""), win32job.JobObjectExtendedLimitInformation
        if ends_with_us:
            limits = win32job.QueryInformationJobObject(self._handle, kind)
            limits["BasicLimitInformation"]["LimitFlags"] |= win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            win32job.SetInformationJobObject(self._handle, kind, limits)

    def add(self, process_id: int) -> None:
        import win32api
        import win32con
        import win32job

        rights = win32con.PROCESS_SET_QUOTA | win32con.PROCESS_TERMINATE
        win32job.AssignProcessToJobObject(self._handle, win32api.OpenProcess(rights, False, process_id))

    def start(self, command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
        """Starts a program without a console window. It is a member before it can start anything itself."""
        import psutil

        flags = _SUSPENDED | getattr(subprocess, "CREATE_NO_WINDOW", 0)
        process = subprocess.Popen(command, creationflags=flags, **options)
        try:
            self.add(process.pid)
            psutil.Process(process.pid).resume()
        except BaseException:
            process.kill()
            raise
        return process

    def kill(self) -> None:
        import win32job

        win32job.TerminateJobObject(self._handle, 1)


@cache
def end_children_with_this_process() -> JobObject | None:
    """On Windows, a process that has run out of time is ended with no chance to end them itself."""
    job = None
    if sys.platform == "win32":
        job = JobObject(ends_with_us=True)
        job.add(os.getpid())
    return job  # the cache keeps it open
