"""Runs another program, and stops it with all its children when its time is up."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from dispatcher_gui.model.job_objects import JobObject

_OUTPUT_TAIL_SIZE = 1000


@dataclass(frozen=True)
class ProgramExit:
    """How a program ended."""

    status: int | None
    """None if its time ran out. Below zero if a signal ended it."""
    last_words: str
    """The end of what it wrote to its standard output and error."""


def run_program(arguments: Sequence[str], folder: Path, feed: BinaryIO | None, timeout: float) -> ProgramExit:
    """Raises `OSError` only if it couldn't be started."""
    # Not a pipe: a child that stays behind would hold it open, and a long output would fill the memory.
    with tempfile.TemporaryFile() as output:
        process, kill = _start(
            arguments, cwd=folder, stdin=feed or subprocess.DEVNULL, stdout=output, stderr=output
        )
        status = None
        try:
            # With a time-out, `wait` would poll, and see the end up to 50 ms late.
            waiter = threading.Thread(target=process.wait, daemon=True)
            waiter.start()
            waiter.join(timeout)
            status = process.returncode
        finally:
            if status is None:
                kill()
                process.wait()
        output.seek(max(output.seek(0, os.SEEK_END) - _OUTPUT_TAIL_SIZE, 0))
        return ProgramExit(
            status, output.read(_OUTPUT_TAIL_SIZE).decode(errors="replace").replace("\0", "").strip()
        )


def _start(arguments: Sequence[str], **options: Any) -> tuple[subprocess.Popen[bytes], Callable[[], None]]:
    """The process, and a function that kills it with all that it has started."""
    if sys.platform == "win32":
        job = JobObject(ends_with_us=False)
        return job.start(arguments, **options), job.kill
    process = subprocess.Popen(arguments, start_new_session=True, **options)
    return process, lambda: _kill_with_children(process)


def _kill_with_children(process: subprocess.Popen[bytes]) -> None:
    """Kills the process group, which has the orphans, and the process tree, which has those that left the group."""
    import psutil

    children = []
    with suppress(psutil.Error):
        children = psutil.Process(process.pid).children(recursive=True)
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for child in children:
        with suppress(psutil.Error):
            child.kill()
