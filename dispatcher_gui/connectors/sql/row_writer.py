"""Puts rows into one table: inserted, or updated by key. The key needs no constraint, but an index helps."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    MetaData,
    Select,
    Table,
    Text,
    Unicode,
    and_,
    bindparam,
    insert,
    or_,
    select,
    update,
)

from dispatcher_gui.connectors.sql.table_schema import AT_ONCE, TableSchema
from dispatcher_gui.model.chunks import chunked

Values = tuple[Any, ...]
_TEXT = Text().with_variant(Unicode(), "mssql").with_variant(Unicode(4000), "oracle")
_KEY = Unicode(190).with_variant(Text(), "sqlite", "postgresql")


def new_table(name: str, schema: str | None, columns: Sequence[str], key: Sequence[str]) -> Table:
    """Every column is text, since the first file can't tell that 1234 won't be followed by 00123 or 12A."""
    parts = [
        Column(column, _KEY if column in key else _TEXT, primary_key=column in key) for column in columns
    ]
    return Table(
        name, MetaData(), *parts, schema=schema, mysql_charset="utf8mb4", mysql_collate="utf8mb4_bin"
    )


class RowWriter:
    """The statements that insert or update rows with one set of columns."""

    def __init__(self, layout: TableSchema, columns: Sequence[str], key: Sequence[str]) -> None:
        self._layout, self._key = layout, key
        self._positions = [columns.index(name) for name in key]
        # A user's column name may be anything, so it is never a parameter's name.
        prefix = "p" * (1 + max(len(name) - len(name.lstrip("p")) for name in layout.columns))
        self._slots = [f"{prefix}{position}" for position in range(len(columns))]
        values = {
            name: bindparam(column, type_=layout.bind_type(name))
            for name, column in zip(columns, self._slots, strict=True)
        }
        self.insert = insert(layout.table).values(values)
        changed: dict[str, Any] = {name: value for name, value in values.items() if name not in key}
        same_key = [layout[name] == values[name] for name in key]
        unchanged = {name: layout[name] for name in key}
        self.update = update(layout.table).where(*same_key).values(changed or unchanged)
        self._find = select(*unchanged.values()).where(*same_key)

    def key_of(self, row: Values) -> Values:
        return tuple([row[position] for position in self._positions])

    def lookup(self, keys: Sequence[Values]) -> Select[Any]:
        layout = self._layout
        query = select(*[layout[name] for name in self._key])
        if len(self._key) == 1:
            return query.where(layout.is_among(self._key[0], [key[0] for key in keys]))
        return query.where(or_(*[and_(*map(layout.equals, self._key, key)) for key in keys]))

    def write(self, connection: Connection, rows: Sequence[Values]) -> int:
        """Gives how many of them were new."""
        if not self._key:
            return self._run(connection, self.insert, rows)
        added = 0
        for portion in chunked(rows, AT_ONCE // len(self._key)):
            latest = {self.key_of(row): row for row in portion}
            existing = self._existing(connection, latest)
            self._run(connection, self.update, [row for key, row in latest.items() if key in existing])
            others = [row for key, row in latest.items() if key not in existing]
            if existing <= latest.keys():
                added += self._run(connection, self.insert, others)
                continue
            # The database matched keys that Python doesn't, by padding, letter case or type, so it decides.
            for row in others:
                # An update's count of rows can't say: SQL Server gives -1 under NOCOUNT, and triggers alter it.
                if self._existing(connection, {self.key_of(row): row}):
                    self._run(connection, self.update, [row])
                else:
                    added += self._run(connection, self.insert, [row])
        return added

    def _existing(self, connection: Connection, rows: dict[Values, Values]) -> set[Values]:
        """The table's keys that match those of these rows. Building a query takes longer than finding one row."""
        if len(rows) == 1:
            found = connection.execute(self._find, self._named(*rows.values()))
        else:
            found = connection.execute(self.lookup([*rows]))
        return {tuple(key) for key in found.all()}

    def _named(self, row: Values) -> dict[str, Any]:
        return dict(zip(self._slots, row, strict=True))

    def _run(self, connection: Connection, statement: Any, rows: Sequence[Values]) -> int:
        if rows:
            connection.execute(statement, [self._named(row) for row in rows])
        return len(rows)
