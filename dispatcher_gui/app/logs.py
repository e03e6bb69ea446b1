"""The log: to standard error, and to rotating files in the home."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import RotatingFileHandler

from dispatcher_gui.app.terminal_text import visible
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.system import portable_files
from dispatcher_gui.system.secrets import redact


class LogFormatter(logging.Formatter):
    """The format of the log: `2026-03-01 09:30:00 INFO    [profile] message`, with further lines indented."""

    def __init__(self, tracebacks: bool) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._tracebacks = tracebacks

    def format(self, record: logging.LogRecord) -> str:
        text, profile = record.getMessage(), getattr(record, "profile", None)
        if record.exc_info and self._tracebacks:
            text += "\n" + self.formatException(record.exc_info)
        text = visible(redact(text)).replace("\n", "\n    ")
        prefix = visible(f"[{profile}] ") if profile else ""
        return f"{self.formatTime(record, self.datefmt)} {record.levelname:7} {prefix}{text}"


class LogFile(RotatingFileHandler):
    """A rotating log that goes on growing while another program has it open, as Windows then can't rename it.

    The standard handler would lose each line meanwhile, and push out one of the older files for each.
    """

    def doRollover(self) -> None:
        if self.stream:
            self.stream.close()
            self.stream = None
        if sys.platform != "win32" or not portable_files.is_held(self.baseFilename):
            super().doRollover()


@contextmanager
def logging_to(home: Home, terminal: bool = True) -> Iterator[None]:
    """With `terminal`, standard error gets the lines too, but no traceback."""
    try:
        home.create()
    except OSError as error:
        raise SetupError(f"The home folder {home.root} can't be used: {explain(error)}.") from error
    file = LogFile(
        home.log, maxBytes=10_000_000, backupCount=9, encoding="utf-8", delay=True, errors="replace"
    )
    file.setFormatter(LogFormatter(tracebacks=True))
    handlers: list[logging.Handler] = [file]
    if terminal and sys.stderr:
        handlers.append(logging.StreamHandler())
        handlers[1].setFormatter(LogFormatter(tracebacks=False))
    logger = logging.getLogger("dispatcher_gui")
    logger.setLevel(logging.INFO)
    logging.raiseExceptions = False  # a full disk must not bury the terminal in tracebacks about the log
    for handler in handlers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            logger.removeHandler(handler)
            with suppress(OSError):  # Closing flushes, which fails on a full disk.
                handler.close()
