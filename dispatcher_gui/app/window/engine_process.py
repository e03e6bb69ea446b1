"""The window's own engine. It runs in a separate process, so that no amount of work can hold up painting."""

import logging
import multiprocessing
import signal
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from dispatcher_gui.model.errors import DispatcherError, explain
from dispatcher_gui.model.home import Home

log = logging.getLogger(__name__)


class EngineEndedError(DispatcherError):
    """The error of an engine that has died, or couldn't start."""


@dataclass(frozen=True)
class EngineOptions:
    """What the window's engine is to work on."""

    only: frozenset[str] | None = None
    """The keys of the profiles to run. None means every profile that is switched on."""
    monitoring: bool = True
    """If False, the engine polls no source by itself and only carries out requests."""


@dataclass(frozen=True)
class _EngineReply:
    """The engine process's answer to each message from the window."""

    error: str | None = None
    next_polls: dict[str, float] = field(default_factory=dict)


class EngineProcess:
    """The child process that runs the window's engine, controlled through a pipe."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.RLock()
        self._process: Any = None
        self._pipe: Any = None
        self.options: EngineOptions | None = None
        """None while there is no engine."""

    def run_with(self, options: EngineOptions) -> None:
        """Starts the engine, or restarts it with other options once its deliveries in flight are done."""
        with self._lock:
            if options == self.options:
                return
            if self._process is None:
                context = multiprocessing.get_context("spawn")
                self._pipe, child_end = context.Pipe()
                self._process = context.Process(target=_serve, args=(self._home, child_end), name="engine")
                self._process.start()
                child_end.close()
            self.options = options
            self._exchange(options)

    def next_polls(self) -> dict[str, float]:
        """Raises `EngineEndedError`, once, if the engine has died."""
        if not self._lock.acquire(blocking=False):
            return {}
        try:
            return self._exchange(None).next_polls if self._process else {}
        finally:
            self._lock.release()

    def _exchange(self, options: EngineOptions | None) -> _EngineReply:
        try:
            self._pipe.send(options)
            reply: _EngineReply = self._pipe.recv()
        except (EOFError, OSError):
            reply = _EngineReply(
                "Dispatcher stopped working unexpectedly. Nothing is lost: press Start to carry on."
            )
        if reply.error:
            self.stop()
            raise EngineEndedError(reply.error)
        return reply

    def stop(self) -> None:
        """Returns when the deliveries in flight have finished."""
        with self._lock:
            if self._process:
                self._pipe.close()
                self._process.join()
            self._process = self._pipe = self.options = None

    def kill(self) -> None:
        """Ends an engine that waits on a hung server. The next start recovers its unfinished work."""
        if process := self._process:
            process.kill()


def _serve(home: Home, pipe: Any) -> None:
    """Runs until the pipe closes, as it also does when the window's process dies."""
    from dispatcher_gui.app.job_service import job_service
    from dispatcher_gui.app.logs import logging_to
    from dispatcher_gui.engine.engine import Engine
    from dispatcher_gui.engine.profiles import load_settings

    # The window gets these signals too, and then closes the pipe.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)
    engine = None
    with logging_to(home, terminal=False), suppress(EOFError, ConnectionError), ExitStack() as running:
        while True:
            options = pipe.recv()
            try:
                if options:
                    engine = None
                    running.close()
                    settings = load_settings(home)
                    engine = running.enter_context(Engine(home, settings, options.only, options.monitoring))
                    if options.monitoring:
                        running.enter_context(job_service(home, settings))
                reply = _EngineReply(None, engine.next_polls() if engine else {})
            except Exception as error:
                log.error("%s", explain(error), exc_info=not isinstance(error, DispatcherError))
                reply = _EngineReply(explain(error))
            pipe.send(reply)
