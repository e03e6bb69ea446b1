"""A connection to a user's database, with its error messages."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, make_url
from sqlalchemy.exc import DBAPIError

from dispatcher_gui.connectors.sql import drivers
from dispatcher_gui.connectors.sql.drivers import DRIVERS, ConnectionOptions, SqlDriver
from dispatcher_gui.connectors.sql.settings import DatabaseSettings
from dispatcher_gui.connectors.sql.urls import is_all_secret, parse_url, without_secrets
from dispatcher_gui.model import plugins
from dispatcher_gui.model.errors import (
    DispatcherError,
    LoginRefusedError,
    SetupError,
    UnreachableError,
    printable,
)
from dispatcher_gui.system import secrets
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.database_logins import guard_of, is_refused_login


class DatabaseBusyError(DispatcherError):
    """The database turned the work away for now."""


class StatementRefusedError(DispatcherError):
    """The database refused a statement, and would again."""


class ConnectionLostError(UnreachableError):
    """The connection ended during a transaction, or had gone stale before it."""


class SqlClient:
    """A connection that is made when first used, and again whenever it has gone stale.

    Unless it `pings`, which costs each transaction a round trip, a stale one raises `ConnectionLostError` first.
    Only a client that pings may be used by several threads at once.
    """

    def __init__(
        self, login: DatabaseSettings, context: Context, creates: bool = False, pings: bool = True
    ) -> None:
        self._login, self._context, self._creates = login, context, creates
        self._pings = pings
        self._shown = None if is_all_secret(login.url) else make_url(without_secrets(login.url))
        self._engine: Engine | None = None
        self._inode: int | None = None
        self._kept: Connection | None = None
        """Without pings, the connection stays out of SQLAlchemy's pool, which would roll it back after each use."""

    @cached_property
    def _url(self) -> URL:
        """The URL with its secrets filled in. Use it only for connecting."""
        try:
            url = parse_url(secrets.resolve_url(self._login.url, self._context.home))
        except ValueError as error:
            raise SetupError(f"With its secret, the address {self.address} is wrong: {error}.") from None
        secrets.conceal(url.password or "")
        return url.set(username=self._login.username or url.username)

    @property
    def driver(self) -> SqlDriver:
        return DRIVERS[(self._shown or self._url).get_backend_name()]

    @cached_property
    def file(self) -> Path | None:
        is_file = self.driver is DRIVERS["sqlite"]
        return drivers.sqlite_path(self._url, self._context.home) if is_file else None

    @cached_property
    def address(self) -> str:
        url, home = self._shown, self._context.home
        if url is None:
            return secrets.IN_URL.sub(r"\2", self._login.url)
        if self.driver is DRIVERS["sqlite"]:
            file = drivers.sqlite_path(url, home)
            return (file.relative_to(home.root) if file.is_relative_to(home.root) else file).as_posix()
        name = url.database or url.query.get("service_name") or url.query.get("sid") or ""
        return f"{url.host or 'localhost'}{f':{url.port}' if url.port else ''}/{name}".removesuffix("/")

    @property
    def user(self) -> str:
        return self._login.username or (self._shown.username if self._shown else "") or ""

    @property
    def terms(self) -> ConnectionOptions:
        login = self._login
        asked = drivers.asks_for_tls(self._url) if login.security == "auto" else login.security == "tls"
        usual = bool(login.ca_file or login.key_file) or not drivers.is_on_this_computer(self._url)
        tls = usual if asked is None else asked
        return ConnectionOptions(
            login.timeout, tls, login.ca_file, self._context.home, self._creates, login.key_file
        )

    def problems(self) -> list[str]:
        if self._login.ca_file and self._shown and self.driver is DRIVERS["mssql"]:
            return [
                "ca_file: SQL Server's driver trusts only this computer's authorities, so add yours to those"
            ]
        if self._login.key_file and self._shown and self.driver in (DRIVERS["mssql"], DRIVERS["sqlite"]):
            return [f"key_file: {self.driver.title} has no login by certificate"]
        return []

    @contextmanager
    def transaction(self, writes: bool = True, autocommit: bool = False) -> Iterator[Connection]:
        """Commits at its end if it `writes`, and otherwise rolls back. With `autocommit`, each statement commits."""
        try:
            with self._connection(autocommit) as connection:
                if self.file:  # SQLite doesn't wait for the write lock in a transaction that began by reading
                    connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
                if writes:
                    connection.commit()
                else:
                    connection.rollback()
        except DBAPIError as error:
            name = f"The database {self.address}"
            if error.connection_invalidated:
                self.close()
                raise ConnectionLostError(f"{name} broke off the connection: {_error_text(error)}") from None
            if self.driver.is_temporary(error.orig):
                raise DatabaseBusyError(f"{name} can't do the work for now: {_error_text(error)}") from None
            raise StatementRefusedError(f"{name} answered: {_error_text(error)}") from None

    @contextmanager
    def _connection(self, autocommit: bool) -> Iterator[Connection]:
        if self.file:
            self._check_file()
        if self._kept and ("isolation_level" in self._kept.get_execution_options()) != autocommit:
            self._release()  # the pool restores the usual level
        connection, self._kept = self._kept, None
        with ExitStack() as unless_kept:
            if connection:
                unless_kept.enter_context(connection)
            else:
                connection = unless_kept.enter_context(self._connect())
                if autocommit:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
            yield connection
            if not self._pings:
                self._kept = connection
                unless_kept.pop_all()

    def _release(self) -> None:
        kept, self._kept = self._kept, None
        if kept:
            with suppress(Exception):
                kept.close()

    def _connect(self) -> Connection:
        try:
            if self._engine and self._login.token:
                with suppress(DBAPIError, LoginRefusedError):
                    return self._log_in(self._engine)
                self.close()  # the token that it was made with may have expired
            if self._engine is None:
                password = self._context.secret(self._login.password) or self._url.password
                terms = replace(self.terms, token=self._context.secret(self._login.token))
                self._engine = self.driver.engine(self._url.set(password=password), terms, self._pings)
                self._guard = guard_of(self._url.set(password=password), self._context.home, terms.token)
            return self._log_in(self._engine)
        except LoginRefusedError:
            self.close()  # so that a corrected password is read
            raise
        except ImportError as error:
            if isinstance(error, ModuleNotFoundError):
                raise plugins.missing_extra(self.driver.extra, self.driver.title) from None
            raise SetupError(f"The driver for {self.driver.title} can't be loaded: {error}.") from None
        except (DBAPIError, OSError, TypeError) as error:  # TypeError: an option that the driver doesn't have
            self.close()  # so that a corrected password is read
            raise UnreachableError(
                f"The database {self.address} can't be opened: {_error_text(error)} {self._what_to_check()}"
            ) from None

    def _log_in(self, engine: Engine) -> Connection:
        """It gives a kept connection, if there is one."""
        with nullcontext() if self.file else self._guard.attempt():
            try:
                return engine.connect()
            except DBAPIError as error:
                if not is_refused_login(error.orig):
                    raise
                raise LoginRefusedError(
                    f"The database {self.address} can't be opened: {_error_text(error)} "
                    "Check the user name and password."
                ) from None

    def _what_to_check(self) -> str:
        if self.file:
            return "Check that it is a SQLite file, and that this account may write to it."
        advice = "Check that it is running, and that the address, the user name and the password are right."
        if self.terms.tls:
            advice += (
                " It must have a certificate that can be trusted: set ca_file if your firm issues its own, "
                'or security = "none" to do without encryption.'
            )
        return advice

    def _check_file(self) -> None:
        """A kept connection would go on using a file that has been deleted or replaced."""
        assert self.file
        inode = None
        with suppress(OSError):
            inode = os.stat(self.file).st_ino
        if inode != self._inode:
            self.close()
        self._inode = inode
        if inode is None and not self._creates:
            raise UnreachableError(f"The database {self.file} isn't there. Check the path in `url`.")
        if inode is None and not self.file.parent.is_dir():
            raise UnreachableError(f"The folder of the database {self.file} isn't there. Create or mount it.")

    @contextmanager
    def query(self, sql: str) -> Iterator[tuple[list[str], Iterator[Sequence[Any]]]]:
        """The columns and rows of a user's query, which is sent as written and never committed."""
        with self.transaction(writes=False) as connection:
            options, sql = {"no_parameters": True, "stream_results": True}, sql.strip().removesuffix(";")
            with connection.exec_driver_sql(sql, execution_options=options) as result:
                if not result.returns_rows:
                    raise StatementRefusedError(
                        "The query is not one that returns rows. It must be one SELECT statement."
                    )
                yield [*result.keys()], iter(result.yield_per(2000))

    def close(self) -> None:
        self._release()
        engine, self._engine = self._engine, None
        for name in "_url", "file":  # so that a corrected secret is read
            vars(self).pop(name, None)
        if engine:
            with suppress(Exception):
                engine.dispose()


def _error_text(error: Exception) -> str:
    cause = getattr(error, "orig", None) or error
    text = str(cause.args[1] if len(cause.args) == 2 else cause)
    lines = [line.strip() for line in text.splitlines() if line.strip(" ^")]
    text = re.sub(r'DECLARE "\w+" CURSOR FOR ', "", " ".join(lines))  # ours, around a user's query
    return printable(secrets.redact(text)[:500].rstrip(". ?") + ".")
