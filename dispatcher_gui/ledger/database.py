"""Opens the ledger's database, on SQLite or PostgreSQL, and is the way to read and write it."""

import os
import selectors
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, DisconnectionError

from dispatcher_gui.ledger.damage import explain_failure
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.fence import Fence
from dispatcher_gui.ledger.group_commit import PendingWrite
from dispatcher_gui.ledger.writer import PostgresqlWriter, SqliteWriter
from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.plugins import missing_extra

T = TypeVar("T")
_POSTGRESQL_OPTIONS = {
    "connect_timeout": 10,
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 10,
    "prepare_threshold": None,  # a plan that was made while the queue was empty would be kept for a backlog
}

# The driver searches for a way to adapt each value of these types, which takes longer than storing it.
sqlite3.register_adapter(type(None), lambda _: None)
sqlite3.register_adapter(bool, int)
sqlite3.register_adapter(bytes, bytes)


class Database:
    """The ledger's database. A write never races another that has its scope, or that has none."""

    def __init__(self, engine: Engine, name: str) -> None:
        self.engine, self.name = engine, name
        self.is_sqlite = engine.dialect.name == "sqlite"
        self._reader = engine if self.is_sqlite else engine.execution_options(isolation_level="AUTOCOMMIT")
        self.fence = Fence()
        self._writer = (SqliteWriter if self.is_sqlite else PostgresqlWriter)(engine, self.fence)

    @classmethod
    def sqlite(cls, path: Path) -> "Database":
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        # Without mode=rw, SQLite would make an empty file in the place of one that has just been deleted.
        url = URL.create("sqlite", database=path.absolute().as_uri(), query={"uri": "true", "mode": "rw"})
        engine = create_engine(url, connect_args={"timeout": 30, "isolation_level": None}, max_overflow=-1)
        event.listen(engine, "connect", _configure_sqlite)
        return cls(engine, str(path))

    @classmethod
    def postgresql(cls, address: str, password: str = "") -> "Database":
        try:
            url = make_url(address)
        except (ArgumentError, ValueError):
            url = None
        if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
            raise SetupError("settings.toml: `ledger` must look like postgresql://user@host/database.")
        try:
            engine = create_engine(
                url.set(drivername="postgresql+psycopg", password=password or None),
                paramstyle="format",
                pool_size=4,
                max_overflow=-1,
                connect_args=_POSTGRESQL_OPTIONS,
            )
        except ImportError:
            raise missing_extra("postgres", "A ledger on PostgreSQL") from None
        event.listen(engine, "checkout", _refuse_if_closed)
        return cls(engine, url.render_as_string())

    @property
    def connection_options(self) -> dict[str, Any]:
        """For psycopg, to make a connection of its own to a PostgreSQL ledger."""
        _, options = self.engine.dialect.create_connect_args(self.engine.url)
        return {name: value for name, value in options.items() if name != "context"} | _POSTGRESQL_OPTIONS

    def confirm_fence(self) -> None:
        """Raises `EvictedError` if this instance has been taken for dead. Call it before acting outside the ledger."""
        if self.fence.instance is not None:
            with self.read() as connection:
                self.fence.confirm(connection)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._reader.connect() as connection:
                yield connection
        except DBAPIError as error:
            raise self._failure(error) from error

    def write(self, work: Callable[[Connection], T], synced: bool = True, scope: str | None = None) -> T:
        """Runs `work` in a transaction, and returns once that is on the disk. `work` may be run again.

        A commit that is not `synced` survives a crash of the process, but a power cut only once a later one syncs.
        Frequent work should give its `scope`, such as the key of the one profile that it concerns: see `locks`.
        """
        return self.write_together(lambda connection, _: work(connection), (), synced, scope=scope)

    def write_together(
        self,
        work: Callable[[Connection, list[Any]], T],
        items: Sequence[Any],
        synced: bool = True,
        atomic: bool = True,
        scope: str | None = None,
    ) -> T:
        """As `write`, but threads that wait with the same `work` have it run once, over all their items.

        Unless `atomic`, each statement may be committed by itself, which is quicker for work of one statement.
        """
        write = PendingWrite(work, items, synced, atomic, scope)
        self._writer.run(write)
        if isinstance(write.error, DBAPIError):
            raise self._failure(write.error) from write.error
        if write.error:
            raise write.error
        result: T = write.result
        return result

    def _failure(self, error: DBAPIError) -> LedgerError:
        return LedgerError(explain_failure(self.name, error.orig))

    def checkpoint(self) -> None:
        """Copies SQLite's log into its main file while writers go on. A writer would otherwise stop to do it."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")

    def shrink(self) -> None:
        """Gives the space of purged rows back to the disk, a little at a time so that writers get their turns."""
        while self.is_sqlite and self.write(_free_some_pages):
            pass

    def close(self) -> None:
        self._writer.close()
        self.engine.dispose()


def _refuse_if_closed(connection: Any, *_: object) -> None:
    """An idle connection has nothing to read unless the server has ended it. A ping would double each read's time."""
    with selectors.DefaultSelector() as selector:
        selector.register(connection.fileno(), selectors.EVENT_READ)
        if selector.select(0):
            raise DisconnectionError


def _free_some_pages(connection: Connection) -> bool:
    free = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
    for _ in range(min(free, 2000)):  # Python's driver steps this pragma only once, which frees one page
        connection.exec_driver_sql("PRAGMA incremental_vacuum(1)")
    return bool(connection.exec_driver_sql("PRAGMA freelist_count").scalar_one() < free)


def _configure_sqlite(connection: Any, _: object) -> None:
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        connection.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;"
        "PRAGMA journal_size_limit = 67108864; PRAGMA secure_delete = OFF;"
        "PRAGMA cache_size = -500; PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 2000"
    )
