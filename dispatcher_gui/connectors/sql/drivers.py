"""What differs between databases: the driver, its time-outs and encryption, and what its error codes mean."""

import ipaddress
import math
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event

from dispatcher_gui.model.home import Home
from dispatcher_gui.system.socket_timeouts import connect_to
from dispatcher_gui.system.tls import verified_context, why_unreachable


@dataclass(frozen=True)
class ConnectionOptions:
    """The time-out, encryption and login with which a connection is to be made."""

    timeout: float
    tls: bool
    ca_file: str
    home: Home
    creates: bool = False
    key_file: str = ""
    token: str = field(default="", repr=False)

    @property
    def context(self) -> ssl.SSLContext:
        return verified_context(self.ca_file, self.home, self.key_file)

    @property
    def seconds(self) -> int:
        return math.ceil(self.timeout)


Options = tuple[URL, dict[str, Any]]
_ACCESS_TOKEN = 1256
"""SQL Server's connection attribute."""


@dataclass(frozen=True)
class SqlDriver:
    """What is particular to one kind of database."""

    title: str
    name: str
    extra: str
    options: Callable[[URL, ConnectionOptions], Options]
    """The address to connect to, and the driver's own arguments."""
    prepare: Callable[[Any, ConnectionOptions], None]
    """Sets up a new connection."""
    is_temporary: Callable[[Any], bool]
    """Whether the driver's error is one that waiting may cure: a lock, a deadlock, a time-out, a full disk."""

    def engine(self, url: URL, terms: ConnectionOptions, pings: bool = True) -> Engine:
        url, arguments = self.options(url.set(drivername=self.name), terms)
        engine = create_engine(
            url, connect_args=arguments, pool_size=1, pool_pre_ping=pings, hide_parameters=True
        )
        event.listen(engine, "connect", lambda connection, _: self.prepare(connection, terms), insert=True)
        return engine


def asks_for_tls(url: URL) -> bool | None:
    """What the address itself says, in its driver's words. None if it doesn't."""
    options = {key.lower(): str(value).lower() for key, value in url.query.items()}
    if options.get("ssl_disabled") in ("true", "1"):
        return False
    for key in "sslmode", "encrypt", "protocol":
        if key in options:
            return options[key] not in ("disable", "no", "optional", "tcp")
    return any(key.startswith("ssl") for key in options) or None


def is_on_this_computer(url: URL) -> bool:
    host = str(url.query.get("host") or url.host or "localhost").partition("\\")[0].lower()
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.startswith("/")


def sqlite_path(url: URL, home: Home) -> Path:
    return home.path(url.database or "")


def _sqlite(url: URL, terms: ConnectionOptions) -> Options:
    file = sqlite_path(url, terms.home).as_uri()
    # SQLite takes a share's server as part of the path.
    file = file if file.startswith("file:///") else file.replace("file://", "file:////", 1)
    query = {"uri": "true", "mode": "rwc" if terms.creates else "rw"}
    return url.set(database=file, query=query), {"timeout": terms.timeout, "check_same_thread": False}


def _prepare_sqlite(connection: Any, terms: ConnectionOptions) -> None:
    connection.isolation_level = None  # or the driver would leave CREATE TABLE outside the transaction
    # Otherwise a power cut can bring back the journal of a commit that we have recorded, and undo it.
    connection.execute("PRAGMA synchronous = EXTRA")
    # One cell that isn't UTF-8 must not make the whole table unreadable.
    connection.text_factory = lambda data: data.decode(errors="surrogateescape")


def _postgresql(url: URL, terms: ConnectionOptions) -> Options:
    arguments: dict[str, Any] = {
        "connect_timeout": terms.seconds,
        "sslmode": "verify-full" if terms.tls else "disable",
        "client_encoding": "utf8",
        "fallback_application_name": "Dispatcher",
        "prepare_threshold": None,  # a prepared statement outlives neither an altered table nor a pooler
    }
    if terms.ca_file or terms.key_file:
        _ = terms.context  # raises a clear error for a bad file
    if terms.key_file:
        arguments["sslcert"] = arguments["sslkey"] = str(terms.home.path(terms.key_file))
    if terms.ca_file:
        arguments["sslrootcert"] = str(terms.home.path(terms.ca_file))
    elif terms.tls and "sslrootcert" not in url.query:
        import certifi

        arguments["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    return url.set(password=terms.token or None), arguments


def _loader_of(connection: Any, name: str) -> Any:
    return connection.adapters.get_loader(connection.adapters.types[name].oid, 0)


@cache
def _with_text_fallback(usual: Any) -> Any:
    """A value that Python has none for, such as the date "infinity", must not make its table unreadable."""
    from psycopg import DataError
    from psycopg.adapt import Loader

    class TextFallbackLoader(Loader):
        """A loader that gives a value's text if the usual loader fails."""

        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except (DataError, NotImplementedError):  # the latter for a DateStyle that it can't read
                return bytes(data).decode()

    return TextFallbackLoader


def _prepare_postgresql(connection: Any, terms: ConnectionOptions) -> None:
    from psycopg import OperationalError, pq

    for name in "date", "timestamp", "timestamptz", "time", "timetz", "interval":
        connection.adapters.register_loader(name, _with_text_fallback(_loader_of(connection, name)))
    wait = connection.wait

    # The server's own time-out is no help when it is the server that hangs.
    def wait_with_timeout(steps: Any, *more: Any, **named: Any) -> Any:
        try:
            return wait(steps, *more, **named | {"timeout": terms.timeout + 1})
        except Exception as error:
            if connection.pgconn.transaction_status != pq.TransactionStatus.ACTIVE:
                raise
            connection.pgconn.finish()
            raise OperationalError(str(error) or "it didn't answer in time") from None

    connection.wait = wait_with_timeout
    connection.execute(f"SET statement_timeout = {math.ceil(terms.timeout * 1000)}")
    connection.commit()


def _mysql(url: URL, terms: ConnectionOptions) -> Options:
    arguments: dict[str, Any] = dict.fromkeys(("connect_timeout", "write_timeout"), terms.timeout)
    arguments["read_timeout"] = terms.seconds + 2  # so that the server gives up on a lock first, and says so
    terms = replace(terms, ca_file=terms.ca_file or str(url.query.get("ssl_ca", "")))
    arguments |= {"ssl": terms.context} if terms.tls else {"ssl_disabled": True}
    # As text, PyMySQL would encode it in Latin-1, and a server expects UTF-8.
    arguments |= {"password": (terms.token or url.password or "").encode(), "defer_connect": True}
    return url.difference_update_query([key for key in url.query if key.startswith("ssl")]), arguments


def _prepare_mysql(connection: Any, terms: ConnectionOptions) -> None:
    from pymysql import OperationalError

    where = connection.host, connection.port, terms.timeout
    try:
        connection.connect(None if connection.unix_socket else connect_to(*where))
    except OSError as error:
        raise OperationalError(f"it {why_unreachable(error).partition('. ')[0]}") from None
    # Otherwise MySQL silently truncates a value that doesn't fit.
    connection.query("SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')")
    connection.query(f"SET innodb_lock_wait_timeout = {terms.seconds}, lock_wait_timeout = {terms.seconds}")


def _mssql(url: URL, terms: ConnectionOptions) -> Options:
    required = {"Encrypt": "yes" if terms.tls else "no", "TrustServerCertificate": "no"}
    from_url = {key: value for key, value in url.query.items() if key.lower() not in map(str.lower, required)}
    query = {"driver": "ODBC Driver 18 for SQL Server", **from_url, **required}
    if not terms.token:
        return url.set(query=query), {"timeout": terms.seconds}
    # The driver refuses a token beside a user's name, or the Windows login that SQLAlchemy adds without one.
    query |= {"Server": f"{url.host}{f',{url.port}' if url.port else ''}", "Database": url.database or ""}
    written = ";".join(f"{key}={{{str(value).replace('}', '}}')}}}" for key, value in query.items() if value)
    token = terms.token.encode("utf-16-le")
    attributes = {_ACCESS_TOKEN: len(token).to_bytes(4, "little") + token}
    arguments = {"timeout": terms.seconds, "attrs_before": attributes}
    return URL.create(url.drivername, query={"odbc_connect": written}), arguments


def _oracle(url: URL, terms: ConnectionOptions) -> Options:
    # Given the parts of an address, SQLAlchemy would take the database for a SID and rule out encryption.
    port = url.port or (2484 if terms.tls else 1521)
    parts = {"host": url.host, "port": port, "service_name": url.database}
    arguments: dict[str, Any] = {**parts, **url.query, "tcp_connect_timeout": terms.timeout}
    arguments["protocol"] = "tcps" if terms.tls else "tcp"
    if terms.tls:
        arguments |= {"ssl_context": terms.context, "ssl_server_dn_match": True}
    if terms.token:
        return URL.create(url.drivername), arguments | {"access_token": terms.token}
    return URL.create(url.drivername, url.username, url.password), arguments


def _code(error: Any) -> Any:
    return error.args[0] if error.args else None


DRIVERS = {
    "sqlite": SqlDriver(
        "SQLite",
        "sqlite+pysqlite",
        "",
        _sqlite,
        _prepare_sqlite,
        # Busy, locked, read-only, I/O error, full, can't open.
        lambda error: getattr(error, "sqlite_errorcode", 0) & 0xFF in (5, 6, 8, 10, 13, 14),
    ),
    "postgresql": SqlDriver(
        "PostgreSQL",
        "postgresql+psycopg",
        "postgres",
        _postgresql,
        _prepare_postgresql,
        lambda error: (error.sqlstate or "").startswith(("08", "25006", "40", "53", "55P03", "57", "58")),
    ),
    "mysql": SqlDriver(
        "MySQL",
        "mysql+pymysql",
        "mysql",
        _mysql,
        _prepare_mysql,
        lambda error: _code(error) in (1021, 1114, 1205, 1213, 1290, 3024),
    ),
    "mssql": SqlDriver(
        "SQL Server",
        "mssql+pyodbc",
        "mssql",
        _mssql,
        lambda connection, terms: setattr(connection, "timeout", terms.seconds),
        lambda error: _code(error) in ("40001", "HYT00", "HYT01"),
    ),
    "oracle": SqlDriver(
        "Oracle",
        "oracle+oracledb",
        "oracle",
        _oracle,
        lambda connection, terms: setattr(connection, "call_timeout", math.ceil(terms.timeout * 1000)),
        lambda error: (
            getattr(_code(error), "full_code", "")
            in ("ORA-00054", "ORA-00060", "ORA-01653", "ORA-08177", "DPY-4024")
        ),
    ),
}
DRIVERS |= {"postgres": DRIVERS["postgresql"], "mariadb": DRIVERS["mysql"], "sqlserver": DRIVERS["mssql"]}
