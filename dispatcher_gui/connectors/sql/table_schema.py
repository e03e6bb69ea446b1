"""A user's table as the database describes it, found by names in any letter case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnClause,
    ColumnElement,
    Connection,
    Select,
    TableClause,
    bindparam,
    column,
    inspect,
    table,
)
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.exc import NoSuchTableError
from sqlalchemy.types import CHAR, NCHAR, NullType, TypeEngine

from dispatcher_gui.connectors.sql.synonyms import BaseTable, find_synonym
from dispatcher_gui.model.errors import DispatcherError, printable
from dispatcher_gui.model.loose_names import find_name
from dispatcher_gui.model.plugins import nearest

AT_ONCE = 500
"""Values in one statement. Oracle allows 1,000 in a list, and SQL Server 2,100 in all."""


@dataclass(frozen=True)
class TableSchema:
    """A table's name and columns, as the database reports them."""

    name: str
    schema: str | None
    columns: dict[str, ReflectedColumn]
    dialect: str = ""
    base: BaseTable | None = None
    """The table that has the columns: this one, or for a synonym the one that it stands for."""

    @cached_property
    def table(self) -> TableClause:
        """Its columns have no types, so that values pass as the driver has them, however odd they are."""
        return table(self.name, *map(column, self.columns), schema=self.schema)

    def __getitem__(self, name: str) -> ColumnClause[Any]:
        return self.table.c[name]

    def is_padded(self, name: str) -> bool:
        return isinstance(self.columns[name]["type"], CHAR | NCHAR)

    def bind_type(self, name: str) -> TypeEngine[Any]:
        """For a value that is compared with this column. Oracle ignores padding only if both are CHAR."""
        return self.columns[name]["type"] if self.dialect == "oracle" and self.is_padded(name) else NullType()

    def equals(self, name: str, value: Any) -> ColumnElement[bool]:
        return self[name] == bindparam(None, value, type_=self.bind_type(name))

    def is_among(self, name: str, values: list[Any]) -> ColumnElement[bool]:
        return self[name].in_(bindparam(None, values, type_=self.bind_type(name), expanding=True))

    def locking(self, query: Select[Any]) -> Select[Any]:
        """Locks the rows that it reads until the transaction ends. SQL Server has no FOR UPDATE."""
        return query.with_for_update().with_hint(self.table, "WITH (UPDLOCK, ROWLOCK)", "mssql")

    def primary_key(self, connection: Connection) -> list[str]:
        base = self.base or BaseTable(self.name, self.schema)
        described = inspect(connection).get_pk_constraint(base.name, base.schema, **base.options)
        return described["constrained_columns"]

    def indexes(self, connection: Connection) -> list[Sequence[str | None]]:
        """The columns of its primary key and of each index."""
        base = self.base or BaseTable(self.name, self.schema)
        indexes = inspect(connection).get_indexes(base.name, base.schema, **base.options)
        return [self.primary_key(connection), *[described["column_names"] for described in indexes]]

    def find(self, wanted: str) -> str | None:
        return find_name(wanted, self.columns)

    def require(self, wanted: str, advice: str) -> str:
        if found := self.find(wanted):
            return found
        hint = nearest(wanted, [name.lower() for name in self.columns], 0.6)
        raise DispatcherError(
            f'The table {self.name} has no column "{wanted}".{hint} It has: {", ".join(self.columns)}. {advice}'
        )


def split_table_name(connection: Connection, written: str) -> tuple[str | None, str]:
    schema, _, name = written.rpartition(".")
    if not schema:
        return None, name
    return find_name(schema, inspect(connection).get_schema_names()) or schema, name


def find_layout(connection: Connection, written: str) -> TableSchema | None:
    inspector = inspect(connection)
    schema, wanted = split_table_name(connection, written)
    name = find_name(wanted, inspector.get_table_names(schema)) or find_name(
        wanted, inspector.get_view_names(schema)
    )
    if name is not None:
        base = BaseTable(name, schema)
    elif synonym := find_synonym(connection, schema, wanted):
        name, base = synonym
    else:
        return None
    try:
        columns = inspector.get_columns(base.name, base.schema, **base.options)
    except NoSuchTableError:
        raise DispatcherError(
            f"{name} stands for {base.name}, which doesn't exist, or which this user may not read."
        ) from None
    return TableSchema(
        name, schema, {described["name"]: described for described in columns}, connection.dialect.name, base
    )


def require_layout(connection: Connection, written: str, database: str, key: str) -> TableSchema:
    if layout := find_layout(connection, written):
        return layout
    hint = nearest(written, [name.lower() for name in inspect(connection).get_table_names()], 0.6)
    raise DispatcherError(
        f'The database {database} has no table "{written}".{hint} Correct `{key}`, or create the table.'
    )


def untyped(value: Any, name: str | None = None) -> BindParameter[Any]:
    """A value that the database reads as its column's type, be that an enumeration or a UUID."""
    return bindparam(name, value, type_=NullType())


def fields_of_row(row: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A row for templates. Its columns also go by their names in lower case."""
    fields = {str(name): _field(value) for name, value in row}
    return {name.lower(): value for name, value in fields.items()} | fields


def _field(value: Any) -> Any:
    if isinstance(value, bytes | bytearray | memoryview):
        return value.hex() if len(value) <= 256 else f"({len(value):,} bytes)"
    return printable(value) if isinstance(value, str) else value
