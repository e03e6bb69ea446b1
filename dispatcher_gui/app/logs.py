"""The log: to standard error, and to rotating files in the home."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import RotatingFileHandler

from dispatcher_gui.connections.secrets import blank
from dispatcher_gui.model.home import Home

_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), 127), "�")


class LineFormat(logging.Formatter):
    """`2026-03-01 09:30:00 INFO    [profile] message`, with any further lines indented."""

    def __init__(self, tracebacks: bool) -> None:
        super().__init__(datefmt="%Y-%m-%d %H:%M:%S")
        self._tracebacks = tracebacks

    def format(self, record: logging.LogRecord) -> str:
        text, profile = record.getMessage(), getattr(record, "profile", None)
        if record.exc_info and self._tracebacks:
            text += "\n" + self.formatException(record.exc_info)
        text = blank(text).translate(_CONTROLS).replace("\n", "\n    ")
        return f"{self.formatTime(record, self.datefmt)} {record.levelname:7} {f'[{profile}] ' if profile else ''}{text}"


@contextmanager
def logging_to(home: Home, terminal: int | None = logging.INFO) -> Iterator[None]:
    """`terminal` is the least level that standard error shows."""
    home.create()
    file = RotatingFileHandler(home.log, "a", 10_000_000, 9, "utf-8", delay=True, errors="replace")
    file.setFormatter(LineFormat(tracebacks=True))
    handlers: list[logging.Handler] = [file]
    if terminal is not None and sys.stderr:
        handlers.append(logging.StreamHandler())
        handlers[1].setFormatter(LineFormat(tracebacks=False))
        handlers[1].setLevel(terminal)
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
            handler.close()
