"""Keeps a destination's connections open between messages, and limits their number."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from dispatcher_gui.engine.context import EngineContext
from dispatcher_gui.engine.profiles import open_target
from dispatcher_gui.engine.scheduler.thread_pool import log_error
from dispatcher_gui.engine.send.throttle import Throttle
from dispatcher_gui.ledger import spool
from dispatcher_gui.model.deliveries import Route
from dispatcher_gui.system.context import Context
from dispatcher_gui.targets.contract import Target

_IDLE_SECONDS = 30


@dataclass
class TargetConnection:
    """A target that has been opened for sending."""

    target: Target[Any]
    route: Route
    context: Context
    """The engine's context when this was opened. A connection is not reused after the settings have changed."""

    def close(self) -> None:
        try:
            self.target.close()
        except Exception as error:  # its place in the pool must be freed all the same
            log_error(error)
        spool.remove(self.target.context.spool)


class ConnectionPool:
    """The connections to one destination, which all lanes that deliver there share."""

    def __init__(self, engine: EngineContext, throttle: Throttle) -> None:
        self._engine, self._throttle = engine, throttle
        self._changed = threading.Condition()
        self._idle: list[TargetConnection] = []
        self.borrowed = self.waiting_threads = 0
        self._server_limit: int | None = None
        """Set once the server has refused more connections than this."""
        self._last_used = 0.0

    def borrow(self, route: Route, limit: int) -> TargetConnection:
        """Waits until fewer than `limit` connections are in use."""
        engine = self._engine
        with self._changed:
            self.waiting_threads += 1
            self._changed.wait_for(
                lambda: (
                    self.borrowed
                    < min(limit, self._server_limit or limit, self._throttle.max_connections or limit)
                )
            )
            self.waiting_threads -= 1
            self.borrowed += 1
            for connection in reversed(self._idle):
                if self._is_reusable(connection, route):
                    self._idle.remove(connection)
                    return connection
            surplus = self._idle.pop(0) if self._idle and self.borrowed + len(self._idle) > limit else None
        try:
            if surplus:
                surplus.close()
            context = engine.context
            return TargetConnection(
                open_target(route, engine.context_with(engine.new_scratch())), route, context
            )
        except BaseException:
            self._release(None)
            raise

    def _is_reusable(self, connection: TargetConnection, route: Route) -> bool:
        is_same_target = (connection.route.type, connection.route.settings) == (route.type, route.settings)
        return is_same_target and connection.context is self._engine.context

    def give_back(self, connection: TargetConnection) -> None:
        spool.clear(connection.target.context.spool)
        self._release(connection)

    def drop(self, connection: TargetConnection) -> bool:
        """Closes a connection that failed. Returns whether others are still open, which means there is no outage."""
        connection.close()
        with self._changed:
            others = self.borrowed - 1 + sum(self._is_reusable(idle, connection.route) for idle in self._idle)
            self._server_limit = others or None
            self._release(None)
        return others > 0

    def _release(self, reusable: TargetConnection | None) -> None:
        with self._changed:
            self.borrowed -= 1
            self._last_used = time.monotonic()
            if reusable:
                self._idle.append(reusable)
            # The throttle may have raised its limit meanwhile, which makes room for a second thread.
            self._changed.notify(2 if self._throttle.max_connections else 1)
        self._engine.scheduler.run(self._close_if_unused, _IDLE_SECONDS)

    def _close_if_unused(self) -> None:
        if (wait := self._last_used + _IDLE_SECONDS - time.monotonic()) > 0:
            self._engine.scheduler.run(self._close_if_unused, wait)
        else:
            self.close_idle()

    def close_idle(self) -> None:
        with self._changed:
            idle, self._idle, self._server_limit = self._idle, [], None
        for connection in idle:
            connection.close()
