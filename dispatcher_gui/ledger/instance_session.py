"""The connection that an instance keeps to a PostgreSQL ledger for as long as it runs."""

import threading
import time
from contextlib import ExitStack
from typing import Any

from sqlalchemy import Connection, func, select

from dispatcher_gui.ledger import instances, locks
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.store import SIGNAL_CHANNEL

_NEWS_CHANNEL = "dispatcher_news"
_LEAVE_SECONDS = 0.1


class InstanceSession:
    """Shows the instance to be alive, and counts what it is told. If the connection ends, the instance is evicted."""

    def __init__(self, db: Database, id: int, lease: float) -> None:
        self._db, self._id, self._lease = db, id, lease
        self.signals = 0
        """How often a command, a window or the job service has had something new for the engines."""
        self.news = 0
        """How often another instance has called `tell_others`."""
        self._leaving = threading.Event()
        with ExitStack() as cleanup:
            self._connection = cleanup.enter_context(db.read())
            cleanup.callback(self._connection.invalidate)  # in the pool, it would keep its lock
            instances.lock_while_alive(self._connection, id)
            self._connection.exec_driver_sql(f"LISTEN {SIGNAL_CHANNEL}; LISTEN {_NEWS_CHANNEL}")
            self._cleanup = cleanup.pop_all()
        self._thread = threading.Thread(target=self._listen, name="ledger session", daemon=True)
        self._thread.start()

    def tell_others(self, connection: Connection) -> None:
        connection.execute(select(func.pg_notify(_NEWS_CHANNEL, str(self._id))))

    def _listen(self) -> None:
        driver: Any = self._connection.connection.driver_connection
        checked = time.monotonic()
        try:
            while not self._leaving.is_set():
                for notification in driver.notifies(timeout=_LEAVE_SECONDS):
                    self.signals += notification.channel == SIGNAL_CHANNEL
                    self.news += notification.channel == _NEWS_CHANNEL and notification.payload != str(
                        self._id
                    )
                # On this thread, since any other may be waiting for the stalled writer.
                if time.monotonic() > checked + self._lease / 5:
                    locks.disconnect_stalled_writers(self._connection, self._lease)
                    checked = time.monotonic()
        except Exception:  # the lock that showed this instance to be alive was lost with the connection
            self._db.fence.evict()

    def close(self) -> None:
        self._leaving.set()
        self._thread.join()
        self._cleanup.close()
