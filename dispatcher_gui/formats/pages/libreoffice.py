"""Has LibreOffice lay out documents as PDF, and keeps it running while they follow one another.

A LibreOffice that is started while another has the same profile hands its work to that one, and waits. That saves
about three quarters of the time for a letter. If none is running it does the work itself, with the same result.
"""

import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from dispatcher_gui.formats.pages import programs
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.job_objects import JobObject

_SETTINGS = """<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Security/Scripting">
<prop oor:name="BlockUntrustedRefererLinks"><value>true</value></prop>
<prop oor:name="DisableMacrosExecution"><value>true</value></prop>
<prop oor:name="DisableActiveContent"><value>true</value></prop>
</item></oor:items>"""
_FILTERS = {"rtf": "Rich Text Format", "docx": "MS Word 2007 XML"}
_START_SECONDS = 30.0


def as_pdf(name: str, data: bytes, data_type: str) -> File:
    """The caller must have removed the document's links to files and addresses."""
    if not (program := programs.libreoffice()):
        raise DispatcherError(programs.missing_libreoffice(name))
    return _shared(program, gettempdir()).as_pdf(name, data, data_type)


@cache
def _shared(program: str, _temporary_folder: str) -> "LibreOffice":
    """Its profile is in the temporary folder, so a worker that is given a new folder needs a new LibreOffice."""
    return LibreOffice(program)


class LibreOffice:
    """One process's LibreOffice. It has a profile of its own, so it neither joins the user's nor runs macros."""

    def __init__(self, program: str, idle_seconds: float = 10) -> None:
        self.idle_seconds = idle_seconds
        """How long after a conversion the next is still expected."""
        self._folder = TemporaryDirectory(prefix="libreoffice-", ignore_cleanup_errors=True)
        profile = Path(self._folder.name, "profile")
        (profile / "user").mkdir(parents=True)
        (profile / "user" / "registrymodifications.xcu").write_text(_SETTINGS)
        options = "--headless", "--norestore", "--nolockcheck"
        self._command = [program, f"-env:UserInstallation={profile.as_uri()}", *options]
        self._lock = threading.Lock()
        self._kept_running: subprocess.Popen[bytes] | None = None
        self._cleanup = ExitStack()
        self._idle_timer: threading.Timer | None = None
        """Set from the end of a conversion until the next is no longer expected."""

    def as_pdf(self, name: str, data: bytes, data_type: str) -> File:
        with self._lock, TemporaryDirectory(dir=self._folder.name, ignore_cleanup_errors=True) as folder:
            if self._idle_timer:
                self._idle_timer.cancel()
                if not self._kept_running or self._kept_running.poll() is not None:
                    self._start()
            source, pdf = Path(folder, f"in.{data_type}"), Path(folder, "in.pdf")
            source.write_bytes(data)
            options = f"--infilter={_FILTERS[data_type]}", "--convert-to", "pdf", "--outdir", folder
            command = [*self._command, *options, str(source)]
            try:
                result = programs.run(command, folder)
                if self._kept_running and not pdf.exists():
                    # It may have crashed, and only a LibreOffice that does the work itself gives a reason.
                    self._stop()
                    result = programs.run(command, folder)
            finally:
                self._idle_timer = threading.Timer(self.idle_seconds, self._stop_if_idle)
                self._idle_timer.daemon = True
                self._idle_timer.start()
            if not pdf.exists():
                reason = result.stdout.strip().rpartition("\n")[2][-200:]
                raise DispatcherError(
                    f'LibreOffice couldn\'t lay out {name}, and says "{reason}". '
                    "Check that the file opens in LibreOffice Writer."
                )
            return File.of(name, pdf.read_bytes(), "pdf")

    def _start(self) -> None:
        """LibreOffice ends after a conversion unless a document is open, so it is given one to keep."""
        self._stop()
        stack = self._cleanup
        folder = stack.enter_context(TemporaryDirectory(dir=self._folder.name, ignore_cleanup_errors=True))
        (document := Path(folder, "open.rtf")).write_text(r"{\rtf1 open}")
        process = stack.enter_context(_running([*self._command, str(document)], folder))
        lock_file, deadline = Path(folder, f".~lock.{document.name}#"), time.monotonic() + _START_SECONDS
        while not lock_file.exists() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.02)
        self._kept_running = process

    def _stop_if_idle(self) -> None:
        with self._lock:
            if self._idle_timer is threading.current_thread():
                self._idle_timer = None
                self._stop()

    def _stop(self) -> None:
        self._cleanup.close()
        self._kept_running = None


@contextmanager
def _running(command: list[str], folder: str) -> Iterator["subprocess.Popen[bytes]"]:
    """Runs a program until the block is left. The system also ends it, with its children, if we are killed."""
    nowhere = subprocess.DEVNULL
    start: dict[str, Any] = {"env": programs.environment(folder), "stdout": nowhere, "stderr": nowhere}
    if sys.platform == "win32":
        job = JobObject(ends_with_us=True)
        with job.start(command, stdin=nowhere, **start) as process:
            try:
                yield process
            finally:
                job.kill()
    else:
        # The shell ends its own new process group when the program ends, or when our end of the pipe closes.
        script = '("$@"; kill -KILL 0) & read line; kill -KILL 0'
        shell = ["/bin/sh", "-c", script, "sh", *command]
        with subprocess.Popen(shell, stdin=subprocess.PIPE, start_new_session=True, **start) as process:
            yield process
