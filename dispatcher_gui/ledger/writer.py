"""Runs a group of writes as one transaction."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from dispatcher_gui.ledger import locks
from dispatcher_gui.ledger.fence import Fence
from dispatcher_gui.ledger.group_commit import GroupCommit, PendingWrite

_WRITES_AT_ONCE = 4
"""Each takes one of the server's connections."""
_CONFLICTS = "40P01", "23505"
"""PostgreSQL's codes for a deadlock, and for a row that another transaction has just inserted."""


class LedgerWriter(ABC):
    """The way into the ledger for all of this process's writes."""

    def __init__(self, engine: Engine, fence: Fence) -> None:
        self._engine, self._fence = engine, fence

    @abstractmethod
    def run(self, write: PendingWrite) -> None:
        """Returns once the write has its result or its error."""

    @abstractmethod
    def _transaction(self, group: list[PendingWrite]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def _commit(self, group: list[PendingWrite]) -> None:
        """Gives each write its result or its error, and raises nothing."""
        try:
            self._fence.check()
            self._transaction(group)
        except BaseException as error:
            # Whether a commit went through can't be known once its connection is lost, so it is never repeated.
            is_lost = isinstance(error, DBAPIError) and error.connection_invalidated
            if is_lost and self._fence.instance is not None:
                self._fence.evict()
            if len(group) == 1 or is_lost or not isinstance(error, Exception):
                for write in group:
                    write.error = error
            else:  # one bad write must not fail those that happened to share its commit
                for write in group:
                    self._commit([write])

    def _do_work(self, connection: Connection, group: list[PendingWrite]) -> None:
        by_work = defaultdict(list)
        for write in group:
            by_work[write.work].append(write)
        with connection.get_transaction() or connection.begin():
            self._fence.confirm(connection)
            for work, writes in by_work.items():
                result = work(connection, [item for write in writes for item in write.items])
                for write in writes:
                    write.result = result


class SqliteWriter(LedgerWriter):
    """One connection that is kept open, and whose commits all the threads share."""

    def __init__(self, engine: Engine, fence: Fence) -> None:
        super().__init__(engine, fence)
        self._connection: Connection | None = None
        self._group_commit = GroupCommit(self._commit)

    def run(self, write: PendingWrite) -> None:
        self._group_commit.run(write)

    def _transaction(self, group: list[PendingWrite]) -> None:
        try:
            self._do_work(self._begin(group), group)
        except BaseException:
            self.close()
            raise

    def _begin(self, group: list[PendingWrite]) -> Connection:
        if self._connection is None:
            self._connection = self._engine.connect()
            self._connection.exec_driver_sql("PRAGMA cache_size = -3000")
        connection, synced = self._connection, any(write.synced for write in group)
        if synced != connection.info.get("synced", True):
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if synced else 'NORMAL'}")
            connection.info["synced"] = synced
        if any(write.atomic for write in group):
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        return connection

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.invalidate()  # what is cached in its `info` may have been rolled back
            connection.close()


class PostgresqlWriter(LedgerWriter):
    """Writes with one scope share their commits. Those with different scopes have a connection each."""

    def __init__(self, engine: Engine, fence: Fence) -> None:
        super().__init__(engine, fence)
        self._group_commits: dict[str | None, GroupCommit] = {}
        self._connections = threading.Semaphore(_WRITES_AT_ONCE)

    def run(self, write: PendingWrite) -> None:
        self._group_commits.setdefault(write.scope, GroupCommit(self._commit)).run(write)

    def _transaction(self, group: list[PendingWrite]) -> None:
        scope, synced = group[0].scope, any(write.synced for write in group)
        scopes = None if scope is None else frozenset([scope])
        with self._connections:
            while True:
                try:
                    with self._begin(scopes, synced) as connection:
                        return self._do_work(connection, group)
                except locks.ScopesBusyError as error:
                    scopes = error.scopes
                except DBAPIError as error:
                    # Some rows, such as memos, belong to no one scope. Writing alone rules out a second conflict.
                    if scopes is None or getattr(error.orig, "sqlstate", None) not in _CONFLICTS:
                        raise
                    scopes = None

    def _begin(self, scopes: locks.Scopes, synced: bool, may_retry: bool = True) -> Connection:
        """A connection that has gone stale is replaced, which is safe because nothing is written yet."""
        connection = self._engine.connect()
        try:
            locks.take(connection, scopes, synced)
        except BaseException as error:
            connection.close()
            if may_retry and isinstance(error, DBAPIError) and error.connection_invalidated:
                return self._begin(scopes, synced, may_retry=False)
            raise
        return connection

    def close(self) -> None:
        """Its connections are the pool's."""
