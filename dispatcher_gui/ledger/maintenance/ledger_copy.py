"""Copies a whole ledger into another."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Integer, delete, func, insert, select

from dispatcher_gui.ledger import shared_spool
from dispatcher_gui.ledger.database import Database
from dispatcher_gui.ledger.errors import LedgerError
from dispatcher_gui.ledger.schema import instances, metadata, packets, search_texts

_ROWS_AT_ONCE = 500


def copy(source: Database, target: Database) -> int:
    """In one transaction, so the target gets all of it or none. Returns the number of packets."""

    def work(writing: Connection) -> int:
        if writing.scalar(select(packets.c.id).limit(1)) or writing.scalar(select(instances.c.id).limit(1)):
            raise LedgerError(f"The database {target.name} is already in use. Copy to an empty database.")
        for table in reversed(metadata.sorted_tables):
            writing.execute(delete(table))
        with _snapshot(source) as reading:
            # The search index is made again where it is needed.
            for table in (table for table in metadata.sorted_tables if table is not search_texts):
                whole = select(table).execution_options(yield_per=_ROWS_AT_ONCE)
                for rows in reading.execute(whole).mappings().partitions():
                    writing.execute(insert(table), [*map(dict, rows)])
                serial = table.autoincrement_column
                if serial is not None and not target.is_sqlite:
                    following = select(func.coalesce(func.max(serial), 0) + 1).scalar_subquery()
                    sequence = func.pg_get_serial_sequence(table.name, serial.name)
                    writing.execute(select(func.setval(sequence, following, False)))
        shared_spool.forget(writing)
        return writing.execute(select(func.count().cast(Integer)).select_from(packets)).scalar_one()

    return target.write(work)


@contextmanager
def _snapshot(db: Database) -> Iterator[Connection]:
    """A connection that sees all the tables as they are at one moment."""
    with db.read() as connection:
        if db.is_sqlite:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        yield connection
