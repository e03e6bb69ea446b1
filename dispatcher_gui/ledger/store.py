"""Opens a ledger: makes a new one, or brings an older one up to date."""

import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import (
    Column,
    Connection,
    MetaData,
    String,
    Table,
    bindparam,
    func,
    insert,
    inspect,
    select,
    update,
)

from dispatcher_gui.ledger import damage, locks
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.schema import REVISION, counters, events, metadata
from dispatcher_gui.ledger.spool import SpoolFolder
from dispatcher_gui.model.errors import SetupError, explain
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.settings import Settings

_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))
_RESERVE = (
    update(counters)
    .where(counters.c.name == bindparam("counter"))
    .values(value=counters.c.value + bindparam("count"))
    .returning(counters.c.value)
)
_RESERVE_UNSYNCED = _RESERVE.returning(func.set_config("synchronous_commit", "off", True))
SIGNAL_CHANNEL = "dispatcher_signal"
_COUNTER = select(counters.c.value).where(counters.c.name == bindparam("counter"))


@dataclass(frozen=True)
class Ledger:
    """An open ledger: the database that records every packet, and the spool folder that holds its large files."""

    db: Database
    spool: SpoolFolder
    id: str
    """Tells this ledger's claims from those of another home on the same folder."""

    @classmethod
    def open(cls, home: Home, settings: Settings) -> "Ledger":
        try:
            home.create()
            spool = SpoolFolder(home.path(settings.spool))
            db = _database(home, settings)
        except OSError as error:
            raise SetupError(f"The home folder {home.root} can't be used: {explain(error)}.") from error
        try:
            with db.read() as connection:
                current = _revision(connection) == REVISION
            if not current:
                db.write(_install)
            with db.read() as connection:
                id = counter(connection, "identity")
            if db.is_sqlite:
                damage.note_id(home, id)
                home.close_to_others()  # on Windows, the files that SQLite has just made have the root's access list
            return cls(db, spool, f"{id:x}")
        except BaseException:
            db.close()
            raise

    @property
    def places(self) -> str:
        """The scope of the memos about folders. Machines that share a ledger each have their own mounts."""
        return "places" if self.db.is_sqlite else f"places {socket.gethostname()}"

    def close(self) -> None:
        self.db.close()


def _database(home: Home, settings: Settings) -> Database:
    if not settings.ledger:
        damage.refuse_if_lost(home)
        return Database.sqlite(home.ledger)
    from dispatcher_gui.system.database_logins import limit_refused_logins
    from dispatcher_gui.system.secrets import resolve

    db = Database.postgresql(settings.ledger, resolve(settings.ledger_password, home))
    limit_refused_logins(db.engine, home)
    return db


def _revision(connection: Connection) -> str | None:
    return connection.scalar(select(_version)) if inspect(connection).has_table(_version.name) else None


def _install(connection: Connection) -> None:
    revision = _revision(connection)
    if revision is None:
        # Alembic takes long to import, and a new ledger has nothing to migrate.
        metadata.create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(insert(_version), {"version_num": REVISION})
        starts = dict.fromkeys(("packet", "content", "delivery", "instance", "signal"), 0)
        starts["identity"] = secrets.randbits(40)
        connection.execute(insert(counters), [{"name": name, "value": n} for name, n in starts.items()])
    elif revision > REVISION:
        raise LedgerError(
            "This home's database was written by a newer Dispatcher. Install that version again to use it."
        )
    elif revision != REVISION:
        migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def reserve(connection: Connection, name: str, count: int) -> range:
    """Takes `count` ids that have never been used from the named counter."""
    values = {"counter": name, "count": count}
    if not count:
        last = 0
    elif locks.has_scope(connection):
        # In the write's own transaction, the counter's row would keep every other profile waiting for its commit.
        with connection.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as separate:
            last = separate.execute(_RESERVE_UNSYNCED, values).scalar_one()
    else:
        last = connection.execute(_RESERVE, values).scalar_one()
    return range(last - count + 1, last + 1)


def counter(connection: Connection, name: str) -> int:
    value: int = connection.execute(_COUNTER, {"counter": name}).scalar_one()
    return value


def signal(connection: Connection) -> None:
    """Tells the running engine, which may be another process, that there is something new for it."""
    if connection.dialect.name == "sqlite":
        reserve(connection, "signal", 1)
    else:
        connection.exec_driver_sql(f"NOTIFY {SIGNAL_CHANNEL}")


def note(connection: Connection, now: float, notes: Sequence[tuple[int, str]]) -> None:
    """Adds a message to each of these packets' timelines."""
    if notes:
        rows = [{"packet": packet, "at": now, "message": message} for packet, message in notes]
        connection.execute(insert(events), rows)
